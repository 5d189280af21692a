// Finds edited chunks by binary search, and copies a shared slab before changing it.
#include "common/terrain/edit_store.h"

// A chunk's place in its slab, with X highest.
static inline uint32_t slab_entry_index(chunk_coord chunk) {
    uint32_t index = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        index = index << SLAB_CHUNK_BITS | (uint32_t)(chunk.along[axis] & (FAR_SLAB_CHUNKS - 1));
    }
    return index;
}

chunk_coord slab_entry_chunk(slab_coord slab, uint32_t index) {
    return chunk_moved(chunks_of_slab(slab).min, index >> 2 * SLAB_CHUNK_BITS,
                       (index >> SLAB_CHUNK_BITS) % FAR_SLAB_CHUNKS, index % FAR_SLAB_CHUNKS);
}

edit_store edit_store_share(const edit_store *store) {
    edit_store copy = {.digest = store->digest, .bytes = store->bytes};
    for (size_t i = 0; i < store->slabs.count; i++) {
        atomic_fetch_add(&store->slabs.items[i]->holders, 1);
        ARRAY_PUSH(copy.slabs, store->slabs.items[i]);
    }
    return copy;
}

static void release_slab(edit_slab *slab) {
    if (atomic_fetch_sub(&slab->holders, 1) == 1) {
        for (size_t i = 0; i < slab->entries.count; i++) {
            edit_chunk_release(slab->entries.items[i].chunk);
        }
        ARRAY_FREE(slab->entries);
        memory_free(slab);
    }
}

void edit_store_free(edit_store *store) {
    for (size_t i = 0; i < store->slabs.count; i++) {
        release_slab(store->slabs.items[i]);
    }
    ARRAY_FREE(store->slabs);
    *store = (edit_store){0};
}

// These two give the first item that is not before the one wanted.
static inline size_t seek_slab(const edit_store *store, slab_coord slab) {
    size_t first = 0;
    for (size_t left = store->slabs.count; left > 0;) {
        bool past = cells_compare(store->slabs.items[first + left / 2]->slab.along, slab.along) < 0;
        first += past ? left / 2 + 1 : 0;
        left = (left - past) / 2;
    }
    return first;
}

static inline size_t seek_entry(const edit_slab *slab, uint32_t index) {
    size_t first = 0;
    for (size_t left = slab->entries.count; left > 0;) {
        bool past = slab->entries.items[first + left / 2].index < index;
        first += past ? left / 2 + 1 : 0;
        left = (left - past) / 2;
    }
    return first;
}

static inline bool has_slab_at(const edit_store *store, size_t at, slab_coord slab) {
    return at < store->slabs.count && cells_equal(slab.along, store->slabs.items[at]->slab.along);
}

static inline __attribute__((always_inline)) const edit_chunk *find_chunk(const edit_store *store,
                                                                          chunk_coord chunk) {
    slab_coord wanted = slab_holding(chunk);
    size_t at = seek_slab(store, wanted);
    if (!has_slab_at(store, at, wanted)) {
        return NULL;
    }
    const edit_slab *slab = store->slabs.items[at];
    uint32_t index = slab_entry_index(chunk);
    size_t entry = seek_entry(slab, index);
    return entry < slab->entries.count && slab->entries.items[entry].index == index
               ? slab->entries.items[entry].chunk
               : NULL;
}

const edit_chunk *edit_store_find(const edit_store *store, chunk_coord chunk) {
    return find_chunk(store, chunk);
}

// Makes the slab at `at` the wanted one, and this store's alone.
static edit_slab *own_slab(edit_store *store, size_t at, slab_coord wanted) {
    edit_slab *old = has_slab_at(store, at, wanted) ? store->slabs.items[at] : NULL;
    if (old && atomic_load(&old->holders) == 1) {
        return old;
    }
    edit_slab *slab = memory_zeroed(1, sizeof *slab);
    atomic_init(&slab->holders, 1);
    slab->slab = wanted;
    if (old) {
        for (size_t i = 0; i < old->entries.count; i++) {
            atomic_fetch_add(&old->entries.items[i].chunk->holders, 1);
            ARRAY_PUSH(slab->entries, old->entries.items[i]);
        }
        release_slab(old);
        store->slabs.items[at] = slab;
    } else {
        ARRAY_INSERT(store->slabs, at, slab);
    }
    return slab;
}

void edit_store_put(edit_store *store, chunk_coord chunk, edit_chunk *edits) {
    const edit_chunk *old = edit_store_find(store, chunk);
    if (!old && !edits) {
        return;
    }
    store->digest += (edits ? edits->digest : 0) - (old ? old->digest : 0);
    store->bytes += edit_chunk_bytes(edits) - edit_chunk_bytes(old);
    slab_coord wanted = slab_holding(chunk);
    size_t at = seek_slab(store, wanted);
    edit_slab *slab = own_slab(store, at, wanted);
    uint32_t index = slab_entry_index(chunk);
    size_t entry = seek_entry(slab, index);
    if (old) {
        edit_chunk_release(slab->entries.items[entry].chunk);
        slab->entries.items[entry].chunk = edits;
    } else {
        ARRAY_INSERT(slab->entries, entry, (slab_entry){index, edits});
    }
    if (!edits) {
        ARRAY_REMOVE(slab->entries, entry);
    }
    if (slab->entries.count == 0) {
        release_slab(slab);
        ARRAY_REMOVE(store->slabs, at);
    }
}

