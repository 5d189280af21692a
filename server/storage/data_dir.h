// A server's data directory: its lock, its world, and the threads that write its journal.
//
//   data_dir_open    locks and recovers, and leaves nothing behind
//   ...              whatever else can refuse a start, such as binding ports
//   data_dir_start   creates the directory if need be, and writes a keyframe
//   data_dir_close   saves and unlocks
#pragma once

#include "server/journal/journal.h"
#include "server/journal/recovery.h"
#include "server/os/real_disk.h"

typedef struct data_dir data_dir;

typedef struct {
    const world_settings *settings; // with their terrain files and game attached
    world_options computing;
    replay_hooks hooks;
    event_backlog *unrecorded; // see game_recovery; it must last until data_dir_start
    const char *recover_with;  // see recover_directory
} data_dir_recovery;

// `*sim` gets the stored world under the settings, which the caller then owns, or NULL when the directory
// is missing or holds no trace: the caller then makes a new one. A directory that a running server holds is
// FAILURE_CONFLICT.
data_dir *data_dir_open(const char *path, const data_dir_recovery *how, world **sim, recovery_report *report,
                        failure *why);

// Of the world file's entities and voxels when the world was made; 0 when that is not known.
uint64_t data_dir_contents_digest(const data_dir *dir);

// The directory that was locked, wherever it is moved to. Every write to it goes through this.
const real_disk *data_dir_files(const data_dir *dir);

typedef struct {
    journal_settings journal;
    const byte_writer *world_text; // a server's world file, to keep along with this program; otherwise NULL
    uint64_t contents_digest;      // for a directory that has none
    void (*wake)(void *context);   // called on other threads when journal_poll has something to do
    void *context;
} data_dir_recording;

// Keeps a copy of its game module, and starts recording `sim`. NULL when the disk cannot take that. The
// journal belongs to `dir`.
journal_writer *data_dir_start(data_dir *dir, const world *sim, const data_dir_recording *how, failure *why);

// Call once nothing else uses the journal. Waits for the disk: applies the changes that are still
// under way, saves `sim`, and frees `dir`. False when the world could not be saved. Before a
// successful data_dir_start it only unlocks, and `sim` may be NULL.
bool data_dir_close(data_dir *dir, world *sim, failure *why);

// Makes a data directory that holds `sim`, and refuses one that already holds a world. Given the report with
// which `sim` was recovered from that directory, it adds a trace there instead. `after` may be NULL.
// The server that takes it up will make its event ids jump.
bool data_dir_create(const char *path, world *sim, const recovery_report *after, failure *why);

// For a handler of fatal signals and for ensure_set_reporter: gives the journal's thread up to two
// seconds to write what is queued, so that the tick that crashed is on file. Async-signal-safe.
void data_dir_flush_before_crash(data_dir *dir);

// The real clocks.
journal_time journal_time_now(void);
