// A frame lasts until its last holder lets go of it, or a later snapshot takes its place.
#include "protocol/snapshot/baselines.h"

#include "common/base/ensure.h"

static void free_frame(baseline_frame *frame) {
    ARRAY_FREE(frame->motions);
    ARRAY_FREE(frame->index_of_handle);
}

void baselines_free(baseline_store *store) {
    for (size_t i = 0; i < BASELINE_FRAMES; i++) {
        free_frame(&store->frames[i]);
    }
    for (size_t i = 0; i < store->spare_count; i++) {
        free_frame(&store->spares[i]);
    }
    free_frame(&store->fresh);
}

void baselines_retire(baseline_store *store, baseline_frame *frame) {
    if (frame->motions.capacity && store->spare_count < BASELINE_FRAMES) {
        store->spares[store->spare_count++] = *frame;
    } else {
        free_frame(frame);
    }
    *frame = (baseline_frame){0};
}

baseline_frame *baselines_draft(baseline_store *store, uint64_t number) {
    if (number == store->newest) {
        return &store->frames[number % BASELINE_FRAMES];
    }
    if (!store->fresh.motions.capacity && store->spare_count) {
        free_frame(&store->fresh);
        store->fresh = store->spares[--store->spare_count];
    }
    store->fresh.motions.count = 0;
    ARRAY_RESERVE(store->fresh.motions, store->frames[store->newest % BASELINE_FRAMES].motions.count);
    return &store->fresh;
}

baseline_frame *baselines_accept(baseline_store *store, uint64_t number, uint64_t tick, size_t handle_limit) {
    ENSURE(number > 0 && number >= store->newest);
    baseline_frame *frame = &store->frames[number % BASELINE_FRAMES];
    if (number != store->newest) {
        baseline_frame *before = &store->frames[store->newest % BASELINE_FRAMES];
        if (!before->holders) {
            baselines_retire(store, before);
        }
        baselines_retire(store, frame);
        *frame = store->fresh;
        store->fresh = (baseline_frame){0};
        store->newest = frame->number = number;
        frame->tick = tick;
        frame->holders = 0;
    }
    // Each holder has a motion of its own in the frame.
    ENSURE(frame->number == number && frame->tick == tick && frame->holders <= frame->motions.count);
    ARRAY_RESERVE(frame->index_of_handle, handle_limit);
    return frame;
}
