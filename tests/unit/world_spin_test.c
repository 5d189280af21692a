// Gyroscopic torque, and the resistance to rolling and spinning, against their closed formulas.
#include "tests/support/energy.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <math.h>

static const float radii[] = {0.005f, 0.03f, 0.5f, 4, 30};

static far_id spawn_spinning(world *sim, shape form, double height, far_quat rotation, far_vec3 spin) {
    entity_def def = sandbox_body(sim, form, 0, height, 0);
    def.state.rotation = rotation;
    def.state.angular_velocity = spin;
    return sandbox_spawn(sim, def);
}

static dvec3 own_axis(const world *sim, far_id id, int axis) {
    return dvec3_of(basis_of(sandbox_state(sim, id).rotation).axis[axis]);
}

// Infinite if it is still awake after `most`.
static double seconds_to_sleep(world *sim, far_id id, double most) {
    double rate = world_get_settings(sim)->tick_rate;
    for (int tick = 0; tick < most * rate; tick++) {
        if (sandbox_is_asleep(sim, id)) {
            return tick / rate;
        }
        sandbox_run(sim, 1);
    }
    return HUGE_VAL;
}

// Tumbling can raise a spin by a factor of the root of 2, and what the limit then takes off is lost.
TEST(a_free_body_keeps_its_angular_momentum_and_its_energy) {
    FOR_SEEDS(seed, 300) {
        rng random = {seed};
        uint32_t rate = (uint32_t)random_scale(&random, TICK_RATE_MIN, TICK_RATE_MAX);
        world *sim = sandbox_create((sandbox_def){.weightless = true, .tick_rate = rate});
        const shape form = random_body_shape(&random);
        far_quat rotation = random_rotation(&random);
        far_vec3 axis = random_direction(&random);
        float spin = seed % 4 ? random_scale(&random, 0.1f, 0.7f * BODY_MAX_SPIN) : BODY_MAX_SPIN;
        far_id id = spawn_spinning(sim, form, 0, rotation, vec3_scale(axis, spin));
        const dvec3 momentum = angular_momentum(sim, id);
        const double energy = kinetic_energy(sim, id);
        for (int second = 0; second < 10; second++) {
            sandbox_run(sim, (int)rate);
            double strayed =
                dvec3_length(dvec3_sub(angular_momentum(sim, id), momentum)) / dvec3_length(momentum);
            double kept = kinetic_energy(sim, id) / energy;
            bool limited = spin == BODY_MAX_SPIN;
            if (!(kept < 1.0001 && kept > (limited ? 0.49 : 0.998) && strayed < (limited ? 0.3 : 0.001))) {
                fail_msg(
                    "seed %d: %s at %g rad/s and %u Hz has %.6f of its energy, and its momentum is off by %g",
                    (int)seed, shape_text(&form), (double)spin, rate, kept, strayed);
            }
        }
        world_destroy(sim);
    }
}

// A sensor brings a body to the solver, and pushes nothing.
TEST(a_body_tumbles_to_the_same_bits_in_the_solver_as_in_free_flight) {
    FOR_SEEDS(seed, 60) {
        body_state ends[2];
        for (int sensed = 0; sensed < 2; sensed++) {
            rng random = {seed};
            uint32_t rate = random_tick_rate(&random);
            world *sim = sandbox_create((sandbox_def){.tick_rate = rate});
            entity_def def = random_body(&random, sim, random_body_shape(&random), 0, 0, 0);
            def.body.angular_damping = (float)(seed % 2);
            far_vec3 axis = random_direction(&random);
            def.state.angular_velocity = vec3_scale(axis, random_scale(&random, 1, BODY_MAX_SPIN));
            far_id id = sandbox_spawn(sim, def);
            entity_def sensor = sandbox_body(sim, shape_sphere(50), sensed ? 0 : 1000, 0, 0);
            sensor.body.motion = MOTION_STATIC;
            sensor.body.sensor = true;
            (void)sandbox_spawn(sim, sensor);
            sandbox_run(sim, (int)rate);
            ends[sensed] = sandbox_state(sim, id);
            world_destroy(sim);
        }
        assert_true(position_equal(&ends[0].position, &ends[1].position));
        assert_memory_equal(&ends[0].rotation, &ends[1].rotation, sizeof(far_quat));
        assert_memory_equal(&ends[0].angular_velocity, &ends[1].angular_velocity, sizeof(far_vec3));
    }
}

