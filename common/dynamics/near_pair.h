// The narrow phase's work on one near pair, and the pairs that it puts off until it has all those of a body.
#pragma once

#include "common/collide/seams.h"
#include "common/dynamics/pair_manifolds.h"

// With A and B decided.
typedef struct {
    contact head;
    const near_body *a, *b;
    const contact *old; // its contacts on the last tick
    uint32_t old_count;
    uint32_t taken; // a bit for each of those that has lent its impulses
} near_pair;

// A new contact in the worker's lists, for the caller to fill. Its `data` holds until the next is added.
// Filling it where it lies is much faster than copying one that was only just written.
static inline contact *worker_add_contact(const scene *physics, scene_worker *own, const contact *like,
                                          uint32_t points) {
    size_t first = own->data[physics->data_turn].count;
    ARRAY_RESERVE(own->data[physics->data_turn], first + sizeof(contact_data));
    own->data[physics->data_turn].count += contact_data_bytes(points);
    contact *added = ARRAY_ADD(own->heads);
    *added = *like;
    added->data = (contact_data *)(own->data[physics->data_turn].items + first);
    return added;
}

static inline bool pair_can_reuse(const near_pair *pair) {
    if (pair->old_count == 0) {
        return false;
    }
    bool terrain_pair = pair->head.body_b == 0;
    float thinnest = terrain_pair ? pair->a->profile->inner_radius
                                  : float_min(pair->a->profile->inner_radius, pair->b->profile->inner_radius);
    float tolerance = float_min(MANIFOLD_REUSE_METRES, 0.02f * thinnest);
    for (uint32_t i = 0; i < pair->old_count; i++) {
        if (pair->old[i].drift_metres > tolerance) {
            return false;
        }
    }
    // A body just set moving may pass the old manifold by, or reach other surfaces of terrain.
    far_vec3 coasting = vec3_sub(pair->a->coasting, pair->b->coasting);
    float most = terrain_pair ? CONTACT_MARGIN_METRES : 2 * tolerance;
    return vec3_dot(coasting, coasting) <= most * most;
}

static inline void pair_reuse_contacts(const scene *physics, scene_worker *own, const near_pair *pair) {
    for (uint32_t i = 0; i < pair->old_count; i++) {
        const contact *old = &pair->old[i];
        contact *added = worker_add_contact(physics, own, old, old->points);
        added->body_a = pair->head.body_a;
        added->body_b = pair->head.body_b;
        // Copies of a fixed size are much the faster, and most contacts have one point.
        memcpy(added->data, old->data, contact_data_bytes(1));
        for (uint32_t point = 1; point < old->points; point++) {
            added->data->points[point] = old->data->points[point];
        }
        own->any_bounce |= old->data->restitution > 0;
    }
}

// narrow_phase.c. The first makes a pair's contacts afresh, and the rest are its steps.
void pair_renew_contacts(const scene *physics, scene_worker *own, near_pair *pair);
uint32_t pair_find_manifolds(const scene *physics, scene_worker *own, const near_pair *pair,
                             pair_manifold found[PAIR_MANIFOLDS_MAX]);
// What B is made of where a manifold touches it.
material pair_surface(const scene *physics, const near_pair *pair, const manifold *touch);
contact *pair_add_contact(const scene *physics, scene_worker *own, const near_pair *pair,
                          const pair_manifold *found);
// Adds to `made` the impulses of the pair's old contact that is most like it.
void pair_lend_impulses(near_pair *pair, contact *made);

static inline void pair_make_contacts(const scene *physics, scene_worker *own, near_pair *pair) {
    if (pair_can_reuse(pair)) {
        pair_reuse_contacts(physics, own, pair);
    } else {
        pair_renew_contacts(physics, own, pair);
    }
}

// True for a solid dynamic body with terrain, or with a static or kinematic body that it can meet.
static inline bool is_fixed_pair(const near_pair *pair) {
    const body_def *a = &pair->a->profile->def;
    const body_def *b = &pair->b->profile->def;
    return b->motion != MOTION_DYNAMIC && !a->sensor && !b->sensor && !b->character &&
           (pair->head.body_b == 0 || may_collide(a, b));
}

typedef struct fixed_pair {
    near_pair pair;
    uint32_t contacts_before; // of those that its range made at once
    bool is_reused;
    range_output output;
    struct fixed_pair *next; // of the same body, in order of pair
} fixed_pair;

typedef ARRAY(fixed_pair) fixed_pair_array;

// Those that one range of the near pairs put off.
typedef struct {
    uint32_t worker, first, count;
} fixed_range;

// Where a piece of a seam_set came from, and the manifold that it had alone.
typedef struct {
    fixed_pair *from;
    pair_manifold alone;
    uint32_t next_carried, first_carried; // lists of the pieces that have one carrier
} piece_source;

typedef struct {
    _Alignas(64) fixed_pair_array pairs;
    seam_set seams;
    ARRAY(piece_source) sources;
} fixed_worker;

struct fixed_pair_set {
    ARRAY(fixed_worker) workers;
    ARRAY(fixed_range) ranges;
    ARRAY(fixed_pair *) firsts; // by near body
};

static inline fixed_pair *fixed_pair_at(const fixed_pair_set *set, size_t range, uint32_t index) {
    const fixed_range *from = &set->ranges.items[range];
    return &set->workers.items[from->worker].pairs.items[from->first + index];
}

// fixed_pairs.c: before and after the loop over near pairs.
void fixed_pairs_begin(scene *physics);
void fixed_pairs_make_contacts(scene *physics);
