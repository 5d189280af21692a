// A contact: one manifold between two bodies, with the impulses that start the next tick's solve.
#pragma once

#include "common/base/memory.h"
#include "common/collide/manifold.h"
#include "common/dynamics/body_store.h"

typedef struct {
    far_vec3 from_a; // A's centre
    float separation;
} contact_point;

// What rolling resistance needs to know of a pair. It follows from the two bodies, and is not saved.
typedef struct {
    float resistance_squared;
    float curvature, inverse_inertia; // sums over the two
    float unused;
} contact_rolling;

// `resistance_b` is B's own, or that of terrain's material.
static inline contact_rolling contact_rolling_of(const body_profile *a, const body_profile *b,
                                                 float resistance_b) {
    return (contact_rolling){.resistance_squared = a->def.rolling_resistance * resistance_b,
                             .curvature = a->curvature + b->curvature,
                             .inverse_inertia = a->most_inverse_inertia + b->most_inverse_inertia};
}

// In fours, as kernels gather them. Body A is dynamic whenever either is.
// In a tick's lists only contact_data_bytes of it exist.
typedef struct {
    far_vec3 normal; // from A towards B
    float friction;
    far_vec3 offset; // from A's centre to B's
    float restitution;
    far_vec3 friction_impulse;
    float twist_impulse;
    contact_rolling rolling;
    float impulse[MANIFOLD_MAX_POINTS]; // over a sub-step
    contact_point points[MANIFOLD_MAX_POINTS];
} contact_data;

// A sensor's contact has no points to solve, but one to report. So has that of a piece of a surface, when
// another piece's contact bears the load for both.
static inline size_t contact_data_bytes(uint32_t points) {
    return offsetof(contact_data, points) + (points ? points : 1) * sizeof(contact_point);
}

// Too much drift for any manifold to be used again.
#define CONTACT_STALE_METRES 1.0f

enum {
    CONTACT_FLIPPED = 1,    // A is the body with the higher id
    CONTACT_TOUCHING = 2,   // as events report it
    CONTACT_SENSOR = 4,     // it has no points
    CONTACT_FIXED = 8,      // B is not dynamic
    CONTACT_AT_IMPACT = 16, // made at the time of impact, not where the bodies are
    CONTACT_B_SENSES = 32,  // the sensor is B
    CONTACT_BURDENED = 128, // it bears a heavy body's load: see load_paths.c
    CONTACT_FLAGS = 191,    // a save has its own use for the bit that is left
};

// What passes over all contacts need, kept small. Lists are in order of pair; only terrain gives a
// pair more than one.
typedef struct {
    uint64_t pair;
    contact_data *data;
    uint32_t body_a, body_b;
    union {
        float impact_time;  // a share of the tick, for one made at an impact, until the solver runs
        float tick_impulse; // along the normal, over the whole of the last tick
    };
    float drift_metres; // relative motion since the manifold was made
    uint32_t part;
    uint16_t material;
    uint8_t points, flags;
} contact;

typedef ARRAY(contact) contact_array;

// The first with the least separation. A contact with no points gives the one that it reports.
static inline const contact_point *contact_nearest_point(const contact *touch) {
    const contact_point *points = touch->data->points;
    const contact_point *nearest = points;
    for (uint32_t i = 1; i < touch->points; i++) {
        nearest = points[i].separation < nearest->separation ? &points[i] : nearest;
    }
    return nearest;
}

// A contact outside the tick's lists: a sleeper's, or one in a save.
typedef struct {
    contact head;
    contact_data data;
} whole_contact;

static inline whole_contact whole_contact_of(const contact *touch) {
    whole_contact whole = {.head = *touch};
    memcpy(&whole.data, touch->data, contact_data_bytes(touch->points));
    return whole;
}

typedef struct held_contacts {
    size_t count;
    whole_contact items[];
} held_contacts;

// A pair is two slots in one word. A contact's low one is that of the body with the lower id.
static inline uint64_t pair_of(uint32_t low, uint32_t high) {
    return (uint64_t)low << 32 | high;
}

static inline uint64_t pair_by_id(const body_store *bodies, uint32_t a, uint32_t b) {
    return store_id(bodies, a) < store_id(bodies, b) ? pair_of(a, b) : pair_of(b, a);
}

static inline uint32_t pair_low(uint64_t pair) {
    return (uint32_t)(pair >> 32);
}

static inline uint32_t pair_high(uint64_t pair) {
    return (uint32_t)pair;
}

// The order of pairs is that of their lower ids, and then of their higher ones.
static inline bool pair_precedes(const body_store *bodies, uint64_t a, uint64_t b) {
    if (a == b) {
        return false;
    }
    return pair_low(a) != pair_low(b) ? store_id(bodies, pair_low(a)) < store_id(bodies, pair_low(b))
                                      : store_id(bodies, pair_high(a)) < store_id(bodies, pair_high(b));
}

// Leaves the indices of the pairs, in order, as the values of `order`. Equal pairs keep their order.
void order_pairs(const body_store *bodies, const u64_array *pairs, keyed_array *order);

static inline size_t first_at_or_after(const body_store *bodies, const contact_array *contacts,
                                       uint64_t pair) {
    size_t low = 0;
    for (size_t high = contacts->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (pair_precedes(bodies, contacts->items[middle].pair, pair)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static inline uint32_t contact_slot_a(const contact *touch) {
    return touch->flags & CONTACT_FLIPPED ? pair_high(touch->pair) : pair_low(touch->pair);
}

static inline uint32_t contact_slot_b(const contact *touch) {
    return touch->flags & CONTACT_FLIPPED ? pair_low(touch->pair) : pair_high(touch->pair);
}
