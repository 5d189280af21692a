// Reports a broken assertion and aborts.
#include "common/base/ensure.h"

#include <stdio.h>
#include <stdlib.h>

static void (*reporter)(void);

void ensure_set_reporter(void (*report)(void)) {
    reporter = report;
}

_Noreturn void ensure_failed(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "farfield: internal error at %s:%d: %s\n", file, line, condition);
    if (reporter) {
        reporter();
    }
    abort();
}
