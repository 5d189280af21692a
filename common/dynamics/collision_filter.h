// Which bodies can have anything to do with which, in a form that also describes a whole set of them.
#pragma once

#include "common/dynamics/body_def.h"

// A body has exactly one of these.
enum {
    COLLIDER_DYNAMIC = 1,
    COLLIDER_FIXED = 2, // static or kinematic
    COLLIDER_CHARACTER = 4,
    COLLIDER_PASSER = 8, // a character that passes through other characters
    COLLIDER_SENSOR = 16,
    COLLIDER_KINDS = 5,
    COLLIDERS_SOLID = COLLIDER_DYNAMIC | COLLIDER_FIXED | COLLIDER_CHARACTER | COLLIDER_PASSER,
};

// What a body is. For a set of bodies, each member is the union of theirs.
typedef struct {
    uint32_t layer, mask, role;
} collision_class;

// What a body with this layer and mask looks for.
typedef struct {
    uint32_t layer, mask, roles;
} collision_filter;

static inline collision_class collision_class_of(const body_def *def) {
    uint32_t role = def->motion == MOTION_DYNAMIC ? COLLIDER_DYNAMIC : COLLIDER_FIXED;
    if (def->character) {
        role = def->passes_characters ? COLLIDER_PASSER : COLLIDER_CHARACTER;
    }
    return (collision_class){def->layer, def->mask, def->sensor ? COLLIDER_SENSOR : role};
}

static inline collision_class collision_class_union(collision_class a, collision_class b) {
    return (collision_class){a.layer | b.layer, a.mask | b.mask, a.role | b.role};
}

static inline bool filter_admits(const collision_filter *filter, collision_class other) {
    return (filter->layer & other.mask) && (other.layer & filter->mask) && (filter->roles & other.role);
}

// The bodies with which it makes contacts or sensor overlaps.
static inline collision_filter contact_filter(collision_class own) {
    uint32_t roles = own.role & (COLLIDER_DYNAMIC | COLLIDER_SENSOR) ? COLLIDERS_SOLID : COLLIDER_DYNAMIC;
    return (collision_filter){own.layer, own.mask,
                              roles | (own.role == COLLIDER_SENSOR ? 0 : COLLIDER_SENSOR)};
}

// The bodies that stop a character.
static inline collision_filter blocker_filter(collision_class own) {
    uint32_t roles =
        COLLIDER_DYNAMIC | COLLIDER_FIXED | (own.role == COLLIDER_PASSER ? 0 : COLLIDER_CHARACTER);
    return (collision_filter){own.layer, own.mask, own.role == COLLIDER_SENSOR ? 0 : roles};
}

// The bodies that a cast on its behalf can hit.
static inline collision_filter solid_filter(const body_def *def) {
    return (collision_filter){def->layer, def->mask, COLLIDERS_SOLID};
}
