// The course of a run. In a storm, faults strike at the plan's rates. In the calm after it, the system must
// heal by itself: serve, record, answer every request, and bring every client up to date.
#include "tests/simulator/simulation.h"

#include <inttypes.h>
#include <sodium.h>

static const uint64_t PATIENCE_NS = 60 * NS_PER_SECOND;
static const uint64_t LOOK_NS = 100 * NS_PER_MS;

enum {
    STORMS_MAX = 3,
    STORM_MAX_MS = 5000,
    RESTART_MAX_MS = 1000,
};

// Keys, nonces and the seeds of hash tables come from the run's seed too.
static rng secrets;

static uint32_t secret_number(void) {
    return (uint32_t)rng_next(&secrets);
}

static void secret_bytes(void *const to, const size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)to)[i] = (uint8_t)secret_number();
    }
}

static void seed_libsodium(simulation *run) {
    static randombytes_implementation seeded = {.random = secret_number, .buf = secret_bytes};
    REQUIRE(run, randombytes_set_implementation(&seeded) == 0 && sodium_init() >= 0,
            "libsodium does not start");
    secrets.state = rng_next(&run->random);
}

static void start_server(simulation *run) {
    if (run->storming && run->history.has_served && chance(run, 0.15f)) {
        run->plan.file.settings.gravity.y -= 0.5f;
    }
    server_start(run);
    if (run->storming && chance(run, run->plan.start_fault)) {
        if (chance(run, 0.6f)) {
            run->life.disk_operations_left = 1 + below(run, 24);
        } else {
            run->life.allocations_left = 1 + below(run, ONE_OF(run, uint32_t, 200, 600, 3000));
        }
    }
}

static void end_server_somehow(simulation *run) {
    uint32_t choice = below(run, 8);
    if (choice < 3) {
        run->life.ends_ns = run->network.now_ns + below(run, (uint32_t)run->plan.frame_ns);
    } else if (choice < 6) {
        run->life.disk_operations_left = any_scale(run, 40);
    } else {
        run->admin.wants_shutdown = true;
        run->life.disk_operations_left = choice == 6 ? 1 + below(run, 24) : 0;
        server_wake(run, LANE_TICK);
    }
}

static void strike(simulation *run) {
    const run_plan *plan = &run->plan;
    if (happens(run, plan->disk_fault_rate)) {
        storage_misbehave(run);
    }
    if (happens(run, plan->hiccup_rate)) {
        note(run, FAULT_CLOCK_JUMP);
        run->clock_skew_ms = (int64_t)below(run, 40000) - 20000;
    }
    if (run->life.phase != SERVER_SERVING || run->life.ends_ns != NEVER) {
        return;
    }
    if (happens(run, plan->request_rate)) {
        run->admin.turns += ONE_OF(run, uint32_t, 1, 1, 1, 2, 4);
        server_wake(run, LANE_TICK);
    }
    if (happens(run, plan->hiccup_rate)) {
        run->life.stall_ns = any_scale(run, 1500) * NS_PER_MS;
    }
    if (happens(run, plan->allocation_fault_rate)) {
        run->life.allocations_left = any_scale(run, 200);
    }
    if (happens(run, plan->crash_rate)) {
        end_server_somehow(run);
    }
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns) {
    return a_ns < b_ns ? a_ns : b_ns;
}

static void bury_server(simulation *run) {
    server_bury(run);
    run->restart_ns = run->network.now_ns + any_scale(run, RESTART_MAX_MS) * NS_PER_MS;
    if (run->storming && chance(run, 0.15f)) {
        check_replay(run);
    }
}

// Takes whatever is due first, again and again.
static void pass_time(simulation *run, uint64_t span_ns) {
    uint64_t *now_ns = &run->network.now_ns;
    const bad_link *link = &run->network.link;
    for (uint64_t end_ns = *now_ns + span_ns; *now_ns < end_ns;) {
        uint64_t lane_ns = server_due_ns(run);
        uint64_t datagram_ns = link->heap.count ? link->heap.items[0]->due_ns : NEVER;
        uint64_t start_ns = run->life.phase == SERVER_DOWN && !run->stays_down ? run->restart_ns : NEVER;
        uint64_t next_ns = earlier(
            earlier(earlier(lane_ns, datagram_ns), earlier(start_ns, run->next_frame_ns)), run->life.ends_ns);
        *now_ns = next_ns > *now_ns ? next_ns : *now_ns;
        if (run->life.ends_ns <= *now_ns) {
            bury_server(run);
        } else if (start_ns <= *now_ns) {
            start_server(run);
        } else if (datagram_ns <= *now_ns) {
            deliver_due_datagrams(run);
        } else if (run->next_frame_ns <= *now_ns) {
            run->next_frame_ns = *now_ns + run->plan.frame_ns;
            players_frame(run);
            if (run->storming) {
                strike(run);
            }
        } else {
            server_run_due_lane(run);
        }
    }
}

typedef bool condition(simulation *run, failure *obstacle);

