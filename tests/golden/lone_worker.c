// Stands in for common/base/workers.c on a target that has no threads: the caller does all the work.
#include "common/base/workers.h"

workers *workers_create(uint32_t count) {
    (void)count;
    return NULL;
}

void workers_destroy(workers *pool) {
    (void)pool;
}

uint32_t workers_count(const workers *pool) {
    (void)pool;
    return 1;
}

workers_loop workers_start(workers *pool, bool worth_waking, size_t count, size_t grain, workers_task *task,
                           void *context) {
    (void)pool;
    (void)worth_waking;
    return (workers_loop){NULL, task, context, count, grain};
}

void workers_finish(const workers_loop *loop) {
    workers_run(NULL, loop->count, loop->grain, loop->task, loop->context);
}

void workers_run(workers *pool, size_t count, size_t grain, workers_task *task, void *context) {
    (void)pool;
    for (size_t begin = 0; begin < count; begin += grain) {
        task(context, begin, count - begin < grain ? count : begin + grain, 0);
    }
}
