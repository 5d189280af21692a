// What operators do to a data directory, by mistake or in haste, never loses a world in silence.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *world_with(const char *contents) {
    return scratch_file("world.json", scratch_text("{\"terrain\": {\"type\": \"flat\"}, %s}", contents));
}

static const char *plain_world(void) {
    return world_with("\"entities\": [{\"position\": [0, 1, 0]}]");
}

static int spawn_status(const live_server *server) {
    return live_request(server, "POST", "/v1/entities", "{\"motion\": \"static\"}").status;
}

// Serves it once more, and adds an entity. Returns the directory.
static const char *grow(const char *directory) {
    live_server server = live_server_start(plain_world(), directory, NULL);
    assert_int_equal(spawn_status(&server), 200);
    (void)live_server_stop(&server);
    return server.directory;
}

static double entities_in(const char *directory) {
    return answer_number(RUN_FARFIELD_JSON("replay", directory, "--json"), "entities");
}

static void copy_files_over(const char *from, const char *to) {
    assert_exit(
        process_wait(process_start_program("/bin/cp", ARGUMENTS("-a", scratch_text("%s/.", from), to))), 0);
}

static const char *traces_in(const char *directory) {
    return process_wait(
               process_start_program("/bin/sh", ARGUMENTS("-c", "cd \"$0\" && cksum *.trace", directory)))
        .out;
}

static const char *branch_of(const char *directory) {
    const char *branch = scratch_path("branch");
    assert_exit(RUN_FARFIELD("trace", "branch", directory, "--data", branch), 0);
    return branch;
}

TEST(a_server_writes_only_to_the_directory_that_it_locked) {
    const char *directory = grow(NULL);
    const char *backup = copy_of_folder(directory);
    const char *untouched = folder_contents(backup);
    live_server server = live_server_start(plain_world(), directory, NULL);
    const char *moved = scratch_path("moved");
    assert_int_equal(rename(directory, moved), 0);
    assert_int_equal(rename(backup, directory), 0);
    assert_int_equal(spawn_status(&server), 200);
    (void)live_post(&server, "/v1/save", NULL);
    (void)live_server_stop(&server);
    assert_string_equal(folder_contents(directory), untouched);
    assert_near(entities_in(moved), 3, 0);
    assert_false(path_exists(scratch_text("%s/server.json", moved)));
}

TEST(a_server_whose_files_are_replaced_acknowledges_and_saves_nothing_more) {
    const char *directory = grow(NULL);
    const char *backup = branch_of(directory);
    live_server server = live_server_start(plain_world(), directory, ARGUMENTS("--paused"));
    assert_int_equal(spawn_status(&server), 200);
    assert_exit(process_wait(process_start_program("/bin/sh", ARGUMENTS("-c", "rm \"$0\"/*", directory))), 0);
    copy_files_over(backup, directory);
    assert_int_equal(spawn_status(&server), 503);
    process_signal(server.child, SIGTERM);
    process_result stopped = process_wait(server.child);
    assert_exit(stopped, 1);
    assert_contains(stopped.err, "have been replaced");
    assert_near(entities_in(directory), 2, 0);
}

// Each copy is of the same world, and so differs little from what it replaces.
TEST(a_server_leaves_whole_any_copy_that_is_put_among_its_files) {
    const char *world_path = world_with("\"server\": {\"journal\": {\"keep_seconds\": 3600}}");
    enum {
        BACKUP,
        SNAPSHOT,
        WITHOUT_MANIFEST,
        KINDS
    };
    for (int round = 0; round < 2 * KINDS - 1; round++) {
        int kind = round % KINDS;
        const char *directory = grow(NULL);
        const char *copy = copy_of_folder(directory);
        live_server server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
        if (kind == BACKUP) {
            assert_exit(RUN_FARFIELD("backup", directory, "--out", copy = scratch_path("backup")), 0);
            assert_int_equal(spawn_status(&server), 200);
            (void)live_post(&server, "/v1/save", NULL);
        } else if (kind == SNAPSHOT) {
            copy = copy_of_folder(directory);
        } else {
            assert_int_equal(remove(scratch_text("%s/manifest.json", copy)), 0);
        }
        // It is old enough for retention.
        const char *oldest = scratch_text("%s/0000000001.trace", copy);
        assert_int_equal(utimensat(AT_FDCWD, oldest, (struct timespec[]){{1}, {1}}, 0), 0);
        assert_int_equal(spawn_status(&server), 200);

        process_signal(server.child, SIGSTOP);
        if (round < KINDS) {
            assert_exit(
                process_wait(process_start_program("/bin/sh", ARGUMENTS("-c", "rm \"$0\"/*", directory))), 0);
        }
        copy_files_over(copy, directory);
        process_signal(server.child, SIGCONT);
        assert_int_equal(spawn_status(&server), 503);
        process_signal(server.child, SIGTERM);
        process_result stopped = process_wait(server.child);
        assert_exit(stopped, 1);
        assert_contains(stopped.err, "have been replaced");
        assert_string_equal(traces_in(directory), traces_in(copy));
    }
}

