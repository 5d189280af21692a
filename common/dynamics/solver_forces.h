// Accelerations that act on single bodies in every sub-step, beside gravity. See carry.c.
#pragma once

#include "common/dynamics/kernels.h"

typedef enum {
    FORCE_BRACE,    // it expects a load to cancel it
    FORCE_PRESSURE, // of another body that stands on this one
    FORCE_TRACTION  // the body's velocity starts with a whole tick of it
} force_type;

typedef struct {
    force_type type;
    uint32_t body;
    uint32_t source; // of a pressure; otherwise the body itself
    float heft;
    body_acceleration acceleration;
    body_acceleration load; // out, for a brace: what all else did to the body in the last sub-step
    // The solver's own.
    far_vec3 first_velocity;
    far_vec3 velocity, spin; // as a sub-step would end with this force alone
} solver_force;

typedef ARRAY(solver_force) solver_force_array;

// Call before a sub-step's gravity.
void forces_apply(solver_force_array *forces, const solver_job *job, uint32_t substep);
// Call after the last sub-step.
void forces_measure(solver_force_array *forces, const solver_job *job);
