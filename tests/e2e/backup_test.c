// Backing up a running server, while checkpoints and retention replace its files, and restoring it.
#include "server/os/real_disk.h"
#include "server/storage/backup.h"
#include "server/trace/recording.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    BACKUPS = 6
};

static const char *restless_world(void) {
    return scratch_file("world.json",
                        "{\"sleep\": false, \"terrain\": {\"type\": \"flat\"}, \"entities\": [{\"position\": "
                        "[0, 2, 0], \"grid\": {\"count\": [8, 2, 8], \"spacing\": [1.1, 1.1, 1.1]}}], "
                        "\"server\": {\"journal\": {\"checkpoint_work_ms\": 1, \"keep_bytes\": 0}}}");
}

static const char *file_in(const char *directory, const char *name) {
    return scratch_text("%s/%s", directory, name);
}

static const char *hash_when_served(const char *world_path, const char *directory) {
    live_server server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    const char *hash = answer_text(live_get(&server, "/v1/status"), "hash");
    (void)live_server_stop(&server);
    return hash;
}

TEST(a_backup_or_a_branch_holds_every_change_acknowledged_before_it_and_serves) {
    const char *world_file = restless_world();
    live_server server = live_server_start(world_file, NULL, NULL);
    const char *copies[2];
    const cJSON *made[2];
    for (int i = 1; i <= BACKUPS; i++) {
        (void)live_post(&server, "/v1/save", NULL);
        (void)live_post(&server, "/v1/entities",
                        scratch_text("{\"motion\": \"static\", \"position\": [%d, 90, 0]}", 2 * i));
        made[0] = RUN_FARFIELD_JSON("backup", server.directory, "--out", copies[0] = scratch_path("backup"),
                                    "--json");
        made[1] = RUN_FARFIELD_JSON("trace", "branch", server.directory, "--data",
                                    copies[1] = scratch_path("branch"), "--json");
        assert_near(answer_number(made[0], "entities"), 128 + i, 0);
        assert_near(answer_number(made[1], "entities"), 128 + i, 0);
    }
    (void)live_server_stop(&server);
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(hash_when_served(world_file, copies[i]), answer_text(made[i], "hash"));
    }
}

// A game on a heightmap, with all its files in a folder of its own.
static const char *yard_world(void) {
    const char *folder = scratch_directory();
    uint8_t ground[2 * 16 * 16];
    for (size_t i = 0; i < sizeof ground; i++) {
        ground[i] = i % 2 ? 1 : (uint8_t)(i / 32 * 9);
    }
    scratch_write(file_in(folder, "ground.r16"), ground, sizeof ground);
    size_t size = 0;
    const char *module = scratch_read(built_file("tests/modules/yard.so"), &size);
    scratch_write(file_in(folder, "yard.so"), module, size);
    const char *text =
        "{\"terrain\": {\"type\": \"heightmap\", \"file\": \"ground.r16\", \"corner\": [-8, -8]}, "
        "\"game\": {\"module\": \"yard.so\"}, \"server\": {\"max_clients\": 7}}";
    scratch_write(file_in(folder, "world.json"), text, strlen(text));
    return folder;
}

