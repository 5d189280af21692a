// Ids, chunk membership, and the edge of the range.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static int compare_ids(const void *a, const void *b) {
    return (*(const far_id *)a > *(const far_id *)b) - (*(const far_id *)a < *(const far_id *)b);
}

TEST(an_id_is_never_given_twice_however_often_its_slot_is) {
    world *sim = sandbox_create((sandbox_def){0});
    u64_array ids = {0};
    for (int i = 0; i < 70000; i++) {
        if (i == 35000) {
            byte_writer save = sandbox_save(sim);
            world *resumed = sandbox_restore(world_get_settings(sim), &save, NULL);
            world_destroy(sim);
            writer_free(&save);
            sim = resumed;
        }
        ARRAY_PUSH(ids, sandbox_drop(sim, UNIT_BOX, 0, 0, 0));
        assert_true(i == 0 || !world_entity_body(sim, ids.items[0]));
        sandbox_remove(sim, ids.items[i]);
    }
    assert_true(world_slot_limit(sim) < 100);
    qsort(ids.items, ids.count, sizeof *ids.items, compare_ids);
    for (size_t i = 1; i < ids.count; i++) {
        assert_true(ids.items[i - 1] != 0 && ids.items[i - 1] != ids.items[i]);
    }
    ARRAY_FREE(ids);
    world_destroy(sim);
}

TEST(a_command_for_a_dead_id_leaves_its_successor_alone) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    far_id dead = sandbox_drop(sim, UNIT_BOX, 0, 0, 0);
    sandbox_remove(sim, dead);
    sandbox_run(sim, 1);
    far_id living = sandbox_drop(sim, UNIT_BOX, 5, 0, 0);
    uint64_t hash = world_hash(sim);
    const command stale[] = {
        {.type = COMMAND_PUSH, .entity = dead, .push.impulse = {1000, 0, 0}},
        {.type = COMMAND_CHANGE,
         .entity = dead,
         .change = &(entity_change){CHANGE_POSITION, entity_def_default()}},
        {.type = COMMAND_REMOVE, .entity = dead},
    };
    failure why;
    size_t culprit;
    assert_false(world_check_commands(sim, stale, COUNT_OF(stale), &culprit, &why));
    assert_true(culprit == 0 && why.code == FAILURE_NOT_FOUND);
    world_apply(sim, stale, COUNT_OF(stale));
    assert_int_equal(sandbox_count_events(sim, EVENT_COMMAND_SKIPPED, 0), COUNT_OF(stale));
    assert_int_equal(world_hash(sim), hash);
    assert_near(sandbox_place(sim, living).x, 5, 0);
    world_destroy(sim);
}

// At a chunk's corner or a lattice step beside it, or anywhere.
static dvec3 random_spot(rng *random) {
    double spot[3];
    bool at_corner = rng_below(random, 3) != 0;
    FOR_AXES (axis) {
        spot[axis] = 32 * ((double)rng_below(random, 5) - 2);
        spot[axis] +=
            at_corner ? 0x1p-19 * ((double)rng_below(random, 3) - 1) : (double)rng_symmetric(random, 16);
    }
    return (dvec3){spot[0], spot[1], spot[2]};
}

static void change_something(world *sim, rng *random) {
    far_id id = world_entity_in_slot(sim, rng_below(random, world_slot_limit(sim)));
    dvec3 spot = random_spot(random);
    entity_def def = sandbox_body(sim, shape_sphere(0.5f), spot.x, spot.y, spot.z);
    def.kind[0] = (char)('a' + rng_below(random, 3));
    def.body.motion = (body_motion)rng_below(random, 3);
    const float speeds[] = {0, 0.0002f, 20, 500};
    def.state.velocity =
        random_vector(random, def.body.motion == MOTION_STATIC ? 0 : speeds[rng_below(random, 4)]);
    uint32_t action = rng_below(random, 8);
    if (id == 0 || action == 0) {
        (void)sandbox_spawn(sim, def);
    } else if (action < 3) {
        sandbox_remove(sim, id);
    } else {
        sandbox_change(sim, id, action == 3 ? CHANGE_KIND : action == 4 ? CHANGE_ALL : CHANGE_POSITION, def);
    }
}

static void chunk_by_floor(const world *sim, far_id id, int64_t chunk[3]) {
    FOR_AXES (axis) {
        chunk[axis] = (int64_t)floor(dvec3_axis(sandbox_place(sim, id), axis) / 32);
    }
}

static void assert_each_is_in_its_own_chunk_only(const world *sim) {
    chunk_occupancy_array chunks = {0};
    chunk_grid_occupied(world_chunks(sim), ALL_CHUNKS, &chunks);
    u32_array slots = {0};
    bool *seen = memory_zeroed(world_slot_limit(sim), sizeof *seen);
    for (size_t i = 0; i < chunks.count; i++) {
        for (uint16_t kind = 0; kind < world_kind_count(sim); kind++) {
            size_t first = slots.count;
            chunk_grid_members(world_chunks(sim), chunks.items[i].chunk, kind, &slots);
            for (size_t j = first; j < slots.count; j++) {
                entity_status status;
                assert_true(world_entity_status(sim, world_entity_in_slot(sim, slots.items[j]), &status));
                assert_true(status.kind == kind && position_is_valid(&status.state.position) &&
                            !seen[slots.items[j]]);
                seen[slots.items[j]] = true;
                int64_t chunk[3];
                chunk_by_floor(sim, status.id, chunk);
                assert_memory_equal(chunk, chunks.items[i].chunk.along, sizeof chunk);
            }
        }
    }
    assert_int_equal(slots.count, world_entity_count(sim));
    memory_free(seen);
    ARRAY_FREE(slots);
    ARRAY_FREE(chunks);
}

