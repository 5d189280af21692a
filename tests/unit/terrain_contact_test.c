// Seams that must not be felt, walls that must not be passed, and ways out of the ground.
#include "tests/support/shape_oracle.h"
#include "tests/support/terrain_plot.h"
#include "tests/support/test.h"

#define MARGIN 0.02f

static uint32_t collide_at(const plot *place, far_vec3 at, const placed_shape *body, manifold *touches) {
    far_position frame = plot_point(place, at);
    return terrain_collide(place->view, &frame, body, MARGIN, touches);
}

static bool ray_from(const plot *place, far_vec3 at, far_vec3 travel, cast_hit *hit) {
    far_position frame = plot_point(place, at);
    return terrain_cast_ray(place->view, &frame, travel, hit);
}

static placed_shape turned(shape form, far_quat rotation) {
    return (placed_shape){form, {0}, basis_of(quat_normalize(rotation))};
}

// Level at 0 along Z = 0, with a bank close enough beside it that the ground must be met as triangles.
static uint16_t banked_sample(int column, int row) {
    (void)column;
    return (uint16_t)(row > 33 || row < 31 ? 0 : 256);
}

enum {
    LEVEL_FLOORS = 4
};

// Floors with their tops at 0, from X = -100 to 100, made in every way that has seams.
static plot level_floor(int which) {
    static const int64_t origin[3] = {31000, 5, -3};
    plot place = which == 3 ? plot_of_map(1, -1, banked_sample, origin)
                            : plot_of(which == 0 ? PLOT_EMPTY : PLOT_FLAT, origin);
    if (which == 0) {
        plot_fill(&place, (metre_box){{-110, -2, -5}, {110, -1, 5}}, MATERIAL_STONE);
    }
    for (int64_t x = -100; which != 1 && x < 100; x += 3) {
        plot_fill(&place, (metre_box){{x, -1, x & 1}, {x + 1, -1, x & 1}}, MATERIAL_DIRT);
    }
    return place;
}

TEST(a_level_floor_is_one_surface_however_it_is_made) {
    const placed_shape bodies[] = {plot_upright(shape_box(vec3(0.5f, 0.5f, 0.5f))),
                                   turned(shape_box(vec3(1.2f, 0.5f, 0.3f)), (far_quat){0, 0.1f, 0, 1}),
                                   plot_upright(shape_sphere(0.5f)), plot_upright(shape_capsule(0.3f, 0.2f)),
                                   turned(shape_capsule(0.5f, 1), (far_quat){0, 0, 1, 1})};
    const float spans[] = {1, 2.4f, 0, 0, 2};
    for (int which = 0; which < LEVEL_FLOORS; which++) {
        plot place = level_floor(which);
        for (size_t b = 0; b < COUNT_OF(bodies); b++) {
            for (int step = 0; step < 1200; step++) {
                float gap = (float)(step % 5 - 2) / 512;
                far_vec3 at = vec3((float)step / 6 - 100, 0.5f + gap, step % 2 ? 0.5f : 0);
                manifold touches[TERRAIN_MAX_MANIFOLDS];
                assert_int_equal(collide_at(&place, at, &bodies[b], touches), 1);
                assert_true(touches[0].normal.x == 0 && touches[0].normal.y == -1 &&
                            touches[0].normal.z == 0);
                float low = 0;
                float high = 0;
                for (uint32_t k = 0; k < touches[0].count; k++) {
                    assert_near(touches[0].points[k].separation, gap, 1e-6);
                    low = float_min(low, touches[0].points[k].point.x);
                    high = float_max(high, touches[0].points[k].point.x);
                }
                assert_true(-low > spans[b] / 2 - 0.06f && high > spans[b] / 2 - 0.06f);
                far_position frame = plot_point(&place, at);
                cast_hit hit;
                assert_int_equal(terrain_cast_shape(place.view, &frame, &bodies[b], vec3(3, 0, 0), &hit),
                                 gap < 0);
            }
        }
        plot_free(&place);
    }
}

