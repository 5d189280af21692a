// The server's process: its three threads as server/serve runs them, from recovery to a crash or an exit.
#include "tests/simulator/simulation.h"

#include <inttypes.h>

static const uint64_t CLOCK_READ_NS = 10000; // stands for the work between two looks at the clock
static const uint64_t PREEMPTION_MAX_NS = 200000;
static const uint64_t DATAGRAM_WAIT_MAX_NS = 20 * NS_PER_MS;
static const uint64_t CRASH_FLUSH_MAX_NS = 2 * NS_PER_SECOND;
static const uint64_t CHECKPOINT_SYNCS_MAX = 6;

// The allocator's hooks take no context.
static simulation *current;

static void suspend_until(simulation *run, uint64_t due_ns) {
    run->life.running->due_ns = due_ns;
    fiber_yield();
}

void lane_sleep(simulation *run, uint64_t span_ns) {
    suspend_until(run, run->network.now_ns + span_ns);
}

static _Noreturn void lane_halt(simulation *run) {
    for (;;) {
        suspend_until(run, NEVER);
    }
}

_Noreturn void lane_crash(simulation *run) {
    run->life.ends_ns = run->network.now_ns;
    lane_halt(run);
}

// Only a deadline or a wake ends it, so a wake that is left out shows as a request that is never answered.
static void lane_wait(simulation *run, uint64_t deadline_ns) {
    server_lane *lane = run->life.running;
    lane->listening = true;
    suspend_until(run, lane->rung ? run->network.now_ns : deadline_ns);
    lane->listening = lane->rung = false;
}

void server_wake(simulation *run, journal_lane lane) {
    server_lane *woken = &run->life.lanes[lane];
    woken->rung = true;
    if (woken->listening && woken->due_ns > run->network.now_ns) {
        woken->due_ns = run->network.now_ns;
    }
}

static size_t next_lane(const server_life *life) {
    size_t next = 0;
    for (size_t lane = 1; lane < LANE_COUNT; lane++) {
        next = life->lanes[lane].due_ns < life->lanes[next].due_ns ? lane : next;
    }
    return next;
}

uint64_t server_due_ns(const simulation *run) {
    return run->life.phase == SERVER_DOWN ? NEVER : run->life.lanes[next_lane(&run->life)].due_ns;
}

void server_run_due_lane(simulation *run) {
    run->life.running = &run->life.lanes[next_lane(&run->life)];
    fiber_resume(run->life.running->thread);
    run->life.running = NULL;
}

static bool denies_allocation(void) {
    server_life *life = &current->life;
    bool denied =
        life->running && !current->shields && life->allocations_left && --life->allocations_left == 0;
    life->allocation_denied |= denied;
    return denied;
}

// As in a real crash, the other threads go on while the journal's last records are written.
static void end_for_want_of_memory(const char *cause) {
    simulation *run = current;
    narrate(run, "%s", cause);
    REQUIRE(run, run->life.allocation_denied && strstr(cause, "out of memory"), "allocation: %s", cause);
    note(run, FAULT_ALLOCATION_FATAL);
    run->life.out_of_memory_ns = run->life.out_of_memory ? run->life.out_of_memory_ns : run->network.now_ns;
    run->life.out_of_memory = true;
    if (run->life.phase != SERVER_SERVING) {
        lane_crash(run);
    }
    uint64_t given_up_ns = run->network.now_ns + CRASH_FLUSH_MAX_NS;
    run->life.ends_ns = given_up_ns < run->life.ends_ns ? given_up_ns : run->life.ends_ns;
    server_wake(run, LANE_RECORDS);
    lane_halt(run);
}

static void maybe_preempt(simulation *run) {
    if (chance(run, run->plan.preemption)) {
        lane_sleep(run, any_scale(run, PREEMPTION_MAX_NS));
    }
}

// Each state is recorded under the lock, so none can reach the disk unseen.
static void lock_journal(void *context) {
    simulation *run = context;
    if (run->life.running == &run->life.lanes[LANE_TICK]) {
        history_note_state(run, run->life.sim);
    }
    maybe_preempt(run);
    if (run->life.locked) {
        REQUIRE(run, run->life.out_of_memory, "the journal's lock is taken twice, or held across the disk");
        lane_halt(run);
    }
    run->life.locked = true;
}

static void unlock_journal(void *context) {
    simulation *run = context;
    run->life.locked = false;
    maybe_preempt(run);
}

static void wake_lane(void *context, journal_lane lane) {
    server_wake(context, lane);
}

static void run_records(void *context) {
    simulation *run = context;
    while (run->life.phase == SERVER_SERVING) {
        bool crashing = run->life.out_of_memory;
        uint64_t deadline_ns = journal_work_records(run->life.journal, run->network.now_ns, crashing);
        if (crashing) {
            lane_crash(run);
        }
        lane_wait(run, deadline_ns);
    }
    lane_halt(run);
}

