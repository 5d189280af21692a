// One trace, or all the traces of a data directory, read as one run. It does not simulate.
#pragma once

#include "server/trace/reader.h"

// Appends the directory's traces, oldest first.
bool list_traces(const disk *store, disk_entry_array *traces, failure *why);
// 0 for a trace that was made offline, which may begin any directory, and for one whose header cannot be
// read.
uint64_t trace_lineage(const disk *store, const char *name);
// The number of the newest, or 0 when there is none or the directory cannot be listed.
bool newest_trace_sequence(const disk *store, uint64_t *sequence, failure *why);

// The wall clock at the first of their keyframes that tells it, or 0.
int64_t oldest_keyframe_time(const disk *store);

typedef struct {
    const disk *store;
    const char *name; // of one trace, or NULL for the whole directory
} trace_source;

typedef struct recording recording;

// Begins at the last keyframe that is not after tick `from`, or else at the first. `from` 0 always
// begins at the first. The directory's server may be running.
recording *recording_open(trace_source source, uint64_t from, failure *why);
void recording_close(recording *run);

// Each trace opens with ENTRY_KEYFRAME, and what two traces both hold is given once. ENTRY_OPEN_TICK
// comes only from the last.
bool recording_next(recording *run, trace_entry *entry, failure *why);
// The trace that gave the last entry, or else the first.
trace_reader *recording_reader(recording *run);
// How the trace before that one ended.
trace_progress recording_previous_progress(const recording *run);

// Ticks are taken to come at the tick rate after the last entry that told the time. 0 when there is none.
int64_t note_time_at(const trace_entry *note, uint64_t tick, uint32_t tick_rate);
// The tick that the world was at when the wall clock showed `unix_ms`. It reads from the keyframe before.
bool recording_tick_at(trace_source source, int64_t unix_ms, uint64_t *tick, failure *why);
// The wall clock at the first keyframe and after the last tick. Refuses what was not recorded live.
bool recording_time_span(trace_source source, int64_t *first_ms, int64_t *last_ms, failure *why);
