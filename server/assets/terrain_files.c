// Finds a heightmap's files, and keeps one copy of each that the process has attached.
#include "server/assets/terrain_files.h"

#include "common/terrain/heightmap.h"
#include "server/assets/heightmap_file.h"
#include "server/assets/png_file.h"
#include "server/os/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// Of a file as it is exported: four 16-bit channels, and as much again for a PNG's own bytes.
#define SOURCE_MAX_BYTES (8 * heightmap_kind.max_bytes)

typedef struct {
    file_image heights, materials;
    content_id id, material_id;
    heightmap *map;
} attachment;

static pthread_mutex_t attachments_lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(attachment) attachments;

static void release(attachment *files) {
    file_image_free(&files->heights);
    file_image_free(&files->materials);
    heightmap_destroy(files->map);
}

static bool is_attachment_of(const attachment *known, const heightmap_def *def) {
    const heightmap *map = known->map;
    bool same_bytes = content_id_is_set(&def->id)
                          ? content_id_equal(&known->id, &def->id) &&
                                content_id_equal(&known->material_id, &def->material_id)
                          : map->hash == def->hash && map->material_hash == def->material_hash;
    return same_bytes && map->columns == def->columns && map->rows == def->rows &&
           map->big_endian == def->big_endian && map->rows_reversed == def->rows_reversed;
}

static bool find_attachment(const heightmap_def *def, attachment *found) {
    pthread_mutex_lock(&attachments_lock);
    size_t index = 0;
    while (index < attachments.count && !is_attachment_of(&attachments.items[index], def)) {
        index++;
    }
    bool known = index < attachments.count;
    if (known) {
        *found = attachments.items[index];
    }
    pthread_mutex_unlock(&attachments_lock);
    return known;
}

// Takes over `files`, which then stand for the shared ones.
static void share(heightmap_def *def, attachment *files) {
    def->id = files->id;
    def->material_id = files->material_id;
    attachment known;
    if (find_attachment(def, &known)) {
        release(files);
        *files = known;
        return;
    }
    files->map = heightmap_create(def, files->heights.data, files->materials.data);
    pthread_mutex_lock(&attachments_lock);
    ARRAY_PUSH(attachments, *files);
    pthread_mutex_unlock(&attachments_lock);
}

static bool read_recorded(recorded_file file, const real_disk *folder, file_image *image, content_id *id,
                          failure *why) {
    bool is_heights = file.kind == &heightmap_kind;
    bool found = recorded_file_read(&file, folder, image, why) &&
                 ((image->size && image->size == (size_t)file.columns * file.rows * (is_heights ? 2 : 1)) ||
                  refuse(why, FAILURE_INVALID, NULL, "%.300s does not have %u by %u samples", file.path,
                         file.columns, file.rows));
    *id = file.id;
    return found || refuse_within(why, is_heights ? "file" : "material_file");
}

bool terrain_files_attach_recorded(terrain_def *def, const real_disk *folder, failure *why) {
    if (def->type != TERRAIN_HEIGHTMAP) {
        return true;
    }
    heightmap_def map = def->map;
    attachment files = {0};
    if (!find_attachment(&map, &files)) {
        if (!read_recorded(recorded_heights(&map), folder, &files.heights, &files.id, why) ||
            (map.material_file[0] &&
             !read_recorded(recorded_materials(&map), folder, &files.materials, &files.material_id, why))) {
            release(&files);
            return refuse_within(why, "terrain");
        }
        share(&map, &files);
    }
    map.id = files.id;
    map.material_id = files.material_id;
    failure cause;
    if (!heightmap_attach(&map, files.map, &cause)) {
        return refuse(why, FAILURE_INVALID, "terrain.file", "%s", cause.message);
    }
    def->map = map;
    return true;
}

// A world file's terrain while its files are being read.
typedef struct {
    terrain_def def;
    attachment files;
    const char *world_path;
    const real_disk *directory;  // of the stored world, and
    const heightmap_def *stored; // its heightmap; or NULL
    bool materials_converted;
} loading;

// Replaces `path` with the absolute path of the file that it stands for. A file that has left its absolute
// path is looked for by name beside the world file.
static bool find_file(char path[HEIGHTMAP_PATH_BYTES], const char *world_path, failure *why) {
    char beside[PATH_BYTES + HEIGHTMAP_PATH_BYTES];
    char found[PATH_BYTES];
    bool absolute = path[0] == '/';
    char folder[PATH_BYTES];
    (void)path_split(world_path, folder);
    (void)snprintf(beside, sizeof beside, "%s%s", folder, absolute ? basename(path) : path);
    if (!realpath(absolute ? path : beside, found)) {
        int cause = errno;
        if (!absolute || !realpath(beside, found)) {
            errno = cause;
            return refuse_errno(why, "open", absolute ? path : beside);
        }
    }
    size_t length = strlen(found);
    if (length >= HEIGHTMAP_PATH_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, "", "the full path is over %d bytes", HEIGHTMAP_PATH_BYTES - 1);
    }
    memset(path, 0, HEIGHTMAP_PATH_BYTES);
    memcpy(path, found, length + 1);
    return true;
}

static bool read_source(char path[HEIGHTMAP_PATH_BYTES], const char *world_path, const char *field,
                        file_image *image, failure *why) {
    return (find_file(path, world_path, why) && file_image_read(image, path, SOURCE_MAX_BYTES, why) &&
            (image->size || refuse(why, FAILURE_INVALID, NULL, "%.300s is empty", path))) ||
           refuse_within(why, field);
}

