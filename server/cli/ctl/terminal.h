// The whole of the terminal, for a view that redraws itself. It is left as it was found, also when the
// program is told to end or is suspended.
#pragma once

#include "common/base/bytes.h"

#include <termios.h>

typedef struct {
    int signals;
    bool has_keys;
    struct termios before;
} terminal;

typedef struct {
    size_t rows, columns;
} terminal_size;

typedef enum {
    TERMINAL_TIME_IS_UP,
    TERMINAL_REDRAW,
    TERMINAL_QUIT, // q, or a signal
} terminal_event;

// Whether standard output is one that can be redrawn.
bool terminal_is_present(void);
void terminal_take(terminal *screen);
void terminal_give_back(terminal *screen);

terminal_size terminal_measure(void);
// Replaces all that is shown by these lines, cut to fit. They must hold no control characters.
void terminal_draw(const byte_writer *lines);
terminal_event terminal_wait(terminal *screen, uint64_t until_ns);
