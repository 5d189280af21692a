// The files that a trace names and does not contain: a game's module and a heightmap. Copies are kept beside
// it under the names of their hashes, so traces in one folder share them and none is ever overwritten.
#pragma once

#include "server/sim/settings.h"

// Copies those of `settings`, which must be attached, to the folder of the trace at `path`, and says so on
// standard error. It does nothing when `path` is not a regular file.
bool trace_files_keep(const world_settings *settings, const char *path, failure *why);
// Whether it is the name of such a copy.
bool trace_files_is_copy(const char *name);
// terrain_files_attach for a trace whose folder is `prefix`, which tries the copies first.
bool trace_files_attach_terrain(terrain_def *ground, const char *prefix, failure *why);
