// Turns a body through a tick, with gyroscopic torque when its moments of inertia differ.
//
// The solver holds a body's inertia fixed through a tick, so what it really works out is angular momentum:
// its mean over the tick, as the rotation vector `turned`, and its final value, as the spin. Here the body is
// turned as a free one with that mean momentum would turn. A stick that spins about its length thus swings
// its tip just where the contacts expected, however far it spins meanwhile.
//
// Euler's equations are integrated along the body's own axes by the implicit midpoint rule, and each step
// turns the body by the Cayley transform of its middle spin. That pair keeps both the energy and the angular
// momentum exactly, at any length of step (Simo and Wong, "Unconditionally stable algorithms for rigid body
// dynamics that exactly preserve energy and momentum"). No moment exceeds the sum of the other two, so the
// equations' coefficients are at most 1 however thin the body is, and plain iteration finds the midpoint.
//
// The final spin is a multiple of the mean, which follows that motion, and a remainder that contacts added
// along the way. The remainder keeps its momentum in the world, except about a thin body's length, where the
// least stray momentum would be a violent spin. Last, the spin is scaled down if its energy has risen.
#pragma once

#include "common/dynamics/kernels/integrate.h"
#include "common/dynamics/profile.h"

enum {
    TUMBLE_STEPS_PER_RADIAN = 3,
    TUMBLE_ITERATIONS = 5 // enough for a float's precision at that length of step
};

typedef struct {
    lane_quad rotation;
    lane_vec3 spin;
} attitude;

LANE_INLINE lane_vec3 lv_mul(lane_vec3 a, lane_vec3 b) {
    return (lane_vec3){a.x * b.x, a.y * b.y, a.z * b.z};
}

LANE_INLINE lane_quad lq_mul(lane_quad a, lane_quad b) {
    return (lane_quad){lv_add(lv_add_scaled(lv_scale(a.v, b.w), b.v, a.w), lv_cross(a.v, b.v)),
                       a.w * b.w - lv_dot(a.v, b.v)};
}

LANE_INLINE lane_quad lq_normalize(lane_quad q) {
    lane_f scale = 1.0f / lane_sqrt(lane_max(lv_dot(q.v, q.v) + q.w * q.w, lane_all(1e-12f)));
    return (lane_quad){lv_scale(q.v, scale), q.w * scale};
}

// What rotating by `q` adds to `v`.
LANE_INLINE lane_vec3 lq_swing(lane_quad q, lane_vec3 v) {
    lane_vec3 across = lv_cross(q.v, lv_add(v, v));
    return lv_add_scaled(lv_cross(q.v, across), across, q.w);
}

LANE_INLINE lane_vec3 lq_rotate(lane_quad q, lane_vec3 v) {
    return lv_add(v, lq_swing(q, v));
}

LANE_INLINE lane_quad lq_inverse(lane_quad q) {
    return (lane_quad){q.v, -q.w};
}

// Rounding can take the coefficient of a needle past 1.
LANE_INLINE lane_f euler_coefficient(lane_f own, lane_f next, lane_f last) {
    return lane_min(lane_max((next - last) / own, lane_all(-1)), lane_all(1));
}

// Returns what half a step adds.
LANE_INLINE lane_vec3 iterate_to_midpoint(lane_vec3 half, lane_vec3 euler) {
    lane_vec3 middle = half;
    lane_vec3 change = lv_zero();
#pragma GCC unroll 5
    for (int iteration = 0; iteration < TUMBLE_ITERATIONS; iteration++) {
        change.x = euler.x * middle.y * middle.z;
        middle.x = half.x + change.x;
        change.y = euler.y * middle.z * middle.x;
        middle.y = half.y + change.y;
        change.z = euler.z * middle.x * middle.y;
        middle.z = half.z + change.z;
    }
    return change;
}

// Takes each lane's own number of steps. `half` is the Cayley vector of one, along the body's axes, and is
// left as it is after the last. Returns the rotation that they add up to.
LANE_INLINE lane_quad integrate_euler(lane_vec3 *half, lane_vec3 moments, lane_f steps) {
    const lane_vec3 euler = {euler_coefficient(moments.x, moments.y, moments.z),
                             euler_coefficient(moments.y, moments.z, moments.x),
                             euler_coefficient(moments.z, moments.x, moments.y)};
    // With two equal moments the equations are linear: the spin goes round the odd axis at a steady rate, and
    // the midpoint needs no iteration.
    const lane_u odd[3] = {LANE_MASK(euler.x == 0), LANE_MASK(euler.y == 0), LANE_MASK(euler.z == 0)};
    const lane_u linear = odd[0] | odd[1] | odd[2];
    const lane_f zero = lane_all(0);
    const lane_vec3 rate = {lane_select(odd[0], euler.z * half->x, zero),
                            lane_select(odd[1], euler.x * half->y, zero),
                            lane_select(odd[2], euler.y * half->z, zero)};
    const lane_vec3 eased = lv_scale(rate, 1.0f / (1.0f + lv_dot(rate, rate)));
    lane_quad total = {lv_zero(), lane_all(1)};
    for (lane_u going = LANE_MASK(steps > 0); lane_mask_bits(going); going = LANE_MASK(steps > 0)) {
        lane_vec3 change = lv_cross(eased, lv_add(*half, lv_cross(rate, *half)));
        if (lane_mask_bits(going & ~linear)) {
            change = lv_select(linear, change, iterate_to_midpoint(*half, euler));
        }
        const lane_vec3 middle = lv_add(*half, change);
        lane_quad next = lq_mul(total, (lane_quad){middle, lane_all(1)});
        total = (lane_quad){lv_select(going, next.v, total.v), lane_select(going, next.w, total.w)};
        *half = lv_select(going, lv_add(*half, lv_add(change, change)), *half);
        steps -= 1.0f;
    }
    return lq_normalize(total);
}

