// Runs a game's pure functions. The server and the client both go through here, so they get the same bits.
#pragma once

#include "common/dynamics/scene_query.h"
#include "common/move/mover.h"
#include "common/rules/public_structs.h"
#include "farfield/rules.h"

// With what an older, smaller table lacks set to NULL. `rules` may be NULL.
far_rules rules_known(const far_rules *rules);

// Gives terrain of type "game" its generator. False when the rules have none. Other types are left alone.
bool rules_give_terrain(const far_rules *rules, terrain_def *ground);

// For mover_plan_tick. `rules` must outlive it, and may be NULL or have no step.
mover_hook rules_mover_hook(const far_rules *rules);

// Converting one way and back again changes nothing but `view_lag`, which a far_input lacks.
far_input input_for_game(const player_input *input);
// False for a number that is not finite or too many game bytes.
bool input_from_game(const far_input *given, player_input *input);

// Fills as much of `to` as its size says.
void hit_for_game(const query_hit *hit, far_cast_hit *to);
