// Bodies move as the closed forms of mechanics say.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

#define assert_vector_near(actual, expected, tolerance)                                                      \
    assert_near(dvec3_length(dvec3_sub(actual, expected)), 0, tolerance)

TEST(free_fall_follows_the_parabola_at_any_tick_rate) {
    const uint32_t rates[] = {1, 20, 60, 144, 1000};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        world *sim = sandbox_create((sandbox_def){.tick_rate = rates[i]});
        entity_def def = sandbox_body(sim, UNIT_BOX, 0, 0, 0);
        def.state.velocity = vec3(3, 5, 0);
        far_id thrown = sandbox_spawn(sim, def);
        def = sandbox_body(sim, UNIT_BOX, 0, 0, 9);
        def.body.gravity_scale = -0.5f;
        far_id balloon = sandbox_spawn(sim, def);
        sandbox_run(sim, 2 * (int)rates[i]);
        // First-order steps of 1/240 s fall further by g t / 480.
        assert_near(sandbox_place(sim, thrown).y, 5 * 2 - SANDBOX_GRAVITY * 2, 0.045);
        assert_near(sandbox_place(sim, thrown).x, 6, 0.002);
        assert_near(sandbox_state(sim, thrown).velocity.y, 5 - SANDBOX_GRAVITY * 2, 0.002);
        assert_near(sandbox_place(sim, balloon).y, SANDBOX_GRAVITY, 0.025);
        world_destroy(sim);
    }
}

static double height_of_first_bounce(shape form, float restitution, double drop) {
    world *sim = sandbox_create((sandbox_def){0});
    entity_def ground = sandbox_body(sim, shape_box(vec3(9, 1, 9)), 0, -1, 0);
    ground.body.motion = MOTION_STATIC;
    ground.body.restitution = restitution;
    (void)sandbox_spawn(sim, ground);
    entity_def def = sandbox_body(sim, form, 0, 0.5 + drop, 0);
    def.body.restitution = restitution;
    far_id id = sandbox_spawn(sim, def);
    double fall_seconds = sqrt(2 * drop / SANDBOX_GRAVITY);
    sandbox_run(sim, (int)(60 * fall_seconds) + 3);
    double highest = 0;
    for (int tick = 0; tick < 60 * fall_seconds + 5; tick++) {
        sandbox_run(sim, 1);
        highest = fmax(highest, sandbox_place(sim, id).y - 0.5);
    }
    world_destroy(sim);
    return highest;
}

TEST(a_bounce_reaches_the_square_of_the_restitution) {
    const float restitutions[] = {0, 0.5f, 0.8f, 1};
    for (int i = 0; i < 36; i++) {
        double restitution = (double)restitutions[i / 3 % 4];
        // Different drops land at different moments within a tick.
        double drop = 2 + 0.23 * i;
        double expected = restitution * restitution * drop;
        assert_near(height_of_first_bounce(sandbox_shape(i, 0.5f), (float)restitution, drop), expected,
                    0.005 + 0.04 * expected);
    }
}

// Along a slope that falls towards +X, from rest, between the first and the second second.
static double acceleration_on_slope(shape form, double radians, float friction, float slope_friction,
                                    body_state *end) {
    world *sim = sandbox_create((sandbox_def){.sleepless = true});
    entity_def slope = sandbox_body(sim, shape_box(vec3(50, 1, 5)), -sin(radians), -cos(radians), 0);
    entity_def def = sandbox_body(sim, form, 0.5 * sin(radians), 0.5 * cos(radians), 0);
    slope.state.rotation = def.state.rotation = turn_about(vec3(0, 0, 1), -radians);
    slope.body.motion = MOTION_STATIC;
    slope.body.friction = slope_friction;
    def.body.friction = friction;
    (void)sandbox_spawn(sim, slope);
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, 60);
    double speed = sandbox_speed(sim, id);
    sandbox_run(sim, 60);
    *end = sandbox_state(sim, id);
    speed = sandbox_speed(sim, id) - speed;
    world_destroy(sim);
    return speed;
}

