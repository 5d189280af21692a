// Makes a host and keeps it going. A driver, real or simulated, does this on one thread:
//
//   until host_has_stopped:
//       host_receive    for each datagram that has arrived
//       host_advance
//       start operations (host.h), then wait for host_deadline_ns, a datagram or the journal's wake
#pragma once

#include "server/gateway/gateway.h"
#include "server/host/host.h"
#include "server/journal/journal.h"
#include "server/sim/game.h"

#define HOST_NO_DEADLINE UINT64_MAX

typedef struct {
    world *sim; // borrowed, as is the journal, which must be recording it
    journal_writer *journal;
    world_options simulation;   // the host adds its own timing of phases
    gateway_options network;    // copied
    size_t token_address_count; // minted tokens name this many of the public addresses; 0 is all
    bool paused;
    const char *fault; // borrowed; see host_status

    // These get network.context too.
    journal_time (*now)(void *context);
    void (*flush)(void *context);                       // after a round of sends; may be NULL
    void (*time_lost)(void *context, uint64_t lost_ns); // may be NULL
    // Adds the drops that happen before host_receive, up to `room`, and returns how many. May be NULL.
    size_t (*count_drops)(void *context, drop_tally *drops, size_t room);
    // A game's log lines, and its reports once they would survive a crash. Either may be NULL.
    void (*game_logged)(void *context, const game_output *line);
    void (*report_durable)(void *context, uint64_t tick, const game_output *report);
} host_options;

host *host_create(const host_options *options);
// Operations that are still waiting are refused.
void host_destroy(host *server);

// As gateway_add_spent_token.
bool host_add_spent_token(host *server, const spent_token *token);

// Any bytes from anyone. Answers to handshakes are flushed by the next host_advance.
void host_receive(host *server, const net_address *from, const uint8_t *data, size_t size,
                  uint64_t arrived_ns);

// Does what is due, which is at most one tick. Calling it early is harmless.
void host_advance(host *server);
// When host_advance must next be called; it may have passed.
uint64_t host_deadline_ns(const host *server);

// True once a shutdown has been answered.
bool host_has_stopped(const host *server);
// As gateway_places_taken.
size_t host_player_count(const host *server);
