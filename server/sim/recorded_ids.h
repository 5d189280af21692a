// Applies a recorded change to a world that lacks the ticks before it, so that its ids still mean what they
// meant.
#pragma once

#include "server/sim/world.h"

// The least slot above those that the commands spawn into or remove from, or `slot` if that is higher.
uint32_t slot_above_ids(uint32_t slot, const command *commands, size_t count);

// As world_apply, but each spawn gets its recorded id, and an id that is removed is never given out
// afterwards. Whatever held such a slot had gone by the time of the change, and goes now. What the game
// spawns meanwhile starts at `spare_slot`, out of the way of later changes. False when a command no longer
// applied.
bool world_apply_under_recorded_ids(world *sim, const command *commands, size_t count, uint32_t spare_slot);
