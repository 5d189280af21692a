// Sums up how a host is doing, and what is slow.
#include "server/host/host_state.h"

#include <stdio.h>

_Static_assert((int)DROP_REASON_COUNT <= (int)HOST_DROP_REASONS_MAX, "every reason needs a counter");

enum {
    SLOWEST_KEPT = HOST_TIMING_TICKS / 100 + 1 // enough to find the 99th percentile
};

static const char *const TICK_PHASE_NAMES[TICK_PHASE_COUNT] = {
    [TICK_GATHER] = "gather",       [TICK_RECORD] = "record",         [TICK_STEP] = "step",
    [TICK_REPLICATE] = "replicate", [TICK_CHECKPOINT] = "checkpoint",
};

// The periods of 120, 60, 30 and 20 Hz are at or just under four of them.
const uint64_t host_time_bounds_ns[HOST_TIME_BUCKETS] = {100000,   250000,   500000,    1000000,   2000000,
                                                         4000000,  8400000,  12500000,  16700000,  25000000,
                                                         33400000, 50000000, 100000000, 1000000000};

void histogram_add(host_histogram *times, uint64_t took_ns) {
    size_t bucket = 0;
    while (bucket < HOST_TIME_BUCKETS && took_ns > host_time_bounds_ns[bucket]) {
        bucket++;
    }
    times->counts[bucket]++;
    times->sum_ns += took_ns;
}

void count_tick(host *server) {
    const tick_times *tick = &server->current;
    server->history[server->ticks_run++ % HOST_TIMING_TICKS] = *tick;
    histogram_add(&server->totals, tick->total_ns);
    server->counted.slow_ticks += tick->total_ns > host_slow_tick_ns(server->plan.rate);
    for (size_t i = 0; i < TICK_PHASE_COUNT; i++) {
        histogram_add(&server->phase_totals[i], tick->phase_ns[i]);
    }
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        histogram_add(&server->step_phase_totals[i], tick->step_phase_ns[i]);
    }
}

typedef struct {
    uint64_t sum_ns;
    uint64_t slowest_ns[SLOWEST_KEPT]; // the slowest first
} tally;

static void tally_add(tally *times, uint64_t took_ns) {
    times->sum_ns += took_ns;
    for (size_t i = 0; i < SLOWEST_KEPT; i++) {
        if (took_ns > times->slowest_ns[i]) {
            uint64_t displaced_ns = times->slowest_ns[i];
            times->slowest_ns[i] = took_ns;
            took_ns = displaced_ns;
        }
    }
}

static host_timing summarize(const char *name, const tally *times, size_t count, const host_histogram *ever) {
    uint64_t p99_ns = times->slowest_ns[count / 100];
    return (host_timing){.name = name,
                         .mean_ms = count ? (double)times->sum_ns / 1e6 / (double)count : 0,
                         .p99_ms = (double)p99_ns / 1e6,
                         .max_ms = (double)times->slowest_ns[0] / 1e6,
                         .ever = *ever};
}

static void fill_timings(const host *server, host_status *status) {
    size_t count = server->ticks_run < HOST_TIMING_TICKS ? (size_t)server->ticks_run : HOST_TIMING_TICKS;
    tally total = {0};
    tally phases[TICK_PHASE_COUNT] = {0};
    tally step_phases[PHASE_COUNT] = {0};
    for (const tick_times *tick = server->history; tick < server->history + count; tick++) {
        tally_add(&total, tick->total_ns);
        for (size_t i = 0; i < TICK_PHASE_COUNT; i++) {
            tally_add(&phases[i], tick->phase_ns[i]);
        }
        for (size_t i = 0; i < PHASE_COUNT; i++) {
            tally_add(&step_phases[i], tick->step_phase_ns[i]);
        }
    }
    status->tick_time = summarize("tick", &total, count, &server->totals);
    status->tick_delay = server->delays;
    for (size_t i = 0; i < TICK_PHASE_COUNT; i++) {
        status->phases[i] = summarize(TICK_PHASE_NAMES[i], &phases[i], count, &server->phase_totals[i]);
    }
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        status->step_phases[i] =
            summarize(step_phase_name((step_phase)i), &step_phases[i], count, &server->step_phase_totals[i]);
    }
}

static void fill_traffic(const host *server, host_status *status) {
    gateway_counters traffic = gateway_get_counters(server->gate);
    status->counters.datagrams_received = traffic.received_datagrams;
    status->counters.datagrams_sent = traffic.sent_datagrams;
    status->counters.snapshots_sent = traffic.snapshots;
    status->counters.bytes_received = traffic.received_bytes;
    status->counters.bytes_sent = traffic.sent_bytes;
    for (int reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        status->drops[status->drop_count++] =
            (drop_tally){drop_reason_name((drop_reason)reason), traffic.drops[reason]};
    }
    if (server->options.count_drops) {
        status->drop_count +=
            server->options.count_drops(server->options.network.context, status->drops + status->drop_count,
                                        HOST_DROP_REASONS_MAX - status->drop_count);
    }
}

static void fill_journal(const host *server, journal_time now, host_status *status) {
    journal_health health = journal_get_health(server->journal, now.monotonic_ns);
    bool has_history = health.history_unix_ms && health.history_unix_ms < now.unix_ms;
    status->counters.history_seconds = has_history ? (double)(now.unix_ms - health.history_unix_ms) / 1e3 : 0;
    status->counters.durable_tick = health.durable_tick;
    status->counters.lag_ms = health.lag_ms;
    status->counters.unsynced_bytes = health.queued_bytes;
    status->counters.checkpoints = health.checkpoints;
    status->counters.journal_failures = health.failures;
    status->counters.journal_written_bytes = health.written_bytes;
    status->journal.healthy = health.recording && !health.error[0];
    (void)snprintf(status->journal.problem, sizeof status->journal.problem, "%s", health.error);
}

uint64_t host_clock_ns(const host *server) {
    return host_now(server).monotonic_ns;
}

bool host_is_paused(const host *server) {
    return server->paused;
}

void host_get_status(const host *server, host_status *status) {
    journal_time now = host_now(server);
    *status = (host_status){.tick = world_tick(server->sim),
                            .hash = world_hash(server->sim),
                            .paused = server->paused,
                            .fault = server->ticks_run ? NULL : server->options.fault,
                            .stopping = server->stopping,
                            .kernels = world_kernel_name(server->sim),
                            .threads = workers_count(server->options.simulation.pool),
                            .counters = server->counted};
    host_counters *counters = &status->counters;
    counters->entities = world_entity_count(server->sim);
    counters->awake_entities = world_awake_count(server->sim);
    counters->chunks = chunk_grid_occupied_count(world_chunks(server->sim));
    counters->clients = gateway_client_count(server->gate);
    counters->max_clients = server->options.network.max_clients;
    counters->tick_rate = server->plan.rate;
    counters->uptime_seconds = (double)(now.monotonic_ns - server->started_ns) * 1e-9;
    counters->lost_ticks = server->lost_ns / (NS_PER_SECOND / server->plan.rate);
    counters->lost_seconds = (double)server->lost_ns * 1e-9;
    fill_timings(server, status);
    fill_traffic(server, status);
    fill_journal(server, now, status);
}
