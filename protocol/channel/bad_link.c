// Datagrams in flight wait in a binary heap.
#include "protocol/channel/bad_link.h"

static bool is_earlier(const delayed_datagram *a, const delayed_datagram *b) {
    return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->order < b->order;
}

static void push(bad_link *link, delayed_datagram *entry) {
    ARRAY_PUSH(link->heap, entry);
    delayed_datagram **heap = link->heap.items;
    size_t index = link->heap.count - 1;
    for (; index > 0 && is_earlier(entry, heap[(index - 1) / 2]); index = (index - 1) / 2) {
        heap[index] = heap[(index - 1) / 2];
    }
    heap[index] = entry;
}

void bad_link_send(bad_link *link, const link_faults *faults, void *owner, const net_address *peer,
                   const uint8_t *data, size_t size, uint64_t now_ns) {
    if (rng_unit(&link->random) < faults->loss) {
        return;
    }
    int copies = rng_unit(&link->random) < faults->duplicates ? 2 : 1;
    for (; copies > 0 && link->heap.count < BAD_LINK_MAX_DATAGRAMS; copies--) {
        delayed_datagram *entry = memory_alloc(sizeof *entry + size);
        entry->due_ns = now_ns + faults->delay_ns + rng_next(&link->random) % (faults->jitter_ns + 1);
        entry->order = link->sent++;
        entry->owner = owner;
        entry->peer = *peer;
        entry->size = size;
        memcpy(entry->data, data, size);
        push(link, entry);
    }
}

delayed_datagram *bad_link_take(bad_link *link, uint64_t now_ns) {
    delayed_datagram **heap = link->heap.items;
    if (link->heap.count == 0 || heap[0]->due_ns > now_ns) {
        return NULL;
    }
    delayed_datagram *first = heap[0];
    size_t count = --link->heap.count;
    size_t index = 0;
    for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
        child += child + 1 < count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], heap[count])) {
            break;
        }
        heap[index] = heap[child];
    }
    heap[index] = heap[count];
    return first;
}

void bad_link_free(bad_link *link) {
    for (size_t i = 0; i < link->heap.count; i++) {
        memory_free(link->heap.items[i]);
    }
    ARRAY_FREE(link->heap);
}
