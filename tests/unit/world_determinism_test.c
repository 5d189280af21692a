// A scene gives the same bits anywhere, on any number of threads, at any vector width, from any memory.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

typedef struct {
    sandbox_def def;
    void (*build)(world *sim);
    int ticks;
    size_t least_contacts; // that must begin, or the scene would prove nothing
} scenario;

// One digest a tick, of everything that should not depend on where the origin is, and one hash.
typedef struct {
    u64_array relative, hashes;
} history;

static void build_colliding_spheres(world *sim) {
    rng random = {1};
    for (int i = 0; i < 216; i++) {
        int cell[3] = {i % 6, i / 6 % 6, i / 36};
        far_vec3 at = vec3(1.5f * (float)cell[0] - 4, 1.5f * (float)cell[1] + 1, 1.5f * (float)cell[2] - 4);
        entity_def def = sandbox_body(sim, shape_sphere(0.3f + 0.3f * rng_unit(&random)), (double)at.x,
                                      (double)at.y, (double)at.z);
        def.state.velocity = vec3_sub(random_vector(&random, 6), at);
        def.body.restitution = 0.5f;
        (void)sandbox_spawn(sim, def);
    }
}

static void build_pile_on_steps(world *sim) {
    rng random = {2};
    for (int step = 0; step < 4; step++) {
        sandbox_fill(sim, (metre_box){{2 * step - 4, step, -6}, {6, step, 6}}, 1);
    }
    (void)sandbox_fix(sim, shape_box(vec3(1, 2, 300)), -7, 1, 0);
    entity_def paddle = sandbox_body(sim, shape_box(vec3(2, 0.3f, 0.2f)), -4, 1.5, 0);
    paddle.body.motion = MOTION_KINEMATIC;
    paddle.state.angular_velocity = vec3(0, 1, 0);
    (void)sandbox_spawn(sim, paddle);
    for (int i = 0; i < 100; i++) {
        int cell[3] = {i % 5, i / 25, i / 5 % 5};
        entity_def def = sandbox_body(sim, sandbox_shape(i, 0.4f), 1.5 * cell[0] - 3, 1.5 * cell[1] + 5,
                                      1.5 * cell[2] - 3);
        def.state.rotation = random_rotation(&random);
        def.state.angular_velocity = random_vector(&random, 3);
        def.state.velocity.y = i % 20 == 0 ? -60 : 0;
        (void)sandbox_spawn(sim, def);
    }
}

static void build_bodies_on_generated_ground(world *sim) {
    rng random = {3};
    for (int i = 0; i < 24; i++) {
        entity_def def = sandbox_body(sim, sandbox_shape(i, 0.5f), 3 * i - 36, 35, 2 * i - 24);
        def.state.rotation = random_rotation(&random);
        def.state.velocity = vec3_add(random_vector(&random, 5), vec3(0, -30, 0));
        (void)sandbox_spawn(sim, def);
    }
}

static void build_packed_block(world *sim) {
    rng random = {4};
    for (int i = 0; i < 2000; i++) {
        int cell[3] = {i % 20, i / 400, i / 20 % 20};
        entity_def def = sandbox_body(sim, sandbox_shape(i, 0.5f), cell[0] - 10, cell[1] + 0.5, cell[2] - 10);
        def.state.velocity = random_vector(&random, 0.5f);
        (void)sandbox_spawn(sim, def);
    }
}

// So fast that every worker has new fat boxes for the broad phase on every tick.
static void build_fast_swarm(world *sim) {
    rng random = {5};
    for (int i = 0; i < 5000; i++) {
        int cell[3] = {i % 25, i / 625, i / 25 % 25};
        entity_def def = sandbox_body(sim, shape_sphere(0.5f), 8 * cell[0], 8 * cell[1], 8 * cell[2]);
        def.state.velocity = random_vector(&random, 150);
        (void)sandbox_spawn(sim, def);
    }
}

static const scenario spheres = {{.ground = TERRAIN_FLAT}, build_colliding_spheres, 150, 400};
static const scenario pile = {{.ground = TERRAIN_FLAT}, build_pile_on_steps, 240, 300};
static const scenario hills = {{.ground = TERRAIN_HILLS}, build_bodies_on_generated_ground, 150, 20};
static const scenario caves = {{.ground = TERRAIN_VOXEL}, build_bodies_on_generated_ground, 150, 20};
static const scenario block = {{.ground = TERRAIN_FLAT, .sleepless = true}, build_packed_block, 25, 2000};
static const scenario swarm = {{.weightless = true}, build_fast_swarm, 20, 100};

static uint64_t mix_vector(uint64_t digest, far_vec3 v) {
    return mix_in(mix_in(mix_in(digest, float_bits(v.x)), float_bits(v.y)), float_bits(v.z));
}

