// Characters in whole worlds, against what the settings and mechanics say they must do.
#include "common/base/random.h"
#include "common/terrain/terrain_collide.h"
#include "server/config/entity_json.h"
#include "server/config/world_file.h"
#include "server/sim/query.h"
#include "tests/support/character_rig.h"
#include "tests/support/test.h"

#include <math.h>

TEST(walks_runs_and_jumps_as_set_at_any_tick_rate) {
    for (uint32_t rate = 30; rate <= 240; rate *= 2) {
        world *sim = sandbox_create((sandbox_def){TERRAIN_FLAT, .tick_rate = rate});
        far_id id = add_character(sim, 0, 0, 0);
        go(sim, id, EAST, (int)rate);
        assert_near(sandbox_state(sim, id).velocity.x, 4, 1e-4);
        go(sim, id, (player_input){.forward = INPUT_AXIS_MAX, .buttons = INPUT_RUN}, (int)rate);
        assert_near(sandbox_state(sim, id).velocity.z, -7, 1e-4);
        go(sim, id, (player_input){.buttons = INPUT_JUMP}, 1);
        double highest = 0;
        for (uint32_t tick = 0; tick < 2 * rate; tick++) {
            sandbox_run(sim, 1);
            highest = fmax(highest, feet(sim, id));
        }
        assert_near(highest, 25 / (2 * SANDBOX_GRAVITY), 0.003);
        assert_near(feet(sim, id), 0, 0.001);
        world_destroy(sim);
    }
}

TEST(flat_seams_cannot_be_felt_across_or_along) {
    for (int trial = 0; trial < 6; trial++) {
        world *sim = sandbox_create((sandbox_def){trial / 2 == 0 ? TERRAIN_FLAT : TERRAIN_NONE});
        if (trial / 2 == 1) {
            sandbox_fill(sim, (metre_box){{-2, -1, -2}, {680, -1, 2}}, 1);
        }
        for (int i = 0; trial / 2 == 2 && i < 44; i++) {
            add_block(sim, vec3(16, 1, 16), vec3((float)(i >> 1) * 32, -1, i % 2 ? 16 : -16), QUAT_IDENTITY,
                      MOTION_STATIC);
        }
        entity_def def = character_at(sim, 0, 0, trial % 2 ? 0 : 0.4);
        def.mover.character.walk_speed = 30;
        far_id id = sandbox_spawn(sim, def);
        hold(sim, id, EAST, 2000);
        for (int tick = 0; tick < 1310; tick++) {
            sandbox_run(sim, 1);
            assert_near(feet(sim, id), 0, 0.0005);
        }
        assert_true(sandbox_place(sim, id).x > 640);
        world_destroy(sim);
    }
}

TEST(steps_up_and_down_what_is_no_higher_than_its_step) {
    const float heights[] = {0.1f, 0.25f, 0.39f, 0.42f, 1};
    for (size_t i = 0; i < 3 * COUNT_OF(heights); i++) {
        const player_input ways[] = {EAST, {.right = 3000}, {.right = 9000, .forward = 30000}};
        float height = heights[i / 3];
        world *sim = flat_world();
        add_block(sim, vec3(1, 1, 90), vec3(1.5f, height - 1, 0), QUAT_IDENTITY, MOTION_STATIC);
        far_id id = add_character(sim, 0, 0, 0);
        double highest = 0;
        for (int tick = 0; tick < 600 && sandbox_place(sim, id).x < 3.2; tick++) {
            assert_int_equal(go(sim, id, ways[i % 3], 1), 0);
            highest = fmax(highest, feet(sim, id));
        }
        assert_near(highest, height < 0.4f ? height : 0, 0.002);
        assert_int_equal(sandbox_place(sim, id).x > 3, height < 0.4f);
        assert_near(feet(sim, id), 0, 0.001);
        world_destroy(sim);
    }
}

TEST(jumps_onto_one_voxel_but_not_two_and_stops_at_a_ceiling) {
    world *sim = flat_world();
    sandbox_fill(sim, (metre_box){{1, 0, -1}, {9, 0, 1}}, 1);
    sandbox_fill(sim, (metre_box){{5, 1, -1}, {9, 2, 1}}, 1);
    far_id id = add_character(sim, 0, 0, 0.5);
    go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_JUMP}, 300);
    sandbox_run(sim, 90);
    assert_near(feet(sim, id), 1, 0.001);
    assert_near(sandbox_place(sim, id).x, 4.695, 0.004);
    sandbox_fill(sim, (metre_box){{1, 3, -1}, {9, 3, 1}}, 1);
    for (int tick = 0; tick < 30; tick++) {
        go(sim, id, (player_input){.buttons = tick ? 0 : INPUT_JUMP}, 1);
        assert_true(feet(sim, id) < 1.2);
    }
    assert_true(grounded(sim, id));
    world_destroy(sim);
}

