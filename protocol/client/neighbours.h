// The bodies that a predicted avatar may meet before the next snapshots.
#pragma once

#include "protocol/snapshot/avatar_state.h"
#include "protocol/snapshot/store.h"

enum {
    RESTING_NEIGHBOURS_MAX = 192,
    MOVING_NEIGHBOURS_MAX = 16
};

typedef struct {
    far_id id;
    body_def def;
    body_state state; // at the avatar's tick
    bool at_rest;
    float distance;
} nearby_body;

// Zero is empty.
typedef struct {
    ARRAY(nearby_body) bodies; // the avatar among them, in order of id, as the server solves them
    uint64_t digest;           // of the others
} neighbourhood;

// `seconds` is how far the prediction will run from the avatar's tick.
void neighbourhood_gather(neighbourhood *near, const snapshot_store *store, const body_def *avatar,
                          const avatar_state *point, float tick_seconds, float seconds);
// Whether the avatar could touch a solid body of unknown shape within that time. The box of its bounds would
// not do in its place, since the avatar may be inside that box, as in a room.
bool may_reach_unknown_shape(const snapshot_store *store, const body_def *avatar, float seconds);
// Replaces all that `physics` holds, and returns the avatar's slot. The avatar is left awake.
uint32_t neighbourhood_fill(const neighbourhood *near, far_id avatar, scene *physics);
