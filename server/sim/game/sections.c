// The sections of a game and of its fields. They share one copy, since a save numbers the fields afresh.
#include "common/base/utf8.h"
#include "server/sim/game/state.h"
#include "server/sim/save/section.h"

#include <stdlib.h>

// Retired ones count too, so this allows for 64 patches that each replace every field and keep its values.
enum {
    SAVED_FIELDS_MAX = 64 * FIELDS_MAX
};

typedef struct {
    byte_writer header; // up to the fields' definitions; empty when there is no game
    field_def_array defs;
    ARRAY(field_record) records;
    byte_writer values; // what the records point into
    u32_array numbers;  // see number_fields
} game_copy;

static uint64_t digest_game(const world *sim) {
    const game_state *game = world_game(sim);
    return game ? game_digest(game) : 0;
}

static void take_header(byte_writer *bytes, const game_state *game) {
    write_u8(bytes, game->started);
    write_u64(bytes, game->ran_with);
    write_text(bytes, game->ran_build);
    write_u64(bytes, game->chance.counter);
    write_varint(bytes, game->reports);
    write_varint(bytes, game->timers.last_id);
    write_window_def(bytes, &game->active.def);
}

static void take_records(game_copy *capture, const field_store *fields) {
    size_t bytes = 0;
    for (size_t i = 0; i < fields->records.count; i++) {
        bytes += fields->records.items[i].size;
    }
    capture->values.size = 0;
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

static void capture_game(void *copy, const world *sim) {
    game_copy *capture = copy;
    const game_state *game = world_game(sim);
    capture->header.size = capture->records.count = 0;
    if (game) {
        take_header(&capture->header, game);
        ARRAY_COPY(capture->defs, game->fields.defs);
        take_records(capture, &game->fields);
    }
}

static void free_game_copy(void *copy) {
    game_copy *capture = copy;
    void *blocks[] = {capture->header.data, capture->defs.items, capture->records.items, capture->values.data,
                      capture->numbers.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}

// A save leaves out the retired fields that nobody has a value for, or every patch would add to them.
// Gives each field 1 + its index in the save, or 0, and returns how many are saved.
static uint32_t number_fields(game_copy *capture) {
    ARRAY_RESIZE(capture->numbers, capture->defs.count + 1);
    uint32_t *numbers = memset(capture->numbers.items, 0, capture->numbers.count * sizeof *numbers);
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

static void write_game(void *copy, section_writer *out) {
    game_copy *capture = copy;
    if (capture->header.size == 0) {
        return;
    }
    byte_writer *bytes = section_item(out);
    write_bytes(bytes, capture->header.data, capture->header.size);
    write_varint(bytes, number_fields(capture));
    for (size_t i = 0; i < capture->defs.count; i++) {
        if (capture->numbers.items[i]) {
            write_field_def(bytes, &capture->defs.items[i]);
        }
    }
}

// The field of ours that holds a saved one's values. Without one, it is added as retired.
static uint32_t adopt_field(game_state *game, field_def saved) {
    field_def_array *defs = &game->fields.defs;
    for (uint32_t i = 0; i < game->fields.offsets.count; i++) {
        const field_def *def = &defs->items[i];
        if (def->type == saved.type && def->count == saved.count && field_defs_match(def, &saved)) {
            return i;
        }
    }
    // A world that is only being read keeps its fields as they were.
    const game_def *module = &world_get_settings(game->sim)->game;
    saved.retired = saved.retired || module->table || !game_def_is_set(module);
    saved.visibility = saved.retired ? FIELD_TO_NO_ONE : saved.visibility;
    ARRAY_PUSH(*defs, saved);
    return (uint32_t)defs->count - 1;
}

static bool windows_differ(const window_def *a, const window_def *b) {
    return a->columns != b->columns || a->offset_count != b->offset_count ||
           (a->offset_count ? memcmp(a->offsets, b->offsets, a->offset_count * sizeof *a->offsets)
                            : memcmp(a->radius, b->radius, sizeof a->radius)) != 0;
}

// What a game left is kept even when the world no longer has one.
static bool read_game(world_restore *restore, byte_reader *reader) {
    game_state *game = world_ensure_game(restore->sim);
    game->started = read_varint_up_to(reader, 1);
    game->ran_with = read_u64(reader);
    read_text(reader, game->ran_build, sizeof game->ran_build);
    game->chance.counter = read_u64(reader);
    game->reports = read_varint(reader);
    game->timers.last_id = read_varint_up_to(reader, INT64_MAX);
    window_def told = read_window_def(reader);
    if (reader->failed || game->saved_index.count ||
        !utf8_is_valid(game->ran_build, sizeof game->ran_build)) {
        window_def_free(&told);
        return false;
    }
    active_chunks_reset(game, told);
    game->active.outdated = windows_differ(&told, &world_get_settings(game->sim)->window);
    for (uint64_t left = read_varint_up_to(reader, SAVED_FIELDS_MAX); left && !reader->failed; left--) {
        field_def saved = read_field_def(reader);
        if (!reader->failed) {
            uint32_t index = adopt_field(game, saved);
            ARRAY_PUSH(game->saved_index, index);
        }
    }
    return reader_left(reader) == 0;
}

static bool resume_game(world_restore *restore) {
    game_state *game = world_game(restore->sim);
    if (game && game->started) {
        active_chunks_follow(game, false);
    }
    return true;
}

// Which module ran last is left out, as it is from the hash: that is for the settings to tell.
static void visit_game(const world *sim, hidden_walk *walk) {
    const game_state *game = world_game(sim);
    if (game) {
        hidden_begin(walk, 0, "game");
        hidden_number(walk, "started", game->started);
        hidden_put(walk, "random_state", HIDDEN_HASH, game->chance.counter, NULL);
        hidden_number(walk, "events", game->reports);
    }
}

static void destroy_game(world *sim) {
    if (world_game(sim)) {
        game_destroy(world_game(sim));
    }
}

// Its digest and its `destroy` cover the game's fields, timers and marks too.
const state_section game_section = {
    .tag = "GAME",
    .holds = "the game",
    .digest = digest_game,
    .copy_bytes = sizeof(game_copy),
    .capture = capture_game,
    .write = write_game,
    .free_copy = free_game_copy,
    .read_item = read_game,
    .finish = resume_game,
    .visit = visit_game,
    .destroy = destroy_game,
};

static void write_record(byte_writer *bytes, const field_record *record, const uint32_t *numbers,
                         byte_writer *values) {
    write_u8(bytes, (uint8_t)record->owner.scope);
    write_varint(bytes, record->owner.id);
    if (record->owner.scope == FAR_SCOPE_CHUNK) {
        write_chunk_coord(bytes, chunk_from_array(record->owner.chunk));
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

_Static_assert(offsetof(field_record, owner) == 0, "records are sorted as owners");

static void write_global_fields(void *copy, section_writer *out) {
    (void)copy;
    game_copy *capture = section_copy(out, &game_section);
    if (capture->records.count) {
        qsort(capture->records.items, capture->records.count, sizeof(field_record), compare_owners);
    }
    byte_writer values = {0};
    for (size_t i = 0; i < capture->records.count; i++) {
        const field_record *record = &capture->records.items[i];
        if (record->owner.scope == FAR_SCOPE_WORLD || record->owner.scope == FAR_SCOPE_PLAYER) {
            write_record(section_item(out), record, capture->numbers.items, &values);
        }
    }
    writer_free(&values);
}

// The records have been sorted for the section before, so chunks come in order.
static void write_placed_fields(void *copy, section_writer *out) {
    (void)copy;
    const game_copy *capture = section_copy(out, &game_section);
    for (size_t i = 0; i < capture->records.count; i++) {
        const far_owner *owner = &capture->records.items[i].owner;
        if (owner->scope == FAR_SCOPE_ENTITY) {
            section_place(out, captured_slab_of(out, owner->id), owner->id, i);
        } else if (owner->scope == FAR_SCOPE_CHUNK) {
            section_place(out, slab_holding(chunk_from_array(owner->chunk)), 0, i);
        }
    }
    byte_writer values = {0};
    size_t index = 0;
    for (byte_writer *bytes; (bytes = section_next_placed(out, &index));) {
        write_record(bytes, &capture->records.items[index], capture->numbers.items, &values);
    }
    writer_free(&values);
}

// The kind whose fields the owner may have, or NULL when there can be no such owner.
static const char *kind_of(const world *sim, const far_owner *owner) {
    if (owner->scope == FAR_SCOPE_ENTITY) {
        return entity_exists(sim, owner->id) ? world_kind_name(sim, entity_kind_number(sim, owner->id))
                                             : NULL;
    }
    return owner->scope == FAR_SCOPE_PLAYER || owner->id == 0 ? "" : NULL;
}

static bool read_fields(world_restore *restore, byte_reader *reader) {
    game_state *game = world_game(restore->sim);
    if (!game) {
        return false;
    }
    field_store *fields = &game->fields;
    far_owner owner = {.scope = (far_scope)read_varint_up_to(reader, FAR_SCOPE_PLAYER)};
    owner.id = read_varint(reader);
    if (owner.scope == FAR_SCOPE_CHUNK) {
        chunk_to_array(read_chunk_coord(reader), owner.chunk);
    }
    size_t size = (size_t)read_varint_up_to(reader, reader_left(reader));
    byte_reader values = reader_over(reader_take(reader, size), size);
    const char *kind = kind_of(game->sim, &owner);
    if (reader->failed || !size || !kind || record_find(fields, &owner)) {
        return false;
    }
    field_record *record = record_find_or_add(fields, &owner);
    while (reader_left(&values)) {
        uint64_t saved = read_varint(&values);
        field_value value = {.size = (size_t)read_varint_up_to(&values, FIELD_MAX_BYTES)};
        value.data = reader_take(&values, value.size);
        if (values.failed || !value.size || saved >= game->saved_index.count) {
            return false;
        }
        uint32_t field = game->saved_index.items[saved];
        const field_def *def = &fields->defs.items[field];
        if (def->scope != owner.scope || strcmp(def->kind, kind) != 0 || !field_value_is_valid(def, value)) {
            return false;
        }
        record_set(fields, record, field, value);
    }
    fields->changes.count = 0;
    return true;
}

static bool finish_fields(world_restore *restore) {
    game_state *game = world_game(restore->sim);
    if (game) {
        ARRAY_FREE(game->saved_index);
    }
    return true;
}

const state_section global_fields_section = {
    .tag = "GLOB",
    .holds = "the world's and players' fields",
    .write = write_global_fields,
    .read_item = read_fields,
};

const state_section placed_fields_section = {
    .tag = "FLDS",
    .holds = "entities' and chunks' fields",
    .write = write_placed_fields,
    .read_item = read_fields,
    .finish = finish_fields,
};
