// The life of a real server: starting, refusing to start, stopping, dying and resuming.
#include "common/base/memory.h"
#include "farfield/client.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const char WORLD[] = "{\"origin\": [31000, 0, 0], \"terrain\": {\"type\": \"flat\"}, \"entities\": ["
                            "{\"position\": [0, 2, 0], \"velocity\": [1, 0, 0], \"restitution\": 0.8,"
                            " \"grid\": {\"count\": [3, 2, 2], \"spacing\": [1.1, 1.3, 0.95]}}]}";
static const char ANY_PORT[] = "127.0.0.1:0";

static const char *world_path(void) {
    return scratch_file("world.json", WORLD);
}

static double status_number(const live_server *server, const char *key) {
    return answer_number(live_get(server, "/v1/status"), key);
}

static const char *status_hash(const live_server *server) {
    return answer_text(live_get(server, "/v1/status"), "hash");
}

// Every name in a directory, with its size and the time of its last change.
static const char *describe_files(const char *directory) {
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    assert_true(count >= 0);
    const char *text = "";
    for (int i = 0; i < count; i++) {
        struct stat about;
        assert_int_equal(stat(scratch_text("%s/%s", directory, entries[i]->d_name), &about), 0);
        text = scratch_text("%s%s %ld %ld.%ld\n", text, entries[i]->d_name, about.st_size,
                            about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
        free(entries[i]);
    }
    free((void *)entries);
    return text;
}

static process *start_bots(const live_server *server, const char *count, const char *seconds) {
    return process_start(
        ARGUMENTS("bots", "--data", server->directory, "--count", count, "--seconds", seconds, "--json"));
}

TEST(a_bad_world_file_names_the_cause_and_creates_nothing) {
    const char *const cases[][2] = {{"{\"tick_rte\": 60}", "tick_rte"}, {"{\"tick_rate\": 0}", "tick_rate"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *directory = scratch_path("data");
        process_result result = RUN_FARFIELD("serve", scratch_file("world.json", cases[i][0]), "--data",
                                             directory, "--bind", ANY_PORT, "--admin", ANY_PORT);
        assert_exit(result, 2);
        assert_contains(result.err, cases[i][1]);
        assert_false(path_exists(directory));
    }
}

TEST(a_bad_address_or_secret_names_the_cause_and_creates_nothing) {
    const char *directory = scratch_path("data");
    process_result result = RUN_FARFIELD("serve", world_path(), "--data", directory, "--bind",
                                         "127.0.0.1:70000", "--admin", ANY_PORT);
    assert_exit(result, 2);
    assert_contains(result.err, "--bind");
    result = RUN_FARFIELD("FARFIELD_PRIVATE_KEY=short", "serve", world_path(), "--data", directory, "--bind",
                          ANY_PORT, "--admin", ANY_PORT);
    assert_exit(result, 2);
    assert_contains(result.err, "FARFIELD_PRIVATE_KEY");
    assert_false(path_exists(directory));
}

TEST(a_port_in_use_is_named_and_no_file_is_touched) {
    live_server stored = live_server_start(world_path(), NULL, NULL);
    live_server_stop(&stored);
    const char *before = describe_files(stored.directory);
    const char *fresh = scratch_path("data");
    live_server holder = live_server_start(world_path(), NULL, ARGUMENTS("--paused"));
    for (const char *const *directory = ARGUMENTS(fresh, stored.directory); *directory; directory++) {
        process_result result = RUN_FARFIELD("serve", world_path(), "--data", *directory, "--bind",
                                             holder.game, "--admin", ANY_PORT);
        assert_exit(result, 1);
        assert_contains(result.err, scratch_text("%s: Address already in use", holder.game));
        result = RUN_FARFIELD("serve", world_path(), "--data", *directory, "--bind", ANY_PORT, "--admin",
                              holder.admin);
        assert_exit(result, 1);
        assert_contains(result.err, scratch_text("%s: Address already in use", holder.admin));
    }
    assert_false(path_exists(fresh));
    assert_string_equal(describe_files(stored.directory), before);
    live_server_stop(&holder);
}

TEST(a_directory_has_one_server_and_needs_no_clean_up_after_a_kill) {
    live_server first = live_server_start(world_path(), NULL, NULL);
    process_result second = RUN_FARFIELD("serve", world_path(), "--data", first.directory, "--bind", ANY_PORT,
                                         "--admin", ANY_PORT);
    assert_exit(second, 1);
    assert_contains(second.err, "in use by another server");
    const cJSON *about = answer_parse(scratch_read(scratch_text("%s/server.json", first.directory), NULL));
    assert_int_equal(answer_number(about, "pid"), first.child->pid);

    const char *id = answer_text(live_post(&first, "/v1/entities", "{\"name\": \"last words\"}"), "id");
    process_signal(first.child, SIGKILL);
    assert_exit(process_wait(first.child), 128 + SIGKILL);

    live_server next = live_server_start(world_path(), first.directory,
                                         ARGUMENTS("--bind", first.game, "--admin", first.admin));
    assert_string_equal(next.token, first.token);
    assert_string_equal(answer_text(live_get(&next, scratch_text("/v1/entities/%s", id)), "name"),
                        "last words");
    assert_contains(live_server_stop(&next).err, "did not stop cleanly");
    assert_exit(RUN_FARFIELD("replay", first.directory), 0);
}

static void check_signal_stops_cleanly(int signal_number) {
    live_server server = live_server_start(world_path(), NULL, NULL);
    process *bots = start_bots(&server, "2", "600");
    WAIT_UNTIL(status_number(&server, "entities") == 12 + 2);
    double tick = status_number(&server, "tick");
    // A supervisor and a terminal may both send it.
    process_signal(server.child, signal_number);
    process_signal(server.child, signal_number);
    assert_exit(process_wait(server.child), 0);
    assert_false(path_exists(scratch_text("%s/server.json", server.directory)));
    assert_contains(process_wait(bots).err, "the server is shutting down");

    const cJSON *replayed = RUN_FARFIELD_JSON("replay", server.directory, "--json");
    assert_true(answer_number(replayed, "tick") >= tick);
    live_server next = live_server_start(world_path(), server.directory, ARGUMENTS("--paused"));
    assert_string_equal(status_hash(&next), answer_text(replayed, "hash"));
    assert_null(strstr(live_server_stop(&next).err, "did not stop cleanly"));
}

TEST(sigterm_tells_clients_saves_and_exits_with_zero) {
    check_signal_stops_cleanly(SIGTERM);
}

TEST(sigint_does_too) {
    check_signal_stops_cleanly(SIGINT);
}

TEST(stopping_and_resuming_equals_never_having_stopped) {
    live_server server = live_server_start(world_path(), NULL, ARGUMENTS("--paused"));
    live_post(&server, "/v1/step", "{\"ticks\": 45}");
    live_post(&server, "/v1/shutdown", NULL);
    // The answer came after the directory and both ports were given up.
    live_server next = live_server_start(
        world_path(), server.directory,
        ARGUMENTS("--paused", "--threads", "3", "--bind", server.game, "--admin", server.admin));
    assert_exit(process_wait(server.child), 0);
    assert_int_equal(status_number(&next, "tick"), 45);
    assert_int_equal(status_number(&next, "entities"), 12);
    live_post(&next, "/v1/step", "{\"ticks\": 55}");
    assert_string_equal(
        status_hash(&next),
        answer_text(RUN_FARFIELD_JSON("run", world_path(), "--ticks", "100", "--json"), "hash"));
    live_server_stop(&next);
}

TEST(a_crash_names_the_tick_and_a_trace_that_replays) {
    live_server server = live_server_start(world_path(), NULL, ARGUMENTS("--paused"));
    live_post(&server, "/v1/step", "{\"ticks\": 7}");
    assert_int_equal(status_number(&server, "tick"), 7);
    process_signal(server.child, SIGABRT);
    process_result result = process_wait(server.child);
    assert_int_not_equal(result.status, 0);
    const char *advice = "crashed after tick 7; to run it again: farfield replay ";
    assert_contains(result.err, advice);
    const char *trace = strstr(result.err, advice) + strlen(advice);
    trace = scratch_text("%.*s", (int)strcspn(trace, "\n"), trace);
    assert_int_equal(answer_number(RUN_FARFIELD_JSON("replay", trace, "--json"), "tick"), 7);
}

static int health_of(const live_server *server) {
    return http_request(server->admin, NULL, "GET", "/healthz", NULL).status;
}

static void limit_file_size(const live_server *server, rlim_t bytes) {
    assert_int_equal(prlimit(server->child->pid, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL),
                     0);
}

TEST(a_disk_that_takes_no_more_fails_the_health_check_and_the_last_save_but_not_play) {
    live_server server = live_server_start(world_path(), NULL, NULL);
    assert_int_equal(health_of(&server), 200);
    limit_file_size(&server, 0);
    WAIT_UNTIL(health_of(&server) == 503);
    assert_int_equal(live_request(&server, "POST", "/v1/entities", "{}").status, 503);
    double tick = status_number(&server, "tick");
    WAIT_UNTIL(status_number(&server, "tick") > tick);
    limit_file_size(&server, RLIM_INFINITY);
    WAIT_UNTIL(health_of(&server) == 200);

    limit_file_size(&server, 0);
    WAIT_UNTIL(health_of(&server) == 503);
    process_signal(server.child, SIGTERM);
    assert_exit(process_wait(server.child), 1);
}

static void check_bots_play(const char *const *options) {
    live_server server = live_server_start(world_path(), NULL, options);
    process *bots = start_bots(&server, "2", "600");
    WAIT_UNTIL(status_number(&server, "entities") == 12 + 2);
    live_server_stop(&server);
    assert_int_equal(answer_number(answer_parse(process_wait(bots).out), "connected"), 2);
}

static far_udp *connect_with(const char *token_path) {
    far_udp *driver = far_udp_create(NULL, &(far_client_config){.size = sizeof(far_client_config)});
    size_t size = 0;
    const char *token = scratch_read(token_path, &size);
    assert_true(far_client_connect(far_udp_client(driver), token, size));
    return driver;
}

static far_id poll_avatar(far_udp *driver) {
    far_udp_poll(driver);
    return far_client_avatar(far_udp_client(driver));
}

static const char *mint(const live_server *server) {
    const char *path = scratch_path("token");
    assert_exit(RUN_FARFIELD("token", "--data", server->directory, "--client-id", "7", "--out", path), 0);
    return path;
}

TEST(clients_reach_a_public_address_that_is_not_the_bound_one) {
    live_server server =
        live_server_start(world_path(), NULL, ARGUMENTS("--bind", "0.0.0.0:0", "--public", "127.0.0.2:0"));
    far_udp *driver = connect_with(mint(&server));
    WAIT_UNTIL(poll_avatar(driver) != 0);
    far_udp_destroy(driver);
    live_server_stop(&server);
}

TEST(after_a_restart_a_used_token_is_refused_and_a_new_one_gets_the_same_avatar) {
    live_server first = live_server_start(world_path(), NULL, NULL);
    const char *token = mint(&first);
    far_udp *driver = connect_with(token);
    WAIT_UNTIL(poll_avatar(driver) != 0);
    far_id avatar = poll_avatar(driver);
    live_server_stop(&first);
    far_udp_destroy(driver);

    live_server next =
        live_server_start(world_path(), first.directory, ARGUMENTS("--bind", first.game, "--paused"));
    driver = connect_with(token);
    WAIT_UNTIL(poll_avatar(driver) == 0 &&
               answer_find(live_get(&next, "/v1/status"), "network.drops.token_used"));
    far_udp_destroy(driver);
    driver = connect_with(mint(&next));
    WAIT_UNTIL((poll_avatar(driver), far_client_get_state(far_udp_client(driver)) == FAR_CLIENT_CONNECTED));
    live_post(&next, "/v1/resume", NULL);
    WAIT_UNTIL(poll_avatar(driver) != 0);
    assert_int_equal(poll_avatar(driver), avatar);
    far_udp_destroy(driver);
    live_server_stop(&next);
}

TEST(clients_and_admins_connect_over_ipv6_and_dual_stack) {
    if (!machine_has_ipv6()) {
        skip();
    }
    check_bots_play(ARGUMENTS("--bind", "[::1]:0", "--admin", "[::1]:0"));
    check_bots_play(ARGUMENTS("--bind", "[::]:0", "--public", "127.0.0.1:0"));
}

static void wait_for_ticks(const live_server *server, double ticks) {
    double until = status_number(server, "tick") + ticks;
    WAIT_UNTIL(status_number(server, "tick") >= until);
}

TEST(a_run_with_joins_kicks_pauses_steps_and_edits_replays_to_the_same_hash) {
    live_server server = live_server_start("configs/example.json", NULL, ARGUMENTS("--threads", "2"));
    double props = status_number(&server, "entities");
    process *bots = start_bots(&server, "5", "600");
    WAIT_UNTIL(status_number(&server, "entities") == props + 5);
    wait_for_ticks(&server, 20);

    const char *spawn = "{\"position\": [31000, 6, 0], \"velocity\": [3, 0, 1]}";
    const char *ball =
        scratch_text("/v1/entities/%s", answer_text(live_post(&server, "/v1/entities", spawn), "id"));
    const char *victim = answer_text(live_get(&server, "/v1/clients"), "items[0].id");
    assert_int_equal(
        live_request(&server, "DELETE", scratch_text("/v1/clients/%s", victim), NULL).status / 100, 2);
    WAIT_UNTIL(status_number(&server, "entities") == props + 5);

    live_post(&server, "/v1/pause", NULL);
    double paused_at = status_number(&server, "tick");
    assert_int_equal(live_request(&server, "PATCH", ball, "{\"velocity\": [0, 9, 0]}").status, 200);
    live_post(&server, "/v1/step", "{\"ticks\": 12}");
    assert_int_equal(status_number(&server, "tick"), paused_at + 12);
    live_post(&server, "/v1/save", NULL);
    live_post(&server, "/v1/resume", NULL);
    wait_for_ticks(&server, 20);
    live_post(&server, "/v1/pause", NULL);
    assert_int_equal(live_request(&server, "DELETE", ball, NULL).status / 100, 2);

    const cJSON *last = live_get(&server, "/v1/status");
    live_server_stop(&server);
    assert_true(answer_number(answer_parse(process_wait(bots).out), "snapshots") > 0);
    const cJSON *replayed = RUN_FARFIELD_JSON("replay", server.directory, "--json");
    assert_string_equal(answer_text(replayed, "hash"), answer_text(last, "hash"));
    assert_int_equal(answer_number(replayed, "ticks_checked"), answer_number(last, "tick"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_world_file_names_the_cause_and_creates_nothing),
        cmocka_unit_test(a_bad_address_or_secret_names_the_cause_and_creates_nothing),
        cmocka_unit_test(a_port_in_use_is_named_and_no_file_is_touched),
        cmocka_unit_test(a_directory_has_one_server_and_needs_no_clean_up_after_a_kill),
        cmocka_unit_test(sigterm_tells_clients_saves_and_exits_with_zero),
        cmocka_unit_test(sigint_does_too),
        cmocka_unit_test(stopping_and_resuming_equals_never_having_stopped),
        cmocka_unit_test(a_crash_names_the_tick_and_a_trace_that_replays),
        cmocka_unit_test(a_disk_that_takes_no_more_fails_the_health_check_and_the_last_save_but_not_play),
        cmocka_unit_test(clients_reach_a_public_address_that_is_not_the_bound_one),
        cmocka_unit_test(after_a_restart_a_used_token_is_refused_and_a_new_one_gets_the_same_avatar),
        cmocka_unit_test(clients_and_admins_connect_over_ipv6_and_dual_stack),
        cmocka_unit_test(a_run_with_joins_kicks_pauses_steps_and_edits_replays_to_the_same_hash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
