// The integrator. Free flight and the solver both use it, so a body that touches nothing ends with
// the same bits whichever way it goes.
#pragma once

#include "common/dynamics/body_def.h"
#include "common/dynamics/kernels/lane_math.h"
#include "common/dynamics/tuning.h"

// The slack makes a second limiting change nothing.
LANE_INLINE lane_vec3 limit_length(lane_vec3 v, float most) {
    lane_f squared = lv_dot(v, v);
    lane_u over = LANE_MASK(squared > most * most * 1.00001f);
    if (__builtin_expect(lane_mask_bits(over) != 0, 0)) {
        return lv_select(over, lv_scale(v, most / lane_sqrt(lane_max(squared, lane_all(1)))), v);
    }
    return v;
}

LANE_INLINE lane_vec3 accelerate(lane_vec3 velocity, lane_vec3 gravity, lane_f keep,
                                 const step_timing *timing) {
    return limit_length(lv_scale(lv_add_scaled(velocity, gravity, lane_all(timing->substep_seconds)), keep),
                        BODY_MAX_SPEED);
}

// Damping would otherwise end in subnormal numbers, which are slow, and never in zero.
LANE_INLINE lane_vec3 flush_tiny(lane_vec3 v) {
    const lane_f zero = lane_all(0);
    return (lane_vec3){lane_select(LANE_MASK(lane_abs(v.x) < 1e-12f), zero, v.x),
                       lane_select(LANE_MASK(lane_abs(v.y) < 1e-12f), zero, v.y),
                       lane_select(LANE_MASK(lane_abs(v.z) < 1e-12f), zero, v.z)};
}

// Turns by a rotation vector. tan(x)/x comes from its Padé approximant, whose denominator is
// carried into the one normalisation.
LANE_INLINE lane_quad turn(lane_quad rotation, lane_vec3 turned, const step_timing *timing) {
    lane_u still = lv_is_zero(turned);
    if (lane_mask_bits(~still) == 0) {
        return rotation;
    }
    lane_vec3 half = lv_scale(turned, lane_all(0.5f / (float)timing->turns));
    lane_f squared = lv_dot(half, half);
    lane_vec3 axis = lv_scale(half, 1.0f + squared * (squared * (1.0f / 945) - 1.0f / 9));
    lane_f real = 1.0f + squared * (squared * (1.0f / 63) - 4.0f / 9);
    lane_quad q = rotation;
    for (uint32_t part = 0; part < timing->turns; part++) {
        lane_vec3 v = lv_add(lv_add_scaled(lv_scale(q.v, real), axis, q.w), lv_cross(axis, q.v));
        lane_f w = q.w * real - lv_dot(axis, q.v);
        lane_f scale = 1.0f / lane_sqrt(lane_max(lv_dot(v, v) + w * w, lane_all(1e-12f)));
        q = (lane_quad){lv_scale(v, scale), w * scale};
    }
    return (lane_quad){lv_select(still, rotation.v, flush_tiny(q.v)),
                       lane_select(still, rotation.w, q.w + 0.0f)};
}

LANE_INLINE lane_u lattice_steps(lane_f metres) {
    return lane_round(metres * LATTICE_PER_METRE);
}
