// What is worked out from a row after it moves: its bounds and its digest. The tick does it across
// lanes, and commands do it for one row.
#pragma once

#include "common/dynamics/broad_phase.h"
#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/lane_math.h"

typedef struct {
    lane_u lattice[3];
    lane_quad rotation;
    lane_vec3 velocity, spin;
    lane_u still_ticks;
} row_lanes;

// The first three fours of a body_profile.
typedef struct {
    lane_vec3 half_extents, gravity;
    lane_f radius, core_radius, linear_keep, angular_keep, outer_radius;
} profile_lanes;

// From the body's centre.
typedef struct {
    lane_vec3 centre, half;
    lane_f radius;
} bounds_lanes;

LANE_INLINE lane_vec3 load_field(float field[][BLOCK_ROWS], uint32_t lane) {
    return (lane_vec3){lane_load(&field[0][lane]), lane_load(&field[1][lane]), lane_load(&field[2][lane])};
}

LANE_INLINE row_lanes load_rows(body_block *block, uint32_t lane) {
    return (row_lanes){
        {lane_load_u(&block->lattice[0][lane]), lane_load_u(&block->lattice[1][lane]),
         lane_load_u(&block->lattice[2][lane])},
        {load_field(block->rotation, lane), lane_load(&block->rotation[3][lane])},
        load_field(block->velocity, lane),
        load_field(block->spin, lane),
        lane_load_u(&block->still_ticks[lane]),
    };
}

LANE_INLINE profile_lanes load_profiles(body_profile *profiles, const uint32_t indices[LANES]) {
    void *records[LANES];
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) {
        records[i] = &profiles[indices[i]];
    }
    lane_quad form = lane_gather(records, offsetof(body_profile, half_extents));
    lane_quad fall = lane_gather(records, offsetof(body_profile, gravity));
    lane_quad rest = lane_gather(records, offsetof(body_profile, linear_keep));
    return (profile_lanes){form.v, fall.v, form.w, fall.w, rest.v.x, rest.v.y, rest.v.z};
}

// Half the size of the turned core, along the world's axes.
LANE_INLINE lane_vec3 core_reach(lane_quad q, lane_vec3 half) {
    lane_vec3 twice = lv_add(q.v, q.v);
    lane_vec3 squares = {q.v.x * twice.x, q.v.y * twice.y, q.v.z * twice.z};
    lane_vec3 products = {q.v.y * twice.z, q.v.x * twice.z, q.v.x * twice.y};
    lane_vec3 real = lv_scale(twice, q.w);
    lane_vec3 x = {1.0f - squares.y - squares.z, products.z + real.z, products.y - real.y};
    lane_vec3 y = {products.z - real.z, 1.0f - squares.x - squares.z, products.x + real.x};
    lane_vec3 z = {products.y + real.y, products.x - real.x, 1.0f - squares.x - squares.y};
    return lv_add_scaled(lv_add_scaled(lv_scale(lv_abs(x), half.x), lv_abs(y), half.y), lv_abs(z), half.z);
}

// Holds the shape, its share of the contact margin and its free flight during the next tick, with
// slack for rounding. Any larger box would give the same results.
LANE_INLINE bounds_lanes sweep_rows(const row_lanes *rows, const profile_lanes *profile,
                                    const step_timing *timing) {
    lane_f seconds = lane_all(timing->tick_seconds);
    lane_vec3 centre = lv_scale(rows->velocity, seconds * 0.5f);
    lane_vec3 half = lv_add_scaled(lv_scale(lv_abs(centre), lane_all(1.001f)), lv_abs(profile->gravity),
                                   seconds * seconds);
    lane_f margin = profile->radius + (0.5f * CONTACT_MARGIN_METRES + 0.002f) + profile->outer_radius * 1e-5f;
    lane_f radius = lv_length(half) + profile->core_radius;
    if (lane_mask_bits(LANE_MASK(profile->core_radius > 0))) {
        half = lv_add(half, core_reach(rows->rotation, profile->half_extents));
        margin += lane_min(lv_length(rows->spin) * profile->core_radius * seconds,
                           lane_all(SPIN_MARGIN_MAX_METRES));
    }
    return (bounds_lanes){centre, {half.x + margin, half.y + margin, half.z + margin}, radius + margin};
}

LANE_INLINE lane_f pack_axis(lane_u lattice, lane_f centre, lane_f half) {
    const int shift = LATTICE_BITS - 7;
    lane_u middle = (lattice + lane_truncate(centre * LATTICE_PER_METRE)) >> shift;
    return lane_from_bits(middle << 16 | lane_truncate(lane_min(half * 128.0f + 1.6f, lane_all(32768))));
}

// Also clears each one's index among the near bodies.
LANE_INLINE void store_bounds(swept_bounds *all, const uint32_t slots[LANES], const row_lanes *rows,
                              const bounds_lanes *swept) {
    void *records[LANES];
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) {
        records[i] = &all[slots[i]];
    }
    lane_vec3 packed = {pack_axis(rows->lattice[0], swept->centre.x, swept->half.x),
                        pack_axis(rows->lattice[1], swept->centre.y, swept->half.y),
                        pack_axis(rows->lattice[2], swept->centre.z, swept->half.z)};
    lane_u radius = lane_truncate(lane_min(swept->radius * 64.0f + 1.5f, lane_all(BOUNDS_RADIUS_MAX)));
    lane_scatter(records, 0, (lane_quad){packed, lane_from_bits(radius << BOUNDS_RADIUS_SHIFT)});
}

