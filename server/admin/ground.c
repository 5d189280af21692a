// Reading the terrain: the heights of its surface, a box of voxels, and where it has been edited.
#include "server/admin/route_parts.h"

#include "common/terrain/survey.h"
#include "server/admin/view_inputs.h"

#include <math.h>
#include <stdio.h>

enum {
    // A slice ends after this many stretches of 32 voxels, which is what a generator makes at once.
    SLICE_STRETCHES = 128,
};

// A recording may replace its world between two slices.
static terrain_view *view_of(const admin_call *call, const world *sim) {
    ground_reader *reader = call->ground;
    if (reader->viewed != world_terrain(sim)) {
        terrain_view_destroy(reader->view);
        *reader = (ground_reader){world_terrain(sim), terrain_view_create(world_terrain(sim))};
    }
    return reader->view;
}

static bool read_metres(const char *text, int64_t metres[3], failure *why) {
    text_triple parts;
    bool read = text_to_triple(text, &parts, why);
    FOR_AXES (axis) {
        read = read && text_to_signed(parts.axis[axis], -METRE_LIMIT, METRE_LIMIT - 1, &metres[axis], why);
    }
    return read;
}

static bool read_corner(const char *text, int64_t corner[3], failure *why) {
    char triple[sizeof(text_triple)];
    int64_t given[3];
    if (snprintf(triple, sizeof triple, "%s,0", text) >= (int)sizeof triple ||
        !read_metres(triple, given, why)) {
        return refuse(why, FAILURE_INVALID, "from",
                      "from: expected two whole numbers of metres within the world, as x,z, not '%.64s'",
                      text);
    }
    corner[0] = given[0];
    corner[2] = given[1];
    return true;
}

typedef struct {
    int64_t corner[3];
    uint64_t side, spacing;
    ARRAY(surface_sample) samples;
} height_grid;

static void free_height_grid(void *state) {
    height_grid *reading = state;
    ARRAY_FREE(reading->samples);
}

const route_state heights_state = {sizeof(height_grid), free_height_grid};

bool parse_heights(admin_call *call, failure *why) {
    height_grid *reading = call->state;
    reading->spacing = 1;
    reading->side = HEIGHTS_DEFAULT_SIDE;
    return call_require(call, "from", why) && read_corner(call_query(call, "from"), reading->corner, why) &&
           call_read_count(call, "spacing", 1, HEIGHTS_MAX_SPACING_METRES, &reading->spacing, why) &&
           call_read_count(call, "count", 1, HEIGHTS_MAX_SIDE, &reading->side, why);
}

bool take_heights(admin_call *call, world *sim, failure *why) {
    (void)why;
    height_grid *reading = call->state;
    terrain_view *view = view_of(call, sim);
    size_t side = (size_t)reading->side;
    ARRAY_RESERVE(reading->samples, side * side);
    for (uint32_t spent = 0; spent < SLICE_STRETCHES && reading->samples.count < side * side;
         spent += terrain_surface_cost(world_terrain(sim))) {
        int64_t x = reading->corner[0] + (int64_t)(reading->samples.count % side * reading->spacing);
        int64_t z = reading->corner[2] + (int64_t)(reading->samples.count / side * reading->spacing);
        ARRAY_PUSH(reading->samples, terrain_surface_at(view, x, z));
    }
    call->has_work = reading->samples.count < side * side;
    return true;
}

void format_heights(admin_call *call, json_writer *out) {
    const height_grid *reading = call->state;
    json_begin_object(out, NULL);
    json_put_unsigned(out, "count", reading->side);
    json_begin_array(out, "heights");
    for (size_t i = 0; i < reading->samples.count; i++) {
        const surface_sample *sample = &reading->samples.items[i];
        if (sample->material == MATERIAL_AIR) {
            json_put_null(out, NULL);
        } else {
            json_put_double(out, NULL, round(sample->height * 1e3) / 1e3);
        }
    }
    json_end_array(out);
    json_begin_array(out, "materials");
    for (size_t i = 0; i < reading->samples.count; i++) {
        json_put_unsigned(out, NULL, reading->samples.items[i].material);
    }
    json_end_array(out);
    json_end_object(out);
}

