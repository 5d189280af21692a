// Converts between net_address and the operating system's socket addresses.
#pragma once

#include "protocol/netcode/address.h"

#include <string.h>
#include <uv.h>

// Any family but IPv4 and IPv6 gives ADDRESS_NONE.
static inline net_address address_from_socket(const struct sockaddr *from) {
    if (from->sa_family == AF_INET) {
        struct sockaddr_in ipv4;
        memcpy(&ipv4, from, sizeof ipv4);
        return address_ipv4((const uint8_t *)&ipv4.sin_addr, ntohs(ipv4.sin_port));
    }
    if (from->sa_family == AF_INET6) {
        struct sockaddr_in6 ipv6;
        memcpy(&ipv6, from, sizeof ipv6);
        return address_ipv6((const uint8_t *)&ipv6.sin6_addr, ntohs(ipv6.sin6_port));
    }
    return (net_address){0};
}

// Returns the length of what it wrote. With `ipv6_socket`, an IPv4 address is written mapped.
static inline socklen_t address_to_socket(const net_address *address, bool ipv6_socket,
                                          struct sockaddr_storage *to) {
    if (address->family == ADDRESS_IPV4 && !ipv6_socket) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(address->port)};
        memcpy(&ipv4.sin_addr, address->bytes, sizeof ipv4.sin_addr);
        memcpy(to, &ipv4, sizeof ipv4);
        return sizeof ipv4;
    }
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
    address_ipv6_bytes(address, (uint8_t *)&ipv6.sin6_addr);
    memcpy(to, &ipv6, sizeof ipv6);
    return sizeof ipv6;
}
