// How much a game may send each client. What `send` returns is simulation, so it cannot look at the network.
// It keeps a model of it instead: a backlog for each session, which messages fill and each tick drains at a
// rate that a working link can always give them. Only this folder includes it.
#pragma once

#include "server/sim/world.h"

// Adds a message for a session, or for FAR_EVERYONE. False, with nothing added, when there is no room.
// Messages for everyone count against each session too, but are refused only by a backlog of their own, so
// that one client cannot keep them from all the others.
bool allowance_take(world *sim, uint64_t client_id, size_t bytes);
// Once a tick.
void allowance_drain(world *sim);
