// Brings back the world that a directory of traces holds. It only reads.
#pragma once

#include "server/trace/event_notes.h"
#include "server/trace/replay.h"

typedef struct {
    bool resumed;         // false for a directory that holds no trace
    bool upgraded;        // the settings differ from the stored ones
    bool other_revision;  // recorded the trace
    bool handed_over;     // another program played it, rather than this one
    bool closed;          // the last server stopped cleanly
    bool unfinished_tick; // it ended inside a tick, which was left out
    uint32_t revision;    // of the simulation that recorded the trace
    uint64_t ticks_replayed;
    uint64_t changes_completed;      // durable, but not yet applied when the trace ended
    uint64_t changes_left_out;       // the same, but the game would not survive the first of them
    failure fault;                   // what it did then
    bool failed_at_once;             // the unfinished tick was the first since a restart
    uint64_t torn_bytes;             // left out at the end of the trace
    bool made_offline;               // by repair, branch, backup or restore, rather than by a server
    const event_backlog *unrecorded; // as in game_recovery, for the next trace
    char trace[TRACE_NAME_BYTES];
    // What the next trace's header says of this one.
    uint64_t lineage, sequence;
} recovery_report;

// What a world with a game or a secret needs as well. Zero suits any other.
typedef struct {
    trace_assets module; // attaches the one that the trace names
    replay_hooks hooks;
    event_backlog *unrecorded; // gets the events that the trace has no note of; may be NULL
    uint64_t restored_trace;   // the sequence of a trace from which another history may have gone on, or 0
} game_recovery;

// Leaves the event ids of a recovered world forked exactly when its trace was made offline.
void settle_event_ids(world *sim, const recovery_report *report);

// FAILURE_NOT_FOUND when the directory has none.
trace_reader *open_newest_trace(const disk *store, failure *why);

// Replays the newest trace with every hash checked, and moves the world to `wanted` if those differ from its
// settings. `wanted` must have its terrain files attached. `*sim` is NULL when there is no trace.
bool recover_world(const disk *store, const world_settings *wanted, const world_options *options,
                   const game_recovery *game, world **sim, recovery_report *report, failure *why);