bool edit_store_has_room(const edit_store *store, uint64_t bytes, failure *why) {
    return store->bytes + bytes <= (uint64_t)TERRAIN_MAX_EDIT_BYTES * 4 ||
           refuse(why, FAILURE_TOO_LARGE, "", "there are more voxel edits than a world can hold");
}

// Moves `key` on to the first point of the box that is not before it. False when there is none.
static bool enter_box(int64_t key[3], const int64_t min[3], const int64_t max[3]) {
    int axis = 0;
    while (axis < 3 && key[axis] >= min[axis] && key[axis] <= max[axis]) {
        axis++;
    }
    if (axis < 3 && key[axis] > max[axis]) {
        while (axis > 0 && key[axis - 1] == max[axis - 1]) {
            axis--;
        }
        if (axis == 0) {
            return false;
        }
        key[axis - 1]++;
    }
    for (; axis < 3; axis++) {
        key[axis] = min[axis];
    }
    return true;
}

// Both loops leap over whatever is outside the box, so the cost follows what is found.
static bool visit_slab(const edit_slab *slab, chunk_box box, edit_visitor *visit, void *context) {
    const chunk_box part = chunk_box_intersection(box, chunks_of_slab(slab->slab));
    for (size_t at = seek_entry(slab, slab_entry_index(part.min)); at < slab->entries.count;) {
        const slab_entry *entry = &slab->entries.items[at];
        chunk_coord chunk = slab_entry_chunk(slab->slab, entry->index);
        if (!enter_box(chunk.along, part.min.along, part.max.along)) {
            break;
        }
        if (slab_entry_index(chunk) != entry->index) {
            at = seek_entry(slab, slab_entry_index(chunk));
        } else if (visit(context, chunk, entry->chunk)) {
            return true;
        } else {
            at++;
        }
    }
    return false;
}

static bool visit_slabs(const edit_store *store, chunk_box box, edit_visitor *visit, void *context) {
    const slab_coord first = slab_holding(box.min);
    const slab_coord last = slab_holding(box.max);
    for (size_t at = seek_slab(store, first); at < store->slabs.count;) {
        const edit_slab *slab = store->slabs.items[at];
        slab_coord key = slab->slab;
        if (!enter_box(key.along, first.along, last.along)) {
            break;
        }
        if (!cells_equal(slab->slab.along, key.along)) {
            at = seek_slab(store, key);
        } else if (visit_slab(slab, box, visit, context)) {
            return true;
        } else {
            at++;
        }
    }
    return false;
}

// The box around a body is nearly always in one chunk, which needs no walk.
static inline __attribute__((always_inline)) bool visit_chunks(const edit_store *store, chunk_box box,
                                                               edit_visitor *visit, void *context) {
    if (!chunk_equal(box.min, box.max)) {
        return visit_slabs(store, box, visit, context);
    }
    const edit_chunk *edits = find_chunk(store, box.min);
    return edits && visit(context, box.min, edits);
}

bool edit_store_visit(const edit_store *store, chunk_box box, edit_visitor *visit, void *context) {
    return visit_chunks(store, box, visit, context);
}

static inline bool chunk_touches_box(void *box, chunk_coord chunk, const edit_chunk *edits) {
    chunk_part part = chunk_part_of(box, chunk);
    return edit_chunk_touches(edits, &part);
}

bool edit_store_touches(const edit_store *store, const metre_box *box) {
    metre_box wanted = *box;
    return store->slabs.count && visit_chunks(store, chunks_of_voxels(box), chunk_touches_box, &wanted);
}

bool edit_store_voxel(const edit_store *store, const int64_t metres[3], voxel *value) {
    if (store->slabs.count == 0) {
        return false;
    }
    int within[3];
#pragma GCC unroll 3
    FOR_AXES (axis) {
        within[axis] = (int)(metres[axis] & (FAR_CHUNK_METRES - 1));
    }
    const edit_chunk *edits = find_chunk(store, chunk_of_voxel(metres));
    if (!edits) {
        return false;
    }
    int column = within[0] * FAR_CHUNK_METRES + within[2];
    for (uint32_t i = edit_chunk_seek(edits, column); i < edits->count && edits->strips[i].first <= column;
         i++) {
        if (edits->strips[i].heights >> within[1] & 1) {
            *value = edits->strips[i].value;
            return true;
        }
    }
    return false;
}
