// Game modules in the real program: loading, traces, upgrades, the admin API, cheats, crashes and hangs.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    DIAL_BASE = 1 << 25
};

typedef struct {
    const char *world, *module;
} game_files;

static void install(const game_files *files, const char *variant) {
    const char *program = getenv("FARFIELD");
    assert_non_null(program);
    size_t size = 0;
    int folder = (int)(strlen(program) - strlen("farfield"));
    const char *image =
        scratch_read(scratch_text("%.*stests/modules/%s.so", folder, program, variant), &size);
    scratch_write(files->module, image, size);
}

static game_files make_game(const char *settings) {
    const char *folder = scratch_directory();
    game_files files = {scratch_text("%s/world.json", folder), scratch_text("%s/game.so", folder)};
    const char *text = scratch_text(
        "{\"game\": {\"module\": \"game.so\", \"settings\": %s}, \"server\": {\"hang_seconds\": %d},"
        " \"entities\": [{\"name\": \"meter\", \"kind\": \"dial\", \"motion\": \"static\"}]}",
        settings, strstr(settings, "hang_at") ? 1 : PATIENCE_SECONDS);
    scratch_write(files.world, text, strlen(text));
    install(&files, "tally");
    return files;
}

static const char *record(const game_files *files, const char *ticks) {
    const char *trace = scratch_path("run.trace");
    assert_exit(RUN_FARFIELD("run", files->world, "--ticks", ticks, "--trace", trace), 0);
    return trace;
}

static void assert_refused(process_result result, const char *words) {
    assert_exit(result, 2);
    assert_contains(result.err, words);
}

static void kill_server(live_server *server) {
    process_signal(server->child, SIGKILL);
    (void)process_wait(server->child);
}

