// The file format: round trips, tearing, damage, limits, other versions, cutting and repairing.
#include "server/trace/cut.h"
#include "server/trace/repair.h"
#include "tests/support/journal_rig.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <inttypes.h>

enum {
    TICKS = 100
};

// A trace, and what was noted while it was being made.
typedef struct {
    byte_writer bytes;
    size_t keyframe_bytes;
    size_t tick_ends[TICKS + 1];
    uint64_t hashes[TICKS + 1];
    uint64_t last_hash;
    far_id late_id;
} sample;

typedef struct {
    uint32_t revision;      // 0 for this one
    uint64_t meddling_tick; // the world gets a push there that is not recorded
} sample_flaws;

static bool to_memory(void *context, const void *data, size_t size, failure *why) {
    (void)why;
    write_bytes(context, data, size);
    return true;
}

static world *small_world(void) {
    world_settings settings = rig_settings();
    world *sim = world_create(&settings, NULL);
    world_settings_free(&settings);
    command balls[] = {RIG_SPAWN("first", 0), RIG_SPAWN("second", 1)};
    world_apply(sim, balls, COUNT_OF(balls));
    return sim;
}

static sample record_sample(sample_flaws flaws) {
    sample made = {0};
    world *sim = small_world();
    trace_header header = trace_header_of(sim);
    header.revision = flaws.revision ? flaws.revision : header.revision;
    assert_true(trace_write_world((trace_sink){to_memory, &made.bytes}, &header, sim, NULL));
    made.tick_ends[0] = made.keyframe_bytes = made.bytes.size;
    made.hashes[0] = world_hash(sim);
    command push = {
        .type = COMMAND_PUSH, .entity = world_entity_in_slot(sim, 1), .push.impulse = {500, 0, 0}};
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        if (tick == 30 || tick == 80) {
            command late = RIG_SPAWN("late", (uint32_t)tick);
            world_assign_ids(sim, &late, 1);
            world_apply(sim, &late, 1);
            record_apply(&made.bytes, 0, world_hash(sim), &late, 1);
            made.late_id = late.entity;
        }
        if (tick == flaws.meddling_tick) {
            world_apply(sim, &push, 1);
        }
        size_t count = tick % 25 == 0;
        record_tick(&made.bytes, &push, count);
        world_step(sim, &push, count);
        made.hashes[tick] = world_hash(sim);
        record_hash(&made.bytes, made.hashes[tick]);
        made.tick_ends[tick] = made.bytes.size;
        if (tick % 10 == 0) {
            record_barrier(&made.bytes, RECORD_SYNCED, 0);
        }
    }
    record_barrier(&made.bytes, RECORD_CLOSED, 0);
    made.last_hash = world_hash(sim);
    world_destroy(sim);
    return made;
}

typedef struct {
    replay_status status;
    failure why;
    replay_totals totals;
    trace_progress progress;
    uint64_t tick, hash;
    size_t entities;
} outcome;

static fake_disk *disk_with(const byte_writer *bytes) {
    fake_disk *fake = fake_disk_create(1);
    fake_disk_put(fake, "a.trace", bytes->data, bytes->size);
    return fake;
}

static outcome play_with(const byte_writer *bytes, replay_options options) {
    fake_disk *fake = disk_with(bytes);
    outcome result = {REPLAY_FAILED};
    trace_replay *replay = replay_open((trace_source){&fake->store, "a.trace"}, &options, &result.why);
    if (replay) {
        result.status = replay_until(replay, UINT64_MAX, &result.why);
        result.totals = replay_get_totals(replay);
        result.progress = trace_reader_progress(replay_reader(replay));
        result.tick = world_tick(replay_world(replay));
        result.hash = world_hash(replay_world(replay));
        result.entities = world_entity_count(replay_world(replay));
    }
    replay_close(replay);
    fake_disk_destroy(fake);
    return result;
}

