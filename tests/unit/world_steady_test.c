// Once a world has settled into its work, its ticks allocate nothing.
#include "tests/support/scene_world.h"
#include "tests/support/test.h"

// Counts those of the second half of the scene, at a smaller size.
static uint64_t late_allocations(const char *name, uint32_t x, uint32_t y, uint32_t z) {
    bench_scene chosen = *scene_named(name);
    memcpy(chosen.size, (const uint32_t[]){x, y, z}, sizeof chosen.size);
    scene_body_array bodies = scene_build(&chosen);
    far_id *ids = memory_zeroed(bodies.count, sizeof *ids);
    world_settings settings = scene_settings(&chosen, NULL);
    world *sim = world_create(&settings, NULL);
    scene_spawn(sim, &bodies, ids);
    uint64_t halfway = 0;
    for (uint32_t tick = 0; tick < chosen.ticks; tick++) {
        halfway = tick == chosen.ticks / 2 ? memory_usage_now().allocations : halfway;
        world_step(sim, NULL, 0);
    }
    uint64_t late = memory_usage_now().allocations - halfway;
    world_destroy(sim);
    world_settings_free(&settings);
    memory_free(ids);
    ARRAY_FREE(bodies);
    return late;
}

TEST(drifters_that_spread_into_new_chunks_allocate_nothing) {
    assert_int_equal(late_allocations("drift", 64, 10, 64), 0);
}

TEST(a_pile_and_a_stack_allocate_nothing) {
    assert_int_equal(late_allocations("pile", 200, 6, 0), 0);
    assert_int_equal(late_allocations("pyramids", 1, 10, 1), 0);
}

TEST(characters_that_walk_on_to_new_ground_allocate_nothing) {
    assert_int_equal(late_allocations("crowd", 20, 1, 20), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drifters_that_spread_into_new_chunks_allocate_nothing),
        cmocka_unit_test(a_pile_and_a_stack_allocate_nothing),
        cmocka_unit_test(characters_that_walk_on_to_new_ground_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
