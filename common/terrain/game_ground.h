// Voxel ground that a game's own generator makes.
#pragma once

#include "common/terrain/terrain_state.h"

// The materials of the 32 voxels from `layer` · 32 m above the origin, valid until the view's next call.
// X and Z are from the origin too.
const uint16_t *game_ground_layer(terrain_view *view, uint64_t x, int64_t layer, uint64_t z);
// Of the voxel `above` metres over absolute `metres`.
uint16_t game_ground_material(terrain_view *view, const int64_t metres[3], int above);
