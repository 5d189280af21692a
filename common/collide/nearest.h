// The nearest points of cores: shapes without their radii. For this folder's own use.
#pragma once

#include "common/collide/convex.h"
#include "common/shapes/operations.h"

// Cores nearer than this touch: the direction between them would be rounding noise.
#define CORES_TOUCH_METRES 1e-8

// The same segment, measured from the centre of `box` along its axes.
static inline line_segment segment_in_box(const line_segment *line, const placed_shape *box) {
    return (line_segment){dvec3_to_local(&box->axes, dvec3_sub(line->centre, dvec3_of(box->centre))),
                          dvec3_to_local(&box->axes, line->half)};
}

// From the nearest point of the box ±`half` to `point`.
static inline dvec3 box_excess(dvec3 half, dvec3 point) {
    return (dvec3){point.x - double_clamp(point.x, -half.x, half.x),
                   point.y - double_clamp(point.y, -half.y, half.y),
                   point.z - double_clamp(point.z, -half.z, half.z)};
}

// The place on `a` that is nearest to `b`.
double segment_place_nearest_segment(const line_segment *a, const line_segment *b);
// The place on `line` that is nearest to the box ±`half`.
double segment_place_nearest_box(const line_segment *line, dvec3 half);

typedef struct {
    dvec3 on_b;
    dvec3 between; // from the nearest point of a to `on_b`
} core_gap;

// With `a` moved by `shift`. The first uses a closed form where there is one, and else the second.
core_gap cores_nearest(const convex *a, dvec3 shift, const convex *b);
core_gap cores_nearest_by_search(const convex *a, dvec3 shift, const convex *b);

static inline core_type convex_core(const convex *thing) {
    return thing->body ? shape_core(&thing->body->form) : CORE_CONVEX;
}

static inline double convex_radius(const convex *thing) {
    return thing->body ? (double)thing->body->form.radius : 0;
}
