// The one pass over all awake bodies. Those that touch nothing are moved here and never meet the solver.
#include "common/dynamics/kernels/row_kernels.h"
#include "common/dynamics/kernels/tumble.h"

enum {
    PREFETCH_BLOCKS = 4
};

LANE_INLINE void store_field(float field[][BLOCK_ROWS], uint32_t lane, lane_vec3 v) {
    lane_store(&field[0][lane], v.x);
    lane_store(&field[1][lane], v.y);
    lane_store(&field[2][lane], v.z);
}

// Moves the rows in `free_rows`.
LANE_INLINE void fly(body_block *block, uint32_t lane, row_lanes *rows, lane_u free_rows,
                     const profile_lanes *profile, const step_timing *timing) {
    lane_f seconds = lane_all(timing->substep_seconds);
    lane_vec3 velocity = rows->velocity;
    lane_vec3 moved = lv_zero();
    // Without gravity or damping, accelerating changes nothing.
    if (lane_mask_bits(~lv_is_zero(profile->gravity) | LANE_MASK(profile->linear_keep != 1))) {
        for (uint32_t substep = 0; substep < timing->substeps; substep++) {
            velocity = accelerate(velocity, profile->gravity, profile->linear_keep, timing);
            moved = lv_add_scaled(moved, velocity, seconds);
        }
        rows->velocity = lv_select(free_rows, flush_tiny(velocity), rows->velocity);
        store_field(block->velocity, lane, rows->velocity);
    } else {
        for (uint32_t substep = 0; substep < timing->substeps; substep++) {
            moved = lv_add_scaled(moved, velocity, seconds);
        }
    }
    rows->lattice[0] += lattice_steps(moved.x) & free_rows;
    rows->lattice[1] += lattice_steps(moved.y) & free_rows;
    rows->lattice[2] += lattice_steps(moved.z) & free_rows;
    lane_store_u(&block->lattice[0][lane], rows->lattice[0]);
    lane_store_u(&block->lattice[1][lane], rows->lattice[1]);
    lane_store_u(&block->lattice[2][lane], rows->lattice[2]);
}

LANE_INLINE void spin_freely(body_block *block, uint32_t lane, row_lanes *rows, lane_u free_rows,
                             const profile_lanes *profile, const advance_job *job) {
    const step_timing *timing = &job->timing;
    if (lane_mask_bits(free_rows & ~lv_is_zero(rows->spin)) == 0) {
        return;
    }
    lane_vec3 spin = rows->spin;
    lane_vec3 turned = lv_zero();
    for (uint32_t substep = 0; substep < timing->substeps; substep++) {
        spin = lv_scale(spin, profile->angular_keep);
        turned = lv_add_scaled(turned, spin, lane_all(timing->substep_seconds));
    }
    // A sphere has no core, and so needs no look at its moments.
    lane_u indices = lane_load_u(&block->profile[lane]) & LANE_MASK(profile->core_radius > 0);
    const attitude to =
        finish_turning((attitude){rows->rotation, spin}, lv_select(free_rows, turned, lv_zero()),
                       job->profiles, indices, timing);
    rows->spin = lv_select(free_rows, to.spin, rows->spin);
    rows->rotation = to.rotation;
    store_field(block->spin, lane, rows->spin);
    store_field(block->rotation, lane, rows->rotation.v);
    lane_store(&block->rotation[3][lane], rows->rotation.w);
}

LANE_INLINE lane_u count_still_ticks(const row_lanes *rows, const profile_lanes *profile,
                                     const step_timing *timing) {
    lane_f speed_squared = lv_dot(rows->velocity, rows->velocity) +
                           lv_dot(rows->spin, rows->spin) * (profile->outer_radius * profile->outer_radius);
    lane_u more = LANE_MASK(rows->still_ticks < timing->sleep_ticks) & 1u;
    return (rows->still_ticks + more) & LANE_MASK(speed_squared < SLEEP_SPEED * SLEEP_SPEED);
}

// Returns the rows that need attention.
LANE_INLINE uint32_t advance_rows(const advance_job *job, body_block *block, uint32_t lane,
                                  const profile_lanes *profile, lane_u sums[2]) {
    const step_timing *timing = &job->timing;
    row_lanes rows = load_rows(block, lane);

    lane_u living = LANE_MASK(lane_load_u(&block->slot[lane]) != 0);
    lane_u flags = lane_load_u(&block->flags[lane]);
    lane_u free_rows = LANE_MASK((flags & (uint32_t)ROW_SOLVED) == 0);
    if (lane_mask_bits(LANE_MASK((flags & (uint32_t)(ROW_SOLVED | ROW_TOUCHING)) != 0))) {
        lane_store_u(&block->flags[lane],
                     flags & ~((uint32_t)ROW_SOLVED | (free_rows & (uint32_t)ROW_TOUCHING)));
    }
    fly(block, lane, &rows, free_rows, profile, timing);
    spin_freely(block, lane, &rows, free_rows, profile, job);

    bounds_lanes swept = sweep_rows(&rows, profile, timing);
    store_bounds(job->bounds, &block->slot[lane], &rows, &swept);
    lane_u attention = crossed_rows(block, lane, &rows) | misfit_rows(block, lane, &rows, &swept);
    if (timing->sleep_ticks) {
        rows.still_ticks = count_still_ticks(&rows, profile, timing) & living;
        lane_store_u(&block->still_ticks[lane], rows.still_ticks);
        attention |= motionless_rows(&rows, profile, timing);
    }
    lane_u digest[2];
    digest_rows(block, lane, &rows, digest);
    sums[0] += digest[0] & living;
    sums[1] += digest[1] & living;
    return lane_mask_bits(attention & living);
}

size_t LANE_NAME(advance)(const advance_job *job, size_t first_block, size_t end_block, digest_sum *sum) {
    const advance_job own = *job; // so that stores to rows cannot be taken to change it
    lane_u sums[2] = {lane_all_u(0), lane_all_u(0)};
    lane_u loaded = lane_all_u(0);
    profile_lanes profile = load_profiles(own.profiles, (const uint32_t[LANES]){0});
    size_t count = 0;
    for (size_t block = first_block; block < end_block; block++) {
        const char *ahead =
            (const char *)&own
                .blocks[block + PREFETCH_BLOCKS < own.block_count ? block + PREFETCH_BLOCKS : block];
#pragma GCC unroll 16
        for (size_t offset = 0; offset < sizeof(body_block); offset += 64) {
            prefetch(ahead + offset);
        }
        uint32_t attention = 0;
        for (uint32_t lane = 0; lane < BLOCK_ROWS; lane += LANES) {
            // Neighbouring rows mostly have the profiles that the last ones had.
            const uint32_t *wanted = &own.blocks[block].profile[lane];
            if (lane_mask_bits(LANE_MASK(lane_load_u(wanted) != loaded))) {
                loaded = lane_load_u(wanted);
                profile = load_profiles(own.profiles, wanted);
            }
            attention |= advance_rows(&own, &own.blocks[block], lane, &profile, sums) << lane;
        }
        for (; attention; attention &= attention - 1) {
            uint32_t lane = (uint32_t)__builtin_ctz(attention);
            own.attention[count++] = (uint32_t)block * BLOCK_ROWS + lane;
            prefetch(own.slots[own.blocks[block].slot[lane]].chunk.along);
            prefetch(&own.slots[own.blocks[block].slot[lane]].row);
        }
    }
    sum->half[0] += lane_sum_u(sums[0]);
    sum->half[1] += lane_sum_u(sums[1]);
    return count;
}
