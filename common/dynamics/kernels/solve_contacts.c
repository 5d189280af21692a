// The solver's passes over contacts. The method is sub-stepping with soft constraints and a relaxing
// pass, as Erin Catto describes it in "Solver2D".
#include "common/dynamics/kernels/constraint.h"

// Several points of one manifold must agree before a flat landing bounces straight.
enum {
    BOUNCE_ITERATIONS = 8
};

// The two bodies' velocities while a batch works on them.
typedef struct {
    lane_quad velocity_a, velocity_b; // with the inverse masses
    lane_quad spin_a, spin_b;
} motion;

LANE_INLINE motion load_motion(const constraint *c) {
    return (motion){lane_gather(c->a, offsetof(solver_body, velocity)),
                    lane_gather(c->b, offsetof(solver_body, velocity)),
                    lane_gather(c->a, offsetof(solver_body, spin)),
                    lane_gather(c->b, offsetof(solver_body, spin))};
}

// A fixed body may be in several batches at once, so it is never written.
LANE_INLINE void store_motion(const constraint *c, const motion *m, bool fixed) {
    lane_scatter(c->a, offsetof(solver_body, velocity), m->velocity_a);
    lane_scatter(c->a, offsetof(solver_body, spin), m->spin_a);
    if (!fixed) {
        lane_scatter(c->b, offsetof(solver_body, velocity), m->velocity_b);
        lane_scatter(c->b, offsetof(solver_body, spin), m->spin_b);
    }
}

LANE_INLINE void push_apart(motion *m, lane_vec3 impulse) {
    m->velocity_a.v = lv_sub_scaled(m->velocity_a.v, impulse, m->velocity_a.w);
    m->velocity_b.v = lv_add_scaled(m->velocity_b.v, impulse, m->velocity_b.w);
}

LANE_INLINE void twist(motion *m, lane_vec3 response_a, lane_vec3 response_b, lane_f impulse) {
    m->spin_a.v = lv_sub_scaled(m->spin_a.v, response_a, impulse);
    m->spin_b.v = lv_add_scaled(m->spin_b.v, response_b, impulse);
}

LANE_INLINE void apply_tangents(const constraint *c, motion *m, lane_f first, lane_f second) {
    push_apart(m, lv_add_scaled(lv_scale(c->tangent[0], first), c->tangent[1], second));
    twist(m, c->tangent_arms[0].response_a, c->tangent_arms[0].response_b, first);
    twist(m, c->tangent_arms[1].response_a, c->tangent_arms[1].response_b, second);
}

LANE_INLINE void warm_start(const constraint *c, motion *m, uint32_t points) {
    lane_f total = lane_all(0);
    for (uint32_t i = 0; i < points; i++) {
        twist(m, c->points[i].arms.response_a, c->points[i].arms.response_b, c->points[i].impulse);
        total += c->points[i].impulse;
    }
    push_apart(m, lv_scale(c->normal, total));
    apply_tangents(c, m, c->tangent_impulse[0], c->tangent_impulse[1]);
    if (points > 1) {
        twist(m, c->twist_response_a, c->twist_response_b, c->twist_impulse);
    }
}

// From the bodies' displacements, which depend on nothing but relative motion.
LANE_INLINE void update_separations(constraint *c, uint32_t points) {
    lane_vec3 moved = lv_sub(lane_gather(c->b, offsetof(solver_body, moved)).v,
                             lane_gather(c->a, offsetof(solver_body, moved)).v);
    lane_vec3 turned_a = lane_gather(c->a, offsetof(solver_body, turned)).v;
    lane_vec3 turned_b = lane_gather(c->b, offsetof(solver_body, turned)).v;
    lane_f apart = lv_dot(moved, c->normal);
    for (uint32_t i = 0; i < points; i++) {
        constraint_point *point = &c->points[i];
        point->separation = point->first_separation + apart + lever_speed(&point->arms, turned_a, turned_b);
    }
}

// A point that is still apart may close its gap and no more. One that overlaps is pushed out by a
// spring when there is `soft`, and only held when there is not.
LANE_INLINE void solve_points(constraint *c, motion *m, uint32_t points, float substeps_per_second,
                              const softness *soft) {
    const lane_f zero = lane_all(0);
    lane_f inverse_masses = m->velocity_a.w + m->velocity_b.w;
    lane_f parting = lv_dot(lv_sub(m->velocity_b.v, m->velocity_a.v), c->normal);
    lane_f total = zero;
    for (uint32_t i = 0; i < points; i++) {
        constraint_point *point = &c->points[i];
        lane_f allowed = lane_max(point->separation, zero) * substeps_per_second;
        lane_f mass = point->mass;
        lane_f kept = point->impulse;
        if (soft) {
            lane_u apart = LANE_MASK(point->separation > 0);
            allowed = lane_select(apart, allowed,
                                  lane_max(point->separation * soft->bias_rate, lane_all(-PUSH_OUT_SPEED)));
            mass = lane_select(apart, mass, mass * soft->mass_scale);
            kept = lane_select(apart, kept, kept - kept * soft->impulse_scale);
        }
        lane_f speed = (parting + allowed) + lever_speed(&point->arms, m->spin_a.v, m->spin_b.v);
        lane_f impulse = lane_max(kept - mass * speed, zero);
        lane_f change = impulse - point->impulse;
        point->impulse = impulse;
        if (!soft) {
            point->tick_impulse += impulse;
        }
        twist(m, point->arms.response_a, point->arms.response_b, change);
        parting += change * inverse_masses;
        total += change;
    }
    push_apart(m, lv_scale(c->normal, total));
}

