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

// Puts every body that can move at one height.
static void level(outcome *run, double height) {
    for (size_t i = 0; i < run->bodies.count; i++) {
        run->ends[i].position[1] = run->bodies.items[i].fixed ? run->ends[i].position[1] : height;
    }
}

TEST(scattered_bodies_must_end_on_the_ground_at_the_right_height) {
    const char *const names[] = {"scatter", "boulders"};
    const size_t counts[] = {4900, 900};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        outcome run = unmoved(names[i]);
        assert_int_equal(run.bodies.count, counts[i]);
        assert_false(met(&run));
        // The ground is under 6.4 m here.
        for (size_t body = 0; body < run.bodies.count; body++) {
            run.ends[body] = (scene_motion){{-16, 0, 0}};
        }
        level(&run, run.chosen->mean_height - 0.06);
        assert_false(met(&run));
        level(&run, run.chosen->mean_height + 0.04);
        assert_true(met(&run));
        run.ends[7].position[1] = 5.6;
        assert_false(met(&run));
        outcome_free(&run);
    }
}

TEST(junk_is_mixed_and_must_settle_in_its_bin) {
    outcome run = unmoved("junk");
    assert_int_equal(run.bodies.count, 4005);
    double lightest = HUGE_VAL;
    double heaviest = 0;
    for (size_t i = 0; i < run.bodies.count; i++) {
        const scene_body *body = &run.bodies.items[i];
        if (body->form == SCENE_SPHERE) {
            double weight = (double)body->density * pow((double)body->radius, 3);
            lightest = fmin(lightest, weight);
            heaviest = fmax(heaviest, weight);
        }
    }
    assert_true(heaviest > 2000 * lightest);
    assert_false(met(&run));
    level(&run, 0.61);
    assert_true(met(&run));
    run.ends[9].position[2] = 13.6;
    assert_false(met(&run));
    outcome_free(&run);
}

TEST(every_car_must_drive_and_end_on_its_wheels) {
    outcome run = unmoved("traffic");
    assert_int_equal(run.bodies.count, 1000);
    const double covered[] = {26, 28};
    for (size_t pass = 0; pass < COUNT_OF(covered); pass++) {
        assert_false(met(&run));
        for (size_t i = 0; i < run.bodies.count; i++) {
            double *at = run.ends[i].position;
            at[2] = run.bodies.items[i].start.position[2] - covered[pass];
            at[1] = run.chosen->ground->height_at(at[0], at[2]) + 0.6;
        }
    }
    assert_true(met(&run));
    scene_motion faults[] = {run.ends[0], run.ends[0], run.ends[0], run.bodies.items[0].start};
    faults[0].tilt = 1.5f;
    faults[1].position[1] -= 0.4;
    faults[2].position[1] += 0.5;
    faults[3].position[1] -= 0.6;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        run.ends[0] = faults[i];
        assert_false(met(&run));
    }
    outcome_free(&run);
}

TEST(ricochets_must_stay_in_their_box_and_keep_bouncing) {
    outcome run = unmoved("ricochet");
    assert_int_equal(run.bodies.count, 5006);
    const float *velocity = run.ends[5005].velocity;
    assert_near(hypotf(hypotf(velocity[0], velocity[1]), velocity[2]), 250, 0.001);
    const float speeds[] = {59, 260, 80};
    for (size_t pass = 0; pass < COUNT_OF(speeds); pass++) {
        for (size_t i = 0; i < run.bodies.count; i++) {
            run.ends[i] = (scene_motion){.velocity = {0, speeds[pass], 0}};
        }
        assert_int_equal(met(&run), pass == 2);
    }
    run.ends[100].position[1] = 50.3;
    assert_false(met(&run));
    outcome_free(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drift_needs_collisions_and_every_body_to_move),
        cmocka_unit_test(a_pile_must_stay_in_its_bin_and_keep_its_height),
        cmocka_unit_test(the_top_of_every_pyramid_must_stay_in_place),
        cmocka_unit_test(scattered_bodies_must_end_on_the_ground_at_the_right_height),
        cmocka_unit_test(junk_is_mixed_and_must_settle_in_its_bin),
        cmocka_unit_test(every_car_must_drive_and_end_on_its_wheels),
        cmocka_unit_test(ricochets_must_stay_in_their_box_and_keep_bouncing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
