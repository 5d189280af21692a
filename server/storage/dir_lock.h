// Keeps a data directory to one writer. The locks are the kernel's, so a killed holder leaves nothing to
// clean up.
#pragma once

#include "server/os/real_disk.h"

#define LOCK_FILE "lock"

// Zero holds nothing.
typedef struct {
    bool held;
    bool made_file;
    int file;
} dir_lock;

// `folder` must be pinned, and stay so while the lock is held. FAILURE_CONFLICT when another has it.
bool dir_lock_take(dir_lock *lock, const real_disk *folder, failure *why);
// With `leave_no_trace`, a lock file that was not there before is removed.
void dir_lock_release(dir_lock *lock, const real_disk *folder, bool leave_no_trace);
// Whether the directory has a lock file that nobody holds.
bool dir_lock_is_abandoned(const char *directory);
