// Fills boxes of voxels, and hands edits over a chunk at a time.
#include "common/terrain/terrain.h"

#include "common/base/ensure.h"
#include "common/terrain/game_ground.h"
#include "common/terrain/locale.h"

#include <inttypes.h>

bool voxel_fill_check(const voxel_fill *fill, failure *why) {
    const metre_box *box = &fill->box;
    uint64_t voxels = 1;
    FOR_AXES (axis) {
        bool min_fits = box->min[axis] >= -METRE_LIMIT && box->min[axis] < METRE_LIMIT;
        if (!min_fits || box->max[axis] < -METRE_LIMIT || box->max[axis] >= METRE_LIMIT) {
            return refuse(why, FAILURE_INVALID, min_fits ? "max" : "min",
                          "%c is outside the world's range of ±2^62 m", 'X' + axis);
        }
        if (box->max[axis] < box->min[axis]) {
            return refuse(why, FAILURE_INVALID, "max", "%c is less than that of \"min\"", 'X' + axis);
        }
        uint64_t side = (uint64_t)(box->max[axis] - box->min[axis]) + 1;
        if (side > VOXEL_FILL_MAX_SIDE_METRES) {
            return refuse(why, FAILURE_TOO_LARGE, "max",
                          "the box is %" PRIu64 " voxels along %c; the limit is %d", side, 'X' + axis,
                          VOXEL_FILL_MAX_SIDE_METRES);
        }
        voxels *= side;
    }
    if (voxels > VOXEL_FILL_MAX_VOXELS) {
        return refuse(why, FAILURE_TOO_LARGE, "max", "the box holds %" PRIu64 " voxels; the limit is %d",
                      voxels, VOXEL_FILL_MAX_VOXELS);
    }
    uint64_t columns = voxels / ((uint64_t)(box->max[1] - box->min[1]) + 1);
    if (columns > VOXEL_FILL_MAX_COLUMNS) {
        return refuse(why, FAILURE_TOO_LARGE, "max",
                      "the box covers %" PRIu64 " square metres; the limit is %d", columns,
                      VOXEL_FILL_MAX_COLUMNS);
    }
    return true;
}

typedef struct {
    const metre_box *box;
    uint64_t bytes;
} split_estimate;

// A fill can split the runs that are already there, each of at most 32 strips, at each of its columns.
static bool add_split_bytes(void *context, chunk_coord chunk, const edit_chunk *edits) {
    split_estimate *estimate = context;
    chunk_part part = chunk_part_of(estimate->box, chunk);
    uint64_t splits = (uint64_t)(part.max[0] - part.min[0] + 1) * (uint64_t)(part.max[2] - part.min[2] + 2);
    estimate->bytes +=
        splits * (edits->count < FAR_CHUNK_METRES ? edits->count : FAR_CHUNK_METRES) * EDIT_STRIP_BYTES;
    return false;
}

// Besides that, it adds at most a strip for each of its columns in each chunk.
static uint64_t most_bytes_added(const terrain *ground, const metre_box *box) {
    const chunk_box reach = chunks_of_voxels(box);
    uint64_t chunks[3];
    FOR_AXES (axis) {
        chunks[axis] = (uint64_t)(reach.max.along[axis] - reach.min.along[axis]) + 1;
    }
    uint64_t columns =
        (uint64_t)((box->max[0] - box->min[0] + 1) * (box->max[2] - box->min[2] + 1)) * chunks[1];
    split_estimate estimate = {box, chunks[0] * chunks[1] * chunks[2] * EDIT_CHUNK_BYTES +
                                        columns * EDIT_STRIP_BYTES};
    (void)edit_store_visit(&ground->edits, reach, add_split_bytes, &estimate);
    return estimate.bytes;
}

bool terrain_fill_fits(const terrain *ground, const voxel_fill *fill, uint64_t *pending_bytes, failure *why) {
    uint64_t added = most_bytes_added(ground, &fill->box);
    if (ground->edits.bytes + *pending_bytes + added > TERRAIN_MAX_EDIT_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, "max",
                      "voxel edits take %" PRIu64 " bytes, this could add %" PRIu64 ", and the limit is %d",
                      ground->edits.bytes, *pending_bytes + added, TERRAIN_MAX_EDIT_BYTES);
    }
    *pending_bytes += added;
    return true;
}

typedef struct {
    locale here; // anchored at the chunk's lowest voxel
    voxel value;
    chunk_part part;
    bool in_the_sky;
} chunk_fill;

// A voxel that the smooth surface may pass through is never the same as a whole one.
static uint32_t smooth_matches(const chunk_fill *fill, int x, int z) {
    bool air = fill->value.material == MATERIAL_AIR;
    if (!air && fill->value.material != ground_material_at(&fill->here, x + 0.5, z + 0.5)) {
        return 0;
    }
    ground_patch patch = ground_patch_under(&fill->here, &(aabb){{x, 0, z}, {x + 1, 0, z + 1}});
    return air ? ~bits_below(-double_floor(-double_clamp(patch.high, -1, FAR_CHUNK_METRES)))
               : bits_below(double_floor(double_clamp(patch.low, -1, FAR_CHUNK_METRES)));
}

