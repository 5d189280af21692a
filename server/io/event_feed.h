// The newest of a game's durable events, as the text of a server-sent event stream. Readers share it and
// each keep only a place in it, so a slow one costs nothing, and is told what it missed.
#pragma once

#include "common/base/bytes.h"

enum {
    EVENT_FEED_MAX_EVENTS = 65536,
    EVENT_FEED_MAX_BYTES = 16 << 20,
};

// Any thread may use it.
typedef struct event_feed event_feed;

event_feed *event_feed_create(void);
void event_feed_destroy(event_feed *feed);

// Ids rise from 1. `data` is one line of JSON.
void event_feed_add(event_feed *feed, uint64_t id, const char *data);
// Says that the events up to `id` have happened, whether or not they were added.
void event_feed_pass(event_feed *feed, uint64_t id);

typedef struct {
    uint64_t after;    // the last id that it has been given
    byte_writer piece; // from `taken` on, still to be read
    size_t taken;
} event_reader;

// An `after` past the newest event means from now on. Free the reader's piece afterwards.
event_reader event_feed_follow(event_feed *feed, uint64_t after);
// Gives the reader a comment, which shows whether its connection is alive, unless it has more to read.
void event_reader_keep_alive(event_reader *reader);
// How many bytes it put in `to`; 0 when the reader has had everything.
size_t event_feed_read(event_feed *feed, event_reader *reader, char *to, size_t room);
