// Keeps the list of candidate pairs from tick to tick, and picks out those that are near on this one.
// Only bodies that got a new fat box are looked up again. Candidates are in order of slot, which is cheap to
// keep, and only the near ones are put in order of id.
//
// Most bodies in flight whose fat boxes overlap will pass each other far apart. Two that fly freely under the
// same gravity move against each other in a straight line, so if that line misses, they are no candidates.
// This holds while both are coasting, and a body that stops coasting is looked up again.
#include "common/base/prefetch.h"
#include "common/base/sort.h"
#include "common/dynamics/fast_pairs.h"
#include "common/terrain/terrain_collide.h"

enum {
    SEARCH_GRAIN = 64,
    MOVES_A_TURN = 64,
    PAIR_GRAIN = 2048,
    SEARCH_BATCH = 4096
};

// How far past its bounds a body may get a contact with terrain: manifolds_of_terrain looks a sub-step
// further than the tick, and has a margin for gravity on every side.
static float terrain_margin_metres(const scene *physics) {
    const step_timing *timing = &physics->timing;
    return CONTACT_MARGIN_METRES + TERRAIN_LOOK_AHEAD_METRES / (float)(timing->substeps + 1) +
           physics->bodies.profiles.strongest_gravity * timing->tick_seconds * timing->tick_seconds;
}

static bool near_terrain(terrain_view *view, const grid_box *box, float margin_metres) {
    const int32_t margin = (int32_t)(margin_metres * GRID_UNITS_PER_METRE) + 1;
    metre_box around;
    FOR_AXES (axis) {
        int64_t low =
            box->chunk.along[axis] * FAR_CHUNK_METRES + ((box->low[axis] - margin) >> GRID_UNIT_BITS);
        int64_t high =
            box->chunk.along[axis] * FAR_CHUNK_METRES + ((box->high[axis] + margin) >> GRID_UNIT_BITS);
        around.min[axis] = low < -METRE_LIMIT ? -METRE_LIMIT : low;
        around.max[axis] = high >= METRE_LIMIT ? METRE_LIMIT - 1 : high;
    }
    return terrain_may_touch(view, &around);
}

// Lists the bodies' hits as pairs whose low body is the one that searched, for those that are coasting or for
// the rest, and returns the list's end.
static uint64_t *list_hits(const grid_change *bodies, const grid_query *queries, size_t count,
                           const uint32_t *found, bool coasting, uint64_t *out) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t member = bodies[i].member;
        for (size_t j = i ? queries[i - 1].end : 0; bodies[i].coasting == coasting && j < queries[i].end;
             j++) {
            *out = pair_of(member, found[j]);
            out += found[j] != member;
        }
    }
    return out;
}

// Turns those hits into candidates in place.
static uint64_t *keep_reported(const scene *physics, uint64_t *hits, const uint64_t *end) {
    uint64_t *out = hits;
    for (; hits < end; hits++) {
        uint32_t member = pair_low(*hits);
        uint32_t other = pair_high(*hits);
        // When both are looked up, the pair is the higher one's to report.
        bool both = slot_set_has(&physics->refitted, other);
        bool awake = store_is_awake(&physics->bodies, member) || store_is_awake(&physics->bodies, other);
        bool wanted = !(both & (other > member)) & awake;
        if (physics->filtering) {
            const collision_filter filter =
                contact_filter(collision_class_of(&slot_profile(physics, member)->def));
            wanted &= filter_admits(&filter, collision_class_of(&slot_profile(physics, other)->def));
        }
        *out = pair_by_number(member, other);
        out += wanted;
    }
    return out;
}

