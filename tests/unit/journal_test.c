// The journal on a fake disk and clock: changes, checkpoints, slow and full disks, and retention.
#include "server/trace/replay.h"
#include "tests/support/journal_rig.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static journal_rig *started_rig(void) {
    journal_rig *rig = rig_create(1);
    assert_true(rig_start(rig));
    return rig;
}

static const rig_request *request(const journal_rig *rig, size_t ticket) {
    return &rig->requests.items[ticket];
}

static void restart(journal_rig *rig, crash_kind kind) {
    rig_crash(rig, kind);
    assert_true(rig_start(rig));
    rig_check_ledger(rig);
}

static void save_now(journal_rig *rig) {
    size_t ticket = rig_save(rig);
    rig_poll(rig);
    rig_work(rig);
    rig_work(rig);
    assert_int_equal(request(rig, ticket)->answer, ANSWER_SAFE);
}

static size_t count_traces(const journal_rig *rig, uint64_t *old_bytes) {
    disk_entry_array traces = {0};
    assert_true(list_traces(&rig->fake->store, &traces, NULL));
    *old_bytes = 0;
    for (size_t i = 0; i + 1 < traces.count; i++) {
        *old_bytes += traces.items[i].size;
    }
    size_t count = traces.count;
    ARRAY_FREE(traces);
    return count;
}

static command join(uint64_t client_id) {
    return (command){.type = COMMAND_JOIN, .client_id = client_id};
}

TEST(a_change_waits_for_one_sync_and_takes_no_time) {
    journal_rig *rig = started_rig();
    size_t ticket = rig_spawn(rig);
    rig_poll(rig);
    assert_int_equal(world_entity_count(rig->sim), 1);
    uint64_t syncs = rig->fake->syncs;
    rig_work(rig);
    assert_int_equal(request(rig, ticket)->answer, ANSWER_SAFE);
    assert_int_equal(rig->fake->syncs, syncs + 1);
    uint64_t hash = world_hash(rig->sim);

    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(rig->report.changes_completed, 1);
    assert_int_equal(world_tick(rig->sim), 0);
    assert_int_equal(world_hash(rig->sim), hash);
    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(world_entity_count(rig->sim), 2);
    rig_destroy(rig);
}

TEST(a_change_whose_id_a_join_took_is_answered_once_its_new_id_is_durable) {
    journal_rig *rig = started_rig();
    size_t ticket = rig_spawn(rig);
    command joining = join(7);
    rig_tick(rig, &joining, 1);
    rig_work(rig);
    assert_true(request(rig, ticket)->applied);
    assert_int_not_equal(request(rig, ticket)->spawned, joining.entity);
    assert_int_equal(request(rig, ticket)->answer, ANSWER_NONE);
    rig_work(rig);
    assert_int_equal(request(rig, ticket)->answer, ANSWER_SAFE);
    restart(rig, CRASH_LOSING_ALL);
    rig_destroy(rig);
}

TEST(a_change_that_no_longer_applies_is_withdrawn) {
    journal_rig *rig = started_rig();
    size_t spawn = rig_spawn(rig);
    rig_work(rig);
    size_t first = rig_remove(rig, request(rig, spawn)->spawned);
    size_t second = rig_remove(rig, request(rig, spawn)->spawned);
    rig_work(rig);
    rig_work(rig);
    assert_int_equal(request(rig, first)->answer, ANSWER_SAFE);
    assert_int_equal(request(rig, second)->answer, ANSWER_REFUSED);
    assert_int_equal(request(rig, second)->why.code, FAILURE_NOT_FOUND);
    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(rig->report.changes_completed, 0);
    rig_destroy(rig);
}

TEST(an_acknowledged_spawn_is_recovered_at_a_tick_when_its_place_was_crowded) {
    journal_rig *rig = started_rig();
    // The crowd takes ids that the counter has passed over, so that the spawn gets the one it was promised.
    command passing[] = {RIG_SPAWN("passing", 0), {.type = COMMAND_REMOVE, .entity = 1000}};
    passing[0].entity = 1000;
    rig_tick(rig, passing, COUNT_OF(passing));
    size_t ticket = rig_spawn(rig);
    static command crowd[128];
    const command spawn = RIG_SPAWN("crowd", (uint32_t)ticket);
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i] = spawn;
        crowd[i].entity = 100 + i;
    }
    rig_tick(rig, crowd, COUNT_OF(crowd));
    (void)journal_work_records(rig->journal, rig->now.monotonic_ns, true);
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i] = (command){.type = COMMAND_REMOVE, .entity = 100 + i};
    }
    journal_begin_tick(rig->journal, rig->sim, rig->now, crowd, COUNT_OF(crowd));
    world_step(rig->sim, crowd, COUNT_OF(crowd));
    journal_end_tick(rig->journal, rig->sim, 0);
    rig_poll(rig);
    assert_int_equal(request(rig, ticket)->answer, ANSWER_SAFE);
    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(world_entity_count(rig->sim), 2 + COUNT_OF(crowd));
    rig_destroy(rig);
}