LANE_INLINE lane_vec3 local_offsets(const row_lanes *rows) {
    const uint32_t mask = CHUNK_LATTICE_MASK;
    lane_vec3 steps = {lane_from_integer(rows->lattice[0] & mask), lane_from_integer(rows->lattice[1] & mask),
                       lane_from_integer(rows->lattice[2] & mask)};
    return lv_scale(steps, lane_all(LATTICE_METRES));
}

// One side of the fat boxes in their own units: the low one when `shift` is 16, the high one when 0.
LANE_INLINE lane_vec3 fat_side(body_block *block, uint32_t lane, int shift) {
    lane_f side[3];
#pragma GCC unroll 3
    FOR_AXES (axis) {
        side[axis] =
            lane_from_integer((lane_u)((lane_i)(lane_load_u(&block->fat[axis][lane]) << shift) >> 16));
    }
    return (lane_vec3){side[0], side[1], side[2]};
}

// The rows that their fat boxes no longer hold, and those in contact whose boxes have become so
// loose that they breed pairs.
LANE_INLINE lane_u misfit_rows(body_block *block, uint32_t lane, const row_lanes *rows,
                               const bounds_lanes *swept) {
    lane_vec3 centre = lv_add(local_offsets(rows), swept->centre);
    lane_f unit = lane_from_bits((lane_load_u(&block->flags[lane]) >> ROW_FAT_SHIFT << 23) +
                                 float_bits(1.0f / GRID_UNITS_PER_METRE));
    lane_vec3 below = lv_sub(lv_sub(centre, swept->half), lv_scale(fat_side(block, lane, 16), unit));
    lane_vec3 above = lv_sub(lv_scale(fat_side(block, lane, 0), unit), lv_add(centre, swept->half));
    lane_f least = lane_min(lane_min(lane_min(below.x, above.x), lane_min(below.y, above.y)),
                            lane_min(below.z, above.z));
    lane_u misfit = LANE_MASK(least < 0);
    lane_u touching = LANE_MASK((lane_load_u(&block->flags[lane]) & (uint32_t)ROW_TOUCHING) != 0);
    if (lane_mask_bits(touching)) {
        lane_vec3 loose = lv_sub_scaled(lv_add(below, above), lv_abs(rows->velocity), lane_all(0.3f));
        misfit |= touching & LANE_MASK(lane_max(lane_max(loose.x, loose.y), loose.z) > 0.5f);
    }
    return misfit;
}

LANE_INLINE lane_u crossed_rows(body_block *block, uint32_t lane, const row_lanes *rows) {
    lane_u home = rows->lattice[0] >> 24 | (rows->lattice[1] >> 24) << 8 | (rows->lattice[2] >> 24) << 16;
    return LANE_MASK(home != lane_load_u(&block->home[lane]));
}

// Those that may sleep with nothing to hold them up.
LANE_INLINE lane_u motionless_rows(const row_lanes *rows, const profile_lanes *profile,
                                   const step_timing *timing) {
    return LANE_MASK(rows->still_ticks >= timing->sleep_ticks) & lv_is_zero(rows->velocity) &
           lv_is_zero(rows->spin) & lv_is_zero(profile->gravity);
}

// A bijection of the 64-bit state, so a change to one word always changes the digest.
LANE_INLINE void absorb(lane_u state[2], lane_u first, lane_u second) {
    lane_u a = state[0] + first;
    lane_u b = state[1] + second;
    a = (a ^ a >> 16) * 0x9e3779b1u;
    b = (b ^ b >> 15) * 0x85ebca77u;
    state[0] = a + b;
    state[1] = b ^ state[0];
}

LANE_INLINE void digest_rows(body_block *block, uint32_t lane, const row_lanes *rows, lane_u digest[2]) {
    lane_u asleep = lane_load_u(&block->flags[lane]) & (uint32_t)ROW_ASLEEP;
    digest[0] = lane_load_u(&block->seed[0][lane]);
    digest[1] = lane_load_u(&block->seed[1][lane]);
    absorb(digest, lane_bits(rows->velocity.x), lane_bits(rows->velocity.y));
    absorb(digest, lane_bits(rows->velocity.z), lane_bits(rows->spin.x));
    absorb(digest, lane_bits(rows->spin.y), lane_bits(rows->spin.z));
    absorb(digest, rows->lattice[0], rows->lattice[1]);
    absorb(digest, rows->lattice[2], rows->still_ticks << 3 | asleep);
    absorb(digest, lane_bits(rows->rotation.v.x), lane_bits(rows->rotation.v.y));
    absorb(digest, lane_bits(rows->rotation.v.z), lane_bits(rows->rotation.w));
    absorb(digest, lane_all_u(0), lane_all_u(0));
    absorb(digest, lane_all_u(0), lane_all_u(0));
}
