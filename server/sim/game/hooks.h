// Where the rest of the simulation meets a game. Call these only when `sim->game` is not NULL.
#pragma once

#include "server/sim/world.h"

typedef struct game_state game_state;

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
