// Version 1 of the generators. Relief is four octaves of gradient noise with Perlin's quintic fade; caves
// are the tunnels where two fields of value noise are both near zero.
#include "common/terrain/generator.h"

#include "common/base/random.h"

enum {
    FRACTION_BITS = 24,
    WEIGHT_BITS = 5,
    CAVE_WIDE_BITS = 5,     // the caves' lattice is 32 m across
    CAVE_TALL_BITS = 4,     // and 16 m tall
    CAVE_HALF_WIDTH = 3000, // of the fields' range of ±32768
    SOIL_METRES = 4,
};

#define ONE ((int64_t)1 << FRACTION_BITS)

// They add up to 1 << WEIGHT_BITS.
static const int64_t octave_weights[GENERATOR_OCTAVES] = {20, 8, 3, 1};

ground_generator generator_of(const terrain_def *def, uint64_t seed) {
    ground_generator made = {
        .cave_seed = mix_in(seed, GENERATOR_OCTAVES),
        .amplitude = (int64_t)(def->generator.amplitude * (1 << RELIEF_BITS)),
        .height = (int64_t)(def->height * (1 << RELIEF_BITS)),
        .wavelength_bits = __builtin_ctz(def->generator.wavelength),
        .caves = def->generator.caves,
    };
    for (int octave = 0; octave < GENERATOR_OCTAVES; octave++) {
        made.octave_seeds[octave] = mix_in(mix64(seed), (uint64_t)octave);
    }
    return made;
}

static int64_t fade(int64_t t) {
    int64_t square = (t * t) >> FRACTION_BITS;
    return (((square * t) >> FRACTION_BITS) * (6 * square - 15 * t + 10 * ONE)) >> FRACTION_BITS;
}

static int64_t blend(int64_t from, int64_t to, int64_t share) {
    return from + (((to - from) * share) >> FRACTION_BITS);
}

// The offset's product with one of 16 gradients, spaced round the edge of the unit square.
static int64_t ramp(uint64_t hash, int64_t x, int64_t z) {
    static const int16_t halves[20] = {2, 2, 2, 1, 0, -1, -2, -2, -2, -2, -2, -1, 0, 1, 2, 2, 2, 2, 2, 1};
    return (halves[hash >> 60] * x + halves[(hash >> 60) + 4] * z) >> 1;
}

// Within ±ONE.
static int64_t gradient_noise(uint64_t seed, uint64_t x, uint64_t z, int bits) {
    uint64_t side = (uint64_t)1 << bits;
    uint64_t west = x & -side;
    uint64_t north = z & -side;
    int64_t u = (int64_t)((x - west) << (FRACTION_BITS - bits));
    int64_t v = (int64_t)((z - north) << (FRACTION_BITS - bits));
    uint64_t west_hash = mix_in(seed, west);
    uint64_t east_hash = mix_in(seed, west + side);
    int64_t across = fade(u);
    int64_t first =
        blend(ramp(mix_in(west_hash, north), u, v), ramp(mix_in(east_hash, north), u - ONE, v), across);
    int64_t second = blend(ramp(mix_in(west_hash, north + side), u, v - ONE),
                           ramp(mix_in(east_hash, north + side), u - ONE, v - ONE), across);
    return blend(first, second, fade(v));
}

int32_t generator_relief(const ground_generator *source, uint64_t x, uint64_t z) {
    int64_t sum = 0;
    for (int octave = 0; octave < GENERATOR_OCTAVES; octave++) {
        sum += octave_weights[octave] *
               gradient_noise(source->octave_seeds[octave], x, z, source->wavelength_bits - octave);
    }
    int64_t relief = (sum * source->amplitude) >> (FRACTION_BITS + WEIGHT_BITS);
    relief = relief < -source->amplitude ? -source->amplitude : relief;
    return (int32_t)(relief > source->amplitude ? source->amplitude : relief);
}

