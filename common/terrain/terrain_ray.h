// Several rays against terrain at once. A single one is in terrain_collide.h.
#pragma once

#include "common/shapes/shape.h"
#include "common/terrain/terrain.h"

// For up to 32 short rays that start near `frame`, at `starts` from it. Returns a bit for each one that hit,
// the first lowest. A hit's point is from its ray's own start.
uint32_t terrain_cast_rays(terrain_view *view, const far_position *frame, const far_vec3 *starts,
                           const far_vec3 *travels, uint32_t count, cast_hit *hits);
