// Plays entries onto a world.
#include "server/trace/replay.h"

#include "server/sim/game.h"

#include <inttypes.h>

struct trace_replay {
    replay_options options;
    const char *prefix;
    recording *run;
    world *sim, *restored;
    world_capture *before; // what `restored` was made from
    bool unchecked;
    trace_entry next;
    trace_entry note; // the last that told the time
    bool holds_next;  // read, but not yet played
    bool checkable;   // the world is meant to have the recorded hashes
    replay_totals totals;
};

typedef struct {
    world_restore *restore;
    failure *why;
} restoring;

static bool restore_section(void *context, const save_section *section) {
    restoring *into = context;
    return world_restore_section(into->restore, section, into->why);
}

static world *world_from_capture(world_capture *capture, const world_settings *settings,
                                 const world_options *options, failure *why) {
    restoring into = {world_restore_begin(settings, options, SIMULATION_REVISION), why};
    if (!world_capture_write(capture, restore_section, &into)) {
        world_restore_abandon(into.restore);
        return NULL;
    }
    return world_restore_finish(into.restore, why);
}

world *world_through_save(const world *sim, const world_settings *settings, const world_options *options,
                          failure *why) {
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    world *restored = world_from_capture(capture, settings, options, why);
    world_capture_destroy(capture);
    if (restored) {
        world_set_event_ids(restored, world_event_ids(sim));
    }
    return restored;
}

static void drop_worlds(trace_replay *replay) {
    if (replay->sim) {
        world_destroy(replay->sim);
    }
    if (replay->restored) {
        world_destroy(replay->restored);
    }
    replay->sim = replay->restored = NULL;
}

// The old world stays when the new one cannot be loaded, so that there is always one to report on.
static bool load_keyframe(trace_replay *replay, failure *why) {
    trace_reader *reader = recording_reader(replay->run);
    world *loaded = trace_reader_load(reader, &replay->options.computing, replay->options.assets, why);
    if (!loaded) {
        return false;
    }
    drop_worlds(replay);
    replay->sim = loaded;
    replay->totals.traces++;
    replay->checkable = !replay->unchecked;
    if (trace_reader_header(reader)->revision != SIMULATION_REVISION) {
        replay->totals.other_revision = true;
        replay->totals.revision = trace_reader_header(reader)->revision;
    }
    return true;
}

trace_replay *replay_open(trace_source source, const replay_options *options, failure *why) {
    trace_replay *replay = memory_zeroed(1, sizeof *replay);
    replay->options = *options;
    replay->prefix = source.store->prefix;
    replay->run = recording_open(source, options->from, why);
    if (!replay->run || !recording_next(replay->run, &replay->next, why) || !load_keyframe(replay, why)) {
        replay_close(replay);
        return NULL;
    }
    replay->note = replay->next;
    replay->totals.first_tick = world_tick(replay->sim);
    return replay;
}

static bool is_past(const trace_entry *entry, uint64_t tick) {
    return entry->tick + (entry->type == ENTRY_TICK) > tick;
}

trace_replay *replay_resume(trace_source source, const replay_options *options, world *sim, failure *why) {
    trace_replay *replay = memory_alloc(sizeof *replay);
    *replay = (trace_replay){*options, source.store->prefix, recording_open(source, world_tick(sim), why),
                             sim, .totals.first_tick = world_tick(sim)};
    const trace_entry *next = &replay->next;
    while (!replay->holds_next) {
        if (!replay->run || !recording_next(replay->run, &replay->next, why)) {
            replay_close(replay);
            return NULL;
        }
        replay->holds_next =
            next->type == ENTRY_END || next->type == ENTRY_OPEN_TICK || is_past(next, world_tick(sim));
        replay->note = next->unix_ms && !replay->holds_next ? *next : replay->note;
    }
    replay->checkable = true;
    world_set_event_ids(sim, &trace_reader_header(replay_reader(replay))->numbering);
    return replay;
}

void replay_close(trace_replay *replay) {
    if (replay) {
        drop_worlds(replay);
        if (replay->before) {
            world_capture_destroy(replay->before);
        }
        recording_close(replay->run);
        memory_free(replay);
    }
}

