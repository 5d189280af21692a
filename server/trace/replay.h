// Simulates a recording again, an entry at a time, and checks each hash.
#pragma once

#include "server/trace/recording.h"

// What a game needs from outside. Any may be NULL.
typedef struct {
    void *context;
    // After each tick or change.
    void (*played)(void *context, const world *sim);
    // Tries an open change without harm. The first that fails is left out, as are those after it.
    bool (*survives)(void *context, world *sim, const command *commands, size_t count, failure *why);
    // The recording ends inside a tick with these commands. It must leave the world as it is.
    void (*unfinished)(void *context, world *sim, const command *commands, size_t count);
    // For check_restore: attaches a fresh copy of the module. The one before is no longer in use.
    bool (*reload)(world_settings *settings, failure *why);
} replay_hooks;

typedef struct {
    world_options computing;
    trace_assets assets;
    replay_hooks hooks;
    uint64_t from; // as for recording_open
    // Also runs every tick on a second world, which is saved and restored before each.
    bool check_restore;
    // For looking at a recording, and never for what is stored or served: where a hash of another simulation
    // revision differs, it plays on unchecked until the next keyframe.
    bool past_other_revision;
    uint64_t (*clock_ns)(void); // for step_ns; may be NULL
} replay_options;

typedef enum {
    REPLAY_PLAYED,   // one more entry
    REPLAY_STOPPED,  // at the given tick, after the changes that were made there
    REPLAY_ENDED,    // the recording has no more
    REPLAY_DIVERGED, // the entry was played, and gave another hash; `why` says where. It can go on
    REPLAY_FAILED,   // damage, or a file that cannot be read
} replay_status;

typedef struct {
    uint64_t first_tick;
    uint64_t ticks, ticks_checked;
    uint64_t ticks_missing; // in the gaps that a failing disk left
    uint64_t traces, open_changes;
    uint64_t step_ns;
    bool other_revision;  // some traces are of another simulation revision
    uint32_t revision;    // which revision that was
    bool parted;          // one of their hashes differed,
    uint64_t parted_tick; // first at this tick
    bool open_tick;       // the recording ends inside a tick
    uint64_t changes_left_out;
    failure fault; // why they were
} replay_totals;

typedef struct trace_replay trace_replay;

// Loads the first keyframe.
trace_replay *replay_open(trace_source source, const replay_options *options, failure *why);
// Goes on from `sim`, which it takes over: a state that a replay of this source had on stopping at a tick.
trace_replay *replay_resume(trace_source source, const replay_options *options, world *sim, failure *why);
void replay_close(trace_replay *replay);

// Plays the next entry, unless that would take the world past tick `to`. An open change comes back as
// ENTRY_CHANGE, with the commands that were applied and the hash that they gave. At REPLAY_ENDED, `entry`
// is ENTRY_OPEN_TICK if there is one; it has not been run.
replay_status replay_next(trace_replay *replay, uint64_t to, trace_entry *entry, failure *why);
// Calls replay_next for as long as it gives REPLAY_PLAYED.
replay_status replay_until(trace_replay *replay, uint64_t to, failure *why);

// Another keyframe replaces the world, so ask again after each entry.
world *replay_world(trace_replay *replay);
// The second world of check_restore, or NULL.
const world *replay_restored_world(const trace_replay *replay);
// After a divergence under check_restore, plays that entry once more from a save of the state before it, with
// the first world's own copy of the module. The result takes the place of the second world.
bool replay_repeat_entry(trace_replay *replay, const trace_entry *entry, failure *why);
// Goes on with the world as it is, checking no more hashes, and passing over keyframes that only repeat it.
void replay_stop_checking(trace_replay *replay);
// The caller owns it, and may only close `replay` afterwards.
world *replay_take_world(trace_replay *replay);
trace_reader *replay_reader(trace_replay *replay);
// After REPLAY_STOPPED before a gap, the tick at which the recording resumes. Otherwise 0.
uint64_t replay_gap_end(const trace_replay *replay);
replay_totals replay_get_totals(const trace_replay *replay);
// The wall clock at the world's tick, or 0 when that was not recorded.
int64_t replay_unix_ms(const trace_replay *replay);

// Saves `sim` and restores it under `settings`, in memory.
world *world_through_save(const world *sim, const world_settings *settings, const world_options *options,
                          failure *why);
