// Ground without an edge: a generator or heightmap, with voxel edits over it.
#pragma once

#include "common/space/position.h"
#include "common/terrain/material.h"
#include "common/terrain/terrain_def.h"

enum {
    VOXEL_FILL_MAX_VOXELS = 1 << 24
};

typedef struct {
    uint16_t material;
    uint16_t game; // the game's own bits
} voxel;

typedef struct {
    metre_box box;
    voxel value;
} voxel_fill;

typedef struct terrain terrain;

// Copies what it is given. `def` must pass its check.
terrain *terrain_create(const terrain_def *def, const material_table *materials, uint64_t seed,
                        const int64_t origin[3]);
void terrain_destroy(terrain *ground);
// True when there is neither ground nor any edit.
bool terrain_is_empty(const terrain *ground);

// One thread's way to read a terrain. It holds a bounded cache, which never affects a result and
// notices edits by itself. Any number may read at once while nothing edits.
typedef struct terrain_view terrain_view;

terrain_view *terrain_view_create(const terrain *ground);
void terrain_view_destroy(terrain_view *view);
voxel terrain_voxel(terrain_view *view, const int64_t metres[3]);

// Refuses a box that is inside out, out of range or too large, naming "min" or "max".
bool voxel_fill_check(const voxel_fill *fill, failure *why);
// `fill` must pass its check.
void terrain_fill(terrain *ground, const voxel_fill *fill);
// Depends on what the edits leave, not on their order, and costs O(1).
uint64_t terrain_edits_digest(const terrain *ground);

// The edits as they stand now, cheap to take, and safe to read and free on another thread while the
// terrain changes. It is written in pieces, one a slab, in a fixed order.
typedef struct terrain_capture terrain_capture;

terrain_capture *terrain_capture_take(const terrain *ground);
void terrain_capture_free(terrain_capture *capture);
size_t terrain_capture_piece_count(terrain_capture *capture);
void terrain_capture_write_piece(terrain_capture *capture, size_t piece, int64_t slab[3],
                                 byte_writer *writer);
// Adds a piece's edits, and reads all of `reader`.
bool terrain_read_piece(terrain *ground, const int64_t slab[3], byte_reader *reader, failure *why);
