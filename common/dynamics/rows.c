// Keeps what follows from a row (its digest, bounds, fat box and chunk) in step with the row.
#include "common/base/ensure.h"
#include "common/base/sort.h"
#include "common/dynamics/kernels/integrate.h"
#include "common/dynamics/kernels/row_kernels.h"
#include "common/dynamics/scene_state.h"

// More than a body's share of any contact margin, and than rounding can bend its path while it keeps a fat
// box.
#define COASTING_CLEARANCE_METRES 0.3f
// A slower body could keep its box for so long that rounding would lead it off its course.
#define COASTING_LEAST_SPEED 0.5f

enum {
    ADVANCE_GRAIN_BLOCKS = 128,
    STEERED_GRAIN = 128
};

// `sign` is 1 to add the row's digest, or -1 to take it out.
static void count_digest(digest_sum *sum, body_row row, int sign) {
    uint32_t digest[2] = {0};
    add_digests(row.block, 1, row.lane, digest);
    sum->half[0] += (uint32_t)sign * digest[0];
    sum->half[1] += (uint32_t)sign * digest[1];
}

static digest_sum *sum_for(scene *physics, uint32_t slot) {
    return store_is_awake(&physics->bodies, slot) ? &physics->awake_digest : &physics->resting_digest;
}

body_row row_open(scene *physics, uint32_t slot) {
    ENSURE(store_has(&physics->bodies, slot));
    body_row row = store_row(&physics->bodies, slot);
    ENSURE(row.block->slot[row.lane] == slot);
    count_digest(sum_for(physics, slot), row, -1);
    return row;
}

static inline grid_box fat_box_of(const scene *physics, body_row row) {
    grid_box box;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        box.chunk.along[axis] = physics->bodies.slots.items[row.block->slot[row.lane]].chunk.along[axis];
        int32_t unit = 1 << (row.block->flags[row.lane] >> ROW_FAT_SHIFT);
        box.low[axis] = (int16_t)row.block->fat[axis][row.lane] * unit;
        box.high[axis] = (int16_t)(row.block->fat[axis][row.lane] >> 16) * unit;
    }
    return box;
}

// A row holds each side of its fat box in 16 bits, so a large box is held in a coarser unit. This picks the
// finest power of two that is enough, and rounds the sides outwards to it.
static inline void set_fat_box(body_row row, const int32_t low[3], const int32_t high[3]) {
    uint32_t sizes = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        sizes |= (uint32_t)(low[axis] ^ low[axis] >> 31) | (uint32_t)(high[axis] ^ high[axis] >> 31);
    }
    uint32_t shift = 0;
    while (sizes >> shift > INT16_MAX / 2) {
        shift++;
    }
#pragma GCC unroll 3
    FOR_AXES (axis) {
        row.block->fat[axis][row.lane] = (uint16_t)(low[axis] >> shift) | (uint32_t) - (-high[axis] >> shift)
                                                                              << 16;
    }
    row.block->flags[row.lane] =
        (row.block->flags[row.lane] & ((1u << ROW_FAT_SHIFT) - 1)) | shift << ROW_FAT_SHIFT;
}

static inline void describe_row(const scene *physics, body_row row, bool awake, grid_change *change) {
    const body_def *def = &row_profile(&physics->bodies, row)->def;
    change->box = fat_box_of(physics, row);
    change->member = row.block->slot[row.lane];
    change->what = collision_class_of(def);
    change->awake = awake;
    change->coasting = row.block->flags[row.lane] & ROW_COASTING;
    change->collides_with_terrain =
        awake && def->motion == MOTION_DYNAMIC && !def->sensor && (def->mask & LAYER_TERRAIN);
}

void row_ask_for_search(scene *physics, uint32_t slot) {
    describe_row(physics, store_row(&physics->bodies, slot), store_is_awake(&physics->bodies, slot),
                 ARRAY_ADD(physics->refits));
}

void scene_warm_around(const scene *physics, const uint32_t *slots, size_t count) {
    if (!broad_phase_needs_warming(physics->grid)) {
        return;
    }
    count = count < SCENE_WARM_BATCH ? count : SCENE_WARM_BATCH;
    for (size_t i = 0; i < count; i++) {
        prefetch_bytes(&physics->bodies.slots.items[slots[i]], sizeof(body_slot));
    }
    grid_box around[SCENE_WARM_BATCH];
    for (size_t i = 0; i < count; i++) {
        around[i] = fat_box_of(physics, store_row(&physics->bodies, slots[i]));
    }
    broad_phase_warm(physics->grid, around, count);
}

void row_drop_fat_box(scene *physics, body_row row) {
    grid_box box = fat_box_of(physics, row);
    broad_phase_remove(physics->grid, row.block->slot[row.lane], &box);
    slot_set_add(&physics->refitted, row.block->slot[row.lane]);
}

