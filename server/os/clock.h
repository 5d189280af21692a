// The operating system's clocks.
#pragma once

#include <stdint.h>

enum {
    TIME_TEXT_BYTES = 32
};

// Since some fixed moment; never goes back.
uint64_t clock_now_ns(void);
// Since 1970; an administrator may set it back.
uint64_t clock_wall_ms(void);
// Returns once clock_now_ns has reached `deadline_ns`.
void clock_sleep_until(uint64_t deadline_ns);

// As in 2026-03-01T21:14:05.250Z.
void format_time(int64_t unix_ms, char text[TIME_TEXT_BYTES]);
