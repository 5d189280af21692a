// The real host, journal and client library, under a seeded network that does its worst.
#include "protocol/client/client_state.h"
#include "protocol/client/public_address.h"
#include "tests/support/host_rig.h"
#include "tests/support/playtest.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum {
    PLAYERS = 4,
    SLOTS = 256,
    REMEMBERED_TICKS = 128,
    FAULTY_TICKS = 300,
    STRANGERS = 500,
};

// Boxes that tumble and go to sleep, and balls that fly through the players' windows.
static const char WORLD[] =
    "{\"origin\": [-31000, 0, 1e15], \"terrain\": {\"type\": \"flat\"}, \"window\": {\"radius\": [1, 1, 1]},"
    " \"player\": {\"position\": [0, 25, 0], \"gravity_scale\": 0, \"velocity\": [0, 0, 6]}, \"entities\": ["
    "{\"shape\": {\"type\": \"box\", \"half_extents\": [0.5, 0.4, 0.3]}, \"position\": [-20, 2, -20],"
    " \"angular_velocity\": [3, 1, 2], \"grid\": {\"count\": [5, 2, 5], \"spacing\": [9, 4, 19]}},"
    "{\"position\": [-150, 10, -40], \"gravity_scale\": 0, \"velocity\": [20, 0, 1], \"linear_damping\": 0.1,"
    " \"angular_velocity\": [0, 5, 1], \"grid\": {\"count\": [15, 1, 12], \"spacing\": [11, 0, 9]}}]}";

typedef struct {
    host_rig *rig;
    datagram_sender *deliver; // the rig's own
    uint64_t newest_tick, states_checked;
    body_state truth[REMEMBERED_TICKS][SLOTS];
} witness;

static witness seen;

static void remember_tick(void) {
    const world *sim = seen.rig->sim;
    if (world_tick(sim) == seen.newest_tick) {
        return;
    }
    seen.newest_tick = world_tick(sim);
    for (uint32_t slot = 0; slot < world_slot_limit(sim); slot++) {
        entity_status status;
        assert_true(slot < SLOTS);
        if (world_entity_status(sim, world_entity_in_slot(sim, slot), &status)) {
            seen.truth[seen.newest_tick % REMEMBERED_TICKS][slot] = status.state;
        }
    }
}

static void assert_true_at(const snapshot_entity *held, uint64_t tick) {
    assert_in_range(seen.newest_tick - tick, 0, REMEMBERED_TICKS - 1);
    const body_state *actual =
        &seen.truth[tick % REMEMBERED_TICKS][world_entity_slot(seen.rig->sim, held->id)];
    body_state expected = *actual;
    if (!held->at_rest) {
        const snapshot_parameters defaults = {.position_bits = 11, .rotation_bits = 10};
        quantised_motion motion;
        quantise_motion(&defaults, actual, FLIGHT_COASTING, &motion);
        assert_true(dequantise_motion(&defaults, &motion, actual->position.chunk, &expected));
    }
    assert_true(position_equal(&held->state.position, &expected.position));
    assert_memory_equal(&held->state.rotation, &expected.rotation, sizeof expected.rotation);
    seen.states_checked++;
}

static void deliver_and_check(void *context, const net_address *from, const uint8_t *data, size_t size) {
    const rig_player *player = context;
    remember_tick();
    seen.deliver(context, from, data, size);
    assert_int_equal(player->reason, FAR_REASON_NONE);
    const snapshot_store *store = player->client->session->store;
    uint64_t tick = snapshot_store_progress(store)->tick;
    for (size_t i = 0; i < snapshot_store_count(store) && tick + REMEMBERED_TICKS > seen.newest_tick; i++) {
        if (snapshot_store_known_tick(store, snapshot_store_at(store, i)) == tick) {
            assert_true_at(snapshot_store_at(store, i), tick);
        }
    }
}

static void run_ticks(uint64_t count) {
    for (uint64_t goal = world_tick(seen.rig->sim) + count; world_tick(seen.rig->sim) < goal;) {
        host_rig_run(seen.rig, seen.rig->frame_ns);
        remember_tick();
    }
}

static host_rig *start_watched_game(void) {
    host_rig *rig = seen.rig = host_rig_create(WORLD, false);
    for (uint64_t id = 1; id <= PLAYERS; id++) {
        (void)host_rig_connect(rig, id);
    }
    run_ticks(10);
    seen.deliver = rig->players[0].port.receive;
    seen.states_checked = 0;
    for (size_t i = 0; i < PLAYERS; i++) {
        rig->players[i].port.receive = deliver_and_check;
    }
    return rig;
}

// Its newest snapshot is recent and whole, and holds whatever was in the window then.
static void assert_caught_up(const rig_player *player) {
    const snapshot_store *store = player->client->session->store;
    const snapshot_progress *progress = snapshot_store_progress(store);
    assert_in_range(seen.newest_tick - progress->tick, 0, 6);
    assert_int_equal(progress->complete_tick, progress->tick);
    for (uint32_t slot = 0; slot < world_slot_limit(seen.rig->sim); slot++) {
        const int64_t *chunk = seen.truth[progress->tick % REMEMBERED_TICKS][slot].position.chunk;
        int64_t apart = 0;
        FOR_AXES (axis) {
            int64_t along = llabs(chunk[axis] - progress->window_centre.along[axis]);
            apart = along > apart ? along : apart;
        }
        const snapshot_entity *held = snapshot_store_find(store, world_entity_in_slot(seen.rig->sim, slot));
        assert_true(held ? apart <= 3 : apart > 1);
        if (held) {
            assert_true_at(held, progress->tick);
        }
    }
}

