// A pool of threads that share loops. Results must never depend on which worker ran which range.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WORKERS_MAX = 64
};

typedef struct workers workers;

// `worker` is below workers_count, and no two calls with the same one overlap: index scratch by it.
typedef void workers_task(void *context, size_t begin, size_t end, uint32_t worker);

// `count` includes the calling thread. Wherever a pool is taken, NULL means the caller alone.
workers *workers_create(uint32_t count);
void workers_destroy(workers *pool);
uint32_t workers_count(const workers *pool);

// Covers [0, count) with ranges that begin at multiples of `grain` and are at most that long, and
// returns when all are done. One thread at a time may call it. A single range wakes nobody.
void workers_run(workers *pool, size_t count, size_t grain, workers_task *task, void *context);

typedef struct {
    workers *pool; // NULL when nobody else was woken
    workers_task *task;
    void *context;
    size_t count, grain;
} workers_loop;

// workers_run in two halves, between which the caller may do other work but start no other loop. Unless
// `worth_waking`, or with one thread, the whole loop runs in the second half.
workers_loop workers_start(workers *pool, bool worth_waking, size_t count, size_t grain, workers_task *task,
                           void *context);
void workers_finish(const workers_loop *loop);
