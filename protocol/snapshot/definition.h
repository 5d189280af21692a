// What an entity is, as packets say it. A client can pass over whatever a later release has added.
//
//   body:        bounds | shape type, length, sizes | length, then properties: tag, length, value ...
//   definition:  body | kind | bytes that are ignored
#pragma once

#include "common/dynamics/body_def.h"

enum {
    SNAPSHOT_KIND_BYTES = 32
};

// What was passed over in a body. Zero is nothing.
typedef struct {
    uint16_t shape; // its type; the box of its bounds stands in for it
    bool property;  // or a motion, for which kinematic stands in
} unknown_parts;

// Shared by the entities that are alike.
typedef struct {
    char kind[SNAPSHOT_KIND_BYTES];
    body_def body;
    unknown_parts unknown;
} snapshot_def;

void write_wire_body(byte_writer *writer, const body_def *body);
// What is known and does not pass its check fails `reader`. What is not known does not.
body_def read_wire_body(byte_reader *reader, unknown_parts *unknown);

void write_snapshot_def(byte_writer *writer, const char *kind, const body_def *body);
snapshot_def read_snapshot_def(byte_reader *reader);
bool snapshot_defs_equal(const snapshot_def *a, const snapshot_def *b);

// A part is a varint length and that many bytes. After a failure it reads as empty.
void write_part(byte_writer *writer, const uint8_t *data, size_t size);
byte_reader read_part(byte_reader *reader);
