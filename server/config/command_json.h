// Commands as JSON Lines: {"tick": 7, "type": "remove", "entity": "3"}.
// `tick` is how many ticks had run when the command was applied, so 0 is before the first step.
#pragma once

#include "server/json/json_schema.h"
#include "server/sim/command.h"

enum {
    COMMAND_FILE_MAX_BYTES = (1 << 30) - 1,
    COMMAND_LINE_MAX_BYTES = 1 << 18, // room for the longest data in hexadecimal
};

typedef struct {
    uint64_t tick;
    bool between_ticks; // given to world_apply rather than to world_step
    command cmd;
    bool more; // as read from one object: the next holds more of its data
} timed_command;

// One object. Follow it with json_end_line.
void json_put_command(json_writer *out, const timed_command *timed);
// The result passes command_check. Its payload is in `room`, whose contents it replaces.
bool json_read_command(const json *value, timed_command *timed, byte_writer *room, failure *why);
// The keys of an entity_push.
extern const json_table push_table;
// Its target is an entity_steering.
extern const json_table steer_table;
// As json_read_voxel_box reads it.
void json_put_voxel_fill(json_writer *out, const char *key, const voxel_fill *fill);

// Reads a file of commands one at a time. They may be laid out in any way, with or without commas, and may
// stand in an array or in the "items" of `trace export --json`. Ticks may not go back. Messages begin with
// `name`, the line and the column.
typedef struct command_lines command_lines;

// Copies what it is given. NULL when the bytes are not text.
command_lines *command_lines_open(const void *data, size_t size, const char *name, failure *why);
void command_lines_close(command_lines *lines);
// False at the end, where why->code is FAILURE_NONE, and at a command that is refused. Objects that say
// "more" are joined with the next. The payload lasts until the next call.
bool command_lines_next(command_lines *lines, timed_command *timed, failure *why);
// The line on which the last object began.
uint32_t command_lines_number(const command_lines *lines);
