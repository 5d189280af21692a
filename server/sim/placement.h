// Finds room for a body.
#pragma once

#include "common/dynamics/scene.h"
#include "server/sim/dice.h"

// A spot above the ground, within `spread` metres horizontally of the state's position, where the body
// overlaps nothing that it would collide with. Where all is taken, the spot is farther out on the same floor,
// or failing that higher up. Under a roof, it is never beyond a wall or above the ceiling.
far_position find_free_spot(const scene *physics, const body_def *def, const body_state *state, float spread,
                            dice *chance);