static size_t count_module_copies(const char *directory) {
    glob_t found = {0};
    (void)glob(scratch_text("%s/module-*.so", directory), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(a_module_that_cannot_be_used_is_refused_with_the_cause) {
    game_files files = make_game("{}");
    assert_string_equal(answer_text(RUN_FARFIELD_JSON("check", files.world, "--json"), "game.build"),
                        "first");
    size_t size = 0;
    const char *image = scratch_read(files.module, &size);
    scratch_write(files.module, image, 2000);
    assert_refused(RUN_FARFIELD("check", files.world), "cut short");
    scratch_write(files.module, "text", 4);
    assert_refused(RUN_FARFIELD("check", files.world), "not a shared library");
    install(&files, "tally-newer");
    assert_refused(RUN_FARFIELD("check", files.world), "newer");
    assert_int_equal(unlink(files.module), 0);
    const char *directory = scratch_path("data");
    process_result result = RUN_FARFIELD("serve", files.world, "--data", directory);
    assert_refused(result, "game.so is missing");
    assert_contains(result.err, "world.json:1:");
    assert_false(path_exists(directory));
}

TEST(a_trace_finds_its_module_and_takes_another_only_on_purpose) {
    game_files files = make_game("{}");
    const char *trace = record(&files, "20");
    assert_int_equal(
        answer_number(RUN_FARFIELD_JSON("replay", trace, "--check-restore", "--json"), "ticks_checked"), 20);
    assert_string_equal(answer_text(RUN_FARFIELD_JSON("trace", "info", trace, "--json"), "game.id"), "tally");
    assert_exit(RUN_FARFIELD("replay", trace, "--module", files.module), 0);
    install(&files, "tally-patched");
    const char *cut = scratch_path("cut.trace");
    const char *repaired = scratch_path("repaired.trace");
    assert_contains(RUN_FARFIELD("trace", "cut", trace, "--from", "5", "--out", cut).err, "module-");
    assert_exit(RUN_FARFIELD("trace", "repair", cut, "--out", repaired), 0);
    assert_int_equal(answer_number(RUN_FARFIELD_JSON("replay", repaired, "--json"), "ticks_checked"), 15);

    size_t size = 0;
    const char *bytes = scratch_read(trace, &size);
    trace = scratch_path("alone.trace");
    scratch_write(trace, bytes, size);
    assert_refused(RUN_FARFIELD("replay", trace), "differs from the one that the trace names");

    const char *dump = scratch_path("fixed.jsonl");
    process_result result = RUN_FARFIELD("replay", trace, "--module", files.module, "--dump", dump);
    assert_exit(result, 1);
    assert_contains(result.err, "diverged at tick");
    assert_int_equal(answer_number(answer_parse(scratch_read(dump, NULL)), "fields.count"),
                     DIAL_BASE + 2 * 19);
    assert_int_equal(unlink(files.module), 0);
    assert_refused(RUN_FARFIELD("replay", trace), "is missing");
}

TEST(diff_looks_at_what_a_game_did_and_not_at_where_or_how_its_module_was_built) {
    game_files here = make_game("{}");
    game_files there = make_game("{}");
    const char *trace = record(&here, "5");
    assert_exit(RUN_FARFIELD("diff", trace, record(&there, "5")), 0);

    size_t size = 0;
    const char *image = scratch_read(there.module, &size);
    scratch_write(there.module, image, size + 1); // with the terminator that scratch_read adds
    const char *rebuilt = record(&there, "5");
    assert_true(answer_bool(RUN_FARFIELD_JSON("diff", trace, rebuilt, "--json"), "modules_differ"));

    const char *bytes = scratch_read(rebuilt, &size);
    const char *alone = scratch_path("alone.trace");
    scratch_write(alone, bytes, size);
    assert_int_equal(unlink(there.module), 0);
    assert_refused(RUN_FARFIELD("diff", trace, alone), "is missing");
    assert_exit(RUN_FARFIELD("diff", trace, alone, "--module", here.module), 0);

    there = make_game("{\"unused\": 1}");
    assert_contains(RUN_FARFIELD("diff", trace, record(&there, "5")).out, "\"game.settings\" differs");
}

TEST(recovery_runs_the_old_module_and_then_hands_over_to_the_new) {
    game_files files = make_game("{}");
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--paused"));
    live_post(&server, "/v1/step", "{\"ticks\": 5}");
    install(&files, "tally-patched"); // written in place, under the running server
    live_post(&server, "/v1/step", "{\"ticks\": 5}");
    kill_server(&server);

    server = live_server_start(files.world, server.directory, ARGUMENTS("--paused"));
    assert_int_equal(answer_number(live_get(&server, "/v1/entities/1"), "fields.count"), DIAL_BASE + 9);
    const char *hash = answer_text(live_post(&server, "/v1/step", NULL), "hash");
    const cJSON *game = live_get(&server, "/v1/game");
    assert_string_equal(answer_text(game, "build"), "second");
    assert_string_equal(answer_text(game, "fields.from"), "first");
    assert_int_equal(answer_number(game, "fields.ticks"), 11);
    live_server_stop(&server);
    assert_int_equal(unlink(files.module), 0);
    const cJSON *replayed = RUN_FARFIELD_JSON("replay", server.directory, "--check-restore", "--json");
    assert_string_equal(answer_text(replayed, "hash"), hash);
    assert_int_equal(answer_number(replayed, "ticks_checked"), 11);

    assert_int_equal(count_module_copies(server.directory), 2);
    assert_int_equal(unlink(scratch_text("%s/0000000001.trace", server.directory)), 0);
    install(&files, "tally-patched");
    server = live_server_start(files.world, server.directory, ARGUMENTS("--paused"));
    assert_int_equal(count_module_copies(server.directory), 1);
    live_server_stop(&server);
}

TEST(commands_are_answered_kept_and_shown_in_fields) {
    game_files files = make_game("{}");
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--paused"));
    const char *long_command = scratch_text("{\"note\": \"%0900d\", /* in several pieces */ \"add\": 7,}", 0);
    assert_true(answer_bool(live_post(&server, "/v1/game", long_command), "answer.added"));
    assert_exit(RUN_FARFIELD("ctl", "--data", server.directory, "game", "{\"add\": 9}"), 0);
    http_reply reply = live_request(&server, "POST", "/v1/game", "{}");
    assert_int_equal(reply.status, 422);
    assert_string_equal(answer_text(reply.json, "answer"), "add something");
    assert_int_equal(live_request(&server, "POST", "/v1/game", scratch_text("\"%070000d\"", 0)).status, 413);
    assert_int_equal(live_request(&server, "POST", "/v1/game", NULL).status, 400);
    WAIT_UNTIL(strstr(scratch_read(server.child->err_path, NULL), "game: begun\\u000a%s\\u001b[2J\n"));
    kill_server(&server);

    server = live_server_start(files.world, server.directory, ARGUMENTS("--paused"));
    assert_string_equal(answer_text(live_get(&server, "/v1/game"), "fields.total"), "16");
    assert_int_equal(answer_number(live_get(&server, "/v1/chunks/7,0,-1"), "fields.count"), 1);
    assert_int_equal(answer_number(live_get(&server, "/v1/players/9"), "fields.count"), 1);
    assert_string_equal(answer_text(live_get(&server, "/v1/players?limit=1"), "next"), "9");
    assert_string_equal(answer_text(live_get(&server, "/v1/players?cursor=9"), "items[0].id"), "9");
    assert_string_equal(answer_text(live_get(&server, "/v1/fields"), "items[1].sent_to"), "no_one");
    assert_null(strstr(live_server_stop(&server).err, "begun"));

    const char *script =
        scratch_file("commands.jsonl", RUN_FARFIELD("trace", "export", server.directory).out);
    const char *fields = scratch_path("fields.jsonl");
    assert_exit(RUN_FARFIELD("run", files.world, "--ticks", "0", "--commands", script, "--fields", fields),
                0);
    assert_contains(scratch_read(fields, NULL), "\"total\":\"16\"");
    assert_contains(scratch_read(fields, NULL),
                    "{\"scope\":\"player\",\"id\":\"7\",\"fields\":{\"count\":1}}");
    const char *saves[] = {scratch_path("a.save"), scratch_path("b.save")};
    for (size_t i = 0; i < 2; i++) {
        const char *trace = scratch_path("run.trace");
        script = i ? scratch_file("none.jsonl", "") : script;
        assert_exit(RUN_FARFIELD("run", files.world, "--ticks", "1", "--commands", script, "--trace", trace),
                    0);
        assert_exit(RUN_FARFIELD("trace", "cut", trace, "--from", "1", "--out", saves[i]), 0);
    }
    assert_contains(RUN_FARFIELD("diff", saves[0], saves[1]).out, "world.fields.total");
}

static void assert_cheat_is_named(const char *trace, int tick) {
    process_result result = RUN_FARFIELD("replay", trace, "--check-restore", "--json");
    assert_exit(result, 1);
    assert_contains(result.err, "static variable or a clock");
    const cJSON *found = answer_parse(result.out);
    assert_int_equal(answer_number(found, "tick"), tick);
    assert_string_equal(answer_text(found, "name"), "meter");
    assert_string_equal(answer_text(found, "field"), "fields.count");
}

TEST(check_restore_names_what_a_static_variable_changes) {
    game_files files = make_game("{\"static\": true}");
    const char *trace = record(&files, "10");
    assert_exit(RUN_FARFIELD("replay", trace), 0);
    assert_cheat_is_named(trace, 2);
}

TEST(check_restore_names_what_a_clock_changes) {
    game_files files = make_game("{\"clock_at\": 6}");
    const char *trace = record(&files, "10");
    time_t recorded = time(NULL);
    WAIT_UNTIL(time(NULL) != recorded);
    assert_cheat_is_named(trace, 6);
}

static live_server fail_and_restart(const game_files *files, const char *path, const char *body,
                                    const char *last_words) {
    live_server server = live_server_start(files->world, NULL, ARGUMENTS("--paused"));
    live_post(&server, "/v1/game", "{\"add\": 5}");
    assert_int_equal(live_request(&server, "POST", path, body).status, 0);
    process_result death = process_wait(server.child);
    assert_int_not_equal(death.status, 0);
    assert_contains(death.err, last_words);
    server = live_server_start(files->world, server.directory, NULL);
    assert_string_equal(answer_text(live_get(&server, "/v1/game"), "fields.total"), "5");
    return server;
}

static void assert_paused_before(const live_server *server, int tick, const char *words) {
    const cJSON *status = live_get(server, "/v1/status");
    assert_true(answer_bool(status, "paused"));
    assert_int_equal(answer_number(status, "tick"), tick - 1);
    assert_contains(answer_text(status, "fault"), words);
    http_reply health = live_request(server, "GET", "/healthz", NULL);
    assert_int_equal(health.status, 503);
    assert_contains(health.body, scratch_text("in tick %d", tick));
    WAIT_UNTIL(strstr(scratch_read(server->child->err_path, NULL), words));
}

TEST(a_crash_is_reproduced_and_the_server_waits_for_a_mended_module) {
    game_files files = make_game("{\"crash_at\": 8}");
    live_server server =
        fail_and_restart(&files, "/v1/step", "{\"ticks\": 20}", "crashed in its \"tick\" callback");
    assert_paused_before(&server, 8, "the game module crashes");
    live_server_stop(&server);
    process_result again = RUN_FARFIELD("replay", scratch_text("%s/0000000001.trace", server.directory));
    assert_int_not_equal(again.status, 0);
    assert_contains(again.err, "crashed in its \"tick\" callback");

    install(&files, "tally-patched");
    server = live_server_start(files.world, server.directory, NULL);
    WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "tick") > 8);
    assert_int_equal(live_request(&server, "GET", "/healthz", NULL).status, 200);
    live_server_stop(&server);
    assert_exit(RUN_FARFIELD("replay", server.directory), 0);
}

