// Numbers as short decimal text, without the cost of printf: a dump may have twenty million of them.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    NUMBER_TEXT_BYTES = 32
};

// Each writes no terminator, and returns the length.
size_t unsigned_to_text(uint64_t value, char *text);
size_t signed_to_text(int64_t value, char text[NUMBER_TEXT_BYTES]);
// The fewest digits that read back as `value`, which must be finite. A float also reads back through a
// double, as it does in JavaScript and Python.
size_t float_to_text(float value, char text[NUMBER_TEXT_BYTES]);
size_t double_to_text(double value, char text[NUMBER_TEXT_BYTES]);
