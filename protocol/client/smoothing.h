// The gap between where the avatar was drawn and where a correction puts it, fading away.
#pragma once

#include "common/dynamics/body_def.h"

typedef struct {
    far_vec3 offset;
    far_quat turn;
} pose_error;

#define NO_POSE_ERROR ((pose_error){.turn = {0, 0, 0, 1}})

// `share` is 0 for `from` and 1 for `to`, whose velocities it has.
body_state pose_between(const body_state *from, const body_state *to, float share);

// Takes in a jump, so that the drawn pose stays where it was. False when it is too far to glide.
bool pose_error_absorb(pose_error *error, const body_state *before, const body_state *after);
void pose_error_fade(pose_error *error, float seconds);
body_state pose_error_apply(const pose_error *error, body_state pose);