double generator_steepest(const ground_generator *source) {
    // An octave is steepest in the middle of a cell: the fade's slope of 15/8 times a difference of 2
    // between the cell's sides, less the 1 that the gradients which make that difference take back.
    const double octave_slope = 2.75;
    int64_t weighted = 0;
    for (int octave = 0; octave < GENERATOR_OCTAVES; octave++) {
        weighted += octave_weights[octave] << octave;
    }
    return octave_slope * (double)(weighted * source->amplitude) /
           (double)((int64_t)1 << (WEIGHT_BITS + RELIEF_BITS + source->wavelength_bits));
}

typedef struct {
    uint64_t corners[4]; // hashes of the lattice's upright lines around the column
    int64_t across, along;
} cave_column;

static cave_column cave_column_at(const ground_generator *source, uint64_t x, uint64_t z) {
    const uint64_t side = 1 << CAVE_WIDE_BITS;
    cave_column column = {
        .across = fade((int64_t)(x % side) << (FRACTION_BITS - CAVE_WIDE_BITS)),
        .along = fade((int64_t)(z % side) << (FRACTION_BITS - CAVE_WIDE_BITS)),
    };
    for (uint64_t i = 0; i < 4; i++) {
        column.corners[i] =
            mix_in(mix_in(source->cave_seed, (x & -side) + i % 2 * side), (z & -side) + i / 2 * side);
    }
    return column;
}

static void cave_fields(const cave_column *column, int64_t level, int64_t fields[2]) {
    int64_t values[2][4];
    for (int i = 0; i < 4; i++) {
        uint64_t hash = mix_in(column->corners[i], (uint64_t)level);
        values[0][i] = (int64_t)(hash >> 48) - 32768;
        values[1][i] = (int64_t)(hash & 0xffff) - 32768;
    }
    for (int field = 0; field < 2; field++) {
        fields[field] = blend(blend(values[field][0], values[field][1], column->across),
                              blend(values[field][2], values[field][3], column->across), column->along);
    }
}

static uint32_t cave_mask(const ground_generator *source, uint64_t x, int64_t y, uint64_t z) {
    cave_column column = cave_column_at(source, x, z);
    int64_t lower[2];
    int64_t upper[2];
    cave_fields(&column, y >> CAVE_TALL_BITS, upper);
    uint32_t mask = 0;
    for (int i = 0; i < 32; i++) {
        int64_t rise = (y + i) & ((1 << CAVE_TALL_BITS) - 1);
        if (i == 0 || rise == 0) {
            memcpy(lower, upper, sizeof lower);
            cave_fields(&column, ((y + i) >> CAVE_TALL_BITS) + 1, upper);
        }
        int64_t first = blend(lower[0], upper[0], rise << (FRACTION_BITS - CAVE_TALL_BITS));
        int64_t second = blend(lower[1], upper[1], rise << (FRACTION_BITS - CAVE_TALL_BITS));
        mask |= (uint32_t)(first * first + second * second < (int64_t)CAVE_HALF_WIDTH * CAVE_HALF_WIDTH) << i;
    }
    return mask;
}

void generator_column(const ground_generator *source, uint64_t x, int64_t y, uint64_t z,
                      uint32_t masks[MATERIALS_BUILT_IN]) {
    int64_t relief = generator_relief(source, x, z);
    int64_t filled = ((source->height + relief) >> RELIEF_BITS) - y;
    uint32_t ground = bits_below(filled);
    uint32_t cavernous = ground & ~bits_below(filled - CAVE_DEPTH_METRES);
    if (source->caves && cavernous) {
        ground &= ~(cavernous & cave_mask(source, x, y, z));
    }
    bool sandy = relief * 4 < -source->amplitude;
    bool snowy = relief * 3 > source->amplitude;
    memset(masks, 0, MATERIALS_BUILT_IN * sizeof *masks);
    masks[MATERIAL_AIR] = ~ground;
    masks[MATERIAL_STONE] = ground & bits_below(filled - SOIL_METRES);
    uint32_t top = ground & ~bits_below(filled - 1);
    masks[sandy ? MATERIAL_SAND : MATERIAL_DIRT] = ground & ~masks[MATERIAL_STONE] & ~top;
    masks[sandy ? MATERIAL_SAND : snowy ? MATERIAL_SNOW : MATERIAL_GRASS] |= top;
}
