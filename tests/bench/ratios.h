// How a tick's time changes with threads, distance, sleepers and size, and how large a world holds its rate.
#pragma once

#include "tests/bench/scene_run.h"

typedef enum {
    COMPARE_THREADS,
    COMPARE_SHIFT,
    COMPARE_SLEEPERS,
    COMPARE_SIZE,
    COMPARISON_COUNT
} comparison;

extern const char *const comparison_names[COMPARISON_COUNT];

// `chosen` has a bit for each comparison. Threads are compared on each of `scenes`, and the rest on drift.
// False when a world could not be made, or when threads changed a hash; speed is only reported.
bool report_ratios(uint32_t chosen, const bench_scene *scenes, size_t scene_count,
                   const bench_options *options, bool json);
// Of drift worlds on `options->threads`.
bool report_largest(const bench_options *options, bool json);
