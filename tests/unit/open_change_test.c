// What recovery makes of an admin change whose outcome was never recorded.
#include "tests/support/journal_rig.h"
#include "tests/support/test.h"

enum {
    CROWD = 128,
    BALL = 1, // the rig's own
};

// Proposes a spawn and the ball's removal. By the crash a crowd stands where the spawn is to go.
static size_t entities_after_crash(bool ball_goes_first) {
    journal_rig *rig = rig_create(1);
    assert_true(rig_start(rig));
    const command change[] = {RIG_SPAWN("late", 7), {.type = COMMAND_REMOVE, .entity = BALL}};
    size_t culprit = 0;
    assert_true(
        journal_propose(rig->journal, rig->sim, rig->now, change, COUNT_OF(change), 0, &culprit, NULL));

    static command tick[CROWD + 1];
    const command spawn = RIG_SPAWN("crowd", 7);
    for (size_t i = 0; i < CROWD; i++) {
        tick[i] = spawn;
        tick[i].entity = 100 + i;
    }
    tick[CROWD] = change[1];
    size_t count = CROWD + (size_t)ball_goes_first;
    journal_begin_tick(rig->journal, rig->sim, rig->now, tick, count);
    world_step(rig->sim, tick, count);
    journal_end_tick(rig->journal, rig->sim, 0);
    (void)journal_work_records(rig->journal, rig->now.monotonic_ns, true);

    rig_crash(rig, CRASH_LOSING_ALL);
    assert_true(rig_start(rig));
    assert_int_equal(rig->report.changes_completed, !ball_goes_first);
    size_t entities = world_entity_count(rig->sim);
    rig_destroy(rig);
    return entities;
}

TEST(crowding_does_not_stop_a_change_that_may_have_been_acknowledged) {
    assert_int_equal(entities_after_crash(false), CROWD + 1);
}

TEST(crowding_does_not_hide_that_the_rest_of_a_change_cannot_apply) {
    assert_int_equal(entities_after_crash(true), CROWD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crowding_does_not_stop_a_change_that_may_have_been_acknowledged),
        cmocka_unit_test(crowding_does_not_hide_that_the_rest_of_a_change_cannot_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