static outcome play(const byte_writer *bytes) {
    return play_with(bytes, (replay_options){0});
}

static uint64_t whole_ticks_before(const sample *made, size_t offset) {
    uint64_t ticks = 0;
    while (ticks < TICKS && made->tick_ends[ticks + 1] <= offset) {
        ticks++;
    }
    return ticks;
}

TEST(a_trace_replays_to_the_state_that_made_it_also_through_saves) {
    sample made = record_sample((sample_flaws){0});
    for (int check_restore = 0; check_restore <= 1; check_restore++) {
        outcome result = play_with(&made.bytes, (replay_options){.check_restore = check_restore});
        assert_int_equal(result.status, REPLAY_ENDED);
        assert_int_equal(result.totals.ticks_checked, TICKS);
        assert_int_equal(result.hash, made.last_hash);
        assert_true(result.progress.closed);
    }
    writer_free(&made.bytes);
}

TEST(a_mark_has_the_bytes_that_the_specification_gives) {
    byte_writer out = {0};
    record_barrier(&out, RECORD_CLOSED, 0);
    assert_int_equal(out.size, 14);
    assert_memory_equal(out.data, "\x0b\x08\0\0\0\0\0\0\0\0\x7f\xb7\xc7\x22", 14);
    writer_free(&out);
}

TEST(a_run_that_really_diverges_is_named_by_its_first_wrong_tick) {
    sample made = record_sample((sample_flaws){.meddling_tick = 42});
    outcome result = play(&made.bytes);
    assert_int_equal(result.status, REPLAY_DIVERGED);
    assert_int_equal(result.totals.ticks_checked, 41);
    assert_contains(result.why.message, "diverged at tick 42:");
    writer_free(&made.bytes);
}

TEST(cut_at_every_byte_all_whole_ticks_replay) {
    sample made = record_sample((sample_flaws){0});
    for (size_t size = 0; size < made.bytes.size; size++) {
        outcome result = play(&(byte_writer){made.bytes.data, size});
        if (size < made.keyframe_bytes) {
            assert_int_equal(result.why.code, FAILURE_DAMAGED);
        } else {
            assert_int_equal(result.status, REPLAY_ENDED);
            assert_int_equal(result.totals.ticks_checked, whole_ticks_before(&made, size));
            assert_int_equal(result.progress.whole_bytes + result.progress.torn_bytes, size);
            assert_false(result.progress.closed);
        }
    }
    writer_free(&made.bytes);
}

TEST(a_bit_flipped_in_any_byte_is_reported_after_all_whole_ticks_before_it) {
    sample made = record_sample((sample_flaws){0});
    for (size_t at = 0; at < made.bytes.size; at++) {
        uint8_t bit = (uint8_t)(1u << mix64(at) % 8);
        made.bytes.data[at] ^= bit;
        outcome result = play(&made.bytes);
        made.bytes.data[at] ^= bit;
        assert_int_equal(result.status, REPLAY_FAILED);
        assert_contains(result.why.message, "fake/a.trace");
        assert_int_equal(result.totals.ticks_checked, whole_ticks_before(&made, at));
        if (at >= made.keyframe_bytes) {
            assert_in_range(result.progress.whole_bytes, made.tick_ends[result.tick], at);
            assert_contains(result.why.message,
                            scratch_text("damaged at byte %" PRIu64 ":", result.progress.whole_bytes));
        }
    }
    writer_free(&made.bytes);
}

TEST(junk_after_the_last_mark_is_a_torn_tail_even_when_it_holds_another_worlds_mark) {
    sample made = record_sample((sample_flaws){0});
    write_bytes(&made.bytes, "\4\377\377\377\377\377 junk", 11);
    record_barrier(&made.bytes, RECORD_SYNCED, 12345);
    outcome result = play(&made.bytes);
    assert_int_equal(result.status, REPLAY_ENDED);
    assert_int_equal(result.progress.torn_bytes, 11 + TRACE_BARRIER_BYTES);
    writer_free(&made.bytes);
}

