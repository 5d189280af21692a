// Immutable files in a folder, each named by its kind and the BLAKE2b of its bytes:
//
//   module-0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8.so
//
// So whatever shares a folder shares its files, and a name that is on disk has whole contents. `b2sum -l 256`
// gives the same digits.
#pragma once

#include "common/base/content_id.h"
#include "server/os/file_image.h"
#include "server/os/real_disk.h"

enum {
    CONTENT_ID_TEXT_BYTES = 2 * sizeof(content_id) + 1
};

typedef struct {
    const char *name, *extension; // "module" and ".so"
    unsigned mode;
    uint64_t max_bytes;
} content_kind;

typedef ARRAY(content_id) content_id_array;

content_id content_id_of(const void *data, size_t size);
// Both return their last argument.
const char *content_id_format(const content_id *id, char text[CONTENT_ID_TEXT_BYTES]);
const char *content_name(const content_kind *kind, const content_id *id, char name[DISK_NAME_BYTES]);
// False for a name that content_name does not make.
bool content_name_parse(const content_kind *kind, const char *name, content_id *id);

// Makes the bytes durable under their name. A good file that is there stays, and a damaged one is replaced.
// `id` must be content_id_of the bytes.
bool content_store_put(const real_disk *folder, const content_kind *kind, const content_id *id,
                       const void *data, size_t size, failure *why);
// FAILURE_NOT_FOUND when there is no such file, and FAILURE_DAMAGED when it holds other bytes.
bool content_store_get(const real_disk *folder, const content_kind *kind, const content_id *id,
                       file_image *image, failure *why);
// Removes the files of this one kind that are not in `kept`, and what interrupted puts of it have left. Only
// for whoever holds the folder's lock.
void content_store_drop_others(const real_disk *folder, const content_kind *kind, const content_id *kept,
                               size_t count);
