// The insides of a terrain and of a view, for the files of this folder alone.
#pragma once

#include "common/collide/face_batch.h"
#include "common/terrain/edit_store.h"
#include "common/terrain/generator.h"
#include "common/terrain/height_grid.h"
#include "common/terrain/heightmap.h"

struct terrain {
    terrain_def def;
    ground_generator source;
    int64_t origin[3];
    uint64_t seed;
    bool by_game; // the game generates it; `def` then says TERRAIN_VOXEL, which it is in all else
    bool smooth;  // flat, hills or a heightmap
    bool firm;    // smooth, and of a solid material
    // A smooth type's height is `level` + sample · `unit`. Both are multiples of 2^-32 m, so it is exact.
    double level, unit;
    double lowest, highest; // the ground's surface stays between these, in metres above the origin
    double steepest;        // see generator_steepest
    int64_t spacing_lattice;
    uint64_t solid_materials[(UINT16_MAX + 1) / 64];
    edit_store edits;
    terrain_view *editor; // lets a fill see what the ground is without it
};

// Generated ground, kept in squares under keys that are relative to the origin. Edits are laid over it as
// it is read, so nothing in it is ever stale.
typedef struct {
    uint64_t (*keys)[3]; // NULL until first used
    uint8_t *squares;
    uint8_t *next_way; // for each set, the way to replace next
    uint64_t latest_key[3];
    void *latest;
} square_cache;

struct terrain_view {
    const terrain *ground;
    square_cache cache;
    struct {
        bool filled;
        uint64_t key[3];
        uint16_t materials[FAR_COLUMN_VOXELS];
    } game_column;
    // Working space for one call.
    face_batch batch;
    height_grid grid;
    ARRAY(float) levels;
};

static inline bool material_is_solid(const terrain *ground, uint16_t id) {
    return ground->solid_materials[id / 64] >> id % 64 & 1;
}

// Ground is uniform this far above or below the origin, and this far past a heightmap's edge.
#define FARTHEST_METRES ((int64_t)1 << 40)

// An absolute coordinate as metres from the origin, cut off at FARTHEST_METRES.
static inline int64_t metres_from_origin(const terrain *ground, int64_t metres, int axis) {
    int64_t origin = ground->origin[axis];
    return metres > origin + FARTHEST_METRES   ? FARTHEST_METRES
           : metres < origin - FARTHEST_METRES ? -FARTHEST_METRES
                                               : metres - origin;
}

// The same, wrapping at 2^64 as the generators do.
static inline uint64_t wrapped_from_origin(const terrain *ground, int64_t metres, int axis) {
    return (uint64_t)metres - (uint64_t)ground->origin[axis];
}

static inline void chunk_corner_from_origin(const terrain *ground, chunk_coord chunk, uint64_t corner[3]) {
    FOR_AXES (axis) {
        corner[axis] = wrapped_from_origin(ground, chunk_metre(chunk, axis), axis);
    }
}
