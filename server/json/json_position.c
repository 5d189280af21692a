// Reads positions and voxel coordinates out of JSON values, without losing a lattice step.
#include "server/json/json_fields.h"

#include "common/base/memory.h"
#include "common/space/position_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool text_to_coordinate(const char *text, int64_t origin_metres, int axis, far_position *at, failure *why) {
    switch (position_axis_from_text(text, strlen(text), origin_metres, axis, at)) {
    case CONVERSION_MALFORMED:
        return refuse(why, FAILURE_INVALID, NULL, "expected a finite decimal number, not '%.48s'", text);
    case CONVERSION_OUT_OF_RANGE:
        return refuse(why, FAILURE_INVALID, NULL, "%.48s is out of range; the world ends 2^62 m from 0%s",
                      text, origin_metres ? ", and the origin is added first" : "");
    default:
        return true;
    }
}

bool text_to_triple(const char *text, text_triple *parts, failure *why) {
    const char *next = text;
    *parts = (text_triple){0};
    FOR_AXES (axis) {
        const char *start = next + strspn(next, " ");
        size_t length = strcspn(start, ", ");
        next = start + length + strspn(start + length, " ");
        if (length == 0 || length >= sizeof parts->axis[axis] || *next++ != (axis < 2 ? ',' : '\0')) {
            return refuse(why, FAILURE_INVALID, NULL, "expected three numbers as x,y,z, not '%.64s'", text);
        }
        memcpy(parts->axis[axis], start, length);
    }
    return true;
}

// Most programs that write or rewrite JSON hold a number in a double. Where the double and the digits
// name different lattice points, there is no telling which was meant.
static bool check_survives_a_double(const char *text, int64_t origin_metres, int axis, const far_position *at,
                                    failure *why) {
    double nearest = strtod(text, NULL);
    if (fabs(nearest) < 0x1p34) {
        return true;
    }
    char digits[COORDINATE_TEXT_BYTES];
    far_position rounded = *at;
    (void)snprintf(digits, sizeof digits, "%.19f", nearest);
    return (text_to_coordinate(digits, origin_metres, axis, &rounded, NULL) &&
            position_equal(&rounded, at)) ||
           refuse(why, FAILURE_INVALID, NULL,
                  "%.48s cannot be read exactly as a JSON number; quote it, as in \"%.48s\"", text, text);
}

static bool read_coordinates(const json *value, const int64_t origin[3], far_position *at, failure *why) {
    if (!json_check_array(value, 3, 3, why)) {
        return false;
    }
    const json *item = json_first(value);
    for (int axis = 0; axis < 3; axis++, item = json_next(item)) {
        const char *text = json_text(item);
        int64_t shift = origin ? origin[axis] : 0;
        if (!text) {
            return json_refuse_type(item, "a number or a decimal string", why);
        }
        if (!text_to_coordinate(text, shift, axis, at, why) ||
            (json_type_of(item) == JSON_NUMBER && !check_survives_a_double(text, shift, axis, at, why))) {
            return false;
        }
    }
    return true;
}

static bool read_indices(const json *value, int64_t min, int64_t max, int64_t indices[3], failure *why) {
    if (!json_check_array(value, 3, 3, why)) {
        return false;
    }
    const json *item = json_first(value);
    for (int axis = 0; axis < 3; axis++, item = json_next(item)) {
        if (!json_read_signed(item, min, max, &indices[axis], why)) {
            return false;
        }
    }
    return true;
}

bool json_read_chunk_and_local(const json *object, const int64_t origin[3], far_position *result,
                               failure *why) {
    int64_t chunk[3] = {0};
    double local[3] = {0};
    if (!read_indices(json_get(object, "chunk"), -CHUNK_LIMIT, CHUNK_LIMIT - 1, chunk, why)) {
        return json_refuse_in_key(why, "chunk");
    }
    const json *offsets = json_get(object, "local");
    if (offsets && !json_read_three_doubles(offsets, local, why)) {
        return json_refuse_in_key(why, "local");
    }
    far_position at;
    if (!position_normalize(chunk, local, &at) || (origin && position_move_metres(&at, origin) != 0)) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "the position is out of range; the world ends 2^62 m from 0");
    }
    *result = at;
    return true;
}

bool json_read_position(const json *value, const int64_t origin[3], far_position *result, failure *why) {
    static const json_field split_fields[] = {
        {"chunk", FIELD_IGNORED, .required = true, .help = "Three whole numbers of 32 m chunks."},
        {"local", FIELD_IGNORED, .help = "Metres from the chunk's minimum corner."},
    };
    far_position at = {0};
    if (value && json_type_of(value) == JSON_OBJECT) {
        return json_read_fields(value, JSON_TABLE(split_fields), &at, NULL, why) &&
               json_read_chunk_and_local(value, origin, result, why);
    }
    if (!read_coordinates(value, origin, &at, why)) {
        return false;
    }
    *result = at;
    return true;
}

bool json_read_metres(const json *value, const int64_t origin[3], int64_t result[3], failure *why) {
    int64_t metres[3] = {0};
    if (!read_indices(value, -INT64_MAX, INT64_MAX, metres, why)) {
        return false;
    }
    FOR_AXES (axis) {
        if (__builtin_add_overflow(metres[axis], origin ? origin[axis] : 0, &metres[axis]) ||
            metres[axis] < -METRE_LIMIT || metres[axis] >= METRE_LIMIT) {
            return refuse(why, FAILURE_INVALID, NULL, "out of range; the world ends 2^62 m from 0");
        }
    }
    memcpy(result, metres, sizeof metres);
    return true;
}
