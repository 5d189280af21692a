// A private copy of a file's bytes, which nothing that is later done to the file can change.
//
// A large one lies in a nameless file under $TMPDIR or /var/tmp, so that the kernel can page it out and it
// may exceed memory. Where there is no room for that, it is in memory as a small one is.
#pragma once

#include "server/os/real_disk.h"

enum {
    FILE_IMAGE_PAGED_BYTES = 256 << 20
};

// Zero is empty.
typedef struct {
    uint8_t *data;
    size_t size;
} file_image;

// Zeroes, to be filled in. `path` is for the message.
bool file_image_create(file_image *image, uint64_t size, const char *path, failure *why);
// Of a regular file. FAILURE_NOT_FOUND when there is none, FAILURE_TOO_LARGE past `limit_bytes`.
bool file_image_read(file_image *image, const char *path, uint64_t limit_bytes, failure *why);
bool file_image_read_in(file_image *image, const real_disk *folder, const char *name, uint64_t limit_bytes,
                        failure *why);
void file_image_free(file_image *image);
