// A cell is any three integers: a chunk, a slab or a key. This compares cells, and maps them to numbers in a
// hash table. Zero is an empty map.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Two to a cache line, with the key in place, so that a look-up is one miss.
typedef struct {
    int64_t cell[3];
    uint32_t hash;
    uint32_t value; // 0 marks a free entry
} cell_entry;

typedef struct {
    cell_entry *entries;
    size_t count, capacity;
} cell_map;

static inline bool cells_equal(const int64_t a[3], const int64_t b[3]) {
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2])) == 0;
}

// By X, then Y, then Z, as qsort wants. Saves and digests depend on this order.
static inline int cells_compare(const int64_t a[3], const int64_t b[3]) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        if (a[axis] != b[axis]) {
            return a[axis] < b[axis] ? -1 : 1;
        }
    }
    return 0;
}

static inline bool cell_is_within(const int64_t cell[3], const int64_t min[3], const int64_t max[3]) {
    return cell[0] >= min[0] && cell[0] <= max[0] && cell[1] >= min[1] && cell[1] <= max[1] &&
           cell[2] >= min[2] && cell[2] <= max[2];
}

void cell_map_free(cell_map *map);
// After this, the map allocates nothing while it holds at most `count` cells.
void cell_map_reserve(cell_map *map, size_t count);

// Asks memory for the place where a look-up will begin.
void cell_map_prefetch(const cell_map *map, const int64_t cell[3]);
// 0 when the cell is absent.
uint32_t cell_map_find(const cell_map *map, const int64_t cell[3]);
// The cell must be absent, and `value` must not be 0.
void cell_map_insert(cell_map *map, const int64_t cell[3], uint32_t value);
// The cell must be present. Returns its value.
uint32_t cell_map_remove(cell_map *map, const int64_t cell[3]);
