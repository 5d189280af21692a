// The entities near any client, read from the world and quantised once for all clients.
//
// Time here is counted in rounds. Each round samples the tracked entities and serves one share of
// the clients, so a snapshot period is `phases` rounds. A client only remembers which round it acknowledged.
#pragma once

#include "server/replication/history.h"
#include "server/replication/settings.h"
#include "server/sim/world.h"

#define NOT_TRACKED UINT32_MAX

// Where an entity is, as far as interest cares.
typedef struct {
    chunk_box bounds;
    chunk_coord chunk;
    int32_t range_chunks; // of its kind, or 0
    bool wide;            // can be seen from further than two chunks outside a window
} footprint;

// Sampling a mover, and deciding what to send of it, touch only the two cache lines before `id`.
typedef struct {
    _Alignas(64) body_state state;
    uint64_t changed_round;    // the last in which what clients are sent of it changed
    uint64_t continuous_round; // no earlier one is a baseline: it woke, jumped or was redefined in this one
    uint64_t defined_round;    // its kind and body date from this one
    uint32_t track;            // NO_TRACK while it is at rest
    float outer_radius;
    entity_stance stance;
    uint16_t sampled_round; // the low bits, which is enough for what is sampled in every round
    uint8_t teleports, still_rounds, rounds_to_fall, flight;
    uint8_t overhangs; // a bit for each face of its chunk that a small shape reaches past
    bool is_mover;
    bool fixed;      // static
    bool born_awake; // which free list the record belongs to

    far_id id; // 0 when the record is free
    footprint place;
    uint32_t watchers;    // clients that have it in view
    uint32_t mover_index; // NOT_TRACKED while it is asleep or static
    uint64_t def_hash;
    float priority;
    uint32_t slot;
    uint16_t kind;
} tracked_entity;

typedef struct {
    uint32_t slot, record;
} tracked_mover;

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
    motion_history history;

    ARRAY(tracked_entity) entities; // by record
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
    footprint before; // set only when it has shifted
    bool shifted;     // its footprint differs
    bool stirred;     // clients that stopped looking at it, since it was at rest, must look again
} entity_news;

void tracker_init(entity_tracker *tracker, const world *sim, const replication_settings *settings,
                  uint32_t phases);
void tracker_free(entity_tracker *tracker);
void tracker_begin_round(entity_tracker *tracker);

static inline uint32_t tracker_find(const entity_tracker *tracker, uint32_t slot) {
    return slot < tracker->record_of_slot.count ? tracker->record_of_slot.items[slot] : NOT_TRACKED;
}

// NULL unless it is tracked.
static inline const tracked_entity *tracker_entity(const entity_tracker *tracker, far_id id) {
    uint32_t record = tracker_find(tracker, world_entity_slot(tracker->sim, id));
    return id && record != NOT_TRACKED && tracker->entities.items[record].id == id
               ? &tracker->entities.items[record]
               : NULL;
}

// These take a living entity that is not tracked.
bool tracker_would_be_wide(entity_tracker *tracker, const entity_status *status);
uint32_t tracker_add(entity_tracker *tracker, const entity_status *status);

// One of these two, at most once a round for each record. The first is for an entity that an event has
// named, and reads all about it again. The second is for one that is awake, and was at the last round too.
void tracker_sample(entity_tracker *tracker, uint32_t record, const entity_status *status, entity_news *news);
void tracker_sample_awake(entity_tracker *tracker, uint32_t record, const body_state *state,
                          entity_news *news);
// Nobody may be watching it.
void tracker_remove(entity_tracker *tracker, uint32_t record);

// Fills in the kind and body, as the world has them now.
void tracker_define(const entity_tracker *tracker, const tracked_entity *entity, introduction *intro);
// From the viewer to the sphere around the entity, in metres.
float tracked_distance(const tracked_entity *entity, const far_position *viewer);
