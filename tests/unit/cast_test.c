// Rays, sweeps and distances, against brute force in doubles.
#include "common/collide/convex.h"
#include "common/collide/geometry.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

static const shape_type types[] = {SHAPE_SPHERE, SHAPE_CAPSULE, SHAPE_BOX};
static const double tolerance = (double)CAST_TOLERANCE;

typedef struct {
    placed_shape mover, target;
    far_vec3 travel;
    double rounding; // what floats of this case's sizes can hold
} sweep;

static placed_shape random_body(rng *random, int type, float least, float most) {
    shape form = random_shape(random, types[type % 3], least, most);
    return placed_at(form, vec3(0, 0, 0), random_awkward_rotation(random));
}

// Aimed near the target from up to `range` away, and stopping short of it or going past.
static sweep random_sweep(rng *random, int pairing, float least, float most, float range) {
    sweep made;
    made.mover = random_body(random, pairing, least, most);
    made.target = random_body(random, pairing / 3, least, most);
    float size = shape_outer_radius(&made.mover.form) + shape_outer_radius(&made.target.form);
    made.mover.centre = random_vector(random, size + range);
    far_vec3 aim = random_vector(random, 0.7f * size);
    made.travel = vec3_scale(vec3_sub(aim, made.mover.centre), 2 * rng_unit(random));
    made.rounding = 1e-6 * (double)size + 1e-7;
    return made;
}

static double gap_at(const void *context, double fraction) {
    const sweep *cast = context;
    dvec3 shift = dvec3_scale(dvec3_of(cast->travel), fraction);
    if (shape_outer_radius(&cast->mover.form) == 0) {
        return oracle_point_distance(dvec3_add(dvec3_of(cast->mover.centre), shift), &cast->target);
    }
    return oracle_distance(&cast->mover, shift, &cast->target);
}

// `gap_metres` is how far short of touching it may stop. Returns whether it was a hit from outside.
static bool assert_first_touch(const sweep *cast, bool found, const cast_hit *hit, double gap_metres) {
    double start = gap_at(cast, 0);
    double where;
    if (!found) {
        assert_near(fmin(least_of_convex(gap_at, cast, &where), 0), 0, gap_metres + cast->rounding);
        return false;
    }
    assert_near(vec3_length(hit->normal), 1, 1e-5);
    if (hit->started_inside) {
        assert_true(hit->fraction == 0 && start < cast->rounding);
        return false;
    }
    assert_true(float_within(hit->fraction, 0, 1));
    // A float holds a fraction to one part in 2^23 of the travel.
    double grain = 1.2e-7 * (double)vec3_length(cast->travel);
    double gap = gap_at(cast, (double)hit->fraction);
    assert_near(fmin(gap - fmin(start, 0), 0), 0, cast->rounding);
    assert_near(gap, 0, gap_metres + grain + cast->rounding);
    assert_true(vec3_dot(hit->normal, cast->travel) <= 0);
    dvec3 point = dvec3_of(hit->point);
    assert_near(oracle_point_distance(point, &cast->target), 0, 4 * gap_metres + cast->rounding);
    point = dvec3_add_scaled(point, dvec3_of(cast->travel), -(double)hit->fraction);
    assert_near(oracle_point_distance(point, &cast->mover), 0,
                10 * gap_metres + 2 * grain + 2 * cast->rounding);
    return true;
}

static void assert_normal_parts_them(const sweep *cast, const cast_hit *hit) {
    placed_shape moved = cast->mover;
    moved.centre = dvec3_rounded(
        dvec3_add_scaled(dvec3_of(moved.centre), dvec3_of(cast->travel), (double)hit->fraction));
    assert_near(oracle_gap_along(&cast->target, &moved, dvec3_of(hit->normal)), 0,
                tolerance + 1.2e-7 * (double)vec3_length(cast->travel) + 30 * cast->rounding);
}

static void check_sweeps(uint64_t seed, int count, float least, float most, float range) {
    rng random = {seed};
    int hits = 0;
    for (int i = 0; i < count; i++) {
        sweep cast = random_sweep(&random, i, least, most, range);
        cast_hit hit;
        bool found = cast_shape(&cast.mover, cast.travel, &cast.target, &hit);
        if (assert_first_touch(&cast, found, &hit, tolerance)) {
            assert_normal_parts_them(&cast, &hit);
            hits++;
        }
    }
    assert_in_range(hits, count / 10, count * 9 / 10);
}

