// What is around a character as a tick begins, and how its capsule slides through that. Points are
// measured from where its centre was then. For the character's own files.
#pragma once

#include "common/collide/cast.h"
#include "common/move/character.h"

enum {
    NEIGHBOURS_MAX = 64, // past this, the nearest are kept
    BARRIERS_MAX = 24
};

typedef struct {
    placed_shape solid;
    const body_profile *profile;
    far_vec3 centre;
    far_vec3 velocity, spin; // zero for a character, and for a dynamic body that is all but still
    far_id id;
    uint32_t slot;
    float gap; // between its bounds and the character's
} neighbour;

typedef struct {
    const scene *physics;
    uint32_t worker, slot;
    const body_def *body;
    far_position frame;
    terrain_view *ground; // NULL when its mask leaves terrain out
    float walkable_y;     // the least Y of a normal that it can stand on
    bool skip_moving;     // leaves out the neighbours that move
    uint32_t count;
    neighbour neighbours[NEIGHBOURS_MAX]; // in order of id
} character_space;

static inline bool neighbour_moves(const neighbour *other) {
    return !vec3_is_zero(other->velocity) || !vec3_is_zero(other->spin);
}

static inline bool neighbour_is_dynamic(const neighbour *other) {
    return other && other->profile->def.motion == MOTION_DYNAMIC;
}

static inline far_vec3 level(far_vec3 v) {
    return vec3(v.x, 0, v.z);
}

// Lists the bodies that come within `reach` of the capsule on each axis during this tick.
void space_gather(character_space *space, far_vec3 reach);
// NULL when it is not among them.
const neighbour *space_find(const character_space *space, far_id id);
placed_shape space_capsule(const character_space *space, far_vec3 at);

// A surface, as the half-space that it leaves to the capsule's centre: normal · centre >= offset.
typedef struct {
    far_vec3 normal;
    float offset;
    far_vec3 point;
    float distance;        // the separation of a contact, or the length of a cast
    const neighbour *body; // NULL for terrain
} barrier;

typedef struct {
    uint32_t count;
    barrier items[BARRIERS_MAX];
} barrier_set;

// The surfaces within `margin`, which the capsule may come no nearer to. Other characters move at the
// same time, so it may close only half of the gap to each one that a move of `stride` could meet.
void space_contacts(const character_space *space, far_vec3 at, float margin, float stride,
                    barrier_set *found);

// The first thing in the way, not counting what the capsule starts inside. `direction` has length 1.
bool space_cast(const character_space *space, far_vec3 from, far_vec3 direction, float distance,
                barrier *hit);

// The nearest point to `target` that every barrier allows.
far_vec3 barriers_nearest(const barrier_set *set, far_vec3 target);

typedef enum {
    SLIDE_FREELY,
    SLIDE_ON_FOOT // goes up walkable ground at full pace, and never up what is steeper
} slide_style;

// Moves towards `target`, adds what it meets to `set`, and returns where it ends.
far_vec3 space_slide(const character_space *space, barrier_set *set, far_vec3 from, far_vec3 target,
                     slide_style style);
