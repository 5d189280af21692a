// When a server dies of a broken assertion or a fatal signal, gets the tick that was running on file and
// says how to run it again.
#pragma once

#include "server/io/data_dir.h"

// Call it before any thread starts.
void crash_report_install(void);
// `path` is the directory's, and must outlive the watch. NULL for `dir` ends it.
void crash_report_watch(data_dir *dir, const char *path);
// From the tick's thread, before each tick.
void crash_report_note(uint64_t ticks_done, const char *trace);
