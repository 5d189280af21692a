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
    u32_array index_of_handle; // set only for its holders
} baseline_frame;

// Zero is empty.
typedef struct {
    baseline_frame frames[BASELINE_FRAMES]; // by number
    baseline_frame spares[BASELINE_FRAMES]; // the arrays of frames that nobody holds any more
    uint32_t spare_count;
    uint64_t newest;
    baseline_frame fresh; // takes the motions of a new snapshot until its first packet is known to be sound
} baseline_store;

void baselines_free(baseline_store *store);

// The frame that a packet's motions are written to, past its `count`. No baseline changes until they are
// kept.
baseline_frame *baselines_draft(baseline_store *store, uint64_t number);
// For a sound packet, whose handles are below `handle_limit`. Numbers never fall from one call to the next.
baseline_frame *baselines_accept(baseline_store *store, uint64_t number, uint64_t tick, size_t handle_limit);

// Gives up the arrays of a frame that has no holders.
void baselines_retire(baseline_store *store, baseline_frame *frame);

// Lets go of the entity's motions from before that snapshot. A frame stays while it is the newest.
static inline void baselines_drop(baseline_store *store, held_baselines *held, uint64_t oldest_needed) {
    while (held->ages) {
        unsigned age = 31 - (unsigned)__builtin_clz(held->ages);
        uint64_t number = held->newest - age;
        if (number >= oldest_needed) {
            return;
        }
        held->ages ^= (uint32_t)1 << age;
        baseline_frame *frame = &store->frames[number % BASELINE_FRAMES];
        if (frame->number == number && --frame->holders == 0 && number != store->newest) {
            baselines_retire(store, frame);
        }
    }
}

// Makes the next of an accepted frame's drafted motions the entity's.
static inline void baselines_keep(baseline_frame *frame, held_baselines *held, uint16_t handle) {
    uint64_t gap = frame->number - held->newest;
    uint32_t ages = gap < BASELINE_FRAMES ? held->ages << gap : 0;
    frame->holders += !(ages & 1);
    *held = (held_baselines){frame->number, ages | 1};
    frame->index_of_handle.items[handle] = (uint32_t)frame->motions.count++;
}

// NULL when nobody holds it.
static inline const baseline_frame *baselines_frame(const baseline_store *store, uint64_t number) {
    const baseline_frame *frame = &store->frames[number % BASELINE_FRAMES];
    return frame->number == number && frame->holders ? frame : NULL;
}

// NULL when the entity does not hold it.
static inline const quantised_motion *baselines_find(const baseline_frame *frame, const held_baselines *held,
                                                     uint16_t handle) {
    uint64_t age = held->newest - frame->number;
    return age < BASELINE_FRAMES && held->ages >> age & 1
               ? &frame->motions.items[frame->index_of_handle.items[handle]]
               : NULL;
}
