// Slow, plain answers about shapes, in doubles, and seeded shapes to ask about.
// Nothing here calls common/collide's routines: every core is treated as a box, some of them flat.
#pragma once

#include "common/base/random.h"
#include "common/math/precise.h"
#include "common/shapes/shape.h"

placed_shape placed_at(shape form, far_vec3 centre, far_quat rotation);
far_quat turn_about(far_vec3 axis, double radians);

far_vec3 random_vector(rng *random, float reach);
far_vec3 random_direction(rng *random);
far_quat random_rotation(rng *random);
// Often square to the axes, or very nearly: that is where edges are parallel and choices are tied.
far_quat random_awkward_rotation(rng *random);
// Each size is from `least` to `most`, evenly in its logarithm.
shape random_shape(rng *random, shape_type type, float least, float most);

// These are signed: when negative, they are the length of the shortest way out.
double oracle_point_distance(dvec3 point, const placed_shape *body);
double oracle_distance(const placed_shape *a, dvec3 shift_of_a, const placed_shape *b);
// The gap between the shapes' shadows on `direction`, a unit vector from a towards b.
double oracle_gap_along(const placed_shape *a, const placed_shape *b, dvec3 direction);

// The least value of a convex function on [0, 1], and where it is.
double least_of_convex(double (*function)(const void *context, double at), const void *context,
                       double *where);
