// A blow passes from body to body as a series of collisions between two would pass it.
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>

enum {
    ROW_MAX = 40,
    RACK_BALLS = 16
};

#define BALL_RADIUS 0.0285

static entity_def bouncy(const world *sim, shape form, dvec3 at, float restitution) {
    entity_def def = sandbox_body(sim, form, at.x, at.y, at.z);
    def.body.restitution = restitution;
    def.body.friction = def.body.rolling_resistance = 0;
    return def;
}

// Equal bodies along X. The first `strikers` come from a little way off, and a wall may stand after the last.
typedef struct {
    int count, strikers;
    shape form;
    double length, gap, speed;
    float restitution;
    bool reversed, walled, on_floor;
    uint32_t tick_rate;
} row_def;

static void play_row(const row_def *row, double speeds[ROW_MAX]) {
    world *sim = sandbox_create((sandbox_def){.weightless = !row->on_floor, .tick_rate = row->tick_rate});
    double pitch = row->length + row->gap;
    double run_up = 0.021 + 0.11 * row->speed;
    far_id ids[ROW_MAX];
    for (int turn = 0; turn < row->count; turn++) {
        int i = row->reversed ? row->count - 1 - turn : turn;
        bool strikes = i < row->strikers;
        entity_def def =
            bouncy(sim, row->form, (dvec3){i * pitch - (strikes ? run_up : 0), 0, 0}, row->restitution);
        def.state.velocity.x = strikes ? (float)row->speed : 0;
        ids[i] = sandbox_spawn(sim, def);
    }
    if (row->walled) {
        (void)sandbox_fix(sim, shape_box(vec3(1, 40, 40)), row->count * pitch - row->length / 2 + 1, 0, 0);
    }
    if (row->on_floor) {
        (void)sandbox_fix(sim, shape_box(vec3(100, 1, 10)), 0, -1 - row->length / 2, 0);
    }
    double seconds = 0.3 + (run_up + 2 * (row->count + 1) * row->gap) / row->speed;
    sandbox_run(sim, (int)(seconds * world_get_settings(sim)->tick_rate) + 2 * row->count);
    for (int i = 0; i < row->count; i++) {
        speeds[i] = (double)sandbox_state(sim, ids[i]).velocity.x;
    }
    world_destroy(sim);
}

TEST(one_ball_of_a_row_leaves_as_fast_as_the_first_came) {
    double speeds[ROW_MAX];
    play_row(&(row_def){.count = 5,
                        .strikers = 1,
                        .form = shape_sphere((float)BALL_RADIUS),
                        .length = 2 * BALL_RADIUS,
                        .gap = 0.01,
                        .speed = 3,
                        .restitution = 1},
             speeds);
    for (int i = 0; i < 5; i++) {
        assert_near(speeds[i], i == 4 ? 3 : 0, 1e-4);
    }
}

TEST(as_many_leave_a_row_as_struck_it) {
    FOR_SEEDS(seed, 400) {
        rng random = {seed};
        float length = random_scale(&random, RANDOM_LENGTH_MIN, RANDOM_LENGTH_MAX);
        row_def row = {
            .length = (double)length, .restitution = 1, .reversed = seed & 1, .walled = seed % 5 == 0};
        row.form = seed % 3 ? shape_sphere(length / 2) : shape_box(vec3(length / 2, length / 2, length / 2));
        row.count = (int)random_scale(&random, 3, ROW_MAX);
        row.strikers = rng_unit(&random) < 0.3f ? 2 : 1;
        row.gap = rng_unit(&random) < 0.3f ? 0 : (double)random_scale(&random, 0.0001f, 0.018f);
        // Gaps that no contact spans, which a struck body may cross in the same tick.
        row.gap = row.strikers == 1 && seed % 3 && seed % 4 == 0 ? (double)random_scale(&random, 0.018f, 0.2f)
                                                                 : row.gap;
        row.speed = (double)random_scale(&random, 0.7f, 20);
        row.on_floor = seed % 3 && length < 1 && rng_unit(&random) < 0.4f;
        // Down to speeds that would not bounce off the floor itself.
        row.speed /= row.on_floor && seed % 2 ? 6 : 1;
        row.tick_rate = random_tick_rate(&random);
        double speeds[ROW_MAX];
        play_row(&row, speeds);
        for (int i = 0; i < row.count; i++) {
            bool leaves = row.walled ? i < row.strikers : i >= row.count - row.strikers;
            double expected = leaves ? (row.walled ? -row.speed : row.speed) : 0;
            if (fabs(speeds[i] - expected) > 0.005 * row.speed) {
                fail_msg("seed %" PRIu64 ": number %d of %d, a %s, has %g m/s and not %g", seed, i, row.count,
                         shape_text(&row.form), speeds[i], expected);
            }
        }
    }
}