TEST(a_small_shape_meets_a_voxel_floor_of_the_material_where_it_lands) {
    const plot_kind kinds[] = {PLOT_EMPTY, PLOT_FLAT};
    const placed_shape bodies[] = {plot_upright(shape_sphere(0.1f)),
                                   plot_upright(shape_box(vec3(0.1f, 0.1f, 0.1f)))};
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        plot place = plot_of(kinds[i / 2], NULL);
        plot_fill(&place, (metre_box){{-3, 4, -3}, {-1, 4, 3}}, MATERIAL_STONE);
        plot_fill(&place, (metre_box){{0, 4, -3}, {3, 4, 3}}, MATERIAL_DIRT);
        plot_fill(&place, (metre_box){{-3, 5, -3}, {3, 5, 3}}, PLOT_WATER);
        manifold touches[TERRAIN_MAX_MANIFOLDS];
        const far_position above = plot_point(&place, vec3(-0.05f, 5.2f, 0.5f));
        assert_int_equal(terrain_collide(place.view, &above, &bodies[i % 2], MARGIN, touches), 0);
        for (int side = -1; side <= 1; side += 2) {
            const far_vec3 path = vec3(0.2f * (float)side, -0.2f, 0);
            assert_int_equal(
                terrain_collide_moving(place.view, &above, &bodies[i % 2], path, MARGIN, touches), 1);
            assert_near(touches[0].normal.y, -1, 0);
            assert_near(touches[0].points[0].separation, 0.1, 1e-5);
            assert_int_equal(touches[0].material, side > 0 ? MATERIAL_DIRT : MATERIAL_STONE);
        }
        // From below, the same voxels are a roof.
        assert_int_equal(collide_at(&place, vec3(0.5f, 3.9f, 0.5f), &bodies[i % 2], touches), 1);
        assert_near(touches[0].normal.y, 1, 0);
        plot_free(&place);
    }
}

TEST(a_box_is_not_caught_by_a_wall_beside_it_or_a_trench_beneath_it) {
    plot place = plot_of(PLOT_FLAT, NULL);
    for (int64_t x = -40; x < 40; x += 4) {
        plot_fill(&place, (metre_box){{x, -1, -3}, {x, -1, 0}}, MATERIAL_AIR);
        plot_fill(&place, (metre_box){{x, -1, 1}, {x + 3, 1 + (x & 4), 1}}, MATERIAL_DIRT);
    }
    placed_shape body = plot_upright(shape_box(vec3(1.5f, 0.5f, 0.5f)));
    for (int step = 0; step < 3000; step++) {
        manifold touches[TERRAIN_MAX_MANIFOLDS];
        assert_int_equal(collide_at(&place, vec3((float)step / 128 - 12, 0.4995f, 0.5005f), &body, touches),
                         2);
        assert_true(touches[0].normal.x == 0 && touches[1].normal.x == 0);
        assert_true(touches[0].normal.y + touches[1].normal.y == -1 &&
                    touches[0].normal.z + touches[1].normal.z == 1);
    }
    plot_free(&place);
}

TEST(a_ball_rolling_over_hills_meets_only_the_slope_it_is_on) {
    terrain_def def = terrain_def_default(TERRAIN_HILLS);
    plot place = plot_of_def(&def, NULL);
    placed_shape ball = plot_upright(shape_sphere(0.5f));
    for (int step = 0; step < 10000; step++) {
        far_position frame =
            plot_point(&place, vec3((float)step / 32, 30, step < 5000 ? 0 : (float)step / 32));
        cast_hit hit;
        assert_true(terrain_cast_shape(place.view, &frame, &ball, vec3(0, -60, 0), &hit));
        frame = position_moved(frame, vec3(0, -60 * hit.fraction - 0.001f, 0));
        manifold touches[TERRAIN_MAX_MANIFOLDS];
        uint32_t count = terrain_collide(place.view, &frame, &ball, MARGIN, touches);
        assert_true(count > 0);
        for (uint32_t i = 0; i < count; i++) {
            // Neighbouring triangles differ by about a degree; an edge met as an edge would be up to 16 out.
            assert_true(vec3_dot(touches[i].normal, hit.normal) < -0.9995f);
            assert_near(vec3_length(vec3_cross(touches[i].points[0].point, touches[i].normal)), 0, 1e-4);
        }
    }
    plot_free(&place);
}

