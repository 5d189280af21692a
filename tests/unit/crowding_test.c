// Bodies in one place: which are refused, and what the others cost.
#include "tests/support/test.h"

#include "common/dynamics/scene.h"
#include "server/config/world_file.h"
#include "tests/support/sandbox.h"
#include "tests/support/scratch.h"

#define ITEM "\"layer\": 2, \"mask\": 1"
#define FLOOR                                                                                                \
    "{\"motion\": \"static\", \"position\": [0, -1, 0], \"shape\": {\"type\": \"box\", \"half_extents\": "   \
    "[50, 1, 50]}}"

// None of these collides with others like it.
static const char *const PASSING[] = {
    ITEM,
    "\"mask\": 2",
    "\"mask\": 0",
    "\"layer\": 6, \"mask\": 9",
    "\"sensor\": true",
    "\"sensor\": true, \"motion\": \"static\"",
    "\"motion\": \"static\"",
    "\"motion\": \"kinematic\", \"velocity\": [9, 0, 0]",
    "\"character\": {\"collide_with_characters\": false}",
    ("\"character\": {}, " ITEM),
    ("\"vehicle\": {}, " ITEM),
};

static const char *heap(const char *keys, int count) {
    return scratch_text(
        "{%s, \"position\": [0, 3, 0], \"grid\": {\"count\": [%d, 1, 1], \"spacing\": [0, 0, 0]}}", keys,
        count);
}

// NULL when the file is refused for crowding.
static world *load(const char *entries) {
    const char *text = scratch_text("{\"entities\": [" FLOOR ", %s]}", entries);
    world_file file;
    failure why;
    if (!world_file_parse(text, strlen(text), "world.json", &file, &why)) {
        assert_contains(why.message, "inside each other");
        return NULL;
    }
    world *sim = world_create(&file.settings, NULL);
    world_file_populate(&file, sim);
    world_file_free(&file);
    return sim;
}

static bool loads(const char *entries) {
    world *sim = load(entries);
    world_destroy(sim);
    return sim != NULL;
}

static entity_def entity_of(const char *keys) {
    world *sim = load(heap(keys, 1));
    entity_def def;
    assert_true(world_entity_def(sim, 2, &def));
    world_destroy(sim);
    return def;
}

// As a game spawns. Gives how many were taken.
static int spawn_singly(world *sim, const char *keys, int count) {
    const entity_def def = entity_of(keys);
    const command cmd = {.type = COMMAND_SPAWN, .spawn = &def};
    int taken = 0;
    for (; taken < count && world_check_commands(sim, &cmd, 1, NULL, NULL); taken++) {
        world_apply(sim, &cmd, 1);
    }
    return taken;
}

// As an admin does. Gives how many come before the first that is refused.
static size_t check_together(const world *sim, const char *keys, size_t count) {
    ARRAY(command) batch = {0};
    const entity_def def = entity_of(keys);
    while (batch.count < count) {
        ARRAY_PUSH(batch, (command){.type = COMMAND_SPAWN, .spawn = &def});
    }
    size_t culprit = count;
    (void)world_check_commands(sim, batch.items, count, &culprit, NULL);
    ARRAY_FREE(batch);
    return culprit;
}

TEST(bodies_that_pass_through_each_other_are_all_taken_by_every_route) {
    for (size_t i = 0; i < COUNT_OF(PASSING); i++) {
        world *sim = load(heap(PASSING[i], 1728));
        assert_non_null(sim);
        assert_int_equal(check_together(sim, PASSING[i], 1728), 1728);
        assert_int_equal(spawn_singly(sim, PASSING[i], 200), 200);
        world_destroy(sim);
    }
}

