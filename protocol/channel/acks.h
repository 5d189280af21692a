// Which packets arrived, and the round trip and loss that follow from that. Packets go by netcode's
// 64-bit sequence numbers, which never wrap and are already free of duplicates.
#pragma once

#include "protocol/channel/payload.h"

enum {
    ACKS_TRACKED_PACKETS = 512,
    ACKS_WINDOW_PACKETS = 64, // before the newest
};

// Zero is empty.
typedef struct {
    uint64_t end;     // one past the newest
    uint64_t missing; // bit i is set when packet end - 2 - i is not in the set
} packet_set;

typedef struct {
    packet_set packets;
    uint64_t held_ns; // from the newest one's arrival until this was written
} ack_report;

typedef struct {
    uint64_t sequence, sent_ns;
    uint32_t receipt;
    uint8_t type; // a payload_type; 0 for an empty record
    bool has_receipt, settled;
} sent_packet;

// A packet that was given up for lost is reported again if it turns out to have arrived.
typedef void packet_listener(void *context, const sent_packet *packet, bool arrived);

// Owns no memory. Zero is a new connection, once `listener` is set. It may count from any number.
typedef struct {
    packet_listener *listener;
    void *context;

    packet_set received;
    uint64_t received_ns;    // of the newest
    uint64_t received_first; // the number that the other end counts from, once it has said; 0 until then

    packet_set acknowledged;
    uint64_t unsettled, sent_end;
    sent_packet sent[ACKS_TRACKED_PACKETS];

    uint64_t round_trip_ns, variation_ns; // smoothed as in RFC 6298; 0 until measured
    float loss;                           // a moving average over about a hundred packets
} ack_tracker;

// Notes a packet to be acknowledged, and returns whether it is the newest.
bool acks_receive(ack_tracker *acks, uint64_t sequence, uint64_t now_ns);
void write_acks(byte_writer *writer, const ack_tracker *acks, uint64_t now_ns);
// The two numbers are this end's. Acknowledging what it has yet to send fails `reader`.
ack_report read_acks(byte_reader *reader, uint64_t first_sequence, uint64_t next_sequence);

// `receipt`, which may be NULL, comes back with the packet's fate.
void acks_track(ack_tracker *acks, uint64_t sequence, payload_type type, const uint32_t *receipt,
                uint64_t now_ns);
// Returns the report's newest packet when this is the first news of it, or else NULL.
const sent_packet *acks_apply(ack_tracker *acks, const ack_report *report, uint64_t now_ns);
// Gives up on packets that are overdue.
void acks_expire(ack_tracker *acks, uint64_t now_ns);
