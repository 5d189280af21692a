// The edits of one chunk. A chunk never changes once it is built, so captures share it by counting.
//
// Its 1,024 upright columns are numbered 32 x + z. A strip gives one value to the same heights in a run of
// columns, so a lone voxel, a floor and a filled chunk each take one strip.
#pragma once

#include "common/terrain/terrain.h"

#include <stdatomic.h>

enum {
    CHUNK_COLUMN_BITS = 2 * CHUNK_METRE_BITS,
    CHUNK_COLUMNS = FAR_CHUNK_METRES * FAR_CHUNK_METRES,
    EDIT_STRIP_BYTES = 12,
    EDIT_CHUNK_BYTES = 96, // with its place in a slab
};

typedef struct {
    uint16_t first, last; // columns
    uint32_t heights;     // a bit for each Y
    voxel value;
} edit_strip;

// Strips are in order of column, then of value. Two either have the same run of columns or share none.
typedef struct {
    atomic_uint holders;
    uint32_t count;
    uint64_t digest;     // a sum over its voxels, so it does not depend on where chunk borders fall
    edit_strip strips[]; // and after them, its index
} edit_chunk;

typedef ARRAY(edit_strip) edit_strip_array;

// In all of these, NULL is a chunk with no edits, and `corner` is its lowest voxel, from the origin.
void edit_chunk_release(edit_chunk *chunk);
uint64_t edit_chunk_bytes(const edit_chunk *chunk);

// Every contact with an edit looks up several columns, so a chunk has an index. That cuts the columns into
// equal spans, no more of them than there are strips, and gives the first strip that reaches each span, and
// then `count`. This is the width of a span, as a power of two.
static inline int edit_span_bits(uint32_t strips) {
    return strips < CHUNK_COLUMNS ? CHUNK_COLUMN_BITS - (31 - __builtin_clz(strips)) : 0;
}

// The first strip that reaches `column` or lies past it.
static inline uint32_t edit_chunk_seek(const edit_chunk *chunk, int column) {
    const uint16_t *index = (const uint16_t *)&chunk->strips[chunk->count];
    int span = column >> edit_span_bits(chunk->count);
    uint32_t low = index[span];
    uint32_t high = index[span + 1];
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (chunk->strips[middle].last < column) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// Inclusive, within a chunk.
typedef struct {
    int min[3], max[3];
} chunk_part;

// What `box` has of `chunk`, which it must reach.
static inline chunk_part chunk_part_of(const metre_box *box, chunk_coord chunk) {
    chunk_part part;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int64_t corner = chunk_metre(chunk, axis);
        part.min[axis] = box->min[axis] > corner ? (int)(box->min[axis] - corner) : 0;
        part.max[axis] = box->max[axis] < corner + FAR_CHUNK_METRES ? (int)(box->max[axis] - corner)
                                                                    : FAR_CHUNK_METRES - 1;
    }
    return part;
}

bool edit_chunk_touches(const edit_chunk *chunk, const chunk_part *part);

// Gives the heights in a column at which the ground has the fill's value without any edit.
typedef uint32_t natural_heights(void *context, int x, int z);

// A new chunk: `chunk` with `part` set to `value`, keeping only what differs from the ground.
edit_chunk *edit_chunk_filled(const edit_chunk *chunk, const uint64_t corner[3], const chunk_part *part,
                              voxel value, natural_heights *natural, void *context);

void write_edit_chunk(byte_writer *writer, const edit_chunk *chunk);
// Anything that write_edit_chunk could not have written fails `reader`, and gives NULL.
edit_chunk *read_edit_chunk(byte_reader *reader, const uint64_t corner[3]);

// The columns in which `to` differs from `from`, and nothing of the rest.
void write_edit_patch(byte_writer *writer, const edit_chunk *from, const edit_chunk *to);
// A new chunk: `from` with those columns replaced. A malformed patch fails `reader`, and gives NULL.
edit_chunk *read_edit_patch(byte_reader *reader, const edit_chunk *from, const uint64_t corner[3]);
