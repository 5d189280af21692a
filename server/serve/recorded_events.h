// Every event that the check of a recording has met, as the text of a server-sent event stream. They come
// from simulating, since not every trace holds its events, and so all of them are kept. One thread uses it.
#pragma once

#include "server/serve/event_feed.h"

typedef struct {
    uint64_t id;
    char *text;
} recorded_event;

// In order of id. Zero is empty.
typedef ARRAY(recorded_event) recorded_events;

void recorded_events_free(recorded_events *events);

// `ids` are those of the world that reported it. One whose id has been passed already is ignored.
void recorded_events_add(recorded_events *events, const event_ids *ids, uint64_t tick,
                         const game_output *report);

// A reader may ask for what follows an event that the check has not yet come to.
event_reader recorded_events_follow(const recorded_events *events, uint64_t after);
// As event_feed_read.
size_t recorded_events_read(const recorded_events *events, event_reader *reader, char *to, size_t room);