TEST(climbs_slopes_up_to_its_limit_and_keeps_to_the_crest) {
    for (int degrees = 45; degrees <= 75; degrees += 10) {
        world *sim = flat_world();
        add_block(sim, vec3(4, 4, 4), vec3(7, -1, 0), tilt(degrees), MOTION_STATIC);
        far_id id = add_character(sim, 0, 0, 0);
        assert_int_equal(go(sim, id, EAST, 200), 0);
        if (degrees == 45) {
            assert_near(sandbox_place(sim, id).x, 200.0 / 15, 0.3);
        } else {
            assert_near(feet(sim, id), 0, 0.006);
        }
        world_destroy(sim);
    }
}

TEST(slides_along_a_wall_stops_in_a_corner_and_walks_in_a_ditch) {
    world *sim = flat_world();
    sandbox_fill(sim, (metre_box){{1, 0, -9}, {1, 2, 1}}, 1);
    sandbox_fill(sim, (metre_box){{-3, 0, -9}, {1, 2, -9}}, 1);
    far_id id = add_character(sim, 0, 0, 0);
    const player_input diagonal = {INPUT_AXIS_MAX, INPUT_AXIS_MAX};
    go(sim, id, diagonal, 60);
    assert_near(sandbox_state(sim, id).velocity.z, -4 / sqrt(2), 0.01);
    assert_int_equal(go(sim, id, diagonal, 180), 0);
    assert_near(sandbox_place(sim, id).z, -7.695, 0.004);
    assert_near(sandbox_speed(sim, id), 0, 1e-3);

    add_block(sim, vec3(4, 0.1f, 20), vec3(50, 9, 0), tilt(65), MOTION_STATIC);
    add_block(sim, vec3(4, 0.1f, 20), vec3(50, 9, 0), tilt(-65), MOTION_STATIC);
    sandbox_teleport(sim, id, 50.5, 13, 0);
    sandbox_run(sim, 120);
    assert_int_equal(go(sim, id, (player_input){.forward = INPUT_AXIS_MAX}, 60), 0);
    assert_near(sandbox_place(sim, id).z, -3.9, 0.1);
    world_destroy(sim);
}

TEST(comes_gently_out_of_ground_bodies_and_other_characters) {
    world *sim = flat_world();
    sandbox_fix(sim, UNIT_BOX, 10.1, 0.9, 0);
    far_id ids[] = {add_character(sim, 0, -3, 0), add_character(sim, 10, 0, 0), add_character(sim, 20, 0, 0),
                    add_character(sim, 20, 0, 0)};
    for (int tick = 0; tick < 120; tick++) {
        sandbox_run(sim, 1);
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            assert_true(sandbox_speed(sim, ids[i]) < 4);
        }
    }
    assert_near(feet(sim, ids[0]), 0, 0.001);
    assert_true(sandbox_place(sim, ids[1]).x < 9.3);
    assert_true(dvec3_length(dvec3_sub(sandbox_place(sim, ids[3]), sandbox_place(sim, ids[2]))) > 0.6);
    world_destroy(sim);
}