static void await(simulation *run, condition *holds) {
    uint64_t given_up_ns = run->network.now_ns + PATIENCE_NS;
    failure obstacle;
    while (!holds(run, &obstacle)) {
        REQUIRE(run, run->network.now_ns < given_up_ns, "%s, after a minute of calm", obstacle.message);
        pass_time(run, LOOK_NS);
    }
}

#define UNLESS(holds, ...) ((holds) || refuse(obstacle, FAILURE_CONFLICT, NULL, __VA_ARGS__))

static bool server_is_settled(simulation *run, failure *obstacle) {
    const simulated_operator *admin = &run->admin;
    return UNLESS(run->life.phase == SERVER_SERVING && run->life.ends_ns == NEVER && !admin->wants_shutdown,
                  "recovery: the server is not serving") &&
           UNLESS(!admin->turns && !admin->waiting && !admin->wants_pause && !admin->wants_change &&
                      !admin->wants_resume,
                  "durability: a request is still not answered");
}

// The storm's last faults may still cost a change or two.
static bool change_goes_through(simulation *run, failure *obstacle) {
    simulated_operator *admin = &run->admin;
    if (!admin->acknowledged && !admin->waiting && run->life.recording && admin->change_count < CHANGES_MAX) {
        admin->wants_change = true;
        server_wake(run, LANE_TICK);
    }
    return UNLESS(admin->acknowledged, "durability: no change is acknowledged");
}

// A client can go on for a while with a server that has since restarted.
static bool everyone_plays(simulation *run, failure *obstacle) {
    host_client_array listed = {0};
    host_list_clients(run->life.server, &listed);
    bool playing = UNLESS(listed.count == run->plan.player_count, "convergence: a client is not connected");
    for (size_t i = 0; i < listed.count && playing; i++) {
        const simulated_player *player = &run->players[i];
        far_client_stats stats = {.size = sizeof stats};
        far_client_get_stats(player->client, &stats);
        playing = UNLESS(stats.snapshot_tick > run->calm_tick && listed.items[i].connected_seconds > 0.3,
                         "convergence: client %zu gets no snapshots", i + 1) &&
                  UNLESS(player->messages_back == player->messages_sent,
                         "convergence: a message of client %zu has not come back", i + 1);
    }
    ARRAY_FREE(listed);
    return playing;
}

static bool everyone_matches(simulation *run, failure *obstacle) {
    tally compared = {0};
    for (uint32_t i = 0; i < run->plan.player_count; i++) {
        failure difference;
        if (!UNLESS(client_matches_world(&run->players[i], run->life.sim, &compared, &difference),
                    "convergence: client %u: %s", i + 1, difference.message)) {
            return false;
        }
        compared.of[CHECK_CONVERGED]++;
    }
    tally_add(run->counts, &compared);
    return true;
}

static bool server_is_down(simulation *run, failure *obstacle) {
    return UNLESS(run->life.phase == SERVER_DOWN, "durability: the server has not stopped");
}

static void ask(simulation *run, bool *wish) {
    *wish = true;
    server_wake(run, LANE_TICK);
    await(run, server_is_settled);
}

static void storm(simulation *run) {
    narrate(run, "a storm begins");
    run->storming = true;
    run->storage.fake->capacity_bytes = run->plan.capacity_bytes;
    pass_time(run, (500 + below(run, STORM_MAX_MS)) * NS_PER_MS);
}

static void calm(simulation *run) {
    narrate(run, "a calm begins");
    run->storming = false;
    run->life.allocations_left = run->life.disk_operations_left = 0;
    storage_heal(run);
    players_heal_links(run);
    await(run, server_is_settled);
    run->admin.acknowledged = false;
    await(run, change_goes_through);
    await(run, server_is_settled);
    run->storage.proven_ns = run->network.now_ns;

    run->calm_tick = world_tick(run->life.sim);
    ask(run, &run->admin.wants_resume);
    await(run, everyone_plays);
    ask(run, &run->admin.wants_pause);
    await(run, everyone_matches);
    ask(run, &run->admin.wants_resume);
}

static void end_run(simulation *run) {
    pass_time(run, below(run, 1500) * NS_PER_MS);
    run->stays_down = true;
    if (chance(run, 0.3f)) {
        run->admin.wants_shutdown = true;
        server_wake(run, LANE_TICK);
    } else {
        run->life.ends_ns = run->network.now_ns + below(run, 1000) * NS_PER_MS;
    }
    await(run, server_is_down);
    check_replay(run);
}

uint64_t simulate(uint64_t seed, bool verbose, tally *counts) {
    simulation *run = memory_zeroed(1, sizeof *run);
    run->random.state = mix64(seed);
    run->verbose = verbose;
    run->counts = counts;
    run->network.now_ns = NS_PER_SECOND;
    seed_libsodium(run);
    plan_run(run);
    storage_prepare(run);
    server_prepare(run);
    players_prepare(run);
    for (uint32_t storms = 1 + below(run, STORMS_MAX); storms > 0; storms--) {
        storm(run);
        calm(run);
    }
    end_run(run);
    narrate(run, "the run's digest is %016" PRIx64, run->digest);
    return run->digest;
}
