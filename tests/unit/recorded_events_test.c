// The stream of a recording's events.
#include "tests/support/test.h"

#include "server/serve/recorded_events.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

static void add(recorded_events *events, const event_ids *ids, uint64_t id) {
    const game_output report = {
        .type = GAME_OUTPUT_REPORT, .name = "won", .number = id, .data = "{}", .size = 2};
    recorded_events_add(events, ids, 5, &report);
}

static const char *read_all(const recorded_events *events, event_reader *reader, size_t room) {
    byte_writer stream = {0};
    char piece[4096];
    for (size_t size; (size = recorded_events_read(events, reader, piece, room)) > 0;) {
        write_bytes(&stream, piece, size);
    }
    write_bytes(&stream, "", 1);
    return scratch_keep(stream.data, memory_free);
}

TEST(more_events_than_a_live_feed_holds_are_all_read_in_order) {
    recorded_events events = {0};
    const uint64_t count = EVENT_FEED_MAX_EVENTS + 1000;
    for (uint64_t id = 1; id <= count; id++) {
        add(&events, &(event_ids){0}, id);
    }
    event_reader reader = recorded_events_follow(&events, 0);
    const char *stream = read_all(&events, &reader, 4096);
    uint64_t seen = 0;
    for (const char *at = stream; *at; at++) {
        if (at[0] == '\n' && at[1] == 'i') {
            assert_int_equal(strtoull(at + strlen("\nid: "), NULL, 10), ++seen);
        }
    }
    assert_int_equal(seen, count);
    event_reader_free(&reader);
    recorded_events_free(&events);
}

TEST(what_is_missing_is_a_gap_and_what_a_jump_passed_over_is_not) {
    recorded_events events = {0};
    const event_ids ids = {.jump_count = 2, .jumps = {{4, 1000}, {1001, 2000}}};
    event_reader early = recorded_events_follow(&events, 1001);
    static const uint64_t met[] = {3, 2, 1001, 2001};
    for (size_t i = 0; i < COUNT_OF(met); i++) {
        add(&events, &ids, met[i]);
    }
    const char *last =
        "id: 2001\nevent: game\ndata: {\"id\":\"2001\",\"tick\":5,\"name\":\"won\",\"data\":{}}\n\n";
    event_reader whole = recorded_events_follow(&events, 0);
    assert_string_equal(
        read_all(&events, &whole, 7),
        scratch_text(
            ":\n\nid: 2\nevent: gap\ndata: {\"first\":\"1\",\"last\":\"2\"}\n\n"
            "id: 3\nevent: game\ndata: {\"id\":\"3\",\"tick\":5,\"name\":\"won\",\"data\":{}}\n\n"
            "id: 4\nevent: gap\ndata: {\"first\":\"4\",\"last\":\"4\"}\n\n"
            "id: 1001\nevent: game\ndata: {\"id\":\"1001\",\"tick\":5,\"name\":\"won\",\"data\":{}}\n\n%s",
            last));
    assert_string_equal(read_all(&events, &early, 4096), scratch_text(":\n\n%s", last));
    event_reader late = recorded_events_follow(&events, EVENTS_FROM_NOW);
    assert_string_equal(read_all(&events, &late, 4096), ":\n\n");
    event_reader_free(&early);
    event_reader_free(&whole);
    event_reader_free(&late);
    recorded_events_free(&events);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_events_than_a_live_feed_holds_are_all_read_in_order),
        cmocka_unit_test(what_is_missing_is_a_gap_and_what_a_jump_passed_over_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
