// The commands and the questions that every golden scene draws on.
#include "common/base/ensure.h"
#include "server/sim/query.h"
#include "tests/golden/stage.h"

void stage_give(stage *set, const command *cmd) {
    ENSURE(command_check(cmd, NULL));
    stage_note(set, world_check_commands(set->sim, cmd, 1, NULL, NULL));
    // Through its coding, as a replay would have it.
    byte_writer bytes = {0};
    write_command(&bytes, cmd);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    command copy;
    byte_writer room = {0};
    bool whole = read_command(&reader, &copy, &room, NULL);
    ENSURE(whole);
    command_list_add(&set->commands, &copy);
    writer_free(&room);
    writer_free(&bytes);
}

void stage_spawn(stage *set, const entity_def *def) {
    stage_give(set, &(command){.type = COMMAND_SPAWN, .spawn = def});
}

void stage_fill(stage *set, far_position corner, int64_t across, int64_t high, uint16_t material_id) {
    command cmd = {.type = COMMAND_FILL_VOXELS, .fill.value = {material_id, (uint16_t)set->tick}};
    FOR_AXES (axis) {
        cmd.fill.box.min[axis] = position_metre(&corner, axis);
        cmd.fill.box.max[axis] = cmd.fill.box.min[axis] + (axis == 1 ? high : across) - 1;
    }
    stage_give(set, &cmd);
}

static bool is_of_kind(const world *sim, far_id id, const char *kind) {
    entity_status status;
    return world_entity_status(sim, id, &status) && strcmp(world_kind_name(sim, status.kind), kind) == 0;
}

void stage_steer_movers(stage *set) {
    for (far_id id = 1; set->tick % 20 == 1 && id < world_next_id(set->sim); id++) {
        if (world_entity_mover(set->sim, id) && !is_of_kind(set->sim, id, "idle")) {
            entity_steering steering = {stage_wandering_input(set, id), id % 4 ? 20 : 12};
            stage_give(set, &(command){.type = COMMAND_STEER, .entity = id, .steer = steering});
        }
    }
}

void stage_host_clients(stage *set, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        command cmd = {.type = COMMAND_INPUT, .client_id = i << 40 | (i + 1)};
        const uint8_t user_data = (uint8_t)(200 + i);
        if (set->tick % 97 == 3 * i + 1) {
            cmd.type = COMMAND_JOIN;
            cmd.data = &user_data;
            cmd.size = 1;
        } else if (set->tick == 80 && i % 2) {
            cmd.type = COMMAND_LEAVE;
        } else {
            cmd.input = stage_wandering_input(set, 100 + i);
        }
        stage_give(set, &cmd);
    }
}

static void change_mover(stage *set, entity_def *def) {
    mover_def mover = def->mover;
    if (mover.type == MOVER_CHARACTER) {
        mover.character.height = 1.2f + rng_unit(&set->chance);
    } else {
        mover.vehicle.grip = 0.4f + rng_unit(&set->chance);
    }
    entity_def_set_mover(def, &mover);
}

static void change_body(stage *set, entity_def *def) {
    switch (rng_below(&set->chance, 4)) {
    case 0:
        def->body.form = stage_random_shape(set, (uint32_t)set->tick, 0.4f);
        def->body.density = 300;
        break;
    case 1:
        def->body.motion = def->body.motion == MOTION_DYNAMIC ? MOTION_STATIC : MOTION_DYNAMIC;
        memcpy(def->name, "ch\xc3\xa4nged", sizeof "ch\xc3\xa4nged");
        break;
    case 2:
        def->state.position = position_moved(def->state.position, vec3(0.3f, 2, 0));
        def->state.rotation = stage_random_rotation(set);
        break;
    default:
        def->state.velocity = stage_random_vector(set, 6);
        def->state.angular_velocity = stage_random_vector(set, 30);
    }
}

