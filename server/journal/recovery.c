// Recovery is a replay of the newest trace.
#include "server/journal/recovery.h"

#include "server/sim/ground_check.h"

#include "server/sim/game.h"

enum {
    MODULE_STARTS_MAX = 16 // that are tried
};

// An earlier trace is never used instead: that would silently undo acknowledged changes.
static bool advise(replay_status status, const failure *cause, failure *why) {
    const char *advice = "";
    if (status == REPLAY_DIVERGED && cause->code != FAILURE_OTHER_REVISION) {
        advice =
            "; \"farfield trace repair\" keeps the last tick that matched and every acknowledged change, and "
            "\"farfield replay --check-restore\" finds state that a game keeps to itself";
    } else if (cause->code == FAILURE_DAMAGED) {
        advice = "; \"farfield trace repair\" saves what it can";
    }
    return refuse(why, cause->code, cause->field, "%s%s", cause->message, advice);
}

static void describe(trace_replay *replay, const replay_totals *before, recovery_report *report) {
    const trace_header *header = trace_reader_header(replay_reader(replay));
    trace_progress progress = trace_reader_progress(replay_reader(replay));
    replay_totals totals = replay_get_totals(replay);
    report->resumed = true;
    report->other_revision = totals.other_revision;
    report->closed = progress.closed;
    report->unfinished_tick = totals.open_tick;
    report->revision = header->revision;
    report->ticks_replayed = totals.ticks;
    report->changes_completed = totals.open_changes - before->open_changes;
    report->changes_left_out = totals.changes_left_out;
    report->fault = totals.fault;
    report->failed_at_once =
        totals.open_tick && totals.ticks == before->ticks && header->cause == CAUSE_RESTART;
    report->torn_bytes = progress.torn_bytes;
    report->lineage = header->lineage;
    report->made_offline |= trace_reader_is_offline(replay_reader(replay));
}

// From the header alone, so that a refusal does not wait for the replay.
static bool compare_settings(const disk *store, world_settings *wanted, recovery_report *report,
                             failure *why) {
    failure cause;
    trace_reader *reader = trace_reader_open(store, report->trace, &cause);
    if (!reader) {
        return advise(REPLAY_FAILED, &cause, why);
    }
    // After a restore, players may have seen what the old secret rolls next.
    if (!report->made_offline) {
        world_settings_keep_secret(wanted, trace_reader_settings(reader));
    }
    report->upgraded = !world_settings_equal(trace_reader_settings(reader), wanted);
    bool allowed = world_settings_check_upgrade(trace_reader_settings(reader), wanted, why);
    trace_reader_close(reader);
    return allowed;
}

typedef struct {
    const disk *store;
    const world_options *computing;
    const game_recovery *game;
    world_settings wanted; // borrows its tables
    recovery_report *report;

    bool reloads;          // this attempt takes a new copy of the module
    const far_game *table; // of that copy
    uint64_t entries_seen; // of the newest trace, whose events were taken, by any attempt
    replay_status status;
    failure cause;
} replay_job;

// The ground is known to be the same, and the world file knows best where its files are now.
static bool attach_assets(void *context, world_settings *settings, failure *why) {
    replay_job *job = context;
    const trace_assets *module = &job->game->module;
    settings->ground.map = job->wanted.ground.map;
    if (job->table) {
        return world_settings_attach_game(settings, job->table, why);
    }
    bool attached = (!module->attach || module->attach(module->context, settings, why)) &&
                    (!job->reloads || job->game->hooks.reload(settings, why));
    job->table = attached && job->reloads ? settings->game.table : NULL;
    return attached;
}

static void drop_noted_events(event_backlog *events, trace_replay *replay) {
    event_backlog_drop_up_to(events, trace_reader_progress(replay_reader(replay)).last_event);
}

// Each entry of the newest trace gives its events once, and only when its hash has matched. `before` gets
// the totals up to that trace.
static void play_to_end(replay_job *job, trace_replay *replay, replay_totals *before) {
    event_backlog *unrecorded = job->game->unrecorded;
    uint64_t entries = 0;
    trace_entry entry;
    while ((job->status = replay_next(replay, UINT64_MAX, &entry, &job->cause)) == REPLAY_PLAYED) {
        if (strcmp(trace_reader_name(replay_reader(replay)), job->report->trace) != 0) {
            *before = replay_get_totals(replay);
        } else if ((entry.type == ENTRY_TICK || entry.type == ENTRY_CHANGE) &&
                   ++entries > job->entries_seen) {
            job->entries_seen = entries;
            if (unrecorded) {
                drop_noted_events(unrecorded, replay);
                event_backlog_gather(unrecorded, replay_world(replay));
            }
        }
    }
    if (unrecorded && job->status == REPLAY_ENDED) {
        drop_noted_events(unrecorded, replay);
    }
}