TEST(a_box_starts_to_slide_at_the_angle_of_friction) {
    const float frictions[][2] = {{0.6f, 0.6f}, {0.2f, 0.2f}, {0.9f, 0.1f}};
    for (size_t i = 0; i < COUNT_OF(frictions); i++) {
        double friction = sqrt((double)(frictions[i][0] * frictions[i][1]));
        double angle = atan(friction) - M_PI / 360;
        body_state end;
        (void)acceleration_on_slope(UNIT_BOX, angle, frictions[i][0], frictions[i][1], &end);
        assert_near(vec3_length(end.velocity), 0, 0.001);
        angle += M_PI / 180;
        double expected = SANDBOX_GRAVITY * (sin(angle) - friction * cos(angle));
        assert_near(acceleration_on_slope(UNIT_BOX, angle, frictions[i][0], frictions[i][1], &end), expected,
                    0.1 * expected);
    }
}

TEST(a_sphere_rolls_down_at_five_sevenths_of_a_slide_less_its_resistance) {
    for (int degrees = 5; degrees <= 35; degrees += 15) {
        double angle = degrees * M_PI / 180;
        double slide = SANDBOX_GRAVITY * sin(angle);
        double resistance = 0.02 * SANDBOX_GRAVITY * cos(angle);
        body_state end;
        assert_near(acceleration_on_slope(shape_sphere(0.5f), angle, 0.6f, 0.6f, &end),
                    (slide - resistance) * 5 / 7, 0.005 * slide);
        assert_near(-0.5f * end.angular_velocity.z / vec3_length(end.velocity), 1, 0.005);
        assert_near(acceleration_on_slope(shape_sphere(0.5f), angle, 0, 0.6f, &end), slide, 0.005 * slide);
    }
}

TEST(a_sliding_box_stops_in_the_distance_that_friction_gives) {
    for (int degrees = 0; degrees < 90; degrees += 22) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        dvec3 heading = {cos(degrees * M_PI / 180), 0, sin(degrees * M_PI / 180)};
        far_id id = sandbox_drop(sim, shape_box(vec3(0.5f, 0.2f, 0.5f)), 0, 0.2, 0);
        sandbox_run(sim, 10);
        sandbox_set_velocity(sim, id, dvec3_rounded(dvec3_scale(heading, 6)));
        sandbox_run(sim, 90);
        dvec3 expected = dvec3_add_scaled((dvec3){0, 0.2, 0}, heading, 36 / (2 * 0.6 * SANDBOX_GRAVITY));
        assert_vector_near(sandbox_place(sim, id), expected, 0.04);
        world_destroy(sim);
    }
}

typedef struct {
    dvec3 linear, angular;
    double energy;
} totals;

static totals totals_of(const world *sim, const far_id ids[2]) {
    totals sum = {0};
    for (int i = 0; i < 2; i++) {
        const body_def *body = world_entity_body(sim, ids[i]);
        body_state state = sandbox_state(sim, ids[i]);
        basis axes = basis_of(state.rotation);
        double mass = (double)body_def_mass(body);
        far_vec3 own =
            vec3_mul(basis_to_local(&axes, state.angular_velocity), shape_unit_inertia(&body->form));
        dvec3 spin = dvec3_scale(dvec3_of(basis_to_world(&axes, own)), mass);
        dvec3 linear = dvec3_scale(dvec3_of(state.velocity), mass);
        sum.linear = dvec3_add(sum.linear, linear);
        sum.angular =
            dvec3_add(sum.angular, dvec3_add(spin, dvec3_cross(sandbox_place(sim, ids[i]), linear)));
        sum.energy += (dvec3_dot(linear, dvec3_of(state.velocity)) +
                       dvec3_dot(spin, dvec3_of(state.angular_velocity))) /
                      2;
    }
    return sum;
}

