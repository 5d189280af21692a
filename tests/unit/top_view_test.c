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
        cmocka_unit_test(the_slowest_clients_get_the_rows_that_there_are),
        cmocka_unit_test(text_from_a_server_cannot_steer_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
