// In version 1 a command has no length, and a message or an admin's command for the game comes in pieces.
// The other commands have the bodies that they have today.
#include "server/legacy/trace.h"

enum {
    PIECE_MAX_BYTES = 256
};

// The pieces so far.
typedef struct {
    command cmd; // of type 0 when there are none
    byte_writer data;
} partial_command;

// Pieces that were too many, or that never ended, started the game and did nothing else. So does an empty
// command for the game, which is refused since it is not JSON.
static void finish(partial_command *partial, bool ended, byte_writer *out) {
    if (!partial->cmd.type) {
        return;
    }
    partial->cmd.data = partial->data.data;
    partial->cmd.size = partial->data.size;
    const command nothing = command_for_game("");
    write_command(out, ended && command_check(&partial->cmd, NULL) ? &partial->cmd : &nothing);
    partial->cmd = (command){0};
    partial->data.size = 0;
}

// A piece is a byte that says whether more follow, a length and the bytes. The whole took effect at its last.
static void take_piece(byte_reader *old, command_type type, partial_command *partial, byte_writer *out) {
    const command cmd = {type, .client_id = type == COMMAND_MESSAGE ? read_varint(old) : 0};
    bool more = read_varint_up_to(old, 1);
    size_t bytes = (size_t)read_varint_up_to(old, PIECE_MAX_BYTES);
    const uint8_t *data = reader_take(old, bytes);
    if (old->failed) {
        return;
    }
    if (cmd.type != partial->cmd.type || cmd.client_id != partial->cmd.client_id) {
        finish(partial, false, out);
    }
    partial->cmd = cmd;
    write_bytes(&partial->data, data, bytes);
    if (!more) {
        finish(partial, true, out);
    }
}

void legacy_translate_commands(byte_reader *old, byte_writer *out) {
    partial_command partial = {0};
    byte_writer room = {0};
    while (!old->failed && reader_left(old) > 0) {
        command cmd = {.type = (command_type)read_varint_up_to(old, COMMAND_GAME)};
        if (cmd.type == COMMAND_MESSAGE || cmd.type == COMMAND_GAME) {
            take_piece(old, cmd.type, &partial, out);
            continue;
        }
        read_command_body(old, &cmd, &room);
        if (!old->failed) {
            write_command(out, &cmd);
        }
    }
    finish(&partial, false, out);
    writer_free(&partial.data);
    writer_free(&room);
}