TEST(rides_a_lift_up_and_down_a_train_and_a_turntable) {
    const far_vec3 velocities[] = {{0, 2, 0}, {0, -2, 0}, {30, 0, 0}, {0, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(velocities); i++) {
        world *sim = sandbox_create((sandbox_def){0});
        far_id lift = add_block(sim, vec3(3, 0.5f, 3), vec3(0, -0.5f, 0), QUAT_IDENTITY, MOTION_KINEMATIC);
        far_id id = add_character(sim, 2, 0, 0);
        sandbox_run(sim, 40);
        sandbox_change(
            sim, lift, CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY,
            (entity_def){.state = {.velocity = velocities[i], .angular_velocity.y = i == 3 ? 1 : 0}});
        for (int tick = 0; tick < 3000; tick++) {
            sandbox_run(sim, 1);
            assert_true(grounded(sim, id));
        }
        dvec3 offset = dvec3_sub(sandbox_place(sim, id), sandbox_place(sim, lift));
        assert_near(offset.x, i == 3 ? 2 * cos(50) : 2, 0.01);
        assert_near(offset.y, 0.5 + STANDING, 0.001);
        assert_near(sandbox_state(sim, id).velocity.y, velocities[i].y, 0.04);
        go(sim, id, (player_input){.buttons = INPUT_JUMP}, 1);
        sandbox_run(sim, 70);
        assert_int_equal(world_entity_mover_state(sim, id)->character.ground, lift);
        world_destroy(sim);
    }
}

TEST(pushes_only_what_its_force_can_slide) {
    // Friction holds 0.6 of a crate's weight, and the force is 1,000 N.
    for (int kilograms = 50; kilograms <= 250; kilograms += 100) {
        world *sim = flat_world();
        entity_def def = sandbox_body(sim, UNIT_BOX, 1, 0.5, 0);
        def.body.density = (float)kilograms;
        far_id crate = sandbox_spawn(sim, def);
        go(sim, add_character(sim, 0, 0, 0), EAST, 120);
        double moved = sandbox_place(sim, crate).x - 1;
        assert_true(kilograms < 170 ? moved > 0.5 && moved < 8 : moved < 0.01);
        world_destroy(sim);
    }
}

TEST(is_knocked_on_by_a_heavy_body_and_shoved_by_a_kinematic_one) {
    world *sim = flat_world();
    far_id id = add_character(sim, 0, 0, 0);
    far_id other = add_character(sim, 0, 0, 20);
    sandbox_run(sim, 60);
    entity_def def = sandbox_body(sim, UNIT_BOX, -3, 0.9, 0);
    def.body.gravity_scale = 0;
    def.state.velocity.x = 20;
    far_id block = sandbox_spawn(sim, def);
    def.body.motion = MOTION_KINEMATIC;
    def.state.position = sandbox_position(sim, -3, 0.9, 20);
    far_id ram = sandbox_spawn(sim, def);
    for (int tick = 0; tick < 30 && sandbox_speed(sim, id) == 0; tick++) {
        sandbox_run(sim, 1);
    }
    assert_near(sandbox_speed(sim, id), 20 * 1000.0 / 1080, 0.05);
    assert_near(sandbox_speed(sim, block), 20 * 1000.0 / 1080, 0.05);
    sandbox_run(sim, 30);
    assert_near(sandbox_place(sim, other).x - sandbox_place(sim, ram).x, 0.805, 0.004);
    world_destroy(sim);
}

TEST(characters_block_each_other_unless_told_not_to_and_sensors_see_them) {
    for (int collide = 0; collide < 2; collide++) {
        world *sim = flat_world();
        entity_def def = sandbox_body(sim, UNIT_BOX, -1.5, 1, 0);
        def.body.motion = MOTION_STATIC;
        def.body.sensor = true;
        sandbox_spawn(sim, def);
        def = character_at(sim, -3, 0, 0);
        def.mover.character.collide_with_characters = collide;
        entity_def_set_mover(&def, &def.mover);
        far_id west = sandbox_spawn(sim, def);
        far_id east = add_character(sim, 3, 0, 0);
        hold(sim, east, (player_input){.right = -INPUT_AXIS_MAX}, 90);
        size_t entries = 0;
        for (int tick = 0; tick < 55; tick++) {
            go(sim, west, EAST, 1);
            entries += sandbox_count_events(sim, EVENT_SENSOR_ENTERED, 0);
        }
        double apart = sandbox_place(sim, east).x - sandbox_place(sim, west).x;
        assert_true(collide ? apart > 0.6 && apart < 0.61 : apart < -0.6);
        assert_int_equal(entries, 1);
        world_destroy(sim);
    }
}

TEST(sleeps_when_idle_and_falls_when_its_ground_goes) {
    world *sim = flat_world();
    sandbox_fill(sim, (metre_box){{0, 2, 0}, {0, 2, 0}}, 1);
    far_id block = sandbox_fix(sim, UNIT_BOX, 9, 2.5, 0);
    far_id ids[] = {add_character(sim, 0.5, 3, 0.5), add_character(sim, 9, 3, 0)};
    for (int i = 0; i < 2; i++) {
        sandbox_run(sim, 60);
        assert_true(sandbox_is_asleep(sim, ids[i]));
        i ? sandbox_remove(sim, block) : sandbox_fill(sim, (metre_box){{0, 2, 0}, {0, 2, 0}}, 0);
        sandbox_run(sim, 60);
        assert_near(feet(sim, ids[i]), 0, 0.001);
    }
    sandbox_push(sim, ids[0], (entity_push){.impulse.y = 800});
    sandbox_run(sim, 1);
    assert_near(sandbox_speed(sim, ids[0]), 10 - SANDBOX_GRAVITY / 60, 0.01);
    world_destroy(sim);
}

TEST(far_ground_is_there_and_the_short_way_agrees_with_a_sweep) {
    world *sim = sandbox_create((sandbox_def){TERRAIN_HILLS});
    terrain_view *view = terrain_view_create(world_terrain(sim));
    entity_def def = character_at(sim, 0, 0, 0);
    def.mover.character.walk_speed = 60;
    far_id id = sandbox_spawn(sim, def);
    sandbox_teleport(sim, id, 1e15, 70, 0);
    sandbox_run(sim, 400);
    double low = 1e9;
    double high = -1e9;
    for (int tick = 0; tick < 1200; tick++) {
        assert_int_equal(go(sim, id, (player_input){INPUT_AXIS_MAX, 7000}, 1), 0);
        const far_position at = sandbox_state(sim, id).position;
        const placed_shape ball = {shape_sphere(0.305f), {0, 0.4f, 0}, basis_of(QUAT_IDENTITY)};
        cast_hit hit;
        assert_true(terrain_cast_shape(view, &at, &ball, vec3(0, -2, 0), &hit));
        assert_near(hit.fraction, 0.5, 0.0005);
        low = fmin(low, feet(sim, id));
        high = fmax(high, feet(sim, id));
    }
    assert_true(high - low > 2);
    terrain_view_destroy(view);
    world_destroy(sim);
}

TEST(random_inputs_among_random_blocks_never_take_it_into_one) {
    rng chance = {7};
    world *sim = flat_world();
    for (int i = 0; i < 120; i++) {
        far_vec3 at = {rng_symmetric(&chance, 12)};
        at.y = 0.6f + rng_symmetric(&chance, 1.6f);
        at.z = rng_symmetric(&chance, 12);
        far_quat turn = quat_normalize((far_quat){at.z / 9, at.x, at.y, 3});
        int64_t x = (int64_t)at.z;
        int64_t z = (int64_t)at.x;
        add_block(sim, vec3(0.9f, 0.2f, 0.6f), at, turn, MOTION_STATIC);
        sandbox_fill(sim, (metre_box){{x, i % 4 - 1, z}, {x, i % 4 - 1, z}}, i % 4 != 0);
    }
    far_id first = add_character(sim, 0, 6, 0);
    for (int i = 1; i < 8; i++) {
        add_character(sim, i * 2 - 8.5, 6, 3);
    }
    const shape core = shape_capsule(0.298f, 0.6f);
    u64_array touched = {0};
    for (int tick = 0; tick < 1500; tick++) {
        for (far_id id = first; id < first + 8; id++) {
            uint64_t draw = rng_next(&chance);
            if (tick % 30 == 0) {
                hold(sim, id, (player_input){0, INPUT_AXIS_MAX, (uint16_t)draw, .buttons = draw >> 20 & 3},
                     30);
            }
            const far_position at = sandbox_state(sim, id).position;
            touched.count = 0;
            world_overlap(sim, &core, &at, QUAT_IDENTITY, NULL, &touched);
            for (size_t i = 0; i < touched.count; i++) {
                assert_true(touched.items[i] >= first);
            }
        }
        sandbox_run(sim, 1);
    }
    ARRAY_FREE(touched);
    world_destroy(sim);
}

static world *busy_world(sandbox_def def) {
    world *sim = sandbox_create(def);
    for (int i = 0; i < 70; i++) {
        double x = 1.5 * (i % 10);
        double z = 0.15 * (i - i % 10);
        far_position at = sandbox_position(sim, x, 0, z);
        terrain_view *view = terrain_view_create(world_terrain(sim));
        ground_sample ground = {0};
        assert_true(terrain_ground_at(view, &at, &ground));
        terrain_view_destroy(view);
        const player_input input = {.forward = 20000, .yaw = (uint16_t)(i * 9000), .buttons = i % 5 == 0};
        hold(sim, add_character(sim, x, ground.height + 0.2, z), input, (uint32_t)(i * 2));
        if (i % 9 == 0) {
            sandbox_drop(sim, sandbox_shape(i / 9, 0.3f), x + 0.2, ground.height + 3, z);
        }
        if (i == 69) {
            entity_def car = sandbox_body(sim, UNIT_BOX, 7, ground.height + 2, 16);
            car.body = vehicle_default_body();
            car.mover = mover_def_default(MOVER_VEHICLE);
            hold(sim, sandbox_spawn(sim, car), (player_input){.forward = INPUT_AXIS_MAX}, 150);
        }
    }
    return sim;
}

TEST(results_do_not_depend_on_shift_threads_kernels_or_a_restore) {
    workers *pool = workers_create(3);
    world *first = busy_world((sandbox_def){TERRAIN_HILLS});
    world *shifted = busy_world((sandbox_def){TERRAIN_HILLS, .origin = {1000000000000013, -77, 31001}});
    world *other = busy_world((sandbox_def){TERRAIN_HILLS, .options = {pool, SIMD_SCALAR}});
    for (int tick = 0; tick < 240; tick++) {
        sandbox_run(first, 1);
        sandbox_run(shifted, 1);
        sandbox_run(other, 1);
        assert_int_equal(world_hash(other), world_hash(first));
        if (tick % 20 == 0) {
            byte_writer save = sandbox_save(other);
            world_destroy(other);
            other = sandbox_restore(world_get_settings(first), &save,
                                    &(world_options){pool, tick % 40 ? SIMD_SCALAR : SIMD_BASELINE});
            writer_free(&save);
        }
    }
    for (far_id id = 1; id <= world_entity_count(first); id++) {
        assert_near(dvec3_length(dvec3_sub(sandbox_place(first, id), sandbox_place(shifted, id))), 0, 0);
    }
    world_destroy(first);
    world_destroy(shifted);
    world_destroy(other);
    workers_destroy(pool);
}

static bool read_change(const world *sim, const char *text, command *cmd, failure *why) {
    json_place place;
    json_document *document = json_parse(text, strlen(text), (json_limits){1024, 1024}, &place, why);
    static entity_change change;
    cmd->change = &change;
    bool read =
        json_read_change_over(json_root(document), world_entity_mover(sim, cmd->entity), &change, why);
    json_free(document);
    return read && world_check_commands(sim, cmd, 1, NULL, why);
}

TEST(a_change_keeps_other_settings_and_the_feet_and_names_what_is_wrong) {
    world *sim = flat_world();
    command cmd = {.type = COMMAND_CHANGE, .entity = add_character(sim, 0, 0, 0)};
    const char *changes[] = {"{\"character\": {\"walk_speed\": 9}}", "{\"character\": {\"height\": 1}}"};
    failure why;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        assert_true(read_change(sim, changes[i], &cmd, &why));
        world_apply(sim, &cmd, 1);
    }
    assert_near(sandbox_place(sim, cmd.entity).y, 0.505, 1e-5);
    go(sim, cmd.entity, EAST, 30);
    assert_near(sandbox_speed(sim, cmd.entity), 9, 1e-4);
    assert_false(read_change(sim, "{\"character\": {\"radius\": 0.6}}", &cmd, &why));
    assert_string_equal(why.field, "character.height");
    assert_false(read_change(sim, "{\"motion\": \"dynamic\"}", &cmd, &why));
    assert_string_equal(why.field, "motion");
    world_destroy(sim);
}

