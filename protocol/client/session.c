// One session with a server: what arrives from it, what goes to it, and how it ends.
#include "protocol/client/client_state.h"
#include "protocol/client/public_address.h"

#include <stdio.h>

// How long a farewell may trail the disconnect packets that were sent after it.
#define FAREWELL_PATIENCE_NS (250 * NS_PER_MS)
#define ACK_DELAY_NS (40 * NS_PER_MS)

static void send_datagram(void *context, const net_address *to, const uint8_t *data, size_t size) {
    far_client *client = context;
    far_address address = address_to_public(to);
    client->totals.sent_bytes += size;
    client->config.send(client->config.context, &address, data, size);
}

static void settle_packet(void *context, const sent_packet *packet, bool arrived) {
    client_session *session = context;
    if (packet->type == PAYLOAD_SEGMENT) {
        stream_segment_settled(&session->outgoing, packet->receipt, arrived);
    }
}

client_session *session_create(far_client *client, const public_token *token) {
    client_session *session = memory_zeroed(1, sizeof *session);
    session->transport.token = *token;
    session->acks.listener = settle_packet;
    session->acks.context = session;
    session->store = create_entity_store(client);
    session->ahead = predictor_create();
    byte_writer bytes = {0};
    write_hello(&bytes, &client->greeting);
    (void)stream_queue(&session->outgoing, MESSAGE_HELLO, bytes.data, bytes.size);
    writer_free(&bytes);
    return session;
}

void session_destroy(client_session *session) {
    if (session) {
        netcode_client_disconnect(&session->transport);
        stream_sender_free(&session->outgoing);
        stream_receiver_free(&session->incoming);
        predictor_destroy(session->ahead);
        landscape_free(&session->land);
        picture_free(&session->view);
        departures_free(&session->leaving);
        game_mirror_free(&session->game);
        welcome_free(&session->world);
        snapshot_store_destroy(session->store);
        memory_free(session);
    }
}

static far_reason reason_of(uint8_t cause) {
    static const far_reason reasons[] = {
        [0] = FAR_REASON_CLOSED,
        [FAREWELL_OTHER_PROTOCOL] = FAR_REASON_OTHER_PROTOCOL,
        [FAREWELL_OTHER_GAME] = FAR_REASON_OTHER_GAME,
        [FAREWELL_KICKED] = FAR_REASON_KICKED,
        [FAREWELL_SHUTDOWN] = FAR_REASON_SHUTDOWN,
        [FAREWELL_REPLACED] = FAR_REASON_REPLACED,
        [FAREWELL_TIMED_OUT] = FAR_REASON_TIMED_OUT,
        [FAREWELL_BROKEN_PROTOCOL] = FAR_REASON_PROTOCOL_ERROR,
        [FAREWELL_TURNED_AWAY] = FAR_REASON_TURNED_AWAY,
    };
    return cause < COUNT_OF(reasons) ? reasons[cause] : FAR_REASON_CLOSED;
}

static bool take_welcome(far_client *client, byte_reader *body) {
    client_session *session = client->session;
    if (session->welcomed) {
        return false;
    }
    session->world = read_welcome(body);
    if (body->failed || !landscape_open(client)) {
        return false;
    }
    session->welcomed = true;
    session->acks.received_first = session->world.first_sequence;
    uint32_t tick_rate = session->world.tick_rate;
    session->clock = (input_clock){tick_rate, (tick_rate - 1) / client->config.packets_per_second + 1};
    session->view.clock = render_clock_of(tick_rate, session->world.snapshot_rate);
    ARRAY_PUSH(client->events, (queued_event){FAR_EVENT_CONNECTED});
    return true;
}

static bool take_messages(far_client *client) {
    stream_message message;
    stream_result result;
    while ((result = stream_next_message(&client->session->incoming, MESSAGE_TO_CLIENT_MAX_BYTES,
                                         &message)) == STREAM_MESSAGE) {
        if (message.type == MESSAGE_WELCOME && !take_welcome(client, &message.body)) {
            return false;
        }
        if (!landscape_take_message(client, &message) || !game_mirror_take_message(client, &message)) {
            return false;
        }
    }
    return result == STREAM_WAITING;
}

static snapshot_verdict take_snapshot(far_client *client, byte_reader *reader) {
    snapshot_store *store = client->session->store;
    size_t size = reader_left(reader);
    if (size == 0) {
        return SNAPSHOT_ACCEPTED;
    }
    if (!client->session->welcomed) {
        return SNAPSHOT_MALFORMED;
    }
    uint64_t before = snapshot_store_progress(store)->snapshots;
    snapshot_verdict verdict = snapshot_store_decode(store, reader_take(reader, size), size);
    const snapshot_progress *progress = snapshot_store_progress(store);
    if (progress->snapshots != before) {
        client->totals.snapshots++;
        render_clock_sample(&client->session->view.clock, progress->tick, client->now_ns);
        landscape_move_window(client, &progress->window_centre);
    }
    return verdict;
}

static void take_timing(far_client *client, const server_timing *timing, const sent_packet *newest) {
    client_session *session = client->session;
    uint8_t missed = (uint8_t)(timing->missed - session->timing.missed);
    session->timing = *timing;
    client->totals.inputs_missed += missed;
    if (!session->welcomed) {
        return;
    }
    if (timing->paused) {
        session->clock.synchronised = false;
    } else if (newest && timing->has_arrival) {
        input_clock_sample(&session->clock, newest->sent_ns,
                           (double)timing->tick + (double)timing->arrival / TICK_FRACTIONS);
    }
    if (missed > 0) {
        input_clock_note_miss(&session->clock);
    }
}

