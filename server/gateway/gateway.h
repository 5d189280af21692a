// The server's side of the network: sessions, input queues and snapshots, with no socket or clock.
// One thread makes every call. A host does this on each tick:
//
//   gateway_receive     for each datagram that has arrived
//   gateway_commands    appends the joins, leaves and inputs of the next tick
//   world_step
//   gateway_observe     also after every world_apply
//   gateway_send        time-outs, snapshots, keep-alives
//
// While the world is paused it leaves out the middle three, and goes on calling the other two about
// once a tick for as long as gateway_is_idle is false. Clients that connect meanwhile are welcomed,
// and get their avatars on the next tick.
#pragma once

#include "protocol/netcode/netcode.h"
#include "server/replication/settings.h"
#include "server/sim/world.h"

enum {
    // A client's messages reach the game at this rate, at a unit for every 256 bytes or part of them.
    GATEWAY_MESSAGE_UNITS_PER_SECOND = 256,
    // For the client library's longest pause between attempts, which is 12 s, and for its backend.
    GATEWAY_REJOIN_SLACK_MS = 30000,
    GATEWAY_INBOX_BYTES = 64 << 10, // of those that wait; past it, the client has to hold the rest
};

// As rejoin_grace_ms: the time that the client's token allows it to return in, and the slack above.
#define REJOIN_GRACE_BY_TOKEN UINT32_MAX

typedef struct gateway gateway;

typedef struct {
    uint64_t client_id;
    net_address address;
    bool playing;  // false until its hello is accepted
    far_id avatar; // 0 until it has joined the world
    uint64_t connected_ns;
    float round_trip_ms;
    float loss; // the recent share of packets to it that were not acknowledged, from 0 to 1
    float sent_bytes_per_second, received_bytes_per_second;
    uint64_t sent_bytes, received_bytes; // UDP payload
    uint64_t inputs_applied, inputs_missed;
} gateway_client;

typedef struct {
    uint8_t private_key[NETCODE_KEY_BYTES];
    const net_address *public_addresses; // a token must name one of them; copied
    size_t public_address_count;         // 1 to NETCODE_ADDRESSES_MAX
    uint32_t max_clients;                // 1 to SESSIONS_MAX
    uint32_t snapshot_rate;              // a second; at most one a tick is sent
    uint32_t client_bytes_per_second;
    const replication_settings *replication; // for all but those two; NULL means the defaults
    const char *game_id, *game_build;        // for a world without a module: up to 127 bytes, or NULL
    // How long the session of a client that timed out, or that a resumed world holds, waits for that
    // client to come back to the same avatar. 0 ends it on the next tick. Meanwhile it keeps its place
    // among max_clients.
    uint32_t rejoin_grace_ms;
    // A client that is turned away for the first `barred_ms`, because it brought the last server down.
    uint64_t barred_client_id;
    uint32_t barred_ms;
    workers *pool; // borrowed, for encoding and sealing; may be NULL

    // These are called on the caller's thread only, and must not call the gateway.
    datagram_sender *send;
    // Store it, and hand it to gateway_add_spent_token after a restart. Called before the session's
    // first packet is sent. May be NULL.
    void (*token_spent)(void *context, const spent_token *token);
    // How many of those are on disk. A session sends nothing until its own is, so that no crash gives a token
    // a second session. May be NULL.
    uint64_t (*tokens_stored)(void *context);
    // While it is false, tokens that are not on disk are denied. May be NULL.
    bool (*can_store_tokens)(void *context);
    // The client's last token need only be kept until it expires. May be NULL.
    void (*session_ended)(void *context, uint64_t client_id);
    // For logs. `reason` is NULL for a connection, or why it ended. May be NULL.
    void (*client_changed)(void *context, const gateway_client *client, const char *reason);
    void *context;
} gateway_options;

typedef struct {
    uint64_t received_datagrams, received_bytes, sent_datagrams, sent_bytes;
    uint64_t connections, snapshots;
    uint64_t drops[DROP_REASON_COUNT]; // see drop_reason_name
} gateway_counters;

// Borrows `sim`, and only reads it. Sessions that it already holds wait for rejoin_grace_ms.
gateway *gateway_create(const gateway_options *options, const world *sim, net_time time);
// Tells no one: call gateway_shutdown first.
void gateway_destroy(gateway *gate);

// Any bytes from anyone. `time` is when the datagram arrived. Handshakes are answered at once.
void gateway_receive(gateway *gate, const net_address *from, const uint8_t *data, size_t size, net_time time);

// Appends the commands for the next world_step, which must follow: leaves, joins, messages, then at most one
// input for each client. `time` is when that tick was due. Joins still need world_assign_ids.
void gateway_commands(gateway *gate, net_time time, command_list *commands);

// Takes note of world_events. Call it exactly once after each world_step and each world_apply.
void gateway_observe(gateway *gate);

// Ends silent sessions, and sends whatever is due.
void gateway_send(gateway *gate, net_time time);

// True when nothing is connected, connecting or parting, so that gateway_send has nothing to do.
bool gateway_is_idle(const gateway *gate);

// Of max_clients: those connected, and those whose sessions wait for them.
size_t gateway_places_taken(const gateway *gate);
size_t gateway_client_count(const gateway *gate);
// In no particular order. Indices hold until the next call that takes the gateway without const.
gateway_client gateway_client_at(const gateway *gate, size_t index);
gateway_counters gateway_get_counters(const gateway *gate);

// Tells the client why, and disconnects it; its session leaves on the next tick. `text` may be NULL.
// False when that client is not connected.
bool gateway_kick(gateway *gate, uint64_t client_id, const char *text, net_time time);

// Tells every client and disconnects it, and lets no more in. Their sessions stay in the world, so
// that after a restart they can take up the same avatars.
void gateway_shutdown(gateway *gate, const char *text, net_time time);

// True while a client that has had its farewell is still owed its disconnect, which gateway_send sends.
bool gateway_is_parting(const gateway *gate);

// Before any datagram, and in the order in which they were spent. True when its client has a session.
bool gateway_add_spent_token(gateway *gate, const spent_token *token);
