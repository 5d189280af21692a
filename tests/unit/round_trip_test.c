// Whatever reading an entity gives, spawning and setting reproduce: through a game's calls, and as JSON.
#include "common/base/random.h"
#include "server/config/entity_json.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <stdio.h>

enum {
    TRIALS = 1500
};

static rng chance;
static far_id original, target, copy;

static float between(float low, float high) {
    uint32_t end = rng_below(&chance, 16);
    return end == 0 ? low : end == 1 ? high : low + (high - low) * rng_unit(&chance);
}

static far_vec3 any_vector(float low, float high) {
    float x = between(low, high);
    float y = between(low, high);
    return vec3(x, y, between(low, high));
}

static void choose_settings(setting_table table, void *def) {
    for (const float_setting *row = table.rows; row < table.rows + table.count; row++) {
        setting_store(row, def, between(row->low, row->high));
    }
}

static mover_def any_mover(void) {
    mover_def mover = mover_def_default((mover_type)rng_below(&chance, 3));
    mover.custom = mover.type != MOVER_NONE && rng_below(&chance, 2);
    if (mover.type == MOVER_CHARACTER) {
        choose_settings(character_settings, &mover.character);
        mover.character.height = between(2 * mover.character.radius, 32);
        mover.character.collide_with_characters = rng_below(&chance, 2);
    } else if (mover.type == MOVER_VEHICLE) {
        choose_settings(vehicle_settings, &mover.vehicle);
        mover.vehicle.wheel_count = rng_below(&chance, VEHICLE_WHEELS_MAX + 1);
        for (uint32_t i = 0; i < mover.vehicle.wheel_count; i++) {
            wheel_def *wheel = &mover.vehicle.wheels[i];
            wheel->position = any_vector(-4, 4);
            wheel->radius = between(0.01f, 8);
            wheel->steer = between(-1, 1);
            wheel->grip = between(0, 10);
            wheel->driven = rng_below(&chance, 2);
            wheel->handbrake = rng_below(&chance, 2);
        }
    }
    return mover;
}

// Half of them are at one spot, so that a change often leaves the position as it is.
static entity_def any_entity(const world *sim) {
    entity_def def = sandbox_body(sim, UNIT_BOX, 0, 500, 0);
    (void)snprintf(def.name, sizeof def.name, "%.*s", (int)rng_below(&chance, 6), "a\"b\\\n");
    (void)snprintf(def.kind, sizeof def.kind, "k\xc3\xa4%u", (unsigned)rng_below(&chance, 1000) + 1000);
    body_def *body = &def.body;
    body->motion = (body_motion)rng_below(&chance, 3);
    const far_vec3 size = any_vector(0.05f, body->motion == MOTION_DYNAMIC ? 20 : 200);
    const shape forms[] = {shape_box(size), shape_sphere(size.x), shape_capsule(size.x, size.y)};
    body->form = forms[rng_below(&chance, COUNT_OF(forms))];
    body->density = between(0.01f, 1e6f);
    body->friction = between(0, 100);
    body->restitution = between(0, 1);
    body->gravity_scale = between(-100, 100);
    body->linear_damping = between(0, 1000);
    body->angular_damping = between(0, 1000);
    body->rolling_resistance = between(0, 1);
    body->layer = (uint32_t)rng_next(&chance);
    body->mask = (uint32_t)rng_next(&chance);
    body->sensor = rng_below(&chance, 2);
    if (rng_below(&chance, 2)) {
        def.state.position = position_moved(def.state.position, any_vector(-300, 300));
    }
    const far_vec3 axis = any_vector(-1, 1);
    def.state.rotation = (far_quat){axis.x, axis.y, axis.z, between(0.1f, 1)};
    if (body->motion != MOTION_STATIC) {
        def.state.velocity = vec3_limit(any_vector(-900, 900), BODY_MAX_SPEED);
        def.state.angular_velocity = vec3_limit(any_vector(-180, 180), BODY_MAX_SPIN);
    }
    const mover_def mover = any_mover();
    entity_def_set_mover(&def, &mover);
    return def;
}