// After `path` has failed to be read for the reason in `why`, which stands unless the file is only missing.
static bool read_stored_instead(const loading *job, recorded_file file, char path[HEIGHTMAP_PATH_BYTES],
                                file_image *image, content_id *id, failure *why) {
    failure cause;
    if (why->code != FAILURE_NOT_FOUND) {
        return false;
    }
    if (!read_recorded(file, job->directory, image, id, &cause)) {
        return refuse(why, why->code, why->field, "%.250s; and %s", why->message, cause.message);
    }
    log_warning("%s is missing, so the copy that is stored in %s is used", path, job->directory->prefix);
    memcpy(path, file.path, HEIGHTMAP_PATH_BYTES);
    return true;
}

static bool load_heights(loading *job, failure *why) {
    heightmap_def *map = &job->def.map;
    attachment *files = &job->files;
    if (read_source(map->file, job->world_path, "file", &files->heights, why)) {
        // A stored world has been played on, so its ground is as it was meant to be.
        if (!heightmap_file_decode(map, &files->heights, !job->stored, why)) {
            return false;
        }
        files->id = content_id_of(files->heights.data, files->heights.size);
        return true;
    }
    const heightmap_def *stored = job->stored;
    if (!stored ||
        !read_stored_instead(job, recorded_heights(stored), map->file, &files->heights, &files->id, why)) {
        return false;
    }
    bool was_png = stored->source.converted && stored->source.sample == SAMPLE_U16;
    if ((map->columns && map->columns != stored->columns) || (map->rows && map->rows != stored->rows) ||
        (!was_png && map->source.sample != stored->source.sample)) {
        return refuse(why, FAILURE_CONFLICT, "",
                      "changing \"columns\", \"rows\" or \"sample\" would move the ground under the stored "
                      "world; put them back, or use a new data directory");
    }
    map->columns = stored->columns;
    map->rows = stored->rows;
    bool states_height_scale = map->source.states_height_scale;
    map->source = stored->source;
    map->source.states_height_scale = states_height_scale;
    return true;
}

static bool load_materials(loading *job, failure *why) {
    heightmap_def *map = &job->def.map;
    attachment *files = &job->files;
    if (!map->material_file[0]) {
        return true;
    }
    if (!read_source(map->material_file, job->world_path, "material_file", &files->materials, why)) {
        if (!job->stored || !job->stored->material_file[0]) {
            return false;
        }
        // The size is that of the heights, which may have changed.
        recorded_file file = recorded_materials(job->stored);
        file.columns = map->columns;
        file.rows = map->rows;
        return read_stored_instead(job, file, map->material_file, &files->materials, &files->material_id,
                                   why);
    }
    job->materials_converted = png_file_is_one(&files->materials);
    if (!material_file_decode(map, &files->materials, why)) {
        return false;
    }
    files->material_id = content_id_of(files->materials.data, files->materials.size);
    return true;
}

static bool check_is_stored(const loading *job, failure *why) {
    const heightmap_def *map = &job->def.map;
    bool heights_differ = job->stored && map->hash != job->stored->hash;
    bool materials_differ = job->stored && map->material_hash && job->stored->material_hash &&
                            map->material_hash != job->stored->material_hash;
    return !(heights_differ || materials_differ) ||
           refuse(why, FAILURE_CONFLICT, heights_differ ? "file" : "material_file",
                  "%.300s has changed, which would move the ground under the stored world; put it back, or "
                  "use a new data directory",
                  heights_differ ? map->file : map->material_file);
}

static bool add_extension(char path[HEIGHTMAP_PATH_BYTES], const content_kind *kind, failure *why) {
    size_t length = strlen(path);
    return (size_t)snprintf(path + length, HEIGHTMAP_PATH_BYTES - length, "%s", kind->extension) <
               HEIGHTMAP_PATH_BYTES - length ||
           refuse(why, FAILURE_TOO_LARGE, "", "the full path is over %d bytes", HEIGHTMAP_PATH_BYTES - 5);
}

static bool load(loading *job, failure *why) {
    heightmap_def *map = &job->def.map;
    if (!load_heights(job, why) || !load_materials(job, why) || !heightmap_place_samples(&job->def, why)) {
        release(&job->files);
        return false;
    }
    share(map, &job->files);
    bool needs_extension =
        map->source.converted && !(job->stored && strcmp(map->file, job->stored->file) == 0);
    return heightmap_attach(map, job->files.map, why) && check_is_stored(job, why) &&
           (!needs_extension || add_extension(map->file, &heightmap_kind, why)) &&
           (!job->materials_converted || add_extension(map->material_file, &material_map_kind, why));
}

bool terrain_files_attach(terrain_def *def, const char *world_path, const stored_world *stored,
                          failure *why) {
    if (def->type != TERRAIN_HEIGHTMAP) {
        return true;
    }
    loading job = {*def, .world_path = world_path};
    if (stored && stored->settings->ground.type == TERRAIN_HEIGHTMAP) {
        job.directory = stored->folder;
        job.stored = &stored->settings->ground.map;
    }
    failure cause;
    if (load(&job, &cause)) {
        *def = job.def;
        return true;
    }
    bool has_copy = job.stored && content_id_is_set(&job.stored->id) && cause.code != FAILURE_NOT_FOUND &&
                    strstr(cause.field, "file");
    (void)refuse(why, cause.code, cause.field, "%s%s", cause.message,
                 has_copy ? ". If you move the file away, the data directory's own copy is used" : "");
    return refuse_within(why, "terrain");
}

void terrain_files_release_all(void) {
    pthread_mutex_lock(&attachments_lock);
    for (size_t i = 0; i < attachments.count; i++) {
        release(&attachments.items[i]);
    }
    ARRAY_FREE(attachments);
    pthread_mutex_unlock(&attachments_lock);
}
