// A netcode client: datagrams and time in; payloads and datagrams out.
#pragma once

#include "protocol/netcode/packet.h"

typedef enum {
    NETCODE_DISCONNECTED,
    NETCODE_REQUESTING,
    NETCODE_RESPONDING,
    NETCODE_CONNECTED,
    // The ways that it ends, other than by netcode_client_disconnect.
    NETCODE_CLOSED_BY_SERVER,
    NETCODE_DENIED,
    NETCODE_NO_ANSWER,
    NETCODE_TIMED_OUT,
    NETCODE_TOKEN_EXPIRED,
} netcode_state;

// Owns no memory. Zero is disconnected. Callers may read it.
typedef struct {
    netcode_state state;
    public_token token;
    uint32_t address_index;
    uint64_t sequence; // of the next packet; it goes on counting from one address to the next
    uint64_t began_ns, heard_ns, updated_ns, repeat_at_ns;
    uint8_t challenge[CHALLENGE_BYTES];
    replay_window window;
    datagram_sender *send;
    void *context;
} netcode_client;

// Nothing is sent until the next update.
void netcode_client_start(netcode_client *client, const public_token *token, datagram_sender *send,
                          void *context, uint64_t now_ns);
// Tells the server, if there is one to tell.
void netcode_client_disconnect(netcode_client *client);
// Repeats, keep-alives and time-outs.
void netcode_client_update(netcode_client *client, uint64_t now_ns);

typedef struct {
    bool present; // for a payload, or for a keep-alive, which has no bytes
    uint64_t sequence;
    datagram body;
} netcode_delivery;

// Payloads that a disconnect packet overtook are still delivered, since they may say why it came.
drop_reason netcode_client_receive(netcode_client *client, const net_address *from, const uint8_t *data,
                                   size_t size, uint64_t now_ns, netcode_delivery *delivery);
// Only while connected.
void netcode_client_send(netcode_client *client, const uint8_t *payload, size_t size, uint64_t now_ns);
