// Adds, moves and removes rows.
#include "common/dynamics/body_store.h"

#include "common/base/random.h"

enum {
    FIELD_COUNT = sizeof(body_block) / (BLOCK_ROWS * sizeof(uint32_t)),
    FIELD_BYTES = BLOCK_ROWS * sizeof(uint32_t)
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
static uint64_t chunk_digest(const int64_t chunk[3]) {
    return mix_in(1, (uint64_t)chunk[0]) + 3 * mix_in(0x6a09e667f3bcc908, (uint64_t)chunk[1]) +
           5 * mix_in(0xbb67ae8584caa73b, (uint64_t)chunk[2]);
}

body_row store_add_row(body_store *store, uint32_t slot, bool awake) {
    while (store->slots.count <= slot) {
        ARRAY_PUSH(store->slots, empty_slot);
    }
    store->slots.items[slot] = (body_slot){.row = append_row(store, awake)};
    body_row row = store_row(store, slot);
    row.block->slot[row.lane] = slot;
    row_add_to_seed(row, chunk_digest(store->slots.items[slot].chunk));
    return row;
}

void store_remove_row(body_store *store, uint32_t slot) {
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
    row_add_to_seed(row, chunk_digest(at->chunk) - chunk_digest(slot->chunk));
    uint32_t home = 0;
    FOR_AXES (axis) {
        uint32_t low_byte = (uint8_t)at->chunk[axis];
        slot->chunk[axis] = at->chunk[axis];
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
