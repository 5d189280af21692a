// Runs seeds, each in a process of its own, so that any failure, crash or hang can be traced to its seed.
#pragma once

#include "tests/simulator/tally.h"

#include <stdbool.h>

typedef struct {
    const char *program; // the simulator's path, for the command that reproduces a failure
    bool verbose;
    tally counts;
} seed_runner;

// Every tenth seed runs twice, with other bytes in fresh memory, and both runs must be the same.
bool run_seed(seed_runner *runner, uint64_t seed);
