// DIR/manifest.json: which world a data directory holds, and how far its traces go. It is written before each
// trace gets its name, so a trace that it does not know has come from somewhere else.
#pragma once

#include "server/os/real_disk.h"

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
