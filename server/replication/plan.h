// Chooses the records of one client's snapshot, and codes the states in them.
#pragma once

#include "server/replication/client.h"

typedef struct {
    uint64_t code; // the state's bits; or, when there are more than BITS_AT_ONCE, their place in `long_codes`
    uint32_t track;
    uint16_t handle;
    uint16_t bits;
    uint16_t cost_bits; // with all but the record's head; 0 until it is coded
    uint8_t type;       // a entity_record_type
    uint8_t age;        // of a delta's baseline
    uint8_t def_index;
    bool chosen;
    bool routine; // a delta for a current entry, which need not be told that it was sent
} planned_record;

// Scratch memory for one worker. Zero is empty.
typedef struct {
    ARRAY(planned_record) records; // in order of handle
    ARRAY(uint8_t) long_codes;
    u32_array undecided, ranking, sorting;
    ARRAY(sent_block) sent;
    view_receipts receipts;
    u32_array close; // bodies near the avatar
} snapshot_plan;

void plan_free(snapshot_plan *plan);

// Leaves the chosen records in the plan, at least one if any is due, and returns how many must wait.
size_t plan_snapshot(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                     size_t budget_bits);
