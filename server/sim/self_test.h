// A check, quick enough for every start, that this build computes what every other does.
#pragma once

#include "server/sim/world.h"

// Plays a few ticks of a small world on those kernels, and gives a digest of the results.
uint64_t self_test_digest(simd_choice simd);

// Refuses, with FAILURE_SYSTEM, when that is not the digest of this simulation revision.
bool self_test_passes(simd_choice simd, failure *why);