TEST(players_start_under_the_sky_of_voxel_terrain_and_walk) {
    const char text[] = "{\"terrain\": {\"type\": \"voxel\"}, \"player\": {\"character\": {}, "
                        "\"position\": [0, -70, 0], \"spread\": 300}}";
    world_file file;
    failure why;
    assert_true(world_file_parse(text, sizeof text - 1, "world.json", &file, &why));
    world *sim = world_create(&file.settings, NULL);
    terrain_view *view = terrain_view_create(world_terrain(sim));
    double walked = 0;
    for (uint64_t client = 1; client <= 40; client++) {
        world_apply(sim, &(command){.type = COMMAND_JOIN, .client_id = client}, 1);
        far_id id = world_find_session(sim, client)->avatar;
        const body_state start = sandbox_state(sim, id);
        cast_hit hit;
        assert_false(terrain_cast_ray(view, &start.position, vec3(0, 500, 0), &hit));
        for (int tick = 0; tick < 30; tick++) {
            world_step(sim, &(command){.type = COMMAND_INPUT, .client_id = client, .input = EAST}, 1);
        }
        const body_state end = sandbox_state(sim, id);
        walked += (double)position_offset(&start.position, &end.position).x;
    }
    assert_true(walked > 20);
    terrain_view_destroy(view);
    world_destroy(sim);
    world_file_free(&file);
}

