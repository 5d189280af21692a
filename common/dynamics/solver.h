// The contact solver. Contacts are coloured so that none of one colour share a dynamic body; lanes
// and threads can then take a colour in any order and get the same bits.
#pragma once

#include "common/base/workers.h"
#include "common/dynamics/kernels.h"

typedef struct {
    char bytes[64];
} cache_line;

// The caller fills `bodies`, `moves` and `extras` and reads them afterwards. The rest is scratch. Zero is
// ready.
typedef struct {
    ARRAY(solver_body) bodies;
    ARRAY(solver_move) moves;
    ARRAY(solver_extra) extras;
    ARRAY(contact_batch) batches;
    ARRAY(cache_line) constraints;
    ARRAY(uint8_t) strain_hops, groups;
    uint32_t first_strained_colour, first_fixed_colour;
    u32_array colours_used, uncoloured, classes, class_starts, order, colour_ends;
} solver;

void solver_free(solver *state);
// Makes room for `count` bodies, and pads them to a whole block with ones that do nothing.
void solver_resize(solver *state, size_t count);
// Advances the bodies by a tick, and leaves the new impulses and separations in the contacts.
void solver_run(solver *state, contact_array *contacts, bool any_bounce, const step_timing *timing,
                const kernel_set *kernels, workers *pool);