TEST(a_power_cut_loses_no_more_play_than_the_sync_interval) {
    for (uint32_t ticks = 1; ticks < 60; ticks++) {
        journal_rig *rig = started_rig();
        for (uint32_t i = 0; i < ticks; i++) {
            rig_play(rig, 1);
            assert_in_range(rig_health(rig).lag_ms, 0, 250);
        }
        restart(rig, CRASH_LOSING_ALL);
        assert_in_range(ticks - world_tick(rig->sim), 0, 15);
        rig_destroy(rig);
    }
}

static void note_wake(void *context, journal_lane lane) {
    ((uint32_t *)context)[lane]++;
}

TEST(a_lane_that_runs_only_when_woken_or_due_keeps_up_and_is_seldom_woken) {
    journal_rig *rig = rig_create(1);
    uint32_t wakes[LANE_KEYFRAME + 1] = {0};
    rig->threads = (journal_threads){wakes, .wake = note_wake};
    rig->settings.sleep = false;
    assert_true(rig_start(rig));
    rig->records_due_ns = JOURNAL_NEVER;
    uint32_t heard = 0;
    for (uint32_t tick = 1; tick <= 600; tick++) {
        rig_tick(rig, NULL, 0);
        if (wakes[LANE_RECORDS] > heard || rig->now.monotonic_ns >= rig->records_due_ns) {
            heard = wakes[LANE_RECORDS];
            rig_work(rig);
        }
        assert_in_range(rig_health(rig).lag_ms, 0, 125);
        while (tick % 200 == 0 && rig->records_due_ns != JOURNAL_NEVER) { // a pause
            rig->now.monotonic_ns = rig->records_due_ns;
            rig_work(rig);
        }
    }
    assert_int_equal(rig_health(rig).durable_tick, 600);
    assert_int_equal(wakes[LANE_RECORDS], 3);
    rig_destroy(rig);
}

TEST(a_tick_that_crashes_is_on_file_and_recovery_stops_before_it) {
    journal_rig *rig = started_rig();
    rig_play(rig, 3);
    command joining = join(9);
    journal_begin_tick(rig->journal, rig->sim, rig->now, &joining, 1);
    (void)journal_work_records(rig->journal, rig->now.monotonic_ns, true);
    rig_crash(rig, CRASH_PROCESS);

    trace_replay *replay = replay_open((trace_source){&rig->fake->store}, &(replay_options){0}, NULL);
    trace_entry last;
    while (replay_next(replay, UINT64_MAX, &last, NULL) == REPLAY_PLAYED) {
    }
    assert_int_equal(last.type, ENTRY_OPEN_TICK);
    assert_int_equal(last.commands[0].client_id, 9);
    replay_close(replay);

    assert_true(rig_start(rig));
    assert_true(rig->report.unfinished_tick);
    assert_int_equal(world_tick(rig->sim), 3);
    assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));
    rig_destroy(rig);
}

TEST(ticks_and_changes_go_on_while_a_keyframe_takes_forty_seconds) {
    journal_rig *rig = started_rig();
    size_t early = rig_spawn(rig);
    size_t save = rig_save(rig);
    for (uint32_t tick = 0; tick < 40 * 60; tick++) {
        size_t change = tick % 200 == 0 ? rig_spawn(rig) : early;
        rig_tick(rig, NULL, 0);
        (void)journal_work_records(rig->journal, rig->now.monotonic_ns, false);
        rig_poll(rig);
        assert_int_equal(request(rig, change)->answer, ANSWER_SAFE);
    }
    assert_true(rig_health(rig).checkpointing);
    assert_int_equal(request(rig, save)->answer, ANSWER_NONE);
    rig_work(rig);
    assert_int_equal(request(rig, save)->answer, ANSWER_SAFE);
    uint64_t hash = world_hash(rig->sim);
    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(rig->report.ticks_replayed, 40 * 60);
    assert_int_equal(world_hash(rig->sim), hash);
    assert_int_equal(rig_check_replay(rig), hash);
    rig_destroy(rig);
}

