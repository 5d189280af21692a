// The quantised motions of recent rounds, which serve as every client's baselines, and this round's
// deltas from them. An entity has a track, its place in each round's frame, for as long as it moves.
#pragma once

#include "common/base/memory.h"
#include "protocol/snapshot/packet.h"

#include <stdatomic.h>

enum {
    PHASES_MAX = 4,
    NO_TRACK = 0,
    SHARED_LENGTH_BITS = 64 - BITS_AT_ONCE,
    SHARED_DELTA_BITS_MAX = BITS_AT_ONCE + 64,
};

// One cache line, with all that it takes to decide on a delta.
typedef struct {
    _Alignas(64) quantised_motion motion;
    uint32_t round; // the low bits; another round's while the track is free
    // Both stop at 255, which is past the oldest baseline.
    uint8_t unchanged_rounds;
    uint8_t unbroken_rounds; // how far back a baseline may lie
} framed_motion;

typedef struct {
    uint64_t tick;
    ARRAY(framed_motion) tracks;
} motion_frame;

// The deltas from baselines of one age, by track. Clients with alike round trips need the same ones, so the
// first to code one leaves it for the rest. Two threads may both code it; they then store the same words.
typedef struct {
    atomic_uint_least64_t *heads; // its first bits, above its length; 0 until it is coded
    atomic_uint_least64_t *tails; // the bits past BITS_AT_ONCE
    atomic_bool used;
} delta_table;

typedef struct {
    uint32_t frame_count;
    motion_frame frames[(BASELINE_AGE_MAX * PHASES_MAX) + 1];
    motion_frame *now, *before;
    uint32_t track_count;
    u32_array free_tracks;
    delta_table *deltas; // by age, from 1
    size_t delta_capacity;
} motion_history;

void history_init(motion_history *history, uint32_t phases);
void history_free(motion_history *history);
void history_begin_round(motion_history *history, uint64_t round, uint64_t tick);

// Only before the round's first delta.
uint32_t history_take_track(motion_history *history);
void history_release_track(motion_history *history, uint32_t track);

static inline const motion_frame *history_frame(const motion_history *history, uint64_t round) {
    return &history->frames[round % history->frame_count];
}

// `code` is a bit writer's buffer. A longer one than SHARED_DELTA_BITS_MAX is not kept.
void history_share_delta(const motion_history *history, uint32_t age, uint32_t track, const uint8_t *code,
                         unsigned bits);
