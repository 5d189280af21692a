// Keeps each client's view to what it may see. Work is done only when something happens: an entity's
// bounds reach another chunk, which the clients around it hear of, or a client's window moves.
#pragma once

#include "server/replication/client.h"

typedef struct {
    float distance;
    uint32_t record;
} ranked_record;

typedef struct {
    entity_tracker *tracker;
    client_array clients;

    // Space is cut into regions about a quarter of a window across, and hashed into buckets of the
    // clients that are near. Two regions in one bucket only cost a little wasted work.
    int region_shift[3];
    client_array *buckets;

    u32_array noted_slots; // named by events since the last round
    ARRAY(bool) is_noted;
    size_t sweep_record;

    chunk_occupancy_array chunks;
    u32_array members;
    ARRAY(ranked_record) candidates;
} interest_index;

void interest_init(interest_index *interest, entity_tracker *tracker);
// Its clients must have been removed.
void interest_free(interest_index *interest);

void interest_add_client(interest_index *interest, replication_client *client);
void interest_remove_client(interest_index *interest, replication_client *client);
bool interest_mark(const interest_index *interest, replication_client *client, far_id entity, relevance mark);

void interest_observe(interest_index *interest, const world_event *events, size_t count);
// At the start of each round: samples what changed or moves, and tells the clients that it concerns.
void interest_spread_news(interest_index *interest);

// After a client's window has moved, or it has gained or lost its session.
void interest_listen_around_window(interest_index *interest, replication_client *client);
// Brings a tracked entity into the view, or notes that there was no room.
void interest_admit(interest_index *interest, replication_client *client, uint32_t record);
