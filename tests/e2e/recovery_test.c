// A server is killed, and a release with other physics comes to its directory. History is never rewritten.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define NEXT_RELEASE built_file("tests/next-release")
#define RUN_NEXT_RELEASE(...) process_wait(process_start_program(NEXT_RELEASE, ARGUMENTS(__VA_ARGS__)))

enum {
    LAMPS = 12
};

typedef struct {
    const char *world_path, *directory;
    const cJSON *entities, *game;
    const char *lamps[LAMPS];
    const char *removed_crate, *removed_post;
} crashed_yard;

static void step(const live_server *server, int ticks) {
    (void)live_post(server, "/v1/step", scratch_text("{\"ticks\": %d}", ticks));
}

static const char *remove_first(const live_server *server, const char *query) {
    const cJSON *found = live_get(server, scratch_text("/v1/entities?%s", query));
    const char *path = scratch_text("/v1/entities/%s", answer_text(found, "items[0].id"));
    assert_int_equal(live_request(server, "DELETE", path, NULL).status, 200);
    return path;
}

// The game empties slots and fills them again, so the lamps' ids depend on all the ticks before them.
static crashed_yard crash_a_yard(void) {
    crashed_yard yard = {
        scratch_file("world.json",
                     scratch_text("{\"terrain\": {\"type\": \"flat\"}, \"secret_seed\": \"4\", \"game\": "
                                  "{\"module\": \"%s\"}, \"entities\": "
                                  "[{\"name\": \"post\", \"motion\": \"static\", \"position\": [30, 1, 0]}]}",
                                  built_file("tests/modules/yard.so")))};
    live_server server = live_server_start(yard.world_path, NULL, ARGUMENTS("--paused"));
    step(&server, 400);
    (void)live_post(&server, "/v1/save", NULL);
    for (int i = 0; i < LAMPS; i++) {
        step(&server, 47);
        const char *lamp = scratch_text(
            "{\"name\": \"lamp %d\", \"motion\": \"static\", \"position\": [%d, 1, 40]}", i, 3 * i);
        yard.lamps[i] = answer_text(live_post(&server, "/v1/entities", lamp), "id");
    }
    yard.removed_post = remove_first(&server, "name=post");
    step(&server, 1);
    yard.removed_crate = remove_first(&server, "kind=crate&near=0,7,0&radius=6");
    (void)live_post(&server, "/v1/game", "{\"pay\": 70}");
    yard.entities = live_get(&server, "/v1/entities");
    yard.game = live_get(&server, "/v1/game");
    yard.directory = server.directory;
    live_server_kill(&server);
    return yard;
}

