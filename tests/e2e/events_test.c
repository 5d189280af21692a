// The event stream of the real program, across restarts, restores, branches and repairs.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// Its game reports each admin command as an event.
static const char *make_world(void) {
    const char *program = getenv("FARFIELD");
    assert_non_null(program);
    const char *folder = scratch_directory();
    size_t size = 0;
    const char *image = scratch_read(
        scratch_text("%.*stests/modules/tally.so", (int)(strlen(program) - strlen("farfield")), program),
        &size);
    scratch_write(scratch_text("%s/game.so", folder), image, size);
    static const char TEXT[] = "{\"game\": {\"module\": \"game.so\"}, \"entities\": [{\"name\": \"meter\", "
                               "\"kind\": \"dial\", \"motion\": \"static\"}]}";
    const char *path = scratch_text("%s/world.json", folder);
    scratch_write(path, TEXT, strlen(TEXT));
    return path;
}

static void add(const live_server *server, int amount) {
    live_post(server, "/v1/game", scratch_text("{\"add\":%d}", amount));
}

// The stream up to and with `words`.
static const char *hear(const live_server *server, const char *query, const char *header, const char *words) {
    int connection = http_connect(server->admin);
    http_send(connection, scratch_text("GET /v1/events%s HTTP/1.0\r\nAuthorization: Bearer %s\r\n%s\r\n",
                                       query, server->token, header));
    char text[8192] = "";
    for (size_t size = 0; !strstr(text, words);) {
        ssize_t got = recv(connection, text + size, sizeof text - 1 - size, 0);
        assert_true(got > 0);
        size += (size_t)got;
    }
    (void)close(connection);
    return scratch_text("%s", strstr(text, "\r\n\r\n"));
}

static const char *hear_after(const live_server *server, uint64_t id, int last_amount) {
    return hear(server, "?after=0", scratch_text("Last-Event-ID: %" PRIu64 "\r\n", id),
                scratch_text("{\"add\":%d}}\n\n", last_amount));
}

// Each event of a stream as a word: what was added, or else its type.
static const char *summary_of(const char *stream) {
    const char *summary = "";
    for (const char *at = stream; (at = strstr(at, "\nevent: ")); at++) {
        bool game = strncmp(at, "\nevent: game", 12) == 0;
        const char *word = game ? strstr(at, "\"add\":") + 6 : at + 8;
        summary = scratch_text("%s%s%.*s", summary, summary[0] ? " " : "", (int)strcspn(word, "}\n"), word);
    }
    return summary;
}

static uint64_t last_id_in(const char *stream) {
    uint64_t id = 0;
    for (const char *at = stream; (at = strstr(at, "\nid: ")); at++) {
        id = strtoull(at + 5, NULL, 10);
    }
    return id;
}

TEST(events_come_once_and_in_order_across_crashes_and_restarts) {
    const char *world = make_world();
    live_server server = live_server_start(world, NULL, NULL);
    assert_int_equal(http_request(server.admin, NULL, "GET", "/v1/events", NULL).status, 401);
    assert_int_equal(live_request(&server, "GET", "/v1/events?after=x", NULL).status, 400);
    assert_string_equal(hear(&server, "", "", "id: 0\n\n"), "\r\n\r\n:\n\nid: 0\n\n");
    add(&server, 1);
    live_post(&server, "/v1/save", NULL);
    add(&server, 2);
    live_server_kill(&server);

    server = live_server_start(world, server.directory, NULL);
    assert_string_equal(summary_of(hear(&server, "", "", "id: 2\n\n")), "");
    add(&server, 3);
    live_server_stop(&server);

    server = live_server_start(world, server.directory, NULL);
    process *follower = process_start(ARGUMENTS("ctl", "--data", server.directory, "events", "--after", "1"));
    add(&server, 4);
    const char *all = hear_after(&server, 0, 4);
    assert_string_equal(summary_of(all), "1 2 3 4");
    assert_int_equal(last_id_in(all), 4);
    assert_string_equal(summary_of(hear_after(&server, 2, 4)), "3 4");
    assert_contains(hear(&server, "?after=5", "", "}\n\n"), "\"reason\":\"future\"");
    WAIT_UNTIL(strstr(scratch_read(follower->out_path, NULL), "\"id\":\"4\""));
    live_server_stop(&server);
    process_result followed = process_wait(follower);
    assert_exit(followed, 0);
    const char *replayed = RUN_FARFIELD("replay", server.directory, "--events", "-").out;
    assert_contains(followed.out, "{\"add\":2}");
    assert_contains(replayed, followed.out);
}

TEST(a_backup_that_is_restored_twice_never_uses_an_id_again) {
    const char *world = make_world();
    const char *backup = scratch_path("backup");
    live_server server = live_server_start(world, NULL, NULL);
    add(&server, 1);
    assert_exit(RUN_FARFIELD("backup", server.directory, "--out", backup), 0);
    add(&server, 2);
    uint64_t abandoned = 2;
    for (int amount = 3; amount <= 4; amount++) {
        live_server_stop(&server);
        assert_exit(RUN_FARFIELD("restore", backup, "--data", server.directory), 0);
        server = live_server_start(world, server.directory, NULL);
        add(&server, amount);
        const char *told = hear_after(&server, abandoned, amount);
        assert_string_equal(summary_of(told), scratch_text("unknown_id %d", amount));
        assert_contains(told, scratch_text("{\"unknown_id\":\"%" PRIu64
                                           "\",\"reason\":\"abandoned\",\"after\":\"1\"",
                                           abandoned));
        assert_in_range(last_id_in(told), abandoned + 1, (UINT64_C(1) << 53) - 1);
        abandoned = last_id_in(told);
    }
    live_server_kill(&server);
    server = live_server_start(world, server.directory, NULL);
    add(&server, 5);
    const char *all = hear_after(&server, 0, 5);
    assert_string_equal(summary_of(all), "1 4 5");
    assert_int_equal(last_id_in(all), abandoned + 1);
    assert_string_equal(summary_of(hear_after(&server, 2, 5)), "unknown_id 4 5");
    live_server_stop(&server);
    assert_contains(RUN_FARFIELD("replay", server.directory, "--events", "-").out,
                    scratch_text("{\"id\":\"%" PRIu64 "\"", abandoned + 1));
}

