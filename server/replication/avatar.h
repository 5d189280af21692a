// What a client is told of the entity that it controls.
#pragma once

#include "server/replication/client.h"

// False when it controls none. `room_bytes` is for the avatar state, and `close` is scratch.
bool describe_avatar(const entity_tracker *tracker, replication_client *client, uint64_t input_tick,
                     size_t room_bytes, u32_array *close, snapshot_own *own);