TEST(a_spinning_stick_does_not_slow_in_ten_minutes) {
    const far_vec3 spins[] = {{0, 150, 0}, {150, 0, 0}, {3, 100, 0}, {20, 20, 20}};
    for (size_t i = 0; i < COUNT_OF(spins); i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        far_quat rotation = turn_about(vec3(1, 2, 3), 1);
        far_id id =
            spawn_spinning(sim, shape_capsule(0.01f, 0.99f), 0, rotation, quat_rotate(rotation, spins[i]));
        sandbox_run(sim, 600 * 60);
        assert_near(vec3_length(sandbox_state(sim, id).angular_velocity) / vec3_length(spins[i]), 0.996,
                    0.0041);
        world_destroy(sim);
    }
}

// Its axis goes round its angular momentum at that over its moment across the axis.
TEST(a_thrown_plate_wobbles_at_the_rate_that_its_moments_give) {
    const uint32_t rates[] = {1, 20, 60, 1000};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true, .tick_rate = rates[i]});
        far_id id = spawn_spinning(sim, shape_box(vec3(1, 0.1f, 1)), 0, QUAT_IDENTITY, vec3(2, 5, 0));
        const dvec3 momentum = angular_momentum(sim, id);
        double radians = dvec3_length(momentum) / (mass_of(sim, id) * (1 + 0.01) / 3);
        far_vec3 expected = quat_rotate(turn_about(dvec3_rounded(momentum), radians), vec3(0, 1, 0));
        sandbox_run(sim, (int)rates[i]);
        assert_near(dvec3_length(dvec3_sub(own_axis(sim, id, 1), dvec3_of(expected))), 0, 0.02);
        world_destroy(sim);
    }
}

TEST(a_box_flips_when_spun_about_its_middle_axis_and_no_other) {
    FOR_AXES (axis) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        const dvec3 along = {axis == 0, axis == 1, axis == 2};
        far_vec3 spin = vec3_add_scaled(vec3(0.01f, 0.01f, 0.01f), dvec3_rounded(along), 10);
        far_id id = spawn_spinning(sim, shape_box(vec3(0.1f, 0.3f, 0.6f)), 0, QUAT_IDENTITY, spin);
        double least = 1;
        for (int tick = 0; tick < 300; tick++) {
            sandbox_run(sim, 1);
            least = fmin(least, dvec3_dot(own_axis(sim, id, axis), along));
        }
        assert_near(least, axis == 1 ? -1 : 1, 0.001);
        world_destroy(sim);
    }
}

// On ice its centre stays put, and it precesses at the slower root of I' cos(tilt) p^2 - I w p + m g h = 0.
TEST(a_top_precesses_and_stays_up) {
    const shape form = shape_capsule(0.3f, 0.15f);
    const dvec3 moments = dvec3_of(shape_unit_inertia(&form));
    const double tilt = 0.4;
    const double spin = 30;
    const double momentum = moments.y * spin;
    const double across = moments.x * cos(tilt);
    const double precession =
        (momentum - sqrt(momentum * momentum - 4 * across * SANDBOX_GRAVITY * 0.15)) / (2 * across);
    const uint32_t rates[] = {30, 60, 240};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .tick_rate = rates[i]});
        entity_def def = sandbox_body(sim, form, 0, 0.3 + 0.15 * cos(tilt), 0);
        def.body.friction = 0;
        def.state.rotation = turn_about(vec3(0, 0, 1), -tilt);
        def.state.angular_velocity =
            quat_rotate(def.state.rotation, vec3((float)(-precession * sin(tilt)), (float)spin, 0));
        far_id id = sandbox_spawn(sim, def);
        const double energy = kinetic_energy(sim, id) + potential_energy(sim, id);
        double turned = 0;
        for (uint32_t tick = 0; tick < 10 * rates[i]; tick++) {
            dvec3 before = own_axis(sim, id, 1);
            sandbox_run(sim, 1);
            dvec3 after = own_axis(sim, id, 1);
            turned += atan2(dvec3_cross(before, after).y, before.x * after.x + before.z * after.z);
        }
        assert_near(turned / 10 / precession, 1, 0.02);
        assert_near(acos(own_axis(sim, id, 1).y), tilt, 0.01 + 3.0 / rates[i]);
        assert_near((kinetic_energy(sim, id) + potential_energy(sim, id)) / energy, 0.99, 0.01);
        world_destroy(sim);
    }
}

