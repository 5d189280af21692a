// Lists the owners of fields a slice at a time, for a caller that must not hold up a tick.
#pragma once

#include "server/sim/game.h"

// Appends those of one scope among `count` places, and says whether any places are left. `*place` starts
// at SIZE_MAX. The world may change between slices: an owner that stays is found at least once.
bool world_scan_field_owners(const world *sim, far_scope scope, size_t *place, size_t count,
                             owner_array *owners);
