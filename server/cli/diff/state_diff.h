// Finds the first entity and field in which two states differ. A state is a world or a dump.
#pragma once

#include "server/json/json_writer.h"
#include "server/sim/world.h"

#include <stdio.h>

typedef struct {
    const world *sim;
    // Or else the text of a dump, as json_decode gives it.
    const char *dump, *dump_name;
} state_view;

typedef struct {
    bool found;
    far_id entity; // the lowest that differs; 0 when the difference is in no entity
    char name[ENTITY_NAME_BYTES];
    char field[128];       // "velocity[1]"; "exists" when only one side has the entity
    json_writer values[2]; // as JSON
    size_t entities;       // how many differ
} state_difference;

// False when a dump is malformed. Free `difference` either way.
bool diff_states(const state_view views[2], state_difference *difference, failure *why);
void state_difference_free(state_difference *difference);

// Puts entity, name, field, a, b and entities_differing into an open object.
void json_put_difference(json_writer *out, state_difference *difference);
// `labels` name the two sides.
void print_difference(FILE *to, state_difference *difference, const char *const labels[2]);
