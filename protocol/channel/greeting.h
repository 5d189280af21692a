// The first message in each direction: what the client speaks, and what the world is like.
// Each end speaks one version. A hello of any version begins with its number, so that it can be told so.
#pragma once

#include "common/rules/field.h"
#include "common/space/window.h"
#include "common/terrain/material.h"
#include "common/terrain/terrain_def.h"

// The release that brought this version.
#define PROTOCOL_RELEASE "0.2.0"

enum {
    PROTOCOL_VERSION = 2,
    GAME_NAME_BYTES = 128,
};

// A receiver passes over types that it does not know.
typedef enum {
    MESSAGE_HELLO = 1,
    MESSAGE_WELCOME = 2,
    MESSAGE_EDIT_WINDOW = 3,
    MESSAGE_CHUNK_EDITS = 4,
    MESSAGE_GAME = 8,
    MESSAGE_FIELDS = 9
} message_type;

typedef struct {
    uint32_t version;
    char game_id[GAME_NAME_BYTES], game_build[GAME_NAME_BYTES]; // empty accepts any
} hello;

typedef struct {
    uint64_t client_id;
    uint64_t first_sequence; // of the server's packets in this session
    char game_id[GAME_NAME_BYTES], game_build[GAME_NAME_BYTES];
    uint32_t simulation_revision, tick_rate, snapshot_rate;
    uint64_t seed;
    int64_t origin[3];
    far_vec3 gravity;
    bool sleep;
    terrain_def ground;
    material_table materials;
    window_def window;
    field_def_array fields; // those that clients are sent
} welcome;

// False when it is too long. NULL is empty.
bool set_game_name(char name[GAME_NAME_BYTES], const char *text);

void write_hello(byte_writer *writer, const hello *greeting);
// Of another version, only the number is read.
hello read_hello(byte_reader *reader);

void write_welcome(byte_writer *writer, const welcome *greeting);
// Free the result whether or not `reader` failed.
welcome read_welcome(byte_reader *reader);
void welcome_free(welcome *greeting);