TEST(stands_up_only_where_there_is_headroom) {
    world *sim = flat_world();
    sandbox_fill(sim, (metre_box){{2, 1, -1}, {5, 1, 1}}, 1);
    add_block(sim, vec3(2, 0.5f, 2), vec3(12, 2.2f, 0), QUAT_IDENTITY, MOTION_STATIC);
    add_block(sim, vec3(2, 0.5f, 2), vec3(20, 2.32f, 0), QUAT_IDENTITY, MOTION_STATIC);
    add_block(sim, vec3(1, 3, 2), vec3(27, 0, 0), QUAT_IDENTITY, MOTION_STATIC);
    command cmd = {.type = COMMAND_CHANGE, .entity = add_character(sim, 0, 0, 0)};
    failure why;
    assert_true(read_change(sim, "{\"character\": {\"height\": 0.9}}", &cmd, &why));
    world_apply(sim, &cmd, 1);
    for (int tick = 0; tick < 420; tick++) {
        go(sim, cmd.entity, EAST, 1);
        double x = sandbox_place(sim, cmd.entity).x;
        double outside = fmin(fabs(x - 4), fabs(x - 12)) - 2;
        bool stands = read_change(sim, "{\"character\": {\"height\": 1.8}}", &cmd, &why);
        assert_true(outside < 0 ? !stands : stands || outside < 0.3);
        assert_true(stands || strcmp(why.field, "character.height") == 0);
    }
    assert_near(sandbox_place(sim, cmd.entity).x, 25.695, 0.004);
    world_destroy(sim);
}

