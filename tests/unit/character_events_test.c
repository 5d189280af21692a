// The contact events of characters.
#include "server/sim/world_edit.h"
#include "tests/support/character_rig.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum {
    IDS_MAX = 128
};

// What one character's events have said, by the other's id.
typedef struct {
    far_id character;
    int began[IDS_MAX], ended[IDS_MAX];
    world_event latest[IDS_MAX]; // beginning
} tally;

static bool is_contact(const world_event *event) {
    return event->type == EVENT_CONTACT_BEGAN || event->type == EVENT_CONTACT_ENDED;
}

static void take_events(const world *sim, tally *seen) {
    size_t count = 0;
    const world_event *events = world_events(sim, &count);
    for (size_t i = 0; i < count; i++) {
        const world_event *event = &events[i];
        if (is_contact(event) &&
            (event->entity == seen->character || event->contact.other == seen->character)) {
            far_id other = event->entity + event->contact.other - seen->character;
            bool began = event->type == EVENT_CONTACT_BEGAN;
            assert_int_equal(seen->began[other] - seen->ended[other], !began);
            (began ? seen->began : seen->ended)[other]++;
            seen->latest[other] = began ? *event : seen->latest[other];
        }
    }
}

static void watch(world *sim, tally *seen, player_input input, int ticks) {
    hold(sim, seen->character, input, input.right || input.forward || input.buttons ? (uint32_t)ticks : 0);
    for (int tick = 0; tick < ticks; tick++) {
        sandbox_run(sim, 1);
        take_events(sim, seen);
    }
}

TEST(a_landing_and_a_wall_report_where_and_how_hard) {
    world *sim = flat_world();
    far_id wall = add_block(sim, vec3(1, 2, 9), vec3(4, 2, 0), QUAT_IDENTITY, MOTION_STATIC);
    sandbox_fill(sim, (metre_box){{-1, 0, -1}, {0, 0, 0}}, 2);
    tally seen = {add_character(sim, 0, 3, 0)};
    watch(sim, &seen, (player_input){0}, 120);
    assert_true(sandbox_is_asleep(sim, seen.character));
    assert_true(seen.began[0] == 1 && seen.ended[0] == 0);
    assert_int_equal(seen.latest[0].entity, seen.character);
    assert_int_equal(seen.latest[0].contact.material, 2);
    assert_near(seen.latest[0].contact.normal.y, -1, 1e-4);
    assert_near(seen.latest[0].contact.offset.y, -0.9, 1e-3);
    assert_near(seen.latest[0].contact.impulse, 80 * sqrt(2 * SANDBOX_GRAVITY * 2), 15);

    watch(sim, &seen, EAST, 120);
    assert_true(seen.began[0] == 2 && seen.ended[0] == 1 && seen.began[wall] == 1 && seen.ended[wall] == 0);
    assert_near(seen.latest[wall].contact.normal.x, 1, 1e-4);
    assert_near(seen.latest[wall].contact.offset.x, 0.3, 1e-3);
    assert_near(seen.latest[wall].contact.impulse, 80 * 4, 1);
    watch(sim, &seen, NORTH, 30);
    watch(sim, &seen, (player_input){0}, 90);
    assert_true(seen.began[wall] == 1 && seen.ended[wall] == 0);

    sandbox_remove(sim, wall);
    watch(sim, &seen, (player_input){0}, 1);
    assert_true(seen.ended[wall] == 1 && seen.ended[0] == 1);
    sandbox_remove(sim, seen.character);
    take_events(sim, &seen);
    assert_int_equal(seen.ended[0], 2);
    world_destroy(sim);
}

TEST(seams_steps_and_hills_make_no_flicker) {
    for (int trial = 0; trial < 6; trial++) {
        world *sim = sandbox_create((sandbox_def){0});
        // Two rows of tiles, level or going up and down, and it walks along the seam between them.
        for (int i = 0; i < 40; i++) {
            float height = trial % 2 ? 0.2f * (float)(10 - abs(i / 2 - 10)) : 0;
            add_block(sim, vec3(0.25f, 1, 1), vec3(0.5f * (float)(i >> 1), height - 1, i % 2 ? 1 : -1),
                      QUAT_IDENTITY, MOTION_STATIC);
        }
        tally seen = {add_character(sim, -0.1, 0, 0)};
        const player_input paces[] = {{.right = 2000}, EAST, {INPUT_AXIS_MAX, .buttons = INPUT_RUN}};
        while (sandbox_place(sim, seen.character).x < 9.5) {
            watch(sim, &seen, paces[trial / 2], 1);
        }
        for (far_id id = 1; id <= 38; id++) {
            assert_true(seen.began[id] == 1 || (seen.began[id] == 0 && trial % 2 && trial > 1));
        }
        world_destroy(sim);
    }
    world *sim = sandbox_create((sandbox_def){TERRAIN_HILLS});
    tally seen = {add_character(sim, 0, 70, 0)};
    watch(sim, &seen, EAST, 1200);
    assert_true(seen.began[0] == 1 && seen.ended[0] == 0);
    world_destroy(sim);
}

