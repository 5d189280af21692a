// A backup is a data directory: all the history that was kept, the files that it names, and the server's
// secrets. It ends with a keyframe, so no later release has to simulate anything to open it.
#pragma once

#include "server/storage/dir_copy.h"
#include "server/trace/reader.h"

typedef struct {
    uint64_t first_tick, tick;
    uint64_t traces, bytes;
    uint64_t entities, hash;            // of a backup that has been made
    char replaced[REPLACED_NAME_BYTES]; // after a restore; see dir_copy
} backup_summary;

// `source` must be pinned, and its server may be running. The play since its last keyframe is simulated with
// `assets`, on one thread so as to leave that server its processors, and every hash is checked.
bool backup_make(const real_disk *source, const char *path, trace_assets assets, backup_summary *summary,
                 failure *why);
// Checks the backup, which must be pinned and may be any data directory, and runs none of its code. Its
// modules become those of one of this user's data directories.
bool backup_restore(const real_disk *backup, const char *directory, bool trust_anywhere,
                    backup_summary *summary, failure *why);
