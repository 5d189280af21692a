// Sorting and searching by integer keys, which leaves no order to chance.
#pragma once

#include "common/base/memory.h"

// Ascending. `spare` is scratch memory that the caller keeps, so that a steady tick allocates nothing.
void sort_u64(uint64_t *keys, size_t count, u64_array *spare);

typedef struct {
    uint64_t key, value;
} keyed_value;

typedef ARRAY(keyed_value) keyed_array;

// Ascending by key, and equal keys keep their order. Its scratch memory is the array's own spare room.
void sort_keyed(keyed_array *values);

// Where `key` is, or would go, among items that each begin with a uint64_t and ascend by it.
static inline size_t count_below(const void *items, size_t count, size_t item_bytes, uint64_t key) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        bool below = *(const uint64_t *)((const char *)items + middle * item_bytes) < key;
        low = below ? middle + 1 : low;
        high = below ? high : middle;
    }
    return low;
}

// For qsort.
int compare_u64(const void *a, const void *b);
