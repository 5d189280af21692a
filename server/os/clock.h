// The operating system's clocks.
#pragma once

#include <stdint.h>

// Since some fixed moment; never goes back.
uint64_t clock_now_ns(void);
// Since 1970; an administrator may set it back.
uint64_t clock_wall_ms(void);
// Returns once clock_now_ns has reached `deadline_ns`.
void clock_sleep_until(uint64_t deadline_ns);
