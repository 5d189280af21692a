// Builds a cJSON tree from scanned text, and finds one's way around it.
// Each node's `valueint` is its offset in the text, and a number's `valuestring` is its own text.
#include "server/json/json.h"

#include "common/base/ensure.h"
#include "server/json/json_scan.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>

struct json_document {
    byte_writer text, numbers;
    cJSON *root;
};

typedef ARRAY(const json *) member_array;

static int compare_members(const void *a, const void *b) {
    const json *first = *(const json *const *)a;
    const json *second = *(const json *const *)b;
    int order = strcmp(first->string, second->string);
    return order ? order : first->valueint - second->valueint;
}

// The earliest member that repeats a key. It sorts, because an object may have millions.
static const json *find_duplicate(const json *object, member_array *members) {
    members->count = 0;
    for (const json *member = object->child; member; member = member->next) {
        ARRAY_PUSH(*members, member);
    }
    if (members->count < 2) {
        return NULL;
    }
    qsort((void *)members->items, members->count, sizeof(const json *), compare_members);
    const json *earliest = NULL;
    for (size_t i = 1; i < members->count; i++) {
        const json *member = members->items[i];
        if (strcmp(member->string, members->items[i - 1]->string) == 0 &&
            (!earliest || member->valueint < earliest->valueint)) {
            earliest = member;
        }
    }
    return earliest;
}

// `parents` lead from the root down to `member`.
static bool refuse_duplicate(const json *member, json *const *parents, size_t depth, failure *why) {
    (void)refuse(why, FAILURE_INVALID, NULL, "duplicate key \"%.64s\"", member->string);
    for (const json *node = member; depth > 0; node = parents[--depth]) {
        size_t index = 0;
        for (const json *item = parents[depth - 1]->child; item != node; item = item->next) {
            index++;
        }
        (void)(node->string ? json_refuse_in_key(why, node->string) : json_refuse_in_item(why, index));
    }
    return false;
}

// Gives each node what the scan kept for it, in the order of the text, and looks for duplicate keys.
static bool annotate(json *root, const json_scan *scan, size_t *fault_offset, failure *why) {
    json *parents[JSON_MAX_DEPTH];
    size_t depth = 0;
    char *number = (char *)scan->numbers.data;
    member_array members = {0};
    const json *duplicate = NULL;
    json *node = root;
    for (size_t i = 0; i < scan->starts.count && !duplicate; i++) {
        ENSURE(node);
        node->valueint = (int)(scan->starts.items[i] & ~SCAN_IS_NUMBER);
        if (scan->starts.items[i] & SCAN_IS_NUMBER) {
            node->type = cJSON_Number | cJSON_IsReference;
            node->valuestring = number;
            number += strlen(number) + 1;
        }
        if (node->child) {
            parents[depth++] = node;
            node = node->child;
            continue;
        }
        while (!node->next && depth > 0 && !duplicate) {
            node = parents[depth - 1];
            duplicate = cJSON_IsObject(node) ? find_duplicate(node, &members) : NULL;
            depth -= !duplicate;
        }
        node = node->next;
    }
    ARRAY_FREE(members);
    if (duplicate) {
        *fault_offset = (size_t)duplicate->valueint;
        return refuse_duplicate(duplicate, parents, depth, why);
    }
    return true;
}

static bool build_tree(json_document *document, size_t max_values, json_place *place, failure *why) {
    const char *text = (const char *)document->text.data;
    json_scan scan;
    size_t fault_offset = 0;
    bool built = json_scan_text(text, max_values, &scan, &fault_offset, why);
    if (built) {
        document->root = cJSON_ParseWithLength((const char *)scan.plain.data, scan.plain.size);
        built = document->root ? annotate(document->root, &scan, &fault_offset, why)
                               : refuse(why, FAILURE_SYSTEM, NULL, "there is not enough memory to read it");
    }
    if (!built && place) {
        *place = json_place_of(text, fault_offset);
    }
    document->numbers = scan.numbers;
    scan.numbers = (byte_writer){0};
    json_scan_free(&scan);
    return built;
}

json_document *json_parse(const void *data, size_t size, json_limits limits, json_place *place,
                          failure *why) {
    ENSURE(limits.bytes < (size_t)1 << 30);
    if (size > limits.bytes) {
        if (place) {
            *place = (json_place){1, 1};
        }
        (void)refuse(why, FAILURE_TOO_LARGE, NULL, "the text is too large; the limit is %zu bytes",
                     limits.bytes);
        return NULL;
    }
    json_document *document = memory_zeroed(1, sizeof *document);
    if (!json_decode(data, size, &document->text, place, why) ||
        !build_tree(document, limits.values, place, why)) {
        json_free(document);
        return NULL;
    }
    return document;
}

