// A real server's data directory: killed, read while it runs, out of room, and branched.
#include "common/base/memory.h"
#include "common/base/random.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    KILLS = 5, // $FARFIELD_KILLS asks for more
    KILLS_MAX = 1000,
    SPAWNS_A_LIFE = 4,
};

// Keyframes come often, so that kills and readers meet them.
static const char *busy_world(void) {
    return scratch_file("world.json",
                        "{\"sleep\": false, \"terrain\": {\"type\": \"flat\"}, "
                        "\"entities\": [{\"position\": [0, 2, 0], \"grid\": {\"count\": [10, 3, 10], "
                        "\"spacing\": [1.1, 1.1, 1.1]}}], "
                        "\"server\": {\"journal\": {\"checkpoint_work_ms\": 1}}}");
}

static const char *spawn_body(int number) {
    return scratch_text("{\"name\": \"kept %d\", \"motion\": \"static\", \"position\": [%d, 90, 0]}", number,
                        2 * number);
}

static double tick_of(const live_server *server) {
    return answer_number(live_get(server, "/v1/status"), "tick");
}

static size_t count_named(const live_server *server, int number) {
    return answer_count(live_get(server, scratch_text("/v1/entities?name=kept%%20%d", number)), "items");
}

// Leaves one more spawn on its way, unanswered.
static void kill_during_spawn(const live_server *server, int number, uint32_t delay_us) {
    const char *body = spawn_body(number);
    int connection = http_connect(server->admin);
    http_send(connection,
              scratch_text("POST /v1/entities HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n"
                           "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                           server->admin, server->token, strlen(body), body));
    (void)usleep(delay_us);
    process_signal(server->child, SIGKILL);
    (void)process_wait(server->child);
    (void)close(connection);
}

TEST(every_acknowledged_change_outlives_being_killed_among_bots) {
    const char *wanted = getenv("FARFIELD_KILLS");
    long kills = wanted ? strtol(wanted, NULL, 10) : KILLS;
    assert_in_range(kills, 1, KILLS_MAX);
    static const char *ids[KILLS_MAX * (SPAWNS_A_LIFE + 1)]; // NULL for one that was not answered
    const char *world_file = busy_world();
    live_server server = live_server_start(world_file, NULL, NULL);
    rng random = {1};
    int count = 0;
    double most_lost = 0;
    for (long life = 0; life < kills; life++) {
        process *bots =
            process_start(ARGUMENTS("bots", "--data", server.directory, "--count", "3", "--seconds", "100"));
        WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "clients") == 3);
        for (uint32_t left = 1 + rng_below(&random, SPAWNS_A_LIFE); left > 0; left--, count++) {
            ids[count] = answer_text(live_post(&server, "/v1/entities", spawn_body(count)), "id");
        }
        (void)usleep(rng_below(&random, 150000)); // to vary how much play is not yet synced
        const cJSON *last = live_get(&server, "/v1/status");
        kill_during_spawn(&server, count++, life % 2 ? rng_below(&random, 3000) : 0);
        process_signal(bots, SIGKILL);
        (void)process_wait(bots);

        server = live_server_start(world_file, server.directory, ARGUMENTS("--paused"));
        assert_true(tick_of(&server) >= answer_number(last, "journal.durable_tick"));
        double lost = answer_number(last, "tick") - tick_of(&server);
        most_lost = lost > most_lost ? lost : most_lost;
        (void)live_post(&server, "/v1/resume", NULL);
    }
    print_message("%ld kills lost at most %.0f ticks\n", kills, most_lost);
    for (int i = 0; i < count; i++) {
        assert_in_range(count_named(&server, i), ids[i] != NULL, 1);
        if (ids[i]) {
            assert_string_equal(
                answer_text(live_get(&server, scratch_text("/v1/entities/%s", ids[i])), "name"),
                scratch_text("kept %d", i));
        }
    }
    (void)live_server_stop(&server);
    const cJSON *played = RUN_FARFIELD_JSON("replay", server.directory, "--json");
    assert_near(answer_number(played, "ticks_checked"), answer_number(played, "tick"), 0);
}

