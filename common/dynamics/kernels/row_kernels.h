// What is worked out from a row after it moves: its bounds and its digest. The tick does it across
// lanes, and commands do it for one row.
#pragma once

#include "common/dynamics/broad_phase.h"
#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/lane_math.h"

// A fat box reaches ahead of its body, so that pairs are found again only now and then.
#define LEAD_SECONDS 0.8f
#define TOUCHING_LEAD_SECONDS 0.1f
#define LEAD_MAX_METRES 12.0f
// The pairs of a box grow with its volume, and a body that is this fast outruns any box in a few ticks.
#define FAST_LEAD_MAX_METRES 6.0f
#define FAST_LEAD_SPEED 25.0f

typedef struct {
    lane_u lattice[3];
    lane_quad rotation;
    lane_vec3 velocity, spin;
    lane_u still_ticks;
} row_lanes;

// The first three fours of a body_profile.
typedef struct {
    lane_vec3 half_extents, gravity;
    lane_f radius, core_radius, linear_keep, angular_keep, outer_radius, inner_radius;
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

LANE_INLINE lane_u living_rows(const body_block *block, uint32_t lane) {
    return LANE_MASK(lane_load_u(&block->slot[lane]) != 0);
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
    return (profile_lanes){form.v, fall.v, form.w, fall.w, rest.v.x, rest.v.y, rest.v.z, rest.w};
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
        // The margin holds the first of its swing. A body that tumbles may go further than its spin says.
        lane_f radians = lv_length(rows->spin) * seconds;
        lane_f swing = radians * profile->core_radius;
        lane_f spin_margin = lane_min(swing, lane_all(SPIN_MARGIN_MAX_METRES));
        lane_f further = swing * (1.0f + radians) - spin_margin;
        lane_vec3 core = core_reach(rows->rotation, profile->half_extents);
        half = lv_add(half, (lane_vec3){lane_min(core.x + further, profile->core_radius),
                                        lane_min(core.y + further, profile->core_radius),
                                        lane_min(core.z + further, profile->core_radius)});
        margin += spin_margin;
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

// The rows that their fat boxes no longer hold, those that were deflected, and those in contact whose boxes
// have become so loose that they breed pairs.
LANE_INLINE lane_u misfit_rows(body_block *block, uint32_t lane, const row_lanes *rows,
                               const bounds_lanes *swept) {
    lane_vec3 centre = lv_add(local_offsets(rows), swept->centre);
    lane_u flags = lane_load_u(&block->flags[lane]);
    lane_f unit = lane_from_bits((flags >> ROW_FAT_SHIFT << 23) + float_bits(1.0f / GRID_UNITS_PER_METRE));
    lane_vec3 below = lv_sub(lv_sub(centre, swept->half), lv_scale(fat_side(block, lane, 16), unit));
    lane_vec3 above = lv_sub(lv_scale(fat_side(block, lane, 0), unit), lv_add(centre, swept->half));
    lane_f least = lane_min(lane_min(lane_min(below.x, above.x), lane_min(below.y, above.y)),
                            lane_min(below.z, above.z));
    lane_u misfit = LANE_MASK(least < 0);
    lane_u touching = LANE_MASK((flags & (uint32_t)(ROW_TOUCHING | ROW_DEFLECTED)) != 0);
    if (lane_mask_bits(touching)) {
        misfit |= LANE_MASK((flags & (uint32_t)ROW_DEFLECTED) != 0);
        lane_vec3 loose = lv_sub_scaled(lv_add(below, above), lv_abs(rows->velocity), lane_all(0.3f));
        misfit |= touching & LANE_MASK(lane_max(lane_max(loose.x, loose.y), loose.z) > 0.5f);
    }
    return misfit;
}

// How far a new fat box reaches ahead of its body. If all bodies had the same lead, those that started
// together would all need new boxes on the same tick, and that tick would be slow. So the time that a box
// lasts varies by a quarter either way from body to body, and a body's first box gets only a random share of
// it. No result depends on this.
LANE_INLINE lane_vec3 lead_of(body_block *block, uint32_t lane, const row_lanes *rows,
                              const profile_lanes *profile, bool first) {
    lane_u chance = lane_load_u(&block->slot[lane]) * 0x9e3779b1u;
    lane_u flags = lane_load_u(&block->flags[lane]);
    lane_u touching = LANE_MASK((flags & (uint32_t)ROW_TOUCHING) != 0);
    lane_f seconds = lane_select(touching, lane_all(TOUCHING_LEAD_SECONDS), lane_all(LEAD_SECONDS)) *
                     (0.75f + lane_from_integer(chance >> 24) * (1.0f / 512));
    if (first) {
        seconds *= lane_from_integer(chance >> 12 & 255u) * (1.0f / 256);
    }
    seconds = lane_select(LANE_MASK((flags & (uint32_t)ROW_ASLEEP) != 0), lane_all(0), seconds);
    lane_vec3 lead = lv_scale(
        lv_add_scaled(rows->velocity, profile->gravity, lane_select(touching, lane_all(0), seconds * 0.5f)),
        seconds);
    lane_vec3 reach = lv_abs(lead);
    lane_u fast = LANE_MASK(lv_dot(rows->velocity, rows->velocity) > FAST_LEAD_SPEED * FAST_LEAD_SPEED);
    lane_f most = lane_select(fast, lane_all(FAST_LEAD_MAX_METRES), lane_all(LEAD_MAX_METRES));
    return lv_scale(lead, most / lane_max(lane_max(reach.x, reach.y), lane_max(reach.z, most)));
}

// In grid units from each chunk's corner.
typedef struct {
    int32_t low[3][LANES], high[3][LANES];
} fat_box_lanes;

LANE_INLINE void store_fat_sides(fat_box_lanes *boxes, int axis, lane_f centre, lane_f half, lane_f lead) {
    const lane_f zero = lane_all(0);
    lane_f low = (centre - half + lane_min(lead, zero)) * (float)GRID_UNITS_PER_METRE;
    lane_f high = (centre + half + lane_max(lead, zero)) * (float)GRID_UNITS_PER_METRE;
    lane_store_u(boxes->low[axis], lane_round(low - 0.5f));
    lane_store_u(boxes->high[axis], lane_round(high + 0.5f));
}

LANE_INLINE void make_fat_boxes(body_block *block, uint32_t lane, const row_lanes *rows,
                                const profile_lanes *profile, const bounds_lanes *swept, bool first,
                                fat_box_lanes *boxes) {
    lane_vec3 lead = lead_of(block, lane, rows, profile, first);
    lane_vec3 centre = lv_add(local_offsets(rows), swept->centre);
    lane_f pad = 0.03f + 0.1f * lane_min(profile->inner_radius, lane_all(1));
    store_fat_sides(boxes, 0, centre.x, swept->half.x + pad, lead.x);
    store_fat_sides(boxes, 1, centre.y, swept->half.y + pad, lead.y);
    store_fat_sides(boxes, 2, centre.z, swept->half.z + pad, lead.z);
}

LANE_INLINE row_refit refit_in_lane(const fat_box_lanes *boxes, uint32_t lane, uint32_t row) {
    return (row_refit){row,
                       {boxes->low[0][lane], boxes->low[1][lane], boxes->low[2][lane]},
                       {boxes->high[0][lane], boxes->high[1][lane], boxes->high[2][lane]}};
}

LANE_INLINE lane_u crossed_rows(const body_block *block, uint32_t lane) {
    lane_u home = lane_load_u(&block->lattice[0][lane]) >> 24 |
                  (lane_load_u(&block->lattice[1][lane]) >> 24) << 8 |
                  (lane_load_u(&block->lattice[2][lane]) >> 24) << 16;
    return LANE_MASK(home != lane_load_u(&block->home[lane]));
}

// Those that may sleep with nothing to hold them up.
LANE_INLINE lane_u motionless_rows(const row_lanes *rows, const profile_lanes *profile,
                                   const step_timing *timing) {
    return LANE_MASK(rows->still_ticks >= timing->sleep_ticks) & lv_is_zero(rows->velocity) &
           lv_is_zero(rows->spin) & lv_is_zero(profile->gravity);
}

enum {
    DIGEST_ROUNDS = 9,
    DIGESTED_BLOCKS_MAX = 4
};

// The two words of each row that a round takes in.
LANE_INLINE void digest_words(const body_block *block, uint32_t lane, int round, lane_u words[2]) {
    const void *const fields[][2] = {{&block->velocity[0][lane], &block->velocity[1][lane]},
                                     {&block->velocity[2][lane], &block->spin[0][lane]},
                                     {&block->spin[1][lane], &block->spin[2][lane]},
                                     {&block->lattice[0][lane], &block->lattice[1][lane]},
                                     {&block->lattice[2][lane], &block->still_ticks[lane]},
                                     {&block->rotation[0][lane], &block->rotation[1][lane]},
                                     {&block->rotation[2][lane], &block->rotation[3][lane]}};
    // The last rounds only mix.
    bool mixes = round >= (int)COUNT_OF(fields);
    words[0] = mixes ? lane_all_u(0) : lane_load_u(fields[round][0]);
    words[1] = mixes ? lane_all_u(0) : lane_load_u(fields[round][1]);
    if (!mixes && fields[round][1] == &block->still_ticks[lane]) {
        words[1] = words[1] << 3 | (lane_load_u(&block->flags[lane]) & (uint32_t)ROW_ASLEEP);
    }
}

// A bijection of the 64-bit state, so a change to one word always changes the digest.
LANE_INLINE void absorb(lane_u state[2], const lane_u words[2]) {
    lane_u a = state[0] + words[0];
    lane_u b = state[1] + words[1];
    a = (a ^ a >> 16) * 0x9e3779b1u;
    b = (b ^ b >> 15) * 0x85ebca77u;
    state[0] = a + b;
    state[1] = b ^ state[0];
}

// Adds the digests of the living rows at `lane` of `count` blocks. A digest is one long chain, so several
// blocks at once keep the processor busier.
LANE_INLINE void add_digests(const body_block *blocks, int count, uint32_t lane, lane_u sums[2]) {
    lane_u states[DIGESTED_BLOCKS_MAX][2];
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        states[i][0] = lane_load_u(&blocks[i].seed[0][lane]);
        states[i][1] = lane_load_u(&blocks[i].seed[1][lane]);
    }
#pragma GCC unroll 9
    for (int round = 0; round < DIGEST_ROUNDS; round++) {
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            lane_u words[2];
            digest_words(&blocks[i], lane, round, words);
            absorb(states[i], words);
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        lane_u living = living_rows(&blocks[i], lane);
        sums[0] += states[i][0] & living;
        sums[1] += states[i][1] & living;
    }
}