static far_vec3 from_lanes(lane_vec3 v) {
    return vec3(v.x, v.y, v.z);
}

// Stores the row's bounds, and gives the row a new fat box if it needs one. It returns true if it did, and
// the caller must then tell the broad phase.
static bool fit_row(scene *physics, body_row row, fat_box_choice choice) {
    row_lanes lanes = load_rows(row.block, row.lane);
    profile_lanes form = load_profiles(physics->bodies.profiles.all.items, &row.block->profile[row.lane]);
    bounds_lanes swept = sweep_rows(&lanes, &form, &physics->timing);
    store_bounds(physics->bounds.items, &row.block->slot[row.lane], &lanes, &swept);
    if (choice == FAT_BOX_KEEP && !misfit_rows(row.block, row.lane, &lanes, &swept)) {
        return false;
    }
    fat_box_lanes boxes;
    make_fat_boxes(row.block, row.lane, &lanes, &form, &swept, choice == FAT_BOX_ABSENT, &boxes);
    const row_refit made = refit_in_lane(&boxes, 0, 0);
    set_fat_box(row, made.low, made.high);
    return true;
}

// For a row that is about to be looked up. A body that has only bounced flies on, but one that touches
// something again is likely to go on doing so, and would be looked up on every tick.
static inline void start_coasting(scene *physics, body_row row, const body_profile *profile) {
    uint32_t flags = row.block->flags[row.lane];
    bool bounced = (flags & (ROW_DEFLECTED | ROW_BOUNCED)) == ROW_DEFLECTED;
    far_vec3 velocity = row_vec3(row.block->velocity, row.lane);
    float speed_squared = vec3_dot(velocity, velocity);
    bool falls = !vec3_is_zero(profile->gravity);
    // Damping and the limit on speed would bend its path. Gravity counts as the speed that it gives in a
    // second.
    bool coasting = (bounced || !(flags & ROW_TOUCHING)) && !(flags & (ROW_CARRIED | ROW_ASLEEP)) &&
                    profile->def.motion == MOTION_DYNAMIC && profile->linear_keep == 1 &&
                    (!falls || profile->def.gravity_scale == 1) &&
                    speed_squared < BODY_MAX_SPEED * BODY_MAX_SPEED / 4 &&
                    speed_squared + vec3_dot(profile->gravity, profile->gravity) >
                        COASTING_LEAST_SPEED * COASTING_LEAST_SPEED;
    row.block->flags[row.lane] = (flags & ~(uint32_t)(ROW_COASTING | ROW_DEFLECTED | ROW_BOUNCED)) |
                                 (coasting ? ROW_COASTING : 0) | (bounced ? ROW_BOUNCED : 0);
    physics->courses.items[row.block->slot[row.lane]] = (body_course){
        .lattice = {row.block->lattice[0][row.lane], row.block->lattice[1][row.lane],
                    row.block->lattice[2][row.lane]},
        .reach = coasting ? profile->outer_radius + COASTING_CLEARANCE_METRES : __builtin_inff(),
        .velocity = velocity,
        .stamp = physics->steps << 1 | falls};
}

void row_stop_coasting(scene *physics, body_row row) {
    if (row.block->flags[row.lane] & ROW_COASTING) {
        row.block->flags[row.lane] &= ~(uint32_t)ROW_COASTING;
        physics->courses.items[row.block->slot[row.lane]].reach = __builtin_inff();
        slot_set_add(&physics->refitted, row.block->slot[row.lane]);
    }
}

