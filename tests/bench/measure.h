// Runs one scene through Farfield and its peer, and says what that cost.
#pragma once

#include "tests/bench/scene_run.h"

typedef struct {
    const bench_scene *measured;
    const char *kernels;
    size_t bodies;
    uint32_t ticks;
    uint64_t hash;
    double mean_ms, worst_ms, phase_ms[PHASE_COUNT];
    double floor_ms[PHASE_COUNT]; // 0 where there is none
    double bytes_per_body;        // at the highest, between ticks, sleepers included
    uint64_t steady_allocations;  // in the second half of the run
    bool allocates;               // where it must not
    scene_verdict verdict;
    bool judged; // false for a run that was cut short
    // Both engines over the first `paired_ticks`, which is 0 when the peer was skipped.
    uint32_t paired_ticks;
    double paired_ms, peer_ms;
    scene_verdict peer_verdict;
} measurement;

bool measure_scene(const bench_scene *chosen, const bench_options *options, measurement *result,
                   failure *why);
