// Sessions and inputs on the server, with the client library and with clients that break its rules.
#include "protocol/channel/greeting.h"
#include "protocol/channel/stream.h"
#include "protocol/client/client_state.h"
#include "server/gateway/gateway_inputs.h"
#include "tests/support/fake_game.h"
#include "tests/support/test.h"

// Speaks netcode, and sends whatever payloads a test makes up.
typedef struct {
    fake_port port;
    netcode_client transport;
    farewell goodbye;
    uint64_t farewell_ns, closed_ns; // when the first of each came
} raw_client;

static void raw_receive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    raw_client *raw = context;
    netcode_delivery got;
    (void)netcode_client_receive(&raw->transport, from, data, size, raw->port.network->now_ns, &got);
    if (got.present && got.body.size > 0 && got.body.data[0] == PAYLOAD_FAREWELL) {
        byte_reader reader = reader_over(got.body.data + 1, got.body.size - 1);
        raw->goodbye = read_farewell(&reader);
        raw->farewell_ns = raw->farewell_ns ? raw->farewell_ns : raw->port.network->now_ns;
    }
    if (raw->transport.state == NETCODE_CLOSED_BY_SERVER && !raw->closed_ns) {
        raw->closed_ns = raw->port.network->now_ns;
    }
}

static void raw_connect(raw_client *raw, fake_game *game, uint64_t client_id) {
    uint8_t bytes[CONNECT_TOKEN_BYTES];
    public_token token;
    fake_game_mint(game, client_id, bytes);
    assert_true(token_read(bytes, sizeof bytes, &token, NULL));
    *raw = (raw_client){0};
    fake_network_attach(&game->network, &raw->port, raw_receive, raw);
    netcode_client_start(&raw->transport, &token, fake_port_send, &raw->port, game->network.now_ns);
    netcode_client_update(&raw->transport, game->network.now_ns);
    FAKE_RUN_UNTIL(game, raw->transport.state == NETCODE_CONNECTED, 100);
}

static void raw_send(raw_client *raw, const void *payload, size_t size) {
    netcode_client_send(&raw->transport, payload, size, raw->port.network->now_ns);
}

// The bytes as docs/protocol.md gives them.
static void raw_hello(raw_client *raw, uint8_t version) {
    const uint8_t payload[] = {PAYLOAD_SEGMENT, 0, 0, 0, 0, MESSAGE_HELLO, 3, 0, 0, 0, version, 0, 0};
    raw_send(raw, payload, sizeof payload);
}

static void raw_walk(raw_client *raw, uint64_t newest_tick, size_t count) {
    input_run run = {newest_tick, count};
    for (size_t i = 0; i < count; i++) {
        run.inputs[i].forward = INPUT_AXIS_MAX;
    }
    uint8_t bytes[200] = {PAYLOAD_INPUTS};
    byte_writer writer = writer_over(bytes + 4, sizeof bytes - 4);
    write_input_run(&writer, &run);
    raw_send(raw, bytes, 4 + writer.size);
}

static fake_player *join_and_wait(fake_game *game, uint64_t client_id) {
    fake_player *player = fake_game_join(game, client_id, NULL);
    FAKE_RUN_UNTIL(game, far_client_avatar(player->client) != 0, 1000);
    return player;
}

static far_vec3 walk_sending(size_t inputs_a_tick) {
    fake_game *game = fake_game_create(NULL, NULL, 1);
    raw_client raw;
    raw_connect(&raw, game, 1);
    raw_hello(&raw, PROTOCOL_VERSION);
    FAKE_RUN_UNTIL(game, world_session_count(game->sim) == 1, 100);
    far_id avatar = world_session_at(game->sim, 0)->avatar;
    entity_status start;
    entity_status finish;
    assert_true(world_entity_status(game->sim, avatar, &start));
    for (int i = 0; i < 120; i++) {
        uint64_t tick = world_tick(game->sim);
        for (size_t copy = 0; copy < inputs_a_tick; copy++) {
            raw_walk(&raw, tick + inputs_a_tick, inputs_a_tick);
        }
        FAKE_RUN_UNTIL(game, world_tick(game->sim) > tick, 100);
    }
    assert_int_equal(game->applied[COMMAND_INPUT], 120);
    assert_true(world_entity_status(game->sim, avatar, &finish));
    fake_game_destroy(game);
    return position_offset(&start.state.position, &finish.state.position);
}

