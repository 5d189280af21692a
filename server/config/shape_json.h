// A body's shape as JSON.
#pragma once

#include "common/shapes/shape.h"
#include "server/json/json_schema.h"

// A field's reader, whose member is a shape. Sizes that are left out take their type's defaults.
bool json_read_shape(const json *value, void *member, const void *origin, failure *why);
void json_put_body_shape(json_writer *out, const char *key, const shape *form);
extern const json_schema shape_schema;
