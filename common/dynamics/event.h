// What a world reports about a step.
#pragma once

#include "common/base/memory.h"
#include "common/space/chunk.h"

typedef enum {
    EVENT_SPAWNED,
    EVENT_REMOVED,
    EVENT_CHANGED, // by a command
    EVENT_CROSSED,
    EVENT_FELL_ASLEEP,
    EVENT_WOKE,
    EVENT_CONTACT_BEGAN,
    EVENT_CONTACT_ENDED,
    EVENT_SENSOR_ENTERED,
    EVENT_SENSOR_LEFT,
    EVENT_VOXELS_CHANGED,
    EVENT_JOINED,
    EVENT_LEFT,
    EVENT_COMMAND_SKIPPED,
} event_type;

typedef struct {
    event_type type;
    // The one that `entity` had, for events from a spawn to a waking, and for a join or a leave. It is a
    // handle for tables beside the world, and no part of what happened.
    uint32_t slot;
    far_id entity; // for a sensor event, the sensor; for a join or a leave, the avatar
    union {
        struct {
            chunk_coord from, to;
        } crossing;
        struct {
            far_id other; // 0 for terrain
            // The rest is set when a contact begins.
            far_vec3 offset; // of the point from `entity`'s centre
            far_vec3 normal; // from `entity` towards the other
            float impulse;   // along the normal, over the tick
            uint32_t part;
            uint16_t material;
        } contact;
        metre_box voxels;
        uint64_t client_id;
        size_t command_index;
    };
} world_event;

typedef ARRAY(world_event) event_array;