TEST(a_backup_copied_over_a_stopped_servers_files_is_named) {
    const char *directory = grow(NULL);
    const char *backups[] = {copy_of_folder(directory), branch_of(directory)};
    (void)grow(grow(directory));
    for (size_t i = 0; i < 2; i++) {
        const char *mixed = copy_of_folder(directory);
        copy_files_over(backups[i], mixed);
        const char *said = live_server_refusal(NULL, plain_world(), mixed, 2, NULL);
        assert_contains(said, "is a mixture");
        assert_contains(said, "0000000006.trace");
        assert_contains(said, "farfield restore");
    }
}

TEST(a_backups_traces_copied_without_its_other_files_are_named) {
    const char *directory = grow(NULL);
    const char *backup = scratch_path("backup");
    assert_exit(RUN_FARFIELD("backup", directory, "--out", backup), 0);
    assert_int_equal(remove(scratch_text("%s/manifest.json", backup)), 0);
    copy_files_over(backup, grow(directory));
    const char *said = live_server_refusal(NULL, plain_world(), directory, 2, NULL);
    assert_contains(said, "is a mixture");
    assert_contains(said, "move 0000000003.trace away");
    assert_int_equal(remove(scratch_text("%s/0000000003.trace", directory)), 0);
    (void)grow(directory);
    assert_near(entities_in(grow(grow(backup))), 4, 0);
}

TEST(a_copy_that_lost_its_newest_traces_is_not_taken_for_an_older_world_or_a_new_one) {
    const char *directory = grow(grow(NULL));
    assert_int_equal(remove(scratch_text("%s/0000000004.trace", directory)), 0);
    for (int sequence = 3; sequence >= 1; sequence--) {
        assert_int_equal(remove(scratch_text("%s/%010d.trace", directory, sequence)), 0);
        assert_contains(live_server_refusal(NULL, plain_world(), directory, 2, NULL),
                        "lacks its newest traces");
    }
    assert_int_equal(remove(scratch_text("%s/manifest.json", directory)), 0);
    assert_near(entities_in(grow(directory)), 2, 0);
}

// The token would go to whatever has that port by now.
TEST(ctl_does_not_call_the_address_of_a_server_that_was_killed) {
    live_server server = live_server_start(plain_world(), NULL, NULL);
    live_server_kill(&server);
    live_server other = live_server_start(plain_world(), NULL, ARGUMENTS("--admin", server.admin));
    process_result result = RUN_FARFIELD("ctl", "--data", server.directory, "status");
    assert_exit(result, 1);
    assert_contains(result.err, "no server is running");
    (void)live_server_stop(&other);
}

// This is all that a server on another machine shows through NFS.
TEST(a_record_lock_on_the_lock_file_is_both_held_and_heeded) {
    live_server server = live_server_start(plain_world(), NULL, NULL);
    int file = open(scratch_text("%s/lock", server.directory), O_RDWR | O_CLOEXEC);
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    assert_true(file >= 0);
    assert_int_equal(fcntl(file, F_OFD_SETLK, &whole), -1);
    live_server_kill(&server);
    assert_int_equal(fcntl(file, F_OFD_SETLK, &whole), 0);
    assert_contains(live_server_refusal(NULL, plain_world(), server.directory, 1, NULL),
                    "in use by another server");
    (void)close(file);
    assert_near(entities_in(grow(server.directory)), 2, 0);
}

