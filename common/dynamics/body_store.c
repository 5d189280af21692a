// Adds, moves and removes rows, and finds bodies by id.
#include "common/dynamics/body_store.h"

#include "common/base/ensure.h"
#include "common/base/random.h"

enum {
    FIELD_COUNT = sizeof(body_block) / (BLOCK_ROWS * sizeof(uint32_t)),
    FIELD_BYTES = BLOCK_ROWS * sizeof(uint32_t),
    LEAST_BUCKETS = 64,
    SHORT_LIST_SLOTS = 64
};

static const body_slot empty_slot = {.row = ROW_NONE};

void store_init(body_store *store, const step_timing *timing) {
    *store = (body_store){0};
    ARRAY_PUSH(store->slots, empty_slot);
    profiles_init(&store->profiles, timing);
}

void store_free(body_store *store) {
    ARRAY_FREE(store->awake.blocks);
    ARRAY_FREE(store->resting.blocks);
    ARRAY_FREE(store->slots);
    ARRAY_FREE(store->slots_by_id);
    profiles_free(&store->profiles);
}

void store_copy(body_store *to, const body_store *from) {
    ARRAY_COPY(to->awake.blocks, from->awake.blocks);
    ARRAY_COPY(to->resting.blocks, from->resting.blocks);
    ARRAY_COPY(to->slots, from->slots);
    ARRAY_COPY(to->profiles.all, from->profiles.all);
    to->awake.rows = from->awake.rows;
    to->resting.rows = from->resting.rows;
}

// Fibonacci hashing, which spreads a run of ids evenly, scaled to a table of any size.
static size_t first_bucket(const body_store *store, far_id id) {
    return (size_t)((id * 0x9e3779b97f4a7c15 >> 32) * store->slots_by_id.count >> 32);
}

static size_t next_bucket(const body_store *store, size_t bucket) {
    return bucket + 1 < store->slots_by_id.count ? bucket + 1 : 0;
}

// The id's bucket, or the empty one where it would go.
static size_t find_bucket(const body_store *store, far_id id) {
    size_t bucket = first_bucket(store, id);
    while (store->slots_by_id.items[bucket] && store_id(store, store->slots_by_id.items[bucket]) != id) {
        bucket = next_bucket(store, bucket);
    }
    return bucket;
}

uint32_t store_find(const body_store *store, far_id id) {
    return store->slots_by_id.count ? store->slots_by_id.items[find_bucket(store, id)] : 0;
}

// The table is at most three quarters full, and half full once it has grown: 5 to 8 bytes a body.
static void make_room_for_id(body_store *store) {
    size_t bodies = (size_t)store->awake.rows + store->resting.rows + 1;
    if (4 * bodies <= 3 * store->slots_by_id.count) {
        return;
    }
    size_t buckets = 2 * bodies + LEAST_BUCKETS;
    ARRAY_FREE(store->slots_by_id);
    store->slots_by_id = (u32_array){memory_zeroed(buckets, sizeof(uint32_t)), buckets, buckets};
    for (uint32_t slot = 1; slot < store->slots.count; slot++) {
        if (store_has(store, slot)) {
            store->slots_by_id.items[find_bucket(store, store_id(store, slot))] = slot;
        }
    }
}

// Closes the gap by moving back the slots that were placed past it.
static void forget_id(body_store *store, uint32_t slot) {
    uint32_t *buckets = store->slots_by_id.items;
    size_t gap = find_bucket(store, store_id(store, slot));
    ENSURE(buckets[gap] == slot);
    for (size_t at = next_bucket(store, gap); buckets[at]; at = next_bucket(store, at)) {
        // Both differences wrap, as the search does.
        if (at - first_bucket(store, store_id(store, buckets[at])) >= at - gap) {
            buckets[gap] = buckets[at];
            gap = at;
        }
    }
    buckets[gap] = 0;
}

bool store_sort_by_id(const body_store *store, uint32_t *slots, size_t count, keyed_array *scratch) {
    size_t ordered = 1;
    while (ordered < count && store_id(store, slots[ordered - 1]) <= store_id(store, slots[ordered])) {
        ordered++;
    }
    if (ordered >= count) {
        return false;
    }
    keyed_value local[2 * SHORT_LIST_SLOTS];
    keyed_array short_list = {local, 0, COUNT_OF(local)};
    keyed_array *by_id = count <= SHORT_LIST_SLOTS ? &short_list : scratch;
    ARRAY_RESIZE(*by_id, count);
    for (size_t i = 0; i < count; i++) {
        by_id->items[i] = (keyed_value){store_id(store, slots[i]), slots[i]};
    }
    sort_keyed(by_id);
    for (size_t i = 0; i < count; i++) {
        slots[i] = (uint32_t)by_id->items[i].value;
    }
    return true;
}

