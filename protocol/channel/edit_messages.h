// What both ends of the voxel edit messages agree on. docs/protocol.md specifies them.
//
//   edit window   centre | complete
//   chunk edits   chunk | the columns that changed
#pragma once

#include "common/space/window.h"

// An inclusive box of chunks.
typedef struct {
    int64_t min[3], max[3];
} edit_region;

static inline bool edit_region_holds(const edit_region *region, const int64_t chunk[3]) {
    bool holds = true;
    FOR_AXES (axis) {
        holds &= chunk[axis] >= region->min[axis] && chunk[axis] <= region->max[axis];
    }
    return holds;
}

// Edits outside it are forgotten. It is a chunk wider than the window, so that stepping over a border and
// back sends nothing twice.
static inline edit_region edit_region_kept(const window_shape *form, const int64_t centre[3]) {
    edit_region kept;
    window_shape_bounds(form, centre, kept.min, kept.max);
    FOR_AXES (axis) {
        kept.min[axis] -= kept.min[axis] > -CHUNK_LIMIT;
        kept.max[axis] += kept.max[axis] < CHUNK_LIMIT - 1;
    }
    return kept;
}

static inline bool chunk_is_in_range(const int64_t chunk[3]) {
    return edit_region_holds(&(edit_region){{-CHUNK_LIMIT, -CHUNK_LIMIT, -CHUNK_LIMIT},
                                            {CHUNK_LIMIT - 1, CHUNK_LIMIT - 1, CHUNK_LIMIT - 1}},
                             chunk);
}

static inline void write_chunk_address(byte_writer *writer, const int64_t chunk[3]) {
    FOR_AXES (axis) {
        write_signed_varint(writer, chunk[axis]);
    }
}

static inline void read_chunk_address(byte_reader *reader, int64_t chunk[3]) {
    FOR_AXES (axis) {
        chunk[axis] = read_signed_varint(reader);
    }
    reader->failed |= !chunk_is_in_range(chunk);
}
