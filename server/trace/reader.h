// Reads one trace: its header, its keyframe, and then what happened, in order. It does not simulate.
#pragma once

#include "server/trace/disk.h"
#include "server/trace/format.h"

// Finds the files that a trace's settings name, such as a heightmap. Zero attaches nothing.
typedef struct {
    bool (*attach)(void *context, world_settings *settings, failure *why);
    void *context;
    bool other_game; // it attaches another module than the recorded one, so hashes may differ
} trace_assets;

typedef enum {
    ENTRY_END,
    ENTRY_TICK,   // commands for world_step
    ENTRY_CHANGE, // commands for world_apply
    // A change that was durable, but not yet applied, when the trace ended. It has no hash.
    ENTRY_OPEN_CHANGE,
    // The commands of a tick that began and never ended, as when it crashed. It comes just before the end.
    ENTRY_OPEN_TICK,
    ENTRY_CLOCK,
    ENTRY_KEYFRAME, // the next trace of a recording begins; a reader never gives this
} entry_type;

typedef struct {
    entry_type type;
    uint64_t tick;     // how many had run before it
    uint64_t offset;   // in the file
    command *commands; // these and their payloads last until the next call; the caller may change the ids
    size_t count;
    uint64_t hash;   // of the state after it
    uint64_t change; // its number, or 0 when it was never proposed
    int64_t unix_ms; // of a clock note
} trace_entry;

typedef struct {
    uint64_t tick;
    uint64_t records;        // since the keyframe, barriers aside
    uint64_t keyframe_bytes; // where the records begin; 0 until the keyframe has been passed
    uint64_t whole_bytes;    // where the last whole record ends
    uint64_t settled_bytes;  // the same, leaving out a tick that has no hash
    uint64_t torn_bytes;     // after the last whole record, once the end has been reached
    uint64_t last_event;     // the highest id among its notes so far
    bool closed, repaired;
} trace_progress;

typedef struct trace_reader trace_reader;

// Reads as far as the header.
trace_reader *trace_reader_open(const disk *store, const char *name, failure *why);
void trace_reader_close(trace_reader *reader);
const char *trace_reader_name(const trace_reader *reader);
const trace_header *trace_reader_header(const trace_reader *reader);
const world_settings *trace_reader_settings(const trace_reader *reader);
trace_progress trace_reader_progress(const trace_reader *reader);

// Whether it was made offline, as far as it has been read, so that another history may have been served.
bool trace_reader_is_offline(const trace_reader *reader);

// Restores the keyframe, and checks it against the header. Call it once at most, before any entry.
world *trace_reader_load(trace_reader *reader, const world_options *options, trace_assets assets,
                         failure *why);

// Entries end after this many records, where a checkpoint takes over. The rest is still checked.
void trace_reader_stop_after(trace_reader *reader, uint64_t records);
// The last `count` of the changes that are open at the end are passed over.
void trace_reader_leave_out(trace_reader *reader, uint64_t count);
// A torn tail is simply the end. Damage is FAILURE_DAMAGED, with the file and the offset.
bool trace_reader_next(trace_reader *reader, trace_entry *entry, failure *why);
// After damage among the records, goes on from the next place that can be trusted. Ticks are no longer
// counted rightly.
void trace_reader_skip_damage(trace_reader *reader);
// The next change, open or not, or ENTRY_END. Damage is the end too, unless `past_damage`.
bool trace_reader_next_change(trace_reader *reader, bool past_damage, trace_entry *entry, failure *why);
// After damage in the keyframe, goes on from where its records are thought to begin.
void trace_reader_skip_keyframe(trace_reader *reader, uint64_t keyframe_bytes);
