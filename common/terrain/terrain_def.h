// What the ground is before any edit.
#pragma once

#include "common/base/bytes.h"
#include "common/base/content_id.h"
#include "common/base/failure.h"
#include "farfield/rules.h"

// Files and packets hold these numbers.
typedef enum {
    TERRAIN_NONE = 0,
    TERRAIN_FLAT = 1,
    TERRAIN_HILLS = 2,
    TERRAIN_VOXEL = 3,
    TERRAIN_HEIGHTMAP = 4,
    TERRAIN_GAME = 5, // voxels from a game's own generator, whose version `generator` holds
} terrain_type;

enum {
    // The newest version of the generators. A released version never changes; a better one gets the next.
    TERRAIN_GENERATOR_VERSION = 1,
    TERRAIN_MAX_HEIGHT_METRES = 1000000,
    TERRAIN_MAX_AMPLITUDE_METRES = 2048,
    TERRAIN_MIN_WAVELENGTH_METRES = 32,
    TERRAIN_MAX_WAVELENGTH_METRES = 16384,
    HEIGHTMAP_MAX_SIDE_SAMPLES = (1 << 17) + 1,
    HEIGHTMAP_MAX_SCALE_METRES = 65535,
    HEIGHTMAP_MAX_CORNER_METRES = 1 << 30,
    HEIGHTMAP_PATH_BYTES = 1024,
};

#define HEIGHTMAP_MIN_SPACING_METRES 0.25
#define HEIGHTMAP_MAX_SPACING_METRES 1024.0

typedef struct {
    uint32_t version;
    float amplitude;     // the ground stays within this many metres of `height`
    uint32_t wavelength; // metres across the largest hills; a power of two
    bool caves;          // voxel only
} generator_def;

typedef struct heightmap heightmap;

// Files hold these numbers.
typedef enum {
    SAMPLE_U16 = 0,
    SAMPLE_U8 = 1,
    SAMPLE_I16 = 2,
    SAMPLE_F32 = 3,
} sample_type;

// The file that a world file names. The ground is always made of unsigned 16-bit samples, and any other kind
// of file is converted to those when it is read.
typedef struct {
    sample_type sample;
    bool converted;
    float low, high; // the signed or floating-point values that became 0 and 65535
    bool states_sample, states_byte_order, states_height_scale; // of the world file; never stored
} heightmap_source;

typedef struct {
    char file[HEIGHTMAP_PATH_BYTES];
    char material_file[HEIGHTMAP_PATH_BYTES]; // or empty
    uint32_t columns, rows;                   // along X and Z; 0 until the file's length has settled it
    double spacing;                           // metres between samples, used to the nearest 2^-19 m
    float height_scale;                       // metres from sample 0 to sample 65535
    int32_t corner[2];                        // X and Z of the lowest sample, in metres from the origin
    bool big_endian;
    bool rows_reversed;           // the file's first row has the highest Z
    uint64_t hash, material_hash; // 0 until the files have been read, and for no material file
    const heightmap *samples;     // borrowed, never stored; see terrain_files.h
    // A trace holds these, and clients are not told them.
    content_id id, material_id;
    heightmap_source source;
} heightmap_def;

// Plain data: copy it by assignment. Members that the type does not use are ignored.
typedef struct {
    terrain_type type;
    float height;      // metres above the origin
    uint16_t material; // of the ground, where the type does not choose its own
    generator_def generator;
    heightmap_def map;
    void (*generate)(far_column *column); // never stored; see rules_give_terrain. Without it, all is air
} terrain_def;

// The types as a world file spells them, in order, and then NULL.
extern const char *const terrain_type_names[];

terrain_def terrain_def_default(terrain_type type);
// A heightmap passes before its files are attached.
bool terrain_def_check(const terrain_def *def, failure *why);
// False for a heightmap whose files are not attached yet. Only a ready definition makes a terrain.
bool terrain_def_is_ready(const terrain_def *def);
// True when both put the same ground in the same place, wherever their files are kept.
bool terrain_def_same_ground(const terrain_def *a, const terrain_def *b);
// The same ground with only the last part of each path, for telling clients.
terrain_def terrain_def_without_folders(const terrain_def *def);
void write_terrain_def(byte_writer *writer, const terrain_def *def);
// A definition that does not pass its check fails `reader`.
terrain_def read_terrain_def(byte_reader *reader);