// Such as a snapshot of the file system, or the world that an earlier restore replaced.
TEST(a_restore_of_any_other_data_directory_never_uses_an_id_again) {
    const char *world = make_world();
    for (int crashed = 0; crashed < 2; crashed++) {
        live_server server = live_server_start(world, NULL, NULL);
        add(&server, 1);
        if (crashed) {
            live_server_kill(&server);
        } else {
            live_server_stop(&server);
        }
        const char *copy = copy_of_folder(server.directory);
        server = live_server_start(world, server.directory, NULL);
        add(&server, 2);
        live_server_stop(&server);
        assert_exit(RUN_FARFIELD("restore", copy, "--data", server.directory), 0);
        server = live_server_start(world, server.directory, NULL);
        add(&server, 3);
        const char *told = hear_after(&server, 0, 3);
        assert_true(last_id_in(told) > 2);
        assert_string_equal(summary_of(hear_after(&server, 2, 3)), "unknown_id 3");
        live_server_kill(&server);

        server = live_server_start(world, server.directory, NULL);
        add(&server, 4);
        const char *all = hear_after(&server, 0, 4);
        assert_string_equal(summary_of(all), "1 3 4");
        assert_int_equal(last_id_in(all), last_id_in(told) + 1);
        live_server_stop(&server);
        assert_exit(RUN_FARFIELD("replay", server.directory), 0);
    }
}

TEST(a_branch_leaves_the_later_ids_behind) {
    const char *world = make_world();
    live_server server = live_server_start(world, NULL, ARGUMENTS("--paused"));
    add(&server, 1);
    live_post(&server, "/v1/step", NULL);
    add(&server, 2);
    live_server_stop(&server);
    const char *branch = scratch_path("branch");
    assert_exit(RUN_FARFIELD("trace", "branch", server.directory, "--at", "0", "--data", branch), 0);
    server = live_server_start(world, branch, NULL);
    add(&server, 3);
    assert_string_equal(summary_of(hear_after(&server, 2, 3)), "unknown_id 3");
    const char *all = hear_after(&server, 0, 3);
    assert_string_equal(summary_of(all), "gap 3");
    assert_contains(all, "{\"first\":\"1\",\"last\":\"1\"}");
    live_server_stop(&server);
}

// The change that follows the damage is applied at another tick than it was, so its event is another.
TEST(a_repaired_trace_in_its_old_place_gives_new_ids_from_the_damage_on) {
    const char *world = make_world();
    live_server server = live_server_start(world, NULL, ARGUMENTS("--paused"));
    for (int amount = 1; amount <= 3; amount++) {
        add(&server, amount);
    }
    live_server_kill(&server);
    const char *path = scratch_text("%s/0000000001.trace", server.directory);
    size_t size = 0;
    char *bytes = (char *)scratch_read(path, &size);
    for (char *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), "{\"add\":2}", 9));) {
        at[1] ^= 1;
    }
    scratch_write(path, bytes, size);
    const char *repaired = scratch_path("repaired.trace");
    assert_exit(RUN_FARFIELD("trace", "repair", path, "--later-changes", "--out", repaired), 0);
    assert_int_equal(rename(repaired, path), 0);

    server = live_server_start(world, server.directory, NULL);
    add(&server, 4);
    assert_string_equal(summary_of(hear_after(&server, 0, 4)), "1 3 4");
    assert_string_equal(summary_of(hear_after(&server, 2, 4)), "unknown_id 3 4");
    assert_string_equal(summary_of(hear_after(&server, 3, 4)), "unknown_id 3 4");
    live_server_stop(&server);
}

TEST(history_reaches_back_past_the_start_of_this_server) {
    const char *world = make_world();
    live_server server = live_server_start(world, NULL, NULL);
    WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "history_seconds") > 0.5);
    live_server_stop(&server);
    server = live_server_start(world, server.directory, NULL);
    const cJSON *status = live_get(&server, "/v1/status");
    assert_true(answer_number(status, "history_seconds") > answer_number(status, "uptime_seconds") + 0.4);
    assert_true(live_metric(&server, "farfield_history_seconds") >= answer_number(status, "history_seconds"));
    assert_contains(RUN_FARFIELD("ctl", "--data", server.directory, "status").out, "history_seconds");
    assert_contains(RUN_FARFIELD("ctl", "--data", server.directory, "top").out, ", history ");
    live_server_stop(&server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_once_and_in_order_across_crashes_and_restarts),
        cmocka_unit_test(a_backup_that_is_restored_twice_never_uses_an_id_again),
        cmocka_unit_test(a_restore_of_any_other_data_directory_never_uses_an_id_again),
        cmocka_unit_test(a_branch_leaves_the_later_ids_behind),
        cmocka_unit_test(a_repaired_trace_in_its_old_place_gives_new_ids_from_the_damage_on),
        cmocka_unit_test(history_reaches_back_past_the_start_of_this_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
