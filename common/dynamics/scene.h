// Rigid bodies and the step that moves them. The server keeps the whole world in a scene; a client
// can keep a few bodies in one and get the same bits for them.
// The caller chooses each body's id and slot, both from 1 up. Wherever order matters, it is the order of ids.
#pragma once

#include "common/dynamics/body_store.h"
#include "common/dynamics/compute.h"
#include "common/dynamics/event.h"
#include "common/terrain/terrain.h"

typedef struct scene scene;

// `ground` and `materials` are borrowed. What happens is appended to `events`.
scene *scene_create(const step_timing *timing, const terrain *ground, const material_table *materials,
                    event_array *events);
void scene_destroy(scene *physics);
void scene_set_options(scene *physics, const world_options *options);
const char *scene_kernel_name(const scene *physics);
const step_timing *scene_timing(const scene *physics);
const material_table *scene_materials(const scene *physics);

// Is shown a step's crossing events in the middle of the step, while other threads work in the scene, so it
// must not touch the scene.
typedef struct {
    void (*crossed)(void *context, const world_event *events, size_t count);
    void *context;
} crossing_watcher;
void scene_watch_crossings(scene *physics, crossing_watcher watcher);

// False when layers, masks or motions keep the two from ever colliding.
bool may_collide(const body_def *a, const body_def *b);

// For reading bodies.
const body_store *scene_bodies(const scene *physics);
// One worker's way to read the terrain.
terrain_view *scene_terrain_view(const scene *physics, uint32_t worker);
enum {
    SCENE_WARM_BATCH = 8
};
// A loop that queries around bodies which are far apart waits for memory, unless it calls this before each
// SCENE_WARM_BATCH of them. It looks at no more than that many of the `count` that are left.
void scene_warm_around(const scene *physics, const uint32_t *slots, size_t count);
// Of every body's state. O(1).
uint64_t scene_digest(const scene *physics);

// Edits. Definitions and states must pass their checks, and rotations must have length 1.
// `label` is a digest of whatever else about the body the scene's digest should cover.
void scene_add(scene *physics, uint32_t slot, far_id id, uint64_t label, const body_def *def,
               const body_state *state);
// The slot may be used again after scene_settle.
void scene_remove(scene *physics, uint32_t slot);
void scene_relabel(scene *physics, uint32_t slot, uint64_t old_label, uint64_t new_label);
// Wakes the body and whatever rested on it.
void scene_replace(scene *physics, uint32_t slot, const body_def *def, const body_state *state);
// Both wake the body, and do nothing to a static one. Only a dynamic body can be pushed.
void scene_set_velocity(scene *physics, uint32_t slot, far_vec3 velocity, far_vec3 spin);
void scene_push(scene *physics, uint32_t slot, far_vec3 impulse, far_vec3 angular_impulse);
// scene_set_velocity, and a turn on the spot that is no teleport.
void scene_set_motion(scene *physics, uint32_t slot, far_quat rotation, far_vec3 velocity, far_vec3 spin);
// scene_set_motion with no spin, for an upright capsule that moves on every tick. It leaves most of the work
// to the workers, so scene_step must come before the next query, digest or save.
void scene_steer(scene *physics, uint32_t slot, far_quat rotation, far_vec3 velocity);
// Call after editing the terrain.
void scene_ground_changed(scene *physics, const metre_box *box);
// Ends a run of edits: contacts of removed bodies end, and the scene can be saved.
void scene_settle(scene *physics);

// Advances one tick. Reports the phases from PHASE_PAIRS to PHASE_SLEEP.
void scene_step(scene *physics);

// The memory that the last step could not avoid going through, from which a benchmark gets its floors.
typedef struct {
    size_t row_bytes;
    size_t constraint_bytes;
    uint32_t constraint_passes;
} scene_traffic;

scene_traffic scene_last_traffic(const scene *physics);
// How many bodies all searches of the broad phase have found so far, which is a measure of their work.
uint64_t scene_candidates_seen(const scene *physics);
