// What the host's own files share.
#pragma once

#include "server/host/host_drive.h"
#include "server/host/host_schedule.h"

typedef enum {
    OPERATION_CHANGE,
    OPERATION_PAUSE,
    OPERATION_RESUME,
    OPERATION_STEP,
    OPERATION_SAVE,
    OPERATION_SHUTDOWN,
} operation_type;

typedef enum {
    STAGE_QUEUED,
    STAGE_STEPPING,
    STAGE_PROPOSED, // a change that the journal has yet to apply
    STAGE_SYNCING,  // it has taken effect, and waits to be durable
} operation_stage;

typedef struct {
    operation_type type;
    operation_stage stage;
    uint64_t ticket;
    command_list commands;
    uint64_t ticks;
    host_done *applied, *done;
    void *context;
} operation;

// How long the parts of one tick took.
typedef struct {
    uint64_t total_ns;
    uint64_t phase_ns[TICK_PHASE_COUNT];
    uint64_t step_phase_ns[PHASE_COUNT];
} tick_times;

struct host {
    host_options options;
    net_address public_addresses[NETCODE_ADDRESSES_MAX];
    world *sim;
    journal_writer *journal;
    gateway *gate;

    schedule plan;
    bool paused, stopping, stopped;
    uint64_t steps_left;
    uint64_t sent_ns; // when the gateway last had a turn
    command_list commands;

    ARRAY(operation) operations; // oldest first
    uint64_t last_ticket;
    bool newly_asked; // host_advance has not run since an operator asked for something

    uint64_t started_ns, lap_ns, step_lap_ns;
    bool in_step;
    tick_times current;
    uint64_t replicate_ns;                 // of the last tick that sent
    tick_times history[HOST_TIMING_TICKS]; // a ring
    host_histogram delays, totals, phase_totals[TICK_PHASE_COUNT], step_phase_totals[PHASE_COUNT];
    uint64_t ticks_run, lost_ns;
    host_counters counted; // those that rise as things happen; host_get_status reads the rest
};

static inline journal_time host_now(const host *server) {
    return server->options.now(server->options.network.context);
}

static inline net_time host_net_time(const host *server) {
    journal_time now = host_now(server);
    return (net_time){.now_ns = now.monotonic_ns, .unix_s = (uint64_t)now.unix_ms / 1000};
}

// Hears from the journal, and starts the operations whose turn has come.
void operations_advance(host *server);
void operations_abandon(host *server);

// In host_status.c.
void histogram_add(host_histogram *times, uint64_t took_ns);
// Adds `current` to the timings.
void count_tick(host *server);

// In host.c. After each world_step and world_apply.
void observe_world(host *server);
