// The bytes of an input, as traces and packets hold them.
#include "common/move/input.h"

enum {
    DIFFERS_RIGHT = 1 << 0,
    DIFFERS_FORWARD = 1 << 1,
    DIFFERS_YAW = 1 << 2,
    DIFFERS_PITCH = 1 << 3,
    DIFFERS_BUTTONS = 1 << 4,
    DIFFERS_VIEW_LAG = 1 << 5,
    DIFFERS_GAME = 1 << 6,
    WORD_COUNT = 6,
};

static const player_input idle;

// In the order of the bits above.
static void words_of(const player_input *input, uint16_t words[WORD_COUNT]) {
    const uint16_t all[WORD_COUNT] = {(uint16_t)input->right, (uint16_t)input->forward, input->yaw,
                                      (uint16_t)input->pitch, input->buttons,           input->view_lag};
    memcpy(words, all, sizeof all);
}

bool input_is_valid(const player_input *input) {
    return input->right >= -INPUT_AXIS_MAX && input->forward >= -INPUT_AXIS_MAX &&
           input->game_size <= INPUT_GAME_BYTES;
}

void write_input(byte_writer *writer, const player_input *input, const player_input *previous) {
    previous = previous ? previous : &idle;
    uint16_t now[WORD_COUNT];
    uint16_t before[WORD_COUNT];
    words_of(input, now);
    words_of(previous, before);
    unsigned differs = 0;
    for (int i = 0; i < WORD_COUNT; i++) {
        differs |= (unsigned)(now[i] != before[i]) << i;
    }
    if (input->game_size != previous->game_size ||
        memcmp(input->game, previous->game, input->game_size) != 0) {
        differs |= DIFFERS_GAME;
    }
    write_u8(writer, (uint8_t)differs);
    for (int i = 0; i < WORD_COUNT; i++) {
        if (differs >> i & 1) {
            write_u16(writer, now[i]);
        }
    }
    if (differs & DIFFERS_GAME) {
        write_u8(writer, input->game_size);
        write_bytes(writer, input->game, input->game_size);
    }
}

player_input read_input(byte_reader *reader, const player_input *previous) {
    player_input input = previous ? *previous : idle;
    uint16_t words[WORD_COUNT];
    words_of(&input, words);
    unsigned differs = read_u8(reader);
    for (int i = 0; i < WORD_COUNT; i++) {
        if (differs >> i & 1) {
            words[i] = read_u16(reader);
        }
    }
    input.right = (int16_t)words[0];
    input.forward = (int16_t)words[1];
    input.yaw = words[2];
    input.pitch = (int16_t)words[3];
    input.buttons = words[4];
    input.view_lag = words[5];
    if (differs & DIFFERS_GAME) {
        input.game_size = (uint8_t)read_varint_up_to(reader, INPUT_GAME_BYTES);
        memset(input.game, 0, sizeof input.game);
        read_bytes(reader, input.game, input.game_size);
    }
    if (differs >= 2 * DIFFERS_GAME || !input_is_valid(&input)) {
        reader->failed = true;
    }
    return reader->failed ? idle : input;
}
