// What falls asleep, what must not, and everything that wakes a sleeper.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

// Two boxes asleep on a plinth whose top is at 0, with a third asleep by itself 20 m off.
typedef struct {
    world *sim;
    far_id plinth; // 0 when it is made of voxels
    far_id lower, upper, bystander;
} sleepers;

static const metre_box voxel_plinth = {{-1, -1, -1}, {0, -1, 0}};

static sleepers sleepers_on(bool voxels, body_motion motion) {
    sleepers made = {.sim = sandbox_create((sandbox_def){0})};
    if (voxels) {
        sandbox_fill(made.sim, voxel_plinth, 1);
    } else {
        entity_def def = sandbox_body(made.sim, shape_box(vec3(1, 0.5f, 1)), 0, -0.5, 0);
        def.body.motion = motion;
        made.plinth = sandbox_spawn(made.sim, def);
    }
    made.lower = sandbox_drop(made.sim, UNIT_BOX, 0, 0.5, 0);
    made.upper = sandbox_drop(made.sim, UNIT_BOX, 0, 1.5, 0);
    sandbox_fill(made.sim, (metre_box){{19, -1, -1}, {20, -1, 0}}, 1);
    made.bystander = sandbox_drop(made.sim, UNIT_BOX, 20, 0.5, 0);
    sandbox_run(made.sim, 120);
    assert_true(sandbox_is_asleep(made.sim, made.lower) && sandbox_is_asleep(made.sim, made.upper));
    return made;
}

static sleepers sleepers_on_a_static_box(void) {
    return sleepers_on(false, MOTION_STATIC);
}

// After half a second, the upper box has moved by at least that much, and the bystander has slept on.
static void assert_upper_moves(sleepers stack, double metres) {
    for (int tick = 0; tick < 30; tick++) {
        sandbox_run(stack.sim, 1);
        assert_true(sandbox_is_asleep(stack.sim, stack.bystander));
    }
    dvec3 moved = dvec3_sub(sandbox_place(stack.sim, stack.upper), (dvec3){0, 1.5, 0});
    assert_true(dvec3_length(moved) > metres);
    world_destroy(stack.sim);
}

TEST(an_island_falls_asleep_together_and_then_never_moves) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    far_id top = 0;
    for (int level = 0; level < 4; level++) {
        top = sandbox_drop(sim, UNIT_BOX, 0, 0.6 + 1.1 * level, 0);
    }
    while (world_awake_count(sim) == 4 && world_tick(sim) < 300) {
        sandbox_run(sim, 1);
    }
    assert_int_equal(sandbox_count_events(sim, EVENT_FELL_ASLEEP, 0), 4);
    assert_int_equal(world_awake_count(sim), 0);
    dvec3 place = sandbox_place(sim, top);
    assert_near(place.y, 3.5, 0.01);
    assert_near(sandbox_speed(sim, top), 0, 0);
    sandbox_run(sim, 1);
    uint64_t allocations = memory_usage_now().allocations;
    for (int tick = 0; tick < 100; tick++) {
        sandbox_run(sim, 1);
        size_t events;
        (void)world_events(sim, &events);
        assert_int_equal(events, 0);
    }
    assert_int_equal(memory_usage_now().allocations, allocations);
    assert_near(dvec3_length(dvec3_sub(sandbox_place(sim, top), place)), 0, 0);
    world_destroy(sim);
}

TEST(nothing_sleeps_when_sleep_is_off) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT, .sleepless = true});
    far_id id = sandbox_drop(sim, UNIT_BOX, 0, 0.5, 0);
    sandbox_run(sim, 300);
    assert_false(sandbox_is_asleep(sim, id));
    world_destroy(sim);
}

