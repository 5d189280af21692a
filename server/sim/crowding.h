// Bodies that collide, and are placed inside each other, make contacts by the square of their number, which
// would stop the tick. So a place is crowded when two bodies there collide, and each of them is inside too
// many that it collides with. Any number may share a place if they pass through each other, and a few that
// collide with all of those may join them.
#pragma once

#include "common/dynamics/collision_filter.h"
#include "common/dynamics/scene.h"
#include "common/space/cell_map.h"
#include "server/sim/entity.h"

enum {
    OVERLAPPING_BODIES_MAX = 128,
    CROWD_GROUPS_MAX = 256 // at one place; the last stands for all further classes at once
};

// The bodies of one class at one place.
typedef struct {
    collision_class what;
    uint32_t count;
    uint32_t next; // one more than the index of the place's next group, or 0
} crowd_group;

// Counts bodies by cubes that are small enough for all in one to overlap. Zero is empty.
typedef struct {
    cell_map cubes; // to one more than the index of a cube's first group
    ARRAY(crowd_group) groups;
} crowd_tally;

void crowd_tally_free(crowd_tally *tally);

// Adds `copies` of a body, all inside each other, and refuses them if that crowds the place. The bodies of
// `physics`, which may be NULL, count too.
bool crowd_tally_add(crowd_tally *tally, const scene *physics, const entity_def *def, uint32_t copies,
                     const char *field, failure *why);