TEST(a_backup_needs_no_other_file_and_opens_under_a_later_release) {
    const char *folder = yard_world();
    live_server server = live_server_start(file_in(folder, "world.json"), NULL, ARGUMENTS("--paused"));
    (void)live_post(&server, "/v1/step", "{\"ticks\": 100}");
    (void)live_post(&server, "/v1/save", NULL);
    (void)live_post(&server, "/v1/step", "{\"ticks\": 100}");
    (void)live_post(&server, "/v1/game", "{\"pay\": 5}");
    const cJSON *entities = live_get(&server, "/v1/entities");
    const char *backup = scratch_path("backup");
    const cJSON *made = RUN_FARFIELD_JSON("backup", server.directory, "--out", backup, "--json");
    assert_near(answer_number(made, "first_tick"), 0, 0);
    assert_near(answer_number(made, "tick"), 200, 0);
    live_server_kill(&server);
    assert_int_equal(rename(folder, scratch_path("gone")), 0);
    assert_int_equal(rename(server.directory, scratch_path("gone")), 0);
    struct stat about;
    assert_int_equal(stat(backup, &about), 0);
    assert_int_equal(about.st_mode & 077, 0);

    const char *elsewhere = scratch_text("XDG_STATE_HOME=%s", scratch_directory());
    const char *directory = scratch_path("data");
    assert_exit(RUN_FARFIELD(elsewhere, "restore", copy_of_folder(backup), "--data", directory), 0);
    assert_near(answer_number(RUN_FARFIELD_JSON(elsewhere, "replay", directory, "--json"), "ticks_checked"),
                200, 0);
    live_server restored =
        live_server_start_program(built_file("tests/next-release"), NULL, directory, ARGUMENTS("--paused"));
    assert_string_equal(restored.token, server.token);
    assert_true(cJSON_Compare(live_get(&restored, "/v1/entities"), entities, true));
    assert_string_equal(answer_text(live_get(&restored, "/v1/game"), "fields.takings"), "5");
    assert_near(answer_number(live_get(&restored, "/v1/status"), "max_clients"), 7, 0);
    assert_null(strstr(live_server_stop(&restored).err, "ignored"));
}

typedef struct {
    const char *world_path, *directory, *backup;
    const char *backup_hash, *later_hash;
} backed_up;

static backed_up back_up_and_play_on(void) {
    backed_up kept = {scratch_file("world.json", "{\"entities\": [{}]}"), .backup = scratch_path("backup")};
    live_server server = live_server_start(kept.world_path, NULL, ARGUMENTS("--paused"));
    kept.directory = server.directory;
    (void)live_post(&server, "/v1/step", "{\"ticks\": 10}");
    kept.backup_hash =
        answer_text(RUN_FARFIELD_JSON("backup", server.directory, "--out", kept.backup, "--json"), "hash");
    for (int i = 0; i < 3; i++) {
        kept.later_hash = answer_text(live_post(&server, "/v1/step", "{\"ticks\": 10}"), "hash");
        (void)live_post(&server, "/v1/save", NULL);
    }
    const char *before = folder_contents(server.directory);
    process_result refused = RUN_FARFIELD("restore", kept.backup, "--data", server.directory);
    assert_exit(refused, 1);
    assert_contains(refused.err, "in use");
    assert_string_equal(folder_contents(server.directory), before);
    (void)live_server_stop(&server);
    return kept;
}

TEST(a_restore_refuses_a_directory_in_use_and_keeps_what_it_replaces) {
    backed_up kept = back_up_and_play_on();
    scratch_write(file_in(kept.directory, "notes.txt"), "mine", 4);
    assert_int_equal(mkdir(file_in(kept.directory, "incoming"), 0700), 0);
    scratch_write(file_in(kept.directory, "incoming/map.png"), "mine too", 8);
    scratch_write(file_in(kept.directory, "admin.token"), "changed-since-the-backup", 24);
    const char *untouched = folder_contents(kept.backup);
    const cJSON *done = RUN_FARFIELD_JSON("restore", kept.backup, "--data", kept.directory, "--json");
    assert_near(answer_number(done, "tick"), 10, 0);
    assert_string_equal(folder_contents(kept.backup), untouched);
    assert_string_equal(scratch_read(file_in(kept.directory, "notes.txt"), NULL), "mine");
    assert_string_equal(scratch_read(file_in(kept.directory, "incoming/map.png"), NULL), "mine too");
    assert_string_equal(scratch_read(file_in(kept.directory, "admin.token"), NULL),
                        "changed-since-the-backup");
    assert_string_equal(hash_when_served(kept.world_path, kept.directory), kept.backup_hash);

    const cJSON *undone =
        RUN_FARFIELD_JSON("restore", answer_text(done, "replaced"), "--data", kept.directory, "--json");
    assert_string_not_equal(answer_text(undone, "replaced"), answer_text(done, "replaced"));
    assert_string_equal(hash_when_served(kept.world_path, kept.directory), kept.later_hash);
}

