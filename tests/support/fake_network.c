// Routes datagrams by address over one bad link.
#include "tests/support/fake_network.h"

#include "tests/support/test.h"

void fake_network_attach(fake_network *network, fake_port *port, datagram_sender *receive, void *context) {
    static const uint8_t host[4] = {127, 0, 0, 1};
    port->network = network;
    port->address = address_ipv4(host, (uint16_t)(1000 + network->ports.count));
    port->receive = receive;
    port->context = context;
    lookup_set(&network->index_of_address, key_of_address(&port->address), network->ports.count);
    ARRAY_PUSH(network->ports, port);
}

static fake_port *port_at(const fake_network *network, const net_address *address) {
    const uint64_t *index = lookup_find(&network->index_of_address, key_of_address(address));
    return index ? network->ports.items[*index] : NULL;
}

void fake_port_send(void *port, const net_address *to, const uint8_t *data, size_t size) {
    fake_port *sender = port;
    fake_network *network = sender->network;
    assert_true(size <= DATAGRAM_MAX_BYTES);
    sender->last_sent.size = size;
    memcpy(sender->last_sent.data, data, size);
    fake_port *receiver = port_at(network, to);
    if (receiver) {
        const link_faults *faults = receiver == network->ports.items[0] ? &sender->up : &receiver->down;
        // The receiver travels as its number, since it may be gone on arrival.
        const uint64_t *index = lookup_find(&network->index_of_address, key_of_address(to));
        bad_link_send(&network->link, faults, (void *)(uintptr_t)*index, &sender->address, data, size,
                      network->now_ns);
    }
}

void fake_network_advance(fake_network *network, uint64_t span_ns) {
    network->now_ns += span_ns;
    for (delayed_datagram *due; (due = bad_link_take(&network->link, network->now_ns)) != NULL;
         memory_free(due)) {
        const fake_port *receiver = network->ports.items[(uintptr_t)due->owner];
        if (receiver) {
            receiver->receive(receiver->context, &due->peer, due->data, due->size);
        }
    }
}

net_time fake_network_time(const fake_network *network) {
    return (net_time){network->now_ns, 1800000000 + network->now_ns / NS_PER_SECOND};
}

void fake_network_free(fake_network *network) {
    bad_link_free(&network->link);
    ARRAY_FREE(network->ports);
    lookup_free(&network->index_of_address);
}