TEST(a_slow_drifter_keeps_going_and_a_still_body_sleeps) {
    world *sim = sandbox_create((sandbox_def){.weightless = true});
    far_id still = sandbox_drop(sim, UNIT_BOX, 0, 9, 0);
    // One alone, and two that touch: neither of those holds the other up.
    const far_id drifters[] = {sandbox_drop(sim, UNIT_BOX, 0, 0, 0), sandbox_drop(sim, UNIT_BOX, 0, 0, 5),
                               sandbox_drop(sim, UNIT_BOX, 0, 1, 5)};
    for (size_t i = 0; i < COUNT_OF(drifters); i++) {
        sandbox_set_velocity(sim, drifters[i], vec3(0.01f, 0, 0));
    }
    sandbox_run(sim, 3600);
    for (size_t i = 0; i < COUNT_OF(drifters); i++) {
        assert_false(sandbox_is_asleep(sim, drifters[i]));
        assert_near(sandbox_place(sim, drifters[i]).x, 0.6, 0.004);
    }
    assert_true(sandbox_is_asleep(sim, still));
    world_destroy(sim);
}

TEST(a_body_falling_slowly_beside_a_wall_does_not_sleep) {
    world *sim = sandbox_create((sandbox_def){0});
    (void)sandbox_fix(sim, shape_box(vec3(0.5f, 9, 9)), 1.01, 0, 0);
    entity_def def = sandbox_body(sim, UNIT_BOX, 0, 0, 0);
    def.body.gravity_scale = 0.001f;
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, 600);
    assert_near(sandbox_place(sim, id).y, -0.001 * SANDBOX_GRAVITY * 50, 0.005);
    world_destroy(sim);
}

TEST(an_impulse_wakes_the_whole_island) {
    sleepers stack = sleepers_on_a_static_box();
    command push = {.type = COMMAND_PUSH, .entity = stack.lower, .push.impulse = {0, 12000, 0}};
    world_step(stack.sim, &push, 1);
    assert_int_equal(sandbox_count_events(stack.sim, EVENT_WOKE, stack.upper), 1);
    assert_int_equal(sandbox_count_events(stack.sim, EVENT_WOKE, 0), 2);
    assert_upper_moves(stack, 1);
}

TEST(a_set_velocity_wakes) {
    sleepers stack = sleepers_on_a_static_box();
    sandbox_set_velocity(stack.sim, stack.upper, vec3(0, 6, 0));
    assert_upper_moves(stack, 1);
}

TEST(a_touch_wakes) {
    for (int i = 0; i < 4; i++) {
        sleepers stack = sleepers_on_a_static_box();
        entity_def def = sandbox_body(stack.sim, shape_sphere(0.4f), -2, 1.6, 0);
        def.body.motion = i % 2 ? MOTION_KINEMATIC : MOTION_DYNAMIC;
        def.state.velocity.x = i < 2 ? 15 : 300;
        (void)sandbox_spawn(stack.sim, def);
        assert_upper_moves(stack, 0.3);
    }
}

TEST(removing_what_it_rests_on_wakes) {
    sleepers stack = sleepers_on_a_static_box();
    sandbox_remove(stack.sim, stack.plinth);
    assert_upper_moves(stack, 1);
    stack = sleepers_on_a_static_box();
    sandbox_remove(stack.sim, stack.lower);
    assert_upper_moves(stack, 0.9);
}

TEST(any_change_to_what_it_rests_on_wakes) {
    const uint32_t parts[] = {CHANGE_POSITION, CHANGE_ROTATION, CHANGE_SHAPE, CHANGE_MOTION,
                              CHANGE_LAYER,    CHANGE_MASK,     CHANGE_SENSOR};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        sleepers stack = sleepers_on_a_static_box();
        entity_def to = sandbox_body(stack.sim, shape_box(vec3(1, 0.1f, 1)), 500, 0, 0);
        to.state.rotation = turn_about(vec3(1, 0, 0), 1.5707963);
        to.body.layer = to.body.mask = 0;
        to.body.sensor = true;
        sandbox_change(stack.sim, stack.plinth, parts[i], to);
        assert_upper_moves(stack, 0.3);
    }
}

