// Writes JSON Schema, in the keywords that drafts 7 to 2020-12 share.
#include "server/config/json_schema.h"

#include "common/base/ensure.h"

#include <math.h>
#include <stdio.h>

#define DECIMAL_PATTERN "^[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?$"
#define WHOLE(limit)                                                                                         \
    SCHEMA(SCHEMA_EITHER, OPTIONS(SCHEMA(SCHEMA_INTEGER, .min = -(limit), .max = (limit)), &decimal_schema))
#define EDGE_METRES 0x1p62

static const json_schema decimal_schema = {SCHEMA_TEXT, .pattern = DECIMAL_PATTERN};

const json_schema any_schema = {SCHEMA_ANY};
const json_schema bool_schema = {SCHEMA_BOOL};
const json_schema number_schema = {SCHEMA_NUMBER};
const json_schema text_schema = {SCHEMA_TEXT};
const json_schema vec3_schema = {SCHEMA_ARRAY, .min = 3, .max = 3, .item = &number_schema};

const json_schema count_schema = {SCHEMA_INTEGER, .max = INFINITY};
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
