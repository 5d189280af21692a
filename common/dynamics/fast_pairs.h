// A closer look at the near pairs of fast bodies, whose bounds are long and mostly empty.
#pragma once

#include "common/dynamics/scene_state.h"

// Drops pairs that cannot get a contact on this tick, and returns how many are left. It may keep any, so it
// never affects a result.
size_t fast_pairs_sift(const scene *physics, terrain_view *ground, uint64_t *pairs, size_t count);
