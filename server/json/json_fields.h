// Reads a JSON object into a struct, from a table with a row for each key. The rows carry types, ranges
// and help, so that one table can also describe the format.
#pragma once

#include "server/json/json.h"
#include "server/json/json_writer.h"

typedef enum {
    FIELD_BOOL,
    FIELD_UNSIGNED, // an integer of the member's size
    FIELD_SIGNED,
    FIELD_FLOAT, // float or double, by the member's size
    FIELD_VEC3,
    FIELD_POSITION, // the context is the origin, or NULL
    FIELD_TEXT,     // a char array
    FIELD_CHOICE,   // an enum or integer: the index into `choices`
    FIELD_OBJECT,   // a struct, read by `table`
    FIELD_CUSTOM,   // read by `read`
    FIELD_IGNORED,  // allowed, and left for the caller
} json_field_type;

typedef struct json_table json_table;
typedef struct json_schema json_schema;

// `member` is the target plus the row's offset. `context` is json_read_fields's.
typedef bool json_field_reader(const json *value, void *member, const void *context, failure *why);

typedef struct {
    const char *key;
    json_field_type type;
    size_t offset, size;
    // Inclusive; when both are 0, whatever the member can hold. Of a vector's parts, or the length of a text,
    // they only describe what a later check allows.
    double min, max;
    bool required;
    const char *const *choices; // see json_read_choice
    const json_table *table;
    json_field_reader *read;
    uint32_t tag; // the table's owner may use it as it likes
    const char *help;
    const json_schema *schema; // what a custom or ignored row takes; see json_schema.h
    const char *fallback;      // its default as JSON, where json_put_field cannot show it
} json_field;

struct json_table {
    const json_field *fields;
    size_t count;
    const json_table *base; // more rows for the same target, or NULL
};

// {"tick_rate", FIELD_UNSIGNED, MEMBER(world_settings, tick_rate), .min = 1, .max = 1000, .help = "..."}
#define MEMBER(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define JSON_TABLE(rows) ((json_table){(rows), sizeof(rows) / sizeof((rows)[0]), NULL})

// Members whose keys are absent keep their values, so fill `target` with defaults first. An unknown key
// is refused with the nearest valid one. Rows are read in the table's order, the base first, so a row may
// rely on an earlier one.
bool json_read_fields(const json *object, json_table table, void *target, const void *context, failure *why);

// The tags of the rows whose keys `object` has, or-ed together.
uint32_t json_tags_present(const json *object, json_table table);

// Writes the member of `source` that a row reads. Objects, and custom and ignored rows, are left to the
// caller. An unsigned member of 64 bits is written as a string.
void json_put_field(json_writer *out, const json_field *row, const void *source);
// Writes a value that has been read, with its numbers as they were written. NULL is null.
void json_put_value(json_writer *out, const char *key, const json *value);