static unsigned long long spawn_one(live_server *server) {
    return strtoull(answer_text(live_post(server, "/v1/entities", "{}"), "id"), NULL, 10);
}

static unsigned long long spawn_when_served(const char *world_path, const char *directory) {
    live_server server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    unsigned long long id = spawn_one(&server);
    (void)live_server_stop(&server);
    return id;
}

static void damage(const char *path, size_t offset) {
    size_t size = 0;
    char *bytes = (char *)scratch_read(path, &size);
    assert_true(offset < size);
    bytes[offset] ^= 1;
    scratch_write(path, bytes, size);
}

TEST(no_entity_id_of_a_history_that_was_left_behind_comes_back) {
    const char *world_path = scratch_file("world.json", "{}");
    const char *backup = scratch_path("backup");
    const char *branch = scratch_path("branch");
    const char *restored = scratch_path("restored");
    live_server server = live_server_start(world_path, NULL, ARGUMENTS("--paused"));
    (void)live_post(&server, "/v1/step", "{\"ticks\": 10}");
    assert_exit(RUN_FARFIELD("backup", server.directory, "--out", backup), 0);
    assert_exit(RUN_FARFIELD("trace", "branch", server.directory, "--data", branch), 0);
    const char *trace = file_in(server.directory, "0000000001.trace");
    size_t before_spawn = 0;
    (void)scratch_read(trace, &before_spawn);
    unsigned long long given = spawn_one(&server);
    (void)spawn_one(&server);
    live_server_kill(&server);

    damage(trace, before_spawn + 8);
    const char *repaired = scratch_path("repaired.trace");
    assert_exit(RUN_FARFIELD("trace", "repair", trace, "--no-later-changes", "--out", repaired), 0);
    assert_int_equal(rename(repaired, trace), 0);
    const char *histories[] = {server.directory, branch, restored, restored};
    for (size_t i = 0; i < COUNT_OF(histories); i++) {
        if (histories[i] == restored) {
            assert_exit(RUN_FARFIELD("restore", backup, "--data", restored), 0);
        }
        unsigned long long id = spawn_when_served(world_path, histories[i]);
        assert_true(id > given + 1 && id < 1ull << 53);
        given = spawn_when_served(world_path, histories[i]);
        assert_true(given == id + 1);
        assert_exit(RUN_FARFIELD("replay", histories[i]), 0);
    }
}

TEST(the_keyframe_with_which_a_server_took_up_a_repair_is_made_again_with_its_ids) {
    const char *world_path = scratch_file("world.json", "{}");
    live_server server = live_server_start(world_path, NULL, ARGUMENTS("--paused"));
    (void)spawn_one(&server);
    live_server_kill(&server);
    const char *repaired = scratch_path("repaired.trace");
    assert_exit(RUN_FARFIELD("trace", "repair", server.directory, "--out", repaired), 0);
    assert_int_equal(rename(repaired, file_in(server.directory, "0000000001.trace")), 0);
    (void)spawn_when_served(world_path, server.directory);
    const char *trace = file_in(server.directory, "0000000002.trace");
    size_t size = 0;
    const char *whole = scratch_read(trace, &size);
    const char *section = memmem(whole, size, "NEXT", 4);
    assert_non_null(section);
    damage(trace, (size_t)(section - whole));
    const cJSON *report = RUN_FARFIELD_JSON("trace", "repair", trace, "--out", repaired, "--json");
    assert_true(cJSON_IsTrue(cJSON_GetObjectItem(report, "keyframe_rebuilt")));
    const char *made = scratch_read(repaired, &size);
    assert_memory_equal(made, whole, (size_t)(section - whole) + 32);
}

