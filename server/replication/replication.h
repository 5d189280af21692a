// Decides what each client is sent, and writes it as snapshot packets. It only reads the world.
//
// Each tick of the host, also while the world is paused:
//     world_step or world_apply, each followed at once by replication_observe
//     replication_prepare, which lists the clients whose turn it is
//     replication_write for each of those, before the world changes again
// Calls that take a client and no mutable replication may run on any thread, for different clients at
// once. All others run alone.
#pragma once

#include "protocol/snapshot/store.h"
#include "server/replication/settings.h"
#include "server/sim/world.h"

enum {
    REPLICATION_PACKETS_MAX = 32,    // in one snapshot
    REPLICATION_MARKS_MAX = 1 << 16, // for one client; a game may set as many, and none may be dropped
    // What the budget allows for the layers that wrap each payload.
    REPLICATION_PACKET_OVERHEAD_BYTES = 36,
};

typedef struct replication replication;
typedef struct replication_client replication_client;

// Copies `settings`, which must pass their check. `sim` may already hold entities, and must outlive it.
replication *replication_create(const world *sim, const replication_settings *settings);
// Also removes the clients that are left.
void replication_destroy(replication *rep);

// The client starts with nothing, as a new snapshot_store does, so a session that is taken over is
// removed and added again. It sees nothing until the world has a session with this id.
replication_client *replication_add_client(replication *rep, uint64_t client_id, void *owner);
void replication_remove_client(replication *rep, replication_client *client);
void *replication_client_owner(const replication_client *client);

typedef enum {
    RELEVANCE_BY_POSITION,
    RELEVANCE_ALWAYS,
    RELEVANCE_NEVER
} relevance;

// Lasts as long as the entity. False when there is no such entity, or the client has too many marks.
// No mark hides a client's own avatar.
bool replication_mark(replication *rep, replication_client *client, far_id entity, relevance mark);

bool replication_client_sees(const replication_client *client, far_id entity);
// Walks the entities in view, and then gives 0. `*cursor` starts at 0.
far_id replication_next_in_view(const replication_client *client, size_t *cursor);
// Rises whenever one enters or leaves.
uint64_t replication_view_changes(const replication_client *client);

// Takes in the events of the last world_apply or world_step. Call it once after every one of them.
void replication_observe(replication *rep);

// Quantises, once for all clients. Returns those that are due a snapshot, valid until the next call
// or until one is removed. Clients are spread over the ticks of a snapshot period. `pool` may be NULL.
replication_client *const *replication_prepare(replication *rep, workers *pool, size_t *due_count);

typedef struct {
    uint8_t *data;    // set by the caller, with room for `packet_bytes`
    size_t bytes;     // written
    uint32_t receipt; // keep it with the packet's sequence number, for replication_packet_*
} replication_packet;

typedef struct {
    replication_packet *packets;
    size_t packet_count; // at least 1; at most REPLICATION_PACKETS_MAX are used
    size_t packet_bytes; // from 900 to SNAPSHOT_PACKET_BYTES; 0 means the most
    uint64_t input_tick; // of the newest input of this client that the world was given, or 0
    uint32_t worker;     // below WORKERS_MAX; no two calls with the same one may overlap
} replication_output;

// Writes a due client's snapshot, at most once a turn, and returns how many packets it filled.
// That is 0 while the client's budget is overdrawn. Skipping a turn is harmless.
size_t replication_write(const replication *rep, replication_client *client,
                         const replication_output *output);

// Starts fetching what a due client's snapshot will read. The client itself must come first, a while before.
void replication_prefetch_client(const replication_client *client);
void replication_prefetch_view(const replication_client *client);

// Acknowledged means that the client's store accepted it. A receipt that is repeated or too old is
// ignored, and one that is never reported counts as lost in the end.
void replication_packet_acknowledged(replication_client *client, uint32_t receipt);
void replication_packet_lost(replication_client *client, uint32_t receipt);

// Counts bytes that went to the client by another way against its snapshots' budget. Returns that budget.
uint32_t replication_charge(replication_client *client, size_t bytes);
// Pays for such bytes from what snapshots have left unused. False when that is too little.
bool replication_charge_idle(replication_client *client, size_t bytes);

typedef struct {
    uint64_t snapshots, packets, bytes; // bytes of payload
    uint64_t records;                   // entities written, for whatever reason
    uint32_t in_view;
    uint32_t waiting;          // changes that the last snapshot had no room for
    uint32_t bytes_per_second; // the budget now, after backing off
    size_t memory_bytes;
} replication_stats;

replication_stats replication_client_stats(const replication_client *client);