TEST(sweeps_stop_at_the_first_touch) {
    check_sweeps(1, 1800, 0.05f, 2, 1);
}

TEST(sweeps_of_any_size_stop_at_the_first_touch) {
    check_sweeps(2, 900, SHAPE_MIN_METRES, SHAPE_MAX_METRES, 10);
}

TEST(sweeps_of_a_hundred_kilometres_never_end_inside) {
    check_sweeps(3, 900, 0.02f, 1, 30000);
}

TEST(rays_stop_at_the_surface) {
    static const float ranges[] = {0, 5, 30000};
    rng random = {4};
    int hits = 0;
    for (int i = 0; i < 27000; i++) {
        sweep cast = random_sweep(&random, i % 3 * 3, SHAPE_MIN_METRES, i % 2 ? 2 : 200, ranges[i / 3 % 3]);
        cast.mover.form = shape_sphere(0);
        cast_hit hit;
        bool found = cast_ray(cast.mover.centre, cast.travel, &cast.target, &hit);
        if (assert_first_touch(&cast, found, &hit, 0)) {
            assert_normal_parts_them(&cast, &hit);
            hits++;
        }
    }
    assert_true(hits > 2000);
}

TEST(a_ray_from_the_surface_hits_only_when_it_heads_in) {
    const shape forms[] = {shape_sphere(1), shape_capsule(1, 2), shape_box(vec3(1, 1, 1))};
    for (int i = 0; i < 3; i++) {
        placed_shape target = placed_at(forms[i], vec3(0, 0, 0), QUAT_IDENTITY);
        cast_hit hit;
        assert_false(cast_ray(vec3(1, 0, 0), vec3(1, 0, 0), &target, &hit));
        assert_false(cast_ray(vec3(1, 0, 0), vec3(0, 5, 0), &target, &hit));
        assert_false(cast_ray(vec3(1, 0, 0), vec3(0, 0, 0), &target, &hit));
        assert_true(cast_ray(vec3(1, 0, 0), vec3(-1, 1, 0), &target, &hit));
        assert_true(hit.fraction == 0 && hit.normal.x == 1 && !hit.started_inside);
        assert_true(cast_ray(vec3(0, 0, 0), vec3(0, 0, 0), &target, &hit));
        assert_true(hit.started_inside && vec3_length(hit.normal) == 1);
    }
}

static void assert_resting(const convex *mover, const convex *ground) {
    cast_hit hit;
    assert_false(convex_cast(mover, vec3(3, 0, 1), ground, &hit));
    assert_false(convex_cast(mover, vec3(0, 1, 0), ground, &hit));
    assert_false(convex_cast(mover, vec3(0, 0, 0), ground, &hit));
    assert_true(convex_cast(mover, vec3(1, -0.1f, 0), ground, &hit));
    assert_true(hit.fraction == 0 && !hit.started_inside);
    assert_near(hit.normal.y, 1, 1e-6);
}

TEST(a_resting_shape_slides_and_lifts_freely_but_cannot_sink) {
    const shape forms[] = {shape_sphere(0.5f), shape_capsule(0.25f, 0.25f),
                           shape_box(vec3(0.5f, 0.5f, 0.5f))};
    placed_shape slab = placed_at(shape_box(vec3(9, 1, 9)), vec3(0, -1, 0), QUAT_IDENTITY);
    convex floors[] = {convex_of_shape(&slab),
                       convex_of_triangle(vec3(-9, 0, -9), vec3(0, 0, 9), vec3(9, 0, -9))};
    for (int i = 0; i < 18; i++) {
        float gap = 0.4f * CAST_TOLERANCE * (float)(i % 3 - 1);
        placed_shape body = placed_at(forms[i / 3 % 3], vec3(0, 0.5f + gap, 0), QUAT_IDENTITY);
        convex mover = convex_of_shape(&body);
        assert_resting(&mover, &floors[i / 9]);
    }
}

TEST(shapes_in_the_same_place_start_inside) {
    rng random = {5};
    for (int i = 0; i < 90; i++) {
        placed_shape a = random_body(&random, i, 0.01f, 10);
        placed_shape b = random_body(&random, i / 3, 0.01f, 10);
        cast_hit hit;
        assert_true(cast_shape(&a, vec3(0, 0, 0), &b, &hit));
        assert_true(hit.started_inside && hit.fraction == 0);
        assert_near(oracle_gap_along(&b, &a, dvec3_of(hit.normal)), oracle_distance(&a, (dvec3){0}, &b),
                    0.001);
    }
}

