// The client library as an application sees it, against the real gateway over a fake network.
#include "protocol/channel/payload.h"
#include "tests/support/fake_game.h"
#include "tests/support/test.h"

#include <math.h>

static const link_faults DREADFUL = {0.3f, 0.5f, 100 * NS_PER_MS, 100 * NS_PER_MS};

static bool is_playing(const fake_player *player) {
    return far_client_avatar(player->client) != 0;
}

static gateway_client only_link(const fake_game *game) {
    return gateway_client_at(game->gate, 0);
}

// Ticks that had no input of their own during the next span.
static uint64_t misses_over(fake_game *game, uint64_t span_ms) {
    uint64_t tick = world_tick(game->sim);
    uint64_t applied = only_link(game).inputs_applied;
    fake_game_run(game, span_ms);
    return world_tick(game->sim) - tick - (only_link(game).inputs_applied - applied);
}

static far_id spawn_at(fake_game *game, int64_t x, int64_t y, int64_t z) {
    entity_def def = entity_def_default();
    command spawn = {.type = COMMAND_SPAWN, .spawn = &def};
    def.state.position = position_moved(position_of_metres((int64_t[]){x, y, z}), vec3(0.25f, 0, 0));
    fake_game_apply(game, &spawn);
    return spawn.entity;
}

TEST(a_client_learns_the_world_and_sees_entities_by_slab_chunk_and_offset) {
    world_settings settings = world_settings_default();
    settings.seed = 99;
    settings.gravity = vec3(0, 0, 0);
    settings.origin[0] = 1000000000000000;
    settings.player.state.position = position_of_metres(settings.origin);
    fake_game *game = fake_game_create(&settings, &(gateway_options){.game_id = "race"}, 1);
    far_id ball = spawn_at(game, settings.origin[0] + 40, 33, -1);
    fake_player *player = fake_game_join(game, 7, NULL);
    player->port.up = player->port.down = DREADFUL;
    FAKE_RUN_UNTIL(game, far_client_entity_count(player->client) == 2, 10000);

    far_world_info world_info = {sizeof world_info};
    assert_true(far_client_get_world(player->client, &world_info));
    assert_int_equal(world_info.seed, 99);
    assert_int_equal(world_info.client_id, 7);
    assert_int_equal(world_info.origin[0], settings.origin[0]);
    assert_string_equal(world_info.game_id, "race");
    far_entity entity = {sizeof entity};
    assert_true(far_client_find_entity(player->client, ball, &entity));
    assert_memory_equal(entity.slab, ((int64_t[]){488281250000, 0, -1}), sizeof entity.slab);
    assert_memory_equal(entity.chunk_in_slab, ((uint8_t[]){1, 1, 63}), 3);
    assert_memory_equal(entity.position.local, ((float[]){8.25f, 1, 31}), sizeof entity.position.local);
    assert_string_equal(entity.kind, "prop");
    assert_int_equal(entity.shape, FAR_SHAPE_SPHERE);
    fake_game_destroy(game);
    world_settings_free(&settings);
}

TEST(entering_leaving_and_destruction_are_distinct_events) {
    fake_game *game = fake_game_create(NULL, NULL, 2);
    far_id traveller = spawn_at(game, 0, 40, 0);
    far_id doomed = spawn_at(game, 0, 50, 0);
    fake_player *player = fake_game_join(game, 1, NULL);
    player->port.up = player->port.down = DREADFUL;
    FAKE_RUN_UNTIL(game, player->events[FAR_EVENT_ENTITY_ENTERED] == 3, 10000);
    entity_change wanted = {CHANGE_POSITION, entity_def_default()};
    command move = {COMMAND_CHANGE, traveller, .change = &wanted};
    wanted.to.state.position.chunk[0] = 1000;
    fake_game_apply(game, &move);
    fake_game_apply(game, &(command){COMMAND_REMOVE, doomed});
    fake_game_run(game, 5000);
    assert_int_equal(player->events[FAR_EVENT_ENTITY_LEFT], 1);
    assert_int_equal(player->events[FAR_EVENT_ENTITY_DESTROYED], 1);

    far_client_disconnect(player->client);
    assert_int_equal(player->events[FAR_EVENT_ENTITY_LEFT], 2);
    assert_int_equal(player->events[FAR_EVENT_ENTITY_ENTERED], 3);
    assert_int_equal(player->reason, FAR_REASON_LEFT);
    assert_int_equal(far_client_entity_count(player->client), 0);
    fake_game_destroy(game);
}

