// An entity as commands describe it and as readers see it.
#pragma once

#include "common/move/mover.h"

enum {
    ENTITY_NAME_BYTES = 128,
    ENTITY_KIND_BYTES = 32,
    ENTITY_KINDS_MAX = 1024,
    ENTITIES_MAX = 1 << 22,
};

typedef struct {
    char name[ENTITY_NAME_BYTES]; // UTF-8; may be empty, and need not be unique
    char kind[ENTITY_KIND_BYTES]; // UTF-8; not empty
    body_def body;
    body_state state;
    mover_def mover; // set it with entity_def_set_mover
} entity_def;

// The part that changes from tick to tick, which is cheap to read.
typedef struct {
    far_id id;
    body_state state;
    uint16_t kind; // see world_kind_name
    bool asleep;   // false for a static body
    // Counts jumps in position. It wraps, is not part of the state, and starts again at 0 when a world is
    // restored.
    uint8_t teleports;
} entity_status;

// The default body, of kind "prop", at rest at 0.
entity_def entity_def_default(void);
// Also gives the body what follows from the mover. A character is set upright, with no spin.
void entity_def_set_mover(entity_def *def, const mover_def *mover);
bool entity_def_check(const entity_def *def, failure *why);
void write_entity_def(byte_writer *writer, const entity_def *def);
// A definition that does not pass its check fails `reader`.
entity_def read_entity_def(byte_reader *reader);