static void assert_refused_untouched(const char *directory, int status, const char *cause,
                                     const char *const *arguments) {
    const char *before = folder_contents(directory);
    process_result result = process_wait(process_start(arguments));
    assert_exit(result, status);
    assert_contains(result.err, cause);
    assert_string_equal(folder_contents(directory), before);
}

TEST(a_bad_source_or_target_is_named_and_changes_nothing) {
    backed_up kept = back_up_and_play_on();
    const char *data = kept.directory;
    const char *damaged = copy_of_folder(kept.backup);
    scratch_write(file_in(damaged, "0000000002.trace"), "\211FARFLD\n\1\0\0\0\1", 13);
    assert_refused_untouched(data, 2, file_in(damaged, "0000000002.trace"),
                             ARGUMENTS("restore", damaged, "--data", data));
    assert_refused_untouched(data, 2, "holds no world",
                             ARGUMENTS("restore", scratch_directory(), "--data", data));
    assert_refused_untouched(data, 2, "Not a directory",
                             ARGUMENTS("restore", kept.world_path, "--data", data));
    assert_refused_untouched(data, 2, "are one directory", ARGUMENTS("restore", data, "--data", data));
    assert_refused_untouched(kept.backup, 1, "is not empty", ARGUMENTS("backup", data, "--out", kept.backup));
    const char *parent = scratch_directory();
    assert_refused_untouched(parent, 2, "is damaged",
                             ARGUMENTS("backup", damaged, "--out", file_in(parent, "new")));
}

// As a kill would leave it: the copy is ready, and some of the old traces have been moved out.
TEST(an_interrupted_restore_is_never_served_and_can_be_run_again) {
    backed_up kept = back_up_and_play_on();
    assert_int_equal(rename(copy_of_folder(kept.backup), file_in(kept.directory, "farfield-incoming")), 0);
    assert_int_equal(mkdir(file_in(kept.directory, "replaced.partial"), 0700), 0);
    assert_int_equal(rename(file_in(kept.directory, "0000000004.trace"),
                            file_in(kept.directory, "replaced.partial/0000000004.trace")),
                     0);
    assert_contains(live_server_refusal(NULL, kept.world_path, kept.directory, 2, NULL), "was interrupted");
    const cJSON *done = RUN_FARFIELD_JSON("restore", kept.backup, "--data", kept.directory, "--json");
    assert_string_equal(hash_when_served(kept.world_path, kept.directory), kept.backup_hash);
    assert_string_equal(hash_when_served(kept.world_path, answer_text(done, "replaced")), kept.later_hash);
}

// As a later kill would leave it: the old world is out, and some of the copy is in.
TEST(a_restore_that_is_run_again_keeps_the_old_world_and_no_part_of_the_new) {
    backed_up kept = back_up_and_play_on();
    const char *data = scratch_directory();
    assert_int_equal(rename(kept.directory, file_in(data, "replaced.partial")), 0);
    assert_int_equal(rename(copy_of_folder(kept.backup), file_in(data, "farfield-incoming")), 0);
    scratch_write(file_in(data, "farfield-incoming/vacated"), "", 0);
    assert_int_equal(
        rename(file_in(data, "farfield-incoming/0000000002.trace"), file_in(data, "0000000002.trace")), 0);
    const cJSON *done = RUN_FARFIELD_JSON("restore", kept.backup, "--data", data, "--json");
    assert_string_equal(hash_when_served(kept.world_path, data), kept.backup_hash);
    assert_exit(RUN_FARFIELD("replay", answer_text(done, "replaced")), 0);
    assert_string_equal(hash_when_served(kept.world_path, answer_text(done, "replaced")), kept.later_hash);
}

static bool (*list_truly)(void *context, disk_entry_array *entries, failure *why);
static int stale_listings;

