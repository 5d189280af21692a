// Vehicles in a sandbox.
#pragma once

#include "tests/support/sandbox.h"

// The default car at `scale` times its size, with its suspension to suit, on 2, 3 or 4 axles.
entity_def sandbox_car(const world *sim, float scale, uint32_t axles, double x, double y, double z);
// Holds the input for that many ticks, from the next.
void sandbox_drive(world *sim, far_id id, player_input input, uint32_t ticks);
const vehicle_state *sandbox_car_state(const world *sim, far_id id);
