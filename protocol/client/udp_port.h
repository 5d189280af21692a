// A client's UDP sockets on a libuv loop: one for each address family, opened when first sent through.
#pragma once

#include "protocol/client/socket_address.h"
#include "protocol/netcode/netcode.h"

typedef struct udp_port udp_port;

// `receive` is given the address that a datagram came from.
udp_port *udp_port_create(uv_loop_t *loop, datagram_sender *receive, void *context);
// Gives 0, or libuv's error.
int udp_port_send(udp_port *port, const net_address *to, const uint8_t *data, size_t size);
// Receives nothing more, and frees itself when the loop next runs.
void udp_port_close(udp_port *port);
