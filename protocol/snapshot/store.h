// What one client knows of the entities in its view, kept up to date by snapshot packets.
// Make a new store for each session. docs/snapshots.md specifies the packets.
#pragma once

#include "protocol/snapshot/definition.h"
#include "protocol/snapshot/stance.h"

enum {
    SNAPSHOT_PACKET_BYTES = 1150,
    SNAPSHOT_OWN_EXTRA_BYTES = 920,
    SNAPSHOT_ENTITIES_MAX = 65535,
};

typedef struct {
    far_id id;
    const snapshot_def *def;
    body_state state; // quantised, unless it is at rest; velocities are partly inferred from poses
    uint64_t tick;    // of `state`; see also snapshot_store_known_tick
    uint16_t handle;  // no two entities in the store share one, so it can index tables kept beside it
    bool at_rest;     // static, asleep or perfectly still: the pose is exact and the velocities are 0
    entity_stance stance;
} snapshot_entity;

typedef struct {
    uint64_t held_until_tick; // the last tick at which the state before this one is known to have held
    bool moved;               // the pose differs from the one before
    bool teleported;          // do not interpolate from the one before
    bool redefined;           // the kind or body differs
} snapshot_change;

// The entity that the client controls, to the bit. It is among the store's entities as well.
typedef struct {
    far_id id;
    uint64_t tick;
    body_state state;
    bool asleep;
    uint16_t extra_bytes;
    uint8_t extra[SNAPSHOT_OWN_EXTRA_BYTES]; // an avatar state, or nothing
} snapshot_own;

// Any of these may be NULL. They run only for a packet that is accepted, and may read the store.
// An entity is still in the store during `left`, and its pointer is good until the call returns.
typedef struct {
    void *context;
    void (*entered)(void *context, const snapshot_entity *entity);
    void (*updated)(void *context, const snapshot_entity *entity, const snapshot_change *change);
    void (*left)(void *context, const snapshot_entity *entity, bool destroyed);
    void (*own_updated)(void *context, const snapshot_own *own);
} snapshot_listener;

typedef enum {
    SNAPSHOT_ACCEPTED,
    SNAPSHOT_STALE,     // a duplicate, or part of an older snapshot than one that was accepted
    SNAPSHOT_MALFORMED, // or it builds on something that this store was never sent
} snapshot_verdict;

typedef struct {
    uint64_t snapshots;        // of which at least one packet was accepted
    uint64_t tick;             // of the newest of them
    uint64_t complete_tick;    // of the newest that arrived whole and left out no change
    chunk_coord window_centre; // as of `tick`
    bool has_met_unknown_shape;
} snapshot_progress;

typedef struct snapshot_store snapshot_store;

// Copies `listener`, which may be NULL.
snapshot_store *snapshot_store_create(const snapshot_listener *listener);
void snapshot_store_destroy(snapshot_store *store);

// Acknowledge a packet ONLY when it is accepted: the server codes later ones against it.
// Any other verdict leaves the store as it was.
snapshot_verdict snapshot_store_decode(snapshot_store *store, const uint8_t *payload, size_t bytes);

// Pointers are valid until the next decode. The list is in no particular order.
size_t snapshot_store_count(const snapshot_store *store);
const snapshot_entity *snapshot_store_at(const snapshot_store *store, size_t index);
const snapshot_entity *snapshot_store_find(const snapshot_store *store, far_id id);
// NULL while the client controls nothing.
const snapshot_own *snapshot_store_own(const snapshot_store *store);
const snapshot_progress *snapshot_store_progress(const snapshot_store *store);

// The newest tick at which the entity's state is known to hold. Up to it the entity is unchanged;
// after it, it is merely unsent.
uint64_t snapshot_store_known_tick(const snapshot_store *store, const snapshot_entity *entity);
