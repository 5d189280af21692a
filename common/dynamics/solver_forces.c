// Few bodies have such a force, so one thread takes them one at a time.
#include "common/dynamics/solver_forces.h"

// A brace that has given its body this much speed has lost its load, and stops.
#define BRACE_SPEED_MAX 0.5f // m/s

// Also changes the free velocities, or the warm start would take the change for a contact's and repeat it.
static void accelerate_body(const solver_job *job, const solver_force *force, float seconds) {
    solver_body *body = &job->bodies[force->body];
    solver_extra *extra = &job->extras[force->body];
    body->velocity = vec3_add_scaled(body->velocity, force->acceleration.linear, seconds);
    body->spin = vec3_add_scaled(body->spin, force->acceleration.angular, seconds);
    extra->free_velocity = vec3_add_scaled(extra->free_velocity, force->acceleration.linear, seconds);
    extra->free_spin = vec3_add_scaled(extra->free_spin, force->acceleration.angular, seconds);
}

void forces_apply(solver_force_array *forces, const solver_job *job, uint32_t substep) {
    float seconds = job->timing.substep_seconds;
    for (size_t i = 0; substep == 0 && i < forces->count; i++) {
        if (forces->items[i].type == FORCE_TRACTION) {
            accelerate_body(job, &forces->items[i], -job->timing.tick_seconds);
        }
    }
    // Braces come first, so that the other forces count as their load.
    for (size_t i = 0; i < forces->count; i++) {
        solver_force *force = &forces->items[i];
        const solver_body *body = &job->bodies[force->body];
        if (force->type != FORCE_BRACE) {
            continue;
        }
        force->first_velocity = substep ? force->first_velocity : body->velocity;
        far_vec3 gained = vec3_sub(body->velocity, force->first_velocity);
        if (vec3_dot(gained, force->acceleration.linear) <=
            BRACE_SPEED_MAX * vec3_length(force->acceleration.linear)) {
            accelerate_body(job, force, seconds);
        }
        force->velocity = body->velocity;
        force->spin = body->spin;
    }
    for (size_t i = 0; i < forces->count; i++) {
        if (forces->items[i].type != FORCE_BRACE) {
            accelerate_body(job, &forces->items[i], seconds);
        }
    }
}

void forces_measure(solver_force_array *forces, const solver_job *job) {
    float rate = 1 / job->timing.substep_seconds;
    for (size_t i = 0; i < forces->count; i++) {
        solver_force *force = &forces->items[i];
        const solver_body *body = &job->bodies[force->body];
        force->load = (body_acceleration){vec3_scale(vec3_sub(body->velocity, force->velocity), rate),
                                          vec3_scale(vec3_sub(body->spin, force->spin), rate)};
    }
}
