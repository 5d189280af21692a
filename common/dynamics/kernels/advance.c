// The passes over all awake bodies. Those that touch nothing are moved here and never meet the solver. Each
// pass is a short loop, and the caller runs them in turn on a few blocks that stay in the cache.
#include "common/dynamics/kernels/row_kernels.h"
#include "common/dynamics/kernels/tumble.h"

enum {
    BOUNDS_AHEAD_BLOCKS = 6
};

LANE_INLINE void store_field(float field[][BLOCK_ROWS], uint32_t lane, lane_vec3 v) {
    lane_store(&field[0][lane], v.x);
    lane_store(&field[1][lane], v.y);
    lane_store(&field[2][lane], v.z);
}

// Moves the rows in `free_rows`.
LANE_INLINE void fly(body_block *block, uint32_t lane, lane_u free_rows, const profile_lanes *profile,
                     const step_timing *timing) {
    lane_f seconds = lane_all(timing->substep_seconds);
    const lane_vec3 before = load_field(block->velocity, lane);
    lane_vec3 moved = lv_zero();
    // Without gravity or damping, accelerating changes nothing.
    if (lane_mask_bits(~lv_is_zero(profile->gravity) | LANE_MASK(profile->linear_keep != 1))) {
        lane_vec3 velocity = before;
        for (uint32_t substep = 0; substep < timing->substeps; substep++) {
            velocity = accelerate(velocity, profile->gravity, profile->linear_keep, timing);
            moved = lv_add_scaled(moved, velocity, seconds);
        }
        store_field(block->velocity, lane, lv_select(free_rows, flush_tiny(velocity), before));
    } else {
        for (uint32_t substep = 0; substep < timing->substeps; substep++) {
            moved = lv_add_scaled(moved, before, seconds);
        }
    }
    const lane_f metres[] = {moved.x, moved.y, moved.z};
#pragma GCC unroll 3
    FOR_AXES (axis) {
        uint32_t *lattice = &block->lattice[axis][lane];
        lane_store_u(lattice, lane_load_u(lattice) + (lattice_steps(metres[axis]) & free_rows));
    }
}

LANE_INLINE void spin_freely(body_block *block, uint32_t lane, lane_u free_rows, const profile_lanes *profile,
                             const advance_job *job) {
    const step_timing *timing = &job->timing;
    const row_lanes rows = load_rows(block, lane);
    lane_vec3 spin = rows.spin;
    lane_vec3 turned = lv_zero();
    for (uint32_t substep = 0; substep < timing->substeps; substep++) {
        spin = lv_scale(spin, profile->angular_keep);
        turned = lv_add_scaled(turned, spin, lane_all(timing->substep_seconds));
    }
    // A sphere has no core, and so needs no look at its moments.
    lane_u indices = lane_load_u(&block->profile[lane]) & LANE_MASK(profile->core_radius > 0);
    const attitude to =
        finish_turning((attitude){rows.rotation, spin}, lv_select(free_rows, turned, lv_zero()),
                       job->profiles, indices, timing);
    store_field(block->spin, lane, lv_select(free_rows, to.spin, rows.spin));
    store_field(block->rotation, lane, to.rotation.v);
    lane_store(&block->rotation[3][lane], to.rotation.w);
}

LANE_INLINE lane_u count_still_ticks(const row_lanes *rows, const profile_lanes *profile,
                                     const step_timing *timing) {
    lane_f speed_squared = lv_dot(rows->velocity, rows->velocity) +
                           lv_dot(rows->spin, rows->spin) * (profile->outer_radius * profile->outer_radius);
    lane_u more = LANE_MASK(rows->still_ticks < timing->sleep_ticks) & 1u;
    return (rows->still_ticks + more) & LANE_MASK(speed_squared < SLEEP_SPEED * SLEEP_SPEED);
}

// Neighbouring rows mostly have the profiles that the last ones had.
typedef struct {
    lane_u indices;
    profile_lanes profile;
} loaded_profiles;

LANE_INLINE loaded_profiles profiles_of(const advance_job *job, const body_block *block, uint32_t lane) {
    return (loaded_profiles){lane_load_u(&block->profile[lane]),
                             load_profiles(job->profiles, &block->profile[lane])};
}

LANE_INLINE void follow_profiles(const advance_job *job, const body_block *block, uint32_t lane,
                                 loaded_profiles *loaded) {
    if (lane_mask_bits(LANE_MASK(lane_load_u(&block->profile[lane]) != loaded->indices))) {
        *loaded = profiles_of(job, block, lane);
    }
}

size_t LANE_NAME(move_rows)(const advance_job *job, size_t first_block, size_t end_block, uint32_t *crossed) {
    const advance_job own = *job; // so that stores to rows cannot be taken to change it
    loaded_profiles loaded = profiles_of(&own, &own.blocks[first_block], 0);
    uint32_t crossings[PASS_BLOCKS * BLOCK_ROWS / LANES][2];
    size_t crossing_count = 0;
    for (size_t row = first_block * BLOCK_ROWS; row < end_block * BLOCK_ROWS; row += LANES) {
        body_block *block = &own.blocks[row / BLOCK_ROWS];
        const uint32_t lane = row % BLOCK_ROWS / LANES * LANES;
        lane_u flags = lane_load_u(&block->flags[lane]);
        lane_u free_rows = LANE_MASK((flags & (uint32_t)ROW_SOLVED) == 0);
        if (lane_mask_bits(LANE_MASK((flags & (uint32_t)(ROW_SOLVED | ROW_TOUCHING)) != 0))) {
            lane_store_u(&block->flags[lane],
                         flags & ~((uint32_t)ROW_SOLVED | (free_rows & (uint32_t)ROW_TOUCHING)));
        }
        if (lane_mask_bits(free_rows)) {
            follow_profiles(&own, block, lane, &loaded);
            fly(block, lane, free_rows, &loaded.profile, &own.timing);
            if (lane_mask_bits(free_rows & ~lv_is_zero(load_field(block->spin, lane)))) {
                spin_freely(block, lane, free_rows, &loaded.profile, &own);
            }
        }
        crossings[crossing_count][0] = (uint32_t)row;
        crossings[crossing_count][1] = lane_mask_bits(crossed_rows(block, lane));
        crossing_count += crossings[crossing_count][1] != 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < crossing_count; i++) {
        for (uint32_t left = crossings[i][1]; left; left &= left - 1) {
            crossed[count++] = crossings[i][0] + (uint32_t)__builtin_ctz(left);
        }
    }
    return count;
}

