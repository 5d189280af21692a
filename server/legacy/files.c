// Finds files by the hashes that release 0.1.0 recorded.
#include "server/legacy/files.h"

#include "common/terrain/heightmap.h"
#include "server/journal/recovery.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    BIRTH_MS = 250
};

static const char *name_copy(bool is_module, uint64_t hash, char name[DISK_NAME_BYTES]) {
    (void)snprintf(name, DISK_NAME_BYTES, "%s-%016" PRIx64 ".%s", is_module ? "module" : "terrain", hash,
                   is_module ? "so" : "raw");
    return name;
}

static bool is_copy_of(bool is_module, const char *name) {
    const char *dash = strchr(name, '-');
    char ours[DISK_NAME_BYTES];
    return dash && strcmp(name, name_copy(is_module, strtoull(dash + 1, NULL, 16), ours)) == 0;
}

bool legacy_is_copy(const char *name) {
    return is_copy_of(true, name) || is_copy_of(false, name);
}

bool legacy_file_matches(const recorded_file *file, const file_image *image) {
    if (file->kind == &module_kind) {
        return XXH3_64bits(image->data, image->size) == file->hash;
    }
    size_t sample_bytes = file->kind == &heightmap_kind ? 2 : 1;
    return image->size && image->size == (size_t)file->columns * file->rows * sample_bytes &&
           heightmap_file_hash(image->data, file->columns, file->rows, sample_bytes) == file->hash;
}

static bool read_if_matching(const recorded_file *file, const real_disk *folder, const char *name,
                             file_image *image) {
    if (file_image_read_in(image, folder, name, file->kind->max_bytes, NULL) &&
        legacy_file_matches(file, image)) {
        return true;
    }
    file_image_free(image);
    return false;
}

bool legacy_file_read_copy(const recorded_file *file, const real_disk *folder, char name[DISK_NAME_BYTES],
                           file_image *image) {
    bool found =
        read_if_matching(file, folder, name_copy(file->kind == &module_kind, file->hash, name), image);
    disk_entry_array files = {0};
    (void)(found || folder->store.list(folder->store.context, &files, NULL));
    for (size_t i = 0; !found && i < files.count; i++) {
        content_id id;
        found = content_name_parse(file->kind, files.items[i].name, &id) &&
                read_if_matching(file, folder, files.items[i].name, image);
    }
    ARRAY_FREE(files);
    return found;
}

// A server creates a trace just after it has read the clock for its header. The kernel sets a file's time of
// birth, and no archive can carry it, so a sender would have to foresee the moment of unpacking.
bool legacy_directory_is_ours(const real_disk *folder) {
    trace_reader *newest = open_newest_trace(&folder->store, NULL);
    int file = newest ? real_disk_open(folder, trace_reader_name(newest), O_PATH | O_NOFOLLOW, NULL) : -1;
    struct statx about;
    bool ours = file >= 0 && statx(file, "", AT_EMPTY_PATH, STATX_UID | STATX_BTIME, &about) == 0 &&
                (about.stx_mask & STATX_BTIME) && about.stx_uid == geteuid() &&
                llabs(about.stx_btime.tv_sec * 1000 + about.stx_btime.tv_nsec / 1000000 -
                      trace_reader_header(newest)->unix_ms) <= BIRTH_MS;
    if (file >= 0) {
        (void)close(file);
    }
    trace_reader_close(newest);
    return ours;
}

void legacy_drop_module_copies(const real_disk *folder) {
    const disk *store = &folder->store;
    disk_entry_array files = {0};
    (void)store->list(store->context, &files, NULL);
    for (size_t i = 0; i < files.count; i++) {
        if (is_copy_of(true, files.items[i].name)) {
            (void)store->remove(store->context, files.items[i].name, NULL);
        }
    }
    ARRAY_FREE(files);
}
