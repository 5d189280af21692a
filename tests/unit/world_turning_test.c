// Bodies that turn fast hit what is in their way, where and as hard as they should, and miss the rest.
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>

// A bar along X that spins about Y, and a ball in its plane. All of it is then turned by `tilt`.
typedef struct {
    world *sim;
    far_quat tilt;
    shape form;
    double half_length, half_width, spin;
    far_id bar;
    int quarter_turn_ticks;
} propeller;

static far_vec3 in_plane(const propeller *rig, double radius, double angle, double height) {
    return quat_rotate(rig->tilt,
                       vec3((float)(radius * cos(angle)), (float)height, (float)(-radius * sin(angle))));
}

static propeller make_propeller(rng *random, body_motion motion) {
    uint32_t tick_rate = random_tick_rate(random);
    propeller rig = {sandbox_create((sandbox_def){.weightless = true, .tick_rate = tick_rate})};
    rig.tilt = random_awkward_rotation(random);
    float half = random_scale(random, 0.1f, RANDOM_LENGTH_MAX / 2);
    float width = fmaxf(half / random_scale(random, 12, RANDOM_ASPECT_MAX), 0.005f);
    bool round = rng_below(random, 2);
    rig.form =
        round ? shape_capsule(width, half) : shape_box(vec3(width, half, width * random_scale(random, 1, 3)));
    rig.half_length = (double)half;
    rig.half_width = (double)width;
    rig.spin = (double)random_scale(random, 5, fminf(BODY_MAX_SPIN, 0.45f * BODY_MAX_SPEED / half));
    rig.quarter_turn_ticks = (int)ceil(M_PI / 2 / rig.spin * tick_rate);
    entity_def def = sandbox_body(rig.sim, rig.form, 0, 0, 0);
    def.body.motion = motion;
    def.body.friction = 0;
    far_quat laid = quat_mul(turn_about(vec3(1, 0, 0), M_PI / 2), turn_about(vec3(0, 0, 1), M_PI / 2));
    def.state.rotation = quat_normalize(quat_mul(rig.tilt, laid));
    def.state.angular_velocity = in_plane(&rig, 0, 0, rig.spin);
    rig.bar = sandbox_spawn(rig.sim, def);
    return rig;
}

static far_id add_ball(const propeller *rig, float radius, far_vec3 at, float restitution) {
    entity_def def = sandbox_body(rig->sim, shape_sphere(radius), (double)at.x, (double)at.y, (double)at.z);
    def.body.restitution = restitution;
    return sandbox_spawn(rig->sim, def);
}

static float random_ball_radius(rng *random, const propeller *rig) {
    return fmaxf((float)rig->half_length * random_scale(random, 0.005f, 0.1f), 0.005f);
}

// Steps until the ball has been hit, and says whether it was.
static bool run_until_moving(const propeller *rig, far_id ball) {
    for (int tick = 0; tick <= 2 * rig->quarter_turn_ticks && sandbox_speed(rig->sim, ball) == 0; tick++) {
        sandbox_run(rig->sim, 1);
    }
    return sandbox_speed(rig->sim, ball) > 0;
}

static void strike_elastically(body_motion motion) {
    FOR_SEEDS(seed, 1500) {
        rng random = {seed};
        propeller rig = make_propeller(&random, motion);
        float radius = random_ball_radius(&random, &rig);
        double distance = rig.half_length * (double)random_between(&random, 0.6f, 0.95f);
        double angle = (double)random_between(&random, 0.5f, 2.5f);
        far_id ball = add_ball(&rig, radius, in_plane(&rig, distance, angle, 0), 1);
        double struck_at = angle - asin(((double)radius + rig.half_width) / distance);
        double lever = distance * cos(angle - struck_at);
        double mass_ratio = 0;
        if (motion == MOTION_DYNAMIC) {
            const shape form = shape_sphere(radius);
            mass_ratio = (double)(shape_volume(&form) / shape_volume(&rig.form)) *
                         (1 + lever * lever / (double)shape_unit_inertia(&rig.form).z);
        }
        double speed = 2 * rig.spin * lever / (1 + mass_ratio);
        bool hit = run_until_moving(&rig, ball);
        far_vec3 error =
            vec3_sub(sandbox_state(rig.sim, ball).velocity, in_plane(&rig, speed, struck_at + M_PI / 2, 0));
        // Slow blows do not bounce.
        if (!hit || (rig.spin * lever > 0.1 && (double)vec3_length(error) > 0.08 * speed)) {
            fail_msg("seed %" PRIu64 ": %s at %g rad/s gave the ball %g m/s, which is %g from the right %g",
                     seed, shape_text(&rig.form), rig.spin, sandbox_speed(rig.sim, ball),
                     (double)vec3_length(error), speed);
        }
        world_destroy(rig.sim);
    }
}

