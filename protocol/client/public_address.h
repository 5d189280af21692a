// Converts between the public header's address and the protocol's.
#pragma once

#include "farfield/client.h"
#include "protocol/netcode/address.h"

#include <string.h>

static inline far_address address_to_public(const net_address *address) {
    far_address result = {.port = address->port, .version = address->family == ADDRESS_IPV4 ? 4 : 6};
    memcpy(result.bytes, address->bytes, sizeof result.bytes);
    return result;
}

static inline net_address address_from_public(const far_address *address) {
    return address->version == 4 ? address_ipv4(address->bytes, address->port)
                                 : address_ipv6(address->bytes, address->port);
}