TEST(a_tossed_stick_lies_down_and_sleeps) {
    FOR_SEEDS(seed, 60) {
        rng random = {seed};
        world *sim =
            sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .tick_rate = random_tick_rate(&random)});
        float radius = 0.63f / random_scale(&random, 10, RANDOM_ASPECT_MAX);
        entity_def def = sandbox_body(sim, shape_capsule(radius, 0.6f), 0, 2, 0);
        def.state.rotation = turn_about(vec3(0, 0, 1), (double)random_between(&random, 0.1f, 1.5f));
        def.state.velocity = vec3(4, 0, 2);
        far_id id = sandbox_spawn(sim, def);
        sandbox_run(sim, 6 * (int)world_get_settings(sim)->tick_rate);
        if (fabs(own_axis(sim, id, 1).y) > 0.01 || isinf(seconds_to_sleep(sim, id, 30))) {
            fail_msg("seed %d: %s does not lie still", (int)seed, shape_text(&def.body.form));
        }
        world_destroy(sim);
    }
}

// A ball, or a capsule that lies along Z, rolling towards +X.
static entity_def rolling_body(const world *sim, shape form, float speed) {
    entity_def def = sandbox_body(sim, form, 0, (double)form.radius, 0);
    def.state.rotation = turn_about(vec3(1, 0, 0), M_PI / 2);
    def.state.velocity = vec3(speed, 0, 0);
    def.state.angular_velocity = vec3(0, 0, -speed / form.radius);
    return def;
}

static double stopping_distance(const shape *form, double speed, double resistance) {
    double inertia_share = (double)(shape_unit_inertia(form).y / (form->radius * form->radius));
    return (1 + inertia_share) * speed * speed / (2 * resistance * SANDBOX_GRAVITY);
}

TEST(what_rolls_on_level_ground_stops_in_the_same_distance_at_any_size) {
    FOR_SEEDS(seed, 60) {
        rng random = {seed};
        world *sim =
            sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .tick_rate = random_tick_rate(&random)});
        float radius = radii[seed % COUNT_OF(radii)];
        float half_height = fminf(radius * random_scale(&random, 0.5f, RANDOM_ASPECT_MAX - 1), 30 - radius);
        const shape form = seed % 2 ? shape_sphere(radius) : shape_capsule(radius, half_height);
        // A capsule that rolls further than this in a tick may start to wobble, and stop sooner.
        float steady_speed = radius * fminf(2 * (float)world_get_settings(sim)->tick_rate, 60);
        float speed = seed % 2 ? 0.9f : fminf(0.9f, steady_speed);
        far_id id = sandbox_spawn(sim, rolling_body(sim, form, speed));
        double seconds = seconds_to_sleep(sim, id, 10);
        double share = sandbox_place(sim, id).x / stopping_distance(&form, (double)speed, 0.02);
        if (isinf(seconds) || fabs(share - 1) > 0.05) {
            fail_msg("seed %d: %s sleeps after %g s and %g of the distance", (int)seed, shape_text(&form),
                     seconds, share);
        }
        world_destroy(sim);
    }
}

TEST(a_pair_rolls_with_the_geometric_mean_of_its_resistances) {
    const shape ball = shape_sphere(0.2f);
    for (int on_terrain = 0; on_terrain < 2; on_terrain++) {
        world_settings settings = world_settings_default();
        settings.ground = terrain_def_default(on_terrain ? TERRAIN_FLAT : TERRAIN_NONE);
        material ground =
            material_find(&settings.materials, settings.ground.material ? settings.ground.material : 1);
        ground.rolling_resistance = 0.4f;
        ARRAY_PUSH(settings.materials, ground);
        world *sim = world_create(&settings, &(world_options){0});
        if (!on_terrain) {
            entity_def carpet = sandbox_body(sim, shape_box(vec3(20, 1, 20)), 0, -1, 0);
            carpet.body.motion = MOTION_STATIC;
            carpet.body.rolling_resistance = 0.4f;
            (void)sandbox_spawn(sim, carpet);
        }
        entity_def def = rolling_body(sim, ball, 3);
        def.body.rolling_resistance = 0.1f;
        far_id id = sandbox_spawn(sim, def);
        assert_true(seconds_to_sleep(sim, id, 4) < 4);
        assert_near(sandbox_place(sim, id).x / stopping_distance(&ball, 3, 0.2), 1, 0.02);
        world_destroy(sim);
        world_settings_free(&settings);
    }
}

