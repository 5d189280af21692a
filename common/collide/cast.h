// Sweeps and distances between shapes that share a frame.
#pragma once

#include "common/shapes/shape.h"

// Moves `mover` along `travel` without turning it. At the hit the two are within CAST_TOLERANCE of
// touching and do not overlap. Shapes that start that close hit only if the travel closes the gap.
#define CAST_TOLERANCE 0.0002f
bool cast_shape(const placed_shape *mover, far_vec3 travel, const placed_shape *target, cast_hit *hit);

typedef struct {
    float distance;      // 0 when they touch or overlap, and the rest then means nothing
    far_vec3 on_a, on_b; // the closest points
    far_vec3 normal;     // from a towards b
} shape_gap;

// A sphere of radius 0 stands for a point.
shape_gap shape_distance(const placed_shape *a, const placed_shape *b);
