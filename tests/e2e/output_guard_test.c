// What the real program refuses to write over, and who can read what it writes.
#include "common/base/memory.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *world, *trace, *directory, *first;
} files;

static files make_files(void) {
    files made = {.world = scratch_file("world.json", "{\"entities\": [{\"position\": [0, 4, 0]}]}"),
                  .trace = scratch_path("run.trace"),
                  .directory = scratch_path("data")};
    made.first = scratch_text("%s/0000000001.trace", made.directory);
    assert_exit(RUN_FARFIELD("run", made.world, "--ticks", "20", "--trace", made.trace), 0);
    assert_exit(RUN_FARFIELD("trace", "branch", made.trace, "--data", made.directory), 0);
    return made;
}

static void assert_all_refused(const process_result results[], size_t count, const char *words) {
    for (size_t i = 0; i < count; i++) {
        assert_exit(results[i], 2);
        assert_contains(results[i].err, words);
    }
}

static void assert_readers_refuse(const files *made, const char *source, const char *target,
                                  const char *words) {
    const process_result results[] = {
        RUN_FARFIELD("trace", "export", source, "--out", target),
        RUN_FARFIELD("trace", "cut", source, "--out", target),
        RUN_FARFIELD("trace", "repair", source, "--out", target),
        RUN_FARFIELD("replay", source, "--dump", target),
        RUN_FARFIELD("replay", source, "--events", target),
        RUN_FARFIELD("replay", source, "--fields", target),
        RUN_FARFIELD("token", "--data", made->directory, "--public", "127.0.0.1:27500", "--client-id", "1",
                     "--out", target),
    };
    assert_all_refused(results, COUNT_OF(results), words);
}

static void assert_every_command_refuses(const files *made, const char *target, const char *words) {
    assert_readers_refuse(made, made->trace, target, words);
    const process_result results[] = {
        RUN_FARFIELD("run", made->world, "--ticks", "1", "--trace", target),
        RUN_FARFIELD("run", made->world, "--ticks", "1", "--dump", target),
    };
    assert_all_refused(results, COUNT_OF(results), words);
}

static void assert_world_is_whole(const files *made) {
    assert_string_equal(answer_text(RUN_FARFIELD_JSON("replay", made->directory, "--json"), "hash"),
                        answer_text(RUN_FARFIELD_JSON("replay", made->trace, "--json"), "hash"));
}

TEST(no_output_replaces_a_servers_trace_however_it_is_linked) {
    const files made = make_files();
    assert_every_command_refuses(&made, made.first, "would destroy");
    const char *soft = scratch_path("soft");
    assert_int_equal(symlink(made.first, soft), 0);
    assert_every_command_refuses(&made, soft, "would destroy");

    const char *hard = scratch_path("hard");
    assert_int_equal(link(made.first, hard), 0);
    assert_exit(RUN_FARFIELD("run", made.world, "--ticks", "1", "--trace", hard), 0);
    assert_true(unlink(hard) == 0 && link(made.first, hard) == 0);
    assert_exit(RUN_FARFIELD("replay", made.trace, "--dump", hard), 0);

    const char *moved = scratch_path("moved.trace");
    assert_int_equal(rename(made.first, moved), 0);
    assert_int_equal(symlink(moved, made.first), 0);
    assert_every_command_refuses(&made, made.first, "would destroy");
    assert_readers_refuse(&made, made.directory, moved, "would destroy");
    assert_world_is_whole(&made);
}

TEST(no_output_replaces_a_servers_other_files) {
    static const char *const names[] = {"private.key", "admin.token", "spent-tokens",
                                        "module-00000000000000ab.so", "terrain-f123456789abcdef.raw"};
    const files made = make_files();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = scratch_text("%s/%s", made.directory, names[i]);
        assert_int_equal(rename(scratch_file("kept", "precious"), path), 0);
        assert_every_command_refuses(&made, path, "would destroy");
        assert_string_equal(scratch_read(path, NULL), "precious");
    }
}

TEST(a_token_spares_a_key_that_has_no_traces_beside_it) {
    const char *folder = scratch_directory();
    const char *key = scratch_text("%s/private.key", folder);
    const char *digits = scratch_text("%064d", 7);
    assert_int_equal(rename(scratch_file("key", digits), key), 0);
    assert_int_equal(chmod(key, 0600), 0);
    const process_result over_key = RUN_FARFIELD("token", "--data", folder, "--public", "127.0.0.1:27500",
                                                 "--client-id", "1", "--out", key);
    assert_all_refused(&over_key, 1, "would destroy");
    assert_string_equal(scratch_read(key, NULL), digits);
    const process_result printed = RUN_FARFIELD("token", "--data", folder, "--public", "127.0.0.1:27500",
                                                "--client-id", "1", "--out", "-");
    assert_exit(printed, 0);
    assert_contains(printed.out, "NETCODE 1.02");
}