// Root may write anywhere, but not where a folder is in the way.
TEST(a_start_that_cannot_record_is_refused) {
    for (const char *const *name = ARGUMENTS("lock", "keyframe.partial", "server.json"); *name; name++) {
        const char *directory = grow(NULL);
        const char *obstacle = scratch_text("%s/%s", directory, *name);
        (void)remove(obstacle);
        assert_int_equal(mkdir(obstacle, 0700), 0);
        process_result result = RUN_FARFIELD("serve", plain_world(), "--data", directory, "--bind",
                                             "127.0.0.1:0", "--admin", "127.0.0.1:0");
        assert_exit(result, 1);
        assert_contains(result.err, *name);
        assert_int_equal(rmdir(obstacle), 0);
        assert_near(entities_in(grow(directory)), 3, 0);
    }
}

TEST(a_start_on_a_full_disk_is_refused) {
    const char *crowded = world_with("\"entities\": [{\"position\": [0, 1, 0], \"grid\": {\"count\": [40, 1, "
                                     "40], \"spacing\": [2.1, 1, 2.3]}}]");
    live_server server = live_server_start(crowded, NULL, ARGUMENTS("--paused"));
    (void)live_server_stop(&server);
    const char *script =
        "ulimit -f 2; exec \"$0\" serve \"$1\" --data \"$2\" --bind 127.0.0.1:0 --admin 127.0.0.1:0";
    process_result result = process_wait(process_start_program(
        "/bin/sh", ARGUMENTS("-c", script, getenv("FARFIELD"), crowded, server.directory)));
    assert_exit(result, 1);
    assert_contains(result.err, "File too large");
    assert_near(entities_in(server.directory), 1600, 0);
}

static const char *log_of_resuming(const char *directory, const char *contents) {
    live_server server = live_server_start(world_with(contents), directory, NULL);
    assert_near(answer_number(live_get(&server, "/v1/status"), "entities"), 2, 0);
    return live_server_stop(&server).err;
}

TEST(the_log_says_when_the_world_files_contents_have_changed_and_are_ignored) {
    const char *directory = grow(NULL);
    const char *same = "\"tick_rate\": 30,\n // a ball\n \"entities\": [ {\"position\":[0,1,0]} ]";
    assert_null(strstr(log_of_resuming(directory, same), "ignored"));
    const char *const *changes = ARGUMENTS("\"entities\": [{\"position\": [0, 2, 0]}]",
                                           "\"entities\": [{\"position\": [0, 2, 0]}]", "\"entities\": []",
                                           ("\"entities\": [{\"position\": [0, 1, 0]}], \"voxels\": "
                                            "[{\"min\": [0, 0, 0], \"max\": [1, 1, 1], \"material\": 1}]"));
    for (; *changes; changes++) {
        assert_contains(log_of_resuming(directory, *changes), "entities or voxels have changed");
    }
    assert_null(strstr(log_of_resuming(directory, same), "ignored"));
    assert_contains(log_of_resuming(branch_of(directory), same), "apply only to a new world");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_writes_only_to_the_directory_that_it_locked),
        cmocka_unit_test(a_server_whose_files_are_replaced_acknowledges_and_saves_nothing_more),
        cmocka_unit_test(a_server_leaves_whole_any_copy_that_is_put_among_its_files),
        cmocka_unit_test(a_backup_copied_over_a_stopped_servers_files_is_named),
        cmocka_unit_test(a_backups_traces_copied_without_its_other_files_are_named),
        cmocka_unit_test(a_copy_that_lost_its_newest_traces_is_not_taken_for_an_older_world_or_a_new_one),
        cmocka_unit_test(ctl_does_not_call_the_address_of_a_server_that_was_killed),
        cmocka_unit_test(a_record_lock_on_the_lock_file_is_both_held_and_heeded),
        cmocka_unit_test(a_start_that_cannot_record_is_refused),
        cmocka_unit_test(a_start_on_a_full_disk_is_refused),
        cmocka_unit_test(the_log_says_when_the_world_files_contents_have_changed_and_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
