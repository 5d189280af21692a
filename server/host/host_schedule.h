// When ticks are due. Deadlines are counted from one starting point, so rounding never adds up.
#pragma once

#include <stdint.h>

enum {
    SCHEDULE_CATCH_UP_TICKS = 5 // the most that run back to back after a stall
};

typedef struct {
    uint64_t start_ns;
    uint64_t next; // how many periods after the start the next tick is due
    uint32_t rate;
    uint32_t burst; // ticks in a row that began with another already due
} schedule;

// The first tick is due one period after `now_ns`.
schedule schedule_start(uint32_t rate, uint64_t now_ns);
uint64_t schedule_due_ns(const schedule *plan);

// Call when a tick is due. Gives up the time that cannot be caught up, and returns how many nanoseconds.
uint64_t schedule_forgive(schedule *plan, uint64_t now_ns);
// Moves on to the next tick, and returns when this one was due.
uint64_t schedule_take(schedule *plan);
