// A least-significant-digit radix sort that passes over the bits in which all keys agree.
#include "common/base/sort.h"

#include <string.h>

enum {
    DIGIT_BITS = 9,
    DIGITS = 1 << DIGIT_BITS,
    INSERTION_SORT_MAX = 48
};

// An item is `words` words, of which the first is its key. Inlining makes that number a constant.
#define SORT_INLINE static inline __attribute__((always_inline))

SORT_INLINE void insertion_sort(uint64_t *items, size_t count, size_t words) {
    for (size_t i = 1; i < count; i++) {
        uint64_t item[sizeof(keyed_value) / sizeof(uint64_t)];
        memcpy(item, &items[i * words], words * sizeof *items);
        size_t at = i;
        for (; at > 0 && items[(at - 1) * words] > item[0]; at--) {
            memcpy(&items[at * words], &items[(at - 1) * words], words * sizeof *items);
        }
        memcpy(&items[at * words], item, words * sizeof *items);
    }
}

SORT_INLINE void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, size_t words,
                               unsigned shift) {
    size_t starts[DIGITS] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[from[i * words] >> shift & (DIGITS - 1)]++;
    }
    for (size_t digit = 0, total = 0; digit < DIGITS; digit++) {
        size_t here = starts[digit];
        starts[digit] = total;
        total += here;
    }
    for (size_t i = 0; i < count; i++) {
        size_t at = starts[from[i * words] >> shift & (DIGITS - 1)]++;
        memcpy(&to[at * words], &from[i * words], words * sizeof *from);
    }
}

SORT_INLINE void radix_sort(uint64_t *items, uint64_t *spare, size_t count, size_t words) {
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i * words] ^ items[0];
    }
    uint64_t *from = items;
    uint64_t *to = spare;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        sort_by_digit(from, to, count, words, shift);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) {
        memcpy(items, from, count * words * sizeof *items);
    }
}

void sort_u64(uint64_t *keys, size_t count, u64_array *spare) {
    if (count <= INSERTION_SORT_MAX) {
        insertion_sort(keys, count, 1);
        return;
    }
    ARRAY_RESERVE(*spare, count);
    radix_sort(keys, spare->items, count, 1);
}

void sort_keyed(keyed_array *values) {
    size_t count = values->count;
    if (count <= INSERTION_SORT_MAX) {
        insertion_sort((uint64_t *)values->items, count, 2);
        return;
    }
    ARRAY_RESERVE(*values, 2 * count);
    radix_sort((uint64_t *)values->items, (uint64_t *)&values->items[count], count, 2);
}

int compare_u64(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}
