// What a rigid body is made of, apart from where it is and how it moves.
#pragma once

#include "common/dynamics/body_properties.h"
#include "common/shapes/shape.h"

#define GRAVITY_MAX 1000.0f    // m/s^2
#define BODY_MAX_SPEED 1000.0f // m/s
#define BODY_MAX_SPIN 200.0f   // rad/s
// The outer radius of a dynamic body. Static and kinematic ones may be as large as any shape.
#define BODY_MAX_DYNAMIC_METRES 64.0f

// Files and packets hold these numbers.
typedef enum {
    MOTION_DYNAMIC = 0,
    MOTION_STATIC = 1,
    MOTION_KINEMATIC = 2
} body_motion;

#define BODY_MEMBER(type, name, ...) type name;

typedef struct {
    shape form;
    body_motion motion;
    // Two bodies meet when each one's mask has a bit of the other's layer. Terrain is on layer 1.
    BODY_PROPERTIES(BODY_MEMBER)
    // Set from a character's settings, so that others know it for one. The scene does not read them.
    bool character, passes_characters;
} body_def;

enum {
    LAYER_TERRAIN = 1
};

typedef struct {
    far_position position; // of the centre of mass
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
} body_state;

typedef struct {
    far_vec3 linear, angular; // m/s^2 and rad/s^2
} body_acceleration;

// A property's value as a word: a float's bits, so that 0 and -0 stay apart, or else the number.
uint32_t body_property_get(const body_property *property, const body_def *def);
void body_property_set(const body_property *property, body_def *def, uint32_t word);
uint32_t body_def_flags(const body_def *def);

// Both go by bits, as a save does.
bool body_defs_equal(const body_def *a, const body_def *b);
uint64_t body_def_digest(const body_def *def);

// A dynamic sphere of radius 0.5.
body_def body_def_default(void);
bool body_def_check(const body_def *def, failure *why);
// A rotation need not have length 1, only a direction.
bool body_state_check(const body_state *state, failure *why);
float body_def_mass(const body_def *def);

// What does not pass its check fails `reader`.
void write_body_def(byte_writer *writer, const body_def *def);
body_def read_body_def(byte_reader *reader);
void write_body_state(byte_writer *writer, const body_state *state);
body_state read_body_state(byte_reader *reader);
void write_vec3(byte_writer *writer, far_vec3 v);
far_vec3 read_vec3(byte_reader *reader);

// The checks that definitions are made of. Both refuse NaN.
bool check_range(float value, float low, float high, const char *field, failure *why);
bool check_length(far_vec3 value, float most, const char *unit, const char *field, failure *why);
