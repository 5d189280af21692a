// A ring of events under a lock.
#include "server/io/event_feed.h"

#include "common/base/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

// The ring holds the ids after `dropped` and up to `newest`, each at its id modulo the ring's size.
struct event_feed {
    pthread_mutex_t lock;
    uint64_t dropped, newest;
    size_t bytes;
    char *ring[EVENT_FEED_MAX_EVENTS];
};

event_feed *event_feed_create(void) {
    event_feed *feed = memory_zeroed(1, sizeof *feed);
    pthread_mutex_init(&feed->lock, NULL);
    return feed;
}

static void drop_oldest(event_feed *feed) {
    char *data = feed->ring[++feed->dropped % EVENT_FEED_MAX_EVENTS];
    feed->bytes -= strlen(data);
    memory_free(data);
}

static void skip_to(event_feed *feed, uint64_t id) {
    if (id > feed->newest) {
        while (feed->dropped < feed->newest) {
            drop_oldest(feed);
        }
        feed->dropped = feed->newest = id;
    }
}

void event_feed_destroy(event_feed *feed) {
    skip_to(feed, UINT64_MAX);
    pthread_mutex_destroy(&feed->lock);
    memory_free(feed);
}

void event_feed_pass(event_feed *feed, uint64_t id) {
    pthread_mutex_lock(&feed->lock);
    skip_to(feed, id);
    pthread_mutex_unlock(&feed->lock);
}

void event_feed_add(event_feed *feed, uint64_t id, const char *data) {
    size_t size = strlen(data);
    pthread_mutex_lock(&feed->lock);
    skip_to(feed, id - 1);
    while (feed->dropped < feed->newest && (feed->newest - feed->dropped == EVENT_FEED_MAX_EVENTS ||
                                            feed->bytes + size > EVENT_FEED_MAX_BYTES)) {
        drop_oldest(feed);
    }
    feed->ring[++feed->newest % EVENT_FEED_MAX_EVENTS] = memory_copy_text(data);
    feed->bytes += size;
    pthread_mutex_unlock(&feed->lock);
}

static void add_text(event_reader *reader, const char *text) {
    write_bytes(&reader->piece, text, strlen(text));
}

void event_reader_keep_alive(event_reader *reader) {
    if (reader->taken == reader->piece.size) {
        add_text(reader, ":\n\n");
    }
}

event_reader event_feed_follow(event_feed *feed, uint64_t after) {
    pthread_mutex_lock(&feed->lock);
    event_reader reader = {.after = after < feed->newest ? after : feed->newest};
    pthread_mutex_unlock(&feed->lock);
    event_reader_keep_alive(&reader);
    return reader;
}

static void take_next_event(event_feed *feed, event_reader *reader) {
    char head[160];
    pthread_mutex_lock(&feed->lock);
    if (reader->after < feed->dropped) {
        (void)snprintf(head, sizeof head,
                       "id: %" PRIu64 "\nevent: gap\ndata: {\"first\":\"%" PRIu64 "\",\"last\":\"%" PRIu64
                       "\"}\n\n",
                       feed->dropped, reader->after + 1, feed->dropped);
        add_text(reader, head);
        reader->after = feed->dropped;
    } else if (reader->after < feed->newest) {
        (void)snprintf(head, sizeof head, "id: %" PRIu64 "\nevent: game\ndata: ", ++reader->after);
        add_text(reader, head);
        add_text(reader, feed->ring[reader->after % EVENT_FEED_MAX_EVENTS]);
        add_text(reader, "\n\n");
    }
    pthread_mutex_unlock(&feed->lock);
}

size_t event_feed_read(event_feed *feed, event_reader *reader, char *to, size_t room) {
    size_t given = 0;
    while (given < room) {
        if (reader->taken == reader->piece.size) {
            reader->taken = reader->piece.size = 0;
            take_next_event(feed, reader);
        }
        size_t left = reader->piece.size - reader->taken;
        size_t size = left < room - given ? left : room - given;
        if (size == 0) {
            break;
        }
        memcpy(to + given, reader->piece.data + reader->taken, size);
        reader->taken += size;
        given += size;
    }
    return given;
}
