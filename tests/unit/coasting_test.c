// What the broad phase assumes of bodies in free flight changes no result.
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <inttypes.h>

enum {
    BODIES = 150,
    TICKS = 90
};

// A swarm in a space of that half size, some of it static, damped or under another gravity.
static void add_swarm(world *sim, rng *random, float length, float spread, float speed) {
    for (int i = 0; i < BODIES; i++) {
        const shape form =
            random_shape_of_length(random, random_between(random, length / 2, length), RANDOM_ASPECT_MAX);
        const far_vec3 at = random_vector(random, spread);
        entity_def def = random_body(random, sim, form, (double)at.x, (double)at.y, (double)at.z);
        static const float gravity_scales[] = {1, 1, 1, 1, 0, 0, 0.5f};
        def.body.gravity_scale = gravity_scales[rng_below(random, COUNT_OF(gravity_scales))];
        def.body.linear_damping = rng_below(random, 8) ? 0 : 0.5f;
        if (rng_below(random, 10)) {
            def.state.velocity = random_vector(random, speed);
            def.state.angular_velocity = random_vector(random, rng_below(random, 2) ? 0 : 20);
        } else {
            def.body.motion = MOTION_STATIC;
        }
        world_apply(sim, &(command){.type = COMMAND_SPAWN, .spawn = &def}, 1);
    }
}

static world *swarm_world(uint64_t seed) {
    rng random = {seed};
    world_settings settings = world_settings_default();
    settings.tick_rate = random_tick_rate(&random);
    settings.gravity = random_vector(&random, rng_below(&random, 3) ? 10 : 0);
    world *sim = world_create(&settings, &(world_options){0});
    world_settings_free(&settings);
    const float length = random_scale(&random, 2 * RANDOM_LENGTH_MIN, RANDOM_LENGTH_MAX / 4);
    const float speed = random_scale(&random, 1, 100);
    add_swarm(sim, &random, length, 4 * length, speed > 30 * length ? 30 * length : speed);
    return sim;
}

// An edit that changes nothing still ends a body's coasting. Returns how many were coasting.
static size_t edit_every_body(world *sim) {
    scene *physics = (scene *)world_scene(sim);
    const body_store *bodies = scene_bodies(physics);
    size_t coasting = 0;
    for (uint32_t slot = 1; slot < bodies->slots.count; slot++) {
        const body_row row = store_row(bodies, slot);
        coasting += (row.block->flags[row.lane] & ROW_COASTING) != 0;
        scene_relabel(physics, slot, 0, 0);
    }
    return coasting;
}

TEST(a_swarm_moves_alike_whether_or_not_its_bodies_coast) {
    size_t coasting = 0;
    size_t contacts = 0;
    FOR_SEEDS(seed, 20) {
        world *left_alone = swarm_world(seed);
        world *edited = swarm_world(seed);
        for (int tick = 0; tick < TICKS; tick++) {
            coasting += edit_every_body(edited);
            world_step(left_alone, NULL, 0);
            world_step(edited, NULL, 0);
            if (world_hash(left_alone) != world_hash(edited)) {
                fail_msg("seed %" PRIu64 " differs on tick %d", seed, tick);
            }
            size_t count = 0;
            const world_event *events = world_events(left_alone, &count);
            for (size_t i = 0; i < count && tick > 2; i++) {
                contacts += events[i].type == EVENT_CONTACT_BEGAN;
            }
        }
        world_destroy(left_alone);
        world_destroy(edited);
    }
    assert_true(coasting > BODIES && contacts > BODIES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_swarm_moves_alike_whether_or_not_its_bodies_coast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
