// A game's events from the journal to a reader, on a disk that fails and crashes.
#include "tests/support/test.h"

#include "server/journal/journal_drive.h"
#include "server/serve/event_feed.h"
#include "tests/support/fake_disk.h"
#include "tests/support/game_rig.h"
#include "tests/support/scratch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int events_a_tick;

static void report_some(const far_world *game) {
    for (int i = 0; i < events_a_tick; i++) {
        assert_int_equal(game->report(game, "tick", "{\n}"), FAR_OK);
    }
}

static bool report_command(const far_world *game, const char *json) {
    return game->report(game, "command", json) == FAR_OK;
}

static const far_game table = {GAME_RIG_TABLE, .tick = report_some, .command = report_command};

typedef struct {
    fake_disk *fake;
    journal_settings recording;
    world *sim;
    journal_writer *journal;
    journal_time now;
    event_feed *feed;
    uint64_t published; // the highest id that any of its servers has
    uv_loop_t loop;
    size_t fetches;
} server;

static bool attach(void *context, world_settings *settings, failure *why) {
    (void)context;
    return world_settings_attach_game(settings, &table, why);
}

static void count_fetch(void *context) {
    ((server *)context)->fetches++;
}

static void publish(void *context, uint64_t tick, const game_output *report) {
    server *run = context;
    assert_true(report->number > run->published);
    run->published = report->number;
    event_feed_add(run->feed, tick, report);
}

static void start(server *run) {
    world_settings settings = game_rig_settings(&table);
    event_backlog unrecorded = {0};
    recovery_report report;
    assert_true(recover_world(&run->fake->store, &settings, NULL,
                              &(game_recovery){{attach}, .unrecorded = &unrecorded}, &run->sim, &report,
                              NULL));
    assert_false(run->sim && world_event_ids(run->sim)->forked);
    run->sim = run->sim ? run->sim : world_create(&settings, NULL);
    world_settings_free(&settings);
    report.lineage = 7;
    run->journal = journal_start(&run->fake->store, run->sim, &report, &run->recording, (journal_threads){0},
                                 run->now, NULL);
    assert_non_null(run->journal);
    event_backlog_free(&unrecorded);
    assert_true(world_last_event_id(run->sim) >= run->published);
    run->published = world_last_event_id(run->sim);
    run->feed = event_feed_create();
    event_feed_resume(run->feed, run->published, world_event_ids(run->sim),
                      (event_archive){&run->fake->store, &run->loop, count_fetch, run});
}

static void crash(server *run, crash_kind kind) {
    journal_abandon(run->journal);
    world_destroy(run->sim);
    event_feed_destroy(run->feed);
    fake_disk_crash(run->fake, kind);
}

static server *create(uint64_t seed, int each_tick) {
    server *run = memory_alloc(sizeof *run);
    *run = (server){fake_disk_create(seed), journal_settings_default(), .now = {1, 1800000000000}};
    assert_int_equal(uv_loop_init(&run->loop), 0);
    events_a_tick = each_tick;
    return run;
}

static void destroy(server *run) {
    crash(run, CRASH_PROCESS);
    fake_disk_destroy(run->fake);
    assert_int_equal(uv_loop_close(&run->loop), 0);
    memory_free(run);
}

static void poll_journal(server *run) {
    for (journal_event event; journal_poll(run->journal, run->sim, run->now, &event);) {
    }
    journal_release_events(run->journal, publish, run);
}

static void tick(server *run) {
    run->now.monotonic_ns += 100000000;
    run->now.unix_ms += 100;
    journal_begin_tick(run->journal, run->sim, run->now, NULL, 0);
    world_step(run->sim, NULL, 0);
    journal_end_tick(run->journal, run->sim, 0);
}

static void work(server *run) {
    journal_work_keyframe(run->journal);
    (void)journal_work_records(run->journal, run->now.monotonic_ns, true);
    poll_journal(run);
}

static void play(server *run, int ticks) {
    for (int i = 0; i < ticks; i++) {
        tick(run);
        work(run);
    }
}

static void save(server *run) {
    assert_true(journal_save(run->journal, 0, NULL));
    for (int i = 0; i < 3; i++) {
        work(run);
    }
}

// All that the reader has not had yet. It lasts until the program ends.
static const char *drain(server *run, event_reader *reader) {
    byte_writer text = {0};
    for (size_t got = 1; got || reader->fetch;) {
        (void)uv_run(&run->loop, UV_RUN_DEFAULT);
        char block[4096];
        got = event_feed_read(run->feed, reader, block, sizeof block);
        write_bytes(&text, block, got);
    }
    write_u8(&text, 0);
    return scratch_keep(text.data, memory_free);
}

static const char *read_after(server *run, uint64_t after) {
    event_reader reader = event_feed_follow(run->feed, after);
    const char *text = drain(run, &reader);
    event_reader_free(&reader);
    return text;
}