static const json_field heights_keys[] = {
    KEY("count", &count_schema, "Samples a side. X changes fastest."),
    KEY("heights", LIST_OF(OR_NULL(&number_schema)),
        "Metres above the origin, to 1 mm; null without ground."),
    KEY("materials", LIST_OF(&count_schema), "Of the surface; 0 without ground."),
};
const json_schema heights_schema = {SCHEMA_OBJECT, "Heights", KEYS(heights_keys)};

static bool read_box_corner(const admin_call *call, const char *name, int64_t metres[3], failure *why) {
    return call_require(call, name, why) &&
           (read_metres(call_query(call, name), metres, why) || refuse_parameter(why, name));
}

typedef struct {
    uint16_t material;
    bool edited;
} voxel_reading;

typedef struct {
    int64_t corner[3];
    uint64_t sides[3];
    size_t volume;
    uint64_t edits;
    ARRAY(voxel_reading) voxels;
    chunk_box reach;
    edited_chunk_array chunks;
    uint64_t checked_edits; // the digest of all edits when `chunks` was last seen to hold
    bool torn;              // the box's chunks were edited between two slices
} voxel_scan;

static void free_voxel_scan(void *state) {
    voxel_scan *reading = state;
    ARRAY_FREE(reading->voxels);
    ARRAY_FREE(reading->chunks);
}

const route_state voxel_box_state = {sizeof(voxel_scan), free_voxel_scan};

bool parse_voxel_box(admin_call *call, failure *why) {
    voxel_scan *reading = call->state;
    int64_t max[3] = {0};
    if (!read_box_corner(call, "min", reading->corner, why) || !read_box_corner(call, "max", max, why)) {
        return false;
    }
    double volume = 1;
    FOR_AXES (axis) {
        if (max[axis] < reading->corner[axis]) {
            return refuse(why, FAILURE_INVALID, "max", "max: it is below min along %c", "XYZ"[axis]);
        }
        reading->sides[axis] = (uint64_t)(max[axis] - reading->corner[axis]) + 1;
        volume *= (double)reading->sides[axis];
    }
    if (volume > VOXEL_READ_MAX_VOXELS) {
        return refuse(why, FAILURE_TOO_LARGE, "max", "the box has %.0f voxels; the limit is %d", volume,
                      VOXEL_READ_MAX_VOXELS);
    }
    reading->reach = (chunk_box){chunk_of_voxel(reading->corner), chunk_of_voxel(max)};
    reading->volume = (size_t)volume;
    ARRAY_RESERVE(reading->voxels, reading->volume);
    return true;
}

// An edit may be undone, and a recording may go away and back, so each slice is compared with the first.
static void check_for_tear(voxel_scan *reading, const terrain *ground) {
    if (reading->torn || reading->checked_edits == terrain_edits_digest(ground)) {
        return;
    }
    reading->checked_edits = terrain_edits_digest(ground);
    edited_chunk_array now = {0};
    terrain_list_edited_chunks(ground, reading->reach, &now);
    reading->torn = now.count != reading->chunks.count;
    for (size_t i = 0; i < reading->chunks.count; i++) {
        const edited_chunk *before = &reading->chunks.items[i];
        reading->torn |= terrain_chunk_digest(ground, before->chunk) != before->digest;
    }
    ARRAY_FREE(now);
}

// The digest is that of the first slice, so that an edit made meanwhile shows as a change to come.
bool take_voxel_box(admin_call *call, world *sim, failure *why) {
    (void)why;
    voxel_scan *reading = call->state;
    terrain_view *view = view_of(call, sim);
    if (reading->voxels.count == 0) {
        reading->edits = reading->checked_edits = terrain_edits_digest(world_terrain(sim));
        terrain_list_edited_chunks(world_terrain(sim), reading->reach, &reading->chunks);
    }
    check_for_tear(reading, world_terrain(sim));
    for (uint32_t spent = 0; spent < SLICE_STRETCHES && reading->voxels.count < reading->volume;) {
        uint64_t column = reading->voxels.count / reading->sides[1];
        uint64_t height = reading->voxels.count % reading->sides[1];
        const int64_t metres[3] = {reading->corner[0] + (int64_t)(column % reading->sides[0]),
                                   reading->corner[1] + (int64_t)height,
                                   reading->corner[2] + (int64_t)(column / reading->sides[0])};
        ARRAY_PUSH(reading->voxels, (voxel_reading){terrain_voxel(view, metres).material,
                                                    terrain_voxel_is_edited(world_terrain(sim), metres)});
        spent += height % FAR_COLUMN_VOXELS == 0;
    }
    call->has_work = reading->voxels.count < reading->volume;
    return true;
}

