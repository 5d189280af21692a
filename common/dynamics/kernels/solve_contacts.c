// The solver's passes over contacts. The method is sub-stepping with soft constraints and a relaxing
// pass, as Erin Catto describes it in "Solver2D" and uses it in Box2D. Friction follows his Box3D: one slide
// and one twist for a whole manifold, the twist limited by each point's load times its distance from the
// middle.
#include "common/dynamics/kernels/constraint.h"

enum {
    PREFETCH_BATCHES = 3
};

LANE_INLINE void store_side(const side *body) {
    lane_scatter(body->records, offsetof(solver_body, velocity), body->velocity);
    lane_scatter(body->records, offsetof(solver_body, spin), body->spin);
}

LANE_INLINE void push_apart(side *a, side *b, lane_vec3 impulse) {
    a->velocity.v = lv_sub_scaled(a->velocity.v, impulse, a->velocity.w);
    b->velocity.v = lv_add_scaled(b->velocity.v, impulse, b->velocity.w);
}

LANE_INLINE void twist(side *a, side *b, const lever *arms, lane_f impulse) {
    a->spin.v = lv_sub_scaled(a->spin.v, response(a, arms->a), impulse);
    b->spin.v = lv_add_scaled(b->spin.v, response(b, arms->b), impulse);
}

// Applies an impulse at a point, and with it a twist about the normal if the manifold has a patch.
LANE_INLINE void apply_at(const constraint *c, side *a, side *b, lane_vec3 from_a, lane_vec3 impulse,
                          const lane_f *twist_impulse) {
    lever arms = lever_of(c, from_a, impulse);
    if (twist_impulse) {
        arms = (lever){lv_add_scaled(arms.a, c->normal, *twist_impulse),
                       lv_add_scaled(arms.b, c->normal, *twist_impulse)};
    }
    push_apart(a, b, impulse);
    a->spin.v = lv_sub(a->spin.v, response(a, arms.a));
    b->spin.v = lv_add(b->spin.v, response(b, arms.b));
}

LANE_INLINE void warm_start(constraint *c, side *a, side *b, uint32_t points) {
    for (uint32_t i = 0; i < points; i++) {
        apply_at(c, a, b, c->points[i].from_a, lv_scale(c->normal, c->points[i].impulse), NULL);
    }
    apply_at(c, a, b, friction_point(c, points), c->friction_impulse,
             points > 1 ? &patch_of(c, points)->twist_impulse : NULL);
}

// How far the two bodies have gone since the tick began.
typedef struct {
    lane_vec3 apart;
    lane_quad turned_a, turned_b; // with their core radii
} displacement;

LANE_INLINE displacement load_displacement(const solver_job *job, const constraint *c) {
    void *a[LANES];
    void *b[LANES];
    records_at(job->moves, sizeof(solver_move), c->a, a);
    records_at(job->moves, sizeof(solver_move), c->b, b);
    return (displacement){lv_sub(lane_gather(b, offsetof(solver_move, moved)).v,
                                 lane_gather(a, offsetof(solver_move, moved)).v),
                          lane_gather(a, offsetof(solver_move, turned)),
                          lane_gather(b, offsetof(solver_move, turned))};
}

LANE_INLINE lane_f separation_after(const constraint *c, const constraint_point *point, const lever *arms,
                                    const displacement *gone) {
    return point->first_separation + lv_dot(gone->apart, c->normal) +
           lever_speed(arms, gone->turned_a.v, gone->turned_b.v);
}

// What a pass asks of one point.
typedef struct {
    lever arms;
    lane_f allowed; // the speed at which it may close; negative to push it out
    lane_f mass, keep;
} point_goal;

// A point that is still apart may close its gap and no more. One that overlaps is pushed out by the
// spring `soft` before the bodies move; afterwards, when `gone` says how far they went, it is only held.
LANE_INLINE point_goal goal_of(const constraint *c, constraint_point *point, float substeps_per_second,
                               const softness *soft, const displacement *gone) {
    point_goal goal = {lever_of(c, point->from_a, c->normal), .mass = point->mass, .keep = lane_all(1)};
    if (gone) {
        point->separation = separation_after(c, point, &goal.arms, gone);
    }
    goal.allowed = lane_max(point->separation, lane_all(0)) * substeps_per_second;
    if (!gone) {
        lane_u clear = LANE_MASK(point->separation > 0);
        goal.allowed = lane_select(clear, goal.allowed,
                                   lane_max(point->separation * soft->bias_rate, lane_all(-PUSH_OUT_SPEED)));
        goal.mass = lane_select(clear, goal.mass, goal.mass * soft->mass_scale);
        goal.keep = lane_select(clear, goal.keep, lane_all(1 - soft->impulse_scale));
    }
    return goal;
}

