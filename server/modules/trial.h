// Tries a step on a copy of the world, in a child process, to learn whether its game would crash or hang.
#pragma once

#include "server/sim/world.h"

typedef void world_advance(world *sim, const command *commands, size_t count);

// `advance` is world_step or world_apply. When it does not come back within `patience_seconds`, or at all,
// `why` has the rest of a sentence that begins with the module. True when no child can be made.
bool trial_survives(world *sim, world_advance *advance, const command *commands, size_t count,
                    uint32_t patience_seconds, failure *why);
