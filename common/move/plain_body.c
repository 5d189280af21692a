// Pushes a plain body by an input.
#include "common/move/plain_body.h"

#include "common/math/trig.h"

#define PUSH_ACCELERATION 20.0f // m/s^2
#define PUSH_TOP_SPEED 10.0f    // m/s

far_vec3 input_heading(const player_input *input) {
    float sine = 0;
    float cosine = 0;
    float_sin_cos((float)input->yaw * (2 * FLOAT_PI / 65536), &sine, &cosine);
    float right = (float)input->right / INPUT_AXIS_MAX;
    float forward = (float)input->forward / INPUT_AXIS_MAX;
    return vec3_limit(vec3(right * cosine - forward * sine, 0, -right * sine - forward * cosine), 1);
}

void push_plain_body(scene *physics, uint32_t slot, const player_input *input) {
    const body_store *bodies = scene_bodies(physics);
    body_row row = store_row(bodies, slot);
    far_vec3 heading = input_heading(input);
    float effort = vec3_length(heading);
    if (effort == 0 || row_profile(bodies, row)->def.motion != MOTION_DYNAMIC) {
        return;
    }
    body_state state = row_state(bodies, row);
    far_vec3 direction = vec3_scale(heading, 1 / effort);
    float lacking = PUSH_TOP_SPEED * effort - vec3_dot(state.velocity, direction);
    float gain = float_clamp(lacking, 0, PUSH_ACCELERATION * effort * scene_timing(physics)->tick_seconds);
    scene_set_velocity(physics, slot, vec3_add_scaled(state.velocity, direction, gain),
                       state.angular_velocity);
}