TEST(its_weight_tips_a_seesaw_that_a_lighter_counterweight_holds) {
    // Both are 2 m from the pivot, and the character has 80 kg.
    for (int kilograms = 50; kilograms <= 110; kilograms += 60) {
        world *sim = flat_world();
        add_block(sim, vec3(0.05f, 0.25f, 1), vec3(0, 0.25f, 0), QUAT_IDENTITY, MOTION_STATIC);
        entity_def def = sandbox_body(sim, shape_box(vec3(3, 0.05f, 0.5f)), 0, 0.55, 0);
        def.body.density = 200;
        far_id plank = sandbox_spawn(sim, def);
        def = sandbox_body(sim, UNIT_BOX, -2, 1.1, 0);
        def.body.density = (float)kilograms;
        sandbox_spawn(sim, def);
        far_id id = add_character(sim, 2, 0.6, 0);
        sandbox_run(sim, 300);
        // One end is on the ground: 0.5 m down in 3 m.
        assert_near(sandbox_state(sim, plank).rotation.z, kilograms < 80 ? -0.084 : 0.084, 0.005);
        assert_int_equal(world_entity_mover_state(sim, id)->character.ground, plank);
        world_destroy(sim);
    }
}

TEST(steering_in_the_air_brakes_only_against_the_motion) {
    for (uint16_t yaw = 0; yaw < 60000; yaw += 7001) {
        const far_vec3 way = {(float)-sin(yaw * M_PI / 32768), 0, (float)-cos(yaw * M_PI / 32768)};
        const player_input inputs[] = {{.yaw = yaw},
                                       {.forward = INPUT_AXIS_MAX, .yaw = yaw},
                                       {.forward = 5000, .yaw = yaw},
                                       {.right = INPUT_AXIS_MAX, .forward = INPUT_AXIS_MAX, .yaw = yaw},
                                       {.right = INPUT_AXIS_MAX, .yaw = yaw},
                                       {.forward = -INPUT_AXIS_MAX, .yaw = yaw}};
        // Across the motion it gains 4 m/s in a third of a second, and against it loses 12 m/s in each.
        const double along[] = {40, 40, 40, 40, 39.3, 15.8};
        for (size_t i = 0; i < COUNT_OF(inputs); i++) {
            world *sim = flat_world();
            far_id id = add_character(sim, 0, 0, 0);
            sandbox_set_velocity(sim, id, vec3_add_scaled(vec3(0, 10, 0), way, 20));
            go(sim, id, inputs[i], 120);
            far_vec3 flown = dvec3_rounded(sandbox_place(sim, id));
            assert_near(vec3_dot(flown, way), along[i], 0.1);
            assert_near(vec3_cross(flown, way).y, i == 4 ? 7.4 : 0, 0.1);
            world_destroy(sim);
        }
    }
}

TEST(turning_in_the_air_gains_no_speed) {
    world *sim = flat_world();
    far_id id = add_character(sim, 0, 900, 0);
    for (int tick = 0; tick < 600; tick++) {
        go(sim, id, (player_input){.forward = INPUT_AXIS_MAX, .yaw = (uint16_t)(tick * 300)}, 1);
        far_vec3 velocity = sandbox_state(sim, id).velocity;
        assert_true(hypot((double)velocity.x, (double)velocity.z) < 4.01);
    }
    world_destroy(sim);
}

TEST(a_jump_is_as_high_over_any_slope_that_it_runs_up) {
    for (int degrees = 0; degrees <= 49; degrees += 7) {
        world *sim = sandbox_create((sandbox_def){0});
        double slope = tan(degrees * M_PI / 180);
        double secant = sqrt(1 + slope * slope);
        add_block(sim, vec3(60, 1, 5), vec3(0, (float)-secant, 0), tilt(degrees), MOTION_STATIC);
        far_id id = add_character(sim, 0, 0.305 * (secant - 1), 0);
        go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_RUN}, 30);
        go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_RUN | INPUT_JUMP}, 1);
        double highest = 0;
        for (int tick = 0; tick < 55; tick++) {
            assert_int_equal(go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_RUN}, 1), 1);
            highest = fmax(highest, feet(sim, id) - slope * sandbox_place(sim, id).x - 0.305 * (secant - 1));
        }
        assert_near(highest, 25 / (2 * SANDBOX_GRAVITY), 0.01);
        world_destroy(sim);
    }
}

