// Asks for cache lines ahead of their use.
#pragma once

#include <stddef.h>

// Any address will do. Processors drop requests once about twenty are waiting, so ask for few at a time.
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    // GCC deletes a function that does nothing but prefetch, unless it has some other effect.
    __asm__ volatile("");
}

// Also takes it from the caches of other cores, which may be slower to reach than memory.
static inline void prefetch_to_write(const void *address) {
#if defined(__x86_64__)
    // Compilers leave this out for the baseline, though a processor that lacks it ignores it.
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
#endif
}

// Every line that those bytes touch.
static inline void prefetch_bytes(const void *address, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64) {
        prefetch((const char *)address + offset);
    }
    prefetch((const char *)address + bytes - 1);
}

// A real load, for a pass over a whole batch: the misses overlap as far as they can, and none is dropped.
// The address must be readable, and no other thread may be writing to it.
static inline void touch(const void *address) {
    (void)*(const volatile char *)address;
}

static inline void touch_bytes(const void *address, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64) {
        touch((const char *)address + offset);
    }
}