static replay_status diverge(trace_replay *replay, const char *where, uint64_t recorded, uint64_t computed,
                             failure *why) {
    uint32_t revision = trace_reader_header(replay_reader(replay))->revision;
    if (revision != SIMULATION_REVISION) {
        (void)refuse(why, FAILURE_OTHER_REVISION, NULL,
                     "%s%s is of simulation revision %" PRIu32
                     ", and this is revision %d, whose results differ from tick %" PRIu64,
                     replay->prefix, trace_reader_name(replay_reader(replay)), revision, SIMULATION_REVISION,
                     world_tick(replay->sim));
        return REPLAY_DIVERGED;
    }
    (void)refuse(why, FAILURE_CONFLICT, NULL,
                 "diverged at tick %" PRIu64 "%s: %s%s has the hash %016" PRIx64
                 ", and this run gives %016" PRIx64,
                 world_tick(replay->sim), where, replay->prefix, trace_reader_name(replay_reader(replay)),
                 recorded, computed);
    return REPLAY_DIVERGED;
}

static replay_status play_keyframe(trace_replay *replay, failure *why) {
    const trace_header *header = trace_reader_header(replay_reader(replay));
    uint64_t tick = world_tick(replay->sim);
    uint64_t hash = world_hash(replay->sim);
    bool same_state = replay->checkable && header->revision == SIMULATION_REVISION &&
                      (header->cause == CAUSE_CHECKPOINT || header->cause == CAUSE_RESTART);
    if (header->cause == CAUSE_GAP || header->cause == CAUSE_REPAIR ? header->tick < tick
                                                                    : header->tick != tick) {
        (void)refuse(why, FAILURE_DAMAGED, NULL,
                     "%s%s begins at tick %" PRIu64 ", but the trace before it ends at tick %" PRIu64,
                     replay->prefix, trace_reader_name(replay_reader(replay)), header->tick, tick);
        return REPLAY_FAILED;
    }
    if (replay->unchecked && (header->cause == CAUSE_CHECKPOINT || header->cause == CAUSE_RESTART)) {
        replay->totals.traces++;
        world_set_event_ids(replay->sim, &header->numbering);
        return REPLAY_PLAYED;
    }
    if (!load_keyframe(replay, why)) {
        return REPLAY_FAILED;
    }
    replay->totals.ticks_missing += header->tick - tick;
    return same_state && hash != header->hash ? diverge(replay, ", at a keyframe", header->hash, hash, why)
                                              : REPLAY_PLAYED;
}

static void run_entry(world *sim, const trace_entry *entry) {
    if (entry->type == ENTRY_TICK) {
        world_step(sim, entry->commands, entry->count);
    } else {
        world_apply(sim, entry->commands, entry->count);
    }
}

static bool run_from_capture(trace_replay *replay, const trace_entry *entry, bool reload, failure *why) {
    if (replay->restored) {
        world_destroy(replay->restored);
        replay->restored = NULL;
    }
    world_settings settings = world_settings_copy(world_get_settings(replay->sim));
    if (!reload || replay->options.hooks.reload(&settings, why)) {
        replay->restored = world_from_capture(replay->before, &settings, &replay->options.computing, why);
    }
    world_settings_free(&settings);
    if (replay->restored) {
        run_entry(replay->restored, entry);
    }
    return replay->restored != NULL;
}

// Each restored world is made from the one before, so that whatever a save leaves out has time to show.
static bool run_restored(trace_replay *replay, const trace_entry *entry, failure *why) {
    replay->before = replay->before ? replay->before : world_capture_create();
    world_capture_take(replay->before, replay->restored ? replay->restored : replay->sim);
    return run_from_capture(replay, entry, replay->options.hooks.reload != NULL, why);
}

bool replay_repeat_entry(trace_replay *replay, const trace_entry *entry, failure *why) {
    return run_from_capture(replay, entry, false, why);
}

void replay_stop_checking(trace_replay *replay) {
    replay->checkable = false;
    replay->unchecked = true;
}

static bool open_change_is_fatal(trace_replay *replay, const trace_entry *entry) {
    const replay_hooks *hooks = &replay->options.hooks;
    replay_totals *totals = &replay->totals;
    totals->changes_left_out +=
        totals->changes_left_out ||
        (hooks->survives && entry->count &&
         !hooks->survives(hooks->context, replay->sim, entry->commands, entry->count, &totals->fault));
    return totals->changes_left_out > 0;
}

static uint64_t read_clock(const trace_replay *replay) {
    return replay->options.clock_ns ? replay->options.clock_ns() : 0;
}

static void part_from_other_revision(trace_replay *replay) {
    replay_totals *totals = &replay->totals;
    if (replay->options.past_other_revision &&
        trace_reader_header(replay_reader(replay))->revision != SIMULATION_REVISION) {
        replay->checkable = false;
        totals->parted_tick = totals->parted ? totals->parted_tick : world_tick(replay->sim);
        totals->parted = true;
    }
}

