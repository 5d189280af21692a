// A character's mass against the bodies that hit it or press on it.
#include "tests/support/character_rig.h"
#include "tests/support/test.h"

#include <math.h>

#define MASS 80.0
#define GRIP 1000.0 // N

static double mass_of(const world *sim, far_id id) {
    return (double)body_def_mass(world_entity_body(sim, id));
}

// It flies east, level with the character's centre.
static far_id throw_at(world *sim, shape form, float kilograms, float speed, double from) {
    entity_def def = sandbox_body(sim, form, from, 0.9, 0);
    def.body.density *= kilograms / body_def_mass(&def.body);
    def.body.gravity_scale = def.body.linear_damping = 0;
    def.state.velocity.x = speed;
    return sandbox_spawn(sim, def);
}

TEST(a_car_pushes_it_along_and_loses_only_what_its_mass_and_grip_take) {
    for (int count = 1; count <= 3; count += 2) {
        world *sim = flat_world();
        far_id car = add_car(sim, 0, 0);
        far_id alone = add_car(sim, 50, 0);
        for (int i = 0; i < count; i++) {
            add_character(sim, 0, 0, -2.5 - i);
        }
        hold(sim, car, NORTH, 1000);
        hold(sim, alone, NORTH, 1000);
        sandbox_run(sim, 60);
        double mass = mass_of(sim, car);
        double least = (mass * sandbox_speed(sim, alone) - count * GRIP) / (mass + count * MASS);
        assert_true(sandbox_speed(sim, car) > 0.97 * least &&
                    sandbox_speed(sim, car) < sandbox_speed(sim, alone));
        sandbox_run(sim, 240);
        assert_true(sandbox_place(sim, car).z <
                    0.9 * least / sandbox_speed(sim, alone) * sandbox_place(sim, alone).z);
        world_destroy(sim);
    }
}

TEST(a_blow_keeps_momentum_at_any_mass_and_speed) {
    const float masses[] = {1, 20, 79, 81, 500, 20000};
    const float speeds[] = {0.5f, 3, 30, 200};
    for (size_t trial = 0; trial < 2 * COUNT_OF(masses) * COUNT_OF(speeds); trial++) {
        double mass = (double)masses[trial / 2 % COUNT_OF(masses)];
        double speed = (double)speeds[trial / 2 / COUNT_OF(masses)];
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        far_id id = add_character(sim, 0, -0.005, 0);
        far_id body = throw_at(sim, trial % 2 ? UNIT_BOX : shape_sphere(0.5f), (float)mass, (float)speed,
                               -0.9 - speed / 25);
        sandbox_run(sim, 180);
        double shared = mass * speed / (mass + MASS);
        assert_near(sandbox_state(sim, id).velocity.x, shared, 0.03 * shared + 0.002);
        assert_near(sandbox_state(sim, body).velocity.x, shared, 0.03 * shared + 0.02);
        world_destroy(sim);
    }
}

TEST(a_light_crate_barely_moves_it_and_a_ball_bounces_off) {
    world *sim = flat_world();
    far_id id = add_character(sim, 0, 0, 0);
    for (int i = 0; i < 10; i++) {
        far_id crate = throw_at(sim, shape_box(vec3(0.2f, 0.2f, 0.2f)), 3, 5, -1 - 0.01 * i);
        sandbox_run(sim, 30);
        sandbox_remove(sim, crate);
    }
    assert_near(sandbox_place(sim, id).x, 0, 0.005);
    far_id ball = throw_at(sim, shape_sphere(0.1f), 0.4f, 10, -2);
    sandbox_change(sim, ball, CHANGE_RESTITUTION, (entity_def){.body.restitution = 0.8f});
    sandbox_run(sim, 30);
    assert_near(sandbox_state(sim, ball).velocity.x, -8, 0.1);
    world_destroy(sim);
}

