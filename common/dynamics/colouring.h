// Puts contacts in the order in which they are solved. They are coloured so that none of one colour share
// a dynamic body; lanes and threads can then take a colour in any order and get the same bits.
// For threads, the bodies are cut into pieces of equal work, and each colour is cut at the same places. A
// body then stays in one core's cache through all the passes, unless it touches another piece.
#pragma once

#include "common/base/workers.h"
#include "common/dynamics/kernels.h"

// All that the order depends on, of one contact.
typedef struct {
    uint32_t body_a, body_b;
    uint16_t group, points;
} contact_link;

// Zero is ready.
typedef struct {
    u32_array order; // of contacts
    ARRAY(contact_batch) batches;
    uint32_t pieces, colours, first_burdened_colour, first_fixed_colour;
    uint32_t first_bodies[WORKERS_MAX + 1]; // of each piece, and then the end
    u32_array first_batches;                // of each piece of each colour, and then the end
    size_t constraint_bytes;

    // What those were made from. They stand for as long as this stays the same.
    ARRAY(contact_link) links;
    const kernel_set *kernels;

    // Scratch.
    uint32_t checked_colour;
    ARRAY(uint8_t) stretch_pieces;
    u32_array stretch_work, colours_used, uncoloured, classes, class_ends;
} colouring;

typedef struct {
    const contact_array *contacts;
    const solver_body *bodies;
    size_t body_count;
    const kernel_set *kernels;
} colouring_job;

void colouring_free(colouring *plan);
void colouring_update(colouring *plan, const colouring_job *job, workers *pool);
