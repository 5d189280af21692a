// Bodies meet where and when they touch, however small they are.
#include "common/collide/cast.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <math.h>

// The least distance between the two while `a` travels, or 0.
static double clearance_of(const placed_shape *a, far_vec3 travel, const placed_shape *b) {
    double low = 0;
    double high = 1;
    double least = 0;
    for (int step = 0; step < 40; step++) {
        const double times[2] = {(2 * low + high) / 3, (low + 2 * high) / 3};
        double gaps[2];
        for (int i = 0; i < 2; i++) {
            placed_shape moved = *a;
            moved.centre = vec3_add_scaled(a->centre, travel, (float)times[i]);
            gaps[i] = (double)shape_distance(&moved, b).distance;
        }
        low = gaps[0] > gaps[1] ? times[0] : low;
        high = gaps[0] > gaps[1] ? high : times[1];
        least = fmin(gaps[0], gaps[1]);
    }
    return least;
}

TEST(bodies_whose_paths_stay_apart_never_affect_each_other) {
    int failures = 0;
    FOR_SEEDS(seed, 1500) {
        rng random = {seed};
        world *sim =
            sandbox_create((sandbox_def){.weightless = true, .tick_rate = random_tick_rate(&random)});
        entity_def still = random_body(&random, sim, random_body_shape(&random), 0, 0, 0);
        still.body.motion = seed % 3 ? MOTION_DYNAMIC : MOTION_STATIC;
        entity_def mover = random_body(&random, sim, random_body_shape(&random), 0, 0, 0);
        mover.state.rotation = seed % 5 ? mover.state.rotation : still.state.rotation;
        mover.body.linear_damping = 0;

        // The path is moved sideways until it is only just clear.
        float reach = shape_outer_radius(&still.body.form) + shape_outer_radius(&mover.body.form);
        double wanted = (double)(random_scale(&random, 0.0003f, 0.03f) + 1e-5f * reach);
        far_vec3 heading = random_direction(&random);
        far_vec3 aside = vec3_normalize_or(vec3_cross(heading, random_direction(&random)), vec3(0, 0, 0));
        float half_path = reach * random_between(&random, 1.1f, 2) + 0.05f;
        const placed_shape target = placed_at(still.body.form, vec3(0, 0, 0), still.state.rotation);
        float near = 0;
        float far = reach + 0.1f;
        for (int step = 0; step < 22; step++) {
            float middle = (near + far) / 2;
            const placed_shape start =
                placed_at(mover.body.form, vec3_add_scaled(vec3_scale(aside, middle), heading, -half_path),
                          mover.state.rotation);
            *(clearance_of(&start, vec3_scale(heading, 2 * half_path), &target) < wanted ? &near : &far) =
                middle;
        }
        far_vec3 from = vec3_add_scaled(vec3_scale(aside, far), heading, -half_path);
        mover.state.position = sandbox_position(sim, (double)from.x, (double)from.y, (double)from.z);
        float ticks = random_scale(&random, 1, 60);
        float speed = fminf(2 * half_path / ticks * (float)world_get_settings(sim)->tick_rate, 300);
        mover.state.velocity = vec3_scale(heading, speed);
        far_id target_id = sandbox_spawn(sim, still);
        far_id mover_id = sandbox_spawn(sim, mover);
        far_vec3 before = sandbox_state(sim, mover_id).velocity;
        sandbox_run(sim, (int)ticks + 2);
        if (sandbox_speed(sim, target_id) != 0 ||
            !vec3_is_zero(vec3_sub(sandbox_state(sim, mover_id).velocity, before))) {
            print_error("seed %d: a %s at %g m/s met a %s that was %g m clear\n", (int)seed,
                        shape_text(&mover.body.form), (double)speed, shape_text(&still.body.form), wanted);
            failures++;
        }
        world_destroy(sim);
    }
    assert_int_equal(failures, 0);
}

