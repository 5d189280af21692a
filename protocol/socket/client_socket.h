// A client's UDP sockets on a libuv loop: one for each address family, opened when first sent through.
#pragma once

#include "protocol/netcode/netcode.h"
#include "protocol/socket/socket_address.h"

typedef struct client_socket client_socket;

// `receive` is given the address that a datagram came from.
client_socket *client_socket_create(uv_loop_t *loop, datagram_sender *receive, void *context);
// Gives 0, or libuv's error.
int client_socket_send(client_socket *port, const net_address *to, const uint8_t *data, size_t size);
// Receives nothing more, and frees itself when the loop next runs.
void client_socket_close(client_socket *port);
