// Why a call was refused. Functions that can fail return false or NULL and fill one of these.
#pragma once

#include <stdbool.h>

// MinGW's printf takes the standard's formats, but GCC there checks for Microsoft's unless told otherwise.
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(gnu_printf, format_index, first_index)))
#else
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#endif

typedef enum {
    FAILURE_NONE,
    FAILURE_INVALID,        // malformed, or a value out of range
    FAILURE_TOO_LARGE,      // past a stated limit
    FAILURE_NOT_FOUND,      // names something that does not exist
    FAILURE_CONFLICT,       // well formed, but not possible in the present state
    FAILURE_DAMAGED,        // stored bytes fail their checks
    FAILURE_NEWER_FORMAT,   // written by a later release
    FAILURE_OTHER_REVISION, // recorded by another simulation revision
    FAILURE_SYSTEM,         // the operating system said no
    FAILURE_IN_DOUBT,       // no refusal: it may have taken effect, or may yet
} failure_code;

typedef struct {
    failure_code code;
    char field[96]; // the key at fault as a world file spells it ("shape.radius"), or empty
    char message[640];
} failure;

// Fills `why`, which may be NULL, and returns false, so that a refusal is one statement.
bool refuse(failure *why, failure_code code, const char *field, const char *format, ...) PRINTF_LIKE(4, 5);

// Puts `parent` and a dot before the field of a failure that a nested check filled. Returns false.
bool refuse_within(failure *why, const char *parent);

// The code as the admin API spells it.
const char *failure_code_name(failure_code code);
