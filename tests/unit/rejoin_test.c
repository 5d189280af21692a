// With the default settings, a client that reconnects when it notices trouble gets its avatar back.
#include "protocol/netcode/token.h"
#include "server/config/server_settings.h"
#include "tests/support/fake_game.h"
#include "tests/support/test.h"

static const int32_t TIMEOUTS_S[] = {2, TOKEN_DEFAULT_TIMEOUT_S, 120};

// Few ticks, so that minutes pass quickly.
static fake_game *create_game(int32_t timeout_s, uint32_t max_clients) {
    world_settings settings = world_settings_default();
    settings.gravity = vec3(0, 0, 0);
    settings.tick_rate = 10;
    gateway_options options = {.rejoin_grace_ms = server_settings_default().rejoin_grace_ms,
                               .max_clients = max_clients};
    fake_game *game = fake_game_create(&settings, &options, 1);
    world_settings_free(&settings);
    game->token_timeout_s = timeout_s;
    return game;
}

static fake_player *join(fake_game *game, uint64_t client_id) {
    fake_player *player =
        fake_game_join(game, client_id, &(far_client_config){.request_token = fake_player_connect});
    FAKE_RUN_UNTIL(game, far_client_avatar(player->client), 1000);
    return player;
}

static void assert_returns(fake_game *game, fake_player *player, far_id avatar) {
    FAKE_RUN_UNTIL(game, player->events[FAR_EVENT_CONNECTED] == 2 && far_client_avatar(player->client),
                   1000 * (uint64_t)game->token_timeout_s + 15000);
    assert_int_equal(far_client_avatar(player->client), avatar);
    assert_int_equal(game->applied[COMMAND_LEAVE], 0);
}

TEST(after_a_crash_however_soon_or_late_the_server_is_back) {
    for (size_t i = 0; i < COUNT_OF(TIMEOUTS_S); i++) {
        uint64_t timeout_ms = 1000 * (uint64_t)TIMEOUTS_S[i];
        // The last ends as the client begins its longest pause between attempts.
        const uint64_t downtimes_ms[] = {0, timeout_ms / 2, timeout_ms + 1000, 6 * timeout_ms + 12000};
        for (size_t j = 0; j < COUNT_OF(downtimes_ms); j++) {
            fake_game *game = create_game(TIMEOUTS_S[i], 0);
            fake_player *player = join(game, 1);
            far_id avatar = far_client_avatar(player->client);
            game->paused = true;
            player->port.up.loss = player->port.down.loss = 1;
            fake_game_run(game, downtimes_ms[j]);
            fake_game_restart(game);
            game->paused = false;
            player->port.up.loss = player->port.down.loss = 0;
            assert_returns(game, player, avatar);
            fake_game_destroy(game);
        }
    }
}

TEST(after_a_link_that_fails_one_way_and_then_both) {
    for (size_t i = 0; i < COUNT_OF(TIMEOUTS_S); i++) {
        fake_game *game = create_game(TIMEOUTS_S[i], 0);
        fake_player *player = join(game, 1);
        far_id avatar = far_client_avatar(player->client);
        player->port.up.loss = 1;
        fake_game_run(game, 1000 * (uint64_t)TIMEOUTS_S[i] - 500);
        player->port.down.loss = 1;
        fake_game_run(game, 20000);
        player->port.up.loss = player->port.down.loss = 0;
        assert_returns(game, player, avatar);
        fake_game_destroy(game);
    }
}

TEST(each_session_waits_by_its_own_token_and_no_longer) {
    fake_game *game = create_game(1, 0);
    join(game, 1)->frozen = true;
    game->token_timeout_s = 100;
    join(game, 2)->frozen = true;
    fake_game_restart(game);
    fake_game_run(game, 30500);
    assert_int_equal(world_session_count(game->sim), 2);
    fake_game_run(game, 1000);
    assert_null(world_find_session(game->sim, 1));
    fake_game_run(game, 98000);
    assert_int_equal(world_session_count(game->sim), 1);
    FAKE_RUN_UNTIL(game, world_session_count(game->sim) == 0, 1000);
    fake_game_destroy(game);
}

TEST(a_directory_without_its_tokens_waits_as_for_the_default_time_out) {
    fake_game *game = create_game(TOKEN_DEFAULT_TIMEOUT_S, 0);
    fake_player *player = join(game, 1);
    far_id avatar = far_client_avatar(player->client);
    game->spent.count = 0;
    fake_game_restart(game);
    assert_returns(game, player, avatar);
    fake_game_destroy(game);
}

TEST(a_newcomer_cannot_take_the_place_of_a_client_that_may_return) {
    fake_game *game = create_game(TOKEN_DEFAULT_TIMEOUT_S, 2);
    fake_player *loyal = join(game, 1);
    far_id avatar = far_client_avatar(loyal->client);
    join(game, 2)->frozen = true;
    fake_game_restart(game);
    fake_player *newcomer = fake_game_join(game, 3, NULL);
    assert_returns(game, loyal, avatar);
    assert_int_equal(newcomer->reason, FAR_REASON_DENIED);
    FAKE_RUN_UNTIL(game, world_session_count(game->sim) == 1, GATEWAY_REJOIN_SLACK_MS);
    (void)join(game, 3);
    fake_game_destroy(game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_a_crash_however_soon_or_late_the_server_is_back),
        cmocka_unit_test(after_a_link_that_fails_one_way_and_then_both),
        cmocka_unit_test(each_session_waits_by_its_own_token_and_no_longer),
        cmocka_unit_test(a_directory_without_its_tokens_waits_as_for_the_default_time_out),
        cmocka_unit_test(a_newcomer_cannot_take_the_place_of_a_client_that_may_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
