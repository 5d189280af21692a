// Saves what can be trusted of a trace into a new one.
#pragma once

#include "server/trace/replay.h"
#include "server/trace/writer.h"

typedef struct {
    // Adds the changes made between ticks after the damage, as proposals that apply at the end if they can.
    bool later_changes;
    replay_options playing;
} repair_options;

typedef struct {
    uint64_t tick; // the last that was kept
    uint64_t kept_bytes, torn_bytes;
    bool keyframe_rebuilt;
    bool damaged; // among the records, so that the new trace ends early
    failure damage;
    bool diverged; // before any damage, so that the new trace is a save
    failure divergence;
    failure unchecked;                          // why the trace could not be simulated, if it could not
    uint64_t later_changes, later_changes_kept; // readable changes past the divergence or the damage
} repair_report;

// Copies all that comes before the first damaged record. A damaged keyframe is made again from the trace
// before it, when `name` is one of a data directory's and that trace is there. Where a hash differs first,
// see salvage.h.
bool trace_repair(const disk *store, const char *name, const repair_options *options, trace_sink sink,
                  repair_report *report, failure *why);
