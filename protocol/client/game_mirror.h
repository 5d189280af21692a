// The values of the game's fields that a session has been sent.
#pragma once

#include "common/rules/field.h"
#include "common/space/cell_map.h"
#include "farfield/client.h"
#include "protocol/channel/stream.h"

typedef struct {
    uint32_t field; // its place in the welcome's table
    uint32_t size;
    uint8_t *data;
} mirrored_value;

typedef struct {
    far_owner owner;
    ARRAY(mirrored_value) values; // none is empty
} mirrored_owner;

// Zero is empty.
typedef struct {
    ARRAY(mirrored_owner) owners;
    cell_map index; // to one more than a place in `owners`
    size_t bytes;
} game_mirror;

void game_mirror_free(game_mirror *mirror);
// Passes over messages that are not the game's. False when one is malformed, or would take too much memory.
bool game_mirror_take_message(far_client *client, stream_message *message);