TEST(a_game_that_calls_exit_does_not_pass_for_success) {
    game_files files = make_game("{\"exit_at\": 3}");
    process_result result = RUN_FARFIELD("run", files.world, "--ticks", "5");
    assert_exit(result, 1);
    assert_contains(result.err, "\"tick\" callback");

    files = make_game("{\"crash_at\": 3}");
    install(&files, "tally-patched");
    const char *trace = record(&files, "5");
    install(&files, "tally");
    result = RUN_FARFIELD("diff", trace, trace, "--module", files.module);
    assert_contains(result.err, "crashed in its \"tick\" callback");
}

TEST(a_hang_ends_the_server_and_the_next_comes_up_paused) {
    game_files files = make_game("{\"hang_at\": 4}");
    live_server server =
        fail_and_restart(&files, "/v1/step", "{\"ticks\": 20}", "s in its \"tick\" callback");
    assert_paused_before(&server, 4, "the game module hangs");
    live_server_stop(&server);
    process *again =
        process_start(ARGUMENTS("replay", scratch_text("%s/0000000001.trace", server.directory)));
    WAIT_UNTIL(strstr(scratch_read(again->err_path, NULL), "tick 4 began but has no hash"));
    process_signal(again, SIGKILL);
    assert_exit(process_wait(again), 128 + SIGKILL);
}

