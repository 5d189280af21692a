// Who meets whom (layers, masks and sensors), and the events that say so.
#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

// Runs the ticks, and returns how many events of that type they gave.
static size_t count_over(world *sim, int ticks, event_type type) {
    size_t count = 0;
    for (int tick = 0; tick < ticks; tick++) {
        sandbox_run(sim, 1);
        count += sandbox_count_events(sim, type, 0);
    }
    return count;
}

static world_event run_until(world *sim, event_type type) {
    for (int tick = 0; tick < 300; tick++) {
        sandbox_run(sim, 1);
        size_t count;
        const world_event *events = world_events(sim, &count);
        for (size_t i = 0; i < count; i++) {
            if (events[i].type == type) {
                return events[i];
            }
        }
    }
    fail_msg("no event of type %d came", (int)type);
    return (world_event){0};
}

TEST(two_bodies_meet_only_when_each_mask_has_the_others_layer) {
    const uint32_t bits[] = {0, 1, 1u << 31, 1 | 1u << 31};
    for (int i = 0; i < 256; i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        entity_def defs[2] = {sandbox_body(sim, shape_sphere(0.5f), 0, 0, 0),
                              sandbox_body(sim, UNIT_BOX, 2, 0, 0)};
        defs[0].body.layer = bits[i % 4];
        defs[0].body.mask = bits[i / 4 % 4];
        defs[0].state.velocity.x = i % 3 ? 10 : 300;
        defs[1].body.layer = bits[i / 16 % 4];
        defs[1].body.mask = bits[i / 64];
        defs[1].body.motion = i % 5 < 2 ? MOTION_STATIC : MOTION_DYNAMIC;
        far_id shot = sandbox_spawn(sim, defs[0]);
        (void)sandbox_spawn(sim, defs[1]);
        bool meet = (defs[0].body.mask & defs[1].body.layer) && (defs[1].body.mask & defs[0].body.layer);
        assert_int_equal(count_over(sim, 15, EVENT_CONTACT_BEGAN), meet);
        assert_int_equal(sandbox_state(sim, shot).velocity.x != defs[0].state.velocity.x, meet);
        world_destroy(sim);
    }
}

TEST(a_mask_without_the_terrain_layer_falls_through_the_ground) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    entity_def def = sandbox_body(sim, UNIT_BOX, 0, 1, 0);
    def.body.layer = 4;
    far_id id = sandbox_spawn(sim, def);
    sandbox_run(sim, 120);
    assert_near(sandbox_place(sim, id).y, 0.5, 0.002);
    sandbox_change(sim, id, CHANGE_MASK, (entity_def){.body.mask = ~(uint32_t)LAYER_TERRAIN});
    sandbox_run(sim, 120);
    assert_near(sandbox_speed(sim, id), 2 * SANDBOX_GRAVITY, 0.01);
    world_destroy(sim);
}

TEST(a_landing_reports_where_on_what_and_how_hard) {
    world *sim = sandbox_create((sandbox_def){0});
    sandbox_fill(sim, (metre_box){{-2, -1, -2}, {2, -1, 2}}, MATERIAL_SAND);
    far_id id = sandbox_drop(sim, shape_sphere(0.5f), 0.3, 2.5, 0.3);
    world_event began = run_until(sim, EVENT_CONTACT_BEGAN);
    assert_true(began.entity == id && began.contact.other == 0);
    assert_int_equal(began.contact.material, MATERIAL_SAND);
    assert_near(began.contact.normal.y, -1, 1e-5);
    assert_near(vec3_length(vec3_sub(began.contact.offset, vec3(0, -0.5f, 0))), 0, 0.06);
    double stopped =
        SANDBOX_GRAVITY * (double)world_tick(sim) / 60 + (double)sandbox_state(sim, id).velocity.y;
    assert_near(began.contact.impulse / body_def_mass(world_entity_body(sim, id)), stopped, 0.05 * stopped);
    // Resting, falling asleep and waking are all the same contact.
    assert_int_equal(count_over(sim, 120, EVENT_CONTACT_ENDED), 0);
    assert_true(sandbox_is_asleep(sim, id));
    sandbox_push(sim, id, (entity_push){.impulse = {100, 0, 0}});
    assert_int_equal(count_over(sim, 60, EVENT_CONTACT_BEGAN), 0);
    sandbox_set_velocity(sim, id, vec3(0, 5, 0));
    assert_int_equal(count_over(sim, 5, EVENT_CONTACT_ENDED), 1);
    world_destroy(sim);
}

static far_id spawn_sensor(world *sim, shape form, body_motion motion, double x) {
    entity_def def = sandbox_body(sim, form, x, 0, 0);
    def.body.sensor = true;
    def.body.motion = motion;
    return sandbox_spawn(sim, def);
}

TEST(a_sensor_reports_a_passage_and_leaves_it_alone) {
    const body_motion motions[] = {MOTION_STATIC, MOTION_KINEMATIC, MOTION_DYNAMIC};
    for (int i = 0; i < 18; i++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        far_id sensor = spawn_sensor(sim, sandbox_shape(i % 2, 1), motions[i / 2 % 3], 0);
        sandbox_run(sim, 60);
        entity_def def = sandbox_body(sim, shape_sphere(0.5f), -3, 0, 0);
        def.body.motion = i < 12 ? MOTION_DYNAMIC : MOTION_KINEMATIC;
        def.state.velocity.x = 3;
        far_id visitor = sandbox_spawn(sim, def);
        world_event entered = run_until(sim, EVENT_SENSOR_ENTERED);
        assert_true(entered.entity == sensor && entered.contact.other == visitor);
        assert_near(sandbox_place(sim, visitor).x, -1.45, 0.075);
        world_event left = run_until(sim, EVENT_SENSOR_LEFT);
        assert_true(left.entity == sensor && left.contact.other == visitor);
        assert_near(sandbox_place(sim, visitor).x, 1.55, 0.075);
        assert_near(sandbox_speed(sim, visitor), 3, 0);
        assert_near(dvec3_length(sandbox_place(sim, sensor)), 0, 0);
        world_destroy(sim);
    }
}

