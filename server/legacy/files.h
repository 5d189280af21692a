// Traces of release 0.1.0 name their files by XXH3 alone, and its copies are module-HASH.so and
// terrain-HASH.raw. All that knows this is here. XXH3 only finds a file: what is then kept and trusted is the
// BLAKE2b of the bytes that were found.
#pragma once

#include "server/assets/recorded_file.h"

bool legacy_file_matches(const recorded_file *file, const file_image *image);
// From a copy of that release's, whose name it always gives, or from whichever file of the store matches.
bool legacy_file_read_copy(const recorded_file *file, const real_disk *folder, char name[DISK_NAME_BYTES],
                           file_image *image);
bool legacy_is_copy(const char *name);
// That release sealed nothing. Whether this user's server wrote the directory where it lies, rather than its
// being a copy.
bool legacy_directory_is_ours(const real_disk *folder);
// For a data directory in which no trace of that release has a game.
void legacy_drop_module_copies(const real_disk *folder);
