// A ring of events under a lock, and fetches from the archive for the readers that are behind it.
#include "server/serve/event_feed.h"

#include "common/base/ensure.h"
#include "server/config/game_json.h"
#include "server/os/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum {
    FETCH_BYTES = 128 << 10 // of records at a time
};

// The ring holds the ids after `dropped` and up to `newest`, each at its id modulo the ring's size.
struct event_feed {
    event_ids ids;
    event_archive archive;
    pthread_mutex_t lock;
    uint64_t dropped, newest;
    size_t bytes;
    char *ring[EVENT_FEED_MAX_EVENTS];
};

// While it is under way, the pool's thread has all but `reader` to itself.
struct event_fetch {
    uv_work_t work;
    const event_feed *feed;
    event_reader *reader; // NULL once that has gone
    uint64_t after, last;
    event_bookmark place;
    byte_writer text;
    bool failed;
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

void event_feed_resume(event_feed *feed, uint64_t last_id, const event_ids *ids, event_archive archive) {
    feed->ids = *ids;
    feed->archive = archive;
    skip_to(feed, last_id);
}

void event_feed_add(event_feed *feed, uint64_t tick, const game_output *report) {
    json_writer out = {0};
    json_put_report(&out, tick, report);
    const char *data = json_writer_text(&out);
    size_t size = strlen(data);
    pthread_mutex_lock(&feed->lock);
    if (report->number > feed->newest) {
        skip_to(feed, report->number - 1);
        while (feed->dropped < feed->newest && (feed->newest - feed->dropped == EVENT_FEED_MAX_EVENTS ||
                                                feed->bytes + size > EVENT_FEED_MAX_BYTES)) {
            drop_oldest(feed);
        }
        feed->ring[++feed->newest % EVENT_FEED_MAX_EVENTS] = memory_copy_text(data);
        feed->bytes += size;
    }
    pthread_mutex_unlock(&feed->lock);
    json_writer_free(&out);
}

static void add_text(byte_writer *stream, const char *text) {
    write_bytes(stream, text, strlen(text));
}

static void add_id(byte_writer *stream, uint64_t id) {
    char line[32];
    (void)snprintf(line, sizeof line, "id: %" PRIu64 "\n", id);
    add_text(stream, line);
}

static void add_event(byte_writer *stream, uint64_t id, const char *type, const char *data) {
    add_id(stream, id);
    const char *parts[] = {"event: ", type, "\ndata: ", data, "\n\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        add_text(stream, parts[i]);
    }
}

void event_stream_add_report(byte_writer *stream, uint64_t tick, const game_output *report) {
    json_writer data = {0};
    json_put_report(&data, tick, report);
    add_event(stream, report->number, "game", json_writer_text(&data));
    json_writer_free(&data);
}

void event_stream_add_gap(byte_writer *stream, uint64_t after, uint64_t last) {
    json_writer data = {0};
    json_begin_object(&data, NULL);
    json_put_id(&data, "first", after + 1);
    json_put_id(&data, "last", last);
    json_end_object(&data);
    add_event(stream, last, "gap", json_writer_text(&data));
    json_writer_free(&data);
}

// Tells of the events after `after` and up to `last`, which are no longer kept. A jump's ids were never
// events.
static void add_gaps(byte_writer *stream, const event_ids *ids, uint64_t after, uint64_t last) {
    while (after < last) {
        const event_jump *jump = event_ids_next_jump(ids, after);
        if (jump && jump->from <= after) {
            after = jump->to;
            continue;
        }
        uint64_t end = jump && jump->from < last ? jump->from : last;
        event_stream_add_gap(stream, after, end);
        after = end;
    }
}

static void add_unknown_id(event_reader *reader, uint64_t unknown, const char *reason, const char *message) {
    json_writer data = {0};
    json_begin_object(&data, NULL);
    json_put_id(&data, "unknown_id", unknown);
    json_put_text(&data, "reason", reason);
    json_put_id(&data, "after", reader->after);
    json_put_text(&data, "message", message);
    json_end_object(&data);
    add_event(&reader->piece, reader->after, "unknown_id", json_writer_text(&data));
    json_writer_free(&data);
}

void event_reader_keep_alive(event_reader *reader) {
    if (reader->taken == reader->piece.size) {
        add_text(&reader->piece, ":\n\n");
    }
}

event_reader event_feed_follow(event_feed *feed, uint64_t after) {
    pthread_mutex_lock(&feed->lock);
    uint64_t newest = feed->newest;
    pthread_mutex_unlock(&feed->lock);
    const event_jump *jump = event_ids_jump_over(&feed->ids, after);
    event_reader reader = {.after = jump ? jump->from : after < newest ? after : newest};
    event_reader_keep_alive(&reader);
    if (after == EVENTS_FROM_NOW) {
        // An id alone is no event, but a reader that reconnects sends it back.
        add_id(&reader.piece, newest);
        add_text(&reader.piece, "\n");
    } else if (jump) {
        add_unknown_id(
            &reader, after, "abandoned",
            "that id is from a future that was abandoned when this world was restored, branched or "
            "repaired");
    } else if (after > newest) {
        add_unknown_id(&reader, after, "future",
                       "that id is from the future: this world has not had such an event");
    }
    return reader;
}

void event_reader_free(event_reader *reader) {
    if (reader->fetch) {
        reader->fetch->reader = NULL;
    }
    writer_free(&reader->piece);
}

// A trace from before a repair can hold events that the repair took back.
static void add_fetched(void *context, const game_event *event) {
    event_fetch *fetch = context;
    uint64_t id = event->report.number;
    if (!event_ids_jump_over(&fetch->feed->ids, id)) {
        add_gaps(&fetch->text, &fetch->feed->ids, fetch->after, id - 1);
        event_stream_add_report(&fetch->text, event->tick, &event->report);
        fetch->after = id;
    }
}

static void run_fetch(uv_work_t *work) {
    event_fetch *fetch = work->data;
    const event_query query = {fetch->after, fetch->last, FETCH_BYTES, add_fetched, fetch};
    failure why;
    event_search_status status = event_search(fetch->feed->archive.store, query, &fetch->place, &why);
    if (status == EVENT_SEARCH_FINISHED) {
        add_gaps(&fetch->text, &fetch->feed->ids, fetch->after, fetch->last);
        fetch->after = fetch->last;
    } else if (status == EVENT_SEARCH_FAILED) {
        log_error("a stream of events was ended, because older events could not be read: %s", why.message);
        fetch->failed = true;
    }
}

static void finish_fetch(uv_work_t *work, int status) {
    (void)status;
    event_fetch *fetch = work->data;
    event_reader *reader = fetch->reader;
    if (reader) {
        write_bytes(&reader->piece, fetch->text.data, fetch->text.size);
        reader->after = fetch->after;
        reader->place = fetch->place;
        reader->failed = fetch->failed;
        reader->fetch = NULL;
        fetch->feed->archive.wake(fetch->feed->archive.context);
    }
    writer_free(&fetch->text);
    memory_free(fetch);
}

static void catch_up(const event_feed *feed, event_reader *reader, uint64_t last) {
    if (!feed->archive.store) {
        add_gaps(&reader->piece, &feed->ids, reader->after, last);
        reader->after = last;
        return;
    }
    event_fetch *fetch = reader->fetch = memory_alloc(sizeof *fetch);
    *fetch = (event_fetch){
        .feed = feed, .reader = reader, .after = reader->after, .last = last, .place = reader->place};
    fetch->work.data = fetch;
    ENSURE(uv_queue_work(feed->archive.loop, &fetch->work, run_fetch, finish_fetch) == 0);
}

static void take_next_event(event_feed *feed, event_reader *reader) {
    pthread_mutex_lock(&feed->lock);
    uint64_t dropped = feed->dropped;
    if (reader->after >= dropped && reader->after < feed->newest) {
        reader->after++;
        add_event(&reader->piece, reader->after, "game", feed->ring[reader->after % EVENT_FEED_MAX_EVENTS]);
    }
    pthread_mutex_unlock(&feed->lock);
    if (reader->after < dropped) {
        catch_up(feed, reader, dropped);
    }
}

size_t event_reader_take(event_reader *reader, char *to, size_t room) {
    size_t left = reader->piece.size - reader->taken;
    size_t size = left < room ? left : room;
    if (size > 0) {
        memcpy(to, reader->piece.data + reader->taken, size);
        reader->taken += size;
    }
    return size;
}

size_t event_feed_read(event_feed *feed, event_reader *reader, char *to, size_t room) {
    size_t given = 0;
    while (given < room) {
        if (reader->taken == reader->piece.size && !reader->fetch && !reader->failed) {
            reader->taken = reader->piece.size = 0;
            take_next_event(feed, reader);
        }
        size_t size = event_reader_take(reader, to + given, room - given);
        if (size == 0) {
            break;
        }
        given += size;
    }
    return given;
}