static const live_server *busy_server;

// The traces are listed first, and the other files once those have been copied.
static bool list_and_checkpoint(void *context, disk_entry_array *entries, failure *why) {
    bool listed = list_truly(context, entries, why);
    for (int i = 0; i < 3; i++) {
        (void)live_post(busy_server, "/v1/step", NULL);
        (void)live_post(busy_server, "/v1/save", NULL);
    }
    return listed;
}

static bool attach_nothing(void *context, world_settings *settings, failure *why) {
    (void)context, (void)settings, (void)why;
    return true;
}

TEST(a_copy_is_whole_however_many_checkpoints_come_while_it_is_made) {
    const char *world_path = scratch_file("world.json", "{\"entities\": [{}]}");
    live_server server = live_server_start(world_path, NULL, ARGUMENTS("--paused"));
    real_disk files;
    assert_true(real_disk_init(&files, server.directory, NULL) && real_disk_pin(&files, NULL));
    busy_server = &server;
    list_truly = files.store.list;
    files.store.list = list_and_checkpoint;
    for (int restoring = 0; restoring < 2; restoring++) {
        double tick = answer_number(live_get(&server, "/v1/status"), "tick");
        const char *copy = scratch_path("copy");
        backup_summary summary;
        failure why;
        assert_true(restoring ? backup_restore(&files, copy, false, &summary, &why)
                              : backup_make(&files, copy, (trace_assets){attach_nothing}, &summary, &why));
        live_server served = live_server_start(world_path, copy, ARGUMENTS("--paused"));
        assert_near(answer_number(live_get(&served, "/v1/status"), "tick"), tick + 1, 0);
        (void)live_server_stop(&served);
    }
    real_disk_unpin(&files);
    (void)live_server_stop(&server);
}

static bool list_a_dropped_trace(void *context, disk_entry_array *entries, failure *why) {
    if (stale_listings-- <= 0) {
        return list_truly(context, entries, why);
    }
    bool listed = list_truly(context, entries, why);
    for (size_t i = 0; i < entries->count; i++) {
        entries->items[i].name[0] = '9';
    }
    return listed;
}

TEST(a_directory_is_listed_again_when_all_its_traces_have_been_replaced) {
    live_server server = live_server_start(scratch_file("world.json", "{}"), NULL, NULL);
    (void)live_server_stop(&server);
    real_disk files;
    assert_true(real_disk_init(&files, server.directory, NULL));
    list_truly = files.store.list;
    files.store.list = list_a_dropped_trace;

    failure why;
    stale_listings = 2;
    recording *run = recording_open((trace_source){&files.store}, UINT64_MAX, &why);
    assert_non_null(run);
    recording_close(run);

    stale_listings = 1000;
    assert_null(recording_open((trace_source){&files.store}, UINT64_MAX, &why));
    assert_int_equal(why.code, FAILURE_NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backup_or_a_branch_holds_every_change_acknowledged_before_it_and_serves),
        cmocka_unit_test(a_backup_needs_no_other_file_and_opens_under_a_later_release),
        cmocka_unit_test(a_restore_refuses_a_directory_in_use_and_keeps_what_it_replaces),
        cmocka_unit_test(no_entity_id_of_a_history_that_was_left_behind_comes_back),
        cmocka_unit_test(the_keyframe_with_which_a_server_took_up_a_repair_is_made_again_with_its_ids),
        cmocka_unit_test(a_bad_source_or_target_is_named_and_changes_nothing),
        cmocka_unit_test(an_interrupted_restore_is_never_served_and_can_be_run_again),
        cmocka_unit_test(a_restore_that_is_run_again_keeps_the_old_world_and_no_part_of_the_new),
        cmocka_unit_test(a_copy_is_whole_however_many_checkpoints_come_while_it_is_made),
        cmocka_unit_test(a_directory_is_listed_again_when_all_its_traces_have_been_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