// False when it is malformed.
static bool take_payload(far_client *client, uint64_t sequence, byte_reader *reader) {
    client_session *session = client->session;
    uint8_t type = read_u8(reader);
    if (type == PAYLOAD_FAREWELL) {
        farewell goodbye = read_farewell(reader);
        if (!reader->failed) {
            session->transport.state = NETCODE_CLOSED_BY_SERVER;
            end_session(client, reason_of(goodbye.cause), goodbye.text);
        }
        return !reader->failed;
    }
    ack_report report = read_acks(reader, 0, session->transport.sequence);
    server_timing timing = read_timing(reader);
    snapshot_verdict verdict = SNAPSHOT_MALFORMED;
    if (type == PAYLOAD_STATE && !reader->failed) {
        verdict = take_snapshot(client, reader);
    } else if (type == PAYLOAD_SEGMENT && stream_read_segment(&session->incoming, reader)) {
        verdict = SNAPSHOT_ACCEPTED;
        if (!take_messages(client)) {
            const char *refusal = session->land.refusal.message;
            end_session(client, *refusal ? FAR_REASON_OTHER_TERRAIN : FAR_REASON_PROTOCOL_ERROR,
                        *refusal ? refusal : "the server sent a message that cannot be read");
            return false;
        }
    }
    if (verdict != SNAPSHOT_ACCEPTED) {
        return verdict == SNAPSHOT_STALE;
    }
    session->owes_ack = true;
    const sent_packet *newest = acks_apply(&session->acks, &report, client->now_ns);
    if (acks_receive(&session->acks, sequence, client->now_ns)) {
        take_timing(client, &timing, newest);
    }
    return true;
}

void session_receive(far_client *client, const net_address *from, const uint8_t *data, size_t size) {
    client_session *session = client->session;
    netcode_delivery delivery;
    bool is_good =
        netcode_client_receive(&session->transport, from, data, size, client->now_ns, &delivery) == DROP_NONE;
    if (delivery.present && delivery.body.size == 0) {
        (void)acks_receive(&session->acks, delivery.sequence, client->now_ns);
    } else if (delivery.present) {
        byte_reader reader = reader_over(delivery.body.data, delivery.body.size);
        is_good = take_payload(client, delivery.sequence, &reader);
    }
    client->totals.dropped_datagrams += !is_good;
}

static void send_payload(client_session *session, payload_type type, uint64_t now_ns) {
    uint8_t bytes[NETCODE_PAYLOAD_MAX_BYTES];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_u8(&writer, (uint8_t)type);
    write_acks(&writer, &session->acks, now_ns);
    uint32_t number = 0;
    if (type == PAYLOAD_INPUTS) {
        write_recent_inputs(&writer, session);
    } else {
        number = stream_write_segment(&session->outgoing, &writer);
    }
    acks_track(&session->acks, session->transport.sequence, type, type == PAYLOAD_SEGMENT ? &number : NULL,
               now_ns);
    netcode_client_send(&session->transport, bytes, writer.size, now_ns);
    session->sent_ns = now_ns;
    session->owes_ack = false;
}

static void send_what_is_due(far_client *client) {
    client_session *session = client->session;
    acks_expire(&session->acks, client->now_ns);
    while (stream_has_segment(&session->outgoing)) {
        send_payload(session, PAYLOAD_SEGMENT, client->now_ns);
    }
    uint64_t quiet_ns = session->owes_ack ? ACK_DELAY_NS : NETCODE_REPEAT_NS;
    if (issue_inputs(client) || has_elapsed(client->now_ns, session->sent_ns, quiet_ns)) {
        send_payload(session, PAYLOAD_INPUTS, client->now_ns);
    }
}

static void end_unanswered(far_client *client) {
    const netcode_client *transport = &client->session->transport;
    char address[ADDRESS_TEXT_BYTES];
    char text[FAREWELL_TEXT_BYTES];
    (void)snprintf(
        text, sizeof text,
        "no answer from %s: no server is there, or the token is used, expired or for another server",
        address_format(&transport->token.terms.addresses[transport->address_index], address));
    end_session(client, FAR_REASON_NO_ANSWER, text);
}

void session_update(far_client *client) {
    client_session *session = client->session;
    netcode_client *transport = &session->transport;
    if (!session->started) {
        public_token token = transport->token;
        netcode_client_start(transport, &token, send_datagram, client, client->now_ns);
        session->started = true;
    }
    if (transport->state == NETCODE_CONNECTED) {
        send_what_is_due(client);
    }
    picture_advance(client);
    report_departures(client);
    predictor_update(client);
    netcode_client_update(transport, client->now_ns);
    switch (transport->state) {
    case NETCODE_CLOSED_BY_SERVER:
        session->closed_ns = session->closed_ns ? session->closed_ns : client->now_ns;
        if (has_elapsed(client->now_ns, session->closed_ns, FAREWELL_PATIENCE_NS)) {
            end_session(client, FAR_REASON_CLOSED, "the server closed the connection");
        }
        break;
    case NETCODE_DENIED:
        end_session(client, FAR_REASON_DENIED,
                    "the server is full, is stopping, or cannot write to its disk");
        break;
    case NETCODE_NO_ANSWER:
        end_unanswered(client);
        break;
    case NETCODE_TIMED_OUT:
        end_session(client, FAR_REASON_TIMED_OUT, "the server stopped answering");
        break;
    case NETCODE_TOKEN_EXPIRED:
        end_session(client, FAR_REASON_TOKEN_EXPIRED, "the token expired before a server answered");
        break;
    default:
        break;
    }
}
