// A frame lasts until its last holder lets go of it, or a later snapshot takes its place.
#include "protocol/snapshot/baselines.h"

static void free_frame(baseline_frame *frame) {
    ARRAY_FREE(frame->motions);
    ARRAY_FREE(frame->index_of_handle);
}

void baselines_free(baseline_store *store) {
    for (size_t i = 0; i < BASELINE_FRAMES; i++) {
        free_frame(&store->frames[i]);
    }
    free_frame(&store->spare);
}

void baselines_drop(baseline_store *store, held_baselines *held, uint64_t oldest_needed) {
    while (held->ages) {
        unsigned age = 31 - (unsigned)__builtin_clz(held->ages);
        uint64_t number = held->newest - age;
        if (number >= oldest_needed) {
            return;
        }
        held->ages ^= (uint32_t)1 << age;
        baseline_frame *frame = &store->frames[number % BASELINE_FRAMES];
        if (frame->number == number && --frame->holders == 0) {
            free_frame(&store->spare);
            store->spare = *frame;
            *frame = (baseline_frame){0};
        }
    }
}

void baselines_keep(baseline_store *store, held_baselines *held, uint16_t handle, uint64_t number,
                    uint64_t tick, const quantised_motion *motion) {
    baseline_frame *frame = &store->frames[number % BASELINE_FRAMES];
    if (frame->number != number) {
        if (!frame->motions.capacity) {
            *frame = store->spare;
            store->spare = (baseline_frame){0};
        }
        const baseline_frame *before = &store->frames[(number - 1) % BASELINE_FRAMES];
        ARRAY_RESERVE(frame->motions, before->motions.count);
        frame->number = number;
        frame->tick = tick;
        frame->holders = 0;
        frame->motions.count = 0;
    }
    uint64_t gap = number - held->newest;
    held->ages = gap < BASELINE_FRAMES ? held->ages << gap : 0;
    held->newest = number;
    if (!(held->ages & 1)) {
        held->ages |= 1;
        frame->holders++;
        ARRAY_RESERVE(frame->index_of_handle, handle + (size_t)1);
        frame->index_of_handle.items[handle] = (uint16_t)frame->motions.count;
        (void)ARRAY_ADD(frame->motions);
    }
    frame->motions.items[frame->index_of_handle.items[handle]] = *motion;
}
