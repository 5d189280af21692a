// Describes JSON values, and writes the descriptions as JSON Schema. An object is described by the same
// table of fields that reads it, so only a row with a reader of its own has to say what it takes.
#pragma once

#include "common/base/memory.h"
#include "common/move/setting_table.h"
#include "server/json/json_fields.h"

typedef enum {
    SCHEMA_ANY,
    SCHEMA_BOOL,
    SCHEMA_INTEGER,
    SCHEMA_NUMBER,
    SCHEMA_TEXT,
    SCHEMA_ARRAY,  // of `item`
    SCHEMA_MAP,    // an object with any keys, each holding an `item`
    SCHEMA_OBJECT, // with the keys of `table`, and no others
    SCHEMA_EITHER, // any of `options`
} json_schema_type;

struct json_schema {
    json_schema_type type;
    const char *name; // if it has one, it is written once and referred to
    // Inclusive: a number's value, or the length of anything else. Both 0 is no limit; `max` may be HUGE_VAL.
    double min, max;
    bool nullable;
    const char *pattern;
    const char *const *choices; // see json_read_choice
    const json_schema *item;
    const json_table *table;
    const json_schema *const *options; // ends with NULL
    const char *rules;                 // further keywords, as the members of a JSON object
    const char *help;

    // For an object that is read: returns its struct before any key is applied, for memory_free.
    void *(*defaults)(const json_schema *schema);
    const setting_table *ranges; // of its floats, where the rows have none
    // For one form of an object that has several, told apart by the choice in its "type".
    bool is_variant;
    uint32_t variant; // the choice. A row with a tag belongs to it only if the tag has this bit
    // For an object that is written: the rows of its base tables are always there, as json_put_field has
    // them.
    bool written;
    bool is_change; // keys that are left out stay as they are, so they have no defaults
};

// These give pointers, and are meant for tables outside functions.
#define SCHEMA(...) (&(const json_schema){__VA_ARGS__})
#define LIST_OF(each) SCHEMA(SCHEMA_ARRAY, .item = (each))
#define TUPLE_OF(count, each) SCHEMA(SCHEMA_ARRAY, .min = (count), .max = (count), .item = (each))
#define OR_NULL(value) SCHEMA(SCHEMA_EITHER, .nullable = true, OPTIONS(value))
#define OPTIONS(...) .options = ((const json_schema *const[]){__VA_ARGS__, NULL})
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define KEYS(rows) .table = (&(const json_table){(rows), COUNT_OF(rows)})

// Rows of an object that is only written.
#define KEY(name, value, text)                                                                               \
    { (name), FIELD_IGNORED, .required = true, .schema = (value), .help = (text) }
#define OPTIONAL_KEY(name, value, text)                                                                      \
    { (name), FIELD_IGNORED, .schema = (value), .help = (text) }

extern const json_schema any_schema, bool_schema, number_schema, text_schema, vec3_schema;
// As json_writer.h writes them.
extern const json_schema count_schema, id_schema, hash_schema, indices_schema, exact_position_schema;
// As json.h reads them.
extern const json_schema position_schema, metres_schema, chunk_schema;

typedef struct {
    json_writer *out;
    const char *prefix; // of references, such as "#/$defs/"
    // For generated clients: defaults go in words, or each change would send them, and objects stay open to
    // the keys of later releases.
    bool for_clients;
    ARRAY(const json_schema *) named; // those that have been referred to
} schema_writer;

void schema_put(schema_writer *writer, const char *key, const json_schema *schema);
// Its keywords, into an object that is open, even if it has a name.
void schema_put_keywords(schema_writer *writer, const json_schema *schema);
// An object with each schema that has been referred to, by name. It ends the writer.
void schema_put_definitions(schema_writer *writer, const char *key);

// For `defaults`.
void *schema_copy(const void *value, size_t size);