TEST(a_change_proposed_before_a_checkpoint_and_applied_after_it_is_in_the_new_trace) {
    journal_rig *rig = started_rig();
    size_t ticket = rig_spawn(rig);
    save_now(rig);
    assert_int_equal(request(rig, ticket)->answer, ANSWER_SAFE);
    restart(rig, CRASH_LOSING_ALL);
    assert_string_equal(rig->report.trace, "0000000002.trace");
    assert_int_equal(rig->report.changes_completed, 1);
    assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));
    rig_destroy(rig);
}

TEST(a_disk_that_hangs_costs_bounded_memory_and_leaves_a_gap) {
    journal_rig *rig = rig_create(1);
    rig->recording.buffer_bytes = 4096;
    assert_true(rig_start(rig));
    size_t waiting = rig_spawn(rig);
    for (uint32_t tick = 0; tick < 1000; tick++) {
        rig_tick(rig, NULL, 0);
        assert_in_range(rig_health(rig).queued_bytes, 0, 4096 + 64);
    }
    assert_false(rig_health(rig).recording);
    assert_true(rig_health(rig).lag_ms > 16000);
    assert_contains(request(rig, rig_spawn(rig))->why.message, "too slow");

    rig_play(rig, 5);
    assert_int_equal(request(rig, waiting)->answer, ANSWER_SAFE);
    assert_true(rig_health(rig).recording);
    assert_string_equal(rig_health(rig).error, "");
    restart(rig, CRASH_LOSING_ALL);
    assert_true(world_tick(rig->sim) > 1000);

    trace_replay *replay = replay_open((trace_source){&rig->fake->store}, &(replay_options){0}, NULL);
    assert_int_equal(replay_until(replay, UINT64_MAX, NULL), REPLAY_ENDED);
    replay_totals totals = replay_get_totals(replay);
    assert_true(totals.ticks_missing > 0);
    assert_int_equal(totals.ticks_checked + totals.ticks_missing, world_tick(rig->sim));
    replay_close(replay);
    rig_destroy(rig);
}

TEST(a_full_disk_refuses_changes_with_the_cause_and_a_paused_server_resumes_by_itself) {
    journal_rig *rig = started_rig();
    rig->fake->condition = DISK_FULL;
    size_t caught = rig_spawn(rig);
    rig_play(rig, 120);
    assert_contains(request(rig, caught)->why.message, "No space left");
    assert_contains(request(rig, rig_spawn(rig))->why.message, "No space left");
    size_t save = rig_save(rig);
    rig_play(rig, 2);
    assert_contains(request(rig, save)->why.message, "No space left");
    assert_contains(rig_health(rig).error, "No space left");
    assert_int_equal(world_entity_count(rig->sim), 1);

    rig->fake->condition = DISK_HEALTHY;
    assert_in_range(rig->records_due_ns, rig->now.monotonic_ns, rig->now.monotonic_ns + 4000000000);
    rig->now.monotonic_ns = rig->records_due_ns;
    rig_work(rig);
    rig_work(rig);
    assert_true(rig_health(rig).recording);
    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(world_tick(rig->sim), 122);
    rig_destroy(rig);
}

TEST(checkpoints_follow_work_and_time) {
    journal_rig *rig = rig_create(1);
    rig->recording.checkpoint_work_ms = 20; // the rig says that a tick takes 1 ms
    assert_true(rig_start(rig));
    rig_play(rig, 105);
    assert_int_equal(rig_health(rig).checkpoints, 1 + 5);
    assert_int_equal(rig_health(rig).checkpoint_tick, 100);

    rig->recording = journal_settings_default();
    rig->recording.checkpoint_seconds = 1;
    restart(rig, CRASH_PROCESS);
    (void)rig_spawn(rig);
    rig_play(rig, 65);
    assert_int_equal(rig_health(rig).checkpoints, 1 + 1);
    rig_destroy(rig);
}

