// Arithmetic on split coordinates. Moves are done in integers on the 2^-19 m lattice, so a result
// depends on separations alone, never on where in the world they are.
#pragma once

#include "common/base/bytes.h"
#include "common/math/vec3.h"

enum {
    LATTICE_BITS = 19,       // lattice steps in a metre
    CHUNK_METRE_BITS = 5,    // metres in a chunk
    CHUNK_LATTICE_BITS = 24, // lattice steps in a chunk
    SLAB_CHUNK_BITS = 6,     // chunks in a slab
    CHUNK_LATTICE_MASK = (1 << CHUNK_LATTICE_BITS) - 1,
};

#define LATTICE_PER_METRE 0x1p19f
#define LATTICE_METRES 0x1p-19f
// Positions are strictly inside ±2^62 m, so chunks are in [-CHUNK_LIMIT, CHUNK_LIMIT).
#define METRE_LIMIT ((int64_t)1 << 62)
#define CHUNK_LIMIT ((int64_t)1 << 57)

// An inclusive box of whole metres: the voxels from `min` to `max`.
typedef struct {
    int64_t min[3], max[3];
} metre_box;

static inline int32_t position_lattice(const far_position *at, int axis) {
    return (int32_t)(at->local[axis] * LATTICE_PER_METRE);
}

// The voxel that holds the point.
static inline int64_t position_metre(const far_position *at, int axis) {
    return at->chunk[axis] * FAR_CHUNK_METRES + (int32_t)at->local[axis];
}

static inline int64_t slab_of_chunk(int64_t chunk) {
    return chunk >> SLAB_CHUNK_BITS;
}

// `to` - `from`, correctly rounded at any distance.
float position_axis_offset_far(const far_position *from, const far_position *to, int axis);

static inline float position_axis_offset(const far_position *from, const far_position *to, int axis) {
    int64_t chunks = to->chunk[axis] - from->chunk[axis];
    if (chunks < -(1 << 24) || chunks > (1 << 24)) {
        return position_axis_offset_far(from, to, axis);
    }
    return (float)(int32_t)chunks * FAR_CHUNK_METRES + (to->local[axis] - from->local[axis]);
}

static inline far_vec3 position_offset(const far_position *from, const far_position *to) {
    return vec3(position_axis_offset(from, to, 0), position_axis_offset(from, to, 1),
                position_axis_offset(from, to, 2));
}

// `to` - `from`: exact up to 2^34 m, and correctly rounded beyond.
void position_offset_double(const far_position *from, const far_position *to, double offset[3]);
double position_distance(const far_position *a, const far_position *b);

// In range, on the lattice and normalised.
bool position_is_valid(const far_position *at);
bool position_equal(const far_position *a, const far_position *b);

// The moves stop at the edge of the range. Each returns the axes that it stopped on, as bits.
// `step` must be finite; it is taken to the nearest lattice point, with ties to even.
unsigned position_move(far_position *at, far_vec3 step);
unsigned position_move_lattice(far_position *at, const int64_t steps[3]);
unsigned position_move_metres(far_position *at, const int64_t metres[3]);

static inline far_position position_moved(far_position at, far_vec3 step) {
    (void)position_move(&at, step);
    return at;
}

// The minimum corner of a voxel, stopped at the edge of the range.
far_position position_of_metres(const int64_t metres[3]);

// Carries any finite `local` into the chunk. False when the point is out of range.
bool position_normalize(const int64_t chunk[3], const double local[3], far_position *at);

// The voxels that the box from `at` + `low` to `at` + `high` touches, cut to the range.
metre_box metre_box_around(const far_position *at, far_vec3 low, far_vec3 high);

// Each axis is a signed varint chunk, then three bytes of lattice steps. An invalid one fails `reader`.
void write_position(byte_writer *writer, const far_position *at);
far_position read_position(byte_reader *reader);
