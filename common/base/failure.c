// Fills failures.
#include "common/base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool refuse(failure *why, failure_code code, const char *field, const char *format, ...) {
    if (!why) {
        return false;
    }
    // Built aside, because the arguments may point into `why`.
    failure made = {.code = code};
    (void)snprintf(made.field, sizeof made.field, "%s", field ? field : "");
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *why = made;
    return false;
}

bool refuse_within(failure *why, const char *parent) {
    if (why) {
        char joined[2 * sizeof why->field];
        (void)snprintf(joined, sizeof joined, "%s%s%s", parent, why->field[0] ? "." : "", why->field);
        memcpy(why->field, joined,
               strlen(joined) < sizeof why->field ? strlen(joined) + 1 : sizeof why->field);
        why->field[sizeof why->field - 1] = '\0';
    }
    return false;
}

const char *failure_code_name(failure_code code) {
    static const char *const names[] = {
        [FAILURE_NONE] = "none",
        [FAILURE_INVALID] = "invalid",
        [FAILURE_TOO_LARGE] = "too_large",
        [FAILURE_NOT_FOUND] = "not_found",
        [FAILURE_CONFLICT] = "conflict",
        [FAILURE_DAMAGED] = "damaged",
        [FAILURE_NEWER_FORMAT] = "newer_format",
        [FAILURE_OTHER_REVISION] = "other_revision",
        [FAILURE_SYSTEM] = "system",
        [FAILURE_IN_DOUBT] = "in_doubt",
    };
    return names[code];
}
