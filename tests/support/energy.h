// A body's energy and angular momentum, in doubles, from its definition and state.
#pragma once

#include "tests/support/sandbox.h"

// In joules.
double kinetic_energy(const world *sim, far_id id);
// In joules, from the height of the world's origin, under the sandbox's gravity.
double potential_energy(const world *sim, far_id id);
// About its own centre, along the world's axes.
dvec3 angular_momentum(const world *sim, far_id id);
double mass_of(const world *sim, far_id id);
