// A token bucket whose rate falls by a factor under loss and climbs back by steps.
#include "server/replication/flow.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"

enum {
    SHARE_WHOLE = 256,
    SHARE_LEAST = SHARE_WHOLE / 8,
    SHARE_STEP = SHARE_WHOLE / 8,
    SHARE_CLIMB_PER_SECOND = 2 * SHARE_WHOLE,
    JUDGEMENTS_PER_SECOND = 4,
    SILENCE_SECONDS = 3, // after which an unanswered packet counts as lost
    QUEUE_MS = 250,      // of snapshots that may be unanswered beyond the quickest round trip
    PROBES_PER_SECOND = 5,
    IDLE_SPARE_BYTES = 1500, // kept beyond a turn's, so that even a small budget saves up for a packet
    FIRST_CAPACITY = 16,
    FIRST_BLOCK_CAPACITY = 64,
};

void flow_init(client_flow *flow, uint32_t bytes_per_second, uint32_t rounds_per_second) {
    *flow = (client_flow){.bytes_per_second = bytes_per_second,
                          .rounds_per_second = rounds_per_second,
                          .share = SHARE_WHOLE,
                          .packets = memory_zeroed(FIRST_CAPACITY, sizeof(packet_in_flight)),
                          .capacity = FIRST_CAPACITY,
                          .blocks = memory_zeroed(FIRST_BLOCK_CAPACITY, sizeof(sent_block)),
                          .block_capacity = FIRST_BLOCK_CAPACITY};
}

void flow_free(client_flow *flow) {
    memory_free(flow->blocks);
    memory_free(flow->packets);
}

size_t flow_memory_bytes(const client_flow *flow) {
    return flow->capacity * sizeof(packet_in_flight) + flow->block_capacity * sizeof(sent_block);
}

uint32_t flow_bytes_per_second(const client_flow *flow) {
    return (uint32_t)((uint64_t)flow->bytes_per_second * flow->share / SHARE_WHOLE);
}

static packet_in_flight *packet_at(const client_flow *flow, uint32_t receipt) {
    return &flow->packets[receipt & (flow->capacity - 1)];
}

static sent_block *block_at(const client_flow *flow, uint32_t number) {
    return &flow->blocks[number & (flow->block_capacity - 1)];
}

void flow_prefetch(const client_flow *flow) {
    prefetch(packet_at(flow, flow->next_receipt - 1));
    prefetch(packet_at(flow, flow->next_receipt));
    for (uint32_t number = flow->next_block - 12; number != flow->next_block + 8; number += 4) {
        prefetch(block_at(flow, number));
    }
}

packet_in_flight *flow_find(const client_flow *flow, uint32_t receipt) {
    packet_in_flight *packet = packet_at(flow, receipt);
    bool given = receipt - flow->oldest_receipt < flow->next_receipt - flow->oldest_receipt;
    return given && packet->round && !packet->arrived ? packet : NULL;
}

static void count_loss(client_flow *flow, packet_in_flight *packet) {
    // An older one belongs to an outage that is over.
    flow->lost += !packet->overdue && packet->round + flow->rounds_per_second / 2 >= flow->delivered_round;
    packet->overdue = true;
}

// Afterwards the oldest receipt, if there is one, is again unsettled.
static void close_receipt(client_flow *flow, packet_in_flight *packet) {
    *packet = (packet_in_flight){0};
    while (flow->oldest_receipt != flow->next_receipt && !packet_at(flow, flow->oldest_receipt)->round) {
        flow->oldest_receipt++;
    }
}

static void give_up(client_flow *flow, packet_in_flight *packet) {
    ENSURE(packet->round && !packet->arrived);
    count_loss(flow, packet);
    close_receipt(flow, packet);
}

void flow_settle(client_flow *flow, packet_in_flight *packet, bool delivered) {
    ENSURE(packet->round && !packet->arrived);
    if (!delivered) {
        count_loss(flow, packet);
        return;
    }
    flow->delivered++;
    flow->lost -= packet->overdue && flow->lost > 0;
    if (packet->round > flow->delivered_round) {
        flow->delivered_round = packet->round;
        flow->delivered_snapshot = packet->snapshot;
    }
    packet->arrived = true;
    flow->arrivals++;
}

