// The worker pool. Each worker has its own share of a loop's ranges, which keeps the same data in
// the same cache from one loop to the next, and takes from the ends of the others' once it is done.
#include "common/base/workers.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "common/math/float_mode.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

// A solver runs a hundred short loops a tick, and waking a sleeper costs more than one of them. So whoever
// waits spins for some microseconds, and then offers its core to any other thread. A worker does that for
// about as long as the caller is ever busy between two loops of a tick, and then sleeps.
enum {
    SPINS_BEFORE_YIELD = 1000,
    YIELDS_BEFORE_SLEEP = 400
};

// A short range takes several times as long away from its cache, and again when it goes back. So a share
// whose owner is at work is left to it for some microseconds.
enum {
    SPINS_BEFORE_LOOKING = 50,
    SPINS_BEFORE_TAKING = 600
};

typedef struct {
    // The next range in the low half and the end in the high half. Whoever claims a range holds the
    // loop open, so only then may it read the loop's description.
    _Alignas(64) atomic_uint_least64_t ranges;
    atomic_uint joined; // the last loop that its owner began on
    workers *pool;
    pthread_t thread;
} share;

struct workers {
    share shares[WORKERS_MAX];
    _Alignas(64) atomic_size_t unfinished;
    _Alignas(64) atomic_uint generation;
    atomic_uint sleepers;
    atomic_bool stopping;
    uint32_t count;
    workers_task *task;
    void *context;
    size_t total, grain;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
};

static void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void wait_a_moment(int moments_so_far) {
    if (moments_so_far < SPINS_BEFORE_YIELD) {
        relax();
    } else {
        sched_yield();
    }
}

static bool claim(share *from, bool last, size_t *range) {
    uint_least64_t seen = atomic_load_explicit(&from->ranges, memory_order_relaxed);
    while ((uint32_t)seen < seen >> 32) {
        if (atomic_compare_exchange_weak(&from->ranges, &seen,
                                         last ? seen - ((uint64_t)1 << 32) : seen + 1)) {
            *range = last ? (size_t)(seen >> 32) - 1 : (uint32_t)seen;
            return true;
        }
    }
    return false;
}

static void run_range(workers_task *task, void *context, size_t begin, size_t grain, size_t total,
                      uint32_t worker) {
    task(context, begin, total - begin < grain ? total : begin + grain, worker);
}

static void work_through(workers *pool, share *from, uint32_t worker) {
    size_t done = 0;
    for (size_t range = 0; claim(from, from != &pool->shares[worker], &range); done++) {
        run_range(pool->task, pool->context, range * pool->grain, pool->grain, pool->total, worker);
    }
    if (done) {
        atomic_fetch_sub(&pool->unfinished, done);
    }
}

static bool all_joined(workers *pool, unsigned loop) {
    bool all = true;
    for (uint32_t i = 0; i < pool->count && all; i++) {
        all = atomic_load_explicit(&pool->shares[i].joined, memory_order_relaxed) == loop;
    }
    return all;
}

static void work(workers *pool, uint32_t worker, unsigned loop) {
    atomic_store_explicit(&pool->shares[worker].joined, loop, memory_order_relaxed);
    work_through(pool, &pool->shares[worker], worker);
    for (int spin = 0; spin < SPINS_BEFORE_TAKING; spin++) {
        if (worker == 0 ? atomic_load(&pool->unfinished) == 0 : atomic_load(&pool->generation) != loop) {
            return;
        }
        if (spin == SPINS_BEFORE_LOOKING && !all_joined(pool, loop)) {
            break;
        }
        relax();
    }
    for (uint32_t turn = 1; turn < pool->count; turn++) {
        work_through(pool, &pool->shares[(worker + turn) % pool->count], worker);
    }
}

static void await_loop(workers *pool, unsigned seen) {
    for (int moment = 0; moment < SPINS_BEFORE_YIELD + YIELDS_BEFORE_SLEEP; moment++) {
        if (atomic_load(&pool->generation) != seen) {
            return;
        }
        wait_a_moment(moment);
    }
    pthread_mutex_lock(&pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->generation) == seen) {
        pthread_cond_wait(&pool->wake, &pool->mutex);
    }
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->mutex);
}

static void announce(workers *pool) {
    atomic_fetch_add(&pool->generation, 1);
    if (atomic_load(&pool->sleepers)) {
        pthread_mutex_lock(&pool->mutex);
        pthread_cond_broadcast(&pool->wake);
        pthread_mutex_unlock(&pool->mutex);
    }
}

static void *worker_main(void *argument) {
    share *own = argument;
    workers *pool = own->pool;
    for (;;) {
        unsigned seen = atomic_load(&pool->generation);
        if (atomic_load(&pool->stopping)) {
            return NULL;
        }
        float_mode_reset();
        work(pool, (uint32_t)(own - pool->shares), seen);
        await_loop(pool, seen);
    }
}

workers *workers_create(uint32_t count) {
    ENSURE(count >= 1 && count <= WORKERS_MAX);
    workers *pool = memory_aligned(sizeof *pool);
    *pool = (workers){.count = count};
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);
    for (uint32_t i = 1; i < count; i++) {
        // A share whose thread could not start is taken by the others.
        pool->shares[i].pool = pool;
        if (pthread_create(&pool->shares[i].thread, NULL, worker_main, &pool->shares[i]) != 0) {
            pool->shares[i].pool = NULL;
        }
    }
    return pool;
}

void workers_destroy(workers *pool) {
    if (!pool) {
        return;
    }
    atomic_store(&pool->stopping, true);
    announce(pool);
    for (uint32_t i = 1; i < pool->count; i++) {
        if (pool->shares[i].pool) {
            pthread_join(pool->shares[i].thread, NULL);
        }
    }
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->mutex);
    memory_free(pool);
}

uint32_t workers_count(const workers *pool) {
    return pool ? pool->count : 1;
}

workers_loop workers_start(workers *pool, bool worth_waking, size_t count, size_t grain, workers_task *task,
                           void *context) {
    if (!worth_waking || count == 0 || workers_count(pool) == 1) {
        return (workers_loop){NULL, task, context, count, grain};
    }
    uint64_t ranges = (count + grain - 1) / grain;
    ENSURE(ranges < UINT32_MAX);
    pool->task = task;
    pool->context = context;
    pool->total = count;
    pool->grain = grain;
    atomic_store(&pool->unfinished, (size_t)ranges);
    for (uint32_t i = 0; i < pool->count; i++) {
        uint64_t begin = ranges * i / pool->count;
        uint64_t end = ranges * (i + 1) / pool->count;
        atomic_store_explicit(&pool->shares[i].ranges, end << 32 | begin, memory_order_release);
    }
    announce(pool);
    return (workers_loop){pool, task, context, count, grain};
}

void workers_finish(const workers_loop *loop) {
    if (!loop->pool) {
        for (size_t begin = 0; begin < loop->count; begin += loop->grain) {
            run_range(loop->task, loop->context, begin, loop->grain, loop->count, 0);
        }
        return;
    }
    work(loop->pool, 0, atomic_load(&loop->pool->generation));
    for (int moment = 0; atomic_load(&loop->pool->unfinished); moment += moment < SPINS_BEFORE_YIELD) {
        wait_a_moment(moment);
    }
}

void workers_run(workers *pool, size_t count, size_t grain, workers_task *task, void *context) {
    const workers_loop loop = workers_start(pool, count > grain, count, grain, task, context);
    workers_finish(&loop);
}
