// The secret seed in the real program: drawing it, keeping it, and telling no one.
#include "server/os/real_disk.h"
#include "server/trace/recording.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <signal.h>
#include <sodium.h>

typedef struct {
    secret_seed secret;
    bool upgraded;
} start_facts;

static start_facts newest_start(const char *directory) {
    real_disk files;
    disk_entry_array traces = {0};
    assert_true(real_disk_init(&files, directory, NULL) && list_traces(&files.store, &traces, NULL));
    trace_reader *reader = trace_reader_open(&files.store, traces.items[traces.count - 1].name, NULL);
    assert_non_null(reader);
    start_facts facts = {trace_reader_settings(reader)->secret,
                         trace_reader_header(reader)->cause == CAUSE_UPGRADE};
    trace_reader_close(reader);
    ARRAY_FREE(traces);
    return facts;
}

// Starts a server, and kills it once its keyframe is there.
static start_facts serve(const char *world_path, const char *directory) {
    live_server server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    start_facts facts = newest_start(directory);
    process_signal(server.child, SIGKILL);
    (void)process_wait(server.child);
    return facts;
}

static bool same_key(start_facts a, start_facts b) {
    return memcmp(a.secret.key, b.secret.key, sizeof a.secret.key) == 0;
}

TEST(each_directory_draws_its_own_secret_and_keeps_it_through_restarts_and_upgrades) {
    const char *world_path = scratch_file("world.json", "{}");
    const char *directory = scratch_path("kept");
    start_facts first = serve(world_path, directory);
    assert_int_equal(first.secret.source, SECRET_DRAWN);
    assert_false(same_key(first, serve(world_path, scratch_path("second"))));
    start_facts again = serve(world_path, directory);
    assert_true(same_key(first, again) && !again.upgraded);
    again = serve(scratch_file("heavy.json", "{\"gravity\": [0, -20, 0]}"), directory);
    assert_true(same_key(first, again) && again.upgraded);

    const char *branch = scratch_path("branch");
    assert_exit(RUN_FARFIELD("trace", "branch", directory, "--data", branch), 0);
    assert_false(same_key(first, serve(world_path, branch)));

    const char *restored = scratch_path("restored");
    assert_exit(RUN_FARFIELD("restore", directory, "--data", restored), 0);
    start_facts redrawn = serve(world_path, restored);
    assert_false(same_key(first, redrawn));
    assert_true(same_key(redrawn, serve(world_path, restored)));
}

TEST(a_fixed_secret_lasts_only_while_the_world_file_gives_it) {
    const char *directory = scratch_path("fixed");
    start_facts fixed = serve(scratch_file("fixed.json", "{\"secret_seed\": \"12\"}"), directory);
    assert_true(fixed.secret.source == SECRET_FIXED && fixed.secret.key[0] == 12);
    start_facts drawn = serve(scratch_file("open.json", "{}"), directory);
    assert_true(drawn.upgraded && drawn.secret.source == SECRET_DRAWN && !same_key(fixed, drawn));
}

static const char *hash_after_a_join(const char *world_text, const char *trace) {
    const char *join =
        scratch_file("join.jsonl", "{\"tick\": 0, \"type\": \"join\", \"client_id\": \"7\"}\n");
    return answer_text(RUN_FARFIELD_JSON("run", scratch_file("run.json", world_text), "--ticks", "2",
                                         "--commands", join, "--trace", trace, "--json"),
                       "hash");
}

TEST(run_repeats_itself_and_its_world_gets_a_secret_when_it_is_served) {
    const char *trace = scratch_path("run.trace");
    const char *fixed = hash_after_a_join("{\"secret_seed\": 1}", trace);
    assert_string_equal(hash_after_a_join("{\"secret_seed\": 1}", trace), fixed);
    assert_string_not_equal(hash_after_a_join("{\"secret_seed\": 2}", trace), fixed);
    assert_string_equal(hash_after_a_join("{}", trace), hash_after_a_join("{}", trace));
    const char *directory = scratch_path("from-run");
    assert_exit(RUN_FARFIELD("trace", "branch", trace, "--data", directory), 0);
    start_facts served = serve(scratch_file("open.json", "{}"), directory);
    assert_true(served.upgraded && served.secret.source == SECRET_DRAWN);
    assert_exit(RUN_FARFIELD("replay", directory), 0);
}

TEST(nothing_that_the_server_or_its_tools_print_holds_the_secret) {
    live_server server =
        live_server_start(scratch_file("open.json", "{}"), NULL, ARGUMENTS("--log-level", "debug"));
    const secret_seed secret = newest_start(server.directory).secret;
    const char *said = "";
    static const char *const routes[] = {"/v1/status", "/v1/world", "/v1/game", "/metrics"};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        said = scratch_text("%s%s", said, live_request(&server, "GET", routes[i], NULL).body);
    }
    said = scratch_text("%s%s", said, live_server_stop(&server).err);
    said = scratch_text("%s%s%s", said, RUN_FARFIELD("trace", "info", server.directory).out,
                        RUN_FARFIELD("trace", "info", server.directory, "--json").out);
    char hex[17];
    uint64_t word = load_little_endian(secret.key, sizeof word);
    assert_contains(said, "\"seed\"");
    assert_null(strstr(said, sodium_bin2hex(hex, sizeof hex, secret.key, sizeof word)));
    assert_null(strstr(said, scratch_text("%" PRIu64, word)));
    assert_null(strstr(said, scratch_text("%" PRIx64, word)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_directory_draws_its_own_secret_and_keeps_it_through_restarts_and_upgrades),
        cmocka_unit_test(a_fixed_secret_lasts_only_while_the_world_file_gives_it),
        cmocka_unit_test(run_repeats_itself_and_its_world_gets_a_secret_when_it_is_served),
        cmocka_unit_test(nothing_that_the_server_or_its_tools_print_holds_the_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
