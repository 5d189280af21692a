// Replays a whole data directory, and compares it with what really happened.
#include "tests/simulator/simulation.h"

#include <inttypes.h>

static trace_replay *open_replay(simulation *run, replay_options options) {
    failure why;
    options.assets = game_assets();
    trace_replay *replay = replay_open((trace_source){&run->storage.fake->store}, &options, &why);
    REQUIRE(run, replay, "replay: %s", why.message);
    return replay;
}

static void play_to_end(simulation *run, trace_replay *replay) {
    trace_entry entry;
    failure why;
    replay_status status;
    while ((status = replay_next(replay, UINT64_MAX, &entry, &why)) == REPLAY_PLAYED) {
        const world *sim = replay_world(replay);
        if (entry.type == ENTRY_TICK) {
            REQUIRE(run, history_knows(run, world_tick(sim), world_hash(sim)),
                    "replay: the world never had the state that tick %" PRIu64 " gives", world_tick(sim));
            note(run, CHECK_REPLAY_TICK);
        } else if (entry.type == ENTRY_KEYFRAME) {
            check_membership(run, sim, false);
            run->counts->of[PLAY_GAP] += trace_reader_header(replay_reader(replay))->cause == CAUSE_GAP;
        }
    }
    REQUIRE(run, status == REPLAY_ENDED, "replay: %s", why.message);
}

void check_replay(simulation *run) {
    world *recovered = NULL;
    recovery_report report;
    failure why;
    REQUIRE(run, recover_and_check(run, &run->storage.fake->store, &recovered, &report, &why), "recovery: %s",
            why.message);
    if (!recovered) {
        return;
    }
    trace_replay *replay = open_replay(run, (replay_options){.computing.simd = (simd_choice)below(run, 3)});
    play_to_end(run, replay);
    replay_totals totals = replay_get_totals(replay);
    const world *sim = replay_world(replay);
    REQUIRE(run,
            world_tick(sim) == world_tick(recovered) &&
                (report.upgraded || world_hash(sim) == world_hash(recovered)),
            "replay: the directory ends in another state than recovery gives");
    REQUIRE(run, totals.first_tick == 0 || run->storage.dropped_trace, "replay: the first ticks are missing");
    REQUIRE(run, totals.ticks_missing == 0 || run->storage.troubled_ns || run->plan.has_tiny_buffer,
            "replay: a healthy disk left a gap of %" PRIu64 " ticks", totals.ticks_missing);
    note(run, CHECK_REPLAY);
    replay_close(replay);
    world_destroy(recovered);
}

void check_retention(simulation *run) {
    disk_entry_array traces = {0};
    (void)list_traces(&run->storage.fake->store, &traces, NULL);
    uint64_t old_bytes = 0;
    for (size_t i = 0; i + 1 < traces.count; i++) {
        old_bytes += traces.items[i].size;
    }
    REQUIRE(run, old_bytes <= run->plan.file.server.journal.keep_bytes,
            "retention: old traces take %" PRIu64 " bytes", old_bytes);
    note(run, CHECK_RETENTION);
    ARRAY_FREE(traces);
}
