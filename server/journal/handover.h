// Takes over a world whose newest trace another program has played to its end.
#pragma once

#include "server/journal/recovery.h"

// What can be known of a directory's newest trace without simulating it.
typedef struct {
    recovery_report report; // as recovery would give it
    bool has_play;          // ticks or changes, which only simulation turns into a state
    uint64_t last_tick, last_hash;
    uint64_t last_event; // the id of the last that it has a note of, or else of the last before it
} trace_ending;

// False when there is no trace, or it cannot be read.
bool newest_trace_revision(const disk *store, uint32_t *revision);
bool read_trace_ending(const disk *store, trace_ending *ending, failure *why);

// As recover_world, from `closed`: a directory that the other program made of the trace that ends so. Refuses
// one that is not that trace's end.
bool recover_closed_world(const disk *closed, const trace_ending *ending, const world_settings *wanted,
                          const world_options *options, const game_recovery *game, world **sim,
                          recovery_report *report, failure *why);
