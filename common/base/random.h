// Seeded pseudo-random numbers (SplitMix64, by Steele, Lea and Flood). Never use them for secrets.
// Draw once a statement: compilers evaluate arguments in different orders.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} rng;

// A bijection in which every input bit affects every output bit.
static inline uint64_t mix64(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

// Folds one more value into a running hash.
static inline uint64_t mix_in(uint64_t hash, uint64_t value) {
    return mix64((hash ^ value) + 0x9e3779b97f4a7c15);
}

static inline uint64_t rng_next(rng *generator) {
    generator->state += 0x9e3779b97f4a7c15;
    return mix64(generator->state);
}

// In [0, bound).
static inline uint32_t rng_below(rng *generator, uint32_t bound) {
    return (uint32_t)(((rng_next(generator) >> 32) * bound) >> 32);
}

// In [0, 1).
static inline float rng_unit(rng *generator) {
    return (float)(rng_next(generator) >> 40) * 0x1p-24f;
}

// In [-reach, reach).
static inline float rng_symmetric(rng *generator, float reach) {
    return (2 * rng_unit(generator) - 1) * reach;
}
