// Acknowledgements list what is missing rather than what arrived, so on a good link the list is one byte.
// A server numbers its packets from a random point above 2^42. Once its welcome has named that point, a
// client counts from there, which takes two or three bytes in place of seven. No session is long enough for
// such a count to be mistaken for a whole number.
#include "protocol/channel/acks.h"

#include "common/base/ensure.h"

#define HELD_UNIT_NS UINT64_C(100000)
#define UNMEASURED_PATIENCE_NS (400 * NS_PER_MS)
// A later packet was acknowledged, so only reordering can excuse this one.
#define OVERTAKEN_PATIENCE_NS (60 * NS_PER_MS)
// A peer with nothing to say answers ten times a second, and one such answer may be lost.
#define SILENT_PATIENCE_NS (250 * NS_PER_MS)

enum {
    HELD_MAX_UNITS = 16383
};

static uint64_t shifted_in_ones(uint64_t bits, uint64_t count) {
    return count >= 64 ? UINT64_MAX : ~(~bits << count);
}

// Extends the set to `end`, with the packets in between missing.
static void advance(packet_set *set, uint64_t end) {
    ENSURE(end > set->end);
    uint64_t skipped = end - set->end - 1;
    set->missing = shifted_in_ones(set->missing << 1, skipped);
    set->end = end;
}

bool acks_receive(ack_tracker *acks, uint64_t sequence, uint64_t now_ns) {
    packet_set *set = &acks->received;
    if (sequence == UINT64_MAX) {
        return false;
    }
    if (sequence >= set->end) {
        advance(set, sequence + 1);
        acks->received_ns = now_ns;
        return true;
    }
    uint64_t bit = set->end - 2 - sequence;
    if (bit < ACKS_WINDOW_PACKETS) {
        set->missing &= ~(UINT64_C(1) << bit);
    }
    return false;
}

void write_acks(byte_writer *writer, const ack_tracker *acks, uint64_t now_ns) {
    uint64_t held = now_ns > acks->received_ns ? (now_ns - acks->received_ns) / HELD_UNIT_NS : 0;
    packet_set set = acks->received;
    if (set.end > acks->received_first) {
        set.end -= acks->received_first;
        set.missing &= shifted_in_ones(0, set.end - 1); // no packet came before the first
    }
    write_varint(writer, set.end);
    write_varint(writer, set.missing);
    write_varint(writer, held < HELD_MAX_UNITS ? held : HELD_MAX_UNITS);
}

ack_report read_acks(byte_reader *reader, uint64_t first_sequence, uint64_t next_sequence) {
    uint64_t end = read_varint(reader);
    ack_report report = {.packets.end = end > 0 && end <= first_sequence ? first_sequence + end : end};
    reader->failed |= report.packets.end > next_sequence;
    report.packets.missing = read_varint(reader);
    report.held_ns = read_varint_up_to(reader, HELD_MAX_UNITS) * HELD_UNIT_NS;
    return report;
}

// NULL for a keep-alive, or a packet that is no longer remembered.
static sent_packet *find_sent(ack_tracker *acks, uint64_t sequence) {
    sent_packet *packet = &acks->sent[sequence % ACKS_TRACKED_PACKETS];
    return packet->type != 0 && packet->sequence == sequence ? packet : NULL;
}

static void settle(ack_tracker *acks, sent_packet *packet, bool arrived) {
    if (!packet->settled) {
        acks->loss += ((arrived ? 0.0f : 1.0f) - acks->loss) / 100;
    }
    packet->settled = true;
    acks->listener(acks->context, packet, arrived);
}

void acks_track(ack_tracker *acks, uint64_t sequence, payload_type type, const uint32_t *receipt,
                uint64_t now_ns) {
    ENSURE(sequence >= acks->sent_end && acks->unsettled <= acks->sent_end);
    if (acks->sent_end == 0) {
        acks->unsettled = sequence;
    }
    for (; acks->unsettled + ACKS_TRACKED_PACKETS <= sequence; acks->unsettled++) {
        sent_packet *oldest = find_sent(acks, acks->unsettled);
        if (oldest && !oldest->settled) {
            settle(acks, oldest, false);
        }
    }
    sent_packet *packet = &acks->sent[sequence % ACKS_TRACKED_PACKETS];
    ENSURE(packet->type == 0 || packet->settled); // the listener hears the fate of every packet
    *packet = (sent_packet){.sequence = sequence,
                            .sent_ns = now_ns,
                            .receipt = receipt ? *receipt : 0,
                            .type = (uint8_t)type,
                            .has_receipt = receipt != NULL};
    acks->sent_end = sequence + 1;
}

static void measure_round_trip(ack_tracker *acks, uint64_t sent_ns, uint64_t held_ns, uint64_t now_ns) {
    if (held_ns == HELD_MAX_UNITS * HELD_UNIT_NS) {
        return;
    }
    uint64_t sample_ns = now_ns > sent_ns + held_ns ? now_ns - sent_ns - held_ns : 1;
    uint64_t smooth_ns = acks->round_trip_ns;
    if (smooth_ns == 0) {
        acks->round_trip_ns = sample_ns;
        acks->variation_ns = sample_ns / 2;
        return;
    }
    uint64_t error_ns = sample_ns > smooth_ns ? sample_ns - smooth_ns : smooth_ns - sample_ns;
    acks->variation_ns = (3 * acks->variation_ns + error_ns) / 4;
    acks->round_trip_ns = (7 * smooth_ns + sample_ns) / 8;
}

const sent_packet *acks_apply(ack_tracker *acks, const ack_report *report, uint64_t now_ns) {
    packet_set *known = &acks->acknowledged;
    uint64_t end = report->packets.end;
    // An overtaken report holds little that the later one did not.
    if (end == 0 || end < known->end) {
        return NULL;
    }
    sent_packet *newest = NULL;
    if (end > known->end) {
        advance(known, end);
        newest = find_sent(acks, end - 1);
    }
    uint64_t news = known->missing & ~report->packets.missing;
    known->missing &= report->packets.missing;
    while (news != 0) {
        int bit = 63 - __builtin_clzll(news);
        news ^= UINT64_C(1) << bit;
        sent_packet *packet = find_sent(acks, end - 2 - (uint64_t)bit);
        if (packet) {
            settle(acks, packet, true);
        }
    }
    if (newest) {
        measure_round_trip(acks, newest->sent_ns, report->held_ns, now_ns);
        settle(acks, newest, true);
    }
    return newest;
}

void acks_expire(ack_tracker *acks, uint64_t now_ns) {
    uint64_t expected_ns =
        acks->round_trip_ns ? acks->round_trip_ns + 4 * acks->variation_ns : UNMEASURED_PATIENCE_NS;
    for (; acks->unsettled < acks->sent_end; acks->unsettled++) {
        sent_packet *packet = find_sent(acks, acks->unsettled);
        if (!packet || packet->settled) {
            continue;
        }
        bool overtaken = packet->sequence < acks->acknowledged.end;
        if (now_ns <
            packet->sent_ns + expected_ns + (overtaken ? OVERTAKEN_PATIENCE_NS : SILENT_PATIENCE_NS)) {
            return;
        }
        settle(acks, packet, false);
    }
}
