// Keeps what follows from a row (its digest, bounds, fat box and chunk) in step with the row.
#include "common/base/random.h"
#include "common/base/sort.h"
#include "common/dynamics/kernels/integrate.h"
#include "common/dynamics/kernels/row_kernels.h"
#include "common/dynamics/scene_state.h"

// A fat box reaches ahead of its body, so that pairs are found again only now and then.
#define LEAD_SECONDS 0.6f
#define TOUCHING_LEAD_SECONDS 0.1f
#define LEAD_MAX_METRES 12.0f

enum {
    ADVANCE_GRAIN_BLOCKS = 256
};

static digest_sum *sum_for(scene *physics, uint32_t slot) {
    return store_is_awake(&physics->bodies, slot) ? &physics->awake_digest : &physics->resting_digest;
}

body_row row_open(scene *physics, uint32_t slot) {
    body_row row = store_row(&physics->bodies, slot);
    row_lanes lanes = load_rows(row.block, row.lane);
    uint32_t digest[2];
    digest_rows(row.block, row.lane, &lanes, digest);
    sum_for(physics, slot)->half[0] -= digest[0];
    sum_for(physics, slot)->half[1] -= digest[1];
    return row;
}

grid_box row_fat_box(const scene *physics, body_row row) {
    grid_box box;
    FOR_AXES (axis) {
        box.chunk[axis] = physics->bodies.slots.items[row.block->slot[row.lane]].chunk[axis];
        box.low[axis] = (int32_t)(row.block->fat_low[axis][row.lane] * GRID_UNITS_PER_METRE);
        box.high[axis] = (int32_t)(row.block->fat_high[axis][row.lane] * GRID_UNITS_PER_METRE);
    }
    return box;
}

void row_drop_fat_box(scene *physics, body_row row) {
    grid_box box = row_fat_box(physics, row);
    uint32_t slot = row.block->slot[row.lane];
    broad_phase_remove(physics->grid, slot, &box, row.block->flags[row.lane] >> ROW_LEVEL_SHIFT);
    slot_set_add(&physics->refitted, slot);
}

static far_vec3 from_lanes(lane_vec3 v) {
    return vec3(v.x, v.y, v.z);
}

// The lead varies from body to body, and most for a first box, so that they do not all run out at once.
static far_vec3 lead_of(body_row row, const body_profile *profile, bool first) {
    float chance = (float)(mix64(row.block->slot[row.lane]) >> 56) / 256;
    bool touching = row.block->flags[row.lane] & ROW_TOUCHING;
    float seconds =
        (touching ? TOUCHING_LEAD_SECONDS : LEAD_SECONDS) * (first ? chance : 0.75f + 0.5f * chance);
    far_vec3 lead = vec3_scale(vec3_add_scaled(row_vec3(row.block->velocity, row.lane), profile->gravity,
                                               touching ? 0 : seconds / 2),
                               seconds);
    const far_vec3 most = vec3(LEAD_MAX_METRES, LEAD_MAX_METRES, LEAD_MAX_METRES);
    return vec3_min(vec3_max(lead, vec3_negate(most)), most);
}

static void give_fat_box(scene *physics, body_row row, const row_lanes *lanes, const bounds_lanes *swept,
                         bool first) {
    uint32_t slot = row.block->slot[row.lane];
    const body_profile *profile = row_profile(&physics->bodies, row);
    const far_vec3 zero = vec3(0, 0, 0);
    far_vec3 lead = store_is_awake(&physics->bodies, slot) ? lead_of(row, profile, first) : zero;
    float pad = 0.03f + 0.1f * float_min(profile->inner_radius, 1);
    far_vec3 centre = from_lanes(lv_add(local_offsets(lanes), swept->centre));
    far_vec3 half = vec3_add(from_lanes(swept->half), vec3(pad, pad, pad));
    far_vec3 low = vec3_scale(vec3_add(vec3_sub(centre, half), vec3_min(lead, zero)), GRID_UNITS_PER_METRE);
    far_vec3 high = vec3_scale(vec3_add(vec3_add(centre, half), vec3_max(lead, zero)), GRID_UNITS_PER_METRE);
#pragma GCC unroll 3
    FOR_AXES (axis) {
        row.block->fat_low[axis][row.lane] = (float)float_floor(vec3_axis(low, axis)) / GRID_UNITS_PER_METRE;
        row.block->fat_high[axis][row.lane] =
            (float)(float_floor(vec3_axis(high, axis)) + 1) / GRID_UNITS_PER_METRE;
    }
    grid_box box = row_fat_box(physics, row);
    uint32_t level = broad_phase_insert(physics->grid, slot, &box);
    row.block->flags[row.lane] =
        (row.block->flags[row.lane] & ((1u << ROW_LEVEL_SHIFT) - 1)) | level << ROW_LEVEL_SHIFT;
    slot_set_add(&physics->refitted, slot);
}

static void bound_row(scene *physics, body_row row, fat_box_choice choice) {
    row_lanes lanes = load_rows(row.block, row.lane);
    profile_lanes profile = load_profiles(physics->bodies.profiles.all.items, &row.block->profile[row.lane]);
    bounds_lanes swept = sweep_rows(&lanes, &profile, &physics->timing);
    store_bounds(physics->bounds.items, &row.block->slot[row.lane], &lanes, &swept);
    if (choice == FAT_BOX_KEEP && !misfit_rows(row.block, row.lane, &lanes, &swept)) {
        return;
    }
    if (choice != FAT_BOX_ABSENT) {
        row_drop_fat_box(physics, row);
    }
    give_fat_box(physics, row, &lanes, &swept, choice == FAT_BOX_ABSENT);
}