// Requires exactly the game's events from `first` to `last`.
static void assert_events(const char *text, uint64_t first, uint64_t last) {
    text += strncmp(text, ":\n\n", 3) == 0 ? 3 : 0;
    for (uint64_t id = first; id <= last; id++) {
        char head[96];
        int size = snprintf(head, sizeof head, "id: %" PRIu64 "\nevent: game\ndata: {\"id\":\"%" PRIu64 "\",",
                            id, id);
        if (strncmp(text, head, (size_t)size) != 0) {
            fail_msg("wanted event %" PRIu64 ", and got %.100s", id, text);
        }
        for (text += size; *text != '\n';) {
            text++;
        }
        assert_int_equal(text[1], '\n');
        text += 2;
    }
    assert_string_equal(text, "");
}

TEST(a_reader_far_behind_the_ring_gets_every_event_in_bounded_pieces) {
    server *run = create(1, 500);
    start(run);
    event_reader slow = event_feed_follow(run->feed, 0);
    for (int trace = 0; trace < 4; trace++) {
        play(run, 50);
        save(run);
    }
    assert_true(run->published > EVENT_FEED_MAX_EVENTS + 30000);
    assert_events(drain(run, &slow), 1, run->published);
    assert_in_range(slow.piece.capacity, 1, 2 << 20);
    event_reader_free(&slow);
    destroy(run);
}

TEST(a_reader_reads_only_the_trace_that_has_its_next_event) {
    server *run = create(1, 1);
    start(run);
    for (int trace = 0; trace < 40; trace++) {
        play(run, 2);
        save(run);
    }
    crash(run, CRASH_PROCESS);
    start(run);
    assert_events(read_after(run, 78), 79, 80);
    assert_int_equal(run->fetches, 2); // to find it, and to read it
    destroy(run);
}

TEST(a_reader_from_now_on_is_given_its_place_before_any_event) {
    server *run = create(1, 1);
    start(run);
    assert_string_equal(read_after(run, EVENTS_FROM_NOW), ":\n\nid: 0\n\n");
    play(run, 3);
    assert_string_equal(read_after(run, EVENTS_FROM_NOW), ":\n\nid: 3\n\n");
    destroy(run);
}

TEST(an_id_past_the_newest_is_named_and_the_stream_goes_on_from_now) {
    server *run = create(1, 1);
    start(run);
    play(run, 3);
    event_reader reader = event_feed_follow(run->feed, 4);
    assert_contains(
        drain(run, &reader),
        "id: 3\nevent: unknown_id\ndata: {\"unknown_id\":\"4\",\"reason\":\"future\",\"after\":\"3\"");
    play(run, 2);
    assert_events(drain(run, &reader), 4, 5);
    event_reader_free(&reader);
    destroy(run);
}

TEST(events_whose_traces_are_gone_are_named_as_a_gap) {
    server *run = create(1, 1);
    run->recording.keep_bytes = 0;
    start(run);
    play(run, 5);
    save(run);
    play(run, 2);
    crash(run, CRASH_PROCESS);
    run->recording = journal_settings_default();
    start(run);
    static const char GAP[] = ":\n\nid: 5\nevent: gap\ndata: {\"first\":\"2\",\"last\":\"5\"}\n\n";
    const char *text = read_after(run, 1);
    assert_memory_equal(text, GAP, strlen(GAP));
    assert_events(text + strlen(GAP), 6, 7);
    destroy(run);
}

TEST(damage_to_an_old_trace_costs_only_the_events_up_to_its_next_mark) {
    server *run = create(1, 1);
    start(run);
    play(run, 9);
    save(run);
    crash(run, CRASH_PROCESS);
    byte_writer *bytes = fake_disk_bytes(run->fake, "0000000001.trace");
    uint8_t *fifth = memmem(bytes->data, bytes->size, "\5\5\4tick", 7);
    assert_non_null(fifth);
    fifth[3] ^= 1;
    start(run);
    const char *text = read_after(run, 0);
    assert_contains(text, "id: 4\nevent: game");
    assert_contains(text, "{\"first\":\"5\",\"last\":\"5\"}");
    assert_events(strstr(text, "id: 6\n"), 6, 9);
    destroy(run);
}

TEST(a_reader_may_leave_while_its_events_are_being_fetched) {
    server *run = create(1, 1);
    start(run);
    play(run, 3);
    crash(run, CRASH_PROCESS);
    start(run);
    event_reader reader = event_feed_follow(run->feed, 0);
    char block[64];
    (void)event_feed_read(run->feed, &reader, block, sizeof block);
    assert_non_null(reader.fetch);
    event_reader_free(&reader);
    (void)uv_run(&run->loop, UV_RUN_DEFAULT);
    assert_int_equal(run->fetches, 0);
    destroy(run);
}

static void propose(server *run) {
    const command cmd = command_for_game("[1]");
    size_t culprit = 0;
    (void)journal_propose(run->journal, run->sim, run->now, &cmd, 1, 0, &culprit, NULL);
}

