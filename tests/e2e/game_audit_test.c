// State that a game keeps outside its fields, and misspelt kinds, as check, run and serve name them.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char *world_with(const char *build, const char *sin, const char *more) {
    const char *module = built_file(scratch_text("tests/modules/careless-%s.so", build));
    return scratch_file("world.json",
                        scratch_text("{%s\"game\": {\"module\": \"%s\", \"settings\": {\"sin\": \"%s\"}}}",
                                     more, module, sin));
}

static process_result check(const char *build, const char *sin) {
    return RUN_FARFIELD("check", world_with(build, sin, ""));
}

static void assert_named(process_result result, int status, const char *words) {
    assert_exit(result, status);
    assert_contains(result.err, words);
}

TEST(a_correct_game_raises_no_alarm_however_it_is_built) {
    static const char *const builds[] = {"debug", "plain", "stripped", "counted"};
    for (size_t i = 0; i < sizeof builds / sizeof builds[0]; i++) {
        assert_exit(check(builds[i], "none"), 0);
        assert_string_equal(RUN_FARFIELD("run", world_with(builds[i], "none", ""), "--ticks", "20").err, "");
    }
    static const char *const examples[] = {"games/race.json", "games/sandbox.json"};
    for (size_t i = 0; i < sizeof examples / sizeof examples[0]; i++) {
        process_result result = RUN_FARFIELD("check", built_file(examples[i]));
        assert_exit(result, 0);
        assert_string_equal(result.err, "");
    }
}

TEST(check_names_an_unlisted_member_with_its_struct_and_callback) {
    assert_named(check("debug", "member"), 2,
                 "the member \"ammo\" (offset 4) of the struct for the kind \"player\" in join");
    assert_named(check("stripped", "member"), 2,
                 "the member at offset 4 of the struct for the kind \"player\" in join");
    assert_named(check("debug", "hidden member"), 2, "the member \"hidden\" (offset 20)");
    assert_named(check("plain", "hidden member"), 2,
                 "the member at offset 20 of the struct for the scope \"world\" in tick");
    assert_named(check("debug", "none"), 0, "warning: the member \"ammo\"");
}

TEST(check_names_a_variable_allocated_state_and_a_crash) {
    assert_named(check("plain", "static"), 2, "ticks_seen\" in tick");
    assert_named(check("counted", "static"), 2, "ticks_seen\" in tick");
    assert_named(check("stripped", "static"), 2, "variable at 0x");
    assert_named(check("plain", "large"), 2, "\"large\" in or before");
    assert_named(check("plain", "remembered"), 2, "\"large\" in tick");
    assert_named(check("plain", "buffer"), 0, "warning: the game changed");
    assert_named(check("plain", "crash"), 2, "crashes (Aborted) when it is played");
    assert_named(check("plain", "allocated"), 2, "differed on tick 1");
}

TEST(run_and_serve_name_it_at_once_and_once_and_play_on) {
    const char *world_path = world_with("debug", "static", "");
    process_result ran = RUN_FARFIELD("run", world_path, "--ticks", "50");
    assert_named(ran, 0, "tick 1: the game changed");
    assert_null(strstr(strstr(ran.err, "ticks_seen") + 1, "ticks_seen"));

    live_server server = live_server_start(world_path, NULL, ARGUMENTS("--paused"));
    (void)live_post(&server, "/v1/step", "{\"ticks\": 1}");
    WAIT_UNTIL(strstr(scratch_read(server.child->err_path, NULL), "ticks_seen\" in tick"));
    (void)live_post(&server, "/v1/step", "{\"ticks\": 5}");
    (void)live_get(&server, "/healthz");
    (void)live_server_stop(&server);
}

static const char *play_and_crash(live_server *server) {
    (void)live_post(server, "/v1/step", "{\"ticks\": 10}");
    (void)live_post(server, "/v1/save", "{}");
    (void)live_post(server, "/v1/step", "{\"ticks\": 10}");
    (void)live_post(server, "/v1/game", "{}");
    (void)live_post(server, "/v1/save", "{}");
    (void)live_post(server, "/v1/step", "{\"ticks\": 10}");
    (void)live_post(server, "/v1/entities", "{\"position\": [9, 9, 9]}");
    const char *hash = answer_text(live_get(server, "/v1/status"), "hash");
    process_signal(server->child, SIGKILL);
    (void)process_wait(server->child);
    return hash;
}

TEST(a_game_that_keeps_a_variable_still_recovers_exactly_from_crash_after_crash) {
    const char *directory = scratch_path("crashing");
    const char *hash = NULL;
    for (int life = 0; life < 4; life++) {
        const char *world_path =
            world_with("plain", "static", life < 2 ? "" : "\"window\": {\"radius\": [1, 1]}, ");
        live_server server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
        if (hash) {
            assert_string_equal(answer_text(live_get(&server, "/v1/status"), "hash"), hash);
        }
        int ticks = 30 * life;
        assert_near(answer_number(live_get(&server, "/v1/status"), "tick"), ticks, 0);
        hash = play_and_crash(&server);
    }
}

static const char *world_rewinding(const char *kinds) {
    return world_with(
        "plain", "none",
        scratch_text("\"lag_compensation\": {\"kinds\": [%s]}, \"entities\": [{\"kind\": \"truck\"}], ",
                     kinds));
}

TEST(a_misspelt_kind_to_rewind_is_named_before_anything_runs) {
    assert_named(RUN_FARFIELD("run", world_rewinding("\"truck\", \"plyaer\""), "--ticks", "1"), 2,
                 "did you mean \"player\"?");
    assert_named(RUN_FARFIELD("serve", world_rewinding("\"Truck\""), "--data", scratch_path("data"), "--bind",
                              "127.0.0.1:0", "--admin", "127.0.0.1:0"),
                 2, "lag_compensation.kinds[0]");
    assert_named(RUN_FARFIELD("check", world_rewinding("\"gobblin\"")), 2, "did you mean \"goblin\"?");
    assert_named(RUN_FARFIELD("run", world_rewinding("\"truck\", \"trunk\""), "--ticks", "1"), 0,
                 "\"trunk\"");
    assert_string_equal(RUN_FARFIELD("run", world_rewinding("\"goblin\", \"truck\""), "--ticks", "1").err,
                        "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_correct_game_raises_no_alarm_however_it_is_built),
        cmocka_unit_test(check_names_an_unlisted_member_with_its_struct_and_callback),
        cmocka_unit_test(check_names_a_variable_allocated_state_and_a_crash),
        cmocka_unit_test(run_and_serve_name_it_at_once_and_once_and_play_on),
        cmocka_unit_test(a_game_that_keeps_a_variable_still_recovers_exactly_from_crash_after_crash),
        cmocka_unit_test(a_misspelt_kind_to_rewind_is_named_before_anything_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
