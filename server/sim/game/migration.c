// Hands a world over to a changed module. A stored value whose field has a new type or length moves into it
// when nothing is lost by that. The module is offered the others, and they are kept until it deletes them.
#include "server/sim/game/state.h"

// Larger integers do not all fit in a double, so a field that holds one is left to the module.
#define EXACT_INTEGER_MAX 0x1p53

static double widen(far_field_type type, const any_element *value) {
    switch (type) {
    case FAR_INT8:
        return value->i8;
    case FAR_INT16:
        return value->i16;
    case FAR_UINT16:
        return value->u16;
    case FAR_INT32:
        return value->i32;
    case FAR_UINT32:
        return value->u32;
    case FAR_INT64:
        return (double)value->i64;
    case FAR_UINT64:
        return (double)value->u64;
    case FAR_FLOAT:
        return (double)value->f32;
    case FAR_DOUBLE:
        return value->f64;
    default:
        return value->u8;
    }
}

// Appends the number as `type`. False when it would not read back the same.
static bool append_as(const field_def *to, double value, byte_writer *stored) {
    if (!(value > -EXACT_INTEGER_MAX && value < EXACT_INTEGER_MAX)) {
        return false;
    }
    uint64_t bits = to->type == FAR_FLOAT  ? float_bits((float)value)
                    : to->type == FAR_BOOL ? value != 0
                                           : (uint64_t)(int64_t)value;
    if (to->type == FAR_DOUBLE) {
        memcpy(&bits, &value, sizeof bits);
    }
    size_t bytes = field_element_bytes(to->type);
    uint8_t *place = writer_extend(stored, bytes);
    store_little_endian(place, bits, bytes);
    any_element back;
    field_unpack_element(to, (field_value){place, bytes}, 0, &back);
    return widen(to->type, &back) == value;
}

static bool convert(const field_def *from, const field_def *to, field_value value, byte_writer *stored) {
    stored->size = 0;
    if (from->type == to->type) {
        write_bytes(stored, value.data, value.size);
    } else if (from->type > FAR_DOUBLE || to->type > FAR_DOUBLE) {
        return false;
    }
    for (uint32_t i = 0; from->type != to->type && i * field_element_bytes(from->type) < value.size; i++) {
        any_element element;
        field_unpack_element(from, value, i, &element);
        if (!append_as(to, widen(from->type, &element), stored)) {
            return false;
        }
    }
    while (stored->size && stored->data[stored->size - 1] == 0) {
        stored->size--;
    }
    return field_value_is_valid(to, (field_value){stored->data, stored->size});
}

// Calls `visit` with each retired value, in order of owner and then of field.
static void visit_retired(game_state *game, void (*visit)(game_state *, const far_owner *, uint32_t)) {
    field_store *fields = &game->fields;
    owner_array owners = {0};
    for (int scope = 0; scope < SCOPES && fields->defs.count > fields->offsets.count; scope++) {
        world_field_owners(game->sim, (far_scope)scope, &owners);
    }
    for (size_t i = 0; i < owners.count; i++) {
        for (size_t field = fields->offsets.count; field < fields->defs.count; field++) {
            if (fields->defs.items[field].scope == owners.items[i].scope &&
                world_field_value(game->sim, &owners.items[i], (uint32_t)field).size) {
                visit(game, &owners.items[i], (uint32_t)field);
            }
        }
    }
    ARRAY_FREE(owners);
}

static void delete_value(field_store *fields, const far_owner *owner, uint32_t field) {
    field_record *record = record_find(fields, owner);
    if (record) {
        record_set(fields, record, field, (field_value){0});
        record_tidy(fields, record);
    }
}

static void carry_over(game_state *game, const far_owner *owner, uint32_t old) {
    field_store *fields = &game->fields;
    const field_def *from = &fields->defs.items[old];
    field_record *record = record_find(fields, owner);
    for (uint32_t field = 0; field < fields->offsets.count; field++) {
        const field_def *to = &fields->defs.items[field];
        if (field_defs_match(from, to) && !record_value(record, field).size &&
            convert(from, to, record_value(record, old), &fields->packed)) {
            record_set(fields, record, field, (field_value){fields->packed.data, fields->packed.size});
            delete_value(fields, owner, old);
            return;
        }
    }
}

static void offer(game_state *game, const far_owner *owner, uint32_t field) {
    const field_def *def = &game->fields.defs.items[field];
    void *values = memory_alloc(def->count * field_element_bytes(def->type));
    field_unpack(def, world_field_value(game->sim, owner, field), values);
    const far_old_field old = {sizeof old, *owner, def->name, def->type, def->count, values};
    callback_begin(game, "old_field");
    bool done_with = game->table.old_field(&game->calls, &old);
    callback_end(game);
    memory_free(values);
    if (done_with) {
        delete_value(&game->fields, owner, field);
    }
}

void game_migrate(game_state *game) {
    visit_retired(game, carry_over);
    if (game->table.old_field) {
        visit_retired(game, offer);
    }
    TELL(game, migrate, &game->calls, game->ran_build);
}
