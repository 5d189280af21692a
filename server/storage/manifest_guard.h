// A disk for the journal, which keeps the manifest up to date. Once anyone else has replaced the manifest, or
// written over the open trace, it makes nothing durable, and names and removes no trace.
#pragma once

#include "server/storage/manifest.h"

#include <pthread.h>
#include <stdatomic.h>

// It points into itself, so it must not be moved.
typedef struct {
    real_disk files;
    const real_disk *folder;
    pthread_mutex_t mutex;
    manifest stated;
    byte_writer text;     // as it is on disk
    int file;             // the manifest, kept open so that no other file can get its inode; or -1
    uint64_t named_trace; // the last that got its name
    atomic_bool overwritten;
} manifest_guard;

// Writes nothing yet. Borrows `folder`, which must be pinned.
void manifest_guard_open(manifest_guard *guard, const real_disk *folder, const manifest *stated);
// Takes a zeroed one.
void manifest_guard_close(manifest_guard *guard);
