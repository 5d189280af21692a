// Attaches a heightmap's memory-mapped files to a terrain's definition.
#pragma once

#include "common/terrain/terrain_def.h"

// Call this on every definition before a world is made from it, whether it came from a world file or a
// trace. It does nothing for types that have no files.
//
// `folder` (NULL is the working directory) holds the world file or the trace. A relative path starts
// there, and a file that has left its absolute path is looked for there by name. A size and hashes that
// `def` has must match the files; those that it lacks are filled in, and its paths become absolute.
// Failures name a field under "terrain", and leave `def` alone.
//
// Mappings are shared and last as long as the process, so copies of `def` need no care, and attaching the
// same file again costs nothing. Any thread may call it.
bool terrain_files_attach(terrain_def *def, const char *folder, failure *why);
// The same, given the path of the world file or the trace itself.
bool terrain_files_attach_beside(terrain_def *def, const char *path, failure *why);

// Unmaps everything. No attached definition, and no terrain made from one, may be used afterwards.
void terrain_files_release_all(void);
