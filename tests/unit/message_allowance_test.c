// How much `send` takes, which depends on the world alone.
#include "server/config/world_file.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

enum {
    BURST = (2 << 20) / (FAR_GAME_MESSAGE_MAX_BYTES + 5)
};

static struct {
    uint64_t client;
    size_t bytes, sent;
} flood;

static void send_until_refused(const far_world *calls) {
    static const uint8_t message[FAR_GAME_MESSAGE_MAX_BYTES];
    far_result result = FAR_OK;
    for (flood.sent = 0; (result = calls->send(calls, flood.client, message, flood.bytes)) == FAR_OK;) {
        flood.sent++;
    }
    assert_int_equal(result, FAR_ERROR_LIMIT);
}

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};

static size_t room_for(world *sim, uint64_t client, size_t bytes) {
    flood.client = client;
    flood.bytes = bytes;
    game_rig_play(sim, send_until_refused);
    assert_null(game_rig_output(sim, GAME_OUTPUT_MESSAGE, flood.sent));
    return flood.sent;
}

static world *world_of_two(void) {
    world *sim = game_rig_world(&scripted);
    game_rig_join(sim, 1);
    game_rig_join(sim, 2);
    return sim;
}

TEST(a_burst_is_refused_at_the_limit_and_room_comes_back_at_the_rate_also_across_a_restart) {
    world *sim = world_of_two();
    uint64_t idle_hash = world_hash(sim);
    assert_int_equal(room_for(sim, 1, FAR_GAME_MESSAGE_MAX_BYTES), BURST);
    assert_int_not_equal(world_hash(sim), idle_hash);
    (void)room_for(sim, 1, 0);
    for (int second = 0; second < 3; second++) {
        sandbox_run(sim, 30);
        sim = game_rig_restart(sim, &scripted);
        sandbox_run(sim, 30);
        assert_int_equal(room_for(sim, 1, 95), 28000 / 100);
    }
    assert_int_equal(room_for(sim, 2, FAR_GAME_MESSAGE_MAX_BYTES), BURST);
    world_destroy(sim);
}

TEST(a_broadcast_counts_against_everyone_and_no_one_client_holds_it_up) {
    world *sim = world_of_two();
    assert_int_equal(room_for(sim, 1, FAR_GAME_MESSAGE_MAX_BYTES), BURST);
    assert_int_equal(room_for(sim, FAR_EVERYONE, FAR_GAME_MESSAGE_MAX_BYTES), BURST);
    sim = game_rig_restart(sim, &scripted);
    assert_int_equal(room_for(sim, FAR_EVERYONE, FAR_GAME_MESSAGE_MAX_BYTES), 0);
    assert_int_equal(room_for(sim, 2, FAR_GAME_MESSAGE_MAX_BYTES), 0);
    game_rig_join(sim, 3);
    assert_int_equal(room_for(sim, 3, FAR_GAME_MESSAGE_MAX_BYTES), BURST);
    world_destroy(sim);
}

TEST(the_rate_follows_the_budget_in_the_world_file) {
    static const char text[] = "{\"server\": {\"client_bytes_per_second\": 160000}}";
    world_file file;
    assert_true(world_file_parse(text, strlen(text), "world.json", &file, NULL));
    assert_int_equal(file.settings.message_bytes_per_second, 70000);
    world_file_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_burst_is_refused_at_the_limit_and_room_comes_back_at_the_rate_also_across_a_restart),
        cmocka_unit_test(a_broadcast_counts_against_everyone_and_no_one_client_holds_it_up),
        cmocka_unit_test(the_rate_follows_the_budget_in_the_world_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