TEST(holds_a_boulder_on_a_slope_only_if_its_grip_can) {
    // On 10 degrees, 1,000 N holds 587 kg that slides freely.
    for (int kilograms = 400; kilograms <= 4000; kilograms += 3600) {
        world *sim = sandbox_create((sandbox_def){0});
        add_block(sim, vec3(90, 1, 9), vec3(0, -1.0154f, 0), tilt(10), MOTION_STATIC);
        far_id id = add_character(sim, 0, 0.01, 0);
        entity_def def = sandbox_body(sim, shape_box(vec3(0.5f, 0.5f, 2)), 0.9, 0.67, 0);
        def.state.rotation = tilt(10);
        def.body.density = (float)kilograms / 4;
        def.body.friction = 0;
        sandbox_spawn(sim, def);
        sandbox_run(sim, 180);
        double pushed = -sandbox_place(sim, id).x;
        double acceleration = (kilograms * SANDBOX_GRAVITY * sin(M_PI / 18) - GRIP) / (kilograms + MASS);
        assert_near(pushed, fmax(acceleration, 0) * 9 / 2, kilograms < 587 ? 0.1 : 0.7);
        world_destroy(sim);
    }
}

TEST(a_falling_body_stops_on_it_or_knocks_it_aside) {
    for (int aside = 0; aside < 2; aside++) {
        world *sim = flat_world();
        far_id id = add_character(sim, 0, 0, 0);
        far_id body = sandbox_drop(sim, aside ? shape_sphere(1) : UNIT_BOX, 0.5 * aside, 8, 0);
        for (int tick = 0; tick < 90; tick++) {
            sandbox_run(sim, 1);
            assert_near(feet(sim, id), 0, 0.001);
        }
        assert_true(aside ? sandbox_place(sim, id).x < -0.5 : fabs(sandbox_place(sim, id).x) < 0.01);
        assert_near(sandbox_place(sim, body).y, aside ? 1 : 2.305, 0.03);
        world_destroy(sim);
    }
}

TEST(pinned_against_a_wall_it_stops_the_car) {
    for (int trial = 0; trial < 6; trial++) {
        world *sim = flat_world();
        if (trial % 2) {
            sandbox_fill(sim, (metre_box){{-9, 0, -11}, {9, 3, -11}}, 1);
        } else {
            add_block(sim, vec3(9, 3, 0.01f), vec3(0, 0, -10.01f), QUAT_IDENTITY, MOTION_STATIC);
        }
        far_id id = add_character(sim, 0, 0, -8);
        far_id car = add_car(sim, 0, 0);
        sandbox_set_velocity(sim, car, vec3(0, 0, (float)(-10 * (trial & 6))));
        hold(sim, car, NORTH, 1000);
        for (int tick = 0; tick < 240; tick++) {
            sandbox_run(sim, 1);
            assert_true(sandbox_place(sim, id).z > -9.701);
        }
        assert_near(sandbox_place(sim, id).z, -9.7, 0.01);
        assert_near(sandbox_place(sim, car).z - (double)world_entity_body(sim, car)->form.half_extents.z,
                    -9.4, 0.03);
        assert_near(sandbox_speed(sim, car), 0, 0.05);
        world_destroy(sim);
    }
}

TEST(a_crate_on_either_side_of_it_does_not_stop_the_car) {
    for (int trial = 0; trial < 6; trial++) {
        const int masses[] = {2, 20, 100};
        int kilograms = masses[trial / 2];
        world *sim = flat_world();
        add_character(sim, 0, 0, -6);
        entity_def def = sandbox_body(sim, UNIT_BOX, 0, 0.5, trial % 2 ? -3.5 : -7.5);
        def.body.density = (float)kilograms;
        sandbox_spawn(sim, def);
        far_id car = add_car(sim, 0, 0);
        far_id alone = add_car(sim, 50, 0);
        sandbox_run(sim, 60);
        sandbox_set_velocity(sim, car, vec3(0, 0, -20));
        sandbox_set_velocity(sim, alone, vec3(0, 0, -20));
        sandbox_run(sim, 30);
        double mass = mass_of(sim, car);
        assert_near(sandbox_speed(sim, car), sandbox_speed(sim, alone) * mass / (mass + MASS + kilograms),
                    0.8);
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_car_pushes_it_along_and_loses_only_what_its_mass_and_grip_take),
        cmocka_unit_test(a_blow_keeps_momentum_at_any_mass_and_speed),
        cmocka_unit_test(a_light_crate_barely_moves_it_and_a_ball_bounces_off),
        cmocka_unit_test(holds_a_boulder_on_a_slope_only_if_its_grip_can),
        cmocka_unit_test(a_falling_body_stops_on_it_or_knocks_it_aside),
        cmocka_unit_test(pinned_against_a_wall_it_stops_the_car),
        cmocka_unit_test(a_crate_on_either_side_of_it_does_not_stop_the_car),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
