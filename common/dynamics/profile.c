// The table of body profiles: a chained hash table with counted users.
#include "common/dynamics/profile.h"

// Moments that differ by less are equal but for rounding.
#define MOMENTS_TOLERANCE 1e-6f

static void derive_moments(body_profile *profile, far_vec3 inertia) {
    float least = float_min(inertia.x, float_min(inertia.y, inertia.z));
    float most = float_max(inertia.x, float_max(inertia.y, inertia.z));
    float middle = float_clamp(inertia.z, float_min(inertia.x, inertia.y), float_max(inertia.x, inertia.y));
    profile->moments = vec3(inertia.x / middle, inertia.y / middle, inertia.z / middle);
    profile->most_inverse_inertia = 1 / least;
    profile->tumbles = most - least > MOMENTS_TOLERANCE * most ? UINT32_MAX : 0;
}

body_profile profile_of(const body_def *def, const step_timing *timing) {
    body_profile made = {
        .half_extents = def->form.half_extents,
        .radius = def->form.radius,
        .core_radius = vec3_length(def->form.half_extents),
        .linear_keep = 1,
        .angular_keep = 1,
        .outer_radius = shape_outer_radius(&def->form),
        .inner_radius = shape_inner_radius(&def->form),
        .moments = {1, 1, 1},
        .curvature = def->form.radius > 0 ? 1 / def->form.radius : 0,
        .def = *def,
    };
    made.rank = (uint32_t)(def->motion != MOTION_DYNAMIC) << 31 | float_bits(made.outer_radius);
    if (def->motion == MOTION_DYNAMIC) {
        far_vec3 inertia = vec3_scale(shape_unit_inertia(&def->form), body_def_mass(def));
        made.gravity = vec3_scale(timing->gravity, def->gravity_scale);
        made.linear_keep = 1 / (1 + timing->substep_seconds * def->linear_damping);
        made.angular_keep = 1 / (1 + timing->substep_seconds * def->angular_damping);
        made.inverse_mass = 1 / body_def_mass(def);
        made.inverse_inertia = vec3(1 / inertia.x, 1 / inertia.y, 1 / inertia.z);
        derive_moments(&made, inertia);
    }
    return made;
}

static uint32_t *bucket_of(profile_table *table, uint64_t digest) {
    return &table->buckets.items[digest & (table->buckets.count - 1)];
}

static void link_profile(profile_table *table, uint32_t index) {
    uint32_t *bucket = bucket_of(table, table->all.items[index].digest);
    table->all.items[index].next = *bucket;
    *bucket = index;
}

static void rehash(profile_table *table, size_t buckets) {
    ARRAY_RESIZE(table->buckets, buckets);
    memset(table->buckets.items, 0, buckets * sizeof *table->buckets.items);
    for (uint32_t index = 1; index < table->all.count; index++) {
        if (table->all.items[index].users) {
            link_profile(table, index);
        }
    }
}

void profiles_init(profile_table *table, const step_timing *timing) {
    *table = (profile_table){0};
    const body_def ground = {
        .form.type = SHAPE_SPHERE, .motion = MOTION_STATIC, .layer = LAYER_TERRAIN, .mask = UINT32_MAX};
    ARRAY_PUSH(table->all, profile_of(&ground, timing));
    rehash(table, 16);
}

void profiles_free(profile_table *table) {
    ARRAY_FREE(table->all);
    ARRAY_FREE(table->buckets);
}

uint32_t profile_acquire(profile_table *table, const body_def *def, const step_timing *timing) {
    uint64_t digest = body_def_digest(def);
    for (uint32_t index = *bucket_of(table, digest); index; index = table->all.items[index].next) {
        if (body_defs_equal(def, &table->all.items[index].def)) {
            table->all.items[index].users++;
            return index;
        }
    }
    if (table->all.count > table->buckets.count) {
        rehash(table, 2 * table->buckets.count);
    }
    uint32_t index = table->first_unused;
    if (index) {
        table->first_unused = table->all.items[index].next;
    } else {
        index = (uint32_t)table->all.count;
        (void)ARRAY_ADD(table->all);
    }
    table->all.items[index] = profile_of(def, timing);
    table->all.items[index].digest = digest;
    table->all.items[index].users = 1;
    table->strongest_gravity =
        float_max(table->strongest_gravity, vec3_length(table->all.items[index].gravity));
    link_profile(table, index);
    return index;
}

void profile_release(profile_table *table, uint32_t index) {
    body_profile *profile = &table->all.items[index];
    if (--profile->users) {
        return;
    }
    uint32_t *link = bucket_of(table, profile->digest);
    while (*link != index) {
        link = &table->all.items[*link].next;
    }
    *link = profile->next;
    profile->next = table->first_unused;
    table->first_unused = index;
}