TEST(a_sleeping_world_writes_little_and_seldom_syncs) {
    journal_rig *rig = rig_create(1);
    rig->recording.checkpoint_seconds = 1;
    rig->recording.checkpoint_work_ms = 100000;
    assert_true(rig_start(rig));
    rig_play(rig, 600);
    assert_int_equal(world_awake_count(rig->sim), 0);
    journal_health before = rig_health(rig);
    uint64_t syncs = rig->fake->syncs;
    rig_play(rig, 3600);
    assert_int_equal(rig_health(rig).checkpoints, before.checkpoints);
    assert_in_range(rig_health(rig).written_bytes - before.written_bytes, 0, 3600 * 15);
    assert_in_range(rig->fake->syncs - syncs, 1, 6);

    size_t sync = rig_sync(rig);
    rig_work(rig);
    assert_int_equal(request(rig, sync)->answer, ANSWER_SAFE);
    rig->now.monotonic_ns = rig->records_due_ns;
    rig_work(rig);
    assert_int_equal(rig->records_due_ns, JOURNAL_NEVER);
    restart(rig, CRASH_LOSING_ALL);
    assert_int_equal(world_tick(rig->sim), 4200);
    rig_destroy(rig);
}

TEST(old_traces_are_dropped_by_size_by_room_and_by_age) {
    static const struct {
        uint64_t keep_bytes, keep_seconds, capacity_bytes, most_old_bytes;
    } limits[] = {{0, 0, UINT64_MAX, 0},
                  {5000, 0, UINT64_MAX, 5000},
                  {1 << 30, 0, 12000, 6000},
                  {1 << 30, 2, UINT64_MAX, 8000}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        journal_rig *rig = rig_create(1);
        rig->recording.keep_bytes = limits[i].keep_bytes;
        rig->recording.keep_seconds = limits[i].keep_seconds;
        rig->fake->capacity_bytes = limits[i].capacity_bytes;
        assert_true(rig_start(rig));
        for (int round = 0; round < 20; round++) {
            rig_play(rig, 30);
            save_now(rig);
        }
        uint64_t old_bytes = 0;
        assert_in_range(count_traces(rig, &old_bytes), i == 0 ? 1 : 2, 10);
        assert_in_range(old_bytes, 0, limits[i].most_old_bytes);
        assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));
        restart(rig, CRASH_TEARING);
        assert_int_equal(world_tick(rig->sim), 600);
        rig_destroy(rig);
    }
}

TEST(a_clean_stop_finishes_changes_and_leaves_nothing_to_replay) {
    journal_rig *rig = started_rig();
    rig_play(rig, 10);
    (void)rig_spawn(rig);
    assert_true(rig_finish(rig));
    uint64_t hash = world_hash(rig->sim);
    restart(rig, CRASH_LOSING_ALL);
    assert_true(rig->report.closed);
    assert_int_equal(rig->report.ticks_replayed, 0);
    assert_int_equal(world_entity_count(rig->sim), 2);
    assert_int_equal(world_hash(rig->sim), hash);
    rig_destroy(rig);
}

TEST(new_settings_are_an_upgrade_unless_they_move_the_ground) {
    journal_rig *rig = started_rig();
    rig_play(rig, 20);
    rig->settings.gravity.y = -1;
    restart(rig, CRASH_PROCESS);
    assert_true(rig->report.upgraded);
    assert_true(rig->report.ticks_replayed > 0);
    assert_near(world_get_settings(rig->sim)->gravity.y, -1, 0);
    rig_play(rig, 20);
    assert_true(rig_finish(rig));
    assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));

    rig->settings.ground.height = 5;
    uint64_t operations = rig->fake->operations;
    world *sim = NULL;
    failure why;
    assert_false(recover_world(&rig->fake->store, &rig->settings, NULL, &(game_recovery){0}, &sim,
                               &rig->report, &why));
    assert_string_equal(why.field, "terrain");
    assert_int_equal(rig->fake->operations, operations);
    rig_destroy(rig);
}

TEST(a_time_of_day_finds_its_tick_across_a_pause_and_a_checkpoint) {
    journal_rig *rig = started_rig();
    rig_play(rig, 120);
    rig->now.monotonic_ns += 10000000000;
    rig_play(rig, 60);
    save_now(rig);
    rig_play(rig, 60);
    assert_true(rig_finish(rig));
    static const uint64_t ticks_by_second[][2] = {{0, 0}, {1, 60}, {5, 120}, {11, 120}, {13, 180}};
    trace_source source = {&rig->fake->store};
    uint64_t tick = 0;
    for (size_t i = 0; i < COUNT_OF(ticks_by_second); i++) {
        assert_true(recording_tick_at(source, RIG_START_UNIX_MS + 1000 * (int64_t)ticks_by_second[i][0],
                                      &tick, NULL));
        assert_near(tick, ticks_by_second[i][1], 1);
    }
    assert_false(recording_tick_at(source, RIG_START_UNIX_MS + 15000, &tick, NULL));
    rig_destroy(rig);
}

