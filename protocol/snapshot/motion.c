// Quantises a body's motion, and predicts it in integers.
#include "protocol/snapshot/motion.h"

enum {
    TURN_ONE = 1 << 14, // 1.0 in the fixed point that turns are computed in
    // The solver moves a body after each of its sub-steps, so the later velocity weighs a little more.
    SUB_STEPS_PER_SECOND = 240,
};

// The steps in a component of 1. The three smallest components never exceed the square root of a half.
static int32_t rotation_scale(const snapshot_parameters *parameters) {
    return rotation_steps_max(parameters) * 181 / 128;
}

static int32_t nearest_within(float value, int32_t most) {
    float kept = float_clamp(value, (float)-most, (float)most);
    return (int32_t)(kept + __builtin_copysignf(0.5f, kept));
}

int32_t quantise_gravity(float gravity) {
    return nearest_within(gravity * (1 << VELOCITY_FRACTION_BITS), GRAVITY_STEPS_MAX);
}

static void quantise_rotation(const snapshot_parameters *parameters, far_quat q, quantised_motion *motion) {
    const float parts[4] = {q.x, q.y, q.z, q.w};
    int largest = 0;
    for (int part = 1; part < 4; part++) {
        largest = float_abs(parts[part]) > float_abs(parts[largest]) ? part : largest;
    }
    float scale = __builtin_copysignf((float)rotation_scale(parameters), parts[largest]);
    motion->largest = (uint8_t)largest;
    FOR_AXES (axis) {
        motion->rotation[axis] =
            (int16_t)nearest_within(parts[axis + (axis >= largest)] * scale, rotation_steps_max(parameters));
    }
}

static inline int32_t quantise_rate(float rate, int32_t steps_in_one, int32_t multiple, int32_t most) {
    return nearest_within(rate * ((float)steps_in_one / (float)multiple), most / multiple) * multiple;
}

static inline void quantise_rates(const body_state *state, int32_t velocity_steps, int32_t spin_steps,
                                  quantised_motion *motion) {
#pragma GCC unroll 3
    FOR_AXES (axis) {
        motion->velocity[axis] = quantise_rate(vec3_axis(state->velocity, axis), 1 << VELOCITY_FRACTION_BITS,
                                               velocity_steps, VELOCITY_STEPS_MAX);
        motion->spin[axis] = (int16_t)quantise_rate(vec3_axis(state->angular_velocity, axis),
                                                    1 << SPIN_FRACTION_BITS, spin_steps, SPIN_STEPS_MAX);
    }
}

void quantise_motion(const snapshot_parameters *parameters, const body_state *state, flight_mode flight,
                     quantised_motion *motion) {
    *motion = (quantised_motion){.flight = (uint8_t)flight};
    (void)quantise_position(parameters, &state->position, motion);
    quantise_rotation(parameters, state->rotation, motion);

    if (flight == FLIGHT_JOSTLED) {
        quantise_rates(state, JOSTLED_VELOCITY_STEPS, JOSTLED_SPIN_STEPS, motion);
    } else {
        quantise_rates(state, 1, 1, motion);
    }
}

// A double's square root of a 32-bit number truncates to the exact integer root on every target.
static inline void whole_rotation(const snapshot_parameters *parameters, const quantised_motion *motion,
                                  int32_t parts[4]) {
    int64_t left = (int64_t)rotation_scale(parameters) * rotation_scale(parameters);
    FOR_AXES (axis) {
        left -= (int64_t)motion->rotation[axis] * motion->rotation[axis];
    }
    int32_t missing = left > 0 ? ((int32_t)__builtin_sqrt((double)(4 * left)) + 1) / 2 : 0;
    // Chosen rather than stored by index, which would stall the vector loads that follow.
    const int16_t *kept = motion->rotation;
    unsigned largest = motion->largest;
    parts[0] = largest == 0 ? missing : kept[0];
    parts[1] = largest == 1 ? missing : kept[largest > 1];
    parts[2] = largest == 2 ? missing : kept[1 + (largest > 2)];
    parts[3] = largest == 3 ? missing : kept[2];
}

far_quat dequantise_rotation(const snapshot_parameters *parameters, const quantised_motion *motion) {
    int32_t parts[4];
    whole_rotation(parameters, motion, parts);
    return quat_normalize((far_quat){(float)parts[0], (float)parts[1], (float)parts[2], (float)parts[3]});
}

