// Restoring a save and going on equals never having stopped.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

// What happens to a world before a tick. It must depend on nothing but the world.
typedef void script(world *sim);

static void assert_saves_alike(const world *sim, const byte_writer *expected) {
    byte_writer again = sandbox_save(sim);
    assert_int_equal(again.size, expected->size);
    assert_memory_equal(again.data, expected->data, again.size);
    writer_free(&again);
}

// Saves on each of the first `save_ticks` that is a multiple of `stride`, and resumes each to `end_tick`.
static void assert_resumes(world *sim, script *act, int save_ticks, int stride, int end_tick) {
    byte_writer *saves = memory_zeroed((size_t)save_ticks, sizeof *saves);
    uint64_t *hashes = memory_zeroed((size_t)end_tick + 1, sizeof *hashes);
    for (int tick = 0; tick < end_tick; tick++) {
        hashes[tick] = world_hash(sim);
        if (tick < save_ticks && tick % stride == 0) {
            saves[tick] = sandbox_save(sim);
        }
        act(sim);
        sandbox_run(sim, 1);
    }
    hashes[end_tick] = world_hash(sim);
    for (int saved = 0; saved < save_ticks; saved += stride) {
        world_options options = {.simd = saved % 5 == 0 ? SIMD_SCALAR : SIMD_AUTO};
        world *resumed = sandbox_restore(world_get_settings(sim), &saves[saved], &options);
        assert_int_equal(world_tick(resumed), saved);
        assert_int_equal(world_hash(resumed), hashes[saved]);
        assert_saves_alike(resumed, &saves[saved]);
        for (int tick = saved + 1; tick <= end_tick; tick++) {
            act(resumed);
            sandbox_run(resumed, 1);
            if (world_hash(resumed) != hashes[tick]) {
                fail_msg("the save of tick %d differs from tick %d", saved, tick);
            }
        }
        world_destroy(resumed);
        writer_free(&saves[saved]);
    }
    memory_free(saves);
    memory_free(hashes);
}

// Wakes the stack long after every save, which shows whether its sleeping contacts were kept.
static void nudge_the_sleeping_stack(world *sim) {
    if (world_tick(sim) == 299) {
        assert_int_equal(world_awake_count(sim), 0);
    }
    if (world_tick(sim) == 960) {
        sandbox_push(sim, 2, (entity_push){.impulse = {900, 0, 300}});
    }
}

TEST(a_stack_that_falls_asleep_resumes_from_every_tick) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .origin = {31000, 0, -5}});
    for (int level = 0; level < 5; level++) {
        (void)sandbox_drop(sim, UNIT_BOX, 0.03 * level, 0.8 + 1.3 * level, -0.02 * level);
    }
    assert_resumes(sim, nudge_the_sleeping_stack, 300, 1, 1000);
    world_destroy(sim);
}

static void spawn_anything(world *sim, rng *random) {
    dvec3 at = dvec3_of(random_vector(random, 3));
    entity_def def =
        sandbox_body(sim, sandbox_shape((int)rng_below(random, 3), 0.5f), at.x, 3.5 + at.y, at.z);
    uint32_t kind = rng_below(random, 10);
    def.body.motion = kind == 0 ? MOTION_STATIC : kind == 1 ? MOTION_KINEMATIC : MOTION_DYNAMIC;
    def.body.sensor = rng_below(random, 8) == 0;
    def.body.restitution = kind == 2 ? 0.7f : 0;
    def.state.velocity = random_vector(random, kind == 0 ? 0 : kind == 3 ? 80 : 1);
    def.kind[0] = (char)('a' + kind);
    (void)sandbox_spawn(sim, def);
}

static void meddle(world *sim) {
    rng random = {mix64(world_tick(sim))};
    uint32_t action = rng_below(&random, 24);
    u64_array ids = {0};
    world_list_entities(sim, 0, ENTITIES_MAX, &ids);
    uint32_t pick = rng_below(&random, (uint32_t)ids.count + 1);
    far_id id = pick < ids.count ? ids.items[pick] : 0;
    ARRAY_FREE(ids);
    if (action < 6) {
        spawn_anything(sim, &random);
    } else if (action == 6) {
        int64_t x = (int64_t)rng_below(&random, 6) - 3;
        sandbox_fill(sim, (metre_box){{x, -1, -1}, {x, 0, 1}}, (uint16_t)rng_below(&random, 2));
    } else if (id != 0 && action < 9) {
        sandbox_remove(sim, id);
    } else if (id != 0 && action == 9) {
        sandbox_teleport(sim, id, 2040 + 16 * (double)rng_unit(&random), 0.5, 0);
    } else if (id != 0 && action == 10) {
        sandbox_change(sim, id, CHANGE_SHAPE, (entity_def){.body.form = sandbox_shape((int)(id % 3), 0.7f)});
    }
}

TEST(a_world_that_keeps_being_changed_resumes) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .origin = {1000000000000000, 0, 0}});
    assert_resumes(sim, meddle, 400, 13, 500);
    assert_true(world_entity_count(sim) > 30);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_that_falls_asleep_resumes_from_every_tick),
        cmocka_unit_test(a_world_that_keeps_being_changed_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
