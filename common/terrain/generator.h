// Generated ground: pure integer functions of a seed and of whole metres from the origin. X and Z wrap at
// 2^64, and no step rounds by magnitude, so the ground is as varied at any distance.
// Golden hashes freeze each released version: a change would move the ground under what players built.
#pragma once

#include "common/terrain/material.h"
#include "common/terrain/terrain_def.h"

enum {
    GENERATOR_OCTAVES = 4,
    RELIEF_BITS = 16,        // relief counts 2^-16 m
    CAVE_DEPTH_METRES = 128, // below the surface
};

typedef struct {
    uint64_t octave_seeds[GENERATOR_OCTAVES], cave_seed;
    int64_t amplitude; // as relief
    int64_t height;    // the same
    int wavelength_bits;
    bool caves;
} ground_generator;

ground_generator generator_of(const terrain_def *def, uint64_t seed);

// How far the ground is above its `height`. Never more than the amplitude either way, and 0 at the origin.
int32_t generator_relief(const ground_generator *source, uint64_t x, uint64_t z);
// No step of a metre along X or Z changes the relief by more than this many metres.
double generator_steepest(const ground_generator *source);

// Sets bit i of `masks[m]` when the voxel at height `y` + i is of material m. This is all that the rest of
// the terrain knows of voxel ground, besides its height bounds, so another generator can take its place.
void generator_column(const ground_generator *source, uint64_t x, int64_t y, uint64_t z,
                      uint32_t masks[MATERIALS_BUILT_IN]);

// The lowest `count` of 32 bits, for any count.
static inline uint32_t bits_below(int64_t count) {
    return count <= 0 ? 0 : count >= 32 ? UINT32_MAX : (UINT32_C(1) << count) - 1;
}
