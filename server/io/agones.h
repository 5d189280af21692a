// A server's side of the Agones REST SDK, which a sidecar on loopback answers. See docs/agones.md.
#pragma once

#include "protocol/netcode/address.h"

#define AGONES_PORT_VARIABLE "AGONES_SDK_HTTP_PORT"

typedef struct agones agones;

// Says nothing yet.
agones *agones_create(uint16_t port);
void agones_destroy(agones *sidecar);

typedef enum {
    AGONES_ANSWERED,
    AGONES_INTERRUPTED, // `interrupt` became readable
    AGONES_FAILED,
} agones_outcome;

// Asks for the GameServer until the sidecar answers and, unless `assigned` is NULL, until the answer has an
// address and a port. It parses JSON, so no other thread may meanwhile.
agones_outcome agones_await(agones *sidecar, uint32_t limit_seconds, int interrupt, net_address *assigned,
                            failure *why);

// A thread of its own reports ready once and health from then on, but each only when `is_well`, which it
// calls, says so.
void agones_start_reporting(agones *sidecar, bool (*is_well)(void *context, failure *why), void *context);
void agones_stop_reporting(agones *sidecar);

// Tries for a few seconds if the sidecar was ever told that the server is ready, and otherwise once.
void agones_report_shutdown(agones *sidecar);
