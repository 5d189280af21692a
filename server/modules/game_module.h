// Finds game modules and loads them.
//
// A module is read whole and loaded from memory, so the code that runs is the code that was hashed, and its
// file can be rebuilt under a running server. It stays loaded as long as the process, and joins the user's
// list of those that they have run. For one thread at a time.
#pragma once

#include "server/assets/recorded_file.h"

#define TRUST_OPTION_NAME "--trust"

// These four give `settings` their game's table, and do nothing when there is no game.

// For a world file at `world_path`. Makes the module's path absolute, and fills in its hashes. `stored` may
// be NULL; its copy stands in for a missing module of the same name.
bool game_module_attach(world_settings *settings, const char *world_path, const stored_world *stored,
                        failure *why);
// For a trace in `folder`. Without `trust`, a module that module_trust.h does not vouch for is refused before
// any of it runs, with TRUST_OPTION_NAME as the field.
bool game_module_attach_recorded(world_settings *settings, const real_disk *folder, bool trust, failure *why);
// The module at `path` passes for the one that a trace names. This one refuses a trace without a game.
bool game_module_attach_instead(world_settings *settings, const char *path, failure *why);
// A new copy of the module that is attached, with its variables as they were at first. It unloads the copy
// that the last call made.
bool game_module_attach_afresh(world_settings *settings, failure *why);

// The bytes of the module that `game` names, borrowed; empty unless it has been loaded.
file_image game_module_image(const game_def *game);
