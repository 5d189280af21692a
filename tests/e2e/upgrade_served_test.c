// What a real server of release 0.1.0 wrote opens whole: it gives the answers which that server gave.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SERVED "tests/upgrade/0.1.0/served"

// The directories hold their game's module as it was built.
static const char *copy_kept_files(void) {
#ifndef __x86_64__
    skip();
#endif
    return copy_of_folder(SERVED);
}

static void assert_gives_answers(const live_server *server, const char *name) {
    const cJSON *answers = answer_parse(scratch_read(scratch_text(SERVED "/%s.answers.json", name), NULL));
    cJSON *game = cJSON_GetObjectItem(answers, "/v1/game");
    cJSON_DeleteItemFromObject(game, "module"); // the folder has moved
    assert_int_equal(cJSON_GetArraySize(answers), 8);
    for (const cJSON *wanted = answers->child; wanted; wanted = wanted->next) {
        http_reply found = live_request(server, "GET", wanted->string, NULL);
        if (!answer_holds(found.json, wanted)) {
            fail_msg("%s of %s gives %s", wanted->string, name, found.body);
        }
    }
}

// That release recorded no events, so these come from the play of the trace that it left open.
static void assert_gives_last_events(const live_server *server) {
    const char *published = scratch_read(SERVED "/crashed.events.jsonl", NULL);
    const char *last = published + strlen(published) - 1;
    while (last[-1] != '\n') {
        last--;
    }
    process *follower =
        process_start(ARGUMENTS("ctl", "--data", server->directory, "events", "--after", "0"));
    WAIT_UNTIL(strstr(scratch_read(follower->out_path, NULL), last));
    process_signal(follower, SIGTERM);
    const char *heard = process_wait(follower).out;
    assert_contains(published, strstr(heard, "{\"id\""));
}

// It also plays on, and all that it records from there replays.
static void assert_serves(const char *kept, const char *directory, const char *name,
                          const char *const *more) {
    const char *world_path = scratch_text("%s/world.json", kept);
    live_server server = live_server_start(world_path, directory, more);
    assert_gives_answers(&server, name);
    (void)live_server_stop(&server);

    server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    assert_gives_answers(&server, name);
    double tick = answer_number(live_get(&server, "/v1/status"), "tick");
    double dropped = answer_number(live_get(&server, "/v1/game"), "fields.dropped");
    (void)live_post(&server, "/v1/step", "{\"ticks\": 50}");
    assert_near(answer_number(live_get(&server, "/v1/game"), "fields.dropped"), dropped + 5, 0);
    (void)live_server_stop(&server);
    const cJSON *since =
        RUN_FARFIELD_JSON("replay", directory, "--from", scratch_text("%.0f", tick), "--json");
    assert_near(answer_number(since, "ticks_checked"), 50, 0);
}

TEST(the_clean_directory_is_resumed) {
    const char *kept = copy_kept_files();
    assert_serves(kept, scratch_text("%s/clean", kept), "clean", ARGUMENTS("--paused"));
}

// The physics of that release gave other results, so the server names two ways on.
static const char *refused_directory(const char *kept) {
    const char *directory = scratch_text("%s/crashed", kept);
    const char *refusal =
        live_server_refusal(getenv("FARFIELD"), scratch_text("%s/world.json", kept), directory, 3, NULL);
    assert_contains(refusal, "differ from tick 91");
    assert_contains(refusal, "--recover-with");
    assert_contains(refusal, "trace repair");
    // The heightmap has left its recorded path, and is then looked for beside the trace.
    for (const char *const *name = ARGUMENTS("ground.r16", "ground.r8"); *name; name++) {
        assert_int_equal(symlink(scratch_text("../%s", *name), scratch_text("%s/%s", directory, *name)), 0);
    }
    return directory;
}

// `make test-upgrade` builds that release from the repository's history, and names it.
TEST(the_crashed_directory_is_recovered_whole_with_its_own_release) {
    const char *older = getenv("OLDER_FARFIELD");
    if (!older) {
        skip();
    }
    const char *kept = copy_kept_files();
    const char *directory = refused_directory(kept);
    live_server server = live_server_start(scratch_text("%s/world.json", kept), directory,
                                           ARGUMENTS("--paused", "--recover-with", older));
    assert_gives_answers(&server, "crashed");
    assert_gives_last_events(&server);
    (void)live_server_stop(&server);
    assert_serves(kept, directory, "crashed", ARGUMENTS("--paused"));
}

