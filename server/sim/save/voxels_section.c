// The section of voxel edits, which has one item for each slab.
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

typedef struct {
    terrain_capture *edits;
} voxels_copy;

static uint64_t digest_voxels(const world *sim) {
    return terrain_edits_digest(sim->ground);
}

static void free_voxels(void *copy) {
    voxels_copy *voxels = copy;
    if (voxels->edits) {
        terrain_capture_free(voxels->edits);
    }
}

static void capture_voxels(void *copy, const world *sim) {
    voxels_copy *voxels = copy;
    free_voxels(voxels);
    voxels->edits = terrain_capture_take(sim->ground);
}

static void write_voxels(void *copy, section_writer *out) {
    terrain_capture *edits = ((voxels_copy *)copy)->edits;
    byte_writer piece = {0};
    for (size_t i = 0, pieces = terrain_capture_piece_count(edits); i < pieces; i++) {
        piece.size = 0;
        slab_coord slab = terrain_capture_write_piece(edits, i, &piece);
        write_bytes(section_item_in(out, slab), piece.data, piece.size);
        section_end(out);
    }
    writer_free(&piece);
}

static bool read_voxels(world_restore *restore, byte_reader *reader) {
    return terrain_read_piece(restore->sim->ground, restore->slab, reader, &restore->cause);
}

static void destroy_voxels(world *sim) {
    terrain_destroy(sim->ground);
}

const state_section voxels_section = {
    .tag = "VOXL",
    .holds = "voxel edits",
    .digest = digest_voxels,
    .sum = SUM_OF_TERRAIN,
    .copy_bytes = sizeof(voxels_copy),
    .capture = capture_voxels,
    .write = write_voxels,
    .free_copy = free_voxels,
    .read_item = read_voxels,
    .destroy = destroy_voxels,
};
