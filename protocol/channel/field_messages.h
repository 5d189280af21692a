// What both ends of the field messages agree on. docs/protocol.md specifies them.
//
//   fields   notes, each:  action | owner | count | field, size, value ...
#pragma once

#include "common/rules/field.h"
#include "protocol/channel/edit_messages.h"

typedef enum {
    NOTE_UPDATE = 0,  // the values that are not listed stay
    NOTE_REPLACE = 1, // they are zero
    NOTE_FORGET = 2,  // the owner has gone out of sight; it has no count
} note_action;

// An owner as a key for a cell_map. No chunk lies as far out as the others are put.
typedef struct {
    int64_t cell[3];
} owner_cell;

static inline owner_cell key_of_owner(const far_owner *owner) {
    if (owner->scope == FAR_SCOPE_CHUNK) {
        return (owner_cell){{owner->chunk[0], owner->chunk[1], owner->chunk[2]}};
    }
    return (owner_cell){{INT64_MAX, owner->scope, owner->scope == FAR_SCOPE_WORLD ? 0 : (int64_t)owner->id}};
}

static inline void write_owner(byte_writer *writer, const far_owner *owner) {
    write_u8(writer, (uint8_t)owner->scope);
    if (owner->scope == FAR_SCOPE_CHUNK) {
        write_chunk_coord(writer, chunk_from_array(owner->chunk));
    } else if (owner->scope != FAR_SCOPE_WORLD) {
        write_varint(writer, owner->id);
    }
}

static inline far_owner read_owner(byte_reader *reader) {
    far_owner owner = {.scope = (far_scope)read_varint_up_to(reader, FAR_SCOPE_PLAYER)};
    if (owner.scope == FAR_SCOPE_CHUNK) {
        chunk_to_array(read_chunk_coord(reader), owner.chunk);
    } else if (owner.scope != FAR_SCOPE_WORLD) {
        owner.id = read_varint(reader);
    }
    return owner;
}
