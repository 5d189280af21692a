// The benchmark scenes have their stated layout, and their conditions catch a bad run.
#include "common/base/memory.h"
#include "tests/support/scenes.h"
#include "tests/support/test.h"

#include <math.h>

typedef struct {
    const bench_scene *chosen;
    scene_body_array bodies;
    scene_motion *ends;
} outcome;

// A run in which nothing moved.
static outcome unmoved(const char *name) {
    outcome run = {.chosen = scene_named(name)};
    run.bodies = scene_build(run.chosen);
    run.ends = memory_zeroed(run.bodies.count, sizeof *run.ends);
    for (size_t i = 0; i < run.bodies.count; i++) {
        run.ends[i] = run.bodies.items[i].start;
    }
    return run;
}

static bool met(const outcome *run) {
    return run->chosen->judge(run->chosen, &run->bodies, run->ends).met;
}

static void outcome_free(outcome *run) {
    memory_free(run->ends);
    ARRAY_FREE(run->bodies);
}

TEST(drift_needs_collisions_and_every_body_to_move) {
    outcome run = unmoved("drift");
    assert_int_equal(run.bodies.count, 100000);
    assert_true(run.ends[0].position[0] == -396 && run.ends[99999].position[1] == 36);
    // SplitMix64's first value from state 1 begins 0x910a2d.
    assert_near(run.ends[0].velocity[0], (2.0 * 0x910a2d / 0x1000000 - 1) * 10, 1e-6);
    for (size_t i = 0; i < run.bodies.count; i++) {
        run.ends[i].position[0] += 1;
    }
    assert_false(met(&run));
    for (size_t i = 0; i < run.bodies.count; i += 4) {
        run.ends[i].velocity[2] += 1;
    }
    assert_true(met(&run));
    run.ends[777] = run.bodies.items[777].start;
    assert_false(met(&run));
    outcome_free(&run);
}

TEST(a_pile_must_stay_in_its_bin_and_keep_its_height) {
    outcome run = unmoved("pile");
    assert_int_equal(run.bodies.count, 10005);
    scene_motion *last = &run.ends[run.bodies.count - 1];
    assert_near(last->position[1], 1 + 1.25 * 9, 0);
    assert_true(met(&run));
    const double outside[][3] = {{21.1, 1, 0}, {0, -0.1, 0}, {0, 1, -21.1}, {(double)NAN, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        *last = (scene_motion){{outside[i][0], outside[i][1], outside[i][2]}};
        assert_false(met(&run));
    }
    for (size_t i = 0; i < run.bodies.count; i++) {
        run.ends[i] = (scene_motion){{0, 2.79, 0}};
    }
    assert_false(met(&run));
    outcome_free(&run);
}

TEST(the_top_of_every_pyramid_must_stay_in_place) {
    outcome run = unmoved("pyramids");
    assert_int_equal(run.bodies.count, 100 * 55 + 1);
    double *top = run.ends[55].position;
    assert_true(top[0] == -67.5 && top[1] == 9.5 && top[2] == -67.5);
    top[1] -= 0.0074;
    assert_true(met(&run));
    top[2] += 0.002;
    assert_false(met(&run));
    top[2] = (double)NAN;
    assert_false(met(&run));
    outcome_free(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drift_needs_collisions_and_every_body_to_move),
        cmocka_unit_test(a_pile_must_stay_in_its_bin_and_keep_its_height),
        cmocka_unit_test(the_top_of_every_pyramid_must_stay_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
