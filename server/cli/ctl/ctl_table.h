// Shows the admin API's answers to people.
#pragma once

#include "server/json/json.h"

// A table of "items" with the given keys, which are between spaces; or, for any other answer, a line for
// each key. `columns` may be NULL.
void print_answer(const json *answer, const char *columns);

// Appends `text` with "?" for each control character, C1 among them, so that it cannot steer a terminal.
void write_printable(byte_writer *to, const char *text);
