// Fast bodies pass through nothing, hit nothing that they should miss, and find ground wherever they go.
#include "server/sim/query.h"
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

typedef enum {
    VOXEL_WALL,
    THIN_BOX,
    RIDGE
} obstacle;

// Each stands across x = 32, a chunk border. The ridge is two thin sheets that meet in an edge which
// points at the shot, so whatever is between them has gone through one.
static void build_obstacle(world *sim, obstacle kind) {
    if (kind == VOXEL_WALL) {
        sandbox_fill(sim, (metre_box){{32, -120, -120}, {32, 120, 120}}, 1);
    } else if (kind == THIN_BOX) {
        (void)sandbox_fix(sim, shape_box(vec3(0.01f, 120, 120)), 32.01, 0, 0);
    } else {
        for (int side = -1; side <= 1; side += 2) {
            entity_def def = sandbox_body(sim, shape_box(vec3(200, 0.01f, 200)), 32 + 200 * M_SQRT1_2,
                                          side * 200 * M_SQRT1_2, 0);
            def.body.motion = MOTION_STATIC;
            def.state.rotation = turn_about(vec3(0, 0, 1), side * M_PI / 4);
            (void)sandbox_spawn(sim, def);
        }
    }
}

static void shoot_at(obstacle kind, float speed) {
    rng random = {kind};
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    build_obstacle(sim, kind);
    for (int shot = 0; shot < 300; shot++) {
        dvec3 off = dvec3_of(random_vector(&random, 1));
        float half = shot % 2 ? 0.025f : 0.5f;
        entity_def def = sandbox_body(sim, sandbox_shape(shot, half), 30 - (double)speed / 60 * (1 + off.x),
                                      off.y * (double)half, off.z);
        def.state.rotation = random_awkward_rotation(&random);
        def.state.velocity = vec3(speed, 0, 0);
        def.state.angular_velocity = random_vector(&random, shot % 5 == 0 ? 20 : 0);
        far_id id = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 8; tick++) {
            sandbox_run(sim, 1);
            dvec3 at = sandbox_place(sim, id);
            if (at.x > 32 + (kind == RIDGE ? fabs(at.y) : 0)) {
                fail_msg("shot %d is through on tick %d, at (%g, %g, %g)", shot, tick, at.x, at.y, at.z);
            }
        }
        assert_true(sandbox_state(sim, id).velocity.x < 0.999f * speed);
        sandbox_remove(sim, id);
    }
    world_destroy(sim);
}

TEST(nothing_passes_a_wall_one_voxel_thick) {
    shoot_at(VOXEL_WALL, 300);
    shoot_at(VOXEL_WALL, BODY_MAX_SPEED);
}

TEST(nothing_passes_a_thin_box) {
    shoot_at(THIN_BOX, 300);
    shoot_at(THIN_BOX, BODY_MAX_SPEED);
}

TEST(nothing_passes_a_ridge) {
    shoot_at(RIDGE, 300);
    shoot_at(RIDGE, BODY_MAX_SPEED);
}

// False when the point is in the ground.
static bool height_above_ground(world *sim, const far_position *at, double *height) {
    query_hit hit;
    assert_true(world_cast_ray(sim, at, vec3(0, -1, 0), 5000, &(query_filter){.ignore_bodies = true}, &hit));
    *height = (double)hit.distance;
    return !hit.started_inside;
}

TEST(nothing_passes_into_hills) {
    rng random = {4};
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_HILLS});
    for (int shot = 0; shot < 150; shot++) {
        entity_def def = sandbox_body(sim, sandbox_shape(shot, shot % 2 ? 0.025f : 0.5f), 37.3 * shot, 30, 0);
        double height;
        assert_true(height_above_ground(sim, &def.state.position, &height));
        (void)position_move(&def.state.position, vec3(0, 2 - (float)height, 0));
        far_vec3 heading = random_vector(&random, 1);
        def.state.velocity = vec3_scale(vec3_normalize_or(vec3(heading.x, -0.3f, heading.z), heading), 300);
        far_id id = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 20; tick++) {
            sandbox_run(sim, 1);
            body_state state = sandbox_state(sim, id);
            if (!height_above_ground(sim, &state.position, &height)) {
                fail_msg("shot %d is under the ground on tick %d", shot, tick);
            }
        }
        sandbox_remove(sim, id);
    }
    world_destroy(sim);
}

