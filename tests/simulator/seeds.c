// Forks a run, and reports how it ended.
#include "tests/simulator/seeds.h"

#include "common/base/ensure.h"
#include "tests/simulator/simulation.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REPEAT_EVERY = 10,
    HANG_CPU_SECONDS = 60
};

typedef struct {
    tally counts;
    uint64_t digest;
} run_result;

static _Noreturn void run_as_child(uint64_t seed, bool verbose, int fill, run_result *result) {
    // The fake disk and network assert with CMocka, which must not take a fault here for one of its tests'.
    (void)setenv("CMOCKA_TEST_ABORT", "1", 1);
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        (void)signal(faults[i], SIG_DFL);
    }
    (void)setrlimit(RLIMIT_CPU, &(struct rlimit){HANG_CPU_SECONDS, HANG_CPU_SECONDS + 1});
#ifdef M_MMAP_THRESHOLD
    // A fifth of a run's time would go on fresh pages for blocks that it has just freed.
    (void)mallopt(M_MMAP_THRESHOLD, 16 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
    memory_set_fill(fill);
    result->digest = simulate(seed, verbose, &result->counts);
    _exit(EXIT_SUCCESS);
}

static bool run_once(uint64_t seed, bool verbose, int fill, run_result *result) {
    run_result *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    (void)fflush(NULL);
    pid_t child = fork();
    ENSURE(shared != MAP_FAILED && child >= 0);
    if (child == 0) {
        run_as_child(seed, verbose, fill, shared);
    }
    int status = 0;
    ENSURE(waitpid(child, &status, 0) == child);
    *result = *shared;
    ENSURE(munmap(shared, sizeof *shared) == 0);
    if (WIFSIGNALED(status)) {
        (void)fprintf(stderr, "the run ended with: %s\n", strsignal(WTERMSIG(status)));
    }
    return status == 0;
}

static bool repeats(seed_runner *runner, uint64_t seed, uint64_t digest) {
    run_result again;
    if (!run_once(seed, runner->verbose, 0xa5, &again)) {
        return false;
    }
    runner->counts.of[CHECK_REPEAT]++;
    if (again.digest != digest) {
        (void)fprintf(stderr, "determinism: the same seed gave two different runs\n");
    }
    return again.digest == digest;
}

bool run_seed(seed_runner *runner, uint64_t seed) {
    run_result result;
    bool passed = run_once(seed, runner->verbose, -1, &result) &&
                  (seed % REPEAT_EVERY != 0 || repeats(runner, seed, result.digest));
    tally_add(&runner->counts, &result.counts);
    if (!passed) {
        (void)fprintf(stderr, "seed %" PRIu64 " failed; to run it again: %s --verbose %" PRIu64 "\n", seed,
                      runner->program, seed);
    }
    return passed;
}
