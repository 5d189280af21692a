// The standard's client state machine.
#include "protocol/netcode/client.h"

#include "common/base/ensure.h"

static const net_address *server_address(const netcode_client *client) {
    return &client->token.terms.addresses[client->address_index];
}

static void send_sealed(netcode_client *client, packet_type type, const void *body, size_t size) {
    datagram out;
    packet_seal(type, client->sequence++, client->token.terms.client_key, body, size, &out);
    client->send(client->context, server_address(client), out.data, out.size);
}

// Sends the packet that the present state repeats.
static void repeat(netcode_client *client, uint64_t now_ns) {
    client->repeat_at_ns = now_ns + NETCODE_REPEAT_NS;
    if (client->state == NETCODE_REQUESTING) {
        uint8_t request[REQUEST_BYTES];
        byte_writer writer = writer_over(request, sizeof request);
        write_u8(&writer, PACKET_REQUEST);
        write_netcode_identity(&writer);
        write_u64(&writer, client->token.expires_unix_s);
        write_bytes(&writer, client->token.nonce, TOKEN_NONCE_BYTES);
        write_bytes(&writer, client->token.sealed, TOKEN_SEALED_BYTES);
        client->send(client->context, server_address(client), request, sizeof request);
    } else if (client->state == NETCODE_RESPONDING) {
        send_sealed(client, PACKET_RESPONSE, client->challenge, CHALLENGE_BYTES);
    } else if (client->state == NETCODE_CONNECTED) {
        static const uint8_t unused_fields[KEEP_ALIVE_BYTES] = {0};
        send_sealed(client, PACKET_KEEP_ALIVE, unused_fields, sizeof unused_fields);
    }
}

static void try_next_address(netcode_client *client, netcode_state otherwise, uint64_t now_ns) {
    if (client->address_index + 1 == client->token.terms.address_count) {
        client->state = otherwise;
        return;
    }
    client->address_index++;
    client->state = NETCODE_REQUESTING;
    client->window = (replay_window){0};
    client->heard_ns = now_ns;
    repeat(client, now_ns);
}

void netcode_client_start(netcode_client *client, const public_token *token, datagram_sender *send,
                          void *context, uint64_t now_ns) {
    netcode_start_crypto();
    *client = (netcode_client){.state = NETCODE_REQUESTING,
                               .token = *token,
                               .began_ns = now_ns,
                               .heard_ns = now_ns,
                               .updated_ns = now_ns,
                               .send = send,
                               .context = context};
}

void netcode_client_disconnect(netcode_client *client) {
    // A server that has taken the response already holds a connection.
    if (client->state == NETCODE_RESPONDING || client->state == NETCODE_CONNECTED) {
        for (int i = 0; i < DISCONNECT_COPIES; i++) {
            send_sealed(client, PACKET_DISCONNECT, "", 0);
        }
    }
    client->state = NETCODE_DISCONNECTED;
}

void netcode_client_update(netcode_client *client, uint64_t now_ns) {
    bool connecting = client->state == NETCODE_REQUESTING || client->state == NETCODE_RESPONDING;
    if (!connecting && client->state != NETCODE_CONNECTED) {
        return;
    }
    client->heard_ns = forgive_freeze(client->heard_ns, client->updated_ns, now_ns);
    client->updated_ns = now_ns;
    uint64_t life_s = client->token.expires_unix_s - client->token.created_unix_s;
    if (connecting && now_ns >= client->began_ns && (now_ns - client->began_ns) / NS_PER_SECOND >= life_s) {
        client->state = NETCODE_TOKEN_EXPIRED;
    } else if (has_timed_out(now_ns, client->heard_ns, client->token.terms.timeout_s)) {
        if (connecting) {
            try_next_address(client, NETCODE_NO_ANSWER, now_ns);
        } else {
            client->state = NETCODE_TIMED_OUT;
        }
    } else if (now_ns >= client->repeat_at_ns) {
        repeat(client, now_ns);
    }
}

static bool expects(netcode_state state, packet_type type) {
    switch (state) {
    case NETCODE_REQUESTING:
        return type == PACKET_DENIED || type == PACKET_CHALLENGE;
    case NETCODE_RESPONDING:
        return type == PACKET_DENIED || type == PACKET_KEEP_ALIVE;
    case NETCODE_CONNECTED:
        return type >= PACKET_KEEP_ALIVE;
    case NETCODE_CLOSED_BY_SERVER:
        return type == PACKET_PAYLOAD;
    default:
        return false;
    }
}

drop_reason netcode_client_receive(netcode_client *client, const net_address *from, const uint8_t *data,
                                   size_t size, uint64_t now_ns, netcode_delivery *delivery) {
    delivery->present = false;
    if (!address_equal(from, server_address(client))) {
        return DROP_UNKNOWN_ADDRESS;
    }
    sealed_packet packet;
    drop_reason reason = packet_peek(data, size, &packet);
    if (reason == DROP_NONE) {
        reason = expects(client->state, packet.type)
                     ? packet_open(&packet, client->token.terms.server_key, &client->window, &delivery->body)
                     : DROP_WRONG_TYPE;
    }
    if (reason != DROP_NONE) {
        return reason;
    }
    client->heard_ns = now_ns;
    delivery->sequence = packet.sequence;
    delivery->present = packet.type == PACKET_PAYLOAD || packet.type == PACKET_KEEP_ALIVE;
    if (packet.type == PACKET_DENIED) {
        try_next_address(client, NETCODE_DENIED, now_ns);
    } else if (packet.type == PACKET_CHALLENGE) {
        memcpy(client->challenge, delivery->body.data, CHALLENGE_BYTES);
        client->state = NETCODE_RESPONDING;
        repeat(client, now_ns);
    } else if (packet.type == PACKET_KEEP_ALIVE) {
        delivery->body.size = 0;
        client->state = NETCODE_CONNECTED;
    } else if (packet.type == PACKET_DISCONNECT) {
        client->state = NETCODE_CLOSED_BY_SERVER;
    }
    return DROP_NONE;
}

void netcode_client_send(netcode_client *client, const uint8_t *payload, size_t size, uint64_t now_ns) {
    ENSURE(client->state == NETCODE_CONNECTED);
    send_sealed(client, PACKET_PAYLOAD, payload, size);
    client->repeat_at_ns = now_ns + NETCODE_REPEAT_NS;
}
