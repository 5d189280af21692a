// The values that the server, its clients and games all exchange.
// Y is up, axes are right-handed, and units are SI.
//
// These rules hold in every Farfield header, and let a compiled program or module run with later releases:
// - A struct that begins with `size` can grow. Zero it and set `size` to its sizeof before any call, also one
//   that only fills it in.
// - A member called `reserved` stays zero. It keeps its struct from ending in padding, so that a later member
//   always changes `size`.
// - Later releases add values to the enums. Pass over those that you do not know.
#ifndef FARFIELD_TYPES_H
#define FARFIELD_TYPES_H

#include <stdint.h>

// Marks the functions that the libraries export.
#if defined(__GNUC__) && !defined(_WIN32)
#define FAR_API __attribute__((visibility("default")))
#else
#define FAR_API
#endif

#define FAR_CHUNK_METRES 32
#define FAR_SLAB_CHUNKS 64

// Names one entity for the life of a world and is never given to another. 0 names none.
typedef uint64_t far_id;

typedef struct far_vec3 {
    float x, y, z;
} far_vec3;

typedef struct far_quat {
    float x, y, z, w;
} far_quat;

// A point, as the chunk that holds it and the offset from that chunk's minimum corner.
// Each offset is in [0, 32), is a multiple of 2^-19 m and is never -0.
typedef struct far_position {
    int64_t chunk[3];
    float local[3];
} far_position;

// For a shape that a later release adds, `half_extents` will be those of the box around it.
typedef enum far_shape {
    FAR_SHAPE_SPHERE = 1,
    FAR_SHAPE_CAPSULE = 2,
    FAR_SHAPE_BOX = 3
} far_shape;

typedef enum far_motion {
    FAR_MOTION_DYNAMIC = 0,
    FAR_MOTION_STATIC = 1,
    FAR_MOTION_KINEMATIC = 2
} far_motion;

#define FAR_INPUT_GAME_BYTES 32

#define FAR_BUTTON_JUMP 1
#define FAR_BUTTON_RUN 2
#define FAR_BUTTON_BRAKE 4
#define FAR_BUTTON_HANDBRAKE 8

// What a player does during one tick.
typedef struct far_input {
    uint32_t size;
    float right, forward; // cut to ±1; a vehicle's steering and throttle
    float yaw;            // radians about +Y; at 0, forward is -Z and right is +X
    float pitch;          // radians, upwards
    uint16_t buttons;     // FAR_BUTTON_*; the high eight bits are the game's
    uint16_t game_size;
    uint8_t game[FAR_INPUT_GAME_BYTES];
} far_input;

// What a game's field holds: one of these, or an array of them.
typedef enum far_field_type {
    FAR_BOOL = 1,
    FAR_INT8 = 2,
    FAR_UINT8 = 3,
    FAR_INT16 = 4,
    FAR_UINT16 = 5,
    FAR_INT32 = 6,
    FAR_UINT32 = 7,
    FAR_INT64 = 8,
    FAR_UINT64 = 9,
    FAR_FLOAT = 10, // a far_vec3 is an array of three
    FAR_DOUBLE = 11,
    FAR_TEXT = 12,  // an array of char: UTF-8 and its terminator
    FAR_BYTES = 13, // an array of uint8_t
    FAR_ID = 14,
    FAR_POSITION = 15
} far_field_type;

// What a field belongs to.
typedef enum far_scope {
    FAR_SCOPE_WORLD = 0,
    FAR_SCOPE_ENTITY = 1,
    FAR_SCOPE_CHUNK = 2,
    FAR_SCOPE_PLAYER = 3
} far_scope;

// The one that a set of fields belongs to.
typedef struct far_owner {
    far_scope scope;
    uint64_t id;      // an entity's or a client's
    int64_t chunk[3]; // a chunk's
} far_owner;

// Of a message between a client and the game, either way.
#define FAR_GAME_MESSAGE_MAX_BYTES 16384

#endif
