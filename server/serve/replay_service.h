// Serves the inspector and the admin API on a recording, until a signal asks it to stop.
#pragma once

#include "protocol/netcode/address.h"
#include "server/trace/replay.h"

enum {
    REPLAY_WAYPOINT_BYTES = 512 << 20
};

typedef struct {
    trace_source source;
    replay_options playing; // the service fills in the clock and the hooks
    uint64_t to;
    net_address admin;
    // Called once it listens, with the address and a token that nothing else knows.
    void (*ready)(const void *context, const char *address, const char *token);
    const void *context;
} replay_service_options;

bool replay_service_run(const replay_service_options *options, failure *why);
