// The one reader of JSON text. It needs no library and has no global, so the simulation and any thread may
// use it. Text must be UTF-8, with a terminator.
#pragma once

#include "common/base/failure.h"
#include "common/base/memory.h"

enum {
    JSON_MAX_DEPTH = 32,
    JSON_MAX_NUMBER_BYTES = 400,
    JSON_PLAIN_MAX_DEPTH = 64, // of the arrays and objects around a value
};

typedef enum {
    // What people write. Comments and trailing commas are taken. Duplicate keys, long numbers and escapes
    // that a C string of UTF-8 cannot hold are refused.
    JSON_AUTHORED,
    // Exactly the grammar of RFC 8259. Games read and write it, so what it takes is part of the simulation.
    JSON_PLAIN,
} json_dialect;

typedef enum {
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_TEXT,
    JSON_ARRAY,
    JSON_OBJECT
} json_type;

// Values lie in the order of the text, so a container's first child comes straight after it.
struct json {
    const char *key;  // NULL outside an object
    const char *text; // a string's contents, or a number as it was written; otherwise NULL
    uint32_t offset;  // where it or its key begins
    uint32_t to_next; // how many values further on its next sibling is; 0 for the last
    uint32_t children;
    uint8_t type; // a json_type
    bool truth;
};

typedef struct {
    ARRAY(struct json) values;
    char *strings; // each key and text, at the offset that it has in the source
} json_tree;

typedef struct {
    json_dialect dialect;
    size_t max_values;
    bool more_may_follow; // the scan stops after the first value
    // NULL only checks the text, allocates nothing and sees no duplicate key. Otherwise it must be zero.
    json_tree *tree;
} json_scan_options;

// `end` gets the offset at which the scan stopped, or that of the fault. Free the tree either way.
bool json_scan(const char *text, json_scan_options options, size_t *end, failure *why);
void json_tree_free(json_tree *tree);

// Passes over white space and whole comments.
const char *json_skip_blank(const char *text);
// Writes the contents of a scanned string, which never take more room than it does. \u0000 and half a
// surrogate pair become U+FFFD.
void json_unescape(const char *quoted, char *contents);

// Put a key, or "[index]", in front of the failure's path. Both return false.
bool json_refuse_in_key(failure *why, const char *key);
bool json_refuse_in_item(failure *why, size_t index);
