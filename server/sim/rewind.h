// Lag compensation: rays against the world as a client was seeing it.
#pragma once

#include "server/sim/query.h"

// Refuses a filter that can find nothing that is rewound, since its answer would only look like the client's
// picture. Names the member at fault.
bool world_check_rewind(const world *sim, const query_filter *filter, failure *why);

// As world_cast_ray, but avatars and the kinds in the world's lag_compensation setting are where the
// client saw them when it made its last input, at most the longest rewind ago. Its own entity, other
// entities and the terrain are as they are now. For a client with no session, nothing is rewound.
bool world_cast_ray_as_seen(world *sim, uint64_t client_id, const far_position *from, far_vec3 direction,
                            float distance, const query_filter *filter, query_hit *hit);
