// A file that a trace names and does not contain: a game's module, a heightmap or a material map.
#pragma once

#include "server/assets/content_store.h"
#include "server/sim/settings.h"

extern const content_kind module_kind, heightmap_kind, material_map_kind;

typedef struct {
    const content_kind *kind;
    content_id id;    // zero in a trace of release 0.1.0; see server/legacy/files.h
    const char *path; // where it was when the trace was made
    uint64_t hash;
    uint32_t columns, rows;
} recorded_file;

// These borrow the path.
recorded_file recorded_module(const game_def *game);
recorded_file recorded_heights(const heightmap_def *map);
recorded_file recorded_materials(const heightmap_def *map);

// Reads the copy in the trace's folder, or else the file at the recorded path, or else a file of the recorded
// name in the folder: the first that has the right bytes. Fills in an id that is missing.
bool recorded_file_read(recorded_file *file, const real_disk *folder, file_image *image, failure *why);

// What a data directory's newest trace says, for a world file that is about to resume it.
typedef struct {
    const real_disk *folder;
    const world_settings *settings;
} stored_world;
