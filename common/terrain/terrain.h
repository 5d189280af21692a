// Ground without an edge: a generator or heightmap, with voxel edits over it.
#pragma once

#include "common/space/chunk.h"
#include "common/terrain/material.h"
#include "common/terrain/terrain_def.h"

enum {
    VOXEL_FILL_MAX_VOXELS = 1 << 24,
    VOXEL_FILL_MAX_SIDE_METRES = 1 << 16,
    VOXEL_FILL_MAX_COLUMNS = 1 << 20, // each is compared with the ground, while the tick waits
    TERRAIN_MAX_EDIT_BYTES = 1 << 30, // as terrain_edit_bytes counts them
    CHUNK_VOXELS = FAR_CHUNK_METRES * FAR_CHUNK_METRES * FAR_CHUNK_METRES,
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

// Copies what it is given. `def` must pass its check and be ready.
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
bool terrain_view_is_empty(const terrain_view *view);
// How wide its kernels are, which changes no result. The processor must have that width. It starts at 4.
void terrain_view_set_lanes(terrain_view *view, uint32_t lanes);
// Smooth ground counts as filling the voxels whose centres are under it.
voxel terrain_voxel(terrain_view *view, const int64_t metres[3]);
// The same for a whole chunk, at index x + 32 y + 1024 z.
void terrain_read_chunk(terrain_view *view, chunk_coord chunk, voxel voxels[CHUNK_VOXELS]);
// Whether an edit has made the voxel at `at` other than the ground had it.
bool terrain_is_edited_at(const terrain_view *view, far_position at);

typedef struct {
    double height; // metres above the point that was asked about
    far_vec3 normal;
    uint16_t material;
} ground_sample;

// Flat, hills or heightmap ground straight above or below `at`, before any edit. False for other types.
bool terrain_ground_at(terrain_view *view, const far_position *at, ground_sample *sample);

// Refuses a box that is inside out, out of range or too large, naming "min" or "max".
bool voxel_fill_check(const voxel_fill *fill, failure *why);
// Refuses a checked fill that could take the edits past TERRAIN_MAX_EDIT_BYTES. `*pending_bytes` starts at
// 0, and carries what the earlier fills of a batch could add.
bool terrain_fill_fits(const terrain *ground, const voxel_fill *fill, uint64_t *pending_bytes, failure *why);
// `fill` must pass its check.
void terrain_fill(terrain *ground, const voxel_fill *fill);
// Depends on what the edits leave, not on their order, and costs O(1).
uint64_t terrain_edits_digest(const terrain *ground);
// About how much memory the edits take, counted alike on every machine.
uint64_t terrain_edit_bytes(const terrain *ground);

typedef struct {
    chunk_coord chunk;
    uint64_t digest; // changes when the chunk's edits do
} edited_chunk;

typedef ARRAY(edited_chunk) edited_chunk_array;

// Appends the chunks in `box` that have edits, in a fixed order.
void terrain_list_edited_chunks(const terrain *ground, chunk_box box, edited_chunk_array *chunks);
// 0 for a chunk that has no edits.
uint64_t terrain_chunk_digest(const terrain *ground, chunk_coord chunk);

// One chunk's edits as someone else last heard of them. Zero is none. It shares the terrain's memory until
// the chunk changes.
typedef struct {
    void *edits;
    uint64_t digest; // as terrain_chunk_digest gave then
} chunk_copy;

void chunk_copy_free(chunk_copy *copy);
// Writes the columns that have changed since `copy`, and brings it up to date.
void terrain_write_chunk_patch(const terrain *ground, chunk_coord chunk, chunk_copy *copy,
                               byte_writer *writer);
// Applies that to a terrain whose chunk is as the copy was. A refusal changes nothing.
bool terrain_read_chunk_patch(terrain *ground, chunk_coord chunk, byte_reader *reader, failure *why);
void terrain_forget_chunk_edits(terrain *ground, chunk_coord chunk);

// The edits as they stand now, cheap to take, and safe to read and free on another thread while the
// terrain changes. It is written in pieces of at most 16 MiB, each within one slab, in a fixed order.
typedef struct terrain_capture terrain_capture;

terrain_capture *terrain_capture_take(const terrain *ground);
void terrain_capture_free(terrain_capture *capture);
size_t terrain_capture_piece_count(terrain_capture *capture);
// Returns the slab that the piece is in.
slab_coord terrain_capture_write_piece(terrain_capture *capture, size_t piece, byte_writer *writer);
// Adds a piece's edits, and reads all of `reader`. A refusal changes nothing.
bool terrain_read_piece(terrain *ground, slab_coord slab, byte_reader *reader, failure *why);
