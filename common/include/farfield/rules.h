// The part of a game that its clients run too: its terrain generator and its movement step.
// Both are pure: a result follows from the arguments alone, and several threads may call at once.
// Compile the same source into the module and into the client, with -ffp-contract=off and no fast-math.
#ifndef FARFIELD_RULES_H
#define FARFIELD_RULES_H

#include "farfield/types.h"

#include <stdbool.h>

// Maths that gives the same bits on every machine, which the C library's does not. Plain +, -, * and / do.
// Angles are radians. An argument that is not finite or is out of range gives 0, or changes nothing.
typedef struct far_maths {
    uint32_t size;
    float (*sine)(float angle);
    float (*cosine)(float angle);
    float (*angle_of)(float y, float x); // atan2
    float (*square_root)(float value);
    // exp, log and pow. A result that is too large is the largest float. A negative `base` needs a whole
    // `exponent`.
    float (*exponential)(float exponent);
    float (*logarithm)(float value);
    float (*power)(float base, float exponent);
    // Turns anticlockwise, seen from the tip of `axis`.
    far_quat (*turn)(far_vec3 axis, float angle);
    far_quat (*combine)(far_quat second, far_quat first);
    far_vec3 (*rotate)(far_quat rotation, far_vec3 vector);
    // `to` - `from`, which is the same wherever in the world they are.
    far_vec3 (*offset)(far_position from, far_position to);
    far_position (*moved)(far_position from, far_vec3 step);
    // A voxel's minimum corner, and the voxel that holds a point.
    far_position (*corner_of)(const int64_t voxel[3]);
    void (*voxel_of)(far_position at, int64_t voxel[3]);
    // Scrambles a value into a seed: the makings of noise.
    uint64_t (*hash)(uint64_t seed, uint64_t value);
} far_maths;

#define FAR_COLUMN_VOXELS 32

// Voxels that the generator is asked for, one above another.
typedef struct far_column {
    uint32_t size;
    const far_maths *maths;
    uint64_t seed;
    int64_t x, y, z; // of the lowest, in metres from the world's origin; y is a multiple of 32
    // From the world file's terrain. Every voxel above height + amplitude is air, whatever is written for it.
    float height, amplitude;
    uint32_t wavelength;
    uint16_t materials[FAR_COLUMN_VOXELS]; // the answer, from the bottom up; it starts as air
    uint64_t reserved;
} far_column;

// Where a cast stopped.
typedef struct far_cast_hit {
    uint32_t size;
    far_id entity; // 0 for terrain
    float distance;
    far_position position; // on the surface
    far_vec3 normal;
    uint16_t material; // of terrain
    bool started_inside;
    uint64_t reserved;
} far_cast_hit;

#define FAR_MOVE_STATE_BYTES 64

// One tick of one entity that the game's own step moves. The step sets its velocities and may turn it; the
// physics then moves it. A vehicle falls and collides as any body does. A character is kinematic and goes
// exactly where its velocity says, so the step applies gravity and sweeps for what is in the way.
typedef struct far_move {
    uint32_t size;
    const far_maths *maths;
    float seconds; // of a tick
    far_vec3 gravity;
    far_position position;
    // Casts the entity's own shape, or a ray, from `offset` beside its centre. Neither finds the entity
    // itself or what it would not collide with. False when nothing is in the way.
    bool (*sweep)(const struct far_move *move, far_vec3 offset, far_vec3 direction, float distance,
                  far_cast_hit *hit);
    bool (*ray)(const struct far_move *move, far_vec3 offset, far_vec3 direction, float distance,
                far_cast_hit *hit);
    // The step changes these. If it leaves one that is not finite, the whole step is ignored.
    far_input *input; // all zero when nobody steers
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
    // Its memory, such as fuel: saved, hashed, and sent exactly to the client that predicts it.
    uint8_t state[FAR_MOVE_STATE_BYTES];
    uint64_t reserved;
} far_move;

// Either function may be NULL.
typedef struct far_rules {
    uint32_t size;
    // Used by "terrain": {"type": "game"}. Saves hold only edits, so raise the version whenever the
    // generator's results change: a stored world or a client with other ground is then refused.
    uint32_t terrain_version;
    void (*generate)(far_column *column);
    // Moves the characters and vehicles that have `custom_step`. Return false to leave this tick to the
    // built-in step, which gets the input as you left it: a jetpack need not know how to walk.
    bool (*move)(far_move *move);
} far_rules;

#endif
