// The recent past of the entities that lag compensation rewinds. It is a log of what each change
// replaced, so an entity that stays still adds nothing. Only this folder includes it.
#pragma once

#include "common/dynamics/scene_query.h"
#include "server/sim/world.h"

// Saves hold these numbers.
typedef enum {
    PAST_MOVED = 0,
    PAST_TELEPORTED = 1,
    PAST_SPAWNED = 2
} past_change;

// Where an entity was before a change between `tick` and the next.
typedef struct {
    uint64_t tick;
    far_id id;
    far_position position;
    far_quat rotation;
    past_change change;
    uint32_t slot; // where to look for the entity, which may be gone; no part of the state
} past_pose;

typedef ARRAY(past_pose) past_pose_array;
typedef ARRAY(posed_body) posed_body_array;

// Zero is empty.
typedef struct {
    // State, with each session's view_time.
    past_pose_array log; // in order of tick, from `first`
    size_t first;

    // Follows from the state.
    uint64_t log_digest;
    ARRAY(struct pose_track *) tracks; // by slot; NULL for what is not rewound
    ARRAY(bool) kept_kinds;
    u32_array watched; // the slots that may have changed

    // Scratch.
    keyed_array by_id;
    size_t events_read;
    uint64_t question;
    posed_body_array seen;
} pose_history;

// A session has taken the entity as its avatar, or let go of it. It need not exist.
void pose_history_set_controlled(world *sim, far_id id, bool controlled);
// Logs what has changed since it was last called.
void pose_history_record(world *sim);
// Call once the tick has risen.
void pose_history_forget_old(world *sim);
// When an input for the coming tick was looking at, in 256ths of a tick. 0 when nothing is rewound.
uint64_t pose_history_view_time(const world *sim, const player_input *input);

// The bodies that the client saw elsewhere, as it saw them. Valid until the next call.
const posed_body_array *pose_history_rewind(world *sim, uint64_t client_id);
// Whether the last rewind took the body from its present place.
bool pose_history_displaces(const pose_history *history, uint32_t slot);
