// Writes JSON.
#include "server/json/json_writer.h"

#include "common/base/utf8.h"
#include "common/space/position_text.h"
#include "server/json/number_text.h"

#include <math.h>

static const char hex_digits[] = "0123456789abcdef";

void json_writer_free(json_writer *out) {
    writer_free(&out->bytes);
    *out = (json_writer){0};
}

void json_writer_clear(json_writer *out) {
    out->bytes.size = 0;
    out->after_value = false;
}

static void put_letter(json_writer *out, char letter) {
    if (out->bytes.size < out->bytes.capacity) {
        out->bytes.data[out->bytes.size++] = (uint8_t)letter;
    } else {
        write_u8(&out->bytes, (uint8_t)letter);
    }
}

const char *json_writer_text(json_writer *out) {
    put_letter(out, '\0');
    out->bytes.size--;
    return (const char *)out->bytes.data;
}

void json_end_line(json_writer *out) {
    put_letter(out, '\n');
    out->after_value = false;
}

// Writes the character at `text`, which is not plain ASCII, and returns the next.
static const char *put_special(json_writer *out, const char *text) {
    uint8_t lead = (uint8_t)*text;
    if (lead >= 0x80) {
        size_t bytes = utf8_character_bytes(text, strnlen(text, 4));
        write_bytes(&out->bytes, bytes ? text : "\xef\xbf\xbd", bytes ? bytes : 3);
        return text + (bytes ? bytes : 1);
    }
    if (lead == '"' || lead == '\\' || lead == '\n') {
        put_letter(out, '\\');
        put_letter(out, (char)(lead == '\n' ? 'n' : lead));
    } else {
        char escape[] = {'\\', 'u', '0', '0', hex_digits[lead >> 4], hex_digits[lead & 15]};
        write_bytes(&out->bytes, escape, sizeof escape);
    }
    return text + 1;
}

static void put_quoted(json_writer *out, const char *text) {
    put_letter(out, '"');
    while (*text) {
        const char *end = text;
        while ((uint8_t)*end >= ' ' && (uint8_t)*end < 0x7f && *end != '"' && *end != '\\') {
            end++;
        }
        write_bytes(&out->bytes, text, (size_t)(end - text));
        text = *end ? put_special(out, end) : end;
    }
    put_letter(out, '"');
}

static void begin_value(json_writer *out, const char *key) {
    if (out->after_value) {
        put_letter(out, ',');
    }
    if (key) {
        put_quoted(out, key);
        put_letter(out, ':');
    }
    out->after_value = true;
}

static void put_bare(json_writer *out, const char *key, const char *text, size_t length) {
    begin_value(out, key);
    write_bytes(&out->bytes, text, length);
}

// For text that needs no escape.
static void put_digits(json_writer *out, const char *key, const char *text, size_t length) {
    begin_value(out, key);
    put_letter(out, '"');
    write_bytes(&out->bytes, text, length);
    put_letter(out, '"');
}

static void open_container(json_writer *out, const char *key, char bracket) {
    begin_value(out, key);
    put_letter(out, bracket);
    out->after_value = false;
}

static void close_container(json_writer *out, char bracket) {
    put_letter(out, bracket);
    out->after_value = true;
}

void json_begin_object(json_writer *out, const char *key) {
    open_container(out, key, '{');
}

void json_end_object(json_writer *out) {
    close_container(out, '}');
}

void json_begin_array(json_writer *out, const char *key) {
    open_container(out, key, '[');
}

void json_end_array(json_writer *out) {
    close_container(out, ']');
}

void json_put_raw(json_writer *out, const char *key, const char *text) {
    put_bare(out, key, text, strlen(text));
}

void json_put_null(json_writer *out, const char *key) {
    json_put_raw(out, key, "null");
}

void json_put_bool(json_writer *out, const char *key, bool value) {
    json_put_raw(out, key, value ? "true" : "false");
}

void json_put_text(json_writer *out, const char *key, const char *text) {
    begin_value(out, key);
    put_quoted(out, text);
}

void json_put_text_or_null(json_writer *out, const char *key, const char *text) {
    if (text) {
        json_put_text(out, key, text);
    } else {
        json_put_null(out, key);
    }
}

void json_put_unsigned(json_writer *out, const char *key, uint64_t value) {
    char text[NUMBER_TEXT_BYTES];
    put_bare(out, key, text, unsigned_to_text(value, text));
}

void json_put_signed(json_writer *out, const char *key, int64_t value) {
    char text[NUMBER_TEXT_BYTES];
    put_bare(out, key, text, signed_to_text(value, text));
}

void json_put_float(json_writer *out, const char *key, float value) {
    char text[NUMBER_TEXT_BYTES] = "null";
    put_bare(out, key, text, isfinite(value) ? float_to_text(value, text) : 4);
}

void json_put_double(json_writer *out, const char *key, double value) {
    char text[NUMBER_TEXT_BYTES] = "null";
    put_bare(out, key, text, isfinite(value) ? double_to_text(value, text) : 4);
}

void json_put_floats(json_writer *out, const char *key, const float *values, size_t count) {
    json_begin_array(out, key);
    for (size_t i = 0; i < count; i++) {
        json_put_float(out, NULL, values[i]);
    }
    json_end_array(out);
}

void json_put_vec3(json_writer *out, const char *key, far_vec3 value) {
    json_put_floats(out, key, (const float[]){value.x, value.y, value.z}, 3);
}

void json_put_id(json_writer *out, const char *key, uint64_t id) {
    char text[NUMBER_TEXT_BYTES];
    put_digits(out, key, text, unsigned_to_text(id, text));
}

void json_put_id_or_null(json_writer *out, const char *key, uint64_t id) {
    if (id) {
        json_put_id(out, key, id);
    } else {
        json_put_null(out, key);
    }
}

void json_put_hash(json_writer *out, const char *key, uint64_t hash) {
    uint8_t bytes[8];
    store_little_endian(bytes, __builtin_bswap64(hash), sizeof bytes);
    json_put_hex(out, key, bytes, sizeof bytes);
}

void json_put_hex(json_writer *out, const char *key, const uint8_t *data, size_t size) {
    begin_value(out, key);
    put_letter(out, '"');
    for (size_t i = 0; i < size; i++) {
        put_letter(out, hex_digits[data[i] >> 4]);
        put_letter(out, hex_digits[data[i] & 15]);
    }
    put_letter(out, '"');
}

void json_put_indices(json_writer *out, const char *key, const int64_t indices[3]) {
    json_begin_array(out, key);
    FOR_AXES (axis) {
        char text[NUMBER_TEXT_BYTES];
        put_digits(out, NULL, text, signed_to_text(indices[axis], text));
    }
    json_end_array(out);
}

void json_put_position(json_writer *out, const char *key, const far_position *at) {
    json_begin_array(out, key);
    FOR_AXES (axis) {
        char text[COORDINATE_TEXT_BYTES];
        position_axis_to_text(at, axis, text);
        put_digits(out, NULL, text, strlen(text));
    }
    json_end_array(out);
}

void json_put_error_member(json_writer *out, const char *code, const char *message, const char *field) {
    json_begin_object(out, "error");
    json_put_text(out, "code", code);
    json_put_text(out, "message", message);
    json_put_text_or_null(out, "field", field && field[0] ? field : NULL);
    json_end_object(out);
}

void json_put_error(json_writer *out, const char *code, const char *message, const char *field) {
    json_begin_object(out, NULL);
    json_put_error_member(out, code, message, field);
    json_end_object(out);
}
