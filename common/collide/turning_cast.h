// Sweeps of shapes that turn as they travel. Time runs from 0 to 1.
#pragma once

#include "common/collide/manifold.h"

// A steady motion. Two rotations at once describe a tumbling body, whose spin does not keep its direction.
typedef struct {
    placed_shape start;
    far_vec3 travel;
    far_vec3 turn; // a rotation vector in the frame
    far_vec3 roll; // one along the shape's own axes
    // No point of its core goes further than these by the turn and by the roll.
    float turn_metres, roll_metres;
} moving_shape;

moving_shape moving_shape_of(const placed_shape *start, far_vec3 travel, far_vec3 turn, far_vec3 roll);
placed_shape moving_shape_at(const moving_shape *moving, float time);
// What is left of the motion after `time`.
moving_shape moving_shape_from(const moving_shape *moving, float time);

// A sweep ends where the shapes overlap by between `depth - tolerance` and `depth`. Shapes that start nearly
// that deep, or deeper, end it when they have gone between one and two tolerances further in.
typedef struct {
    float depth, tolerance;
} overlap_limit;

static inline overlap_limit limit_from(overlap_limit limit, float first_separation) {
    return (overlap_limit){float_max(limit.depth, 2 * limit.tolerance - first_separation), limit.tolerance};
}

// How many steps a sweep takes before it gives up and counts as a hit, which is the safe answer.
uint32_t turning_steps_max(float radians);

// How long it takes `mover`, which is now at `now`, to go `room` further into the still surface of `touch`.
// That may be one face of something hollow, so another part of the shape may be past its plane already. It
// may say less, and says at most 1.
float time_to_surface(const moving_shape *mover, const placed_shape *now, const manifold *touch, float room);

// False when a sphere that travels stays out of the bounds of `still`, which does not turn.
bool sphere_may_reach(const placed_shape *still, far_vec3 from, far_vec3 travel, float radius);

typedef struct {
    float time;
    placed_shape shapes[2]; // as they are then
    manifold touch;         // it may have points that are far from touching
} turning_hit;

// True when they reach the limit.
bool cast_turning_to_hit(const moving_shape *a, const moving_shape *b, overlap_limit limit, turning_hit *hit);

static inline bool cast_turning(const moving_shape *a, const moving_shape *b, overlap_limit limit,
                                float *time) {
    turning_hit hit;
    bool reached = cast_turning_to_hit(a, b, limit, &hit);
    *time = reached ? hit.time : 1;
    return reached;
}
