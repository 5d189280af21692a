// The rules for whether one client may see one entity.
#pragma once

#include "server/replication/client.h"

// An entity enters a view when it is inside, and leaves only when it is outside. The fringe between
// is one chunk deep, which is how far a window moves when its viewer steps over a border and back.
typedef enum {
    ZONE_OUTSIDE,
    ZONE_FRINGE,
    ZONE_INSIDE
} sight_zone;

// By position alone. The client must be placed.
sight_zone sight_by_position(const world *sim, const replication_client *client, const footprint *place);

// Where the entity's mark is in the client's list, or where it would go.
size_t sight_mark_index(const replication_client *client, far_id entity);
// A client's avatar is always relevant to it.
relevance sight_relevance(const replication_client *client, far_id entity);

// By position and marks.
sight_zone sight_of_entity(const world *sim, const replication_client *client, const tracked_entity *entity);
