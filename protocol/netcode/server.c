// Connections, each found by its address or client id in constant time.
#include "protocol/netcode/server.h"

#include "common/base/memory.h"
#include "protocol/netcode/lookup.h"
#include "protocol/netcode/rate_limit.h"

#include <sodium.h>

// The reference client discards the payloads that it has queued when a disconnect packet comes. This gives it
// a few frames to read the last one, which says why.
#define DISCONNECT_DELAY_NS (150 * NS_PER_MS)

// A server cannot tell whether a token has had a session in a directory that was since lost, restored or
// copied. So each session's nonces begin at a random point in this range, throughout which a sequence number
// takes six bytes.
#define FIRST_SEQUENCE_MIN (UINT64_C(1) << 42)
#define FIRST_SEQUENCE_MAX ((UINT64_C(1) << 48) - FIRST_SEQUENCE_MIN)

typedef struct {
    applicant who;
    uint32_t client_index;
    bool released;  // its token is stored
    bool confirmed; // it has shown that it got a keep-alive
    uint64_t sequence, sent_ns, heard_ns;
    replay_window window;
    rate_limit packets;
    netcode_traffic traffic;
} connection;

// What is left of a connection that has ended, until its disconnect packets are due.
typedef struct {
    net_address address;
    uint8_t server_key[NETCODE_KEY_BYTES];
    uint64_t sequence, due_ns;
} ended_connection;

struct netcode_server {
    netcode_server_options options;
    admission *door;
    ARRAY(connection *) connections; // NULL where free
    u32_array free_indices;
    lookup by_address, by_id; // to client indices
    ARRAY(ended_connection) ended;
    uint64_t updated_ns;
    bool closed;
};

netcode_server *netcode_server_create(const netcode_server_options *options, admission *door) {
    netcode_server *server = memory_zeroed(1, sizeof *server);
    server->options = *options;
    server->door = door;
    return server;
}

static void free_connection(connection *client) {
    if (client) {
        sodium_memzero(client, sizeof *client);
        memory_free(client);
    }
}

void netcode_server_destroy(netcode_server *server) {
    for (size_t i = 0; i < server->connections.count; i++) {
        free_connection(server->connections.items[i]);
    }
    for (size_t i = 0; i < server->ended.count; i++) {
        sodium_memzero(&server->ended.items[i], sizeof(ended_connection));
    }
    ARRAY_FREE(server->ended);
    ARRAY_FREE(server->connections);
    ARRAY_FREE(server->free_indices);
    lookup_free(&server->by_address);
    lookup_free(&server->by_id);
    memory_free(server);
}

static connection *find_connection(const netcode_server *server, const lookup *table, lookup_key key) {
    const uint64_t *client_index = lookup_find(table, key);
    return client_index ? server->connections.items[*client_index] : NULL;
}

static token_storage storage_of(const netcode_server *server, connection *client) {
    const netcode_server_options *options = &server->options;
    token_storage storage = client->released || !options->storage_of
                                ? TOKEN_STORED
                                : options->storage_of(options->context, client->client_index);
    client->released = storage == TOKEN_STORED;
    return storage;
}

static bool is_released(const netcode_server *server, connection *client) {
    return storage_of(server, client) == TOKEN_STORED;
}

static void transmit(netcode_server *server, connection *client, const uint8_t *data, size_t size) {
    if (!is_released(server, client)) {
        return;
    }
    client->traffic.sent_bytes += size;
    server->options.send(server->options.context, &client->who.address, data, size);
}

static void send_keep_alive(netcode_server *server, connection *client, uint64_t now_ns) {
    uint8_t body[KEEP_ALIVE_BYTES];
    store_little_endian(body, client->client_index, 4);
    store_little_endian(body + 4, server->options.max_clients, 4);
    datagram out;
    packet_seal(PACKET_KEEP_ALIVE, client->sequence++, client->who.server_key, body, sizeof body, &out);
    transmit(server, client, out.data, out.size);
    client->sent_ns = now_ns;
}

static void send_denial(netcode_server *server, const applicant *who) {
    datagram out;
    admission_write_denial(server->door, who, &out);
    server->options.send(server->options.context, &who->address, out.data, out.size);
}

