// Sizes, hashes and indexes a heightmap's bytes.
#include "common/terrain/heightmap.h"

#include "common/base/memory.h"
#include "common/base/random.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    LEAF_BITS = 4,
    LEVEL_BITS = 2,
};

static uint64_t whole_root(uint64_t value) {
    uint64_t root = 0;
    for (uint64_t bit = (uint64_t)1 << 31; bit; bit >>= 1) {
        root |= (root | bit) * (root | bit) <= value ? bit : 0;
    }
    return root;
}

bool heightmap_settle_size(heightmap_def *def, uint64_t file_bytes, failure *why) {
    unsigned width = sample_type_bytes(def->source.sample);
    uint64_t samples = file_bytes / width;
    uint64_t columns = def->columns ? def->columns : def->rows ? samples / def->rows : whole_root(samples);
    uint64_t rows = def->rows ? def->rows : def->columns ? samples / def->columns : columns;
    if (def->columns && def->rows && columns * rows * width != file_bytes) {
        return refuse(why, FAILURE_INVALID, "file",
                      "%.300s has %" PRIu64 " bytes, but %u by %u samples of %u bits take %" PRIu64,
                      def->file, file_bytes, def->columns, def->rows, 8 * width, columns * rows * width);
    }
    if (columns * rows * width != file_bytes) {
        bool square = !def->columns && !def->rows;
        return refuse(why, FAILURE_INVALID, "file",
                      "%.300s has %" PRIu64 " bytes, which is not a %s of %u-bit samples%s", def->file,
                      file_bytes, square ? "square" : "whole number of rows and columns", 8 * width,
                      square ? "; if the map is not square, give \"columns\" and \"rows\"" : "");
    }
    if (columns < 2 || rows < 2 || columns > HEIGHTMAP_MAX_SIDE_SAMPLES ||
        rows > HEIGHTMAP_MAX_SIDE_SAMPLES) {
        return refuse(why, FAILURE_INVALID, "file",
                      "%.300s holds %" PRIu64 " by %" PRIu64 " samples, but a side must have from 2 to %d",
                      def->file, columns, rows, HEIGHTMAP_MAX_SIDE_SAMPLES);
    }
    def->columns = (uint32_t)columns;
    def->rows = (uint32_t)rows;
    return true;
}

static int level_bits(int level) {
    return LEAF_BITS + LEVEL_BITS * level;
}

static size_t nodes_across(uint32_t samples, int level) {
    return ((samples - 1) >> level_bits(level)) + 1;
}

static void widen(heightmap_node *node, heightmap_node by) {
    node->low = by.low < node->low ? by.low : node->low;
    node->high = by.high > node->high ? by.high : node->high;
}

static uint32_t span_from(uint32_t first, uint32_t most, uint32_t total) {
    return total - first < most ? total - first : most;
}

static heightmap_node run_bounds(const heightmap *map, const uint8_t *bytes, size_t count) {
    heightmap_node bounds = {UINT16_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        uint16_t sample = (uint16_t)heightmap_decode(map, bytes + 2 * i);
        widen(&bounds, (heightmap_node){sample, sample});
    }
    return bounds;
}

static void bound_rows(heightmap *map) {
    const uint32_t leaf = 1 << LEAF_BITS;
    for (uint32_t row = 0; row < map->rows; row++) {
        heightmap_node *node = map->levels[0] + (row >> LEAF_BITS) * nodes_across(map->columns, 0);
        const uint8_t *bytes = map->heights + 2 * (size_t)row * map->columns;
        for (uint32_t column = 0; column < map->columns; column += leaf) {
            widen(node++, run_bounds(map, bytes + 2 * (size_t)column, span_from(column, leaf, map->columns)));
        }
    }
}

static void bound_level(heightmap *map, int level) {
    size_t across = nodes_across(map->columns, level - 1);
    for (size_t row = 0; row < nodes_across(map->rows, level - 1); row++) {
        heightmap_node *parents =
            map->levels[level] + (row >> LEVEL_BITS) * nodes_across(map->columns, level);
        for (size_t column = 0; column < across; column++) {
            widen(&parents[column >> LEVEL_BITS], map->levels[level - 1][row * across + column]);
        }
    }
}

