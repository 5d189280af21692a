// Saves and loads a terrain's edits. A piece is a count of chunks, then for each the entries that were
// skipped before it in the slab, and its edits.
#include "common/terrain/terrain.h"

#include "common/base/ensure.h"
#include "common/terrain/terrain_state.h"

// As edit_chunk_bytes counts, which is within a quarter of what is written.
enum {
    PIECE_TARGET_BYTES = 8 << 20
};

typedef struct {
    const edit_slab *slab;
    size_t first, count; // entries
} capture_piece;

struct terrain_capture {
    edit_store edits;
    ARRAY(capture_piece) pieces; // left for the writing thread to plan
};

terrain_capture *terrain_capture_take(const terrain *ground) {
    terrain_capture *capture = memory_zeroed(1, sizeof *capture);
    capture->edits = edit_store_share(&ground->edits);
    return capture;
}

void terrain_capture_free(terrain_capture *capture) {
    if (capture) {
        edit_store_free(&capture->edits);
        ARRAY_FREE(capture->pieces);
        memory_free(capture);
    }
}

static void plan_slab(terrain_capture *capture, const edit_slab *slab) {
    for (size_t entry = 0; entry < slab->entries.count;) {
        size_t first = entry;
        for (uint64_t bytes = 0; entry < slab->entries.count && bytes < PIECE_TARGET_BYTES; entry++) {
            bytes += edit_chunk_bytes(slab->entries.items[entry].chunk);
        }
        ARRAY_PUSH(capture->pieces, (capture_piece){slab, first, entry - first});
    }
}

size_t terrain_capture_piece_count(terrain_capture *capture) {
    if (capture->pieces.count == 0) {
        for (size_t i = 0; i < capture->edits.slabs.count; i++) {
            plan_slab(capture, capture->edits.slabs.items[i]);
        }
    }
    return capture->pieces.count;
}

slab_coord terrain_capture_write_piece(terrain_capture *capture, size_t piece, byte_writer *writer) {
    ENSURE(piece < terrain_capture_piece_count(capture));
    const capture_piece *plan = &capture->pieces.items[piece];
    write_varint(writer, plan->count);
    uint32_t next = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const slab_entry *entry = &plan->slab->entries.items[plan->first + i];
        write_varint(writer, entry->index - next);
        write_edit_chunk(writer, entry->chunk);
        next = entry->index + 1;
    }
    return plan->slab->slab;
}

// Reads into a store of its own, so that damage leaves the terrain as it was.
static bool read_chunks(const terrain *ground, slab_coord slab, byte_reader *reader, edit_store *read) {
    uint64_t count = read_varint_up_to(reader, SLAB_ENTRIES_MAX);
    uint64_t index = 0;
    for (uint64_t i = 0; i < count; i++, index++) {
        index += read_varint_up_to(reader, SLAB_ENTRIES_MAX);
        if (index >= SLAB_ENTRIES_MAX) {
            return false;
        }
        chunk_coord chunk = slab_entry_chunk(slab, (uint32_t)index);
        uint64_t corner[3];
        chunk_corner_from_origin(ground, chunk, corner);
        edit_chunk *edits = read_edit_chunk(reader, corner);
        edit_store_put(read, chunk, edits);
        if (!edits || edit_store_find(&ground->edits, chunk)) {
            return false;
        }
    }
    return count > 0 && reader_left(reader) == 0;
}

bool terrain_read_piece(terrain *ground, slab_coord slab, byte_reader *reader, failure *why) {
    FOR_AXES (axis) {
        if (slab.along[axis] < slab_of_chunk(-CHUNK_LIMIT) ||
            slab.along[axis] >= slab_of_chunk(CHUNK_LIMIT)) {
            return refuse(why, FAILURE_DAMAGED, "", "a slab of voxel edits is outside the world's range");
        }
    }
    edit_store read = {0};
    bool whole =
        (read_chunks(ground, slab, reader, &read) ||
         refuse(why, FAILURE_DAMAGED, "", "a piece of voxel edits is damaged, or repeats a chunk")) &&
        edit_store_has_room(&ground->edits, read.bytes, why);
    size_t count = whole && read.slabs.count ? read.slabs.items[0]->entries.count : 0;
    for (size_t i = 0; i < count; i++) {
        const slab_entry *entry = &read.slabs.items[0]->entries.items[i];
        atomic_fetch_add(&entry->chunk->holders, 1);
        edit_store_put(&ground->edits, slab_entry_chunk(slab, entry->index), entry->chunk);
    }
    edit_store_free(&read);
    return whole;
}
