// What a player does during one tick. It is all integers, so that the client predicts from exactly
// what the server applies, and no packet can carry a value that is not a number.
#pragma once

#include "common/base/bytes.h"

enum {
    INPUT_AXIS_MAX = 32767,
    INPUT_GAME_BYTES = 32
};

enum {
    INPUT_JUMP = 1,
    INPUT_RUN = 2,
    INPUT_BRAKE = 4,
    INPUT_HANDBRAKE = 8
};

typedef struct {
    int16_t right, forward; // within ±INPUT_AXIS_MAX; a vehicle's steering and throttle
    uint16_t yaw;           // in 65,536ths of a turn about +Y; at 0, forward is -Z and right is +X
    int16_t pitch;          // in the same unit, upwards
    uint16_t buttons;       // the high eight bits are the game's
    uint8_t game_size;
    uint8_t game[INPUT_GAME_BYTES]; // zero past game_size
    // How far before this input's tick the client's picture was, in 256ths of a tick.
    uint16_t view_lag;
} player_input;

bool input_is_valid(const player_input *input);

// A byte that says which fields differ from `previous` (NULL for all zero), then those fields.
void write_input(byte_writer *writer, const player_input *input, const player_input *previous);
// A value out of range fails `reader`.
player_input read_input(byte_reader *reader, const player_input *previous);
