// The worker pool. Each worker has its own share of a loop's ranges, which keeps the same data in
// the same cache from one loop to the next, and takes from the others' shares once it is done.
#include "common/base/workers.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "common/math/float_mode.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

// A solver runs a hundred short loops a tick, and waking a sleeper costs more than one of them.
enum {
    SPINS_BEFORE_SLEEP = 6000,
    SPINS_BEFORE_YIELD = 2000
};

typedef struct {
    // The next range in the low half and the end in the high half. Whoever claims a range holds the
    // loop open, so only then may it read the loop's description.
    _Alignas(64) atomic_uint_least64_t ranges;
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

static bool claim(share *from, size_t *range) {
    uint_least64_t seen = atomic_load_explicit(&from->ranges, memory_order_relaxed);
    while ((uint32_t)seen < seen >> 32) {
        if (atomic_compare_exchange_weak(&from->ranges, &seen, seen + 1)) {
            *range = (uint32_t)seen;
            return true;
        }
    }
    return false;
}

static void run_range(workers_task *task, void *context, size_t begin, size_t grain, size_t total,
                      uint32_t worker) {
    task(context, begin, total - begin < grain ? total : begin + grain, worker);
}

static void work(workers *pool, uint32_t worker) {
    size_t done = 0;
    for (uint32_t turn = 0; turn < pool->count; turn++) {
        share *from = &pool->shares[(worker + turn) % pool->count];
        for (size_t range = 0; claim(from, &range); done++) {
            run_range(pool->task, pool->context, range * pool->grain, pool->grain, pool->total, worker);
        }
    }
    if (done) {
        atomic_fetch_sub(&pool->unfinished, done);
    }
}

static void await_loop(workers *pool, unsigned seen) {
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        if (atomic_load(&pool->generation) != seen) {
            return;
        }
        relax();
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
        work(pool, (uint32_t)(own - pool->shares));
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

void workers_run(workers *pool, size_t count, size_t grain, workers_task *task, void *context) {
    uint64_t ranges = (count + grain - 1) / grain;
    if (ranges <= 1 || workers_count(pool) == 1) {
        for (size_t begin = 0; begin < count; begin += grain) {
            run_range(task, context, begin, grain, count, 0);
        }
        return;
    }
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
    work(pool, 0);
    for (int spin = 0; atomic_load(&pool->unfinished);) {
        if (spin < SPINS_BEFORE_YIELD) {
            spin++;
            relax();
        } else {
            sched_yield();
        }
    }
}