TEST(every_disconnection_has_its_reason) {
    fake_game *game = fake_game_create(NULL, &(gateway_options){.max_clients = 2, .game_id = "race"}, 3);
    fake_player *stranger = fake_game_join(game, 1, &(far_client_config){.game_id = "chess"});
    fake_game_run(game, 100);
    assert_int_equal(stranger->reason, FAR_REASON_OTHER_GAME);
    assert_non_null(strstr(stranger->text, "\"race\""));

    fake_player *replaced =
        fake_game_join(game, 2, &(far_client_config){.request_token = fake_player_connect});
    fake_player *cut_off = fake_game_join(game, 3, NULL);
    fake_game_run(game, 100);
    fake_player *surplus = fake_game_join(game, 4, NULL);
    fake_player *kicked = fake_game_join(game, 2, &(far_client_config){.request_token = fake_player_connect});
    fake_player *unheard = fake_game_join(game, 5, NULL);
    unheard->port.up.loss = cut_off->port.down.loss = 1;
    fake_game_run(game, 100);
    kicked->port.down.jitter_ns = 200 * NS_PER_MS;
    assert_true(gateway_kick(game->gate, 2, "be nice", fake_network_time(&game->network)));
    fake_game_run(game, 16000);
    assert_int_equal(surplus->reason, FAR_REASON_DENIED);
    assert_int_equal(replaced->reason, FAR_REASON_REPLACED);
    assert_int_equal(kicked->reason, FAR_REASON_KICKED);
    assert_string_equal(kicked->text, "be nice");
    assert_int_equal(cut_off->reason, FAR_REASON_TIMED_OUT);
    assert_int_equal(unheard->reason, FAR_REASON_NO_ANSWER);
    for (size_t i = 0; i < game->players.count; i++) {
        assert_int_equal(game->players.items[i]->events[FAR_EVENT_DISCONNECTED], 1);
        assert_int_equal(far_client_get_state(game->players.items[i]->client), FAR_CLIENT_DISCONNECTED);
    }
    fake_game_destroy(game);
}

TEST(a_client_reconnects_after_an_outage_and_gives_up_in_the_end) {
    fake_game *game = fake_game_create(NULL, &(gateway_options){.rejoin_grace_ms = 30000}, 4);
    fake_player *player = fake_game_join(
        game, 1, &(far_client_config){.request_token = fake_player_connect, .reconnect_attempts = 3});
    FAKE_RUN_UNTIL(game, is_playing(player), 1000);
    far_id avatar = far_client_avatar(player->client);
    player->port.down.loss = 1;
    FAKE_RUN_UNTIL(game, far_client_get_state(player->client) == FAR_CLIENT_RECONNECTING, 16000);
    player->port.down.loss = 0;
    FAKE_RUN_UNTIL(game, is_playing(player), 1000);
    assert_int_equal(player->events[FAR_EVENT_CONNECTED], 2);
    assert_int_equal(far_client_avatar(player->client), avatar);

    player->port.up.loss = 1;
    FAKE_RUN_UNTIL(game, far_client_get_state(player->client) == FAR_CLIENT_DISCONNECTED, 70000);
    assert_int_equal(player->events[FAR_EVENT_DISCONNECTED], 2 + 3);
    fake_game_destroy(game);
}

static void leave_on_sight(void *context, far_client *client, const far_event *event) {
    ((fake_player *)context)->events[event->type]++;
    if (event->type == FAR_EVENT_ENTITY_ENTERED) {
        far_client_disconnect(client);
    }
}

TEST(a_callback_may_end_the_session_that_called_it) {
    fake_game *game = fake_game_create(NULL, NULL, 5);
    spawn_at(game, 0, 40, 0);
    fake_player *player = fake_game_join(game, 1, &(far_client_config){.on_event = leave_on_sight});
    fake_game_run(game, 500);
    static const size_t expected[] = {0, 1, 1, 2, 2, 0};
    assert_memory_equal(player->events, expected, sizeof expected);
    fake_game_destroy(game);
}

TEST(inputs_arrive_quantised_and_a_tap_between_ticks_counts) {
    fake_game *game = fake_game_create(NULL, NULL, 6);
    fake_player *player = fake_game_join(game, 1, NULL);
    fake_game_run(game, 1000);
    far_input input = {sizeof input, 0.5f, -7, -1.5707964f, 0.7853982f, FAR_BUTTON_JUMP, 2, {8, 9, 10}};
    assert_true(far_client_set_input(player->client, &input));
    input.buttons = 0;
    assert_true(far_client_set_input(player->client, &input));
    fake_game_run(game, 200);
    assert_int_equal(game->buttons_seen, INPUT_JUMP);
    const player_input *applied = &game->commands.items[0].input;
    assert_int_equal(applied->right, 16384);
    assert_int_equal(applied->forward, -INPUT_AXIS_MAX);
    assert_int_equal(applied->yaw, 49152);
    assert_int_equal(applied->pitch, 8192);
    assert_int_equal(applied->buttons, 0);
    assert_memory_equal(applied->game, "\x08\x09\0", 3);
    fake_game_destroy(game);
}

