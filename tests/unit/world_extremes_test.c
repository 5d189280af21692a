// The simulation at the ends of its limits, and given damaged saves.
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include "common/base/random.h"
#include "server/sim/save/save.h"
#include "tests/support/random_bodies.h"

static float one_of(rng *chance, float usual, float least, float most) {
    uint32_t pick = rng_below(chance, 6);
    return pick == 0 ? least : pick == 1 ? most : usual;
}

static entity_def extreme_body(const world *sim, rng *chance) {
    far_vec3 at = random_vector(chance, 5);
    int type = (int)rng_below(chance, 3);
    entity_def def = sandbox_body(sim, sandbox_shape(type, one_of(chance, 0.5f, 0.01f, 6)), (double)at.x,
                                  (double)at.y + 4, (double)at.z);
    def.body.motion = rng_below(chance, 4) ? MOTION_DYNAMIC : (body_motion)(1 + rng_below(chance, 2));
    def.body.density = one_of(chance, 1000, 0.01f, 1e6f);
    def.body.friction = one_of(chance, 0.6f, 0, 100);
    def.body.restitution = one_of(chance, 0, 0.5f, 1);
    def.body.gravity_scale = one_of(chance, 1, 0, 100);
    def.body.linear_damping = one_of(chance, 0, 1, 1000);
    def.body.sensor = rng_below(chance, 8) == 0;
    far_vec3 axis = random_vector(chance, 1);
    def.state.rotation = (far_quat){axis.x, axis.y, axis.z, 0.5f};
    if (def.body.motion != MOTION_STATIC) {
        def.state.velocity = random_vector(chance, one_of(chance, 2, 0, 570));
        def.state.angular_velocity = random_vector(chance, one_of(chance, 1, 0, 115));
    }
    return def;
}

// Its payload lasts until the next call.
static command extreme_command(const world *sim, rng *chance) {
    static entity_def def;
    static entity_change change;
    u64_array ids = {0};
    world_list_entities(sim, 0, 30, &ids);
    uint32_t pick = rng_below(chance, 30);
    far_id target = pick < ids.count ? ids.items[pick] : 0;
    ARRAY_FREE(ids);
    def = extreme_body(sim, chance);
    command cmd = {.type = COMMAND_SPAWN, .spawn = &def};
    switch (target ? rng_below(chance, 5) : 4) {
    case 0:
        return (command){.type = COMMAND_REMOVE, .entity = target};
    case 1: {
        const entity_change whole = {rng_below(chance, CHANGE_SENSOR << 1) | CHANGE_MOTION, def};
        change = (entity_change){whole.parts, entity_def_default()};
        entity_change_apply(&whole, &change.to);
        return (command){.type = COMMAND_CHANGE, .entity = target, .change = &change};
    }
    case 2:
        cmd = (command){.type = COMMAND_PUSH, .entity = target, .push.offset = vec3(0, 900, 0)};
        cmd.push.impulse = random_vector(chance, one_of(chance, 100, 1e-30f, 5e17f));
        return cmd;
    case 3:
        cmd = (command){.type = COMMAND_FILL_VOXELS, .fill.value.material = (uint16_t)rng_below(chance, 2)};
        FOR_AXES (axis) {
            cmd.fill.box.min[axis] = world_get_settings(sim)->origin[axis] + rng_below(chance, 8) - 4;
            cmd.fill.box.max[axis] = cmd.fill.box.min[axis] + rng_below(chance, 3);
        }
        return cmd;
    default:
        return cmd;
    }
}

// Through its stored form, as a replay would get it.
static void step_by_chance(world *sim, rng *chance) {
    command cmd = extreme_command(sim, chance);
    byte_writer bytes = {0};
    write_command(&bytes, &cmd);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    byte_writer room = {0};
    assert_true(read_command(&reader, &cmd, &room, NULL));
    assert_int_equal(reader_left(&reader), 0);
    world_step(sim, &cmd, 1);
    writer_free(&room);
    writer_free(&bytes);
}

