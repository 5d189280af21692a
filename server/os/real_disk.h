// A folder of the operating system's, behind the interface that traces use.
#pragma once

#include "server/os/files.h"
#include "server/trace/disk.h"

// It points into itself, so it must not be moved. It needs no freeing unless it is pinned.
typedef struct {
    disk store;
    char prefix[PATH_BYTES];
    int folder; // AT_FDCWD unless it is pinned
} real_disk;

// Touches nothing. `directory` need not exist yet, and may be empty for the working directory.
bool real_disk_init(real_disk *real, const char *directory, failure *why);

// From here on every name is looked up in the folder that is at the path now, even if that is moved and
// another takes its place. FAILURE_NOT_FOUND when there is none.
bool real_disk_pin(real_disk *real, failure *why);
void real_disk_unpin(real_disk *real);

// A descriptor that is closed on exec, or -1. A file that it creates is private.
int real_disk_open(const real_disk *real, const char *name, int flags, failure *why);
// As file_read and file_write_atomic.
bool real_disk_read(const real_disk *real, const char *name, size_t limit_bytes, byte_writer *contents,
                    failure *why);
bool real_disk_replace(const real_disk *real, const char *name, const void *data, size_t size, unsigned mode,
                       failure *why);
