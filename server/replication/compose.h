// Writes one client's snapshot into packets.
#pragma once

#include "server/replication/plan.h"

// Returns how many of the output's packets it filled.
size_t compose_snapshot(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                        const replication_output *output);
