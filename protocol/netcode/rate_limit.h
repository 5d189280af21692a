// A token bucket in one word (the generic cell rate algorithm).
#pragma once

#include "protocol/netcode/netcode.h"

// Zero is full. It holds one second's worth.
typedef struct {
    uint64_t full_at_ns;
} rate_limit;

static inline bool rate_limit_take(rate_limit *bucket, uint32_t per_second, uint64_t now_ns) {
    uint64_t full_at_ns =
        (bucket->full_at_ns > now_ns ? bucket->full_at_ns : now_ns) + NS_PER_SECOND / per_second;
    if (full_at_ns > now_ns + NS_PER_SECOND) {
        return false;
    }
    bucket->full_at_ns = full_at_ns;
    return true;
}