// Stopping a point that is about to bounce would take away the speed that it should bounce with. So it may
// close a little more than its gap, which covers what its bounce was foreseen without, and it is not held
// unless it has been pushed.
LANE_INLINE void leave_to_bounce(const constraint *c, const constraint_point *point,
                                 float substeps_per_second, bool relaxing, point_goal *goal) {
    if (relaxing) {
        goal->mass = lane_select(c->bouncy & LANE_MASK(point->impulse == 0), lane_all(0), goal->mass);
    } else {
        goal->allowed = lane_select(c->bouncy & LANE_MASK(point->separation > 0),
                                    goal->allowed + BOUNCE_TOUCH_METRES * substeps_per_second, goal->allowed);
    }
}

// The points of a manifold are swept again while they still disagree, or a flat landing would tip
// towards whichever came first. A pass that will be repeated leaves that to the next. A lane that has settled
// stays as it is, whatever the others do.
LANE_INLINE void solve_points(constraint *c, side *a, side *b, uint32_t points, float substeps_per_second,
                              const softness *soft, const displacement *gone, bool repeating) {
    const lane_f zero = lane_all(0);
    point_goal goals[MANIFOLD_MAX_POINTS];
#pragma GCC unroll 4
    for (uint32_t i = 0; i < points; i++) {
        goals[i] = goal_of(c, &c->points[i], substeps_per_second, soft, gone);
        if (lane_mask_bits(c->bouncy)) {
            leave_to_bounce(c, &c->points[i], substeps_per_second, gone != NULL, &goals[i]);
        }
    }
    lane_f inverse_masses = a->velocity.w + b->velocity.w;
    lane_f parting = lv_dot(lv_sub(b->velocity.v, a->velocity.v), c->normal);
    lane_f total = zero;
    lane_u unsettled = lane_all_u(UINT32_MAX);
    for (int sweep = 0;
         sweep < (points > 1 && !repeating ? MANIFOLD_SWEEPS_MAX : 1) && lane_mask_bits(unsettled); sweep++) {
        lane_u moved = lane_all_u(0);
#pragma GCC unroll 4
        for (uint32_t i = 0; i < points; i++) {
            constraint_point *point = &c->points[i];
            lane_f speed = (parting + goals[i].allowed) + lever_speed(&goals[i].arms, a->spin.v, b->spin.v);
            lane_f impulse = lane_max(point->impulse * goals[i].keep - goals[i].mass * speed, zero);
            impulse = points > 1 ? lane_select(unsettled, impulse, point->impulse) : impulse;
            lane_f change = impulse - point->impulse;
            point->impulse = impulse;
            twist(a, b, &goals[i].arms, change);
            parting += change * inverse_masses;
            total += change;
            moved |= LANE_MASK(lane_abs(change) > point->mass * MANIFOLD_SETTLED_SPEED);
        }
        unsettled = moved;
    }
    push_apart(a, b, lv_scale(c->normal, total));
}

// Returns the load on the manifold.
LANE_INLINE lane_f solve_twist(constraint *c, side *a, side *b, uint32_t points) {
    constraint_patch *patch = patch_of(c, points);
    lane_f load = lane_all(0);
    lane_f twist_load = load;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < points; i++) {
        load += c->points[i].impulse;
        twist_load += c->points[i].impulse * patch->twist_arm[i];
    }
    lane_f most = twist_load * c->friction;
    lane_f wanted =
        patch->twist_impulse - patch->twist_mass * lv_dot(lv_sub(b->spin.v, a->spin.v), c->normal);
    lane_f impulse = lane_min(lane_max(wanted, -most), most);
    twist(a, b, &(lever){c->normal, c->normal}, impulse - patch->twist_impulse);
    patch->twist_impulse = impulse;
    return load;
}

