// Static bodies that adjoin are one surface.
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <math.h>

#define PI 3.14159265358979

static entity_def slick(entity_def def) {
    def.body.friction = def.body.rolling_resistance = def.body.linear_damping = def.body.angular_damping = 0;
    return def;
}

static far_id fix_turned(world *sim, shape form, far_vec3 at, far_quat rotation) {
    entity_def def = sandbox_body(sim, form, (double)at.x, (double)at.y, (double)at.z);
    def.body.motion = MOTION_STATIC;
    def.state.rotation = rotation;
    return sandbox_spawn(sim, def);
}

// A strip that runs along X and bends about Z, made of facets whose tops meet.
typedef struct {
    int facets;
    float facet_length, half_width, thickness, bend;
    far_quat rotation; // of the whole scene
} strip;

// Cuts [0, length] at random, and returns the ends of the parts.
static int cut_at_random(rng *random, float length, int most, float ends[16]) {
    int parts =
        random ? (int)fmaxf(1, fminf((float)most, length / 0.03f) * random_between(random, 0.3f, 1)) : 1;
    for (int i = 0; i <= parts; i++) {
        float shift = i > 0 && i < parts ? random_between(random, -0.3f, 0.3f) : 0;
        ends[i] = length * ((float)i + shift) / (float)parts;
    }
    return parts;
}

// With no `random`, each facet is one box. Pieces abut, overlap, or are a rounding error apart.
static void build_strip(world *sim, const strip *plan, rng *random) {
    far_vec3 start = vec3(-plan->facet_length / 2, 0, 0);
    for (int facet = 0; facet < plan->facets; facet++) {
        far_quat turn = turn_about(vec3(0, 0, 1), (double)plan->bend * facet);
        float xs[16];
        float zs[16];
        int along = cut_at_random(random, plan->facet_length, plan->facets > 1 ? 3 : 15, xs);
        int across = cut_at_random(random, 2 * plan->half_width, plan->facets > 1 ? 4 : 9, zs);
        for (int i = 0; i < along * across; i++) {
            int x = i / across;
            int z = i % across;
            const float slacks[] = {0, 0, -1e-5f, 0.2f * (xs[x + 1] - xs[x])};
            float end = xs[x + 1] + (x + 1 < along ? slacks[(int)random_between(random, 0, 3.99f)] : 0);
            far_vec3 half = vec3((end - xs[x]) / 2, plan->thickness / 2, (zs[z + 1] - zs[z]) / 2);
            far_vec3 local = vec3(xs[x] + half.x, -half.y, zs[z] + half.z - plan->half_width);
            (void)fix_turned(sim, shape_box(half),
                             quat_rotate(plan->rotation, vec3_add(start, quat_rotate(turn, local))),
                             quat_mul(plan->rotation, turn));
        }
        start = vec3_add(start, quat_rotate(turn, vec3(plan->facet_length, 0, 0)));
    }
}

static float height_of(shape form, far_quat rotation) {
    basis axes = basis_of(rotation);
    return shape_reach(&form, &axes).y;
}

typedef struct {
    strip plan;
    shape form;
    far_quat rotation;
    far_vec3 from, velocity, spin;
    float friction, restitution;
    bool weightless, tumbles;
    int ticks;
} run_def;

static run_def random_run(rng *random) {
    run_def run = {.form = random_body_shape(random), .ticks = 24, .plan.rotation = QUAT_IDENTITY};
    float size = 2 * shape_outer_radius(&run.form);
    float speed = random_scale(random, 1, 30) * fminf(sqrtf(size), 3);
    float path = speed * (float)run.ticks / 60;
    bool curved = random_between(random, 0, 1) < 0.4f;
    run.weightless = !curved && random_between(random, 0, 1) < 0.3f;
    run.tumbles = run.form.type != SHAPE_SPHERE && (curved || random_between(random, 0, 1) < 0.5f);
    run.plan.facets = curved ? 12 : 1;
    run.plan.facet_length = curved ? fmaxf((path + size) / 8, 0.02f) : 2.6f * (path + size);
    run.plan.half_width = path + 1.5f * size;
    run.plan.thickness = fmaxf(random_scale(random, 0.05f, 2) * size, 0.01f);
    run.plan.bend = curved ? random_between(random, -0.06f, 0.12f) : 0;
    run.plan.rotation = run.weightless ? random_rotation(random)
                                       : turn_about(vec3(0, 1, 0), (double)random_between(random, 0, 6));
    // It lies on its broadest side.
    far_vec3 half = run.form.half_extents;
    run.rotation = half.y <= fminf(half.x, half.z)
                       ? QUAT_IDENTITY
                       : turn_about(half.x < half.z ? vec3(0, 0, 1) : vec3(1, 0, 0), PI / 2);
    run.rotation = quat_mul(turn_about(vec3(0, 1, 0), (double)random_between(random, 0, 6)), run.rotation);
    bool falls = run.weightless || random_between(random, 0, 1) < 0.5f;
    if (run.tumbles && falls && !curved) {
        run.rotation = random_rotation(random);
        run.spin = random_vector(random, 6);
    }
    run.velocity = vec3(speed, falls ? -random_scale(random, 0.02f, 0.7f) * speed : 0,
                        random_between(random, -0.4f, 0.4f) * speed);
    run.from =
        vec3(0, height_of(run.form, run.rotation) - run.velocity.y * random_between(random, 0, 0.1f), 0);
    if (curved) {
        run.from.y += fmaxf(run.plan.bend, 0) * size * (run.tumbles ? 2.5f : 0.3f);
    }
    run.restitution = falls && random_between(random, 0, 1) < 0.5f ? 0.5f : 0;
    run.friction = !curved && !run.tumbles && random_between(random, 0, 1) < 0.4f ? 0.1f : 0;
    return run;
}

