// A body that is left with no near pair never enters the narrow phase or the solver, which saves much more
// than these tests cost. Each follows the sphere around a body along its path.
#include "common/dynamics/fast_pairs.h"

#include "common/dynamics/body_motion.h"
#include "common/terrain/terrain_collide.h"

enum {
    PREFETCH_PAIRS = 4,
    SAMPLING = 16 // a list in which none of every so many pairs is fast is left as it is
};

// With this radius, and both bodies' moves at the lowest tick rate, centres are still under 4 km apart.
#define HUGE_METRES 1024.0f
// The move in a tick from which the tests pay.
#define FAST_METRES 0.25f
// More than the margins of two bodies, which are wider only for those that touch.
#define CLEARANCE_METRES (CONTACT_MARGIN_METRES + FAST_SWING_METRES + 0.02f)

static inline bool flies_fast(const body_course *course, float least_speed) {
    return (course->reach < __builtin_inff()) &
           (vec3_dot(course->velocity, course->velocity) > least_speed * least_speed);
}

static bool may_reach_terrain(const scene *physics, terrain_view *ground, uint32_t slot) {
    const body_row row = store_row(&physics->bodies, slot);
    const body_profile *profile = row_profile(&physics->bodies, row);
    const far_position at = row_position(&physics->bodies, row);
    float seconds = physics->timing.tick_seconds + physics->timing.substep_seconds;
    far_vec3 path = vec3_scale(row_vec3(row.block->velocity, row.lane), seconds);
    float reach = profile->outer_radius + CLEARANCE_METRES + SPIN_MARGIN_MAX_METRES +
                  2 * vec3_length(profile->gravity) * seconds * seconds;
    const far_vec3 around = vec3(reach, reach, reach);
    const far_vec3 zero = vec3(0, 0, 0);
    const metre_box box =
        metre_box_around(&at, vec3_sub(vec3_min(path, zero), around), vec3_add(vec3_max(path, zero), around));
    return terrain_may_touch(ground, &box);
}

// Rows hold positions modulo 8 km, which is enough for a near pair unless the other body is huge.
static inline far_vec3 offset_between(const body_store *bodies, body_row a, body_row b,
                                      const body_profile *theirs) {
    if (theirs->outer_radius > HUGE_METRES) {
        const far_position from = row_position(bodies, a);
        const far_position to = row_position(bodies, b);
        return position_offset(&from, &to);
    }
    float steps[3];
#pragma GCC unroll 3
    FOR_AXES (axis) {
        steps[axis] = (float)(int32_t)(b.block->lattice[axis][b.lane] - a.block->lattice[axis][a.lane]);
    }
    return vec3_scale(vec3(steps[0], steps[1], steps[2]), LATTICE_METRES);
}

static bool may_reach_body(const scene *physics, uint32_t flier, uint32_t other) {
    const body_store *bodies = &physics->bodies;
    const body_row a = store_row(bodies, flier);
    const body_row b = store_row(bodies, other);
    const body_profile *own = row_profile(bodies, a);
    const body_profile *theirs = row_profile(bodies, b);
    float seconds = physics->timing.tick_seconds;
    far_vec3 offset = offset_between(bodies, a, b, theirs);
    far_vec3 travel = vec3_scale(
        vec3_sub(row_vec3(a.block->velocity, a.lane), row_vec3(b.block->velocity, b.lane)), seconds);
    float radius = own->outer_radius + CLEARANCE_METRES +
                   vec3_length(vec3_sub(own->gravity, theirs->gravity)) * seconds * seconds;
    if (spheres_pass(offset, travel, radius + theirs->outer_radius)) {
        return false;
    }
    return theirs->core_radius == 0 || !vec3_is_zero(row_vec3(b.block->spin, b.lane)) ||
           sphere_may_reach(&(placed_shape){theirs->def.form, offset, basis_of(row_rotation(b))},
                            vec3(0, 0, 0), travel, radius);
}

static inline void prefetch_motion(const body_store *bodies, uint32_t slot) {
    if (slot) {
        const char *block = (const char *)store_row(bodies, slot).block;
#pragma GCC unroll 16
        for (size_t offset = 0; offset < offsetof(body_block, slot); offset += 64) {
            prefetch(block + offset);
        }
    }
}

size_t fast_pairs_sift(const scene *physics, terrain_view *ground, uint64_t *pairs, size_t count) {
    const body_course *courses = physics->courses.items;
    const float least_speed = FAST_METRES / physics->timing.tick_seconds;
    bool any_fast = false;
    for (size_t i = 0; i < count && !any_fast; i += SAMPLING) {
        any_fast = flies_fast(&courses[pair_high(pairs[i])], least_speed);
    }
    if (!any_fast) {
        return count;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_PAIRS < count) {
            prefetch_motion(&physics->bodies, pair_high(pairs[i + PREFETCH_PAIRS]));
            prefetch_motion(&physics->bodies, pair_low(pairs[i + PREFETCH_PAIRS]));
        }
        uint32_t low = pair_low(pairs[i]);
        uint32_t high = pair_high(pairs[i]);
        bool wanted = true;
        if (flies_fast(&courses[high], least_speed)) {
            wanted = low ? may_reach_body(physics, high, low) : may_reach_terrain(physics, ground, high);
        } else if (low && flies_fast(&courses[low], least_speed)) {
            wanted = may_reach_body(physics, low, high);
        }
        pairs[kept] = pairs[i];
        kept += wanted;
    }
    return kept;
}
