// The operating system's files, behind the interface that traces use.
#pragma once

#include "server/io/files.h"
#include "server/trace/disk.h"

// It points into itself, so it must not be moved. It holds nothing that needs freeing.
typedef struct {
    disk store;
    char prefix[PATH_BYTES];
} real_disk;

// Touches nothing. `directory` need not exist yet, and may be empty for the working directory.
bool real_disk_init(real_disk *real, const char *directory, failure *why);
