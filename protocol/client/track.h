// The recent states of one entity, and its state at any moment among or after them.
#pragma once

#include "common/base/memory.h"
#include "common/dynamics/body_def.h"

typedef struct {
    uint64_t tick;
    body_state state;
    uint32_t teleports; // two samples that differ in it are not joined
} track_sample;

// Oldest first. Zero is empty, and only track_add takes an empty one.
typedef ARRAY(track_sample) track;

// Replaces a sample of the same tick, and drops those that no moment from `shown_tick` on needs.
void track_add(track *samples, const track_sample *sample, uint64_t shown_tick);

typedef struct {
    double tick, tick_rate;
    double reach;     // the most ticks to go on past a sample
    bool accelerates; // as it did between the last two samples, rather than going straight
    const body_def *body;
} track_query;

// Gives `tick` of the sample that it went from.
track_sample track_at(const track *samples, const track_query *query);

// The short way from `from` to `to`.
far_quat rotation_between(far_quat from, far_quat to, float share);
