// Questions about where things are. Results come in a fixed order, and do not depend on chunks.
// Queries share the world's scratch memory, so only the thread that steps it may ask.
#pragma once

#include "common/dynamics/scene_query.h"
#include "server/sim/world.h"

// Zero finds everything but sensors.
typedef struct {
    uint32_t ignore_layers; // a body is found when it has a layer that is not among these
    far_id ignore_entity;
    bool ignore_terrain, ignore_bodies, include_sensors;
    const char *kind; // only bodies of this kind, when not NULL
    // A client id: find entities where that client saw them, as world_cast_ray_as_seen does. NULL is the
    // present.
    const uint64_t *seen_by;
} query_filter;

// Refuses what the casts below must not be given, naming "direction" or "distance".
bool query_check_travel(far_vec3 direction, float distance, failure *why);

// The first thing in the way; of equally near ones, terrain and then the lowest id. `direction` need
// not have length 1. `filter` may be NULL. Shapes must pass shape_check, and have an outer radius of
// at most BODY_MAX_DYNAMIC_METRES.
bool world_cast_ray(world *sim, const far_position *from, far_vec3 direction, float distance,
                    const query_filter *filter, query_hit *hit);
bool world_cast_shape(world *sim, const shape *form, const far_position *from, far_quat rotation,
                      far_vec3 direction, float distance, const query_filter *filter, query_hit *hit);

// Appends the ids of what the shape touches, in order. Terrain is id 0.
void world_overlap(world *sim, const shape *form, const far_position *at, far_quat rotation,
                   const query_filter *filter, u64_array *ids);

// Appends up to `limit` bodies whose surfaces are within `radius`, nearest first and then by id.
void world_nearest(world *sim, const far_position *at, float radius, size_t limit, const query_filter *filter,
                   query_neighbour_array *found);

// ---- Lag compensation: the world as a client was seeing it ----

// Refuses a filter that can find nothing that is rewound, since its answer would only look like the client's
// picture. Names the member at fault.
bool world_check_rewind(const world *sim, const query_filter *filter, failure *why);

// As world_cast_ray, but avatars and the kinds in the world's lag_compensation setting are where the
// client saw them when it made its last input, at most the longest rewind ago. Its own entity, other
// entities and the terrain are as they are now. For a client with no session, nothing is rewound.
bool world_cast_ray_as_seen(world *sim, uint64_t client_id, const far_position *from, far_vec3 direction,
                            float distance, const query_filter *filter, query_hit *hit);
