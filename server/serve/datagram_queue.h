// A bounded queue of datagrams between two threads. Both sides move whole batches, so the lock is
// taken a few times a tick rather than once a datagram.
#pragma once

#include "common/base/bytes.h"
#include "protocol/netcode/address.h"

#include <pthread.h>

typedef struct {
    net_address peer;
    uint32_t size;
    uint64_t arrived_ns;
    const uint8_t *data;
} queued_datagram;

// Zero is empty.
typedef struct {
    byte_writer bytes;
    size_t count;
} datagram_batch;

void datagram_batch_add(datagram_batch *batch, const queued_datagram *item);
// Start with `*offset` at 0. False at the end. The data stays in the batch.
bool datagram_batch_next(const datagram_batch *batch, size_t *offset, queued_datagram *item);
void datagram_batch_free(datagram_batch *batch);

typedef struct {
    pthread_mutex_t lock;
    datagram_batch waiting;
    size_t limit_bytes;
    uint64_t dropped;
} datagram_queue;

void datagram_queue_init(datagram_queue *queue, size_t limit_bytes);
void datagram_queue_free(datagram_queue *queue);

// Empties `batch` into the queue, and returns how many now wait. What does not fit is counted and dropped.
size_t datagram_queue_put(datagram_queue *queue, datagram_batch *batch);
// Replaces the contents of `batch` with everything that waits.
void datagram_queue_take(datagram_queue *queue, datagram_batch *batch);
uint64_t datagram_queue_dropped(datagram_queue *queue);
