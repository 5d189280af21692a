// Connections, each found by its address or client id in constant time.
#include "protocol/netcode/server.h"

#include "common/base/memory.h"
#include "protocol/netcode/lookup.h"
#include "protocol/netcode/rate_limit.h"

#include <sodium.h>

typedef struct {
    applicant who;
    uint32_t slot;
    bool released;  // may_send has said yes
    bool confirmed; // it has shown that it got a keep-alive
    uint64_t sequence, sent_ns, heard_ns;
    replay_window window;
    rate_limit packets;
    netcode_traffic traffic;
} connection;

struct netcode_server {
    netcode_server_options options;
    admission *door;
    ARRAY(connection *) slots; // NULL where free
    u32_array free_slots;
    lookup by_address, by_id; // to slots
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
    for (size_t i = 0; i < server->slots.count; i++) {
        free_connection(server->slots.items[i]);
    }
    ARRAY_FREE(server->slots);
    ARRAY_FREE(server->free_slots);
    lookup_free(&server->by_address);
    lookup_free(&server->by_id);
    memory_free(server);
}

static connection *find_connection(const netcode_server *server, const lookup *table, lookup_key key) {
    const uint64_t *slot = lookup_find(table, key);
    return slot ? server->slots.items[*slot] : NULL;
}

static bool is_released(const netcode_server *server, connection *client) {
    const netcode_server_options *options = &server->options;
    client->released =
        client->released || !options->may_send || options->may_send(options->context, client->slot);
    return client->released;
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
    store_little_endian(body, client->slot, 4);
    store_little_endian(body + 4, server->options.max_clients, 4);
    datagram out;
    packet_seal(PACKET_KEEP_ALIVE, client->sequence++, client->who.server_key, body, sizeof body, &out);
    transmit(server, client, out.data, out.size);
    client->sent_ns = now_ns;
}

static void end_connection(netcode_server *server, connection *client, netcode_ending cause) {
    if (!client) {
        return;
    }
    // Asked first, because may_send need not know a slot that has ended.
    bool tell = is_released(server, client) && cause != ENDING_BY_CLIENT;
    server->options.ending(server->options.context, client->slot, cause);
    for (int i = 0; i < DISCONNECT_COPIES && tell; i++) {
        datagram out;
        packet_seal(PACKET_DISCONNECT, client->sequence++, client->who.server_key, "", 0, &out);
        transmit(server, client, out.data, out.size);
    }
    lookup_remove(&server->by_address, key_of_address(&client->who.address));
    lookup_remove(&server->by_id, key_of_id(client->who.client_id));
    server->slots.items[client->slot] = NULL;
    ARRAY_PUSH(server->free_slots, client->slot);
    free_connection(client);
}

static void begin_connection(netcode_server *server, const applicant *who, uint64_t now_ns) {
    lookup_key id = key_of_id(who->client_id);
    lookup_key address = key_of_address(&who->address);
    end_connection(server, find_connection(server, &server->by_id, id), ENDING_REPLACED);
    end_connection(server, find_connection(server, &server->by_address, address), ENDING_TIMED_OUT);

    connection *client = memory_alloc(sizeof *client);
    *client = (connection){.who = *who, .slot = (uint32_t)server->slots.count, .heard_ns = now_ns};
    if (server->free_slots.count > 0) {
        client->slot = server->free_slots.items[--server->free_slots.count];
        server->slots.items[client->slot] = client;
    } else {
        ARRAY_PUSH(server->slots, client);
    }
    lookup_set(&server->by_id, id, client->slot);
    lookup_set(&server->by_address, address, client->slot);
    admission_spend(server->door, client->who.token);
    server->options.connected(server->options.context, client->slot, &client->who);
    if (is_released(server, client)) {
        send_keep_alive(server, client, now_ns);
    }
}

static bool has_room_for(const netcode_server *server, const applicant *who) {
    return !server->closed && (server->by_id.count < server->options.max_clients ||
                               lookup_find(&server->by_id, key_of_id(who->client_id)) ||
                               lookup_find(&server->by_address, key_of_address(&who->address)));
}

// Each answer is smaller than what it answers, so the server amplifies nothing.
static drop_reason answer(netcode_server *server, const applicant *who, packet_type asked, uint64_t now_ns) {
    datagram out;
    bool has_room = has_room_for(server, who);
    if (!has_room) {
        admission_write_denial(server->door, who, &out);
    } else if (asked == PACKET_REQUEST) {
        admission_write_challenge(server->door, who, &out);
    } else {
        begin_connection(server, who, now_ns);
        return DROP_NONE;
    }
    server->options.send(server->options.context, &who->address, out.data, out.size);
    return has_room ? DROP_NONE : DROP_SERVER_FULL;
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
        end_connection(server, client, ENDING_BY_CLIENT);
        return DROP_NONE;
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
    return server->options.received(server->options.context, client->slot, packet->sequence, &body);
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

void netcode_server_update(netcode_server *server, uint64_t now_ns) {
    admission_update(server->door, now_ns);
    for (size_t slot = 0; slot < server->slots.count; slot++) {
        connection *client = server->slots.items[slot];
        if (!client) {
            continue;
        }
        client->heard_ns = forgive_freeze(client->heard_ns, server->updated_ns, now_ns);
        if (has_timed_out(now_ns, client->heard_ns, client->who.timeout_s)) {
            end_connection(server, client, ENDING_TIMED_OUT);
        } else if (client->released ? has_elapsed(now_ns, client->sent_ns, NETCODE_REPEAT_NS)
                                    : is_released(server, client)) {
            send_keep_alive(server, client, now_ns);
        }
    }
    server->updated_ns = now_ns;
}

uint64_t netcode_server_next_sequence(const netcode_server *server, uint32_t slot) {
    return server->slots.items[slot]->sequence;
}

void netcode_server_seal(netcode_server *server, uint32_t slot, const uint8_t *payload, size_t size,
                         datagram *out) {
    connection *client = server->slots.items[slot];
    packet_seal(PACKET_PAYLOAD, client->sequence++, client->who.server_key, payload, size, out);
}

void netcode_server_send(netcode_server *server, uint32_t slot, const uint8_t *sealed, size_t size,
                         uint64_t now_ns) {
    connection *client = server->slots.items[slot];
    if (!client->confirmed) {
        send_keep_alive(server, client, now_ns);
    }
    transmit(server, client, sealed, size);
    client->sent_ns = now_ns;
}

void netcode_server_disconnect(netcode_server *server, uint32_t slot) {
    end_connection(server, server->slots.items[slot], ENDING_BY_SERVER);
}

void netcode_server_close(netcode_server *server) {
    server->closed = true;
}

netcode_traffic netcode_server_traffic(const netcode_server *server, uint32_t slot) {
    return server->slots.items[slot]->traffic;
}
