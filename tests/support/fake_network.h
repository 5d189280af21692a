// A seeded network with its own clock, between one server and its clients. It opens no socket.
#pragma once

#include "protocol/channel/bad_link.h"
#include "protocol/netcode/lookup.h"

typedef struct fake_network fake_network;

// Must stay where it is while it is attached.
typedef struct {
    fake_network *network;
    net_address address;
    datagram_sender *receive; // is given the address that a datagram came from
    void *context;
    link_faults up, down; // of a client's own link; a loss of 1 is a one-way outage
    datagram last_sent;
} fake_port;

// Zero is empty, with seed 0 and the time 0.
struct fake_network {
    bad_link link;
    uint64_t now_ns;
    ARRAY(fake_port *) ports; // the first is the server; NULL once detached
    lookup index_of_address;
};

// Gives the port the next free address. All of them share one host.
void fake_network_attach(fake_network *network, fake_port *port, datagram_sender *receive, void *context);
// A datagram_sender whose context is a fake_port. A datagram past the size limit fails the test.
void fake_port_send(void *port, const net_address *to, const uint8_t *data, size_t size);
// Moves the clock on, and delivers what is then due, answers included.
void fake_network_advance(fake_network *network, uint64_t span_ns);
net_time fake_network_time(const fake_network *network);
void fake_network_free(fake_network *network);
