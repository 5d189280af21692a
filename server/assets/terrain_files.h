// Attaches a heightmap's samples to a terrain's definition.
//
// One of the two must be called on every definition before a world is made from it. They do nothing for types
// that have no files. Failures name a field under "terrain", and leave `def` alone.
//
// The samples are a private copy, so nothing that happens to the files afterwards matters. They are shared
// and last as long as the process, so copies of `def` need no care. Any thread may call these.
#pragma once

#include "server/assets/recorded_file.h"

// For a world file at `world_path`, where relative paths start. A size and a hash that `def` has must match
// the files, and what it lacks is filled in. Its paths become absolute, and that of a converted file gets the
// extension of raw samples as well, which makes the name that clients ask for.
//
// `stored` may be NULL. Its copy stands in for a file that is missing, and the files must match its own.
bool terrain_files_attach(terrain_def *def, const char *world_path, const stored_world *stored, failure *why);
// For a trace in `folder`. Attaching the same samples again costs nothing.
bool terrain_files_attach_recorded(terrain_def *def, const real_disk *folder, failure *why);

// Frees everything. No attached definition, and no terrain made from one, may be used afterwards.
void terrain_files_release_all(void);
