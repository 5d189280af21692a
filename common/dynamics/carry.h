// Dynamic bodies that something outside the contact solver holds up, as wheels do a chassis.
// The first four calls are for the next step alone. They leave work to it, so scene_step must come before
// the next query, digest or save.
#pragma once

#include "common/dynamics/scene.h"
#include "common/dynamics/wheel_solver.h"

// Sets the body's velocities. It feels no gravity and counts as supported, and with `may_sleep` its time at
// rest keeps counting.
void scene_carry(scene *physics, uint32_t slot, far_vec3 velocity, far_vec3 spin, bool may_sleep);
// Names the part of that change of velocity which friction must hand on to whatever lies on the body. If a
// dynamic body touches it, that part comes all through the step, and not at its start.
void scene_ease(scene *physics, uint32_t slot, body_acceleration traction);
// Accelerates a carried body all through the step, against a load that is expected to lean on it. The step
// measures the load that really does. It gives the body `heft` times its inertia, which is at least 1. Both
// accelerations are those that the body would have without that.
void scene_brace(scene *physics, uint32_t slot, body_acceleration against, float heft);

typedef struct {
    uint32_t slot;
    far_vec3 linear, angular;
} body_impulse;

// Spreads the impulse with which a braced body stands on a dynamic one over the step. The two are then in one
// island, and neither is kept awake by this.
void scene_stand_on(scene *physics, uint32_t slot, float heft, const body_impulse *pressure);

static inline bool acceleration_is_zero(body_acceleration whole) {
    return vec3_is_zero(whole.linear) && vec3_is_zero(whole.angular);
}

static inline body_acceleration acceleration_scaled(body_acceleration whole, float factor) {
    return (body_acceleration){vec3_scale(whole.linear, factor), vec3_scale(whole.angular, factor)};
}

typedef struct {
    uint32_t slot;
    body_acceleration load;
    float burden; // how hard dynamic bodies pressed it down, over its own weight
} measured_load;

// What contacts and the bodies that stand on them did to braced bodies as the last step ended, where that was
// anything.
const measured_load *scene_measured_loads(const scene *physics, size_t *count);

// While the body sleeps, a change this much further from it also wakes it. A save does not hold this.
void scene_set_reach(scene *physics, uint32_t slot, float metres);

// Runs the wheel solver on this scene's kernels. Workers may call it at once.
void scene_solve_wheels(const scene *physics, solver_chassis *all, size_t count);