LANE_INLINE void solve_friction(constraint *c, motion *m, uint32_t points) {
    lane_f load = c->points[0].impulse;
    if (points > 1) {
        lane_f twist_load = load * c->points[0].twist_arm;
        for (uint32_t i = 1; i < points; i++) {
            load += c->points[i].impulse;
            twist_load += c->points[i].impulse * c->points[i].twist_arm;
        }
        lane_f most = twist_load * c->friction;
        lane_f wanted =
            c->twist_impulse - c->twist_mass * lv_dot(lv_sub(m->spin_b.v, m->spin_a.v), c->normal);
        lane_f impulse = lane_min(lane_max(wanted, -most), most);
        twist(m, c->twist_response_a, c->twist_response_b, impulse - c->twist_impulse);
        c->twist_impulse = impulse;
    }
    lane_vec3 sliding = lv_sub(m->velocity_b.v, m->velocity_a.v);
    lane_f first = c->tangent_impulse[0] -
                   c->tangent_mass * (lv_dot(sliding, c->tangent[0]) +
                                      lever_speed(&c->tangent_arms[0], m->spin_a.v, m->spin_b.v));
    lane_f second = c->tangent_impulse[1] -
                    c->tangent_mass * (lv_dot(sliding, c->tangent[1]) +
                                       lever_speed(&c->tangent_arms[1], m->spin_a.v, m->spin_b.v));
    lane_f scale =
        lane_min(load * c->friction / lane_sqrt(first * first + second * second + 1e-30f), lane_all(1));
    first *= scale;
    second *= scale;
    apply_tangents(c, m, first - c->tangent_impulse[0], second - c->tangent_impulse[1]);
    c->tangent_impulse[0] = first;
    c->tangent_impulse[1] = second;
}

// The speed of impact is that of the tick's start, with what gravity added over the gap.
LANE_INLINE void bounce(constraint *c, motion *m, uint32_t points, float least_speed) {
    const lane_f zero = lane_all(0);
    lane_f rebound[MANIFOLD_MAX_POINTS];
    lane_u hit[MANIFOLD_MAX_POINTS];
    lane_u any = lane_all_u(0);
    for (uint32_t i = 0; i < points; i++) {
        const constraint_point *point = &c->points[i];
        lane_f closing = lane_max(point->closing_speed, zero);
        lane_f squared = closing * closing +
                         2.0f * c->closing_acceleration * (point->first_separation - point->separation);
        rebound[i] = c->restitution * lane_sqrt(lane_max(squared, zero));
        hit[i] = LANE_MASK(squared > least_speed * least_speed) & LANE_MASK(c->restitution > 0);
        any |= hit[i] & LANE_MASK(point->tick_impulse > 0);
    }
    for (int iteration = 0; iteration < (points > 1 ? BOUNCE_ITERATIONS : 1) && lane_mask_bits(any);
         iteration++) {
        for (uint32_t i = 0; i < points; i++) {
            constraint_point *point = &c->points[i];
            lane_u bounces =
                any & hit[i] &
                (LANE_MASK(point->tick_impulse > 0) | LANE_MASK(point->separation < CONTACT_SLOP_METRES));
            lane_f speed = lv_dot(lv_sub(m->velocity_b.v, m->velocity_a.v), c->normal) +
                           lever_speed(&point->arms, m->spin_a.v, m->spin_b.v);
            lane_f change = lane_select(
                bounces, lane_max(point->mass * (rebound[i] - speed), -point->tick_impulse), zero);
            point->tick_impulse += change;
            point->impulse = lane_select(bounces, zero, point->impulse);
            push_apart(m, lv_scale(c->normal, change));
            twist(m, point->arms.response_a, point->arms.response_b, change);
        }
    }
}

// How far the manifold may have moved from the truth during this tick.
LANE_INLINE lane_f drift_of(const constraint *c) {
    lane_vec3 moved = lv_sub(lane_gather(c->b, offsetof(solver_body, moved)).v,
                             lane_gather(c->a, offsetof(solver_body, moved)).v);
    return lv_length(moved) + MANIFOLD_AGEING_METRES +
           lv_length(lane_gather(c->a, offsetof(solver_body, turned)).v) *
               lane_gather(c->a, offsetof(solver_body, spin)).w +
           lv_length(lane_gather(c->b, offsetof(solver_body, turned)).v) *
               lane_gather(c->b, offsetof(solver_body, spin)).w;
}

// Adding zero turns -0 into 0, whose sign could otherwise follow what else was in the batch.
LANE_INLINE void scatter_state(void *const data[LANES], size_t offset, lane_f x, lane_f y, lane_f z,
                               lane_f w) {
    lane_scatter(data, offset, (lane_quad){{x + 0.0f, y + 0.0f, z + 0.0f}, w + 0.0f});
}

