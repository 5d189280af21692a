// A crash, a full disk or a passing error at every write, sync and rename, also during recovery.
#include "tests/support/journal_rig.h"
#include "tests/support/test.h"

enum {
    ROUNDS = 24
};

typedef struct {
    journal_rig *rig;
    rng random;
    uint64_t clients;
    uint64_t promised_tick; // the journal has said that it is durable
} workload;

static far_id some_acknowledged_entity(workload *load) {
    const journal_rig *rig = load->rig;
    const rig_request *request =
        &rig->requests.items[rng_below(&load->random, (uint32_t)rig->requests.count)];
    return request->answer == ANSWER_SAFE ? request->spawned : 0;
}

// Joins and leaves take and free the ids that changes have been promised.
static void do_something(void *context) {
    workload *load = context;
    journal_rig *rig = load->rig;
    if (!rig->journal || rig->fake->condition == DISK_DEAD) {
        return;
    }
    uint32_t choice = rng_below(&load->random, 16);
    far_id target = rig->requests.count ? some_acknowledged_entity(load) : 0;
    if (choice < 3) {
        (void)rig_spawn(rig);
    } else if (choice < 5 && target) {
        (void)rig_remove(rig, target);
    } else if (choice < 7) {
        rig_tick(rig, &(command){.type = COMMAND_JOIN, .client_id = ++load->clients}, 1);
    } else if (choice == 7) {
        rig_tick(rig, &(command){.type = COMMAND_LEAVE, .client_id = load->clients}, 1);
    } else if (choice < 11) {
        rig_tick(rig, NULL, 0);
    } else {
        rig_poll(rig);
    }
    if (rig_health(rig).durable_tick > load->promised_tick) {
        load->promised_tick = rig_health(rig).durable_tick;
    }
}

static void run_rounds(workload *load, uint32_t rounds) {
    journal_rig *rig = load->rig;
    rig->fake->context = load;
    rig->fake->meanwhile = do_something;
    for (uint32_t round = 0; round < rounds && rig->fake->condition != DISK_DEAD; round++) {
        do_something(load);
        do_something(load);
        if (round % 8 == 2) {
            (void)rig_save(rig);
        }
        if (round % 3 == 0) {
            journal_work_keyframe(rig->journal);
        }
        (void)journal_work_records(rig->journal, rig->now.monotonic_ns, false);
    }
    rig->fake->meanwhile = NULL;
}

// Odd seeds keep no old trace, so that dropping them is interrupted too.
static workload begin(uint64_t seed, disk_condition fault, uint64_t fault_at) {
    workload load = {rig_create(seed * 1000 + fault_at), {seed}};
    load.rig->recording.keep_bytes = seed % 2 ? 0 : 1 << 30;
    load.rig->fake->fault = fault;
    load.rig->fake->fault_at = fault_at;
    if (rig_start(load.rig)) {
        run_rounds(&load, ROUNDS);
    }
    return load;
}

static void recover_and_check(workload *load, crash_kind kind) {
    journal_rig *rig = load->rig;
    bool had_world = rig->journal || rig->report.resumed;
    rig_crash(rig, kind);
    assert_true(rig_start(rig));
    assert_true(rig->report.resumed || !had_world);
    assert_true(world_tick(rig->sim) >= load->promised_tick);
    rig_check_ledger(rig);
    assert_int_equal(rig_check_replay(rig), world_hash(rig->sim));
}

static uint64_t count_operations(uint64_t seed) {
    workload load = begin(seed, DISK_HEALTHY, 0);
    uint64_t operations = load.rig->fake->operations;
    size_t acknowledged = 0;
    for (size_t i = 0; i < load.rig->requests.count; i++) {
        acknowledged += load.rig->requests.items[i].answer == ANSWER_SAFE;
    }
    assert_true(acknowledged > 10 && rig_health(load.rig).checkpoints > 2);
    rig_destroy(load.rig);
    return operations;
}

static void try_everywhere(disk_condition fault) {
    for (uint64_t seed = 1; seed <= 2; seed++) {
        uint64_t operations = count_operations(seed);
        for (uint64_t at = 1; at <= operations; at++) {
            for (crash_kind kind = 0; kind < CRASH_KINDS; kind++) {
                workload load = begin(seed, fault, at);
                recover_and_check(&load, kind);
                rig_destroy(load.rig);
            }
        }
    }
}

TEST(a_crash_at_any_point_loses_no_acknowledged_change) {
    try_everywhere(DISK_DEAD);
}

TEST(a_disk_that_fills_at_any_point_loses_no_acknowledged_change) {
    try_everywhere(DISK_FULL);
}

TEST(a_passing_error_at_any_point_loses_no_acknowledged_change) {
    try_everywhere(DISK_FAILS_ONCE);
}