static const char *kept_program(const char *directory) {
    glob_t found;
    assert_int_equal(glob(scratch_text("%s/program-*", directory), 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    const char *path = scratch_text("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static const char *assert_resumes_exactly(const crashed_yard *yard, const char *const *more) {
    live_server server = live_server_start_program(NEXT_RELEASE, yard->world_path, yard->directory, more);
    assert_true(cJSON_Compare(live_get(&server, "/v1/entities"), yard->entities, true));
    assert_true(cJSON_Compare(live_get(&server, "/v1/game"), yard->game, true));
    step(&server, 30);
    return live_server_stop(&server).err;
}

TEST(the_kept_program_closes_the_trace_and_is_then_replaced) {
    crashed_yard yard = crash_a_yard();
    const char *older = kept_program(yard.directory);
    assert_contains(assert_resumes_exactly(&yard, ARGUMENTS("--paused")),
                    "closed by the program that wrote it");
    assert_string_not_equal(kept_program(yard.directory), older);
    assert_false(path_exists(scratch_text("%s/closed.partial", yard.directory)));
    assert_exit(RUN_FARFIELD("replay", scratch_text("%s/0000000002.trace", yard.directory)), 0);
    assert_exit(RUN_NEXT_RELEASE("replay", scratch_text("%s/0000000003.trace", yard.directory)), 0);
    process_result whole = RUN_NEXT_RELEASE("replay", yard.directory, "--json");
    assert_exit(whole, 3);
    assert_near(answer_number(answer_parse(whole.out), "tick"), answer_number(yard.game, "tick") + 30, 0);
}

TEST(without_it_nothing_is_touched_until_the_older_program_is_named) {
    crashed_yard yard = crash_a_yard();
    scratch_write(kept_program(yard.directory), "spoilt", 6);
    assert_contains(live_server_refusal(NEXT_RELEASE, yard.world_path, yard.directory, 3, NULL),
                    "is damaged");
    assert_int_equal(remove(kept_program(yard.directory)), 0);
    const char *said = live_server_refusal(NEXT_RELEASE, yard.world_path, yard.directory, 3, NULL);
    assert_contains(said, "differ from tick 401");
    assert_contains(said, "--recover-with");
    assert_contains(said, "trace repair");

    for (const char *const *wrong = ARGUMENTS(NEXT_RELEASE, "/no/such/program", "/bin/false", "/bin/true");
         *wrong; wrong++) {
        said = live_server_refusal(NEXT_RELEASE, yard.world_path, yard.directory, 2,
                                   ARGUMENTS("--recover-with", *wrong));
        assert_contains(said, "--recover-with: ");
    }
    (void)assert_resumes_exactly(&yard, ARGUMENTS("--paused", "--recover-with", getenv("FARFIELD")));
}

TEST(no_tool_stores_ticks_that_it_could_not_check) {
    crashed_yard yard = crash_a_yard();
    const char *out = scratch_path("out");
    assert_exit(RUN_NEXT_RELEASE("trace", "branch", yard.directory, "--data", out), 3);
    assert_exit(RUN_NEXT_RELEASE("trace", "cut", yard.directory, "--out", out), 3);
    assert_exit(
        RUN_NEXT_RELEASE("trace", "cut", yard.directory, "--from", "500", "--to", "500", "--out", out), 3);
    assert_false(path_exists(out));
    assert_exit(RUN_NEXT_RELEASE("trace", "branch", yard.directory, "--at", "400", "--data", out), 0);
}

static void assert_holds_every_change(const crashed_yard *yard, const char *directory) {
    live_server server =
        live_server_start_program(NEXT_RELEASE, yard->world_path, directory, ARGUMENTS("--paused"));
    assert_near(answer_number(live_get(&server, "/v1/status"), "tick"), 400, 0);
    assert_string_equal(answer_text(live_get(&server, "/v1/game"), "fields.takings"), "70");
    for (int round = 0; round < 80; round++) {
        assert_int_equal(live_request(&server, "GET", yard->removed_post, NULL).status, 404);
        assert_int_equal(live_request(&server, "GET", yard->removed_crate, NULL).status, 404);
        step(&server, 10);
    }
    for (int i = 0; i < LAMPS; i++) {
        const cJSON *lamp = live_get(&server, scratch_text("/v1/entities/%s", yard->lamps[i]));
        assert_string_equal(answer_text(lamp, "name"), scratch_text("lamp %d", i));
    }
    (void)live_server_stop(&server);
}

TEST(a_repair_keeps_the_last_tick_that_matched_and_every_change_under_its_own_id) {
    crashed_yard yard = crash_a_yard();
    // The game took ids between theirs, in ticks that the repair loses.
    assert_true(strtoull(yard.lamps[LAMPS - 1], NULL, 10) - strtoull(yard.lamps[0], NULL, 10) > LAMPS);
    const char *repaired = scratch_path("repaired.trace");
    const cJSON *report =
        process_json(RUN_NEXT_RELEASE("trace", "repair", yard.directory, "--out", repaired, "--json"));
    assert_true(answer_bool(report, "diverged"));
    assert_near(answer_number(report, "tick"), 400, 0);
    assert_near(answer_number(report, "later_changes_kept"), LAMPS + 3, 0);

    const char *branch = scratch_path("branch");
    assert_exit(RUN_NEXT_RELEASE("trace", "branch", repaired, "--data", branch), 0);
    assert_holds_every_change(&yard, branch);

    assert_int_equal(rename(repaired, scratch_text("%s/0000000002.trace", yard.directory)), 0);
    assert_holds_every_change(&yard, yard.directory);
    process_result whole = RUN_NEXT_RELEASE("replay", yard.directory, "--json");
    assert_exit(whole, 3);
    assert_near(answer_number(answer_parse(whole.out), "tick"), 1200, 0);
}

TEST(a_trace_whose_hashes_all_match_needs_no_other_program) {
    const char *weightless =
        scratch_file("world.json", "{\"gravity\": [0, 0, 0], \"entities\": [{\"velocity\": [1, 0, 0]}]}");
    live_server server = live_server_start(weightless, NULL, ARGUMENTS("--paused"));
    step(&server, 90);
    const cJSON *entities = live_get(&server, "/v1/entities");
    live_server_kill(&server);
    assert_int_equal(remove(kept_program(server.directory)), 0);
    server = live_server_start_program(NEXT_RELEASE, weightless, server.directory, ARGUMENTS("--paused"));
    assert_true(cJSON_Compare(live_get(&server, "/v1/entities"), entities, true));
    assert_contains(live_server_stop(&server).err, "every recovered tick has its recorded hash");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kept_program_closes_the_trace_and_is_then_replaced),
        cmocka_unit_test(without_it_nothing_is_touched_until_the_older_program_is_named),
        cmocka_unit_test(no_tool_stores_ticks_that_it_could_not_check),
        cmocka_unit_test(a_repair_keeps_the_last_tick_that_matched_and_every_change_under_its_own_id),
        cmocka_unit_test(a_trace_whose_hashes_all_match_needs_no_other_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
