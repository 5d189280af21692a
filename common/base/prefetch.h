// Asks for a cache line ahead of its use. Any address will do.
#pragma once

static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    // GCC deletes a function that does nothing but prefetch, unless it has some other effect.
    __asm__ volatile("");
}
