// World files: the settings, and what a new world starts with. It is handed bytes, and opens no file.
#pragma once

#include "server/config/server_settings.h"
#include "server/json/json_schema.h"
#include "server/sim/world.h"

enum {
    WORLD_FILE_MAX_BYTES = 256 << 20,
    WORLD_FILE_MAX_VALUES = 8 << 20,
    WORLD_FILE_MAX_VOXELS = 1 << 30, // in all its boxes
    WORLD_FILE_BATCH_COMMANDS = 1024,
};

// An entity, repeated along each axis. X varies fastest, then Y, then Z.
typedef struct {
    entity_def def;
    uint32_t count[3];
    double spacing[3];
} world_entry;

// An entity that may have a "grid". `origin` is added; NULL is zero.
bool json_read_world_entry(const json *value, const int64_t origin[3], world_entry *entry, failure *why);
extern const json_schema world_entry_schema;
size_t world_entry_copies(const world_entry *entry);
// False past the edge of the world, which no entry that has been read reaches.
bool world_entry_position(const world_entry *entry, size_t copy, far_position *at);

typedef struct {
    world_settings settings; // checked; every position here already includes the origin
    server_settings server;
    ARRAY(voxel_fill) voxels;
    ARRAY(world_entry) entries;
    size_t entity_count; // with grids expanded
    uint64_t
        contents_digest; // of "voxels" and "entities" as they are written, whatever their layout; never 0
} world_file;

// Messages begin with `name`, the line and the column. Leaves nothing to free when it fails.
bool world_file_parse(const void *data, size_t size, const char *name, world_file *file, failure *why);
void world_file_free(world_file *file);

// A JSON Schema of the format, from the tables that read it.
void json_put_world_schema(json_writer *out);

// Applies the voxels and then the entities to a new world, in batches, so that a grid of millions takes
// no memory of its own. Ids follow the order of the file. The result has a code when the voxels do not fit.
failure world_file_populate(const world_file *file, world *sim);
