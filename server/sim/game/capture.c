// Copies a game's state, and writes the copy as the sections that docs/state-format.md lays out. The tick
// waits only for the copy, so all sorting and coding is left to the writing.
#include "server/sim/game/state.h"
#include "server/sim/save/sections.h"

#include <stdlib.h>

struct game_capture {
    byte_writer header; // up to the fields' definitions
    field_def_array defs;
    ARRAY(field_record) records;
    byte_writer values; // what the records point into
    ARRAY(game_timer) timers;
    ARRAY(relevance_mark) marks;
};

void game_capture_destroy(game_capture *capture) {
    if (capture) {
        void *blocks[] = {capture->header.data,
                          capture->defs.items,
                          capture->records.items,
                          capture->values.data,
                          capture->timers.items,
                          capture->marks.items,
                          capture};
        memory_free_all(blocks, COUNT_OF(blocks));
    }
}

static void take_header(byte_writer *bytes, const game_state *game) {
    bytes->size = 0;
    write_u8(bytes, game->started);
    write_u64(bytes, game->ran_with);
    write_text(bytes, game->ran_build);
    write_u64(bytes, game->chance.counter);
    write_varint(bytes, game->reports);
    write_varint(bytes, game->timers.last_id);
    write_window_def(bytes, &game->active.def);
}

static void take_records(game_capture *capture, const field_store *fields) {
    size_t bytes = 0;
    for (size_t i = 0; i < fields->records.count; i++) {
        bytes += fields->records.items[i].size;
    }
    capture->values.size = capture->records.count = 0;
    uint8_t *next = bytes ? writer_extend(&capture->values, bytes) : NULL;
    for (size_t i = 0; next && i < fields->records.count; i++) {
        const field_record *record = &fields->records.items[i];
        if (record->size) {
            ARRAY_PUSH(capture->records, (field_record){record->owner, next, record->size});
            memcpy(next, record->values, record->size);
            next += record->size;
        }
    }
}

game_capture *game_capture_take(game_capture *old, const game_state *game) {
    if (!game) {
        game_capture_destroy(old);
        return NULL;
    }
    game_capture *capture = old ? old : memory_zeroed(1, sizeof *capture);
    take_header(&capture->header, game);
    ARRAY_COPY(capture->defs, game->fields.defs);
    take_records(capture, &game->fields);
    ARRAY_COPY(capture->timers, game->timers.heap);
    ARRAY_COPY(capture->marks, game->marks.all);
    return capture;
}

// A save leaves out the retired fields that nobody has a value for, or every patch would add to them.
// Gives each field 1 + its index in the save, or 0, and returns how many are saved.
static uint32_t number_fields(const game_capture *capture, uint32_t *numbers) {
    for (size_t i = 0; i < capture->records.count; i++) {
        uint32_t field;
        field_value value;
        for (size_t cursor = 0; record_next(&capture->records.items[i], &cursor, &field, &value);) {
            numbers[field] = 1;
        }
    }
    uint32_t count = 0;
    for (size_t i = 0; i < capture->defs.count; i++) {
        numbers[i] = numbers[i] || !capture->defs.items[i].retired ? ++count : 0;
    }
    return count;
}

static void write_header(byte_writer *bytes, const game_capture *capture, uint32_t *numbers) {
    write_bytes(bytes, capture->header.data, capture->header.size);
    write_varint(bytes, number_fields(capture, numbers));
    for (size_t i = 0; i < capture->defs.count; i++) {
        if (numbers[i]) {
            write_field_def(bytes, &capture->defs.items[i]);
        }
    }
}

static void write_record(byte_writer *bytes, const field_record *record, const uint32_t *numbers,
                         byte_writer *values) {
    write_u8(bytes, (uint8_t)record->owner.scope);
    write_varint(bytes, record->owner.id);
    for (int axis = 0; axis < 3 && record->owner.scope == FAR_SCOPE_CHUNK; axis++) {
        write_signed_varint(bytes, record->owner.chunk[axis]);
    }
    uint32_t field;
    field_value value;
    values->size = 0;
    for (size_t cursor = 0; record_next(record, &cursor, &field, &value);) {
        values_append(values, numbers[field] - 1, value);
    }
    write_varint(bytes, values->size);
    write_bytes(bytes, values->data, values->size);
}

static void write_timer(byte_writer *bytes, const game_timer *timer) {
    write_varint(bytes, timer->due);
    write_varint(bytes, timer->id);
    write_varint(bytes, timer->subject);
    write_varint(bytes, timer->tag);
}

static void write_mark(byte_writer *bytes, const relevance_mark *mark) {
    write_varint(bytes, mark->client_id);
    write_varint(bytes, mark->entity);
    write_u8(bytes, (uint8_t)mark->relevance);
}

_Static_assert(offsetof(field_record, owner) == 0, "records are sorted as owners");

void game_capture_write(game_capture *capture, byte_writer *(*next_item)(void *context, uint32_t tag),
                        void *context) {
    if (capture->records.count) {
        qsort(capture->records.items, capture->records.count, sizeof(field_record), compare_owners);
    }
    if (capture->timers.count) {
        qsort(capture->timers.items, capture->timers.count, sizeof(game_timer), compare_timers);
    }
    uint32_t *numbers = memory_zeroed(capture->defs.count + 1, sizeof *numbers);
    byte_writer values = {0};
    write_header(next_item(context, SECTION_GAME), capture, numbers);
    for (size_t i = 0; i < capture->records.count; i++) {
        write_record(next_item(context, SECTION_FIELDS), &capture->records.items[i], numbers, &values);
    }
    for (size_t i = 0; i < capture->timers.count; i++) {
        write_timer(next_item(context, SECTION_TIMERS), &capture->timers.items[i]);
    }
    for (size_t i = 0; i < capture->marks.count; i++) {
        write_mark(next_item(context, SECTION_MARKS), &capture->marks.items[i]);
    }
    writer_free(&values);
    memory_free(numbers);
}
