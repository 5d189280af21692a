// What inputs do to a body: push it, walk it or drive it. The server and a predicting client run these
// same functions, and all that passes from tick to tick is in the body's state and a mover_state.
//
// A tick is:
//   1. mover_plan_tick for every mover, with or without an input. It only reads the scene.
//   2. mover_apply for each, in order of id.
//   3. scene_step.
//   4. vehicle_take_load for each of scene_measured_loads.
// Bodies need the ids that they have on the server: a character's state names what it stands on, and
// it takes its neighbours in order of id.
#pragma once

#include "common/move/character.h"
#include "common/move/vehicle.h"

enum {
    MOVER_CUSTOM_BYTES = 64,
    MOVER_DEF_MAX_BYTES = 512,  // the most that write_mover_def writes
    MOVER_STATE_MAX_BYTES = 512 // and write_mover_state
};

// Files and packets hold these numbers.
typedef enum {
    MOVER_NONE = 0, // a plain body, which an input pushes
    MOVER_CHARACTER = 1,
    MOVER_VEHICLE = 2
} mover_type;

// Plain data. Zero is none.
typedef struct {
    mover_type type;
    bool custom; // a game's own step moves it, where there is one; never with MOVER_NONE
    union {
        character_def character;
        vehicle_def vehicle;
    };
} mover_def;

// Plain data, whose meaning depends on the definition's type.
typedef struct {
    union {
        character_state character;
        vehicle_state vehicle;
    };
    uint8_t custom[MOVER_CUSTOM_BYTES]; // a custom step's own; zero at first
} mover_state;

mover_def mover_def_default(mover_type type);
// Checks the settings, and that `body` suits them. Names the field at fault: "character.radius".
bool mover_def_check(const mover_def *def, const body_def *body, failure *why);
// Gives `body` what follows from the mover: a character's capsule and motion, or a vehicle's motion.
void mover_shape_body(const mover_def *def, body_def *body);
// The part of a rotation that is about +Y, which is all that a character keeps.
far_quat upright_rotation(far_quat rotation);

// The state of a new mover. Any state suits any settings of the same type.
mover_state mover_state_start(const mover_def *def, const body_state *body);
// Call when something other than its own step sets the body's velocity.
void mover_take_velocity(const mover_def *def, mover_state *state, far_vec3 velocity);

// Equal values give equal bytes. What is out of range fails `reader`.
void write_mover_def(byte_writer *writer, const mover_def *def);
mover_def read_mover_def(byte_reader *reader);
// These depend on the definition's `type` and `custom` alone, and are no bytes for MOVER_NONE.
void write_mover_state(byte_writer *writer, const mover_def *def, const mover_state *state);
mover_state read_mover_state(byte_reader *reader, const mover_def *def);

// Vehicles whose plans wait for each other, to be made at once.
typedef struct {
    uint32_t count;
    vehicle_call calls[VEHICLE_BATCH];
} vehicle_queue;

// What a step may read. scene_query.h casts at terrain and bodies, by `worker`.
typedef struct {
    const scene *physics;
    uint32_t worker, slot;
    const mover_def *def;
    const player_input *input; // NULL for none: it still falls, stands or coasts
    // For a vehicle, both or neither. With them its step is only added to `queue`, which must have room, and
    // the caller gives that to vehicle_plan_ticks.
    const vehicle_layout *layout;
    vehicle_queue *queue;
    touch_list *touches; // a character's, which the step brings up to date; may be NULL
} mover_call;

// The velocities that a custom step gives its body, and the rotation that it starts the tick with.
typedef struct {
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
} custom_move;

// A game's own step for movers that are `custom`. It must be pure, since workers call it at once and
// clients call it again. `move` starts as the body is now. Returning false leaves the tick to the built-in
// step, with `input` as the hook left it. A move that does not pass body_state_check is ignored.
typedef struct {
    bool (*step)(const void *context, const mover_call *call, player_input *input,
                 uint8_t memory[MOVER_CUSTOM_BYTES], custom_move *move);
    const void *context;
} mover_hook;

typedef struct {
    enum {
        PLAN_NOTHING,
        PLAN_PUSH,
        PLAN_CHARACTER,
        PLAN_VEHICLE,
        PLAN_CUSTOM
    } type;
    union {
        player_input push;
        character_plan character;
        vehicle_plan vehicle;
        custom_move custom;
    };
} mover_plan;

// Advances `state`. Workers may plan at once, each by its own number. `hook` may be NULL.
void mover_plan_tick(const mover_call *call, const mover_hook *hook, mover_state *state, mover_plan *plan);
void mover_apply(scene *physics, uint32_t slot, const mover_plan *plan);
