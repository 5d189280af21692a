// Reads a game's sections of a save. docs/state-format.md gives their layouts.
#include "common/base/utf8.h"
#include "server/sim/game/state.h"

// Retired ones count too, so this allows for 64 patches that each replace every field and keep its values.
enum {
    SAVED_FIELDS_MAX = 64 * FIELDS_MAX
};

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

bool game_read_header(game_state *game, byte_reader *reader) {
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

// The kind whose fields the owner may have, or NULL when there can be no such owner.
static const char *kind_of(const world *sim, const far_owner *owner) {
    if (owner->scope == FAR_SCOPE_ENTITY) {
        return entity_exists(sim, owner->id) ? world_kind_name(sim, entity_kind_number(sim, owner->id))
                                             : NULL;
    }
    return owner->scope == FAR_SCOPE_PLAYER || owner->id == 0 ? "" : NULL;
}

bool game_read_fields(game_state *game, byte_reader *reader) {
    field_store *fields = &game->fields;
    far_owner owner = {.scope = (far_scope)read_varint_up_to(reader, FAR_SCOPE_PLAYER)};
    owner.id = read_varint(reader);
    for (int axis = 0; axis < 3 && owner.scope == FAR_SCOPE_CHUNK; axis++) {
        owner.chunk[axis] = read_signed_varint(reader);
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

bool game_read_timer(game_state *game, byte_reader *reader) {
    game_timer timer = {.due = read_varint(reader)};
    timer.id = read_varint_up_to(reader, game->timers.last_id);
    timer.subject = read_varint(reader);
    timer.tag = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    if (!timer.id || game->timers.heap.count == TIMERS_MAX || timers_cancel(&game->timers, timer.id)) {
        return false;
    }
    timers_add(&game->timers, &timer);
    return true;
}

bool game_read_mark(game_state *game, byte_reader *reader) {
    relevance_mark mark = {.client_id = read_varint(reader)};
    mark.entity = read_varint(reader);
    mark.relevance = (far_relevance)read_varint_up_to(reader, FAR_RELEVANT_NEVER);
    return mark.relevance && entity_exists(game->sim, mark.entity) &&
           (mark.client_id == FAR_EVERYONE || world_find_session(game->sim, mark.client_id)) &&
           marks_set(&game->marks, &mark);
}

void game_restored(game_state *game) {
    ARRAY_FREE(game->saved_index);
    marks_sweep(game);
    if (game->started) {
        active_chunks_follow(game, false);
    }
}
