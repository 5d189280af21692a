// Rays, sweeps, overlaps and contacts on random ground, against brute force.
#include "common/collide/convex.h"
#include "common/terrain/terrain_ray.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/terrain_plot.h"
#include "tests/support/test.h"

#include <float.h>

enum {
    ROUNDS = 3000
};

// Every solid voxel as a box, or every triangle of unedited smooth ground, around a point.
typedef struct {
    float distance;
    bool struck;
    cast_hit hit;
} brute_answer;

static void brute_piece(const placed_shape *body, far_vec3 travel, const convex *piece,
                        brute_answer *answer) {
    convex mover = convex_of_shape(body);
    answer->distance = float_min(answer->distance, convex_distance(&mover, piece).distance);
    cast_hit hit;
    if (!vec3_is_zero(travel) && convex_cast(&mover, travel, piece, &hit) &&
        (!answer->struck || hit.fraction < answer->hit.fraction)) {
        answer->struck = true;
        answer->hit = hit;
    }
}

static far_vec3 surface_point(const plot *place, float x, float z, far_vec3 frame) {
    far_position at = plot_point(place, vec3(x, 0, z));
    ground_sample sample;
    assert_true(terrain_ground_at(place->unedited_view, &at, &sample));
    return vec3_sub(vec3(x, (float)sample.height, z), frame);
}

static brute_answer brute_force(const plot *place, plot_kind kind, far_vec3 at, const placed_shape *body,
                                far_vec3 travel) {
    brute_answer answer = {FLT_MAX};
    far_vec3 reach = vec3_add(shape_reach(&body->form, &body->axes), vec3(0.1f, 0.1f, 0.1f));
    far_vec3 low = vec3_sub(vec3_min(at, vec3_add(at, travel)), reach);
    far_vec3 high = vec3_add(vec3_max(at, vec3_add(at, travel)), reach);
    float step = kind == PLOT_ROUGH_MAP ? 0.75f : kind == PLOT_WIDE_MAP ? 5 : 1;
    for (int i = float_floor(low.x / step); i <= float_floor(high.x / step); i++) {
        for (int j = float_floor(low.z / step); j <= float_floor(high.z / step); j++) {
            float x = (float)i * step;
            float z = (float)j * step;
            if (kind == PLOT_EMPTY || kind == PLOT_VOXEL) {
                for (int y = float_floor(low.y); y <= float_floor(high.y); y++) {
                    placed_shape cube = plot_upright(shape_box(vec3(0.5f, 0.5f, 0.5f)));
                    far_vec3 centre = vec3(x + 0.5f, (float)y + 0.5f, z + 0.5f);
                    cube.centre = vec3_sub(centre, at);
                    if (plot_is_solid(place, centre)) {
                        brute_piece(body, travel, &(convex){&cube}, &answer);
                    }
                }
                continue;
            }
            convex piece = convex_of_triangle(surface_point(place, x, z, at),
                                              surface_point(place, x + step, z + step, at),
                                              surface_point(place, x + step, z, at));
            brute_piece(body, travel, &piece, &answer);
            piece.corners[2] = surface_point(place, x, z + step, at);
            brute_piece(body, travel, &piece, &answer);
        }
    }
    return answer;
}

// On the lattice, so that the terrain and the brute force see the same point.
static far_vec3 random_point(const plot *place, rng *random) {
    far_position origin = plot_point(place, vec3(0, 0, 0));
    far_position at = plot_point(place, vec3_mul(random_vector(random, 1), vec3(8, 3.5f, 8)));
    return position_offset(&origin, &at);
}

// Brute force knows voxels and triangles, but not one cut by the other.
static plot plot_for_brute_force(plot_kind kind) {
    plot place = plot_of(kind, NULL);
    plot_scatter(&place, kind, kind == PLOT_EMPTY || kind == PLOT_VOXEL ? 150 : 0);
    return place;
}

