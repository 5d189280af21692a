// The path of a body through a tick, as sweeps follow it.
#pragma once

#include "common/collide/turning_cast.h"
#include "common/dynamics/scene_state.h"

typedef struct {
    far_quat rotation;
    far_vec3 spin;
} body_attitude;

// Where the integrator leaves a body that the rotation vector `turned` has turned.
body_attitude attitude_after(const body_profile *profile, body_attitude from, far_vec3 turned,
                             const step_timing *timing);

// For a body that starts at `centre`, with the rotation that it has.
moving_shape motion_of(const near_body *body, far_vec3 centre, far_vec3 travel, far_vec3 turned);

// The rotation that it has at `time` on `path`, and its spin there. `turned` is what the path was made from.
body_attitude attitude_on(const near_body *body, const moving_shape *path, far_vec3 turned, far_vec3 spin,
                          float time);

// True when a contact's body B is terrain, or a body that neither moves nor can be moved.
static inline bool stands_still(const scene *physics, const contact *touch) {
    const solver_body *other = &physics->solving.bodies.items[touch->body_b];
    return (touch->flags & CONTACT_FIXED) && vec3_is_zero(other->velocity) && vec3_is_zero(other->spin);
}

// True when a point that travels from 0 stays further than `reach` from `offset`.
static inline bool spheres_pass(far_vec3 offset, far_vec3 travel, float reach) {
    float nearest = float_clamp(vec3_dot(offset, travel) / (vec3_dot(travel, travel) + 1e-12f), 0, 1);
    far_vec3 miss = vec3_add_scaled(offset, travel, -nearest);
    return vec3_dot(miss, miss) > reach * reach * 1.0001f;
}

// How far the point at `arm` from its centre would go in unit time, at the speed that it has at `now`.
static inline far_vec3 motion_at_point(const moving_shape *moving, const placed_shape *now, far_vec3 arm) {
    far_vec3 turn = vec3_add(moving->turn, basis_to_world(&now->axes, moving->roll));
    return vec3_add(moving->travel, vec3_cross(turn, arm));
}
