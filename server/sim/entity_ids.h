// Gives out entities' ids, each at most once. They come from a counter. A command may name the id that it
// wants, which moves the counter past it, and the ids that were passed over can still be asked for.
#pragma once

#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "common/space/position.h"

enum {
    SKIPPED_RANGES_MAX = 1 << 16 // that are remembered; the ids in any others are never given
};

// No command can want a higher one, so the counter cannot be made to wrap.
#define WANTED_ID_MAX ((far_id)1 << 62)

typedef struct {
    far_id first, end;
} id_range;

typedef struct {
    far_id next;
    ARRAY(id_range) skipped; // in order: below `next`, and never given
    // The commands were recorded by a release that gave ids in no order, so any id may be asked for.
    bool unordered;
} entity_ids;

// Moves the counter up to `next`, unless it is there already.
void entity_ids_skip_to(entity_ids *ids, far_id next);
// Gives a skipped id. False when it is not one.
bool entity_ids_take(entity_ids *ids, far_id id);

void write_entity_ids(byte_writer *writer, const entity_ids *ids);
// Replaces `ids`. False when they are malformed.
bool read_entity_ids(byte_reader *reader, entity_ids *ids);
