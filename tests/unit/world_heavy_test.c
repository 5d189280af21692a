// Light bodies hold up heavy ones, and an ordinary heap pays little for that.
#include "common/dynamics/load_paths.h"
#include "common/dynamics/scene_save.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>

static far_id put(world *sim, shape form, dvec3 at, float kilograms) {
    entity_def def = sandbox_body(sim, form, at.x, at.y, at.z);
    def.body.density *= kilograms / body_def_mass(&def.body);
    return sandbox_spawn(sim, def);
}

// Returns how far it has sunk from `height` by the time that it sleeps, or infinity if it does not.
static double settle(world *sim, far_id id, double height) {
    for (int tick = 0; tick < 400 && !sandbox_is_asleep(sim, id); tick++) {
        sandbox_run(sim, 1);
    }
    double sunk = sandbox_is_asleep(sim, id) ? height - sandbox_place(sim, id).y : (double)INFINITY;
    world_destroy(sim);
    return fabs(sunk);
}

static double sink_of_tower(rng *random, float ratio, double drop) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    int levels = (int)random_between(random, 1, 5.99f);
    for (int level = 0; level < levels; level++) {
        (void)put(sim, UNIT_BOX, (dvec3){0, level + 0.5, 0}, 100);
    }
    dvec3 top = {(double)random_between(random, 0, 0.1f), levels + 0.5 + drop, 0};
    return settle(sim, put(sim, UNIT_BOX, top, 100 * ratio), levels + 0.5);
}

static double sink_of_crate(rng *random, float ratio, double drop) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    int levels = (int)random_between(random, 1, 2.99f);
    for (int level = 0; level < levels; level++) {
        for (int leg = 0; leg < 4; leg++) {
            dvec3 at = {leg & 1 ? 0.4 : -0.4, 0.1 + 0.2 * level, leg & 2 ? 0.4 : -0.4};
            (void)put(sim, shape_box(vec3(0.15f, 0.1f, 0.15f)), at, 500 / ratio);
        }
    }
    dvec3 top = dvec3_of(random_vector(random, 0.12f));
    top.y = 0.5 + 0.2 * levels + drop;
    return settle(sim, put(sim, shape_box(vec3(0.6f, 0.5f, 0.6f)), top, 2000), top.y - drop);
}

static double sink_of_sandwich(rng *random, float ratio, double drop) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    for (int level = 0; level < 3; level++) {
        dvec3 at = {(double)random_between(random, 0, 0.05f), level + 0.5, 0};
        (void)put(sim, UNIT_BOX, at, level > 0 && rng_unit(random) < 0.5f ? 50 * ratio : 100);
    }
    return settle(sim, put(sim, UNIT_BOX, (dvec3){0, 3.5 + drop, 0}, 50 * ratio), 3.5);
}

// One end lies on something that will not give way.
static double sink_of_beam(rng *random, float ratio, double drop) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    const shape pier = shape_box(vec3(0.2f, 0.2f, 0.5f));
    (void)(rng_unit(random) < 0.5f ? sandbox_fix(sim, pier, -1.5, 0.2, 0)
                                   : put(sim, pier, (dvec3){-1.5, 0.2, 0}, 1000));
    (void)put(sim, shape_box(vec3(0.2f, 0.2f, 0.2f)), (dvec3){1.5, 0.2, 0}, 300 / ratio);
    return settle(sim, put(sim, shape_box(vec3(2, 0.2f, 0.4f)), (dvec3){0, 0.6 + drop, 0}, 2000), 0.6);
}

// Ratios near the one at which contacts become burdened are the ones that might never come to rest.
TEST(a_stack_holds_and_sleeps_whatever_its_ratio_of_masses) {
    double (*const kinds[])(rng *, float, double) = {sink_of_tower, sink_of_crate, sink_of_sandwich,
                                                     sink_of_beam};
    FOR_SEEDS(seed, 400) {
        rng random = {seed};
        float ratio = random_scale(&random, 2, 120);
        double drop = seed % 2 ? 0 : (double)random_between(&random, 0, 0.15f);
        double sunk = kinds[seed / 2 % COUNT_OF(kinds)](&random, ratio, drop);
        if (sunk > 0.03) {
            fail_msg("seed %" PRIu64 ": at %.0f to 1 it sank %.3f m", seed, (double)ratio, sunk);
        }
    }
}

TEST(a_light_prop_holds_one_end_of_a_heavy_beam) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    const shape prop = shape_box(vec3(0.2f, 0.2f, 0.2f));
    (void)sandbox_fix(sim, prop, -1.5, 0.2, 0);
    (void)put(sim, prop, (dvec3){1.5, 0.2, 0}, 10);
    assert_near(settle(sim, put(sim, shape_box(vec3(2, 0.2f, 0.2f)), (dvec3){0, 0.6, 0}, 2000), 0.6), 0,
                0.002);
}

