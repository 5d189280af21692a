// A batch of contacts as the solver holds it during a tick, and how it is made from them.
// Friction acts at the middle of a manifold, as two tangents and a twist, rather than at each point.
#pragma once

#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/lane_math.h"

// How an impulse along one direction at one point meets the two bodies' spins.
typedef struct {
    lane_vec3 arm_a, arm_b;           // the lever crossed with the direction
    lane_vec3 response_a, response_b; // the change of spin for a unit impulse
} lever;

typedef struct {
    lever arms;
    lane_f mass, impulse, separation;
    lane_f first_separation, tick_impulse;
    lane_f twist_arm;     // its distance from the middle
    lane_f closing_speed; // as the tick began
} constraint_point;

typedef struct {
    void *a[LANES], *b[LANES]; // solver_body
    lane_vec3 normal, tangent[2];
    lever tangent_arms[2];
    lane_f friction, tangent_mass, tangent_impulse[2];
    lane_vec3 twist_response_a, twist_response_b;
    lane_f twist_mass, twist_impulse;
    lane_f restitution, closing_acceleration;
    constraint_point points[];
} constraint;

// Lanes past a batch's count repeat its first contact, and so write what that one writes.
LANE_INLINE contact *contact_in_lane(const solver_job *job, const contact_batch *batch, uint32_t lane) {
    return &job->contacts[job->order[batch->first + (lane < batch->count ? lane : 0)]];
}

typedef struct {
    lane_vec3 diagonal, products;
} inertia_lanes;

LANE_INLINE inertia_lanes load_inertia(void *const extras[LANES]) {
    return (inertia_lanes){lane_gather(extras, offsetof(solver_extra, inverse_inertia_diagonal)).v,
                           lane_gather(extras, offsetof(solver_extra, inverse_inertia_products)).v};
}

LANE_INLINE lane_vec3 apply_inertia(const inertia_lanes *m, lane_vec3 v) {
    return (lane_vec3){m->diagonal.x * v.x + m->products.z * v.y + m->products.y * v.z,
                       m->products.z * v.x + m->diagonal.y * v.y + m->products.x * v.z,
                       m->products.y * v.x + m->products.x * v.y + m->diagonal.z * v.z};
}

// The two bodies of each lane's contact.
typedef struct {
    inertia_lanes inertia_a, inertia_b;
    lane_vec3 offset;
    lane_f inverse_masses;
} pair_lanes;

LANE_INLINE lever make_lever(const pair_lanes *pair, lane_vec3 from_a, lane_vec3 direction) {
    lane_vec3 arm_a = lv_cross(from_a, direction);
    lane_vec3 arm_b = lv_cross(lv_sub(from_a, pair->offset), direction);
    return (lever){arm_a, arm_b, apply_inertia(&pair->inertia_a, arm_a),
                   apply_inertia(&pair->inertia_b, arm_b)};
}

// The speed along `along` that a unit impulse along `by` gives, through spin.
LANE_INLINE lane_f coupling(const lever *along, const lever *by) {
    return lv_dot(along->arm_a, by->response_a) + lv_dot(along->arm_b, by->response_b);
}

LANE_INLINE lane_f lever_speed(const lever *arms, lane_vec3 spin_a, lane_vec3 spin_b) {
    return lv_dot(spin_b, arms->arm_b) - lv_dot(spin_a, arms->arm_a);
}

// Duff and others, "Building an Orthonormal Basis, Revisited", about Y.
LANE_INLINE void make_tangents(lane_vec3 n, lane_vec3 tangent[2]) {
    lane_f sign = lane_select(LANE_MASK(n.y < 0), lane_all(-1), lane_all(1));
    lane_f a = -1.0f / (sign + n.y);
    lane_f b = n.x * n.z * a;
    tangent[0] = (lane_vec3){1.0f + sign * n.x * n.x * a, -sign * n.x, sign * b};
    tangent[1] = (lane_vec3){b, -n.z, sign + n.z * n.z * a};
}

// One mass for both tangents, the lighter: with two, a sliding body's friction would not oppose its motion.
LANE_INLINE void prepare_friction(constraint *c, const pair_lanes *pair, lane_vec3 middle, lane_quad impulses,
                                  uint32_t points) {
    make_tangents(c->normal, c->tangent);
    for (int i = 0; i < 2; i++) {
        c->tangent_arms[i] = make_lever(pair, middle, c->tangent[i]);
        c->tangent_impulse[i] = lv_dot(impulses.v, c->tangent[i]);
    }
    const lever *arms = c->tangent_arms;
    c->tangent_mass =
        1.0f / (pair->inverse_masses + lane_max(coupling(&arms[0], &arms[0]), coupling(&arms[1], &arms[1])) +
                lane_abs(coupling(&arms[0], &arms[1])));
    if (points > 1) {
        c->twist_response_a = apply_inertia(&pair->inertia_a, c->normal);
        c->twist_response_b = apply_inertia(&pair->inertia_b, c->normal);
        c->twist_mass = 1.0f / lane_max(lv_dot(c->normal, lv_add(c->twist_response_a, c->twist_response_b)),
                                        lane_all(1e-30f));
        c->twist_impulse = impulses.w;
    }
}

