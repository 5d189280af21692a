// Generated ground, read through a view's bounded cache.
#pragma once

#include "common/terrain/terrain_state.h"

enum {
    CACHE_SQUARE_BYTES = 256,
    CACHE_SQUARES = 16384,
    RELIEF_SQUARE_SIDE = 8,
};

// 32 voxels, one above another.
typedef struct {
    uint32_t solid;
    uint32_t material_bits[3];
} voxel_column;

void cache_free(square_cache *cache);

// Makes the square of relief with this key the cache's latest.
void cache_load_relief(terrain_view *view, uint64_t x, uint64_t z);

// generator_relief, for hills.
static inline int32_t cached_relief(terrain_view *view, uint64_t x, uint64_t z) {
    const square_cache *cache = &view->cache;
    if (!cache->latest || cache->latest_key[0] != x / RELIEF_SQUARE_SIDE ||
        cache->latest_key[2] != z / RELIEF_SQUARE_SIDE) {
        cache_load_relief(view, x / RELIEF_SQUARE_SIDE, z / RELIEF_SQUARE_SIDE);
    }
    return (
        (const int32_t *)cache->latest)[x % RELIEF_SQUARE_SIDE * RELIEF_SQUARE_SIDE + z % RELIEF_SQUARE_SIDE];
}

// The first `count` (1 to 32) generated voxels from absolute `metres` up. Later bits mean nothing.
voxel_column cached_voxels(terrain_view *view, const int64_t metres[3], int count);

// The same voxels' solid bits alone, for `size` columns along X and Z. Column (x, z) goes to x · size[2] + z.
void read_solid_voxels(terrain_view *view, const int64_t metres[3], const int size[3], uint32_t *solid);

static inline uint16_t column_material(const voxel_column *column, int y) {
    return (uint16_t)((column->material_bits[0] >> y & 1) | (column->material_bits[1] >> y & 1) << 1 |
                      (column->material_bits[2] >> y & 1) << 2);
}