TEST(a_large_box_rests_on_well_spread_points) {
    plot place = plot_of(PLOT_EMPTY, NULL);
    for (int64_t i = 0; i < 400; i++) {
        int64_t x = i % 20 * 4 - 40;
        int64_t z = i / 20 * 4 - 40;
        plot_fill(&place, (metre_box){{x, -1, z}, {x, -1, z}}, MATERIAL_STONE);
    }
    placed_shape slab = plot_upright(shape_box(vec3(44, 1, 44)));
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    assert_int_equal(collide_at(&place, vec3(-1.5f, 0.999f, -1.5f), &slab, touches), 1);
    assert_int_equal(touches[0].count, 4);
    for (int k = 0; k < 4; k++) {
        assert_true(float_abs(touches[0].points[k].point.x) > 37 &&
                    float_abs(touches[0].points[k].point.z) > 37);
    }
    plot_free(&place);
}

TEST(a_dug_tunnel_has_a_floor_walls_and_a_roof_of_the_right_materials) {
    for (plot_kind kind = PLOT_FLAT; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_fill(&place, (metre_box){{-2, -41, -1}, {1, -40, 0}}, MATERIAL_AIR);
        plot_fill(&place, (metre_box){{-2, -42, -1}, {1, -42, 0}}, 77);
        plot_fill(&place, (metre_box){{-2, -41, -1}, {1, -41, 0}}, PLOT_WATER);
        placed_shape ball = plot_upright(shape_sphere(0.99f));
        manifold touches[TERRAIN_MAX_MANIFOLDS];
        assert_int_equal(collide_at(&place, vec3(0.25f, -40, 0), &ball, touches), 4);
        for (int i = 0; i < 4; i++) {
            assert_near(touches[i].points[0].separation, 0.01, 1e-5);
            assert_int_equal(touches[i].material, touches[i].normal.y == -1 ? 77 : MATERIAL_STONE);
        }
        plot_free(&place);
    }
}

TEST(a_buried_shape_is_led_out_of_the_ground) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_fill(&place, (metre_box){{-3, -3, -3}, {2, 8, 2}}, MATERIAL_DIRT);
        rng random = {kind};
        for (int round = 0; round < 30; round++) {
            placed_shape body = plot_random_shape(&random, 0.6f);
            far_vec3 at = vec3_mul(random_vector(&random, 1), vec3(5, round ? 7 : 25, 5));
            float deepest = -1;
            for (int push = 0; deepest < -0.003f; push++) {
                assert_true(push < 400);
                manifold touches[TERRAIN_MAX_MANIFOLDS];
                uint32_t count = collide_at(&place, at, &body, touches);
                deepest = 0;
                for (uint32_t i = 0; i < count; i++) {
                    float depth = 0;
                    for (uint32_t k = 0; k < touches[i].count; k++) {
                        depth = float_min(depth, touches[i].points[k].separation);
                    }
                    at = vec3_add_scaled(at, touches[i].normal, float_max(depth / 2, -0.2f));
                    deepest = float_min(deepest, depth);
                }
            }
            body.form = shape_shrunk(&body.form, 0.01f);
            far_position frame = plot_point(&place, at);
            assert_false(terrain_overlaps(place.view, &frame, &body));
        }
        plot_free(&place);
    }
}

static uint16_t ridge_sample(int column, int row) {
    (void)row;
    return (uint16_t)(column == 32 ? 2560 : 0);
}

