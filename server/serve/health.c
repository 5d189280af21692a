// Judges the ticks and the disk.
#include "server/serve/health.h"

#include "server/storage/data_dir.h"

#include <inttypes.h>

enum {
    TICK_STALL_SECONDS = 5,
    JOURNAL_STALL_SECONDS = 10,
    AGONES_STALL_SECONDS = 1, // Agones adds patience of its own, by the periods in its manifest
};

// A pause that someone asked for passes, and one that a failing game forced does not.
static bool is_ticking(const health_sources *server, const journal_health *state, uint64_t stall_seconds,
                       failure *why) {
    uint64_t busy_seconds = tick_thread_busy_ns(server->ticker) / NS_PER_SECOND;
    if (busy_seconds >= stall_seconds) {
        return refuse(why, FAILURE_SYSTEM, NULL, "one tick has been running for %" PRIu64 " s", busy_seconds);
    }
    if (server->watch->fault.code && state->durable_tick <= server->watch->first_tick) {
        return refuse(why, FAILURE_SYSTEM, NULL, "%s", server->watch->fault.message);
    }
    return true;
}

static bool disk_works(const health_sources *server, const journal_health *state, failure *why) {
    if (!state->recording) {
        return refuse(why, FAILURE_SYSTEM, NULL, "the journal is not recording: %s", state->error);
    }
    if (state->lag_ms / 1000 >= JOURNAL_STALL_SECONDS) {
        return refuse(why, FAILURE_SYSTEM, NULL, "the disk is %" PRIu64 " s behind", state->lag_ms / 1000);
    }
    if (state->error[0]) {
        return refuse(why, FAILURE_SYSTEM, NULL, "a checkpoint failed: %s", state->error);
    }
    return spent_tokens_are_writable(server->spent, why);
}

bool health_check(const health_sources *server, failure *why) {
    journal_health state = journal_get_health(server->journal, journal_time_now().monotonic_ns);
    return is_ticking(server, &state, TICK_STALL_SECONDS, why) && disk_works(server, &state, why);
}

// Agones ends an unhealthy server. For a failing disk that is a cure only when it ends no match, and loses no
// play that the disk may yet take.
agones_status health_for_agones(void *context) {
    const health_sources *server = context;
    journal_health state = journal_get_health(server->journal, journal_time_now().monotonic_ns);
    attendance present = tick_thread_attendance(server->ticker);
    agones_status status = {.players = present.players, .max_players = server->max_clients};
    status.disk_works = disk_works(server, &state, &status.trouble);
    bool has_play_to_lose = present.players > 0 || present.last_tick > state.durable_tick;
    status.is_healthy = is_ticking(server, &state, AGONES_STALL_SECONDS, &status.trouble) &&
                        (status.disk_works || has_play_to_lose);
    return status;
}