void row_close(scene *physics, uint32_t slot, fat_box_choice choice) {
    body_row row = store_row(&physics->bodies, slot);
    const body_profile *profile = row_profile(&physics->bodies, row);
    // A body is in the resting table when it is static or asleep, and at no other time.
    bool is_static = profile->def.motion == MOTION_STATIC;
    bool is_asleep = row.block->flags[row.lane] & ROW_ASLEEP;
    ENSURE(store_is_awake(&physics->bodies, slot) == (!is_static && !is_asleep));
    count_digest(sum_for(physics, slot), row, 1);
    row_stop_coasting(physics, row);
    grid_box old = fat_box_of(physics, row);
    if (fit_row(physics, row, choice)) {
        grid_box box = fat_box_of(physics, row);
        if (choice == FAT_BOX_ABSENT) {
            broad_phase_insert(physics->grid, slot, &box, collision_class_of(&profile->def));
            start_coasting(physics, row, profile);
        } else {
            broad_phase_move(physics->grid, &(grid_change){.box = box, .old_box = old, .member = slot}, 1);
        }
        slot_set_add(&physics->refitted, slot);
    }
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

// This does not open and close the row, because the step that follows sums the digests of all awake rows
// afresh.
void scene_steer(scene *physics, uint32_t slot, far_quat rotation, far_vec3 velocity) {
    island_wake(physics, slot);
    if (!store_is_awake(&physics->bodies, slot)) {
        return;
    }
    body_row row = store_row(&physics->bodies, slot);
    row_stop_coasting(physics, row);
    row_set_motion(row, rotation, within_limit(velocity, BODY_MAX_SPEED), vec3(0, 0, 0));
    row.block->still_ticks[row.lane] = 0;
    row_fit_later(physics, row);
}

// For a row that has its new fat box. `old` is the one that the broad phase holds.
static inline void note_refit(const scene *physics, scene_worker *own, body_row row, const grid_box *old) {
    grid_change *made = ARRAY_ADD(own->refits);
    describe_row(physics, row, true, made);
    made->old_box = *old;
}

static void fit_steered_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    for (size_t i = begin; i < end; i++) {
        if (store_has(&physics->bodies, physics->steered.items[i])) {
            body_row row = store_row(&physics->bodies, physics->steered.items[i]);
            row.block->flags[row.lane] &= ~(uint32_t)ROW_STEERED;
            const grid_box old = fat_box_of(physics, row);
            if (fit_row(physics, row, FAT_BOX_KEEP)) {
                note_refit(physics, &physics->workers.items[worker], row, &old);
            }
        }
    }
    pairs_offer_moves(physics, &physics->workers.items[worker]);
}

void rows_fit_steered(scene *physics) {
    workers_run(physics->options.pool, physics->steered.count, STEERED_GRAIN, fit_steered_task, physics);
    physics->steered.count = 0;
    // Their pairs are found with those of edited bodies.
    pairs_finish_moves(physics);
    physics->refits.count = 0;
}

// Moves a body that has left its chunk into the new one, and stops it at the edge of the world's range. Its
// fat box is measured from its chunk's corner, so that is shifted too. Returns false when that box must be
// made again: when the body was stopped, or when the box is in a coarse unit, since the shift may then have
// rounded it and the broad phase's copy would differ.
static bool cross(scene *physics, scene_worker *own, body_row row, grid_box fat) {
    crossing crossed = {.slot = row.block->slot[row.lane]};
    crossed.from = physics->bodies.slots.items[crossed.slot].chunk;
    // The move starts a metre in, since the lowest chunk's own corner is out of range.
    far_position to = {.chunk = {crossed.from.along[0], crossed.from.along[1], crossed.from.along[2]},
                       .local = {1, 1, 1}};
    int64_t steps[3];
    FOR_AXES (axis) {
        steps[axis] = (int64_t)(int32_t)(row.block->lattice[axis][row.lane] -
                                         ((uint32_t)crossed.from.along[axis] << CHUNK_LATTICE_BITS)) -
                      (1 << LATTICE_BITS);
    }
    unsigned stopped = position_move_lattice(&to, steps);
    row_set_position(&physics->bodies, row, &to);
    FOR_AXES (axis) {
        int32_t shift =
            (int32_t)(to.chunk[axis] - crossed.from.along[axis]) * FAR_CHUNK_METRES * GRID_UNITS_PER_METRE;
        fat.low[axis] -= shift;
        fat.high[axis] -= shift;
        if (stopped >> axis & 1) {
            row.block->velocity[axis][row.lane] = 0;
        }
    }
    set_fat_box(row, fat.low, fat.high);
    crossed.to = chunk_of_position(&to);
    if (!chunk_equal(crossed.from, crossed.to)) {
        crossed.id = physics->bodies.slots.items[crossed.slot].id;
        ARRAY_PUSH(own->crossings, crossed);
    }
    return !stopped && row.block->flags[row.lane] >> ROW_FAT_SHIFT == 0;
}

static void cross_rows(scene *physics, scene_worker *own, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        body_row row = table_row(&physics->bodies.awake, rows[i]);
        const grid_box old = fat_box_of(physics, row);
        if (!cross(physics, own, row, old)) {
            // No body fits this, so the next pass makes it a new one.
            set_fat_box(row, (const int32_t[]){1, 1, 1}, (const int32_t[]){0, 0, 0});
            ARRAY_PUSH(own->lost_boxes, old);
        }
    }
}

static void refit_rows(scene *physics, scene_worker *own, const row_refit *refits, size_t count) {
    size_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        body_row row = table_row(&physics->bodies.awake, refits[i].row);
        grid_box old = fat_box_of(physics, row);
        if (old.low[0] > old.high[0]) {
            old = own->lost_boxes.items[lost++];
        }
        set_fat_box(row, refits[i].low, refits[i].high);
        start_coasting(physics, row, row_profile(&physics->bodies, row));
        note_refit(physics, own, row, &old);
    }
    ENSURE(lost == own->lost_boxes.count);
    own->lost_boxes.count = 0;
}

