// Moving through a recording, compared with replaying it straight through.
#include "tests/support/test.h"

#include "server/trace/playback.h"
#include "server/trace/waypoints.h"
#include "server/trace/writer.h"
#include "tests/support/journal_rig.h"
#include "tests/support/scratch.h"

enum {
    STEP_NS = 10000000 // what each tick seems to cost
};

static uint64_t clock_ns, clock_read_ns = STEP_NS;

static uint64_t read_clock(void) {
    return clock_ns += clock_read_ns;
}

static trace_playback *open_tape(trace_source source, size_t waypoint_bytes) {
    failure why;
    trace_playback *playback = playback_open(
        source, &(playback_options){{.clock_ns = read_clock}, UINT64_MAX, waypoint_bytes}, &why);
    if (!playback) {
        fail_msg("%s", why.message);
    }
    return playback;
}

static uint64_t tick_of(trace_playback *playback) {
    return world_tick(playback_world(playback));
}

// Gives the number of advances that it took.
static size_t seek(trace_playback *playback, uint64_t tick) {
    uint64_t number = playback_seek(playback, tick, NULL);
    size_t advances = 0;
    for (; playback_is_seeking(playback); advances++) {
        playback_advance(playback);
    }
    assert_true(playback_seek_stands(playback, number, NULL));
    return advances;
}

static uint64_t seek_back(trace_playback *playback, uint64_t tick) {
    uint64_t number = playback_seek_back(playback, tick, NULL);
    while (playback_is_seeking(playback)) {
        playback_advance(playback);
    }
    assert_true(playback_seek_stands(playback, number, NULL));
    return tick_of(playback);
}

static const timeline *finish_check(trace_playback *playback) {
    uint64_t tick = 0;
    while (playback_check(playback, &tick) == CHECK_RUNNING) {
        playback_advance(playback);
    }
    assert_int_equal(playback_check(playback, &tick), CHECK_DONE);
    assert_int_equal(tick, playback_timeline(playback)->last_tick);
    return playback_timeline(playback);
}

// Three traces of 100 ticks each, with changes among the ticks.
static journal_rig *record_three_traces(void) {
    journal_rig *rig = rig_create(1);
    assert_true(rig_start(rig));
    for (int part = 1; part <= 30; part++) {
        (void)rig_spawn(rig);
        rig_play(rig, 10);
        if (part == 10 || part == 20) {
            (void)rig_save(rig);
        }
    }
    (void)rig_sync(rig);
    rig_work(rig);
    return rig;
}

static u64_array hashes_by_tick(trace_source source) {
    u64_array hashes = {0};
    trace_replay *replay = replay_open(source, &(replay_options){0}, NULL);
    for (replay_status status = REPLAY_STOPPED; status == REPLAY_STOPPED;) {
        status = replay_until(replay, hashes.count, NULL);
        assert_true(status == REPLAY_STOPPED || status == REPLAY_ENDED);
        ARRAY_PUSH(hashes, world_hash(replay_world(replay)));
    }
    replay_close(replay);
    return hashes;
}

TEST(any_seek_gives_the_state_of_a_straight_replay_whatever_memory_it_has) {
    journal_rig *rig = record_three_traces();
    const trace_source source = {&rig->fake->store};
    u64_array hashes = hashes_by_tick(source);
    assert_int_equal(hashes.count, 301);
    static const size_t budgets[] = {0, 40000, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        trace_playback *playback = open_tape(source, budgets[i]);
        assert_int_equal(playback_timeline(playback)->last_tick, 300);
        assert_int_equal(playback_timeline(playback)->keyframes.count, 3);
        uint64_t state = i;
        for (int round = 0; round < 40; round++) {
            state = mix_in(state, 1);
            uint64_t tick = round < 4 ? (uint64_t[]){300, 0, 100, 99}[round] : state % hashes.count;
            (void)seek(playback, tick);
            assert_int_equal(tick_of(playback), tick);
            assert_int_equal(world_hash(playback_world(playback)), hashes.items[tick]);
            for (int turn = 0; turn < 5; turn++) {
                playback_advance(playback); // the check
            }
        }
        assert_int_equal(finish_check(playback)->problems.count, 0);
        assert_int_equal(playback_timeline(playback)->notes.items[0].unix_ms, RIG_START_UNIX_MS);
        playback_close(playback);
    }
    ARRAY_FREE(hashes);
    rig_destroy(rig);
}

TEST(once_it_is_checked_a_seek_runs_few_ticks_in_either_direction) {
    journal_rig *rig = record_three_traces();
    trace_playback *playback = open_tape((trace_source){&rig->fake->store}, SIZE_MAX);
    (void)finish_check(playback);
    static const uint64_t ticks[] = {295, 294, 90, 190, 189, 50};
    for (size_t i = 0; i < COUNT_OF(ticks); i++) {
        assert_in_range(seek(playback, ticks[i]), 1, 6);
    }
    playback_close(playback);
    rig_destroy(rig);
}

