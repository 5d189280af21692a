// What arrives from clients: acknowledgements, inputs and messages.
#include "server/gateway/gateway_state.h"

#include "common/base/ensure.h"

#include <stdio.h>

void gateway_receive(gateway *gate, const net_address *from, const uint8_t *data, size_t size,
                     net_time time) {
    gate->now_ns = time.now_ns;
    gate->counters.received_datagrams++;
    gate->counters.received_bytes += size;
    drop_reason reason = netcode_server_receive(gate->transport, from, data, size, time);
    if (reason != DROP_NONE) {
        gate->counters.drops[reason]++;
    }
}

void settle_packet(void *context, const sent_packet *packet, bool arrived) {
    peer *client = context;
    if (packet->type == PAYLOAD_SEGMENT) {
        stream_segment_settled(&client->outgoing, packet->receipt, arrived);
    } else if (packet->has_receipt && arrived) {
        replication_packet_acknowledged(client->view, packet->receipt);
    } else if (packet->has_receipt) {
        replication_packet_lost(client->view, packet->receipt);
    }
}

static bool names_another(const char *wanted, const char *served) {
    return *wanted != '\0' && strcmp(wanted, served) != 0;
}

// The texts quote only the server's own names, since they reach its log. False when the peer is gone.
static bool answer_hello(gateway *gate, peer *client, byte_reader *body) {
    hello asked = read_hello(body);
    welcome answer = gate->greeting;
    char text[2 * FAREWELL_TEXT_BYTES];
    if (body->failed || client->welcomed) {
        dismiss_peer(gate, client, FAREWELL_BROKEN_PROTOCOL, "the hello is malformed or repeated");
        return false;
    }
    if (asked.version != PROTOCOL_VERSION) {
        (void)snprintf(text, sizeof text, "the server speaks protocol %d and the client protocol %u; %s",
                       PROTOCOL_VERSION, asked.version,
                       asked.version < PROTOCOL_VERSION
                           ? "update the client library to " PROTOCOL_RELEASE
                             " or later (a program needs only the new library, and no change of its own)"
                           : "update the server, or use a client of the server's release of Farfield");
        dismiss_peer(gate, client, FAREWELL_OTHER_PROTOCOL, text);
        return false;
    }
    if (names_another(asked.game_id, answer.game_id) || names_another(asked.game_build, answer.game_build)) {
        (void)snprintf(text, sizeof text,
                       "the client is for another game or build: the server runs \"%s\", build \"%s\"",
                       answer.game_id, answer.game_build);
        dismiss_peer(gate, client, FAREWELL_OTHER_GAME, text);
        return false;
    }
    // What a game sent to this client alone would reach all of them.
    if (client->client_id == FAR_EVERYONE && game_def_is_set(&world_get_settings(gate->sim)->game)) {
        dismiss_peer(gate, client, FAREWELL_TURNED_AWAY, "to a game, this client id means everyone");
        return false;
    }
    if (client->client_id == gate->options.barred_client_id && gate->options.barred_ms &&
        gate->now_ns < gate->barred_until_ns) {
        dismiss_peer(gate, client, FAREWELL_TURNED_AWAY,
                     "the game failed on something that this client sent; try again in a few minutes");
        return false;
    }
    answer.client_id = client->client_id;
    answer.first_sequence = client->first_sequence;
    byte_writer bytes = {0};
    write_welcome(&bytes, &answer);
    ENSURE(stream_queue(&client->outgoing, MESSAGE_WELCOME, bytes.data, bytes.size));
    writer_free(&bytes);
    client->welcome_segments =
        (uint32_t)((stream_backlog_bytes(&client->outgoing) + SEGMENT_BYTES - 1) / SEGMENT_BYTES);
    client->welcomed = true;
    return true;
}

// May free the peer.
static void receive_messages(gateway *gate, peer *client) {
    stream_message message;
    stream_result result;
    while ((result = stream_next_message(&client->incoming, MESSAGE_TO_SERVER_MAX_BYTES, &message)) ==
           STREAM_MESSAGE) {
        if (message.type == MESSAGE_HELLO && !answer_hello(gate, client, &message.body)) {
            return;
        }
        if (message.type == MESSAGE_GAME && !inbox_add(gate, client, &message.body)) {
            return;
        }
    }
    if (result == STREAM_BROKEN) {
        dismiss_peer(gate, client, FAREWELL_BROKEN_PROTOCOL, "a message is longer than 65,536 bytes");
    }
}

static void acknowledge(const gateway *gate, peer *client, uint64_t sequence) {
    if (!acks_receive(&client->acks, sequence, gate->now_ns)) {
        return;
    }
    client->has_arrival = tick_clock_runs(gate, gate->now_ns);
    if (client->has_arrival) {
        int64_t since_due_ns = (int64_t)(gate->now_ns - gate->tick_due_ns);
        client->arrival = (int64_t)gate->tick * TICK_FRACTIONS +
                          since_due_ns * gate->greeting.tick_rate * TICK_FRACTIONS / (int64_t)NS_PER_SECOND;
    }
}

drop_reason receive_payload(void *context, uint32_t client_index, uint64_t sequence,
                            const datagram *payload) {
    gateway *gate = context;
    peer *client = gate->peer_at_index[client_index];
    if (payload->size == 0) {
        acknowledge(gate, client, sequence);
        return DROP_NONE;
    }
    byte_reader reader = reader_over(payload->data, payload->size);
    uint8_t type = read_u8(&reader);
    ack_report report = read_acks(&reader, client->first_sequence,
                                  netcode_server_next_sequence(gate->transport, client_index));
    input_run run;
    bool is_whole = false;
    if (type == PAYLOAD_INPUTS) {
        read_input_run(&reader, &run);
        is_whole = !reader.failed && reader_left(&reader) == 0;
    } else if (type == PAYLOAD_SEGMENT && client->inbox.size >= GATEWAY_INBOX_BYTES) {
        return DROP_INBOX_FULL;
    } else if (type == PAYLOAD_SEGMENT) {
        is_whole = stream_read_segment(&client->incoming, &reader);
    }
    if (!is_whole) {
        return DROP_MALFORMED_PAYLOAD;
    }
    acknowledge(gate, client, sequence);
    (void)acks_apply(&client->acks, &report, gate->now_ns);
    if (type == PAYLOAD_SEGMENT) {
        receive_messages(gate, client);
    } else if (client->welcomed) {
        return input_queue_add(&client->inputs, &run, world_tick(gate->sim));
    }
    return DROP_NONE;
}