// In the strip's own frame.
static body_state run_on_strip(const run_def *run, rng *cuts, far_vec3 *place) {
    world *sim = sandbox_create((sandbox_def){.weightless = run->weightless, .sleepless = true});
    build_strip(sim, &run->plan, cuts);
    far_quat rotation = run->plan.rotation;
    far_vec3 from = quat_rotate(rotation, run->from);
    entity_def def = slick(sandbox_body(sim, run->form, (double)from.x, (double)from.y, (double)from.z));
    def.body.friction = run->friction;
    def.body.restitution = run->restitution;
    def.state.rotation = quat_normalize(quat_mul(rotation, run->rotation));
    def.state.velocity = quat_rotate(rotation, run->velocity);
    def.state.angular_velocity = run->spin;
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, run->ticks);
    body_state state = sandbox_state(sim, id);
    state.velocity = quat_rotate(quat_inverse(rotation), state.velocity);
    *place = quat_rotate(quat_inverse(rotation), dvec3_rounded(sandbox_place(sim, id)));
    world_destroy(sim);
    return state;
}

// A tumble is chaotic, so there the test is that the surface gives no push along itself.
TEST(a_surface_cut_into_adjoining_pieces_acts_as_the_whole_one_does) {
    int failures = 0;
    FOR_SEEDS(seed, 600) {
        rng random = {seed};
        const run_def run = random_run(&random);
        far_vec3 whole_place;
        far_vec3 cut_place;
        far_vec3 whole = run_on_strip(&run, NULL, &whole_place).velocity;
        far_vec3 cut = run_on_strip(&run, &random, &cut_place).velocity;
        far_vec3 error = vec3_sub(cut, whole);
        if (run.tumbles) {
            error = vec3(run.plan.facets > 1 ? 0 : cut.x - run.velocity.x, 0, cut.z - run.velocity.z);
        }
        float allowed = 0.02f + 0.01f * vec3_length(run.velocity);
        bool fell = run.plan.facets == 1 && cut_place.y < 0;
        if (vec3_length(error) > allowed || fell) {
            print_error("seed %d: a %s at %g m/s, bend %g, is off by %g, %g, %g m/s at height %g\n",
                        (int)seed, shape_text(&run.form), (double)vec3_length(run.velocity),
                        (double)run.plan.bend, (double)error.x, (double)error.y, (double)error.z,
                        (double)cut_place.y);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

TEST(level_tiles_give_a_tumbling_box_no_push_along_them) {
    int failures = 0;
    FOR_SEEDS(seed, 400) {
        rng random = {seed};
        const uint32_t rate = seed % 3 ? 30 : 60;
        world *sim = sandbox_create((sandbox_def){.tick_rate = rate});
        for (int tile = 0; tile < 19 * 7; tile++) {
            int row = tile / 19;
            (void)sandbox_fix(sim, UNIT_BOX, tile % 19 - 1, -0.5, row - 1);
        }
        float size = random_scale(&random, 0.02f, 0.4f);
        far_vec3 from = vec3_add(vec3(0.5f, 2 * size + 0.5f, 0.5f), random_vector(&random, 0.5f));
        entity_def def = slick(sandbox_body(sim, shape_box(vec3(size, size / 2, size)), (double)from.x,
                                            (double)from.y, (double)from.z));
        def.body.restitution = seed % 2 ? random_between(&random, 0, 0.9f) : 0;
        def.state.rotation = random_rotation(&random);
        def.state.velocity = vec3(5, 0, 1);
        far_id id = sandbox_spawn(sim, def);
        sandbox_run(sim, 3 * (int)rate);
        far_vec3 error = vec3_sub(sandbox_state(sim, id).velocity, def.state.velocity);
        if (hypotf(error.x, error.z) > 0.002f) {
            print_error("seed %d is off by %g, %g m/s\n", (int)seed, (double)error.x, (double)error.z);
            failures++;
        }
        world_destroy(sim);
    }
    assert_int_equal(failures, 0);
}

// Slides a frictionless body along X from x = -3, on a surface at y = 0, and returns the speed that it keeps.
static double speed_after_sliding(world *sim, shape form, float speed) {
    entity_def def = slick(sandbox_body(sim, form, -3, (double)height_of(form, QUAT_IDENTITY), 0));
    def.state.velocity = vec3(speed, 0, 0);
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, (int)(6 * 60 / speed));
    double kept = (double)(sandbox_state(sim, id).velocity.x / speed);
    sandbox_remove(sim, id);
    return kept;
}

static void check_no_seam(world *sim) {
    const shape forms[] = {shape_sphere(0.2f), shape_box(vec3(0.3f, 0.1f, 0.2f)),
                           shape_box(vec3(0.02f, 0.01f, 0.02f))};
    const float speeds[] = {1.3f, 7, 31};
    for (size_t i = 0; i < 9; i++) {
        assert_near(speed_after_sliding(sim, forms[i % 3], speeds[i / 3]), 1, 0.002);
    }
    world_destroy(sim);
}

TEST(a_static_body_that_is_flush_with_the_ground_has_no_seam) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    (void)sandbox_fix(sim, UNIT_BOX, 0, -0.5, 0);
    check_no_seam(sim);
    sim = sandbox_create((sandbox_def){0});
    sandbox_fill(sim, (metre_box){{-6, -1, -2}, {-2, -1, 1}}, 1);
    sandbox_fill(sim, (metre_box){{1, -1, -2}, {6, -1, 1}}, 1);
    (void)sandbox_fix(sim, shape_box(vec3(1, 0.5f, 2)), 0, -0.5, 0);
    check_no_seam(sim);
}

TEST(kinematic_pieces_that_stand_still_or_move_together_have_no_seam) {
    for (int moving = 0; moving < 2; moving++) {
        world *sim = sandbox_create((sandbox_def){0});
        for (int x = -4; x < 6; x++) {
            entity_def def = sandbox_body(sim, shape_box(vec3(0.5f, 0.5f, 30)), x, -0.5, 0);
            def.body.motion = MOTION_KINEMATIC;
            def.state.velocity = vec3(0, 0, (float)moving);
            (void)sandbox_spawn(sim, def);
        }
        check_no_seam(sim);
    }
}

TEST(capsules_end_to_end_are_one_rail) {
    world *sim = sandbox_create((sandbox_def){0});
    for (int i = 0; i < 40; i++) {
        int x = i / 2;
        (void)fix_turned(sim, shape_capsule(0.05f, 0.25f),
                         vec3(0.5f * (float)x - 4, -0.05f, i % 2 ? 0.1f : -0.1f),
                         turn_about(vec3(0, 0, 1), PI / 2));
    }
    const float speeds[] = {1.3f, 7, 31};
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        assert_near(speed_after_sliding(sim, shape_box(vec3(0.3f, 0.1f, 0.2f)), speeds[i]), 1, 0.002);
        assert_near(speed_after_sliding(sim, shape_sphere(0.2f), speeds[i]), 1, 0.002);
    }
    world_destroy(sim);
}

