// All that replication keeps for one client.
#pragma once

#include "server/replication/flow.h"
#include "server/replication/replication.h"

// An inclusive box of regions, the cells of several chunks by which clients are found.
typedef struct {
    int64_t min[3], max[3];
} region_box;

typedef struct {
    far_id entity; // first, for count_below
    relevance mark;
} client_mark;

struct replication_client {
    // Where it looks from. All of this follows the session only on the client's own turns.
    bool placed; // it has a session
    chunk_coord centre;
    chunk_box window; // the bounds of its window
    far_id avatar;
    uint16_t avatar_handle; // where it last was in the view
    far_position eye;
    region_box regions; // that it hears news from

    ARRAY(client_mark) marks; // in order of id
    bool must_rescan;
    bool crowded; // something was kept out of its view for lack of room
    uint64_t scanned_round;

    // Of the avatar's settings, which are in the first packet of each snapshot until it has them.
    uint64_t settings_hash, settings_round;
    bool has_settings;

    uint64_t client_id;
    void *owner;
    uint32_t phase;
    uint32_t records_sent; // in its last snapshot
    uint64_t first_round;  // snapshots are numbered from here
    uint64_t due_round;    // 0 once that turn is used
    client_flow flow;
    replication_stats stats;
    client_view view;
};

typedef ARRAY(replication_client *) client_array;

static inline void clients_drop(client_array *clients, const replication_client *client) {
    size_t index = 0;
    while (clients->items[index] != client) {
        index++;
    }
    clients->items[index] = clients->items[--clients->count];
    if (!clients->count) {
        ARRAY_FREE(*clients);
    }
}