static char *field_of(body_row row, size_t field) {
    return (char *)row.block + field * FIELD_BYTES + row.lane * sizeof(uint32_t);
}

static void copy_row(body_row to, body_row from) {
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        memmove(field_of(to, field), field_of(from, field), sizeof(uint32_t));
    }
}

static uint32_t append_row(body_store *store, bool awake) {
    row_table *table = awake ? &store->awake : &store->resting;
    if (table->rows % BLOCK_ROWS == 0) {
        memset(ARRAY_ADD(table->blocks), 0, sizeof(body_block));
    }
    return table->rows++ | (awake ? 0 : ROW_RESTING);
}

// Fills the gap with the table's last row.
static void close_gap(body_store *store, uint32_t gap) {
    row_table *table = gap & ROW_RESTING ? &store->resting : &store->awake;
    body_row last = table_row(table, --table->rows);
    if ((gap & ~ROW_RESTING) != table->rows) {
        copy_row(table_row(table, gap & ~ROW_RESTING), last);
        store->slots.items[last.block->slot[last.lane]].row = gap;
    }
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        memset(field_of(last, field), 0, sizeof(uint32_t));
    }
    table->blocks.count -= last.lane == 0;
}

// What a row's seed holds for its chunk.
static inline uint64_t chunk_digest(chunk_coord chunk) {
    return mix_in(1, (uint64_t)chunk.along[0]) + 3 * mix_in(0x6a09e667f3bcc908, (uint64_t)chunk.along[1]) +
           5 * mix_in(0xbb67ae8584caa73b, (uint64_t)chunk.along[2]);
}

body_row store_add_row(body_store *store, uint32_t slot, far_id id, bool awake) {
    while (store->slots.count <= slot) {
        ARRAY_PUSH(store->slots, empty_slot);
    }
    make_room_for_id(store);
    uint32_t *bucket = &store->slots_by_id.items[find_bucket(store, id)];
    ENSURE(id != 0 && *bucket == 0);
    *bucket = slot;
    store->slots.items[slot] = (body_slot){.id = id, .row = append_row(store, awake)};
    body_row row = store_row(store, slot);
    row.block->slot[row.lane] = slot;
    row_add_to_seed(row, chunk_digest(store->slots.items[slot].chunk));
    return row;
}

void store_remove_row(body_store *store, uint32_t slot) {
    forget_id(store, slot);
    close_gap(store, store->slots.items[slot].row);
    store->slots.items[slot].row = ROW_NONE;
}

body_row store_switch_table(body_store *store, uint32_t slot) {
    uint32_t old_number = store->slots.items[slot].row;
    body_row old = store_row(store, slot);
    store->slots.items[slot].row = append_row(store, old_number & ROW_RESTING);
    body_row row = store_row(store, slot);
    copy_row(row, old);
    close_gap(store, old_number);
    return row;
}

void row_add_to_seed(body_row row, uint64_t digest) {
    uint64_t seed = digest + (row.block->seed[0][row.lane] | (uint64_t)row.block->seed[1][row.lane] << 32);
    row.block->seed[0][row.lane] = (uint32_t)seed;
    row.block->seed[1][row.lane] = (uint32_t)(seed >> 32);
}

void row_set_position(body_store *store, body_row row, const far_position *at) {
    body_slot *slot = &store->slots.items[row.block->slot[row.lane]];
    row_add_to_seed(row, chunk_digest(chunk_of_position(at)) - chunk_digest(slot->chunk));
    slot->chunk = chunk_of_position(at);
    uint32_t home = 0;
    FOR_AXES (axis) {
        uint32_t low_byte = (uint8_t)at->chunk[axis];
        row.block->lattice[axis][row.lane] =
            low_byte << CHUNK_LATTICE_BITS | (uint32_t)position_lattice(at, axis);
        home |= low_byte << (8 * axis);
        // The lowest chunk's own corner is out of range, so there every move must be looked at.
        home |= (uint32_t)(at->chunk[axis] == -CHUNK_LIMIT) << 24;
    }
    row.block->home[row.lane] = home;
}

void row_set_motion(body_row row, far_quat rotation, far_vec3 velocity, far_vec3 spin) {
    row_set_vec3(row.block->rotation, row.lane, vec3(rotation.x, rotation.y, rotation.z));
    row.block->rotation[3][row.lane] = rotation.w + 0.0f;
    row_set_vec3(row.block->velocity, row.lane, velocity);
    row_set_vec3(row.block->spin, row.lane, spin);
}