LANE_INLINE void store_constraint(const solver_job *job, const contact_batch *batch, const constraint *c,
                                  uint32_t points) {
    const lane_f zero = lane_all(0);
    void *data[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        data[lane] = contact_in_lane(job, batch, lane)->data;
    }
    lane_f separations[MANIFOLD_MAX_POINTS] = {zero, zero, zero, zero};
    lane_f impulses[MANIFOLD_MAX_POINTS] = {zero, zero, zero, zero};
    lane_f tick_impulse = zero;
    lane_f least = c->points[0].separation;
    for (uint32_t i = 0; i < points; i++) {
        separations[i] = c->points[i].separation;
        impulses[i] = c->points[i].impulse;
        tick_impulse += c->points[i].tick_impulse;
        least = lane_min(least, separations[i]);
    }
    lane_vec3 friction =
        lv_add_scaled(lv_scale(c->tangent[0], c->tangent_impulse[0]), c->tangent[1], c->tangent_impulse[1]);
    lane_f drift = lane_gather(data, offsetof(contact_data, tick_impulse)).v.y + drift_of(c);
    scatter_state(data, offsetof(contact_data, friction_impulse), friction.x, friction.y, friction.z,
                  points > 1 ? c->twist_impulse : zero);
    scatter_state(data, offsetof(contact_data, separation), separations[0], separations[1], separations[2],
                  separations[3]);
    scatter_state(data, offsetof(contact_data, impulse), impulses[0], impulses[1], impulses[2], impulses[3]);
    scatter_state(data, offsetof(contact_data, tick_impulse), tick_impulse, drift, least, zero);

    // A touch ends further out than it begins, so that a resting body's events do not flicker.
    uint32_t begins =
        lane_mask_bits(LANE_MASK(tick_impulse > 0) | LANE_MASK(least < 0.1f * CONTACT_SLOP_METRES));
    uint32_t lasts = lane_mask_bits(LANE_MASK(least < 2 * CONTACT_SLOP_METRES));
    for (uint32_t lane = 0; lane < batch->count; lane++) {
        contact *touch = contact_in_lane(job, batch, lane);
        uint32_t touching = (begins | (touch->flags & CONTACT_TOUCHING ? lasts : 0)) >> lane & 1;
        touch->flags = (uint8_t)((touch->flags & ~(uint32_t)CONTACT_TOUCHING) | touching * CONTACT_TOUCHING);
    }
}

LANE_INLINE void run_batch(const solver_job *job, contact_stage stage, const contact_batch *batch,
                           uint32_t points) {
    constraint *c = (constraint *)(job->constraints + batch->offset_bytes);
    if (stage == CONTACTS_PREPARE) {
        prepare_constraint(job, batch, c, points);
        return;
    }
    if (stage == CONTACTS_STORE) {
        store_constraint(job, batch, c, points);
        return;
    }
    if (stage == CONTACTS_BOUNCE && !lane_mask_bits(LANE_MASK(c->restitution > 0))) {
        return;
    }
    if (stage == CONTACTS_RELAX) {
        update_separations(c, points);
    }
    motion m = load_motion(c);
    if (stage == CONTACTS_WARM_START) {
        warm_start(c, &m, points);
    } else if (stage == CONTACTS_BOUNCE) {
        bounce(c, &m, points, job->timing.bounce_speed);
    } else {
        solve_points(c, &m, points, 1 / job->timing.substep_seconds,
                     stage == CONTACTS_PUSH ? &job->soft[batch->fixed] : NULL);
        solve_friction(c, &m, points);
    }
    store_motion(c, &m, batch->fixed);
}

// Most contacts have one point, and get code of their own.
LANE_INLINE void run_batches(const solver_job *job, contact_stage stage, size_t first_batch,
                             size_t end_batch) {
    for (const contact_batch *batch = &job->batches[first_batch]; batch < &job->batches[end_batch]; batch++) {
        if (batch->points == 1) {
            run_batch(job, stage, batch, 1);
        } else if (batch->points > 1 && batch->points <= MANIFOLD_MAX_POINTS) {
            run_batch(job, stage, batch, batch->points);
        }
    }
}

void LANE_NAME(run_contacts)(const solver_job *job, contact_stage stage, size_t first_batch,
                             size_t end_batch) {
    const solver_job own = *job; // so that stores to bodies cannot be taken to change it
    if (stage == CONTACTS_PUSH) {
        run_batches(&own, CONTACTS_PUSH, first_batch, end_batch);
    } else if (stage == CONTACTS_RELAX) {
        run_batches(&own, CONTACTS_RELAX, first_batch, end_batch);
    } else {
        run_batches(&own, stage, first_batch, end_batch);
    }
}

size_t LANE_NAME(constraint_bytes)(uint32_t points) {
    const size_t alignment = _Alignof(constraint);
    return (sizeof(constraint) + points * sizeof(constraint_point) + alignment - 1) / alignment * alignment;
}
