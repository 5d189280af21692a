// Ids are given once and decide every order. Slots decide nothing.
#include "common/base/random.h"
#include "common/dynamics/scene_save.h"
#include "server/legacy/trace.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

enum {
    WORLDS = 3,
    HEAP_BODIES = 90,
    HEAP_TICKS = 700
};

static void assert_same_events(const world *a, const world *b) {
    size_t count = 0;
    size_t other_count = 0;
    const world_event *events = world_events(a, &count);
    const world_event *others = world_events(b, &other_count);
    assert_int_equal(count, other_count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(events[i].type, others[i].type);
        assert_int_equal(events[i].entity, others[i].entity);
        if (events[i].type >= EVENT_CONTACT_BEGAN && events[i].type <= EVENT_SENSOR_LEFT) {
            assert_int_equal(events[i].contact.other, others[i].contact.other);
            assert_int_equal(float_bits(events[i].contact.impulse), float_bits(others[i].contact.impulse));
        }
    }
}

// Compares the saves, and then has the last world go on from its own, in yet other slots.
static void compare_saves(world *sims[WORLDS]) {
    byte_writer wanted = sandbox_save(sims[0]);
    for (int i = 1; i < WORLDS; i++) {
        byte_writer save = sandbox_save(sims[i]);
        assert_int_equal(save.size, wanted.size);
        assert_memory_equal(save.data, wanted.data, save.size);
        writer_free(&save);
    }
    world_destroy(sims[WORLDS - 1]);
    sims[WORLDS - 1] = sandbox_restore(world_get_settings(sims[0]), &wanted,
                                       &(world_options){.slot_seed = world_tick(sims[0])});
    writer_free(&wanted);
}

// Small heaps about the corner of four chunks. Equal bodies leave only their ids to tell them apart.
static void spawn_in_heap(const world *sim, rng *random, command_list *commands) {
    int kind = (int)rng_below(random, 12);
    double x = 4 * (double)rng_below(random, 5) - 8 + (double)rng_symmetric(random, 0.6f);
    double y = 0.5 + (double)rng_below(random, 8);
    entity_def def = sandbox_body(sim, sandbox_shape(kind, 0.4f), x, y, (double)rng_symmetric(random, 0.6f));
    def.body.linear_damping = def.body.angular_damping = 3;
    def.body.sensor = kind == 0;
    def.body.motion = kind == 0 ? MOTION_STATIC : kind == 1 ? MOTION_KINEMATIC : MOTION_DYNAMIC;
    command_list_add(commands, &(command){.type = COMMAND_SPAWN, .spawn = &def});
}

static void direct_heaps(const world *sim, rng *random, command_list *commands) {
    uint64_t tick = world_tick(sim);
    command_list_clear(commands);
    for (int i = 0; tick == 0 && i < HEAP_BODIES; i++) {
        spawn_in_heap(sim, random, commands);
    }
    // Each of these wakes every heap at once.
    if (tick == 550) {
        entity_def slab = sandbox_body(sim, shape_box(vec3(20, 0.5f, 20)), 0, -0.5, 0);
        slab.body.motion = MOTION_STATIC;
        command_list_add(commands, &(command){.type = COMMAND_SPAWN, .spawn = &slab});
    } else if (tick == 690) {
        command_list_add(commands,
                         &(command){.type = COMMAND_FILL_VOXELS, .fill.box = {{-12, -1, -4}, {12, -1, 4}}});
    }
    for (int i = 0; tick > 200 && tick <= 400 && tick % 40 == 0 && i < 3; i++) {
        far_id ids = world_next_id(sim);
        command_list_add(commands,
                         &(command){.type = COMMAND_REMOVE, .entity = rng_below(random, (uint32_t)ids)});
        spawn_in_heap(sim, random, commands);
        command_list_add(commands, &(command){.type = COMMAND_PUSH,
                                              .entity = rng_below(random, (uint32_t)ids),
                                              .push.impulse = {0, 900, 900}});
    }
}

TEST(a_world_in_scrambled_slots_has_the_same_hashes_events_and_saves) {
    world *sims[WORLDS];
    for (uint64_t i = 0; i < WORLDS; i++) {
        sims[i] = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .options.slot_seed = i});
    }
    rng random = {15};
    command_list commands = {0};
    size_t seen[EVENT_COMMAND_SKIPPED + 1] = {0};
    for (int tick = 1; tick <= HEAP_TICKS; tick++) {
        direct_heaps(sims[0], &random, &commands);
        for (int i = 0; i < WORLDS; i++) {
            world_step(sims[i], commands.items, commands.count);
            assert_int_equal(world_hash(sims[i]), world_hash(sims[0]));
            assert_same_events(sims[i], sims[0]);
        }
        for (size_t type = 0; type < COUNT_OF(seen); type++) {
            seen[type] += sandbox_count_events(sims[0], (event_type)type, 0);
        }
        if (tick % 35 == 0) {
            compare_saves(sims);
        }
    }
    assert_true(seen[EVENT_FELL_ASLEEP] > 20 && seen[EVENT_WOKE] > 10 && seen[EVENT_CROSSED] > 10);
    assert_true(seen[EVENT_SENSOR_LEFT] > 0 && seen[EVENT_REMOVED] > 5);
    int descents = 0;
    for (far_id id = 1; id < HEAP_BODIES; id++) {
        descents += world_entity_slot(sims[1], id) > world_entity_slot(sims[1], id + 1);
    }
    assert_true(descents > HEAP_BODIES / 4);
    for (int i = 0; i < WORLDS; i++) {
        world_destroy(sims[i]);
    }
    command_list_free(&commands);
}

