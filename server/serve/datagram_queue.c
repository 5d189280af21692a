// Packs datagrams into batches, and hands batches from one thread to another.
#include "server/serve/datagram_queue.h"

#include "common/base/ensure.h"

// A batch never leaves the process, so a record is the struct itself, up to its pointer, then the data.
enum {
    HEADER_BYTES = offsetof(queued_datagram, data)
};

void datagram_batch_add(datagram_batch *batch, const queued_datagram *item) {
    write_bytes(&batch->bytes, item, HEADER_BYTES);
    write_bytes(&batch->bytes, item->data, item->size);
    batch->count++;
}

bool datagram_batch_next(const datagram_batch *batch, size_t *offset, queued_datagram *item) {
    if (*offset >= batch->bytes.size) {
        return false;
    }
    memcpy(item, batch->bytes.data + *offset, HEADER_BYTES);
    item->data = batch->bytes.data + *offset + HEADER_BYTES;
    *offset += HEADER_BYTES + item->size;
    ENSURE(*offset <= batch->bytes.size);
    return true;
}

void datagram_batch_free(datagram_batch *batch) {
    writer_free(&batch->bytes);
    batch->count = 0;
}

static void empty(datagram_batch *batch) {
    batch->bytes.size = 0;
    batch->count = 0;
}

static void swap(datagram_batch *a, datagram_batch *b) {
    datagram_batch first = *a;
    *a = *b;
    *b = first;
}

void datagram_queue_init(datagram_queue *queue, size_t limit_bytes) {
    *queue = (datagram_queue){.limit_bytes = limit_bytes};
    pthread_mutex_init(&queue->lock, NULL);
}

void datagram_queue_free(datagram_queue *queue) {
    datagram_batch_free(&queue->waiting);
    pthread_mutex_destroy(&queue->lock);
}

static void append_what_fits(datagram_queue *queue, const datagram_batch *batch) {
    queued_datagram item;
    for (size_t offset = 0; datagram_batch_next(batch, &offset, &item);) {
        if (queue->waiting.bytes.size + HEADER_BYTES + item.size <= queue->limit_bytes) {
            datagram_batch_add(&queue->waiting, &item);
        } else {
            queue->dropped++;
        }
    }
}

size_t datagram_queue_put(datagram_queue *queue, datagram_batch *batch) {
    pthread_mutex_lock(&queue->lock);
    if (queue->waiting.count == 0 && batch->bytes.size <= queue->limit_bytes) {
        swap(&queue->waiting, batch);
    } else {
        append_what_fits(queue, batch);
    }
    size_t waiting = queue->waiting.count;
    ENSURE(waiting * HEADER_BYTES <= queue->waiting.bytes.size &&
           queue->waiting.bytes.size <= queue->limit_bytes);
    pthread_mutex_unlock(&queue->lock);
    empty(batch);
    return waiting;
}

void datagram_queue_take(datagram_queue *queue, datagram_batch *batch) {
    empty(batch);
    pthread_mutex_lock(&queue->lock);
    swap(&queue->waiting, batch);
    pthread_mutex_unlock(&queue->lock);
}

uint64_t datagram_queue_dropped(datagram_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    uint64_t dropped = queue->dropped;
    pthread_mutex_unlock(&queue->lock);
    return dropped;
}
