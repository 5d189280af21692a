// A four-way set-associative cache of small squares, so that a miss costs only a few microseconds.
#include "common/terrain/ground_cache.h"

#include "common/base/random.h"
#include "common/terrain/game_ground.h"

enum {
    WAYS = 4,
    SETS = CACHE_SQUARES / WAYS,
    VOXEL_SQUARE_SIDE = 4,
};

_Static_assert(sizeof(int32_t[RELIEF_SQUARE_SIDE][RELIEF_SQUARE_SIDE]) == CACHE_SQUARE_BYTES, "relief fits");
_Static_assert(sizeof(voxel_column[VOXEL_SQUARE_SIDE][VOXEL_SQUARE_SIDE]) == CACHE_SQUARE_BYTES,
               "voxels fit");

void cache_free(square_cache *cache) {
    memory_free(cache->keys);
    memory_free(cache->squares);
    memory_free(cache->next_way);
}

static bool same_key(const uint64_t a[3], const uint64_t b[3]) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

// Makes the key's square the latest. False when the caller has to fill it.
static bool cache_find(square_cache *cache, uint64_t x, uint64_t layer, uint64_t z) {
    const uint64_t key[3] = {x, layer, z};
    if (!cache->keys) {
        // No key has all its bits set, because X is divided by the side of a square.
        cache->keys = memory_alloc(CACHE_SQUARES * sizeof *cache->keys);
        memset(cache->keys, 0xff, CACHE_SQUARES * sizeof *cache->keys);
        cache->squares = memory_aligned((size_t)CACHE_SQUARES * CACHE_SQUARE_BYTES);
        cache->next_way = memory_zeroed(SETS, 1);
    }
    size_t set = (size_t)(mix64(key[0] * 0x9e3779b97f4a7c15 + key[1] * 0xc2b2ae3d27d4eb4f + key[2]) % SETS);
    size_t way = 0;
    while (way < WAYS && !same_key(cache->keys[set * WAYS + way], key)) {
        way++;
    }
    bool found = way < WAYS;
    if (!found) {
        way = cache->next_way[set]++ % WAYS;
        memcpy(cache->keys[set * WAYS + way], key, sizeof *cache->keys);
    }
    cache->latest_key[0] = x;
    cache->latest_key[1] = layer;
    cache->latest_key[2] = z;
    cache->latest = cache->squares + (set * WAYS + way) * CACHE_SQUARE_BYTES;
    return found;
}

void cache_load_relief(terrain_view *view, uint64_t x, uint64_t z) {
    if (!cache_find(&view->cache, x, 0, z)) {
        int32_t *relief = view->cache.latest;
        for (uint64_t i = 0; i < CACHE_SQUARE_BYTES / sizeof *relief; i++) {
            relief[i] =
                generator_relief(&view->ground->source, x * RELIEF_SQUARE_SIDE + i / RELIEF_SQUARE_SIDE,
                                 z * RELIEF_SQUARE_SIDE + i % RELIEF_SQUARE_SIDE);
        }
    }
}

static voxel_column generate_column(terrain_view *view, uint64_t x, int64_t y, uint64_t z) {
    const terrain *ground = view->ground;
    voxel_column column = {0};
    if (ground->by_game) {
        const uint16_t *materials = game_ground_layer(view, x, y >> 5, z);
        for (int i = 0; i < FAR_COLUMN_VOXELS; i++) {
            column.solid |= (uint32_t)material_is_solid(ground, materials[i]) << i;
        }
        return column;
    }
    uint32_t masks[MATERIALS_BUILT_IN];
    generator_column(&ground->source, x, y, z, masks);
    for (int id = 1; id < MATERIALS_BUILT_IN; id++) {
        column.solid |= material_is_solid(ground, (uint16_t)id) ? masks[id] : 0;
        for (int bit = 0; bit < 3; bit++) {
            column.material_bits[bit] |= id >> bit & 1 ? masks[id] : 0;
        }
    }
    return column;
}

