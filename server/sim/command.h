// Commands: the only way that anything outside changes a world.
#pragma once

#include "common/move/input.h"
#include "common/terrain/terrain.h"
#include "server/sim/entity.h"

enum {
    SESSION_USER_DATA_BYTES = 256,
    SESSIONS_MAX = 16384,
    COMMAND_PIECE_BYTES = 256,
};

// Traces hold these numbers.
typedef enum {
    COMMAND_SPAWN = 1,
    COMMAND_REMOVE = 2,
    COMMAND_CHANGE = 3,
    COMMAND_PUSH = 4,
    COMMAND_FILL_VOXELS = 5,
    COMMAND_JOIN = 6,
    COMMAND_LEAVE = 7,
    COMMAND_INPUT = 8,
    COMMAND_STEER = 9,
    COMMAND_MESSAGE = 10, // from a client to the game
    COMMAND_GAME = 11,    // from an admin to the game
} command_type;

#define CHANGE_BIT(type, name, NAME, bit, ...) CHANGE_##NAME = 1 << (bit),
#define OR_CHANGE_BIT(type, name, NAME, ...) | CHANGE_##NAME

// The parts of an entity_def that a change sets. Traces hold these bits.
enum {
    CHANGE_NAME = 1 << 0,
    CHANGE_KIND = 1 << 1,
    CHANGE_POSITION = 1 << 2,
    CHANGE_ROTATION = 1 << 3,
    CHANGE_VELOCITY = 1 << 4,
    CHANGE_ANGULAR_VELOCITY = 1 << 5,
    CHANGE_SHAPE = 1 << 6,
    CHANGE_MOTION = 1 << 7,
    // All of its settings. A character whose height changes keeps its feet where they are.
    CHANGE_MOVER = 1 << 17,
    BODY_PROPERTIES(CHANGE_BIT) // CHANGE_DENSITY and the rest
    CHANGE_ALL = ((1 << 8) - 1) | CHANGE_MOVER BODY_PROPERTIES(OR_CHANGE_BIT),
};

typedef struct {
    uint32_t parts;
    entity_def to; // the parts that are not set must hold entity_def_default's values
} entity_change;

// A body that becomes static stops.
void entity_change_apply(const entity_change *change, entity_def *def);
// The change that turns `from` into `to`.
entity_change entity_change_between(const entity_def *from, const entity_def *to);

// A force or torque acts for one tick, as the impulse that it gives in that time.
typedef struct {
    far_vec3 impulse, force; // these act at `offset` from the centre of mass, in world axes
    far_vec3 offset;
    far_vec3 angular_impulse, torque;
} entity_push;

enum {
    STEER_MAX_TICKS = 1 << 24
};

// An input for any entity, which acts on the next `ticks` ticks and replaces an earlier one; 0 lets go.
// On a tick when a session gives the entity an input, that one acts instead.
typedef struct {
    player_input input;
    uint32_t ticks;
} entity_steering;

// Part of a client's message or of an admin's command for the game. The next command holds the next part.
typedef struct {
    uint16_t size;
    bool more;
    uint8_t data[COMMAND_PIECE_BYTES];
} command_piece;

// Plain data: copy it by assignment.
typedef struct {
    command_type type;
    // The entity to remove, change, push or steer. For a spawn or a join, the id that the new entity gets:
    // world_assign_ids fills it in, and 0 takes the next free one.
    far_id entity;
    uint64_t client_id; // for a join, a leave, an input or a message
    union {
        entity_def spawn;
        entity_change change;
        entity_push push;
        entity_steering steer;
        command_piece piece;
        voxel_fill fill;
        // A join by a client that already has a session keeps that session and its entity.
        uint8_t user_data[SESSION_USER_DATA_BYTES];
        player_input input; // acts for this tick only; a session's last one in a tick counts
    };
} command;

typedef ARRAY(command) command_array;

// The checks that need no world.
bool command_check(const command *cmd, failure *why);
// As `trace export` spells it: "spawn", "fill_voxels".
const char *command_type_name(command_type type);

void write_command(byte_writer *writer, const command *cmd);
// Refuses what is malformed or does not pass command_check.
bool read_command(byte_reader *reader, command *cmd, failure *why);

// Without its trailing zeros.
void write_user_data(byte_writer *writer, const uint8_t user_data[SESSION_USER_DATA_BYTES]);
void read_user_data(byte_reader *reader, uint8_t user_data[SESSION_USER_DATA_BYTES]);
