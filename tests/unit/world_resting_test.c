// Bodies that rest, stack, slide and ride on one another stay where they should.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

static void assert_stays(const world *sim, far_id id, dvec3 place, double tolerance) {
    assert_near(dvec3_length(dvec3_sub(sandbox_place(sim, id), place)), 0, tolerance);
    assert_near(sandbox_speed(sim, id), 0, 0.01);
}

TEST(a_tower_of_ten_boxes_stands) {
    for (int crooked = 0; crooked < 2; crooked++) {
        rng random = {1};
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
        far_id top = 0;
        for (int level = 0; level < 10; level++) {
            dvec3 off = dvec3_of(random_vector(&random, crooked ? 0.05f : 0));
            entity_def def = sandbox_body(sim, UNIT_BOX, off.x, level + 0.5, off.z);
            def.state.rotation = turn_about(vec3(0, 1, 0), 10 * off.y);
            top = sandbox_spawn(sim, def);
        }
        dvec3 start = sandbox_place(sim, top);
        sandbox_run(sim, 1200);
        assert_stays(sim, top, start, 0.03);
        world_destroy(sim);
    }
}

TEST(a_pyramid_keeps_its_top_within_millimetres) {
    world *sim = sandbox_create((sandbox_def){.sleepless = true});
    (void)sandbox_fix(sim, shape_box(vec3(80, 1, 80)), 30, -1, 30);
    far_id top = 0;
    for (int level = 0; level < 10; level++) {
        for (int i = 0; i < 10 - level; i++) {
            top = sandbox_drop(sim, UNIT_BOX, i + 0.5 * level, level + 0.5, 0);
        }
    }
    sandbox_run(sim, 600);
    assert_stays(sim, top, (dvec3){4.5, 9.5, 0}, 0.0075);
    world_destroy(sim);
}

TEST(a_box_carries_one_a_hundred_times_its_mass) {
    for (int i = 0; i < 4; i++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
        far_id light = sandbox_drop(sim, UNIT_BOX, 0, 0.5, 0);
        double aside = i < 2 ? 0 : 0.1;
        entity_def def = sandbox_body(sim, UNIT_BOX, aside, i % 2 ? 1.7 : 1.5, 0);
        def.body.density *= 100;
        far_id heavy = sandbox_spawn(sim, def);
        sandbox_run(sim, 600);
        assert_stays(sim, light, (dvec3){0, 0.5, 0}, 0.03);
        assert_stays(sim, heavy, (dvec3){aside, 1.5, 0}, 0.05);
        world_destroy(sim);
    }
}

TEST(logs_and_a_plank_lie_still) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
    for (int side = -1; side <= 1; side += 2) {
        entity_def def = sandbox_body(sim, shape_capsule(0.25f, 1), side, 0.25, 0);
        def.state.rotation = turn_about(vec3(1, 0, 0), M_PI / 2);
        (void)sandbox_spawn(sim, def);
    }
    far_id plank = sandbox_drop(sim, shape_box(vec3(2, 0.1f, 0.5f)), 0, 0.6, 0);
    sandbox_run(sim, 600);
    assert_stays(sim, plank, (dvec3){0, 0.6, 0}, 0.01);
    world_destroy(sim);
}

// Planks that lie askew share five corners or more, of which a manifold keeps four.
TEST(untidy_stacks_of_planks_come_to_rest) {
    enum {
        STACKS = 100,
        PLANKS = 5
    };
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    rng random = {1};
    for (int stack = 0; stack < STACKS; stack++) {
        for (int level = 0; level < PLANKS; level++) {
            entity_def def =
                sandbox_body(sim, shape_box(vec3(0.9f, 0.04f, 0.15f)), (double)rng_symmetric(&random, 0.1f),
                             0.04 + 0.08 * level, 2 * stack);
            def.state.rotation = turn_about(vec3(0, 1, 0), (double)rng_symmetric(&random, 0.3f));
            (void)sandbox_spawn(sim, def);
        }
    }
    sandbox_run(sim, 120);
    assert_in_range(world_awake_count(sim), 0, 2 * PLANKS);
    world_destroy(sim);
}

