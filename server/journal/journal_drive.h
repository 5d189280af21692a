// How a journal is made and kept going. It has no thread or clock: its disk work is two functions, which
// a server calls on two threads and a test calls whenever it likes.
#pragma once

#include "server/journal/journal.h"
#include "server/journal/recovery.h"

#define JOURNAL_NEVER UINT64_MAX

typedef enum {
    LANE_TICK,     // journal_poll
    LANE_RECORDS,  // journal_work_records
    LANE_KEYFRAME, // journal_work_keyframe
} journal_lane;

// Zero suits a caller that runs every lane on one thread.
typedef struct {
    void *context;
    void (*lock)(void *context); // never held across a call to the disk
    void (*unlock)(void *context);
    void (*wake)(void *context, journal_lane lane); // it has work; called without the lock
} journal_threads;

// Writes the first keyframe before it returns. `report` is recover_world's; for a new world, put a random
// number in its lineage first. NULL when the disk fails.
// `store` must outlive the journal.
journal_writer *journal_start(const disk *store, const world *sim, const recovery_report *report,
                              const journal_settings *settings, journal_threads threads, journal_time now,
                              failure *why);

// Writes and syncs the records that are due, and installs a finished keyframe. Returns the time at which
// to call it again unless woken sooner. `hurry` makes everything due.
uint64_t journal_work_records(journal_writer *journal, uint64_t monotonic_ns, bool hurry);
// Compresses and writes a keyframe if one has been captured, and drops old traces.
void journal_work_keyframe(journal_writer *journal);

// Does the lanes' work itself, so they must have stopped. Applies the changes that are under way, saves,
// and frees the journal. False when the world could not be saved.
bool journal_finish(journal_writer *journal, world *sim, journal_time now, failure *why);
// Frees it and writes nothing, as a crash would.
void journal_abandon(journal_writer *journal);
