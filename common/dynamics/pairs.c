// Keeps the list of candidate pairs from tick to tick, and picks out those that are near on this one.
// Only bodies that got a new fat box are looked up again.
#include "common/base/sort.h"
#include "common/dynamics/scene_state.h"
#include "common/terrain/terrain_collide.h"

enum {
    SEARCH_GRAIN = 128,
    FILTER_GRAIN = 4096
};

static bool near_terrain(const scene *physics, terrain_view *view, body_row row) {
    const body_def *def = &row_profile(&physics->bodies, row)->def;
    if (def->motion != MOTION_DYNAMIC || def->sensor || !(def->mask & LAYER_TERRAIN)) {
        return false;
    }
    far_position at = row_position(&physics->bodies, row);
    far_vec3 local = vec3(at.local[0], at.local[1], at.local[2]);
    const far_vec3 margin = vec3(CONTACT_MARGIN_METRES, CONTACT_MARGIN_METRES, CONTACT_MARGIN_METRES);
    metre_box box =
        metre_box_around(&at, vec3_sub(vec3_sub(row_vec3(row.block->fat_low, row.lane), local), margin),
                         vec3_add(vec3_sub(row_vec3(row.block->fat_high, row.lane), local), margin));
    return terrain_may_touch(view, &box);
}

static void search_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    scene_worker *own = &physics->workers.items[worker];
    bool has_terrain = !terrain_is_empty(physics->ground);
    for (size_t i = begin; i < end; i++) {
        uint32_t slot = physics->refitted.slots.items[i];
        if (!store_has(&physics->bodies, slot)) {
            continue;
        }
        bool awake = store_is_awake(&physics->bodies, slot);
        body_row row = store_row(&physics->bodies, slot);
        grid_box box = row_fat_box(physics, row);
        own->found.count = 0;
        (void)broad_phase_query(physics->grid, &box, SIZE_MAX, &own->found);
        for (size_t j = 0; j < own->found.count; j++) {
            uint32_t other = own->found.items[j];
            // When both are looked up, the pair is the higher one's to report.
            bool theirs = other >= slot && slot_set_has(&physics->refitted, other);
            if (!theirs && (awake || store_is_awake(&physics->bodies, other))) {
                ARRAY_PUSH(own->pairs, pair_of(slot, other));
            }
        }
        if (has_terrain && awake && near_terrain(physics, own->ground, row)) {
            ARRAY_PUSH(own->pairs, pair_of(0, slot));
        }
    }
}

// Leaves them in order in `keys`.
static void search_refitted(scene *physics) {
    workers_run(physics->options.pool, physics->refitted.slots.count, SEARCH_GRAIN, search_task, physics);
    physics->keys.count = 0;
    for (size_t i = 0; i < physics->workers.count; i++) {
        ARRAY_APPEND(physics->keys, physics->workers.items[i].pairs.items,
                     physics->workers.items[i].pairs.count);
        physics->workers.items[i].pairs.count = 0;
    }
    sort_u64(physics->keys.items, physics->keys.count, &physics->sort_spare);
}

// Drops the old pairs of refitted bodies, and merges in the new ones.
static void merge_pairs(scene *physics) {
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
}

static inline bool bounds_overlap(const swept_bounds *a, const swept_bounds *b) {
    typedef uint32_t words __attribute__((vector_size(16)));
    typedef int32_t signed_words __attribute__((vector_size(16)));
    words first;
    words second;
    memcpy(&first, a, sizeof first);
    memcpy(&second, b, sizeof second);
    signed_words apart = (signed_words)(first - (second & 0xffff0000u)) >> 16;
    signed_words reach = (signed_words)((first & 0xffffu) + (second & 0xffffu));
    signed_words short_by = (reach - apart) | (reach + apart);
    return (short_by[0] | short_by[1] | short_by[2]) >= 0;
}

// Each range packs what it keeps at its own start.
static void filter_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    const swept_bounds *bounds = physics->bounds.items;
    const uint64_t *pairs = physics->pairs.items;
    uint64_t *kept = physics->merged_pairs.items + begin;
    uint32_t count = 0;
    for (size_t i = begin; i < end; i++) {
        kept[count] = pairs[i];
        count += (uint32_t)(pair_low(pairs[i]) == 0) |
                 (uint32_t)bounds_overlap(&bounds[pair_low(pairs[i])], &bounds[pair_high(pairs[i])]);
    }
    physics->outputs.items[begin / FILTER_GRAIN] = (range_output){worker, (uint32_t)begin, count};
}

void pairs_find(scene *physics) {
    if (physics->refitted.slots.count) {
        search_refitted(physics);
        merge_pairs(physics);
        slot_set_clear(&physics->refitted);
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
