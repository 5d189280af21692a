// Writes JSON Schema, in the keywords that drafts 7 to 2020-12 share.
#include "server/json/json_schema.h"

#include "common/base/ensure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DECIMAL_PATTERN "^[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?$"
#define WHOLE(limit)                                                                                         \
    SCHEMA(SCHEMA_EITHER, OPTIONS(SCHEMA(SCHEMA_INTEGER, .min = -(limit), .max = (limit)), &decimal_schema))
#define EDGE_METRES 0x1p62

static const json_schema decimal_schema = {SCHEMA_TEXT, "Decimal", .pattern = DECIMAL_PATTERN,
                                           .help =
                                               "A number in a string, for one that a double cannot hold."};

const json_schema any_schema = {SCHEMA_ANY};
const json_schema bool_schema = {SCHEMA_BOOL};
const json_schema number_schema = {SCHEMA_NUMBER};
const json_schema text_schema = {SCHEMA_TEXT};
const json_schema vec3_schema = {SCHEMA_ARRAY, .min = 3, .max = 3, .item = &number_schema};

const json_schema count_schema = {SCHEMA_INTEGER, .max = HUGE_VAL};
const json_schema id_schema = {SCHEMA_TEXT, .pattern = "^[0-9]+$"};
const json_schema hash_schema = {SCHEMA_TEXT, .pattern = "^[0-9a-f]{16}$"};
const json_schema indices_schema = {SCHEMA_ARRAY, .min = 3, .max = 3,
                                    .item = SCHEMA(SCHEMA_TEXT, .pattern = "^-?[0-9]+$")};
const json_schema exact_position_schema = {SCHEMA_ARRAY, .min = 3, .max = 3,
                                           .item = SCHEMA(SCHEMA_TEXT, .pattern = "^-?[0-9]+(\\.[0-9]+)?$")};

const json_schema metres_schema = {SCHEMA_ARRAY, .min = 3, .max = 3, .item = WHOLE(EDGE_METRES)};
const json_schema chunk_schema = {SCHEMA_ARRAY, .min = 3, .max = 3, .item = WHOLE((double)CHUNK_LIMIT)};

static const json_field split_position_keys[] = {
    KEY("chunk", &chunk_schema, "The indices of a chunk, which is a cube of 32 m."),
    OPTIONAL_KEY("local", &vec3_schema, "Metres from the chunk's minimum corner."),
};
static const json_schema coordinate_schema = {
    SCHEMA_EITHER, OPTIONS(SCHEMA(SCHEMA_NUMBER, .min = -EDGE_METRES, .max = EDGE_METRES), &decimal_schema)};
const json_schema position_schema = {
    SCHEMA_EITHER, "Position",
    OPTIONS(TUPLE_OF(3, &coordinate_schema), SCHEMA(SCHEMA_OBJECT, KEYS(split_position_keys))),
    .help = "Metres, as three numbers or decimal strings, or as a chunk and an offset in it. Quote a "
            "coordinate that a double cannot hold."};

void *schema_copy(const void *value, size_t size) {
    return memcpy(memory_alloc(size), value, size);
}

static void put_number(json_writer *out, const char *key, double value) {
    if (fabs(value) < 0x1p63 && value == floor(value)) {
        json_put_signed(out, key, (int64_t)value);
    } else if ((double)(float)value == value) {
        json_put_float(out, key, (float)value);
    } else {
        json_put_double(out, key, value);
    }
}

static void put_limits(json_writer *out, const json_schema *schema) {
    static const char *const keywords[SCHEMA_EITHER + 1][2] = {
        [SCHEMA_INTEGER] = {"minimum", "maximum"},         [SCHEMA_NUMBER] = {"minimum", "maximum"},
        [SCHEMA_TEXT] = {"minLength", "maxLength"},        [SCHEMA_ARRAY] = {"minItems", "maxItems"},
        [SCHEMA_MAP] = {"minProperties", "maxProperties"},
    };
    if (schema->min == 0 && schema->max == 0) {
        return;
    }
    if (schema->min != 0 || schema->type == SCHEMA_INTEGER || schema->type == SCHEMA_NUMBER) {
        put_number(out, keywords[schema->type][0], schema->min);
    }
    if (isfinite(schema->max)) {
        put_number(out, keywords[schema->type][1], schema->max);
    }
    // Generators of clients would otherwise choose 32 bits.
    if (schema->type == SCHEMA_INTEGER && schema->max > INT32_MAX) {
        json_put_text(out, "format", "int64");
    }
}

static void put_type(json_writer *out, const json_schema *schema) {
    static const char *const names[SCHEMA_EITHER + 1] = {
        [SCHEMA_BOOL] = "boolean", [SCHEMA_INTEGER] = "integer", [SCHEMA_NUMBER] = "number",
        [SCHEMA_TEXT] = "string",  [SCHEMA_ARRAY] = "array",     [SCHEMA_MAP] = "object",
        [SCHEMA_OBJECT] = "object"};
    if (!names[schema->type]) {
        return;
    }
    if (!schema->nullable) {
        json_put_text(out, "type", names[schema->type]);
        return;
    }
    json_begin_array(out, "type");
    json_put_text(out, NULL, names[schema->type]);
    json_put_text(out, NULL, "null");
    json_end_array(out);
}

