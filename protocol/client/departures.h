// Entities that the server has taken out of view, kept until the picture reaches that moment.
#pragma once

#include "common/base/memory.h"
#include "farfield/client.h"
#include "protocol/snapshot/handle_map.h"
#include "protocol/snapshot/store.h"

// It keeps its handle, and so its figure in the picture.
typedef struct {
    snapshot_entity known; // its `def` is the one below
    snapshot_def def;
    far_entity described;
    uint64_t known_tick; // the last at which it is known to have been there
    uint64_t gone_tick;  // the first at which it is known not to be
    bool destroyed;
} departure;

// Zero is empty.
typedef struct {
    ARRAY(departure *) list;
    u32_array index_by_handle; // plus one
    handle_map handles;
} departures;

void departures_free(departures *all);
// Copies it and its definition. Its id and its handle must both be new here.
void departures_add(departures *all, const departure *leaving);
// Frees it. The last of the list takes its place.
void departures_remove(departures *all, const departure *gone);
// NULL when there is none.
const departure *departure_of_handle(const departures *all, uint16_t handle);
const departure *departure_of_id(const departures *all, far_id id);
