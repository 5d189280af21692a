// Coordinates as single 128-bit counts of lattice steps: the reference for split arithmetic.
#pragma once

#include "common/base/random.h"
#include "common/space/position.h"

__extension__ typedef __int128 wide;

#define WIDE_METRE ((wide)1 << 19)
#define WIDE_CHUNK ((wide)1 << 24)
// The farthest point from 0.
#define WIDE_EDGE (((wide)1 << 81) - 1)

static inline wide wide_floor_divide(wide value, wide divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline wide wide_of_axis(const far_position *at, int axis) {
    return at->chunk[axis] * WIDE_CHUNK + (wide)((double)at->local[axis] * (double)WIDE_METRE);
}

static inline wide wide_clamped(wide steps) {
    return steps > WIDE_EDGE ? WIDE_EDGE : steps < -WIDE_EDGE ? -WIDE_EDGE : steps;
}

static inline far_position position_of_wide(wide x, wide y, wide z) {
    const wide steps[3] = {x, y, z};
    far_position at = {0};
    FOR_AXES (axis) {
        at.chunk[axis] = (int64_t)wide_floor_divide(steps[axis], WIDE_CHUNK);
        at.local[axis] = (float)(steps[axis] - at.chunk[axis] * WIDE_CHUNK) / (float)WIDE_METRE;
    }
    return at;
}

// In range and of every size, often beside a power of two, a chunk border or a rounding tie.
static inline wide random_wide(rng *random) {
    wide steps = (wide)(rng_next(random) >> 47) << 64;
    steps |= rng_next(random);
    if (rng_below(random, 8) == 0) {
        steps = WIDE_EDGE;
    }
    if (rng_below(random, 8) != 0) {
        steps >>= rng_below(random, 81);
    }
    if (rng_below(random, 2) == 0) {
        steps -= steps % ((wide)1 << rng_below(random, 60));
        steps += (int)rng_below(random, 3) - 1;
    }
    return wide_clamped(rng_below(random, 2) ? steps : -steps);
}

static inline far_position random_wide_position(rng *random) {
    wide x = random_wide(random);
    wide y = random_wide(random);
    return position_of_wide(x, y, random_wide(random));
}