TEST(platforms_and_crates_are_touched_too) {
    world *sim = sandbox_create((sandbox_def){0});
    far_id lift = add_block(sim, vec3(20, 1, 9), vec3(0, -1, 0), QUAT_IDENTITY, MOTION_KINEMATIC);
    sandbox_set_velocity(sim, lift, vec3(0, 0.5f, 0));
    far_id crate = sandbox_drop(sim, UNIT_BOX, 2, 0.5, 0);
    tally seen = {add_character(sim, 0, 0, 0)};
    watch(sim, &seen, EAST, 120);
    assert_true(seen.began[lift] == 1 && seen.began[crate] == 1 && seen.ended[lift] + seen.ended[crate] == 0);
    world_destroy(sim);
}

TEST(a_blow_reports_the_momentum_that_the_character_took) {
    for (int speed = 3; speed <= 48; speed *= 4) {
        world *sim = flat_world();
        tally seen = {add_character(sim, 0, 0, 0)};
        entity_def def = sandbox_body(sim, UNIT_BOX, -2, 0.9, 0);
        def.body.gravity_scale = 0;
        def.state.velocity.x = (float)speed;
        far_id block = sandbox_spawn(sim, def);
        for (int tick = 0; tick < 60 && !seen.began[block]; tick++) {
            watch(sim, &seen, (player_input){0}, 1);
        }
        assert_int_equal(seen.latest[block].entity, block);
        assert_near(seen.latest[block].contact.normal.x, 1, 1e-3);
        assert_near(seen.latest[block].contact.impulse, 80 * speed * 1000.0 / 1080, 20);
        watch(sim, &seen, (player_input){0}, 120);
        assert_in_range(seen.began[block], 1, 5);
        world_destroy(sim);
    }
}

// It sinks to the ground at 1 m/s, and then stays there.
static bool sink(const void *context, const mover_call *call, player_input *input,
                 uint8_t memory[MOVER_CUSTOM_BYTES], custom_move *move) {
    (void)context, (void)call, (void)input;
    move->velocity = vec3(0, memory[0] < 60 ? -1 : 0, 0);
    memory[0] = (uint8_t)(memory[0] + (memory[0] < 60));
    return true;
}

TEST(a_games_own_step_has_events_as_well) {
    world *sim = flat_world();
    movers_set_hook(sim, &(mover_hook){.step = sink});
    entity_def def = character_at(sim, 0, 1, 0);
    def.mover.custom = true;
    tally seen = {sandbox_spawn(sim, def)};
    watch(sim, &seen, (player_input){0}, 59);
    assert_int_equal(seen.began[0], 0);
    watch(sim, &seen, (player_input){0}, 60);
    assert_true(seen.began[0] == 1 && seen.ended[0] == 0);
    assert_near(seen.latest[0].contact.impulse, 80, 0.1);
    world_destroy(sim);
}

static world *playground(void) {
    world *sim = flat_world();
    for (int i = 0; i < 30; i++) {
        double x = 1.3 * (i % 6);
        double z = 0.25 * (i - i % 6);
        if (i % 3 == 0) {
            const player_input input = {.forward = 9000, .yaw = (uint16_t)(i * 9000), .buttons = i % 2 == 1};
            hold(sim, add_character(sim, x, 0.1, z), input, (uint32_t)(i * 8));
        } else if (i % 3 == 1) {
            sandbox_fix(sim, sandbox_shape(i / 3, 0.4f), x, 0.1, z);
        } else {
            sandbox_drop(sim, sandbox_shape(i / 3, 0.2f), x, 0.2 * i, z);
        }
    }
    return sim;
}

TEST(events_come_in_order_of_pair_and_are_the_same_after_a_restore) {
    world *sim = playground();
    world *restored = playground();
    size_t mixed_ticks = 0;
    for (int tick = 0; tick < 300; tick++) {
        byte_writer save = sandbox_save(restored);
        world_destroy(restored);
        restored = sandbox_restore(world_get_settings(sim), &save, NULL);
        writer_free(&save);
        sandbox_run(sim, 1);
        sandbox_run(restored, 1);
        assert_int_equal(world_hash(restored), world_hash(sim));
        size_t count = 0;
        size_t other_count = 0;
        const world_event *events = world_events(sim, &count);
        const world_event *others = world_events(restored, &other_count);
        assert_int_equal(other_count, count);
        far_id previous = 0;
        int makers = 0;
        for (size_t i = 0; i < count; i++) {
            assert_true(others[i].type == events[i].type && others[i].entity == events[i].entity);
            if (is_contact(&events[i])) {
                far_id own = events[i].entity;
                far_id other = events[i].contact.other;
                far_id pair = own < other ? own * IDS_MAX + other : other * IDS_MAX + own;
                assert_true(pair >= previous && others[i].contact.other == other);
                assert_true(i == 0 || is_contact(&events[i - 1]) ||
                            (events[i - 1].type == EVENT_WOKE && !previous));
                previous = pair;
                makers |= world_entity_body(sim, own)->character ? 1 : 2;
            }
        }
        mixed_ticks += makers == 3;
    }
    assert_true(mixed_ticks > 0);
    world_destroy(sim);
    world_destroy(restored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_landing_and_a_wall_report_where_and_how_hard),
        cmocka_unit_test(seams_steps_and_hills_make_no_flicker),
        cmocka_unit_test(platforms_and_crates_are_touched_too),
        cmocka_unit_test(a_blow_reports_the_momentum_that_the_character_took),
        cmocka_unit_test(a_games_own_step_has_events_as_well),
        cmocka_unit_test(events_come_in_order_of_pair_and_are_the_same_after_a_restore),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
