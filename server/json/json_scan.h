// The strict scan that runs before cJSON, which would let much pass and would lose the text of numbers.
#pragma once

#include "common/base/memory.h"
#include "server/json/json.h"

typedef struct {
    byte_writer plain;   // the same JSON for cJSON: no comments or trailing commas, and null for each number
    byte_writer numbers; // the text of each number in turn, each with a terminator
    u32_array starts;    // for each value in turn, where it or its key begins; with SCAN_IS_NUMBER
} json_scan;

#define SCAN_IS_NUMBER 0x80000000u

// `text` is as json_decode gives it. Free `scan` either way.
bool json_scan_text(const char *text, size_t max_values, json_scan *scan, size_t *fault_offset, failure *why);
void json_scan_free(json_scan *scan);
// Where the first value of `text` ends, whatever follows it; or else where its fault is.
bool json_measure_value(const char *text, size_t max_values, size_t *size, failure *why);

// Lines end with LF, CRLF or CR.
json_place json_place_of(const char *text, size_t offset);
// Passes over white space and whole comments.
const char *json_skip_blank(const char *text);