TEST(a_kinematic_bar_sends_a_ball_off_its_face_at_twice_its_speed) {
    strike_elastically(MOTION_KINEMATIC);
}

TEST(a_dynamic_bar_shares_its_momentum_with_a_ball) {
    strike_elastically(MOTION_DYNAMIC);
}

// Without friction or bounce the ball slides out along the bar, as a bead does on a wire.
TEST(a_ball_that_does_not_bounce_is_swept_to_the_tip) {
    FOR_SEEDS(seed, 1000) {
        rng random = {seed};
        propeller rig = make_propeller(&random, MOTION_KINEMATIC);
        float radius = random_ball_radius(&random, &rig);
        double distance = rig.half_length * (double)random_between(&random, 0.3f, 0.9f);
        far_id ball = add_ball(&rig, radius, in_plane(&rig, distance, 1.5, 0), 0);
        sandbox_run(rig.sim, 3 * rig.quarter_turn_ticks);
        double lever_squared = distance * distance - pow((double)radius + rig.half_width, 2);
        double speed = rig.spin * sqrt(2 * rig.half_length * rig.half_length - lever_squared);
        if (fabs(sandbox_speed(rig.sim, ball) / speed - 1) > 0.3) {
            fail_msg("seed %" PRIu64 ": %s at %g rad/s threw the ball at %g m/s, not %g", seed,
                     shape_text(&rig.form), rig.spin, sandbox_speed(rig.sim, ball), speed);
        }
        world_destroy(rig.sim);
    }
}

TEST(a_near_miss_stays_a_miss) {
    FOR_SEEDS(seed, 1000) {
        rng random = {seed};
        propeller rig = make_propeller(&random, seed % 2 ? MOTION_KINEMATIC : MOTION_DYNAMIC);
        float radius = random_ball_radius(&random, &rig);
        double clear = (double)radius + (double)random_scale(&random, 0.008f, 0.1f);
        far_vec3 half = rig.form.half_extents;
        double tip = hypot((double)half.x, (double)half.y) + (double)rig.form.radius;
        double top = (double)(half.z + rig.form.radius);
        far_id balls[] = {add_ball(&rig, radius, in_plane(&rig, tip + clear, 1, 0), 0),
                          add_ball(&rig, radius, in_plane(&rig, 0.7 * tip, 2, top + clear), 0)};
        sandbox_run(rig.sim, 2 * rig.quarter_turn_ticks);
        for (int i = 0; i < 2; i++) {
            if (sandbox_speed(rig.sim, balls[i]) > 0) {
                fail_msg("seed %" PRIu64 ": %s at %g rad/s hit ball %d, which was %g m clear", seed,
                         shape_text(&rig.form), rig.spin, i, clear - (double)radius);
            }
        }
        world_destroy(rig.sim);
    }
}

// The two lie across each other like the blades of scissors, and each tip passes the other's pivot.
TEST(two_spinning_bars_meet) {
    FOR_SEEDS(seed, 500) {
        rng random = {seed};
        propeller rig = make_propeller(&random, seed % 2 ? MOTION_KINEMATIC : MOTION_DYNAMIC);
        far_vec3 at = in_plane(&rig, 0.7 * rig.half_length, M_PI / 2, 0);
        entity_def def = sandbox_body(rig.sim, rig.form, (double)at.x, (double)at.y, (double)at.z);
        def.state.rotation = rig.tilt;
        def.state.angular_velocity =
            in_plane(&rig, rig.spin * (double)random_between(&random, 0, 1), M_PI / 2, 0);
        far_id other = sandbox_spawn(rig.sim, def);
        if (!run_until_moving(&rig, other)) {
            fail_msg("seed %" PRIu64 ": two of %s at %g rad/s passed through each other", seed,
                     shape_text(&rig.form), rig.spin);
        }
        world_destroy(rig.sim);
    }
}

typedef enum {
    THIN_WALL,
    VOXEL_WALL,
    FLAT_GROUND,
    OBSTACLE_KINDS
} obstacle;

