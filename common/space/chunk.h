// The coordinates of chunks and slabs, and boxes of chunks. These are values: pass and assign them whole.
// The public headers give chunks as plain arrays, which are converted where they come in and go out.
#pragma once

#include "common/space/cell_map.h"
#include "common/space/position.h"

// A cell_map hashes either by its `along`.
typedef struct {
    int64_t along[3];
} chunk_coord;

typedef struct {
    int64_t along[3];
} slab_coord;

// Inclusive. It is empty when `min` is past `max` on any axis.
typedef struct {
    chunk_coord min, max;
} chunk_box;

#define ALL_CHUNKS                                                                                           \
    ((chunk_box){{{-CHUNK_LIMIT, -CHUNK_LIMIT, -CHUNK_LIMIT}},                                               \
                 {{CHUNK_LIMIT - 1, CHUNK_LIMIT - 1, CHUNK_LIMIT - 1}}})

static inline chunk_coord chunk_at(int64_t x, int64_t y, int64_t z) {
    return (chunk_coord){{x, y, z}};
}

static inline chunk_coord chunk_from_array(const int64_t along[3]) {
    return chunk_at(along[0], along[1], along[2]);
}

static inline void chunk_to_array(chunk_coord chunk, int64_t along[3]) {
    memcpy(along, chunk.along, sizeof chunk.along);
}

static inline chunk_coord chunk_of_position(const far_position *at) {
    return chunk_from_array(at->chunk);
}

static inline chunk_coord chunk_of_voxel(const int64_t metres[3]) {
    return chunk_at(metres[0] >> CHUNK_METRE_BITS, metres[1] >> CHUNK_METRE_BITS,
                    metres[2] >> CHUNK_METRE_BITS);
}

static inline far_owner owner_of_chunk(chunk_coord chunk) {
    return (far_owner){FAR_SCOPE_CHUNK, .chunk = {chunk.along[0], chunk.along[1], chunk.along[2]}};
}

// Of its lowest voxel.
static inline int64_t chunk_metre(chunk_coord chunk, int axis) {
    return chunk.along[axis] * FAR_CHUNK_METRES;
}

static inline chunk_coord chunk_moved(chunk_coord chunk, int64_t x, int64_t y, int64_t z) {
    return chunk_at(chunk.along[0] + x, chunk.along[1] + y, chunk.along[2] + z);
}

static inline slab_coord slab_holding(chunk_coord chunk) {
    return (slab_coord){
        {slab_of_chunk(chunk.along[0]), slab_of_chunk(chunk.along[1]), slab_of_chunk(chunk.along[2])}};
}

static inline bool chunk_equal(chunk_coord a, chunk_coord b) {
    return cells_equal(a.along, b.along);
}

static inline int chunk_compare(chunk_coord a, chunk_coord b) {
    return cells_compare(a.along, b.along);
}

static inline bool chunk_box_holds(const chunk_box *box, chunk_coord chunk) {
    return cell_is_within(chunk.along, box->min.along, box->max.along);
}

static inline bool chunk_is_in_range(chunk_coord chunk) {
    return chunk_box_holds(&ALL_CHUNKS, chunk);
}

static inline bool chunk_box_is_empty(chunk_box box) {
    return !chunk_box_holds(&box, box.min);
}

static inline chunk_box chunks_of_voxels(const metre_box *box) {
    return (chunk_box){chunk_of_voxel(box->min), chunk_of_voxel(box->max)};
}

static inline chunk_box chunks_of_slab(slab_coord slab) {
    chunk_coord first = chunk_at(slab.along[0] * FAR_SLAB_CHUNKS, slab.along[1] * FAR_SLAB_CHUNKS,
                                 slab.along[2] * FAR_SLAB_CHUNKS);
    return (chunk_box){first,
                       chunk_moved(first, FAR_SLAB_CHUNKS - 1, FAR_SLAB_CHUNKS - 1, FAR_SLAB_CHUNKS - 1)};
}

static inline chunk_box chunk_box_intersection(chunk_box a, chunk_box b) {
#pragma GCC unroll 3
    FOR_AXES (axis) {
        a.min.along[axis] = a.min.along[axis] > b.min.along[axis] ? a.min.along[axis] : b.min.along[axis];
        a.max.along[axis] = a.max.along[axis] < b.max.along[axis] ? a.max.along[axis] : b.max.along[axis];
    }
    return a;
}

// The least box that holds both. Neither may be empty.
static inline chunk_box chunk_box_union(chunk_box a, chunk_box b) {
#pragma GCC unroll 3
    FOR_AXES (axis) {
        a.min.along[axis] = a.min.along[axis] < b.min.along[axis] ? a.min.along[axis] : b.min.along[axis];
        a.max.along[axis] = a.max.along[axis] > b.max.along[axis] ? a.max.along[axis] : b.max.along[axis];
    }
    return a;
}

// Wider by `chunks` on every side, but no wider than the range.
static inline chunk_box chunk_box_grown(chunk_box box, int64_t chunks) {
    return chunk_box_intersection((chunk_box){chunk_moved(box.min, -chunks, -chunks, -chunks),
                                              chunk_moved(box.max, chunks, chunks, chunks)},
                                  ALL_CHUNKS);
}

// Each axis is a signed varint. A chunk that is out of range fails `reader`.
static inline void write_chunk_coord(byte_writer *writer, chunk_coord chunk) {
    FOR_AXES (axis) {
        write_signed_varint(writer, chunk.along[axis]);
    }
}

static inline chunk_coord read_chunk_coord(byte_reader *reader) {
    chunk_coord chunk;
    FOR_AXES (axis) {
        chunk.along[axis] = read_signed_varint(reader);
    }
    reader->failed |= !chunk_is_in_range(chunk);
    return chunk;
}
