// Finds misspelt kinds in a world file's lag_compensation.
#pragma once

#include "server/config/world_file.h"

// A kind is known when the file, its game's module or `played` has it. Refuses an unknown one that is a slip
// away from a known one that is not listed. Any other may yet be spawned by an admin, and gets a warning in
// the log when `played` is NULL.
bool check_rewound_kinds(const world_file *file, const world *played, failure *why);
