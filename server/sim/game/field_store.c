// Keeps the values of fields by owner, with a digest that follows each change.
#include "server/sim/game/state.h"

#include <stdlib.h>
#include <xxhash.h>

// Counted for each owner, on top of its values, against FIELD_STORE_MAX_BYTES.
enum {
    RECORD_OVERHEAD_BYTES = 128
};

int compare_owners(const void *first, const void *second) {
    const far_owner *a = first;
    const far_owner *b = second;
    if (a->scope != b->scope) {
        return a->scope < b->scope ? -1 : 1;
    }
    int order = cells_compare(a->chunk, b->chunk);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

typedef struct {
    int64_t cell[3];
} owner_key;

static owner_key key_of(const far_owner *owner) {
    return (owner_key){{owner->chunk[0] ^ (int64_t)owner->id, owner->chunk[1], owner->chunk[2]}};
}

field_record *record_find(const field_store *fields, const far_owner *owner) {
    const owner_key key = key_of(owner);
    uint32_t place = cell_map_find(&fields->index[owner->scope], key.cell);
    return place ? &fields->records.items[place - 1] : NULL;
}

field_record *record_find_or_add(field_store *fields, const far_owner *owner) {
    const owner_key key = key_of(owner);
    uint32_t place = cell_map_find(&fields->index[owner->scope], key.cell);
    if (place) {
        return &fields->records.items[place - 1];
    }
    ARRAY_PUSH(fields->records, (field_record){.owner = *owner});
    cell_map_insert(&fields->index[owner->scope], key.cell, (uint32_t)fields->records.count);
    fields->bytes += RECORD_OVERHEAD_BYTES;
    return &fields->records.items[fields->records.count - 1];
}

void record_tidy(field_store *fields, field_record *record) {
    if (record->size || record->loan) {
        return;
    }
    owner_key key = key_of(&record->owner);
    uint32_t place = cell_map_remove(&fields->index[record->owner.scope], key.cell);
    memory_free(record->values);
    fields->bytes -= RECORD_OVERHEAD_BYTES;
    *record = fields->records.items[--fields->records.count];
    if (place <= fields->records.count) {
        key = key_of(&record->owner);
        (void)cell_map_remove(&fields->index[record->owner.scope], key.cell);
        cell_map_insert(&fields->index[record->owner.scope], key.cell, place);
    }
}

bool record_next(const field_record *record, size_t *cursor, uint32_t *field, field_value *value) {
    if (!record || *cursor >= record->size) {
        *field = UINT32_MAX;
        *value = (field_value){0};
        return false;
    }
    byte_reader reader = {.data = record->values, .size = record->size, .offset = *cursor};
    *field = (uint32_t)read_varint(&reader);
    value->size = (size_t)read_varint(&reader);
    value->data = reader_take(&reader, value->size);
    *cursor = reader.offset;
    return true;
}

field_value record_value(const field_record *record, uint32_t field) {
    uint32_t found;
    field_value value;
    for (size_t cursor = 0; record_next(record, &cursor, &found, &value);) {
        if (found == field) {
            return value;
        }
    }
    return (field_value){0};
}

void values_append(byte_writer *values, uint32_t field, field_value value) {
    if (value.size) {
        write_varint(values, field);
        write_varint(values, value.size);
        write_bytes(values, value.data, value.size);
    }
}

// By name, and nothing for zero, so that adding a field or reordering them leaves the hash alone.
static uint64_t digest_of(const far_owner *owner, const field_def *def, field_value value) {
    uint64_t seed = mix_in(XXH3_64bits(def->name, strlen(def->name)), owner->scope);
    const owner_key key = key_of(owner);
    FOR_AXES (axis) {
        seed = mix_in(seed, (uint64_t)key.cell[axis]);
    }
    return value.size ? mix_in(seed, XXH3_64bits(value.data, value.size)) : 0;
}

static void note_change(field_store *fields, const far_owner *owner, uint32_t field, field_value was,
                        field_value now) {
    if (was.size != now.size || (was.size && memcmp(was.data, now.data, was.size) != 0)) {
        const field_def *def = &fields->defs.items[field];
        fields->digest += digest_of(owner, def, now) - digest_of(owner, def, was);
        ARRAY_PUSH(fields->changes, (field_change){*owner, field});
    }
}

void record_replace(field_store *fields, field_record *record) {
    const field_record fresh = {.values = fields->building.data, .size = (uint32_t)fields->building.size};
    fields->building.size = 0;
    if (fresh.size == record->size &&
        (!fresh.size || memcmp(fresh.values, record->values, fresh.size) == 0)) {
        return;
    }
    const field_record *sides[2] = {record, &fresh};
    size_t cursors[2] = {0, 0};
    uint32_t at[2];
    field_value values[2];
    for (int side = 0; side < 2; side++) {
        (void)record_next(sides[side], &cursors[side], &at[side], &values[side]);
    }
    while (at[0] != UINT32_MAX || at[1] != UINT32_MAX) {
        uint32_t field = at[0] < at[1] ? at[0] : at[1];
        field_value pair[2] = {{0}, {0}};
        for (int side = 0; side < 2; side++) {
            if (at[side] == field) {
                pair[side] = values[side];
                (void)record_next(sides[side], &cursors[side], &at[side], &values[side]);
            }
        }
        note_change(fields, &record->owner, field, pair[0], pair[1]);
    }
    fields->bytes += (uint64_t)fresh.size - record->size;
    if (fresh.size > record->size) {
        record->values = memory_resize(record->values, fresh.size);
    }
    record->size = fresh.size;
    if (fresh.size) {
        memcpy(record->values, fresh.values, fresh.size);
    }
}

void record_set(field_store *fields, field_record *record, uint32_t field, field_value value) {
    uint32_t kept;
    field_value other;
    for (size_t cursor = 0; record_next(record, &cursor, &kept, &other);) {
        if (kept >= field) {
            values_append(&fields->building, field, value);
            value.size = 0;
        }
        if (kept != field) {
            values_append(&fields->building, kept, other);
        }
    }
    values_append(&fields->building, field, value);
    record_replace(fields, record);
}

bool field_defs_match(const field_def *a, const field_def *b) {
    return a->scope == b->scope && strcmp(a->name, b->name) == 0 && strcmp(a->kind, b->kind) == 0;
}

void field_store_free(field_store *fields) {
    for (size_t i = 0; i < fields->records.count; i++) {
        memory_free(fields->records.items[i].values);
    }
    for (int scope = 0; scope < SCOPES; scope++) {
        cell_map_free(&fields->index[scope]);
    }
    void *blocks[] = {fields->defs.items,           fields->offsets.items, fields->layouts.items,
                      fields->layout_of_kind.items, fields->records.items, fields->loans.items,
                      fields->changes.items,        fields->packed.data,   fields->building.data};
    memory_free_all(blocks, COUNT_OF(blocks));
}

const field_def *world_field_defs(const world *sim, size_t *count) {
    const game_state *game = world_game(sim);
    *count = game ? game->fields.defs.count : 0;
    return game ? game->fields.defs.items : NULL;
}

field_value world_field_value(const world *sim, const far_owner *owner, uint32_t field) {
    const game_state *game = world_game(sim);
    return record_value(game ? record_find(&game->fields, owner) : NULL, field);
}

bool world_next_field(const world *sim, const far_owner *owner, size_t *cursor, uint32_t *field,
                      field_value *value) {
    const game_state *game = world_game(sim);
    return record_next(game ? record_find(&game->fields, owner) : NULL, cursor, field, value);
}

// Walks backwards, because a removal moves the last record into its place.
bool world_scan_field_owners(const world *sim, far_scope scope, size_t *place, size_t count,
                             owner_array *owners) {
    const game_state *game = world_game(sim);
    size_t records = game ? game->fields.records.count : 0;
    for (*place = *place < records ? *place : records; *place > 0 && count > 0; count--) {
        const field_record *record = &game->fields.records.items[--*place];
        if (record->owner.scope == scope && record->size) {
            ARRAY_PUSH(*owners, record->owner);
        }
    }
    return *place > 0;
}

void world_field_owners(const world *sim, far_scope scope, owner_array *owners) {
    size_t first = owners->count;
    size_t place = SIZE_MAX;
    (void)world_scan_field_owners(sim, scope, &place, SIZE_MAX, owners);
    if (owners->count > first) {
        qsort(owners->items + first, owners->count - first, sizeof *owners->items, compare_owners);
    }
}

const field_change *world_field_changes(const world *sim, size_t *count) {
    const game_state *game = world_game(sim);
    *count = game ? game->fields.changes.count : 0;
    return game ? game->fields.changes.items : NULL;
}
