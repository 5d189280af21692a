// How terrain feels to bodies under the real solver.
#include "common/terrain/terrain_turning.h"
#include "tests/support/random_bodies.h"
#include "tests/support/terrain_plot.h"
#include "tests/support/test.h"

#include <math.h>

static far_id launch_frictionless(world *sim, shape form, double y, far_vec3 velocity) {
    entity_def def = sandbox_body(sim, form, 0, y, 0);
    def.body.friction = 0;
    far_id id = sandbox_spawn(sim, def);
    sandbox_set_velocity(sim, id, velocity);
    return id;
}

static double energy_per_kg(const world *sim, far_id id) {
    double speed = sandbox_speed(sim, id);
    return speed * speed / 2 + SANDBOX_GRAVITY * sandbox_place(sim, id).y;
}

TEST(sliding_over_hills_keeps_its_energy) {
    const shape forms[] = {UNIT_BOX, shape_sphere(0.5f), shape_box(vec3(2, 0.5f, 1))};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_HILLS});
        far_id id = launch_frictionless(sim, forms[i], 0.8, vec3(16, 0, 5));
        sandbox_run(sim, 120);
        double before = energy_per_kg(sim, id);
        sandbox_run(sim, 900);
        assert_true(dvec3_length(sandbox_place(sim, id)) > 150);
        // Each crease that it meets takes a little.
        assert_near(energy_per_kg(sim, id) / before, 0.99, 0.01);
        world_destroy(sim);
    }
}

TEST(a_box_slides_over_trenches_and_inlaid_voxels_without_a_bump) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    for (int64_t x = 4; x < 200; x += 5) {
        sandbox_fill(sim, (metre_box){{x, -1, -5}, {x, -1, 5}}, x % 2 ? MATERIAL_AIR : MATERIAL_SAND);
    }
    far_id id = launch_frictionless(sim, shape_box(vec3(2, 0.5f, 1)), 0.5, vec3(10, 0, 0));
    for (int tick = 0; tick < 1200; tick++) {
        sandbox_run(sim, 1);
        assert_near(sandbox_place(sim, id).y, 0.5, 0.001);
    }
    assert_near(sandbox_speed(sim, id), 10, 0.01);
    world_destroy(sim);
}

TEST(boxes_of_any_size_come_to_rest_on_hills) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_HILLS});
    rng random = {1};
    far_id ids[64];
    for (int i = 0; i < 64; i++) {
        far_vec3 half =
            vec3_add(vec3(0.9f, 0.4f, 0.9f), vec3_mul(random_vector(&random, 1), vec3(0.6f, 0.1f, 0.6f)));
        int row = i / 8;
        ids[i] = sandbox_drop(sim, shape_box(half), i % 8 * 6.1, 10, row * 6.1);
    }
    sandbox_run(sim, 900);
    int awake = 0;
    for (int i = 0; i < 64; i++) {
        awake += !sandbox_is_asleep(sim, ids[i]);
        assert_true(sandbox_place(sim, ids[i]).y > -24);
    }
    assert_int_equal(awake, 0);
    world_destroy(sim);
}

static float depth_at(terrain_view *view, const far_position *frame, const placed_shape *body) {
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    float depth = 0;
    for (uint32_t i = terrain_collide(view, frame, body, 0, touches); i-- > 0;) {
        depth = float_max(depth, -least_separation(&touches[i]));
    }
    return depth;
}

static float depth_in_ground(const world *sim, terrain_view *view, far_id id) {
    const body_state state = sandbox_state(sim, id);
    return depth_at(view, &state.position,
                    &(placed_shape){world_entity_body(sim, id)->form, {0}, basis_of(state.rotation)});
}

// A slab has many points within the margin, and only a few that carry it.
TEST(slabs_rest_on_hills_and_steps_without_sinking_or_rocking) {
    FOR_SEEDS(seed, 40) {
        rng random = {seed};
        world *sim = sandbox_create((sandbox_def){.ground = seed % 2 ? TERRAIN_HILLS : TERRAIN_VOXEL});
        terrain_view *view = terrain_view_create(world_terrain(sim));
        float length = random_between(&random, 4, 10);
        far_vec3 place = random_vector(&random, 300);
        const entity_def def = sandbox_body(sim, shape_box(vec3(length, 0.5f, 0.7f * length)),
                                            (double)place.x, 40, (double)place.z);
        far_id id = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 3600 && !sandbox_is_asleep(sim, id); tick++) {
            sandbox_run(sim, 1);
        }
        float depth = depth_in_ground(sim, view, id);
        if (!sandbox_is_asleep(sim, id) || depth > 0.002f) {
            fail_msg("seed %d: %s, and %g m deep", (int)seed, sandbox_is_asleep(sim, id) ? "asleep" : "awake",
                     (double)depth);
        }
        terrain_view_destroy(view);
        world_destroy(sim);
    }
}