// Returns the id that it got.
static far_id spawn_wanting(world *sim, far_id wanted) {
    const entity_def def = entity_def_default();
    world_apply(sim, &(command){.type = COMMAND_SPAWN, .entity = wanted, .spawn = &def}, 1);
    size_t count = 0;
    const world_event *events = world_events(sim, &count);
    assert_true(count == 1 && events[0].type == EVENT_SPAWNED);
    return events[0].entity;
}

static world *restarted(world *sim) {
    byte_writer save = sandbox_save(sim);
    world *restored = sandbox_restore(world_get_settings(sim), &save, NULL);
    writer_free(&save);
    world_destroy(sim);
    return restored;
}

TEST(a_wanted_id_is_granted_unless_it_has_been_given) {
    world *sim = sandbox_create((sandbox_def){0});
    bool given[4096] = {true};
    far_id next = 1;
    rng random = {3};
    for (int i = 0; i < 600; i++) {
        far_id wanted = rng_below(&random, (uint32_t)next + 6) + (i % 100 == 0 ? 200 : 0);
        far_id id = spawn_wanting(sim, wanted);
        assert_int_equal(id, given[wanted] ? next : wanted);
        given[id] = true;
        next = id < next ? next : id + 1;
        assert_int_equal(world_next_id(sim), next);
        if (i % 8) {
            sandbox_remove(sim, id);
        }
        sim = i % 50 ? sim : restarted(sim);
    }
    assert_int_equal(spawn_wanting(sim, UINT64_MAX), next);
    assert_int_equal(spawn_wanting(sim, (far_id)1 << 62), (far_id)1 << 62);
    assert_int_equal(spawn_wanting(sim, 0), ((far_id)1 << 62) + 1);
    world_destroy(sim);
}

TEST(an_id_that_a_later_command_wants_is_kept_for_it_and_then_for_no_other) {
    world *sim = sandbox_create((sandbox_def){0});
    const entity_def def = entity_def_default();
    const command commands[] = {
        {.type = COMMAND_SPAWN, .spawn = &def},
        {.type = COMMAND_JOIN, .entity = 1, .client_id = 7},
        {.type = COMMAND_JOIN, .entity = 2, .client_id = 7}, // it resumes, and keeps its avatar
    };
    world_apply(sim, commands, COUNT_OF(commands));
    assert_int_equal(world_find_session(sim, 7)->avatar, 1);
    assert_non_null(world_entity_body(sim, 3));
    assert_int_equal(spawn_wanting(sim, 2), 4);
    world_destroy(sim);
}

TEST(entities_are_found_and_listed_in_order_however_sparse_their_ids_are) {
    world *sim = sandbox_create((sandbox_def){.options.slot_seed = 1});
    u64_array living = {0};
    rng random = {5};
    for (int i = 0; i < 1500; i++) {
        far_id gap = i % 200 ? rng_below(&random, 3) : (far_id)1 << 40;
        ARRAY_PUSH(living, spawn_wanting(sim, world_next_id(sim) + gap));
        if (rng_below(&random, 5) < 2) {
            far_id *gone = &living.items[rng_below(&random, (uint32_t)living.count)];
            sandbox_remove(sim, *gone);
            assert_int_equal(world_entity_slot(sim, *gone), 0);
            memmove(gone, gone + 1, (size_t)(&living.items[--living.count] - gone) * sizeof *gone);
        }
    }
    u64_array listed = {0};
    while (listed.count < living.count) {
        size_t before = listed.count;
        world_list_entities(sim, before ? listed.items[before - 1] : 0, 37, &listed);
        assert_int_equal(listed.count, before + 37 < living.count ? before + 37 : living.count);
    }
    for (size_t i = 0; i < living.count; i++) {
        assert_int_equal(listed.items[i], living.items[i]);
        assert_int_equal(world_entity_in_slot(sim, world_entity_slot(sim, living.items[i])), living.items[i]);
    }
    ARRAY_FREE(listed);
    ARRAY_FREE(living);
    world_destroy(sim);
}