static void assert_alike(const world *near, const world *far) {
    assert_int_equal(world_entity_count(near), world_entity_count(far));
    for (uint32_t slot = 1; slot < world_slot_limit(near); slot++) {
        far_id id = world_entity_in_slot(near, slot);
        if (id) {
            body_state a = sandbox_state(near, id);
            body_state b = sandbox_state(far, id);
            assert_true(body_state_check(&a, NULL));
            assert_memory_equal(&a.rotation, &b.rotation, sizeof a.rotation);
            assert_memory_equal(&a.velocity, &b.velocity, sizeof a.velocity);
            assert_near(dvec3_length(dvec3_sub(sandbox_place(near, id), sandbox_place(far, id))), 0, 0);
        }
    }
}

TEST(extreme_bodies_stay_finite_and_the_same_when_shifted_and_restored) {
    static const uint32_t rates[] = {60, 7, 60, 1000, 30, 1};
    FOR_SEEDS(seed, 12) {
        sandbox_def def = {.ground = seed % 4 ? TERRAIN_FLAT : TERRAIN_NONE,
                           .tick_rate = rates[seed % COUNT_OF(rates)]};
        world *near = sandbox_create(def);
        def.origin[0] = 1000000000000013;
        def.origin[1] = -7;
        def.options.simd = SIMD_BASELINE;
        world *far = sandbox_create(def);
        rng chances[2] = {{seed}, {seed}};
        for (int tick = 0; tick < (def.tick_rate == 1 ? 30 : 150); tick++) {
            step_by_chance(near, &chances[0]);
            step_by_chance(far, &chances[1]);
            assert_alike(near, far);
            if (tick % 10 == 9) {
                byte_writer save = sandbox_save(far);
                world *restored = sandbox_restore(world_get_settings(far), &save, &def.options);
                writer_free(&save);
                world_destroy(far);
                far = restored;
            }
        }
        world_destroy(near);
        world_destroy(far);
    }
}

typedef struct {
    world_restore *restore;
    size_t bytes_before_damage;
    uint8_t flip;
    failure why;
} damaging_sink;

static bool restore_damaged(void *context, const save_section *section) {
    damaging_sink *sink = context;
    uint8_t *copy = memcpy(memory_alloc(section->size), section->data, section->size);
    if (sink->bytes_before_damage < section->size) {
        copy[sink->bytes_before_damage] ^= sink->flip;
    }
    sink->bytes_before_damage -= section->size;
    save_section damaged = *section;
    damaged.data = copy;
    bool taken = world_restore_section(sink->restore, &damaged, &sink->why);
    memory_free(copy);
    return taken;
}

static world *restore_with_damage(world_capture *capture, const world_settings *settings, uint32_t revision,
                                  damaging_sink *sink) {
    sink->restore = world_restore_begin(settings, NULL, revision);
    if (!world_capture_write(capture, restore_damaged, sink)) {
        world_restore_abandon(sink->restore);
        return NULL;
    }
    return world_restore_finish(sink->restore, &sink->why);
}

// Two boxes asleep and a ball rolling.
static world *small_world(void) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    sandbox_drop(sim, UNIT_BOX, 0, 0.5, 0);
    sandbox_drop(sim, UNIT_BOX, 0, 1.5, 0);
    sandbox_set_velocity(sim, sandbox_drop(sim, shape_sphere(0.5f), 5, 0.5, 0), vec3(1, 0, 0));
    sandbox_run(sim, 60);
    assert_true(sandbox_is_asleep(sim, 2));
    return sim;
}