// It leans on both rims of the notch at once, and close to where they meet.
TEST(a_stick_comes_to_rest_in_the_corner_of_a_step) {
    uint64_t awake = 0;
    FOR_SEEDS(seed, 300) {
        rng random = {seed};
        world *sim = sandbox_create((sandbox_def){.tick_rate = 30u << seed % 3});
        sandbox_fill(sim, (metre_box){{-9, -1, -9}, {9, 0, 9}}, MATERIAL_SAND);
        sandbox_fill(sim, (metre_box){{-9, 0, -9}, {-1, 0, -1}}, MATERIAL_AIR);
        terrain_view *view = terrain_view_create(world_terrain(sim));
        float width = random_scale(&random, 0.02f, 0.15f);
        float heading = random_between(&random, 0.1f, 1.47f);
        far_vec3 along = vec3(cosf(heading), 0, sinf(heading));
        dvec3 at = dvec3_of(vec3_add_scaled(random_vector(&random, width), along, -0.7f));
        entity_def def = sandbox_body(sim, shape_box(vec3(1.3f, width, width)), at.x, 1.3, at.z);
        def.state.rotation =
            quat_mul(turn_about(vec3(0, -1, 0), (double)heading), turn_about(vec3(1, 0, 0), (double)seed));
        far_id id = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 1200 && !sandbox_is_asleep(sim, id); tick++) {
            sandbox_run(sim, 1);
        }
        float depth = depth_in_ground(sim, view, id);
        awake += !sandbox_is_asleep(sim, id);
        if (depth > 0.005f || sandbox_speed(sim, id) > 0.2) {
            fail_msg("seed %d: %g m/s, and %g m deep", (int)seed, sandbox_speed(sim, id), (double)depth);
        }
        terrain_view_destroy(view);
        world_destroy(sim);
    }
    // The odd one goes on trembling.
    assert_in_range(awake, 0, last_seed(300) / 100);
}

static uint16_t bumpy_sample(int column, int row) {
    rng random = {(uint64_t)(column * PLOT_MAP_SIDE + row)};
    return (uint16_t)random_between(&random, 0, 100);
}

// One end may be past the plane of the slope that the other comes down on.
TEST(a_sweep_stops_a_stick_that_swings_down_on_bumpy_ground) {
    plot place = plot_of_map(1, 0, bumpy_sample, NULL);
    int swept = 0;
    FOR_SEEDS(seed, 5000) {
        rng random = {seed};
        far_vec3 at = random_vector(&random, 20);
        const far_position frame = plot_point(&place, vec3(at.x, random_between(&random, 0.2f, 0.5f), at.z));
        const placed_shape stick = {
            shape_capsule(0.03f, random_between(&random, 0.3f, 1.5f)),
            {0},
            basis_of(turn_about(vec3(0, 0, 1), (double)random_between(&random, 1.3f, 1.8f)))};
        if (terrain_overlaps(place.view, &frame, &stick)) {
            continue;
        }
        const moving_shape path =
            moving_shape_of(&stick, vec3(0, -0.2f, 0), random_vector(&random, 0.7f), vec3(0, 0, 0));
        float time;
        bool hits = terrain_cast_turning(place.view, &frame, &path, (overlap_limit){0.01f, 0.002f},
                                         &(known_surfaces){0}, &time);
        const placed_shape end = moving_shape_at(&path, hits ? time : 1);
        swept += hits;
        if (hits && depth_at(place.view, &frame, &end) > 0.015f) {
            fail_msg("seed %d: %g m deep", (int)seed, (double)depth_at(place.view, &frame, &end));
        }
    }
    assert_true(swept > 0);
    plot_free(&place);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sliding_over_hills_keeps_its_energy),
        cmocka_unit_test(a_box_slides_over_trenches_and_inlaid_voxels_without_a_bump),
        cmocka_unit_test(boxes_of_any_size_come_to_rest_on_hills),
        cmocka_unit_test(slabs_rest_on_hills_and_steps_without_sinking_or_rocking),
        cmocka_unit_test(a_stick_comes_to_rest_in_the_corner_of_a_step),
        cmocka_unit_test(a_sweep_stops_a_stick_that_swings_down_on_bumpy_ground),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
