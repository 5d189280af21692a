// Every edited chunk of a terrain, sorted into slabs. A copy shares its slabs until one of them changes.
#pragma once

#include "common/terrain/edit_chunk.h"

typedef struct {
    uint32_t index; // see slab_entry_index
    edit_chunk *chunk;
} slab_entry;

typedef struct {
    atomic_uint holders;
    slab_coord slab;
    ARRAY(slab_entry) entries; // in order of index, and never empty
} edit_slab;

enum {
    SLAB_ENTRIES_MAX = FAR_SLAB_CHUNKS * FAR_SLAB_CHUNKS * FAR_SLAB_CHUNKS
};

// Zero is empty.
typedef struct {
    ARRAY(edit_slab *) slabs; // in order of X, then Y, then Z
    uint64_t digest, bytes;
} edit_store;

chunk_coord slab_entry_chunk(slab_coord slab, uint32_t index);

// Costs one count a slab. Either store may then be changed or freed while another thread reads the other.
edit_store edit_store_share(const edit_store *store);
void edit_store_free(edit_store *store);

const edit_chunk *edit_store_find(const edit_store *store, chunk_coord chunk);
// Takes over `edits`, which may be NULL.
void edit_store_put(edit_store *store, chunk_coord chunk, edit_chunk *edits);

// For stored edits. The fills of one batch can split each other's runs and so pass TERRAIN_MAX_EDIT_BYTES,
// and what was saved must always load, so this allows four times as much.
bool edit_store_has_room(const edit_store *store, uint64_t bytes, failure *why);

// Return true to stop.
typedef bool edit_visitor(void *context, chunk_coord chunk, const edit_chunk *edits);
// Visits the edited chunks in `box`, which may not be empty. True when it was stopped.
bool edit_store_visit(const edit_store *store, chunk_box box, edit_visitor *visit, void *context);

// Exact, so the answer does not depend on where chunk borders fall.
bool edit_store_touches(const edit_store *store, const metre_box *box);
// False, leaving `value` alone, for a voxel that is not edited.
bool edit_store_voxel(const edit_store *store, const int64_t metres[3], voxel *value);
