// Characters, and things for them to meet, in a sandbox.
#pragma once

#include "tests/support/sandbox.h"

#define STANDING 0.905 // the height of the centre over level ground
#define EAST ((player_input){.right = INPUT_AXIS_MAX})
#define NORTH ((player_input){.forward = INPUT_AXIS_MAX}) // towards -Z

world *flat_world(void);
// The default character, with its feet at that height.
entity_def character_at(const world *sim, double x, double feet, double z);
far_id add_character(world *sim, double x, double feet, double z);
far_id add_block(world *sim, far_vec3 half, far_vec3 at, far_quat rotation, body_motion motion);
// The default car, on ground at 0 and facing north.
far_id add_car(world *sim, double x, double z);
// About Z, so that a top face rises to the east.
far_quat tilt(double degrees);

// Gives the input for that many ticks, and runs none.
void hold(world *sim, far_id id, player_input input, uint32_t ticks);
// Runs them as well, and returns how many it spent in the air.
int go(world *sim, far_id id, player_input input, int ticks);
bool grounded(const world *sim, far_id id);
double feet(const world *sim, far_id id);
