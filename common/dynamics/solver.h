// The contact solver. Its overview is at the top of solver.c.
#pragma once

#include "common/dynamics/bounces.h"
#include "common/dynamics/colouring.h"
#include "common/dynamics/load_paths.h"
#include "common/dynamics/solver_forces.h"

typedef struct {
    char bytes[64];
} cache_line;

// The caller fills `bodies`, `moves`, `extras` and `profiles`, and reads the first three afterwards. The rest
// is scratch. Zero is ready.
typedef struct {
    ARRAY(solver_body) bodies;
    ARRAY(solver_move) moves;
    ARRAY(solver_extra) extras;
    body_profile *profiles;    // borrowed
    solver_force_array forces; // the caller's too
    ARRAY(cache_line) constraints;
    contact_graph graph;
    load_paths loads;
    colouring plan;
    u32_array closing_lanes;
    bounces bouncing;
} solver;

void solver_free(solver *state);
// Makes room for `count` bodies, and pads them to a whole block with ones that do nothing.
void solver_resize(solver *state, size_t count);
// Advances the bodies by a tick, and leaves the new impulses and separations in the contacts.
void solver_run(solver *state, contact_array *contacts, bool any_bounce, const step_timing *timing,
                const kernel_set *kernels, workers *pool);
// Turns the bodies by their moves, which the caller may have changed since.
void solver_finish(solver *state, const step_timing *timing, const kernel_set *kernels, workers *pool);
