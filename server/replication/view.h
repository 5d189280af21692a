// The entities that one client has in view, and how much of each it is known to hold.
#pragma once

#include "protocol/snapshot/handle_map.h"
#include "server/replication/tracker.h"

// Each phase's record repeats until a packet that holds it is acknowledged. Only then is a handle
// free for another entity.
typedef enum {
    ENTRY_FREE,
    ENTRY_ENTERING,
    ENTRY_HELD,
    ENTRY_LEAVING,
    ENTRY_DESTROYED
} entry_phase;

typedef struct {
    far_id id;
    uint64_t phase_round;        // packets from before it say nothing about this phase
    uint64_t acknowledged_round; // of the newest state that the client holds, unless the entry is current
    uint32_t record;             // in the tracker, while it is entering or held
    float priority;              // grows while it waits
    uint16_t sent_round;         // the low bits; routine deltas leave it alone
    uint8_t phase;
    bool ever_sent;
} view_entry;

typedef struct {
    uint64_t hash, assigned_round, used_round;
    bool acknowledged;
} def_entry;

// 64 handles. Awake entities are kept to blocks of their own: records are cheapest to address, and to
// write, when their handles lie side by side.
typedef struct {
    uint64_t unused; // as bits
    bool for_awake;
} handle_block;

// Zero is empty.
typedef struct {
    ARRAY(view_entry) entries; // by handle
    ARRAY(float) nearness;     // by handle: what its kind and distance made of it, when last measured; or 0
    u64_array active;          // a bit for each entry that may have something to send
    // The movers that were in the newest snapshot to be acknowledged are current. They share its round, so
    // while all goes well their deltas are sent and acknowledged without a look at their entries.
    u64_array current; // a bit for each entry
    uint64_t current_round;
    u32_array tracks; // by handle: as of the last record that was sent for it
    handle_map handles;
    ARRAY(handle_block) blocks;
    uint64_t changes; // entries, exits and changes of mark so far
    uint32_t in_view; // entering or held
    bool has_parameters;
    def_entry defs[DEF_TABLE_SIZE];
} client_view;

static inline bool entry_in_view(const view_entry *entry) {
    return entry->phase == ENTRY_ENTERING || entry->phase == ENTRY_HELD;
}

static inline void view_activate(client_view *view, uint32_t handle) {
    view->active.items[handle / 64] |= (uint64_t)1 << handle % 64;
}

static inline void view_deactivate(client_view *view, uint32_t handle) {
    view->active.items[handle / 64] &= ~((uint64_t)1 << handle % 64);
}

static inline bool view_is_current(const client_view *view, uint32_t handle) {
    return view->current.items[handle / 64] >> handle % 64 & 1;
}

// The entry then has its own `acknowledged_round`.
static inline void view_single_out(client_view *view, uint32_t handle) {
    if (view_is_current(view, handle)) {
        view->current.items[handle / 64] ^= (uint64_t)1 << handle % 64;
        view->entries.items[handle].acknowledged_round = view->current_round;
    }
}

void view_free(client_view *view, entity_tracker *tracker);
size_t view_memory_bytes(const client_view *view);

// Growing copies a whole view, and touches new memory. Room that is never used costs only addresses.
void view_reserve(client_view *view, size_t entries);

// NO_HANDLE unless the entity is in view.
uint16_t view_find(const client_view *view, far_id id);
// For an entity that is not in view. False while too many others await the client's word that they left.
bool view_enter(client_view *view, entity_tracker *tracker, uint32_t record);
void view_leave(client_view *view, entity_tracker *tracker, uint16_t handle, bool destroyed);

// The index in the client's table for a definition, or DEF_TABLE_SIZE when all are in use this round.
// `first_use` is of the round.
uint32_t view_choose_def_index(client_view *view, uint64_t hash, uint64_t round, bool *first_use);

// The records that one packet held for one block of handles.
typedef struct {
    uint64_t handles; // as bits
    uint32_t block;
} sent_block;

// Takes in acknowledgements in a batch, so that the parts of one snapshot count together: begin with the
// newest round among them, give the blocks of each packet, and end. Giving the newest packets first saves
// work.
typedef struct {
    uint64_t round;
    u64_array held; // a bit for each entry that was acknowledged for that round
} view_receipts;

void view_begin_receipts(const client_view *view, view_receipts *batch, uint64_t newest_round);
// `defs` has a bit for each definition that the packet filled.
void view_receive_packet(client_view *view, uint64_t round, uint64_t defs);
void view_receive_block(client_view *view, view_receipts *batch, uint64_t round, const sent_block *sent);
void view_end_receipts(client_view *view, const view_receipts *batch);
