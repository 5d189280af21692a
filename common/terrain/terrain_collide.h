// Contacts, rays and sweeps against terrain. Each works on the neighbourhood of `frame`, the origin
// of the frame that shapes and results are in, so chunk borders cannot be felt.
#pragma once

#include "common/collide/cast.h"
#include "common/collide/face_batch.h"
#include "common/terrain/terrain.h"

enum {
    TERRAIN_MAX_MANIFOLDS = FACE_MANIFOLDS_MAX
};
// The largest outer radius of a shape that meets terrain, and the longest ray or sweep.
#define TERRAIN_MAX_SHAPE_METRES 64.0f
#define TERRAIN_MAX_TRAVEL_METRES 100000.0f
// How much of its path a moving shape looks along for contacts.
#define TERRAIN_LOOK_AHEAD_METRES 0.5f

// False only when nothing solid is in the box. Cheap, also for a large box.
bool terrain_may_touch(terrain_view *view, const metre_box *box);

// One manifold for each surface within `margin`, with normals from the shape into the ground, in an
// order fixed by geometry. Faces that lie in one plane are one surface, and buried faces and edges
// give nothing. A shape that is deep inside gets a way out. Returns how many there are; past the
// limit, surfaces with the closest normals are joined.
uint32_t terrain_collide(terrain_view *view, const far_position *frame, const placed_shape *body,
                         float margin, manifold touches[TERRAIN_MAX_MANIFOLDS]);
// The same for a shape that is about to move, with the surfaces that its path leads into as faces_collide
// gives them. It may miss those that are further than TERRAIN_LOOK_AHEAD_METRES along the path.
uint32_t terrain_collide_moving(terrain_view *view, const far_position *frame, const placed_shape *body,
                                far_vec3 path, float margin, manifold touches[TERRAIN_MAX_MANIFOLDS]);

// These follow cast_ray and cast_shape. The ray starts at `frame`.
bool terrain_cast_ray(terrain_view *view, const far_position *frame, far_vec3 travel, cast_hit *hit);
bool terrain_cast_shape(terrain_view *view, const far_position *frame, const placed_shape *mover,
                        far_vec3 travel, cast_hit *hit);
// A shape that only touches the ground, to within about 0.01 mm, neither overlaps it nor starts inside.
bool terrain_overlaps(terrain_view *view, const far_position *frame, const placed_shape *body);

// Moves `at` straight up until it is out of the ground. It stays put if it is already.
void terrain_lift_to_surface(terrain_view *view, far_position *at);
// Moves `at` straight up to the top of generated voxel terrain, if any of that is above it.
void terrain_lift_out_of_caves(terrain_view *view, far_position *at);