TEST(bad_arguments_are_refused_with_the_field_named) {
    fake_game *game = fake_game_create(NULL, NULL, 7);
    far_client *client = fake_game_join(game, 1, NULL)->client;
    const far_input inputs[] = {
        {sizeof(far_input), .right = NAN},     {sizeof(far_input), .forward = INFINITY},
        {sizeof(far_input), .yaw = -INFINITY}, {sizeof(far_input), .pitch = NAN},
        {sizeof(far_input), .game_size = 33},  {0}};
    static const char *const fields[] = {"right:", "forward:", "yaw:", "pitch:", "game_size:", "size:"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_false(far_client_set_input(client, &inputs[i]));
        assert_memory_equal(far_client_error(client), fields[i], strlen(fields[i]));
    }
    assert_true(far_client_set_input(client, &(far_input){sizeof(far_input), 1e30f, 1e30f, 1e30f, -1e30f}));
    assert_false(far_client_connect(client, "short", 5));
    assert_string_equal(far_client_error(client), "a connect token is 2048 bytes, not 5");
    assert_int_equal(far_client_get_state(client), FAR_CLIENT_CONNECTING);
    assert_null(far_client_create(&(far_client_config){.size = sizeof(far_client_config)}));
    assert_non_null(strstr(far_client_error(NULL), "send"));
    fake_game_destroy(game);
}

TEST(an_older_and_smaller_struct_is_not_overrun) {
    fake_game *game = fake_game_create(NULL, NULL, 8);
    fake_player *player = fake_game_join(game, 1, NULL);
    FAKE_RUN_UNTIL(game, is_playing(player), 1000);
    far_entity entity = {.size = offsetof(far_entity, kind), .kind = "untouched"};
    assert_true(far_client_entity_at(player->client, 0, &entity));
    assert_int_equal(entity.id, far_client_avatar(player->client));
    assert_int_equal(entity.size, offsetof(far_entity, kind));
    assert_string_equal(entity.kind, "untouched");
    fake_game_destroy(game);
}

TEST(malformed_payloads_from_a_server_are_counted_drops) {
    fake_game *game = fake_game_create(NULL, NULL, 13);
    fake_player *player = fake_game_join(game, 1, NULL);
    uint8_t bytes[FAR_TOKEN_BYTES];
    public_token token;
    fake_game_mint(game, 1, bytes);
    assert_true(token_read(bytes, sizeof bytes, &token, NULL));
    assert_true(far_client_connect(player->client, bytes, sizeof bytes));
    FAKE_RUN_UNTIL(game, is_playing(player), 1000);
    game->paused = true;

    rng random = {6};
    for (uint64_t sequence = 1000; sequence < 21000; sequence++) {
        uint8_t payload[60] = {PAYLOAD_STATE};
        for (size_t i = 1; i < sizeof payload; i++) {
            payload[i] = (uint8_t)(rng_below(&random, 4) ? rng_below(&random, 4) : rng_next(&random));
        }
        datagram sealed;
        packet_seal(PACKET_PAYLOAD, sequence, token.terms.server_key, payload,
                    1 + rng_below(&random, sizeof payload), &sealed);
        fake_port_send(&game->port, &player->port.address, sealed.data, sealed.size);
        fake_game_run(game, 1);
    }
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(player->client, &stats);
    assert_true(stats.dropped_datagrams > 10000);
    assert_int_equal(far_client_get_state(player->client), FAR_CLIENT_CONNECTED);
    fake_game_destroy(game);
}

TEST(inputs_apply_through_an_hour_of_clock_drift_and_soon_after_a_freeze) {
    fake_game *game = fake_game_create(NULL, NULL, 9);
    fake_player *player = fake_game_join(game, 1, NULL);
    player->clock_error_ppm = -500;
    player->port.up.delay_ns = player->port.down.delay_ns = 50 * NS_PER_MS;
    fake_game_run(game, 2000);
    assert_int_equal(misses_over(game, 3600 * 1000), 0);
    player->frozen = true;
    assert_true(misses_over(game, 5000) > 280);
    player->frozen = false;
    fake_game_run(game, 1000);
    assert_int_equal(misses_over(game, 2000), 0);
    fake_game_destroy(game);
}