TEST(recording_resumes_by_itself_wherever_the_disk_filled) {
    uint64_t operations = count_operations(3);
    for (uint64_t at = 1; at <= operations; at++) {
        workload load = begin(3, DISK_FULL, at);
        journal_rig *rig = load.rig;
        if (rig->journal) {
            rig->fake->condition = DISK_HEALTHY;
            rig_play(rig, 3);
            rig->now.monotonic_ns += 4000000000;
            rig_play(rig, 3);
            assert_string_equal(rig_health(rig).error, "");
            size_t last = rig_spawn(rig);
            rig_play(rig, 2);
            assert_int_equal(rig->requests.items[last].answer, ANSWER_SAFE);
            for (size_t i = 0; i < last; i++) {
                assert_int_not_equal(rig->requests.items[i].answer, ANSWER_NONE);
            }
            recover_and_check(&load, CRASH_TEARING);
        }
        rig_destroy(rig);
    }
}

TEST(a_fault_at_any_point_of_recovery_or_of_stopping_loses_nothing) {
    for (uint64_t at = 1; at <= 40; at++) {
        for (disk_condition fault = DISK_DEAD; fault <= DISK_FAILS_ONCE; fault++) {
            for (crash_kind kind = 0; kind < CRASH_KINDS; kind++) {
                workload load = begin(4 + at % 2, DISK_DEAD, 40 + at);
                journal_rig *rig = load.rig;
                rig_crash(rig, (crash_kind)(at % CRASH_KINDS));
                rig->fake->fault = fault;
                rig->fake->fault_at = rig->fake->operations + at;
                bool started = rig_start(rig);
                assert_true(started || rig->fake->operations >= rig->fake->fault_at);
                rig_check_ledger(rig);
                if (started) {
                    run_rounds(&load, 2);
                    uint64_t tick = world_tick(rig->sim);
                    load.promised_tick = rig_finish(rig) ? tick : load.promised_tick;
                }
                recover_and_check(&load, kind);
                rig_destroy(rig);
            }
        }
    }
}

static void plan_fault(journal_rig *rig, disk_condition fault, uint64_t at) {
    rig->fake->fault = fault;
    rig->fake->fault_at = rig->fake->operations + at;
}

// The ticks that a save had yet to write are in the trace, but perhaps not synced, when it meets `fault`.
static journal_rig *rig_in_a_save(uint64_t seed, disk_condition fault, uint64_t at) {
    journal_rig *rig = rig_create(seed);
    assert_true(rig_start(rig));
    rig_play(rig, 3);
    (void)rig_save(rig);
    rig_poll(rig);
    plan_fault(rig, fault, at);
    rig_work(rig);
    return rig;
}

static void cut_power_and_replay(journal_rig *rig, uint64_t promised_tick) {
    rig_crash(rig, CRASH_TEARING);
    (void)rig_check_replay(rig);
    assert_true(rig_start(rig));
    assert_true(world_tick(rig->sim) >= promised_tick);
    rig_destroy(rig);
}

TEST(a_start_does_not_trust_what_a_killed_server_left_unsynced) {
    for (uint64_t seed = 0; seed < 12 * 12 * 3; seed++) {
        journal_rig *rig = rig_in_a_save(seed, DISK_DEAD, 1 + seed % 12);
        rig_crash(rig, CRASH_PROCESS);
        plan_fault(rig, (disk_condition)(DISK_DEAD + seed / 144), 1 + seed / 12 % 12);
        cut_power_and_replay(rig, rig_start(rig) ? rig_health(rig).durable_tick : 0);
    }
}

TEST(a_start_is_refused_on_a_trace_that_it_could_not_sync) {
    for (uint64_t seed = 0; seed < 16; seed++) {
        journal_rig *rig = rig_create(seed);
        assert_true(rig_start(rig));
        rig_play(rig, 3);
        plan_fault(rig, DISK_DEAD, 2); // between the write and its sync
        (void)journal_work_records(rig->journal, rig->now.monotonic_ns, true);
        rig_crash(rig, CRASH_PROCESS);
        plan_fault(rig, DISK_FAILS_ONCE, 2); // the names are synced first
        assert_false(rig_start(rig));
        assert_true(rig_start(rig));
        assert_int_equal(rig->report.sequence, 1);
        assert_int_equal(rig_health(rig).durable_tick, 3);
        cut_power_and_replay(rig, 3);
    }
}

TEST(a_trace_whose_name_failed_to_sync_is_not_lost_from_under_the_next) {
    for (uint64_t seed = 0; seed < 4 * 6 * 16; seed++) {
        journal_rig *rig = rig_in_a_save(seed, DISK_FAILS_ONCE, 8 + seed % 4);
        (void)rig_save(rig);
        rig_poll(rig);
        plan_fault(rig, DISK_DEAD, 5 + seed / 4 % 6);
        rig_work(rig);
        cut_power_and_replay(rig, rig_health(rig).durable_tick);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_at_any_point_loses_no_acknowledged_change),
        cmocka_unit_test(a_disk_that_fills_at_any_point_loses_no_acknowledged_change),
        cmocka_unit_test(a_passing_error_at_any_point_loses_no_acknowledged_change),
        cmocka_unit_test(recording_resumes_by_itself_wherever_the_disk_filled),
        cmocka_unit_test(a_fault_at_any_point_of_recovery_or_of_stopping_loses_nothing),
        cmocka_unit_test(a_start_does_not_trust_what_a_killed_server_left_unsynced),
        cmocka_unit_test(a_start_is_refused_on_a_trace_that_it_could_not_sync),
        cmocka_unit_test(a_trace_whose_name_failed_to_sync_is_not_lost_from_under_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
