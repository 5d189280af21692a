// The game's UDP socket, on a libuv loop and a thread of its own, so that neither a long tick nor a
// large admin request lets the kernel's buffer overflow. One other thread makes all the calls below.
#pragma once

#include "server/io/datagram_queue.h"
#include "server/io/sockets.h"

enum {
    UDP_QUEUE_BYTES = 8 << 20,  // each way; about a second of inputs from a thousand clients
    UDP_SOCKET_BYTES = 4 << 20, // asked of the kernel each way, which may grant less
};

typedef struct udp_port udp_port;

typedef struct {
    uint64_t socket_full, receive_queue_full, send_queue_full, send_failed;
} udp_drops;

// Borrows the socket. `arrived` is called on the port's thread, with how many datagrams now wait.
udp_port *udp_port_start(const bound_socket *bound, void (*arrived)(void *context, size_t waiting),
                         void *context);
// Sends what has been flushed, then ends the thread.
void udp_port_stop(udp_port *port);

// Replaces the contents of `batch`. A datagram over DATAGRAM_MAX_BYTES is cut to one byte more.
void udp_port_receive(udp_port *port, datagram_batch *batch);
// Neither of these waits for the network. Nothing leaves before a flush.
void udp_port_send(udp_port *port, const net_address *to, const uint8_t *data, size_t size);
void udp_port_flush(udp_port *port);

udp_drops udp_port_drops(udp_port *port);
// What the kernel granted for receiving.
size_t udp_port_socket_bytes(const udp_port *port);
