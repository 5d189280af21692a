// A list of events, and of the gaps between them.
#include "server/serve/recorded_events.h"

#include "server/config/game_json.h"

#include <inttypes.h>
#include <stdio.h>

void recorded_events_free(recorded_events *events) {
    for (size_t i = 0; i < events->count; i++) {
        memory_free(events->items[i].text);
    }
    ARRAY_FREE(*events);
}

static uint64_t newest_id(const recorded_events *events) {
    return events->count > 0 ? events->items[events->count - 1].id : 0;
}

static void append(recorded_events *events, uint64_t id, const char *type, json_writer *data) {
    size_t capacity = strlen(json_writer_text(data)) + 64;
    char *text = memory_alloc(capacity);
    (void)snprintf(text, capacity, "id: %" PRIu64 "\nevent: %s\ndata: %s\n\n", id, type,
                   json_writer_text(data));
    ARRAY_PUSH(*events, (recorded_event){id, text});
    json_writer_free(data);
}

static void append_gap(recorded_events *events, uint64_t after, uint64_t last) {
    if (after < last) {
        json_writer data = {0};
        json_begin_object(&data, NULL);
        json_put_id(&data, "first", after + 1);
        json_put_id(&data, "last", last);
        json_end_object(&data);
        append(events, last, "gap", &data);
    }
}

void recorded_events_add(recorded_events *events, const event_ids *ids, uint64_t tick,
                         const game_output *report) {
    uint64_t after = newest_id(events);
    if (report->number <= after) {
        return;
    }
    // The ids that a jump passed over were never events, and so are not missing.
    for (const event_jump *jump = event_ids_next_jump(ids, after); jump && jump->to < report->number;
         jump = event_ids_next_jump(ids, after)) {
        append_gap(events, after, jump->from);
        after = jump->to;
    }
    append_gap(events, after, report->number - 1);
    json_writer data = {0};
    json_put_report(&data, tick, report);
    append(events, report->number, "game", &data);
}

event_reader recorded_events_follow(const recorded_events *events, uint64_t after) {
    event_reader reader = {.after = after == EVENTS_FROM_NOW ? newest_id(events) : after};
    event_reader_keep_alive(&reader);
    return reader;
}

static size_t index_after(const recorded_events *events, uint64_t id) {
    size_t low = 0;
    for (size_t high = events->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (events->items[middle].id <= id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t recorded_events_read(const recorded_events *events, event_reader *reader, char *to, size_t room) {
    if (reader->taken == reader->piece.size) {
        reader->taken = reader->piece.size = 0;
        for (size_t i = index_after(events, reader->after); i < events->count && reader->piece.size < room;
             i++) {
            write_bytes(&reader->piece, events->items[i].text, strlen(events->items[i].text));
            reader->after = events->items[i].id;
        }
    }
    size_t left = reader->piece.size - reader->taken;
    size_t size = left < room ? left : room;
    if (size > 0) {
        memcpy(to, reader->piece.data + reader->taken, size);
        reader->taken += size;
    }
    return size;
}
