// Contact manifolds, against brute force and against the patches that flat rests must give.
#include "common/base/memory.h"
#include "common/collide/geometry.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

#define MARGIN 0.02f
// What a pair of boxes may give away to keep the same face from tick to tick.
#define BOX_BIAS_METRES 0.0021

static const shape_type types[] = {SHAPE_SPHERE, SHAPE_CAPSULE, SHAPE_BOX};

// Each point is midway between the surfaces, so it is about half its separation from either at most.
static void assert_points_between(const placed_shape *a, const placed_shape *b, const manifold *touch,
                                  double tolerance) {
    assert_in_range(touch->count, 1, MANIFOLD_MAX_POINTS);
    for (uint32_t i = 0; i < touch->count; i++) {
        assert_true(touch->points[i].separation <= MARGIN);
        assert_true(isfinite(vec3_length(touch->points[i].point)));
        dvec3 point = dvec3_of(touch->points[i].point);
        double furthest = fmax(oracle_point_distance(point, a), oracle_point_distance(point, b));
        assert_near(fmax(furthest, 0), 0, 0.6 * fabs((double)touch->points[i].separation) + tolerance);
    }
}

static void assert_agrees_with_brute_force(const placed_shape *a, const placed_shape *b) {
    double rounding = 2e-6 * (double)(1 + shape_outer_radius(&a->form) + shape_outer_radius(&b->form));
    bool boxes = a->form.type == SHAPE_BOX && b->form.type == SHAPE_BOX;
    double tolerance = rounding + (boxes ? BOX_BIAS_METRES : 0.00006);
    double distance = oracle_distance(a, (dvec3){0}, b);
    manifold touch;
    if (!collide_shapes(a, b, MARGIN, &touch)) {
        assert_near(fmin(distance, (double)MARGIN), MARGIN, rounding);
        return;
    }
    assert_near(vec3_length(touch.normal), 1, 1e-5);
    assert_near(least_separation(&touch), distance, tolerance);
    assert_near(oracle_gap_along(a, b, dvec3_of(touch.normal)), distance, tolerance + 10 * rounding);
    assert_points_between(a, b, &touch, tolerance);
}

// Slides `b` along a line through `a` until the gap is about `wanted`.
static void bring_to_gap(const placed_shape *a, placed_shape *b, far_vec3 direction, double wanted) {
    float along = shape_outer_radius(&a->form) + shape_outer_radius(&b->form);
    for (int i = 0; i < 12; i++) {
        b->centre = vec3_scale(direction, along);
        double excess = oracle_distance(a, (dvec3){0}, b) - wanted;
        if (fabs(excess) < 0.002) {
            return;
        }
        along -= (float)excess;
    }
}

static void check_random_pairs(uint64_t seed, int count, float least, float most) {
    rng random = {seed};
    for (int i = 0; i < count; i++) {
        placed_shape pair[2];
        for (int j = 0; j < 2; j++) {
            shape form =
                random_shape(&random, i % 12 < 9 ? types[j ? i % 3 : i % 12 / 3] : SHAPE_BOX, least, most);
            pair[j] = placed_at(form, vec3(0, 0, 0), random_awkward_rotation(&random));
        }
        pair[0].centre = random_vector(&random, shape_inner_radius(&pair[0].form));
        if (rng_below(&random, 4) != 0) {
            far_vec3 direction = random_direction(&random);
            bring_to_gap(&pair[0], &pair[1], direction, (double)rng_symmetric(&random, 0.03f));
        }
        assert_agrees_with_brute_force(&pair[0], &pair[1]);
    }
}

TEST(every_pairing_agrees_with_brute_force) {
    check_random_pairs(1, 4000, 0.1f, 2);
}

TEST(pebbles_smaller_than_the_margin_agree_with_brute_force) {
    check_random_pairs(2, 2000, SHAPE_MIN_METRES, 0.05f);
}

TEST(the_whole_range_of_sizes_agrees_with_brute_force) {
    check_random_pairs(3, 2000, SHAPE_MIN_METRES, SHAPE_MAX_METRES);
}