TEST(a_command_that_crashes_the_game_is_left_out_of_recovery) {
    game_files files = make_game("{}");
    live_server server = fail_and_restart(&files, "/v1/game", "{\"crash\": true}", "\"command\" callback");
    assert_false(answer_bool(live_get(&server, "/v1/status"), "paused"));
    assert_contains(live_server_stop(&server).err, "were left out");
    assert_exit(RUN_FARFIELD("replay", server.directory), 0);
    process_result again = RUN_FARFIELD("replay", scratch_text("%s/0000000001.trace", server.directory));
    assert_int_not_equal(again.status, 0);
    assert_contains(again.err, "crashed in its \"command\" callback");
}

TEST(a_migration_that_crashes_in_an_admin_change_can_be_undone) {
    game_files files = make_game("{\"crash_migrating\": true}");
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--paused"));
    live_post(&server, "/v1/game", "{\"add\": 5}");
    live_server_stop(&server);
    install(&files, "tally-patched");
    server = live_server_start(files.world, server.directory, NULL);
    assert_paused_before(&server, 1, "the game module crashes");
    assert_int_equal(live_request(&server, "POST", "/v1/game", "{\"add\": 1}").status, 0);
    assert_contains(process_wait(server.child).err, "crashed in its \"migrate\" callback");

    install(&files, "tally");
    server = live_server_start(files.world, server.directory, NULL);
    assert_string_equal(answer_text(live_get(&server, "/v1/game"), "fields.total"), "5");
    assert_false(answer_bool(live_get(&server, "/v1/status"), "paused"));
    live_server_stop(&server);
    assert_exit(RUN_FARFIELD("replay", server.directory), 0);
}

static process *start_bot(const live_server *server, const char *client_id) {
    return process_start(ARGUMENTS("bots", "--data", server->directory, "--first-id", client_id, "--seconds",
                                   "300", "--json"));
}

TEST(bots_say_why_they_were_turned_away) {
    game_files files = make_game("{\"banned\": 4}");
    live_server server = live_server_start(files.world, NULL, NULL);
    process_result banned = process_wait(start_bot(&server, "4"));
    assert_exit(banned, 1);
    assert_contains(banned.err, "not you");
    assert_int_equal(answer_number(answer_parse(banned.out), "disconnections.turned_away"), 1);
    assert_contains(process_wait(start_bot(&server, "18446744073709551615")).err, "means everyone");
    live_server_stop(&server);
}