TEST(collisions_keep_momentum_and_make_no_energy) {
    rng random = {1};
    for (int i = 0; i < 180; i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        far_id ids[2];
        for (int side = 0; side < 2; side++) {
            dvec3 at = dvec3_of(random_vector(&random, 0.15f));
            entity_def def = sandbox_body(sim, sandbox_shape(side ? i : i / 3, 0.5f),
                                          at.x + (side ? 1.2 : -1.2), at.y, at.z);
            def.state.rotation = random_rotation(&random);
            def.state.velocity.x = (side ? -1.0f : 1.0f) * (2 + 3 * rng_unit(&random));
            def.body.density = 200 + 2000 * rng_unit(&random);
            def.body.restitution = i % 2 ? 0.6f : 0;
            ids[side] = sandbox_spawn(sim, def);
        }
        totals before = totals_of(sim, ids);
        double scale = sandbox_speed(sim, ids[0]) * (double)body_def_mass(world_entity_body(sim, ids[0])) +
                       sandbox_speed(sim, ids[1]) * (double)body_def_mass(world_entity_body(sim, ids[1]));
        sandbox_run(sim, 40);
        totals after = totals_of(sim, ids);
        assert_vector_near(after.linear, before.linear, 1e-5 * scale);
        assert_true(after.energy < before.energy * 0.9999);
        // A tumbling capsule's angular momentum is a matter of its free flight, not of the collision.
        if (i % 3 != 2 && i / 3 % 3 != 2) {
            assert_vector_near(after.angular, before.angular, 0.02 * scale);
        }
        world_destroy(sim);
    }
}

TEST(head_on_spheres_part_as_restitution_says) {
    for (int i = 0; i < 15; i++) {
        double restitution = 0.5 * (i % 3);
        double speed = 2 * pow(1.4, i);
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        entity_def def = sandbox_body(sim, shape_sphere(0.5f), 0, 0, 0);
        def.body.restitution = (float)restitution;
        far_id light = sandbox_spawn(sim, def);
        def.state.position = sandbox_position(sim, -1 - 0.21 * speed, 0, 0);
        def.state.velocity.x = (float)speed;
        def.body.density *= 3;
        far_id heavy = sandbox_spawn(sim, def);
        sandbox_run(sim, 40);
        assert_near(sandbox_state(sim, light).velocity.x, speed * 0.75 * (1 + restitution), 0.01 * speed);
        assert_near(sandbox_state(sim, heavy).velocity.x, speed * (0.75 - 0.25 * restitution), 0.01 * speed);
        world_destroy(sim);
    }
}

TEST(damping_is_exponential) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    entity_def def = sandbox_body(sim, shape_sphere(0.5f), 0, 0, 0);
    def.body.linear_damping = 0.5f;
    def.body.angular_damping = 1;
    def.state.velocity = def.state.angular_velocity = vec3(10, 0, 0);
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, 120);
    assert_near(sandbox_speed(sim, id), 10 * exp(-1), 0.01);
    assert_near(sandbox_place(sim, id).x, 20 * (1 - exp(-1)), 0.03);
    assert_near(sandbox_state(sim, id).angular_velocity.x, 10 * exp(-2), 0.01);
    world_destroy(sim);
}

TEST(a_spin_turns_by_rate_times_time) {
    const float rates[] = {0.01f, 1, 30, 199};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        entity_def def = sandbox_body(sim, UNIT_BOX, 0, 0, 0);
        def.state.angular_velocity = vec3_scale(vec3(0.6f, 0, 0.8f), rates[i]);
        far_id id = sandbox_spawn(sim, def);
        sandbox_run(sim, 60);
        far_quat error =
            quat_mul(sandbox_state(sim, id).rotation, turn_about(vec3(0.6f, 0, 0.8f), -(double)rates[i]));
        assert_near(2 * vec3_length(vec3(error.x, error.y, error.z)), 0, 1e-4f * rates[i]);
        world_destroy(sim);
    }
}

// A 1 x 2 x 3 m box of 6,000 kg, turned so that its own X is the world's Y. About the world's axes its
// inertias are 5,000, 6,500 and 2,500 kg m^2.
static far_id spawn_turned_brick(world *sim) {
    entity_def def = sandbox_body(sim, shape_box(vec3(0.5f, 1, 1.5f)), 0, 0, 0);
    def.state.rotation = turn_about(vec3(0, 0, 1), M_PI / 2);
    return sandbox_spawn(sim, def);
}

