// Programs and modules that were written for release 0.1.0, against today's server. rules.mk builds them.
#include "common/base/memory.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#define ADVICE "update the client library to 0.2.0 or later (a program needs only the new library"

// Each program is built twice, against today's headers and against its own. The library is chosen as it
// starts.
static const char *const BUILDS[] = {"recompiled", "original"};

static const char *older_file(const char *name) {
    return built_file(scratch_text("older/build/%s", name));
}

static const char *library_in(const char *folder) {
    return scratch_text("LD_LIBRARY_PATH=%s", folder);
}

static live_server serve_flat_ground(void) {
    const char *world = "{\"origin\": [31000, 0, 0], \"terrain\": {\"type\": \"flat\"},"
                        " \"player\": {\"position\": [0, 1, 0], \"spread\": 20}}";
    return live_server_start(scratch_file("world.json", world), NULL, NULL);
}

static process *start_walk(const live_server *server, size_t build, const char *library_folder) {
    const char *token = scratch_path(scratch_text("%s.token", BUILDS[build]));
    const char *client_id = scratch_text("%zu", build + 1);
    assert_exit(RUN_FARFIELD("token", "--data", server->directory, "--client-id", client_id, "--out", token),
                0);
    return process_start_program(built_file(scratch_text("%s-walk", BUILDS[build])),
                                 ARGUMENTS(library_in(library_folder), token));
}

TEST(the_older_library_and_its_bots_are_turned_away_and_told_what_to_do) {
    live_server server = serve_flat_ground();
    process_result walk = process_wait(start_walk(&server, 1, older_file("")));
    assert_exit(walk, 1);
    assert_contains(walk.out,
                    "other_protocol: the server speaks protocol 2 and the client protocol 1; " ADVICE);

    // They would outlast the test's patience if they were not all turned away.
    process_result bots = process_wait(
        process_start_program(older_file("farfield"), ARGUMENTS("bots", "--data", server.directory, "--count",
                                                                "3", "--seconds", "1000")));
    assert_exit(bots, 1);
    assert_contains(scratch_text("%s%s", bots.out, bots.err), ADVICE);
    assert_contains(bots.out, "0 of 3 bots connected");
    (void)live_server_stop(&server);
}

TEST(the_client_in_the_older_manual_plays_with_todays_library) {
    live_server server = serve_flat_ground();
    process *walks[] = {start_walk(&server, 0, built_file("")), start_walk(&server, 1, built_file(""))};
    for (size_t i = 0; i < COUNT_OF(walks); i++) {
        process_result result = process_wait(walks[i]);
        assert_exit(result, 0);
        assert_contains(result.out, "; 405 chunks");
        assert_contains(result.out, " at 0.000 -2.000 -5.000");
        assert_contains(result.out, "  ground 2.");
    }
    (void)live_server_stop(&server);
}

static process *start_bots(const live_server *server, size_t build, const char *game) {
    return process_start_program(built_file(scratch_text("%s-%s-bots", BUILDS[build], game)),
                                 ARGUMENTS(library_in(built_file("")), "--data", server->directory, "--count",
                                           "1", "--first-id", scratch_text("%zu", build + 1)));
}

static double player_field(const live_server *server, size_t build, const char *name) {
    http_reply reply = live_request(server, "GET", scratch_text("/v1/players/%zu", build + 1), NULL);
    return reply.status == 200 ? answer_number(reply.json, scratch_text("fields.%s", name)) : 0;
}

static void stop_and_replay(live_server *server, process *const bots[2]) {
    for (size_t i = 0; i < COUNT_OF(BUILDS); i++) {
        process_signal(bots[i], SIGTERM);
        process_result result = process_wait(bots[i]);
        assert_exit(result, 0);
        assert_contains(result.out, scratch_text("bot %zu:", i + 1)); // its scores, if it is still connected
    }
    (void)live_server_stop(server);
    assert_true(answer_number(RUN_FARFIELD_JSON("replay", server->directory, "--json"), "ticks_checked") > 0);
}

TEST(the_older_sandbox_is_served_and_its_bots_dig) {
    live_server server = live_server_start(older_file("games/sandbox.json"), NULL, NULL);
    process *bots[] = {start_bots(&server, 0, "sandbox"), start_bots(&server, 1, "sandbox")};
    WAIT_UNTIL(player_field(&server, 0, "dug") > 0 && player_field(&server, 1, "dug") > 0);
    stop_and_replay(&server, bots);
}

static bool both_cars_drive(const live_server *server) {
    const cJSON *cars = live_get(server, "/v1/entities?kind=car");
    size_t driving = 0;
    for (size_t i = 0; i < answer_count(cars, "items"); i++) {
        driving += hypot(answer_number(cars, scratch_text("items[%zu].velocity[0]", i)),
                         answer_number(cars, scratch_text("items[%zu].velocity[2]", i))) > 2;
    }
    return driving == 2;
}

TEST(the_older_race_is_served_and_its_bots_drive) {
    const char *shipped = scratch_read(older_file("games/race.json"), NULL);
    const char *module = strstr(shipped, "\"race.so\"");
    const char *world = scratch_text(
        "%.*s\"%s\", \"settings\": {\"min_racers\": 2, \"lobby_seconds\": 0, \"countdown_seconds\": 0.2}%s",
        (int)(module - shipped), shipped, older_file("games/race.so"), strchr(module, '}') + 1);
    live_server server = live_server_start(scratch_file("race.json", world), NULL, NULL);
    process *bots[] = {start_bots(&server, 0, "race"), start_bots(&server, 1, "race")};
    WAIT_UNTIL(both_cars_drive(&server));
    stop_and_replay(&server, bots);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_older_library_and_its_bots_are_turned_away_and_told_what_to_do),
        cmocka_unit_test(the_client_in_the_older_manual_plays_with_todays_library),
        cmocka_unit_test(the_older_sandbox_is_served_and_its_bots_dig),
        cmocka_unit_test(the_older_race_is_served_and_its_bots_drive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
