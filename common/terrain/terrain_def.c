// Defaults, checks and the stored form of a terrain's definition.
#include "common/terrain/terrain_def.h"

#include "common/math/vec3.h"

const char *const terrain_type_names[] = {"none", "flat", "hills", "voxel", "heightmap", "game", NULL};

// It never rises, or a world file that names no version would stop matching its stored world.
enum {
    DEFAULT_GENERATOR_VERSION = 1
};

terrain_def terrain_def_default(terrain_type type) {
    terrain_def def = {.type = type, .material = 1};
    if (type == TERRAIN_HILLS) {
        def.generator = (generator_def){DEFAULT_GENERATOR_VERSION, .amplitude = 24, .wavelength = 256};
    } else if (type == TERRAIN_VOXEL) {
        def.generator =
            (generator_def){DEFAULT_GENERATOR_VERSION, .amplitude = 32, .wavelength = 128, .caves = true};
    } else if (type == TERRAIN_GAME) {
        def.generator = (generator_def){.amplitude = 64, .wavelength = 128};
    } else if (type == TERRAIN_HEIGHTMAP) {
        def.map.spacing = 1;
        def.map.height_scale = 256;
    }
    return def;
}

static bool is_generated(terrain_type type) {
    return type == TERRAIN_HILLS || type == TERRAIN_VOXEL || type == TERRAIN_GAME;
}

static bool generator_check(const generator_def *def, bool ours, failure *why) {
    if (ours && (def->version < 1 || def->version > TERRAIN_GENERATOR_VERSION)) {
        return refuse(why, def->version ? FAILURE_NEWER_FORMAT : FAILURE_INVALID, "version",
                      "there is no generator version %u; the newest in this build is %d", def->version,
                      TERRAIN_GENERATOR_VERSION);
    }
    if (!float_within(def->amplitude, 0, TERRAIN_MAX_AMPLITUDE_METRES)) {
        return refuse(why, FAILURE_INVALID, "amplitude", "must be from 0 to %d metres",
                      TERRAIN_MAX_AMPLITUDE_METRES);
    }
    if (def->wavelength < TERRAIN_MIN_WAVELENGTH_METRES || def->wavelength > TERRAIN_MAX_WAVELENGTH_METRES ||
        (def->wavelength & (def->wavelength - 1)) != 0) {
        return refuse(why, FAILURE_INVALID, "wavelength", "must be a power of two from %d to %d metres",
                      TERRAIN_MIN_WAVELENGTH_METRES, TERRAIN_MAX_WAVELENGTH_METRES);
    }
    return true;
}

static bool side_check(uint32_t samples, const char *field, failure *why) {
    if (samples == 1 || samples > HEIGHTMAP_MAX_SIDE_SAMPLES) {
        return refuse(why, FAILURE_INVALID, field, "must be from 2 to %d samples",
                      HEIGHTMAP_MAX_SIDE_SAMPLES);
    }
    return true;
}

static bool heightmap_check(const heightmap_def *def, failure *why) {
    if (!def->file[0] || !memchr(def->file, 0, sizeof def->file)) {
        return refuse(why, FAILURE_INVALID, "file", "a heightmap needs the path of a 16-bit raw file");
    }
    if (!memchr(def->material_file, 0, sizeof def->material_file)) {
        return refuse(why, FAILURE_TOO_LARGE, "material_file", "the path is too long");
    }
    if (!(def->spacing >= HEIGHTMAP_MIN_SPACING_METRES && def->spacing <= HEIGHTMAP_MAX_SPACING_METRES)) {
        return refuse(why, FAILURE_INVALID, "spacing", "must be from %g to %g metres",
                      HEIGHTMAP_MIN_SPACING_METRES, HEIGHTMAP_MAX_SPACING_METRES);
    }
    if (!float_within(def->height_scale, 0.001f, HEIGHTMAP_MAX_SCALE_METRES)) {
        return refuse(why, FAILURE_INVALID, "height_scale", "must be from 0.001 to %d metres",
                      HEIGHTMAP_MAX_SCALE_METRES);
    }
    for (int i = 0; i < 2; i++) {
        if (def->corner[i] < -HEIGHTMAP_MAX_CORNER_METRES || def->corner[i] > HEIGHTMAP_MAX_CORNER_METRES) {
            return refuse(why, FAILURE_INVALID, "corner", "must be within %d metres of the origin",
                          HEIGHTMAP_MAX_CORNER_METRES);
        }
    }
    return side_check(def->columns, "columns", why) && side_check(def->rows, "rows", why);
}

bool terrain_def_check(const terrain_def *def, failure *why) {
    if ((unsigned)def->type > TERRAIN_GAME) {
        return refuse(why, FAILURE_INVALID, "type", "must be none, flat, hills, voxel, heightmap or game");
    }
    if (def->type == TERRAIN_NONE) {
        return true;
    }
    if (!float_within(def->height, -TERRAIN_MAX_HEIGHT_METRES, TERRAIN_MAX_HEIGHT_METRES)) {
        return refuse(why, FAILURE_INVALID, "height",
                      "must be within %d metres of the origin; move the origin to go further",
                      TERRAIN_MAX_HEIGHT_METRES);
    }
    if (def->type != TERRAIN_VOXEL && def->material == 0) {
        return refuse(why, FAILURE_INVALID, "material",
                      "the ground cannot be made of material 0, which is air");
    }
    if (is_generated(def->type)) {
        return generator_check(&def->generator, def->type != TERRAIN_GAME, why);
    }
    return def->type != TERRAIN_HEIGHTMAP || heightmap_check(&def->map, why);
}