TEST(twenty_inputs_a_tick_cover_the_same_distance_as_one) {
    far_vec3 honest = walk_sending(1);
    far_vec3 eager = walk_sending(20);
    assert_true(honest.z < -1);
    assert_memory_equal(&honest, &eager, sizeof honest);
}

TEST(a_missing_input_repeats_briefly_and_a_late_one_stands_in) {
    static input_queue queue;
    assert_null(input_queue_take(&queue, 9, 2));
    assert_int_equal(input_queue_add(&queue, &(input_run){10, 1, {{.yaw = 10}}}, 9), DROP_NONE);
    for (uint64_t tick = 10; tick <= 12; tick++) {
        assert_int_equal(input_queue_take(&queue, tick, 2)->yaw, 10);
    }
    assert_null(input_queue_take(&queue, 13, 2));
    assert_int_equal(input_queue_add(&queue, &(input_run){10, 1, {{.yaw = 99}}}, 13), DROP_NONE);
    assert_int_equal(input_queue_add(&queue, &(input_run){12, 1, {{.yaw = 12}}}, 13), DROP_INPUT_LATE);
    assert_int_equal(input_queue_add(&queue, &(input_run){14 + INPUT_QUEUE_TICKS, 1}, 13),
                     DROP_INPUT_TOO_EARLY);
    assert_int_equal(input_queue_take(&queue, 14, 2)->yaw, 12);
    assert_int_equal(queue.applied, 1);
    assert_int_equal(queue.missed, 4);
}

TEST(malformed_payloads_are_counted_and_change_nothing) {
    fake_game *game = fake_game_create(NULL, NULL, 2);
    raw_client raw;
    raw_connect(&raw, game, 1);
    raw_hello(&raw, PROTOCOL_VERSION);
    const uint8_t good[] = {PAYLOAD_INPUTS, 0, 0, 0, 20, 1, 2, 0xff, 0x7f, 0};
    for (size_t size = 1; size <= sizeof good; size++) {
        if (size != sizeof good - 1) {
            raw_send(&raw, good, size);
        }
    }
    raw_send(&raw, "\3\0\0\0\x14\1\2\0\x80", 9);                  // an axis of -32,768
    raw_send(&raw, "\3\0\0\0\1\2\0\0", 8);                        // an input for tick 0
    raw_send(&raw, "\3\xff\xff\xff\xff\xff\xff\x7f\0\0\0\0", 12); // acknowledges the future
    raw_send(&raw, "\4\0\0\0\0\0", 6);                            // the server's type
    fake_game_run(game, 500);
    assert_int_equal(gateway_get_counters(game->gate).drops[DROP_MALFORMED_PAYLOAD], sizeof good - 1 + 4);
    assert_int_equal(game->applied[COMMAND_INPUT], 0);
    assert_int_equal(gateway_client_count(game->gate), 1);
    fake_game_destroy(game);
}

TEST(random_payloads_do_not_disturb_another_player) {
    fake_game *game = fake_game_create(NULL, NULL, 3);
    fake_player *player = join_and_wait(game, 1);
    rng random = {5};
    static raw_client raws[50];
    for (raw_client *raw = raws; raw < raws + COUNT_OF(raws); raw++) {
        raw_connect(raw, game, 2);
        for (int i = 0; i < 200; i++) {
            uint8_t bytes[40];
            for (size_t j = 0; j < sizeof bytes; j++) {
                bytes[j] = (uint8_t)(rng_below(&random, 8) ? rng_below(&random, 4) : rng_next(&random));
            }
            raw_send(raw, bytes, 1 + rng_below(&random, sizeof bytes));
        }
        fake_game_run(game, 40);
    }
    assert_true(gateway_get_counters(game->gate).drops[DROP_MALFORMED_PAYLOAD] > 1000);
    assert_int_equal(far_client_get_state(player->client), FAR_CLIENT_CONNECTED);
    fake_game_destroy(game);
}

TEST(a_client_of_another_protocol_is_told_what_to_update_and_never_joins) {
    fake_game *game = fake_game_create(NULL, NULL, 4);
    raw_client older;
    raw_client newer;
    raw_connect(&older, game, 1);
    raw_hello(&older, 1);
    raw_connect(&newer, game, 2);
    // What follows the number is that version's own affair.
    raw_send(&newer, (const uint8_t[]){PAYLOAD_SEGMENT, 0, 0, 0, 0, MESSAGE_HELLO, 2, 0, 0, 0, 9, 0xff}, 12);
    fake_game_run(game, 300);
    assert_int_equal(older.goodbye.cause, FAREWELL_OTHER_PROTOCOL);
    assert_non_null(
        strstr(older.goodbye.text, "client protocol 1; update the client library to 0.2.0 or later"));
    assert_int_equal(newer.goodbye.cause, FAREWELL_OTHER_PROTOCOL);
    assert_non_null(strstr(newer.goodbye.text, "protocol 2 and the client protocol 9; update the server"));
    assert_int_equal(game->applied[COMMAND_JOIN] + game->applied[COMMAND_LEAVE], 0);
    assert_true(gateway_is_idle(game->gate));
    fake_game_destroy(game);
}

