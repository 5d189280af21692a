// The entities near any client, read from the world and quantised once for all clients.
//
// Time here is counted in rounds. Each round samples the tracked entities and serves one share of
// the clients, so a snapshot period is `phases` rounds. Recent rounds are kept, and serve as every
// client's baselines: a client only remembers which round it acknowledged.
#pragma once

#include "protocol/snapshot/packet.h"
#include "server/replication/settings.h"
#include "server/sim/world.h"

#include <stdatomic.h>

enum {
    PHASES_MAX = 4,
    SHARED_CODES = 3
};

#define NOT_TRACKED UINT32_MAX

// An inclusive box of chunks.
typedef struct {
    int64_t min[3], max[3];
} chunk_box;

// Where an entity is, as far as interest cares.
typedef struct {
    chunk_box bounds;
    int64_t chunk[3];
    int32_t range_chunks; // of its kind, or 0
    bool wide;            // can be seen from further than two chunks outside a window
} footprint;

// What writing a snapshot reads for every entity: one cache line.
typedef struct {
    uint64_t changed_round;    // the last in which what clients are sent of it changed
    uint64_t continuous_round; // no earlier one is a baseline: it woke or jumped in this one
    uint64_t defined_round;    // its kind and body date from this one
    uint32_t frame_index;      // of its motion in this round's frame, unless it is at rest
    bool at_rest;
    // This round's deltas, by the age of their baseline, left by whichever client needed one first.
    _Alignas(32) atomic_uint_least64_t codes[SHARED_CODES];
} tracked_summary;

typedef struct {
    far_id id; // 0 when the record is free
    float outer_radius, priority;
    body_state state;
    footprint place;
    uint64_t sampled_round;
    uint64_t def_hash;
    shape form;
    uint32_t watchers;    // clients that have it in view
    uint32_t mover_index; // NOT_TRACKED while it is asleep or static
    uint16_t kind;
    uint8_t teleports, still_rounds, rounds_to_fall, flight;
    entity_stance stance;
    bool is_mover;
    bool fixed;      // static
    bool born_awake; // which free list the record belongs to
} tracked_entity;

typedef struct {
    far_id id;
    uint32_t record;
} tracked_mover;

typedef struct {
    uint64_t tick;
    ARRAY(quantised_motion) motions;
} motion_frame;

typedef struct {
    float priority;
    int32_t range_chunks;
} kind_rule;

typedef struct {
    const world *sim;
    const replication_settings *settings;
    snapshot_parameters parameters;
    uint32_t phases;
    uint64_t round;
    far_vec3 fall; // the velocity that gravity gave since the round before
    motion_frame frames[(BASELINE_AGE_MAX * PHASES_MAX) + 1];
    motion_frame *frame, *frame_before;

    // Two arrays, indexed by record.
    ARRAY(tracked_summary) summaries;
    ARRAY(tracked_entity) entities;
    u32_array free_records[2]; // for resting and for awake entities, so that the awake lie close together
    ARRAY(tracked_mover) movers;
    u32_array record_of_slot;
    ARRAY(kind_rule) kinds;

    // The wide entities are always tracked. Its members are records.
    chunk_grid *wide;
    int64_t wide_reach_chunks; // the furthest that any has reached from its own chunk
} entity_tracker;

// What sampling an entity found.
typedef struct {
    footprint before;
    bool shifted; // its footprint differs
    bool stirred; // clients that stopped looking at it, since it was at rest, must look again
} entity_news;

void tracker_init(entity_tracker *tracker, const world *sim, const replication_settings *settings,
                  uint32_t phases);
void tracker_free(entity_tracker *tracker);
void tracker_begin_round(entity_tracker *tracker);

static inline uint32_t tracker_find(const entity_tracker *tracker, uint32_t slot) {
    return slot < tracker->record_of_slot.count ? tracker->record_of_slot.items[slot] : NOT_TRACKED;
}

static inline const motion_frame *tracker_frame(const entity_tracker *tracker, uint64_t round) {
    return &tracker->frames[round % (BASELINE_AGE_MAX * tracker->phases + 1)];
}

// These take a living entity that is not tracked.
bool tracker_would_be_wide(entity_tracker *tracker, const entity_status *status);
uint32_t tracker_add(entity_tracker *tracker, const entity_status *status);

// At most once a round for each record. `redefine` also reads the kind and the body again.
void tracker_sample(entity_tracker *tracker, uint32_t record, const entity_status *status, bool redefine,
                    entity_news *news);
// Starts fetching what sampling the record will read.
void tracker_prefetch(const entity_tracker *tracker, uint32_t record);
// Nobody may be watching it.
void tracker_remove(entity_tracker *tracker, uint32_t record);

// Fills in the kind and body, as the world has them now.
void tracker_define(const entity_tracker *tracker, const tracked_entity *entity, introduction *intro);
// From the viewer to the sphere around the entity, in metres.
float tracked_distance(const tracked_entity *entity, const far_position *viewer);
