// One character's tick in progress. For the character's own files.
#pragma once

#include "common/move/character_space.h"

typedef struct {
    const character_def *def;
    character_state *state;
    character_plan *plan;
    float seconds;
    far_vec3 gravity;
    float steepest; // the tangent of the slope limit
    far_vec3 wish;  // the velocity that the input asks for
    far_vec3 reach; // that the neighbours were gathered with
    far_vec3 at;    // where it has got to
    character_space space;
} walker;

// Nearer than this, a surface is a contact. It is under the skin, so that the seams of a wall or a floor
// that the character slides along are not felt.
#define CHARACTER_CONTACT_METRES (CHARACTER_SKIN_METRES / 2)

// Pushes the dynamic bodies among `met` that the character is trying to walk into.
void walker_push(walker *self, const barrier_set *met);
// The part of the tick in which everything else moves: the character is carried, shoved and hit.
// `former_ground` is what it stood on as the tick began.
void walker_ride(walker *self, bool was_grounded, far_id former_ground);
