// The solver's passes over bodies.
#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/tumble.h"

#define LEAST_CLIMB_SPEED 0.1f // m/s; a slower body that paid for its lift would only sink again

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
    lane_scatter(
        at->bodies, offsetof(solver_body, spin),
        (lane_quad){lv_add(free_spin.v, twisted), at->spin.w + lv_dot(pushed, lv_all(timing->gravity))});
}

// The rate at which the world's gravity works on a unit mass, at the velocity that contacts have added.
LANE_INLINE lane_f contact_power(const body_lanes *at, const step_timing *timing) {
    lane_vec3 free_velocity = lane_gather(at->extras, offsetof(solver_extra, free_velocity)).v;
    return lv_dot(lv_sub(at->velocity.v, free_velocity), lv_all(timing->gravity));
}

LANE_INLINE void move_bodies(const body_lanes *at, const step_timing *timing) {
    lane_f seconds = lane_all(timing->substep_seconds);
    lane_quad moved = lane_gather(at->moves, offsetof(solver_move, moved));
    lane_quad turned = lane_gather(at->moves, offsetof(solver_move, turned));
    moved.v = lv_add_scaled(moved.v, limit_length(at->velocity.v, BODY_MAX_SPEED), seconds);
    turned.v = lv_add_scaled(turned.v, limit_length(at->spin.v, BODY_MAX_SPIN), seconds);
    moved.w += contact_power(at, timing);
    lane_scatter(at->moves, offsetof(solver_move, moved), moved);
    lane_scatter(at->moves, offsetof(solver_move, turned), turned);
}

// The solver takes each point of a body to move in a straight line, over flat ground. One that really swings
// in an arc, or crosses a hollow, ends the tick a little inside its support, and pushing it out lifts the
// body at no cost. A top on ice, or a puck in a valley, would gain that energy on every tick. So the body
// pays for the lift from its spin and from its climb or descent, up to the most that each can account for.
// One that was merely placed inside something pays nothing.
//
// The lift is the move that the relaxing passes left no velocity for: `pushed_power` and `relaxed_power` are
// the sums of contact_power before and after them. Returns the energy that it gave to a unit mass.
LANE_INLINE lane_f energy_of_lift(const body_lanes *at, lane_vec3 gravity, const step_timing *timing) {
    lane_f power =
        at->spin.w + contact_power(at, timing) - lane_gather(at->moves, offsetof(solver_move, moved)).w;
    lane_f gravity_scale =
        lv_dot(gravity, lv_all(timing->gravity)) / (vec3_dot(timing->gravity, timing->gravity) + 1e-30f);
    return power * gravity_scale * timing->substep_seconds;
}

// Only the vertical part changes, so that what slides on level ground keeps its speed.
LANE_INLINE lane_vec3 pay_from_climb(lane_vec3 velocity, lane_f owed, lane_vec3 gravity,
                                     const step_timing *timing) {
    lane_f power = lv_dot(velocity, gravity);
    lane_f gravity_squared = lv_dot(gravity, gravity) + 1e-30f;
    lane_f speed_squared = power * power / gravity_squared;
    lane_u pays = LANE_MASK(owed > 0) & LANE_MASK(speed_squared > LEAST_CLIMB_SPEED * LEAST_CLIMB_SPEED);
    if (!lane_mask_bits(pays)) {
        return velocity;
    }
    owed = lane_min(owed, lane_abs(power) * timing->tick_seconds);
    lane_f kept = lane_sqrt(lane_max(speed_squared - 2.0f * owed, lane_all(0)) / (speed_squared + 1e-30f));
    return lv_select(pays, lv_add_scaled(velocity, gravity, (kept - 1.0f) * power / gravity_squared),
                     velocity);
}

// Returns the share of its spin that the body keeps, and takes what that pays from `owed`.
LANE_INLINE lane_f pay_from_spin(const body_lanes *at, attitude from, lane_f core_radius, lane_f *owed,
                                 lane_quad gravity, body_profile *profiles, const step_timing *timing) {
    const lane_f one = lane_all(1);
    lane_f arc_metres =
        lv_dot(from.spin, from.spin) * core_radius * (0.5f * timing->tick_seconds * timing->tick_seconds);
    lane_u pays = LANE_MASK(arc_metres > LATTICE_METRES) & LANE_MASK(*owed > 0);
    if (!lane_mask_bits(pays)) {
        return one;
    }
    lane_vec3 moments = load_moments(profiles, lane_bits(gravity.w)).v;
    lane_vec3 inverse = lane_gather(at->bodies, offsetof(solver_body, inverse_inertia_diagonal)).v;
    // The trace of an inverse inertia is the same along any axes, and so gives the scale of the moments.
    lane_f scale = (1.0f / moments.x + 1.0f / moments.y + 1.0f / moments.z) * at->velocity.w /
                   (inverse.x + inverse.y + inverse.z + 1e-30f);
    lane_vec3 spin = lq_rotate(lq_inverse(from.rotation), from.spin);
    lane_f energy = 0.5f * scale * lv_dot(lv_mul(moments, spin), spin);
    lane_f paid =
        lane_select(pays, lane_min(lane_min(*owed, energy), arc_metres * lv_length(gravity.v)), lane_all(0));
    *owed -= paid;
    return lane_select(pays, lane_sqrt((energy - paid) / (energy + 1e-30f)), one);
}

LANE_INLINE void finish_bodies(const body_lanes *at, body_profile *profiles, const step_timing *timing) {
    lane_quad turned = lane_gather(at->moves, offsetof(solver_move, turned));
    lane_quad gravity = lane_gather(at->extras, offsetof(solver_extra, gravity));
    attitude from = {lane_gather(at->extras, offsetof(solver_extra, rotation)),
                     limit_length(at->spin.v, BODY_MAX_SPIN)};
    lane_f owed = energy_of_lift(at, gravity.v, timing);
    from.spin = lv_scale(from.spin, pay_from_spin(at, from, turned.w, &owed, gravity, profiles, timing));
    lane_vec3 velocity = pay_from_climb(at->velocity.v, owed, gravity.v, timing);
    const attitude to = finish_turning(from, turned.v, profiles, lane_bits(gravity.w), timing);
    lane_scatter(at->extras, offsetof(solver_extra, rotation), to.rotation);
    lane_scatter(at->bodies, offsetof(solver_body, velocity),
                 (lane_quad){flush_tiny(limit_length(velocity, BODY_MAX_SPEED)), at->velocity.w});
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
