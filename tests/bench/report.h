// Prints measurements on standard output.
#pragma once

#include "tests/bench/measure.h"

// One column for each scene, then how each one met its conditions.
void report_table(const bench_options *options, const measurement *results, size_t count);
void report_json(const bench_options *options, const measurement *results, size_t count);
