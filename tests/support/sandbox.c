// Builds, changes, reads and saves worlds through their public interface.
#include "tests/support/sandbox.h"

#include "server/sim/save/save.h"
#include "tests/support/test.h"

world *sandbox_create(sandbox_def def) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(def.ground);
    settings.gravity = vec3(0, def.weightless ? 0 : (float)-SANDBOX_GRAVITY, 0);
    settings.sleep = !def.sleepless;
    settings.tick_rate = def.tick_rate ? def.tick_rate : settings.tick_rate;
    memcpy(settings.origin, def.origin, sizeof settings.origin);
    assert_true(world_settings_check(&settings, NULL));
    world *sim = world_create(&settings, &def.options);
    world_settings_free(&settings);
    return sim;
}

void sandbox_run(world *sim, int ticks) {
    for (int tick = 0; tick < ticks; tick++) {
        world_step(sim, NULL, 0);
    }
}

far_position sandbox_position(const world *sim, double x, double y, double z) {
    far_position at;
    assert_true(position_normalize((const int64_t[3]){0}, (const double[3]){x, y, z}, &at));
    assert_int_equal(position_move_metres(&at, world_get_settings(sim)->origin), 0);
    return at;
}

entity_def sandbox_body(const world *sim, shape form, double x, double y, double z) {
    entity_def def = entity_def_default();
    def.body.form = form;
    def.state.position = sandbox_position(sim, x, y, z);
    return def;
}

shape sandbox_shape(int index, float half) {
    const shape forms[] = {shape_box(vec3(half, half, half)), shape_sphere(half),
                           shape_capsule(half / 2, half / 2)};
    return forms[index % 3];
}

static far_id apply(world *sim, command cmd) {
    failure why;
    size_t culprit;
    if (!command_check(&cmd, &why) || !world_check_commands(sim, &cmd, 1, &culprit, &why)) {
        fail_msg("%s was refused: %s", command_type_name(cmd.type), why.message);
    }
    world_assign_ids(sim, &cmd, 1);
    world_apply(sim, &cmd, 1);
    return cmd.entity;
}

far_id sandbox_spawn(world *sim, entity_def def) {
    return apply(sim, (command){.type = COMMAND_SPAWN, .spawn = &def});
}

far_id sandbox_drop(world *sim, shape form, double x, double y, double z) {
    return sandbox_spawn(sim, sandbox_body(sim, form, x, y, z));
}

far_id sandbox_fix(world *sim, shape form, double x, double y, double z) {
    entity_def def = sandbox_body(sim, form, x, y, z);
    def.body.motion = MOTION_STATIC;
    return sandbox_spawn(sim, def);
}

void sandbox_remove(world *sim, far_id id) {
    (void)apply(sim, (command){.type = COMMAND_REMOVE, .entity = id});
}

void sandbox_change(world *sim, far_id id, uint32_t parts, entity_def from) {
    entity_change change = {parts, entity_def_default()};
    entity_change_apply(&(entity_change){parts, from}, &change.to);
    (void)apply(sim, (command){.type = COMMAND_CHANGE, .entity = id, .change = &change});
}

void sandbox_teleport(world *sim, far_id id, double x, double y, double z) {
    sandbox_change(sim, id, CHANGE_POSITION, (entity_def){.state.position = sandbox_position(sim, x, y, z)});
}

void sandbox_set_velocity(world *sim, far_id id, far_vec3 velocity) {
    sandbox_change(sim, id, CHANGE_VELOCITY, (entity_def){.state.velocity = velocity});
}

void sandbox_push(world *sim, far_id id, entity_push push) {
    (void)apply(sim, (command){.type = COMMAND_PUSH, .entity = id, .push = push});
}

void sandbox_fill(world *sim, metre_box box, uint16_t material_id) {
    FOR_AXES (axis) {
        box.min[axis] += world_get_settings(sim)->origin[axis];
        box.max[axis] += world_get_settings(sim)->origin[axis];
    }
    (void)apply(sim, (command){.type = COMMAND_FILL_VOXELS, .fill = {box, {.material = material_id}}});
}

static entity_status status_of(const world *sim, far_id id) {
    entity_status status;
    assert_true(world_entity_status(sim, id, &status));
    return status;
}

body_state sandbox_state(const world *sim, far_id id) {
    return status_of(sim, id).state;
}

dvec3 sandbox_place(const world *sim, far_id id) {
    far_position origin = position_of_metres(world_get_settings(sim)->origin);
    far_position at = sandbox_state(sim, id).position;
    double offset[3];
    position_offset_double(&origin, &at, offset);
    return (dvec3){offset[0], offset[1], offset[2]};
}

double sandbox_speed(const world *sim, far_id id) {
    return dvec3_length(dvec3_of(sandbox_state(sim, id).velocity));
}

bool sandbox_is_asleep(const world *sim, far_id id) {
    return status_of(sim, id).asleep;
}

size_t sandbox_count_events(const world *sim, event_type type, far_id entity) {
    size_t count;
    const world_event *events = world_events(sim, &count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        found += events[i].type == type && (entity == 0 || events[i].entity == entity);
    }
    return found;
}

static bool append_section(void *context, const save_section *section) {
    write_u32(context, section->tag);
    write_u32(context, section->version);
    FOR_AXES (axis) {
        write_signed_varint(context, section->slab[axis]);
    }
    write_varint(context, section->size);
    write_bytes(context, section->data, section->size);
    return true;
}

byte_writer sandbox_save(const world *sim) {
    byte_writer save = {0};
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    assert_true(world_capture_write(capture, append_section, &save));
    world_capture_destroy(capture);
    return save;
}

world *sandbox_restore(const world_settings *settings, const byte_writer *save,
                       const world_options *options) {
    world_restore *restore = world_restore_begin(settings, options, SIMULATION_REVISION);
    byte_reader reader = reader_over(save->data, save->size);
    failure why;
    while (reader_left(&reader) > 0) {
        save_section section = {.tag = read_u32(&reader)};
        section.version = read_u32(&reader);
        FOR_AXES (axis) {
            section.slab[axis] = read_signed_varint(&reader);
        }
        section.size = (size_t)read_varint(&reader);
        section.data = reader_take(&reader, section.size);
        if (!world_restore_section(restore, &section, &why)) {
            fail_msg("a section was refused: %s", why.message);
        }
    }
    world *sim = world_restore_finish(restore, &why);
    if (!sim) {
        fail_msg("the save was refused: %s", why.message);
    }
    return sim;
}