bool terrain_def_is_ready(const terrain_def *def) {
    return def->type != TERRAIN_HEIGHTMAP || def->map.samples;
}

// Everything that places the ground, and nothing that the type ignores. Adding zero turns -0 into 0.
static void write_ground(byte_writer *writer, const terrain_def *def) {
    write_u8(writer, (uint8_t)def->type);
    if (def->type == TERRAIN_NONE) {
        return;
    }
    write_f32(writer, def->height + 0.0f);
    if (def->type != TERRAIN_VOXEL) {
        write_u16(writer, def->material);
    }
    if (is_generated(def->type)) {
        write_varint(writer, def->generator.version);
        write_f32(writer, def->generator.amplitude + 0.0f);
        write_varint(writer, def->generator.wavelength);
    }
    if (def->type == TERRAIN_VOXEL) {
        write_u8(writer, def->generator.caves);
    }
    if (def->type == TERRAIN_HEIGHTMAP) {
        write_varint(writer, def->map.columns);
        write_varint(writer, def->map.rows);
        write_varint(writer, (uint64_t)(def->map.spacing * 0x1p19 + 0.5));
        write_f32(writer, def->map.height_scale);
        write_signed_varint(writer, def->map.corner[0]);
        write_signed_varint(writer, def->map.corner[1]);
        write_u8(writer, def->map.big_endian);
        write_u8(writer, def->map.rows_reversed);
        write_u64(writer, def->map.hash);
        write_u64(writer, def->map.material_hash);
    }
}

bool terrain_def_same_ground(const terrain_def *a, const terrain_def *b) {
    uint8_t bytes[2][96];
    byte_writer first = writer_over(bytes[0], sizeof bytes[0]);
    byte_writer second = writer_over(bytes[1], sizeof bytes[1]);
    write_ground(&first, a);
    write_ground(&second, b);
    return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

static void drop_folders(char path[HEIGHTMAP_PATH_BYTES]) {
    const char *slash = strrchr(path, '/');
    if (slash && slash[1]) {
        size_t length = strlen(slash + 1);
        memmove(path, slash + 1, length);
        memset(path + length, 0, HEIGHTMAP_PATH_BYTES - length);
    }
}

terrain_def terrain_def_without_folders(const terrain_def *def) {
    terrain_def bare = *def;
    drop_folders(bare.map.file);
    drop_folders(bare.map.material_file);
    return bare;
}

void write_terrain_def(byte_writer *writer, const terrain_def *def) {
    write_ground(writer, def);
    if (def->type == TERRAIN_HEIGHTMAP) {
        write_text(writer, def->map.file);
        write_text(writer, def->map.material_file);
    }
}

static void read_heightmap_def(byte_reader *reader, heightmap_def *def) {
    def->columns = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    def->rows = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    def->spacing = (double)read_varint_up_to(reader, UINT32_MAX) * 0x1p-19;
    def->height_scale = read_f32(reader);
    for (int i = 0; i < 2; i++) {
        int64_t corner = read_signed_varint(reader);
        def->corner[i] = corner < INT32_MIN || corner > INT32_MAX ? INT32_MAX : (int32_t)corner;
    }
    def->big_endian = read_varint_up_to(reader, 1);
    def->rows_reversed = read_varint_up_to(reader, 1);
    def->hash = read_u64(reader);
    def->material_hash = read_u64(reader);
    read_text(reader, def->file, sizeof def->file);
    read_text(reader, def->material_file, sizeof def->material_file);
}

terrain_def read_terrain_def(byte_reader *reader) {
    terrain_def def = terrain_def_default((terrain_type)read_known_varint(reader, TERRAIN_GAME));
    if (def.type == TERRAIN_NONE) {
        return def;
    }
    def.height = read_f32(reader);
    if (def.type != TERRAIN_VOXEL) {
        def.material = read_u16(reader);
    }
    if (is_generated(def.type)) {
        def.generator.version = (uint32_t)read_known_varint(
            reader, def.type == TERRAIN_GAME ? UINT32_MAX : TERRAIN_GENERATOR_VERSION);
        def.generator.amplitude = read_f32(reader);
        def.generator.wavelength = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    }
    if (def.type == TERRAIN_VOXEL) {
        def.generator.caves = read_varint_up_to(reader, 1);
    }
    if (def.type == TERRAIN_HEIGHTMAP) {
        read_heightmap_def(reader, &def.map);
    }
    if (reader->failed || !terrain_def_check(&def, NULL)) {
        reader->failed = true;
        return terrain_def_default(TERRAIN_NONE);
    }
    return def;
}
