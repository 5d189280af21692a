// A list of events, and of the gaps between them.
#include "server/serve/recorded_events.h"

void recorded_events_free(recorded_events *events) {
    for (size_t i = 0; i < events->count; i++) {
        memory_free(events->items[i].text);
    }
    ARRAY_FREE(*events);
}

static uint64_t newest_id(const recorded_events *events) {
    return events->count > 0 ? events->items[events->count - 1].id : 0;
}

// Frees `text`.
static void append(recorded_events *events, uint64_t id, byte_writer *text) {
    write_u8(text, 0);
    ARRAY_PUSH(*events, (recorded_event){id, memory_copy_text((const char *)text->data)});
    writer_free(text);
}

static void append_gap(recorded_events *events, uint64_t after, uint64_t last) {
    if (after < last) {
        byte_writer text = {0};
        event_stream_add_gap(&text, after, last);
        append(events, last, &text);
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
    byte_writer text = {0};
    event_stream_add_report(&text, tick, report);
    append(events, report->number, &text);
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
    return event_reader_take(reader, to, room);
}