TEST(cobbles_stop_a_heavy_ball) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    for (int row = -4; row <= 4; row++) {
        for (int column = -4; column <= 4; column++) {
            (void)put(sim, shape_box(vec3(0.098f, 0.1f, 0.098f)), (dvec3){0.2 * row, 0.1, 0.2 * column}, 5);
        }
    }
    far_id ball = put(sim, shape_sphere(0.5f), (dvec3){0.01, 2.7, 0.02}, 1000);
    for (int tick = 0; tick < 120; tick++) {
        sandbox_run(sim, 1);
        assert_true(sandbox_place(sim, ball).y > 0.65);
    }
    assert_near(sandbox_place(sim, ball).y, 0.7, 0.02);
    world_destroy(sim);
}

TEST(a_very_heavy_ball_does_not_fling_the_pebbles_that_it_lands_on) {
    const struct {
        float radius, kilograms;
        double drop;
    } balls[] = {{1, 32000, 0.2}, {0.5f, 4000, 2}, {0.5f, 4000, 0.3}, {0.5f, 520, 2}};
    for (size_t i = 0; i < COUNT_OF(balls); i++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        const double resting = 0.1 + (double)balls[i].radius;
        far_id ball = put(sim, shape_sphere(balls[i].radius), (dvec3){0, resting + balls[i].drop, 0},
                          balls[i].kilograms);
        far_id last = 0;
        for (int row = -4; row <= 4; row++) {
            for (int column = -4; column <= 4; column++) {
                last = put(sim, shape_box(vec3(0.05f, 0.05f, 0.05f)),
                           (dvec3){0.11 * row, 0.05, 0.11 * column}, 1);
            }
        }
        sandbox_run(sim, 200);
        assert_near(sandbox_place(sim, ball).y, resting, 0.07);
        for (far_id pebble = ball + 1; pebble <= last; pebble++) {
            assert_true(dvec3_length(sandbox_place(sim, pebble)) < 1.5);
        }
        world_destroy(sim);
    }
}

TEST(most_contacts_in_a_heap_of_mixed_masses_get_one_pass) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
    for (int side = -1; side <= 1; side += 2) {
        (void)sandbox_fix(sim, shape_box(vec3(0.5f, 10, 4)), 3.5 * side, 10, 0);
        (void)sandbox_fix(sim, shape_box(vec3(4, 10, 0.5f)), 0, 10, 3.5 * side);
    }
    rng random = {1};
    for (int i = 0; i < 160; i++) {
        const float densities[] = {300, 1000, 7800};
        const int place[3] = {i % 4, i / 16, i / 4 % 4};
        dvec3 at = dvec3_of(random_vector(&random, 0.03f));
        entity_def def =
            sandbox_body(sim, sandbox_shape(i, random_scale(&random, 0.15f, 0.65f)),
                         at.x + 1.4 * place[0] - 2.1, 1 + 1.4 * place[1], at.z + 1.4 * place[2] - 2.1);
        def.body.density = densities[i / 3 % 3];
        (void)sandbox_spawn(sim, def);
    }
    sandbox_run(sim, 300);
    scene_copy copy = {0};
    scene_copy_take(&copy, world_scene(sim));
    size_t burdened = 0;
    for (size_t i = 0; i < copy.contacts.count; i++) {
        burdened += (copy.contacts.items[i].head.flags & CONTACT_BURDENED) != 0;
    }
    assert_in_range(burdened, 1, copy.contacts.count / 4);
    scene_copy_free(&copy);
    world_destroy(sim);
}

// A survey passes over all of the slab's contacts, so their number must not follow that of the pebbles.
TEST(a_slab_on_many_pebbles_surveys_them_once) {
    enum {
        PEBBLES = 500
    };
    static solver_body bodies[2 + PEBBLES];
    static contact_data data[PEBBLES];
    static contact items[PEBBLES];
    bodies[1] = (solver_body){.velocity = {0, -2, 0}, .inverse_mass = 1e-6f};
    for (uint32_t i = 0; i < PEBBLES; i++) {
        bodies[2 + i].inverse_mass = 1;
        data[i].normal = vec3_normalize_or(vec3(1e-4f * (float)i, 1, 0), vec3(0, 1, 0));
        items[i] = (contact){.data = &data[i], .body_a = 2 + i, .body_b = 1, .points = 1};
    }
    contact_array contacts = {.items = items, .count = PEBBLES};
    const step_timing timing = step_timing_of(60, vec3(0, -9.81f, 0), true);
    load_paths paths = {0};
    contact_graph graph = {0};
    load_paths_mark(&paths, &graph, &contacts, bodies, COUNT_OF(bodies), &timing, NULL);
    assert_int_equal(paths.fronts.count, 1);
    assert_near(paths.fronts.items[0].mass, PEBBLES, 0);
    load_paths_free(&paths);
    contact_graph_free(&graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_holds_and_sleeps_whatever_its_ratio_of_masses),
        cmocka_unit_test(a_light_prop_holds_one_end_of_a_heavy_beam),
        cmocka_unit_test(cobbles_stop_a_heavy_ball),
        cmocka_unit_test(a_very_heavy_ball_does_not_fling_the_pebbles_that_it_lands_on),
        cmocka_unit_test(most_contacts_in_a_heap_of_mixed_masses_get_one_pass),
        cmocka_unit_test(a_slab_on_many_pebbles_surveys_them_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
