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

typedef struct {
    uint16_t id;
    char name[MATERIAL_NAME_BYTES];
    float friction, restitution;
    float grip; // scales what tyres can do on it
    bool solid;
} material;

// In order of id. Zero is a table that lists nothing.
typedef ARRAY(material) material_table;

// An id that is not listed is solid, with friction 0.6, restitution 0 and grip 1. Air is never solid.
material material_find(const material_table *table, uint16_t id);

bool material_table_check(const material_table *table, failure *why);
material_table material_table_copy(const material_table *table);
void write_material_table(byte_writer *writer, const material_table *table);
// A table that does not pass its check fails `reader`. Free the result with ARRAY_FREE either way.
material_table read_material_table(byte_reader *reader);
