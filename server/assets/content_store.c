// A file is written under a name of its own, synced, and then renamed.
#include "server/assets/content_store.h"

#include "common/base/ensure.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    COMPARE_BYTES = 1 << 16
};

content_id content_id_of(const void *data, size_t size) {
    content_id id;
    ENSURE(sodium_init() >= 0 && crypto_generichash(id.bytes, sizeof id.bytes, data, size, NULL, 0) == 0);
    return id;
}

const char *content_id_format(const content_id *id, char text[CONTENT_ID_TEXT_BYTES]) {
    return sodium_bin2hex(text, CONTENT_ID_TEXT_BYTES, id->bytes, sizeof id->bytes);
}

const char *content_name(const content_kind *kind, const content_id *id, char name[DISK_NAME_BYTES]) {
    char digits[CONTENT_ID_TEXT_BYTES];
    (void)snprintf(name, DISK_NAME_BYTES, "%s-%s%s", kind->name, content_id_format(id, digits),
                   kind->extension);
    return name;
}

// What follows the name of a file of this kind, or NULL when `name` does not begin with one.
static const char *after_content_name(const content_kind *kind, const char *name, content_id *id) {
    size_t skipped = strlen(kind->name) + 1;
    size_t digits = CONTENT_ID_TEXT_BYTES - 1;
    if (strlen(name) < skipped + digits ||
        sodium_hex2bin(id->bytes, sizeof id->bytes, name + skipped, digits, NULL, NULL, NULL) != 0) {
        return NULL;
    }
    char ours[DISK_NAME_BYTES];
    size_t length = strlen(content_name(kind, id, ours));
    return strncmp(name, ours, length) == 0 ? name + length : NULL;
}

bool content_name_parse(const content_kind *kind, const char *name, content_id *id) {
    const char *rest = after_content_name(kind, name, id);
    return rest && !rest[0];
}

static bool holds_bytes(const disk *store, int file, const uint8_t *data, size_t size) {
    uint8_t piece[COMPARE_BYTES];
    size_t got = 0;
    for (size_t done = 0; store->read(store->context, file, done, piece, sizeof piece, &got, NULL);
         done += got) {
        if (got == 0) {
            return done == size;
        }
        if (got > size - done || memcmp(piece, data + done, got) != 0) {
            break;
        }
    }
    return false;
}

// Whoever copied it there may not have synced it, or kept its mode. A link to a file elsewhere will not do.
static bool adopt(const real_disk *folder, const char *name, unsigned mode, const void *data, size_t size) {
    const disk *store = &folder->store;
    int file = real_disk_open(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, NULL);
    if (file < 0) {
        return false;
    }
    struct stat about;
    bool good = holds_bytes(store, file, data, size) && fstat(file, &about) == 0 &&
                store->sync(store->context, file, NULL);
    if (good && (about.st_mode & ALLPERMS) != mode) {
        (void)fchmod(file, mode);
    }
    store->close(store->context, file);
    return good;
}

bool content_store_put(const real_disk *folder, const content_kind *kind, const content_id *id,
                       const void *data, size_t size, failure *why) {
    const disk *store = &folder->store;
    char name[DISK_NAME_BYTES];
    failure cause;
    content_name(kind, id, name);
    if (adopt(folder, name, kind->mode, data, size)
            ? store->sync_names(store->context, &cause)
            : real_disk_replace(folder, name, data, size, kind->mode, &cause)) {
        return true;
    }
    return refuse(why, FAILURE_SYSTEM, NULL, "cannot keep a copy of the %s: %s", kind->name, cause.message);
}

bool content_store_get(const real_disk *folder, const content_kind *kind, const content_id *id,
                       file_image *image, failure *why) {
    char name[DISK_NAME_BYTES];
    if (!file_image_read_in(image, folder, content_name(kind, id, name), kind->max_bytes, why)) {
        return false;
    }
    content_id found = content_id_of(image->data, image->size);
    if (content_id_equal(&found, id)) {
        return true;
    }
    file_image_free(image);
    return refuse(why, FAILURE_DAMAGED, NULL, "%.300s%s is damaged: its contents do not match its name",
                  folder->prefix, name);
}

static bool is_unwanted(const content_kind *kind, const char *name, const content_id *kept, size_t count) {
    content_id id;
    const char *rest = after_content_name(kind, name, &id);
    if (!rest || rest[0]) {
        return rest && rest[0] == '.' && strcmp(strrchr(rest, '.'), PARTIAL_SUFFIX) == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (content_id_equal(&kept[i], &id)) {
            return false;
        }
    }
    return true;
}

void content_store_drop_others(const real_disk *folder, const content_kind *kind, const content_id *kept,
                               size_t count) {
    const disk *store = &folder->store;
    disk_entry_array files = {0};
    bool listed = store->list(store->context, &files, NULL);
    for (size_t i = 0; listed && i < files.count; i++) {
        if (is_unwanted(kind, files.items[i].name, kept, count)) {
            (void)store->remove(store->context, files.items[i].name, NULL);
        }
    }
    ARRAY_FREE(files);
}
