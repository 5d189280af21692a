// The worker pool, and the floating-point environment of the threads that simulate.
#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/base/workers.h"
#include "common/math/float_mode.h"
#include "tests/support/test.h"

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum {
    MOST_ITEMS = 500
};

// Only the test's own thread may assert, so tasks count their faults.
typedef struct {
    size_t count, grain;
    uint32_t threads;
    int visits[MOST_ITEMS];
    atomic_int busy[WORKERS_MAX], faults;
} tally;

static void visit(void *context, size_t begin, size_t end, uint32_t worker) {
    tally *loop = context;
    bool proper = worker < loop->threads && begin % loop->grain == 0 && begin < end && end <= loop->count &&
                  end - begin <= loop->grain;
    if (!proper || atomic_exchange(&loop->busy[worker], 1)) {
        loop->faults++;
        return;
    }
    for (size_t i = begin; i < end; i++) {
        loop->visits[i]++;
    }
    loop->busy[worker] = 0;
}

TEST(every_index_is_visited_once_on_any_number_of_threads) {
    const uint32_t thread_counts[] = {0, 1, 2, 3, 8};
    rng random = {1};
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
        workers *pool = thread_counts[i] ? workers_create(thread_counts[i]) : NULL;
        assert_int_equal(workers_count(pool), thread_counts[i] ? thread_counts[i] : 1);
        for (int round = 0; round < 500; round++) {
            tally loop = {.threads = workers_count(pool),
                          .count = round ? rng_below(&random, MOST_ITEMS) : 0};
            loop.grain = 1 + rng_below(&random, round % 2 ? 8 : MOST_ITEMS);
            workers_run(pool, loop.count, loop.grain, visit, &loop);
            assert_int_equal(loop.faults, 0);
            for (size_t item = 0; item < MOST_ITEMS; item++) {
                assert_int_equal(loop.visits[item], item < loop.count);
            }
        }
        workers_destroy(pool);
    }
}

typedef struct {
    atomic_uint arrived, met, standard;
    unsigned expected;
} meeting;

// Holds each range until all have begun, which they can only do on different threads.
static void meet(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)begin, (void)end, (void)worker;
    meeting *all = context;
    all->standard += float_mode_is_standard();
    all->arrived++;
    time_t deadline = time(NULL) + 60;
    while (all->arrived < all->expected && time(NULL) < deadline) {
        sched_yield();
    }
    all->met += all->arrived == all->expected;
}

TEST(idle_workers_wake_and_share_a_loop_in_the_standard_float_mode) {
    // A new thread inherits its creator's mode.
    assert_int_equal(fesetround(FE_UPWARD), 0);
    workers *pool = workers_create(4);
    float_mode_reset();
    for (long pause_ms = 0; pause_ms <= 40; pause_ms += 10) {
        nanosleep(&(struct timespec){.tv_nsec = pause_ms * 1000000}, NULL);
        meeting all = {.expected = 4};
        workers_run(pool, 4, 1, meet, &all);
        assert_int_equal(all.met, 4);
        assert_int_equal(all.standard, 4);
    }
    workers_destroy(pool);
}

TEST(another_rounding_mode_is_noticed_and_undone) {
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_int_equal(fesetround(modes[i]), 0);
        bool noticed = !float_mode_is_standard();
        float_mode_reset();
        assert_true(noticed && float_mode_is_standard());
        assert_int_equal(fesetround(FE_TONEAREST), 0);
    }
}

TEST(flushing_subnormals_is_noticed_and_undone) {
#if defined(__SSE2__)
    const unsigned flush_results = 0x8000;
    const unsigned flush_inputs = 0x40;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_results);
    assert_false(float_mode_is_standard());
    float_mode_reset();
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_inputs);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)1 << 24));
#else
    skip();
#endif
    assert_false(float_mode_is_standard());
    float_mode_reset();
    assert_true(float_mode_is_standard());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_index_is_visited_once_on_any_number_of_threads),
        cmocka_unit_test(idle_workers_wake_and_share_a_loop_in_the_standard_float_mode),
        cmocka_unit_test(another_rounding_mode_is_noticed_and_undone),
        cmocka_unit_test(flushing_subnormals_is_noticed_and_undone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
