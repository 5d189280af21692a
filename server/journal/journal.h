// Records a live world into a data directory. Nothing that the tick calls waits for the disk.
//
//   at every tick, and whenever woken (also while paused):
//       while (journal_poll(log, sim, now, &event)) { ... }
//       journal_release_events(log, listener, context);
//   to run a tick:
//       journal_begin_tick(log, sim, now, commands, count);
//       world_step(sim, commands, count);
//       journal_end_tick(log, sim, step_ns);
//
// The world must change in no other way. server/storage/data_dir.h makes a journal on the real disk, and
// server/journal/recovery.h on any other.
#pragma once

#include "server/sim/game.h"

enum {
    JOURNAL_CHANGE_COMMANDS_MAX = 1 << 17, // in one change, by commands_weight
    JOURNAL_TICKETS_MAX = 4096,            // changes, saves and syncs that await their answer
};

typedef struct journal_writer journal_writer;

// None of these affects results.
typedef struct {
    uint32_t sync_interval_ms;   // the most play that a crash loses, while the disk keeps up
    uint32_t checkpoint_work_ms; // of stepping between keyframes, which bounds recovery
    uint32_t checkpoint_seconds; // between keyframes, unless nothing has happened
    uint64_t keep_bytes;         // of old traces; they also never take over half of the disk's room
    uint64_t keep_seconds;       // how long an old trace stays; 0 is no limit
    uint64_t buffer_bytes;       // waiting for a slow disk; past this, recording pauses
} journal_settings;

// 250 ms, 4 s, 10 minutes, 1 GiB, no age limit and 64 MiB.
journal_settings journal_settings_default(void);

typedef struct {
    uint64_t monotonic_ns; // CLOCK_MONOTONIC in a real server, as uv_hrtime gives it
    int64_t unix_ms;
} journal_time;

// Fills in the ids of spawns and joins, and records the commands.
void journal_begin_tick(journal_writer *journal, const world *sim, journal_time now, command *commands,
                        size_t count);
// `step_ns` is how long world_step took.
void journal_end_tick(journal_writer *journal, const world *sim, uint64_t step_ns);

// Checks an admin change and starts to make it durable; journal_poll then applies it, all or nothing.
// Copies the commands and payloads. `ticket` is the caller's name for it. When refused, no event follows, and
// `culprit` is the index of the command at fault, or `count` when the journal is: FAILURE_SYSTEM with
// the disk's error, or with the reason that it cannot take more.
bool journal_propose(journal_writer *journal, const world *sim, journal_time now, const command *commands,
                     size_t count, uint64_t ticket, size_t *culprit, failure *why);
// Asks for a checkpoint of the world as it is now or later. False when too many tickets are waiting.
bool journal_save(journal_writer *journal, uint64_t ticket, failure *why);
// Asks that all that has been recorded be made durable, as after stepping a paused world.
bool journal_sync(journal_writer *journal, uint64_t ticket, failure *why);

// Every ticket ends in exactly one JOURNAL_SAFE or JOURNAL_FAILED.
typedef enum {
    // The change has just been applied with world_apply: read world_events and prepare the answer,
    // but do not send it yet.
    JOURNAL_APPLIED,
    JOURNAL_SAFE, // answer now: the change, save or sync survives a power cut
    // Answer with `why`. A change is then absent for good, unless that is FAILURE_IN_DOUBT, as it is when a
    // disk that fails just then makes this follow JOURNAL_APPLIED.
    JOURNAL_FAILED,
} journal_event_type;

typedef struct {
    journal_event_type type;
    uint64_t ticket;
    const command *commands; // when applied, with their ids; valid until the next call
    size_t count;
    size_t culprit; // when failed, as for journal_propose
    failure why;
} journal_event;

// Call between ticks until it returns false. Applies the changes that have become durable, one a
// call, and captures the world when a checkpoint is due.
bool journal_poll(journal_writer *journal, world *sim, journal_time now, journal_event *event);

typedef void event_listener(void *context, uint64_t tick, const game_output *report);

// Passes on the game's events that have become durable, in order and once each. `listener` may be NULL.
void journal_release_events(journal_writer *journal, event_listener *listener, void *context);

typedef struct {
    bool recording;        // false while the disk is full, failing or too slow
    bool checkpointing;    // a keyframe is being written
    uint64_t lag_ms;       // the age of the oldest play that is not yet durable
    uint64_t queued_bytes; // waiting in memory
    uint64_t durable_tick;
    uint64_t checkpoint_tick;                      // of the newest durable keyframe
    int64_t history_unix_ms;                       // of the oldest keyframe that is kept
    uint64_t checkpoints, failures, written_bytes; // since the start
    char trace[32];                                // the file being written, within the directory
    char error[640]; // why recording has stopped or the last checkpoint failed; empty when all is well
} journal_health;

// Any thread may call this.
journal_health journal_get_health(journal_writer *journal, uint64_t monotonic_ns);