TEST(the_crashed_directory_is_repaired_with_every_acknowledged_change) {
    const char *kept = copy_kept_files();
    const char *directory = refused_directory(kept);
    const char *repaired = scratch_path("repaired.trace");
    const cJSON *report =
        RUN_FARFIELD_JSON("trace", "repair", directory, "--out", repaired, "--trust", "--json");
    assert_near(answer_number(report, "tick"), 90, 0);
    assert_near(answer_number(report, "later_changes"), 3, 0);
    assert_near(answer_number(report, "later_changes_kept"), 3, 0);
    assert_int_equal(rename(repaired, scratch_text("%s/0000000002.trace", directory)), 0);

    live_server server =
        live_server_start(scratch_text("%s/world.json", kept), directory, ARGUMENTS("--paused"));
    assert_int_equal(live_request(&server, "GET", "/v1/entities/4", NULL).status, 404);
    assert_string_equal(answer_text(live_get(&server, "/v1/entities/16777220"), "name"), "lorry");
    assert_string_equal(answer_text(live_get(&server, "/v1/game"), "fields.takings"), "250");
    const char *voxels = "/v1/voxels?min=1000000000000006,-2,-30994&max=1000000000000012,6,-30988";
    const cJSON *answers = answer_parse(scratch_read(SERVED "/crashed.answers.json", NULL));
    assert_true(answer_holds(live_get(&server, voxels), cJSON_GetObjectItem(answers, voxels)));
    // The lost ticks gave ids up to 16777230, and the game's next ones are far above those.
    (void)live_post(&server, "/v1/step", "{\"ticks\": 50}");
    const cJSON *later = live_get(&server, "/v1/entities?cursor=16777220");
    assert_true(strtoull(answer_text(later, "items[0].id"), NULL, 10) > (uint64_t)1 << 40);
    (void)live_server_stop(&server);
}

TEST(a_directory_that_the_older_release_wrote_here_needs_no_trust_and_its_copy_does) {
    const char *older = getenv("OLDER_FARFIELD");
    if (!older) {
        skip();
    }
    const char *kept = copy_kept_files();
    live_server server =
        live_server_start_program(older, scratch_text("%s/world.json", kept), NULL, ARGUMENTS("--paused"));
    (void)live_server_stop(&server);
    process_result own =
        RUN_FARFIELD(scratch_text("XDG_STATE_HOME=%s", scratch_directory()), "replay", server.directory);
    assert_true(own.status == 0 || own.status == 3);
    process_result copied = RUN_FARFIELD(scratch_text("XDG_STATE_HOME=%s", scratch_directory()), "replay",
                                         scratch_text("%s/save/save.trace", kept));
    assert_exit(copied, 2);
    assert_contains(copied.err, "--trust");
}

TEST(a_backup_of_the_clean_directory_holds_its_ground) {
    const char *kept = copy_kept_files();
    const char *directory = scratch_text("%s/clean", kept);
    live_server server =
        live_server_start(scratch_text("%s/world.json", kept), directory, ARGUMENTS("--paused"));
    const char *backup = scratch_path("backup");
    assert_exit(RUN_FARFIELD("backup", directory, "--out", backup), 0);
    (void)live_server_stop(&server);
    assert_int_equal(rename(kept, scratch_path("gone")), 0);
    server = live_server_start(NULL, backup, ARGUMENTS("--paused"));
    assert_gives_answers(&server, "clean");
    (void)live_server_stop(&server);
}

TEST(the_save_starts_a_directory) {
    const char *kept = copy_kept_files();
    const char *directory = scratch_path("data");
    assert_exit(RUN_FARFIELD("check", scratch_text("%s/world.json", kept)), 0); // which names the module
    assert_exit(
        RUN_FARFIELD("trace", "branch", scratch_text("%s/save/save.trace", kept), "--data", directory), 0);
    assert_serves(kept, directory, "clean", ARGUMENTS("--paused"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clean_directory_is_resumed),
        cmocka_unit_test(the_crashed_directory_is_recovered_whole_with_its_own_release),
        cmocka_unit_test(the_crashed_directory_is_repaired_with_every_acknowledged_change),
        cmocka_unit_test(a_directory_that_the_older_release_wrote_here_needs_no_trust_and_its_copy_does),
        cmocka_unit_test(a_backup_of_the_clean_directory_holds_its_ground),
        cmocka_unit_test(the_save_starts_a_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
