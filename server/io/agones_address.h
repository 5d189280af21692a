// Finds the address for clients in a GameServer, as the Agones SDK's /gameserver gives it.
#pragma once

#include "protocol/netcode/address.h"

enum {
    AGONES_ANSWER_MAX_BYTES = 1 << 20 // Kubernetes allows 256 KiB of annotations, which escapes lengthen
};

// FAILURE_NOT_FOUND while the address or the port is still to be assigned. A NULL `assigned` checks only
// that the answer is a GameServer.
bool agones_read_address(const void *answer, size_t size, net_address *assigned, failure *why);