// Each ball hands on (1 + e) / 2 of its speed. What it keeps is too little to catch the last one up.
TEST(a_blow_weakens_along_a_row_as_restitution_says) {
    for (int i = 0; i < 12; i++) {
        const row_def row = {.count = 3 + i % 4,
                             .strikers = 1,
                             .form = shape_sphere(0.1f),
                             .length = 0.2,
                             .gap = 0.004 + 0.001 * i,
                             .speed = 4,
                             .restitution = 0.97f - 0.01f * (float)i,
                             .reversed = i % 3};
        double speeds[ROW_MAX];
        play_row(&row, speeds);
        double sum = 0;
        for (int ball = 0; ball < row.count; ball++) {
            sum += speeds[ball];
        }
        assert_near(sum, row.speed, 1e-4);
        assert_near(speeds[row.count - 1], row.speed * pow((1 + (double)row.restitution) / 2, row.count - 1),
                    1e-3);
    }
}

TEST(a_blow_crosses_no_gap_before_the_ball_does) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    far_id ids[3];
    for (int i = 0; i < 3; i++) {
        entity_def def = bouncy(sim, shape_sphere(0.5f), (dvec3){1.015 * i, 0, 0}, 1);
        def.state.velocity.x = i ? 0 : 0.125f;
        ids[i] = sandbox_spawn(sim, def);
    }
    for (int tick = 1; tick < 30; tick++) {
        sandbox_run(sim, 1);
        for (int i = 0; i < 3; i++) {
            double moved = fmin(fmax(0.125 * tick / 60 - 0.015 * i, 0), i < 2 ? 0.015 : 1);
            assert_near(sandbox_place(sim, ids[i]).x, 1.015 * i + moved, 1e-4);
        }
    }
    world_destroy(sim);
}

static void rack_up(world *sim, rng *random, float restitution, float friction, far_id ids[RACK_BALLS]) {
    double pitch =
        2 * BALL_RADIUS + (rng_unit(random) < 0.5f ? 0 : (double)random_scale(random, 1e-5f, 0.003f));
    for (int rank = 0, ball = 1; rank < 5; rank++) {
        for (int i = 0; i <= rank; i++) {
            entity_def def =
                bouncy(sim, shape_sphere((float)BALL_RADIUS),
                       (dvec3){rank * pitch * sqrt(0.75), 0, (i - rank / 2.0) * pitch}, restitution);
            def.body.friction = friction;
            ids[ball++] = sandbox_spawn(sim, def);
        }
    }
    entity_def cue = bouncy(sim, shape_sphere((float)BALL_RADIUS),
                            (dvec3){-0.3, 0, (double)random_between(random, -0.03f, 0.03f)}, restitution);
    cue.state.velocity.x = random_between(random, 2, 12);
    ids[0] = sandbox_spawn(sim, cue);
}