static void end_connection(netcode_server *server, connection *client, netcode_ending cause,
                           uint64_t now_ns) {
    if (!client) {
        return;
    }
    // Asked first, because storage_of need not know a connection that has ended.
    bool released = is_released(server, client);
    server->options.ending(server->options.context, client->client_index, cause);
    if (cause != ENDING_BY_CLIENT && !released) {
        // Its client is still in the handshake, where it heeds nothing else.
        for (int copy = 0; copy < DISCONNECT_COPIES; copy++) {
            send_denial(server, &client->who);
        }
    } else if (cause != ENDING_BY_CLIENT) {
        ended_connection *last = ARRAY_ADD(server->ended);
        *last = (ended_connection){.address = client->who.address,
                                   .sequence = client->sequence,
                                   .due_ns = now_ns + DISCONNECT_DELAY_NS};
        memcpy(last->server_key, client->who.server_key, NETCODE_KEY_BYTES);
    }
    lookup_remove(&server->by_address, key_of_address(&client->who.address));
    lookup_remove(&server->by_id, key_of_id(client->who.client_id));
    server->connections.items[client->client_index] = NULL;
    ARRAY_PUSH(server->free_indices, client->client_index);
    free_connection(client);
}

static uint64_t draw_first_sequence(void) {
    uint64_t bits;
    randombytes_buf(&bits, sizeof bits);
    return FIRST_SEQUENCE_MIN + bits % (FIRST_SEQUENCE_MAX - FIRST_SEQUENCE_MIN);
}

static void begin_connection(netcode_server *server, const applicant *who, uint64_t now_ns) {
    lookup_key id = key_of_id(who->client_id);
    lookup_key address = key_of_address(&who->address);
    end_connection(server, find_connection(server, &server->by_id, id), ENDING_REPLACED, now_ns);
    end_connection(server, find_connection(server, &server->by_address, address), ENDING_TIMED_OUT, now_ns);

    connection *client = memory_alloc(sizeof *client);
    *client = (connection){.who = *who,
                           .client_index = (uint32_t)server->connections.count,
                           .sequence = draw_first_sequence(),
                           .heard_ns = now_ns};
    if (server->free_indices.count > 0) {
        client->client_index = server->free_indices.items[--server->free_indices.count];
        server->connections.items[client->client_index] = client;
    } else {
        ARRAY_PUSH(server->connections, client);
    }
    lookup_set(&server->by_id, id, client->client_index);
    lookup_set(&server->by_address, address, client->client_index);
    admission_spend(server->door, client->who.token);
    server->options.connected(server->options.context, client->client_index, &client->who);
    if (is_released(server, client)) {
        send_keep_alive(server, client, now_ns);
    }
}

static bool has_room_for(const netcode_server *server, const applicant *who) {
    const netcode_server_options *options = &server->options;
    size_t kept = options->places_kept ? options->places_kept(options->context, who->client_id) : 0;
    return server->by_id.count + kept < options->max_clients ||
           lookup_find(&server->by_id, key_of_id(who->client_id)) ||
           lookup_find(&server->by_address, key_of_address(&who->address));
}

static drop_reason reason_to_deny(const netcode_server *server, const applicant *who) {
    if (server->closed || !has_room_for(server, who)) {
        return DROP_SERVER_FULL;
    }
    const netcode_server_options *options = &server->options;
    return !options->can_store || options->can_store(options->context) ? DROP_NONE : DROP_TOKEN_NOT_STORED;
}

// Each answer is smaller than what it answers, so the server amplifies nothing.
static drop_reason answer(netcode_server *server, const applicant *who, packet_type asked, uint64_t now_ns) {
    drop_reason reason = reason_to_deny(server, who);
    if (reason != DROP_NONE) {
        send_denial(server, who);
    } else if (asked == PACKET_REQUEST) {
        datagram out;
        admission_write_challenge(server->door, who, &out);
        server->options.send(server->options.context, &who->address, out.data, out.size);
    } else {
        begin_connection(server, who, now_ns);
    }
    return reason;
}

static drop_reason receive_from_client(netcode_server *server, connection *client,
                                       const sealed_packet *packet, size_t size, uint64_t now_ns) {
    datagram body;
    drop_reason reason = packet_open(packet, client->who.client_key, &client->window, &body);
    if (reason != DROP_NONE) {
        return reason;
    }
    client->traffic.received_bytes += size;
    if (packet->type == PACKET_DISCONNECT) {
        end_connection(server, client, ENDING_BY_CLIENT, now_ns);
        return DROP_NONE;
    }
    if (!is_released(server, client)) {
        return DROP_TOKEN_NOT_STORED;
    }
    client->confirmed = true;
    client->heard_ns = now_ns;
    // Charged after decryption, so that no one else can spend a client's allowance.
    if (!rate_limit_take(&client->packets, PACKETS_PER_CLIENT_SECOND, now_ns)) {
        return DROP_RATE_LIMITED;
    }
    if (packet->type == PACKET_KEEP_ALIVE) {
        body.size = 0;
    }
    return server->options.received(server->options.context, client->client_index, packet->sequence, &body);
}