TEST(sweeps_and_overlaps_agree_with_brute_force) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_for_brute_force(kind);
        rng random = {kind};
        int hits = 0;
        for (int round = 0; round < 1000; round++) {
            placed_shape body = plot_random_shape(&random, 1.2f);
            far_vec3 at = random_point(&place, &random);
            far_vec3 travel = random_vector(&random, round % 8 ? 2.5f : 6);
            far_position frame = plot_point(&place, at);
            brute_answer wanted = brute_force(&place, kind, at, &body, travel);
            bool inside = plot_is_solid(&place, at) || wanted.distance == 0;
            cast_hit hit;
            bool struck = terrain_cast_shape(place.view, &frame, &body, travel, &hit);
            assert_int_equal(terrain_overlaps(place.view, &frame, &body), inside);
            assert_int_equal(struck, inside || wanted.struck);
            assert_int_equal(struck && hit.started_inside, inside);
            if (struck && !inside) {
                hits++;
                float closing = -vec3_dot(travel, hit.normal);
                assert_true(closing > 0);
                assert_near(hit.fraction * closing, wanted.hit.fraction * closing, 2 * CAST_TOLERANCE);
                assert_true(hit.material != MATERIAL_AIR && hit.material != PLOT_WATER);
            }
        }
        assert_true(hits > 50);
        plot_free(&place);
    }
}

static float deepest_of(const manifold *touches, uint32_t count) {
    float deepest = FLT_MAX;
    for (uint32_t i = 0; i < count; i++) {
        assert_in_range(touches[i].count, 1, MANIFOLD_MAX_POINTS);
        assert_near(vec3_length(touches[i].normal), 1, 1e-5);
        assert_true(touches[i].material != MATERIAL_AIR && touches[i].material != PLOT_WATER);
        for (uint32_t k = 0; k < touches[i].count; k++) {
            deepest = float_min(deepest, touches[i].points[k].separation);
        }
    }
    return deepest;
}

// Sweeps a random shape into the ground, and leaves `at` `depth` metres past the hit along its normal.
static bool land(const plot *place, rng *random, float depth, placed_shape *body, far_vec3 *at,
                 cast_hit *hit) {
    *body = plot_random_shape(random, 1.5f);
    far_position origin = plot_point(place, vec3(0, 0, 0));
    far_position frame = plot_point(place, random_point(place, random));
    far_vec3 travel = random_vector(random, 4);
    if (!terrain_cast_shape(place->view, &frame, body, travel, hit) || hit->started_inside) {
        return false;
    }
    frame = position_moved(frame, vec3_add_scaled(vec3_scale(travel, hit->fraction), hit->normal, -depth));
    *at = position_offset(&origin, &frame);
    return true;
}

TEST(the_nearest_contact_is_at_the_true_distance) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_for_brute_force(kind);
        rng random = {100 + kind};
        int checked = 0;
        int grazes = 0;
        for (int round = 0; round < ROUNDS; round++) {
            placed_shape body;
            far_vec3 at;
            cast_hit hit;
            if (!land(&place, &random, -0.005f, &body, &at, &hit)) {
                continue;
            }
            float distance = brute_force(&place, kind, at, &body, vec3(0, 0, 0)).distance;
            far_position frame = plot_point(&place, at);
            manifold touches[TERRAIN_MAX_MANIFOLDS];
            float deepest = deepest_of(touches, terrain_collide(place.view, &frame, &body, 0.02f, touches));
            // A box that would only graze an edge is let past it.
            bool grazing = body.form.type == SHAPE_BOX && deepest == FLT_MAX;
            grazes += grazing;
            if (distance > 0 && !grazing) {
                checked++;
                assert_near(deepest, distance, body.form.type == SHAPE_BOX ? 0.004 : 0.0003);
            }
        }
        assert_true(checked > 100 && grazes * 200 < checked);
        plot_free(&place);
    }
}

TEST(a_shallow_overlap_is_found_and_never_reported_as_deep) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_scatter(&place, kind, 80);
        rng random = {200 + kind};
        int checked = 0;
        for (int round = 0; round < ROUNDS; round++) {
            placed_shape body;
            far_vec3 at;
            cast_hit hit;
            const float depth = 0.006f;
            if (!land(&place, &random, depth, &body, &at, &hit)) {
                continue;
            }
            far_position frame = plot_point(&place, at);
            manifold touches[TERRAIN_MAX_MANIFOLDS];
            float deepest = deepest_of(touches, terrain_collide(place.view, &frame, &body, 0.02f, touches));
            placed_shape smaller = body;
            smaller.form = shape_shrunk(&body.form, 0.003f);
            assert_true(deepest > -depth * 1.5f);
            if (terrain_overlaps(place.view, &frame, &smaller)) {
                checked++;
                assert_true(deepest < -0.001f);
            }
        }
        assert_true(checked > 100);
        plot_free(&place);
    }
}

