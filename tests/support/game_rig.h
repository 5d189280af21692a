// Worlds that run a game whose table is compiled into the test.
#pragma once

#include "server/sim/game.h"

#define GAME_RIG_TABLE .size = sizeof(far_game), .version = FAR_GAME_VERSION, .id = "test"

// Flat ground, a window of one chunk, and a player that is a ball at (16, 1, 16). `table` may be NULL.
world_settings game_rig_settings(const far_game *table);
// Frees `settings`.
world *game_rig_create(world_settings *settings);
world *game_rig_world(const far_game *table);
// Saves and destroys `sim`, and restores it with `table`.
world *game_rig_restart(world *sim, const far_game *table);

// Each applies its commands in no time.
void game_rig_join(world *sim, uint64_t client_id);
void game_rig_leave(world *sim, uint64_t client_id);
const game_output *game_rig_command(world *sim, const char *json);
// The `index`th of that type among the last step's, or NULL.
const game_output *game_rig_output(const world *sim, game_output_type type, size_t index);

// For a table's `command`: lets game_rig_play run `script` as a callback.
bool game_rig_run_script(const far_world *calls, const char *json);
void game_rig_play(world *sim, void (*script)(const far_world *calls));

// For use inside callbacks. Coordinates are from the origin.
far_body game_rig_body(const far_world *calls, far_mover mover, float x, float y, float z);
far_id game_rig_spawn(const far_world *calls, const far_body *body);
far_body game_rig_get(const far_world *calls, far_id entity);
