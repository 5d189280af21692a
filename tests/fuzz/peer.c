// Turns steps into sealed packets.
#include "tests/fuzz/peer.h"

enum {
    STEPS_MAX = 128,
    WAITS_MAX = 250,
    COPIES_MAX_POWER = 10,
    SEGMENTS_MAX = 1200, // of one input: a little more than the longest message takes
};

void peer_hears(fuzz_peer *self, const uint8_t *data, size_t size) {
    ENSURE(size <= DATAGRAM_MAX_BYTES);
    sealed_packet packet;
    if (!self->deaf && packet_peek(data, size, &packet) == DROP_NONE && packet.type >= PACKET_KEEP_ALIVE) {
        (void)acks_receive(&self->acks, packet.sequence, self->now_ns);
    }
}

void peer_send(fuzz_peer *self, packet_type type, const void *body, size_t size) {
    datagram sealed;
    packet_seal(type, self->sequence++, self->key, body, size, &sealed);
    self->deliver(self->context, &sealed);
}

static void send_step(fuzz_peer *self, bool acknowledges, byte_reader *step) {
    uint8_t bytes[NETCODE_PAYLOAD_MAX_BYTES];
    byte_writer payload = writer_over(bytes, sizeof bytes);
    if (acknowledges) {
        write_u8(&payload, read_u8(step));
        write_acks(&payload, &self->acks, self->now_ns);
        byte_reader ahead = *step;
        self->timing = read_timing(&ahead);
    }
    write_bytes(&payload, step->data + step->offset, reader_left(step));
    peer_send(self, PACKET_PAYLOAD, bytes, payload.size);
}

static void send_message(fuzz_peer *self, size_t copies, byte_reader *step) {
    uint8_t type = read_u8(step);
    byte_writer body = {0};
    for (size_t i = 0; i < copies && body.size <= MESSAGE_TO_CLIENT_MAX_BYTES; i++) {
        write_bytes(&body, step->data + step->offset, reader_left(step));
    }
    (void)stream_queue(&self->outgoing, type, body.data, body.size);
    writer_free(&body);
    while (stream_has_segment(&self->outgoing) && self->outgoing.end < SEGMENTS_MAX) {
        uint8_t bytes[NETCODE_PAYLOAD_MAX_BYTES];
        byte_writer payload = writer_over(bytes, sizeof bytes);
        write_u8(&payload, PAYLOAD_SEGMENT);
        write_acks(&payload, &self->acks, self->now_ns);
        if (self->is_server) {
            write_timing(&payload, &self->timing);
        }
        stream_segment_settled(&self->outgoing, stream_write_segment(&self->outgoing, &payload), true);
        peer_send(self, PACKET_PAYLOAD, bytes, payload.size);
    }
}

static void let_time_pass(fuzz_peer *self, unsigned waits) {
    for (; waits > 0; waits--) {
        self->now_ns += FAKE_STEP_NS;
        self->wait(self->context);
    }
}

void peer_play(fuzz_peer *self, byte_reader *input) {
    byte_reader step;
    unsigned waited = 0;
    for (size_t i = 0; i < STEPS_MAX && waited < WAITS_MAX && next_step(input, &step); i++) {
        unsigned head = read_u8(&step);
        self->deaf = head & PEER_IS_DEAF;
        self->sequence += head & PEER_SKIPS ? 3 : 0;
        let_time_pass(self, head >> 4);
        waited += head >> 4;
        peer_step kind = (peer_step)(head & 3);
        if (kind >= PEER_MESSAGE) {
            unsigned power = kind == PEER_LONG_MESSAGE ? read_u8(&step) % (COPIES_MAX_POWER + 1u) : 0;
            send_message(self, (size_t)1 << power, &step);
        } else {
            send_step(self, kind == PEER_ACKNOWLEDGES, &step);
        }
    }
    let_time_pass(self, 10);
    stream_sender_free(&self->outgoing);
}
