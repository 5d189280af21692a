// Sorting by integer keys, which leaves no order to chance.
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

// For qsort.
int compare_u32(const void *a, const void *b);
int compare_u64(const void *a, const void *b);