static uint64_t relative_digest(const world *sim, const u64_array *ids) {
    uint64_t digest = 0;
    for (size_t i = 0; i < ids->count; i++) {
        body_state state = sandbox_state(sim, ids->items[i]);
        dvec3 place = sandbox_place(sim, ids->items[i]);
        FOR_AXES (axis) {
            digest = mix_in(digest, (uint64_t)(int64_t)(dvec3_axis(place, axis) * 0x1p19));
        }
        digest = mix_vector(mix_vector(digest, state.velocity), state.angular_velocity);
        digest = mix_vector(digest, vec3(state.rotation.x, state.rotation.y, state.rotation.z));
        digest = mix_in(mix_in(digest, float_bits(state.rotation.w)), sandbox_is_asleep(sim, ids->items[i]));
    }
    size_t count;
    const world_event *events = world_events(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (events[i].type != EVENT_CROSSED) {
            digest = mix_in(mix_in(digest, events[i].type), events[i].entity);
        }
    }
    return digest;
}

// `save` may be NULL.
static history play(const scenario *chosen, byte_writer *save) {
    world *sim = sandbox_create(chosen->def);
    chosen->build(sim);
    u64_array ids = {0};
    world_list_entities(sim, 0, world_entity_count(sim), &ids);
    history made = {0};
    size_t contacts = 0;
    for (int tick = 0; tick < chosen->ticks; tick++) {
        sandbox_run(sim, 1);
        contacts += sandbox_count_events(sim, EVENT_CONTACT_BEGAN, 0);
        ARRAY_PUSH(made.relative, relative_digest(sim, &ids));
        ARRAY_PUSH(made.hashes, world_hash(sim));
    }
    assert_in_range(contacts, chosen->least_contacts, SIZE_MAX);
    if (save) {
        *save = sandbox_save(sim);
    }
    ARRAY_FREE(ids);
    world_destroy(sim);
    return made;
}

static void history_free(history *made) {
    ARRAY_FREE(made->relative);
    ARRAY_FREE(made->hashes);
}

static void assert_same_ticks(const u64_array *expected, const u64_array *got, const char *variable,
                              size_t variant) {
    for (size_t tick = 0; tick < expected->count; tick++) {
        if (expected->items[tick] != got->items[tick]) {
            fail_msg("%s %zu differs from tick %zu", variable, variant, tick + 1);
        }
    }
}

static void assert_same_at_every_shift(scenario chosen) {
    const int64_t edge = METRE_LIMIT - 1001;
    const int64_t shifts[][3] = {
        {1, 1, 1}, {31000, 0, -31000}, {1000000000000000, -1000000000000007, 13}, {edge, -edge, edge}};
    history expected = play(&chosen, NULL);
    for (size_t i = 0; i < COUNT_OF(shifts); i++) {
        memcpy(chosen.def.origin, shifts[i], sizeof shifts[i]);
        history got = play(&chosen, NULL);
        assert_same_ticks(&expected.relative, &got.relative, "shift", i);
        assert_int_not_equal(expected.hashes.items[0], got.hashes.items[0]);
        history_free(&got);
    }
    history_free(&expected);
}

static void assert_same_however_computed(scenario chosen) {
    static const struct {
        uint32_t threads;
        simd_choice simd;
    } ways[] = {{2, SIMD_AUTO},   {8, SIMD_AUTO},     {1, SIMD_BASELINE},
                {1, SIMD_SCALAR}, {2, SIMD_BASELINE}, {8, SIMD_SCALAR}};
    history expected = play(&chosen, NULL);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        chosen.def.options = (world_options){.pool = workers_create(ways[i].threads), .simd = ways[i].simd};
        history got = play(&chosen, NULL);
        workers_destroy(chosen.def.options.pool);
        assert_same_ticks(&expected.relative, &got.relative, "the state of way", i);
        assert_same_ticks(&expected.hashes, &got.hashes, "the hash of way", i);
        history_free(&got);
    }
    history_free(&expected);
}

TEST(colliding_spheres_are_the_same_anywhere) {
    assert_same_at_every_shift(spheres);
}

TEST(a_pile_on_voxel_steps_is_the_same_anywhere) {
    assert_same_at_every_shift(pile);
}

TEST(generated_ground_is_the_same_anywhere) {
    assert_same_at_every_shift(hills);
    assert_same_at_every_shift(caves);
}

TEST(colliding_spheres_have_one_hash_on_any_threads_and_lanes) {
    assert_same_however_computed(spheres);
}

TEST(a_pile_on_voxel_steps_has_one_hash_on_any_threads_and_lanes) {
    assert_same_however_computed(pile);
}

TEST(two_thousand_touching_bodies_have_one_hash_on_any_threads_and_lanes) {
    assert_same_however_computed(block);
}