TEST(the_edge_of_a_step_is_no_slope_to_jump_from) {
    for (int run_up = 15; run_up < 25; run_up++) {
        world *sim = flat_world();
        add_block(sim, vec3(9, 0.1f, 9), vec3(11, 0.1f, 0), QUAT_IDENTITY, MOTION_STATIC);
        far_id id = add_character(sim, 0, 0, 0);
        go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_RUN}, run_up);
        go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_RUN | INPUT_JUMP}, 1);
        // Its foot may glance up off the edge, but a slope as steep would add 7 m/s.
        assert_near(world_entity_mover_state(sim, id)->character.velocity.y, 5.5, 1);
        world_destroy(sim);
    }
}

// Whether its capsule, less a millimetre, is in terrain or in a body with an id up to `last`.
static bool is_inside(world *sim, far_id id, far_id last) {
    const shape core = shape_capsule(0.299f, 0.6f);
    const far_position at = sandbox_state(sim, id).position;
    u64_array touched = {0};
    world_overlap(sim, &core, &at, QUAT_IDENTITY, NULL, &touched);
    bool inside = touched.count > 0 && touched.items[0] <= last;
    ARRAY_FREE(touched);
    return inside;
}

TEST(stops_in_a_wedge_of_any_angle_and_walks_back_out) {
    const double angles[] = {0.1, 1, 5, 20, 45};
    for (size_t trial = 0; trial < 6 * COUNT_OF(angles); trial++) {
        double degrees = angles[trial / 6];
        double radians = degrees * M_PI / 180;
        bool voxels = trial % 2;
        size_t closing = trial / 2 % 3; // the floor rises, the ceiling falls, or a wall closes in
        world *sim = flat_world();
        if (closing != 1) {
            const metre_box solid =
                closing ? (metre_box){{-9, 0, 1}, {40, 2, 1}} : (metre_box){{-9, 2, -2}, {40, 2, 2}};
            far_vec3 at = closing ? vec3(0, 0, 1.05f) : vec3(0, 2.05f, 0);
            voxels ? sandbox_fill(sim, solid, 1)
                   : (void)add_block(sim, closing ? vec3(50, 3, 0.05f) : vec3(50, 0.05f, 3), at,
                                     QUAT_IDENTITY, MOTION_STATIC);
        } else if (voxels) {
            sandbox_fill(sim, (metre_box){{-9, -1, -2}, {40, -1, 2}}, 1);
        }
        // Its face passes through where it leaves the character just enough room at x = 5.
        far_quat turns[] = {
            tilt(degrees), tilt(-degrees), {0, (float)-sin(radians / 2), 0, (float)cos(radians / 2)}};
        float past = (float)(0.35 / cos(radians));
        far_vec3 places[] = {{5, 0.5f - past, 0}, {5, 1.5f + past, 0}, {5, 0, 0.7f - past}};
        far_id last = add_block(sim, closing == 2 ? vec3(40, 3, 0.05f) : vec3(40, 0.05f, 3), places[closing],
                                turns[closing], MOTION_STATIC);
        far_id id = add_character(sim, degrees < 2 ? -8 : 0, closing == 0 && degrees < 2 ? 0.19 : 0, 0.69);
        double stopped = -9;
        for (int tick = 0; tick < 600; tick++) {
            go(sim, id, (player_input){INPUT_AXIS_MAX, .buttons = INPUT_RUN | (tick > 300 ? INPUT_JUMP : 0)},
               1);
            assert_false(is_inside(sim, id, last));
            stopped = fmax(stopped, sandbox_place(sim, id).x);
        }
        assert_near(stopped, 5, 0.002 + 0.011 / tan(radians));
        go(sim, id, (player_input){-INPUT_AXIS_MAX}, 60);
        assert_true(sandbox_place(sim, id).x < stopped - 3);
        world_destroy(sim);
    }
}