static void put_edited_chunks(json_writer *out, const char *key, const edited_chunk_array *chunks) {
    json_begin_array(out, key);
    for (size_t i = 0; i < chunks->count; i++) {
        json_begin_object(out, NULL);
        json_put_indices(out, "chunk", chunks->items[i].chunk.along);
        json_put_hash(out, "digest", chunks->items[i].digest);
        json_end_object(out);
    }
    json_end_array(out);
}

void format_voxel_box(admin_call *call, json_writer *out) {
    const voxel_scan *reading = call->state;
    const voxel_reading *voxels = reading->voxels.items;
    size_t count = reading->voxels.count;
    json_begin_object(out, NULL);
    json_put_hash(out, "edits", reading->edits);
    if (reading->torn) {
        json_put_null(out, "chunks");
    } else {
        put_edited_chunks(out, "chunks", &reading->chunks);
    }
    json_begin_array(out, "materials");
    for (size_t start = 0, end = 1; end <= count; end++) {
        if (end == count || voxels[end].material != voxels[start].material) {
            json_put_unsigned(out, NULL, end - start);
            json_put_unsigned(out, NULL, voxels[start].material);
            start = end;
        }
    }
    json_end_array(out);
    json_begin_array(out, "edited");
    bool edited = false;
    for (size_t start = 0, end = 0; end <= count; end++) {
        if (end == count || voxels[end].edited != edited) {
            json_put_unsigned(out, NULL, end - start);
            start = end;
            edited = !edited;
        }
    }
    json_end_array(out);
    json_end_object(out);
}

static const json_field edited_chunk_keys[] = {
    KEY("chunk", &indices_schema, "Its indices."),
    KEY("digest", &hash_schema, "It changes whenever this chunk's edits do."),
};
static const json_schema edited_chunks_schema = {SCHEMA_ARRAY,
                                                 .item = SCHEMA(SCHEMA_OBJECT, KEYS(edited_chunk_keys))};
static const json_field voxel_box_keys[] = {
    KEY("edits", &hash_schema, "The digest of all edits when the reading began."),
    KEY("chunks", OR_NULL(&edited_chunks_schema),
        "The edited chunks that the box reaches, as they were read; null if one changed meanwhile."),
    KEY("materials", LIST_OF(&count_schema),
        "Pairs of a run's length and its material: along Y, then X, then Z."),
    KEY("edited", LIST_OF(&count_schema), "Lengths of runs in the same order: unedited, edited, and so on."),
};
const json_schema voxel_box_schema = {SCHEMA_OBJECT, "VoxelRuns", KEYS(voxel_box_keys)};

typedef struct {
    chunk_box reach;
    uint64_t edits;
    edited_chunk_array chunks;
} edit_list;

static void free_edit_list(void *state) {
    edit_list *reading = state;
    ARRAY_FREE(reading->chunks);
}

const route_state edit_list_state = {sizeof(edit_list), free_edit_list};

bool parse_edit_list(admin_call *call, failure *why) {
    edit_list *reading = call->state;
    far_position centre = {0};
    double radius = EDITS_DEFAULT_RADIUS_METRES;
    if (!call_require(call, "near", why) || !call_read_near(call, &centre, why) ||
        !call_read_radius(call, EDITS_MAX_RADIUS_METRES, &radius, why)) {
        return false;
    }
    reading->reach = chunks_around(&centre, radius);
    return true;
}

bool take_edit_list(admin_call *call, world *sim, failure *why) {
    (void)why;
    edit_list *reading = call->state;
    reading->edits = terrain_edits_digest(world_terrain(sim));
    terrain_list_edited_chunks(world_terrain(sim), reading->reach, &reading->chunks);
    return true;
}

void format_edit_list(admin_call *call, json_writer *out) {
    const edit_list *reading = call->state;
    json_begin_object(out, NULL);
    json_put_hash(out, "edits", reading->edits);
    put_edited_chunks(out, "items", &reading->chunks);
    json_end_object(out);
}

static const json_field edit_list_keys[] = {
    KEY("edits", &hash_schema, "The digest of all edits, anywhere."),
    KEY("items", &edited_chunks_schema, "The chunks that have edits."),
};
const json_schema edit_list_schema = {SCHEMA_OBJECT, "EditedChunks", KEYS(edit_list_keys)};
