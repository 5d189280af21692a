// Assertions for our own bugs, on in every build. Bad outside input returns a failure instead.
#pragma once

#define ENSURE(condition) ((condition) ? (void)0 : ensure_failed(#condition, __FILE__, __LINE__))

_Noreturn void ensure_failed(const char *condition, const char *file, int line);

// `report` runs before the process aborts, so that a server can name the tick and the trace that
// reproduce the fault. Set it before any thread starts.
void ensure_set_reporter(void (*report)(void));
