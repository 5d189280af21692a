// Counts of the faults that really struck, of what the server was put through, and of the checks made.
#pragma once

#include <stdint.h>
#include <stdio.h>

#define TALLY_KINDS(KIND)                                                                                    \
    KIND(FAULT_KILL, "fault: process killed")                                                                \
    KIND(FAULT_POWER_CUT, "fault: power cut")                                                                \
    KIND(FAULT_CRASH_STARTING, "fault: crash during recovery")                                               \
    KIND(FAULT_CRASH_CHECKPOINTING, "fault: crash during a checkpoint")                                      \
    KIND(FAULT_CRASH_STOPPING, "fault: crash during a shutdown")                                             \
    KIND(FAULT_LOST_WRITE, "fault: unsynced bytes lost")                                                     \
    KIND(FAULT_TORN_SECTOR, "fault: unsynced sector torn")                                                   \
    KIND(FAULT_LOST_NAME, "fault: unsynced name lost")                                                       \
    KIND(FAULT_DISK_FULL, "fault: disk full")                                                                \
    KIND(FAULT_DISK_ERROR, "fault: write or sync failed")                                                    \
    KIND(FAULT_READ_ERROR, "fault: read failed")                                                             \
    KIND(FAULT_DISK_STALL, "fault: disk stalled")                                                            \
    KIND(FAULT_ALLOCATION_FATAL, "fault: allocation failed, and the server ended")                           \
    KIND(FAULT_ALLOCATION_REFUSED, "fault: allocation failed, and a change was refused")                     \
    KIND(FAULT_TICK_STALL, "fault: tick thread stalled")                                                     \
    KIND(FAULT_CLOCK_JUMP, "fault: wall clock jumped")                                                       \
    KIND(FAULT_DATAGRAM_LOST, "fault: datagram lost")                                                        \
    KIND(FAULT_DATAGRAM_REPEATED, "fault: datagram repeated")                                                \
    KIND(FAULT_DATAGRAM_REORDERED, "fault: datagram overtaken")                                              \
    KIND(FAULT_DATAGRAM_DAMAGED, "fault: datagram damaged")                                                  \
    KIND(FAULT_TIMED_OUT, "fault: client timed out")                                                         \
    KIND(PLAY_TICK, "play: tick")                                                                            \
    KIND(PLAY_JOIN, "play: join")                                                                            \
    KIND(PLAY_REJOIN, "play: rejoin to the same avatar")                                                     \
    KIND(PLAY_KICK, "play: kick")                                                                            \
    KIND(PLAY_CHANGE, "play: change acknowledged")                                                           \
    KIND(PLAY_CHANGE_REFUSED, "play: change refused")                                                        \
    KIND(PLAY_PAUSE, "play: pause")                                                                          \
    KIND(PLAY_STEP, "play: step")                                                                            \
    KIND(PLAY_SAVE, "play: save")                                                                            \
    KIND(PLAY_CHECKPOINT, "play: keyframe installed")                                                        \
    KIND(PLAY_TRACE_DROPPED, "play: old trace dropped")                                                      \
    KIND(PLAY_GAP, "play: gap replayed")                                                                     \
    KIND(PLAY_OPEN_CHANGE, "play: change completed by recovery")                                             \
    KIND(PLAY_UPGRADE, "play: restart with other settings")                                                  \
    KIND(PLAY_SHUTDOWN, "play: clean shutdown")                                                              \
    KIND(CHECK_MEMBERSHIP, "check: membership of a state")                                                   \
    KIND(CHECK_ACTIVE_CHUNKS, "check: a game's active chunks")                                               \
    KIND(CHECK_CONVERGED, "check: client converged")                                                         \
    KIND(CHECK_CLIENT_ENTITY, "check: entity on a client")                                                   \
    KIND(CHECK_CLIENT_FIELD, "check: field on a client")                                                     \
    KIND(CHECK_CLIENT_VOXEL, "check: edited voxel on a client")                                              \
    KIND(CHECK_MESSAGE, "check: message in order")                                                           \
    KIND(CHECK_RECOVERY, "check: recovery")                                                                  \
    KIND(CHECK_CHANGE_KEPT, "check: acknowledged change kept")                                               \
    KIND(CHECK_CHANGE_ABSENT, "check: refused change absent")                                                \
    KIND(CHECK_PLAY_LOST, "check: play lost within the setting")                                             \
    KIND(CHECK_REPORT, "check: report given once")                                                           \
    KIND(CHECK_RETENTION, "check: old traces within the limit")                                              \
    KIND(CHECK_REPLAY, "check: directory replayed")                                                          \
    KIND(CHECK_REPLAY_TICK, "check: tick replayed")                                                          \
    KIND(CHECK_REPEAT, "check: seed run twice alike")

#define TALLY_NAME(name, text) name,
typedef enum {
    TALLY_KINDS(TALLY_NAME) TALLY_KIND_COUNT
} tally_kind;

typedef struct {
    uint64_t of[TALLY_KIND_COUNT];
} tally;

void tally_add(tally *sum, const tally *more);
void tally_print(const tally *counts, FILE *out);
// The text of a kind that never occurred, or NULL.
const char *tally_find_missing(const tally *counts);
