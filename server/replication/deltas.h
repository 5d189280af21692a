// Codes the delta of one track, for every client whose baseline has the same age.
#pragma once

#include "server/replication/tracker.h"

static inline const motion_frame *baseline_frame_of(const entity_tracker *tracker, uint32_t age) {
    return history_frame(&tracker->history, tracker->round - (uint64_t)age * tracker->phases);
}

// Whether what is on the track now is the entity that was on it that long ago, and has changed since.
static inline bool delta_is_news(const entity_tracker *tracker, uint32_t track, uint32_t age) {
    const framed_motion *now = &tracker->history.now->tracks.items[track];
    uint32_t rounds = age * tracker->phases;
    return now->round == (uint32_t)tracker->round && now->unbroken_rounds >= rounds &&
           now->unchanged_rounds < rounds;
}

// `writer` is empty. False when it takes a whole state instead.
bool delta_code(const entity_tracker *tracker, uint32_t track, uint32_t age, bit_writer *writer);

// `demand` is, by age, about how many deltas this round's clients will ask for. For the ages that many want,
// it codes every track in order, which is several times cheaper than fetching each when first asked.
void deltas_code_ahead(const entity_tracker *tracker, const uint32_t demand[BASELINE_AGE_MAX + 1],
                       workers *pool);
