// Loads a world file from disk, for every command that takes one.
#pragma once

#include "server/config/world_file.h"

// Reads and parses `path`, and opens the files that it names. Free `file` with world_file_free.
bool load_world(const char *path, world_file *file, failure *why);
// The same for serving `directory`, whose copies stand in for files that are missing. A NULL `path` is the
// world file that the directory keeps. Free `text`, which gets the file's bytes, either way.
bool load_world_to_serve(const char *path, const char *directory, byte_writer *text, world_file *file,
                         failure *why);
