// Reads and waits on the operating system's clocks.
#include "server/os/clock.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

static const uint64_t NS_PER_SECOND = 1000000000;

static uint64_t read_ns(clockid_t which) {
    struct timespec now = {0};
    (void)clock_gettime(which, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_now_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t clock_wall_ms(void) {
    return read_ns(CLOCK_REALTIME) / 1000000;
}

void clock_sleep_until(uint64_t deadline_ns) {
    struct timespec until = {.tv_sec = (time_t)(deadline_ns / NS_PER_SECOND),
                             .tv_nsec = (long)(deadline_ns % NS_PER_SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}

void format_time(int64_t unix_ms, char text[TIME_TEXT_BYTES]) {
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts;
    size_t length = strftime(text, TIME_TEXT_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    (void)snprintf(text + length, TIME_TEXT_BYTES - length, ".%03dZ", (int)(unix_ms % 1000));
}
