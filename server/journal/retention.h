// Drops a data directory's oldest traces. The newest, which is all that recovery needs, always stays.
#pragma once

#include "server/trace/disk.h"

// Old traces may take `keep_bytes`, and at most half of the room that the disk would have without them.
// `keep_seconds` counts from a trace's last write; 0 is no limit.
bool drop_old_traces(const disk *store, uint64_t keep_bytes, uint64_t keep_seconds, int64_t unix_ms,
                     failure *why);
