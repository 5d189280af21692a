// One character's tick in progress. For the character's own files.
#pragma once

#include "common/move/character_space.h"

#define UP ((far_vec3){0, 1, 0})
#define DOWN ((far_vec3){0, -1, 0})
// A character that stands still is not moved by less, so it comes to an exact rest.
#define SETTLED_METRES 0.0005f
// The solver pushes a dynamic body out of an overlap as shallow as this.
#define YIELDING_OVERLAP_METRES 0.02f
// Nearer than this, a surface is a contact. It is under the skin, so that the seams of a wall or a floor
// that the character slides along are not felt.
#define CONTACT_METRES (SKIN / 2)

typedef struct {
    const character_def *def;
    character_state *state;
    character_plan *plan;
    float seconds;
    far_vec3 gravity;
    float steepest;            // the tangent of the slope limit
    far_vec3 wish;             // the velocity that the input asks for
    far_vec3 at;               // where it has got to
    far_vec3 coming;           // its whole velocity before it met anything
    const touch_list *touched; // on the last tick; NULL when touches are not wanted
    touch_list touches;
    character_space space;
} walker;

static inline far_vec3 whole_velocity(const character_state *state) {
    return vec3_add(vec3_add(state->velocity, state->carried), state->knocked);
}

// character_ride.c
// How far its dynamic ground has taken its anchor from where it is.
far_vec3 walker_anchor_error(walker *self);
// Pushes the dynamic bodies among `met` that the character is trying to walk into.
void walker_push(walker *self, const barrier_set *met);
// The part of the tick in which everything else moves: the character is carried, shoved and hit. `before` is
// its state as its own move began, and `strayed` says whether that took it from its place.
void walker_ride(walker *self, const character_state *before, bool strayed);
// Of the point of the body that is there now, over this tick.
far_vec3 neighbour_velocity_at(const neighbour *body, far_vec3 point, float seconds);

// character_touch.c
// Adds to `touches` the surfaces that cut a slide short.
void walker_note_struck(walker *self, const barrier_set *met);
// Adds those that it ends the tick against.
void walker_note_resting(walker *self);
