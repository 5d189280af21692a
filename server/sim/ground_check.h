// Notices a game whose generator has changed under the same terrain_version.
#pragma once

#include "server/sim/world.h"

// Compares the ground of one world under two modules, in patches around the origin, its entities and far
// away. It is a sample, so it can miss a change that is rare enough.
bool check_same_generated_ground(const world *before, const world *after, failure *why);
