// Prints a benchmark's named figures, as a list or as one JSON object.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *key, *meaning;
    double value;
} figure;

void figures_print(const char *title, const figure *figures, size_t count, bool json);