TEST(a_damaged_save_is_refused_or_gives_a_world_that_steps) {
    world *sim = small_world();
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    size_t refused = 0;
    for (size_t at = 0;; at++) {
        damaging_sink sink = {.bytes_before_damage = at, .flip = (uint8_t)(1u << at % 8)};
        world *restored = restore_with_damage(capture, world_get_settings(sim), SIMULATION_REVISION, &sink);
        if (!restored) {
            // With no checksum around it, a changed shape type is one that a later release might add.
            assert_true(sink.why.code == FAILURE_DAMAGED || sink.why.code == FAILURE_NEWER_FORMAT);
            refused += sink.why.code == FAILURE_DAMAGED;
            continue;
        }
        sandbox_set_velocity(restored, 1, vec3(0, 1, 0));
        sandbox_run(restored, 3);
        assert_alike(restored, restored);
        world_destroy(restored);
        if (sink.bytes_before_damage <= at) {
            break;
        }
    }
    assert_true(refused > 250);
    world_capture_destroy(capture);
    world_destroy(sim);
}

TEST(another_revision_gets_every_body_and_new_gravity_wakes_them) {
    world *sim = small_world();
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    damaging_sink sink = {0};
    world *other = restore_with_damage(capture, world_get_settings(sim), SIMULATION_REVISION + 1, &sink);
    assert_alike(sim, other);
    assert_true(sandbox_is_asleep(other, 2));

    world_settings upside_down = *world_get_settings(sim);
    upside_down.gravity.y = 9.81f;
    world *changed = restore_with_damage(capture, &upside_down, SIMULATION_REVISION, &sink);
    sandbox_run(changed, 60);
    assert_near(sandbox_place(changed, 2).y, 1.5 + 9.81 / 2, 0.1);
    world_destroy(changed);
    world_destroy(other);
    world_capture_destroy(capture);
    world_destroy(sim);
}

TEST(a_column_of_five_carries_a_box_a_hundred_times_the_mass_of_each) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    for (int i = 0; i < 5; i++) {
        sandbox_drop(sim, UNIT_BOX, 0, 0.5 + i, 0);
    }
    entity_def heavy = sandbox_body(sim, UNIT_BOX, 0.1, 5.5, 0);
    heavy.body.density *= 100;
    far_id top = sandbox_spawn(sim, heavy);
    sandbox_run(sim, 200);
    assert_true(sandbox_is_asleep(sim, top));
    assert_near(dvec3_length(dvec3_sub(sandbox_place(sim, top), (dvec3){0.1, 5.5, 0})), 0, 0.03);
    world_destroy(sim);
}

TEST(free_flight_and_the_solver_give_the_same_bits) {
    world *worlds[2];
    for (int i = 0; i < 2; i++) {
        worlds[i] = sandbox_create((sandbox_def){0});
        entity_def def = sandbox_body(worlds[i], UNIT_BOX, 0, 0, 0);
        def.state.velocity = vec3(3, 9, -1);
        def.state.angular_velocity = vec3(4, -2, 7);
        def.body.linear_damping = def.body.angular_damping = 0.3f;
        sandbox_spawn(worlds[i], def);
        // Lying inside a sensor takes it through the solver.
        def = sandbox_body(worlds[i], shape_box(vec3(50, 50, 50)), 0, 0, 0);
        def.body.motion = MOTION_STATIC;
        def.body.sensor = true;
        sandbox_spawn(worlds[i], def);
    }
    sandbox_remove(worlds[0], 2);
    sandbox_run(worlds[0], 100);
    sandbox_run(worlds[1], 100);
    sandbox_remove(worlds[1], 2);
    assert_int_equal(sandbox_count_events(worlds[1], EVENT_SENSOR_LEFT, 2), 1);
    assert_int_equal(world_hash(worlds[0]), world_hash(worlds[1]));
    world_destroy(worlds[0]);
    world_destroy(worlds[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extreme_bodies_stay_finite_and_the_same_when_shifted_and_restored),
        cmocka_unit_test(a_damaged_save_is_refused_or_gives_a_world_that_steps),
        cmocka_unit_test(another_revision_gets_every_body_and_new_gravity_wakes_them),
        cmocka_unit_test(a_column_of_five_carries_a_box_a_hundred_times_the_mass_of_each),
        cmocka_unit_test(free_flight_and_the_solver_give_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
