// Plays entries onto a world.
#include "server/trace/replay.h"

#include "server/sim/game.h"

#include <inttypes.h>

struct replay {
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

static void drop_worlds(replay *player) {
    if (player->sim) {
        world_destroy(player->sim);
    }
    if (player->restored) {
        world_destroy(player->restored);
    }
    player->sim = player->restored = NULL;
}

// The old world stays when the new one cannot be loaded, so that there is always one to report on.
static bool load_keyframe(replay *player, failure *why) {
    trace_reader *reader = recording_reader(player->run);
    world *loaded = trace_reader_load(reader, &player->options.computing, player->options.assets, why);
    if (!loaded) {
        return false;
    }
    drop_worlds(player);
    player->sim = loaded;
    player->totals.traces++;
    player->checkable = !player->unchecked;
    if (trace_reader_header(reader)->revision != SIMULATION_REVISION) {
        player->totals.other_revision = true;
        player->totals.revision = trace_reader_header(reader)->revision;
    }
    return true;
}

replay *replay_open(trace_source source, const replay_options *options, failure *why) {
    replay *player = memory_zeroed(1, sizeof *player);
    player->options = *options;
    player->prefix = source.store->prefix;
    player->run = recording_open(source, options->from, why);
    if (!player->run || !recording_next(player->run, &player->next, why) || !load_keyframe(player, why)) {
        replay_close(player);
        return NULL;
    }
    player->note = player->next;
    player->totals.first_tick = world_tick(player->sim);
    return player;
}

static bool is_past(const trace_entry *entry, uint64_t tick) {
    return entry->tick + (entry->type == ENTRY_TICK) > tick;
}

replay *replay_resume(trace_source source, const replay_options *options, world *sim, failure *why) {
    replay *player = memory_alloc(sizeof *player);
    *player = (replay){*options, source.store->prefix, recording_open(source, world_tick(sim), why), sim,
                       .totals.first_tick = world_tick(sim)};
    const trace_entry *next = &player->next;
    while (!player->holds_next) {
        if (!player->run || !recording_next(player->run, &player->next, why)) {
            replay_close(player);
            return NULL;
        }
        player->holds_next =
            next->type == ENTRY_END || next->type == ENTRY_OPEN_TICK || is_past(next, world_tick(sim));
        player->note = next->unix_ms && !player->holds_next ? *next : player->note;
    }
    player->checkable = true;
    world_set_event_ids(sim, &trace_reader_header(replay_reader(player))->numbering);
    return player;
}

void replay_close(replay *player) {
    if (player) {
        drop_worlds(player);
        if (player->before) {
            world_capture_destroy(player->before);
        }
        recording_close(player->run);
        memory_free(player);
    }
}

static replay_status diverge(replay *player, const char *where, uint64_t recorded, uint64_t computed,
                             failure *why) {
    uint32_t revision = trace_reader_header(replay_reader(player))->revision;
    if (revision != SIMULATION_REVISION) {
        (void)refuse(why, FAILURE_OTHER_REVISION, NULL,
                     "%s%s is of simulation revision %" PRIu32
                     ", and this is revision %d, whose results differ from tick %" PRIu64,
                     player->prefix, trace_reader_name(replay_reader(player)), revision, SIMULATION_REVISION,
                     world_tick(player->sim));
        return REPLAY_DIVERGED;
    }
    (void)refuse(why, FAILURE_CONFLICT, NULL,
                 "diverged at tick %" PRIu64 "%s: %s%s has the hash %016" PRIx64
                 ", and this run gives %016" PRIx64,
                 world_tick(player->sim), where, player->prefix, trace_reader_name(replay_reader(player)),
                 recorded, computed);
    return REPLAY_DIVERGED;
}

static replay_status play_keyframe(replay *player, failure *why) {
    const trace_header *header = trace_reader_header(replay_reader(player));
    uint64_t tick = world_tick(player->sim);
    uint64_t hash = world_hash(player->sim);
    bool same_state = player->checkable && header->revision == SIMULATION_REVISION &&
                      (header->cause == CAUSE_CHECKPOINT || header->cause == CAUSE_RESTART);
    if (header->cause == CAUSE_GAP || header->cause == CAUSE_REPAIR ? header->tick < tick
                                                                    : header->tick != tick) {
        (void)refuse(why, FAILURE_DAMAGED, NULL,
                     "%s%s begins at tick %" PRIu64 ", but the trace before it ends at tick %" PRIu64,
                     player->prefix, trace_reader_name(replay_reader(player)), header->tick, tick);
        return REPLAY_FAILED;
    }
    if (player->unchecked && (header->cause == CAUSE_CHECKPOINT || header->cause == CAUSE_RESTART)) {
        player->totals.traces++;
        world_set_event_ids(player->sim, &header->numbering);
        return REPLAY_PLAYED;
    }
    if (!load_keyframe(player, why)) {
        return REPLAY_FAILED;
    }
    player->totals.ticks_missing += header->tick - tick;
    return same_state && hash != header->hash ? diverge(player, ", at a keyframe", header->hash, hash, why)
                                              : REPLAY_PLAYED;
}

static void run_entry(world *sim, const trace_entry *entry) {
    if (entry->type == ENTRY_TICK) {
        world_step(sim, entry->commands, entry->count);
    } else {
        world_apply(sim, entry->commands, entry->count);
    }
}

static bool run_from_capture(replay *player, const trace_entry *entry, bool reload, failure *why) {
    if (player->restored) {
        world_destroy(player->restored);
        player->restored = NULL;
    }
    world_settings settings = world_settings_copy(world_get_settings(player->sim));
    if (!reload || player->options.hooks.reload(&settings, why)) {
        player->restored = world_from_capture(player->before, &settings, &player->options.computing, why);
    }
    world_settings_free(&settings);
    if (player->restored) {
        run_entry(player->restored, entry);
    }
    return player->restored != NULL;
}

// Each restored world is made from the one before, so that whatever a save leaves out has time to show.
static bool run_restored(replay *player, const trace_entry *entry, failure *why) {
    player->before = player->before ? player->before : world_capture_create();
    world_capture_take(player->before, player->restored ? player->restored : player->sim);
    return run_from_capture(player, entry, player->options.hooks.reload != NULL, why);
}

bool replay_repeat_entry(replay *player, const trace_entry *entry, failure *why) {
    return run_from_capture(player, entry, false, why);
}

void replay_stop_checking(replay *player) {
    player->checkable = false;
    player->unchecked = true;
}

static bool open_change_is_fatal(replay *player, const trace_entry *entry) {
    const replay_hooks *hooks = &player->options.hooks;
    replay_totals *totals = &player->totals;
    totals->changes_left_out +=
        totals->changes_left_out ||
        (hooks->survives && entry->count &&
         !hooks->survives(hooks->context, player->sim, entry->commands, entry->count, &totals->fault));
    return totals->changes_left_out > 0;
}

static uint64_t read_clock(const replay *player) {
    return player->options.clock_ns ? player->options.clock_ns() : 0;
}

static void part_from_other_revision(replay *player) {
    replay_totals *totals = &player->totals;
    if (player->options.past_other_revision &&
        trace_reader_header(replay_reader(player))->revision != SIMULATION_REVISION) {
        player->checkable = false;
        totals->parted_tick = totals->parted ? totals->parted_tick : world_tick(player->sim);
        totals->parted = true;
    }
}

static replay_status play_commands(replay *player, trace_entry *entry, failure *why) {
    if (entry->type == ENTRY_OPEN_CHANGE) {
        // An acknowledged change passed its checks before this point and after it, but here, or under another
        // revision, bodies may be elsewhere. A spawn whose id has been taken was never acknowledged, and gets
        // another.
        entry->count = world_can_apply(player->sim, entry->commands, entry->count) ? entry->count : 0;
        entry->count = open_change_is_fatal(player, entry) ? 0 : entry->count;
        player->totals.open_changes += entry->count > 0;
        // A server that lived on may have applied it at a later tick.
        world_fork_event_ids(player->sim);
    }
    if (player->options.check_restore && !run_restored(player, entry, why)) {
        return REPLAY_FAILED;
    }
    uint64_t began_ns = read_clock(player);
    run_entry(player->sim, entry);
    player->totals.step_ns += entry->type == ENTRY_TICK ? read_clock(player) - began_ns : 0;
    uint64_t hash = world_hash(player->sim);
    bool is_tick = entry->type == ENTRY_TICK;
    player->totals.ticks += is_tick;
    if (entry->type == ENTRY_OPEN_CHANGE) {
        entry->type = ENTRY_CHANGE;
        entry->hash = hash;
    }
    if (player->checkable && hash != entry->hash) {
        part_from_other_revision(player);
    }
    if (player->options.hooks.played) {
        player->options.hooks.played(player->options.hooks.context, player->sim);
    }
    if (player->checkable && hash != entry->hash) {
        return diverge(player, is_tick ? "" : ", in a change made between ticks", entry->hash, hash, why);
    }
    if (player->restored && world_hash(player->restored) != hash) {
        (void)refuse(why, FAILURE_CONFLICT, NULL,
                     "diverged at tick %" PRIu64 " after saving and restoring: the unbroken run has the hash "
                     "%016" PRIx64 ", and the restored one %016" PRIx64,
                     world_tick(player->sim), hash, world_hash(player->restored));
        return REPLAY_DIVERGED;
    }
    player->totals.ticks_checked += is_tick && player->checkable;
    return REPLAY_PLAYED;
}

replay_status replay_next(replay *player, uint64_t to, trace_entry *entry, failure *why) {
    if (!player->holds_next && !recording_next(player->run, &player->next, why)) {
        return REPLAY_FAILED;
    }
    *entry = player->next;
    player->holds_next = true;
    if (entry->type == ENTRY_END || entry->type == ENTRY_OPEN_TICK) {
        const replay_hooks *hooks = &player->options.hooks;
        if (entry->type == ENTRY_OPEN_TICK && !player->totals.open_tick && hooks->unfinished) {
            hooks->unfinished(hooks->context, player->sim, entry->commands, entry->count);
        }
        player->totals.open_tick = entry->type == ENTRY_OPEN_TICK;
        return REPLAY_ENDED;
    }
    if (is_past(entry, to)) {
        return REPLAY_STOPPED;
    }
    player->holds_next = false;
    player->note = entry->unix_ms ? *entry : player->note;
    if (entry->type == ENTRY_CLOCK) {
        return REPLAY_PLAYED;
    }
    return entry->type == ENTRY_KEYFRAME ? play_keyframe(player, why) : play_commands(player, entry, why);
}

replay_status replay_until(replay *player, uint64_t to, failure *why) {
    trace_entry entry;
    replay_status status = REPLAY_PLAYED;
    while (status == REPLAY_PLAYED) {
        status = replay_next(player, to, &entry, why);
    }
    return status;
}

uint64_t replay_gap_end(const replay *player) {
    return player->holds_next && player->next.type == ENTRY_KEYFRAME ? player->next.tick : 0;
}

world *replay_world(replay *player) {
    return player->sim;
}

const world *replay_restored_world(const replay *player) {
    return player->restored;
}

world *replay_take_world(replay *player) {
    world *sim = player->sim;
    player->sim = NULL;
    return sim;
}

trace_reader *replay_reader(replay *player) {
    return recording_reader(player->run);
}

replay_totals replay_get_totals(const replay *player) {
    return player->totals;
}

int64_t replay_unix_ms(const replay *player) {
    return note_time_at(&player->note, world_tick(player->sim), world_get_settings(player->sim)->tick_rate);
}