LANE_INLINE void solve_rolling(constraint *c, side *a, side *b, uint32_t points) {
    if (!any_rolling(&c->rolling)) {
        return;
    }
    lane_f load = c->points[0].impulse;
#pragma GCC unroll 4
    for (uint32_t i = 1; i < points; i++) {
        load += c->points[i].impulse;
    }
    lane_vec3 impulse = resist_rolling(&c->rolling, c->normal, lv_sub(b->spin.v, a->spin.v), load);
    a->spin.v = lv_sub(a->spin.v, response(a, impulse));
    b->spin.v = lv_add(b->spin.v, response(b, impulse));
}

LANE_INLINE void solve_friction(constraint *c, side *a, side *b, uint32_t points) {
    lane_f load = points > 1 ? solve_twist(c, a, b, points) : c->points[0].impulse;
    lane_vec3 from_a = friction_point(c, points);
    lane_vec3 velocity =
        lv_add(lv_sub(b->velocity.v, a->velocity.v),
               lv_sub(lv_cross(b->spin.v, lv_sub(from_a, c->offset)), lv_cross(a->spin.v, from_a)));
    lane_vec3 sliding = lv_sub_scaled(velocity, c->normal, lv_dot(velocity, c->normal));
    lane_vec3 impulse = lv_sub_scaled(c->friction_impulse, sliding, c->slide_mass);
    impulse = lv_scale(
        impulse, lane_min(load * c->friction / lane_sqrt(lv_dot(impulse, impulse) + 1e-30f), lane_all(1)));
    apply_at(c, a, b, from_a, lv_sub(impulse, c->friction_impulse), NULL);
    c->friction_impulse = impulse;
}

// Returns a bit for each lane that may bounce in the coming sub-step.
LANE_INLINE uint32_t find_closing(const solver_job *job, const constraint *c, uint32_t points) {
    side a;
    side b;
    load_side(job, c->a, &a);
    load_side(job, c->b, &b);
    lane_f linear = lv_dot(lv_sub(a.velocity.v, b.velocity.v), c->normal);
    lane_f least = job->timing.bounce_speed +
                   BOUNCE_PRESSED_SECONDS * lane_abs(lv_dot(lv_all(job->timing.gravity), c->normal));
    lane_u any = lane_all_u(0);
    for (uint32_t i = 0; i < points; i++) {
        lever arms = lever_of(c, c->points[i].from_a, c->normal);
        lane_f closing = linear - lever_speed(&arms, a.spin.v, b.spin.v);
        // Twice the distance, to allow for gravity.
        any |= LANE_MASK(closing > least) &
               LANE_MASK(c->points[i].separation < closing * (2 * job->timing.substep_seconds));
    }
    return lane_mask_bits(any & c->bouncy);
}

LANE_INLINE lane_u just_bounced(const solver_job *job, const uint32_t indices[LANES]) {
    void *records[LANES];
    records_at(job->bodies, sizeof(solver_body), indices, records);
    return LANE_MASK(lane_bits(lane_gather(records, offsetof(solver_body, inverse_inertia_diagonal)).w) ==
                     job->substep + 1);
}

// A bounce changes its bodies' displacements, and so the separations of all their contacts.
LANE_INLINE void follow_bounces(const solver_job *job, constraint *c, uint32_t points) {
    lane_u bounced = just_bounced(job, c->a) | just_bounced(job, c->b);
    if (!lane_mask_bits(bounced)) {
        return;
    }
    displacement gone = load_displacement(job, c);
    for (uint32_t i = 0; i < points; i++) {
        constraint_point *point = &c->points[i];
        lever arms = lever_of(c, point->from_a, c->normal);
        point->separation = lane_select(bounced, separation_after(c, point, &arms, &gone), point->separation);
    }
}

// Adding zero turns -0 into 0, whose sign could otherwise follow what else was in the batch.
LANE_INLINE void scatter_state(void *const data[LANES], size_t offset, lane_vec3 v, lane_f w) {
    lane_scatter(data, offset, (lane_quad){lv_add(v, lv_zero()), w + 0.0f});
}

