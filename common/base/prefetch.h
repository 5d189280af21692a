// Asks for a cache line ahead of its use. Any address will do.
#pragma once

#include <stddef.h>

static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    // GCC deletes a function that does nothing but prefetch, unless it has some other effect.
    __asm__ volatile("");
}

// Every line that those bytes touch.
static inline void prefetch_bytes(const void *address, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64) {
        prefetch((const char *)address + offset);
    }
    prefetch((const char *)address + bytes - 1);
}
