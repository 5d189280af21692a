// Lets a socket that is bound to every address answer each peer from the address that it wrote to.
// Left alone, the kernel picks by route, and a client ignores answers from an address it does not know.
#pragma once

#include "protocol/netcode/address.h"

#include <netinet/in.h>
#include <stdalign.h>
#include <stdbool.h>
#include <sys/socket.h>

typedef struct {
    alignas(struct cmsghdr) uint8_t bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} control_buffer;

// A cache of fixed size, for one thread. A peer that has dropped out is answered by route.
typedef struct reply_sources reply_sources;

// Asks the socket to say where each datagram was sent.
reply_sources *reply_sources_create(int descriptor, bool ipv6);
void reply_sources_destroy(reply_sources *sources);

void reply_sources_learn(reply_sources *sources, const net_address *peer, struct msghdr *received);
void reply_sources_apply(reply_sources *sources, const net_address *peer, struct msghdr *to_send,
                         control_buffer *control);
