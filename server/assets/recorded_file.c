// Looks for a trace's file in each place where it may be.
#include "server/assets/recorded_file.h"

#include "server/legacy/files.h"

#define MAX_SAMPLES ((uint64_t)HEIGHTMAP_MAX_SIDE_SAMPLES * HEIGHTMAP_MAX_SIDE_SAMPLES)

const content_kind module_kind = {"module", ".so", FILE_MODE_PUBLIC, 1 << 30};
const content_kind heightmap_kind = {"heightmap", ".r16", FILE_MODE_PUBLIC, 2 * MAX_SAMPLES};
const content_kind material_map_kind = {"materials", ".r8", FILE_MODE_PUBLIC, MAX_SAMPLES};

recorded_file recorded_module(const game_def *game) {
    return (recorded_file){&module_kind, game->module_id, game->module, game->module_hash};
}

recorded_file recorded_heights(const heightmap_def *map) {
    return (recorded_file){&heightmap_kind, map->id, map->file, map->hash, map->columns, map->rows};
}

recorded_file recorded_materials(const heightmap_def *map) {
    return (recorded_file){&material_map_kind, map->material_id, map->material_file,
                           map->material_hash, map->columns,     map->rows};
}

// Frees `image` when it is another file.
static bool accept_image(recorded_file *file, file_image *image) {
    content_id found = content_id_of(image->data, image->size);
    if (content_id_is_set(&file->id) ? content_id_equal(&found, &file->id)
                                     : legacy_file_matches(file, image)) {
        file->id = found;
        return true;
    }
    file_image_free(image);
    return false;
}

bool recorded_file_read(recorded_file *file, const real_disk *folder, file_image *image, failure *why) {
    char copy[DISK_NAME_BYTES];
    failure cause = {FAILURE_NOT_FOUND};
    if (content_id_is_set(&file->id)) {
        content_name(file->kind, &file->id, copy);
        if (content_store_get(folder, file->kind, &file->id, image, &cause)) {
            return true;
        }
    } else if (legacy_file_read_copy(file, folder, copy, image)) {
        return accept_image(file, image);
    }
    const char *name = basename(file->path);
    bool is_there = file_image_read(image, file->path, file->kind->max_bytes, NULL);
    if (is_there && accept_image(file, image)) {
        return true;
    }
    bool is_beside = file_image_read_in(image, folder, name, file->kind->max_bytes, NULL);
    if (is_beside && accept_image(file, image)) {
        return true;
    }
    if (cause.code != FAILURE_NOT_FOUND) {
        return refuse(why, FAILURE_INVALID, NULL, "%s", cause.message);
    }
    if (is_there || is_beside) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "%.200s%.200s differs from the one that the trace names; put that one at %.200s%s",
                      is_there ? "" : folder->prefix, is_there ? file->path : name, folder->prefix, copy);
    }
    return refuse(why, FAILURE_NOT_FOUND, NULL,
                  "the %s file that the trace names is missing: it is at neither %.200s nor %.200s%s",
                  file->kind->name, file->path, folder->prefix, copy);
}