// In passes, so that the cache misses of each overlap.
static void search_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    scene_worker *own = &physics->workers.items[worker];
    const grid_change *bodies = &physics->refits.items[begin];
    const size_t count = end - begin;
    collision_filter filters[SEARCH_GRAIN];
    grid_query queries[SEARCH_GRAIN];
    for (size_t i = 0; i < count; i++) {
        filters[i] = contact_filter(bodies[i].what);
        queries[i] = (grid_query){&bodies[i].box, &filters[i]};
        prefetch(&physics->courses.items[bodies[i].member]);
    }
    own->found.count = 0;
    broad_phase_query_all(physics->grid, queries, count, &own->found);
    own->candidates += own->found.count;
    ARRAY_RESERVE(own->pairs, own->pairs.count + own->found.count + count + 1);
    uint64_t *const first = &own->pairs.items[own->pairs.count];
    uint64_t *out = list_hits(bodies, queries, count, own->found.items, true, first);
    out = first + physics->kernels->keep_converging(physics->courses.items, &physics->timing, first,
                                                    (size_t)(out - first));
    out = keep_reported(physics, first, list_hits(bodies, queries, count, own->found.items, false, out));
    const float margin_metres = terrain_margin_metres(physics);
    for (size_t i = terrain_is_empty(physics->ground) ? count : 0; i < count; i++) {
        if (bodies[i].collides_with_terrain && near_terrain(own->ground, &bodies[i].box, margin_metres)) {
            *out++ = pair_of(0, bodies[i].member);
        }
    }
    own->pairs.count = (size_t)(out - own->pairs.items);
}

workers_loop pairs_start_search(scene *physics) {
    size_t count = physics->refits.count;
    return workers_start(physics->options.pool, count > SEARCH_GRAIN, count, SEARCH_GRAIN, search_task,
                         physics);
}

// Adds the pairs of `refits` to `keys`.
static void finish_search(scene *physics, const workers_loop *searching) {
    workers_finish(searching);
    physics->refits.count = 0;
    for (size_t i = 0; i < physics->workers.count; i++) {
        ARRAY_APPEND(physics->keys, physics->workers.items[i].pairs.items,
                     physics->workers.items[i].pairs.count);
        physics->workers.items[i].pairs.count = 0;
    }
}

// In this loop and the filter's, each range packs what it keeps at its own start.
static void drop_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    scene *physics = context;
    const bool *refitted = physics->refitted.flags.items;
    const uint64_t *pairs = physics->pairs.items;
    uint64_t *kept = physics->kept_pairs.items + begin;
    size_t count = 0;
    for (size_t i = begin; i < end; i++) {
        uint64_t pair = pairs[i];
        kept[count] = pair;
        count += refitted[pair_low(pair)] + refitted[pair_high(pair)] == 0;
    }
    physics->outputs.items[begin / PAIR_GRAIN].count = (uint32_t)count;
}

// Each range takes the new pairs from its output's `first` to the next one's.
static void merge_task(void *context, size_t range, size_t end, uint32_t worker) {
    (void)end, (void)worker;
    scene *physics = context;
    const range_output *output = &physics->outputs.items[range];
    const uint64_t *old = physics->kept_pairs.items + range * PAIR_GRAIN;
    const uint64_t *fresh = physics->keys.items + output->first;
    uint64_t *out = physics->pairs.items + output->joined;
    for (size_t i = 0, count = output->count; i < count; i++) {
        while (*fresh < old[i]) {
            *out++ = *fresh++;
        }
        *out++ = old[i];
    }
    while (fresh < physics->keys.items + output[1].first) {
        *out++ = *fresh++;
    }
}

// Drops the old pairs of refitted bodies, and merges in the new ones from `keys`.
static void merge_pairs(scene *physics) {
    size_t count = physics->pairs.count;
    size_t ranges = count ? (count + PAIR_GRAIN - 1) / PAIR_GRAIN : 1;
    ARRAY_RESERVE(physics->kept_pairs, count + 1);
    ARRAY_RESIZE(physics->outputs, ranges + 1);
    range_output *outputs = physics->outputs.items;
    outputs[0].count = 0;
    const workers_loop dropping =
        workers_start(physics->options.pool, ranges > 1, count, PAIR_GRAIN, drop_task, physics);
    sort_u64(physics->keys.items, physics->keys.count, &physics->sort_spare);
    workers_finish(&dropping);

    size_t kept = 0;
    for (size_t i = 0; i < ranges; i++) {
        outputs[i].first = i ? (uint32_t)count_below(physics->keys.items, physics->keys.count,
                                                     sizeof(uint64_t), physics->pairs.items[i * PAIR_GRAIN])
                             : 0;
        outputs[i].joined = kept + outputs[i].first;
        kept += outputs[i].count;
    }
    outputs[ranges].first = (uint32_t)physics->keys.count;
    ARRAY_RESERVE(physics->pairs, kept + physics->keys.count + 1);
    physics->pairs.count = kept + physics->keys.count;
    ARRAY_PUSH(physics->keys, UINT64_MAX);
    workers_run(physics->options.pool, ranges, 1, merge_task, physics);
    slot_set_clear(&physics->refitted);
}

