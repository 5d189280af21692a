// Bodies placed inside each other make contacts by the square of their number, which would stop the tick.
#pragma once

#include "server/sim/entity.h"

enum {
    OVERLAPPING_BODIES_MAX = 128
};

// Counts bodies by cubes that are small enough for all in one to overlap.
typedef struct {
    uint8_t *counts; // by a hash of the cube
    size_t mask;
} crowd_tally;

crowd_tally crowd_tally_for(size_t most_bodies);
void crowd_tally_free(crowd_tally *tally);

// False for a body that makes no contacts with others like it. A character looks over all that is near it,
// also what it passes through.
bool body_can_crowd(const body_def *def);
// How many are in the body's cube, with it.
uint32_t crowd_tally_add(crowd_tally *tally, const entity_def *def);
bool crowding_check(double overlapping, const char *field, failure *why);