void flow_apply_arrivals(client_flow *flow, client_view *view, view_receipts *batch) {
    if (!flow->arrivals) {
        return;
    }
    view_begin_receipts(view, batch, flow->delivered_round);
    for (uint32_t receipt = flow->next_receipt; flow->arrivals;) {
        ENSURE(receipt != flow->oldest_receipt); // every arrival is still in the ring
        packet_in_flight *packet = packet_at(flow, --receipt);
        if (packet->arrived) {
            view_receive_packet(view, packet->round, packet->defs);
            for (uint32_t i = 0; i < packet->block_count; i++) {
                view_receive_block(view, batch, packet->round, block_at(flow, packet->first_block + i));
            }
            flow->arrivals--;
            close_receipt(flow, packet);
        }
    }
    view_end_receipts(view, batch);
}

// True when the newest quarter of a second that the client has answered for has no gap. That shows the end
// of a bad spell long before its last losses have been reported.
static bool is_clear(const client_flow *flow) {
    uint64_t span = flow->rounds_per_second / JUDGEMENTS_PER_SECOND;
    for (uint32_t receipt = flow->next_receipt; receipt != flow->oldest_receipt;) {
        uint64_t round = packet_at(flow, --receipt)->round;
        if (round && round < flow->delivered_round) {
            return round + span < flow->delivered_round;
        }
    }
    return true;
}

static void raise_share(client_flow *flow, uint32_t step) {
    flow->share = flow->share + step < SHARE_WHOLE ? flow->share + step : SHARE_WHOLE;
}

// One stray loss, or up to a tenth, is what a radio link does at any rate; more looks like congestion.
static void judge_link(client_flow *flow, uint64_t round) {
    uint64_t answered_rounds = flow->delivered_round - flow->credited_round;
    flow->credited_round = flow->delivered_round;
    if (flow->share < SHARE_WHOLE && answered_rounds > 0 && is_clear(flow)) {
        uint64_t rounds =
            answered_rounds < flow->rounds_per_second ? answered_rounds : flow->rounds_per_second;
        raise_share(flow, 1 + (uint32_t)(rounds * SHARE_CLIMB_PER_SECOND / flow->rounds_per_second));
        flow->lost = 0;
    }
    uint32_t answered = flow->delivered + flow->lost;
    if ((round - flow->judged_round) * JUDGEMENTS_PER_SECOND < flow->rounds_per_second || answered < 2) {
        return;
    }
    if (flow->lost >= 2 && flow->lost * 10 > answered) {
        flow->share = flow->share * 3 / 4 > SHARE_LEAST ? flow->share * 3 / 4 : SHARE_LEAST;
    } else if (flow->lost * 20 <= answered) {
        raise_share(flow, SHARE_STEP);
    }
    flow->judged_round = round;
    flow->delivered = flow->lost = 0;
}

// Snapshots that wait in a queue, at a router or in a busy client, outlast their baselines. Whole states then
// take the place of deltas and lengthen the queue, so past a point the rate follows the answers.
static bool is_queueing(client_flow *flow, uint64_t round, uint32_t rounds_per_turn) {
    uint64_t answer_rounds = round - flow->delivered_round;
    if (flow->delivered_round && (!flow->quickest_rounds || answer_rounds < flow->quickest_rounds)) {
        flow->quickest_rounds = (uint32_t)(answer_rounds < UINT16_MAX ? answer_rounds : UINT16_MAX);
    } else if (flow->quickest_rounds &&
               round / flow->rounds_per_second != flow->credit_round / flow->rounds_per_second) {
        flow->quickest_rounds += 1 + flow->rounds_per_second / 64; // in case the route has become longer
    }
    uint64_t unanswered_rounds = (uint64_t)(flow->snapshots - flow->delivered_snapshot) * rounds_per_turn;
    return flow->quickest_rounds &&
           unanswered_rounds > flow->quickest_rounds + flow->rounds_per_second * QUEUE_MS / 1000 &&
           (round - flow->sent_round) * PROBES_PER_SECOND < flow->rounds_per_second;
}

