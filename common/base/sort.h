// Sorting for integer keys, in which equal items are alike, so that no order is left to chance.
#pragma once

#include "common/base/memory.h"

// Ascending. `spare` is scratch memory that the caller keeps, so that a steady tick allocates nothing.
void sort_u64(uint64_t *keys, size_t count, u64_array *spare);

// For qsort.
int compare_u32(const void *a, const void *b);
int compare_u64(const void *a, const void *b);
