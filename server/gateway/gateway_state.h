// What the gateway's files share. Nothing else includes it.
#pragma once

#include "protocol/channel/acks.h"
#include "protocol/channel/greeting.h"
#include "protocol/channel/stream.h"
#include "protocol/netcode/lookup.h"
#include "protocol/netcode/rate_limit.h"
#include "protocol/netcode/server.h"
#include "server/gateway/gateway.h"
#include "server/gateway/gateway_inputs.h"
#include "server/replication/edit_feed.h"
#include "server/replication/field_feed.h"
#include "server/replication/replication.h"

// One connection. It becomes a session in the world once it has been welcomed.
// What every tick looks at comes first, so that it can be fetched together.
typedef struct {
    uint32_t client_index; // netcode's
    bool welcomed, joined, has_arrival;
    uint64_t client_id, sent_ns;
    int64_t arrival; // of its newest packet, in fractions of a tick since tick 0
    uint64_t metered_ns;

    replication_client *view;  // from when the welcome has arrived
    edit_feed edits;           // likewise
    uint64_t segments_paid_ns; // likewise: until when its segments have used their part of the budget
    field_feed fields;
    uint64_t fields_due_ns;
    byte_writer inbox; // messages for the game, each after its size
    byte_writer mail;  // messages from the game, each after its size; those from `mail_taken` on still wait
    size_t mail_taken;

    stream_sender outgoing;
    stream_receiver incoming;
    ack_tracker acks;
    input_queue inputs;

    uint64_t first_sequence; // of the packets to it
    size_t list_index;       // among the gateway's peers
    uint64_t connected_ns;
    uint64_t token_number; // among those that this gateway has spent, from 1
    uint32_t return_s;     // its token's
    net_address address;
    uint8_t user_data[SESSION_USER_DATA_BYTES];
    farewell goodbye; // set before the server ends the connection
    rate_limit segments;
    uint32_t welcome_segments;
    uint64_t messages_paid_ns;
    netcode_traffic metered;
    float sent_bytes_per_second, received_bytes_per_second;
} peer;

enum {
    PEERS_AHEAD = 4 // how far a loop over the peers fetches ahead
};

struct gateway {
    gateway_options options;
    const world *sim;
    welcome greeting; // borrows the world's tables
    admission *door;
    netcode_server *transport;
    replication *replicator;
    field_ledger *ledger;
    gateway_counters counters;
    uint64_t barred_until_ns;
    uint64_t now_ns; // of the call in progress

    peer **peer_at_index;
    ARRAY(peer *) peers;
    lookup index_of_client;
    lookup departures; // from the client id of a session with no connection to when it must leave
    lookup awaited;    // the client ids among those that may come back, and have not

    uint64_t tick, tick_due_ns; // the last that was given commands; tick 0 until there is one
    uint32_t unsent_ticks;      // since the last send
    uint32_t send_ticks;        // that the send in progress stands for: 1, unless the host skipped some
    bool paused;
    byte_writer outboxes[WORKERS_MAX];
};

// Tells the peer why and disconnects it, which frees it.
void dismiss_peer(gateway *gate, peer *client, farewell_cause cause, const char *text);
void note_session_ended(gateway *gate, uint64_t client_id);
// Whether the world can be taken to be stepping at that time.
bool tick_clock_runs(const gateway *gate, uint64_t now_ns);

// NULL when that client is not connected.
peer *find_peer(const gateway *gate, uint64_t client_id);

// In gateway_game.c. Adding to the inbox gives false when the peer is gone.
bool inbox_add(gateway *gate, peer *client, const byte_reader *message);
void add_messages(gateway *gate, command_list *commands);
void observe_game(gateway *gate);
// Moves about a segment of the game's messages to the stream.
void forward_mail(peer *client);

// In gateway_receive.c.
drop_reason receive_payload(void *context, uint32_t client_index, uint64_t sequence, const datagram *payload);
void settle_packet(void *context, const sent_packet *packet, bool arrived);

// In gateway_send.c.
void send_farewell(gateway *gate, const peer *client);
