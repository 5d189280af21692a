// The example games, played by their bots against the real server, and `farfield new`.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char *built(const char *name) {
    const char *program = getenv("FARFIELD");
    program = program ? program : "build/farfield";
    return scratch_text("%.*s%s", (int)(strlen(program) - strlen("farfield")), program, name);
}

static const char *module_of(const char *game) {
    return scratch_keep(realpath(built(scratch_text("games/%s.so", game)), NULL), free);
}

static process *start_bots(const char *game, const live_server *server, const char *count,
                           const char *first_id) {
    return process_start_program(
        built(scratch_text("farfield-%s-bots", game)),
        ARGUMENTS("--data", server->directory, "--count", count, "--first-id", first_id));
}

static process_result stop(process *child) {
    process_signal(child, SIGTERM);
    return process_wait(child);
}

static void stop_and_replay(live_server *server) {
    live_server_stop(server);
    const cJSON *replay = RUN_FARFIELD_JSON("replay", server->directory, "--check-restore", "--json");
    assert_true(answer_number(replay, "ticks_checked") > 0);
}

static double world_field(const live_server *server, const char *name) {
    return answer_number(live_get(server, "/v1/game"), scratch_text("fields.%s", name));
}

static double players_total(const live_server *server, const char *name) {
    const cJSON *players = live_get(server, "/v1/players");
    double total = 0;
    for (size_t i = 0; i < answer_count(players, "items"); i++) {
        total += answer_number(players, scratch_text("items[%zu].fields.%s", i, name));
    }
    return total;
}

static bool has_avatar(const live_server *server, const char *client) {
    return cJSON_IsString(answer_find(live_get(server, scratch_text("/v1/players/%s", client)), "entity"));
}

#define GATE(x, z, rotation)                                                                                 \
    "{\"kind\": \"gate\", \"motion\": \"static\", \"sensor\": true, \"position\": [" #x ", 3, " #z "], "     \
    "\"rotation\": " rotation ", \"shape\": {\"type\": \"box\", \"half_extents\": [6, 3, 1]}}"

// One lap of a circle of 10 m, at a tick rate that keeps the replay short.
static const char *short_race(void) {
    return scratch_file(
        "race.json",
        scratch_text(
            "{\"origin\": [31000, 0, 0], \"tick_rate\": 30, \"terrain\": {\"type\": \"flat\"}, \"window\": "
            "{\"radius\": [2, 2]},"
            "\"player\": {\"kind\": \"car\", \"vehicle\": {\"acceleration\": 14, \"grip\": 2}},"
            "\"game\": {\"module\": \"%s\", \"settings\": {\"laps\": 1, \"min_racers\": 2, "
            "\"lobby_seconds\": 0,"
            "\"countdown_seconds\": 0.2, \"results_seconds\": 1000}}, \"entities\": [%s, %s, %s, %s]}",
            module_of("race"), GATE(0, 0, "[0, 0, 0, 1]"), GATE(-10, -10, "[0, 1, 0, 1]"),
            GATE(-20, 0, "[0, 1, 0, 0]"), GATE(-10, 10, "[0, -1, 0, 1]")));
}

TEST(bots_finish_a_race_while_a_latecomer_watches) {
    live_server server = live_server_start(short_race(), NULL, NULL);
    process *events = process_start(ARGUMENTS("ctl", "--data", server.directory, "events", "--after", "0"));
    process *racers = start_bots("race", &server, "2", "1");
    WAIT_UNTIL(world_field(&server, "phase") >= 2);
    process *latecomer = start_bots("race", &server, "1", "9");
    WAIT_UNTIL(answer_bool(live_get(&server, "/v1/players/9"), "present"));
    assert_false(has_avatar(&server, "9"));

    WAIT_UNTIL(strchr(scratch_read(racers->out_path, NULL), '\n'));
    const cJSON *results = answer_parse(scratch_read(racers->out_path, NULL));
    assert_int_equal(answer_count(results, "standings"), 2);
    double winning_ms = answer_number(results, "standings[0].finish_ms");
    assert_true(winning_ms > 1000 && winning_ms <= answer_number(results, "standings[1].finish_ms"));
    WAIT_UNTIL(strstr(scratch_read(events->out_path, NULL), "finish_ms"));
    stop(events);
    assert_exit(stop(racers), 0);
    stop(latecomer);

    const cJSON *winner =
        live_get(&server, scratch_text("/v1/players/%s", answer_text(results, "standings[0].player")));
    assert_true(answer_number(winner, "fields.best_lap_ms") == winning_ms);
    assert_true(answer_number(winner, "fields.wins") == 1);
    assert_true(players_total(&server, "wins") == 1 && players_total(&server, "laps_driven") == 2);
    stop_and_replay(&server);
}