TEST(a_crash_when_a_player_leaves_does_not_end_every_later_server) {
    game_files files = make_game("{\"crash_with\": 4}");
    live_server server = live_server_start(files.world, NULL, NULL);
    process *bot = start_bot(&server, "4");
    WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "entities") == 2);
    (void)live_request(&server, "DELETE", "/v1/clients/4", NULL);
    assert_contains(process_wait(server.child).err, "crashed in its \"leave\" callback");
    process_signal(bot, SIGKILL);
    (void)process_wait(bot);

    server = live_server_start(files.world, server.directory, NULL);
    const cJSON *status = live_get(&server, "/v1/status");
    assert_true(answer_bool(status, "paused"));
    assert_contains(answer_text(status, "fault"), "when the stored players leave");
    live_server_stop(&server);
    install(&files, "tally-patched");
    server = live_server_start(files.world, server.directory, NULL);
    assert_false(answer_bool(live_get(&server, "/v1/status"), "paused"));
    live_server_stop(&server);
}

// Enough characters for two threads, each with the game's own step.
static process_result fail_on_a_worker(const char *settings) {
    game_files files = make_game(settings);
    const char *text = scratch_text("{\"game\": {\"module\": \"game.so\", \"settings\": %s}, \"server\": "
                                    "{\"hang_seconds\": 3}, \"entities\": ["
                                    "{\"kind\": \"dial\", \"character\": {}, \"custom_step\": true,"
                                    " \"grid\": {\"count\": [20, 1, 20], \"spacing\": [2, 0, 2]}}]}",
                                    settings);
    scratch_write(files.world, text, strlen(text));
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--threads", "2", "--paused"));
    assert_int_equal(live_request(&server, "POST", "/v1/step", NULL).status, 0);
    return process_wait(server.child);
}

TEST(a_hang_or_an_overflow_on_a_worker_is_named) {
    assert_contains(fail_on_a_worker("{\"worker_hangs\": 1}").err, "s in its \"move\" callback");
    assert_contains(fail_on_a_worker("{\"worker_overflows\": 1}").err, "in its \"move\" callback");
}

TEST(a_client_that_crashed_the_game_is_kept_out_after_the_restart) {
    game_files files = make_game("{\"poisoner\": 4}");
    live_server server = live_server_start(files.world, NULL, NULL);
    process *bots = process_start(
        ARGUMENTS("bots", "--data", server.directory, "--first-id", "1", "--count", "6", "--seconds", "300"));
    assert_contains(process_wait(server.child).err, "crashed in its \"input\" callback");
    process_signal(bots, SIGKILL);
    (void)process_wait(bots);

    server = live_server_start(files.world, server.directory, NULL);
    assert_contains(process_wait(start_bot(&server, "4")).err, "the game failed on something");
    bots = start_bot(&server, "5");
    WAIT_UNTIL(live_request(&server, "DELETE", "/v1/clients/5", NULL).status / 100 == 2);
    assert_null(strstr(process_wait(bots).err, "the game failed"));
    assert_contains(live_server_stop(&server).err, "failed on what client 4 sent");
}

int main(void) {
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_that_cannot_be_used_is_refused_with_the_cause),
        cmocka_unit_test(a_trace_finds_its_module_and_takes_another_only_on_purpose),
        cmocka_unit_test(diff_looks_at_what_a_game_did_and_not_at_where_or_how_its_module_was_built),
        cmocka_unit_test(recovery_runs_the_old_module_and_then_hands_over_to_the_new),
        cmocka_unit_test(commands_are_answered_kept_and_shown_in_fields),
        cmocka_unit_test(check_restore_names_what_a_static_variable_changes),
        cmocka_unit_test(check_restore_names_what_a_clock_changes),
        cmocka_unit_test(a_crash_is_reproduced_and_the_server_waits_for_a_mended_module),
        cmocka_unit_test(a_game_that_calls_exit_does_not_pass_for_success),
        cmocka_unit_test(a_hang_ends_the_server_and_the_next_comes_up_paused),
        cmocka_unit_test(a_command_that_crashes_the_game_is_left_out_of_recovery),
        cmocka_unit_test(a_migration_that_crashes_in_an_admin_change_can_be_undone),
        cmocka_unit_test(bots_say_why_they_were_turned_away),
        cmocka_unit_test(a_crash_when_a_player_leaves_does_not_end_every_later_server),
        cmocka_unit_test(a_hang_or_an_overflow_on_a_worker_is_named),
        cmocka_unit_test(a_client_that_crashed_the_game_is_kept_out_after_the_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