// Only the lanes in `wanted` mean anything afterwards.
LANE_INLINE attitude tumble(attitude from, lane_vec3 turned, lane_vec3 moments, lane_u wanted) {
    const lane_f one = lane_all(1);
    lane_vec3 spin = lq_rotate(lq_inverse(from.rotation), from.spin);
    lane_f radians = lv_length(turned);
    lane_f steps = lane_from_integer(lane_truncate(radians * (float)TUMBLE_STEPS_PER_RADIAN)) + 1.0f;
    // The series for tan(x)/x makes the angle exact for a spin about one of the body's axes.
    lane_f share = 0.5f / steps;
    lane_f squared = (radians * share) * (radians * share);
    share *= 1.0f + squared * (1.0f / 3 + squared * (2.0f / 15 + squared * (17.0f / 315)));
    const lane_vec3 first = lv_scale(lq_rotate(lq_inverse(from.rotation), turned), share);
    lane_vec3 last = first;
    lane_quad total = integrate_euler(&last, moments, lane_select(wanted, steps, lane_all(0)));

    lane_vec3 mean_momentum = lv_mul(moments, first);
    lane_f multiple = lv_dot(mean_momentum, spin) / (lv_dot(mean_momentum, first) + 1e-30f);
    lane_vec3 stray = lq_swing(lq_inverse(total), lv_mul(moments, lv_sub_scaled(spin, first, multiple)));
    stray = (lane_vec3){stray.x / lane_max(moments.x, one), stray.y / lane_max(moments.y, one),
                        stray.z / lane_max(moments.z, one)};
    lane_vec3 after = lv_add(spin, lv_add_scaled(stray, lv_sub(last, first), multiple));
    lane_f energy_ratio =
        lv_dot(lv_mul(moments, spin), spin) / (lv_dot(lv_mul(moments, after), after) + 1e-30f);
    after = lv_scale(after, lane_sqrt(lane_min(energy_ratio, one)));

    // Only the change goes back to the world's axes, so that rounding does not wear a steady spin down.
    lane_vec3 change = lq_rotate(from.rotation, lv_add(lv_sub(after, spin), lq_swing(total, after)));
    lane_quad rotation = lq_normalize(lq_mul(from.rotation, total));
    return (attitude){{flush_tiny(rotation.v), rotation.w + 0.0f},
                      limit_length(lv_add(from.spin, change), BODY_MAX_SPIN)};
}

// With the mask of those that tumble.
LANE_INLINE lane_quad load_moments(body_profile *profiles, lane_u indices) {
    uint32_t chosen[LANES];
    void *records[LANES];
    lane_store_u(chosen, indices);
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) {
        records[i] = &profiles[chosen[i]];
    }
    return lane_gather(records, offsetof(body_profile, moments));
}

// Ends a tick's rotation. `from` has the rotation that the tick began with and the spin that it ended with.
// `indices` are the lanes' profiles, where 0 will do for a body with equal moments.
LANE_INLINE attitude finish_turning(attitude from, lane_vec3 turned, body_profile *profiles, lane_u indices,
                                    const step_timing *timing) {
    attitude to = from;
    lane_u uneven = LANE_MASK(indices != 0) & ~lv_is_zero(turned);
    if (lane_mask_bits(uneven)) {
        lane_quad moments = load_moments(profiles, indices);
        uneven &= lane_bits(moments.w);
        if (lane_mask_bits(uneven)) {
            attitude tumbled = tumble(from, turned, moments.v, uneven);
            to.rotation.v = lv_select(uneven, tumbled.rotation.v, from.rotation.v);
            to.rotation.w = lane_select(uneven, tumbled.rotation.w, from.rotation.w);
            to.spin = lv_select(uneven, tumbled.spin, from.spin);
        }
    }
    return (attitude){turn(to.rotation, lv_select(uneven, lv_zero(), turned), timing), flush_tiny(to.spin)};
}