static void run_keyframes(void *context) {
    simulation *run = context;
    while (run->life.phase == SERVER_SERVING) {
        journal_work_keyframe(run->life.journal);
        lane_wait(run, NEVER);
    }
    lane_halt(run);
}

static journal_time read_clock(void *context) {
    simulation *run = context;
    run->network.now_ns += CLOCK_READ_NS;
    return time_now(run);
}

static void send_to_player(void *context, const net_address *to, const uint8_t *data, size_t size) {
    simulation *run = context;
    send_datagram(run, &run->server_port, to, data, size);
}

static void keep_spent_token(void *context, const spent_token *token) {
    simulation *run = context;
    run->shields++;
    ARRAY_PUSH(run->spent_tokens, *token);
    run->shields--;
    run->life.tokens_spent++;
}

static uint64_t count_stored_tokens(void *context) {
    server_life *life = &((simulation *)context)->life;
    life->tokens_stored = chance(context, 0.5f) ? life->tokens_spent : life->tokens_stored;
    return life->tokens_stored;
}

static void notice_client(void *context, const gateway_client *client, const char *reason) {
    (void)client;
    simulation *run = context;
    run->life.connected_ns = reason ? run->life.connected_ns : run->network.now_ns;
}

static void take_report(void *context, uint64_t tick, const game_output *report) {
    simulation *run = context;
    REQUIRE(run, report->number > run->history.last_report, "durability: report %" PRIu64 " was given twice",
            report->number);
    note(run, CHECK_REPORT);
    run->history.last_report = report->number;
    promise_tick(run, tick, "a game's report");
}

static void receive_from_player(void *context, const net_address *from, const uint8_t *data, size_t size) {
    simulation *run = context;
    if (run->life.phase != SERVER_SERVING) {
        return;
    }
    arrival *kept = ARRAY_ADD(run->life.inbox);
    *kept = (arrival){*from, run->network.now_ns, {.size = size}};
    memcpy(kept->content.data, data, size);
    if (run->life.lanes[LANE_TICK].due_ns > run->network.now_ns + DATAGRAM_WAIT_MAX_NS) {
        server_wake(run, LANE_TICK);
    }
}

static _Noreturn void exit_process(simulation *run) {
    run->life.exited = true;
    lane_crash(run);
}

static _Noreturn void refuse_to_start(simulation *run, uint64_t earlier_failures, const failure *why) {
    REQUIRE(run, run->storage.failures > earlier_failures && why->code == FAILURE_SYSTEM,
            "recovery: the server does not start: %s", why->message);
    narrate(run, "the server refuses to start: %s", why->message);
    exit_process(run);
}

static void open_world(simulation *run) {
    server_life *life = &run->life;
    const world_file *file = &run->plan.file;
    uint64_t failures = run->storage.failures;
    recovery_report report;
    failure why;
    if (!recover_and_check(run, &run->storage.store, &life->sim, &report, &why)) {
        refuse_to_start(run, failures, &why);
    }
    if (!life->sim) {
        life->sim = world_create(&file->settings, NULL);
        world_file_populate(file, life->sim);
        report.lineage = rng_next(&run->random) | 1;
    }
    history_note_state(run, life->sim);
    life->journal =
        journal_start(&run->storage.store, life->sim, &report, &file->server.journal,
                      (journal_threads){run, lock_journal, unlock_journal, wake_lane}, time_now(run), &why);
    if (!life->journal) {
        refuse_to_start(run, failures, &why);
    }
}

static void begin_serving(simulation *run) {
    server_life *life = &run->life;
    const server_settings *limits = &run->plan.file.server;
    host_options options = {
        .sim = life->sim,
        .journal = life->journal,
        .network = {.public_addresses = &run->server_port.address,
                    .public_address_count = 1,
                    .max_clients = limits->max_clients,
                    .snapshot_rate = limits->replication.snapshot_rate,
                    .client_bytes_per_second = limits->replication.client_bytes_per_second,
                    .replication = &limits->replication,
                    .rejoin_grace_ms = limits->rejoin_grace_ms,
                    .send = send_to_player,
                    .token_spent = keep_spent_token,
                    .tokens_stored = count_stored_tokens,
                    .client_changed = notice_client,
                    .context = run},
        .paused = chance(run, 0.1f),
        .now = read_clock,
        .report_durable = take_report};
    memcpy(options.network.private_key, SERVER_KEY, sizeof SERVER_KEY);
    life->server = host_create(&options);
    for (size_t i = 0; i < run->spent_tokens.count; i++) {
        host_add_spent_token(life->server, &run->spent_tokens.items[i]);
    }
    life->phase = SERVER_SERVING;
    life->lanes[LANE_RECORDS].due_ns = life->lanes[LANE_KEYFRAME].due_ns = run->network.now_ns;
    narrate(run, "serving at tick %" PRIu64 "%s", world_tick(life->sim), options.paused ? ", paused" : "");
}