static far_vec3 nearest_in_step(far_vec3 wanted, far_vec3 coarse, float step) {
    far_vec3 half = vec3(step / 2, step / 2, step / 2);
    return vec3_min(vec3_max(wanted, vec3_sub(coarse, half)), vec3_add(coarse, half));
}

void refine_jostled_rates(const body_state *before, float seconds, body_state *now) {
    far_vec3 velocity = vec3_scale(position_offset(&before->position, &now->position), 1 / seconds);
    now->velocity = nearest_in_step(velocity, now->velocity,
                                    (float)JOSTLED_VELOCITY_STEPS / (1 << VELOCITY_FRACTION_BITS));
    far_quat turn = quat_mul(now->rotation, quat_inverse(before->rotation));
    // x / sin(x) is nearly 3 / (2 + cos(x)).
    float angle_over_sine = __builtin_copysignf(6 / (2 + float_abs(turn.w)), turn.w);
    far_vec3 spin = vec3_scale(vec3(turn.x, turn.y, turn.z), angle_over_sine / seconds);
    now->angular_velocity =
        nearest_in_step(spin, now->angular_velocity, (float)JOSTLED_SPIN_STEPS / (1 << SPIN_FRACTION_BITS));
}

int64_t predict_velocity(const snapshot_parameters *parameters, const quantised_motion *base,
                         const quantised_motion *now, uint32_t ticks, int axis) {
    if (now->flight != FLIGHT_FALLING) {
        return base->velocity[axis];
    }
    return base->velocity[axis] +
           divide_rounded((int64_t)parameters->gravity[axis] * ticks, parameters->tick_rate);
}

uint64_t predict_position(const snapshot_parameters *parameters, const quantised_motion *base,
                          const quantised_motion *now, uint32_t ticks, int axis) {
    const int64_t twice_one = 2 << VELOCITY_FRACTION_BITS;
    int64_t steps_in_metre = (int64_t)1 << parameters->position_bits;
    int64_t sum = (now->velocity[axis] + base->velocity[axis]) * steps_in_metre;
    int64_t gain = (now->velocity[axis] - base->velocity[axis]) * steps_in_metre;
    return base->position[axis] + (uint64_t)(divide_rounded(sum * ticks, twice_one * parameters->tick_rate) +
                                             divide_rounded(gain, twice_one * SUB_STEPS_PER_SECOND));
}

// Turns `q` by twice the rotation vector `half`, through the series for a sine and a cosine.
static void turn_rotation(int32_t q[4], const int64_t half[3]) {
    const int64_t one = TURN_ONE;
    int64_t squared = (half[0] * half[0] + half[1] * half[1] + half[2] * half[2]) / one;
    if (squared > 4 * one) {
        return;
    }
    int64_t w = one - squared * (one - squared * (one - squared / 30) / (12 * one)) / (2 * one);
    int64_t sine_over_angle = one - squared * (one - squared / 20) / (6 * one);
    int64_t x = half[0] * sine_over_angle / one;
    int64_t y = half[1] * sine_over_angle / one;
    int64_t z = half[2] * sine_over_angle / one;
    const int64_t turned[4] = {
        w * q[0] + x * q[3] + y * q[2] - z * q[1], w * q[1] + y * q[3] + z * q[0] - x * q[2],
        w * q[2] + z * q[3] + x * q[1] - y * q[0], w * q[3] - x * q[0] - y * q[1] - z * q[2]};
    for (int part = 0; part < 4; part++) {
        q[part] = (int32_t)divide_rounded(turned[part], one);
    }
}

unsigned predict_rotation(const snapshot_parameters *parameters, const quantised_motion *base,
                          const quantised_motion *now, uint32_t ticks, int32_t rotation[4]) {
    whole_rotation(parameters, base, rotation);
    int64_t half[3];
    FOR_AXES (axis) {
        half[axis] =
            (int64_t)(base->spin[axis] + now->spin[axis]) * ticks * (TURN_ONE >> (SPIN_FRACTION_BITS + 2));
    }
    bool turns = (half[0] | half[1] | half[2]) != 0;
    for (int axis = 0; turns && axis < 3; axis++) {
        half[axis] /= parameters->tick_rate;
        turns = half[axis] >= -4 * (int64_t)TURN_ONE && half[axis] <= 4 * (int64_t)TURN_ONE;
    }
    if (turns) {
        turn_rotation(rotation, half);
    }
    unsigned largest = 0;
    for (unsigned part = 1; part < 4; part++) {
        largest = __builtin_abs(rotation[part]) > __builtin_abs(rotation[largest]) ? part : largest;
    }
    return largest;
}
