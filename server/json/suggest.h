// Finds the valid name that a mistyped one was most likely meant to be.
#pragma once

#include <stddef.h>

// Set `typed`, and leave the rest zero.
typedef struct {
    const char *typed;
    const char *best;
    size_t best_distance;
    char names[320]; // all that were offered, for when none is near
    char advice[352];
} suggestion;

// `name` must outlive the suggestion.
void suggestion_offer(suggestion *search, const char *name);
// "did you mean \"tick_rate\"?", or "expected one of: a, b, c".
const char *suggestion_advice(suggestion *search);
