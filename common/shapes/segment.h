// A line segment, which is the core of a capsule, and of a sphere when it has no length.
#pragma once

#include "common/math/precise.h"
#include "common/shapes/shape.h"

// A place on a segment is a number in [-1, 1].
typedef struct {
    dvec3 centre, half;
} line_segment;

static inline dvec3 segment_at(const line_segment *line, double place) {
    return dvec3_add_scaled(line->centre, line->half, place);
}

static inline double segment_place_nearest(const line_segment *line, dvec3 point) {
    double length_squared = dvec3_dot(line->half, line->half);
    double along = dvec3_dot(line->half, dvec3_sub(point, line->centre));
    return length_squared > 0 ? double_clamp(along / length_squared, -1, 1) : 0;
}

// Of a sphere or a capsule.
static inline line_segment core_segment(const placed_shape *round) {
    return (line_segment){dvec3_of(round->centre),
                          dvec3_scale(dvec3_of(round->axes.axis[1]), (double)round->form.half_extents.y)};
}

// Where a line first comes within `radius` of `core`. `from` must not be inside. `fraction` may come out
// above 1.
bool ray_enters_round(dvec3 from, dvec3 travel, const line_segment *core, double radius, double *fraction);
// As cast_ray, for a sphere or a capsule.
bool ray_hits_round(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit);
