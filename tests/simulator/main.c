// The simulator's command line. docs/simulator.md is its manual.
#include "tests/simulator/seeds.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool read_seed(char **text, uint64_t *seed) {
    bool is_number = isdigit((unsigned char)**text);
    errno = 0;
    *seed = strtoull(*text, text, 10);
    return is_number && errno == 0 && *seed < UINT64_MAX;
}

static bool read_range(char *text, uint64_t *first, uint64_t *last) {
    if (!read_seed(&text, first)) {
        return false;
    }
    *last = *first;
    return *text == '\0' || (*text++ == '-' && read_seed(&text, last) && *text == '\0' && *first <= *last);
}

int main(int count, char **arguments) {
    seed_runner runner = {.program = arguments[0],
                          .verbose = count == 3 && strcmp(arguments[1], "--verbose") == 0};
    uint64_t first = 0;
    uint64_t last = 0;
    if (count != 2 + runner.verbose || !read_range(arguments[count - 1], &first, &last)) {
        (void)fprintf(stderr, "usage: %s [--verbose] SEED|FIRST-LAST\n", arguments[0]);
        return 2;
    }
    uint64_t failed = 0;
    for (uint64_t seed = first; seed <= last; seed++) {
        failed += !run_seed(&runner, seed);
    }
    if (!runner.verbose) {
        tally_print(&runner.counts, stdout);
    }
    printf("%" PRIu64 " seeds passed, %" PRIu64 " failed\n", last - first + 1 - failed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
