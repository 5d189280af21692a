// Which game modules a trace can make the real program run.
#include "common/base/memory.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRIPPED "the tripwire has run"

static void become_new_user(void) {
    assert_int_equal(setenv("XDG_STATE_HOME", scratch_path("not/made/yet"), 1), 0);
}

typedef struct {
    const char *folder, *world, *module, *trace;
} recording;

// By someone else, whose files are all still where the trace says.
static recording record_as_stranger(void) {
    const char *folder = scratch_directory();
    const recording made = {folder, scratch_text("%s/world.json", folder), scratch_text("%s/game.so", folder),
                            scratch_text("%s/0000000001.trace", scratch_directory())};
    size_t size = 0;
    const char *image = scratch_read(built_file("tests/modules/tripwire.so"), &size);
    scratch_write(made.module, image, size);
    const char text[] = "{\"game\": {\"module\": \"game.so\"}}";
    scratch_write(made.world, text, sizeof text - 1);
    become_new_user();
    assert_contains(RUN_FARFIELD("run", made.world, "--ticks", "3", "--trace", made.trace).err, TRIPPED);
    become_new_user();
    return made;
}

static void assert_distrusted(process_result result, const char *module) {
    assert_exit(result, 2);
    assert_contains(result.err, module);
    assert_contains(result.err, "--trust");
    assert_null(strstr(result.err, TRIPPED));
}

static void assert_runs(process_result result) {
    assert_exit(result, 0);
    assert_contains(result.err, TRIPPED);
}

TEST(no_command_runs_a_strangers_module_until_it_is_trusted) {
    const recording made = record_as_stranger();
    const char *out = scratch_path("out");
    const char *const commands[][6] = {
        {"replay", made.trace},
        {"replay", made.trace, "--check-restore"},
        {"diff", made.trace, made.trace},
        {"trace", "cut", made.trace, "--out", out},
        {"trace", "repair", made.trace, "--out", out},
        {"trace", "branch", made.trace, "--data", out},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        become_new_user();
        assert_distrusted(process_wait(process_start(commands[i])), "game.so");
        assert_false(path_exists(out));
        const char *trusting[7] = {0};
        size_t count = 0;
        for (; commands[i][count]; count++) {
            trusting[count] = commands[i][count];
        }
        trusting[count] = "--trust";
        assert_runs(process_wait(process_start(trusting)));
        assert_runs(RUN_FARFIELD("replay", made.trace));
        (void)unlink(out);
    }
    become_new_user();
    assert_distrusted(RUN_FARFIELD("replay", made.trace, "--inspect"), "game.so");
}

TEST(reading_without_simulating_runs_nothing_even_with_trust) {
    const recording made = record_as_stranger();
    for (const char *const *verb = ARGUMENTS("info", "export"); *verb; verb++) {
        process_result result = RUN_FARFIELD("trace", *verb, made.trace, "--trust");
        assert_exit(result, 0);
        assert_null(strstr(result.err, TRIPPED));
    }
    assert_distrusted(RUN_FARFIELD("replay", made.trace), "game.so");
}

TEST(naming_a_module_trusts_those_bytes_and_no_others) {
    const recording made = record_as_stranger();
    assert_runs(RUN_FARFIELD("check", made.world));
    assert_runs(RUN_FARFIELD("replay", made.trace));
    become_new_user();
    assert_runs(RUN_FARFIELD("replay", made.trace, "--module", made.module));
    assert_runs(RUN_FARFIELD("replay", made.trace));

    // Other code, at the trusted module's path and under its copy's name.
    glob_t copies;
    assert_int_equal(
        glob(scratch_text("%.*s/module-*", (int)(strrchr(made.trace, '/') - made.trace), made.trace), 0, NULL,
             &copies),
        0);
    size_t size = 0;
    const char *image = scratch_read(made.module, &size);
    scratch_write(made.module, image, size + 1);
    scratch_write(copies.gl_pathv[0], image, size + 1);
    globfree(&copies);
    process_result swapped = RUN_FARFIELD("replay", made.trace);
    assert_exit(swapped, 2);
    assert_contains(swapped.err, "is damaged");
    assert_null(strstr(swapped.err, TRIPPED));
}

TEST(a_data_directory_vouches_for_its_modules_only_where_it_was_served) {
    const recording made = record_as_stranger();
    // A server with no home at all.
    assert_true(unsetenv("XDG_STATE_HOME") == 0 && setenv("HOME", scratch_path("absent"), 1) == 0);
    live_server server = live_server_start(made.world, NULL, NULL);
    live_server_stop(&server);
    assert_runs(RUN_FARFIELD("replay", server.directory));
    const char *moved = scratch_path("moved");
    assert_int_equal(rename(server.directory, moved), 0);
    assert_runs(RUN_FARFIELD("replay", scratch_text("%s/0000000001.trace", moved)));

    const char *sent = copy_of_folder(moved);
    assert_distrusted(RUN_FARFIELD("replay", sent), "game.so");
    assert_distrusted(RUN_FARFIELD("trace", "branch", sent, "--data", scratch_path("data")), "game.so");
    server = live_server_start(made.world, sent, NULL);
    live_server_stop(&server);
    assert_runs(RUN_FARFIELD("replay", sent));
    assert_false(path_exists(getenv("HOME")));
}

TEST(a_trace_that_is_dropped_into_a_data_directory_gains_nothing) {
    const recording made = record_as_stranger();
    const char *world = scratch_file("world.json", "{}");
    live_server server = live_server_start(world, NULL, NULL);
    live_server_stop(&server);
    const char *dropped = scratch_text("%s/bug.trace", server.directory);
    assert_runs(RUN_FARFIELD("trace", "cut", made.trace, "--out", dropped, "--trust"));
    become_new_user();
    server = live_server_start(world, server.directory, NULL);
    live_server_stop(&server);
    assert_int_equal(unlink(made.module), 0);
    assert_distrusted(RUN_FARFIELD("replay", dropped), "game.so");
    assert_runs(RUN_FARFIELD("replay", dropped, "--trust"));
}

TEST(the_list_is_in_the_home_when_no_other_place_is_named) {
    const recording made = record_as_stranger();
    assert_true(setenv("XDG_STATE_HOME", "relative", 1) == 0 && setenv("HOME", scratch_directory(), 1) == 0);
    assert_runs(RUN_FARFIELD("check", made.world));
    assert_runs(RUN_FARFIELD("replay", made.trace));
    assert_true(path_exists(scratch_text("%s/.local/state/farfield/trusted-modules", getenv("HOME"))));
}

TEST(a_trace_of_the_first_release_asks_for_trust_too) {
    become_new_user();
    assert_distrusted(RUN_FARFIELD("replay", "tests/upgrade/0.1.0/served/save/save.trace"), "yard.so");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_command_runs_a_strangers_module_until_it_is_trusted),
        cmocka_unit_test(reading_without_simulating_runs_nothing_even_with_trust),
        cmocka_unit_test(naming_a_module_trusts_those_bytes_and_no_others),
        cmocka_unit_test(a_data_directory_vouches_for_its_modules_only_where_it_was_served),
        cmocka_unit_test(a_trace_that_is_dropped_into_a_data_directory_gains_nothing),
        cmocka_unit_test(the_list_is_in_the_home_when_no_other_place_is_named),
        cmocka_unit_test(a_trace_of_the_first_release_asks_for_trust_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
