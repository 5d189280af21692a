// Reads objects by their tables.
#include "server/json/json_fields.h"

#include "common/base/ensure.h"
#include "server/json/suggest.h"

enum {
    TABLE_MAX_ROWS = 96
};

// A table and its bases as one list, the deepest base first.
typedef struct {
    const json_field *rows[TABLE_MAX_ROWS];
    size_t count;
} row_list;

static void list_rows(json_table table, row_list *list) {
    list->count = 0;
    for (const json_table *part = &table; part; part = part->base) {
        list->count += part->count;
    }
    ENSURE(list->count <= TABLE_MAX_ROWS);
    size_t next = list->count;
    for (const json_table *part = &table; part; part = part->base) {
        for (size_t i = part->count; i-- > 0;) {
            list->rows[--next] = &part->fields[i];
        }
    }
}

// `list->count` when there is none.
static size_t find_row(const row_list *list, const char *key) {
    size_t index = 0;
    while (index < list->count &&
           (list->rows[index]->key[0] != key[0] || strcmp(list->rows[index]->key, key) != 0)) {
        index++;
    }
    return index;
}

static bool refuse_unknown_key(const row_list *list, const char *key, failure *why) {
    suggestion search = {.typed = key};
    for (size_t i = 0; i < list->count; i++) {
        suggestion_offer(&search, list->rows[i]->key);
    }
    return refuse(why, FAILURE_INVALID, key, "unknown key \"%.64s\"; %s", key, suggestion_advice(&search));
}

static bool has_range(const json_field *row) {
    return row->min != 0 || row->max != 0;
}

static bool read_integer(const json *value, const json_field *row, void *member, failure *why) {
    ENSURE(row->size >= 1 && row->size <= 8);
    uint64_t widest = UINT64_MAX >> (64 - 8 * row->size);
    bool ranged = has_range(row);
    uint64_t bits = 0;
    bool read;
    if (row->type == FIELD_UNSIGNED) {
        uint64_t max = ranged && row->max < 0x1p64 ? (uint64_t)row->max : widest;
        read = json_read_unsigned(value, (uint64_t)row->min, max, &bits, why);
    } else if (row->type == FIELD_SIGNED) {
        int64_t most = (int64_t)(widest >> 1);
        int64_t number = 0;
        read = json_read_signed(value, ranged ? (int64_t)row->min : -most - 1,
                                ranged ? (int64_t)row->max : most, &number, why);
        bits = (uint64_t)number;
    } else {
        size_t index = 0;
        read = json_read_choice(value, row->choices, &index, why);
        bits = index;
    }
    if (read) {
        store_native(member, bits, row->size);
    }
    return read;
}

static bool read_real(const json *value, const json_field *row, void *member, failure *why) {
    bool narrow = row->size == sizeof(float);
    float single = 0;
    double number = 0;
    if (!(narrow ? json_read_float(value, &single, why) : json_read_double(value, &number, why))) {
        return false;
    }
    bool within = narrow ? float_within(single, (float)row->min, (float)row->max)
                         : number >= row->min && number <= row->max;
    if (has_range(row) && !within) {
        return refuse(why, FAILURE_INVALID, NULL, "expected a number from %g to %g, not %.48s", row->min,
                      row->max, json_text(value));
    }
    memcpy(member, narrow ? (void *)&single : (void *)&number, row->size);
    return true;
}

static bool read_field(const json *value, const json_field *row, void *member, const void *context,
                       failure *why) {
    switch (row->type) {
    case FIELD_BOOL:
        return json_read_bool(value, member, why);
    case FIELD_UNSIGNED:
    case FIELD_SIGNED:
    case FIELD_CHOICE:
        return read_integer(value, row, member, why);
    case FIELD_FLOAT:
        return read_real(value, row, member, why);
    case FIELD_VEC3:
        return json_read_vec3(value, member, why);
    case FIELD_POSITION:
        return json_read_position(value, context, member, why);
    case FIELD_TEXT:
        return json_read_text(value, member, row->size, why);
    case FIELD_OBJECT:
        return json_read_fields(value, *row->table, member, context, why);
    case FIELD_CUSTOM:
        return row->read(value, member, context, why);
    case FIELD_IGNORED:
        break;
    }
    return true;
}

