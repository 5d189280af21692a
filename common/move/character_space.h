// What is around a character as a tick begins, and how its capsule slides through that. Points are
// measured from where its centre was then. For the character's own files.
#pragma once

#include "common/collide/cast.h"
#include "common/collide/manifold.h"
#include "common/move/character.h"

#define SKIN CHARACTER_SKIN_METRES

enum {
    NEIGHBOURS_MAX = 64, // of bodies, and of characters; past this, the nearest are kept
    BARRIERS_MAX = 32,
    SLIDE_CASTS_MAX = 5,
    CONTACTS_MAX = BARRIERS_MAX - 2 * SLIDE_CASTS_MAX // which leaves room for what two slides meet
};

typedef struct {
    placed_shape solid;
    const body_profile *profile;
    far_vec3 centre;
    far_vec3 velocity, spin; // zero for a character, and for a dynamic body that is all but still
    far_id id;
    uint32_t slot;
    float gap;          // on this tick it comes no nearer than this to where the character began
    far_vec3 low, high; // a capsule whose centre is outside these bounds does not touch it on this tick
    bool passed;        // contacts and casts leave it out
} neighbour;

typedef struct {
    uint32_t count;
    neighbour items[NEIGHBOURS_MAX]; // in order of id
} neighbour_list;

typedef struct {
    const scene *physics;
    uint32_t worker, slot;
    const body_def *body;
    far_position frame;
    terrain_view *ground; // NULL when there is none, or its mask leaves terrain out
    float walkable_y;     // the least Y of a normal that it can stand on
    far_vec3 reach;       // that the neighbours were gathered with
    neighbour_list bodies;
    neighbour_list characters; // see character_crowd.c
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
    uint16_t material;
    bool struck; // it cut a slide short
} barrier;

typedef struct {
    uint32_t count;
    barrier items[BARRIERS_MAX];
} barrier_set;

barrier barrier_of_contact(const manifold *touch, far_vec3 at, const neighbour *body);
// The surfaces of terrain and bodies within `margin`, which the capsule may come no nearer to.
void space_contacts(const character_space *space, far_vec3 at, float margin, barrier_set *found);

// The first surface of terrain or a body in the way. One that the capsule starts inside is in the way of
// going deeper, and no other. `direction` has length 1.
bool space_cast(const character_space *space, far_vec3 from, far_vec3 direction, float distance,
                barrier *hit);

// Adds the other characters that it could meet by going `stride` from `at`.
void crowd_add_barriers(const character_space *space, far_vec3 at, float stride, barrier_set *set);
// Its share of the level move that takes it out of other characters.
far_vec3 crowd_way_out(const character_space *space);

// The nearest point to `target` that every barrier allows.
far_vec3 barriers_nearest(const barrier_set *set, far_vec3 target);

typedef enum {
    SLIDE_FREELY,
    SLIDE_ON_FOOT // goes up walkable ground at full pace, and never up what is steeper
} slide_style;

// Moves towards `target`, adds what it meets to `set`, and returns where it ends.
far_vec3 space_slide(const character_space *space, barrier_set *set, far_vec3 from, far_vec3 target,
                     slide_style style);