TEST(a_last_sync_mark_torn_into_a_near_miss_is_a_torn_tail) {
    sample made = record_sample((sample_flaws){0});
    made.bytes.size -= TRACE_BARRIER_BYTES;
    made.bytes.data[made.bytes.size - 1] ^= 1;
    outcome result = play(&made.bytes);
    assert_int_equal(result.status, REPLAY_ENDED);
    assert_int_equal(result.totals.ticks_checked, TICKS);
    assert_int_equal(result.progress.torn_bytes, TRACE_BARRIER_BYTES);
    writer_free(&made.bytes);
}

TEST(a_newer_format_is_refused_and_unknown_notes_are_passed_over) {
    sample made = record_sample((sample_flaws){0});
    size_t start = record_begin(&made.bytes, (record_type)200);
    write_text(&made.bytes, "from a later release");
    record_end(&made.bytes, start);
    assert_int_equal(play(&made.bytes).status, REPLAY_ENDED);
    record_end(&made.bytes, record_begin(&made.bytes, (record_type)100));
    assert_contains(play(&made.bytes).why.message, "this release does not know");
    made.bytes.data[TRACE_SIGNATURE_BYTES] = TRACE_FORMAT_VERSION + 1;
    assert_int_equal(play(&made.bytes).why.code, FAILURE_NEWER_FORMAT);
    writer_free(&made.bytes);
}

TEST(another_revision_recovers_when_every_hash_matches) {
    sample made = record_sample((sample_flaws){.revision = SIMULATION_REVISION + 1});
    outcome result = play(&made.bytes);
    assert_int_equal(result.status, REPLAY_ENDED);
    assert_true(result.totals.other_revision);
    assert_int_equal(result.totals.ticks_checked, TICKS);

    journal_rig *rig = rig_create(1);
    fake_disk_put(rig->fake, "0000000001.trace", made.bytes.data, made.bytes.size);
    assert_true(rig_start(rig));
    assert_true(rig->report.other_revision);
    assert_int_equal(world_tick(rig->sim), TICKS);
    assert_string_equal(world_entity_name(rig->sim, made.late_id), "late");
    rig_crash(rig, CRASH_LOSING_ALL);
    assert_true(rig_start(rig));
    assert_false(rig->report.other_revision);
    assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));
    rig_destroy(rig);
    writer_free(&made.bytes);
}

TEST(another_revision_is_refused_at_the_first_hash_that_differs) {
    sample made = record_sample((sample_flaws){.revision = SIMULATION_REVISION + 1, .meddling_tick = 5});
    outcome result = play(&made.bytes);
    assert_int_equal(result.status, REPLAY_DIVERGED);
    assert_int_equal(result.why.code, FAILURE_OTHER_REVISION);
    assert_contains(result.why.message, "differ from tick 5");
    writer_free(&made.bytes);
}

TEST(recovery_refuses_damage_and_divergence_and_writes_nothing) {
    for (int damaged = 0; damaged <= 1; damaged++) {
        sample made = record_sample((sample_flaws){.meddling_tick = damaged ? 0 : 9});
        made.bytes.data[made.tick_ends[50] - 1] ^= (uint8_t)damaged;
        journal_rig *rig = rig_create(1);
        fake_disk_put(rig->fake, "0000000001.trace", made.bytes.data, made.bytes.size);
        failure why;
        assert_false(recover_world(&rig->fake->store, &rig->settings, NULL, &(game_recovery){0}, &rig->sim,
                                   &rig->report, &why));
        assert_contains(why.message, damaged ? "trace repair" : "diverged at tick 9");
        assert_int_equal(rig->fake->operations, 0);
        rig_destroy(rig);
        writer_free(&made.bytes);
    }
}