TEST(a_ricochet_stays_inside_a_closed_room) {
    rng random = {5};
    for (int shot = 0; shot < 60; shot++) {
        world *sim = sandbox_create((sandbox_def){0});
        if (shot % 2) {
            sandbox_fill(sim, (metre_box){{-3, -3, -3}, {2, 2, 2}}, 1);
            sandbox_fill(sim, (metre_box){{-2, -2, -2}, {1, 1, 1}}, 0);
        }
        for (int wall = 0; wall < 6 && shot % 2 == 0; wall++) {
            dvec3 normal = {wall % 3 == 0, wall % 3 == 1, wall % 3 == 2};
            dvec3 at = dvec3_scale(normal, wall < 3 ? 2.02 : -2.02);
            (void)sandbox_fix(sim,
                              shape_box(dvec3_rounded(dvec3_add_scaled((dvec3){3, 3, 3}, normal, -2.98))),
                              at.x, at.y, at.z);
        }
        entity_def def = sandbox_body(sim, sandbox_shape(shot, 0.1f), 0, 0, 0);
        def.body.restitution = 0.9f;
        def.state.velocity = vec3_scale(random_direction(&random), 300);
        far_id id = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 60; tick++) {
            sandbox_run(sim, 1);
            dvec3 at = sandbox_place(sim, id);
            assert_near(fmax(fabs(at.x), fmax(fabs(at.y), fabs(at.z))), 0, 2);
            assert_near(sandbox_speed(sim, id), 0, 301);
        }
        world_destroy(sim);
    }
}

TEST(a_near_miss_is_not_deflected) {
    for (int shot = 0; shot < 90; shot++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        if (shot / 3 % 3 == 0) {
            sandbox_fill(sim, (metre_box){{0, -1, -1}, {0, -1, 0}}, 1);
        } else {
            (void)(shot / 3 % 3 == 1 ? sandbox_fix : sandbox_drop)(sim, UNIT_BOX, 0.5, -0.5, 0);
        }
        entity_def def = sandbox_body(sim, sandbox_shape(shot, 0.25f), -3 - 0.061 * shot, 0.28, 0);
        def.state.velocity = vec3(shot % 2 ? 300 : 30, 0, 0);
        far_id id = sandbox_spawn(sim, def);
        sandbox_run(sim, 25);
        assert_near(vec3_length(vec3_sub(sandbox_state(sim, id).velocity, def.state.velocity)), 0, 0);
        world_destroy(sim);
    }
}

// Rolls a ball along +X at 60 m/s, and returns the standard deviation of the ground's height under it.
static double relief_along_a_drive(world *sim, far_id ball, double start) {
    sandbox_teleport(sim, ball, start, 30, start);
    double sum = 0;
    double squares = 0;
    int landings = 0;
    const int ticks = 3000;
    for (int tick = 0; tick < ticks; tick++) {
        sandbox_set_velocity(sim, ball, vec3(60, float_min(sandbox_state(sim, ball).velocity.y, 5), 0));
        sandbox_run(sim, 1);
        body_state state = sandbox_state(sim, ball);
        double height;
        assert_true(height_above_ground(sim, &state.position, &height));
        landings += height < 1;
        height = sandbox_place(sim, ball).y - height;
        sum += height;
        squares += height * height;
    }
    assert_true(landings > 100);
    assert_near(sandbox_place(sim, ball).x - start, 2900, 200);
    return sqrt(squares / ticks - sum * sum / ticks / ticks);
}

TEST(the_ground_is_there_and_as_varied_at_ten_to_the_fifteenth_metres) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_HILLS});
    far_id ball = sandbox_drop(sim, shape_sphere(0.5f), 0, 30, 0);
    double near = relief_along_a_drive(sim, ball, 0);
    double far = relief_along_a_drive(sim, ball, 1e15);
    assert_true(near > 2);
    assert_near(log2(far / near), 0, 1);
    world_destroy(sim);
}

TEST(a_body_teleported_over_far_voxels_lands_on_them) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_VOXEL});
    far_id id = sandbox_drop(sim, shape_box(vec3(0.3f, 0.3f, 0.3f)), 0, 40, 0);
    double lowest = 40;
    double highest = -40;
    for (int i = 0; i < 12; i++) {
        sandbox_teleport(sim, id, 1e15 + 97 * i + 0.5, 40, -1e15 + 0.5);
        body_state state = sandbox_state(sim, id);
        double height;
        assert_true(height_above_ground(sim, &state.position, &height));
        sandbox_run(sim, 360);
        assert_near(sandbox_place(sim, id).y, 40 - height + 0.3, 0.005);
        lowest = fmin(lowest, 40 - height);
        highest = fmax(highest, 40 - height);
    }
    assert_true(highest - lowest > 8);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_passes_a_wall_one_voxel_thick),
        cmocka_unit_test(nothing_passes_a_thin_box),
        cmocka_unit_test(nothing_passes_a_ridge),
        cmocka_unit_test(nothing_passes_into_hills),
        cmocka_unit_test(a_ricochet_stays_inside_a_closed_room),
        cmocka_unit_test(a_near_miss_is_not_deflected),
        cmocka_unit_test(the_ground_is_there_and_as_varied_at_ten_to_the_fifteenth_metres),
        cmocka_unit_test(a_body_teleported_over_far_voxels_lands_on_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
