// Keeps and finds the copies that let a trace be handed on.
#include "server/io/trace_files.h"

#include "common/terrain/heightmap.h"
#include "server/io/files.h"
#include "server/io/game_module.h"
#include "server/io/terrain_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TERRAIN_COPY_NAME "terrain-%016" PRIx64 ".raw"

static bool keep_terrain_file(const char *prefix, uint64_t hash, const uint8_t *bytes, size_t size,
                              failure *why) {
    char path[PATH_BYTES + DISK_NAME_BYTES];
    (void)snprintf(path, sizeof path, "%s" TERRAIN_COPY_NAME, prefix, hash);
    struct stat about;
    bool present = stat(path, &about) == 0 && (size_t)about.st_size == size;
    if (!present && !file_write_atomic(path, bytes, size, FILE_MODE_PUBLIC, why)) {
        return false;
    }
    (void)fprintf(stderr, "farfield: hand on the trace together with %s\n", path);
    return true;
}

static bool keep_terrain(const heightmap *map, const char *prefix, failure *why) {
    size_t samples = (size_t)map->columns * map->rows;
    return keep_terrain_file(prefix, map->hash, map->heights, 2 * samples, why) &&
           (!map->materials || keep_terrain_file(prefix, map->material_hash, map->materials, samples, why));
}

bool trace_files_is_copy(const char *name) {
    const char *dash = strchr(name, '-');
    uint64_t hash = dash ? strtoull(dash + 1, NULL, 16) : 0;
    char names[2][DISK_NAME_BYTES];
    (void)snprintf(names[0], sizeof names[0], MODULE_COPY_NAME, hash);
    (void)snprintf(names[1], sizeof names[1], TERRAIN_COPY_NAME, hash);
    return strcmp(name, names[0]) == 0 || strcmp(name, names[1]) == 0;
}

bool trace_files_keep(const world_settings *settings, const char *path, failure *why) {
    struct stat about;
    if (lstat(path, &about) != 0 || !S_ISREG(about.st_mode)) {
        return true;
    }
    const char *slash = strrchr(path, '/');
    char prefix[PATH_BYTES];
    (void)snprintf(prefix, sizeof prefix, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
    if (!game_module_keep(settings, prefix, why)) {
        return false;
    }
    if (settings->game.table) {
        (void)fprintf(stderr, "farfield: hand on the trace together with %s" MODULE_COPY_NAME "\n", prefix,
                      settings->game.module_hash);
    }
    return settings->ground.type != TERRAIN_HEIGHTMAP ||
           keep_terrain(settings->ground.map.samples, prefix, why);
}

static void name_copy(char path[HEIGHTMAP_PATH_BYTES], uint64_t hash) {
    if (path[0]) {
        (void)snprintf(path, HEIGHTMAP_PATH_BYTES, TERRAIN_COPY_NAME, hash);
    }
}

bool trace_files_attach_terrain(terrain_def *ground, const char *prefix, failure *why) {
    const char *folder = prefix[0] ? prefix : NULL;
    terrain_def copies = *ground;
    name_copy(copies.map.file, copies.map.hash);
    name_copy(copies.map.material_file, copies.map.material_hash);
    if (ground->type == TERRAIN_HEIGHTMAP && terrain_files_attach(&copies, folder, why)) {
        ground->map.samples = copies.map.samples;
        return true;
    }
    return terrain_files_attach(ground, folder, why);
}
