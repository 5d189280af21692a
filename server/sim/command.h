// Commands: the only way that anything outside changes a world.
#pragma once

#include "common/base/memory.h"
#include "common/move/input.h"
#include "common/terrain/terrain.h"
#include "server/sim/entity_change.h"
#include "server/sim/game_def.h"

enum {
    SESSION_USER_DATA_BYTES = 256,
    SESSIONS_MAX = 16384,
    COMMAND_PAYLOAD_MAX_BYTES = 1 << 20, // no row may allow more
    COMMAND_WEIGHT_BYTES = 256,          // see commands_weight
};

typedef enum {
    NAMES_ENTITY = 1 << 0,
    MAKES_ENTITY = 1 << 1, // the one that it names
    NAMES_CLIENT = 1 << 2,
    FROM_ADMIN = 1 << 3,  // an admin may give it
    FROM_CLIENT = 1 << 4, // it is a client's own doing
    FOR_GAME = 1 << 5,    // the game is told of it
    HAS_DATA = 1 << 6,    // its payload has any size up to the row's
} command_trait;

// ROW(NAME, number, name, traits, payload bytes, check, write, read, fits, apply, json)
//
// Traces hold the number, and JSON the name. Each of the other columns is defined in the one file that takes
// it from this table, so a row that lacks any of them does not compile:
//   check, write, read   command.c: the checks that need no world, and the bytes; NULL when there are none
//   fits                 command_checks.c: whether it would apply to a world as it stands
//   apply                command_apply.c
//   json                 server/config/command_json.c
// clang-format off
#define COMMAND_TABLE(ROW) \
    ROW(SPAWN, 1, "spawn", NAMES_ENTITY | MAKES_ENTITY | FROM_ADMIN, sizeof(entity_def), \
        check_spawn, write_spawn, read_spawn, spawn_fits, apply_spawn, spawn_json) \
    ROW(REMOVE, 2, "remove", NAMES_ENTITY | FROM_ADMIN, 0, \
        NULL, NULL, NULL, has_entity, apply_remove, bare_json) \
    ROW(CHANGE, 3, "change", NAMES_ENTITY | FROM_ADMIN, sizeof(entity_change), \
        check_change, write_change, read_change, change_fits, apply_change, change_json) \
    ROW(PUSH, 4, "push", NAMES_ENTITY | FROM_ADMIN, 0, \
        check_push, write_push, read_push, push_fits, apply_push, push_json) \
    ROW(FILL_VOXELS, 5, "fill_voxels", FROM_ADMIN, 0, \
        check_fill, write_fill, read_fill, fill_fits, apply_fill, fill_json) \
    ROW(JOIN, 6, "join", NAMES_ENTITY | MAKES_ENTITY | NAMES_CLIENT | FROM_CLIENT | FOR_GAME | HAS_DATA, \
        SESSION_USER_DATA_BYTES, NULL, write_join, read_join, join_fits, session_join, join_json) \
    ROW(LEAVE, 7, "leave", NAMES_CLIENT | FOR_GAME, 0, \
        NULL, NULL, NULL, has_session, apply_leave, bare_json) \
    ROW(INPUT, 8, "input", NAMES_CLIENT | FROM_CLIENT, 0, \
        check_input, write_own_input, read_own_input, has_session, session_take_input, input_json) \
    ROW(STEER, 9, "steer", NAMES_ENTITY | FROM_ADMIN, 0, \
        check_steer, write_steer, read_steer, has_entity, apply_steer, steer_json) \
    ROW(MESSAGE, 10, "message", NAMES_CLIENT | FROM_CLIENT | FOR_GAME | HAS_DATA, \
        FAR_GAME_MESSAGE_MAX_BYTES, NULL, write_data, read_data, has_session, apply_message, data_json) \
    ROW(GAME, 11, "game", FROM_ADMIN | FOR_GAME | HAS_DATA, GAME_JSON_MAX_BYTES, \
        NULL, write_data, read_data, has_game, apply_game, data_json)
// clang-format on

#define COMMAND_NUMBER(NAME, number, ...) COMMAND_##NAME = (number),
#define COMMAND_INDEX(NAME, ...) COMMAND_INDEX_##NAME,

typedef enum {
    COMMAND_TABLE(COMMAND_NUMBER)
} command_type;

// The numbers run from 1 to this.
enum {
    COMMAND_TABLE(COMMAND_INDEX) COMMAND_TYPE_COUNT
};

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

// A header, and arguments that are a few numbers or else point to a payload. A command borrows its payload,
// so a copy made by assignment lasts only as long as the original. To keep one, add it to a command_list.
typedef struct {
    command_type type;
    // The entity to remove, change, push or steer. For a spawn or a join, the id that the new entity gets:
    // world_assign_ids fills it in, and 0 takes the next free one.
    far_id entity;
    uint64_t client_id; // for a join, a leave, an input or a message
    union {
        entity_push push;
        entity_steering steer;
        voxel_fill fill;
        player_input input; // acts for this tick only; a session's last one in a tick counts
        const entity_def *spawn;
        const entity_change *change;
        // A client's message, an admin's JSON for the game, or a join's user data, of which the rest is zero.
        // A join by a client that already has a session keeps that session and its entity.
        struct {
            const void *data;
            size_t size;
        };
    };
} command;

static inline command command_for_game(const char *json_text) {
    return (command){.type = COMMAND_GAME, .data = json_text, .size = strlen(json_text)};
}

// As `trace export` spells it: "spawn", "fill_voxels".
const char *command_type_name(command_type type);
bool command_has(const command *cmd, command_trait trait);
// Both are 0 when it has no payload.
size_t command_payload_bytes(const command *cmd);
size_t command_payload_limit(command_type type);
// What limits on a number of commands count, so that they bound bytes too. A command weighs 1, or 1 for each
// COMMAND_WEIGHT_BYTES of its data or part of them.
size_t commands_weight(const command *commands, size_t count);
// The checks that need no world.
bool command_check(const command *cmd, failure *why);

// Its type, the length of its body, and the body.
void write_command(byte_writer *writer, const command *cmd);
// Refuses what is malformed or does not pass command_check. The payload is borrowed from the reader's bytes
// or from `room`, whose contents it replaces.
bool read_command(byte_reader *reader, command *cmd, byte_writer *room, failure *why);
// The same for the body alone, when `cmd` is zero but for its type. Fails `body` instead of refusing.
void read_command_body(byte_reader *body, command *cmd, byte_writer *room);

// Commands and the copies of their payloads, which it owns. Zero is empty. Of an item, change only the ids.
typedef struct {
    command *items;
    size_t count, room;
    byte_writer payloads; // in the order of the items
} command_list;

// May move the items and their payloads, so `cmd` must not be one of them.
void command_list_add(command_list *list, const command *cmd);
// Fills an empty list, or leaves it empty when there is no memory.
bool command_list_try_copy(command_list *list, const command *commands, size_t count);
// Keeps the memory, so that a list that is filled on every tick soon stops allocating.
void command_list_clear(command_list *list);
void command_list_free(command_list *list);

// How many are left without the zeros at the end.
size_t user_data_trimmed(const uint8_t *user_data, size_t bytes);
// Without its trailing zeros.
void write_user_data(byte_writer *writer, const uint8_t user_data[SESSION_USER_DATA_BYTES]);
void read_user_data(byte_reader *reader, uint8_t user_data[SESSION_USER_DATA_BYTES]);
