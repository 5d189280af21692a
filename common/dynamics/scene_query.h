// Rays, sweeps, overlaps and nearest bodies in a scene and its terrain. Results depend on relative
// positions and ids alone. Each worker may ask at once, by its own number, while nothing changes the scene.
#pragma once

#include "common/dynamics/collision_filter.h"
#include "common/dynamics/scene.h"

#define QUERY_MAX_METRES 100000.0f

typedef struct {
    uint32_t slot;
    far_position position;
    far_quat rotation;
} posed_body;

// Zero finds everything.
typedef struct {
    bool ignore_terrain, ignore_bodies;
    bool ignore_overlaps; // a cast passes over whatever it starts inside
    // Admits at least what `accept` does, and spares the search a crowd of others. May be NULL.
    const collision_filter *among;
    bool (*accept)(const void *context, uint32_t slot, const body_def *def);
    // Bodies to find in other poses than they have. `is_absent` hides them, and any others, where they are.
    const posed_body *posed;
    size_t posed_count;
    bool (*is_absent)(const void *context, uint32_t slot);
    const void *context;
} scene_filter;

typedef struct {
    far_id entity; // 0 for terrain
    float distance;
    far_position position; // on the surface that was hit
    far_vec3 normal;
    bool started_inside;
    uint32_t part;
    uint16_t material;
    uint32_t slot; // of the entity
} query_hit;

typedef struct {
    far_id entity;
    float distance;
} query_neighbour;

typedef ARRAY(query_neighbour) query_neighbour_array;

// A ray, or a shape that moves without turning.
typedef struct {
    const shape *form; // NULL for a ray
    far_position from;
    far_quat rotation;
    far_vec3 direction; // unit
    float distance;
} scene_cast_def;

// The first thing in the way; of equally near ones, terrain and then the lowest id.
bool scene_cast(const scene *physics, uint32_t worker, const scene_cast_def *cast, const scene_filter *filter,
                query_hit *hit);

// Appends the ids of what the shape touches, in order. Terrain is id 0.
void scene_overlap(const scene *physics, uint32_t worker, const shape *form, const far_position *at,
                   far_quat rotation, const scene_filter *filter, u64_array *ids);

// Appends up to `limit` bodies whose surfaces are within `radius`, nearest first and then by id.
void scene_nearest(const scene *physics, uint32_t worker, const far_position *at, float radius, size_t limit,
                   const scene_filter *filter, query_neighbour_array *found);

// The slots of the bodies that may be in the box from `at` + `low` to `at` + `high`, valid until this
// worker's next query. They are too many and in no order, so only an exact test on each may affect a result.
// Those that `among` does not admit may be left out; NULL admits all.
const u32_array *scene_candidates_within(const scene *physics, uint32_t worker, const far_position *at,
                                         far_vec3 low, far_vec3 high, const collision_filter *among);

// The same within `reach` of `at` on each axis.
static inline const u32_array *scene_candidates(const scene *physics, uint32_t worker, const far_position *at,
                                                far_vec3 reach, const collision_filter *among) {
    return scene_candidates_within(physics, worker, at, vec3_negate(reach), reach, among);
}

// A body's shape in the frame of `frame`, true within `reach` metres of it.
placed_shape scene_place_body(const scene *physics, uint32_t slot, const far_position *frame, float reach);
