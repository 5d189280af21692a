// The game's UDP socket, on a libuv loop and a thread of its own, so that neither a long tick nor a
// large admin request lets the kernel's buffer overflow. One other thread makes all the calls below.
#pragma once

#include "server/os/sockets.h"
#include "server/serve/datagram_queue.h"

enum {
    UDP_QUEUE_BYTES = 8 << 20,  // each way; about a second of inputs from a thousand clients
    UDP_SOCKET_BYTES = 4 << 20, // asked of the kernel each way, which may grant less
};

typedef struct udp_thread udp_thread;

typedef struct {
    uint64_t socket_full, receive_queue_full, send_queue_full, send_failed;
} udp_drops;

// Borrows the socket. `arrived` is called on the port's thread, with how many datagrams now wait.
udp_thread *udp_thread_start(const bound_socket *bound, void (*arrived)(void *context, size_t waiting),
                             void *context);
// Sends what has been flushed, then ends the thread.
void udp_thread_stop(udp_thread *port);
// Call it once no other thread opens files. libuv closes its descriptors unseen by ThreadSanitizer, which
// would take the next use of their numbers for a race. Takes NULL.
void udp_thread_destroy(udp_thread *port);

// Replaces the contents of `batch`. A datagram over DATAGRAM_MAX_BYTES is cut to one byte more.
void udp_thread_receive(udp_thread *port, datagram_batch *batch);
// Neither of these waits for the network. Nothing leaves before a flush.
void udp_thread_send(udp_thread *port, const net_address *to, const uint8_t *data, size_t size);
void udp_thread_flush(udp_thread *port);

udp_drops udp_thread_drops(udp_thread *port);
// What the kernel granted for receiving.
size_t udp_thread_socket_bytes(const udp_thread *port);