static void step_and_check_crossings(world *sim) {
    u64_array ids = {0};
    world_list_entities(sim, 0, world_entity_count(sim), &ids);
    int64_t(*before)[3] = memory_zeroed(ids.count + 1, sizeof *before);
    for (size_t i = 0; i < ids.count; i++) {
        chunk_by_floor(sim, ids.items[i], before[i]);
    }
    sandbox_run(sim, 1);
    for (size_t i = 0; i < ids.count; i++) {
        int64_t after[3];
        chunk_by_floor(sim, ids.items[i], after);
        assert_int_equal(sandbox_count_events(sim, EVENT_CROSSED, ids.items[i]),
                         memcmp(before[i], after, sizeof after) != 0);
    }
    memory_free(before);
    ARRAY_FREE(ids);
}

TEST(every_entity_is_in_exactly_the_chunk_of_its_position) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    rng random = {1};
    for (int i = 0; i < 150; i++) {
        dvec3 spot = random_spot(&random);
        (void)sandbox_drop(sim, shape_sphere(0.5f), spot.x, spot.y, spot.z);
    }
    for (int tick = 0; tick < 600; tick++) {
        for (int i = 0; i < 5; i++) {
            change_something(sim, &random);
        }
        assert_each_is_in_its_own_chunk_only(sim);
        step_and_check_crossings(sim);
        assert_each_is_in_its_own_chunk_only(sim);
    }
    world_destroy(sim);
}

TEST(a_body_stops_at_the_edge_of_the_range_and_can_come_back) {
    for (int i = 0; i < 12; i++) {
        int axis = i % 3;
        int side = i / 3 % 2 ? -1 : 1;
        sandbox_def setup = {.weightless = true};
        setup.origin[axis] = side * (METRE_LIMIT - 10);
        world *sim = sandbox_create(setup);
        far_vec3 outwards = vec3_scale(vec3(axis == 0, axis == 1, axis == 2), (float)side);
        far_vec3 along = vec3(axis == 1, axis == 2, axis == 0);
        entity_def def = sandbox_body(sim, UNIT_BOX, 0, 0, 0);
        def.body.motion = i < 6 ? MOTION_DYNAMIC : MOTION_KINEMATIC;
        def.state.velocity = vec3_add_scaled(along, outwards, 900);
        far_id id = sandbox_spawn(sim, def);
        sandbox_run(sim, 60);
        body_state state = sandbox_state(sim, id);
        assert_true(position_is_valid(&state.position));
        assert_near(dvec3_dot(sandbox_place(sim, id), dvec3_of(outwards)), 10 - 0x1p-19, 0);
        assert_near(dvec3_dot(sandbox_place(sim, id), dvec3_of(along)), 1, 0.001);
        assert_near(vec3_dot(state.velocity, outwards), 0, 0);
        sandbox_set_velocity(sim, id, vec3_scale(outwards, -4));
        sandbox_run(sim, 60);
        assert_near(dvec3_dot(sandbox_place(sim, id), dvec3_of(outwards)), 6, 0.001);
        world_destroy(sim);
    }
}

TEST(bodies_a_power_of_two_apart_never_meet) {
    world *sim = sandbox_create((sandbox_def){.weightless = true, .sleepless = true});
    far_id home = sandbox_drop(sim, UNIT_BOX, 0, 0, 0);
    for (int bits = 1; bits < 62; bits++) {
        (void)sandbox_drop(sim, UNIT_BOX, ldexp(1, bits), 0, 0);
        (void)sandbox_fix(sim, UNIT_BOX, 0, -ldexp(1, bits), 0);
    }
    for (int tick = 0; tick < 5; tick++) {
        sandbox_run(sim, 1);
        assert_int_equal(sandbox_count_events(sim, EVENT_CONTACT_BEGAN, 0), 0);
    }
    assert_near(dvec3_length(sandbox_place(sim, home)), 0, 0);
    world_destroy(sim);
}

TEST(a_slab_that_carries_a_thousand_bodies_drops_none) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
    (void)sandbox_drop(sim, shape_box(vec3(20, 0.5f, 20)), 0, 0.5, 0);
    far_id ids[1024];
    for (int i = 0; i < 1024; i++) {
        int row = i / 32;
        ids[i] = sandbox_drop(sim, sandbox_shape(i % 2, 0.25f), i % 32 - 15.5, 1.25, row - 15.5);
    }
    sandbox_run(sim, 60);
    for (int i = 0; i < 1024; i++) {
        assert_near(sandbox_place(sim, ids[i]).y, 1.25, 0.005);
    }
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_never_given_twice_however_often_its_slot_is),
        cmocka_unit_test(a_command_for_a_dead_id_leaves_its_successor_alone),
        cmocka_unit_test(every_entity_is_in_exactly_the_chunk_of_its_position),
        cmocka_unit_test(a_body_stops_at_the_edge_of_the_range_and_can_come_back),
        cmocka_unit_test(bodies_a_power_of_two_apart_never_meet),
        cmocka_unit_test(a_slab_that_carries_a_thousand_bodies_drops_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