size_t flow_begin_turn(client_flow *flow, uint64_t round, uint32_t rounds_per_turn) {
    uint64_t patience = (uint64_t)SILENCE_SECONDS * flow->rounds_per_second;
    for (packet_in_flight *oldest;
         (oldest = flow_find(flow, flow->oldest_receipt)) && round - oldest->round > patience;) {
        give_up(flow, oldest);
    }
    judge_link(flow, round);
    bool waits = is_queueing(flow, round, rounds_per_turn);
    uint64_t rounds = round - flow->credit_round;
    int64_t rate = flow_bytes_per_second(flow);
    // Unspent credit does not pile up, so there are no bursts.
    int64_t most = rate * rounds_per_turn;
    int64_t credit = flow->credit + rate * (int64_t)(rounds < UINT32_MAX ? rounds : UINT32_MAX);
    flow->credit = credit < most ? credit : most;
    flow->credit_round = round;
    int64_t idle = flow->idle_credit + credit - flow->credit;
    int64_t most_idle = most + (int64_t)IDLE_SPARE_BYTES * flow->rounds_per_second;
    flow->idle_credit = waits || !flow->idle_wanted ? 0 : idle < most_idle ? idle : most_idle;
    flow->idle_wanted = false;
    return flow->credit > 0 && !waits ? (size_t)((flow->credit - 1) / flow->rounds_per_second + 1) : 0;
}

bool flow_take_idle(client_flow *flow, size_t bytes) {
    int64_t cost = (int64_t)bytes * flow->rounds_per_second;
    flow->idle_wanted = true;
    bool enough = flow->idle_credit >= cost;
    flow->idle_credit -= enough ? cost : 0;
    return enough;
}

static void grow_ring(client_flow *flow) {
    uint32_t capacity = flow->capacity * 2;
    packet_in_flight *packets = memory_zeroed(capacity, sizeof *packets);
    for (uint32_t receipt = flow->oldest_receipt; receipt != flow->next_receipt; receipt++) {
        packets[receipt & (capacity - 1)] = *packet_at(flow, receipt);
    }
    memory_free(flow->packets);
    flow->packets = packets;
    flow->capacity = capacity;
}

static uint32_t blocks_in_use(const client_flow *flow) {
    return flow->oldest_receipt == flow->next_receipt
               ? 0
               : flow->next_block - packet_at(flow, flow->oldest_receipt)->first_block;
}

static void grow_block_ring(client_flow *flow) {
    uint32_t capacity = flow->block_capacity * 2;
    sent_block *blocks = memory_zeroed(capacity, sizeof *blocks);
    for (uint32_t number = flow->next_block - blocks_in_use(flow); number != flow->next_block; number++) {
        blocks[number & (capacity - 1)] = *block_at(flow, number);
    }
    memory_free(flow->blocks);
    flow->blocks = blocks;
    flow->block_capacity = capacity;
}

uint32_t flow_note_sent(client_flow *flow, const packet_in_flight *packet, const sent_block *blocks,
                        size_t bytes) {
    while (flow->next_receipt - flow->oldest_receipt == FLOW_PACKETS_MAX ||
           blocks_in_use(flow) + packet->block_count > FLOW_BLOCKS_MAX) {
        give_up(flow, packet_at(flow, flow->oldest_receipt));
    }
    if (flow->next_receipt - flow->oldest_receipt == flow->capacity) {
        grow_ring(flow);
    }
    while (blocks_in_use(flow) + packet->block_count > flow->block_capacity) {
        grow_block_ring(flow);
    }
    packet_in_flight *kept = packet_at(flow, flow->next_receipt);
    ENSURE(!kept->round && packet->round && packet->round >= flow->sent_round);
    *kept = *packet;
    flow->snapshots += packet->round != flow->sent_round;
    flow->sent_round = packet->round;
    kept->snapshot = flow->snapshots;
    kept->first_block = flow->next_block;
    for (uint32_t i = 0; i < packet->block_count; i++) {
        *block_at(flow, flow->next_block++) = blocks[i];
    }
    flow->credit -= (int64_t)bytes * flow->rounds_per_second;
    return flow->next_receipt++;
}
