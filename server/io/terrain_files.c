// Finds and maps heightmap files, and keeps one mapping for each that the process has attached.
#include "server/io/terrain_files.h"

#include "common/base/memory.h"
#include "common/terrain/heightmap.h"
#include "server/io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Zero is no file.
typedef struct {
    struct stat status;
    void *bytes;
} mapped_file;

typedef struct {
    mapped_file heights, materials;
    heightmap *map;
} attachment;

static pthread_mutex_t attachments_lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(attachment) attachments;

// Replaces `path` with the absolute path of the file that it stands for.
static bool find_file(char path[HEIGHTMAP_PATH_BYTES], const char *folder, failure *why) {
    char beside[PATH_BYTES];
    char found[PATH_BYTES];
    bool absolute = path[0] == '/';
    if (!path_join(beside, folder, absolute ? strrchr(path, '/') + 1 : path, why)) {
        return false;
    }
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

static bool map_descriptor(int descriptor, const char *path, mapped_file *file, failure *why) {
    if (fstat(descriptor, &file->status) != 0) {
        return refuse_errno(why, "examine", path);
    }
    if (!S_ISREG(file->status.st_mode) || file->status.st_size == 0) {
        return refuse(why, FAILURE_INVALID, "", "%.300s is %s", path,
                      S_ISREG(file->status.st_mode) ? "empty" : "not a regular file");
    }
    void *bytes = mmap(NULL, (size_t)file->status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED) {
        return refuse_errno(why, "map", path);
    }
    file->bytes = bytes;
    return true;
}

static bool map_file(char path[HEIGHTMAP_PATH_BYTES], const char *folder, const char *field,
                     mapped_file *file, failure *why) {
    if (!find_file(path, folder, why)) {
        return refuse_within(why, field);
    }
    // Not blocking, so that a pipe is refused rather than waited for.
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return refuse_errno(why, "open", path) || refuse_within(why, field);
    }
    bool mapped = map_descriptor(descriptor, path, file, why);
    (void)close(descriptor);
    return mapped || refuse_within(why, field);
}

static void unmap_file(const mapped_file *file) {
    if (file->bytes) {
        (void)munmap(file->bytes, (size_t)file->status.st_size);
    }
}

static void release(attachment *files) {
    unmap_file(&files->heights);
    unmap_file(&files->materials);
    heightmap_destroy(files->map);
}

static bool map_files(heightmap_def *def, const char *folder, attachment *files, failure *why) {
    if (!map_file(def->file, folder, "file", &files->heights, why) ||
        !heightmap_settle_size(def, (uint64_t)files->heights.status.st_size, why)) {
        return false;
    }
    if (!def->material_file[0]) {
        return true;
    }
    if (!map_file(def->material_file, folder, "material_file", &files->materials, why)) {
        return false;
    }
    uint64_t bytes = (uint64_t)files->materials.status.st_size;
    return bytes == (uint64_t)def->columns * def->rows ||
           refuse(why, FAILURE_INVALID, "material_file",
                  "%.300s has %" PRIu64 " bytes, but needs one for each of the %u by %u samples",
                  def->material_file, bytes, def->columns, def->rows);
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

// Takes over `files`.
static const heightmap *share_map(const heightmap_def *def, attachment *files) {
    for (size_t i = 0; i < attachments.count; i++) {
        const attachment *known = &attachments.items[i];
        if (same_file(&known->heights.status, &files->heights.status) &&
            same_file(&known->materials.status, &files->materials.status) &&
            known->map->columns == def->columns && known->map->big_endian == def->big_endian &&
            known->map->rows_reversed == def->rows_reversed) {
            release(files);
            return known->map;
        }
    }
    files->map = heightmap_create(def, files->heights.bytes, files->materials.bytes);
    ARRAY_PUSH(attachments, *files);
    return files->map;
}

bool terrain_files_attach(terrain_def *def, const char *folder, failure *why) {
    if (def->type != TERRAIN_HEIGHTMAP) {
        return true;
    }
    heightmap_def attached = def->map;
    attachment files = {0};
    if (!map_files(&attached, folder ? folder : ".", &files, why)) {
        release(&files);
        return refuse_within(why, "terrain");
    }
    pthread_mutex_lock(&attachments_lock);
    const heightmap *map = share_map(&attached, &files);
    pthread_mutex_unlock(&attachments_lock);
    if (!heightmap_attach(&attached, map, why)) {
        return refuse_within(why, "terrain");
    }
    def->map = attached;
    return true;
}

bool terrain_files_attach_beside(terrain_def *def, const char *path, failure *why) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_BYTES];
    (void)snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) + (slash == path) : 0, path);
    return terrain_files_attach(def, slash ? folder : NULL, why);
}

void terrain_files_release_all(void) {
    pthread_mutex_lock(&attachments_lock);
    for (size_t i = 0; i < attachments.count; i++) {
        release(&attachments.items[i]);
    }
    ARRAY_FREE(attachments);
    pthread_mutex_unlock(&attachments_lock);
}