TEST(a_running_servers_directory_replays_seeks_by_time_and_branches) {
    const char *world_file = busy_world();
    live_server server = live_server_start(world_file, NULL, NULL);
    WAIT_UNTIL(answer_number(RUN_FARFIELD_JSON("replay", server.directory, "--json"), "traces") >= 3);
    (void)live_post(&server, "/v1/pause", NULL);
    (void)live_post(&server, "/v1/entities", spawn_body(1));
    const cJSON *status = live_get(&server, "/v1/status");
    assert_string_equal(answer_text(RUN_FARFIELD_JSON("replay", server.directory, "--json"), "hash"),
                        answer_text(status, "hash"));

    const cJSON *info = RUN_FARFIELD_JSON("trace", "info", server.directory, "--json");
    const char *began = answer_text(info, "traces[1].began");
    const cJSON *then = RUN_FARFIELD_JSON("replay", server.directory, "--to", began, "--json");
    assert_near(answer_number(then, "tick"), answer_number(info, "traces[1].first_tick"), 16);
    const cJSON *by_time_of_day =
        RUN_FARFIELD_JSON("replay", server.directory, "--to", strchr(began, 'T') + 1, "--json");
    assert_string_equal(answer_text(by_time_of_day, "hash"), answer_text(then, "hash"));

    const char *branched = scratch_path("branched");
    assert_exit(RUN_FARFIELD("trace", "branch", server.directory, "--at", began, "--data", branched), 0);
    (void)live_server_stop(&server);
    server = live_server_start(world_file, branched, ARGUMENTS("--paused"));
    assert_string_equal(answer_text(live_get(&server, "/v1/status"), "hash"), answer_text(then, "hash"));
    (void)live_server_stop(&server);
}

static void limit_file_size(const live_server *server, rlim_t bytes) {
    struct rlimit limit;
    assert_int_equal(prlimit(server->child->pid, RLIMIT_FSIZE, NULL, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(prlimit(server->child->pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

static void check_tools_name_the_gap(const char *directory, double ticks_missing) {
    const cJSON *info = RUN_FARFIELD_JSON("trace", "info", directory, "--json");
    const cJSON *trace = answer_find(info, "traces")->child;
    while (strcmp(answer_text(trace, "cause"), "gap") != 0) {
        trace = trace->next;
        assert_non_null(trace);
    }
    double resumed = answer_number(trace, "first_tick");
    const char *span =
        scratch_text("between ticks %.0f and %.0f", answer_number(trace->prev, "tick"), resumed);
    const char *inside = scratch_text("%.0f", resumed - 1);
    const process_result refusals[] = {
        RUN_FARFIELD("replay", directory, "--to", inside),
        RUN_FARFIELD("diff", directory, directory, "--to", inside),
        RUN_FARFIELD("trace", "branch", directory, "--at", inside, "--data", scratch_path("branch")),
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_exit(refusals[i], 2);
        assert_contains(refusals[i].err, span);
    }
    process_result exported = RUN_FARFIELD("trace", "export", directory, "--json");
    assert_contains(exported.err, span);
    assert_near(answer_number(answer_parse(exported.out), "ticks_missing"), ticks_missing, 0);
}

TEST(play_goes_on_while_the_disk_takes_nothing_and_recording_resumes) {
    live_server server = live_server_start(busy_world(), NULL, NULL);
    limit_file_size(&server, 0);
    http_reply refused = live_request(&server, "POST", "/v1/entities", spawn_body(1));
    assert_in_range(refused.status, 500, 599);
    assert_contains(refused.body, "File too large");
    double tick = tick_of(&server);
    WAIT_UNTIL(tick_of(&server) > tick + 10);
    assert_false(answer_bool(live_get(&server, "/v1/status"), "journal.healthy"));

    limit_file_size(&server, RLIM_INFINITY);
    WAIT_UNTIL(answer_bool(live_get(&server, "/v1/status"), "journal.healthy"));
    (void)live_post(&server, "/v1/entities", spawn_body(2));
    process_signal(server.child, SIGKILL);
    (void)process_wait(server.child);
    const cJSON *played = RUN_FARFIELD_JSON("replay", server.directory, "--json");
    assert_near(answer_number(played, "entities"), 301, 0);
    assert_true(answer_number(played, "ticks_missing") >= 10);
    check_tools_name_the_gap(server.directory, answer_number(played, "ticks_missing"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_acknowledged_change_outlives_being_killed_among_bots),
        cmocka_unit_test(a_running_servers_directory_replays_seeks_by_time_and_branches),
        cmocka_unit_test(play_goes_on_while_the_disk_takes_nothing_and_recording_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