static uint32_t natural_matches(void *context, int x, int z) {
    const chunk_fill *fill = context;
    const locale *here = &fill->here;
    if (fill->value.game != 0) {
        return 0;
    }
    if (fill->in_the_sky) {
        return fill->value.material == MATERIAL_AIR ? UINT32_MAX : 0;
    }
    if (here->ground->smooth) {
        return smooth_matches(fill, x, z);
    }
    int lowest = fill->part.min[1];
    int64_t metres[3] = {here->anchor[0] + x, here->anchor[1] + lowest, here->anchor[2] + z};
    if (here->ground->by_game) {
        uint32_t same = 0;
        for (int y = lowest; y <= fill->part.max[1]; y++) {
            same |= (uint32_t)(game_ground_material(here->view, metres, y - lowest) == fill->value.material)
                    << y;
        }
        return same;
    }
    if (fill->value.material >= MATERIALS_BUILT_IN) {
        return 0;
    }
    voxel_column column = cached_voxels(here->view, metres, fill->part.max[1] - lowest + 1);
    uint32_t matches = UINT32_MAX;
    for (int bit = 0; bit < 3; bit++) {
        matches &= fill->value.material >> bit & 1 ? column.material_bits[bit] : ~column.material_bits[bit];
    }
    return matches << lowest;
}

static void fill_chunk(terrain *ground, chunk_coord chunk, const voxel_fill *fill) {
    int64_t anchor[3] = {chunk_metre(chunk, 0), chunk_metre(chunk, 1), chunk_metre(chunk, 2)};
    chunk_fill context = {locale_at(ground->editor, anchor), fill->value, chunk_part_of(&fill->box, chunk)};
    context.in_the_sky =
        ground->def.type == TERRAIN_NONE || context.here.altitude + context.part.min[1] >= ground->highest;
    uint64_t corner[3];
    chunk_corner_from_origin(ground, chunk, corner);
    edit_store_put(&ground->edits, chunk,
                   edit_chunk_filled(edit_store_find(&ground->edits, chunk), corner, &context.part,
                                     fill->value, natural_matches, &context));
}

void terrain_fill(terrain *ground, const voxel_fill *fill) {
    ENSURE(voxel_fill_check(fill, NULL));
    const chunk_box reach = chunks_of_voxels(&fill->box);
    for (int64_t x = reach.min.along[0]; x <= reach.max.along[0]; x++) {
        for (int64_t y = reach.min.along[1]; y <= reach.max.along[1]; y++) {
            for (int64_t z = reach.min.along[2]; z <= reach.max.along[2]; z++) {
                fill_chunk(ground, chunk_at(x, y, z), fill);
            }
        }
    }
}

uint64_t terrain_edits_digest(const terrain *ground) {
    return ground->edits.digest;
}

uint64_t terrain_edit_bytes(const terrain *ground) {
    return ground->edits.bytes;
}

static bool list_chunk(void *context, chunk_coord chunk, const edit_chunk *edits) {
    edited_chunk_array *chunks = context;
    ARRAY_PUSH(*chunks, (edited_chunk){chunk, edits->digest});
    return false;
}

void terrain_list_edited_chunks(const terrain *ground, chunk_box box, edited_chunk_array *chunks) {
    if (!chunk_box_is_empty(box)) {
        (void)edit_store_visit(&ground->edits, box, list_chunk, chunks);
    }
}

uint64_t terrain_chunk_digest(const terrain *ground, chunk_coord chunk) {
    const edit_chunk *edits = edit_store_find(&ground->edits, chunk);
    return edits ? edits->digest : 0;
}

bool terrain_read_chunk_patch(terrain *ground, chunk_coord chunk, byte_reader *reader, failure *why) {
    if (!chunk_is_in_range(chunk)) {
        return refuse(why, FAILURE_DAMAGED, "", "an edited chunk is outside the world's range");
    }
    uint64_t corner[3];
    chunk_corner_from_origin(ground, chunk, corner);
    edit_chunk *edits = read_edit_patch(reader, edit_store_find(&ground->edits, chunk), corner);
    if (reader->failed) {
        return refuse(why, FAILURE_DAMAGED, "", "a chunk's voxel edits are damaged");
    }
    if (!edit_store_has_room(&ground->edits, edit_chunk_bytes(edits), why)) {
        edit_chunk_release(edits);
        return false;
    }
    edit_store_put(&ground->edits, chunk, edits);
    return true;
}

void terrain_forget_chunk_edits(terrain *ground, chunk_coord chunk) {
    edit_store_put(&ground->edits, chunk, NULL);
}

void chunk_copy_free(chunk_copy *copy) {
    edit_chunk_release(copy->edits);
    *copy = (chunk_copy){0};
}

void terrain_write_chunk_patch(const terrain *ground, chunk_coord chunk, chunk_copy *copy,
                               byte_writer *writer) {
    edit_chunk *edits = (edit_chunk *)edit_store_find(&ground->edits, chunk);
    write_edit_patch(writer, copy->edits, edits);
    chunk_copy_free(copy);
    if (edits) {
        atomic_fetch_add(&edits->holders, 1);
        *copy = (chunk_copy){edits, edits->digest};
    }
}