TEST(inputs_apply_within_a_second_of_either_clock_losing_time) {
    fake_game *game = fake_game_create(NULL, NULL, 10);
    fake_player *player = fake_game_join(game, 1, NULL);
    player->port.up.delay_ns = player->port.down.delay_ns = 50 * NS_PER_MS;
    fake_game_run(game, 2000);
    for (int stalled_end = 0; stalled_end < 2; stalled_end++) {
        if (stalled_end == 0) {
            game->tick_due_ns += 10 * NS_PER_SECOND;
        } else {
            player->frozen = true;
            player->clock_lost_ns = 10 * NS_PER_SECOND;
        }
        fake_game_run(game, 10000);
        player->frozen = false;
        fake_game_run(game, 1000);
        assert_true(far_client_set_input(player->client, &(far_input){sizeof(far_input), .buttons = 0x100}));
        assert_true(far_client_set_input(player->client, &(far_input){sizeof(far_input)}));
        game->buttons_seen = 0;
        assert_int_equal(misses_over(game, 300), 0);
        assert_int_equal(game->buttons_seen, 0x100);
    }
    fake_game_destroy(game);
}

TEST(the_margin_grows_on_a_bad_link_and_shrinks_on_a_good_one) {
    fake_game *game = fake_game_create(NULL, NULL, 11);
    fake_player *player = fake_game_join(game, 1, NULL);
    player->port.up = player->port.down = (link_faults){0.02f, 0, 50 * NS_PER_MS, 10 * NS_PER_MS};
    fake_game_run(game, 10000);
    assert_true(misses_over(game, 60000) <= 1);
    player->port.up = player->port.down = DREADFUL;
    fake_game_run(game, 10000);
    assert_true(misses_over(game, 60000) < 36);
    player->port.up = player->port.down = (link_faults){0};
    fake_game_run(game, 90000);
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(player->client, &stats);
    assert_true(stats.input_margin_ms < 25);
    assert_int_equal(stats.inputs_missed, only_link(game).inputs_missed);
    fake_game_destroy(game);
}

TEST(every_tick_has_its_input_at_the_lowest_and_highest_tick_rates) {
    static const uint32_t rates[] = {TICK_RATE_MIN, 7, 128, TICK_RATE_MAX};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        world_settings settings = world_settings_default();
        settings.tick_rate = rates[i];
        fake_game *game = fake_game_create(&settings, NULL, 12);
        fake_player *player = fake_game_join(game, 1, NULL);
        player->port.up.delay_ns = player->port.down.delay_ns = 30 * NS_PER_MS;
        fake_game_run(game, 10000);
        assert_int_equal(misses_over(game, 10000), 0);
        fake_game_destroy(game);
        world_settings_free(&settings);
    }
}

TEST(a_struct_whose_size_was_never_set_is_not_said_to_be_filled_in) {
    fake_game *game = fake_game_create(NULL, NULL, 2);
    far_client *client = fake_game_join(game, 1, NULL)->client;
    FAKE_RUN_UNTIL(game, far_client_get_prediction(client, &(far_prediction){sizeof(far_prediction)}), 5000);
    assert_false(far_client_get_prediction(client, &(far_prediction){0}));
    assert_false(far_client_pose(client, far_client_avatar(client), &(far_pose){0}));
    assert_false(far_client_entity_at(client, 0, &(far_entity){0}));
    assert_false(far_client_get_world(client, &(far_world_info){0}));
    assert_false(far_client_get_terrain(client, &(far_terrain_info){0}));
    assert_false(far_client_get_view_time(client, &(far_view_time){0}));
    assert_false(far_client_get_material(client, 1, &(far_material){0}));
    fake_game_destroy(game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_learns_the_world_and_sees_entities_by_slab_chunk_and_offset),
        cmocka_unit_test(entering_leaving_and_destruction_are_distinct_events),
        cmocka_unit_test(every_disconnection_has_its_reason),
        cmocka_unit_test(a_client_reconnects_after_an_outage_and_gives_up_in_the_end),
        cmocka_unit_test(a_callback_may_end_the_session_that_called_it),
        cmocka_unit_test(inputs_arrive_quantised_and_a_tap_between_ticks_counts),
        cmocka_unit_test(bad_arguments_are_refused_with_the_field_named),
        cmocka_unit_test(an_older_and_smaller_struct_is_not_overrun),
        cmocka_unit_test(malformed_payloads_from_a_server_are_counted_drops),
        cmocka_unit_test(inputs_apply_through_an_hour_of_clock_drift_and_soon_after_a_freeze),
        cmocka_unit_test(inputs_apply_within_a_second_of_either_clock_losing_time),
        cmocka_unit_test(the_margin_grows_on_a_bad_link_and_shrinks_on_a_good_one),
        cmocka_unit_test(every_tick_has_its_input_at_the_lowest_and_highest_tick_rates),
        cmocka_unit_test(a_struct_whose_size_was_never_set_is_not_said_to_be_filled_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
