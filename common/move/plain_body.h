// What an input does to a body that is neither a character nor a vehicle.
#pragma once

#include "common/dynamics/scene.h"
#include "common/move/input.h"

// The horizontal direction that the input asks for, in world axes, with a length of at most 1.
far_vec3 input_heading(const player_input *input);

// Pushes a dynamic body that way, until it has a runner's speed in that direction.
void push_plain_body(scene *physics, uint32_t slot, const player_input *input);