TEST(a_welcomed_client_counts_its_acknowledgements_from_the_servers_first_packet) {
    fake_game *game = fake_game_create(NULL, NULL, 4);
    const fake_player *player = join_and_wait(game, 1);
    fake_game_run(game, 500);
    const datagram *sent = &player->port.last_sent;
    sealed_packet packet;
    datagram payload;
    assert_int_equal(packet_peek(sent->data, sent->size, &packet), DROP_NONE);
    assert_int_equal(packet_open(&packet, player->client->session->transport.token.terms.client_key,
                                 &(replay_window){0}, &payload),
                     DROP_NONE);
    assert_int_equal(payload.data[0], PAYLOAD_INPUTS);
    assert_in_range(payload.data[1], 10, 20); // a keep-alive or two, the welcome and ten snapshots
    assert_int_equal(payload.data[2], 0);     // none is missing
    fake_game_destroy(game);
}

TEST(the_disconnect_follows_the_farewell_by_a_few_frames) {
    fake_game *game = fake_game_create(NULL, NULL, 4);
    static raw_client raws[3];
    for (size_t i = 0; i < COUNT_OF(raws); i++) {
        raw_connect(&raws[i], game, i);
    }
    assert_true(gateway_kick(game->gate, 0, NULL, fake_network_time(&game->network)));
    (void)join_and_wait(game, 1);
    gateway_shutdown(game->gate, NULL, fake_network_time(&game->network));
    assert_true(gateway_is_parting(game->gate));
    fake_game_run(game, 300);
    static const farewell_cause causes[] = {FAREWELL_KICKED, FAREWELL_REPLACED, FAREWELL_SHUTDOWN};
    for (size_t i = 0; i < COUNT_OF(raws); i++) {
        assert_int_equal(raws[i].goodbye.cause, causes[i]);
        assert_in_range(raws[i].closed_ns - raws[i].farewell_ns, 100 * NS_PER_MS, 250 * NS_PER_MS);
    }
    assert_true(gateway_is_idle(game->gate));
    fake_game_destroy(game);
}

TEST(a_client_that_never_says_hello_loses_its_place) {
    fake_game *game = fake_game_create(NULL, NULL, 5);
    raw_client raw;
    raw_connect(&raw, game, 1);
    for (int second = 0; second < 31; second++) {
        assert_true(second == 30 || raw.goodbye.cause == 0);
        netcode_client_update(&raw.transport, game->network.now_ns);
        fake_game_run(game, 1000);
    }
    assert_int_equal(raw.goodbye.cause, FAREWELL_BROKEN_PROTOCOL);
    fake_game_destroy(game);
}

TEST(a_client_that_stops_reading_costs_bounded_memory) {
    fake_game *game = fake_game_create(NULL, NULL, 6);
    for (int i = 0; i < 200; i++) {
        entity_def def = entity_def_default();
        command spawn = {.type = COMMAND_SPAWN, .spawn = &def};
        def.state.position = position_of_metres((int64_t[]){i % 20 * 3, 30, i / 20 * 3});
        def.state.angular_velocity = vec3(1, 2, 3);
        fake_game_apply(game, &spawn);
    }
    raw_client raw;
    raw_connect(&raw, game, 1);
    raw_hello(&raw, PROTOCOL_VERSION);
    fake_game_run(game, 100);
    // It acknowledges the welcome, and then nothing more.
    uint8_t bytes[16] = {PAYLOAD_INPUTS};
    byte_writer end = writer_over(bytes + 1, sizeof bytes - 1);
    write_varint(&end, raw.transport.window.newest + 1);
    raw_send(&raw, bytes, 1 + end.size + 4);
    uint64_t early_bytes = 0;
    for (int second = 0; second < 60; second++) {
        netcode_client_update(&raw.transport, game->network.now_ns);
        fake_game_run(game, 1000);
        early_bytes = second == 10 ? memory_usage_now().live_bytes : early_bytes;
    }
    assert_true(gateway_get_counters(game->gate).snapshots > 60);
    assert_true(memory_usage_now().live_bytes < early_bytes + 16384);
    assert_near(gateway_client_at(game->gate, 0).loss, 1, 0.05);
    fake_game_destroy(game);
}

