// Lays out JSON for people, and for the lines of a diff.
#pragma once

#include "server/json/json_writer.h"

// What `compact` holds, with each array or object that is too long for a line spread over several. It ends
// with a newline, and a terminator past its size. Free it with writer_free.
byte_writer json_indent(json_writer *compact);
