// The simulator's fixed set of seeds. See docs/simulator.md.
#include "tests/simulator/seeds.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

enum {
#ifdef SANITIZED
    SEEDS = 20,
#else
    SEEDS = 100,
#endif
    // What a seed does changes with the code, so the set grows until it has had every kind.
    SEEDS_MAX = 200,
};

TEST(the_whole_system_keeps_its_promises_under_every_kind_of_fault) {
    const char *server = getenv("FARFIELD");
    const char *slash = server ? strrchr(server, '/') : NULL;
    char program[4096];
    (void)snprintf(program, sizeof program, "%.*s/simulator", slash ? (int)(slash - server) : 5,
                   slash ? server : "build");
    seed_runner runner = {.program = program};
    for (uint64_t seed = 1; seed <= SEEDS || (seed <= SEEDS_MAX && tally_find_missing(&runner.counts));
         seed++) {
        assert_true(run_seed(&runner, seed));
    }
    tally_print(&runner.counts, stdout);
    if (tally_find_missing(&runner.counts)) {
        fail_msg("this never occurred: %s", tally_find_missing(&runner.counts));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_system_keeps_its_promises_under_every_kind_of_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
