// Reads the path, the query and the body of a call.
#include "server/admin/call.h"

#include "common/base/utf8.h"

const char *call_query(const admin_call *call, const char *name) {
    for (size_t i = 0; i < call->request->query_count; i++) {
        if (strcmp(call->request->query[i].name, name) == 0) {
            return call->request->query[i].value;
        }
    }
    return NULL;
}

const json *call_body(const admin_call *call) {
    return call->document ? json_root(call->document) : NULL;
}

bool call_refuse_body(const admin_call *call, failure *why) {
    return call->document ? json_explain(why, "body", json_locate(call->document, why->field))
                          : refuse(why, FAILURE_INVALID, NULL, "this route needs a body of JSON");
}

bool call_read_body(const admin_call *call, json_table table, void *target, failure *why) {
    if (call->document) {
        return json_read_fields(call_body(call), table, target, NULL, why) || call_refuse_body(call, why);
    }
    for (size_t i = 0; i < table.count; i++) {
        const char *key = table.fields[i].key;
        if (table.fields[i].required) {
            return refuse(why, FAILURE_INVALID, key, "this route needs a body of JSON with \"%s\"", key);
        }
    }
    return true;
}

bool refuse_parameter(failure *why, const char *name) {
    return refuse(why, why->code, name, "%s: %s", name, why->message);
}

bool call_read_limit(const admin_call *call, size_t *limit, failure *why) {
    const char *text = call_query(call, "limit");
    uint64_t items = PAGE_MAX_ITEMS;
    if (text && !text_to_unsigned(text, 1, PAGE_MAX_ITEMS, &items, why)) {
        return refuse_parameter(why, "limit");
    }
    *limit = (size_t)items;
    return true;
}

bool call_read_id(const admin_call *call, uint64_t *id, failure *why) {
    return text_to_unsigned(call->path_value, 0, UINT64_MAX, id, why) || refuse_parameter(why, "id");
}

bool call_read_text(const admin_call *call, const char *name, char *text, size_t capacity, failure *why) {
    const char *given = call_query(call, name);
    if (!given) {
        return true;
    }
    size_t bytes = strlen(given) + 1;
    if (bytes > capacity || !utf8_is_valid(given, bytes)) {
        return refuse(why, FAILURE_INVALID, name, "%s: expected UTF-8 of at most %zu bytes", name,
                      capacity - 1);
    }
    memcpy(text, given, bytes);
    return true;
}

bool read_chunk_text(const char *text, chunk_coord *chunk, failure *why) {
    text_triple parts;
    bool read = text_to_triple(text, &parts, why);
    FOR_AXES (axis) {
        read =
            read && text_to_signed(parts.axis[axis], -CHUNK_LIMIT, CHUNK_LIMIT - 1, &chunk->along[axis], why);
    }
    return read;
}

bool read_position_text(const char *text, far_position *at, failure *why) {
    text_triple parts;
    bool read = text_to_triple(text, &parts, why);
    FOR_AXES (axis) {
        read = read && text_to_coordinate(parts.axis[axis], 0, axis, at, why);
    }
    return read;
}