TEST(bodies_that_collide_are_refused_past_128_by_every_route) {
    static const char *const colliding[] = {"\"mask\": 1", "\"layer\": 2, \"mask\": 3", "\"character\": {}"};
    for (size_t i = 0; i < COUNT_OF(colliding); i++) {
        assert_true(loads(heap(colliding[i], 128)));
        assert_false(loads(heap(colliding[i], 129)));
        assert_false(loads(scratch_text("%s, %s", heap(colliding[i], 100), heap(colliding[i], 29))));
        world *sim = load(heap(colliding[i], 28));
        assert_int_equal(check_together(sim, colliding[i], 200), 100);
        assert_int_equal(spawn_singly(sim, colliding[i], 200), 100);
        world_destroy(sim);
    }
}

TEST(two_crowds_that_collide_only_with_each_other_are_refused_whichever_comes_first) {
    static const char *const others[] = {"\"layer\": 1, \"mask\": 2", "\"motion\": \"static\"",
                                         "\"sensor\": true"};
    for (size_t i = 0; i < 2 * COUNT_OF(others); i++) {
        const char *first = i % 2 ? ITEM : others[i / 2];
        const char *second = i % 2 ? others[i / 2] : ITEM;
        assert_false(loads(scratch_text("%s, %s", heap(first, 500), heap(second, 128))));
        world *sim = load(heap(first, 500));
        assert_int_equal(check_together(sim, second, 500), 127);
        assert_int_equal(spawn_singly(sim, second, 500), 127);
        world_destroy(sim);
    }
}

TEST(teams_that_pass_through_each_other_each_have_the_whole_limit) {
    world *sim = load(heap("\"layer\": 2, \"mask\": 2", 128));
    assert_int_equal(spawn_singly(sim, "\"layer\": 4, \"mask\": 4", 200), 128);
    world_destroy(sim);
}

// Of spawning them one by one, and of the ticks in which they fall and land.
static uint64_t candidates_for(const char *keys, int count) {
    world *sim = load("{\"position\": [20, 0.5, 0]}");
    sandbox_run(sim, 60); // with a sleeper about, static bodies look for what to wake
    assert_int_equal(spawn_singly(sim, keys, count), count);
    sandbox_run(sim, 50);
    uint64_t candidates = scene_candidates_seen(world_scene(sim));
    world_destroy(sim);
    return candidates;
}

TEST(bodies_that_pass_through_each_other_cost_no_more_than_their_number) {
    for (size_t i = 0; i < COUNT_OF(PASSING); i++) {
        uint64_t few = candidates_for(PASSING[i], 400);
        assert_in_range(candidates_for(PASSING[i], 4 * 400), 0, 6 * few); // the square would be 16 times
    }
}

TEST(a_heap_of_items_lands_on_the_floor_and_a_sensor_finds_every_one) {
    world *sim = load(heap(ITEM, 1728));
    sandbox_run(sim, 150);
    for (far_id id = 2; id < 2 + 1728; id++) {
        assert_near(sandbox_place(sim, id).y, 0.5, 0.01);
        assert_true(sandbox_is_asleep(sim, id));
    }
    entity_def sensor = sandbox_body(sim, UNIT_BOX, 0, 0.6, 0);
    sensor.body.motion = MOTION_STATIC;
    sensor.body.sensor = true;
    far_id id = sandbox_spawn(sim, sensor);
    sandbox_run(sim, 1);
    assert_int_equal(sandbox_count_events(sim, EVENT_SENSOR_ENTERED, id), 1728);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bodies_that_pass_through_each_other_are_all_taken_by_every_route),
        cmocka_unit_test(bodies_that_collide_are_refused_past_128_by_every_route),
        cmocka_unit_test(two_crowds_that_collide_only_with_each_other_are_refused_whichever_comes_first),
        cmocka_unit_test(teams_that_pass_through_each_other_each_have_the_whole_limit),
        cmocka_unit_test(bodies_that_pass_through_each_other_cost_no_more_than_their_number),
        cmocka_unit_test(a_heap_of_items_lands_on_the_floor_and_a_sensor_finds_every_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