TEST(a_client_that_crashes_and_rejoins_keeps_one_session_and_its_avatar) {
    fake_game *game = fake_game_create(NULL, NULL, 7);
    fake_player *before = join_and_wait(game, 5);
    far_id avatar = far_client_avatar(before->client);
    before->frozen = true;
    fake_game_run(game, 100);
    fake_player *after = join_and_wait(game, 5);
    assert_int_equal(far_client_avatar(after->client), avatar);
    fake_game_run(game, 250);

    assert_true(far_client_set_input(before->client, &(far_input){sizeof(far_input), .buttons = 0x100}));
    before->frozen = false;
    fake_game_run(game, 500);
    assert_true(gateway_get_counters(game->gate).drops[DROP_UNKNOWN_ADDRESS] > 10);
    assert_int_equal(game->buttons_seen, 0);
    assert_int_equal(game->applied[COMMAND_LEAVE], 0);
    assert_int_equal(gateway_client_count(game->gate), 1);
    assert_int_equal(world_entity_count(game->sim), 1);
    fake_game_destroy(game);
}

TEST(leaving_ends_a_session_at_once_and_silence_after_the_grace) {
    fake_game *game = fake_game_create(NULL, &(gateway_options){.rejoin_grace_ms = 5000}, 8);
    far_client_disconnect(join_and_wait(game, 1)->client);
    FAKE_RUN_UNTIL(game, world_session_count(game->sim) == 0, 40);
    join_and_wait(game, 2)->frozen = true;
    fake_game_run(game, 1000 * TOKEN_DEFAULT_TIMEOUT_S + 4800);
    assert_int_equal(gateway_client_count(game->gate), 0);
    assert_int_equal(world_session_count(game->sim), 1);
    FAKE_RUN_UNTIL(game, world_entity_count(game->sim) == 0, 400);
    fake_game_destroy(game);
}

TEST(after_a_restart_sessions_wait_for_their_clients_and_tokens_stay_spent) {
    fake_game *game = fake_game_create(NULL, &(gateway_options){.rejoin_grace_ms = 5000}, 9);
    fake_player *loyal = fake_game_join(game, 1, &(far_client_config){.request_token = fake_player_connect});
    fake_player *other = fake_game_join(game, 2, NULL);
    uint8_t token[FAR_TOKEN_BYTES];
    fake_game_mint(game, 2, token);
    assert_true(far_client_connect(other->client, token, sizeof token));
    fake_game_run(game, 500);
    far_id avatar = far_client_avatar(loyal->client);
    gateway_shutdown(game->gate, "back soon", fake_network_time(&game->network));
    fake_game_run(game, 1000);
    assert_int_equal(other->reason, FAR_REASON_SHUTDOWN);
    assert_string_equal(other->text, "back soon");
    assert_int_equal(loyal->reason, FAR_REASON_DENIED);

    fake_game_restart(game);
    assert_true(far_client_connect(other->client, token, sizeof token));
    fake_game_run(game, 4900);
    assert_int_equal(far_client_avatar(loyal->client), avatar);
    assert_true(gateway_get_counters(game->gate).drops[DROP_TOKEN_USED] > 0);
    assert_int_equal(world_session_count(game->sim), 2);
    fake_game_run(game, 200);
    assert_int_equal(world_session_count(game->sim), 1);
    assert_non_null(world_find_session(game->sim, 1));
    fake_game_destroy(game);
}

static uint64_t stored_tokens;

static uint64_t count_stored_tokens(void *context) {
    (void)context;
    return stored_tokens;
}

