// Turns what an operator types into addresses, and addresses into bound sockets.
#pragma once

#include "protocol/netcode/address.h"

#include <stdbool.h>

// As address_parse, and also looks up host names, preferring IPv4.
bool address_resolve(const char *text, net_address *address, failure *why);

typedef struct {
    int descriptor;      // non-blocking; -1 when closed
    net_address address; // with the port that it really got
} bound_socket;

// Binding [::] takes IPv4 as well, whatever the system's default.
bool socket_bind_udp(const net_address *address, bound_socket *bound, failure *why);
bool socket_listen_tcp(const net_address *address, bound_socket *bound, failure *why);
void socket_close(bound_socket *bound);

// Where this machine reaches a socket: its own address, or 127.0.0.1 when it is bound to every one.
net_address socket_local_address(const bound_socket *bound);
