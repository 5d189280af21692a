// The pieces that manifolds are made with: nearest points of segments, clipping and reduction.
#pragma once

#include "common/collide/manifold.h"

// How far along the segment, in [0, 1], its nearest point to `point` is.
float segment_nearest(far_vec3 from, far_vec3 to, far_vec3 point);

// The same for the nearest points of two segments. Either may have no length, and they may be parallel.
void segments_nearest(far_vec3 a_from, far_vec3 a_to, far_vec3 b_from, far_vec3 b_to, float *along_a,
                      float *along_b);

enum {
    POLYGON_MAX_CORNERS = 16
};

// Convex, with its corners in order. Two corners make a segment, and one a point.
typedef struct {
    uint32_t count;
    far_vec3 corners[POLYGON_MAX_CORNERS];
} polygon;

// Keeps the part where dot(normal, point) <= offset, which may add one corner.
void polygon_clip(polygon *outline, far_vec3 normal, float offset);

// Fills `touch`'s count and points with up to four of `points`: the deepest (to within 0.1 mm, or half its
// depth up to 2 mm), and those that span the most area across `touch->normal`, which must be set. Up to four
// are kept as they are. `points` must not be `touch`'s own.
void manifold_reduce(const manifold_point *points, uint32_t count, manifold *touch);