// Folds in the hash of each tile of one band of rows.
static uint64_t hash_band(uint64_t hash, const uint8_t *band, uint32_t columns, uint32_t rows,
                          size_t sample_bytes, byte_writer *tile) {
    for (uint32_t column = 0; column < columns; column += HEIGHTMAP_TILE_SAMPLES) {
        tile->size = 0;
        for (size_t row = 0; row < rows; row++) {
            write_bytes(tile, band + (row * columns + column) * sample_bytes,
                        span_from(column, HEIGHTMAP_TILE_SAMPLES, columns) * sample_bytes);
        }
        hash = mix_in(hash, XXH3_64bits(tile->data, tile->size));
    }
    return hash ? hash : 1;
}

uint64_t heightmap_file_hash(const void *bytes, uint32_t columns, uint32_t rows, size_t sample_bytes) {
    uint64_t hash = mix_in(mix64(columns), rows);
    byte_writer tile = {0};
    for (uint32_t row = 0; row < rows; row += HEIGHTMAP_TILE_SAMPLES) {
        hash = hash_band(hash, (const uint8_t *)bytes + (size_t)row * columns * sample_bytes, columns,
                         span_from(row, HEIGHTMAP_TILE_SAMPLES, rows), sample_bytes, &tile);
    }
    writer_free(&tile);
    return hash;
}

heightmap *heightmap_create(const heightmap_def *def, const void *heights, const void *materials) {
    heightmap *map = memory_alloc(sizeof *map);
    *map = (heightmap){heights, materials, def->columns, def->rows, def->big_endian, def->rows_reversed};
    for (int level = 0; level < HEIGHTMAP_LEVELS; level++) {
        size_t count = nodes_across(map->columns, level) * nodes_across(map->rows, level);
        map->levels[level] = memory_alloc(count * sizeof(heightmap_node));
        for (size_t i = 0; i < count; i++) {
            map->levels[level][i] = (heightmap_node){UINT16_MAX, 0};
        }
    }
    bound_rows(map);
    map->hash = heightmap_file_hash(heights, map->columns, map->rows, 2);
    map->material_hash = materials ? heightmap_file_hash(materials, map->columns, map->rows, 1) : 0;
    for (int level = 1; level < HEIGHTMAP_LEVELS; level++) {
        bound_level(map, level);
    }
    return map;
}

void heightmap_destroy(heightmap *map) {
    for (int level = 0; map && level < HEIGHTMAP_LEVELS; level++) {
        memory_free(map->levels[level]);
    }
    memory_free(map);
}

static bool hash_check(uint64_t wanted, uint64_t found, const char *field, const char *path, failure *why) {
    return !wanted || wanted == found ||
           refuse(why, FAILURE_CONFLICT, field,
                  "%.300s is not the file that this world was made with: its hash is %016" PRIx64
                  ", not %016" PRIx64,
                  path, found, wanted);
}

bool heightmap_attach(heightmap_def *def, const heightmap *map, failure *why) {
    if (!hash_check(def->hash, map->hash, "file", def->file, why) ||
        !hash_check(def->material_hash, map->material_hash, "material_file", def->material_file, why)) {
        return false;
    }
    def->hash = map->hash;
    def->material_hash = map->material_hash;
    def->samples = map;
    return true;
}

sample_range heightmap_range(const heightmap *map, const int64_t first[2], const int64_t last[2]) {
    uint32_t west = heightmap_clamp(first[0], map->columns);
    uint32_t east = heightmap_clamp(last[0], map->columns);
    uint32_t top = heightmap_file_row(map, map->rows_reversed ? last[1] : first[1]);
    uint32_t bottom = heightmap_file_row(map, map->rows_reversed ? first[1] : last[1]);
    int level = 0;
    while (((east - west) | (bottom - top)) >> level_bits(level) >= 4) {
        level++;
    }
    int bits = level_bits(level);
    heightmap_node bounds = {UINT16_MAX, 0};
    for (size_t row = top >> bits; row <= bottom >> bits; row++) {
        for (size_t column = west >> bits; column <= east >> bits; column++) {
            widen(&bounds, map->levels[level][row * nodes_across(map->columns, level) + column]);
        }
    }
    return (sample_range){bounds.low, bounds.high};
}