// Few blocks need this, so it loads its rows again rather than crowd the registers of the loop over all.
static __attribute__((noinline)) void refit_misfits(const advance_job *job, uint32_t row, uint32_t misfits,
                                                    fit_results *results) {
    body_block *block = &job->blocks[row / BLOCK_ROWS];
    const uint32_t lane = row % BLOCK_ROWS / LANES * LANES;
    const row_lanes rows = load_rows(block, lane);
    const profile_lanes profile = load_profiles(job->profiles, &block->profile[lane]);
    const bounds_lanes swept = sweep_rows(&rows, &profile, &job->timing);
    fat_box_lanes boxes;
    make_fat_boxes(block, lane, &rows, &profile, &swept, false, &boxes);
    for (; misfits; misfits &= misfits - 1) {
        uint32_t which = (uint32_t)__builtin_ctz(misfits);
        results->refits[results->refit_count++] = refit_in_lane(&boxes, which, row + which);
    }
}

LANE_INLINE void count_rest(const advance_job *job, body_block *block, uint32_t lane,
                            const profile_lanes *profile, fit_results *results) {
    row_lanes rows = load_rows(block, lane);
    rows.still_ticks = count_still_ticks(&rows, profile, &job->timing) & living_rows(block, lane);
    lane_store_u(&block->still_ticks[lane], rows.still_ticks);
    lane_u alone = LANE_MASK((lane_load_u(&block->flags[lane]) & (uint32_t)ROW_TOUCHING) == 0);
    for (uint32_t left = lane_mask_bits(motionless_rows(&rows, profile, &job->timing) & alone); left;
         left &= left - 1) {
        results->motionless[results->motionless_count++] = block->slot[lane + (uint32_t)__builtin_ctz(left)];
    }
}

LANE_INLINE void bound_rows(const advance_job *job, size_t first_block, size_t end_block,
                            fit_results *results) {
    loaded_profiles loaded = profiles_of(job, &job->blocks[first_block], 0);
    uint32_t misfits[PASS_BLOCKS * BLOCK_ROWS / LANES][2];
    size_t misfit_count = 0;
    for (size_t row = first_block * BLOCK_ROWS; row < end_block * BLOCK_ROWS; row += LANES) {
        body_block *block = &job->blocks[row / BLOCK_ROWS];
        const uint32_t lane = row % BLOCK_ROWS / LANES * LANES;
        if (lane == 0 && row / BLOCK_ROWS + 2 * (size_t)PASS_BLOCKS < job->block_count) {
#pragma GCC unroll 16
            for (size_t offset = 0; offset < sizeof(body_block); offset += 64) {
                prefetch((const char *)(block + 2 * (size_t)PASS_BLOCKS) + offset);
            }
        }
        if (lane == 0 && row / BLOCK_ROWS + BOUNDS_AHEAD_BLOCKS < job->block_count) {
            // Rows that are next to each other mostly have slots that are too.
            prefetch_to_write(&job->bounds[block[BOUNDS_AHEAD_BLOCKS].slot[0]]);
            prefetch_to_write(&job->bounds[block[BOUNDS_AHEAD_BLOCKS].slot[BLOCK_ROWS / 2]]);
        }
        follow_profiles(job, block, lane, &loaded);
        const row_lanes rows = load_rows(block, lane);
        const bounds_lanes swept = sweep_rows(&rows, &loaded.profile, &job->timing);
        // Listed without a branch, which would be mispredicted at the end of a long chain.
        misfits[misfit_count][0] = (uint32_t)row;
        misfits[misfit_count][1] =
            lane_mask_bits(misfit_rows(block, lane, &rows, &swept) & living_rows(block, lane));
        misfit_count += misfits[misfit_count][1] != 0;
        store_bounds(job->bounds, &block->slot[lane], &rows, &swept);
        if (job->timing.sleep_ticks) {
            count_rest(job, block, lane, &loaded.profile, results);
        }
    }
    for (size_t i = 0; i < misfit_count; i++) {
        refit_misfits(job, misfits[i][0], misfits[i][1], results);
    }
}

void LANE_NAME(fit_rows)(const advance_job *job, size_t first_block, size_t end_block, fit_results *results) {
    const advance_job own = *job;
    bound_rows(&own, first_block, end_block, results);
    lane_u sums[2] = {lane_all_u(0), lane_all_u(0)};
    for (size_t block = first_block; block < end_block;) {
        bool several = end_block - block >= DIGESTED_BLOCKS_MAX;
        for (uint32_t lane = 0; lane < BLOCK_ROWS; lane += LANES) {
            if (several) {
                add_digests(&own.blocks[block], DIGESTED_BLOCKS_MAX, lane, sums);
            } else {
                add_digests(&own.blocks[block], 1, lane, sums);
            }
        }
        block += several ? DIGESTED_BLOCKS_MAX : 1;
    }
    results->digest.half[0] += lane_sum_u(sums[0]);
    results->digest.half[1] += lane_sum_u(sums[1]);
}