void stage_meddle(stage *set) {
    entity_change change;
    command cmd = {.type = COMMAND_CHANGE, .entity = stage_random_entity(set), .change = &change};
    entity_def was;
    if (!world_entity_def(set->sim, cmd.entity, &was) || is_of_kind(set->sim, cmd.entity, "idle") ||
        shape_outer_radius(&was.body.form) > 3) {
        return;
    }
    uint32_t choice = rng_below(&set->chance, 4);
    if (choice == 0) {
        cmd.type = COMMAND_PUSH;
        cmd.push = (entity_push){.impulse = stage_random_vector(set, 600)};
        cmd.push.force = stage_random_vector(set, 9000);
        cmd.push.offset = stage_random_vector(set, 0.3f);
        cmd.push.angular_impulse = stage_random_vector(set, 40);
        cmd.push.torque = stage_random_vector(set, 900);
    } else if (choice == 1) {
        cmd.type = COMMAND_REMOVE;
        was.state.position = position_moved(was.state.position, vec3(0, 1.5f, 0));
        stage_spawn(set, &was);
    } else {
        entity_def def = was;
        (def.mover.type ? change_mover : change_body)(set, &def);
        change = entity_change_between(&was, &def);
        if (def.mover.type) {
            change = (entity_change){CHANGE_MOVER | CHANGE_ROTATION, entity_def_default()};
            change.to.state.rotation = (far_quat){0.1f, rng_symmetric(&set->chance, 3), 0, 1};
            change.to.mover = def.mover;
        }
    }
    stage_give(set, &cmd);
}

static void note_hit(stage *set, bool found, const query_hit *hit) {
    stage_note(set, found);
    if (found) {
        stage_note(set, hit->entity);
        stage_note(set, float_bits(hit->distance));
        stage_note_position(set, &hit->position);
        stage_note_vector(set, hit->normal);
        stage_note(set, (uint64_t)hit->material << 1 | hit->started_inside);
    }
}

static void ask_around(stage *set, const far_position *at, const shape *form, const query_filter *filter) {
    u64_array ids = {0};
    world_overlap(set->sim, form, at, stage_random_rotation(set), filter, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        stage_note(set, ids.items[i]);
    }
    ARRAY_FREE(ids);
    query_neighbour_array near = {0};
    world_nearest(set->sim, at, 6, 4, filter, &near);
    for (size_t i = 0; i < near.count; i++) {
        stage_note(set, near.items[i].entity);
        stage_note(set, float_bits(near.items[i].distance));
    }
    ARRAY_FREE(near);
}

void stage_query(stage *set) {
    entity_status target;
    if (!world_entity_status(set->sim, stage_random_entity(set), &target)) {
        return;
    }
    const uint64_t client = 1;
    const query_filter filter = {.include_sensors = set->tick % 2,
                                 .ignore_layers = set->tick % 5 ? 0 : 2,
                                 .kind = set->tick % 7 ? NULL : "prop",
                                 .seen_by = set->tick % 4 ? NULL : &client};
    far_vec3 away = vec3_add(stage_random_vector(set, 3), vec3(0, 2, 0));
    far_position from = position_moved(target.state.position, away);
    far_vec3 towards = vec3_sub(stage_random_vector(set, 0.6f), away);
    query_hit hit;
    note_hit(set, world_cast_ray(set->sim, &from, towards, 30, &filter, &hit), &hit);
    note_hit(set, world_cast_ray_as_seen(set->sim, client, &from, towards, 30, NULL, &hit), &hit);
    far_vec3 level = vec3_mul(stage_random_vector(set, 1), vec3(1, 0.15f, 1));
    note_hit(set, world_cast_ray(set->sim, &from, level, 150, &filter, &hit), &hit);

    shape form = stage_random_shape(set, rng_below(&set->chance, 3), 0.5f);
    far_quat rotation = stage_random_rotation(set);
    note_hit(set, world_cast_shape(set->sim, &form, &from, rotation, towards, 8, &filter, &hit), &hit);
    ask_around(set, &target.state.position, &form, &filter);

    // An entity's own shape starts out touching whatever it rests on.
    const shape *own = &world_entity_body(set->sim, target.id)->form;
    if (shape_outer_radius(own) < 3) {
        bool found = world_cast_shape(set->sim, own, &target.state.position, target.state.rotation, level, 2,
                                      &(query_filter){.ignore_entity = target.id}, &hit);
        note_hit(set, found, &hit);
    }
}
