// A UDP endpoint, IPv4 or IPv6, with no tie to any socket library.
#pragma once

#include "common/base/failure.h"

#include <stddef.h>
#include <stdint.h>

enum {
    ADDRESS_TEXT_BYTES = 56
};

// Connect tokens hold these numbers.
typedef enum {
    ADDRESS_NONE = 0,
    ADDRESS_IPV4 = 1,
    ADDRESS_IPV6 = 2
} address_family;

// Plain data. An IPv4 peer of a dual-stack socket (::ffff:a.b.c.d) is always held as IPv4.
typedef struct {
    uint8_t bytes[16]; // in network order; IPv4 uses the first four, and the rest are zero
    uint16_t port;
    uint16_t family; // an address_family
} net_address;

net_address address_ipv4(const uint8_t bytes[4], uint16_t port);
// A mapped address becomes IPv4.
net_address address_ipv6(const uint8_t bytes[16], uint16_t port);
// The bytes that an IPv6 socket needs: an IPv4 address in its mapped form.
void address_ipv6_bytes(const net_address *address, uint8_t bytes[16]);

// "192.0.2.1:7777", "[2001:db8::1]:7777" or "localhost:7777". Other names are refused: looking
// them up is I/O.
bool address_parse(const char *text, net_address *address, failure *why);
// As address_parse reads it, with IPv6 in the form of RFC 5952. Returns `text`.
char *address_format(const net_address *address, char text[ADDRESS_TEXT_BYTES]);

bool address_equal(const net_address *a, const net_address *b);
// 0.0.0.0 or ::, which a socket can bind but no client can reach.
bool address_is_any(const net_address *address);
bool address_is_loopback(const net_address *address);
