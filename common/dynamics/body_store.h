// Where bodies are kept. An id names a body, and gives it its place in every order. A slot is its handle for
// as long as it is here, and which one it has never affects a result. Its row is in one of two dense tables,
// so that a tick streams through the awake ones and never sees the rest.
#pragma once

#include "common/base/prefetch.h"
#include "common/base/sort.h"
#include "common/dynamics/profile.h"
#include "common/space/chunk.h"

enum {
    BLOCK_ROWS = 8
};

enum {
    ROW_SOLVED = 1,   // the solver has already moved it on this tick
    ROW_TOUCHING = 2, // it had a contact on the last tick
    ROW_ASLEEP = 4,
    ROW_CARRIED = 8,    // during a step: see scene_carry
    ROW_STEERED = 16,   // until a step begins: see scene_steer
    ROW_COASTING = 32,  // it has flown freely since it was looked up, and its pairs rely on that: see pairs.c
    ROW_DEFLECTED = 64, // during a step: it was coasting, and the solver has sent it another way
    ROW_BOUNCED = 128,  // it got its fat box because it was deflected
    ROW_FAT_SHIFT = 8,  // from this bit up: its fat box is in grid units times 2 to that power
};

// Eight rows, field by field. A row past the end of its table is all zero.
typedef struct {
    // The local offset in lattice steps, below the low 8 bits of the chunk: a move is one addition.
    uint32_t lattice[3][BLOCK_ROWS];
    float rotation[4][BLOCK_ROWS];
    float velocity[3][BLOCK_ROWS];
    float spin[3][BLOCK_ROWS];
    uint32_t still_ticks[BLOCK_ROWS];
    uint32_t seed[2][BLOCK_ROWS]; // the digest of all that is not above
    uint32_t profile[BLOCK_ROWS];
    uint32_t slot[BLOCK_ROWS];
    uint32_t home[BLOCK_ROWS]; // a byte of each of the slot's chunk indices; a crossing leaves it behind
    uint32_t flags[BLOCK_ROWS];
    // The box that the broad phase holds for it, from its chunk's corner: a signed 16-bit high side
    // above a low one. It never affects a result.
    uint32_t fat[3][BLOCK_ROWS];
} body_block;

typedef struct {
    ARRAY(body_block) blocks;
    uint32_t rows;
} row_table;

// Set in the row number of a static or sleeping body.
#define ROW_RESTING 0x80000000u
#define ROW_NONE UINT32_MAX

typedef struct {
    far_id id; // stays when the body goes, until the slot is used again
    chunk_coord chunk;
    struct held_contacts *held; // those of a sleeper
    uint32_t row;
    uint32_t island_next; // a sleeper's island is a ring
} body_slot;

// Slot 0 stands for terrain, and has id 0 and no row.
typedef struct {
    row_table awake, resting;
    ARRAY(body_slot) slots;
    u32_array slots_by_id; // a hash table with linear probing, in which 0 is an empty bucket
    profile_table profiles;
} body_store;

// Valid until a row is added or removed.
typedef struct {
    body_block *block;
    uint32_t lane;
} body_row;

static inline body_row table_row(const row_table *table, uint32_t row) {
    return (body_row){&table->blocks.items[row / BLOCK_ROWS], row % BLOCK_ROWS};
}

static inline bool store_has(const body_store *store, uint32_t slot) {
    return slot < store->slots.count && store->slots.items[slot].row != ROW_NONE;
}

static inline far_id store_id(const body_store *store, uint32_t slot) {
    return store->slots.items[slot].id;
}

static inline bool store_is_awake(const body_store *store, uint32_t slot) {
    return !(store->slots.items[slot].row & ROW_RESTING);
}

static inline body_row store_row(const body_store *store, uint32_t slot) {
    uint32_t row = store->slots.items[slot].row;
    return table_row(row & ROW_RESTING ? &store->resting : &store->awake, row & ~ROW_RESTING);
}

static inline const body_profile *row_profile(const body_store *store, body_row row) {
    return &store->profiles.all.items[row.block->profile[row.lane]];
}

static inline far_vec3 row_vec3(float field[][BLOCK_ROWS], uint32_t lane) {
    return vec3(field[0][lane], field[1][lane], field[2][lane]);
}

// Adding zero turns -0 into 0, so that the state has one way to say it.
static inline void row_set_vec3(float field[][BLOCK_ROWS], uint32_t lane, far_vec3 v) {
    field[0][lane] = v.x + 0.0f;
    field[1][lane] = v.y + 0.0f;
    field[2][lane] = v.z + 0.0f;
}

static inline far_quat row_rotation(body_row row) {
    far_vec3 imaginary = row_vec3(row.block->rotation, row.lane);
    return (far_quat){imaginary.x, imaginary.y, imaginary.z, row.block->rotation[3][row.lane]};
}

static inline far_position row_position(const body_store *store, body_row row) {
    far_position at;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        at.chunk[axis] = store->slots.items[row.block->slot[row.lane]].chunk.along[axis];
        at.local[axis] =
            (float)(int32_t)(row.block->lattice[axis][row.lane] & CHUNK_LATTICE_MASK) * LATTICE_METRES;
    }
    return at;
}

static inline body_state row_state(const body_store *store, body_row row) {
    return (body_state){row_position(store, row), row_rotation(row), row_vec3(row.block->velocity, row.lane),
                        row_vec3(row.block->spin, row.lane)};
}

void store_init(body_store *store, const step_timing *timing);
void store_free(body_store *store);
// Copies into a store that is zero or was copied into before. Only the functions that read by slot work on
// it.
void store_copy(body_store *to, const body_store *from);

// The slot of the body with that id, or 0 when there is none.
uint32_t store_find(const body_store *store, far_id id);
// `scratch` is kept by the caller, so that a steady tick allocates nothing. A short list leaves it alone.
// False when they were in order already.
bool store_sort_by_id(const body_store *store, uint32_t *slots, size_t count, keyed_array *scratch);

// Gives the slot a zeroed row at chunk 0. No other body may have that id.
body_row store_add_row(body_store *store, uint32_t slot, far_id id, bool awake);
void store_remove_row(body_store *store, uint32_t slot);
// Moves the row to the other table.
body_row store_switch_table(body_store *store, uint32_t slot);

// Adds to the row's seed, wrapping. Each thing that the seed covers adds its own digest.
void row_add_to_seed(body_row row, uint64_t digest);
// Also moves the slot's chunk, and with it the seed and the home.
void row_set_position(body_store *store, body_row row, const far_position *at);
void row_set_motion(body_row row, far_quat rotation, far_vec3 velocity, far_vec3 spin);