TEST(a_fast_swarm_has_one_hash_on_any_threads_and_lanes) {
    assert_same_however_computed(swarm);
}

// How far a body's fat box reaches follows its slot. These end a tick at every distance from a voxel wall.
TEST(bodies_that_fly_at_terrain_are_the_same_in_any_slots) {
    static const uint32_t rates[] = {10, 60, 240};
    for (size_t r = 0; r < COUNT_OF(rates); r++) {
        world *worlds[2];
        for (size_t w = 0; w < COUNT_OF(worlds); w++) {
            world *sim = worlds[w] =
                sandbox_create((sandbox_def){.tick_rate = rates[r], .options.slot_seed = 1 + w});
            sandbox_fill(sim, (metre_box){{0, -60, -1}, {0, 60, 60}}, 1);
            rng random = {6};
            for (int i = 0; i < 3000; i++) {
                int row = i / 60;
                double away = 0.2 + (rates[r] == 10 ? 0.3 : 3) * (double)rng_unit(&random);
                entity_def def = sandbox_body(sim, shape_sphere(0.1f), -away, row, i % 60);
                def.state.velocity.x = (rates[r] == 10 ? 1.0f : 40) * rng_unit(&random);
                def.body.gravity_scale = 3;
                (void)sandbox_spawn(sim, def);
            }
        }
        for (int tick = 0; tick < 20; tick++) {
            byte_writer saves[2];
            for (size_t w = 0; w < COUNT_OF(worlds); w++) {
                sandbox_run(worlds[w], 1);
                saves[w] = sandbox_save(worlds[w]);
            }
            if (saves[0].size != saves[1].size || memcmp(saves[0].data, saves[1].data, saves[0].size) != 0) {
                fail_msg("at %u Hz the saves differ from tick %d", rates[r], tick + 1);
            }
            writer_free(&saves[0]);
            writer_free(&saves[1]);
        }
        world_destroy(worlds[0]);
        world_destroy(worlds[1]);
    }
}

TEST(what_fresh_memory_holds_changes_neither_hashes_nor_saves) {
    byte_writer saves[2];
    memory_set_fill(0x00);
    history expected = play(&pile, &saves[0]);
    memory_set_fill(0xa5);
    history got = play(&pile, &saves[1]);
    memory_set_fill(-1);
    assert_same_ticks(&expected.hashes, &got.hashes, "fill", 1);
    assert_int_equal(saves[0].size, saves[1].size);
    assert_memory_equal(saves[0].data, saves[1].data, saves[0].size);
    history_free(&expected);
    history_free(&got);
    writer_free(&saves[0]);
    writer_free(&saves[1]);
}

TEST(the_hash_notices_the_smallest_change_to_any_part) {
    uint64_t hashes[12];
    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        world *sim = sandbox_create((sandbox_def){0});
        entity_def def = sandbox_body(sim, shape_sphere(1), i == 1 ? 0x1p-19 : 0, i == 2 ? 8192 : 0, 0);
        def.state.velocity.z = i == 3 ? 1e-6f : 0;
        def.state.angular_velocity.x = i == 4 ? 1e-6f : 0;
        def.state.rotation.y = i == 5 ? 1e-6f : 0;
        def.body.friction += i == 6 ? 1e-6f : 0;
        def.body.form.radius += i == 7 ? 1e-6f : 0;
        def.body.mask -= i == 8;
        def.name[0] = i == 9 ? 'a' : 0;
        def.kind[0] = i == 10 ? 'd' : 'p';
        (void)sandbox_spawn(sim, def);
        sandbox_fill(sim, (metre_box){{9, 9, 9}, {9, 9, 9}}, i == 11 ? 2 : 1);
        hashes[i] = world_hash(sim);
        for (size_t j = 0; j < i; j++) {
            assert_int_not_equal(hashes[i], hashes[j]);
        }
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colliding_spheres_are_the_same_anywhere),
        cmocka_unit_test(a_pile_on_voxel_steps_is_the_same_anywhere),
        cmocka_unit_test(generated_ground_is_the_same_anywhere),
        cmocka_unit_test(colliding_spheres_have_one_hash_on_any_threads_and_lanes),
        cmocka_unit_test(a_pile_on_voxel_steps_has_one_hash_on_any_threads_and_lanes),
        cmocka_unit_test(two_thousand_touching_bodies_have_one_hash_on_any_threads_and_lanes),
        cmocka_unit_test(a_fast_swarm_has_one_hash_on_any_threads_and_lanes),
        cmocka_unit_test(bodies_that_fly_at_terrain_are_the_same_in_any_slots),
        cmocka_unit_test(what_fresh_memory_holds_changes_neither_hashes_nor_saves),
        cmocka_unit_test(the_hash_notices_the_smallest_change_to_any_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
