// Reads a world file's "materials", "terrain" and "voxels". Wherever a material is wanted, its id or its
// name will do. Each reader checks its result, and leaves it alone when it refuses.
#pragma once

#include "common/terrain/terrain.h"
#include "server/json/json_schema.h"

// An array of {"id", "name", "friction", "restitution", "grip", "solid"}, in any order. Replaces `table`.
bool json_read_materials(const json *value, material_table *table, failure *why);

// Paths stay as they were written: terrain_files_attach comes next. `materials` may be NULL.
bool json_read_terrain(const json *value, const material_table *materials, terrain_def *def, failure *why);

// {"min", "max", "material", "game"}. `origin` is added. It and `materials` may be NULL.
bool json_read_voxel_box(const json *value, const int64_t origin[3], const material_table *materials,
                         voxel_fill *fill, failure *why);

// As a world file spells them, in order, and then NULL.
extern const char *const sample_type_names[];
extern const json_schema materials_schema, terrain_schema, voxel_fill_schema;
