// Codes events' notes, and holds events until a trace has them.
#include "server/trace/event_notes.h"

#include "server/trace/writer.h"

void record_event(byte_writer *out, const game_event *event) {
    size_t start = record_begin(out, RECORD_EVENT);
    write_varint(out, event->report.number);
    write_varint(out, event->tick);
    write_text(out, event->report.name);
    write_bytes(out, event->report.data, event->report.size);
    record_end(out, start);
}

bool read_event(byte_reader *payload, game_event *event, byte_writer *text) {
    game_output *report = &event->report;
    *report = (game_output){.type = GAME_OUTPUT_REPORT, .number = read_varint(payload)};
    event->tick = read_varint(payload);
    read_text(payload, report->name, sizeof report->name);
    report->size = reader_left(payload);
    if (payload->failed || report->size > GAME_JSON_MAX_BYTES) {
        return false;
    }
    text->size = 0;
    write_bytes(text, reader_take(payload, report->size), report->size);
    write_u8(text, 0);
    report->data = (const char *)text->data;
    return field_name_is_valid(report->name) && json_text_is_valid(report->data, GAME_JSON_MAX_BYTES);
}

bool event_backlog_is_full(const event_backlog *backlog) {
    return backlog->bytes >= EVENT_BACKLOG_MAX_BYTES;
}

void event_backlog_add(event_backlog *backlog, const game_event *event, uint64_t position) {
    held_event copy = {*event, position};
    copy.event.report.data = memory_copy_text(event->report.data);
    ARRAY_PUSH(backlog->held, copy);
    backlog->bytes += sizeof copy + event->report.size;
}

void event_backlog_add_newest(event_backlog *backlog, const game_event *event) {
    if (event_backlog_is_full(backlog)) {
        event_backlog_drop_up_to(backlog, backlog->held.items[backlog->held.count / 2].event.report.number);
    }
    event_backlog_add(backlog, event, 0);
}

void event_backlog_gather(event_backlog *backlog, const world *sim) {
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type == GAME_OUTPUT_REPORT) {
            event_backlog_add_newest(backlog, &(game_event){world_tick(sim), outputs[i]});
        }
    }
}

void event_backlog_drop_up_to(event_backlog *backlog, uint64_t id) {
    held_event *held = backlog->held.items;
    size_t dropped = 0;
    for (; dropped < backlog->held.count && held[dropped].event.report.number <= id; dropped++) {
        backlog->bytes -= sizeof *held + held[dropped].event.report.size;
        memory_free((char *)held[dropped].event.report.data);
    }
    if (dropped > 0) {
        backlog->held.count -= dropped;
        memmove(held, held + dropped, backlog->held.count * sizeof *held);
    }
}

void event_backlog_free(event_backlog *backlog) {
    event_backlog_drop_up_to(backlog, UINT64_MAX);
    ARRAY_FREE(backlog->held);
}
