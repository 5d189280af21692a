// A body with equal moments, or one that is not dynamic, turns about a fixed axis. One with two equal moments
// turns about its angular momentum while it rolls about its odd axis, and both rates are steady. One with
// three different moments does nearly that for a short time. Where the difference could carry a corner
// through something, the roll is chosen so that the path ends just where the integrator's does.
#include "common/dynamics/body_motion.h"

#include "common/dynamics/kernels/tumble.h"
#include "common/math/trig.h"

// Of a corner's swing: the integrator's own error, which is all there is when two moments are equal.
#define INTEGRATOR_ERROR 0.01f
// Of the inner radius.
#define HARMLESS_ERROR 0.25f

static attitude in_lane(body_attitude from) {
    const far_quat q = from.rotation;
    return (attitude){{{q.x, q.y, q.z}, q.w}, lv_all(from.spin)};
}

static far_quat quat_of_lane(lane_quad q) {
    return (far_quat){q.v.x, q.v.y, q.v.z, q.w};
}

static body_attitude tumbled(const body_profile *profile, body_attitude from, far_vec3 turned) {
    const attitude to = tumble(in_lane(from), lv_all(turned), lv_all(profile->moments), UINT32_MAX);
    return (body_attitude){quat_of_lane(to.rotation), vec3(to.spin.x, to.spin.y, to.spin.z)};
}

body_attitude attitude_after(const body_profile *profile, body_attitude from, far_vec3 turned,
                             const step_timing *timing) {
    if (profile->tumbles && !vec3_is_zero(turned)) {
        return tumbled(profile, from, turned);
    }
    return (body_attitude){quat_of_lane(turn(in_lane(from).rotation, lv_all(turned), timing)), from.spin};
}

static bool has_equal_moments(const body_profile *profile) {
    far_vec3 moments = profile->moments;
    return moments.x == moments.y || moments.y == moments.z || moments.z == moments.x;
}

moving_shape motion_of(const near_body *body, far_vec3 centre, far_vec3 travel, far_vec3 turned) {
    const body_profile *profile = body->profile;
    const placed_shape start = {profile->def.form, centre, body->axes};
    if (!profile->tumbles) {
        return moving_shape_of(&start, travel, turned, vec3(0, 0, 0));
    }
    far_vec3 own = basis_to_local(&body->axes, turned);
    far_vec3 momentum = vec3_mul(profile->moments, own);
    far_vec3 wobble = vec3_cross(momentum, own);
    if (vec3_dot(wobble, wobble) <= 1e-8f * vec3_dot(own, own) * vec3_dot(momentum, momentum)) {
        momentum = own;
    }
    const moving_shape steady =
        moving_shape_of(&start, travel, basis_to_world(&body->axes, momentum), vec3_sub(own, momentum));
    float error = (steady.turn_metres + steady.roll_metres) *
                  (has_equal_moments(profile) ? INTEGRATOR_ERROR : vec3_length(own));
    if (error <= HARMLESS_ERROR * profile->inner_radius) {
        return steady;
    }
    far_quat end = tumbled(profile, (body_attitude){body->rotation}, turned).rotation;
    far_quat unrolled = quat_mul(quat_from_turn(steady.turn), body->rotation);
    return moving_shape_of(&start, travel, steady.turn,
                           turn_from_quat(quat_mul(quat_inverse(unrolled), end)));
}

// A sweep vouches for the path's rotation, not for the integrator's. So the integrator's spin is carried over
// to that, along the body's own axes, which keeps its energy.
body_attitude attitude_on(const near_body *body, const moving_shape *path, far_vec3 turned, far_vec3 spin,
                          float time) {
    far_quat precession = quat_from_turn(vec3_scale(path->turn, time));
    far_quat rotation = quat_mul(precession, body->rotation);
    if (!body->profile->tumbles) {
        return (body_attitude){quat_normalize(rotation), spin};
    }
    rotation = quat_normalize(quat_mul(rotation, quat_from_turn(vec3_scale(path->roll, time))));
    // With two equal moments, a spin that no contact has changed just goes round the angular momentum.
    far_vec3 changed = vec3_cross(spin, turned);
    far_vec3 off_axis = vec3_mul(path->roll, vec3(path->roll.y, path->roll.z, path->roll.x));
    if (has_equal_moments(body->profile) && vec3_is_zero(off_axis) &&
        vec3_dot(changed, changed) <= 1e-10f * vec3_dot(spin, spin) * vec3_dot(turned, turned)) {
        return (body_attitude){rotation, quat_rotate(precession, spin)};
    }
    const body_attitude exact =
        tumbled(body->profile, (body_attitude){body->rotation, spin}, vec3_scale(turned, time));
    return (body_attitude){rotation,
                           quat_rotate(quat_mul(rotation, quat_inverse(exact.rotation)), exact.spin)};
}
