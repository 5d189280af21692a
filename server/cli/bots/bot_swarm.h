// Many wandering clients in one process, each on its own UDP socket, behind a link as bad as is asked for.
#pragma once

#include "farfield/client.h"
#include "protocol/channel/bad_link.h"
#include "server/cli/token_source.h"

#include <stdatomic.h>

typedef struct {
    const token_source *tokens;
    size_t count, predicting; // the first of them predict
    uint64_t first_client_id, seed, duration_ns;
    uint32_t packets_per_second;
    link_faults faults;        // of each direction
    const server_file *server; // names the heightmap for those that predict; may be NULL
    const char *directory;     // the server's, which holds that

    // For a caller with other threads. Any of these may be NULL.
    const atomic_bool *stop;
    void (*inspect)(void *context, const far_client *client); // each bot, just before it leaves
    void *context;
} swarm_options;

typedef struct {
    bool connected;      // at any time
    uint64_t connect_ns; // from the start until it was welcomed
    far_reason reason;   // why it ended early, or FAR_REASON_NONE
    char text[256];
    size_t entities; // in view at the end
    // How old its moving entities' states were, whenever it was looked at.
    uint64_t staleness_count;
    double staleness_sum_ms, staleness_max_ms;
    far_client_stats stats;
} bot_result;

// Sending is most of what a bot costs, so a large swarm packs two ticks into a packet.
static inline uint32_t swarm_usual_packet_rate(size_t count) {
    return count > 256 ? 32 : 64;
}

// Runs until the time is up, every bot has been disconnected, or SIGINT or SIGTERM arrives.
// `results` has room for every bot.
bool swarm_run(const swarm_options *options, bot_result *results, uint64_t *elapsed_ns, failure *why);
