// The motions that a client keeps for later deltas. Those of one snapshot lie together in the order that
// they came, so decoding the next one reads memory straight through.
#pragma once

#include "common/base/memory.h"
#include "protocol/snapshot/motion.h"

enum {
    BASELINE_FRAMES = 32
};

// Which snapshots one entity has a motion in. Zero is none.
typedef struct {
    uint64_t newest;
    uint32_t ages; // bit i stands for snapshot `newest - i`
} held_baselines;

typedef struct {
    uint64_t number, tick;
    uint32_t holders;
    ARRAY(quantised_motion) motions;
    ARRAY(uint16_t) index_of_handle; // set only for its holders
} baseline_frame;

// Zero is empty.
typedef struct {
    baseline_frame frames[BASELINE_FRAMES]; // by number
    baseline_frame spare;                   // the arrays of the last one that nobody held any more
} baseline_store;

void baselines_free(baseline_store *store);
// Lets go of the entity's motions from before that snapshot.
void baselines_drop(baseline_store *store, held_baselines *held, uint64_t oldest_needed);
// Numbers never fall from one call to the next.
void baselines_keep(baseline_store *store, held_baselines *held, uint16_t handle, uint64_t number,
                    uint64_t tick, const quantised_motion *motion);

// NULL when it is not held.
static inline const quantised_motion *baselines_find(const baseline_store *store, const held_baselines *held,
                                                     uint16_t handle, uint64_t number, uint64_t *tick) {
    const baseline_frame *frame = &store->frames[number % BASELINE_FRAMES];
    uint64_t age = held->newest - number;
    if (age >= BASELINE_FRAMES || !(held->ages >> age & 1) || frame->number != number) {
        return NULL;
    }
    *tick = frame->tick;
    return &frame->motions.items[frame->index_of_handle.items[handle]];
}
