// The floating-point environment that results depend on: round to nearest, with subnormals kept.
#pragma once

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

_Static_assert(FLT_EVAL_METHOD == 0, "floats must be evaluated as floats");

// Puts the calling thread in that environment. A loaded library may have changed it.
void float_mode_reset(void);

// For a library that borrows its caller's thread: resets it, and returns what float_mode_restore needs.
uint64_t float_mode_borrow(void);
void float_mode_restore(uint64_t mode);

// Finds out by arithmetic whether the calling thread is in it.
bool float_mode_is_standard(void);
