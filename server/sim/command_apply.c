// Applies commands.
#include "server/sim/world_state.h"

static bool apply_spawn(world *sim, const command *cmd) {
    return entity_spawn(sim, cmd->entity, cmd->spawn) != 0;
}

static bool apply_change(world *sim, const command *cmd) {
    return entity_apply_change(sim, cmd->entity, cmd->change);
}

static bool apply_push(world *sim, const command *cmd) {
    const far_id id = cmd->entity;
    const entity_push *push = &cmd->push;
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

static bool apply_fill(world *sim, const command *cmd) {
    const voxel_fill *fill = &cmd->fill;
    uint64_t pending_bytes = 0;
    if (!terrain_fill_fits(sim->ground, fill, &pending_bytes, NULL)) {
        return false;
    }
    terrain_fill(sim->ground, fill);
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_VOXELS_CHANGED, .voxels = fill->box});
    scene_ground_changed(sim->physics, &fill->box);
    return true;
}

static bool apply_remove(world *sim, const command *cmd) {
    if (!entity_exists(sim, cmd->entity)) {
        return false;
    }
    entity_remove(sim, cmd->entity);
    return true;
}

static bool apply_leave(world *sim, const command *cmd) {
    return session_leave(sim, cmd->client_id);
}

static bool apply_steer(world *sim, const command *cmd) {
    return entity_steer(sim, cmd->entity, &cmd->steer);
}

// These two only say whether the game is to be told.

static bool apply_message(world *sim, const command *cmd) {
    return world_find_session(sim, cmd->client_id) != NULL;
}

static bool apply_game(world *sim, const command *cmd) {
    (void)cmd;
    return sim->game != NULL;
}

#define AS_APPLY(NAME, number, name, traits, bytes, check, write, read, fits, apply, ...) [number] = (apply),
static bool (*const appliers[])(world *, const command *) = {COMMAND_TABLE(AS_APPLY)};

bool apply_command(world *sim, const command *cmd) {
    return appliers[cmd->type](sim, cmd);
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
