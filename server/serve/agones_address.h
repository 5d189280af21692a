// Finds the address for clients in a GameServer, as the Agones SDK's /gameserver gives it.
#pragma once

#include "protocol/netcode/address.h"

enum {
    AGONES_ANSWER_MAX_BYTES = 1 << 20 // Kubernetes allows 256 KiB of annotations, which escapes lengthen
};

typedef enum {
    AGONES_NEEDS_NOTHING, // only that the answer is a GameServer
    AGONES_NEEDS_PORT,
    AGONES_NEEDS_ADDRESS, // and its port
} agones_need;

// Fills in as much of `assigned` as is needed. FAILURE_NOT_FOUND while that is still to be assigned.
bool agones_read_address(const void *answer, size_t size, agones_need need, net_address *assigned,
                         failure *why);
