// The table of named materials that terrain surfaces refer to.
#pragma once

#include "common/base/bytes.h"
#include "common/base/failure.h"
#include "common/base/memory.h"

enum {
    MATERIAL_AIR = 0,
    MATERIAL_NAME_BYTES = 32,
    MATERIALS_MAX = 4096
};

// What generated voxels are made of. These have names even when no table lists them.
enum {
    MATERIAL_STONE = 1,
    MATERIAL_DIRT = 2,
    MATERIAL_GRASS = 3,
    MATERIAL_SAND = 4,
    MATERIAL_SNOW = 5,
    MATERIALS_BUILT_IN = 6, // with air
};

#define MATERIAL_MAX_FRICTION 100.0f
#define MATERIAL_MAX_GRIP 100.0f
// Of bodies too. It is about that of a hard ball on packed earth.
#define ROLLING_RESISTANCE_DEFAULT 0.02f

typedef struct {
    uint16_t id;
    char name[MATERIAL_NAME_BYTES];
    float friction, restitution;
    float grip; // scales what tyres can do on it
    bool solid;
    float rolling_resistance;
} material;

// In order of id. Zero is a table that lists nothing.
typedef ARRAY(material) material_table;

// An id that is not listed is solid, with friction 0.6, restitution 0, grip 1 and the default rolling
// resistance. Air is never solid.
material material_find(const material_table *table, uint16_t id);
float material_grip(const material_table *table, uint16_t id);
// A listed name comes before a built-in one.
bool material_id_of_name(const material_table *table, const char *name, uint16_t *id);

// These name the field at fault: "friction", and for a table "[2].friction".
bool material_check(const material *entry, failure *why);
bool material_table_check(const material_table *table, failure *why);
material_table material_table_copy(const material_table *table);
void write_material_table(byte_writer *writer, const material_table *table);
// A table that does not pass its check fails `reader`. Free the result with ARRAY_FREE either way.
material_table read_material_table(byte_reader *reader);
