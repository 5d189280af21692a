// Parked vehicles, under loads and on other bodies.
#include "common/math/trig.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"
#include "tests/support/test_cars.h"

typedef enum {
    ON_THE_GROUND,
    ON_A_SLAB,
    ON_PALLETS,
    ON_A_LORRY,
    BASE_KINDS
} base_kind;

typedef struct {
    uint32_t rate;
    float slope; // radians
    base_kind base;
    uint32_t axles;
    uint32_t crates;
    float cargo_kg; // of them all
    float cargo_z;
} parking;

typedef struct {
    world *sim;
    far_id car, first_crate, last;
} car_park;

static void spawn_box(car_park *park, far_vec3 half, far_vec3 at, float kg) {
    entity_def box = sandbox_body(park->sim, shape_box(half), (double)at.x, (double)at.y, (double)at.z);
    box.body.density = kg / (8 * half.x * half.y * half.z);
    box.body.friction = 1.5f;
    park->last = sandbox_spawn(park->sim, box);
}

// Returns its height.
static float build_base(car_park *park, base_kind base) {
    if (base == ON_A_SLAB) {
        spawn_box(park, vec3(2, 0.2f, 3), vec3(0.2f, 0.2f, 0.3f), 3000);
        return 0.4f;
    }
    if (base == ON_PALLETS) {
        spawn_box(park, vec3(1.3f, 0.08f, 1), vec3(0, 0.08f, -1.1f), 60);
        spawn_box(park, vec3(1.3f, 0.08f, 1), vec3(0, 0.08f, 1.1f), 400);
        return 0.16f;
    }
    if (base == ON_A_LORRY) {
        park->last = sandbox_spawn(park->sim, sandbox_car(park->sim, 1.6f, 3, 0, 0.93, 0));
        return 1.41f;
    }
    return 0;
}

// A slope is gravity at an angle. Crates stand two abreast, in up to three rows and two layers.
static car_park park_with(const parking *how, bool sleep) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(TERRAIN_FLAT);
    float downhill = float_sin(how->slope);
    settings.gravity = vec3_scale(vec3(0.6f * downhill, -float_cos(how->slope), -0.8f * downhill), 9.81f);
    settings.tick_rate = how->rate;
    settings.sleep = sleep;
    car_park park = {world_create(&settings, NULL)};
    world_settings_free(&settings);
    float floor = build_base(&park, how->base);
    park.car = park.last =
        sandbox_spawn(park.sim, sandbox_car(park.sim, 1, how->axles, 0, (double)floor + 0.58, 0));
    park.first_crate = park.car + 1;
    for (uint32_t i = 0; i < how->crates; i++) {
        uint32_t row = i / 2 % 3;
        uint32_t layer = i / 6;
        far_vec3 at =
            vec3(how->crates == 1 ? 0
                 : i % 2          ? 0.4f
                                  : -0.4f,
                 floor + 1.09f + 0.41f * (float)layer, how->cargo_z + (row == 2 ? -0.9f : 0.9f * (float)row));
        spawn_box(&park, vec3(0.38f, 0.2f, 0.4f), at, how->cargo_kg / (float)how->crates);
    }
    return park;
}

static bool all_sleep(const car_park *park) {
    for (far_id id = 1; id <= park->last; id++) {
        if (!sandbox_is_asleep(park->sim, id)) {
            return false;
        }
    }
    return true;
}

static bool sleeps_within(const car_park *park, uint32_t seconds) {
    uint32_t left = seconds * world_get_settings(park->sim)->tick_rate;
    for (; left > 0 && !all_sleep(park); left--) {
        sandbox_run(park->sim, 1);
    }
    return left > 0;
}

static parking random_parking(uint64_t seed) {
    rng random = {mix64(seed)};
    parking how = {.rate = (const uint32_t[]){20, 30, 60, 60, 120}[rng_below(&random, 5)]};
    how.slope = rng_below(&random, 2) ? random_between(&random, 0, 0.2f) : 0;
    how.base = rng_below(&random, 2) ? (base_kind)rng_below(&random, BASE_KINDS) : ON_THE_GROUND;
    how.axles = 2 + rng_below(&random, 3);
    how.crates = rng_below(&random, 2) ? 1 : rng_below(&random, 13);
    how.cargo_kg = random_scale(&random, 200, 20000);
    how.cargo_z = rng_symmetric(&random, 0.4f);
    return how;
}

static void complain(uint64_t seed, const parking *how, const char *what, double amount) {
    fail_msg("seed %d (%u Hz, slope %.2f, base %d, %u crates of %.0f kg in all): %s %g", (int)seed, how->rate,
             (double)how->slope, how->base, how->crates, (double)how->cargo_kg, what, amount);
}

