// Sends each client the game's fields that it may see, over its reliable stream. Nothing is queued for a
// client: it has a version for each owner in sight, and is sent what is newer whenever its stream has room.
#pragma once

#include "common/space/cell_map.h"
#include "protocol/channel/stream.h"
#include "server/replication/replication.h"
#include "server/sim/game.h"

// What all clients share: when each value last changed.
typedef struct field_ledger field_ledger;

// Borrows `sim`.
field_ledger *field_ledger_create(const world *sim);
void field_ledger_destroy(field_ledger *ledger);
// After each world_step and world_apply.
void field_ledger_observe(field_ledger *ledger);
// The fields that are sent, in the order in which messages number them. Borrowed.
field_def_array field_ledger_table(const field_ledger *ledger);

typedef struct {
    far_owner owner;
    uint64_t version; // 0 until it has been sent
    bool owned;       // it was sent the fields that are for the owner alone
} held_owner;

// What one client holds. Zero is a client that has nothing.
typedef struct {
    ARRAY(held_owner) held;
    cell_map index; // to one more than a place in `held`
    size_t next;    // where the last turn ran out of room
    // What it was last brought wholly up to date with.
    uint64_t version, view_changes;
    chunk_coord centre;
    far_id avatar;

    uint64_t marks_version; // one more than the world's, as of `marked`
    u64_array marked;
} field_feed;

void field_feed_free(field_feed *feed);
// Queues one message, if anything is new. It ends with the first owner that takes it past `budget_bytes`.
void field_feed_fill(field_feed *feed, field_ledger *ledger, const replication_client *view,
                     uint64_t client_id, size_t budget_bytes, stream_sender *stream);
// Gives replication the game's marks of relevance for that client.
void field_feed_mark(field_feed *feed, const world *sim, replication *rep, replication_client *view,
                     uint64_t client_id);
