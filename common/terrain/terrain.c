// Makes terrains and views, and reads their voxels.
#include "common/terrain/terrain.h"

#include "common/base/ensure.h"
#include "common/terrain/game_ground.h"
#include "common/terrain/locale.h"

// To the nearest multiple of `step`, a power of two.
static double snapped(double value, double step) {
    return (double)(int64_t)(value / step + (value < 0 ? -0.5 : 0.5)) * step;
}

static void measure_ground(terrain *ground, uint64_t seed) {
    const terrain_def *def = &ground->def;
    ground->level = def->type == TERRAIN_NONE ? 0 : snapped((double)def->height, (double)LATTICE_METRES);
    ground->lowest = ground->highest = ground->level;
    if (ground->by_game) {
        ground->lowest -= (double)def->generator.amplitude;
        ground->highest += (double)def->generator.amplitude;
    } else if (def->type == TERRAIN_HILLS || def->type == TERRAIN_VOXEL) {
        ground->source = generator_of(def, seed);
        ground->steepest = generator_steepest(&ground->source);
        ground->unit = 1.0 / (1 << RELIEF_BITS);
        ground->lowest -= (double)(ground->source.amplitude + 1) * ground->unit;
        ground->highest += (double)(ground->source.amplitude + 1) * ground->unit;
    } else if (def->type == TERRAIN_HEIGHTMAP) {
        const heightmap *map = def->map.samples;
        sample_range range = heightmap_range(map, (int64_t[2]){0, 0}, (int64_t[2]){map->columns, map->rows});
        ground->unit = snapped((double)def->map.height_scale / UINT16_MAX, 0x1p-32);
        ground->spacing_lattice = (int64_t)(def->map.spacing * (double)LATTICE_PER_METRE + 0.5);
        ground->lowest += range.low * ground->unit;
        ground->highest += range.high * ground->unit;
    }
}

terrain *terrain_create(const terrain_def *def, const material_table *materials, uint64_t seed,
                        const int64_t origin[3]) {
    ENSURE(terrain_def_check(def, NULL));
    ENSURE(terrain_def_is_ready(def));
    terrain *ground = memory_zeroed(1, sizeof *ground);
    ground->def = *def;
    ground->seed = seed;
    ground->by_game = def->type == TERRAIN_GAME;
    ground->def.type = ground->by_game ? TERRAIN_VOXEL : def->type;
    memcpy(ground->origin, origin, sizeof ground->origin);
    memset(ground->solid_materials, 0xff, sizeof ground->solid_materials);
    ground->solid_materials[0] &= ~((uint64_t)1 << MATERIAL_AIR);
    for (size_t i = 0; i < materials->count; i++) {
        const material *entry = &materials->items[i];
        ground->solid_materials[entry->id / 64] &= ~((uint64_t)!entry->solid << entry->id % 64);
    }
    ground->smooth = def->type != TERRAIN_NONE && ground->def.type != TERRAIN_VOXEL;
    ground->firm = ground->smooth && material_is_solid(ground, def->material);
    measure_ground(ground, seed);
    ground->editor = terrain_view_create(ground);
    return ground;
}

void terrain_destroy(terrain *ground) {
    if (ground) {
        terrain_view_destroy(ground->editor);
        edit_store_free(&ground->edits);
        memory_free(ground);
    }
}

bool terrain_is_empty(const terrain *ground) {
    return ground->def.type == TERRAIN_NONE && ground->edits.slabs.count == 0;
}

terrain_view *terrain_view_create(const terrain *ground) {
    terrain_view *view = memory_zeroed(1, sizeof *view);
    view->ground = ground;
    view->batch.lanes = 4;
    return view;
}

void terrain_view_set_lanes(terrain_view *view, uint32_t lanes) {
    view->batch.lanes = lanes;
}

bool terrain_view_is_empty(const terrain_view *view) {
    return terrain_is_empty(view->ground);
}