TEST(impulses_change_velocity_by_mass_and_inertia) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    far_id id = spawn_turned_brick(sim);
    sandbox_push(sim, id, (entity_push){.impulse = {0, 0, 6000}, .offset = {1, 0, 0}});
    sandbox_push(sim, id, (entity_push){.angular_impulse = {1000, 0, 500}});
    body_state state = sandbox_state(sim, id);
    assert_vector_near(dvec3_of(state.velocity), ((dvec3){0, 0, 1}), 1e-5);
    assert_vector_near(dvec3_of(state.angular_velocity), ((dvec3){0.2, -6000.0 / 6500, 0.2}), 1e-5);
    world_destroy(sim);
}

TEST(a_force_acts_for_one_tick) {
    world *sim = sandbox_create((sandbox_def){.weightless = true, .tick_rate = 50});
    command push = {.type = COMMAND_PUSH,
                    .entity = spawn_turned_brick(sim),
                    .push = {.force = {12000, 0, 0}, .torque = {0, 6500, 0}}};
    for (int tick = 0; tick < 50; tick++) {
        world_step(sim, &push, 1);
    }
    sandbox_run(sim, 50);
    assert_near(sandbox_speed(sim, push.entity), 2, 1e-4);
    assert_near(sandbox_place(sim, push.entity).x, 3, 0.025);
    assert_near(sandbox_state(sim, push.entity).angular_velocity.y, 1, 1e-4);
    world_destroy(sim);
}

TEST(the_largest_push_gives_the_speed_limit) {
    world *sim = sandbox_create((sandbox_def){0});
    entity_def def = sandbox_body(sim, shape_sphere(SHAPE_MIN_METRES), 0, 0, 0);
    def.body.density = 1;
    far_id id = sandbox_spawn(sim, def);
    sandbox_push(sim, id, (entity_push){.impulse = {9e17f, 0, 0}, .offset = {0, 999, 0}});
    sandbox_run(sim, 1);
    assert_near(sandbox_state(sim, id).velocity.x, BODY_MAX_SPEED, 0.1);
    assert_near(sandbox_state(sim, id).angular_velocity.z, -BODY_MAX_SPIN, 0.1);
    world_destroy(sim);
}

TEST(a_ball_rolls_over_level_static_tiles_as_over_one_floor) {
    const float speeds[] = {1, 3, 10, 40};
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        world *sim = sandbox_create((sandbox_def){0});
        for (int tile = 0; tile < 60; tile++) {
            (void)sandbox_fix(sim, UNIT_BOX, tile, -0.5, 0);
        }
        entity_def def = sandbox_body(sim, shape_sphere(0.5f), 0, 0.5, 0);
        def.state.velocity = vec3(speeds[i], 0, 0);
        def.state.angular_velocity = vec3(0, 0, -2 * speeds[i]);
        def.body.rolling_resistance = 0;
        far_id ball = sandbox_spawn(sim, def);
        for (int tick = 0; tick < (int)(50 * 60 / speeds[i]); tick++) {
            sandbox_run(sim, 1);
            assert_near(sandbox_place(sim, ball).y, 0.5, 0.003);
        }
        assert_near(sandbox_speed(sim, ball) / (double)speeds[i], 1, 0.05);
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(free_fall_follows_the_parabola_at_any_tick_rate),
        cmocka_unit_test(a_bounce_reaches_the_square_of_the_restitution),
        cmocka_unit_test(a_box_starts_to_slide_at_the_angle_of_friction),
        cmocka_unit_test(a_sphere_rolls_down_at_five_sevenths_of_a_slide_less_its_resistance),
        cmocka_unit_test(a_sliding_box_stops_in_the_distance_that_friction_gives),
        cmocka_unit_test(collisions_keep_momentum_and_make_no_energy),
        cmocka_unit_test(head_on_spheres_part_as_restitution_says),
        cmocka_unit_test(damping_is_exponential),
        cmocka_unit_test(a_spin_turns_by_rate_times_time),
        cmocka_unit_test(impulses_change_velocity_by_mass_and_inertia),
        cmocka_unit_test(a_force_acts_for_one_tick),
        cmocka_unit_test(the_largest_push_gives_the_speed_limit),
        cmocka_unit_test(a_ball_rolls_over_level_static_tiles_as_over_one_floor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