static void put_choices(json_writer *out, const char *const *choices) {
    json_begin_array(out, "enum");
    for (; *choices; choices++) {
        if (**choices) {
            json_put_text(out, NULL, *choices);
        }
    }
    json_end_array(out);
}

static void put_options(schema_writer *writer, const json_schema *schema) {
    json_begin_array(writer->out, "oneOf");
    for (const json_schema *const *option = schema->options; *option; option++) {
        schema_put(writer, NULL, *option);
    }
    if (schema->nullable) {
        json_put_raw(writer->out, NULL, "{\"type\":\"null\"}");
    }
    json_end_array(writer->out);
}

static void put_reference(schema_writer *writer, const json_schema *schema) {
    size_t known = 0;
    while (known < writer->named.count && strcmp(writer->named.items[known]->name, schema->name) != 0) {
        known++;
    }
    if (known == writer->named.count) {
        ARRAY_PUSH(writer->named, schema);
    }
    ENSURE(writer->named.items[known] == schema);
    char target[96];
    (void)snprintf(target, sizeof target, "%s%s", writer->prefix, schema->name);
    json_put_text(writer->out, "$ref", target);
}

static void put_keywords(schema_writer *writer, const json_schema *schema, const void *usual);

static void put_value(schema_writer *writer, const json_schema *schema, const void *usual) {
    if (schema->name) {
        put_reference(writer, schema);
    } else {
        put_keywords(writer, schema, usual);
    }
}

static json_schema describe_integer(const json_field *row) {
    json_schema whole = {SCHEMA_INTEGER, .min = row->min, .max = row->max};
    if (row->min == 0 && row->max == 0) {
        double values = ldexp(1, 8 * (int)row->size);
        whole.min = row->type == FIELD_SIGNED ? -values / 2 : 0;
        whole.max = row->size == sizeof(uint64_t) ? HUGE_VAL : whole.min + values - 1;
    }
    return whole;
}

static json_schema describe_float(const json_field *row, const setting_table *ranges) {
    for (size_t i = 0; ranges && i < ranges->count; i++) {
        if (ranges->rows[i].offset == row->offset) {
            return (json_schema){SCHEMA_NUMBER, .min = (double)ranges->rows[i].low,
                                 .max = (double)ranges->rows[i].high};
        }
    }
    return (json_schema){SCHEMA_NUMBER, .min = row->min, .max = row->max};
}

// What json_read_fields takes for the row.
static void put_row_value(schema_writer *writer, const json_schema *owner, const json_field *row,
                          const void *usual) {
    json_schema part = {SCHEMA_NUMBER, .min = row->min, .max = row->max};
    const json_schema *number_or_text[] = {&part, &decimal_schema, NULL};
    json_schema value = {SCHEMA_BOOL};
    if (row->schema) {
        put_value(writer, row->schema, NULL);
        return;
    }
    switch (row->type) {
    case FIELD_BOOL:
        break;
    case FIELD_UNSIGNED:
    case FIELD_SIGNED:
        part = describe_integer(row);
        value = part.max > UINT32_MAX ? (json_schema){SCHEMA_EITHER, .options = number_or_text} : part;
        break;
    case FIELD_FLOAT:
        value = describe_float(row, owner->ranges);
        break;
    case FIELD_VEC3:
        value = owner->written ? vec3_schema : (json_schema){SCHEMA_ARRAY, .min = 3, .max = 3, .item = &part};
        break;
    case FIELD_POSITION:
        put_value(writer, owner->written ? &exact_position_schema : &position_schema, NULL);
        return;
    case FIELD_TEXT:
        value = (json_schema){SCHEMA_TEXT, .min = row->min, .max = (double)row->size - 1};
        break;
    case FIELD_CHOICE:
        value = (json_schema){SCHEMA_TEXT, .choices = row->choices};
        break;
    case FIELD_OBJECT:
        value = (json_schema){SCHEMA_OBJECT, .table = row->table};
        break;
    case FIELD_CUSTOM:
    case FIELD_IGNORED:
        return;
    }
    put_keywords(writer, &value, usual ? (const char *)usual + row->offset : NULL);
}

// NULL when there is none to show. `scratch` holds the text.
static const char *default_of(const json_field *row, const void *usual, json_writer *scratch) {
    if (!usual || row->required || row->fallback) {
        return row->fallback;
    }
    json_field bare = *row;
    bare.key = NULL;
    if (row->type == FIELD_UNSIGNED && row->size == sizeof(uint64_t)) {
        // Not a string, which only the widest ranges take.
        json_put_unsigned(scratch, NULL, *(const uint64_t *)((const char *)usual + row->offset));
    } else {
        json_put_field(scratch, &bare, usual);
    }
    const char *text = json_writer_text(scratch);
    // A value that could not be given only stands for "not given".
    bool unset = row->min > 0 && (strcmp(text, "0") == 0 || strcmp(text, "\"\"") == 0);
    unset |= row->type == FIELD_UNSIGNED && row->max > 0 && strtod(text, NULL) > row->max;
    return text[0] && !unset ? text : NULL;
}