TEST(a_fast_body_cannot_skip_a_thin_sensor) {
    for (int shot = 0; shot < 20; shot++) {
        world *sim = sandbox_create((sandbox_def){.weightless = true});
        (void)spawn_sensor(sim, shape_box(vec3(0.05f, 5, 5)), MOTION_STATIC, 0);
        sandbox_set_velocity(sim, sandbox_drop(sim, shape_sphere(0.1f), -2 - 0.1 * shot, 0, 0),
                             vec3(120, 0, 0));
        assert_int_equal(count_over(sim, 10, EVENT_SENSOR_ENTERED), 1);
        world_destroy(sim);
    }
}

TEST(a_sleeper_stays_in_a_sensor_until_one_of_them_goes) {
    for (int sensor_goes = 0; sensor_goes < 2; sensor_goes++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        far_id id = sandbox_drop(sim, UNIT_BOX, 0, 0.5, 0);
        sandbox_run(sim, 120);
        far_id sensor = spawn_sensor(sim, shape_sphere(3), MOTION_STATIC, 0);
        assert_int_equal(count_over(sim, 3, EVENT_SENSOR_ENTERED), 1);
        assert_int_equal(count_over(sim, 120, EVENT_SENSOR_LEFT), 0);
        assert_true(sandbox_is_asleep(sim, id));
        world_step(sim, &(command){.type = COMMAND_REMOVE, .entity = sensor_goes ? sensor : id}, 1);
        assert_int_equal(sandbox_count_events(sim, EVENT_SENSOR_LEFT, sensor), 1);
        world_destroy(sim);
    }
}

enum {
    CROWD = 40
};

// Which pairs the events have said are touching, by slot. Slot 0 is the ground.
typedef struct {
    bool touching[CROWD + 1][CROWD + 1];
    size_t changes;
} ledger;

static void enter_events(ledger *book, const world *sim) {
    size_t count;
    const world_event *events = world_events(sim, &count);
    uint32_t last_begun = 0;
    for (size_t i = 0; i < count; i++) {
        bool began = events[i].type == EVENT_CONTACT_BEGAN;
        if (!began && events[i].type != EVENT_CONTACT_ENDED) {
            continue;
        }
        uint32_t a = (uint32_t)events[i].entity;
        uint32_t b = (uint32_t)events[i].contact.other;
        assert_int_not_equal(book->touching[a][b], began);
        book->touching[a][b] = book->touching[b][a] = began;
        book->changes++;
        if (began) {
            uint32_t pair = a < b ? a << 16 | b : b << 16 | a;
            assert_true(pair > last_begun);
            last_begun = pair;
        }
    }
}

static void assert_ledger_is_true(const ledger *book, const world *sim) {
    placed_shape bodies[CROWD + 1] = {placed_at(shape_box(vec3(900, 1, 900)), vec3(0, -1, 0), QUAT_IDENTITY)};
    for (uint32_t a = 1; a <= CROWD; a++) {
        far_id id = world_entity_in_slot(sim, a);
        bodies[a] = placed_at(world_entity_body(sim, id)->form, dvec3_rounded(sandbox_place(sim, id)),
                              sandbox_state(sim, id).rotation);
        for (uint32_t b = 0; b < a; b++) {
            double distance = oracle_distance(&bodies[a], (dvec3){0}, &bodies[b]);
            assert_near(book->touching[a][b] ? fmax(distance, 0) : 0, 0, 0.03);
            assert_near(book->touching[a][b] ? 0 : fmin(distance, 0), 0, 0.002);
        }
    }
}

TEST(contacts_begin_in_order_and_end_once_for_each_beginning) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    rng random = {1};
    for (int i = 0; i < CROWD; i++) {
        dvec3 at = dvec3_of(random_vector(&random, 1));
        entity_def def = sandbox_body(sim, sandbox_shape(i, 0.5f), at.x, 1 + 0.8 * i, at.z);
        def.body.angular_damping = def.body.linear_damping = 1;
        (void)sandbox_spawn(sim, def);
    }
    ledger book = {0};
    for (int tick = 0; tick < 900; tick++) {
        sandbox_run(sim, 1);
        enter_events(&book, sim);
    }
    assert_true(book.changes > 150);
    assert_ledger_is_true(&book, sim);
    for (uint32_t slot = 1; slot <= CROWD; slot++) {
        world_step(sim, &(command){.type = COMMAND_REMOVE, .entity = world_entity_in_slot(sim, slot)}, 1);
        enter_events(&book, sim);
    }
    assert_memory_equal(book.touching, (ledger){0}.touching, sizeof book.touching);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_bodies_meet_only_when_each_mask_has_the_others_layer),
        cmocka_unit_test(a_mask_without_the_terrain_layer_falls_through_the_ground),
        cmocka_unit_test(a_landing_reports_where_on_what_and_how_hard),
        cmocka_unit_test(a_sensor_reports_a_passage_and_leaves_it_alone),
        cmocka_unit_test(a_fast_body_cannot_skip_a_thin_sensor),
        cmocka_unit_test(a_sleeper_stays_in_a_sensor_until_one_of_them_goes),
        cmocka_unit_test(contacts_begin_in_order_and_end_once_for_each_beginning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