TEST(rays_stop_where_solid_ground_begins) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_scatter(&place, kind, 80);
        rng random = {300 + kind};
        int hits = 0;
        for (int round = 0; round < 500; round++) {
            far_vec3 at = random_point(&place, &random);
            far_vec3 travel = random_vector(&random, 14);
            far_position frame = plot_point(&place, at);
            cast_hit hit = {.fraction = 1};
            bool struck = terrain_cast_ray(place.view, &frame, travel, &hit);
            assert_int_equal(struck && hit.started_inside, plot_is_solid(&place, at));
            if (struck && hit.started_inside) {
                continue;
            }
            for (int step = 0; step < 100; step++) {
                assert_false(
                    plot_is_solid(&place, vec3_add_scaled(at, travel, hit.fraction * (float)step / 100)));
            }
            if (struck) {
                hits++;
                far_vec3 point = vec3_add(at, hit.point);
                assert_true(plot_is_solid(&place, vec3_add_scaled(point, hit.normal, -2e-5f)));
                assert_false(plot_is_solid(&place, vec3_add_scaled(point, hit.normal, 2e-5f)));
                assert_true(vec3_dot(hit.normal, travel) < 0);
                assert_true(hit.material != MATERIAL_AIR && hit.material != PLOT_WATER);
            }
        }
        assert_true(hits > 50);
        plot_free(&place);
    }
}

// Rays never look at faces, so this finds a face that is missing, or one that should not be there.
TEST(holes_in_smooth_ground_have_every_wall_and_no_more) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        plot_scatter(&place, 50 + kind, 120);
        rng random = {400 + kind};
        placed_shape ball = plot_upright(shape_sphere(0.005f));
        for (int round = 0; round < ROUNDS; round++) {
            far_position frame = plot_point(&place, random_point(&place, &random));
            far_vec3 travel = random_vector(&random, 5);
            cast_hit by_ray = {.fraction = 1};
            cast_hit by_ball = {.fraction = 1};
            bool ray_struck = terrain_cast_ray(place.view, &frame, travel, &by_ray);
            bool ball_struck = terrain_cast_shape(place.view, &frame, &ball, travel, &by_ball);
            assert_true(ball_struck >= ray_struck && by_ball.fraction <= by_ray.fraction);
            if (ball_struck && !by_ball.started_inside) {
                // There is ground at the point: a ray from the ball finds it, just beside it if not straight
                // on.
                far_position centre = position_moved(frame, vec3_scale(travel, by_ball.fraction));
                bool found = false;
                for (int attempt = 0; !found && attempt < 100; attempt++) {
                    far_vec3 aim = vec3_add_scaled(random_vector(&random, 0.002f), by_ball.normal, -0.008f);
                    found = terrain_cast_ray(place.view, &centre, aim, &by_ray) && !by_ray.started_inside;
                }
                assert_true(found);
            }
        }
        plot_free(&place);
    }
}

static uint64_t mix_vec3(uint64_t hash, far_vec3 v) {
    return mix_in(mix_in(mix_in(hash, float_bits(v.x)), float_bits(v.y)), float_bits(v.z));
}

static uint64_t mix_hit(uint64_t hash, const cast_hit *hit) {
    hash = mix_in(mix_in(mix_in(hash, float_bits(hit->fraction)), hit->material), hit->started_inside);
    return mix_vec3(mix_vec3(hash, hit->point), hit->normal);
}

// Of every bit of every kind of answer.
static uint64_t hash_of_answers(const plot *place) {
    rng random = {1};
    uint64_t hash = terrain_edits_digest(place->ground);
    for (int round = 0; round < 200; round++) {
        placed_shape body = plot_random_shape(&random, 2);
        far_position frame = plot_point(place, random_point(place, &random));
        far_vec3 travel = random_vector(&random, round % 4 ? 3 : 300);
        manifold touches[TERRAIN_MAX_MANIFOLDS];
        uint32_t count = terrain_collide(place->view, &frame, &body, 0.02f, touches);
        for (uint32_t i = 0; i < count; i++) {
            hash = mix_vec3(mix_in(hash, touches[i].material), touches[i].normal);
            for (uint32_t k = 0; k < touches[i].count; k++) {
                hash = mix_vec3(mix_in(hash, float_bits(touches[i].points[k].separation)),
                                touches[i].points[k].point);
            }
        }
        cast_hit hit;
        hash = terrain_cast_ray(place->view, &frame, travel, &hit) ? mix_hit(hash, &hit) : hash;
        hash = terrain_cast_shape(place->view, &frame, &body, travel, &hit) ? mix_hit(hash, &hit) : hash;
        far_position lifted = frame;
        terrain_lift_to_surface(place->view, &lifted);
        hash = mix_vec3(hash, position_offset(&frame, &lifted));
    }
    return hash;
}

