// Uses the scene's own integrator, so that a body tumbles alike in both.
#include "common/dynamics/free_turning.h"

#include "common/dynamics/body_motion.h"
#include "common/math/trig.h"

void turn_freely(const body_def *def, float seconds, body_state *state) {
    far_vec3 turned = vec3_scale(state->angular_velocity, seconds);
    if (vec3_is_zero(turned)) {
        return;
    }
    const step_timing timeless = {0};
    const body_profile profile = profile_of(def, &timeless);
    if (!profile.tumbles) {
        state->rotation = quat_normalize(quat_mul(quat_from_turn(turned), state->rotation));
        return;
    }
    const body_attitude after = attitude_after(
        &profile, (body_attitude){state->rotation, state->angular_velocity}, turned, &timeless);
    state->rotation = after.rotation;
    state->angular_velocity = after.spin;
}
