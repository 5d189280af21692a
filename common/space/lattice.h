// One axis of a position as integers. The exact arithmetic of this folder is done on these.
#pragma once

#include "common/space/position.h"

// chunks · 2^24 + steps lattice steps, with `steps` in [0, 2^24).
typedef struct {
    int64_t chunks;
    int32_t steps;
} lattice_length;

// Carries `steps` of any size and sign into `chunks`.
static inline lattice_length lattice_carry(int64_t chunks, int64_t steps) {
    return (lattice_length){chunks + (steps >> CHUNK_LATTICE_BITS), (int32_t)(steps & CHUNK_LATTICE_MASK)};
}

static inline lattice_length lattice_of_axis(const far_position *at, int axis) {
    return (lattice_length){at->chunk[axis], position_lattice(at, axis)};
}

static inline lattice_length lattice_of_metres(int64_t metres) {
    return (lattice_length){metres >> CHUNK_METRE_BITS, (int32_t)(metres & (FAR_CHUNK_METRES - 1))
                                                            << LATTICE_BITS};
}

static inline lattice_length lattice_add(lattice_length a, lattice_length b) {
    return lattice_carry(a.chunks + b.chunks, a.steps + b.steps);
}

static inline lattice_length lattice_negate(lattice_length length) {
    return lattice_carry(-length.chunks, -length.steps);
}

// Strictly inside ±2^62 m.
static inline bool lattice_in_range(lattice_length length) {
    return length.chunks < CHUNK_LIMIT && length.chunks >= -CHUNK_LIMIT + (length.steps == 0);
}

static inline void lattice_store(lattice_length length, int axis, far_position *at) {
    at->chunk[axis] = length.chunks;
    at->local[axis] = (float)length.steps * LATTICE_METRES;
}

// The nearest, with ties to even. `metres` must be within ±2^67. `exact` may be NULL.
lattice_length lattice_of_double(double metres, bool *exact);
// In metres, correctly rounded. `chunks` must be within ±2^60. `exact` may be NULL.
double lattice_to_double(lattice_length length, bool *exact);
float lattice_to_float(lattice_length length);
