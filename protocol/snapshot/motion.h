// A moving body's state in whole numbers, and its prediction, which both ends compute alike.
#pragma once

#include "protocol/snapshot/stance.h"

#include <string.h>

enum {
    VELOCITY_FRACTION_BITS = 8, // also of gravity
    SPIN_FRACTION_BITS = 7,
    VELOCITY_STEPS_MAX = 1 << 19,
    SPIN_STEPS_MAX = 32000,
    GRAVITY_STEPS_MAX = 1 << 24,
    // A jostled body's velocity and spin are multiples of this many steps. Finer ones would cost more
    // bits than they save, and a client can tell the rest from the poses.
    JOSTLED_VELOCITY_STEPS = 256,
    JOSTLED_SPIN_STEPS = 1024,
    PREDICTION_TICKS_MAX = 65535,
};

// Fixed for a session.
typedef struct {
    uint32_t position_bits, rotation_bits;
    uint32_t tick_rate;
    int32_t gravity[3];
} snapshot_parameters;

// A steady velocity is worth sending finely, because it then predicts the position for free.
// Packets hold these numbers.
typedef enum {
    FLIGHT_JOSTLED = 0,
    FLIGHT_COASTING = 1,
    FLIGHT_FALLING = 2
} flight_mode;

typedef struct {
    uint64_t position[3]; // steps from the world's zero, modulo 2^64
    int32_t velocity[3];
    int16_t spin[3];
    int16_t rotation[3]; // the components other than the largest, which is positive
    uint8_t largest;
    uint8_t flight;
    entity_stance stance;
} quantised_motion;

// Of an offset within a chunk.
static inline unsigned offset_bits(const snapshot_parameters *parameters) {
    return parameters->position_bits + CHUNK_METRE_BITS;
}

static inline int32_t rotation_steps_max(const snapshot_parameters *parameters) {
    return (1 << (parameters->rotation_bits - 1)) - 1;
}

// Halves round away from zero. `divisor` is positive.
static inline int64_t divide_rounded(int64_t value, int64_t divisor) {
    return (value + (value < 0 ? -(divisor / 2) : divisor / 2)) / divisor;
}

int32_t quantise_gravity(float gravity);

// Replaces the position alone, which stays in its chunk. True when it differs from the one before.
static inline bool quantise_position(const snapshot_parameters *parameters, const far_position *at,
                                     quantised_motion *motion) {
    unsigned dropped = LATTICE_BITS - parameters->position_bits;
    uint32_t last = (1u << offset_bits(parameters)) - 1;
    uint64_t differs = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        uint32_t offset = ((uint32_t)position_lattice(at, axis) + (1u << dropped) / 2) >> dropped;
        uint64_t steps =
            ((uint64_t)at->chunk[axis] << offset_bits(parameters)) + (offset < last ? offset : last);
        differs |= steps ^ motion->position[axis];
        motion->position[axis] = steps;
    }
    return differs != 0;
}

// The stance is none.
void quantise_motion(const snapshot_parameters *parameters, const body_state *state, flight_mode flight,
                     quantised_motion *motion);

static inline bool quantised_motion_equal_but_for_position(const quantised_motion *a,
                                                           const quantised_motion *b) {
    return memcmp(a->velocity, b->velocity, sizeof a->velocity) == 0 &&
           memcmp(a->spin, b->spin, sizeof a->spin) == 0 &&
           memcmp(a->rotation, b->rotation, sizeof a->rotation) == 0 && a->largest == b->largest &&
           a->flight == b->flight && stance_equal(&a->stance, &b->stance);
}

static inline bool quantised_motion_equal(const quantised_motion *a, const quantised_motion *b) {
    return memcmp(a->position, b->position, sizeof a->position) == 0 &&
           quantised_motion_equal_but_for_position(a, b);
}

// `near` is any chunk within 2^38 of the body's.
static inline int64_t motion_chunk(const snapshot_parameters *parameters, const quantised_motion *motion,
                                   const int64_t near[3], int axis) {
    unsigned bits = offset_bits(parameters);
    return near[axis] + ((int64_t)(motion->position[axis] - ((uint64_t)near[axis] << bits)) >> bits);
}

static inline bool motion_is_in_world(const snapshot_parameters *parameters, const quantised_motion *motion,
                                      const int64_t near[3]) {
    uint64_t spread = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        spread |= (uint64_t)(motion_chunk(parameters, motion, near, axis) + CHUNK_LIMIT);
    }
    return spread < 2 * (uint64_t)CHUNK_LIMIT;
}

// Moves `state` from a chunk near the motion, which is in the world, and sets its velocities. True when its
// position is another.
static inline bool dequantise_travel(const snapshot_parameters *parameters, const quantised_motion *motion,
                                     body_state *state) {
    far_position *at = &state->position;
    bool moved = false;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int64_t chunk = motion_chunk(parameters, motion, at->chunk, axis);
        int32_t lattice = (int32_t)((motion->position[axis] << (LATTICE_BITS - parameters->position_bits)) &
                                    CHUNK_LATTICE_MASK);
        // The lowest corner of the range is itself outside it.
        lattice += chunk == -CHUNK_LIMIT && lattice == 0;
        float local = (float)lattice * LATTICE_METRES;
        moved |= (chunk != at->chunk[axis]) | (float_bits(local) != float_bits(at->local[axis]));
        at->chunk[axis] = chunk;
        at->local[axis] = local;
    }
    const int32_t *v = motion->velocity;
    const int16_t *w = motion->spin;
    state->velocity =
        vec3_scale(vec3((float)v[0], (float)v[1], (float)v[2]), 1.0f / (1 << VELOCITY_FRACTION_BITS));
    state->angular_velocity = vec3_scale(vec3(w[0], w[1], w[2]), 1.0f / (1 << SPIN_FRACTION_BITS));
    return moved;
}

far_quat dequantise_rotation(const snapshot_parameters *parameters, const quantised_motion *motion);

// Replaces a jostled body's coarse velocities with those that it showed since `before`, as far as the
// coarse ones allow.
void refine_jostled_rates(const body_state *before, float seconds, body_state *now);

// Each of these predicts a part of `now`, `ticks` after `base`, from the parts that are sent before it.
int64_t predict_velocity(const snapshot_parameters *parameters, const quantised_motion *base,
                         const quantised_motion *now, uint32_t ticks, int axis);
uint64_t predict_position(const snapshot_parameters *parameters, const quantised_motion *base,
                          const quantised_motion *now, uint32_t ticks, int axis);
// The same, when the velocity is unchanged.
static inline uint64_t predict_coasting(const snapshot_parameters *parameters, const quantised_motion *base,
                                        uint32_t ticks, int axis) {
    int64_t travel = base->velocity[axis] * ((int64_t)ticks << parameters->position_bits);
    return base->position[axis] +
           (uint64_t)divide_rounded(travel, (int64_t)parameters->tick_rate << VELOCITY_FRACTION_BITS);
}
// Gives all four components, and returns the index of the largest.
unsigned predict_rotation(const snapshot_parameters *parameters, const quantised_motion *base,
                          const quantised_motion *now, uint32_t ticks, int32_t rotation[4]);
