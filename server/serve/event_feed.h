// A game's durable events, as the text of a server-sent event stream. The newest are in memory, and older
// ones are read from the traces. Readers each keep only a place in it, so a slow one holds nobody up.
#pragma once

#include "server/trace/event_search.h"

#include <uv.h>

// What stays in memory, for all readers together.
enum {
    EVENT_FEED_MAX_EVENTS = 65536,
    EVENT_FEED_MAX_BYTES = 16 << 20,
};

// Any thread may add to it. Its readers belong to one thread, which is the archive's loop's.
typedef struct event_feed event_feed;

event_feed *event_feed_create(void);
// Its readers must have been freed, and the archive's loop must have run out of work.
void event_feed_destroy(event_feed *feed);

// Where the events that are not in memory can be found. They are read on the loop's pool of threads.
typedef struct {
    const disk *store;
    uv_loop_t *loop;
    void (*wake)(void *context); // a reader that had nothing to read has more
    void *context;
} event_archive;

// Says that the events up to `last_id` have happened. Call it before the feed has any reader.
void event_feed_resume(event_feed *feed, uint64_t last_id, const event_ids *ids, event_archive archive);
// Ids rise. One that the feed has passed already is ignored.
void event_feed_add(event_feed *feed, uint64_t tick, const game_output *report);

typedef struct event_fetch event_fetch;

// It must not be moved once it has been read from.
typedef struct {
    uint64_t after;    // the last id that it has been given
    byte_writer piece; // from `taken` on, still to be read
    size_t taken;
    event_bookmark place;
    event_fetch *fetch; // under way, or NULL
    bool failed;        // the archive could not be read, so its stream must end
} event_reader;

#define EVENTS_FROM_NOW UINT64_MAX

event_reader event_feed_follow(event_feed *feed, uint64_t after);
void event_reader_free(event_reader *reader);
// Gives the reader a comment, which shows whether its connection is alive, unless it has more to read.
void event_reader_keep_alive(event_reader *reader);
// How many bytes it put in `to`; 0 when there is nothing for the reader just now.
size_t event_feed_read(event_feed *feed, event_reader *reader, char *to, size_t room);

// For other sources of such a stream. A gap tells of the events after `after` and up to `last`.
void event_stream_add_report(byte_writer *stream, uint64_t tick, const game_output *report);
void event_stream_add_gap(byte_writer *stream, uint64_t after, uint64_t last);
// Moves what fits of the reader's piece to `to`, and returns how many bytes.
size_t event_reader_take(event_reader *reader, char *to, size_t room);