TEST(no_event_is_lost_or_changed_by_crashes_checkpoints_or_a_failing_disk) {
    for (uint64_t seed = 1; seed <= 60; seed++) {
        rng chance = {seed};
        server *run = create(seed, 2);
        start(run);
        event_reader reader = event_feed_follow(run->feed, 0);
        byte_writer heard = {0};
        for (int turn = 0; turn < 150; turn++) {
            uint32_t choice = rng_below(&chance, 20);
            if (choice < 7) {
                tick(run);
            } else if (choice < 13) {
                work(run);
            } else if (choice == 13) {
                (void)journal_work_records(run->journal, run->now.monotonic_ns, true);
            } else if (choice == 14) {
                assert_true(journal_save(run->journal, 0, NULL));
            } else if (choice == 15) {
                propose(run);
            } else if (choice < 18) {
                run->fake->condition = choice == 16 ? DISK_FULL : DISK_HEALTHY;
            } else if (choice == 18) {
                const char *text = drain(run, &reader);
                text += text[0] == ':' ? 3 : 0;
                write_bytes(&heard, text, strlen(text));
            } else {
                event_reader_free(&reader);
                run->fake->condition = DISK_FAILS_ONCE;
                (void)journal_work_records(run->journal, run->now.monotonic_ns, rng_below(&chance, 2));
                crash(run, (crash_kind)rng_below(&chance, CRASH_KINDS));
                start(run);
                reader = event_feed_follow(run->feed, reader.after);
            }
        }
        event_reader_free(&reader);
        run->fake->condition = DISK_HEALTHY;
        play(run, 60);
        assert_int_equal(run->published, world_last_event_id(run->sim));
        crash(run, CRASH_LOSING_ALL);
        start(run);
        const char *all = read_after(run, 0);
        assert_events(all, 1, run->published);
        assert_true(heard.size == 0 || memcmp(all + 3, heard.data, heard.size) == 0);
        writer_free(&heard);
        destroy(run);
    }
}

static uint64_t jump(event_ids *ids, uint64_t fork, int64_t unix_ms) {
    ids->forked = true;
    ids->fork = fork;
    return fork + event_ids_jump(ids, unix_ms);
}

TEST(ids_jump_ahead_and_stay_exact_in_a_double_whatever_the_clock_says) {
    const int64_t clocks[] = {1800000000000, 1800000000000, 0, -5, INT64_MAX, 1700000000000};
    event_ids ids = {0};
    uint64_t last = 10;
    for (size_t i = 0; i < 2 * EVENT_JUMPS_MAX; i++) {
        uint64_t to = jump(&ids, last, clocks[i % COUNT_OF(clocks)]);
        assert_in_range(to, last + 1000000, EVENT_ID_MAX);
        assert_null(event_ids_jump_over(&ids, last));
        assert_null(event_ids_jump_over(&ids, to));
        assert_non_null(event_ids_jump_over(&ids, last + 1));
        last = to + 10;
    }
    byte_writer bytes = {0};
    write_event_ids(&bytes, &ids);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    const event_ids again = read_event_ids(&reader);
    assert_false(reader.failed);
    assert_int_equal(again.offset, ids.offset);
    assert_memory_equal(again.jumps, ids.jumps, sizeof ids.jumps);
    writer_free(&bytes);
}

TEST(history_begins_at_the_oldest_keyframe_that_is_kept) {
    for (int keeps = 0; keeps < 2; keeps++) {
        server *run = create(1, 0);
        run->recording.keep_bytes *= (uint64_t)keeps;
        int64_t began_ms = run->now.unix_ms;
        start(run);
        assert_int_equal(journal_get_health(run->journal, 0).history_unix_ms, began_ms);
        play(run, 10);
        crash(run, CRASH_PROCESS);
        start(run);
        play(run, 10);
        save(run);
        assert_int_equal(journal_get_health(run->journal, 0).history_unix_ms,
                         keeps ? began_ms : began_ms + 2000);
        destroy(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_far_behind_the_ring_gets_every_event_in_bounded_pieces),
        cmocka_unit_test(a_reader_reads_only_the_trace_that_has_its_next_event),
        cmocka_unit_test(a_reader_from_now_on_is_given_its_place_before_any_event),
        cmocka_unit_test(an_id_past_the_newest_is_named_and_the_stream_goes_on_from_now),
        cmocka_unit_test(events_whose_traces_are_gone_are_named_as_a_gap),
        cmocka_unit_test(damage_to_an_old_trace_costs_only_the_events_up_to_its_next_mark),
        cmocka_unit_test(a_reader_may_leave_while_its_events_are_being_fetched),
        cmocka_unit_test(no_event_is_lost_or_changed_by_crashes_checkpoints_or_a_failing_disk),
        cmocka_unit_test(ids_jump_ahead_and_stay_exact_in_a_double_whatever_the_clock_says),
        cmocka_unit_test(history_begins_at_the_oldest_keyframe_that_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