TEST(a_time_of_day_is_found_between_a_damaged_trace_and_later_damage) {
    journal_rig *rig = started_rig();
    rig_play(rig, 60);
    save_now(rig);
    rig_play(rig, 120);
    size_t sound_bytes = fake_disk_bytes(rig->fake, "0000000002.trace")->size;
    for (int i = 0; i < 12; i++) {
        rig_play(rig, 10);
        (void)journal_work_records(rig->journal, rig->now.monotonic_ns, true);
    }
    fake_disk_bytes(rig->fake, "0000000001.trace")->size -= 60;
    fake_disk_bytes(rig->fake, "0000000002.trace")->data[sound_bytes + 20] ^= 1;

    trace_source source = {&rig->fake->store};
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    assert_true(recording_time_span(source, &first_ms, &last_ms, NULL));
    assert_int_equal(first_ms, RIG_START_UNIX_MS);
    assert_in_range(last_ms - first_ms, 4500, 5000);
    uint64_t tick = 0;
    assert_true(recording_tick_at(source, first_ms + 2000, &tick, NULL));
    assert_near(tick, 120, 1);
    failure why;
    assert_false(recording_tick_at(source, first_ms + 4000, &tick, &why));
    assert_contains(why.message, "0000000002.trace is damaged at byte");
    rig_destroy(rig);
}

static void assert_replay_refused(const journal_rig *rig, const char *words) {
    failure why;
    trace_replay *replay = replay_open((trace_source){&rig->fake->store}, &(replay_options){0}, NULL);
    assert_int_equal(replay_until(replay, UINT64_MAX, &why), REPLAY_FAILED);
    assert_contains(why.message, words);
    replay_close(replay);
}

TEST(a_directory_with_a_shortened_or_missing_trace_is_reported_and_can_be_read_after_it) {
    journal_rig *rig = started_rig();
    for (int round = 0; round < 3; round++) {
        rig_play(rig, 10);
        save_now(rig);
    }
    fake_disk_bytes(rig->fake, "0000000002.trace")->size -= 60;
    assert_replay_refused(rig, "0000000002.trace is damaged at byte");
    assert_true(rig->fake->store.remove(rig->fake, "0000000002.trace", NULL));
    assert_replay_refused(rig, "missing");

    trace_replay *replay =
        replay_open((trace_source){&rig->fake->store}, &(replay_options){.from = 25}, NULL);
    assert_int_equal(replay_until(replay, UINT64_MAX, NULL), REPLAY_ENDED);
    assert_int_equal(replay_get_totals(replay).first_tick, 20);
    replay_close(replay);
    rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_waits_for_one_sync_and_takes_no_time),
        cmocka_unit_test(a_change_whose_id_a_join_took_is_answered_once_its_new_id_is_durable),
        cmocka_unit_test(a_change_that_no_longer_applies_is_withdrawn),
        cmocka_unit_test(an_acknowledged_spawn_is_recovered_at_a_tick_when_its_place_was_crowded),
        cmocka_unit_test(a_power_cut_loses_no_more_play_than_the_sync_interval),
        cmocka_unit_test(a_lane_that_runs_only_when_woken_or_due_keeps_up_and_is_seldom_woken),
        cmocka_unit_test(a_tick_that_crashes_is_on_file_and_recovery_stops_before_it),
        cmocka_unit_test(ticks_and_changes_go_on_while_a_keyframe_takes_forty_seconds),
        cmocka_unit_test(a_change_proposed_before_a_checkpoint_and_applied_after_it_is_in_the_new_trace),
        cmocka_unit_test(a_disk_that_hangs_costs_bounded_memory_and_leaves_a_gap),
        cmocka_unit_test(a_full_disk_refuses_changes_with_the_cause_and_a_paused_server_resumes_by_itself),
        cmocka_unit_test(checkpoints_follow_work_and_time),
        cmocka_unit_test(a_sleeping_world_writes_little_and_seldom_syncs),
        cmocka_unit_test(old_traces_are_dropped_by_size_by_room_and_by_age),
        cmocka_unit_test(a_clean_stop_finishes_changes_and_leaves_nothing_to_replay),
        cmocka_unit_test(new_settings_are_an_upgrade_unless_they_move_the_ground),
        cmocka_unit_test(a_time_of_day_finds_its_tick_across_a_pause_and_a_checkpoint),
        cmocka_unit_test(a_time_of_day_is_found_between_a_damaged_trace_and_later_damage),
        cmocka_unit_test(a_directory_with_a_shortened_or_missing_trace_is_reported_and_can_be_read_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
