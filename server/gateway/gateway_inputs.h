// One client's inputs, held until their ticks. There is one place for each tick, so however many a client
// sends, one applies.
#pragma once

#include "protocol/channel/payload.h"

enum {
    INPUT_QUEUE_TICKS = 256
};

// Owns no memory. Zero is empty.
typedef struct {
    uint64_t ticks[INPUT_QUEUE_TICKS];
    player_input inputs[INPUT_QUEUE_TICKS];
    player_input latest; // stands in for one that is missing
    uint64_t latest_tick;
    uint32_t repeats;
    uint64_t applied, missed;
} input_queue;

// `done_tick` is the last tick that has run. Inputs for it and before are repeats, as a rule.
drop_reason input_queue_add(input_queue *queue, const input_run *run, uint64_t done_tick);
// NULL when the tick has no input, and the latest has been repeated `max_repeats` times.
const player_input *input_queue_take(input_queue *queue, uint64_t tick, uint32_t max_repeats);
// Starts fetching what that will read.
void input_queue_prefetch(const input_queue *queue, uint64_t tick);
