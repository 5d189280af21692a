// A divergence shows only after its tick has run, so the trace is played twice: to find it, and to stop
// before it.
#include "server/trace/salvage.h"

#include "server/sim/game.h"

// More ids than lost ticks can have given, and few enough that thousands of repairs stay below 2^53.
#define LOST_IDS ((uint64_t)1 << 40)

// Open changes have no hash to check, and one may be what crashed the game.
static bool leave_out(void *context, world *sim, const command *commands, size_t count, failure *why) {
    (void)context, (void)sim, (void)commands, (void)count, (void)why;
    return false;
}

// Returns how many entries matched.
static uint64_t find_divergence(trace_source source, const replay_options *playing, repair_report *report) {
    trace_replay *replay = replay_open(source, playing, &report->unchecked);
    replay_status status = replay ? REPLAY_PLAYED : REPLAY_FAILED;
    uint64_t matched = 0;
    trace_entry entry;
    while (status == REPLAY_PLAYED) {
        status = replay_next(replay, UINT64_MAX, &entry, &report->divergence);
        matched += status == REPLAY_PLAYED;
    }
    report->diverged = status == REPLAY_DIVERGED;
    replay_close(replay);
    return matched;
}

// An open change was never acknowledged if the world has a game, or if its spawns got other ids than it
// names.
static bool may_be_acknowledged(const world *sim, const trace_entry *change) {
    if (change->type == ENTRY_CHANGE) {
        return true;
    }
    bool possible = !game_def_is_set(&world_get_settings(sim)->game);
    for (size_t i = 0; i < change->count; i++) {
        const command *cmd = &change->commands[i];
        possible &= cmd->type != COMMAND_SPAWN || !world_entity_name(sim, cmd->entity);
    }
    return possible;
}

// False when a command no longer applied. An entity that only the lost ticks had is as good as removed.
static bool apply_whole(world *sim, const trace_entry *change) {
    world_apply(sim, change->commands, change->count);
    size_t count = 0;
    const world_event *events = world_events(sim, &count);
    bool whole = true;
    for (size_t i = 0; i < count; i++) {
        whole &= events[i].type != EVENT_COMMAND_SKIPPED ||
                 change->commands[events[i].command_index].type == COMMAND_REMOVE;
    }
    return whole;
}

// Their spawns get their recorded ids from among those skipped, and what a game spawns meanwhile comes after.
static bool apply_later_changes(trace_replay *replay, bool past_damage, repair_report *report, failure *why) {
    world *sim = replay_world(replay);
    world_skip_ids(sim, LOST_IDS);
    trace_entry change;
    while (trace_reader_next_change(replay_reader(replay), past_damage, &change, why)) {
        if (change.type == ENTRY_END) {
            world_spend_skipped_ids(sim);
            return true;
        }
        if (may_be_acknowledged(sim, &change)) {
            report->later_changes++;
            report->later_changes_kept += apply_whole(sim, &change);
        }
    }
    return false;
}

static bool write_in_its_place(trace_replay *replay, trace_sink sink, failure *why) {
    const trace_header *replaced = trace_reader_header(replay_reader(replay));
    trace_header header = trace_header_of(replay_world(replay));
    header.lineage = replaced->lineage;
    header.sequence = replaced->sequence;
    header.previous_records = replaced->previous_records;
    header.unix_ms = replay_unix_ms(replay);
    header.cause = keyframe_overlaps(replaced->cause) ? CAUSE_REPAIR
                   : replaced->sequence > 1           ? CAUSE_GAP
                                                      : CAUSE_START;
    bool written = trace_write_world(sink, &header, replay_world(replay), why);
    return trace_close(&(byte_writer){0}, written, header.lineage, sink, why);
}

bool trace_salvage(const disk *store, const char *name, const repair_options *options, trace_sink sink,
                   repair_report *report, failure *why) {
    const trace_source source = {store, name};
    replay_options playing = options->playing;
    playing.hooks = (replay_hooks){.survives = leave_out};
    uint64_t matched = find_divergence(source, &playing, report);
    if (!report->diverged) {
        return true;
    }
    trace_replay *replay = replay_open(source, &playing, why);
    bool saved = replay != NULL;
    trace_entry entry;
    for (uint64_t i = 0; saved && i < matched; i++) {
        saved = replay_next(replay, UINT64_MAX, &entry, why) == REPLAY_PLAYED;
    }
    if (saved) {
        report->tick = world_tick(replay_world(replay));
        report->kept_bytes = trace_reader_progress(replay_reader(replay)).settled_bytes;
        world_fork_event_ids(replay_world(replay));
        saved = apply_later_changes(replay, options->later_changes, report, why) &&
                write_in_its_place(replay, sink, why);
    }
    replay_close(replay);
    return saved;
}