void row_close(scene *physics, uint32_t slot, fat_box_choice choice) {
    body_row row = store_row(&physics->bodies, slot);
    row_lanes lanes = load_rows(row.block, row.lane);
    uint32_t digest[2];
    digest_rows(row.block, row.lane, &lanes, digest);
    sum_for(physics, slot)->half[0] += digest[0];
    sum_for(physics, slot)->half[1] += digest[1];
    bound_row(physics, row, choice);
}

static far_vec3 within_limit(far_vec3 v, float most) {
    // A huge impulse on a light body may overflow, or overflow when it is squared.
    const far_vec3 huge = vec3(1e18f, 1e18f, 1e18f);
    return from_lanes(flush_tiny(limit_length(lv_all(vec3_min(vec3_max(v, vec3_negate(huge)), huge)), most)));
}

void row_set_velocity(body_row row, far_vec3 velocity, far_vec3 spin) {
    row_set_vec3(row.block->velocity, row.lane, within_limit(velocity, BODY_MAX_SPEED));
    row_set_vec3(row.block->spin, row.lane, within_limit(spin, BODY_MAX_SPIN));
}

static void advance_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    const advance_job job = {physics->timing, physics->bodies.awake.blocks.items,
                             physics->bodies.profiles.all.items, physics->bounds.items,
                             physics->attention.items};
    physics->kernels->advance(&job, begin, end, &physics->workers.items[worker].digest);
}

void rows_advance(scene *physics) {
    ARRAY_RESIZE(physics->attention, physics->bodies.awake.blocks.count);
    workers_run(physics->options.pool, physics->attention.count, ADVANCE_GRAIN_BLOCKS, advance_task, physics);
    physics->awake_digest = (digest_sum){0};
    for (size_t i = 0; i < physics->workers.count; i++) {
        digest_sum *part = &physics->workers.items[i].digest;
        physics->awake_digest.half[0] += part->half[0];
        physics->awake_digest.half[1] += part->half[1];
        *part = (digest_sum){0};
    }
}

// Carries the lattice's top bits into the slot's chunk, and stops the body at the edge of the range.
static void cross(scene *physics, uint32_t slot) {
    body_row row = row_open(physics, slot);
    far_position from = row_position(&physics->bodies, row);
    far_position to = {{from.chunk[0], from.chunk[1], from.chunk[2]}, {1, 1, 1}};
    int64_t steps[3];
    FOR_AXES (axis) {
        steps[axis] = (int64_t)(int32_t)(row.block->lattice[axis][row.lane] -
                                         ((uint32_t)from.chunk[axis] << CHUNK_LATTICE_BITS)) -
                      (1 << LATTICE_BITS);
    }
    unsigned stopped = position_move_lattice(&to, steps);
    row_set_position(&physics->bodies, row, &to);
    world_event crossing = {.type = EVENT_CROSSED, .entity = physics->bodies.slots.items[slot].id};
    FOR_AXES (axis) {
        float shift = (float)((int32_t)(to.chunk[axis] - from.chunk[axis]) * FAR_CHUNK_METRES);
        row.block->fat_low[axis][row.lane] -= shift;
        row.block->fat_high[axis][row.lane] -= shift;
        if (stopped >> axis & 1) {
            row.block->velocity[axis][row.lane] = 0;
        }
        crossing.crossing.from[axis] = from.chunk[axis];
        crossing.crossing.to[axis] = to.chunk[axis];
    }
    row_close(physics, slot, FAT_BOX_KEEP);
    if (memcmp(from.chunk, to.chunk, sizeof from.chunk) != 0) {
        ARRAY_PUSH(*physics->events, crossing);
    }
}

static void attend(scene *physics, body_row row) {
    uint32_t slot = row.block->slot[row.lane];
    row_lanes lanes = load_rows(row.block, row.lane);
    if (physics->timing.sleep_ticks && lanes.still_ticks >= physics->timing.sleep_ticks &&
        !(row.block->flags[row.lane] & ROW_TOUCHING)) {
        profile_lanes profile =
            load_profiles(physics->bodies.profiles.all.items, &row.block->profile[row.lane]);
        if (motionless_rows(&lanes, &profile, &physics->timing)) {
            ARRAY_PUSH(physics->motionless, slot);
        }
    }
    if (crossed_rows(row.block, row.lane, &lanes)) {
        ARRAY_PUSH(physics->keys, slot);
    } else {
        bound_row(physics, row, FAT_BOX_KEEP);
    }
}

void rows_attend(scene *physics) {
    physics->keys.count = physics->motionless.count = 0;
    for (size_t block = 0; block < physics->attention.count; block++) {
        for (uint32_t lanes = physics->attention.items[block]; lanes; lanes &= lanes - 1) {
            attend(physics,
                   (body_row){&physics->bodies.awake.blocks.items[block], (uint32_t)__builtin_ctz(lanes)});
        }
    }
    // Crossings are events, so they go in order of slot and not of row.
    sort_u64(physics->keys.items, physics->keys.count, &physics->sort_spare);
    for (size_t i = 0; i < physics->keys.count; i++) {
        cross(physics, (uint32_t)physics->keys.items[i]);
    }
}