TEST(a_session_sends_nothing_until_its_token_is_on_disk) {
    fake_game *game = fake_game_create(NULL, &(gateway_options){.tokens_stored = count_stored_tokens}, 9);
    fake_player *first = fake_game_join(game, 1, NULL);
    FAKE_RUN_UNTIL(game, game->spent.count == 1, 500);
    fake_player *second = fake_game_join(game, 2, NULL);
    fake_player *third = fake_game_join(game, 3, NULL);
    FAKE_RUN_UNTIL(game, game->spent.count == 3, 500);
    uint64_t challenges = gateway_get_counters(game->gate).sent_datagrams;
    fake_game_run(game, 1000);
    assert_int_equal(gateway_get_counters(game->gate).sent_datagrams, challenges);
    // One that is sent away meanwhile need not wait for its time-out.
    assert_true(gateway_kick(game->gate, 3, NULL, fake_network_time(&game->network)));
    fake_game_run(game, 500);
    assert_int_equal(third->reason, FAR_REASON_DENIED);

    stored_tokens = 1;
    FAKE_RUN_UNTIL(game, far_client_avatar(first->client), 500);
    assert_int_equal(world_session_count(game->sim), 1);
    stored_tokens = 3;
    FAKE_RUN_UNTIL(game, far_client_avatar(second->client), 500);
    fake_game_destroy(game);
}

static bool disk_works;

static bool can_store_tokens(void *context) {
    (void)context;
    return disk_works;
}

TEST(tokens_are_denied_while_their_use_cannot_be_stored) {
    fake_game *game = fake_game_create(
        NULL, &(gateway_options){.tokens_stored = count_stored_tokens, .can_store_tokens = can_store_tokens},
        9);
    disk_works = true;
    stored_tokens = 1;
    fake_player *early = join_and_wait(game, 1);
    fake_player *caught = fake_game_join(game, 2, NULL);
    FAKE_RUN_UNTIL(game, game->spent.count == 2, 500);
    disk_works = false;
    fake_player *late = fake_game_join(game, 3, NULL);
    uint8_t token[FAR_TOKEN_BYTES];
    fake_game_mint(game, 3, token);
    assert_true(far_client_connect(late->client, token, sizeof token));
    fake_game_run(game, 500);
    assert_int_equal(caught->reason, FAR_REASON_DENIED);
    assert_int_equal(late->reason, FAR_REASON_DENIED);
    assert_int_equal(gateway_get_counters(game->gate).drops[DROP_TOKEN_NOT_STORED], 2);
    assert_int_equal(far_client_get_state(early->client), FAR_CLIENT_CONNECTED);
    assert_int_equal(game->applied[COMMAND_JOIN], 1);

    disk_works = true;
    stored_tokens = 3;
    assert_true(far_client_connect(late->client, token, sizeof token));
    FAKE_RUN_UNTIL(game, far_client_avatar(late->client), 500);
    fake_game_destroy(game);
}

static u64_array sequences_seen;

static void receive_unique(void *context, const net_address *from, const uint8_t *data, size_t size) {
    sealed_packet packet;
    assert_int_equal(packet_peek(data, size, &packet), DROP_NONE);
    for (size_t i = 0; i < sequences_seen.count; i++) {
        assert_int_not_equal(sequences_seen.items[i], packet.sequence);
    }
    ARRAY_PUSH(sequences_seen, packet.sequence);
    raw_receive(context, from, data, size);
}

TEST(servers_that_do_not_know_of_each_other_repeat_no_nonce_of_a_token) {
    public_token token;
    for (int life = 0; life < 8; life++) {
        fake_game *game = fake_game_create(NULL, NULL, 9);
        if (life == 0) {
            uint8_t bytes[CONNECT_TOKEN_BYTES];
            fake_game_mint(game, 1, bytes);
            assert_true(token_read(bytes, sizeof bytes, &token, NULL));
        }
        raw_client raw = {0};
        fake_network_attach(&game->network, &raw.port, receive_unique, &raw);
        netcode_client_start(&raw.transport, &token, fake_port_send, &raw.port, game->network.now_ns);
        netcode_client_update(&raw.transport, game->network.now_ns);
        FAKE_RUN_UNTIL(game, raw.transport.state == NETCODE_CONNECTED, 100);
        raw_hello(&raw, PROTOCOL_VERSION);
        fake_game_run(game, 2000);
        gateway_shutdown(game->gate, NULL, fake_network_time(&game->network));
        FAKE_RUN_UNTIL(game, raw.closed_ns, 300);
        fake_game_destroy(game);
    }
    assert_true(sequences_seen.count > 200);
    ARRAY_FREE(sequences_seen);
}

TEST(a_barred_client_is_turned_away_for_a_while) {
    fake_game *game = fake_game_create(NULL, &(gateway_options){.barred_client_id = 2, .barred_ms = 2000}, 9);
    fake_player *barred = fake_game_join(game, 2, NULL);
    (void)join_and_wait(game, 1);
    fake_game_run(game, 2000);
    assert_int_equal(barred->reason, FAR_REASON_TURNED_AWAY);
    assert_null(world_find_session(game->sim, 2));
    (void)join_and_wait(game, 2);
    fake_game_destroy(game);
}

