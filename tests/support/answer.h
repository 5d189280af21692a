// Reads JSON answers with plain cJSON, as an outside program would. A path is such as "items[2].id".
// What is missing or of another type fails the test. Results last until the program ends.
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>

// `text` must be exactly one JSON value.
const cJSON *answer_parse(const char *text);
// NULL when there is nothing at the path.
const cJSON *answer_find(const cJSON *root, const char *path);
double answer_number(const cJSON *root, const char *path);
const char *answer_text(const cJSON *root, const char *path);
bool answer_bool(const cJSON *root, const char *path);
// The length of an array.
size_t answer_count(const cJSON *root, const char *path);
// Whether `found` equals `wanted`, but for keys that only its objects have, since later releases may add
// keys.
bool answer_holds(const cJSON *found, const cJSON *wanted);
