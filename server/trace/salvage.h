// Saves the world of a trace that this program cannot reproduce: the last state whose hash matched, with the
// admin changes that were made after it.
#pragma once

#include "server/trace/repair.h"

// Simulates the trace up to its end or its first damage. When a hash differs, it sets `report->diverged` and
// writes a save that can take the trace's place. Otherwise it writes nothing, and `report->unchecked` says
// why if the trace could not be simulated.
bool trace_salvage(const disk *store, const char *name, const repair_options *options, trace_sink sink,
                   repair_report *report, failure *why);