TEST(shapes_on_a_lattice_agree_with_brute_force) {
    const shape forms[] = {shape_sphere(0.5f), shape_capsule(0.25f, 0.25f), shape_capsule(0.5f, 0),
                           shape_box(vec3(0.5f, 0.5f, 0.5f))};
    const far_quat turns[] = {QUAT_IDENTITY, {0.5f, 0.5f, 0.5f, 0.5f}};
    for (size_t pairing = 0; pairing < 2 * COUNT_OF(forms) * COUNT_OF(forms); pairing++) {
        placed_shape a = placed_at(forms[pairing % 4], vec3(0, 0, 0), QUAT_IDENTITY);
        for (int place = 0; place < 125; place++) {
            int steps[3] = {place % 5, place / 5 % 5, place / 25};
            far_vec3 centre = vec3_scale(vec3((float)steps[0], (float)-steps[1], (float)steps[2]), 0.25f);
            placed_shape b = placed_at(forms[pairing / 4 % 4], centre, turns[pairing / 16]);
            assert_agrees_with_brute_force(&a, &b);
        }
    }
}

static void assert_patch(const placed_shape *a, const placed_shape *b, far_vec3 normal,
                         const far_vec3 *points, uint32_t count) {
    for (int swapped = 0; swapped < 2; swapped++) {
        manifold touch;
        assert_true(collide_shapes(swapped ? b : a, swapped ? a : b, MARGIN, &touch));
        assert_near(vec3_length(vec3_add_scaled(touch.normal, normal, swapped ? 1 : -1)), 0, 1e-4);
        assert_int_equal(touch.count, count);
        for (uint32_t i = 0; i < count; i++) {
            float nearest = 1;
            for (uint32_t j = 0; j < count; j++) {
                nearest = float_min(nearest, vec3_length(vec3_sub(touch.points[j].point, points[i])));
            }
            assert_near(nearest, 0, 1e-4);
            assert_near(touch.points[i].separation, 0, 1e-4);
        }
    }
}

static placed_shape unit_box(far_vec3 centre, far_quat rotation) {
    return placed_at(shape_box(vec3(0.5f, 0.5f, 0.5f)), centre, rotation);
}

TEST(stacked_boxes_touch_at_their_corners_despite_rounding) {
    const far_vec3 corners[] = {
        {0.5f, 0.5f, 0.5f}, {-0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, -0.5f}, {-0.5f, 0.5f, -0.5f}};
    rng random = {4};
    placed_shape below = unit_box(vec3(0, 0, 0), QUAT_IDENTITY);
    for (int i = 0; i < 200; i++) {
        float noise = i == 0 ? 0 : 1e-5f;
        far_quat turn = turn_about(random_direction(&random), (double)noise);
        placed_shape above = unit_box(vec3_add(vec3(0, 1, 0), random_vector(&random, noise)), turn);
        assert_patch(&below, &above, vec3(0, 1, 0), corners, 4);
    }
}

TEST(offset_and_neighbouring_boxes_touch_over_what_they_share) {
    placed_shape box = unit_box(vec3(0, 0, 0), QUAT_IDENTITY);
    placed_shape half_over = unit_box(vec3(0.5f, 1, 0), QUAT_IDENTITY);
    assert_patch(&box, &half_over, vec3(0, 1, 0),
                 (far_vec3[]){{0, 0.5f, 0.5f}, {0, 0.5f, -0.5f}, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, -0.5f}}, 4);
    placed_shape beside = unit_box(vec3(-1, 0, 0), QUAT_IDENTITY);
    assert_patch(
        &box, &beside, vec3(-1, 0, 0),
        (far_vec3[]){{-0.5f, 0.5f, 0.5f}, {-0.5f, 0.5f, -0.5f}, {-0.5f, -0.5f, 0.5f}, {-0.5f, -0.5f, -0.5f}},
        4);
}

TEST(a_twisted_box_is_held_evenly_around_its_centre) {
    placed_shape below = unit_box(vec3(0, 0, 0), QUAT_IDENTITY);
    for (int degrees = 1; degrees < 90; degrees++) {
        placed_shape above = unit_box(vec3(0, 1, 0), turn_about(vec3(0, 1, 0), degrees * M_PI / 180));
        manifold touch;
        assert_true(collide_shapes(&below, &above, MARGIN, &touch));
        assert_int_equal(touch.count, 4);
        far_vec3 sum = {0};
        for (int i = 0; i < 4; i++) {
            sum = vec3_add(sum, touch.points[i].point);
        }
        assert_near(vec3_length(vec3_sub(sum, vec3(0, 2, 0))), 0, 0.02);
    }
}

TEST(a_plank_tilted_across_another_keeps_a_whole_patch) {
    placed_shape below = placed_at(shape_box(vec3(2, 0.1f, 0.3f)), vec3(0, 0, 0), QUAT_IDENTITY);
    placed_shape above =
        placed_at(shape_box(vec3(0.3f, 0.1f, 2)), vec3(0, 0.2f, 0), turn_about(vec3(1, 0, 1), 0.01));
    manifold touch;
    assert_true(collide_shapes(&below, &above, MARGIN, &touch));
    assert_int_equal(touch.count, 4);
}

