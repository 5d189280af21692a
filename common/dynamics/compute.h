// How a step is computed and watched.
#pragma once

#include "common/base/workers.h"

// SIMD_BASELINE is SSE2 or NEON. SIMD_AUTO is AVX2 where the processor has it, or else the baseline.
typedef enum {
    SIMD_AUTO,
    SIMD_BASELINE,
    SIMD_SCALAR
} simd_choice;

typedef enum {
    PHASE_COMMANDS,
    PHASE_PAIRS,
    PHASE_CONTACTS,
    PHASE_SOLVE,
    PHASE_MOVE,
    PHASE_MEMBERSHIP,
    PHASE_SLEEP,
    PHASE_HASH,
    PHASE_COUNT,
} step_phase;

const char *step_phase_name(step_phase phase);

// How a world is computed. None of it affects a result. Zero is one thread and the best kernels.
typedef struct {
    workers *pool; // borrowed
    simd_choice simd;
    void (*phase_done)(void *context, step_phase phase); // lets whoever has a clock time the phases
    void *context;
    // Unless it is 0, new entities take slots at random, to show that slots affect nothing.
    uint64_t slot_seed;
} world_options;

static inline void report_phase(const world_options *options, step_phase phase) {
    if (options->phase_done) {
        options->phase_done(options->context, phase);
    }
}