TEST(distances_agree_with_brute_force) {
    rng random = {6};
    for (int i = 0; i < 9000; i++) {
        sweep pair = random_sweep(&random, i, SHAPE_MIN_METRES, i % 2 ? 2 : SHAPE_MAX_METRES, 0);
        shape_gap gap = shape_distance(&pair.mover, &pair.target);
        assert_near(gap.distance, fmax(gap_at(&pair, 0), 0), pair.rounding);
        if (gap.distance > 0) {
            assert_near(oracle_point_distance(dvec3_of(gap.on_a), &pair.mover), 0, 2 * pair.rounding);
            assert_near(oracle_point_distance(dvec3_of(gap.on_b), &pair.target), 0, 2 * pair.rounding);
            far_vec3 reached = vec3_add_scaled(gap.on_a, gap.normal, gap.distance);
            assert_near(vec3_length(vec3_sub(reached, gap.on_b)), 0, 2 * pair.rounding);
        }
    }
}

// A rectangle is a flat box to the oracle, and two triangles to the code under test.
static void split_rectangle(placed_shape *rectangle, convex halves[2]) {
    rectangle->form.half_extents.y = 0;
    far_vec3 x = vec3_scale(rectangle->axes.axis[0], rectangle->form.half_extents.x);
    far_vec3 z = vec3_scale(rectangle->axes.axis[2], rectangle->form.half_extents.z);
    far_vec3 corner = vec3_add(x, z);
    halves[0] = convex_of_triangle(corner, vec3_negate(corner), vec3_sub(x, z));
    halves[1] = convex_of_triangle(corner, vec3_negate(corner), vec3_sub(z, x));
}

TEST(triangles_agree_with_brute_force) {
    rng random = {7};
    int hits = 0;
    for (int i = 0; i < 900; i++) {
        sweep cast = random_sweep(&random, 6 + i % 3, 0.05f, 2, 1);
        if (i % 10 == 0) {
            cast.target.form.half_extents.z = 0;
        }
        convex halves[2];
        split_rectangle(&cast.target, halves);
        convex mover = convex_of_shape(&cast.mover);
        cast_hit first = {.fraction = 2};
        float distance = HUGE_VALF;
        for (int half = 0; half < 2; half++) {
            distance = float_min(distance, convex_distance(&mover, &halves[half]).distance);
            cast_hit hit;
            if (convex_cast(&mover, cast.travel, &halves[half], &hit) && hit.fraction < first.fraction) {
                first = hit;
            }
        }
        assert_near(distance, fmax(gap_at(&cast, 0), 0), cast.rounding);
        hits += assert_first_touch(&cast, first.fraction <= 1, &first, tolerance);
    }
    assert_true(hits > 90);
}

TEST(segments_find_their_nearest_points) {
    float along_a;
    float along_b;
    segments_nearest(vec3(0, 0, 0), vec3(4, 0, 0), vec3(1, 1, -3), vec3(1, 1, 1), &along_a, &along_b);
    assert_true(along_a == 0.25f && along_b == 0.75f);
    segments_nearest(vec3(0, 0, 0), vec3(4, 0, 0), vec3(5, 1, 0), vec3(9, 1, 0), &along_a, &along_b);
    assert_true(along_a == 1 && along_b == 0);
    segments_nearest(vec3(0, 0, 0), vec3(4, 0, 0), vec3(3, 1, 0), vec3(3, 1, 0), &along_a, &along_b);
    assert_true(along_a == 0.75f && float_within(along_b, 0, 1));
    assert_true(segment_nearest(vec3(0, 0, 0), vec3(0, 8, 0), vec3(5, 1, 5)) == 0.125f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sweeps_stop_at_the_first_touch),
        cmocka_unit_test(sweeps_of_any_size_stop_at_the_first_touch),
        cmocka_unit_test(sweeps_of_a_hundred_kilometres_never_end_inside),
        cmocka_unit_test(rays_stop_at_the_surface),
        cmocka_unit_test(a_ray_from_the_surface_hits_only_when_it_heads_in),
        cmocka_unit_test(a_resting_shape_slides_and_lifts_freely_but_cannot_sink),
        cmocka_unit_test(shapes_in_the_same_place_start_inside),
        cmocka_unit_test(distances_agree_with_brute_force),
        cmocka_unit_test(triangles_agree_with_brute_force),
        cmocka_unit_test(segments_find_their_nearest_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
