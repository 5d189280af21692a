// How much clients are sent, and how finely. None of it can affect a world's results.
#pragma once

#include "server/sim/entity.h"

enum {
    REPLICATION_KINDS_MAX = 32,
    REPLICATION_RANGE_MAX_METRES = 32768,
    REPLICATION_BYTES_PER_SECOND_MAX = 1000000000,
    POSITION_BITS_MIN = 4,
    ROTATION_BITS_MIN = 6,
    ROTATION_BITS_MAX = 15,
};

typedef struct {
    char kind[ENTITY_KIND_BYTES];
    float range;    // seen this many metres along each axis beyond the window's centre chunk; or 0
    float priority; // its share of a tight budget, from 0.01 to 100; other kinds have 1
} kind_replication;

// Plain data: copy it by assignment.
typedef struct {
    uint32_t snapshot_rate;           // a second, 1 to 1,000; a slower tick rate caps it
    uint32_t client_bytes_per_second; // 1,000 to 10^9
    uint32_t position_bits;           // offsets are sent to 2^-bits m: 4 to 19, which is exact
    uint32_t rotation_bits;           // a component: 6 to 15
    uint32_t max_entities_in_view;    // 1 to 65,535; past it, the nearest are kept
    uint32_t kind_count;
    kind_replication kinds[REPLICATION_KINDS_MAX];
} replication_settings;

// 20 snapshots and 64,000 bytes a second, 11 and 10 bits, 32,768 entities.
replication_settings replication_settings_default(void);
bool replication_settings_check(const replication_settings *settings, failure *why);