static replay_status play_commands(trace_replay *replay, trace_entry *entry, failure *why) {
    if (entry->type == ENTRY_OPEN_CHANGE) {
        // An acknowledged change passed its checks before this point and after it, but here, or under another
        // revision, bodies may be elsewhere. A spawn whose id has been taken was never acknowledged, and gets
        // another.
        entry->count = world_can_apply(replay->sim, entry->commands, entry->count) ? entry->count : 0;
        entry->count = open_change_is_fatal(replay, entry) ? 0 : entry->count;
        replay->totals.open_changes += entry->count > 0;
        // A server that lived on may have applied it at a later tick.
        world_fork_event_ids(replay->sim);
    }
    if (replay->options.check_restore && !run_restored(replay, entry, why)) {
        return REPLAY_FAILED;
    }
    uint64_t began_ns = read_clock(replay);
    run_entry(replay->sim, entry);
    replay->totals.step_ns += entry->type == ENTRY_TICK ? read_clock(replay) - began_ns : 0;
    uint64_t hash = world_hash(replay->sim);
    bool is_tick = entry->type == ENTRY_TICK;
    replay->totals.ticks += is_tick;
    if (entry->type == ENTRY_OPEN_CHANGE) {
        entry->type = ENTRY_CHANGE;
        entry->hash = hash;
    }
    if (replay->checkable && hash != entry->hash) {
        part_from_other_revision(replay);
    }
    if (replay->options.hooks.played) {
        replay->options.hooks.played(replay->options.hooks.context, replay->sim);
    }
    if (replay->checkable && hash != entry->hash) {
        return diverge(replay, is_tick ? "" : ", in a change made between ticks", entry->hash, hash, why);
    }
    if (replay->restored && world_hash(replay->restored) != hash) {
        (void)refuse(why, FAILURE_CONFLICT, NULL,
                     "diverged at tick %" PRIu64 " after saving and restoring: the unbroken run has the hash "
                     "%016" PRIx64 ", and the restored one %016" PRIx64,
                     world_tick(replay->sim), hash, world_hash(replay->restored));
        return REPLAY_DIVERGED;
    }
    replay->totals.ticks_checked += is_tick && replay->checkable;
    return REPLAY_PLAYED;
}

replay_status replay_next(trace_replay *replay, uint64_t to, trace_entry *entry, failure *why) {
    if (!replay->holds_next && !recording_next(replay->run, &replay->next, why)) {
        return REPLAY_FAILED;
    }
    *entry = replay->next;
    replay->holds_next = true;
    if (entry->type == ENTRY_END || entry->type == ENTRY_OPEN_TICK) {
        const replay_hooks *hooks = &replay->options.hooks;
        if (entry->type == ENTRY_OPEN_TICK && !replay->totals.open_tick && hooks->unfinished) {
            hooks->unfinished(hooks->context, replay->sim, entry->commands, entry->count);
        }
        replay->totals.open_tick = entry->type == ENTRY_OPEN_TICK;
        return REPLAY_ENDED;
    }
    if (is_past(entry, to)) {
        return REPLAY_STOPPED;
    }
    replay->holds_next = false;
    replay->note = entry->unix_ms ? *entry : replay->note;
    if (entry->type == ENTRY_CLOCK) {
        return REPLAY_PLAYED;
    }
    return entry->type == ENTRY_KEYFRAME ? play_keyframe(replay, why) : play_commands(replay, entry, why);
}

replay_status replay_until(trace_replay *replay, uint64_t to, failure *why) {
    trace_entry entry;
    replay_status status = REPLAY_PLAYED;
    while (status == REPLAY_PLAYED) {
        status = replay_next(replay, to, &entry, why);
    }
    return status;
}

uint64_t replay_gap_end(const trace_replay *replay) {
    return replay->holds_next && replay->next.type == ENTRY_KEYFRAME ? replay->next.tick : 0;
}

world *replay_world(trace_replay *replay) {
    return replay->sim;
}

const world *replay_restored_world(const trace_replay *replay) {
    return replay->restored;
}

world *replay_take_world(trace_replay *replay) {
    world *sim = replay->sim;
    replay->sim = NULL;
    return sim;
}

trace_reader *replay_reader(trace_replay *replay) {
    return recording_reader(replay->run);
}

replay_totals replay_get_totals(const trace_replay *replay) {
    return replay->totals;
}

int64_t replay_unix_ms(const trace_replay *replay) {
    return note_time_at(&replay->note, world_tick(replay->sim), world_get_settings(replay->sim)->tick_rate);
}