static inline size_t pass_end(size_t first, size_t end) {
    return end - first < PASS_BLOCKS ? end : first + PASS_BLOCKS;
}

static inline void prefetch_slot(const scene *physics, uint32_t awake_row) {
    body_row row = table_row(&physics->bodies.awake, awake_row);
    prefetch_bytes(&physics->bodies.slots.items[row.block->slot[row.lane]], sizeof(body_slot));
    prefetch_to_write(&physics->courses.items[row.block->slot[row.lane]]);
}

static void advance_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    scene_worker *own = &physics->workers.items[worker];
    const advance_job job = {.timing = physics->timing,
                             .blocks = physics->bodies.awake.blocks.items,
                             .block_count = physics->bodies.awake.blocks.count,
                             .profiles = physics->bodies.profiles.all.items,
                             .bounds = physics->bounds.items};
    row_refit refits[ADVANCE_GRAIN_BLOCKS * BLOCK_ROWS];
    uint32_t motionless[ADVANCE_GRAIN_BLOCKS * BLOCK_ROWS];
    fit_results results = {.refits = refits, .motionless = motionless, .digest = own->digest};
    // Each round moves some blocks and finishes those of the last, whose slots have had time to arrive.
    uint32_t crossed[2][PASS_BLOCKS * BLOCK_ROWS];
    size_t crossed_count = 0;
    for (size_t first = begin, turn = 0; first < end + PASS_BLOCKS; first += PASS_BLOCKS, turn ^= 1) {
        size_t earlier_count = crossed_count;
        crossed_count =
            first < end ? physics->kernels->move_rows(&job, first, pass_end(first, end), crossed[turn]) : 0;
        for (size_t i = 0; i < crossed_count; i++) {
            prefetch_slot(physics, crossed[turn][i]);
        }
        if (first > begin) {
            cross_rows(physics, own, crossed[turn ^ 1], earlier_count);
            size_t known = results.refit_count;
            physics->kernels->fit_rows(&job, first - PASS_BLOCKS, pass_end(first - PASS_BLOCKS, end),
                                       &results);
            for (; known < results.refit_count; known++) {
                prefetch_slot(physics, refits[known].row);
            }
        }
    }
    own->digest = results.digest;
    ARRAY_APPEND(own->motionless, motionless, results.motionless_count);
    refit_rows(physics, own, refits, results.refit_count);
    pairs_offer_moves(physics, own);
}

void rows_advance(scene *physics) {
    const row_table *awake = &physics->bodies.awake;
    ENSURE(awake->blocks.count == (awake->rows + BLOCK_ROWS - 1) / BLOCK_ROWS);
    ENSURE(physics->sleepers <= physics->bodies.resting.rows);
    physics->steps++;
    workers_run(physics->options.pool, awake->blocks.count, ADVANCE_GRAIN_BLOCKS, advance_task, physics);
    physics->awake_digest = (digest_sum){0};
    for (size_t i = 0; i < physics->workers.count; i++) {
        digest_sum *part = &physics->workers.items[i].digest;
        physics->awake_digest.half[0] += part->half[0];
        physics->awake_digest.half[1] += part->half[1];
        *part = (digest_sum){0};
    }
}

// In order of id, whichever rows and workers they had.
void rows_report_crossings(scene *physics) {
    keyed_array *by_id = &physics->by_id;
    by_id->count = 0;
    for (uint64_t worker = 0; worker < physics->workers.count; worker++) {
        scene_worker *own = &physics->workers.items[worker];
        for (uint64_t i = 0; i < own->crossings.count; i++) {
            ARRAY_PUSH(*by_id, (keyed_value){own->crossings.items[i].id, i * WORKERS_MAX + worker});
        }
        own->crossings.count = 0;
    }
    sort_keyed(by_id);
    for (size_t i = 0; i < by_id->count; i++) {
        uint32_t place = (uint32_t)by_id->items[i].value;
        const crossing *crossed =
            &physics->workers.items[place % WORKERS_MAX].crossings.items[place / WORKERS_MAX];
        world_event *event = ARRAY_ADD(*physics->events);
        *event = (world_event){.type = EVENT_CROSSED, .slot = crossed->slot, .entity = crossed->id};
        event->crossing.from = crossed->from;
        event->crossing.to = crossed->to;
    }
    if (physics->watcher.crossed && by_id->count) {
        physics->watcher.crossed(physics->watcher.context,
                                 &physics->events->items[physics->events->count - by_id->count],
                                 by_id->count);
    }
}