TEST(records_with_good_checksums_cannot_pass_the_limits) {
    sample made = record_sample((sample_flaws){0});
    made.bytes.size = made.keyframe_bytes;
    size_t start = record_begin(&made.bytes, RECORD_TICK);
    for (size_t i = 0; i <= TRACE_COMMANDS_MAX; i++) {
        write_command(&made.bytes, &(command){.type = COMMAND_LEAVE});
    }
    record_end(&made.bytes, start);
    assert_contains(play(&made.bytes).why.message, "too many commands");

    made.bytes.size = made.keyframe_bytes;
    for (uint64_t change = 1; change <= TRACE_OPEN_PROPOSALS_MAX + 1; change++) {
        record_propose(&made.bytes, change, NULL, 0);
    }
    assert_contains(play(&made.bytes).why.message, "too many changes");

    // A zstd frame of one block, which repeats a byte 131,072 times, under a size that is too small for
    // it, and then under one that is over the limit.
    static const uint8_t packed[] = {0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38, 0x03, 0x00, 0x10, 0x00};
    static const uint64_t sizes[] = {100, (uint64_t)1 << 40};
    byte_reader header = reader_over(made.bytes.data + TRACE_PREAMBLE_BYTES + 1, 10);
    size_t header_end = (size_t)read_varint(&header);
    header_end += TRACE_PREAMBLE_BYTES + 1 + header.offset + TRACE_CHECKSUM_BYTES;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        made.bytes.size = header_end;
        start = record_begin(&made.bytes, RECORD_SECTION);
        write_bytes(&made.bytes, "BOMB\1\0\0\0", 8);
        write_varint(&made.bytes, sizes[i]);
        write_u8(&made.bytes, SECTION_ZSTD);
        write_bytes(&made.bytes, packed, sizeof packed);
        record_end(&made.bytes, start);
        assert_contains(play(&made.bytes).why.message, "section is malformed");
    }
    writer_free(&made.bytes);
}

static byte_writer cut(const byte_writer *bytes, uint64_t from, uint64_t to) {
    fake_disk *fake = disk_with(bytes);
    trace_replay *replay = replay_open((trace_source){&fake->store, "a.trace"}, &(replay_options){0}, NULL);
    assert_int_equal(replay_until(replay, from, NULL), REPLAY_STOPPED);
    byte_writer out = {0};
    assert_true(trace_cut(replay, to, (trace_sink){to_memory, &out}, NULL));
    replay_close(replay);
    fake_disk_destroy(fake);
    return out;
}

TEST(a_cut_stands_alone_and_keeps_a_divergence) {
    sample made = record_sample((sample_flaws){.meddling_tick = 60});
    static const uint64_t spans[][2] = {{20, 50}, {40, 40}, {55, 70}};
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        byte_writer part = cut(&made.bytes, spans[i][0], spans[i][1]);
        outcome result = play(&part);
        bool spans_flaw = spans[i][1] >= 60;
        assert_int_equal(result.totals.first_tick, spans[i][0]);
        assert_int_equal(result.status, spans_flaw ? REPLAY_DIVERGED : REPLAY_ENDED);
        assert_int_equal(result.tick, spans_flaw ? 60 : spans[i][1]);
        assert_true(spans_flaw || result.hash == made.hashes[result.tick]);
        writer_free(&part);
    }
    writer_free(&made.bytes);
}

TEST(repair_keeps_all_before_the_damage_and_later_changes_on_request) {
    sample made = record_sample((sample_flaws){0});
    made.bytes.data[made.tick_ends[45] - 2] ^= 1;
    made.bytes.data[made.tick_ends[65] - 2] ^= 1;
    fake_disk *fake = disk_with(&made.bytes);
    for (int later = 0; later <= 1; later++) {
        byte_writer out = {0};
        repair_report report;
        assert_true(trace_repair(&fake->store, "a.trace", &(repair_options){later},
                                 (trace_sink){to_memory, &out}, &report, NULL));
        assert_true(report.damaged);
        assert_int_equal(report.later_changes, 1);
        outcome result = play(&out);
        assert_int_equal(result.status, REPLAY_ENDED);
        assert_int_equal(result.totals.ticks_checked, 44);
        assert_int_equal(result.entities, 3 + (size_t)later);
        assert_false(result.totals.open_tick);
        writer_free(&out);
    }
    fake_disk_destroy(fake);
    writer_free(&made.bytes);
}