// As a save holds them, which is independent of both ways of reading.
static void assert_alike(const world *sim, far_id first, far_id second) {
    byte_writer bytes[2] = {{0}, {0}};
    const far_id ids[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        entity_def def;
        assert_true(world_entity_def(sim, ids[i], &def));
        write_entity_def(&bytes[i], &def);
    }
    assert_int_equal(bytes[0].size, bytes[1].size);
    assert_memory_equal(bytes[0].data, bytes[1].data, bytes[0].size);
    writer_free(&bytes[0]);
    writer_free(&bytes[1]);
}

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};

static void try_many(void (*reproduce)(world *sim)) {
    chance = (rng){18};
    world_settings settings = game_rig_settings(&scripted);
    settings.origin[0] = -((int64_t)1 << 61) + 5;
    world *sim = game_rig_create(&settings);
    for (int trial = 0; trial < TRIALS; trial++) {
        original = sandbox_spawn(sim, any_entity(sim));
        sandbox_run(sim, trial % 3);
        target = sandbox_spawn(sim, any_entity(sim));
        reproduce(sim);
        assert_alike(sim, original, copy);
        assert_alike(sim, original, target);
        sandbox_remove(sim, original);
        sandbox_remove(sim, target);
        sandbox_remove(sim, copy);
    }
    world_destroy(sim);
}

static void copy_by_calls(const far_world *calls) {
    far_body body = game_rig_get(calls, original);
    body.move_state[63] = body.custom_step;
    copy = game_rig_spawn(calls, &body);
    if (calls->set(calls, target, &body) != FAR_OK) {
        fail_msg("%s", calls->error_text(calls));
    }
    assert_int_equal(game_rig_get(calls, copy).move_state[63], body.custom_step);
    assert_int_equal(game_rig_get(calls, target).move_state[63], body.custom_step);
}

static void reproduce_by_calls(world *sim) {
    game_rig_play(sim, copy_by_calls);
}

TEST(spawn_and_set_reproduce_what_get_gives) {
    try_many(reproduce_by_calls);
}

static void reproduce_by_json(world *sim) {
    entity_report record;
    json_writer out = {0};
    assert_true(entity_record_take(sim, original, &record));
    json_put_entity(&out, NULL, &record);
    json_document *document =
        json_parse(out.bytes.data, out.bytes.size, (json_limits){1 << 20, 1 << 16}, NULL, NULL);
    entity_def def = entity_def_default();
    entity_change change;
    command cmd = {.type = COMMAND_CHANGE, .entity = target, .change = &change};
    failure why;
    if (!json_read_entity(json_root(document), NULL, &def, &why) ||
        !json_read_change_over(json_root(document), world_entity_mover(sim, target), &change, &why) ||
        !world_check_commands(sim, &cmd, 1, NULL, &why)) {
        fail_msg("%s: %s", why.field, why.message);
    }
    copy = sandbox_spawn(sim, def);
    world_apply(sim, &cmd, 1);
    json_free(document);
    json_writer_free(&out);
    entity_record_free(&record);
}

TEST(an_entitys_json_reproduces_it_as_a_new_entity_and_as_a_change) {
    try_many(reproduce_by_json);
}

