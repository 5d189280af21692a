// Finds room for a body.
#pragma once

#include "common/dynamics/scene.h"
#include "server/sim/dice.h"
#include "server/sim/entity.h"

// A spot above the ground, within `spread` metres horizontally of the entity's position, where its body
// overlaps nothing that it would collide with. Where all is taken, a plain body under the sky goes higher up,
// and any other farther out on the same floor. Under a roof, the spot is never beyond a wall or above the
// ceiling.
far_position find_free_spot(const scene *physics, const entity_def *entity, float spread, dice *chance);
