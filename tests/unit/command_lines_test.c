// Files of commands, as editors, scripts and jq lay them out.
#include "common/base/memory.h"
#include "server/config/command_json.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define FIRST "{\"tick\": 1, \"type\": \"spawn\", \"spawn\": {\"name\": \"]},{[\\\"\"}}"
#define SECOND "{\"tick\": 2, \"type\": \"remove\", \"entity\": 7}"
#define SECOND_INDENTED "{\r\n  \"tick\": 2, // }\r\n  \"type\": \"remove\",\r\n  \"entity\": 7\r\n}"

// Returns how many were read before the end or a refusal.
static entity_def last_spawned;

static size_t read_all(const char *text, timed_command read[2], failure *why) {
    command_lines *lines = command_lines_open(text, strlen(text), "c", why);
    size_t count = 0;
    while (command_lines_next(lines, &read[count % 2], why)) {
        if (read[count % 2].cmd.type == COMMAND_SPAWN) {
            last_spawned = *read[count % 2].cmd.spawn;
        }
        count++;
    }
    command_lines_close(lines);
    return count;
}

TEST(every_layout_gives_the_same_commands) {
    static const char *const layouts[] = {
        FIRST "\n" SECOND "\n",
        FIRST SECOND,
        FIRST ",\n" SECOND ",\n",
        FIRST "\n/* two\nlines */\n" SECOND_INDENTED,
        "[" FIRST "," SECOND "]",
        "// note\n[\n" FIRST ",\n" SECOND_INDENTED ",\n]\n",
        "[" FIRST "]\n[]\n[" SECOND "]",
        "{\"items\":[" FIRST "," SECOND "],\"commands\":2,\"ticks_missing\":0}\n",
        "{\n  \"items\": [\n" FIRST "\n]\n}\n" SECOND,
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        timed_command read[2];
        failure why;
        assert_int_equal(read_all(layouts[i], read, &why), 2);
        assert_int_equal(why.code, FAILURE_NONE);
        assert_string_equal(last_spawned.name, "]},{[\"");
        assert_true(read[1].tick == 2 && read[1].cmd.type == COMMAND_REMOVE);
    }
}

TEST(a_fault_is_named_where_it_is_in_any_layout) {
    static const char *const cases[][2] = {
        {"[" SECOND ",\n" SECOND "\n", "c:2:43: the text ends too soon; expected a command or ']'"},
        {"[" SECOND ", {\"type\": 0}]", "c:1:47: type:"},
        {SECOND "\n{\n  \"tick\": 2,\n  \"type\": \"remvoe\"\n}", "c:4:3: type: unknown value"},
        {"{\"tick\": 2\n" SECOND,
         "c:2:1: expected ',' or '}', not '{', in the command that begins on line 1"},
        {SECOND "]", "c:1:43: expected a JSON value, not ']'"},
        {"[[" SECOND "]]", "c:1:2: expected an object"},
        {SECOND "\n/* open", "c:2:1: this comment is never closed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        timed_command read[2];
        failure why;
        (void)read_all(cases[i][0], read, &why);
        assert_contains(why.message, cases[i][1]);
    }
}

TEST(the_limit_is_on_each_command_and_not_on_the_line_that_holds_them) {
    byte_writer text = {0};
    write_u8(&text, '[');
    for (int i = 0; i < 5000; i++) {
        write_bytes(&text, SECOND ",", sizeof SECOND);
    }
    write_bytes(&text, "]", 2);
    timed_command read[2];
    failure why;
    assert_int_equal(read_all((const char *)text.data, read, &why), 5000);
    assert_int_equal(why.code, FAILURE_NONE);
    writer_free(&text);
    assert_int_equal(read_all(scratch_text("{%*s}", COMMAND_LINE_MAX_BYTES, ""), read, &why), 0);
    assert_int_equal(why.code, FAILURE_TOO_LARGE);
}

#define MESSAGE(keys) "{\"tick\": 1, \"type\": \"message\", \"client_id\": 7, " keys "}\n"
#define BEGUN MESSAGE("\"data\": \"6162\", \"more\": true")

TEST(data_that_goes_on_over_several_lines_is_one_command) {
    static const char text[] = BEGUN BEGUN MESSAGE("\"data\": \"63\", \"more\": false")
        MESSAGE("\"data\": \"64\"") BEGUN MESSAGE("\"data\": \"\"");
    static const char *const expected[] = {"ababc", "d", "ab"};
    failure why;
    timed_command read;
    command_lines *lines = command_lines_open(text, strlen(text), "c", &why);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(command_lines_next(lines, &read, &why));
        assert_int_equal(read.cmd.size, strlen(expected[i]));
        assert_memory_equal(read.cmd.data, expected[i], read.cmd.size);
    }
    assert_false(command_lines_next(lines, &read, &why));
    assert_int_equal(why.code, FAILURE_NONE);
    command_lines_close(lines);
}

TEST(data_that_never_ends_or_grows_too_long_is_refused) {
    const char *const cases[][2] = {
        {BEGUN, "the text ends too soon; expected the rest of a command"},
        {BEGUN SECOND, "c:2:1: the command before says \"more\""},
        {BEGUN "{\"tick\": 1, \"type\": \"message\", \"client_id\": 8, \"data\": \"\"}",
         "must have the same"},
        {scratch_text(BEGUN MESSAGE("\"data\": \"%0*d\""), 2 * (FAR_GAME_MESSAGE_MAX_BYTES - 1), 0),
         "at most 16384 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        timed_command read[2];
        failure why;
        assert_int_equal(read_all(cases[i][0], read, &why), 0);
        assert_contains(why.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_commands),
        cmocka_unit_test(a_fault_is_named_where_it_is_in_any_layout),
        cmocka_unit_test(the_limit_is_on_each_command_and_not_on_the_line_that_holds_them),
        cmocka_unit_test(data_that_goes_on_over_several_lines_is_one_command),
        cmocka_unit_test(data_that_never_ends_or_grows_too_long_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
