// Names each value that a save holds and a dump does not show, so that two worlds can be told apart by it.
#pragma once

#include "server/sim/world.h"

typedef enum {
    HIDDEN_NUMBER,
    HIDDEN_ID,
    HIDDEN_HASH,
    HIDDEN_FLOATS,
    HIDDEN_POSITION,
    HIDDEN_TEXT,
    HIDDEN_BYTES,
} hidden_type;

typedef struct {
    far_id entity;     // whose it is, which may be gone; 0 for the world's
    const char *field; // "past_poses[41].position"; the same one may come more than once
    hidden_type type;
    uint64_t number;  // the value of the first three types, and how many floats or bytes there are
    const void *data; // the value of the others
} hidden_value;

// `value` lasts only for the call.
typedef void hidden_visitor(void *context, const hidden_value *value);

// Visits them in the same order for the same state. Sessions' public part, voxels and a game's fields have
// calls of their own, and are left out.
void world_visit_hidden_state(const world *sim, hidden_visitor *visit, void *context);
