// A moving body meets terrain where and when it touches it, and passes what it only comes close to.
#include "common/dynamics/kernels.h"
#include "tests/support/random_bodies.h"
#include "tests/support/terrain_plot.h"
#include "tests/support/test.h"

#define MARGIN 0.02f

enum {
    TRIALS = 150
};

typedef struct {
    placed_shape body;
    far_position frame;
    far_vec3 path;
    float tolerance;
} approach;

static plot cluttered_plot(uint64_t seed) {
    plot_kind kind = (plot_kind)(seed % PLOT_KINDS);
    plot place = plot_of(kind, NULL);
    plot_scatter(&place, seed, kind <= PLOT_FLAT_ASKEW || seed / PLOT_KINDS % 2 ? 80 : 0);
    return place;
}

// A shape that is about to move close by the ground, or into it. False when this try found no such place.
static bool random_approach(const plot *place, rng *random, approach *made) {
    shape form = random_body_shape(random);
    far_vec3 turn = random_vector(random, rng_below(random, 3) ? 2 : (float)rng_below(random, 2) / 100);
    made->body = (placed_shape){form, {0}, basis_of(quat_normalize((far_quat){turn.x, turn.y, turn.z, 1}))};
    made->tolerance = float_min(0.003f, shape_inner_radius(&form) / 4) + 1e-5f * shape_outer_radius(&form);
    float height = 6 + shape_outer_radius(&form);
    far_position start = plot_point(place, vec3_add(vec3(0, height, 0), random_vector(random, 5)));
    far_vec3 drop = vec3_add(vec3(0, -2 * height, 0), random_vector(random, 5));
    cast_hit hit;
    if (!terrain_cast_shape(place->view, &start, &made->body, drop, &hit) || hit.started_inside) {
        return false;
    }
    made->path = vec3_scale(random_direction(random), random_scale(random, 0.01f, TERRAIN_LOOK_AHEAD_METRES));
    far_vec3 clear = vec3_scale(hit.normal, random_scale(random, 0.001f, 0.1f));
    far_vec3 near = vec3_add_scaled(clear, drop, hit.fraction);
    made->frame = position_moved(start, vec3_add_scaled(near, made->path, -random_between(random, 0, 1)));
    return !terrain_overlaps(place->view, &made->frame, &made->body);
}

// How far past their planes the first `share` of the path takes the manifolds' points.
static float overshoot_of(const plot *place, const approach *move, float share) {
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    uint32_t count =
        terrain_collide_moving(place->view, &move->frame, &move->body, move->path, MARGIN, touches);
    float most = -1;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < touches[i].count; k++) {
            most = float_max(most, share * vec3_dot(touches[i].normal, move->path) -
                                       touches[i].points[k].separation);
        }
    }
    return most;
}

static bool hits_when_shrunk(const plot *place, const approach *move, float depth, cast_hit *hit) {
    placed_shape body = move->body;
    body.form = shape_shrunk(&body.form, depth);
    return terrain_cast_shape(place->view, &move->frame, &body, move->path, hit);
}

TEST(contacts_stop_a_path_exactly_where_a_sweep_does) {
    int hits = 0;
    int misses = 0;
    FOR_SEEDS(seed, 70) {
        plot place = cluttered_plot(seed);
        rng random = {seed};
        for (int trial = 0; trial < TRIALS; trial++) {
            approach move;
            cast_hit hit;
            if (!random_approach(&place, &random, &move)) {
                continue;
            }
            const char *fault = NULL;
            if (!hits_when_shrunk(&place, &move, -move.tolerance, &hit)) {
                misses++;
                fault =
                    overshoot_of(&place, &move, 1) > move.tolerance ? "is stopped by what it passes" : NULL;
            } else if (hits_when_shrunk(&place, &move, 2 * move.tolerance, &hit)) {
                hits++;
                fault = overshoot_of(&place, &move, hit.fraction) < 0 ? "is not stopped in time" : NULL;
            }
            if (fault) {
                fail_msg("seed %d, trial %d: a %s %s", (int)seed, trial, shape_text(&move.body.form), fault);
            }
        }
        plot_free(&place);
    }
    assert_true(hits > 0 && misses > 0);
}

TEST(the_number_of_lanes_changes_no_bit_of_a_contact) {
    const uint32_t widths[] = {1, 4, kernels_choose(SIMD_AUTO)->lanes};
    FOR_SEEDS(seed, 14) {
        plot place = cluttered_plot(seed);
        rng random = {seed};
        for (int trial = 0; trial < TRIALS; trial++) {
            approach move;
            if (!random_approach(&place, &random, &move)) {
                continue;
            }
            manifold touches[COUNT_OF(widths)][TERRAIN_MAX_MANIFOLDS];
            memset(touches, 0, sizeof touches);
            for (size_t i = 0; i < COUNT_OF(widths); i++) {
                terrain_view_set_lanes(place.view, widths[i]);
                (void)terrain_collide_moving(place.view, &move.frame, &move.body, move.path, MARGIN,
                                             touches[i]);
                assert_memory_equal(touches[i], touches[0], sizeof touches[0]);
            }
        }
        plot_free(&place);
    }
}

// The voxel's corner is at (1, 1, 1), and one of its edges runs from there along Z.
TEST(a_small_body_that_passes_a_corner_or_an_edge_is_not_deflected) {
    const far_vec3 outwards[] = {{0.57735f, 0.57735f, 0.57735f}, {0.70711f, 0.70711f, 0}, {0, 1, 0}};
    FOR_SEEDS(seed, 300) {
        rng random = {seed};
        world *sim =
            sandbox_create((sandbox_def){.weightless = true, .tick_rate = random_tick_rate(&random)});
        sandbox_fill(sim, (metre_box){{0, 0, 0}, {0, 0, 0}}, MATERIAL_STONE);
        far_vec3 outward = outwards[seed / 3 % 3];
        shape form = sandbox_shape((int)seed, 0.005f * (seed % 3 == 2 ? 2 : 1));
        float extent = vec3_dot(form.half_extents, outward) + form.radius;
        far_vec3 along = vec3_normalize_or(vec3_cross(outward, random_direction(&random)), vec3(0, 0, 1));
        float speed = random_scale(&random, 0.3f, 300);
        far_vec3 start = vec3_add_scaled(vec3_add_scaled(vec3(1, 1, 1), outward, extent + 0.008f), along,
                                         -speed * random_between(&random, 0.2f, 0.3f));
        far_id id = sandbox_drop(sim, form, (double)start.x, (double)start.y, (double)start.z);
        sandbox_set_velocity(sim, id, vec3_scale(along, speed));
        sandbox_run(sim, (int)world_get_settings(sim)->tick_rate / 2);
        float change = vec3_length(vec3_sub(sandbox_state(sim, id).velocity, vec3_scale(along, speed)));
        if (change > 1e-5f * speed) {
            fail_msg("seed %d: a %s at %g m/s was turned by %g m/s", (int)seed, shape_text(&form),
                     (double)speed, (double)change);
        }
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contacts_stop_a_path_exactly_where_a_sweep_does),
        cmocka_unit_test(the_number_of_lanes_changes_no_bit_of_a_contact),
        cmocka_unit_test(a_small_body_that_passes_a_corner_or_an_edge_is_not_deflected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
