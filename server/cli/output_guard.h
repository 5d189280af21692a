// Keeps a slip on the command line from destroying a world, an input or another output.
#pragma once

#include "common/base/failure.h"

#include <stddef.h>

// Refuses the path of a file that a server or a trace needs, and a new trace among a server's.
bool check_is_no_servers_file(const char *output, failure *why);

// Refuses an `output` that is the very file `input`, or a trace of the directory `input`. Either may be NULL.
bool check_distinct_files(const char *output, const char *input, failure *why);

// That for each output and input, and no two outputs may be one file. Any may be NULL.
bool check_outputs(const char *const outputs[], size_t output_count, const char *const inputs[],
                   size_t input_count, failure *why);
