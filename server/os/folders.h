// Makes and removes folders durably.
#pragma once

#include "server/os/real_disk.h"

enum {
    FOLDER_MODE_PUBLIC = 0755,
    FOLDER_MODE_PRIVATE = 0700,
};

// Makes the folder at `folder`'s path, and those above it, unless they exist. Then pins it.
bool folder_make(real_disk *folder, unsigned mode, failure *why);
// Pins `inner` to the folder `name` within `outer`, which must be pinned. With `create`, makes it if it is
// missing.
bool folder_enter(real_disk *inner, const real_disk *outer, const char *name, bool create, failure *why);
bool folder_has(const real_disk *folder, const char *name);
// These remove the files in the folder `name` within `outer`, which must be pinned, and then the folder
// itself. One that is missing is no failure.
bool folder_empty(const real_disk *outer, const char *name, failure *why);
bool folder_remove(const real_disk *outer, const char *name, failure *why);