TEST(a_moving_body_or_a_crowd_presses_it_into_nothing_that_stands_still) {
    const far_vec3 ways[] = {{0, 1, 0}, {0, -1, 0}, {1, 0, 0}, {0.6f, -0.8f, 0}};
    const float speeds[] = {0.3f, 3, 40};
    for (size_t trial = 0; trial < 2 * COUNT_OF(speeds) * (COUNT_OF(ways) + 1); trial++) {
        size_t way = trial / (2 * COUNT_OF(speeds));
        float speed = speeds[trial / 2 % COUNT_OF(speeds)];
        world *sim = sandbox_create((sandbox_def){0});
        // A cell 3 m each way.
        far_id last = 0;
        if (trial % 2) {
            sandbox_fill(sim, (metre_box){{-1, -1, -1}, {3, 3, 3}}, 1);
            sandbox_fill(sim, (metre_box){{0, 0, 0}, {2, 2, 2}}, 0);
        }
        for (int side = 0; side < 6 && trial % 2 == 0; side++) {
            far_vec3 axis = {side / 2 == 0, side / 2 == 1, side / 2 == 2};
            last = add_block(sim, vec3_add_scaled(vec3(2, 2, 2), axis, -1.99f),
                             vec3_add_scaled(vec3(1.5f, 1.5f, 1.5f), axis, side % 2 ? 1.51f : -1.51f),
                             QUAT_IDENTITY, MOTION_STATIC);
        }
        far_id first = add_character(sim, 2.5, 0, 1.5);
        int count = way < COUNT_OF(ways) ? 1 : 20 + (int)(2.2f * speed);
        for (int i = 1; i < count; i++) {
            hold(sim, add_character(sim, 1.5, 0, 1.5), EAST, 1000);
        }
        if (way < COUNT_OF(ways)) {
            far_vec3 at = vec3_add_scaled(vec3(1.5f, 1.5f, 1.5f), ways[way], -7);
            far_id press = add_block(sim, vec3(4, 4, 4), at, QUAT_IDENTITY, MOTION_KINEMATIC);
            sandbox_set_velocity(sim, press, vec3_scale(ways[way], speed));
        }
        for (int tick = 0; tick < (count > 1 ? 60 : 60 + (int)(900 / speed)); tick++) {
            sandbox_run(sim, 1);
            for (far_id id = first; id < first + (far_id)count; id++) {
                dvec3 at = sandbox_place(sim, id);
                assert_true(fmax(fmax(fabs(at.x - 1.5), fabs(at.z - 1.5)), fabs(at.y - 1.5) + 0.6) < 1.201);
            }
        }
        assert_false(is_inside(sim, first, last));
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_runs_and_jumps_as_set_at_any_tick_rate),
        cmocka_unit_test(flat_seams_cannot_be_felt_across_or_along),
        cmocka_unit_test(steps_up_and_down_what_is_no_higher_than_its_step),
        cmocka_unit_test(jumps_onto_one_voxel_but_not_two_and_stops_at_a_ceiling),
        cmocka_unit_test(climbs_slopes_up_to_its_limit_and_keeps_to_the_crest),
        cmocka_unit_test(slides_along_a_wall_stops_in_a_corner_and_walks_in_a_ditch),
        cmocka_unit_test(comes_gently_out_of_ground_bodies_and_other_characters),
        cmocka_unit_test(rides_a_lift_up_and_down_a_train_and_a_turntable),
        cmocka_unit_test(pushes_only_what_its_force_can_slide),
        cmocka_unit_test(is_knocked_on_by_a_heavy_body_and_shoved_by_a_kinematic_one),
        cmocka_unit_test(characters_block_each_other_unless_told_not_to_and_sensors_see_them),
        cmocka_unit_test(sleeps_when_idle_and_falls_when_its_ground_goes),
        cmocka_unit_test(far_ground_is_there_and_the_short_way_agrees_with_a_sweep),
        cmocka_unit_test(random_inputs_among_random_blocks_never_take_it_into_one),
        cmocka_unit_test(results_do_not_depend_on_shift_threads_kernels_or_a_restore),
        cmocka_unit_test(a_change_keeps_other_settings_and_the_feet_and_names_what_is_wrong),
        cmocka_unit_test(players_start_under_the_sky_of_voxel_terrain_and_walk),
        cmocka_unit_test(stands_up_only_where_there_is_headroom),
        cmocka_unit_test(its_weight_tips_a_seesaw_that_a_lighter_counterweight_holds),
        cmocka_unit_test(steering_in_the_air_brakes_only_against_the_motion),
        cmocka_unit_test(turning_in_the_air_gains_no_speed),
        cmocka_unit_test(a_jump_is_as_high_over_any_slope_that_it_runs_up),
        cmocka_unit_test(the_edge_of_a_step_is_no_slope_to_jump_from),
        cmocka_unit_test(stops_in_a_wedge_of_any_angle_and_walks_back_out),
        cmocka_unit_test(a_moving_body_or_a_crowd_presses_it_into_nothing_that_stands_still),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
