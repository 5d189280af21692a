// Lends a module its fields as its own structs, and stores what it left in them when the step ends.
// So the cost follows the owners that a tick touches, and padding or a stray pointer never becomes state.
#include "server/sim/game/state.h"

#include <stdlib.h>

// 1 + the index of the layout, or 0.
static uint32_t search_layouts(const field_store *fields, far_scope scope, const char *kind) {
    for (uint32_t i = 0; i < fields->layouts.count; i++) {
        const field_def *def = &fields->defs.items[fields->layouts.items[i].first];
        if (def->scope == scope && strcmp(def->kind, kind) == 0) {
            return i + 1;
        }
    }
    return 0;
}

static uint32_t layout_of_kind(game_state *game, uint16_t kind) {
    u32_array *known = &game->fields.layout_of_kind;
    while (known->count <= kind) {
        const char *name = world_kind_name(game->sim, (uint16_t)known->count);
        ARRAY_PUSH(*known, search_layouts(&game->fields, FAR_SCOPE_ENTITY, name));
    }
    return known->items[kind];
}

static const record_layout *layout_for(game_state *game, const far_owner *owner, size_t bytes) {
    const char *name = field_scope_name(owner->scope);
    uint32_t found = 0;
    if (owner->scope == FAR_SCOPE_ENTITY) {
        uint16_t kind = entity_kind_number(game->sim, owner->id);
        name = world_kind_name(game->sim, kind);
        found = layout_of_kind(game, kind);
    } else {
        found = search_layouts(&game->fields, owner->scope, "");
    }
    const record_layout *layout = found ? &game->fields.layouts.items[found - 1] : NULL;
    if (!layout) {
        (void)call_fails(game, FAR_ERROR_INVALID, "the game declares no fields for \"%s\"", name);
    } else if (layout->bytes != bytes) {
        (void)call_fails(game, FAR_ERROR_INVALID, "the fields of \"%s\" take %u bytes, not %zu", name,
                         (unsigned)layout->bytes, bytes);
        return NULL;
    }
    return layout;
}

static void *show_loan(const game_state *game, const record_layout *layout, uint8_t *memory, bool first) {
    if (game->observer.lent) {
        game->observer.lent(game->observer.context, (uint32_t)(layout - game->fields.layouts.items), memory,
                            first);
    }
    return memory;
}

void *fields_lend(game_state *game, const far_owner *owner, size_t bytes) {
    field_store *fields = &game->fields;
    const record_layout *layout = layout_for(game, owner, bytes);
    field_record *record = record_find(fields, owner);
    if (!layout || (record && record->loan)) {
        return layout ? show_loan(game, layout, fields->loans.items[record->loan - 1].memory, false) : NULL;
    }
    uint8_t *memory =
        record || fields->bytes < FIELD_STORE_MAX_BYTES ? arena_take(&game->step_memory, bytes) : NULL;
    if (!memory) {
        (void)call_fails(game, FAR_ERROR_LIMIT, "fields may take %d MiB in all, and a tick may touch %d MiB",
                         FIELD_STORE_MAX_BYTES >> 20, ARENA_MAX_BYTES >> 20);
        return NULL;
    }
    uint32_t field;
    field_value value;
    for (size_t cursor = 0; record_next(record, &cursor, &field, &value);) {
        if (field - layout->first < layout->count) {
            field_unpack(&fields->defs.items[field], value, memory + fields->offsets.items[field]);
        }
    }
    ARRAY_PUSH(fields->loans, (field_loan){*owner, *layout, memory});
    record_find_or_add(fields, owner)->loan = (uint32_t)fields->loans.count;
    return show_loan(game, layout, memory, true);
}

// Leaves the loan's values in `building`.
static void pack_loan(game_state *game, const field_loan *loan, const field_record *record, bool warn) {
    field_store *fields = &game->fields;
    for (uint32_t field = loan->layout.first; field < loan->layout.first + loan->layout.count; field++) {
        const field_def *def = &fields->defs.items[field];
        fields->packed.size = 0;
        if (!field_pack(def, loan->memory + fields->offsets.items[field], &fields->packed) && warn) {
            game_log(game, FAR_LOG_WARNING, "the field \"%s\" of \"%s\" %s", def->name,
                     def->kind[0] ? def->kind : field_scope_name(def->scope),
                     def->type == FAR_TEXT ? "was not terminated UTF-8, and has been cut short"
                                           : "was not finite or not valid, and is now zero");
        }
        values_append(&fields->building, field, (field_value){fields->packed.data, fields->packed.size});
    }
    uint32_t field;
    field_value value;
    for (size_t cursor = 0;
         fields->defs.count > fields->offsets.count && record_next(record, &cursor, &field, &value);) {
        if (field >= fields->offsets.count) {
            values_append(&fields->building, field, value);
        }
    }
}

void fields_take_back(game_state *game) {
    field_store *fields = &game->fields;
    for (size_t i = 0; i < fields->loans.count; i++) {
        const field_loan *loan = &fields->loans.items[i];
        if (loan->memory) {
            field_record *record = record_find(fields, &loan->owner);
            pack_loan(game, loan, record, true);
            record_replace(fields, record);
            record->loan = 0;
            record_tidy(fields, record);
        }
    }
    fields->loans.count = 0;
}

void fields_list_owners(game_state *game, far_scope scope, owner_array *owners) {
    field_store *fields = &game->fields;
    for (size_t i = 0; i < fields->records.count; i++) {
        const field_record *record = &fields->records.items[i];
        if (record->owner.scope != scope) {
            continue;
        }
        if (record->loan) {
            pack_loan(game, &fields->loans.items[record->loan - 1], record, false);
        }
        if (record->loan ? fields->building.size : record->size) {
            ARRAY_PUSH(*owners, record->owner);
        }
        fields->building.size = 0;
    }
    if (owners->count) {
        qsort(owners->items, owners->count, sizeof *owners->items, compare_owners);
    }
}

void game_forget_entity(game_state *game, far_id id, bool removed) {
    field_store *fields = &game->fields;
    game->marks.some_are_stale = game->marks.some_are_stale || removed;
    field_record *record = record_find(fields, &(far_owner){FAR_SCOPE_ENTITY, id});
    if (!record) {
        return;
    }
    if (record->loan) {
        fields->loans.items[record->loan - 1].memory = NULL;
        record->loan = 0;
    }
    size_t changes = fields->changes.count;
    record_replace(fields, record);
    record_tidy(fields, record);
    fields->changes.count = removed ? changes : fields->changes.count;
}