TEST(a_glancing_blow_leaves_along_the_line_of_centres) {
    FOR_SEEDS(seed, 400) {
        rng random = {seed};
        float radius = seed % 2 ? 0.005f : 0.0285f;
        double sine = (double)random_between(&random, 0, 0.97f);
        float speed = random_scale(&random, 0.1f, 100);
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        entity_def def = sandbox_body(sim, shape_sphere(radius), 0, 0, 0);
        def.body.friction = def.body.rolling_resistance = 0;
        def.body.restitution = 1;
        far_id struck = sandbox_spawn(sim, def);
        def.state.position =
            sandbox_position(sim, (double)(-2 * radius - speed * random_between(&random, 0, 0.1f)), 0,
                             -2 * (double)radius * sine);
        def.state.velocity = vec3(speed, 0, 0);
        (void)sandbox_spawn(sim, def);
        sandbox_run(sim, 50);
        far_vec3 velocity = sandbox_state(sim, struck).velocity;
        double angle = atan2((double)velocity.z, (double)velocity.x);
        double share = (double)(vec3_length(velocity) / speed);
        if (fabs(angle - asin(sine)) > 0.02 || fabs(share - cos(asin(sine))) > 0.03) {
            fail_msg("seed %d: at %g m/s it left at %g rad, not %g, with %g of the speed", (int)seed,
                     (double)speed, angle, asin(sine), share);
        }
        world_destroy(sim);
    }
}

TEST(a_body_drops_through_a_hole_that_is_barely_larger) {
    for (int i = 0; i < 36; i++) {
        float half = i % 2 ? 0.01f : 0.25f;
        world *sim = sandbox_create((sandbox_def){0});
        shape form = sandbox_shape(i / 2, half);
        double from_middle = (double)(form.half_extents.x + form.radius) + 0.0005 + 1;
        for (int side = 0; side < 4; side++) {
            double along = side % 2 ? from_middle : -from_middle;
            (void)sandbox_fix(sim, shape_box(vec3(1, 0.02f, 1)), side < 2 ? along : 0, 0,
                              side < 2 ? 0 : along);
        }
        far_id id = sandbox_drop(sim, form, 0, 0.3 + 0.1 * i, 0);
        sandbox_run(sim, 60);
        assert_near(sandbox_state(sim, id).velocity.y, -SANDBOX_GRAVITY, 0.002);
        assert_near(sandbox_state(sim, id).velocity.x, 0, 1e-6);
        world_destroy(sim);
    }
}

TEST(a_ball_that_is_struck_from_rest_passes_the_one_beside_it) {
    world *sim = sandbox_create((sandbox_def){.weightless = true, .sleepless = true});
    far_id beside = sandbox_drop(sim, shape_sphere(0.0285f), 0.03, 0, 0.06);
    far_id cue = sandbox_drop(sim, shape_sphere(0.0285f), 0, 0, 0);
    sandbox_run(sim, 2);
    sandbox_set_velocity(sim, cue, vec3(4, 0, 0));
    sandbox_run(sim, 10);
    assert_near(sandbox_speed(sim, beside), 0, 0);
    world_destroy(sim);
}

TEST(a_marble_touches_only_what_it_is_very_near) {
    const double gaps[] = {0.0003, 0.00002};
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true, .sleepless = true});
        (void)sandbox_fix(sim, UNIT_BOX, 0, -0.5, 0);
        far_id marble = sandbox_drop(sim, shape_sphere(0.005f), 0, 0.005 + gaps[i], 0);
        sandbox_run(sim, 1);
        assert_int_equal(sandbox_count_events(sim, EVENT_CONTACT_BEGAN, marble), i);
        sandbox_teleport(sim, marble, 0, 0.008, 0);
        sandbox_run(sim, 1);
        assert_int_equal(sandbox_count_events(sim, EVENT_CONTACT_ENDED, marble), i);
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bodies_whose_paths_stay_apart_never_affect_each_other),
        cmocka_unit_test(a_glancing_blow_leaves_along_the_line_of_centres),
        cmocka_unit_test(a_marble_touches_only_what_it_is_very_near),
        cmocka_unit_test(a_body_drops_through_a_hole_that_is_barely_larger),
        cmocka_unit_test(a_ball_that_is_struck_from_rest_passes_the_one_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