TEST(a_lying_capsule_is_held_at_two_points) {
    far_quat along_x = turn_about(vec3(0, 0, 1), M_PI / 2);
    shape form = shape_capsule(0.25f, 0.4f);
    placed_shape box = unit_box(vec3(0, 0, 0), QUAT_IDENTITY);
    placed_shape on_face = placed_at(form, vec3(0, 0.75f, 0), along_x);
    assert_patch(&box, &on_face, vec3(0, 1, 0), (far_vec3[]){{-0.4f, 0.5f, 0}, {0.4f, 0.5f, 0}}, 2);
    placed_shape overhanging = placed_at(form, vec3(0.3f, 0.75f, 0), along_x);
    assert_patch(&box, &overhanging, vec3(0, 1, 0), (far_vec3[]){{-0.1f, 0.5f, 0}, {0.5f, 0.5f, 0}}, 2);
    placed_shape along_edge = placed_at(form, vec3(0.3f, 0.7f, 0.65f), along_x);
    assert_patch(&box, &along_edge, vec3(0, 0.8f, 0.6f),
                 (far_vec3[]){{-0.1f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}}, 2);
    placed_shape beside = placed_at(form, vec3(0.3f, 1.25f, 0), along_x);
    assert_patch(&on_face, &beside, vec3(0, 1, 0), (far_vec3[]){{-0.1f, 1, 0}, {0.4f, 1, 0}}, 2);
}

TEST(clipping_keeps_the_part_behind_the_plane) {
    polygon square = {4, {{1, 1, 0}, {-1, 1, 0}, {-1, -1, 0}, {1, -1, 0}}};
    polygon_clip(&square, vec3(1, 1, 0), 1);
    double twice_area = 0;
    for (uint32_t i = 0; i < square.count; i++) {
        twice_area += (double)vec3_cross(square.corners[i], square.corners[(i + 1) % square.count]).z;
    }
    assert_int_equal(square.count, 5);
    assert_near(twice_area, 7, 0);
    polygon line = {2, {{0, 0, 0}, {4, 0, 0}}};
    polygon_clip(&line, vec3(1, 0, 0), 1);
    assert_int_equal(line.count, 2);
    assert_near(line.corners[0].x + line.corners[1].x, 1, 0);
    polygon_clip(&line, vec3(1, 0, 0), -1);
    assert_int_equal(line.count, 0);
}

TEST(reduction_keeps_the_corners_of_a_level_patch_and_the_deepest_of_any) {
    manifold_point points[25];
    for (int x = 0; x < 5; x++) {
        for (int z = 0; z < 5; z++) {
            points[5 * x + z] = (manifold_point){vec3((float)x - 2, 0, (float)z - 2), 0};
        }
    }
    manifold touch = {.normal = {0, 1, 0}};
    manifold_reduce(points, 25, &touch);
    assert_int_equal(touch.count, 4);
    for (int i = 0; i < 4; i++) {
        assert_near(vec3_length(touch.points[i].point), sqrt(8), 1e-6);
    }
    points[7].separation = -0.01f;
    manifold_reduce(points, 25, &touch);
    assert_near(least_separation(&touch), -0.01, 1e-9);
    manifold_reduce(points, 5, &touch);
    assert_int_equal(touch.count, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pairing_agrees_with_brute_force),
        cmocka_unit_test(pebbles_smaller_than_the_margin_agree_with_brute_force),
        cmocka_unit_test(the_whole_range_of_sizes_agrees_with_brute_force),
        cmocka_unit_test(shapes_on_a_lattice_agree_with_brute_force),
        cmocka_unit_test(stacked_boxes_touch_at_their_corners_despite_rounding),
        cmocka_unit_test(offset_and_neighbouring_boxes_touch_over_what_they_share),
        cmocka_unit_test(a_twisted_box_is_held_evenly_around_its_centre),
        cmocka_unit_test(a_plank_tilted_across_another_keeps_a_whole_patch),
        cmocka_unit_test(a_lying_capsule_is_held_at_two_points),
        cmocka_unit_test(clipping_keeps_the_part_behind_the_plane),
        cmocka_unit_test(reduction_keeps_the_corners_of_a_level_patch_and_the_deepest_of_any),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