TEST(a_break_keeps_momentum_and_never_gains_energy) {
    FOR_SEEDS(seed, 200) {
        rng random = {seed};
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        bool lossless = seed % 2;
        float restitution = lossless ? 1 : random_between(&random, 0.3f, 1);
        far_id ids[RACK_BALLS];
        rack_up(sim, &random, restitution, seed % 4 ? 0 : 0.2f, ids);
        double speed = sandbox_speed(sim, ids[0]);
        double last_energy = 1;
        for (int tick = 0; tick < 60; tick++) {
            sandbox_run(sim, 1);
            dvec3 momentum = {-speed, 0, 0};
            double energy = 0;
            for (int i = 0; i < RACK_BALLS; i++) {
                body_state state = sandbox_state(sim, ids[i]);
                momentum = dvec3_add(momentum, dvec3_of(state.velocity));
                energy += ((double)vec3_dot(state.velocity, state.velocity) +
                           0.4 * BALL_RADIUS * BALL_RADIUS *
                               (double)vec3_dot(state.angular_velocity, state.angular_velocity)) /
                          (speed * speed);
            }
            if (dvec3_length(momentum) > 1e-5 * speed || energy > last_energy + 1e-5 ||
                (lossless && energy < 0.999)) {
                fail_msg("seed %" PRIu64 ", tick %d: energy went from %f to %f, and momentum is out by %g",
                         seed, tick, last_energy, energy, dvec3_length(momentum));
            }
            last_energy = energy;
        }
        world_destroy(sim);
    }
}

TEST(a_box_bounces_flat_off_two_tiles) {
    world *sim = sandbox_create((sandbox_def){0});
    (void)sandbox_fix(sim, UNIT_BOX, -0.5, -0.5, 0);
    (void)sandbox_fix(sim, UNIT_BOX, 0.5, -0.5, 0);
    entity_def def = sandbox_body(sim, shape_box(vec3(0.4f, 0.2f, 0.4f)), 0.1, 1.2, 0);
    def.body.restitution = 0.8f;
    far_id box = sandbox_spawn(sim, def);
    sandbox_run(sim, 49);
    assert_near(sandbox_place(sim, box).y, 0.2 + 0.64, 0.005);
    assert_near(vec3_length(sandbox_state(sim, box).angular_velocity), 0, 0.01);
    world_destroy(sim);
}

TEST(friction_opposes_the_slide_of_a_box_that_lands_flat) {
    for (int degrees = 5; degrees < 360; degrees += 25) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .weightless = true});
        const dvec3 heading = {cos(degrees * M_PI / 180), 0, sin(degrees * M_PI / 180)};
        entity_def def = sandbox_body(sim, shape_box(vec3(0.5f, 0.1f, 0.3f)), 0, 0.2, 0);
        def.body.restitution = 0.5f;
        def.state.velocity = dvec3_rounded(dvec3_add_scaled((dvec3){0, -2, 0}, heading, 5));
        far_id box = sandbox_spawn(sim, def);
        sandbox_run(sim, 10);
        dvec3 expected = dvec3_add_scaled((dvec3){0, 1, 0}, heading, 5 - 0.6 * 3);
        assert_near(dvec3_length(dvec3_sub(dvec3_of(sandbox_state(sim, box).velocity), expected)), 0, 0.01);
        world_destroy(sim);
    }
}

TEST(a_stack_of_bouncy_boxes_rests_and_sleeps) {
    for (int i = 0; i < 6; i++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        far_id top = 0;
        for (int level = 0; level < 6; level++) {
            entity_def def =
                sandbox_body(sim, UNIT_BOX, 0.01 * level, level + 0.5 + (i < 3 && level == 5 ? 0.1 : 0), 0);
            def.body.restitution = 0.5f + 0.1f * (float)i;
            top = sandbox_spawn(sim, def);
        }
        sandbox_run(sim, 180);
        assert_true(sandbox_is_asleep(sim, top));
        assert_near(sandbox_place(sim, top).y, 5.5, 0.01);
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_ball_of_a_row_leaves_as_fast_as_the_first_came),
        cmocka_unit_test(as_many_leave_a_row_as_struck_it),
        cmocka_unit_test(a_blow_weakens_along_a_row_as_restitution_says),
        cmocka_unit_test(a_blow_crosses_no_gap_before_the_ball_does),
        cmocka_unit_test(a_break_keeps_momentum_and_never_gains_energy),
        cmocka_unit_test(a_box_bounces_flat_off_two_tiles),
        cmocka_unit_test(friction_opposes_the_slide_of_a_box_that_lands_flat),
        cmocka_unit_test(a_stack_of_bouncy_boxes_rests_and_sleeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
