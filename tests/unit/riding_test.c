// What lies on a moving body stays where it is on that body, for as long as friction can hold it.
#include "tests/support/character_rig.h"
#include "tests/support/test.h"

#include <math.h>

static far_vec3 place_on(const world *sim, far_id carrier, far_id rider) {
    const body_state under = sandbox_state(sim, carrier);
    const body_state over = sandbox_state(sim, rider);
    const basis axes = basis_of(under.rotation);
    return basis_to_local(&axes, position_offset(&under.position, &over.position));
}

static double strayed(const world *sim, far_id carrier, far_id rider, far_vec3 from) {
    return (double)vec3_length(vec3_sub(place_on(sim, carrier, rider), from));
}

static far_id add_table(world *sim) {
    entity_def def = sandbox_body(sim, shape_box(vec3(10, 0.5f, 10)), 0, -0.5, 0);
    def.body.motion = MOTION_KINEMATIC;
    return sandbox_spawn(sim, def);
}

static void spin_up(world *sim, far_id table, float rate) {
    for (int step = 1; step <= 300; step++) {
        sandbox_change(sim, table, CHANGE_ANGULAR_VELOCITY,
                       (entity_def){.state.angular_velocity.y = rate * (float)step / 300});
        sandbox_run(sim, 1);
    }
}

static far_id add_truck(world *sim) {
    entity_def def = sandbox_body(sim, UNIT_BOX, 0, 0.6, 0);
    def.body = vehicle_default_body();
    def.body.form = shape_box(vec3(1.3f, 0.3f, 5));
    def.body.density = 600;
    def.mover = mover_def_default(MOVER_VEHICLE);
    def.mover.vehicle.acceleration = 2;
    def.mover.vehicle.top_speed = 12;
    return sandbox_spawn(sim, def);
}

static void drive(world *sim, far_id truck, int16_t right) {
    hold(sim, truck, (player_input){.right = right, .forward = INPUT_AXIS_MAX}, 100000);
}

TEST(a_crate_does_not_creep_on_a_turntable) {
    const struct {
        uint32_t tick_rate;
        float radius, rate;
    } trials[] = {{60, 5, 0.5f}, {60, 9, 0.1f}, {60, 0.5f, 1.5f}, {240, 5, 0.9f},
                  {60, 5, 0.7f}, {60, 5, 0.9f}, {20, 5, 0.5f},    {60, 0.5f, 3}};
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        world *sim = sandbox_create((sandbox_def){.tick_rate = trials[i].tick_rate});
        far_id table = add_table(sim);
        far_id crate = sandbox_drop(sim, shape_box(vec3(0.3f, 0.1f, 0.3f)), (double)trials[i].radius, 0.1, 0);
        spin_up(sim, table, trials[i].rate);
        far_vec3 start = place_on(sim, table, crate);
        sandbox_run(sim, 60 * (int)trials[i].tick_rate);
        assert_near(strayed(sim, table, crate, start), 0, 0.005);
        world_destroy(sim);
    }
}

TEST(a_crate_does_not_creep_on_a_truck) {
    for (int i = 0; i < 2; i++) {
        world *sim = sandbox_create((sandbox_def){TERRAIN_FLAT});
        far_id truck = add_truck(sim);
        far_id crate = sandbox_drop(sim, shape_box(vec3(0.3f, 0.1f, 0.3f)), 0.5, 1.1, 4 * i);
        sandbox_run(sim, 120);
        far_vec3 start = place_on(sim, truck, crate);
        drive(sim, truck, 4000);
        sandbox_run(sim, 1680);
        assert_near(strayed(sim, truck, crate, start), 0, 0.1);
        world_destroy(sim);
    }
}

TEST(characters_stay_on_a_truck_through_turns_and_over_humps) {
    for (int trial = 0; trial < 4; trial++) {
        world *sim = flat_world();
        for (int i = 1; trial == 0 && i < 12; i++) {
            add_block(sim, vec3(9, 1, 3), vec3(0, -0.9f, (float)(-20 * i)), (far_quat){0.03f, 0, 0, 0.99955f},
                      MOTION_STATIC);
        }
        far_id truck = add_truck(sim);
        const far_id riders[] = {add_character(sim, 0, 1.1, 0), add_character(sim, 0, 1.1, 0.61),
                                 add_character(sim, 0.9, 1.1, 4.5)};
        sandbox_run(sim, 120);
        far_vec3 starts[COUNT_OF(riders)];
        for (size_t i = 0; i < COUNT_OF(riders); i++) {
            starts[i] = place_on(sim, truck, riders[i]);
        }
        drive(sim, truck, (int16_t)(trial * 10000));
        sandbox_run(sim, 1680);
        assert_true(sandbox_speed(sim, truck) > 8);
        // An upright character's centre moves in the frame of a truck that leans.
        for (size_t i = 0; i < COUNT_OF(riders); i++) {
            assert_near(strayed(sim, truck, riders[i], starts[i]), 0, 0.05);
        }
        world_destroy(sim);
    }
}

TEST(a_character_stays_on_a_table_that_spins_tilts_or_speeds_up) {
    const float rates[] = {0.01f, 0.5f, 5, 30};
    for (size_t trial = 0; trial < 2 * (COUNT_OF(rates) + 2); trial++) {
        world *sim = sandbox_create((sandbox_def){0});
        entity_def def = sandbox_body(sim, shape_box(vec3(10, 0.5f, 10)), 0, -0.5, 0);
        def.body.motion = trial % 2 ? MOTION_DYNAMIC : MOTION_KINEMATIC;
        def.body.gravity_scale = 0;
        def.body.density = 20000;
        far_id table = sandbox_spawn(sim, def);
        far_id id = add_character(sim, 5, 0, 0);
        sandbox_run(sim, 5);
        far_vec3 start = place_on(sim, table, id);
        size_t kind = trial / 2;
        for (int tick = 0; tick < 1200; tick++) {
            float wave = (float)cos(tick * M_PI / 60);
            entity_def motion = {0};
            motion.state.angular_velocity.y = kind < COUNT_OF(rates) ? rates[kind] : 0;
            motion.state.angular_velocity.z = kind == COUNT_OF(rates) ? wave : 0;
            motion.state.velocity = vec3_scale(vec3(20, 3, -7), kind > COUNT_OF(rates) ? wave : 0);
            sandbox_change(sim, table, CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY, motion);
            sandbox_run(sim, 1);
            assert_true(grounded(sim, id));
        }
        sandbox_change(sim, table, CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY, (entity_def){0});
        sandbox_run(sim, 2);
        assert_near(strayed(sim, table, id, start), 0, 0.02);
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crate_does_not_creep_on_a_turntable),
        cmocka_unit_test(a_crate_does_not_creep_on_a_truck),
        cmocka_unit_test(characters_stay_on_a_truck_through_turns_and_over_humps),
        cmocka_unit_test(a_character_stays_on_a_table_that_spins_tilts_or_speeds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