void json_free(json_document *document) {
    if (document) {
        cJSON_Delete(document->root);
        writer_free(&document->text);
        writer_free(&document->numbers);
        memory_free(document);
    }
}

const json *json_root(const json_document *document) {
    return document->root;
}

json_type json_type_of(const json *value) {
    switch (value->type & 0xff) {
    case cJSON_False:
    case cJSON_True:
        return JSON_BOOL;
    case cJSON_Number:
        return JSON_NUMBER;
    case cJSON_String:
        return JSON_TEXT;
    case cJSON_Array:
        return JSON_ARRAY;
    case cJSON_Object:
        return JSON_OBJECT;
    default:
        return JSON_NULL;
    }
}

const json *json_get(const json *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const json *json_first(const json *container) {
    return container ? container->child : NULL;
}

size_t json_count(const json *container) {
    return (size_t)cJSON_GetArraySize(container);
}

const json *json_next(const json *child) {
    return child->next;
}

const char *json_key(const json *member) {
    return member->string;
}

const char *json_text(const json *value) {
    return value ? value->valuestring : NULL;
}

bool json_read_bool(const json *value, bool *result, failure *why) {
    if (!cJSON_IsBool(value)) {
        return json_refuse_type(value, "true or false", why);
    }
    *result = cJSON_IsTrue(value);
    return true;
}

// Takes one step of `path`. A key may itself hold dots, so the longest that fits wins.
static const json *child_on_path(const json *parent, const char **path) {
    const char *step = *path + (**path == '.');
    const json *found = NULL;
    if (cJSON_IsArray(parent) && *step == '[') {
        char *end;
        unsigned long index = strtoul(step + 1, &end, 10);
        *path = end + (*end == ']');
        return *end == ']' && index < INT32_MAX ? cJSON_GetArrayItem(parent, (int)index) : NULL;
    }
    for (const json *member = cJSON_IsObject(parent) ? parent->child : NULL; member; member = member->next) {
        size_t length = strlen(member->string);
        if (strncmp(step, member->string, length) == 0 && strchr(".[", step[length]) &&
            step + length > *path) {
            found = member;
            *path = step + length;
        }
    }
    return found;
}

json_place json_locate(const json_document *document, const char *path) {
    const json *node = document->root;
    while (*path) {
        const json *child = child_on_path(node, &path);
        if (!child) {
            break;
        }
        node = child;
    }
    return json_place_of((const char *)document->text.data, (size_t)node->valueint);
}

bool json_explain(failure *why, const char *source, json_place place) {
    if (!why) {
        return false;
    }
    (void)refuse(why, why->code, why->field, "%s:%u:%u: %s%s%s", source, (unsigned)place.line,
                 (unsigned)place.column, why->field, why->field[0] ? ": " : "", why->message);
    // Keys and values are quoted in it, and must not steer a terminal or forge a line of a log.
    for (char *letter = why->message; *letter; letter++) {
        if ((uint8_t)*letter < ' ' || *letter == 0x7f) {
            *letter = '?';
        }
    }
    return false;
}

bool json_refuse_in_key(failure *why, const char *key) {
    if (why) {
        char path[sizeof why->field];
        const char *dot = why->field[0] && why->field[0] != '[' ? "." : "";
        if (snprintf(path, sizeof path, "%s%s%s", key, dot, why->field) >= 0) {
            memcpy(why->field, path, strlen(path) + 1);
        }
    }
    return false;
}

bool json_refuse_in_item(failure *why, size_t index) {
    char step[24];
    (void)snprintf(step, sizeof step, "[%zu]", index);
    return json_refuse_in_key(why, step);
}

bool json_refuse_type(const json *value, const char *wanted, failure *why) {
    static const char *const names[] = {
        [JSON_NULL] = "null",     [JSON_BOOL] = "true or false", [JSON_NUMBER] = "a number",
        [JSON_TEXT] = "a string", [JSON_ARRAY] = "an array",     [JSON_OBJECT] = "an object",
    };
    return refuse(why, FAILURE_INVALID, NULL, "expected %s, not %s", wanted,
                  value ? names[json_type_of(value)] : "nothing");
}