// Plays the trace of that name, or with NULL the directory from tick `from`.
static world *attempt(replay_job *job, const char *name, uint64_t from, failure *why) {
    replay_options options = {.computing = *job->computing,
                              .assets = {attach_assets, job},
                              .hooks = job->game->hooks,
                              .from = from};
    job->reloads = !name;
    job->table = NULL;
    job->status = REPLAY_FAILED;
    trace_replay *replay = replay_open((trace_source){job->store, name}, &options, &job->cause);
    replay_totals before = {0};
    if (replay) {
        play_to_end(job, replay, &before);
    }
    world *sim = NULL;
    if (job->status == REPLAY_ENDED) {
        describe(replay, &before, job->report);
        settle_event_ids(replay_world(replay), job->report);
        world_spend_skipped_ids(replay_world(replay));
        if (job->table &&
            job->wanted.game.module_hash == world_get_settings(replay_world(replay))->game.module_hash) {
            job->wanted.game.table = job->table;
        }
        sim = job->report->upgraded
                  ? world_through_save(replay_world(replay), &job->wanted, job->computing, why)
                  : replay_take_world(replay);
        if (sim && job->report->upgraded && !check_same_generated_ground(replay_world(replay), sim, why)) {
            world_destroy(sim);
            sim = NULL;
        }
    }
    replay_close(replay);
    return sim;
}

// The ticks at which the newest trace's module may have been loaded, newest first: where a server started,
// and where its recovery began.
static void list_module_starts(const disk *store, u64_array *ticks) {
    disk_entry_array traces = {0};
    (void)list_traces(store, &traces, NULL);
    uint64_t module_hash = 0;
    bool before_a_start = false;
    for (size_t i = traces.count; i-- > 0 && ticks->count < MODULE_STARTS_MAX;) {
        trace_reader *reader = trace_reader_open(store, traces.items[i].name, NULL);
        bool is_newest = i + 1 == traces.count;
        if (!reader || trace_reader_header(reader)->revision != SIMULATION_REVISION ||
            !game_def_is_set(&trace_reader_settings(reader)->game) ||
            (!is_newest && trace_reader_settings(reader)->game.module_hash != module_hash)) {
            trace_reader_close(reader);
            break;
        }
        module_hash = trace_reader_settings(reader)->game.module_hash;
        const trace_header *header = trace_reader_header(reader);
        bool starts = !keyframe_overlaps(header->cause) && header->cause != CAUSE_GAP;
        if (!is_newest && (starts || before_a_start)) {
            ARRAY_PUSH(*ticks, header->tick);
        }
        before_a_start = starts;
        trace_reader_close(reader);
    }
    ARRAY_FREE(traces);
}

// A module that keeps state in its own variables diverges from any keyframe, since none holds them. Playing
// from where it was loaded brings them back, and the hashes say whether it has.
static world *replay_newest(replay_job *job, failure *why) {
    world *sim = attempt(job, job->report->trace, 0, why);
    const replay_status status = job->status;
    const failure cause = job->cause;
    u64_array starts = {0};
    if (status == REPLAY_DIVERGED && job->game->hooks.reload) {
        list_module_starts(job->store, &starts);
    }
    for (size_t i = 0; i < starts.count && job->status != REPLAY_ENDED; i++) {
        sim = attempt(job, NULL, starts.items[i], why);
    }
    ARRAY_FREE(starts);
    if (job->status != REPLAY_ENDED) {
        (void)advise(status, &cause, why);
    }
    return sim;
}

// A server's own trace has every event that it published.
void settle_event_ids(world *sim, const recovery_report *report) {
    (report->made_offline ? world_fork_event_ids : world_unfork_event_ids)(sim);
}

trace_reader *open_newest_trace(const disk *store, failure *why) {
    uint64_t newest = 0;
    bool found = newest_trace_sequence(store, &newest, why) &&
                 (newest || refuse(why, FAILURE_NOT_FOUND, NULL, "%s holds no trace", store->prefix));
    char name[TRACE_NAME_BYTES];
    trace_name(newest, name);
    return found ? trace_reader_open(store, name, why) : NULL;
}

bool recover_world(const disk *store, const world_settings *wanted, const world_options *options,
                   const game_recovery *game, world **sim, recovery_report *report, failure *why) {
    *sim = NULL;
    *report = (recovery_report){.unrecorded = game->unrecorded};
    bool listed = newest_trace_sequence(store, &report->sequence, why);
    if (report->sequence == 0) {
        return listed;
    }
    trace_name(report->sequence, report->trace);
    report->made_offline = report->sequence == game->restored_trace;
    replay_job job = {store, options ? options : &(world_options){0}, game, *wanted, report};
    if (compare_settings(store, &job.wanted, report, why)) {
        *sim = replay_newest(&job, why);
    }
    return *sim != NULL;
}
