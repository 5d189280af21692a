// Where a body that touches nothing will have turned to, for those who must guess it outside a scene.
#pragma once

#include "common/dynamics/body_def.h"

// Changes the rotation and the angular velocity as a scene would, but for damping. `seconds` may be negative.
// The work grows with the angle, by three steps a radian, unless the body's moments are equal.
void turn_freely(const body_def *def, float seconds, body_state *state);
