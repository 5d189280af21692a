// A real world, its replication and real stores, joined by seeded faulty links. Time is in ticks.
// Every state that a store decodes is compared with what the world held when it was sent.
#pragma once

#include "common/base/random.h"
#include "server/replication/replication.h"

enum {
    RIG_PLAYERS_MAX = 8,
    RIG_HISTORY_TICKS = 128 // no packet may be longer on its way
};

// Zero is a perfect link. It may be changed at any time.
typedef struct {
    uint32_t delay_ticks, jitter_ticks; // each way
    uint32_t loss_percent, duplicate_percent;
    bool down_is_cut, up_is_cut;
} rig_link;

typedef struct {
    uint64_t sent_at, arrives_at;
    uint32_t receipt;
    uint16_t bytes;
    uint8_t data[SNAPSHOT_PACKET_BYTES];
} rig_packet;

typedef struct {
    uint64_t arrives_at;
    uint32_t receipt;
    bool delivered;
} rig_report;

typedef struct {
    uint64_t taken_at;
    ARRAY(entity_status) by_slot;
} rig_truth;

typedef struct snapshot_rig snapshot_rig;

typedef struct {
    snapshot_rig *rig;
    uint64_t client_id;
    far_id avatar;
    replication_client *view;
    snapshot_store *store;
    rig_link link;

    // While `hold` is set, packets go to `held` instead of the link, for a test to deliver by hand.
    bool hold;
    ARRAY(rig_packet) held, packets;
    ARRAY(rig_report) reports;

    // What the store has told its listener.
    uint64_t updates, moves, teleports, redefinitions;
    u64_array entered, left, destroyed;
    snapshot_change last_change;
    const rig_truth *last_truth; // of the last packet that it accepted
} rig_player;

struct snapshot_rig {
    world *sim;
    replication *rep;
    replication_settings settings;
    rng random;
    uint64_t now;
    bool paused;    // the world stands still, and replication goes on
    bool unchecked; // for worlds too large to keep a history of
    workers *pool;  // borrowed; may be NULL
    size_t packet_count;
    const uint8_t *own_extra;
    size_t own_extra_bytes;

    rig_player players[RIG_PLAYERS_MAX];
    size_t player_count;
    rig_truth history[RIG_HISTORY_TICKS];
    const rig_truth *truth; // of the packet being decoded
};

// No gravity and no ground, and avatars that touch nothing and start in the middle of chunk 0.
world_settings rig_world_settings(void);
// An entity that touches nothing, at whole or fractional metres from the world's zero.
entity_def rig_ghost(double x, double y, double z);

// Takes over `sim`. `settings` may be NULL for the defaults.
snapshot_rig *rig_around(world *sim, const replication_settings *settings);
// Frees `physics`.
snapshot_rig *rig_create(world_settings physics, const replication_settings *settings);
void rig_destroy(snapshot_rig *rig);

rig_player *rig_join(snapshot_rig *rig);
far_id rig_apply(snapshot_rig *rig, command order);
far_id rig_spawn(snapshot_rig *rig, entity_def def);
void rig_change(snapshot_rig *rig, far_id id, uint32_t parts, entity_def to);
void rig_teleport(snapshot_rig *rig, far_id id, double x, double y, double z);
void rig_set_velocity(snapshot_rig *rig, far_id id, far_vec3 velocity);
void rig_remove(snapshot_rig *rig, far_id id);

void rig_run(snapshot_rig *rig, uint32_t ticks);
// Hands a packet to the store, and sends no report of it.
snapshot_verdict rig_deliver(rig_player *player, const rig_packet *packet);

// Whether the store held the world as it was at its newest complete snapshot: all whose bounds were in
// the window, nothing dead or beyond the fringe, and every state right. By brute force, for box
// windows, spheres, and no marks or ranges.
bool rig_player_matches(const rig_player *player);
