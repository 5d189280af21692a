// Where two shapes touch, or are about to.
#pragma once

#include "common/shapes/shape.h"

enum {
    MANIFOLD_MAX_POINTS = 4
};

typedef struct {
    far_vec3 point;   // midway between the two surfaces, in the shapes' frame
    float separation; // along the normal; negative when they overlap
} manifold_point;

typedef struct {
    far_vec3 normal; // unit, from the first shape towards the second
    uint32_t count;
    manifold_point points[MANIFOLD_MAX_POINTS];
    uint32_t part;     // which sub-shape of the second; 0 for a shape that has one
    uint16_t material; // of terrain; 0 for a body
} manifold;

static inline float least_separation(const manifold *touch) {
    float least = touch->points[0].separation;
    for (uint32_t i = 1; i < touch->count; i++) {
        least = float_min(least, touch->points[i].separation);
    }
    return least;
}

// For a manifold that was made with its first shape moved by `travelled`: the same points of that shape where
// it began, with their separations there.
static inline manifold manifold_moved_back(const manifold *touch, far_vec3 travelled) {
    manifold moved = *touch;
    for (uint32_t i = 0; i < touch->count; i++) {
        moved.points[i].point = vec3_sub(touch->points[i].point, travelled);
        moved.points[i].separation += vec3_dot(touch->normal, travelled);
    }
    return moved;
}

// True when the shapes are within `margin` of each other; every point's separation is at most that.
// A flat rest gives the points that span it. Any overlap, however deep, gives the shortest way out.
bool collide_shapes(const placed_shape *a, const placed_shape *b, float margin, manifold *touch);