TEST(a_paused_world_keeps_its_clients_and_welcomes_new_ones) {
    fake_game *game = fake_game_create(NULL, NULL, 10);
    fake_player *early = join_and_wait(game, 1);
    game->paused = true;
    fake_player *late = fake_game_join(game, 2, NULL);
    fake_game_run(game, 60000);
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(early->client, &stats);
    assert_true(stats.server_paused);
    assert_int_equal(far_client_get_state(late->client), FAR_CLIENT_CONNECTED);
    assert_int_equal(world_session_count(game->sim), 1);

    game->paused = false;
    fake_game_run(game, 500);
    gateway_client before = gateway_client_at(game->gate, 0);
    fake_game_run(game, 1000);
    assert_int_not_equal(far_client_avatar(late->client), 0);
    assert_int_equal(gateway_client_at(game->gate, 0).inputs_applied - before.inputs_applied, 60);
    fake_game_destroy(game);
}

TEST(the_client_list_measures_each_link) {
    fake_game *game = fake_game_create(NULL, NULL, 11);
    fake_player *player = fake_game_join(game, 1, NULL);
    player->port.up = (link_faults){.delay_ns = 60 * NS_PER_MS};
    player->port.down = (link_faults){.loss = 0.2f, .delay_ns = 40 * NS_PER_MS};
    fake_game_run(game, 40000);
    gateway_client link = gateway_client_at(game->gate, 0);
    assert_int_equal(link.client_id, 1);
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(player->client, &stats);
    assert_near(link.round_trip_ms, 100, 5);
    assert_near(stats.round_trip_ms, 100, 5);
    assert_near(link.loss, 0.2, 0.1);
    assert_near(stats.loss, 0, 0.01);
    assert_near(link.received_bytes_per_second, (double)stats.sent_bytes / 40,
                (double)stats.sent_bytes / 200);
    assert_int_equal(link.avatar, far_client_avatar(player->client));
    fake_game_destroy(game);
}

TEST(snapshots_sealed_on_worker_threads_reach_every_client) {
    workers *pool = workers_create(4);
    fake_game *game = fake_game_create(NULL, &(gateway_options){.max_clients = 100, .pool = pool}, 12);
    for (uint64_t id = 0; id < 100; id++) {
        fake_game_join(game, id, NULL);
    }
    fake_game_run(game, 1000);
    for (size_t i = 0; i < 100; i++) {
        assert_int_equal(far_client_entity_count(game->players.items[i]->client), 100);
    }
    fake_game_destroy(game);
    workers_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twenty_inputs_a_tick_cover_the_same_distance_as_one),
        cmocka_unit_test(a_missing_input_repeats_briefly_and_a_late_one_stands_in),
        cmocka_unit_test(malformed_payloads_are_counted_and_change_nothing),
        cmocka_unit_test(random_payloads_do_not_disturb_another_player),
        cmocka_unit_test(a_client_of_another_protocol_is_told_what_to_update_and_never_joins),
        cmocka_unit_test(a_welcomed_client_counts_its_acknowledgements_from_the_servers_first_packet),
        cmocka_unit_test(the_disconnect_follows_the_farewell_by_a_few_frames),
        cmocka_unit_test(a_client_that_never_says_hello_loses_its_place),
        cmocka_unit_test(a_client_that_stops_reading_costs_bounded_memory),
        cmocka_unit_test(a_client_that_crashes_and_rejoins_keeps_one_session_and_its_avatar),
        cmocka_unit_test(leaving_ends_a_session_at_once_and_silence_after_the_grace),
        cmocka_unit_test(after_a_restart_sessions_wait_for_their_clients_and_tokens_stay_spent),
        cmocka_unit_test(a_session_sends_nothing_until_its_token_is_on_disk),
        cmocka_unit_test(tokens_are_denied_while_their_use_cannot_be_stored),
        cmocka_unit_test(servers_that_do_not_know_of_each_other_repeat_no_nonce_of_a_token),
        cmocka_unit_test(a_barred_client_is_turned_away_for_a_while),
        cmocka_unit_test(a_paused_world_keeps_its_clients_and_welcomes_new_ones),
        cmocka_unit_test(the_client_list_measures_each_link),
        cmocka_unit_test(snapshots_sealed_on_worker_threads_reach_every_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
