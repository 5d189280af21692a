// Rounds between lattice lengths and floating point, with neither libm nor 128-bit integers.
#include "common/space/lattice.h"

lattice_length lattice_of_double(double metres, bool *exact) {
    // Adding this leaves no bits for a fraction, so the sum is rounded to a whole number.
    const double rounder = 0x1.8p52;
    int64_t chunks = (int64_t)(metres / FAR_CHUNK_METRES);
    double steps = (metres - (double)chunks * FAR_CHUNK_METRES) * (double)LATTICE_PER_METRE;
    double whole = (steps + rounder) - rounder;
    if (exact) {
        *exact = whole == steps;
    }
    return lattice_carry(chunks, (int64_t)whole);
}

// `significand` · 2^shift lattice steps. Bits that did not fit set the lowest bit that did, so that
// rounding the significand gives what rounding the whole length would.
typedef struct {
    int64_t significand;
    int shift;
} narrowed_length;

static narrowed_length narrow(lattice_length length) {
    const int chunk_bits_that_fit = 62 - CHUNK_LATTICE_BITS;
    bool negative = length.chunks < 0;
    lattice_length size = negative ? lattice_negate(length) : length;
    int chunk_bits = 64 - __builtin_clzll((uint64_t)size.chunks | 1);
    int shift = chunk_bits > chunk_bits_that_fit ? chunk_bits - chunk_bits_that_fit : 0;
    bool dropped = (size.steps & ((1 << shift) - 1)) != 0;
    int64_t significand = size.chunks << (CHUNK_LATTICE_BITS - shift) | size.steps >> shift | dropped;
    return (narrowed_length){negative ? -significand : significand, shift};
}

double lattice_to_double(lattice_length length, bool *exact) {
    narrowed_length narrowed = narrow(length);
    double rounded = (double)narrowed.significand;
    if (exact) {
        *exact = (int64_t)rounded == narrowed.significand;
    }
    return rounded * (double)(1 << narrowed.shift) * (double)LATTICE_METRES;
}

float lattice_to_float(lattice_length length) {
    narrowed_length narrowed = narrow(length);
    return (float)narrowed.significand * (float)(1 << narrowed.shift) * LATTICE_METRES;
}
