// Accelerations that act on single bodies in every sub-step, beside gravity. See carry.c.
#pragma once

#include "common/dynamics/kernels.h"

typedef struct {
    uint32_t body;
    uint32_t source; // the body that stands on it, or itself for a brace, which expects a load to cancel it
    float heft;
    body_acceleration acceleration;
    body_acceleration load; // out, if it braces: what all else did to the body in the last sub-step
    // The solver's own.
    far_vec3 first_velocity;
    far_vec3 velocity, spin; // as a sub-step would end with this force alone
} solver_force;

typedef ARRAY(solver_force) solver_force_array;

static inline bool force_braces(const solver_force *force) {
    return force->source == force->body;
}

// Call before a sub-step's gravity.
void forces_apply(solver_force_array *forces, const solver_job *job, uint32_t substep);
// Call after the last sub-step.
void forces_measure(solver_force_array *forces, const solver_job *job);