TEST(moving_the_origin_changes_no_bit_of_any_answer) {
    static const int64_t origins[][3] = {{0, 0, 0},
                                         {1, -1, 31},
                                         {31000, 2047, -2049},
                                         {1000000000000001, -7, 13},
                                         {METRE_LIMIT - 999, 999 - METRE_LIMIT, 5}};
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        uint64_t first = 0;
        for (size_t i = 0; i < COUNT_OF(origins); i++) {
            plot place = plot_of(kind, origins[i]);
            plot_scatter(&place, kind, 60);
            uint64_t hash = hash_of_answers(&place);
            first = i == 0 ? hash : first;
            assert_int_equal(hash, first);
            plot_free(&place);
        }
    }
}

TEST(what_a_view_has_cached_changes_no_answer_and_is_bounded) {
    for (plot_kind kind = PLOT_HILLS; kind <= PLOT_VOXEL; kind++) {
        plot place = plot_of(kind, NULL);
        (void)hash_of_answers(&place);
        plot_scatter(&place, 3, 60);
        uint64_t warm = hash_of_answers(&place);
        uint64_t bytes = memory_usage_now().live_bytes;
        for (int64_t i = 0; i < 40000; i++) {
            (void)terrain_voxel(place.view, (int64_t[3]){i * 8, -200, -i});
        }
        assert_int_equal(memory_usage_now().live_bytes, bytes);
        assert_int_equal(hash_of_answers(&place), warm);
        terrain_view_destroy(place.view);
        place.view = terrain_view_create(place.ground);
        assert_int_equal(hash_of_answers(&place), warm);
        plot_free(&place);
    }
}

TEST(rays_cast_together_hit_what_each_hits_alone) {
    rng random = {11};
    for (int trial = 0; trial < 2 * PLOT_KINDS; trial++) {
        plot place = plot_of((plot_kind)(trial / 2), NULL);
        plot_scatter(&place, 3, trial % 2 ? 12 : 0);
        for (int round = 0; round < ROUNDS / 4; round++) {
            const far_position frame = plot_point(&place, random_vector(&random, 6));
            far_vec3 starts[4];
            far_vec3 travels[4];
            for (int i = 0; i < 4; i++) {
                const far_position start = position_moved(frame, random_vector(&random, 3));
                starts[i] = position_offset(&frame, &start);
                travels[i] = random_vector(&random, 4);
            }
            cast_hit hits[4];
            uint32_t met = terrain_cast_rays(place.view, &frame, starts, travels, 4, hits);
            for (int i = 0; i < 4; i++) {
                const far_position start = position_moved(frame, starts[i]);
                cast_hit alone;
                assert_int_equal(met >> i & 1, terrain_cast_ray(place.view, &start, travels[i], &alone));
                if (met >> i & 1) {
                    assert_int_equal(hits[i].started_inside, alone.started_inside);
                    assert_int_equal(hits[i].material, alone.material);
                    assert_near(hits[i].fraction, alone.fraction, 1e-6);
                    assert_near(vec3_dot(hits[i].normal, alone.normal), 1, 1e-6);
                }
            }
        }
        plot_free(&place);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_cast_together_hit_what_each_hits_alone),
        cmocka_unit_test(sweeps_and_overlaps_agree_with_brute_force),
        cmocka_unit_test(the_nearest_contact_is_at_the_true_distance),
        cmocka_unit_test(a_shallow_overlap_is_found_and_never_reported_as_deep),
        cmocka_unit_test(rays_stop_where_solid_ground_begins),
        cmocka_unit_test(holes_in_smooth_ground_have_every_wall_and_no_more),
        cmocka_unit_test(moving_the_origin_changes_no_bit_of_any_answer),
        cmocka_unit_test(what_a_view_has_cached_changes_no_answer_and_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