TEST(a_loop_of_turned_boxes_takes_only_what_its_bends_do) {
    const int segments = 72;
    const double bend = 2 * PI / segments;
    for (int speed = 3; speed < 40; speed += 9) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        for (int i = 0; i < segments; i++) {
            far_quat turn = turn_about(vec3(0, 0, 1), bend * i);
            (void)fix_turned(sim, shape_box(vec3(0.3f, 0.1f, 1)), quat_rotate(turn, vec3(0, -5.1f, 0)), turn);
        }
        entity_def def = slick(sandbox_body(sim, shape_sphere(0.5f), 0, -4.5, 0));
        def.state.velocity = vec3((float)speed, 0, 0);
        far_id ball = sandbox_spawn(sim, def);
        sandbox_run(sim, 14 * 60 / speed);
        dvec3 at = sandbox_place(sim, ball);
        double turned = PI - atan2(at.x, at.y);
        assert_near(sandbox_speed(sim, ball) / speed, pow(cos(bend), turned / bend), 0.04);
        assert_near(dvec3_length(at), 4.5, 0.02);
        world_destroy(sim);
    }
}

TEST(a_fast_box_does_not_catch_in_a_finely_cut_loop) {
    int failures = 0;
    FOR_SEEDS(seed, 120) {
        rng random = {seed};
        const int segments = seed % 2 ? 256 : 128;
        const double bend = 2 * PI / segments;
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        for (int i = 0; i < segments; i++) {
            far_quat turn = turn_about(vec3(0, 0, 1), bend * i);
            (void)fix_turned(sim, shape_box(vec3(10 * (float)tan(bend / 2), 0.2f, 3)),
                             quat_rotate(turn, vec3(0, -10.2f, 0)), turn);
        }
        far_vec3 half = seed % 4 < 2 ? vec3(0.2f, 0.2f, 0.2f) : vec3(0.4f, 0.07f, 0.2f);
        half = vec3_scale(half, seed % 3 ? 1 : 0.15f);
        float speed = random_between(&random, 25, 100);
        entity_def def =
            slick(sandbox_body(sim, shape_box(half), 0, (double)(half.y + half.x * half.x / 20 - 10), 0));
        def.state.velocity = vec3(speed, 0, 0);
        def.state.angular_velocity = vec3(0, 0, speed / 10);
        far_id box = sandbox_spawn(sim, def);
        sandbox_run(sim, 60);
        double kept = sandbox_speed(sim, box) / (double)speed;
        if (kept < 0.6) {
            print_error("seed %d keeps %g of %g m/s\n", (int)seed, kept, (double)speed);
            failures++;
        }
        world_destroy(sim);
    }
    assert_int_equal(failures, 0);
}

