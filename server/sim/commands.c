// Applies commands.
#include "server/sim/world_state.h"

static bool apply_push(world *sim, far_id id, const entity_push *push) {
    if (!entity_exists(sim, id)) {
        return false;
    }
    float seconds = 1.0f / (float)sim->settings.tick_rate;
    far_vec3 impulse = vec3_add_scaled(push->impulse, push->force, seconds);
    far_vec3 twist = vec3_add(vec3_add_scaled(push->angular_impulse, push->torque, seconds),
                              vec3_cross(push->offset, impulse));
    if (!movers_push_character(sim, id, impulse)) {
        scene_push(sim->physics, world_entity_slot(sim, id), impulse, twist);
    }
    return true;
}

static bool apply_fill(world *sim, const voxel_fill *fill) {
    uint64_t pending_bytes = 0;
    if (!terrain_fill_fits(sim->ground, fill, &pending_bytes, NULL)) {
        return false;
    }
    terrain_fill(sim->ground, fill);
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_VOXELS_CHANGED, .voxels = fill->box});
    scene_ground_changed(sim->physics, &fill->box);
    return true;
}

static bool apply_remove(world *sim, far_id id) {
    if (!entity_exists(sim, id)) {
        return false;
    }
    entity_remove(sim, id);
    return true;
}

bool apply_command(world *sim, const command *cmd) {
    switch (cmd->type) {
    case COMMAND_SPAWN:
        return entity_spawn(sim, cmd->entity, &cmd->spawn) != 0;
    case COMMAND_REMOVE:
        return apply_remove(sim, cmd->entity);
    case COMMAND_CHANGE:
        return entity_apply_change(sim, cmd->entity, &cmd->change);
    case COMMAND_PUSH:
        return apply_push(sim, cmd->entity, &cmd->push);
    case COMMAND_FILL_VOXELS:
        return apply_fill(sim, &cmd->fill);
    case COMMAND_JOIN:
        return session_join(sim, cmd);
    case COMMAND_LEAVE:
        return session_leave(sim, cmd->client_id);
    case COMMAND_STEER:
        return entity_steer(sim, cmd->entity, &cmd->steer);
    case COMMAND_MESSAGE:
        return world_find_session(sim, cmd->client_id) != NULL;
    case COMMAND_GAME:
        return sim->game != NULL;
    case COMMAND_INPUT:
        return session_take_input(sim, cmd);
    }
    return false;
}

void apply_commands(world *sim, const command *commands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (sim->game) {
            game_before_command(sim->game, &commands[i]);
        }
        if (!apply_command(sim, &commands[i])) {
            ARRAY_PUSH(sim->events, (world_event){.type = EVENT_COMMAND_SKIPPED, .command_index = i});
        } else if (sim->game) {
            game_after_command(sim->game, &commands[i], i);
        }
    }
}
