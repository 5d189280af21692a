// Reads the ground for drawing it: its surface at scattered places, and which voxels are edits.
#pragma once

#include "common/terrain/terrain.h"

typedef struct {
    double height;     // metres above the origin
    uint16_t material; // air where there is no ground
} surface_sample;

// The unedited surface at absolute X and Z. For voxels, the top of that column, as if it had no caves.
// It passes by the view's cache, which samples that lie far apart would only fill.
surface_sample terrain_surface_at(terrain_view *view, int64_t x, int64_t z);
// How many stretches of 32 voxels one such sample may have to generate.
uint32_t terrain_surface_cost(const terrain *ground);

bool terrain_is_smooth(const terrain *ground);
bool terrain_voxel_is_edited(const terrain *ground, const int64_t metres[3]);
