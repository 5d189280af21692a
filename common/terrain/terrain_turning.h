// Sweeps a shape that turns as it travels against terrain.
#pragma once

#include "common/collide/turning_cast.h"
#include "common/terrain/terrain_collide.h"

// The surfaces that a sweep passes over, by their normals from the shape into the ground.
typedef struct {
    uint32_t count;
    far_vec3 normals[TERRAIN_MAX_MANIFOLDS];
} known_surfaces;

bool is_known_surface(const known_surfaces *known, far_vec3 normal);

// Follows cast_turning.
bool terrain_cast_turning(terrain_view *view, const far_position *frame, const moving_shape *mover,
                          overlap_limit limit, const known_surfaces *known, float *time);
