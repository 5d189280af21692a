// What the ground is before any edit.
#pragma once

#include "common/base/bytes.h"
#include "common/base/failure.h"

// Files and packets hold these numbers.
typedef enum {
    TERRAIN_NONE = 0,
    TERRAIN_FLAT = 1,
    TERRAIN_HILLS = 2,
    TERRAIN_VOXEL = 3,
    TERRAIN_HEIGHTMAP = 4,
} terrain_type;

// Plain data: copy it by assignment.
typedef struct {
    terrain_type type;
    float height;      // metres above the origin
    uint16_t material; // of the ground, where the type does not choose its own
} terrain_def;

terrain_def terrain_def_default(terrain_type type);
bool terrain_def_check(const terrain_def *def, failure *why);
// True when both put the same ground in the same place.
bool terrain_def_same_ground(const terrain_def *a, const terrain_def *b);
void write_terrain_def(byte_writer *writer, const terrain_def *def);
// A definition that does not pass its check fails `reader`.
terrain_def read_terrain_def(byte_reader *reader);
