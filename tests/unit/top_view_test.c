// What a frame of `ctl top` shows.
#include "tests/support/test.h"

#include "common/base/memory.h"
#include "server/cli/ctl/ctl_top_view.h"
#include "tests/support/scratch.h"

#include <ctype.h>

static void free_document(void *document) {
    json_free(document);
}

static const json *parsed(const char *text) {
    json_document *document = json_parse(text, strlen(text), (json_limits){1 << 20, 1 << 20}, NULL, NULL);
    assert_non_null(document);
    return json_root(scratch_keep(document, free_document));
}

static const char *frame_of(top_sample sample, size_t rows) {
    sample.url = "http://127.0.0.1:1";
    byte_writer lines = top_view(&sample, rows);
    const char *text = scratch_text("%.*s", (int)lines.size, lines.data);
    writer_free(&lines);
    return text;
}

TEST(rates_come_from_two_samples_of_one_server) {
    const json *first =
        parsed("{\"uptime_seconds\": 10, \"tick\": 600, \"network\": {\"bytes_sent\": 1000}}");
    const json *second =
        parsed("{\"uptime_seconds\": 12, \"tick\": 690, \"network\": {\"bytes_sent\": 5001000}}");
    const char *text = frame_of((top_sample){.status = second, .earlier = first}, 24);
    assert_contains(text, "at 45 of");
    assert_contains(text, "out 2.5 MB/s");
    assert_contains(frame_of((top_sample){.status = first, .earlier = second}, 24), "out -,");
}

TEST(each_counter_has_its_place_and_its_unit) {
    top_sample sample = {
        .earlier = parsed("{\"uptime_seconds\": 1}"),
        .status =
            parsed("{\"uptime_seconds\": 3, \"tick\": 118, \"tick_rate\": 60, \"overruns\": 1, "
                   "\"skipped_sends\": 2, \"lost_ticks\": 3, \"entities\": 24, \"awake_entities\": 14, "
                   "\"chunks\": 16, \"clients\": 5, \"max_clients\": 256, \"history_seconds\": 61,"
                   " \"network\": {\"bytes_sent\": 5000, \"bytes_received\": 80, \"snapshots_sent\": 20},"
                   " \"journal\": {\"healthy\": true, \"lag_ms\": 107, \"unsynced_bytes\": 1700, "
                   "\"checkpoints\": 6}}")};
    assert_contains(frame_of(sample, 24),
                    "ticks    118, at 59 of 60 Hz, overruns 1, skipped sends 2, lost 3\n"
                    "world    entities 24, awake 14, chunks 16, clients 5 of 256\n"
                    "network  out 2.5 kB/s, in 40 B/s, snapshots 10/s\n"
                    "dropped  nothing\n"
                    "journal  healthy, 107 ms behind, 1.7 kB waiting, checkpoints 6, history 0:01:01\n");
}

TEST(the_slowest_clients_get_the_rows_that_there_are) {
    top_sample sample = {.status = parsed("{}"),
                         .clients =
                             parsed("{\"items\": [{\"id\": \"1\", \"round_trip_ms\": 20}, {\"id\": \"3\"},"
                                    " {\"id\": \"2\", \"round_trip_ms\": 90, \"loss\": 0.125}]}")};
    const char *text = frame_of(sample, 13);
    assert_contains(text, "ADDRESS\n2          90  12.5%");
    assert_contains(text, "\nand 2 more\n");
    assert_null(strstr(frame_of(sample, 14), "more"));
}

TEST(text_from_a_server_cannot_steer_the_terminal) {
    const char *frames[] = {
        frame_of(
            (top_sample){.status = parsed(
                             "{\"fault\": \"\\u001b[2J\\n\", \"journal\": {\"problem\": \"\\u009b2J\\r\"}}")},
            24),
        frame_of((top_sample){.trouble = "\033[2J\n"}, 24)};
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        assert_contains(frames[i], "?[2J?\n");
        for (const char *at = frames[i]; *at; at++) {
            assert_true(*at == '\n' || isprint((unsigned char)*at));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_come_from_two_samples_of_one_server),
        cmocka_unit_test(each_counter_has_its_place_and_its_unit),
        cmocka_unit_test(the_slowest_clients_get_the_rows_that_there_are),
        cmocka_unit_test(text_from_a_server_cannot_steer_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