TEST(waypoints_keep_to_their_budget_and_stay_densest_near_the_focus) {
    world_settings settings = rig_settings();
    world *sim = world_create(&settings, NULL);
    waypoints store = {SIZE_MAX};
    waypoints_add(&store, sim, 0);
    store.budget_bytes = 30 * store.bytes;
    while (world_tick(sim) < 1000) {
        world_step(sim, NULL, 0);
        waypoints_add(&store, sim, 700);
        assert_in_range(store.bytes, 1, store.budget_bytes);
    }
    assert_in_range(waypoints_find(&store, 699)->tick, 697, 699);
    assert_in_range(waypoints_find(&store, 650)->tick, 600, 650);
    assert_in_range(waypoints_find(&store, 999)->tick, 800, 999);
    waypoints_free(&store);
    world_destroy(sim);
    world_settings_free(&settings);
}

TEST(play_keeps_time_at_its_speed_and_pauses_at_the_end) {
    journal_rig *rig = record_three_traces();
    trace_playback *playback = open_tape((trace_source){&rig->fake->store}, 0);
    (void)finish_check(playback);
    assert_int_equal(playback_deadline_ns(playback), PLAYBACK_NO_DEADLINE);
    clock_read_ns = 0;
    uint64_t began_ns = clock_ns;
    playback_set_speed(playback, 2);
    playback_set_paused(playback, false);
    while (!playback_is_paused(playback)) {
        uint64_t tick = tick_of(playback);
        playback_advance(playback);
        assert_int_equal(tick_of(playback), tick);
        clock_ns = playback_deadline_ns(playback);
        playback_advance(playback);
    }
    clock_read_ns = STEP_NS;
    assert_int_equal(tick_of(playback), 300);
    assert_near((double)(clock_ns - began_ns) * 1e-9, 300 / 60.0 / 2, 1e-3);

    failure why;
    assert_int_equal(playback_seek(playback, 301, &why), 0);
    assert_contains(why.message, "stops at tick 300");
    uint64_t older = playback_seek(playback, 10, NULL);
    (void)seek(playback, 20);
    assert_false(playback_seek_stands(playback, older, NULL));
    playback_close(playback);
    rig_destroy(rig);
}

static bool append(void *out, const void *data, size_t size, failure *why) {
    (void)why;
    write_bytes(out, data, size);
    return true;
}

TEST(a_divergence_is_marked_once_at_its_first_tick_and_can_be_played_past) {
    world_settings settings = rig_settings();
    world *sim = world_create(&settings, NULL);
    byte_writer file = {0};
    trace_header header = trace_header_of(sim);
    assert_true(trace_write_world((trace_sink){append, &file}, &header, sim, NULL));
    const command unrecorded = RIG_SPAWN("stray", 0);
    for (int tick = 1; tick <= 50; tick++) {
        record_tick(&file, NULL, 0);
        world_step(sim, &unrecorded, tick == 17);
        record_hash(&file, world_hash(sim));
    }
    fake_disk *fake = fake_disk_create(1);
    fake_disk_put(fake, "run.trace", file.data, file.size);
    trace_playback *playback = open_tape((trace_source){&fake->store, "run.trace"}, SIZE_MAX);
    (void)seek(playback, 40);
    const timeline *line = finish_check(playback);
    assert_int_equal(line->problems.count, 1);
    assert_int_equal(line->problems.items[0].type, PROBLEM_DIVERGENCE);
    assert_int_equal(line->problems.items[0].tick, 17);
    assert_int_equal(line->notes.count, 0);
    playback_close(playback);
    fake_disk_destroy(fake);
    writer_free(&file);
    world_destroy(sim);
    world_settings_free(&settings);
}

// Spoils a byte of a trace that lies `share` of the way from its first record to its end.
static void damage(journal_rig *rig, size_t index, double share) {
    disk_entry_array traces = {0};
    assert_true(list_traces(&rig->fake->store, &traces, NULL));
    trace_reader *reader = trace_reader_open(&rig->fake->store, traces.items[index].name, NULL);
    assert_true(trace_reader_next(reader, &(trace_entry){0}, NULL));
    double start = (double)trace_reader_progress(reader).keyframe_bytes;
    trace_reader_close(reader);
    byte_writer *bytes = fake_disk_bytes(rig->fake, traces.items[index].name);
    bytes->data[(size_t)(start + share * ((double)bytes->size - start))] ^= 0x55;
    ARRAY_FREE(traces);
}

