// One frame of `ctl top`, as lines of text.
#pragma once

#include "server/json/json.h"

typedef struct {
    const char *url;
    const json *status;  // NULL when the server did not answer
    const json *earlier; // the status before, or NULL
    const json *clients;
    const char *trouble; // why it did not answer
} top_sample;

// It leaves out detail to fit `rows`, and has no control characters but newlines. Free it with writer_free.
byte_writer top_view(const top_sample *sample, size_t rows);
