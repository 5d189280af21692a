// One directory of files, as traces need it. server/os has the real one, and the tests have one that
// tears writes and fills up. Several threads may call it at once, each with its own files.
#pragma once

#include "common/base/failure.h"
#include "common/base/memory.h"

enum {
    DISK_NAME_BYTES = 256
};

typedef struct {
    char name[DISK_NAME_BYTES];
    uint64_t size;
    int64_t changed_unix_ms;
} disk_entry;

typedef ARRAY(disk_entry) disk_entry_array;

// Files are small numbers. Failures name the path and the cause.
typedef struct {
    void *context;
    const char *prefix; // put before a name, it gives the path that messages show
    // Appends the regular files, in any order.
    bool (*list)(void *context, disk_entry_array *entries, failure *why);
    // `create` makes the file empty and writable. A missing file is FAILURE_NOT_FOUND.
    bool (*open)(void *context, const char *name, bool create, int *file, failure *why);
    void (*close)(void *context, int file);
    // `got` is less than `size` only at the end of the file.
    bool (*read)(void *context, int file, uint64_t offset, void *to, size_t size, size_t *got, failure *why);
    // A failure may leave any part of the bytes behind.
    bool (*append)(void *context, int file, const void *data, size_t size, failure *why);
    bool (*truncate)(void *context, int file, uint64_t size, failure *why);
    // Makes the file's contents durable, but not its name.
    bool (*sync)(void *context, int file, failure *why);
    bool (*rename)(void *context, const char *from, const char *to, failure *why);
    bool (*remove)(void *context, const char *name, failure *why);
    // Makes every creation, renaming and removal so far durable.
    bool (*sync_names)(void *context, failure *why);
    // UINT64_MAX when it cannot be known.
    uint64_t (*free_bytes)(void *context);
} disk;
