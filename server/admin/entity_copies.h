// Entities that a call has copied for its answer: their bodies from one tick, and then the game's fields, a
// slice at a time. entities.c has the code.
#pragma once

#include "server/config/entity_json.h"

// Zero is empty.
typedef struct {
    ARRAY(entity_report) reports;
    size_t fields_taken; // for so many of them
} entity_copies;

// Copies the fields of the next few. True when more are left.
bool entity_copies_take_fields(entity_copies *copies, const world *sim);
// Writes them as "items".
void entity_copies_put(json_writer *out, const entity_copies *copies);
void entity_copies_free(entity_copies *copies);