TEST(pebbles_rest_anywhere_on_a_four_kilometre_floor) {
    world *sim = sandbox_create((sandbox_def){.origin = {31000, 0, 0}});
    entity_def ground = sandbox_body(sim, shape_box(vec3(2000, 1, 2000)), 0, -1, 0);
    ground.body.motion = MOTION_STATIC;
    ground.state.rotation = turn_about(vec3(0, 1, 0), 0.01);
    (void)sandbox_spawn(sim, ground);
    rng random = {2};
    far_id ids[60];
    dvec3 places[60];
    for (int i = 0; i < 60; i++) {
        places[i] = dvec3_of(random_vector(&random, 1970));
        places[i].y = 0.025;
        ids[i] = sandbox_drop(sim, sandbox_shape(i % 2, 0.025f), places[i].x, 0.1 + 0.05 * i, places[i].z);
    }
    sandbox_run(sim, 240);
    for (int i = 0; i < 60; i++) {
        assert_near(sandbox_place(sim, ids[i]).y, 0.025, 0.0005);
        assert_stays(sim, ids[i], places[i], 0.005);
        assert_true(sandbox_is_asleep(sim, ids[i]));
    }
    world_destroy(sim);
}

TEST(pebbles_stack) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
    far_id top = 0;
    for (int level = 0; level < 3; level++) {
        top = sandbox_drop(sim, sandbox_shape(0, 0.025f), 0.002 * level, 0.025 + 0.05 * level, 0);
    }
    sandbox_run(sim, 600);
    assert_stays(sim, top, (dvec3){0.004, 0.125, 0}, 0.003);
    world_destroy(sim);
}

TEST(a_frictionless_box_feels_no_seam_in_two_hundred_metres_of_voxels) {
    // Along the seam between two chunks, in the middle of a row, and turned and slanting across both.
    const double tracks[][3] = {{0, 0, 0}, {0.5, 0, 0}, {-3.3, 0.03, 0.6}};
    for (size_t i = 0; i < COUNT_OF(tracks); i++) {
        world *sim = sandbox_create((sandbox_def){0});
        sandbox_fill(sim, (metre_box){{-105, -1, -8}, {105, -1, 8}}, 1);
        entity_def def = sandbox_body(sim, UNIT_BOX, -100, 0.5, tracks[i][0]);
        def.body.friction = 0;
        def.state.velocity = dvec3_rounded((dvec3){10 * cos(tracks[i][1]), 0, 10 * sin(tracks[i][1])});
        def.state.rotation = turn_about(vec3(0, 1, 0), tracks[i][2]);
        far_id id = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 1200; tick++) {
            sandbox_run(sim, 1);
            assert_near(sandbox_place(sim, id).y, 0.5, 0.001);
        }
        assert_near(sandbox_speed(sim, id), 10, 0.01);
        assert_near(sandbox_place(sim, id).x, 100, 0.3);
        world_destroy(sim);
    }
}

static void assert_comes_out_gently(world *sim, far_id id, double surface) {
    for (int tick = 0; tick < 300; tick++) {
        double before = sandbox_place(sim, id).y;
        sandbox_run(sim, 1);
        assert_near(sandbox_place(sim, id).y, before, 5.0 / 60);
        assert_true(sandbox_place(sim, id).y < surface + 0.6);
    }
    // A capsule may have fallen over.
    assert_near(sandbox_place(sim, id).y, surface + 0.375, 0.13);
    world_destroy(sim);
}

TEST(a_body_spawned_in_the_ground_comes_out_gently) {
    for (int i = 0; i < 18; i++) {
        world *sim = sandbox_create((sandbox_def){.ground = i / 3 % 3 == 0 ? TERRAIN_FLAT : TERRAIN_NONE});
        if (i / 3 % 3 == 1) {
            sandbox_fill(sim, (metre_box){{-20, -12, -20}, {20, -1, 20}}, 1);
        } else if (i / 3 % 3 == 2) {
            (void)sandbox_fix(sim, shape_box(vec3(200, 6, 200)), 0, -6, 0);
        }
        assert_comes_out_gently(sim, sandbox_drop(sim, sandbox_shape(i, 0.5f), 0.3, i < 9 ? -0.1 : -3, 0.2),
                                0);
    }
}

TEST(bodies_spawned_in_the_same_place_part_gently) {
    for (int i = 0; i < 18; i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        const shape forms[2] = {sandbox_shape(i, 0.5f), sandbox_shape(i / 3, 0.5f)};
        const far_id ids[2] = {sandbox_drop(sim, forms[0], 0, 0, 0),
                               sandbox_drop(sim, forms[1], i < 9 ? 0 : 0.1, 0, 0)};
        for (int tick = 0; tick < 120; tick++) {
            sandbox_run(sim, 1);
            assert_true(sandbox_speed(sim, ids[0]) < 3 && sandbox_speed(sim, ids[1]) < 3);
        }
        placed_shape ends[2];
        for (int j = 0; j < 2; j++) {
            ends[j] = placed_at(forms[j], dvec3_rounded(sandbox_place(sim, ids[j])),
                                sandbox_state(sim, ids[j]).rotation);
        }
        assert_near(oracle_distance(&ends[0], (dvec3){0}, &ends[1]), 0.5, 0.505);
        world_destroy(sim);
    }
}

