// What can be done to a world from inside a step. With world.h and query.h, this is all of a world that its
// game's files can reach. Outside server/sim, a world changes only through commands.
#pragma once

#include "server/sim/world.h"

typedef struct game_state game_state;

// NULL unless the world has a module, or had one.
game_state *world_game(const world *sim);
// The same, but gives a world without a module somewhere to keep what one left.
game_state *world_ensure_game(world *sim);
terrain_view *world_terrain_view(world *sim);
// Has the scene take in the edits so far, and give their events.
void world_settle(world *sim);
// False when it changed nothing.
bool apply_command(world *sim, const command *cmd);

bool entity_exists(const world *sim, far_id id);
// The entity must exist.
uint16_t entity_kind_number(const world *sim, far_id id);
// Takes `wanted` if it can, or else the next free id. 0 when the world is full.
far_id entity_spawn(world *sim, far_id wanted, const entity_def *def);
void entity_remove(world *sim, far_id id);
void entities_release_removed(world *sim);

// What COMMAND_STEER does. False when the entity is gone.
bool entity_steer(world *sim, far_id id, const entity_steering *steering);
// The step of custom movers. `hook` is copied; NULL is none.
void movers_set_hook(world *sim, const mover_hook *hook);
// Does nothing unless the entity is a custom mover.
void movers_set_memory(world *sim, far_id id, const uint8_t memory[MOVER_CUSTOM_BYTES]);

bool session_leave(world *sim, uint64_t client_id);
// Any other session that controls `avatar` loses it.
void session_control(world *sim, uint64_t client_id, far_id avatar, far_id viewpoint);
// Its input does nothing on this tick. The session must exist.
void session_drop_input(world *sim, uint64_t client_id);
// Lets go of entities that are gone, and moves each window to its viewpoint.
void sessions_follow(world *sim);

// ---- What the world calls in its game, only when `sim->game` is not NULL ----

// Also for a world that has no module, but holds what one left.
game_state *game_create(world *sim);

// The parts of a step, in order. A world_apply has no tick.
void game_begin(game_state *game, size_t count, bool stepping);
void game_before_command(game_state *game, const command *cmd);
// Only when the command applied.
void game_after_command(game_state *game, const command *cmd, size_t index);
void game_tick(game_state *game);
void game_finish(game_state *game);

// The entity has been removed, or is of another kind now.
void game_forget_entity(game_state *game, far_id id, bool removed);