TEST(a_parked_vehicle_sleeps_with_any_load_and_on_any_body) {
    FOR_SEEDS(seed, 150) {
        const parking how = random_parking(seed);
        car_park park = park_with(&how, true);
        if (!sleeps_within(&park, 20)) {
            complain(seed, &how, "it is awake, with a speed of", sandbox_speed(park.sim, park.car));
        }
        dvec3 at = sandbox_place(park.sim, park.car);
        if (dvec3_length((dvec3){at.x, 0, at.z}) > 0.5) {
            complain(seed, &how, "it has slid by", dvec3_length((dvec3){at.x, 0, at.z}));
        }
        world_destroy(park.sim);
    }
}

TEST(kept_awake_it_stands_still_and_does_not_creep) {
    FOR_SEEDS(seed, 40) {
        const parking how = random_parking(seed);
        car_park park = park_with(&how, false);
        sandbox_run(park.sim, 30 * (int)how.rate);
        dvec3 before = sandbox_place(park.sim, park.car);
        sandbox_run(park.sim, 10 * (int)how.rate);
        double crept = dvec3_length(dvec3_sub(sandbox_place(park.sim, park.car), before));
        if (crept > 0.002) {
            complain(seed, &how, "it crept by", crept);
        }
        if (sandbox_speed(park.sim, park.car) > 0.005) {
            complain(seed, &how, "its speed is", sandbox_speed(park.sim, park.car));
        }
        world_destroy(park.sim);
    }
}

static const parking two_tonnes = {.rate = 60, .axles = 2, .crates = 1, .cargo_kg = 2000};

TEST(the_springs_sag_by_the_whole_weight_and_the_wheels_bear_it) {
    car_park park = park_with(&two_tonnes, false);
    sandbox_run(park.sim, 900);
    double weight = SANDBOX_GRAVITY * (1 + 2000 / 1270.08);
    double omega = 3 * (double)FLOAT_PI;
    for (int i = 0; i < 4; i++) {
        const wheel_state *wheel = &sandbox_car_state(park.sim, park.car)->wheels[i];
        assert_near(wheel->suspension_length, 0.3 - weight / (omega * omega), 0.001);
        assert_near(wheel->push.y, weight / 4, 0.05);
    }
    world_destroy(park.sim);
}

TEST(a_loaded_sleeper_wakes_and_drives_off_with_its_load) {
    car_park park = park_with(&two_tonnes, true);
    assert_true(sleeps_within(&park, 6));
    sandbox_drive(park.sim, park.car, (player_input){.forward = INPUT_AXIS_MAX / 2}, 180);
    sandbox_run(park.sim, 180);
    assert_true(sandbox_place(park.sim, park.car).z < -5);
    assert_near(sandbox_place(park.sim, park.first_crate).z, sandbox_place(park.sim, park.car).z, 0.05);
    world_destroy(park.sim);
}

TEST(cargo_stays_put_while_the_car_drives_in_circles) {
    for (uint32_t rate = 20; rate <= 60; rate += 40) {
        car_park park = park_with(&(parking){.rate = rate, .axles = 2, .crates = 1, .cargo_kg = 100}, true);
        sandbox_run(park.sim, 2 * (int)rate);
        sandbox_drive(park.sim, park.car, (player_input){.forward = INPUT_AXIS_MAX / 4}, 4 * rate);
        sandbox_run(park.sim, 4 * (int)rate);
        sandbox_drive(park.sim, park.car, (player_input){.right = 7000, .forward = 200}, 30 * rate);
        sandbox_run(park.sim, 30 * (int)rate);
        const body_state car = sandbox_state(park.sim, park.car);
        const body_state crate = sandbox_state(park.sim, park.first_crate);
        far_vec3 on_deck =
            quat_rotate(quat_inverse(car.rotation), position_offset(&car.position, &crate.position));
        assert_near(vec3_length(car.velocity) * float_abs(car.angular_velocity.y), 2.5, 1);
        assert_near(vec3_length(vec3_sub(on_deck, vec3(0, 0.5f, 0))), 0, 0.02);
        world_destroy(park.sim);
    }
}

TEST(a_load_that_falls_on_a_parked_car_is_not_thrown_back_up) {
    FOR_SEEDS(seed, 40) {
        rng random = {mix64(seed)};
        parking how = {.rate = rng_below(&random, 2) ? 60 : 30, .axles = 2};
        car_park park = park_with(&how, true);
        how.cargo_kg = random_scale(&random, 50, 10000);
        float drop = random_scale(&random, 0.3f, 6);
        spawn_box(&park, vec3(0.7f, 0.2f, 1), vec3(0, 1.08f + drop, 0), how.cargo_kg);
        bool landed = false;
        for (uint32_t tick = 0; tick < 4 * how.rate; tick++) {
            sandbox_run(park.sim, 1);
            double height = sandbox_place(park.sim, park.last).y - 1.08;
            landed |= height < 0;
            if (landed && height > 0.5 * (double)drop) {
                complain(seed, &how, "it rose again by", height);
            }
        }
        assert_true(landed && sleeps_within(&park, 10));
        world_destroy(park.sim);
    }
}

