// A netcode server: datagrams and time in; connections, payloads and datagrams out.
// Beyond the standard, a fresh token for a connected client id or address replaces that connection
// once its challenge completes, so a client that crashed need not wait for its own time-out.
#pragma once

#include "protocol/netcode/admission.h"

enum {
    PACKETS_PER_CLIENT_SECOND = 4000
};

typedef struct netcode_server netcode_server;

typedef enum {
    ENDING_BY_CLIENT,
    ENDING_BY_SERVER,
    ENDING_TIMED_OUT,
    ENDING_REPLACED,
    ENDING_NOT_STORED, // its token could not be, so it was denied before it had been sent anything
} netcode_ending;

// Whether the use of a token would be remembered after a crash.
typedef enum {
    TOKEN_STORED,
    TOKEN_PENDING,
    TOKEN_NOT_STORED,
} token_storage;

// A client index is below max_clients and names one connection until it has ended.
typedef struct {
    uint32_t max_clients;
    datagram_sender *send;
    // Comes before any packet of the connection is sent.
    void (*connected)(void *context, uint32_t client_index, const applicant *who);
    // The connection can still send during this call.
    void (*ending)(void *context, uint32_t client_index, netcode_ending cause);
    // A keep-alive comes as an empty payload. It may end the connection.
    drop_reason (*received)(void *context, uint32_t client_index, uint64_t sequence, const datagram *payload);
    void *context;
    // The rest may be NULL.
    // Asked for as long as it is pending. Until it is stored, the connection sends and receives nothing.
    token_storage (*storage_of)(void *context, uint32_t client_index);
    // While it is false, every handshake is denied, and its token stays good.
    bool (*can_store)(void *context);
    // How many of max_clients are kept for clients that may come back; 0 if this is one of them.
    size_t (*places_kept)(void *context, uint64_t client_id);
} netcode_server_options;

// Datagrams' bytes, over the life of one connection.
typedef struct {
    uint64_t sent_bytes, received_bytes;
} netcode_traffic;

// Borrows `door`.
netcode_server *netcode_server_create(const netcode_server_options *options, admission *door);
void netcode_server_destroy(netcode_server *server);

drop_reason netcode_server_receive(netcode_server *server, const net_address *from, const uint8_t *data,
                                   size_t size, net_time time);
// Time-outs, keep-alives, and the disconnect packets of connections that have ended.
void netcode_server_update(netcode_server *server, uint64_t now_ns);
// True while a connection that has ended is still owed its disconnect packets.
bool netcode_server_is_parting(const netcode_server *server);

// The sequence number that the next packet sealed for that client will have.
uint64_t netcode_server_next_sequence(const netcode_server *server, uint32_t client_index);
// Different clients may be sealed for on different threads at once.
void netcode_server_seal(netcode_server *server, uint32_t client_index, const uint8_t *payload, size_t size,
                         datagram *out);
void netcode_server_send(netcode_server *server, uint32_t client_index, const uint8_t *sealed, size_t size,
                         uint64_t now_ns);

void netcode_server_disconnect(netcode_server *server, uint32_t client_index, uint64_t now_ns);
// Denies everyone from now on.
void netcode_server_close(netcode_server *server);
netcode_traffic netcode_server_traffic(const netcode_server *server, uint32_t client_index);