TEST(damage_is_marked_and_what_follows_the_next_keyframe_is_still_there) {
    // In the middle trace's records, in its keyframe, and in the last trace's records.
    static const struct {
        size_t trace;
        double share;
        uint64_t low, high;
    } cases[] = {{1, 0.5, 120, 180}, {1, -0.02, 100, 100}, {2, 0.5, 220, 280}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        journal_rig *rig = record_three_traces();
        const trace_source source = {&rig->fake->store};
        u64_array hashes = hashes_by_tick(source);
        damage(rig, cases[i].trace, cases[i].share);
        trace_playback *playback = open_tape(source, SIZE_MAX);
        const timeline *line = finish_check(playback);
        assert_int_equal(line->problems.count, 1);
        assert_int_equal(line->problems.items[0].type, PROBLEM_DAMAGE);
        uint64_t last_good = line->problems.items[0].tick;
        assert_in_range(last_good, cases[i].low, cases[i].high);
        assert_int_equal(line->last_tick, cases[i].trace == 2 ? last_good : 300);
        assert_int_equal(line->problems.items[0].resumes_at, cases[i].trace == 2 ? 0 : 200);
        for (uint64_t tick = line->last_tick; tick >= 10; tick -= 10) {
            assert_int_equal(seek_back(playback, tick), tick > last_good && tick < 200 ? last_good : tick);
            (void)seek(playback, tick);
            assert_int_equal(tick_of(playback), tick > last_good && tick < 200 ? 200 : tick);
            assert_true(tick == last_good ||
                        world_hash(playback_world(playback)) == hashes.items[tick_of(playback)]);
        }
        playback_close(playback);
        ARRAY_FREE(hashes);
        rig_destroy(rig);
    }
}

TEST(a_gap_is_marked_and_a_seek_into_it_lands_on_the_side_that_it_asks_for) {
    journal_rig *rig = rig_create(1);
    rig->recording.buffer_bytes = 4096;
    assert_true(rig_start(rig));
    for (int tick = 0; tick < 1000; tick++) {
        rig_tick(rig, NULL, 0);
    }
    rig_play(rig, 20);
    assert_true(rig_finish(rig));
    trace_playback *playback = open_tape((trace_source){&rig->fake->store}, SIZE_MAX);
    const timeline *line = finish_check(playback);
    assert_int_equal(line->problems.count, 1);
    assert_int_equal(line->problems.items[0].type, PROBLEM_GAP);
    (void)seek(playback, line->problems.items[0].tick + 1);
    assert_in_range(tick_of(playback), 1000, 1020);
    assert_int_equal(tick_of(playback), line->keyframes.items[1]);
    const timeline_problem gap = line->problems.items[0];
    assert_int_equal(gap.resumes_at, tick_of(playback));
    playback_close(playback);

    playback = open_tape((trace_source){&rig->fake->store}, SIZE_MAX);
    assert_int_equal(seek_back(playback, gap.resumes_at - 1), gap.tick);
    assert_int_equal(playback_timeline(playback)->problems.items[0].resumes_at, gap.resumes_at);
    playback_close(playback);
    rig_destroy(rig);
}

TEST(a_recording_that_is_opened_late_reaches_back_to_its_first_whole_keyframe) {
    for (int damaged = 0; damaged < 2; damaged++) {
        journal_rig *rig = record_three_traces();
        const trace_source source = {&rig->fake->store};
        u64_array hashes = hashes_by_tick(source);
        if (damaged) {
            damage(rig, 0, -0.005);
        }
        trace_playback *playback = playback_open(
            source, &(playback_options){{.from = 250, .clock_ns = read_clock}, UINT64_MAX, SIZE_MAX}, NULL);
        const timeline *line = finish_check(playback);
        assert_int_equal(tick_of(playback), 250);
        assert_int_equal(line->first_tick, damaged ? 100 : 0);
        assert_int_equal(line->keyframes.items[0], line->first_tick);
        (void)seek(playback, line->first_tick + 7);
        assert_int_equal(world_hash(playback_world(playback)), hashes.items[line->first_tick + 7]);
        playback_close(playback);
        ARRAY_FREE(hashes);
        rig_destroy(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_seek_gives_the_state_of_a_straight_replay_whatever_memory_it_has),
        cmocka_unit_test(once_it_is_checked_a_seek_runs_few_ticks_in_either_direction),
        cmocka_unit_test(waypoints_keep_to_their_budget_and_stay_densest_near_the_focus),
        cmocka_unit_test(play_keeps_time_at_its_speed_and_pauses_at_the_end),
        cmocka_unit_test(a_divergence_is_marked_once_at_its_first_tick_and_can_be_played_past),
        cmocka_unit_test(damage_is_marked_and_what_follows_the_next_keyframe_is_still_there),
        cmocka_unit_test(a_gap_is_marked_and_a_seek_into_it_lands_on_the_side_that_it_asks_for),
        cmocka_unit_test(a_recording_that_is_opened_late_reaches_back_to_its_first_whole_keyframe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
