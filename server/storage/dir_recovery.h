// Recovers a data directory's world exactly, with the help of the program that wrote it if need be, or not at
// all.
#pragma once

#include "server/journal/recovery.h"
#include "server/os/real_disk.h"

// As recover_world, for a pinned and locked `folder`, which it leaves as it was. `recover_with` is the path
// of the program that is to close a crashed trace, or NULL for the one that the directory keeps.
bool recover_directory(const real_disk *folder, const char *recover_with, const world_settings *wanted,
                       const world_options *options, const game_recovery *game, world **sim,
                       recovery_report *report, failure *why);
