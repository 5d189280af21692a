// The solver's passes over bodies.
#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/tumble.h"

typedef struct {
    void *bodies[LANES], *moves[LANES], *extras[LANES];
    lane_quad velocity, spin;
} body_lanes;

// Applies gravity and damping, and also warm starts every sub-step but the first.
//
// To warm start is to apply each contact's impulses from the last sub-step again. A body's free velocity is
// what it had in that sub-step before any contact acted, so its velocity minus its free velocity is what all
// those impulses did to it. Adding that difference again gives the same result with no pass over contacts.
// This holds only because normals, levers and inertia stay fixed through a tick. In the first sub-step the
// difference is zero, and the solver applies the last tick's impulses contact by contact.
LANE_INLINE void accelerate_bodies(const body_lanes *at, const step_timing *timing) {
    lane_quad free_velocity = lane_gather(at->extras, offsetof(solver_extra, free_velocity));
    lane_quad free_spin = lane_gather(at->extras, offsetof(solver_extra, free_spin));
    lane_vec3 gravity = lane_gather(at->extras, offsetof(solver_extra, gravity)).v;
    lane_vec3 pushed = lv_sub(at->velocity.v, free_velocity.v);
    lane_vec3 twisted = lv_sub(at->spin.v, free_spin.v);
    free_velocity.v = accelerate(at->velocity.v, gravity, free_velocity.w, timing);
    free_spin.v = lv_scale(at->spin.v, free_spin.w);
    lane_scatter(at->extras, offsetof(solver_extra, free_velocity), free_velocity);
    lane_scatter(at->extras, offsetof(solver_extra, free_spin), free_spin);
    lane_scatter(at->bodies, offsetof(solver_body, velocity),
                 (lane_quad){lv_add(free_velocity.v, pushed), at->velocity.w});
    lane_scatter(at->bodies, offsetof(solver_body, spin),
                 (lane_quad){lv_add(free_spin.v, twisted), at->spin.w});
}

LANE_INLINE void move_bodies(const body_lanes *at, const step_timing *timing) {
    lane_f seconds = lane_all(timing->substep_seconds);
    lane_quad moved = lane_gather(at->moves, offsetof(solver_move, moved));
    lane_quad turned = lane_gather(at->moves, offsetof(solver_move, turned));
    moved.v = lv_add_scaled(moved.v, limit_length(at->velocity.v, BODY_MAX_SPEED), seconds);
    turned.v = lv_add_scaled(turned.v, limit_length(at->spin.v, BODY_MAX_SPIN), seconds);
    lane_scatter(at->moves, offsetof(solver_move, moved), moved);
    lane_scatter(at->moves, offsetof(solver_move, turned), turned);
}

LANE_INLINE void finish_bodies(const body_lanes *at, body_profile *profiles, const step_timing *timing) {
    lane_vec3 turned = lane_gather(at->moves, offsetof(solver_move, turned)).v;
    lane_u indices = lane_bits(lane_gather(at->extras, offsetof(solver_extra, gravity)).w);
    const attitude from = {lane_gather(at->extras, offsetof(solver_extra, rotation)),
                           limit_length(at->spin.v, BODY_MAX_SPIN)};
    const attitude to = finish_turning(from, turned, profiles, indices, timing);
    lane_scatter(at->extras, offsetof(solver_extra, rotation), to.rotation);
    lane_scatter(at->bodies, offsetof(solver_body, velocity),
                 (lane_quad){flush_tiny(limit_length(at->velocity.v, BODY_MAX_SPEED)), at->velocity.w});
    lane_scatter(at->bodies, offsetof(solver_body, spin), (lane_quad){to.spin, at->spin.w});
}

void LANE_NAME(run_bodies)(const solver_job *job, body_stage stage, size_t begin, size_t end) {
    const step_timing timing = job->timing;
    for (size_t first = begin; first < end; first += LANES) {
        body_lanes at;
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++) {
            at.bodies[i] = &job->bodies[first + i];
            at.moves[i] = &job->moves[first + i];
            at.extras[i] = &job->extras[first + i];
        }
        at.velocity = lane_gather(at.bodies, offsetof(solver_body, velocity));
        at.spin = lane_gather(at.bodies, offsetof(solver_body, spin));
        switch (stage) {
        case BODIES_ACCELERATE:
            accelerate_bodies(&at, &timing);
            break;
        case BODIES_MOVE:
            move_bodies(&at, &timing);
            break;
        case BODIES_FINISH:
            finish_bodies(&at, job->profiles, &timing);
            break;
        }
    }
}
