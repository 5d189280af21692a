// A character: an upright kinematic capsule that walks, jumps and rides. Its position is the capsule's
// centre, and its up is +Y. Each tick it works out a clear move, and takes the velocity that makes it.
#pragma once

#include "common/dynamics/scene.h"
#include "common/move/input.h"

// The gap that a character keeps from whatever it stands on or slides along.
#define CHARACTER_SKIN_METRES 0.005f

typedef struct {
    float radius, height;                    // m; the height is of the whole capsule
    float walk_speed, run_speed, jump_speed; // m/s
    float acceleration, air_acceleration;    // m/s^2
    float step_height;                       // m, both up and down
    float max_slope;                         // radians
    float mass;                              // kg, for being hit and for weighing on what it stands on
    float push_force;                        // N
    bool collide_with_characters;            // two collide when both have it
} character_def;

typedef struct {
    far_vec3 velocity;      // its own, over what carries it
    far_vec3 carried;       // the velocity of what it stands on, or last stood on
    far_vec3 ground_normal; // zero in the air
    float ground_depth;     // how far under its centre it touches the ground; 0 in the air
    far_id ground;          // what it stands on; 0 for terrain and in the air
    bool grounded;
    // On a dynamic body, whose motion cannot be foreseen, it remembers its place in that body's frame.
    bool anchored;
    far_vec3 anchor;  // of the centre of its round foot
    far_vec3 knocked; // the level velocity that blows gave it, and that its feet have not yet taken away
} character_state;

character_def character_def_default(void);
// Names the field at fault: "radius".
bool character_def_check(const character_def *def, failure *why);
// Sets the shape, the motion and the character flags.
void character_shape_body(const character_def *def, body_def *body);
bool character_is_blocked_by(const body_def *own, const body_def *other);

// Equal values give equal bytes. What is out of range fails `reader`.
void write_character_def(byte_writer *writer, const character_def *def);
character_def read_character_def(byte_reader *reader);
void write_character_state(byte_writer *writer, const character_state *state);
character_state read_character_state(byte_reader *reader);

// A kinematic body's next tick.
typedef struct {
    far_quat rotation;
    far_vec3 velocity;
} kinematic_move;

enum {
    CHARACTER_PUSHES_MAX = 8
};

// A dynamic body's blow that the solver will not see, since the character gives way before they touch.
typedef struct {
    far_id body;             // 0 for none
    far_vec3 offset, normal; // from the body's centre, and towards the character
    float impulse;
} character_blow;

// What one tick does to the bodies of the scene.
typedef struct {
    kinematic_move move;
    uint32_t push_count;
    character_blow hardest;
    struct {
        uint32_t slot;
        far_vec3 impulse, angular_impulse;
    } pushes[CHARACTER_PUSHES_MAX];
} character_plan;

enum {
    CHARACTER_TOUCHES_MAX = 12
};

// Terrain, or a static or kinematic body, that a character is against. The solver has no contacts for these.
typedef struct {
    far_id other; // 0 for terrain
    // The rest is as in a contact's event, and is set on the tick when the touch begins.
    far_vec3 offset, normal;
    float impulse;
    uint16_t material;
} character_touch;

typedef struct {
    uint32_t count;
    character_touch items[CHARACTER_TOUCHES_MAX]; // in order of id
} touch_list;

// Advances `state` and only reads the scene. `input` is NULL for none. `touches` goes from the last tick's to
// this one's; it affects nothing else, and may be NULL.
void character_plan_tick(const scene *physics, uint32_t worker, uint32_t slot, const character_def *def,
                         const player_input *input, character_state *state, touch_list *touches,
                         character_plan *plan);
// The same for `touches` alone, when something else gives the character its velocity for this tick.
void character_follow_touches(const scene *physics, uint32_t worker, uint32_t slot, const character_def *def,
                              far_vec3 velocity, touch_list *touches);
void character_apply(scene *physics, uint32_t slot, const character_plan *plan);

// False when nothing near the character is awake. It may be true without need. While it is false, and
// neither bodies nor terrain are edited, a tick that changed nothing would change nothing again.
bool character_may_be_disturbed(const scene *physics, uint32_t worker, uint32_t slot,
                                const character_def *def);
