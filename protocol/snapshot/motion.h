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

// `near` is any chunk within 2^38 of the body's. False when the body is outside the world.
bool dequantise_motion(const snapshot_parameters *parameters, const quantised_motion *motion,
                       const int64_t near[3], body_state *state);
// The same without the rotation, which takes the longest.
bool dequantise_travel(const snapshot_parameters *parameters, const quantised_motion *motion,
                       const int64_t near[3], body_state *state);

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
