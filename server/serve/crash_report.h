// When a server dies of a broken assertion or a fatal signal, gets the tick that was running on file and
// says how to run it again.
#pragma once

#include "server/storage/data_dir.h"

// Call it before any thread starts.
void crash_report_install(void);
// `path` is the directory's, and must outlive the watch. NULL for `dir` ends it.
void crash_report_watch(data_dir *dir, const char *path);
// Names the callback that was running, also without a directory. NULL ends it.
void crash_report_watch_game(const world *sim);
// All that a command needs which steps worlds on its own thread. Call it once.
void crash_report_watch_offline(void);
// Lets the calling thread report that it ran out of stack, until it ends.
void crash_report_reserve_stack(void);
// The same for a pool's threads, and lets a hang on one of them be named. Call it while the pool is idle.
void crash_report_cover_workers(workers *pool);
// Says that the abort which follows is for a tick that has taken this long.
void crash_report_note_hang(uint32_t seconds);
// From the tick's thread, before each tick.
void crash_report_note(uint64_t ticks_done, const char *trace);