// Stacks two boxes, and checks that their contact points from A to B. It is read from `saved`; or, if that is
// empty, made by the solver and written there. Returns its first impulse.
static float stack_contact(byte_writer *saved, far_id lower, far_id upper, float upper_half) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
    const shape top = shape_box(vec3(upper_half, 0.5f, upper_half));
    const entity_def defs[] = {sandbox_body(sim, UNIT_BOX, 0, 0.5, 0), sandbox_body(sim, top, 0.1, 1.5, 0)};
    const command spawns[] = {
        {.type = COMMAND_SPAWN, .entity = lower, .spawn = &defs[0]},
        {.type = COMMAND_SPAWN, .entity = upper, .spawn = &defs[1]},
    };
    world_apply(sim, spawns, COUNT_OF(spawns));
    scene *physics = (scene *)world_scene(sim);
    uint64_t pair =
        pair_by_id(scene_bodies(physics), world_entity_slot(sim, lower), world_entity_slot(sim, upper));
    whole_contact touch;
    if (saved->size == 0) {
        sandbox_run(sim, 60);
        assert_int_equal(scene_pair_contacts(physics, pair, &touch, 1), 1);
        write_contact(saved, &touch, false);
    } else {
        byte_reader reader = reader_over(saved->data, saved->size);
        assert_true(scene_read_contact(physics, lower, upper, &reader));
        scene_settle(physics);
        assert_int_equal(scene_pair_contacts(physics, pair, &touch, 1), 1);
    }
    bool a_is_lower = contact_slot_a(&touch.head) == world_entity_slot(sim, lower);
    float side = a_is_lower ? 1 : -1;
    assert_near(touch.data.normal.y, side, 0.01);
    assert_near(touch.data.offset.y, side, 0.02);
    assert_near(touch.data.points[0].from_a.y, side / 2, 0.02);
    world_destroy(sim);
    return touch.data.impulse[0];
}

// As in a save of 0.1.0, whose pairs were in the order of their slots.
TEST(a_contact_that_was_written_with_its_higher_id_first_is_turned_round) {
    const float halves[] = {0.5f, 0.4f, 0.6f};
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        byte_writer saved = {0};
        float impulse = stack_contact(&saved, 1, 2, halves[i]);
        assert_true(impulse > 0);
        assert_near(stack_contact(&saved, 2, 1, halves[i]), impulse, 0);
        writer_free(&saved);
    }
}

static void add_old_section(legacy_keyframe *keyframe, const char *tag, byte_writer *bytes) {
    const save_section section = {.tag = (uint32_t)load_little_endian((const uint8_t *)tag, 4),
                                  .version = 1,
                                  .data = bytes->data,
                                  .size = bytes->size};
    assert_true(legacy_keyframe_add(keyframe, &section, NULL));
    writer_free(bytes);
}

// An empty world, whose slots 1 and 2 have held five entities and one.
TEST(a_save_of_the_first_release_counts_on_from_the_highest_id_that_it_ever_gave) {
    const far_id generation = 1 << 24;
    legacy_keyframe keyframe = {0};
    byte_writer totals = {0};
    memset(writer_extend(&totals, 3 * 8 + 4), 0, 3 * 8 + 4);
    add_old_section(&keyframe, "WRLD", &totals);
    byte_writer free_slots = {0};
    write_varint(&free_slots, 5 * generation + 1);
    write_varint(&free_slots, generation + 2);
    add_old_section(&keyframe, "FREE", &free_slots);
    world_settings settings = world_settings_default();
    world_restore *restore = world_restore_begin(&settings, NULL, 1);
    assert_true(legacy_keyframe_restore(&keyframe, restore, NULL));
    world *sim = restarted(world_restore_finish(restore, NULL));

    assert_int_equal(spawn_wanting(sim, 0), 4 * generation + 2);
    // What that release went on to record.
    assert_int_equal(spawn_wanting(sim, generation + 2), generation + 2);
    assert_int_equal(spawn_wanting(sim, 3), 3);
    world_spend_skipped_ids(sim);
    assert_int_equal(spawn_wanting(sim, 2), 4 * generation + 3);
    legacy_keyframe_free(&keyframe);
    world_settings_free(&settings);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_world_in_scrambled_slots_has_the_same_hashes_events_and_saves),
        cmocka_unit_test(a_wanted_id_is_granted_unless_it_has_been_given),
        cmocka_unit_test(an_id_that_a_later_command_wants_is_kept_for_it_and_then_for_no_other),
        cmocka_unit_test(entities_are_found_and_listed_in_order_however_sparse_their_ids_are),
        cmocka_unit_test(a_contact_that_was_written_with_its_higher_id_first_is_turned_round),
        cmocka_unit_test(a_save_of_the_first_release_counts_on_from_the_highest_id_that_it_ever_gave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
