// Body definitions, stored once however many bodies share one, with what the kernels derive from them.
#pragma once

#include "common/base/memory.h"
#include "common/dynamics/body_def.h"
#include "common/dynamics/tuning.h"

// The first members come in fours, as kernels gather them.
typedef struct {
    far_vec3 half_extents;
    float radius;
    far_vec3 gravity;                // zero unless dynamic
    float core_radius;               // how far turning can move its surface, per radian: 0 for a sphere
    float linear_keep, angular_keep; // what damping leaves after a sub-step
    float outer_radius, inner_radius;
    far_vec3 inverse_inertia; // about its own axes; zero unless dynamic
    float inverse_mass;
    far_vec3 moments;           // of inertia, over the middle one
    uint32_t tumbles;           // a lane's mask: all ones when it is dynamic and its moments differ
    float curvature;            // of its round parts; 0 when it has none
    float most_inverse_inertia; // about any axis
    uint32_t rank;              // orders the dynamic before the rest, and then the smaller before the larger
    body_def def;
    uint64_t digest;
    uint32_t users;
    uint32_t next; // in its bucket, or among the unused
} body_profile;

// The speed that a unit impulse at `point` gives that point, along the impulse.
static inline float inverse_mass_at(const body_profile *profile, const basis *axes, far_vec3 point,
                                    far_vec3 direction) {
    far_vec3 lever = basis_to_local(axes, vec3_cross(point, direction));
    return profile->inverse_mass + vec3_dot(vec3_mul(lever, lever), profile->inverse_inertia);
}

// Index 0 is a body that nothing moves, which stands for terrain and for empty lanes.
typedef struct {
    ARRAY(body_profile) all;
    u32_array buckets;
    uint32_t first_unused;
    float strongest_gravity; // m/s^2, that any of them has had
} profile_table;

// One that is in no table.
body_profile profile_of(const body_def *def, const step_timing *timing);

void profiles_init(profile_table *table, const step_timing *timing);
void profiles_free(profile_table *table);
// May move the table.
uint32_t profile_acquire(profile_table *table, const body_def *def, const step_timing *timing);
void profile_release(profile_table *table, uint32_t index);
