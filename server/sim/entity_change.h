// A change to some parts of an entity.
#pragma once

#include "server/sim/entity.h"

#define CHANGE_BIT(type, name, NAME, bit, ...) CHANGE_##NAME = 1 << (bit),
#define OR_CHANGE_BIT(type, name, NAME, ...) | CHANGE_##NAME

// The parts of an entity_def that a change sets. Traces hold these bits.
enum {
    CHANGE_NAME = 1 << 0,
    CHANGE_KIND = 1 << 1,
    CHANGE_POSITION = 1 << 2,
    CHANGE_ROTATION = 1 << 3,
    CHANGE_VELOCITY = 1 << 4,
    CHANGE_ANGULAR_VELOCITY = 1 << 5,
    CHANGE_SHAPE = 1 << 6,
    CHANGE_MOTION = 1 << 7,
    // All of its settings. A character whose height changes keeps its feet where they are.
    CHANGE_MOVER = 1 << 17,
    BODY_PROPERTIES(CHANGE_BIT) // CHANGE_DENSITY and the rest
    CHANGE_ALL = ((1 << 8) - 1) | CHANGE_MOVER BODY_PROPERTIES(OR_CHANGE_BIT),
};

typedef struct {
    uint32_t parts;
    entity_def to; // the parts that are not set must hold entity_def_default's values
} entity_change;

// A body that becomes static stops.
void entity_change_apply(const entity_change *change, entity_def *def);
// The change that turns `from` into `to`.
entity_change entity_change_between(const entity_def *from, const entity_def *to);

bool entity_change_check(const entity_change *change, failure *why);
void write_entity_change(byte_writer *writer, const entity_change *change);
entity_change read_entity_change(byte_reader *reader);