TEST(bots_dig_build_shoot_and_come_back_from_the_dead) {
    const char *shipped = scratch_read(built("games/sandbox.json"), NULL);
    const char *from = strstr(shipped, "\"sandbox.so\"");
    const char *world =
        scratch_text("%.*s\"%s\", \"settings\": {\"respawn_seconds\": 0.2}%s", (int)(from - shipped), shipped,
                     module_of("sandbox"), strchr(from, '}') + 1);
    live_server server = live_server_start(scratch_file("sandbox.json", world), NULL, NULL);
    process *bots = start_bots("sandbox", &server, "5", "1");
    WAIT_UNTIL(players_total(&server, "built") > 0 && players_total(&server, "deaths") > 0);
    WAIT_UNTIL(answer_count(live_get(&server, "/v1/entities?kind=player"), "items") == 5);
    WAIT_UNTIL(answer_count(live_get(&server, "/v1/entities?kind=enemy"), "items") > 0);
    assert_exit(stop(bots), 0);

    // Nobody is left to keep a chunk active.
    WAIT_UNTIL(answer_count(live_get(&server, "/v1/entities"), "items") == 0);
    assert_true(players_total(&server, "dug") ==
                players_total(&server, "built") + players_total(&server, "blocks"));
    assert_true(players_total(&server, "hits") >= 2 * players_total(&server, "kills"));
    assert_true(players_total(&server, "hits") > 0);
    stop_and_replay(&server);
}

TEST(enemies_hunt_down_a_player_who_stands_still) {
    const char *join =
        scratch_file("join.jsonl", "{\"tick\": 0, \"type\": \"join\", \"client_id\": \"1\"}\n");
    const char *events = scratch_path("events.jsonl");
    RUN_FARFIELD_JSON("run", built("games/sandbox.json"), "--ticks", "1200", "--commands", join, "--events",
                      events, "--json");
    assert_contains(scratch_read(events, NULL), "\"death\"");
}

TEST(wandering_bots_can_join_both_worlds) {
    const char *const worlds[] = {"games/race.json", "games/sandbox.json"};
    for (size_t i = 0; i < 2; i++) {
        live_server server = live_server_start(built(worlds[i]), NULL, NULL);
        process *bots = process_start(
            ARGUMENTS("bots", "--data", server.directory, "--count", "3", "--seconds", "100", "--json"));
        WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "clients") == 3);
        double joined = answer_number(live_get(&server, "/v1/status"), "tick");
        WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "tick") > joined + 20);
        assert_true(answer_number(process_json(stop(bots)), "snapshots") > 0);
        stop_and_replay(&server);
    }
}

TEST(a_new_game_goes_only_into_an_empty_directory) {
    const char *directory = scratch_path("studio/my game");
    const cJSON *written = RUN_FARFIELD_JSON("new", directory, "--json");
    const char *source = scratch_text("%s/%s", directory, answer_text(written, "files[0]"));
    assert_contains(scratch_read(source, NULL), "far_game_entry");
    assert_contains(scratch_read(scratch_text("%s/Makefile", directory), NULL), "-ffp-contract=off");

    scratch_write(source, "mine", 4);
    process_result again = RUN_FARFIELD("new", directory);
    assert_exit(again, 2);
    assert_contains(again.err, "is not empty");
    assert_exit(RUN_FARFIELD("new", source), 2);
    assert_string_equal(scratch_read(source, NULL), "mine");
    assert_exit(RUN_FARFIELD("new", scratch_directory()), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bots_finish_a_race_while_a_latecomer_watches),
        cmocka_unit_test(bots_dig_build_shoot_and_come_back_from_the_dead),
        cmocka_unit_test(enemies_hunt_down_a_player_who_stands_still),
        cmocka_unit_test(wandering_bots_can_join_both_worlds),
        cmocka_unit_test(a_new_game_goes_only_into_an_empty_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