TEST(repair_makes_a_damaged_keyframe_again_from_the_trace_before_it) {
    for (int restarted = 0; restarted <= 1; restarted++) {
        journal_rig *rig = rig_create(1);
        assert_true(rig_start(rig));
        rig_play(rig, 50);
        (void)(restarted ? rig_start(rig) : rig_save(rig));
        rig_tick(rig, NULL, 0);
        rig_play(rig, 20);
        (void)rig_spawn(rig);
        rig_work(rig);
        rig_crash(rig, CRASH_PROCESS);

        const char *name = "0000000002.trace";
        trace_reader *reader = trace_reader_open(&rig->fake->store, name, NULL);
        assert_true(trace_reader_next(reader, &(trace_entry){0}, NULL));
        fake_disk_bytes(rig->fake, name)->data[trace_reader_progress(reader).keyframe_bytes - 20] ^= 1;
        trace_reader_close(reader);
        byte_writer out = {0};
        trace_sink sink = {to_memory, &out};
        repair_report report;
        fake_disk *alone = disk_with(fake_disk_bytes(rig->fake, name));
        assert_false(trace_repair(&alone->store, "a.trace", &(repair_options){0}, sink, &report, NULL));
        fake_disk_destroy(alone);

        assert_true(trace_repair(&rig->fake->store, name, &(repair_options){0}, sink, &report, NULL));
        assert_true(report.keyframe_rebuilt && !report.damaged);
        failure why;
        fake_disk_bytes(rig->fake, name)->data[TRACE_PREAMBLE_BYTES + 9] ^= 1;
        assert_false(trace_repair(&rig->fake->store, name, &(repair_options){0}, sink, &report, &why));
        assert_contains(why.message, "the trace before it");
        fake_disk_put(rig->fake, name, out.data, out.size);
        assert_true(rig_start(rig));
        assert_int_equal(rig->report.ticks_replayed, 21);
        rig_check_ledger(rig);
        assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));
        writer_free(&out);
        rig_destroy(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_replays_to_the_state_that_made_it_also_through_saves),
        cmocka_unit_test(a_mark_has_the_bytes_that_the_specification_gives),
        cmocka_unit_test(a_run_that_really_diverges_is_named_by_its_first_wrong_tick),
        cmocka_unit_test(cut_at_every_byte_all_whole_ticks_replay),
        cmocka_unit_test(a_bit_flipped_in_any_byte_is_reported_after_all_whole_ticks_before_it),
        cmocka_unit_test(junk_after_the_last_mark_is_a_torn_tail_even_when_it_holds_another_worlds_mark),
        cmocka_unit_test(a_last_sync_mark_torn_into_a_near_miss_is_a_torn_tail),
        cmocka_unit_test(a_newer_format_is_refused_and_unknown_notes_are_passed_over),
        cmocka_unit_test(another_revision_recovers_when_every_hash_matches),
        cmocka_unit_test(another_revision_is_refused_at_the_first_hash_that_differs),
        cmocka_unit_test(recovery_refuses_damage_and_divergence_and_writes_nothing),
        cmocka_unit_test(records_with_good_checksums_cannot_pass_the_limits),
        cmocka_unit_test(a_cut_stands_alone_and_keeps_a_divergence),
        cmocka_unit_test(repair_keeps_all_before_the_damage_and_later_changes_on_request),
        cmocka_unit_test(repair_makes_a_damaged_keyframe_again_from_the_trace_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
