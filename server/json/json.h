// Documents of JSON as people write it, and readers of their values.
//
// A reader refuses a value by filling a failure whose field is the path below the value it was given,
// and each caller puts its own key in front. json_explain then finds that path in the text, so a check
// that knows nothing of JSON still gets a line and a column.
#pragma once

#include "common/base/json_scan.h"
#include "common/space/position.h"

// Its values live as long as it does.
typedef struct json_document json_document;
typedef struct json json;

typedef struct {
    size_t bytes; // under 1 GiB
    size_t values;
} json_limits;

typedef struct {
    uint32_t line, column; // from 1; a column counts characters
} json_place;

// Takes UTF-8, or UTF-16 after a byte-order mark. NULL when refused; `place`, which may be NULL, then says
// where.
json_document *json_parse(const void *data, size_t size, json_limits limits, json_place *place, failure *why);
void json_free(json_document *document);
const json *json_root(const json_document *document);

// Gives the text as checked UTF-8 without a mark, with a terminator past its size. json_parse does this
// itself; JSON Lines need it first. Free `text` either way.
bool json_decode(const void *data, size_t size, byte_writer *text, json_place *place, failure *why);

// Lines end with LF, CRLF or CR.
json_place json_place_of(const char *text, size_t offset);
// Where a path such as "entities[3].shape.radius" is written, or as much of it as exists.
json_place json_locate(const json_document *document, const char *path);
// Rewrites the message as "SOURCE:LINE:COLUMN: FIELD: MESSAGE". Returns false.
bool json_explain(failure *why, const char *source, json_place place);
// "expected WANTED, not a string". Returns false.
bool json_refuse_type(const json *value, const char *wanted, failure *why);

json_type json_type_of(const json *value);
// These three take NULL, and give NULL or 0 for what is not there.
const json *json_get(const json *object, const char *key);
const json *json_first(const json *container);
size_t json_count(const json *container);
const json *json_next(const json *child);
const char *json_key(const json *member);
// A string's text, or a number exactly as it was written. NULL for anything else, and for NULL.
const char *json_text(const json *value);

// Each reader leaves its result alone when it refuses.
bool json_read_bool(const json *value, bool *result, failure *why);
// Exact: 60.0 and 6e1 are 60. Where the range is wider than 32 bits, a string may hold the number.
bool json_read_signed(const json *value, int64_t min, int64_t max, int64_t *result, failure *why);
bool json_read_unsigned(const json *value, uint64_t min, uint64_t max, uint64_t *result, failure *why);
// The nearest value to the text, which must be finite.
bool json_read_float(const json *value, float *result, failure *why);
bool json_read_double(const json *value, double *result, failure *why);
// An array of exactly `count`, which is at most 4.
bool json_read_floats(const json *value, size_t count, float *results, failure *why);
bool json_read_vec3(const json *value, far_vec3 *result, failure *why);
bool json_read_three_doubles(const json *value, double results[3], failure *why);
// Zeroes the rest of `result`.
bool json_read_text(const json *value, char *result, size_t capacity, failure *why);
// `choices` ends with NULL. An empty one is a gap in the numbering.
bool json_read_choice(const json *value, const char *const *choices, size_t *index, failure *why);
// Two hexadecimal digits a byte.
bool json_read_hex(const json *value, uint8_t *result, size_t capacity, size_t *size, failure *why);
// Refuses anything but an array of `min` to `max` items.
bool json_check_array(const json *value, size_t min, size_t max, failure *why);

// The same checks on text from elsewhere, such as a query or an option.
bool text_to_signed(const char *text, int64_t min, int64_t max, int64_t *result, failure *why);
bool text_to_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *result, failure *why);
bool text_to_double(const char *text, double *result, failure *why);
bool text_to_choice(const char *text, const char *const *choices, size_t *index, failure *why);
bool text_to_coordinate(const char *text, int64_t origin_metres, int axis, far_position *at, failure *why);

// "x,y,z" in three parts, without the spaces around them.
typedef struct {
    char axis[3][64];
} text_triple;

bool text_to_triple(const char *text, text_triple *parts, failure *why);

// `origin`, in whole metres, is added; NULL is zero.
bool json_read_position(const json *value, const int64_t origin[3], far_position *result, failure *why);
// From the "chunk" and "local" of an object that may have other keys too.
bool json_read_chunk_and_local(const json *object, const int64_t origin[3], far_position *result,
                               failure *why);
bool json_read_metres(const json *value, const int64_t origin[3], int64_t result[3], failure *why);