#define ASSERT_NAMED(id, settings, name)                                                                     \
    do {                                                                                                     \
        float value = 0;                                                                                     \
        assert_int_equal(calls->get_setting(calls, id, #name, &value), FAR_OK);                              \
        assert_true(value == (settings).name);                                                               \
    } while (0)

static void build_a_truck(const far_world *calls) {
    far_body body = game_rig_body(calls, FAR_MOVER_VEHICLE, 0, 5, 0);
    body.vehicle.top_speed = 25;
    body.vehicle.lean = 0.125f;
    body.vehicle.wheel_count = 6;
    assert_int_equal(calls->spawn(calls, &body, NULL), FAR_ERROR_INVALID);
    assert_non_null(strstr(calls->error_text(calls), "wheels[0].radius"));
    for (int i = 0; i < 6; i++) {
        body.vehicle.wheels[i] = (far_wheel_settings){{i % 2 ? 1 : -1, 0, (float)i}, 0.5f, .grip = 1};
    }
    copy = game_rig_spawn(calls, &body);
    ASSERT_NAMED(copy, body.vehicle, top_speed);
    ASSERT_NAMED(copy, body.vehicle, lean);
    ASSERT_NAMED(copy, body.vehicle, air_damping);
    body.vehicle.wheels[5].grip = __builtin_nanf("");
    assert_int_equal(calls->set(calls, copy, &body), FAR_ERROR_NOT_FINITE);
    body.vehicle.wheels[5].grip = 1;
    body.vehicle.wheel_count = 9;
    assert_int_equal(calls->set(calls, copy, &body), FAR_ERROR_LIMIT);

    // These leave the settings alone: a shorter struct, and zeros.
    body.size = offsetof(far_body, character);
    assert_int_equal(calls->set(calls, copy, &body), FAR_OK);
    body.size = sizeof body;
    body.vehicle = (far_vehicle_settings){0};
    assert_int_equal(calls->set(calls, copy, &body), FAR_OK);
    assert_int_equal(game_rig_get(calls, copy).vehicle.wheel_count, 6);

    far_body walker = game_rig_body(calls, FAR_MOVER_CHARACTER, 9, 5, 0);
    walker.character.jump_speed = 9;
    far_id id = game_rig_spawn(calls, &walker);
    ASSERT_NAMED(id, walker.character, jump_speed);
    ASSERT_NAMED(id, walker.character, max_slope);
    walker.mover = FAR_MOVER_VEHICLE;
    assert_int_equal(calls->set(calls, id, &walker), FAR_OK);
    assert_int_equal(game_rig_get(calls, id).motion, FAR_MOTION_DYNAMIC);
}

TEST(a_game_sets_a_movers_settings_by_their_names_and_zeros_keep_them) {
    world *sim = game_rig_world(&scripted);
    game_rig_play(sim, build_a_truck);
    sandbox_run(sim, 1);
    assert_int_equal(world_entity_mover_state(sim, copy)->vehicle.wheel_count, 6);
    world_destroy(sim);
}

static void pass_settings_back(const far_world *calls) {
    const far_body plain = game_rig_body(calls, FAR_MOVER_CHARACTER, 0, 5, 0);
    far_id id = game_rig_spawn(calls, &plain);
    far_body before = game_rig_get(calls, id);
    assert_int_equal(calls->set_setting(calls, id, "height", 1), FAR_OK);
    assert_int_equal(calls->set_setting(calls, id, "walk_speed", 9), FAR_OK);
    const far_body crouched = game_rig_get(calls, id);
    before.velocity.x = 2;
    assert_int_equal(calls->set(calls, id, &before), FAR_OK);
    far_body body = game_rig_get(calls, id);
    assert_true(body.velocity.x == 2 && body.half_height == crouched.half_height);
    assert_memory_equal(&body.character, &crouched.character, sizeof body.character);
    assert_int_equal(calls->set(calls, id, &plain), FAR_OK);
    ASSERT_NAMED(id, crouched.character, walk_speed);

    // What the game writes does apply, even when it is the default, and a body that was kept restores.
    body.character = plain.character;
    assert_int_equal(calls->set(calls, id, &body), FAR_OK);
    ASSERT_NAMED(id, plain.character, walk_speed);
    assert_int_equal(calls->set(calls, id, &crouched), FAR_OK);
    ASSERT_NAMED(id, crouched.character, walk_speed);
    body = plain;
    body.character.walk_speed = 2;
    assert_int_equal(calls->set(calls, id, &body), FAR_OK);
    ASSERT_NAMED(id, body.character, walk_speed);

    const far_body car = game_rig_body(calls, FAR_MOVER_VEHICLE, 9, 5, 0);
    id = game_rig_spawn(calls, &car);
    before = game_rig_get(calls, id);
    assert_int_equal(calls->set_setting(calls, id, "top_speed", 7), FAR_OK);
    assert_int_equal(calls->set(calls, id, &before), FAR_OK);
    assert_int_equal(calls->set(calls, id, &car), FAR_OK);
    assert_true(game_rig_get(calls, id).vehicle.top_speed == 7);
}

TEST(set_undoes_no_setting_that_the_body_merely_carries) {
    world *sim = game_rig_world(&scripted);
    game_rig_play(sim, pass_settings_back);
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spawn_and_set_reproduce_what_get_gives),
        cmocka_unit_test(an_entitys_json_reproduces_it_as_a_new_entity_and_as_a_change),
        cmocka_unit_test(a_game_sets_a_movers_settings_by_their_names_and_zeros_keep_them),
        cmocka_unit_test(set_undoes_no_setting_that_the_body_merely_carries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
