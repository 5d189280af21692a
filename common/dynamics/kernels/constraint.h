// A batch of contacts as the solver holds it during a tick, and how it is made from them.
// The solver waits for memory, not arithmetic, so whatever is quick to work out again is not stored.
// Friction acts at the middle of a manifold, as a slide and a twist, rather than at each point, as in Box3D.
#pragma once

#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/rolling.h"

typedef struct {
    lane_vec3 from_a;
    lane_f mass, impulse, separation, first_separation, tick_impulse;
} constraint_point;

// After the points come a constraint_patch, if there are several.
typedef struct {
    constraint_rolling rolling;
    uint32_t a[LANES], b[LANES];
    lane_vec3 normal, offset, friction_impulse;
    lane_f friction, slide_mass;
    lane_u turns_as_one, bouncy;
    constraint_point points[];
} constraint;

typedef struct {
    lane_vec3 middle;
    lane_f twist_mass, twist_impulse;
    lane_f twist_arm[MANIFOLD_MAX_POINTS]; // each point's distance from the middle
} constraint_patch;

LANE_INLINE constraint_patch *patch_of(constraint *c, uint32_t points) {
    return (constraint_patch *)&c->points[points];
}

// Lanes past a batch's count repeat its first contact, and so write what that one writes.
LANE_INLINE contact *contact_in_lane(const solver_job *job, const contact_batch *batch, uint32_t lane) {
    return &job->contacts[job->order[batch->first + (lane < batch->count ? lane : 0)]];
}

LANE_INLINE void records_at(void *array, size_t record_bytes, const uint32_t indices[LANES],
                            void *records[LANES]) {
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) {
        records[i] = (char *)array + indices[i] * record_bytes;
    }
}

// One body of each lane's contact, while a batch works on it.
typedef struct {
    void *records[LANES];
    lane_quad velocity; // with the inverse mass
    lane_quad spin;
    lane_vec3 inertia_diagonal, inertia_products;
} side;

LANE_INLINE void load_side(const solver_job *job, const uint32_t indices[LANES], side *body) {
    records_at(job->bodies, sizeof(solver_body), indices, body->records);
    body->velocity = lane_gather(body->records, offsetof(solver_body, velocity));
    body->spin = lane_gather(body->records, offsetof(solver_body, spin));
    body->inertia_diagonal = lane_gather(body->records, offsetof(solver_body, inverse_inertia_diagonal)).v;
    body->inertia_products = lane_gather(body->records, offsetof(solver_body, inverse_inertia_products)).v;
}

// The change of spin that an angular impulse gives.
LANE_INLINE lane_vec3 response(const side *body, lane_vec3 v) {
    lane_vec3 diagonal = body->inertia_diagonal;
    lane_vec3 products = body->inertia_products;
    return (lane_vec3){diagonal.x * v.x + products.z * v.y + products.y * v.z,
                       products.z * v.x + diagonal.y * v.y + products.x * v.z,
                       products.y * v.x + products.x * v.y + diagonal.z * v.z};
}

// Each body's lever to a point, crossed with a direction.
typedef struct {
    lane_vec3 a, b;
} lever;

LANE_INLINE lever lever_of(const constraint *c, lane_vec3 from_a, lane_vec3 direction) {
    return (lever){lv_cross(from_a, direction), lv_cross(lv_sub(from_a, c->offset), direction)};
}

// How fast two turning bodies part at the lever's point.
LANE_INLINE lane_f lever_speed(const lever *arms, lane_vec3 spin_a, lane_vec3 spin_b) {
    return lv_dot(spin_b, arms->b) - lv_dot(spin_a, arms->a);
}

// The speed along `along` that a unit impulse along `by` gives, through spin.
LANE_INLINE lane_f coupling(const side *a, const side *b, const lever *along, const lever *by) {
    return lv_dot(along->a, response(a, by->a)) + lv_dot(along->b, response(b, by->b));
}

// One mass for every direction of sliding, the lightest: otherwise friction would not oppose the motion.
// The tangents are from Duff and others, "Building an Orthonormal Basis, Revisited".
LANE_INLINE lane_f slide_mass(const constraint *c, const side *a, const side *b, lane_vec3 middle) {
    lane_vec3 n = c->normal;
    lane_f sign = lane_select(LANE_MASK(n.y < 0), lane_all(-1), lane_all(1));
    lane_f scale = -1.0f / (sign + n.y);
    lane_f mixed = n.x * n.z * scale;
    lever first =
        lever_of(c, middle, (lane_vec3){1.0f + sign * n.x * n.x * scale, -sign * n.x, sign * mixed});
    lever second = lever_of(c, middle, (lane_vec3){mixed, -n.z, sign + n.z * n.z * scale});
    return 1.0f / (a->velocity.w + b->velocity.w +
                   lane_max(coupling(a, b, &first, &first), coupling(a, b, &second, &second)) +
                   lane_abs(coupling(a, b, &first, &second)));
}

// Less for a small body, whose size the lever to a point shows.
LANE_INLINE lane_f contact_slop(const constraint *c) {
    return lane_min(0.1f * lane_max(lv_length(c->points[0].from_a), lane_all(SHAPE_MIN_METRES)),
                    lane_all(CONTACT_SLOP_METRES));
}