static void serve(simulation *run) {
    server_life *life = &run->life;
    while (!host_has_stopped(life->server)) {
        if (life->stall_ns) {
            note(run, FAULT_TICK_STALL);
            lane_sleep(run, life->stall_ns);
            life->stall_ns = 0;
        }
        for (size_t i = 0; i < life->inbox.count; i++) {
            const arrival *next = &life->inbox.items[i];
            host_receive(life->server, &next->from, next->content.data, next->content.size, next->arrived_ns);
        }
        life->inbox.count = 0;
        host_advance(life->server);
        journal_health health = journal_get_health(life->journal, run->network.now_ns);
        life->recording = health.recording;
        run->history.has_served |= health.recording;
        promise_tick(run, health.durable_tick, "the status's durable_tick");
        if (life->races_checkpoint && health.checkpointing && run->storming) {
            lane_sleep(run, CHECKPOINT_SYNCS_MAX * run->plan.sync_ns);
        }
        operator_act(run);
        lane_wait(run, host_has_stopped(life->server) ? 0 : host_deadline_ns(life->server));
    }
}

static void finish(simulation *run) {
    server_life *life = &run->life;
    host_destroy(life->server);
    life->phase = SERVER_STOPPING;
    server_wake(run, LANE_RECORDS);
    server_wake(run, LANE_KEYFRAME);
    while (life->lanes[LANE_RECORDS].due_ns != NEVER || life->lanes[LANE_KEYFRAME].due_ns != NEVER) {
        lane_sleep(run, NS_PER_MS);
    }
    uint64_t failures = run->storage.failures;
    failure why;
    bool saved = journal_finish(life->journal, life->sim, time_now(run), &why);
    history_note_state(run, life->sim);
    REQUIRE(run, saved || run->storage.failures > failures, "durability: the last save failed: %s",
            why.message);
    if (saved) {
        note(run, PLAY_SHUTDOWN);
        promise_tick(run, world_tick(life->sim), "a clean stop");
    }
    if (run->storage.troubled_ns < life->began_ns) {
        run->shields++;
        check_retention(run);
        run->shields--;
    }
    world_destroy(life->sim);
}

static void run_ticks(void *context) {
    open_world(context);
    begin_serving(context);
    serve(context);
    finish(context);
    exit_process(context);
}

void server_prepare(simulation *run) {
    current = run;
    memory_set_faults((memory_faults){denies_allocation, end_for_want_of_memory});
    fake_network_attach(&run->network, &run->server_port, receive_from_player, run);
    run->life.ends_ns = NEVER;
}

void server_start(simulation *run) {
    narrate(run, "the server starts");
    run->lives++;
    run->life = (server_life){
        .phase = SERVER_STARTING,
        .lanes = {[LANE_TICK] = {fiber_create(run_ticks, run), run->network.now_ns},
                  [LANE_RECORDS] = {fiber_create(run_records, run), NEVER},
                  [LANE_KEYFRAME] = {fiber_create(run_keyframes, run), NEVER}},
        .began_ns = run->network.now_ns,
        .ends_ns = NEVER,
    };
}

static void note_crash(simulation *run, crash_kind kind) {
    const server_life *life = &run->life;
    if (kind != CRASH_PROCESS || !life->out_of_memory) {
        note(run, kind == CRASH_PROCESS ? FAULT_KILL : FAULT_POWER_CUT);
    }
    if (life->phase == SERVER_STARTING) {
        run->counts->of[FAULT_CRASH_STARTING] += run->history.has_served;
    } else if (life->phase == SERVER_STOPPING || run->admin.wants_shutdown) {
        note(run, FAULT_CRASH_STOPPING);
    } else if (fake_disk_bytes(run->storage.fake, "keyframe.partial")) {
        note(run, FAULT_CRASH_CHECKPOINTING);
    }
}

void server_bury(simulation *run) {
    server_life *life = &run->life;
    crash_kind kind = (crash_kind)below(run, CRASH_KINDS);
    narrate(run, "the server %s%s", life->exited ? "exits" : "dies",
            (const char *[]){"", "; unsynced writes are lost", "; unsynced writes are torn"}[kind]);
    if (!life->exited) {
        note_crash(run, kind);
        promise_recent_play(run, kind);
    }
    run->history.idle_tick = kind == CRASH_PROCESS ? run->history.idle_tick : 0;
    storage_crash(run, kind);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        fiber_destroy(life->lanes[lane].thread);
    }
    ARRAY_FREE(life->inbox);
    *life = (server_life){.ends_ns = NEVER};
    run->admin.turns = run->admin.waiting = 0;
    run->admin.wants_shutdown = false;
}
