// The tick, and when it runs.
#include "server/host/host_state.h"

#include "common/base/ensure.h"

// Keep-alives and time-outs need the gateway to have a turn this often, however slow the tick rate.
static const uint64_t GATEWAY_TURN_MAX_NS = 50 * NS_PER_MS;

static uint64_t now_ns(const host *server) {
    return host_now(server).monotonic_ns;
}

static uint64_t period_ns(const host *server) {
    return NS_PER_SECOND / server->plan.rate;
}

// The time since `*since_ns`, which becomes now.
static uint64_t lap(const host *server, uint64_t *since_ns) {
    uint64_t began_ns = *since_ns;
    *since_ns = now_ns(server);
    return *since_ns - began_ns;
}

static void step_phase_done(void *context, step_phase phase) {
    host *server = context;
    if (server->in_step) {
        server->current.step_phase_ns[phase] += lap(server, &server->step_lap_ns);
    }
}

host *host_create(const host_options *options) {
    ENSURE(options->network.public_address_count <= NETCODE_ADDRESSES_MAX);
    host *server = memory_zeroed(1, sizeof *server);
    server->options = *options;
    memcpy(server->public_addresses, options->network.public_addresses,
           options->network.public_address_count * sizeof(net_address));
    server->options.network.public_addresses = server->public_addresses;
    server->sim = options->sim;
    server->journal = options->journal;
    server->paused = options->paused;
    server->gate = gateway_create(&options->network, server->sim, host_net_time(server));
    server->started_ns = now_ns(server);
    server->plan = schedule_start(world_get_settings(server->sim)->tick_rate, server->started_ns);

    world_options timed = options->simulation;
    timed.phase_done = step_phase_done;
    timed.context = server;
    world_set_options(server->sim, &timed);
    return server;
}

void host_destroy(host *server) {
    if (!server) {
        return;
    }
    operations_abandon(server);
    world_set_options(server->sim, &server->options.simulation);
    gateway_destroy(server->gate);
    command_list_free(&server->commands);
    memory_free(server);
}

world *host_world(host *server) {
    return server->sim;
}

bool host_has_stopped(const host *server) {
    return server->stopped && !gateway_is_parting(server->gate);
}

bool host_add_spent_token(host *server, const spent_token *token) {
    return gateway_add_spent_token(server->gate, token);
}

void host_receive(host *server, const net_address *from, const uint8_t *data, size_t size,
                  uint64_t arrived_ns) {
    net_time time = host_net_time(server);
    time.now_ns = arrived_ns;
    gateway_receive(server->gate, from, data, size, time);
}

static void flush(const host *server) {
    if (server->options.flush) {
        server->options.flush(server->options.network.context);
    }
}

static void gather(host *server, uint64_t due_ns) {
    net_time time = host_net_time(server);
    time.now_ns = due_ns;
    command_list_clear(&server->commands);
    gateway_commands(server->gate, time, &server->commands);
}

static void step(host *server) {
    server->step_lap_ns = server->lap_ns;
    server->in_step = true;
    world_step(server->sim, server->commands.items, server->commands.count);
    server->in_step = false;
}

void observe_world(host *server) {
    gateway_observe(server->gate);
    size_t count = 0;
    const game_output *outputs = world_game_outputs(server->sim, &count);
    for (size_t i = 0; i < count && server->options.game_logged; i++) {
        if (outputs[i].type == GAME_OUTPUT_LOG) {
            server->options.game_logged(server->options.network.context, &outputs[i]);
        }
    }
}

static void send_to_clients(host *server) {
    net_time time = host_net_time(server);
    server->sent_ns = time.now_ns;
    gateway_send(server->gate, time);
    flush(server);
}

static void phase_done(host *server, tick_phase phase) {
    uint64_t took_ns = lap(server, &server->lap_ns);
    server->current.phase_ns[phase] += took_ns;
    server->current.total_ns += took_ns;
}

// When sending is what makes ticks late, fewer snapshots are better than slow motion.
static bool may_skip_sending(const host *server) {
    uint64_t so_far_ns = server->current.total_ns;
    return so_far_ns < server->replicate_ns && so_far_ns < period_ns(server) / 2;
}

static void run_tick(host *server, uint64_t due_ns, bool next_is_due) {
    server->current = (tick_times){0};
    server->lap_ns = now_ns(server);

    gather(server, due_ns);
    phase_done(server, TICK_GATHER);

    // Before the step, so that a tick which crashes is on file.
    journal_begin_tick(server->journal, server->sim, host_now(server), server->commands.items,
                       server->commands.count);
    phase_done(server, TICK_RECORD);

    step(server);
    phase_done(server, TICK_STEP);

    journal_end_tick(server->journal, server->sim, server->current.phase_ns[TICK_STEP]);
    phase_done(server, TICK_RECORD);

    observe_world(server);
    bool sends = !next_is_due || !may_skip_sending(server);
    if (sends) {
        send_to_clients(server);
    } else {
        server->counted.skipped_sends++;
    }
    phase_done(server, TICK_REPLICATE);
    server->replicate_ns = sends ? server->current.phase_ns[TICK_REPLICATE] : server->replicate_ns;

    operations_advance(server);
    phase_done(server, TICK_CHECKPOINT);

    server->counted.overruns += server->current.total_ns > period_ns(server);
    count_tick(server);
}

static void run_scheduled_tick(host *server, uint64_t at_ns) {
    histogram_add(&server->delays, at_ns - schedule_due_ns(&server->plan));
    uint64_t lost_ns = schedule_forgive(&server->plan, at_ns);
    server->lost_ns += lost_ns;
    if (lost_ns > 0 && server->options.time_lost) {
        server->options.time_lost(server->options.network.context, lost_ns);
    }
    uint64_t due_ns = schedule_take(&server->plan);
    run_tick(server, due_ns, server->plan.burst > 0);
    server->counted.late_ticks += server->lap_ns > due_ns + period_ns(server);
}

static uint64_t tick_due_ns(const host *server) {
    if (server->steps_left > 0) {
        return 0;
    }
    return server->paused || server->stopping ? HOST_NO_DEADLINE : schedule_due_ns(&server->plan);
}

// While ticks come often enough, they are the gateway's only turns.
static uint64_t gateway_due_ns(const host *server) {
    bool slow_ticks = period_ns(server) > GATEWAY_TURN_MAX_NS;
    if (gateway_is_idle(server->gate) || (!slow_ticks && tick_due_ns(server) != HOST_NO_DEADLINE)) {
        return HOST_NO_DEADLINE;
    }
    return server->sent_ns + (slow_ticks ? GATEWAY_TURN_MAX_NS : period_ns(server));
}

void host_advance(host *server) {
    server->newly_asked = false;
    uint64_t at_ns = now_ns(server);
    if (server->steps_left > 0) {
        server->steps_left--;
        run_tick(server, at_ns, false);
    } else if (at_ns >= tick_due_ns(server)) {
        run_scheduled_tick(server, at_ns);
    } else {
        operations_advance(server);
        if (at_ns >= gateway_due_ns(server)) {
            send_to_clients(server);
        }
    }
    flush(server);
}

uint64_t host_deadline_ns(const host *server) {
    if (server->newly_asked) {
        return 0;
    }
    uint64_t tick_ns = tick_due_ns(server);
    uint64_t gateway_ns = gateway_due_ns(server);
    return tick_ns < gateway_ns ? tick_ns : gateway_ns;
}
