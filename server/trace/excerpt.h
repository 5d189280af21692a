// Makes new traces out of old ones.
#pragma once

#include "server/trace/replay.h"
#include "server/trace/writer.h"

// Writes the player's world as a keyframe, and then what it plays up to tick `to`. The hashes are the
// recorded ones, so a divergence, or a last tick that crashed, is kept. With no ticks it is a save.
bool trace_cut(replay *player, uint64_t to, trace_sink sink, failure *why);

typedef struct {
    uint64_t tick; // the last that was kept
    uint64_t kept_bytes, torn_bytes;
    bool damaged;
    failure damage;
    uint64_t later_changes, later_changes_kept; // readable changes past the damage
} repair_report;

// Copies all that comes before the first damage. With `later_changes`, adds the changes made between ticks
// after it, as proposals that apply at the end if they still can. Refuses a damaged keyframe.
bool trace_repair(const disk *store, const char *name, bool later_changes, trace_sink sink,
                  repair_report *report, failure *why);
