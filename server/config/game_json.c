// Numbers of 64 bits, ids and coordinates are strings, as they are everywhere else.
#include "server/config/game_json.h"

#include <inttypes.h>
#include <stdio.h>

static char *take_text(json_writer *out) {
    char *text = memory_copy_text(json_writer_text(out));
    json_writer_free(out);
    return text;
}

char *json_text_for_game(const json *value, failure *why) {
    json_writer out = {0};
    json_put_value(&out, NULL, value);
    if (out.bytes.size > GAME_JSON_MAX_BYTES) {
        (void)refuse(why, FAILURE_TOO_LARGE, NULL, "a game takes at most %d bytes of JSON, not %zu",
                     GAME_JSON_MAX_BYTES, out.bytes.size);
        json_writer_free(&out);
        return NULL;
    }
    return take_text(&out);
}

static bool read_game_settings(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    if (json_type_of(value) != JSON_OBJECT) {
        return json_refuse_type(value, "an object", why);
    }
    char *text = json_text_for_game(value, why);
    *(char **)member = text;
    return text != NULL;
}

static const json_field game_fields[] = {
    {"module", FIELD_TEXT, MEMBER(game_def, module), .required = true, .min = 1,
     .help = "The shared library, relative to this file."},
    {"settings", FIELD_CUSTOM, MEMBER(game_def, settings), .read = read_game_settings,
     .schema = SCHEMA(SCHEMA_MAP), .help = "Any object, for the module to read."},
};

const json_schema game_schema = {SCHEMA_OBJECT, KEYS(game_fields)};
const json_schema fields_schema = {SCHEMA_MAP};

bool json_read_game(const json *value, game_def *def, failure *why) {
    return json_read_fields(value, JSON_TABLE(game_fields), def, NULL, why) &&
           (game_def_is_set(def) || refuse(why, FAILURE_INVALID, "module", "expected a path"));
}

void json_put_game_text(json_writer *out, const char *key, const char *text) {
    size_t first = out->bytes.size;
    json_put_raw(out, key, text);
    for (size_t i = first; i < out->bytes.size; i++) {
        out->bytes.data[i] =
            out->bytes.data[i] == '\n' || out->bytes.data[i] == '\r' ? ' ' : out->bytes.data[i];
    }
}

static void put_element(json_writer *out, const char *key, far_field_type type, const any_element *value) {
    char text[24];
    switch (type) {
    case FAR_BOOL:
        json_put_bool(out, key, value->truth);
        break;
    case FAR_INT8:
    case FAR_INT16:
    case FAR_INT32:
        json_put_signed(out, key, type == FAR_INT8 ? value->i8 : type == FAR_INT16 ? value->i16 : value->i32);
        break;
    case FAR_INT64:
        (void)snprintf(text, sizeof text, "%" PRId64, value->i64);
        json_put_text(out, key, text);
        break;
    case FAR_UINT64:
        json_put_id(out, key, value->u64);
        break;
    case FAR_ID:
        json_put_id_or_null(out, key, value->u64);
        break;
    case FAR_FLOAT:
        json_put_float(out, key, value->f32);
        break;
    case FAR_DOUBLE:
        json_put_double(out, key, value->f64);
        break;
    case FAR_POSITION:
        json_put_position(out, key, &value->at);
        break;
    default:
        json_put_unsigned(out, key,
                          type == FAR_UINT8    ? value->u8
                          : type == FAR_UINT16 ? value->u16
                                               : value->u32);
    }
}

static void put_field(json_writer *out, const char *key, const field_def *def, field_value value) {
    if (def->type == FAR_TEXT || def->type == FAR_BYTES) {
        char *bytes = memory_alloc(def->count);
        field_unpack(def, value, bytes);
        if (def->type == FAR_TEXT) {
            json_put_text(out, key, bytes);
        } else {
            json_put_hex(out, key, (const uint8_t *)bytes, def->count);
        }
        memory_free(bytes);
        return;
    }
    if (def->count > 1) {
        json_begin_array(out, key);
    }
    for (uint32_t i = 0; i < def->count; i++) {
        any_element element = {0};
        field_unpack_element(def, value, i, &element);
        put_element(out, def->count > 1 ? NULL : key, def->type, &element);
    }
    if (def->count > 1) {
        json_end_array(out);
    }
}

char *fields_to_json(const world *sim, const far_owner *owner) {
    size_t count = 0;
    const field_def *defs = world_field_defs(sim, &count);
    entity_status status;
    bool is_entity =
        count && owner->scope == FAR_SCOPE_ENTITY && world_entity_status(sim, owner->id, &status);
    const char *kind = is_entity ? world_kind_name(sim, status.kind) : "";
    json_writer out = {0};
    for (uint32_t i = 0; i < count; i++) {
        const field_def *def = &defs[i];
        if (def->scope != owner->scope || strcmp(def->kind, kind) != 0) {
            continue;
        }
        field_value value = world_field_value(sim, owner, i);
        if (def->retired && value.size == 0) {
            continue;
        }
        if (out.bytes.size == 0) {
            json_begin_object(&out, NULL);
        }
        // A field of the module may have its name by now.
        char retired[2 * FIELD_NAME_BYTES];
        if (def->retired) {
            (void)snprintf(retired, sizeof retired, "%s:%s[%" PRIu32 "]", def->name,
                           field_type_name(def->type), def->count);
        }
        put_field(&out, def->retired ? retired : def->name, def, value);
    }
    if (out.bytes.size == 0) {
        return NULL;
    }
    json_end_object(&out);
    return take_text(&out);
}

void json_put_owner(json_writer *out, const char *key, const far_owner *owner, const char *fields) {
    json_begin_object(out, key);
    json_put_text(out, "scope", field_scope_name(owner->scope));
    if (owner->scope == FAR_SCOPE_CHUNK) {
        json_put_indices(out, "chunk", owner->chunk);
    } else if (owner->scope != FAR_SCOPE_WORLD) {
        json_put_id(out, "id", owner->id);
    }
    json_put_raw(out, "fields", fields ? fields : "{}");
    json_end_object(out);
}

void json_put_field_def(json_writer *out, const char *key, const field_def *def) {
    static const char *const audiences[] = {
        [FIELD_TO_NO_ONE] = "no_one", [FIELD_TO_OWNER] = "owner", [FIELD_TO_EVERYONE] = "everyone"};
    json_begin_object(out, key);
    json_put_text(out, "scope", field_scope_name(def->scope));
    if (def->scope == FAR_SCOPE_ENTITY) {
        json_put_text(out, "kind", def->kind);
    }
    json_put_text(out, "name", def->name);
    json_put_text(out, "type", field_type_name(def->type));
    json_put_unsigned(out, "count", def->count);
    json_put_text(out, "sent_to", audiences[def->visibility]);
    json_put_bool(out, "retired", def->retired);
    json_end_object(out);
}

void json_put_report(json_writer *out, uint64_t tick, const game_output *report) {
    json_begin_object(out, NULL);
    json_put_id(out, "id", report->number);
    json_put_unsigned(out, "tick", tick);
    json_put_text(out, "name", report->name);
    json_put_game_text(out, "data", report->data);
    json_end_object(out);
}
