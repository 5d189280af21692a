// The server's options and settings, given as environment variables.
#include "server/cli/commands.h"
#include "server/cli/environment.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const WORLD = "{\"server\": {\"max_clients\": 9}}";

TEST(every_option_has_the_variable_that_its_name_gives_and_help_shows_it) {
    const char *help = RUN_FARFIELD("serve", "--help").out;
    for (size_t i = 0; i < serve_command.option_count; i++) {
        const cli_option *option = &serve_command.options[i];
        char *expected = (char *)scratch_text("FARFIELD_%s", option->name + strspn(option->name, "-"));
        for (char *letter = expected; *letter; letter++) {
            *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
        }
        assert_non_null(option->environment);
        assert_string_equal(option->environment, expected);
        assert_contains(help, expected);
    }
    assert_contains(help, "FARFIELD_JOURNAL_BUFFER_BYTES");
    assert_contains(RUN_FARFIELD("manual").out, "FARFIELD_JOURNAL_BUFFER_BYTES");
}

TEST(variables_reach_nested_and_compound_settings_and_leave_the_rest) {
    assert_int_equal(setenv("FARFIELD_JOURNAL_KEEP_BYTES", "5000000000", 1), 0);
    assert_int_equal(setenv("FARFIELD_KINDS", "{\"car\": {\"range\": 2000}}", 1), 0);
    assert_int_equal(setenv("FARFIELD_SNAPSHOT_RATE", "30", 1), 0);
    assert_int_equal(setenv("FARFIELD_MAX_CLIENTS", "", 1), 0);
    server_settings settings = server_settings_default();
    settings.max_clients = 9;
    settings.journal.keep_seconds = 77;
    failure why;
    assert_true(environment_apply(&settings, &why));
    assert_int_equal(settings.journal.keep_bytes, 5000000000);
    assert_int_equal(settings.journal.keep_seconds, 77);
    assert_int_equal(settings.replication.snapshot_rate, 30);
    assert_int_equal(settings.replication.kind_count, 1);
    assert_string_equal(settings.replication.kinds[0].kind, "car");
    assert_near(settings.replication.kinds[0].range, 2000, 0);
    assert_int_equal(settings.max_clients, 9);
}

TEST(the_command_line_comes_first_then_the_environment_then_the_world_file) {
    live_server server = {.directory = scratch_path("data")};
    server.child = process_start(
        ARGUMENTS(scratch_text("FARFIELD_WORLD=%s", scratch_file("world.json", WORLD)),
                  scratch_text("FARFIELD_DATA=%s", server.directory), "FARFIELD_BIND=127.0.0.1:0",
                  "FARFIELD_ADMIN=127.0.0.1:0", "FARFIELD_THREADS=3", "FARFIELD_PAUSED=true",
                  "FARFIELD_MAX_CLIENTS=5", "FARFIELD_MAX_CLEINTS=6", "FARFIELD_PRIVATE_KY=hunter2",
                  "FARFIELD_SERVICE_HOST=x", "serve", "--threads", "2"));
    WAIT_UNTIL(path_exists(scratch_text("%s/server.json", server.directory)));
    const cJSON *status = RUN_FARFIELD_JSON("ctl", "--data", server.directory, "status", "--json");
    assert_near(answer_number(status, "threads"), 2, 0);
    assert_near(answer_number(status, "max_clients"), 5, 0);
    assert_true(answer_bool(status, "paused"));

    const char *log = live_server_stop(&server).err;
    assert_contains(log, "CLEINTS is not a setting, and is ignored; did you mean FARFIELD_MAX_CLIENTS?");
    assert_contains(log, "did you mean FARFIELD_PRIVATE_KEY?");
    assert_contains(log, "FARFIELD_SERVICE_HOST is not a setting");
    assert_null(strstr(log, "hunter2"));
    assert_null(strstr(log, "FARFIELD_MAX_CLIENTS is not"));
    assert_null(strstr(log, "FARFIELD_BIND is not"));
}

TEST(a_bad_value_is_refused_by_its_variables_name_and_nothing_is_written) {
    static const char *const cases[][2] = {
        {"FARFIELD_THREADS=0", "FARFIELD_THREADS: "},
        {"FARFIELD_PAUSED=no", "FARFIELD_PAUSED: expected true, false, 1 or 0"},
        {"FARFIELD_LOG_LEVEL=loud", "FARFIELD_LOG_LEVEL: "},
        {"FARFIELD_PUBLIC=0.0.0.0:1", "FARFIELD_PUBLIC: no client can connect"},
        {"FARFIELD_MAX_CLIENTS=0", "FARFIELD_MAX_CLIENTS: "},
        {"FARFIELD_MAX_CLIENTS=1, \"hang_seconds\": 2", "FARFIELD_MAX_CLIENTS: "},
        {"FARFIELD_JOURNAL_KEEP_BYTES=1GB", "FARFIELD_JOURNAL_KEEP_BYTES: "},
        {"FARFIELD_KINDS={", "FARFIELD_KINDS: "},
        {"FARFIELD_KINDS={\"car\": {\"range\": -1}}", "FARFIELD_KINDS: car.range: expected a number"},
        {"AGONES_SDK_HTTP_PORT=0", "AGONES_SDK_HTTP_PORT: "},
        {"AGONES_SDK_HTTP_PORT=65536", "AGONES_SDK_HTTP_PORT: "},
        {"AGONES_SDK_HTTP_PORT=tcp", "AGONES_SDK_HTTP_PORT: "},
    };
    const char *world_file = scratch_file("world.json", WORLD);
    const char *directory = scratch_path("data");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        process_result result = RUN_FARFIELD(cases[i][0], "serve", world_file, "--data", directory, "--bind",
                                             "127.0.0.1:0", "--admin", "127.0.0.1:0");
        assert_exit(result, 2);
        assert_contains(result.err, cases[i][1]);
        assert_false(path_exists(directory));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_option_has_the_variable_that_its_name_gives_and_help_shows_it),
        cmocka_unit_test(variables_reach_nested_and_compound_settings_and_leave_the_rest),
        cmocka_unit_test(the_command_line_comes_first_then_the_environment_then_the_world_file),
        cmocka_unit_test(a_bad_value_is_refused_by_its_variables_name_and_nothing_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