void terrain_view_destroy(terrain_view *view) {
    if (view) {
        cache_free(&view->cache);
        face_batch_free(&view->batch);
        ARRAY_FREE(view->levels);
        memory_free(view);
    }
}

// Fills `count` voxels, `stride` apart, with the unedited ground from `metres` up.
static void read_natural_column(terrain_view *view, const int64_t metres[3], int count, voxel *voxels,
                                size_t stride) {
    if (view->ground->by_game) {
        for (int y = 0; y < count; y++) {
            voxels[(size_t)y * stride] = (voxel){game_ground_material(view, metres, y)};
        }
        return;
    }
    voxel_column column = {0};
    uint32_t under_surface = 0;
    uint16_t surface_material = MATERIAL_AIR;
    if (view->ground->def.type == TERRAIN_VOXEL) {
        column = cached_voxels(view, metres, count);
    } else if (view->ground->smooth) {
        // Anchored at the origin's height, so that rounding is the same wherever the column starts.
        locale here = locale_at(view, (int64_t[3]){metres[0], view->ground->origin[1], metres[2]});
        ground_plane plane = ground_plane_at(&here, 0.5, 0.5);
        int64_t filled = -double_floor(0.5 - plane_height(&plane, 0.5, 0.5));
        under_surface = bits_below(filled - metres_from_origin(view->ground, metres[1], 1));
        surface_material = ground_material_at(&here, 0.5, 0.5);
    }
    for (int y = 0; y < count; y++) {
        voxels[(size_t)y * stride] =
            (voxel){under_surface >> y & 1 ? surface_material : column_material(&column, y)};
    }
}

voxel terrain_voxel(terrain_view *view, const int64_t metres[3]) {
    voxel value;
    if (!edit_store_voxel(&view->ground->edits, metres, &value)) {
        read_natural_column(view, metres, 1, &value, 1);
    }
    return value;
}

bool terrain_is_edited_at(const terrain_view *view, far_position at) {
    const int64_t metres[3] = {position_metre(&at, 0), position_metre(&at, 1), position_metre(&at, 2)};
    voxel value;
    return edit_store_voxel(&view->ground->edits, metres, &value);
}

static size_t column_start(int column) {
    return (size_t)(column / FAR_CHUNK_METRES) + (size_t)(column % FAR_CHUNK_METRES) * CHUNK_COLUMNS;
}

void terrain_read_chunk(terrain_view *view, chunk_coord chunk, voxel voxels[CHUNK_VOXELS]) {
    for (int column = 0; column < CHUNK_COLUMNS; column++) {
        int64_t metres[3] = {chunk_metre(chunk, 0) + column / FAR_CHUNK_METRES, chunk_metre(chunk, 1),
                             chunk_metre(chunk, 2) + column % FAR_CHUNK_METRES};
        read_natural_column(view, metres, FAR_CHUNK_METRES, voxels + column_start(column), FAR_CHUNK_METRES);
    }
    const edit_chunk *edits = edit_store_find(&view->ground->edits, chunk);
    for (uint32_t i = 0; edits && i < edits->count; i++) {
        const edit_strip *strip = &edits->strips[i];
        for (int column = strip->first; column <= strip->last; column++) {
            for (uint32_t left = strip->heights; left; left &= left - 1) {
                voxels[column_start(column) + (size_t)__builtin_ctz(left) * FAR_CHUNK_METRES] = strip->value;
            }
        }
    }
}

bool terrain_ground_at(terrain_view *view, const far_position *at, ground_sample *sample) {
    if (!view->ground->smooth) {
        return false;
    }
    dvec3 point;
    locale here = locale_of(view, at, &point);
    ground_plane plane = ground_plane_at(&here, point.x, point.z);
    *sample =
        (ground_sample){plane_height(&plane, point.x, point.z) - point.y, dvec3_rounded(plane_normal(&plane)),
                        ground_material_at(&here, point.x, point.z)};
    return true;
}