LANE_INLINE void store_heads(const solver_job *job, const contact_batch *batch, const constraint *c,
                             lane_f tick_impulse, lane_f least) {
    displacement gone = load_displacement(job, c);
    float drifts[LANES];
    float impulses[LANES];
    // Bodies that end further apart need not be a near pair, so whether they are must not decide a reuse.
    lane_f ageing = lane_select(LANE_MASK(least > MANIFOLD_KEPT_GAP_METRES), lane_all(CONTACT_STALE_METRES),
                                lane_all(MANIFOLD_AGEING_METRES));
    lane_store(drifts, lv_length(gone.apart) + ageing + lv_length(gone.turned_a.v) * gone.turned_a.w +
                           lv_length(gone.turned_b.v) * gone.turned_b.w);
    lane_store(impulses, tick_impulse);
    // A touch ends further out than it begins, so that a resting body's events do not flicker.
    lane_f slop = contact_slop(c);
    uint32_t begins = lane_mask_bits(LANE_MASK(tick_impulse > 0) | LANE_MASK(least < 0.1f * slop));
    uint32_t lasts = lane_mask_bits(LANE_MASK(least < 2.0f * slop));
    for (uint32_t lane = 0; lane < batch->count; lane++) {
        contact *touch = contact_in_lane(job, batch, lane);
        uint32_t touching = (begins | (touch->flags & CONTACT_TOUCHING ? lasts : 0)) >> lane & 1;
        touch->flags = (uint8_t)((touch->flags & ~(uint32_t)CONTACT_TOUCHING) | touching * CONTACT_TOUCHING);
        touch->drift_metres += drifts[lane];
        touch->tick_impulse = impulses[lane];
    }
}

LANE_INLINE void store_constraint(const solver_job *job, const contact_batch *batch, constraint *c,
                                  uint32_t points) {
    const lane_f zero = lane_all(0);
    void *data[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        data[lane] = contact_in_lane(job, batch, lane)->data;
    }
    lane_f impulses[MANIFOLD_MAX_POINTS] = {zero, zero, zero, zero};
    lane_f tick_impulse = zero;
    lane_f least = c->points[0].separation;
    for (uint32_t i = 0; i < points; i++) {
        const constraint_point *point = &c->points[i];
        scatter_state(data, offsetof(contact_data, points) + i * sizeof(contact_point), point->from_a,
                      point->separation);
        impulses[i] = point->impulse;
        tick_impulse += point->tick_impulse;
        least = lane_min(least, point->separation);
    }
    scatter_state(data, offsetof(contact_data, friction_impulse), c->friction_impulse,
                  points > 1 ? patch_of(c, points)->twist_impulse : zero);
    scatter_state(data, offsetof(contact_data, impulse), (lane_vec3){impulses[0], impulses[1], impulses[2]},
                  impulses[3]);
    store_heads(job, batch, c, tick_impulse, least);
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
    if (stage == CONTACTS_FIND_CLOSING) {
        job->closing_lanes[batch - job->batches] =
            lane_mask_bits(c->bouncy) ? find_closing(job, c, points) : 0;
        return;
    }
    if (stage == CONTACTS_FOLLOW_BOUNCES) {
        follow_bounces(job, c, points);
        return;
    }
    side a;
    side b;
    load_side(job, c->a, &a);
    load_side(job, c->b, &b);
    float substeps_per_second = 1 / job->timing.substep_seconds;
    if (stage == CONTACTS_WARM_START) {
        warm_start(c, &a, &b, points);
    } else if (stage == CONTACTS_PUSH) {
        solve_points(c, &a, &b, points, substeps_per_second, &job->soft[batch->burdened][batch->fixed], NULL,
                     job->repeating);
        if (!job->repeating) {
            solve_rolling(c, &a, &b, points);
        }
        solve_friction(c, &a, &b, points);
    } else {
        displacement gone = load_displacement(job, c);
        solve_points(c, &a, &b, points, substeps_per_second, NULL, &gone, job->repeating);
        for (uint32_t i = 0; i < points && !job->repeating; i++) {
            c->points[i].tick_impulse += c->points[i].impulse;
        }
        solve_friction(c, &a, &b, points);
        if (!job->repeating) {
            turn_offset(c, &b, job->timing.substep_seconds);
        }
    }
    store_side(&a);
    // A fixed body may be in several batches at once, so it is never written.
    if (!batch->fixed) {
        store_side(&b);
    }
}

