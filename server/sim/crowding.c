// Counts bodies that are placed inside each other.
#include "server/sim/crowding.h"

#include "common/base/memory.h"
#include "common/base/random.h"

// With this many counts to a body, two crowded cubes hardly ever share one.
enum {
    COUNTS_PER_BODY = 8
};

crowd_tally crowd_tally_for(size_t most_bodies) {
    size_t size = 1;
    while (size < COUNTS_PER_BODY * most_bodies) {
        size *= 2;
    }
    return (crowd_tally){memory_zeroed(size, 1), size - 1};
}

void crowd_tally_free(crowd_tally *tally) {
    memory_free(tally->counts);
}

bool body_can_crowd(const body_def *def) {
    return def->character || (def->motion == MOTION_DYNAMIC && def->layer && def->mask);
}

uint32_t crowd_tally_add(crowd_tally *tally, const entity_def *def) {
    if (!body_can_crowd(&def->body)) {
        return 0;
    }
    const far_position *at = &def->state.position;
    int shift = 31 - __builtin_clz((uint32_t)(shape_inner_radius(&def->body.form) * LATTICE_PER_METRE));
    uint64_t key = (uint64_t)shift;
    FOR_AXES (axis) {
        key = mix_in(mix_in(key, (uint64_t)at->chunk[axis]), (uint32_t)position_lattice(at, axis) >> shift);
    }
    uint8_t *count = &tally->counts[key & tally->mask];
    if (*count < UINT8_MAX) {
        ++*count;
    }
    return *count;
}

bool crowding_check(double overlapping, const char *field, failure *why) {
    return overlapping <= OVERLAPPING_BODIES_MAX ||
           refuse(why, FAILURE_TOO_LARGE, field,
                  "more than %d bodies would be inside each other; space them out", OVERLAPPING_BODIES_MAX);
}
