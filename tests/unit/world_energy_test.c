// With no motor, energy never rises: random bodies are tossed and spun on all kinds of ground.
#include "common/dynamics/tuning.h"
#include "server/sim/query.h"
#include "tests/support/energy.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <math.h>

enum {
    BODIES_MAX = 6
};

typedef enum {
    SITE_FLOOR,
    SITE_SLOPE,
    SITE_CORNER,
    SITE_FLAT_TERRAIN,
    SITE_HILLS,
    SITE_VOXELS,
    SITE_COUNT
} site;

static const char *const site_names[SITE_COUNT] = {"a floor",      "a slope", "a corner",
                                                   "flat terrain", "hills",   "voxels"};

typedef struct {
    uint64_t seed;
    rng random;
    site place;
    uint32_t tick_rate;
    world *sim;
    far_id bodies[BODIES_MAX];
    size_t count;
} trial;

// Its upper face passes through the origin.
static void add_slab(trial *run, far_vec3 axis, double radians, const body_def *surface) {
    const float half_thickness = 200;
    far_quat rotation = turn_about(axis, radians);
    dvec3 centre = dvec3_of(quat_rotate(rotation, vec3(0, -half_thickness, 0)));
    entity_def def =
        sandbox_body(run->sim, shape_box(vec3(2000, half_thickness, 2000)), centre.x, centre.y, centre.z);
    def.state.rotation = rotation;
    def.body.motion = MOTION_STATIC;
    def.body.friction = surface->friction;
    (void)sandbox_spawn(run->sim, def);
}

static trial begin_trial(uint64_t seed, site place) {
    static const terrain_type grounds[SITE_COUNT] = {
        [SITE_FLAT_TERRAIN] = TERRAIN_FLAT, [SITE_HILLS] = TERRAIN_HILLS, [SITE_VOXELS] = TERRAIN_VOXEL};
    trial run = {.seed = seed, .random = {seed}, .place = place};
    run.tick_rate = random_tick_rate(&run.random);
    run.sim = sandbox_create((sandbox_def){.ground = grounds[place], .tick_rate = run.tick_rate});
    const body_def surface = random_body(&run.random, run.sim, UNIT_BOX, 0, 0, 0).body;
    if (place == SITE_FLOOR || place == SITE_SLOPE) {
        double radians = place == SITE_SLOPE ? (double)random_between(&run.random, 0.02f, 0.8f) : 0;
        add_slab(&run, vec3(0, 0, 1), radians, &surface);
    }
    for (int side = 0; place == SITE_CORNER && side < 3; side++) {
        float heading = (float)side * 2.1f;
        add_slab(&run, vec3(cosf(heading), 0, sinf(heading)), (double)random_between(&run.random, 0.3f, 1.2f),
                 &surface);
    }
    return run;
}

// The height at which a sphere, lowered from the sky, first touches something.
static double clear_height(const trial *run, float radius, double x, double z) {
    const double sky = 900;
    const shape ball = shape_sphere(radius);
    const far_position from = sandbox_position(run->sim, x, sky, z);
    query_hit hit;
    assert_true(world_cast_shape(run->sim, &ball, &from, QUAT_IDENTITY, vec3(0, -1, 0), 2 * (float)sky,
                                 &(query_filter){0}, &hit));
    return sky - (double)hit.distance;
}

// Speeds are in proportion to what a fall through its own size would give it.
static void toss(trial *run, shape form) {
    rng *random = &run->random;
    float radius = shape_outer_radius(&form);
    float pace = sqrtf((float)SANDBOX_GRAVITY * radius);
    dvec3 aside = dvec3_of(random_vector(random, radius / 2));
    double height = clear_height(run, 1.05f * radius, aside.x, aside.z) + 0.01 + 2 * fabs(aside.y);
    entity_def def = random_body(random, run->sim, form, aside.x, height, aside.z);
    float speed = pace * random_scale(random, 0.05f, run->count ? 1 : 3);
    def.state.velocity = random_vector(random, speed);
    float spin = pace / radius * random_scale(random, 0.05f, 10);
    def.state.angular_velocity = random_vector(random, spin);
    if (rng_below(random, 3) == 0) {
        const basis axes = basis_of(def.state.rotation);
        far_vec3 own_axis = axes.axis[rng_below(random, 3)];
        float rate = pace / shape_inner_radius(&form) * random_between(random, 0, 3);
        def.state.angular_velocity =
            vec3_add_scaled(def.state.angular_velocity, own_axis, float_min(rate, 10 * pace / radius + 20));
    }
    def.state.angular_velocity = vec3_limit(def.state.angular_velocity, BODY_MAX_SPIN);
    run->bodies[run->count++] = sandbox_spawn(run->sim, def);
}

// Energies are given as the height to which they would lift all the bodies, in metres.
typedef struct {
    double kinetic, total;
    double deepest_arc; // how far a tick's turn takes a corner from a straight line
} reading;