drop_reason netcode_server_receive(netcode_server *server, const net_address *from, const uint8_t *data,
                                   size_t size, net_time time) {
    const applicant *who = NULL;
    if (size > 0 && data[0] == PACKET_REQUEST) {
        drop_reason reason = admission_read_request(server->door, from, data, size, time, &who);
        return reason == DROP_NONE ? answer(server, who, PACKET_REQUEST, time.now_ns) : reason;
    }
    sealed_packet packet;
    drop_reason reason = packet_peek(data, size, &packet);
    if (reason != DROP_NONE) {
        return reason;
    }
    if (packet.type < PACKET_RESPONSE) {
        return DROP_WRONG_TYPE;
    }
    connection *client = find_connection(server, &server->by_address, key_of_address(from));
    if (packet.type != PACKET_RESPONSE) {
        return client ? receive_from_client(server, client, &packet, size, time.now_ns)
                      : DROP_UNKNOWN_ADDRESS;
    }
    reason = admission_read_response(server->door, from, &packet, &who);
    if (reason == DROP_UNKNOWN_ADDRESS && client) {
        return DROP_ALREADY_CONNECTED;
    }
    return reason == DROP_NONE ? answer(server, who, PACKET_RESPONSE, time.now_ns) : reason;
}

static void send_due_disconnects(netcode_server *server, uint64_t now_ns) {
    for (size_t i = server->ended.count; i-- > 0;) {
        ended_connection *ended = &server->ended.items[i];
        if (now_ns < ended->due_ns) {
            continue;
        }
        for (int copy = 0; copy < DISCONNECT_COPIES; copy++) {
            datagram out;
            packet_seal(PACKET_DISCONNECT, ended->sequence++, ended->server_key, "", 0, &out);
            server->options.send(server->options.context, &ended->address, out.data, out.size);
        }
        ended_connection *last = &server->ended.items[--server->ended.count];
        *ended = *last;
        sodium_memzero(last, sizeof *last);
    }
}

static void update_connection(netcode_server *server, connection *client, uint64_t now_ns) {
    bool was_released = client->released;
    token_storage storage = storage_of(server, client);
    client->heard_ns = forgive_freeze(client->heard_ns, server->updated_ns, now_ns);
    if (storage == TOKEN_NOT_STORED) {
        end_connection(server, client, ENDING_NOT_STORED, now_ns);
    } else if (has_timed_out(now_ns, client->heard_ns, client->who.timeout_s)) {
        end_connection(server, client, ENDING_TIMED_OUT, now_ns);
    } else if (was_released ? has_elapsed(now_ns, client->sent_ns, NETCODE_REPEAT_NS) : client->released) {
        send_keep_alive(server, client, now_ns);
    }
}

void netcode_server_update(netcode_server *server, uint64_t now_ns) {
    admission_update(server->door, now_ns);
    send_due_disconnects(server, now_ns);
    for (size_t client_index = 0; client_index < server->connections.count; client_index++) {
        if (server->connections.items[client_index]) {
            update_connection(server, server->connections.items[client_index], now_ns);
        }
    }
    server->updated_ns = now_ns;
}

bool netcode_server_is_parting(const netcode_server *server) {
    return server->ended.count > 0;
}

uint64_t netcode_server_next_sequence(const netcode_server *server, uint32_t client_index) {
    return server->connections.items[client_index]->sequence;
}

void netcode_server_seal(netcode_server *server, uint32_t client_index, const uint8_t *payload, size_t size,
                         datagram *out) {
    connection *client = server->connections.items[client_index];
    packet_seal(PACKET_PAYLOAD, client->sequence++, client->who.server_key, payload, size, out);
}

void netcode_server_send(netcode_server *server, uint32_t client_index, const uint8_t *sealed, size_t size,
                         uint64_t now_ns) {
    connection *client = server->connections.items[client_index];
    if (!client->confirmed) {
        send_keep_alive(server, client, now_ns);
    }
    transmit(server, client, sealed, size);
    client->sent_ns = now_ns;
}

void netcode_server_disconnect(netcode_server *server, uint32_t client_index, uint64_t now_ns) {
    end_connection(server, server->connections.items[client_index], ENDING_BY_SERVER, now_ns);
}

void netcode_server_close(netcode_server *server) {
    server->closed = true;
}

netcode_traffic netcode_server_traffic(const netcode_server *server, uint32_t client_index) {
    return server->connections.items[client_index]->traffic;
}
