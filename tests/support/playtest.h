// A real world, its replication and real stores, joined by seeded faulty links. Time is in ticks.
// Every state that a store decodes is compared with what the world held when it was sent.
#pragma once

#include "common/base/random.h"
#include "protocol/snapshot/motion.h"
#include "server/replication/replication.h"

enum {
    PLAYTEST_PLAYERS_MAX = 8,
    PLAYTEST_HISTORY_TICKS = 128 // no packet may be longer on its way
};

// Zero is a perfect link. It may be changed at any time.
typedef struct {
    uint32_t delay_ticks, jitter_ticks; // each way
    uint32_t loss_percent, duplicate_percent;
    bool down_is_cut, up_is_cut;
} playtest_link;

typedef struct {
    uint64_t sent_at, arrives_at;
    uint32_t receipt;
    uint16_t bytes;
    uint8_t data[SNAPSHOT_PACKET_BYTES];
} playtest_packet;

typedef struct {
    uint64_t arrives_at;
    uint32_t receipt;
    bool delivered;
} playtest_report;

typedef struct {
    uint64_t taken_at;
    ARRAY(entity_status) entities; // in order of id
} playtest_truth;

typedef struct playtest playtest;

typedef struct {
    playtest *play;
    uint64_t client_id;
    far_id avatar;
    replication_client *view;
    snapshot_store *store;
    playtest_link link;

    // While `hold` is set, packets go to `held` instead of the link, for a test to deliver by hand.
    bool hold;
    ARRAY(playtest_packet) held, packets;
    ARRAY(playtest_report) reports;

    // What the store has told its listener.
    uint64_t updates, moves, teleports, redefinitions;
    u64_array entered, left, destroyed;
    snapshot_change last_change;
    const playtest_truth *last_truth; // of the last packet that it accepted
} playtest_player;

struct playtest {
    world *sim;
    replication *rep;
    replication_settings settings;
    rng random;
    uint64_t now;
    bool paused;    // the world stands still, and replication goes on
    bool unchecked; // for worlds too large to keep a history of
    workers *pool;  // borrowed; may be NULL
    size_t packet_count;

    playtest_player players[PLAYTEST_PLAYERS_MAX];
    size_t player_count;
    playtest_truth history[PLAYTEST_HISTORY_TICKS];
    const playtest_truth *truth; // of the packet being decoded
};

// No gravity and no ground, and avatars that touch nothing and start in the middle of chunk 0.
world_settings playtest_world_settings(void);
// An entity that touches nothing, at whole or fractional metres from the world's zero.
entity_def playtest_ghost(double x, double y, double z);

// Takes over `sim`. `settings` may be NULL for the defaults.
playtest *playtest_around(world *sim, const replication_settings *settings);
// Frees `physics`.
playtest *playtest_create(world_settings physics, const replication_settings *settings);
void playtest_destroy(playtest *play);

playtest_player *playtest_join(playtest *play);
far_id playtest_apply(playtest *play, command cmd);
far_id playtest_spawn(playtest *play, entity_def def);
void playtest_change(playtest *play, far_id id, uint32_t parts, entity_def to);
void playtest_teleport(playtest *play, far_id id, double x, double y, double z);
void playtest_set_velocity(playtest *play, far_id id, far_vec3 velocity);
void playtest_remove(playtest *play, far_id id);

void playtest_run(playtest *play, uint32_t ticks);
// Hands a packet to the store, and sends no report of it.
snapshot_verdict playtest_deliver(playtest_player *player, const playtest_packet *packet);

// Whether the store held the world as it was at its newest complete snapshot: all whose bounds were in
// the window, nothing dead or beyond the fringe, and every state right. By brute force, for box
// windows, spheres, and no marks or ranges.
bool playtest_player_matches(const playtest_player *player);

// The state that a client decodes from `motion`. False when the body is outside the world.
bool dequantise_motion(const snapshot_parameters *parameters, const quantised_motion *motion,
                       const int64_t near[3], body_state *state);