TEST(taking_a_load_away_lets_the_car_rise_and_does_not_throw_it) {
    for (uint32_t tonnes = 2; tonnes <= 50; tonnes *= 5) {
        parking how = two_tonnes;
        how.cargo_kg = 1000 * (float)tonnes;
        car_park park = park_with(&how, true);
        assert_true(sleeps_within(&park, 20));
        sandbox_remove(park.sim, park.last--);
        for (int tick = 0; tick < 120; tick++) {
            sandbox_run(park.sim, 1);
            assert_true(sandbox_place(park.sim, park.car).y < 0.75);
        }
        assert_true(sleeps_within(&park, 5));
        assert_near(sandbox_place(park.sim, park.car).y, 0.577, 0.002);
        world_destroy(park.sim);
    }
}

TEST(a_car_wakes_with_what_it_stands_on_even_after_a_save) {
    for (int driven = 0; driven < 2; driven++) {
        car_park park = park_with(&(parking){.rate = 60, .base = ON_A_LORRY, .axles = 2}, true);
        assert_true(sleeps_within(&park, 6));
        byte_writer save = sandbox_save(park.sim);
        world *sim = sandbox_restore(world_get_settings(park.sim), &save, NULL);
        if (driven) {
            sandbox_drive(sim, 1, (player_input){.forward = INPUT_AXIS_MAX / 3}, 180);
        } else {
            sandbox_remove(sim, 1);
        }
        sandbox_run(sim, 180);
        dvec3 at = sandbox_place(sim, park.car);
        assert_true(driven ? at.z < -5 && at.y > 1.8 : at.y < 0.6);
        // Its tyres follow the lorry a tick late.
        assert_near(at.z, driven ? sandbox_place(sim, 1).z : 0, 0.05 + sandbox_speed(sim, park.car) / 60);
        writer_free(&save);
        world_destroy(sim);
        world_destroy(park.sim);
    }
}

TEST(a_load_that_is_settling_is_saved_to_the_bit) {
    const parking how = {
        .rate = 60, .slope = 0.1f, .base = ON_A_LORRY, .axles = 2, .crates = 3, .cargo_kg = 1500};
    car_park park = park_with(&how, true);
    car_park resumed = park_with(&how, true);
    for (int tick = 0; tick < 400; tick += 10) {
        byte_writer save = sandbox_save(resumed.sim);
        world_destroy(resumed.sim);
        resumed.sim = sandbox_restore(world_get_settings(park.sim), &save,
                                      &(world_options){.simd = SIMD_SCALAR, .slot_seed = 5});
        writer_free(&save);
        sandbox_run(park.sim, 10);
        sandbox_run(resumed.sim, 10);
        assert_int_equal(world_hash(resumed.sim), world_hash(park.sim));
    }
    world_destroy(resumed.sim);
    world_destroy(park.sim);
}

TEST(a_car_on_a_turntable_keeps_its_distance_from_the_middle) {
    world *sim = sandbox_create((sandbox_def){0});
    far_id car = sandbox_spawn(sim, sandbox_car(sim, 1, 2, 5, 0.6, 0));
    entity_def table = sandbox_body(sim, shape_box(vec3(10, 0.5f, 10)), 0, -0.5, 0);
    table.body.motion = MOTION_KINEMATIC;
    far_id turntable = sandbox_spawn(sim, table);
    for (int step = 0; step < 10; step++) {
        sandbox_run(sim, 30);
        table.state.angular_velocity.y += 0.05f;
        sandbox_change(sim, turntable, CHANGE_ANGULAR_VELOCITY, table);
    }
    sandbox_run(sim, 7200);
    dvec3 at = sandbox_place(sim, car);
    assert_near(dvec3_length((dvec3){at.x, 0, at.z}), 5, 0.05);
    assert_near(sandbox_speed(sim, car), 2.5, 0.05);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parked_vehicle_sleeps_with_any_load_and_on_any_body),
        cmocka_unit_test(kept_awake_it_stands_still_and_does_not_creep),
        cmocka_unit_test(the_springs_sag_by_the_whole_weight_and_the_wheels_bear_it),
        cmocka_unit_test(a_loaded_sleeper_wakes_and_drives_off_with_its_load),
        cmocka_unit_test(cargo_stays_put_while_the_car_drives_in_circles),
        cmocka_unit_test(a_load_that_falls_on_a_parked_car_is_not_thrown_back_up),
        cmocka_unit_test(taking_a_load_away_lets_the_car_rise_and_does_not_throw_it),
        cmocka_unit_test(a_car_wakes_with_what_it_stands_on_even_after_a_save),
        cmocka_unit_test(a_load_that_is_settling_is_saved_to_the_bit),
        cmocka_unit_test(a_car_on_a_turntable_keeps_its_distance_from_the_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