TEST(no_output_becomes_a_servers_newest_trace) {
    const files made = make_files();
    assert_every_command_refuses(&made, scratch_text("%s/0000000009.trace", made.directory), "for its own");
    const char *dangling = scratch_text("%s/link", made.directory);
    assert_int_equal(symlink("0000000009.trace", dangling), 0);
    assert_every_command_refuses(&made, dangling, "for its own");
    assert_world_is_whole(&made);
    assert_exit(
        RUN_FARFIELD("trace", "cut", made.trace, "--out", scratch_text("%s/bug.trace", made.directory)), 0);
    assert_exit(RUN_FARFIELD("trace", "cut", made.trace, "--out", scratch_path("0000000009.trace")), 0);
}

TEST(outputs_share_no_file_with_each_other_or_an_input) {
    const files made = make_files();
    const char *folder = scratch_directory();
    const char *one = scratch_text("%s/out", folder);
    const char *same = scratch_text("%s/./out", folder);
    const char *link_to_it = scratch_path("link");
    assert_int_equal(symlink(one, link_to_it), 0);
    for (int exists = 0; exists < 2; exists++) {
        const process_result results[] = {
            RUN_FARFIELD("run", made.world, "--ticks", "1", "--trace", one, "--dump", same),
            RUN_FARFIELD("run", made.world, "--ticks", "1", "--trace", one, "--fields", same),
            RUN_FARFIELD("run", made.world, "--ticks", "1", "--trace", one, "--dump", link_to_it),
            RUN_FARFIELD("replay", made.trace, "--dump", one, "--events", same),
        };
        assert_all_refused(results, COUNT_OF(results), "a file of its own");
        assert_exit(RUN_FARFIELD("replay", made.trace, "--dump", one, "--events", "/dev/null", "--fields",
                                 "/dev/null"),
                    0);
    }
    const char *commands = scratch_file("commands.jsonl", "");
    const process_result results[] = {
        RUN_FARFIELD("run", made.world, "--ticks", "1", "--commands", commands, "--events", commands),
        RUN_FARFIELD("replay", made.trace, "--module", one, "--dump", one),
    };
    assert_all_refused(results, COUNT_OF(results), "would destroy");
}

typedef enum {
    TO_NEW_FILE,
    TO_PUBLIC_FILE,
    TO_LINKED_PUBLIC_FILE,
    TO_DANGLING_LINK,
    DESTINATION_COUNT
} destination;

TEST(every_output_is_private_whatever_was_at_its_path) {
    const files made = make_files();
    const char *const commands[][5] = {
        {"trace", "cut", made.trace, "--threads=1", "--out"},
        {"trace", "export", made.trace, "--from=0", "--out"},
        {"trace", "repair", made.trace, "--later-changes", "--out"},
        {"run", made.world, "--ticks", "1", "--trace"},
        {"run", made.world, "--ticks", "1", "--dump"},
        {"replay", made.trace, "--to", "1", "--events"},
        {"replay", made.trace, "--to", "1", "--fields"},
    };
    const mode_t usual_mask = umask(0);
    for (size_t i = 0; i < COUNT_OF(commands) * DESTINATION_COUNT; i++) {
        const char *const *words = commands[i / DESTINATION_COUNT];
        const destination to = (destination)(i % DESTINATION_COUNT);
        const char *file = scratch_path("file");
        const char *path = to >= TO_LINKED_PUBLIC_FILE ? scratch_path("link") : file;
        if (to == TO_PUBLIC_FILE || to == TO_LINKED_PUBLIC_FILE) {
            scratch_write(file, "old", 3);
            assert_int_equal(chmod(file, 0666), 0);
        }
        assert_true(path == file || symlink(file, path) == 0);
        assert_exit(RUN_FARFIELD(words[0], words[1], words[2], words[3], words[4], path), 0);
        struct stat about;
        assert_int_equal(stat(file, &about), 0);
        assert_int_equal(about.st_mode & ALLPERMS, 0600);
    }
    (void)umask(usual_mask);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_output_replaces_a_servers_trace_however_it_is_linked),
        cmocka_unit_test(no_output_replaces_a_servers_other_files),
        cmocka_unit_test(a_token_spares_a_key_that_has_no_traces_beside_it),
        cmocka_unit_test(no_output_becomes_a_servers_newest_trace),
        cmocka_unit_test(outputs_share_no_file_with_each_other_or_an_input),
        cmocka_unit_test(every_output_is_private_whatever_was_at_its_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