TEST(a_crack_is_crossed_but_a_step_or_a_gap_is_felt) {
    const shape crate = shape_box(vec3(0.3f, 0.1f, 0.2f));
    const struct {
        double gap, step;
        bool felt;
    } joins[] = {{0.003, 0, false}, {0, 0.02, true}, {0.9, 0, true}};
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        world *sim = sandbox_create((sandbox_def){0});
        (void)sandbox_fix(sim, shape_box(vec3(4, 1, 2)), -4, -1, 0);
        (void)sandbox_fix(sim, shape_box(vec3(4, 1, 2)), 4 + joins[i].gap, joins[i].step - 1, 0);
        assert_int_equal(speed_after_sliding(sim, crate, 2) < 0.99, joins[i].felt);
        assert_int_equal(speed_after_sliding(sim, shape_sphere(0.1f), 2) < 0.99, joins[i].felt);
        world_destroy(sim);
    }
}

TEST(a_neighbour_that_a_body_cannot_meet_buries_nothing) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    entity_def def = sandbox_body(sim, UNIT_BOX, -1, 0, 0);
    def.body.motion = MOTION_STATIC;
    def.body.layer = 2;
    (void)sandbox_spawn(sim, def);
    (void)sandbox_fix(sim, UNIT_BOX, 0, 0, 0);
    def = sandbox_body(sim, shape_sphere(0.1f), -3, 0, 0);
    def.body.mask = 1;
    def.state.velocity = vec3(5, 0, 0);
    far_id ball = sandbox_spawn(sim, def);
    sandbox_run(sim, 60);
    assert_near(sandbox_place(sim, ball).x, -0.6, 0.01);
    world_destroy(sim);
}

// Either piece may be the one whose contact bears the load.
TEST(a_body_touches_each_piece_under_it_and_falls_when_one_goes) {
    for (int i = 0; i < 4; i++) {
        world *sim = sandbox_create((sandbox_def){.sleepless = i % 2});
        const far_id tiles[] = {sandbox_fix(sim, UNIT_BOX, -0.5, -0.5, 0),
                                sandbox_fix(sim, UNIT_BOX, 0.5, -0.5, 0)};
        far_id plank = sandbox_drop(sim, shape_box(vec3(0.4f, 0.05f, 0.2f)), i / 2 ? 0.2 : -0.2, 0.2, 0);
        size_t began = 0;
        for (int tick = 0; tick < 90; tick++) {
            sandbox_run(sim, 1);
            began += sandbox_count_events(sim, EVENT_CONTACT_BEGAN, plank);
        }
        assert_int_equal(began, 2);
        assert_int_equal(sandbox_is_asleep(sim, plank), i % 2 == 0);
        sandbox_remove(sim, tiles[i / 2]);
        sandbox_run(sim, 1);
        assert_true(fabsf(sandbox_state(sim, plank).angular_velocity.z) > 0.1f);
        world_destroy(sim);
    }
}

