// Recovery is a replay of the newest trace.
#include "server/trace/recovery.h"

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

static void describe(replay *player, recovery_report *report) {
    const trace_header *header = trace_reader_header(replay_reader(player));
    trace_progress progress = trace_reader_progress(replay_reader(player));
    replay_totals totals = replay_get_totals(player);
    report->resumed = true;
    report->other_revision = totals.other_revision;
    report->closed = progress.closed;
    report->unfinished_tick = totals.open_tick;
    report->revision = header->revision;
    report->ticks_replayed = totals.ticks;
    report->changes_completed = totals.open_changes;
    report->changes_left_out = totals.changes_left_out;
    report->fault = totals.fault;
    report->failed_at_once = totals.open_tick && totals.ticks == 0 && header->cause == CAUSE_RESTART;
    report->torn_bytes = progress.torn_bytes;
    report->lineage = header->lineage;
}

// From the header alone, so that a refusal does not wait for the replay.
static bool compare_settings(const disk *store, world_settings *wanted, recovery_report *report,
                             failure *why) {
    failure cause;
    trace_reader *reader = trace_reader_open(store, report->trace, &cause);
    if (!reader) {
        return advise(REPLAY_FAILED, &cause, why);
    }
    world_settings_keep_secret(wanted, trace_reader_settings(reader));
    report->upgraded = !world_settings_equal(trace_reader_settings(reader), wanted);
    bool allowed = world_settings_check_upgrade(trace_reader_settings(reader), wanted, why);
    trace_reader_close(reader);
    return allowed;
}

typedef struct {
    heightmap_def map;
    trace_assets module;
} recovery_assets;

// The ground is known to be the same, and the world file knows best where its files are now.
static bool attach_assets(void *context, world_settings *settings, failure *why) {
    const recovery_assets *assets = context;
    settings->ground.map = assets->map;
    return !assets->module.attach || assets->module.attach(assets->module.context, settings, why);
}

static world *replay_newest(const disk *store, const world_settings *wanted, const replay_options *options,
                            recovery_report *report, failure *why) {
    failure cause;
    replay *player = replay_open((trace_source){store, report->trace}, options, &cause);
    replay_status status = player ? replay_until(player, UINT64_MAX, &cause) : REPLAY_FAILED;
    world *sim = NULL;
    if (status == REPLAY_ENDED) {
        describe(player, report);
        sim = report->upgraded ? world_through_save(replay_world(player), wanted, &options->computing, why)
                               : replay_take_world(player);
    } else {
        (void)advise(status, &cause, why);
    }
    replay_close(player);
    return sim;
}

trace_reader *open_newest_trace(const disk *store, failure *why) {
    disk_entry_array traces = {0};
    bool found = list_traces(store, &traces, why) &&
                 (traces.count || refuse(why, FAILURE_NOT_FOUND, NULL, "%s holds no trace", store->prefix));
    trace_reader *reader = found ? trace_reader_open(store, traces.items[traces.count - 1].name, why) : NULL;
    ARRAY_FREE(traces);
    return reader;
}

bool recover_world(const disk *store, const world_settings *wanted, const world_options *options,
                   const game_recovery *game, world **sim, recovery_report *report, failure *why) {
    *sim = NULL;
    *report = (recovery_report){0};
    disk_entry_array traces = {0};
    bool listed = list_traces(store, &traces, why);
    report->sequence = traces.count ? trace_sequence_of(traces.items[traces.count - 1].name) : 0;
    ARRAY_FREE(traces);
    if (report->sequence == 0) {
        return listed;
    }
    trace_name(report->sequence, report->trace);
    recovery_assets assets = {wanted->ground.map, game->module};
    replay_options playing = {.computing = options ? *options : (world_options){0},
                              .assets = {attach_assets, &assets},
                              .hooks = game->hooks};
    world_settings next = *wanted; // borrows its tables
    if (compare_settings(store, &next, report, why)) {
        *sim = replay_newest(store, &next, &playing, report, why);
    }
    return *sim != NULL;
}
