// The command line's frame, and `check`.
#include "tests/support/test.h"

#include "common/base/memory.h"
#include "server/admin/routes.h"
#include "tests/support/process.h"

static void assert_misuse(process_result result, const char *complaint) {
    assert_exit(result, 2);
    assert_contains(result.err, complaint);
    assert_string_equal(result.out, "");
}

TEST(every_command_has_help_with_an_example) {
    process_result overview = RUN_FARFIELD("--help");
    assert_exit(overview, 0);
    int seen = 0;
    for (const char *line = strchr(strstr(overview.out, "Commands:"), '\n') + 1; *line != '\n';
         line = strchr(line, '\n') + 1) {
        const char *name = scratch_text("%.*s", (int)strcspn(line + 2, " "), line + 2);
        if (name[0]) {
            process_result help = RUN_FARFIELD(name, "--help");
            assert_exit(help, 0);
            assert_contains(strstr(help.out, "Example:"), scratch_text("farfield %s", name));
            seen++;
        }
    }
    assert_true(seen >= 3);
    for (size_t i = 0; i < admin_route_count; i++) {
        process_result help = RUN_FARFIELD("ctl", admin_routes[i].verb, "-h");
        assert_contains(help.out, admin_routes[i].path);
        assert_contains(help.out, "Example:");
    }
}

TEST(the_version_names_the_simulation_revision) {
    assert_contains(RUN_FARFIELD("--version").out, "simulation revision");
    assert_true(answer_number(RUN_FARFIELD_JSON("--version", "--json"), "simulation_revision") >= 1);
}

TEST(misuse_is_named_with_the_nearest_right_word) {
    assert_misuse(process_wait(process_start((const char *const[]){NULL})), "a command is required");
    assert_misuse(RUN_FARFIELD("chekc"), "did you mean \"check\"?");
    assert_misuse(RUN_FARFIELD("check"), "WORLD is required");
    assert_misuse(RUN_FARFIELD("check", "a", "b"), "unexpected argument \"b\"");
    assert_misuse(RUN_FARFIELD("check", "a", "--jsno"), "did you mean \"--json\"?");
    assert_misuse(RUN_FARFIELD("ctl", "status", "--data"), "--data needs a value");
    assert_misuse(RUN_FARFIELD("ctl", "--data=a", "status", "--data=b"), "--data is given twice");
    assert_misuse(RUN_FARFIELD("ctl", "status", "--timeout", "-1"), "--timeout: expected a number from");
    assert_misuse(RUN_FARFIELD("ctl", "status", "--timeout", "nan"), "--timeout: expected a finite number");
    assert_misuse(RUN_FARFIELD("ctl", "status"), "--data DIR or with --url");
}

TEST(a_failure_under_json_is_one_object) {
    process_result result = RUN_FARFIELD("check", "--bad", "--json");
    assert_exit(result, 2);
    assert_string_equal(answer_text(answer_parse(result.out), "error.code"), "invalid");
}

TEST(check_names_the_file_line_column_and_key) {
    const char *path = scratch_file("world.json", "{\n  \"tick_rte\": 60\n}");
    assert_misuse(RUN_FARFIELD("check", path), scratch_text("%s:2:3: tick_rte: unknown key", path));
    assert_string_equal(answer_text(answer_parse(RUN_FARFIELD("check", path, "--json").out), "error.field"),
                        "tick_rte");
    assert_misuse(RUN_FARFIELD("check", scratch_path("absent.json")), "absent.json");
    assert_misuse(RUN_FARFIELD("check", scratch_directory()), "directory");
    path = scratch_file("world.json", "{\"terrain\": {\"type\": \"heightmap\",\n\"file\": \"absent.r16\"}}");
    assert_misuse(RUN_FARFIELD("check", path), "world.json:2:1: terrain.file:");
}

TEST(check_takes_a_hundred_thousand_listed_entities) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_begin_array(&out, "entities");
    for (int i = 0; i < 100000; i++) {
        json_begin_object(&out, NULL);
        json_put_vec3(&out, "position", vec3((float)i * 1.5f, 2, 3));
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    const char *path = scratch_file("world.json", json_writer_text(&out));
    json_writer_free(&out);
    assert_int_equal(answer_number(RUN_FARFIELD_JSON("check", path, "--json"), "entities"), 100000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help_with_an_example),
        cmocka_unit_test(the_version_names_the_simulation_revision),
        cmocka_unit_test(misuse_is_named_with_the_nearest_right_word),
        cmocka_unit_test(a_failure_under_json_is_one_object),
        cmocka_unit_test(check_names_the_file_line_column_and_key),
        cmocka_unit_test(check_takes_a_hundred_thousand_listed_entities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
