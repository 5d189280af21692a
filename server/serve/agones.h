// A server's side of the Agones REST SDK, which a sidecar on loopback answers. See docs/agones.md.
#pragma once

#include "server/serve/agones_address.h"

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

// Asks for the GameServer until the sidecar answers with what is needed. It parses JSON, so no other
// thread may meanwhile.
agones_outcome agones_await(agones *sidecar, uint32_t limit_seconds, int interrupt, agones_need need,
                            net_address *assigned, failure *why);

typedef struct {
    bool is_healthy, disk_works;
    failure trouble; // when it is not healthy
    uint32_t players, max_players;
} agones_status;

// A thread of its own asks for the status twice a second. While that is healthy it reports ready once, and
// health from then on. It keeps the counter "players" and the label "disk" up to date.
void agones_start_reporting(agones *sidecar, agones_status (*get_status)(void *context), void *context);
void agones_stop_reporting(agones *sidecar);

// Tries for a few seconds if the sidecar was ever told that the server is ready, and otherwise once.
void agones_report_shutdown(agones *sidecar);