// Of the points that bear the load: one that is still clear of the surface counts for less.
LANE_INLINE lane_vec3 manifold_middle(const lane_vec3 anchors[], const lane_f separations[],
                                      uint32_t points) {
    if (points == 1) {
        return anchors[0];
    }
    lane_f least = separations[0];
    for (uint32_t i = 1; i < points; i++) {
        least = lane_min(least, separations[i]);
    }
    least = lane_max(least, lane_all(0));
    lane_vec3 sum = lv_zero();
    lane_f total = lane_all(0);
    for (uint32_t i = 0; i < points; i++) {
        lane_f weight = lane_max(
            1.0f - lane_max(separations[i] - least, lane_all(0)) * (1 / CONTACT_SLOP_METRES), lane_all(0));
        sum = lv_add_scaled(sum, anchors[i], weight);
        total += weight;
    }
    return lv_scale(sum, 1.0f / total);
}

LANE_INLINE void gather_per_point(void *const data[LANES], size_t offset,
                                  lane_f values[MANIFOLD_MAX_POINTS]) {
    lane_quad quad = lane_gather(data, offset);
    values[0] = quad.v.x;
    values[1] = quad.v.y;
    values[2] = quad.v.z;
    values[3] = quad.w;
}

LANE_INLINE void prepare_points(constraint *c, const pair_lanes *pair, void *const data[LANES],
                                lane_f closing_speed, uint32_t points) {
    lane_vec3 spin_a = lane_gather(c->a, offsetof(solver_body, spin)).v;
    lane_vec3 spin_b = lane_gather(c->b, offsetof(solver_body, spin)).v;
    lane_f separations[MANIFOLD_MAX_POINTS];
    lane_f impulses[MANIFOLD_MAX_POINTS];
    lane_vec3 anchors[MANIFOLD_MAX_POINTS];
    gather_per_point(data, offsetof(contact_data, separation), separations);
    gather_per_point(data, offsetof(contact_data, impulse), impulses);
    for (uint32_t i = 0; i < points; i++) {
        anchors[i] = lane_gather(data, offsetof(contact_data, anchor) + i * sizeof(float[4])).v;
    }
    lane_vec3 middle = manifold_middle(anchors, separations, points);
    for (uint32_t i = 0; i < points; i++) {
        constraint_point *point = &c->points[i];
        point->arms = make_lever(pair, anchors[i], c->normal);
        point->mass = 1.0f / (pair->inverse_masses + coupling(&point->arms, &point->arms));
        point->impulse = impulses[i];
        point->separation = point->first_separation = separations[i];
        point->tick_impulse = lane_all(0);
        point->twist_arm = points > 1 ? lv_length(lv_sub(anchors[i], middle)) : lane_all(0);
        point->closing_speed = closing_speed - lever_speed(&point->arms, spin_a, spin_b);
    }
    prepare_friction(c, pair, middle, lane_gather(data, offsetof(contact_data, friction_impulse)), points);
}

LANE_INLINE void prepare_constraint(const solver_job *job, const contact_batch *batch, constraint *c,
                                    uint32_t points) {
    void *data[LANES];
    void *extras_a[LANES];
    void *extras_b[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        const contact *touch = contact_in_lane(job, batch, lane);
        data[lane] = touch->data;
        c->a[lane] = &job->bodies[touch->actor_a];
        c->b[lane] = &job->bodies[touch->actor_b];
        extras_a[lane] = &job->extras[touch->actor_a];
        extras_b[lane] = &job->extras[touch->actor_b];
    }
    lane_quad normal = lane_gather(data, offsetof(contact_data, normal));
    lane_quad offset = lane_gather(data, offsetof(contact_data, offset));
    lane_quad velocity_a = lane_gather(c->a, offsetof(solver_body, velocity));
    lane_quad velocity_b = lane_gather(c->b, offsetof(solver_body, velocity));
    c->normal = normal.v;
    c->friction = normal.w;
    c->restitution = offset.w;
    c->closing_acceleration = lane_all(0);
    if (lane_mask_bits(LANE_MASK(c->restitution > 0))) {
        const size_t gravity = offsetof(solver_extra, gravity);
        c->closing_acceleration =
            lv_dot(lv_sub(lane_gather(extras_a, gravity).v, lane_gather(extras_b, gravity).v), c->normal);
    }
    const pair_lanes pair = {load_inertia(extras_a), load_inertia(extras_b), offset.v,
                             velocity_a.w + velocity_b.w};
    prepare_points(c, &pair, data, lv_dot(lv_sub(velocity_a.v, velocity_b.v), c->normal), points);
}
