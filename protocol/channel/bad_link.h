// A link that loses, repeats, delays and reorders datagrams as a seed dictates, for bots and tests.
#pragma once

#include "common/base/memory.h"
#include "common/base/random.h"
#include "protocol/netcode/packet.h"

enum {
    BAD_LINK_MAX_DATAGRAMS = 1 << 18 // in flight; more are lost
};

// Zero is a perfect link.
typedef struct {
    float loss, duplicates; // chances, from 0 to 1
    uint64_t delay_ns;
    uint64_t jitter_ns; // each datagram takes up to this much longer, which reorders them
} link_faults;

typedef struct {
    uint64_t due_ns, order;
    void *owner;
    net_address peer;
    size_t size;
    uint8_t data[];
} delayed_datagram;

// Zero is empty, with seed 0.
typedef struct {
    rng random;
    uint64_t sent;
    ARRAY(delayed_datagram *) heap;
} bad_link;

// `owner` and `peer` only travel with the datagram.
void bad_link_send(bad_link *link, const link_faults *faults, void *owner, const net_address *peer,
                   const uint8_t *data, size_t size, uint64_t now_ns);
// The earliest datagram that is due, or NULL. Free it with memory_free.
delayed_datagram *bad_link_take(bad_link *link, uint64_t now_ns);
void bad_link_free(bad_link *link);