static reading take_reading(const trial *run) {
    const double substep_seconds =
        (double)step_timing_of(run->tick_rate, vec3(0, 0, 0), false).substep_seconds;
    reading now = {0};
    double weight = 0;
    for (size_t i = 0; i < run->count; i++) {
        far_id id = run->bodies[i];
        entity_def def;
        assert_true(world_entity_def(run->sim, id, &def));
        double radians = (double)vec3_length(def.state.angular_velocity) / run->tick_rate;
        double arc = radians * radians / 2 * (double)vec3_length(def.body.form.half_extents);
        now.deepest_arc = fmax(now.deepest_arc, fmin(arc, (double)shape_inner_radius(&def.body.form) / 10));
        now.kinetic += kinetic_energy(run->sim, id);
        // A velocity is that of the middle of the last sub-step, so the height is taken there too.
        double own_weight = mass_of(run->sim, id) * SANDBOX_GRAVITY;
        now.total +=
            potential_energy(run->sim, id) - own_weight * (double)def.state.velocity.y * substep_seconds / 2;
        weight += own_weight;
    }
    now.total = (now.total + now.kinetic) / weight;
    now.kinetic /= weight;
    return now;
}

// Contacts are springs, which hold energy for a moment and give some back. So the peak of each quarter of a
// second is compared with the lowest peak before it, beginning with the energy at the start.
//
// A body that has sunk into something is lifted out, which the tolerance allows for once, however long the
// trial is. It may have sunk by the slop, by a tick's fall from rest, by the arc of a corner, and by a
// small share of its kinetic energy when it lands hard.
static void assert_energy_never_rises(trial *run, uint32_t seconds) {
    const uint32_t window_ticks = (run->tick_rate + 3) / 4;
    const double tick_fall = SANDBOX_GRAVITY / 2 / (run->tick_rate * run->tick_rate);
    const double kinetic_share = 0.002;
    reading most = take_reading(run);
    double lowest_peak = most.total;
    for (uint32_t quarter = 0; quarter < 4 * seconds; quarter++) {
        double peak = -HUGE_VAL;
        for (uint32_t tick = 0; tick < window_ticks; tick++) {
            sandbox_run(run->sim, 1);
            const reading now = take_reading(run);
            peak = fmax(peak, now.total);
            most.kinetic = fmax(most.kinetic, now.kinetic);
            most.deepest_arc = fmax(most.deepest_arc, now.deepest_arc);
        }
        double tolerance =
            (double)CONTACT_SLOP_METRES + tick_fall + most.deepest_arc + kinetic_share * most.kinetic;
        if (!(peak <= lowest_peak + tolerance)) {
            entity_def first;
            assert_true(world_entity_def(run->sim, run->bodies[0], &first));
            fail_msg("seed %d: %s and %zu more on %s at %u Hz gain %g m by tick %d, where %g m is allowed",
                     (int)run->seed, shape_text(&first.body.form), run->count - 1, site_names[run->place],
                     run->tick_rate, peak - lowest_peak, (int)world_tick(run->sim), tolerance);
        }
        lowest_peak = fmin(lowest_peak, peak);
    }
    world_destroy(run->sim);
}

// A large body on rough terrain is slow to test.
TEST(one_body_never_gains_energy) {
    FOR_SEEDS(seed, 600) {
        trial run = begin_trial(seed, (site)(seed % SITE_COUNT));
        float length =
            random_scale(&run.random, RANDOM_LENGTH_MIN, run.place >= SITE_HILLS ? 10 : RANDOM_LENGTH_MAX);
        toss(&run, random_shape_of_length(&run.random, length, RANDOM_ASPECT_MAX));
        assert_energy_never_rises(&run, 6);
    }
}

// Friction would hide a slow gain.
TEST(a_body_on_ice_gains_no_energy_in_a_minute) {
    FOR_SEEDS(seed, 48) {
        trial run = begin_trial(seed, seed % 2 ? SITE_HILLS : SITE_FLAT_TERRAIN);
        toss(&run, random_shape_of_length(&run.random, random_scale(&run.random, RANDOM_LENGTH_MIN, 4),
                                          RANDOM_ASPECT_MAX));
        sandbox_change(run.sim, run.bodies[0], CHANGE_FRICTION | CHANGE_RESTITUTION, (entity_def){0});
        assert_energy_never_rises(&run, 60);
    }
}

TEST(a_heap_never_gains_energy) {
    FOR_SEEDS(seed, 100) {
        trial run = begin_trial(seed, seed % 2 ? SITE_CORNER : SITE_FLAT_TERRAIN);
        float longest = random_scale(&run.random, 4 * RANDOM_LENGTH_MIN, RANDOM_LENGTH_MAX);
        for (uint32_t left = 2 + rng_below(&run.random, BODIES_MAX - 1); left > 0; left--) {
            float length = random_scale(&run.random, longest / 4, longest);
            toss(&run, random_shape_of_length(&run.random, length, RANDOM_ASPECT_MAX));
        }
        assert_energy_never_rises(&run, 6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_body_never_gains_energy),
        cmocka_unit_test(a_body_on_ice_gains_no_energy_in_a_minute),
        cmocka_unit_test(a_heap_never_gains_energy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