TEST(bodies_on_tiles_go_on_from_a_save_to_the_same_bits) {
    world *sim = sandbox_create((sandbox_def){0});
    for (int tile = 0; tile < 100; tile++) {
        int row = tile / 10;
        (void)sandbox_fix(sim, UNIT_BOX, tile % 10, -0.5, row);
    }
    for (int i = 0; i < 12; i++) {
        far_id id = sandbox_drop(sim, sandbox_shape(i, 0.3f), 1.5 + i % 4 * 2, 0.4, 2.5 + i % 3 * 2);
        sandbox_set_velocity(sim, id, vec3(0.1f * (float)i, 0, 0));
    }
    for (int round = 0; round < 12; round++) {
        byte_writer save = sandbox_save(sim);
        world *restored = sandbox_restore(world_get_settings(sim), &save, NULL);
        sandbox_run(sim, 7);
        sandbox_run(restored, 7);
        assert_int_equal(world_hash(restored), world_hash(sim));
        world_destroy(restored);
        writer_free(&save);
    }
    world_destroy(sim);
}

TEST(a_body_that_is_sunk_in_a_seam_comes_straight_out) {
    for (int i = 0; i < 3; i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        for (int tile = 0; tile < 4; tile++) {
            (void)sandbox_fix(sim, UNIT_BOX, tile % 2 ? -0.5 : 0.5, -0.5, tile < 2 ? -0.5 : 0.5);
        }
        far_id id = sandbox_drop(sim, sandbox_shape(i, 0.05f), 0.01, -0.15, 0.02);
        sandbox_run(sim, 60);
        assert_near(sandbox_place(sim, id).y, 0.055, 0.01);
        assert_near(sandbox_place(sim, id).x, 0.01, 0.005);
        world_destroy(sim);
    }
}

// Whether the pieces that a fast body only passes are among its near pairs depends on the order of slots.
TEST(pieces_that_a_body_does_not_come_near_change_nothing) {
    FOR_SEEDS(seed, 200) {
        uint64_t hashes[4];
        for (size_t w = 0; w < COUNT_OF(hashes); w++) {
            world *sim = sandbox_create((sandbox_def){.tick_rate = 20, .options.slot_seed = w});
            rng random = {seed};
            entity_def def = sandbox_body(sim, sandbox_shape((int)seed, 0.05f), 0, 0, 0);
            def.state.velocity = random_vector(&random, 60);
            (void)sandbox_spawn(sim, def);
            for (int i = 0; i < 8; i++) {
                far_vec3 half = vec3_add(vec3(1, 1, 1), random_vector(&random, 0.8f));
                far_vec3 at = random_vector(&random, 1.5f);
                (void)fix_turned(sim, shape_box(half), at, random_rotation(&random));
            }
            sandbox_run(sim, 2);
            hashes[w] = world_hash(sim);
            world_destroy(sim);
            if (hashes[w] != hashes[0]) {
                fail_msg("seed %d differs in other slots", (int)seed);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_surface_cut_into_adjoining_pieces_acts_as_the_whole_one_does),
        cmocka_unit_test(level_tiles_give_a_tumbling_box_no_push_along_them),
        cmocka_unit_test(a_static_body_that_is_flush_with_the_ground_has_no_seam),
        cmocka_unit_test(kinematic_pieces_that_stand_still_or_move_together_have_no_seam),
        cmocka_unit_test(capsules_end_to_end_are_one_rail),
        cmocka_unit_test(a_loop_of_turned_boxes_takes_only_what_its_bends_do),
        cmocka_unit_test(a_fast_box_does_not_catch_in_a_finely_cut_loop),
        cmocka_unit_test(a_crack_is_crossed_but_a_step_or_a_gap_is_felt),
        cmocka_unit_test(a_neighbour_that_a_body_cannot_meet_buries_nothing),
        cmocka_unit_test(a_body_touches_each_piece_under_it_and_falls_when_one_goes),
        cmocka_unit_test(bodies_on_tiles_go_on_from_a_save_to_the_same_bits),
        cmocka_unit_test(a_body_that_is_sunk_in_a_seam_comes_straight_out),
        cmocka_unit_test(pieces_that_a_body_does_not_come_near_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