// A plank stands level over a surface at y = 0, and spins end over end. Its tip strikes at a known angle.
static void strike_with_tip(uint64_t seed, double reach_share) {
    rng random = {seed};
    obstacle kind = (obstacle)(seed % OBSTACLE_KINDS);
    uint32_t tick_rate = random_tick_rate(&random);
    world *sim = sandbox_create((sandbox_def){.ground = kind == FLAT_GROUND ? TERRAIN_FLAT : TERRAIN_NONE,
                                              .weightless = true,
                                              .tick_rate = tick_rate});
    float half = random_scale(&random, 0.25f, kind == VOXEL_WALL ? 8 : RANDOM_LENGTH_MAX / 2);
    float radius = fmaxf(half / random_scale(&random, 20, RANDOM_ASPECT_MAX), 0.005f);
    if (kind == THIN_WALL) {
        (void)sandbox_fix(sim, shape_box(vec3(200, 0.005f, 200)), 0, -0.005, 0);
    } else if (kind == VOXEL_WALL) {
        sandbox_fill(sim, (metre_box){{-12, -1, -2}, {12, -1, 2}}, 1);
    }
    const shape form = shape_capsule(radius, half);
    double spin = (double)random_scale(&random, 15, fminf(BODY_MAX_SPIN, 0.5f * BODY_MAX_SPEED / half));
    double height = reach_share * (double)half + (double)radius + (reach_share < 1 ? 0 : 0.01);
    entity_def def = sandbox_body(sim, form, 0, height, 0);
    def.body.friction = 0;
    def.body.restitution = 1;
    def.state.rotation = turn_about(vec3(0, 0, 1), M_PI / 2);
    def.state.angular_velocity = vec3(0, 0, (float)spin);
    far_id plank = sandbox_spawn(sim, def);
    for (int tick = 0; tick < 2.5 / spin * tick_rate && sandbox_speed(sim, plank) == 0; tick++) {
        sandbox_run(sim, 1);
    }
    double lever = (double)half * sqrt(1 - reach_share * reach_share);
    double speed = 2 * spin * lever / (1 + lever * lever / (double)shape_unit_inertia(&form).z);
    far_vec3 error = vec3_sub(sandbox_state(sim, plank).velocity, vec3(0, (float)speed, 0));
    if ((double)vec3_length(error) > 0.1 * speed) {
        fail_msg("seed %" PRIu64 ": %s at %g rad/s left at %g m/s, not %g", seed, shape_text(&form), spin,
                 sandbox_speed(sim, plank), speed);
    }
    world_destroy(sim);
}

TEST(a_plank_bounces_off_what_its_tip_strikes) {
    FOR_SEEDS(seed, 600) {
        strike_with_tip(seed, 0.3 + 0.05 * (double)(seed % 11));
    }
}

TEST(a_plank_whose_tip_just_clears_the_ground_spins_on) {
    FOR_SEEDS(seed, 300) {
        strike_with_tip(seed, 1);
    }
}

// Between two walls 10 m apart, its place is a triangular wave.
TEST(a_bounce_loses_no_travel) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    (void)sandbox_fix(sim, shape_box(vec3(0.5f, 5, 5)), -1, 0, 0);
    (void)sandbox_fix(sim, shape_box(vec3(0.5f, 5, 5)), 11, 0, 0);
    entity_def def = sandbox_body(sim, shape_sphere(0.5f), 1, 0, 0);
    def.body.restitution = 1;
    def.state.velocity = vec3(222, 0, 0);
    far_id ball = sandbox_spawn(sim, def);
    for (int tick = 1; tick <= 20; tick++) {
        sandbox_run(sim, 1);
        assert_near(sandbox_place(sim, ball).x, 10 - fabs(fmod(1 + 222.0 * tick / 60, 20) - 10), 0.1);
    }
    world_destroy(sim);
}

TEST(a_bounce_does_not_carry_a_body_through_another) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    (void)sandbox_fix(sim, shape_box(vec3(0.5f, 5, 5)), 1, 0, 0);
    far_id behind = sandbox_drop(sim, shape_box(vec3(0.05f, 1, 1)), -1, 0, 0);
    entity_def def = sandbox_body(sim, shape_sphere(0.1f), 0, 0, 0);
    def.body.restitution = 1;
    def.state.velocity = vec3(300, 0, 0);
    far_id ball = sandbox_spawn(sim, def);
    for (int tick = 0; tick < 3; tick++) {
        sandbox_run(sim, 1);
        assert_true(sandbox_place(sim, ball).x > sandbox_place(sim, behind).x);
    }
    assert_true(sandbox_state(sim, behind).velocity.x < -1);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kinematic_bar_sends_a_ball_off_its_face_at_twice_its_speed),
        cmocka_unit_test(a_dynamic_bar_shares_its_momentum_with_a_ball),
        cmocka_unit_test(a_ball_that_does_not_bounce_is_swept_to_the_tip),
        cmocka_unit_test(a_near_miss_stays_a_miss),
        cmocka_unit_test(two_spinning_bars_meet),
        cmocka_unit_test(a_plank_bounces_off_what_its_tip_strikes),
        cmocka_unit_test(a_plank_whose_tip_just_clears_the_ground_spins_on),
        cmocka_unit_test(a_bounce_loses_no_travel),
        cmocka_unit_test(a_bounce_does_not_carry_a_body_through_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
