// Short parallel rays that look for the ground under one body, as a vehicle's wheels do. They share one
// search for bodies and one frame on the terrain. Workers may ask at once, as in scene_query.h.
#pragma once

#include "common/dynamics/scene.h"

enum {
    BUNDLE_RAYS_MAX = 8
};

typedef struct {
    uint32_t owner; // its slot; the rays pass through it, and through what it does not collide with
    far_position origin;
    far_vec3 direction; // unit
    float least_cosine; // a face that is turned further than this from the rays is no ground
    uint32_t count;
    far_vec3 starts[BUNDLE_RAYS_MAX]; // from `origin`
    float lengths[BUNDLE_RAYS_MAX];
} ray_bundle;

typedef struct {
    bool found; // the rest means nothing without this
    uint16_t material;
    uint32_t slot; // 0 for terrain
    float distance;
    far_vec3 normal;
} ground_hit;

// A ray passes over whatever it starts inside, and does not slip into a seam between two bodies.
void scene_find_ground(const scene *physics, uint32_t worker, const ray_bundle *bundle,
                       ground_hit hits[BUNDLE_RAYS_MAX]);
