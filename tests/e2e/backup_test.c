// Backing up a running server with `trace branch`, while checkpoints and retention replace its files.
#include "server/io/real_disk.h"
#include "server/trace/recording.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

enum {
    BACKUPS = 6
};

static const char *restless_world(void) {
    return scratch_file("world.json",
                        "{\"sleep\": false, \"terrain\": {\"type\": \"flat\"}, \"entities\": [{\"position\": "
                        "[0, 2, 0], \"grid\": {\"count\": [8, 2, 8], \"spacing\": [1.1, 1.1, 1.1]}}], "
                        "\"server\": {\"journal\": {\"checkpoint_work_ms\": 1, \"keep_bytes\": 0}}}");
}

TEST(a_backup_holds_every_change_acknowledged_before_it_and_serves) {
    const char *world_file = restless_world();
    live_server server = live_server_start(world_file, NULL, NULL);
    const char *backup = NULL;
    const cJSON *made = NULL;
    for (int i = 1; i <= BACKUPS; i++) {
        (void)live_post(&server, "/v1/save", NULL);
        (void)live_post(&server, "/v1/entities",
                        scratch_text("{\"motion\": \"static\", \"position\": [%d, 90, 0]}", 2 * i));
        backup = scratch_path("backup");
        made = RUN_FARFIELD_JSON("trace", "branch", server.directory, "--data", backup, "--json");
        assert_near(answer_number(made, "entities"), 128 + i, 0);
    }
    (void)live_server_stop(&server);

    live_server restored = live_server_start(world_file, backup, ARGUMENTS("--paused"));
    assert_string_equal(answer_text(live_get(&restored, "/v1/status"), "hash"), answer_text(made, "hash"));
    // Had the key come along, tokens that were spent after the backup would be good again.
    assert_string_not_equal(scratch_read(scratch_text("%s/private.key", backup), NULL),
                            scratch_read(scratch_text("%s/private.key", server.directory), NULL));
    (void)live_server_stop(&restored);
}

static bool (*list_truly)(void *context, disk_entry_array *entries, failure *why);
static int stale_listings;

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
        cmocka_unit_test(a_backup_holds_every_change_acknowledged_before_it_and_serves),
        cmocka_unit_test(a_directory_is_listed_again_when_all_its_traces_have_been_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