static void put_row(schema_writer *writer, const json_schema *owner, const json_field *row,
                    const void *usual) {
    json_writer *out = writer->out;
    json_writer scratch = {0};
    const char *fallback = owner->written || owner->is_change ? NULL : default_of(row, usual, &scratch);
    bool in_words = fallback && writer->for_clients;
    char help[512];
    ENSURE(row->help && (row->schema || row->type != FIELD_CUSTOM));
    (void)snprintf(help, sizeof help, "%s%s%s%s", row->help, in_words ? " By default " : "",
                   in_words ? fallback : "", in_words ? "." : "");
    json_begin_object(out, row->key);
    json_put_text(out, "description", help);
    if (owner->is_variant && strcmp(row->key, "type") == 0) {
        json_put_text(out, "type", "string");
        put_choices(out, (const char *[]){row->choices[owner->variant], NULL});
    } else {
        put_row_value(writer, owner, row, usual);
    }
    if (fallback && !in_words) {
        json_put_raw(out, "default", fallback);
    }
    json_end_object(out);
    json_writer_free(&scratch);
}

typedef struct {
    const json_field *row;
    bool required;
} listed_row;

typedef ARRAY(listed_row) listed_rows;

// A row hides one of the same key in a base table.
static listed_rows list_keys(const json_schema *schema) {
    listed_rows list = {0};
    for (const json_table *part = schema->table; part; part = part->base) {
        for (const json_field *row = part->fields; row && row < part->fields + part->count; row++) {
            bool shown = !schema->is_variant || !row->tag || (row->tag >> schema->variant & 1);
            for (size_t i = 0; shown && i < list.count; i++) {
                shown = strcmp(list.items[i].row->key, row->key) != 0;
            }
            if (shown) {
                ARRAY_PUSH(list,
                           (listed_row){row, row->required || (schema->written && part != schema->table)});
            }
        }
    }
    return list;
}

static void put_properties(schema_writer *writer, const json_schema *schema, const void *usual) {
    json_writer *out = writer->out;
    void *own = schema->defaults ? schema->defaults(schema) : NULL;
    listed_rows list = list_keys(schema);
    json_begin_object(out, "properties");
    for (size_t i = 0; i < list.count; i++) {
        put_row(writer, schema, list.items[i].row, own ? own : usual);
    }
    json_end_object(out);
    size_t required = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].required) {
            if (required++ == 0) {
                json_begin_array(out, "required");
            }
            json_put_text(out, NULL, list.items[i].row->key);
        }
    }
    if (required > 0) {
        json_end_array(out);
    }
    if (!writer->for_clients) {
        json_put_bool(out, "additionalProperties", false);
    }
    ARRAY_FREE(list);
    memory_free(own);
}

// `usual` is an object's struct with its defaults, or NULL.
static void put_keywords(schema_writer *writer, const json_schema *schema, const void *usual) {
    json_writer *out = writer->out;
    const json_schema *only = schema->options && !schema->options[1] ? schema->options[0] : NULL;
    if (only && !only->name && !only->choices && !only->options) {
        json_schema merged = *only;
        merged.nullable = schema->nullable;
        put_keywords(writer, &merged, NULL);
        return;
    }
    if (schema->help) {
        json_put_text(out, "description", schema->help);
    }
    put_type(out, schema);
    put_limits(out, schema);
    if (schema->pattern) {
        json_put_text(out, "pattern", schema->pattern);
    }
    if (schema->choices) {
        put_choices(out, schema->choices);
    }
    if (schema->item) {
        schema_put(writer, schema->type == SCHEMA_MAP ? "additionalProperties" : "items", schema->item);
    }
    if (schema->options) {
        put_options(writer, schema);
    }
    if (schema->table) {
        put_properties(writer, schema, usual);
    }
    if (schema->rules) {
        json_put_raw(out, NULL, schema->rules);
    }
}

void schema_put_keywords(schema_writer *writer, const json_schema *schema) {
    put_keywords(writer, schema, NULL);
}

void schema_put(schema_writer *writer, const char *key, const json_schema *schema) {
    json_begin_object(writer->out, key);
    put_value(writer, schema, NULL);
    json_end_object(writer->out);
}

void schema_put_definitions(schema_writer *writer, const char *key) {
    json_begin_object(writer->out, key);
    for (size_t i = 0; i < writer->named.count; i++) {
        const json_schema *schema = writer->named.items[i];
        json_begin_object(writer->out, schema->name);
        put_keywords(writer, schema, NULL);
        json_end_object(writer->out);
    }
    json_end_object(writer->out);
    ARRAY_FREE(writer->named);
}