static void filter_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    const uint64_t *pairs = physics->pairs.items + begin;
    uint64_t *kept = physics->kept_pairs.items + begin;
    // Terrain has no bounds, and its pairs come first.
    size_t count = 0;
    for (; begin + count < end && pair_low(pairs[count]) == 0; count++) {
        kept[count] = pairs[count];
    }
    count +=
        physics->kernels->keep_near(physics->bounds.items, pairs + count, end - begin - count, kept + count);
    count = fast_pairs_sift(physics, physics->workers.items[worker].ground, kept, count);
    physics->outputs.items[begin / PAIR_GRAIN].count = (uint32_t)count;
    const slot_bitset near = physics->workers.items[worker].near;
    for (size_t i = 0; i < count; i++) {
        slot_bitset_add(&near, pair_low(kept[i]));
        slot_bitset_add(&near, pair_high(kept[i]));
    }
}

static void move_refits(scene *physics, scene_worker *own) {
    if (own->refits_moved < own->refits.count) {
        broad_phase_move(physics->grid, &own->refits.items[own->refits_moved],
                         own->refits.count - own->refits_moved);
    }
    for (; own->refits_moved < own->refits.count; own->refits_moved++) {
        slot_set_add(&physics->refitted, own->refits.items[own->refits_moved].member);
    }
}

void pairs_offer_moves(scene *physics, scene_worker *own) {
    if (own->refits.count - own->refits_moved >= MOVES_A_TURN && !atomic_exchange(&physics->moving, true)) {
        move_refits(physics, own);
        atomic_store(&physics->moving, false);
    }
}

void pairs_finish_moves(scene *physics) {
    for (size_t i = 0; i < physics->workers.count; i++) {
        scene_worker *own = &physics->workers.items[i];
        move_refits(physics, own);
        ARRAY_APPEND(physics->refits, own->refits.items, own->refits.count);
        own->refits.count = own->refits_moved = 0;
    }
}

void pairs_refit(scene *physics, const workers_loop *searching) {
    if (physics->refits.count) {
        physics->keys.count = 0;
        finish_search(physics, searching);
        merge_pairs(physics);
    }
}

// Those that edits, waking or sleep left in `refitted`. A whole world may be among them.
static void search_edited(scene *physics) {
    physics->keys.count = 0;
    for (size_t i = 0; i < physics->refitted.slots.count; i++) {
        uint32_t slot = physics->refitted.slots.items[i];
        if (store_has(&physics->bodies, slot)) {
            row_ask_for_search(physics, slot);
        }
        if (physics->refits.count == SEARCH_BATCH || i + 1 == physics->refitted.slots.count) {
            const workers_loop searching = pairs_start_search(physics);
            finish_search(physics, &searching);
        }
    }
    merge_pairs(physics);
}

static void grow_bitset(slot_bitset *set, size_t words) {
    while (set->bits.count < words) {
        size_t first = set->bits.count;
        ARRAY_RESIZE(set->bits, first + PAGE_WORDS);
        memset(set->bits.items + first, 0, PAGE_WORDS * sizeof *set->bits.items);
        ARRAY_PUSH(set->pages, false);
    }
}

void pairs_find(scene *physics) {
    if (physics->refitted.slots.count) {
        search_edited(physics);
    }
    for (size_t i = 0; i < physics->workers.count; i++) {
        grow_bitset(&physics->workers.items[i].near, (physics->bounds.count + 63) / 64);
    }
    ARRAY_RESERVE(physics->kept_pairs, physics->pairs.count);
    ARRAY_RESIZE(physics->outputs, (physics->pairs.count + PAIR_GRAIN - 1) / PAIR_GRAIN);
    workers_run(physics->options.pool, physics->pairs.count, PAIR_GRAIN, filter_task, physics);
    physics->near_pairs.count = 0;
    for (size_t i = 0; i < physics->outputs.count; i++) {
        ARRAY_APPEND(physics->near_pairs, physics->kept_pairs.items + i * PAIR_GRAIN,
                     physics->outputs.items[i].count);
    }
}