// Contacts are in order of pair, not of batch, so the passes that touch them fetch them ahead.
LANE_INLINE void prefetch_contacts(const solver_job *job, const contact_batch *batch,
                                   const contact_batch *end) {
    for (uint32_t lane = 0; lane < LANES && batch + 4 < end; lane++) {
        prefetch(contact_in_lane(job, batch + 4, lane));
        const char *data = (const char *)contact_in_lane(job, batch + 2, lane)->data;
        prefetch_to_write(data);
        prefetch_to_write(data + 64);
        prefetch_to_write(data + contact_data_bytes(batch->points) - 1);
    }
}

// A body that touches another thread's piece may be in that core's cache.
LANE_INLINE void prefetch_bodies(const solver_job *job, contact_stage stage, const contact_batch *batch) {
    const constraint *c = (const constraint *)(job->constraints + batch->offset_bytes);
    const uint32_t *others = batch->fixed ? c->a : c->b;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++) {
        prefetch_to_write(&job->bodies[c->a[lane]]);
        prefetch_to_write(&job->bodies[others[lane]]);
        if (stage == CONTACTS_RELAX) {
            prefetch(&job->moves[c->a[lane]]);
            prefetch(&job->moves[others[lane]]);
        }
    }
}

// Most contacts have one point, and get code of their own. In the two passes that run most, so does each
// other number of points.
LANE_INLINE void run_batches(const solver_job *job, contact_stage stage, size_t first_batch,
                             size_t end_batch) {
    const contact_batch *end = &job->batches[end_batch];
    const contact_batch *fetched = &job->batches[first_batch];
    for (const contact_batch *batch = fetched; batch < end; batch++) {
        if (stage == CONTACTS_PREPARE || stage == CONTACTS_STORE) {
            prefetch_contacts(job, batch, end);
        } else if (job->shared && stage != CONTACTS_FIND_CLOSING && stage != CONTACTS_FOLLOW_BOUNCES) {
            for (; fetched < end && fetched - batch <= PREFETCH_BATCHES; fetched++) {
                prefetch_bodies(job, stage, fetched);
            }
        }
        bool hot = stage == CONTACTS_PUSH || stage == CONTACTS_RELAX;
        if (batch->points == 1) {
            run_batch(job, stage, batch, 1);
        } else if (hot && batch->points == 2) {
            run_batch(job, stage, batch, 2);
        } else if (hot && batch->points == MANIFOLD_MAX_POINTS) {
            run_batch(job, stage, batch, MANIFOLD_MAX_POINTS);
        } else if (batch->points > 1 && batch->points <= MANIFOLD_MAX_POINTS) {
            run_batch(job, stage, batch, hot ? 3 : batch->points);
        }
    }
}

// One function a stage, so that each is compiled for that stage alone.
#define STAGE_FUNCTION(name, stage)                                                                          \
    static void name(const solver_job *job, size_t first_batch, size_t end_batch) {                          \
        const solver_job own = *job; /* so that stores to bodies cannot be taken to change it */             \
        run_batches(&own, stage, first_batch, end_batch);                                                    \
    }

STAGE_FUNCTION(prepare_batches, CONTACTS_PREPARE)
STAGE_FUNCTION(warm_start_batches, CONTACTS_WARM_START)
STAGE_FUNCTION(push_batches, CONTACTS_PUSH)
STAGE_FUNCTION(relax_batches, CONTACTS_RELAX)
STAGE_FUNCTION(find_closing_batches, CONTACTS_FIND_CLOSING)
STAGE_FUNCTION(follow_bounces_batches, CONTACTS_FOLLOW_BOUNCES)
STAGE_FUNCTION(store_batches, CONTACTS_STORE)

void LANE_NAME(run_contacts)(const solver_job *job, contact_stage stage, size_t first_batch,
                             size_t end_batch) {
    static void (*const stages[])(const solver_job *, size_t, size_t) = {
        [CONTACTS_PREPARE] = prepare_batches,
        [CONTACTS_WARM_START] = warm_start_batches,
        [CONTACTS_PUSH] = push_batches,
        [CONTACTS_RELAX] = relax_batches,
        [CONTACTS_FIND_CLOSING] = find_closing_batches,
        [CONTACTS_FOLLOW_BOUNCES] = follow_bounces_batches,
        [CONTACTS_STORE] = store_batches,
    };
    stages[stage](job, first_batch, end_batch);
}

size_t LANE_NAME(constraint_bytes)(uint32_t points) {
    return sizeof(constraint) + points * sizeof(constraint_point) +
           (points > 1 ? sizeof(constraint_patch) : 0);
}
