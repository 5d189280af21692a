// How many bytes a client may be sent, and the packets that it has not yet answered for.
#pragma once

#include "server/replication/view.h"

enum {
    FLOW_PACKETS_MAX = 4096,
    FLOW_BLOCKS_MAX = 1 << 17,
};

// What one packet held.
typedef struct {
    uint64_t round;                    // 0 once it is settled
    uint64_t defs;                     // the entries of the table of definitions that it filled, as bits
    uint32_t first_block, block_count; // in the flow's ring of them
    uint32_t snapshot;                 // how many had been sent with it
    bool has_avatar_state;
    bool overdue; // it has been counted as lost
    // Delivered, but not yet applied to the view. That waits for the client's turn, which runs on a worker.
    bool arrived;
} packet_in_flight;

typedef struct {
    uint32_t bytes_per_second, rounds_per_second;
    uint32_t share;        // of the budget that the link is trusted with, in 256ths
    int64_t credit;        // bytes times rounds_per_second, so that no fraction is lost
    uint64_t credit_round; // up to which it has been paid in
    int64_t idle_credit;   // what snapshots had no use for, in the same unit
    bool idle_wanted;      // since the last turn; it is not saved up otherwise

    uint64_t judged_round;
    uint32_t delivered, lost; // since then
    uint64_t delivered_round; // of the newest packet that arrived
    uint64_t credited_round;  // what that was on the turn before

    uint32_t snapshots, delivered_snapshot; // counts: of those sent, and up to the newest that arrived
    uint64_t sent_round;
    uint32_t quickest_rounds; // from sending to the answer, on this link; 0 until there is one

    packet_in_flight *packets; // a ring, indexed by receipt
    uint32_t capacity;
    uint32_t oldest_receipt, next_receipt;
    uint32_t arrivals;
    sent_block *blocks; // a ring too, in the packets' order
    uint32_t block_capacity, next_block;
} client_flow;

void flow_init(client_flow *flow, uint32_t bytes_per_second, uint32_t rounds_per_second);
// Starts fetching what a turn will read.
void flow_prefetch(const client_flow *flow);
void flow_free(client_flow *flow);
size_t flow_memory_bytes(const client_flow *flow);
uint32_t flow_bytes_per_second(const client_flow *flow);

// `batch` is scratch memory.
void flow_apply_arrivals(client_flow *flow, client_view *view, view_receipts *batch);
// The bytes that this turn may spend; 0 while earlier turns are still being paid for, or are queueing.
size_t flow_begin_turn(client_flow *flow, uint64_t round, uint32_t rounds_per_turn);
// False, with nothing taken, unless snapshots have left that much of the budget unused.
bool flow_take_idle(client_flow *flow, size_t bytes);
// Copies the packet's blocks, and returns its receipt.
uint32_t flow_note_sent(client_flow *flow, const packet_in_flight *packet, const sent_block *blocks,
                        size_t bytes);

// NULL when the receipt is settled already, or was never given.
packet_in_flight *flow_find(const client_flow *flow, uint32_t receipt);
// A packet that is reported lost is kept for a while, since it may only be late.
void flow_settle(client_flow *flow, packet_in_flight *packet, bool delivered);