static link_faults random_faults(rng *random) {
    link_faults faults = {.loss = rng_below(random, 8) ? 0.3f * rng_unit(random) : 1};
    faults.duplicates = 0.5f * rng_unit(random);
    faults.delay_ns = rng_below(random, 501) * NS_PER_MS;
    faults.jitter_ns = rng_below(random, 120) * NS_PER_MS;
    return faults;
}

static void assert_replays(host_rig *rig) {
    (void)journal_work_records(rig->journal, rig->network.now_ns + NS_PER_SECOND, true);
    world *replayed = host_rig_recover(rig); // which checks the hash of every tick
    assert_int_equal(world_tick(replayed), world_tick(rig->sim));
    assert_int_equal(world_hash(replayed), world_hash(rig->sim));
    world_destroy(replayed);
}

// Seed 0 has no faults. Returns a digest of where everything ends up.
static uint64_t run_storm(uint64_t seed, bool players_steer) {
    host_rig *rig = start_watched_game();
    rng random = {seed};
    rig->network.link.random.state = mix64(seed);
    for (int turn = 0; turn < FAULTY_TICKS / 10; turn++) {
        rig_player *player = &rig->players[rng_below(&random, PLAYERS)];
        if (seed) {
            player->port.up = random_faults(&random);
            player->port.down = random_faults(&random);
        }
        far_input input = {
            .size = sizeof input, .forward = players_steer, .yaw = (float)(turn * players_steer)};
        assert_true(far_client_set_input(player->client, &input));
        run_ticks(10);
    }
    for (size_t i = 0; i < PLAYERS; i++) {
        rig->players[i].port.up = rig->players[i].port.down = (link_faults){.delay_ns = 50 * NS_PER_MS};
    }
    run_ticks(60);
    for (size_t i = 0; i < PLAYERS; i++) {
        assert_caught_up(&rig->players[i]);
    }
    assert_true(seen.states_checked > 5000);
    assert_replays(rig);
    uint64_t digest = 0;
    for (uint32_t slot = 0; slot < world_slot_limit(rig->sim); slot++) {
        FOR_AXES (axis) {
            digest = mix_in(
                digest,
                float_bits(seen.truth[seen.newest_tick % REMEMBERED_TICKS][slot].position.local[axis]));
        }
    }
    host_rig_destroy(rig);
    return digest;
}

TEST(every_decoded_state_is_true_and_clients_catch_up_within_a_second_and_the_run_replays) {
    for (uint64_t seed = 1; seed <= 8; seed++) {
        (void)run_storm(seed, true);
    }
}

TEST(links_change_nothing_in_a_world_whose_players_do_nothing) {
    uint64_t undisturbed = run_storm(0, false);
    assert_int_equal(run_storm(1, false), undisturbed);
    assert_int_not_equal(run_storm(0, true), undisturbed);
}

static void ignore(void *context, const net_address *from, const uint8_t *data, size_t size) {
    (void)context, (void)from, (void)data, (void)size;
}

static void send_as_stranger(void *port, const far_address *to, const uint8_t *data, size_t size) {
    net_address address = address_from_public(to);
    fake_port_send(port, &address, data, size);
}

// A handshake that is never finished, then damaged copies of it, and noise from a player's own address.
static void pester(host_rig *rig, fake_port *port, rng *random) {
    uint8_t token[HOST_TOKEN_BYTES];
    assert_true(host_mint_token(rig->server, 100 + rng_below(random, 1000000), 60, NULL, 0, token, NULL));
    far_client *stranger = far_client_create(
        &(far_client_config){.size = sizeof(far_client_config), .context = port, .send = send_as_stranger});
    assert_true(far_client_connect(stranger, token, sizeof token));
    far_client_update(stranger, rig->network.now_ns);
    datagram junk = port->last_sent;
    far_client_destroy(stranger);
    for (int i = 0; i < 10; i++) {
        size_t place = rng_below(random, (uint32_t)junk.size);
        junk.data[place] ^= (uint8_t)(1 + rng_below(random, 255));
        fake_port_send(port, &rig->port.address, junk.data, junk.size);
        fake_port_send(&rig->players[i % PLAYERS].port, &rig->port.address, junk.data + place,
                       junk.size - place);
    }
}

