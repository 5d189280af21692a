// Keeps, in the content store of a trace's folder, every file that the trace names. So a folder of traces
// needs nothing from outside, and traces in one folder share their copies.
#pragma once

#include "server/assets/recorded_file.h"

// For the folder of a new trace at `path`: copies the files of `settings` there, and says so on standard
// error. Those that are not attached are read from `source`, and a module is never loaded for it; with all
// attached, `source` may be NULL. It does nothing when `path` is not a regular file.
bool trace_files_keep(const world_settings *settings, const real_disk *source, const char *path,
                      failure *why);

// For a locked data directory, before a trace names the attached `settings`: makes its files durable there,
// drops those that no trace in it names, and seals its modules as this user's.
bool trace_files_stock(const real_disk *directory, const world_settings *settings, failure *why);

// Whether it is the name of such a copy.
bool trace_files_is_copy(const char *name);