TEST(nothing_is_swept_through_a_thin_wall_or_a_ridge) {
    for (int which = 0; which < 3; which++) {
        plot place = which == 2 ? plot_of_map(0.25, 0, ridge_sample, NULL) : plot_of((plot_kind)which, NULL);
        if (which < 2) {
            plot_fill(&place, (metre_box){{0, 0, -20}, {0, 9, 20}}, MATERIAL_STONE);
        }
        rng random = {5};
        for (int round = 0; round < 300; round++) {
            placed_shape body = plot_random_shape(&random, round % 2 ? 1 : 0.01f);
            far_vec3 at = vec3_add(vec3(-2.75f, 4, 0), random_vector(&random, 1));
            far_position frame = plot_point(&place, at);
            far_vec3 travel =
                vec3_scale(vec3_add(vec3(5, 0, 0), random_vector(&random, 1)), round % 3 ? 1 : 1000);
            cast_hit hit;
            assert_true(terrain_cast_shape(place.view, &frame, &body, travel, &hit) && !hit.started_inside);
            assert_true(at.x + travel.x * hit.fraction < 0 && hit.normal.x < -0.99f);
        }
        plot_free(&place);
    }
}

TEST(no_ray_slips_between_triangles_or_voxels) {
    for (plot_kind kind = PLOT_FLAT; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_scatter(&place, kind, 40);
        float half_cell = kind == PLOT_ROUGH_MAP ? 0.375f : 0.5f;
        for (int i = 0; i < 129 * 129; i++) {
            int column = i % 129 - 64;
            int row = i / 129 - 64;
            for (int nudge = 0; nudge < 5; nudge++) {
                far_vec3 at = vec3((float)column * half_cell, 33, (float)row * half_cell);
                far_position frame = plot_point(&place, at);
                (void)position_move_lattice(
                    &frame, (int64_t[3]){(nudge == 1) - (nudge == 2), 0, (nudge == 3) - (nudge == 4)});
                cast_hit hit;
                assert_true(terrain_cast_ray(place.view, &frame, vec3(0, -250, 0), &hit));
                assert_true(!hit.started_inside && hit.normal.y > 0);
            }
        }
        plot_free(&place);
    }
}

TEST(a_ray_from_the_surface_hits_only_when_it_heads_inwards) {
    plot place = plot_of(PLOT_FLAT, NULL);
    plot_fill(&place, (metre_box){{20, 0, 0}, {20, 0, 0}}, MATERIAL_DIRT);
    const far_vec3 points[] = {{0, 0, 0}, {19, 0, 3}, {20, 0.5f, 0.5f}, {21, 0.5f, 0.5f}, {20.5f, 1, 0.5f}};
    const far_vec3 normals[] = {{0, 1, 0}, {0, 1, 0}, {-1, 0, 0}, {1, 0, 0}, {0, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        cast_hit hit;
        assert_false(ray_from(&place, points[i], normals[i], &hit));
        assert_false(ray_from(&place, points[i], vec3(0, 0, 2), &hit));
        assert_true(ray_from(&place, points[i], vec3_negate(normals[i]), &hit));
        assert_true(hit.fraction == 0 && !hit.started_inside && vec3_dot(hit.normal, normals[i]) == 1);
    }
    plot_free(&place);
}

TEST(a_long_ray_finds_what_short_ones_do) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_fill(&place, (metre_box){{99000, 35, 49500}, {99000, 35, 49500}}, MATERIAL_SNOW);
        cast_hit hit;
        assert_true(ray_from(&place, vec3(0, 35.5f, 0.25f), vec3(100000, 0, 50000), &hit));
        assert_near(hit.fraction, 0.99, 1e-7);
        assert_int_equal(hit.material, MATERIAL_SNOW);
        rng random = {kind};
        for (int round = 0; round < 20; round++) {
            far_vec3 at = vec3(-200, 2 + (float)round, (float)round);
            far_vec3 step = vec3(4, -(float)rng_below(&random, 8) / 128, (float)rng_below(&random, 8) / 32);
            int steps = 0;
            cast_hit near_hit = {0};
            while (steps < 512 &&
                   !ray_from(&place, vec3_add_scaled(at, step, (float)steps), step, &near_hit)) {
                steps++;
            }
            hit.fraction = 1;
            (void)ray_from(&place, at, vec3_scale(step, 512), &hit);
            assert_near(hit.fraction * 512, (float)steps + near_hit.fraction, 1e-3);
        }
        plot_free(&place);
    }
}

