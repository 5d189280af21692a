// Finds game modules, loads them, and keeps copies of them beside traces.
//
// A module is read whole and loaded from memory, so the code that runs is the code that was hashed, and its
// file can be rebuilt under a running server. It stays loaded as long as the process. For one thread at a
// time.
#pragma once

#include "server/sim/settings.h"
#include "server/trace/disk.h"

#include <inttypes.h>

#define MODULE_COPY_NAME "module-%016" PRIx64 ".so"

enum {
    MODULE_MAX_BYTES = 1 << 30
};

// These four give `settings` their game's table, and do nothing when there is no game.

// For a world file at `world_path`. Makes the module's path absolute, and fills in its hash.
bool game_module_attach(world_settings *settings, const char *world_path, failure *why);
// For a trace, whose folder is `prefix`: the module with its hash, from that folder or from the recorded
// path.
bool game_module_attach_recorded(world_settings *settings, const char *prefix, failure *why);
// The module at `path` passes for the one that a trace names. This one refuses a trace without a game.
bool game_module_attach_instead(world_settings *settings, const char *path, failure *why);
// A new copy of the module that is attached, with its variables as they were at first. It unloads the copy
// that the last call made.
bool game_module_attach_afresh(world_settings *settings, failure *why);

// Makes a durable copy of the attached module in the folder `prefix`, unless a good one is there.
bool game_module_keep(const world_settings *settings, const char *prefix, failure *why);
// Removes the copies that none of the directory's traces names.
void game_module_drop_unused(const disk *store);
