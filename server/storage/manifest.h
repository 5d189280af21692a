// DIR/manifest.json: which world a data directory holds, and how far its traces go. It is written before each
// trace gets its name, so a trace that it does not know has come from somewhere else.
#pragma once

#include "server/os/real_disk.h"

#include <pthread.h>
#include <stdatomic.h>

#define MANIFEST_FILE "manifest.json"

enum {
    MANIFEST_MAX_BYTES = 4096
};

// Zero is what a directory without the file has.
typedef struct {
    uint64_t lineage;
    uint64_t newest_trace;
    uint64_t contents_digest; // of the entities and voxels that the world was made with; 0 when unknown
    uint64_t restored_trace;  // the newest trace that the last restore put there; 0 for none
} manifest;

bool manifest_read(const real_disk *folder, manifest *found, failure *why);
bool manifest_write(const real_disk *folder, const manifest *stated, failure *why);
// Refuses a directory whose files are of two worlds, or of two copies of one, and names them.
bool manifest_check_traces(const manifest *stated, const disk *store, failure *why);

// A disk for the journal, which keeps the manifest up to date. Once anyone else has replaced the manifest, or
// written over the open trace, it makes nothing durable, and names and removes no trace. It points into
// itself, so it must not be moved.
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
