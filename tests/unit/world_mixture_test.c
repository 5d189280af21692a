// With every feature of the physics at work at once, results still follow from the world's state alone. Each
// seed is another yard of tests/golden/yard_scene.c, on other ground and at another tick rate.
#include "tests/golden/scenes.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <inttypes.h>

enum {
    TICKS = 150
};

static world *create_world(uint64_t seed, int64_t shift, const world_options *options) {
    static const terrain_type grounds[] = {TERRAIN_FLAT, TERRAIN_HILLS, TERRAIN_FLAT, TERRAIN_VOXEL,
                                           TERRAIN_NONE};
    world_settings settings = world_settings_default();
    settings.seed = seed;
    settings.ground = terrain_def_default(grounds[seed % COUNT_OF(grounds)]);
    settings.tick_rate = random_tick_rate(&(rng){seed});
    memcpy(settings.origin, (int64_t[3]){shift, -shift / 3, shift / 7}, sizeof settings.origin);
    world *sim = world_create(&settings, options);
    world_settings_free(&settings);
    return sim;
}

static void begin_tick(stage *set) {
    set->tick = world_tick(set->sim);
    set->chance = (rng){mix_in(world_get_settings(set->sim)->seed, set->tick)};
    command_list_clear(&set->commands);
}

static void play_tick(stage *set) {
    begin_tick(set);
    yard_scene.direct(set);
    world_assign_ids(set->sim, set->commands.items, set->commands.count);
    world_step(set->sim, set->commands.items, set->commands.count);
}

static void strike(stage *set) {
    command_list_free(&set->commands);
    world_destroy(set->sim);
}

static bool same_vector(far_vec3 a, far_vec3 b) {
    return vec3_is_zero(vec3_sub(a, b));
}

static bool same_body(const world *a, const world *b, far_id id) {
    body_state first = sandbox_state(a, id);
    body_state second = sandbox_state(b, id);
    return body_state_check(&first, NULL) && same_vector(first.velocity, second.velocity) &&
           same_vector(first.angular_velocity, second.angular_velocity) &&
           float_bits(first.rotation.w) == float_bits(second.rotation.w) &&
           dvec3_length(dvec3_sub(sandbox_place(a, id), sandbox_place(b, id))) == 0 &&
           sandbox_is_asleep(a, id) == sandbox_is_asleep(b, id);
}

// Leaves out crossings, which depend on the shift, and the events of entities before `first_id`.
static uint64_t events_digest(const world *sim, far_id first_id) {
    stage notes = {0};
    size_t count;
    const world_event *events = world_events(sim, &count);
    for (size_t i = 0; i < count; i++) {
        const world_event *event = &events[i];
        if (event->type == EVENT_CROSSED || event->entity < first_id) {
            continue;
        }
        stage_note(&notes, mix_in(event->type, event->entity));
        if (event->type == EVENT_CONTACT_BEGAN) {
            stage_note(&notes, mix_in(event->contact.other, float_bits(event->contact.impulse)));
            stage_note_vector(&notes, event->contact.offset);
            stage_note_vector(&notes, event->contact.normal);
        }
    }
    return notes.trail;
}

static void assert_alike(const world *expected, const world *got, far_id first_id) {
    uint64_t seed = world_get_settings(expected)->seed;
    for (far_id id = first_id; id < world_next_id(expected); id++) {
        if (world_entity_body(expected, id) && !same_body(expected, got, id)) {
            fail_msg("seed %" PRIu64 ": entity %" PRIu64 " differs at tick %" PRIu64, seed, id,
                     world_tick(got));
        }
    }
    if (events_digest(expected, first_id) != events_digest(got, first_id)) {
        fail_msg("seed %" PRIu64 ": events differ at tick %" PRIu64, seed, world_tick(got));
    }
}

static world_options any_options(rng *random, workers *pool) {
    world_options options = {.pool = rng_below(random, 4) ? NULL : pool};
    options.simd = (simd_choice)rng_below(random, 3);
    options.slot_seed = rng_below(random, 1000);
    return options;
}

TEST(a_yard_is_the_same_when_shifted_restored_and_computed_otherwise) {
    workers *pool = workers_create(3);
    FOR_SEEDS(seed, 15) {
        rng random = {seed};
        world_options options = any_options(&random, pool);
        stage straight = {.sim = create_world(seed, 0, NULL)};
        stage other = {.sim = create_world(seed, 1000000000000037 + (int64_t)seed, &options)};
        for (int tick = 0; tick < TICKS; tick++) {
            play_tick(&straight);
            play_tick(&other);
            assert_alike(straight.sim, other.sim, 1);
            if (rng_below(&random, 6) == 0) {
                options = any_options(&random, pool);
                byte_writer save = sandbox_save(other.sim);
                world *restored = sandbox_restore(world_get_settings(other.sim), &save, &options);
                assert_int_equal(world_hash(restored), world_hash(other.sim));
                writer_free(&save);
                world_destroy(other.sim);
                other.sim = restored;
            }
        }
        strike(&straight);
        strike(&other);
    }
    workers_destroy(pool);
}

// Both worlds get the far yard, so that their ids agree, and one loses it at once.
TEST(a_yard_is_the_same_with_or_without_another_far_away) {
    FOR_SEEDS(seed, 10) {
        stage alone = {.sim = create_world(seed, 0, NULL), .chance = {~seed}};
        world *with_another = create_world(seed, 0, NULL);
        build_yard(&alone, vec3(30000, 0, 0));
        world_assign_ids(alone.sim, alone.commands.items, alone.commands.count);
        world_apply(alone.sim, alone.commands.items, alone.commands.count);
        world_apply(with_another, alone.commands.items, alone.commands.count);
        far_id first_id = world_next_id(alone.sim);
        for (far_id id = 1; id < first_id; id++) {
            sandbox_remove(alone.sim, id);
        }
        for (int tick = 0; tick < TICKS; tick++) {
            play_tick(&alone);
            world_step(with_another, alone.commands.items, alone.commands.count);
            assert_alike(alone.sim, with_another, first_id);
        }
        strike(&alone);
        world_destroy(with_another);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_yard_is_the_same_when_shifted_restored_and_computed_otherwise),
        cmocka_unit_test(a_yard_is_the_same_with_or_without_another_far_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