TEST(a_burst_of_junk_and_handshakes_costs_players_no_snapshot_and_no_input) {
    host_rig *rig = start_watched_game();
    fake_port *ports = memory_zeroed(STRANGERS, sizeof *ports);
    for (size_t i = 0; i < STRANGERS; i++) {
        fake_network_attach(&rig->network, &ports[i], ignore, NULL);
    }
    run_ticks(60);
    far_client_stats before[PLAYERS];
    for (size_t i = 0; i < PLAYERS; i++) {
        before[i].size = sizeof before[i];
        far_client_get_stats(rig->players[i].client, &before[i]);
    }
    rng random = {1};
    for (size_t i = 0; i < 3000; i++) {
        pester(rig, &ports[i % STRANGERS], &random);
        run_ticks(i % 100 == 99);
    }
    for (size_t i = 0; i < PLAYERS; i++) {
        far_client_stats after = {sizeof after};
        far_client_get_stats(rig->players[i].client, &after);
        assert_int_equal(after.snapshots - before[i].snapshots, 10);
        assert_int_equal(after.inputs_missed, before[i].inputs_missed);
        assert_caught_up(&rig->players[i]);
    }
    host_status status = host_rig_status(rig);
    uint64_t dropped = 0;
    for (size_t i = 0; i < status.drop_count; i++) {
        dropped += status.drops[i].count;
    }
    assert_in_range(dropped, 30000, 70000); // some damage leaves a request as good as it was
    assert_int_equal(status.counters.clients, PLAYERS);
    host_rig_destroy(rig);
    memory_free(ports);
}

static size_t entities_seen_with(const char *server_json) {
    host_rig *rig = host_rig_create(
        scratch_text("{\"gravity\": [0, 0, 0], \"server\": %s, \"entities\": [{\"kind\": \"car\", "
                     "\"position\": [1900, 0, 0]},"
                     " {\"position\": [0, 9, 0], \"grid\": {\"count\": [9, 1, 1], \"spacing\": [2, 0, 0]}}]}",
                     server_json),
        false);
    const rig_player *player = host_rig_connect(rig, 1);
    host_rig_run(rig, NS_PER_SECOND);
    size_t count = far_client_entity_count(player->client);
    host_rig_destroy(rig);
    return count;
}

TEST(a_world_file_sets_ranges_and_the_limit_of_a_view) {
    assert_int_equal(entities_seen_with("{}"), 10);
    assert_int_equal(entities_seen_with("{\"kinds\": {\"car\": {\"range\": 2000, \"priority\": 0.01}}}"), 11);
    assert_int_equal(entities_seen_with("{\"max_entities_in_view\": 4}"), 4);
}

static far_client_stats stats_after(host_rig *rig, const rig_player *player, uint64_t seconds) {
    host_rig_run(rig, seconds * NS_PER_SECOND);
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(player->client, &stats);
    return stats;
}

TEST(the_least_budget_covers_every_datagram_and_snapshots_outlast_heavy_loss) {
    host_rig *rig = host_rig_create(
        "{\"gravity\": [0, 0, 0], \"server\": {\"client_bytes_per_second\": 1000}, \"entities\": "
        "[{\"position\":"
        " [0, 9, 0], \"velocity\": [0.3, 0, 0], \"grid\": {\"count\": [8, 1, 8], \"spacing\": [2, 0, 2]}}]}",
        false);
    rig_player *player = host_rig_connect(rig, 1);
    far_client_stats before = stats_after(rig, player, 2);
    far_client_stats after = stats_after(rig, player, 20);
    assert_in_range(after.received_bytes - before.received_bytes, 16000, 20000);
    assert_int_equal(far_client_entity_count(player->client), 65);
    player->port.down.loss = 0.5f;
    before = stats_after(rig, player, 30);
    player->port.down.loss = 0;
    assert_true(stats_after(rig, player, 10).snapshots > before.snapshots + 10);
    host_rig_destroy(rig);
}

TEST(the_highest_rates_are_honoured_and_a_silent_session_lasts_its_grace) {
    host_rig *rig = host_rig_create("{\"tick_rate\": 1000, \"server\": {\"snapshot_rate\": 1000,"
                                    " \"client_bytes_per_second\": 1e9, \"rejoin_grace_ms\": 1500}}",
                                    false);
    rig_player *player = host_rig_connect(rig, 1);
    host_rig_run(rig, NS_PER_SECOND);
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(player->client, &stats);
    assert_in_range(stats.snapshots, 950, 1010);
    player->port.up.loss = 1;
    while (host_rig_status(rig).counters.clients > 0) {
        host_rig_run(rig, 50 * NS_PER_MS);
    }
    host_rig_run(rig, 1400 * NS_PER_MS);
    assert_int_equal(world_session_count(rig->sim), 1);
    host_rig_run(rig, 200 * NS_PER_MS);
    assert_int_equal(world_session_count(rig->sim), 0);
    host_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            every_decoded_state_is_true_and_clients_catch_up_within_a_second_and_the_run_replays),
        cmocka_unit_test(links_change_nothing_in_a_world_whose_players_do_nothing),
        cmocka_unit_test(a_burst_of_junk_and_handshakes_costs_players_no_snapshot_and_no_input),
        cmocka_unit_test(a_world_file_sets_ranges_and_the_limit_of_a_view),
        cmocka_unit_test(the_least_budget_covers_every_datagram_and_snapshots_outlast_heavy_loss),
        cmocka_unit_test(the_highest_rates_are_honoured_and_a_silent_session_lasts_its_grace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
