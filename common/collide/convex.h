// Distances and sweeps between any two convex things: shapes, and the triangles that ground is made of.
#pragma once

#include "common/collide/cast.h"

typedef struct {
    const placed_shape *body; // borrowed; NULL for a triangle
    far_vec3 corners[3];      // of a triangle, which has two sides and may have no area
} convex;

static inline convex convex_of_shape(const placed_shape *body) {
    return (convex){.body = body};
}

static inline convex convex_of_triangle(far_vec3 a, far_vec3 b, far_vec3 c) {
    return (convex){.corners = {a, b, c}};
}

// These follow shape_distance and cast_shape. To measure how deep a sphere or capsule is, ask with a
// copy whose radius is 0. Where a sweep starts inside a triangle, its normal is against the travel.
shape_gap convex_distance(const convex *a, const convex *b);
bool convex_cast(const convex *mover, far_vec3 travel, const convex *target, cast_hit *hit);
