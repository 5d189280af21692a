// Carries a world's events over from its last server to this one, and connects the feed to its traces.
//
//   event_service_take_up   after recovery, and before the journal starts
//   event_service_start     once it has
#pragma once

#include "server/os/real_disk.h"
#include "server/serve/event_feed.h"

// Set `feed`, and zero the rest. It must not be moved.
typedef struct {
    event_feed *feed;
    event_backlog unrecorded; // from recovery, for the journal's first trace
    real_disk traces;
    bool started;
} event_service;

// Makes the ids of a history that was made offline jump.
void event_service_take_up(event_service *events, world *sim);
// `archive` needs no store.
bool event_service_start(event_service *events, const world *sim, const real_disk *directory,
                         event_archive archive, failure *why);
// As for event_feed_destroy.
void event_service_free(event_service *events);