TEST(a_ball_with_no_resistance_or_no_friction_rolls_on) {
    for (int frictionless = 0; frictionless < 2; frictionless++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        entity_def def = rolling_body(sim, shape_sphere(0.2f), 15);
        *(frictionless ? &def.body.friction : &def.body.rolling_resistance) = 0;
        def.state.angular_velocity.y = frictionless ? 5 : 0;
        far_id id = sandbox_spawn(sim, def);
        sandbox_run(sim, 600);
        assert_near(sandbox_speed(sim, id), 15, 0.02);
        assert_near(
            vec3_length(vec3_sub(sandbox_state(sim, id).angular_velocity, def.state.angular_velocity)), 0,
            0.1);
        world_destroy(sim);
    }
}

// The torque is friction times the weight, at a twentieth of the radius.
TEST(a_ball_that_spins_on_the_spot_stops_in_the_time_that_friction_gives) {
    for (size_t i = 0; i < 2 * COUNT_OF(radii); i++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        float radius = radii[i / 2];
        entity_def def = sandbox_body(sim, shape_sphere(radius), 0, (double)radius, 0);
        def.body.friction = i % 2 ? 0.6f : 0.15f;
        def.state.angular_velocity = vec3(0, 0.9f / radius, 0);
        far_id id = sandbox_spawn(sim, def);
        double slowing = sqrt(0.6 * (double)def.body.friction) * SANDBOX_GRAVITY / 20 / 0.4;
        assert_near(seconds_to_sleep(sim, id, 10), (0.9 - 0.03) / slowing + 0.5, 0.1);
        world_destroy(sim);
    }
}

// How far a ball goes in five seconds from rest.
static double roll_on_slope(float radius, float resistance, double gradient, uint32_t tick_rate) {
    world *sim = sandbox_create((sandbox_def){.tick_rate = tick_rate});
    double radians = atan(gradient);
    entity_def slope = sandbox_body(sim, shape_box(vec3(100, 1, 100)), -sin(radians), -cos(radians), 0);
    entity_def def = sandbox_body(sim, shape_sphere(radius), (double)radius * sin(radians),
                                  (double)radius * cos(radians), 0);
    slope.state.rotation = turn_about(vec3(0, 0, 1), -radians);
    slope.body.motion = MOTION_STATIC;
    slope.body.rolling_resistance = def.body.rolling_resistance = resistance;
    (void)sandbox_spawn(sim, slope);
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, 5 * (int)tick_rate);
    double distance = sandbox_place(sim, id).x / cos(radians) - (double)radius * gradient;
    world_destroy(sim);
    return distance;
}

TEST(a_ball_rolls_down_a_slope_that_is_steeper_than_its_resistance_and_no_other) {
    const double two_degrees = 0.035;
    const double expected = 5.0 / 7 * SANDBOX_GRAVITY * (two_degrees - 0.02) * 5 * 5 / 2;
    for (size_t i = 0; i < 2 * COUNT_OF(radii); i++) {
        uint32_t rate = i % 2 ? 60 : 20;
        assert_near(roll_on_slope(radii[i / 2], 0.02f, two_degrees, rate) / expected, 1, 0.05);
        assert_near(roll_on_slope(radii[i / 2], 0.02f, 0.018, rate), 0, 0.002);
        assert_near(roll_on_slope(radii[i / 2], 0.4f, 0.3, rate), 0, 0.005);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_body_keeps_its_angular_momentum_and_its_energy),
        cmocka_unit_test(a_body_tumbles_to_the_same_bits_in_the_solver_as_in_free_flight),
        cmocka_unit_test(a_spinning_stick_does_not_slow_in_ten_minutes),
        cmocka_unit_test(a_thrown_plate_wobbles_at_the_rate_that_its_moments_give),
        cmocka_unit_test(a_box_flips_when_spun_about_its_middle_axis_and_no_other),
        cmocka_unit_test(a_top_precesses_and_stays_up),
        cmocka_unit_test(a_tossed_stick_lies_down_and_sleeps),
        cmocka_unit_test(what_rolls_on_level_ground_stops_in_the_same_distance_at_any_size),
        cmocka_unit_test(a_pair_rolls_with_the_geometric_mean_of_its_resistances),
        cmocka_unit_test(a_ball_with_no_resistance_or_no_friction_rolls_on),
        cmocka_unit_test(a_ball_that_spins_on_the_spot_stops_in_the_time_that_friction_gives),
        cmocka_unit_test(a_ball_rolls_down_a_slope_that_is_steeper_than_its_resistance_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
