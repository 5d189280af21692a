// A heightmap's raw bytes, with their hashes and a pyramid of height bounds that lets rays skip the sky.
#pragma once

#include "common/terrain/terrain_def.h"

enum {
    HEIGHTMAP_TILE_SAMPLES = 256, // a side of the squares that are hashed
    HEIGHTMAP_LEVELS = 8,
};

typedef struct {
    int32_t low, high;
} sample_range;

typedef struct {
    uint16_t low, high;
} heightmap_node;

struct heightmap {
    const uint8_t *heights, *materials; // borrowed; `materials` may be NULL
    uint32_t columns, rows;
    bool big_endian, rows_reversed;
    uint64_t hash, material_hash;             // each of its file's size and tile hashes; never 0 for a file
    heightmap_node *levels[HEIGHTMAP_LEVELS]; // in the file's row order; a node of level i is 16·4^i a side
};

static inline unsigned sample_type_bytes(sample_type type) {
    return type == SAMPLE_U8 ? 1 : type == SAMPLE_F32 ? 4 : 2;
}

// Settles `def`'s columns and rows from the length of its raw file, or says why they cannot be right.
bool heightmap_settle_size(heightmap_def *def, uint64_t file_bytes, failure *why);

// Reads every sample. `def`'s size must be settled, and the bytes must outlive the result.
heightmap *heightmap_create(const heightmap_def *def, const void *heights, const void *materials);
void heightmap_destroy(heightmap *map);
// The hash that heightmap_create gives to heights, of two bytes a sample, or to materials, of one.
uint64_t heightmap_file_hash(const void *bytes, uint32_t columns, uint32_t rows, size_t sample_bytes);

// Makes `def` ready. Refuses a map whose hashes are not those that `def` has, if it has any.
bool heightmap_attach(heightmap_def *def, const heightmap *map, failure *why);

static inline uint32_t heightmap_clamp(int64_t index, uint32_t count) {
    return index < 0 ? 0 : index >= count ? count - 1 : (uint32_t)index;
}

static inline uint32_t heightmap_file_row(const heightmap *map, int64_t row) {
    uint32_t within = heightmap_clamp(row, map->rows);
    return map->rows_reversed ? map->rows - 1 - within : within;
}

// Beyond the edge, the nearest sample goes on for ever.
static inline size_t heightmap_index(const heightmap *map, int64_t column, int64_t row) {
    return (size_t)heightmap_file_row(map, row) * map->columns + heightmap_clamp(column, map->columns);
}

static inline int32_t heightmap_decode(const heightmap *map, const uint8_t *bytes) {
    return map->big_endian ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0];
}

static inline int32_t heightmap_sample(const heightmap *map, int64_t column, int64_t row) {
    return heightmap_decode(map, map->heights + 2 * heightmap_index(map, column, row));
}

// Holds every sample from `first` to `last` (column, row), and may be wider. Reads at most 25 nodes.
sample_range heightmap_range(const heightmap *map, const int64_t first[2], const int64_t last[2]);
