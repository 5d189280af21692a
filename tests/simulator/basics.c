// A run's chances, clock and log.
#include "tests/simulator/simulation.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static const int64_t START_UNIX_MS = 1800000000000;

__attribute__((format(printf, 2, 0))) static void print_line(const simulation *run, const char *format,
                                                             va_list arguments) {
    (void)fprintf(stderr, "%10.6f s  ", (double)run->network.now_ns * 1e-9);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

void narrate(const simulation *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (run->verbose) {
        print_line(run, format, arguments);
    }
    va_end(arguments);
}

_Noreturn void fail_run(const simulation *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(run, format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void note(simulation *run, tally_kind kind) {
    run->counts->of[kind]++;
}

void digest_bytes(simulation *run, const void *data, size_t size) {
    run->digest = mix_in(run->digest, XXH3_64bits(data, size) ^ run->network.now_ns);
}

journal_time time_now(const simulation *run) {
    uint64_t now_ns = run->network.now_ns;
    return (journal_time){now_ns, START_UNIX_MS + (int64_t)(now_ns / NS_PER_MS) + run->clock_skew_ms};
}

uint32_t below(simulation *run, uint32_t bound) {
    return rng_below(&run->random, bound);
}

bool chance(simulation *run, float probability) {
    return rng_unit(&run->random) < probability;
}

bool happens(simulation *run, float rate) {
    return chance(run, rate * (float)run->plan.frame_ns * 1e-9f);
}

uint64_t any_scale(simulation *run, uint64_t most) {
    uint64_t bound = most >> below(run, 64 - (uint32_t)__builtin_clzll(most));
    return bound - rng_next(&run->random) % (bound / 2 + bound % 2);
}
