// What must hold of anything that a parser has accepted. A check that fails says why, and aborts.
#pragma once

#include "server/json/json_writer.h"
#include "server/sim/world.h"

// Past these, an input is parsed but not played: it is valid, and would only slow the search.
enum {
    PLAYED_ENTITIES_MAX = 64,
    PLAYED_VOXELS_MAX = 1 << 14,
};

// Aborts with the failure's message unless `accepted`.
void check_accepted(bool accepted, const failure *why);
// A refusal has a code and a message.
void check_refusal(const failure *why);
void check_is_json(const void *text, size_t size);
// It is the same command after a trace, and after JSON Lines.
void check_command(const command *cmd);
// It can be saved and restored, and its entities can be dumped.
void check_world(const world *sim);

bool fill_is_cheap(const voxel_fill *fill);