// The middle is that of the points that bear the load: one that is still clear counts for less.
LANE_INLINE void prepare_patch(constraint *c, const side *a, const side *b, lane_f twist_impulse,
                               uint32_t points) {
    lane_f least = c->points[0].separation;
    for (uint32_t i = 1; i < points; i++) {
        least = lane_min(least, c->points[i].separation);
    }
    least = lane_max(least, lane_all(0));
    lane_vec3 sum = lv_zero();
    lane_f total = lane_all(0);
    lane_f per_slop = 1.0f / contact_slop(c);
    for (uint32_t i = 0; i < points; i++) {
        lane_f weight =
            lane_max(1.0f - lane_max(c->points[i].separation - least, lane_all(0)) * per_slop, lane_all(0));
        sum = lv_add_scaled(sum, c->points[i].from_a, weight);
        total += weight;
    }
    constraint_patch *patch = patch_of(c, points);
    patch->middle = lv_scale(sum, 1.0f / total);
    patch->twist_mass = 1.0f / lv_dot(c->normal, lv_add(response(a, c->normal), response(b, c->normal)));
    patch->twist_impulse = twist_impulse;
    for (uint32_t i = 0; i < points; i++) {
        patch->twist_arm[i] = lv_length(lv_sub(c->points[i].from_a, patch->middle));
    }
}

LANE_INLINE lane_vec3 friction_point(constraint *c, uint32_t points) {
    return points > 1 ? patch_of(c, points)->middle : c->points[0].from_a;
}

// Of two bodies that turn as one, each goes round the other, and friction must lead it along that arc: on the
// tangent, a crate would spiral off a turntable. So their offset turns with them, and in each sub-step is the
// one at its middle. Other pairs keep the offset that the tick began with.
LANE_INLINE lane_u turn_as_one(const side *a, const side *b, lane_vec3 offset, float tick_seconds) {
    const float likeness = 0.1f; // the square of the share by which two motions may differ and be one
    lane_vec3 twisting = lv_sub(a->spin.v, b->spin.v);
    lane_f rate_squared = lv_dot(b->spin.v, b->spin.v);
    lane_u together = LANE_MASK(lv_dot(twisting, twisting) < likeness * rate_squared);
    if (!lane_mask_bits(together)) {
        return together;
    }
    lane_vec3 swing = lv_cross(b->spin.v, offset);
    lane_vec3 slip = lv_add(lv_sub(a->velocity.v, b->velocity.v), swing);
    return together & LANE_MASK(lv_dot(slip, slip) < likeness * lv_dot(swing, swing)) &
           LANE_MASK(rate_squared * (tick_seconds * tick_seconds) < 1.0f);
}

LANE_INLINE void turn_offset(constraint *c, const side *b, float seconds) {
    if (lane_mask_bits(c->turns_as_one)) {
        // In mid-solve a spin may be briefly huge, and the offset would grow without bound.
        c->turns_as_one &= LANE_MASK(lv_dot(b->spin.v, b->spin.v) * (seconds * seconds) < 1.0f);
        lane_vec3 swing = lv_cross(b->spin.v, c->offset);
        swing = lv_add_scaled(swing, lv_cross(b->spin.v, swing), lane_all(seconds / 2));
        c->offset = lv_select(c->turns_as_one, lv_add_scaled(c->offset, swing, lane_all(seconds)), c->offset);
    }
}

LANE_INLINE void prepare_constraint(const solver_job *job, const contact_batch *batch, constraint *c,
                                    uint32_t points) {
    void *data[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        const contact *touch = contact_in_lane(job, batch, lane);
        data[lane] = touch->data;
        c->a[lane] = touch->body_a;
        c->b[lane] = touch->body_b;
    }
    side a;
    side b;
    load_side(job, c->a, &a);
    load_side(job, c->b, &b);
    lane_quad normal = lane_gather(data, offsetof(contact_data, normal));
    lane_quad offset = lane_gather(data, offsetof(contact_data, offset));
    lane_quad friction = lane_gather(data, offsetof(contact_data, friction_impulse));
    lane_quad loads = lane_gather(data, offsetof(contact_data, impulse));
    const lane_f impulses[MANIFOLD_MAX_POINTS] = {loads.v.x, loads.v.y, loads.v.z, loads.w};
    c->normal = normal.v;
    c->friction = normal.w;
    c->offset = offset.v;
    c->turns_as_one = turn_as_one(&a, &b, offset.v, job->timing.tick_seconds);
    turn_offset(c, &b, job->timing.substep_seconds / 2);
    c->friction_impulse = lv_sub_scaled(friction.v, normal.v, lv_dot(friction.v, normal.v));
    for (uint32_t i = 0; i < points; i++) {
        lane_quad point = lane_gather(data, offsetof(contact_data, points) + i * sizeof(contact_point));
        lever arms = lever_of(c, point.v, c->normal);
        lane_f mass = 1.0f / (a.velocity.w + b.velocity.w + coupling(&a, &b, &arms, &arms));
        c->points[i] = (constraint_point){point.v, mass, impulses[i], point.w, point.w, lane_all(0)};
    }
    if (points > 1) {
        prepare_patch(c, &a, &b, friction.w, points);
    }
    c->slide_mass = slide_mass(c, &a, &b, friction_point(c, points));
    prepare_rolling(&c->rolling, data, c->friction);
    c->bouncy = LANE_MASK(offset.w > 0);
}
