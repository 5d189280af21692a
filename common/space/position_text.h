// Exact conversion between split coordinates and absolute decimal text, an axis at a time.
// Only the edges of the program use these: files and the admin API.
#pragma once

#include "common/space/position.h"

// A sign, 19 digits, a point, 19 digits and the terminator.
enum {
    COORDINATE_TEXT_BYTES = 48
};

typedef enum {
    CONVERSION_EXACT,
    CONVERSION_ROUNDED, // to the nearest, with ties to even
    CONVERSION_OUT_OF_RANGE,
    CONVERSION_MALFORMED, // not a number, or not finite
} conversion;

// Reads [+-]digits[.digits][e[+-]digits], of any length, and adds `origin_metres` before the range
// is checked. `at` changes only on success.
conversion position_axis_from_text(const char *text, size_t length, int64_t origin_metres, int axis,
                                   far_position *at);

// The exact value, with no exponent and no trailing zeros: "31000", "-0.5".
void position_axis_to_text(const far_position *at, int axis, char text[COORDINATE_TEXT_BYTES]);
