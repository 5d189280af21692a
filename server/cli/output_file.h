// A file that a command writes piece by piece, and that may be far larger than memory. Only its owner can
// read it, since it may hold tokens' user data, the world's secret seed and a game's hidden fields.
#pragma once

#include "server/os/files.h"

typedef struct {
    int descriptor;
    char path[PATH_BYTES];
    char target[PATH_BYTES];    // where links lead from it
    char temporary[PATH_BYTES]; // empty when it is written in place
} output_file;

typedef enum {
    OUTPUT_WHEN_FINISHED, // what was at the path stays until then, and for good after a failure
    OUTPUT_AT_ONCE,       // what has been written outlasts a crash of this process
} output_timing;

// "-" is standard output. It, pipes and devices are always written at once. It refuses the path of a
// server's file.
bool output_open(output_file *out, const char *path, output_timing timing, failure *why);
// `out` is an output_file, so that this can be a sink.
bool output_write(void *out, const void *data, size_t size, failure *why);
// Closes it. When `complete`, makes it durable and puts it in place. Returns whether that was done.
bool output_finish(output_file *out, bool complete, failure *why);