bool json_read_fields(const json *object, json_table table, void *target, const void *context, failure *why) {
    if (!object || json_type_of(object) != JSON_OBJECT) {
        return json_refuse_type(object, "an object", why);
    }
    row_list list;
    list_rows(table, &list);
    const json *values[TABLE_MAX_ROWS] = {0};
    for (const json *member = json_first(object); member; member = json_next(member)) {
        size_t index = find_row(&list, json_key(member));
        if (index == list.count) {
            return refuse_unknown_key(&list, json_key(member), why);
        }
        values[index] = member;
    }
    for (size_t i = 0; i < list.count; i++) {
        const json_field *row = list.rows[i];
        if (!values[i] && row->required) {
            return refuse(why, FAILURE_INVALID, row->key, "\"%s\" is required", row->key);
        }
        if (values[i] && !read_field(values[i], row, (char *)target + row->offset, context, why)) {
            return json_refuse_in_key(why, row->key);
        }
    }
    return true;
}

uint32_t json_tags_present(const json *object, json_table table) {
    uint32_t tags = 0;
    for (const json_table *part = &table; part; part = part->base) {
        for (size_t i = 0; i < part->count; i++) {
            tags |= json_get(object, part->fields[i].key) ? part->fields[i].tag : 0;
        }
    }
    return tags;
}

void json_put_field(json_writer *out, const json_field *row, const void *source) {
    const void *member = (const char *)source + row->offset;
    switch (row->type) {
    case FIELD_BOOL:
        json_put_bool(out, row->key, *(const bool *)member);
        break;
    case FIELD_UNSIGNED:
        (row->size == 8 ? json_put_id : json_put_unsigned)(out, row->key, load_native(member, row->size));
        break;
    case FIELD_SIGNED: {
        uint64_t sign = (uint64_t)1 << (8 * row->size - 1);
        json_put_signed(out, row->key, (int64_t)((load_native(member, row->size) ^ sign) - sign));
        break;
    }
    case FIELD_FLOAT:
        if (row->size == sizeof(float)) {
            json_put_float(out, row->key, *(const float *)member);
        } else {
            json_put_double(out, row->key, *(const double *)member);
        }
        break;
    case FIELD_VEC3:
        json_put_vec3(out, row->key, *(const far_vec3 *)member);
        break;
    case FIELD_POSITION:
        json_put_position(out, row->key, member);
        break;
    case FIELD_TEXT:
        json_put_text(out, row->key, member);
        break;
    case FIELD_CHOICE:
        json_put_text(out, row->key, row->choices[load_native(member, row->size)]);
        break;
    case FIELD_OBJECT:
    case FIELD_CUSTOM:
    case FIELD_IGNORED:
        break;
    }
}

void json_put_value(json_writer *out, const char *key, const json *value) {
    json_type type = value ? json_type_of(value) : JSON_NULL;
    bool truth = false;
    if (type == JSON_NULL) {
        json_put_null(out, key);
    } else if (type == JSON_BOOL) {
        (void)json_read_bool(value, &truth, NULL);
        json_put_bool(out, key, truth);
    } else if (type == JSON_NUMBER || type == JSON_TEXT) {
        (type == JSON_NUMBER ? json_put_raw : json_put_text)(out, key, json_text(value));
    } else {
        (type == JSON_ARRAY ? json_begin_array : json_begin_object)(out, key);
        for (const json *child = json_first(value); child; child = json_next(child)) {
            json_put_value(out, type == JSON_ARRAY ? NULL : json_key(child), child);
        }
        (type == JSON_ARRAY ? json_end_array : json_end_object)(out);
    }
}
