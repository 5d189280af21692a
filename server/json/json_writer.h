// Writes compact JSON. Text is always escaped, and bytes that are not UTF-8 become U+FFFD.
// Each call takes the key to write under: NULL inside an array, and for the outermost value.
#pragma once

#include "common/base/failure.h"
#include "common/space/position.h"

// Zero is empty. Free it with json_writer_free.
typedef struct {
    byte_writer bytes;
    bool after_value;
} json_writer;

void json_writer_free(json_writer *out);
// Empties it and keeps its memory.
void json_writer_clear(json_writer *out);
// What has been written, with a terminator past bytes.size. Valid until the next write.
const char *json_writer_text(json_writer *out);
// Ends one line of JSON Lines.
void json_end_line(json_writer *out);

void json_begin_object(json_writer *out, const char *key);
void json_end_object(json_writer *out);
void json_begin_array(json_writer *out, const char *key);
void json_end_array(json_writer *out);

void json_put_null(json_writer *out, const char *key);
void json_put_bool(json_writer *out, const char *key, bool value);
void json_put_text(json_writer *out, const char *key, const char *text);
void json_put_text_or_null(json_writer *out, const char *key, const char *text);
// `text` must be JSON already.
void json_put_raw(json_writer *out, const char *key, const char *text);
// Numbers, for counts and ticks.
void json_put_unsigned(json_writer *out, const char *key, uint64_t value);
void json_put_signed(json_writer *out, const char *key, int64_t value);
// The shortest text that reads back the same. What is not finite becomes null.
void json_put_float(json_writer *out, const char *key, float value);
void json_put_double(json_writer *out, const char *key, double value);
void json_put_floats(json_writer *out, const char *key, const float *values, size_t count);
void json_put_vec3(json_writer *out, const char *key, far_vec3 value);

// Strings, because many readers hold every number in a double.
void json_put_id(json_writer *out, const char *key, uint64_t id);
// 0, which names no entity, is null.
void json_put_id_or_null(json_writer *out, const char *key, uint64_t id);
// Sixteen hexadecimal digits.
void json_put_hash(json_writer *out, const char *key, uint64_t hash);
void json_put_hex(json_writer *out, const char *key, const uint8_t *data, size_t size);
// A chunk, a slab or a voxel.
void json_put_indices(json_writer *out, const char *key, const int64_t indices[3]);
// Three exact decimals.
void json_put_position(json_writer *out, const char *key, const far_position *at);

// The whole object {"error": {"code", "message", "field"}}. An empty field is null.
void json_put_error(json_writer *out, const char *code, const char *message, const char *field);
// Its one member, for an object that has others.
void json_put_error_member(json_writer *out, const char *code, const char *message, const char *field);