TEST(a_platform_that_starts_to_move_wakes_its_load) {
    for (int direction = -1; direction <= 1; direction += 2) {
        sleepers stack = sleepers_on(false, MOTION_KINEMATIC);
        sandbox_set_velocity(stack.sim, stack.plinth, vec3(0, (float)direction, 0));
        assert_upper_moves(stack, 0.4);
    }
}

TEST(digging_under_a_sleeper_or_building_into_it_wakes_it) {
    sleepers stack = sleepers_on(true, MOTION_STATIC);
    sandbox_fill(stack.sim, voxel_plinth, 0);
    assert_upper_moves(stack, 1);
    stack = sleepers_on(true, MOTION_STATIC);
    sandbox_fill(stack.sim, (metre_box){{-3, 0, -3}, {2, 0, 2}}, 1);
    assert_upper_moves(stack, 0.3);
}

TEST(a_static_body_put_into_a_sleeper_wakes_it) {
    sleepers stack = sleepers_on_a_static_box();
    (void)sandbox_fix(stack.sim, UNIT_BOX, 0.7, 1.7, 0);
    assert_upper_moves(stack, 0.1);
    stack = sleepers_on_a_static_box();
    sandbox_teleport(stack.sim, sandbox_fix(stack.sim, UNIT_BOX, 90, 0, 0), 0.7, 1.7, 0);
    assert_upper_moves(stack, 0.1);
}

TEST(a_change_to_the_sleeper_itself_wakes_it) {
    sleepers stack = sleepers_on_a_static_box();
    sandbox_change(stack.sim, stack.upper, CHANGE_GRAVITY_SCALE, (entity_def){.body.gravity_scale = -1});
    assert_upper_moves(stack, 1);
    stack = sleepers_on_a_static_box();
    sandbox_teleport(stack.sim, stack.lower, 0, 50, 50);
    assert_upper_moves(stack, 0.9);
}

TEST(a_slope_that_loses_its_friction_wakes_what_it_held) {
    world *sim = sandbox_create((sandbox_def){0});
    entity_def slope = sandbox_body(sim, shape_box(vec3(9, 0.5f, 9)), 0, 0, 0);
    entity_def box = sandbox_body(sim, UNIT_BOX, 0, 1.03, 0);
    slope.body.motion = MOTION_STATIC;
    slope.state.rotation = box.state.rotation = turn_about(vec3(0, 0, 1), 0.2);
    far_id slope_id = sandbox_spawn(sim, slope);
    far_id id = sandbox_spawn(sim, box);
    sandbox_run(sim, 120);
    assert_true(sandbox_is_asleep(sim, id));
    sandbox_change(sim, slope_id, CHANGE_FRICTION, (entity_def){.body.friction = 0});
    sandbox_run(sim, 60);
    assert_near(sandbox_speed(sim, id), SANDBOX_GRAVITY * 0.19867, 0.05);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_island_falls_asleep_together_and_then_never_moves),
        cmocka_unit_test(nothing_sleeps_when_sleep_is_off),
        cmocka_unit_test(a_slow_drifter_keeps_going_and_a_still_body_sleeps),
        cmocka_unit_test(a_body_falling_slowly_beside_a_wall_does_not_sleep),
        cmocka_unit_test(an_impulse_wakes_the_whole_island),
        cmocka_unit_test(a_set_velocity_wakes),
        cmocka_unit_test(a_touch_wakes),
        cmocka_unit_test(removing_what_it_rests_on_wakes),
        cmocka_unit_test(any_change_to_what_it_rests_on_wakes),
        cmocka_unit_test(a_platform_that_starts_to_move_wakes_its_load),
        cmocka_unit_test(digging_under_a_sleeper_or_building_into_it_wakes_it),
        cmocka_unit_test(a_static_body_put_into_a_sleeper_wakes_it),
        cmocka_unit_test(a_change_to_the_sleeper_itself_wakes_it),
        cmocka_unit_test(a_slope_that_loses_its_friction_wakes_what_it_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
