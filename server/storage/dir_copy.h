// Copies a world from one data directory to another, so that the target is never a mixture of the two.
//
//   dir_copy_begin    locks the target, and copies into a folder within it
//   ...               the caller checks or completes `stage`
//   dir_copy_install  moves what the target held into a folder of its own, and the copy into its place
//   dir_copy_end      unlocks, and removes what was not installed
#pragma once

#include "server/storage/dir_lock.h"

enum {
    REPLACED_NAME_BYTES = 64
};

// It points into itself, so it must not be moved.
typedef struct {
    real_disk target, stage;
    dir_lock lock;
    bool may_replace, made_target, installed;
    char replaced[REPLACED_NAME_BYTES]; // the folder within the target that has its old world; empty for none
} dir_copy;

// The source's server may be running. Without `may_replace`, the target must be missing or empty. Call
// dir_copy_end either way.
bool dir_copy_begin(dir_copy *copy, const real_disk *source, const char *target, bool may_replace,
                    failure *why);
// Secrets that the target has stay as they are.
bool dir_copy_install(dir_copy *copy, failure *why);
void dir_copy_end(dir_copy *copy);

// Refuses a directory in which an installation was interrupted.
bool dir_copy_check_settled(const real_disk *folder, failure *why);
