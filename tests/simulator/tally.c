// Adds up and prints counts.
#include "tests/simulator/tally.h"

#include <inttypes.h>

#define TALLY_TEXT(name, text) text,
static const char *const TEXTS[] = {TALLY_KINDS(TALLY_TEXT)};

void tally_add(tally *sum, const tally *more) {
    for (size_t kind = 0; kind < TALLY_KIND_COUNT; kind++) {
        sum->of[kind] += more->of[kind];
    }
}

void tally_print(const tally *counts, FILE *out) {
    for (size_t kind = 0; kind < TALLY_KIND_COUNT; kind++) {
        (void)fprintf(out, "%12" PRIu64 "  %s\n", counts->of[kind], TEXTS[kind]);
    }
}

const char *tally_find_missing(const tally *counts) {
    for (size_t kind = 0; kind < TALLY_KIND_COUNT; kind++) {
        if (counts->of[kind] == 0) {
            return TEXTS[kind];
        }
    }
    return NULL;
}