// The square that holds a column, which lasts until the next is asked for. `layer` counts 32 m up from the
// origin.
static const voxel_column *layer_square(terrain_view *view, uint64_t x, int64_t layer, uint64_t z) {
    static const voxel_column sky[VOXEL_SQUARE_SIDE * VOXEL_SQUARE_SIDE];
    if ((double)(layer * 32) >= view->ground->highest) {
        return sky;
    }
    square_cache *cache = &view->cache;
    uint64_t key[3] = {x / VOXEL_SQUARE_SIDE, (uint64_t)layer, z / VOXEL_SQUARE_SIDE};
    if (!(cache->latest && same_key(cache->latest_key, key)) && !cache_find(cache, key[0], key[1], key[2])) {
        voxel_column *columns = cache->latest;
        for (uint64_t i = 0; i < CACHE_SQUARE_BYTES / sizeof *columns; i++) {
            columns[i] = generate_column(view, key[0] * VOXEL_SQUARE_SIDE + i / VOXEL_SQUARE_SIDE, layer * 32,
                                         key[2] * VOXEL_SQUARE_SIDE + i % VOXEL_SQUARE_SIDE);
        }
    }
    return cache->latest;
}

static size_t place_in_square(uint64_t x, uint64_t z) {
    return (size_t)(x % VOXEL_SQUARE_SIDE * VOXEL_SQUARE_SIDE + z % VOXEL_SQUARE_SIDE);
}

static voxel_column layer_column(terrain_view *view, uint64_t x, int64_t layer, uint64_t z) {
    return layer_square(view, x, layer, z)[place_in_square(x, z)];
}

// Where the square that holds column `first` of a run from `start` ends, or the run does.
static int square_end(uint64_t start, int first, int count) {
    int end = first + VOXEL_SQUARE_SIDE - (int)((start + (uint64_t)first) % VOXEL_SQUARE_SIDE);
    return end < count ? end : count;
}

void read_solid_voxels(terrain_view *view, const int64_t metres[3], const int size[3], uint32_t *solid) {
    uint64_t x = wrapped_from_origin(view->ground, metres[0], 0);
    int64_t y = metres_from_origin(view->ground, metres[1], 1);
    uint64_t z = wrapped_from_origin(view->ground, metres[2], 2);
    int skipped = (int)(y & 31);
    for (int upper = 0; upper <= (skipped + size[1] > 32); upper++) {
        for (int first_i = 0; first_i < size[0]; first_i = square_end(x, first_i, size[0])) {
            for (int first_k = 0; first_k < size[2]; first_k = square_end(z, first_k, size[2])) {
                const voxel_column *square =
                    layer_square(view, x + (uint64_t)first_i, (y >> 5) + upper, z + (uint64_t)first_k);
                for (int i = first_i, end_i = square_end(x, i, size[0]); i < end_i; i++) {
                    for (int k = first_k, end_k = square_end(z, k, size[2]); k < end_k; k++) {
                        uint32_t bits = square[place_in_square(x + (uint64_t)i, z + (uint64_t)k)].solid;
                        uint32_t *column = &solid[i * size[2] + k];
                        *column = upper ? *column | bits << (32 - skipped) : bits >> skipped;
                    }
                }
            }
        }
    }
}

static uint32_t spliced(uint32_t lower, uint32_t upper, int skipped) {
    return (uint32_t)(((uint64_t)upper << 32 | lower) >> skipped);
}

voxel_column cached_voxels(terrain_view *view, const int64_t metres[3], int count) {
    uint64_t x = wrapped_from_origin(view->ground, metres[0], 0);
    int64_t y = metres_from_origin(view->ground, metres[1], 1);
    uint64_t z = wrapped_from_origin(view->ground, metres[2], 2);
    int skipped = (int)(y & 31);
    voxel_column column = layer_column(view, x, y >> 5, z);
    voxel_column upper = skipped + count > 32 ? layer_column(view, x, (y >> 5) + 1, z) : (voxel_column){0};
    column.solid = spliced(column.solid, upper.solid, skipped);
    for (int bit = 0; bit < 3; bit++) {
        column.material_bits[bit] = spliced(column.material_bits[bit], upper.material_bits[bit], skipped);
    }
    return column;
}
