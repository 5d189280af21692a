// States of a recording that are kept in memory, so that a seek need not begin at a keyframe.
#pragma once

#include "server/sim/save/save.h"

typedef struct {
    uint64_t tick;
    size_t bytes;
    world_settings settings;
    ARRAY(save_section) sections;
} waypoint;

// Set `budget_bytes`, and zero the rest.
typedef struct {
    size_t budget_bytes, bytes;
    ARRAY(waypoint) kept; // in order of tick
} waypoints;

void waypoints_free(waypoints *store);
// There must be none at the world's tick. To stay within the budget, those far from tick `focus` are thinned
// out first.
void waypoints_add(waypoints *store, const world *sim, uint64_t focus);
// The last that is not after `tick`, or NULL. Valid until the next is added.
const waypoint *waypoints_find(const waypoints *store, uint64_t tick);
world *waypoint_restore(const waypoint *point, const world_options *options, failure *why);