static far_id spawn_kinematic(world *sim, shape form, dvec3 at, far_vec3 velocity) {
    entity_def def = sandbox_body(sim, form, at.x, at.y, at.z);
    def.body.motion = MOTION_KINEMATIC;
    def.state.velocity = velocity;
    return sandbox_spawn(sim, def);
}

TEST(a_kinematic_body_shoves_and_is_stopped_by_nothing) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    far_id plough = spawn_kinematic(sim, shape_box(vec3(0.5f, 2, 2)), (dvec3){0, 1, 0}, vec3(2, 0, 0));
    far_id crate = sandbox_drop(sim, UNIT_BOX, 4, 0.5, 0);
    far_id post = sandbox_fix(sim, UNIT_BOX, 5, 2.5, 0);
    sandbox_run(sim, 300);
    assert_near(dvec3_length(dvec3_sub(sandbox_place(sim, plough), (dvec3){10, 1, 0})), 0, 0.001);
    assert_near(sandbox_place(sim, crate).x, 11, 0.01);
    assert_stays(sim, post, (dvec3){5, 2.5, 0}, 0);
    world_destroy(sim);
}

TEST(a_box_rides_a_platform_however_slowly_it_moves) {
    const far_vec3 velocities[] = {{0, 2, 0}, {1, 0, 0.5f}, {0, -0.01f, 0}, {0.01f, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(velocities); i++) {
        world *sim = sandbox_create((sandbox_def){0});
        far_id lift = spawn_kinematic(sim, shape_box(vec3(3, 0.5f, 3)), (dvec3){0, -0.5, 0}, velocities[i]);
        far_id rider = sandbox_drop(sim, UNIT_BOX, 0, 0.5, 0);
        sandbox_set_velocity(sim, rider, velocities[i]);
        sandbox_run(sim, 1200);
        dvec3 moved = dvec3_sub(sandbox_place(sim, lift), (dvec3){0, -0.5, 0});
        assert_near(dvec3_length(dvec3_add_scaled(moved, dvec3_of(velocities[i]), -20)), 0, 0.003);
        assert_near(dvec3_length(dvec3_sub(dvec3_sub(sandbox_place(sim, rider), moved), (dvec3){0, 0.5, 0})),
                    0, 0.005);
        world_destroy(sim);
    }
}

TEST(a_box_goes_round_with_a_turntable) {
    world *sim = sandbox_create((sandbox_def){0});
    far_id table = spawn_kinematic(sim, shape_box(vec3(5, 0.5f, 5)), (dvec3){0, -0.5, 0}, vec3(0, 0, 0));
    far_id rider = sandbox_drop(sim, UNIT_BOX, 2, 0.5, 0);
    sandbox_run(sim, 120);
    sandbox_change(sim, table, CHANGE_ANGULAR_VELOCITY,
                   (entity_def){.state.angular_velocity = {0, (float)M_PI / 10, 0}});
    sandbox_run(sim, 300);
    assert_near(dvec3_length(dvec3_sub(sandbox_place(sim, rider), (dvec3){0, 0.5, -2})), 0, 0.06);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tower_of_ten_boxes_stands),
        cmocka_unit_test(a_pyramid_keeps_its_top_within_millimetres),
        cmocka_unit_test(a_box_carries_one_a_hundred_times_its_mass),
        cmocka_unit_test(logs_and_a_plank_lie_still),
        cmocka_unit_test(untidy_stacks_of_planks_come_to_rest),
        cmocka_unit_test(pebbles_rest_anywhere_on_a_four_kilometre_floor),
        cmocka_unit_test(pebbles_stack),
        cmocka_unit_test(a_frictionless_box_feels_no_seam_in_two_hundred_metres_of_voxels),
        cmocka_unit_test(a_body_spawned_in_the_ground_comes_out_gently),
        cmocka_unit_test(bodies_spawned_in_the_same_place_part_gently),
        cmocka_unit_test(a_kinematic_body_shoves_and_is_stopped_by_nothing),
        cmocka_unit_test(a_box_rides_a_platform_however_slowly_it_moves),
        cmocka_unit_test(a_box_goes_round_with_a_turntable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
