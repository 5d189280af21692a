// Keeps the list of candidate pairs from tick to tick, and picks out those that are near on this one.
// Only bodies that got a new fat box are looked up again.
#include "common/base/sort.h"
#include "common/dynamics/scene_state.h"
#include "common/terrain/terrain_collide.h"

enum {
    SEARCH_GRAIN = 256,
    FILTER_GRAIN = 4096,
    SEARCH_BATCH = 4096,
    PREFETCH_AHEAD = 3
};

static bool near_terrain(terrain_view *view, const grid_box *box) {
    const int32_t margin = (int32_t)(CONTACT_MARGIN_METRES * GRID_UNITS_PER_METRE) + 1;
    metre_box around;
    FOR_AXES (axis) {
        int64_t low = box->chunk[axis] * FAR_CHUNK_METRES + ((box->low[axis] - margin) >> GRID_UNIT_BITS);
        int64_t high = box->chunk[axis] * FAR_CHUNK_METRES + ((box->high[axis] + margin) >> GRID_UNIT_BITS);
        around.min[axis] = low < -METRE_LIMIT ? -METRE_LIMIT : low;
        around.max[axis] = high >= METRE_LIMIT ? METRE_LIMIT - 1 : high;
    }
    return terrain_may_touch(view, &around);
}

static void search_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    scene_worker *own = &physics->workers.items[worker];
    bool has_terrain = !terrain_is_empty(physics->ground);
    for (size_t i = begin; i < end; i++) {
        const refit *body = &physics->refits.items[i];
        own->found.count = 0;
        (void)broad_phase_query(physics->grid, &body->box, SIZE_MAX, &own->found);
        ARRAY_RESERVE(own->pairs, own->pairs.count + own->found.count + 1);
        for (size_t j = 0; j < own->found.count; j++) {
            uint32_t other = own->found.items[j];
            // When both are looked up, the pair is the higher one's to report.
            bool theirs = (other >= body->slot) & slot_set_has(&physics->refitted, other);
            own->pairs.items[own->pairs.count] = pair_of(body->slot, other);
            own->pairs.count += (size_t)(!theirs & (body->awake || store_is_awake(&physics->bodies, other)));
        }
        if (has_terrain && body->meets_terrain && near_terrain(own->ground, &body->box)) {
            own->pairs.items[own->pairs.count++] = pair_of(0, body->slot);
        }
    }
}

// Adds the pairs of `refits` to `keys`.
static void search_refits(scene *physics) {
    workers_run(physics->options.pool, physics->refits.count, SEARCH_GRAIN, search_task, physics);
    physics->refits.count = 0;
    for (size_t i = 0; i < physics->workers.count; i++) {
        ARRAY_APPEND(physics->keys, physics->workers.items[i].pairs.items,
                     physics->workers.items[i].pairs.count);
        physics->workers.items[i].pairs.count = 0;
    }
}

// Drops the old pairs of refitted bodies, and merges in the new ones.
static void merge_pairs(scene *physics) {
    sort_u64(physics->keys.items, physics->keys.count, &physics->sort_spare);
    ARRAY_RESERVE(physics->merged_pairs, physics->pairs.count + physics->keys.count + 1);
    ARRAY_PUSH(physics->keys, UINT64_MAX);
    const uint64_t *refitted = physics->refitted.bits.items;
    const uint64_t *fresh = physics->keys.items;
    const uint64_t *old = physics->pairs.items;
    uint64_t *out = physics->merged_pairs.items;
    for (size_t i = 0, count = physics->pairs.count; i < count; i++) {
        while (*fresh < old[i]) {
            *out++ = *fresh++;
        }
        uint32_t low = pair_low(old[i]);
        uint32_t high = pair_high(old[i]);
        *out = old[i];
        out += ~(refitted[low / 64] >> (low % 64) | refitted[high / 64] >> (high % 64)) & 1;
    }
    while (*fresh != UINT64_MAX) {
        *out++ = *fresh++;
    }
    u64_array merged = physics->merged_pairs;
    merged.count = (size_t)(out - merged.items);
    physics->merged_pairs = physics->pairs;
    physics->pairs = merged;
    slot_set_clear(&physics->refitted);
}

// Each range packs what it keeps at its own start.
static void filter_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    const uint64_t *pairs = physics->pairs.items + begin;
    uint64_t *kept = physics->merged_pairs.items + begin;
    // Terrain has no bounds, and its pairs come first.
    size_t count = 0;
    for (; begin + count < end && pair_low(pairs[count]) == 0; count++) {
        kept[count] = pairs[count];
    }
    count +=
        physics->kernels->keep_near(physics->bounds.items, pairs + count, end - begin - count, kept + count);
    physics->outputs.items[begin / FILTER_GRAIN] = (range_output){worker, (uint32_t)begin, (uint32_t)count};
}

void pairs_refit(scene *physics) {
    for (size_t i = 0; i < physics->workers.count; i++) {
        ARRAY_APPEND(physics->refits, physics->workers.items[i].refits.items,
                     physics->workers.items[i].refits.count);
        physics->workers.items[i].refits.count = 0;
    }
    for (size_t i = 0; i < physics->refits.count; i++) {
        const refit *body = &physics->refits.items[i];
        if (i + 2 * PREFETCH_AHEAD < physics->refits.count) {
            broad_phase_prefetch_cells(physics->grid, body[2 * PREFETCH_AHEAD].slot,
                                       &body[2 * PREFETCH_AHEAD].box);
            broad_phase_prefetch_lists(physics->grid, &body[PREFETCH_AHEAD].box);
        }
        broad_phase_move(physics->grid, body->slot, &body->old_box, &body->box);
        slot_set_add(&physics->refitted, body->slot);
    }
    if (physics->refits.count) {
        physics->keys.count = 0;
        search_refits(physics);
        merge_pairs(physics);
    }
}

// Those that edits, waking or sleep left in `refitted`. A whole world may be among them.
static void search_edited(scene *physics) {
    physics->keys.count = 0;
    for (size_t i = 0; i < physics->refitted.slots.count; i++) {
        uint32_t slot = physics->refitted.slots.items[i];
        if (store_has(&physics->bodies, slot)) {
            ARRAY_PUSH(physics->refits, refit_of(physics, store_row(&physics->bodies, slot)));
        }
        if (physics->refits.count == SEARCH_BATCH || i + 1 == physics->refitted.slots.count) {
            search_refits(physics);
        }
    }
    merge_pairs(physics);
}

void pairs_find(scene *physics) {
    if (physics->refitted.slots.count) {
        search_edited(physics);
    }
    ARRAY_RESERVE(physics->merged_pairs, physics->pairs.count);
    ARRAY_RESIZE(physics->outputs, (physics->pairs.count + FILTER_GRAIN - 1) / FILTER_GRAIN);
    workers_run(physics->options.pool, physics->pairs.count, FILTER_GRAIN, filter_task, physics);
    physics->near_pairs.count = 0;
    for (size_t i = 0; i < physics->outputs.count; i++) {
        ARRAY_APPEND(physics->near_pairs, physics->merged_pairs.items + physics->outputs.items[i].first,
                     physics->outputs.items[i].count);
    }
}