TEST(may_touch_never_hides_solid_ground_and_sees_through_the_sky) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_scatter(&place, kind, 40);
        rng random = {kind};
        for (int round = 0; round < 3000; round++) {
            far_vec3 at =
                vec3_mul(random_vector(&random, 1), vec3(round % 2 ? 9 : 200, 6, round % 2 ? 9 : 200));
            far_position point = plot_point(&place, at);
            far_vec3 low = vec3_mul(vec3_abs(random_vector(&random, 1)), vec3(-30, 0, -3));
            metre_box box = metre_box_around(&point, low, vec3_abs(random_vector(&random, 10)));
            assert_true(terrain_may_touch(place.view, &box) || !plot_is_solid(&place, at));
        }
        metre_box sky = {{-METRE_LIMIT, 40, -METRE_LIMIT},
                         {METRE_LIMIT - 1, METRE_LIMIT - 1, METRE_LIMIT - 1}};
        assert_false(terrain_may_touch(place.view, &sky));
        plot_free(&place);
    }
}

TEST(lifting_stops_at_the_first_open_point) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_scatter(&place, kind, 80);
        rng random = {kind};
        for (int round = 0; round < 300; round++) {
            far_position origin = plot_point(&place, vec3(0, 0, 0));
            far_position start = plot_point(&place, random_vector(&random, 8));
            far_position lifted = start;
            terrain_lift_to_surface(place.view, &lifted);
            far_vec3 from = position_offset(&origin, &start);
            far_vec3 to = position_offset(&origin, &lifted);
            assert_true(to.x == from.x && to.z == from.z && !plot_is_solid(&place, to));
            for (int step = 0; to.y - LATTICE_METRES - (float)step / 8 >= from.y; step++) {
                assert_true(plot_is_solid(&place, vec3(to.x, to.y - LATTICE_METRES - (float)step / 8, to.z)));
            }
        }
        far_position abyss = position_of_metres((int64_t[3]){100, 1 - METRE_LIMIT, 100});
        terrain_lift_to_surface(place.view, &abyss);
        assert_int_equal(position_metre(&abyss, 1) > -200, kind != PLOT_EMPTY);
        plot_free(&place);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_level_floor_is_one_surface_however_it_is_made),
        cmocka_unit_test(a_small_shape_meets_a_voxel_floor_of_the_material_where_it_lands),
        cmocka_unit_test(a_box_is_not_caught_by_a_wall_beside_it_or_a_trench_beneath_it),
        cmocka_unit_test(a_ball_rolling_over_hills_meets_only_the_slope_it_is_on),
        cmocka_unit_test(a_large_box_rests_on_well_spread_points),
        cmocka_unit_test(a_dug_tunnel_has_a_floor_walls_and_a_roof_of_the_right_materials),
        cmocka_unit_test(a_buried_shape_is_led_out_of_the_ground),
        cmocka_unit_test(nothing_is_swept_through_a_thin_wall_or_a_ridge),
        cmocka_unit_test(no_ray_slips_between_triangles_or_voxels),
        cmocka_unit_test(a_ray_from_the_surface_hits_only_when_it_heads_inwards),
        cmocka_unit_test(a_long_ray_finds_what_short_ones_do),
        cmocka_unit_test(may_touch_never_hides_solid_ground_and_sees_through_the_sky),
        cmocka_unit_test(lifting_stops_at_the_first_open_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
