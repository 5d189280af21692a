// The sandbox's ground: terraced meadows on stone, over bedrock. The server and every client compile this
// file, so only edits cross the network. It is all integers, and so is the same at any distance.
#include "sandbox.h"

enum {
    NOISE_ONE = 1024,
    SOIL_METRES = 3,
    BEDROCK_METRES = 24 // under the lowest ground
};

static int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static int64_t corner_value(const far_column *column, int64_t cell_metres, int64_t x, int64_t z) {
    uint64_t seed = column->maths->hash(column->seed, (uint64_t)cell_metres);
    seed = column->maths->hash(seed, (uint64_t)x);
    return (int64_t)(column->maths->hash(seed, (uint64_t)z) % (2 * NOISE_ONE + 1)) - NOISE_ONE;
}

static int64_t blend(int64_t from, int64_t to, int64_t metres, int64_t cell_metres) {
    return from + (to - from) * metres / cell_metres;
}

// Within ±NOISE_ONE.
static int64_t noise(const far_column *column, int64_t cell_metres) {
    int64_t x = floor_divide(column->x, cell_metres);
    int64_t z = floor_divide(column->z, cell_metres);
    int64_t rows[2];
    for (int i = 0; i < 2; i++) {
        rows[i] =
            blend(corner_value(column, cell_metres, x, z + i),
                  corner_value(column, cell_metres, x + 1, z + i), column->x - x * cell_metres, cell_metres);
    }
    return blend(rows[0], rows[1], column->z - z * cell_metres, cell_metres);
}

static void generate(far_column *column) {
    int64_t level = (int64_t)column->height;
    int64_t amplitude = (int64_t)column->amplitude;
    int64_t relief = 3 * noise(column, column->wavelength) + noise(column, column->wavelength / 4);
    int64_t surface = level + relief * amplitude / (4 * NOISE_ONE);
    for (int i = 0; i < FAR_COLUMN_VOXELS && column->y + i < surface; i++) {
        int64_t y = column->y + i;
        column->materials[i] = y < level - amplitude - BEDROCK_METRES ? MATERIAL_BEDROCK
                               : y < surface - 1 - SOIL_METRES        ? MATERIAL_STONE
                               : y < surface - 1                      ? MATERIAL_DIRT
                                                                      : MATERIAL_GRASS;
    }
}

const far_rules sandbox_rules = {.size = sizeof sandbox_rules, .terrain_version = 1, .generate = generate};
