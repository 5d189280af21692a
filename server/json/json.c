// Turns a file as people save it into a document, and finds one's way around that.
#include "server/json/json.h"

#include "common/base/ensure.h"
#include "common/base/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

struct json_document {
    byte_writer text;
    json_tree tree;
};

json_place json_place_of(const char *text, size_t offset) {
    json_place place = {1, 1};
    for (size_t at = 0; at < offset; at++) {
        if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) {
            place = (json_place){place.line + 1, 1};
        } else if (((uint8_t)text[at] & 0xc0) != 0x80) {
            place.column++;
        }
    }
    return place;
}

static bool starts_with(const uint8_t *data, size_t size, const char *prefix, size_t prefix_size) {
    return size >= prefix_size && memcmp(data, prefix, prefix_size) == 0;
}

// `text` gets all that comes before a fault.
static bool convert_utf16(const uint8_t *data, size_t size, byte_writer *text, failure *why) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return refuse(why, FAILURE_SYSTEM, NULL,
                      "the text is UTF-16, which iconv here cannot read (%s); save it as UTF-8",
                      strerror(errno));
    }
    size_t room = size / 2 * 3;
    char *from = (char *)data;
    char *to = (char *)writer_extend(text, room);
    bool whole = iconv(converter, &from, &size, &to, &room) != (size_t)-1;
    (void)iconv_close(converter);
    text->size -= room;
    return whole || refuse(why, FAILURE_INVALID, NULL, "the text begins as UTF-16, but has %s",
                           size == 1 ? "an odd number of bytes" : "half a surrogate pair");
}

// Cuts `text` off at its first fault.
static bool check_utf8(byte_writer *text, failure *why) {
    for (size_t at = 0; at < text->size;) {
        uint8_t lead = text->data[at];
        size_t bytes =
            lead < 0x80 ? lead != 0 : utf8_character_bytes((char *)text->data + at, text->size - at);
        if (bytes == 0) {
            text->size = at;
            return lead ? refuse(why, FAILURE_INVALID, NULL,
                                 "byte 0x%02x is not valid UTF-8; save the text as UTF-8", lead)
                        : refuse(why, FAILURE_INVALID, NULL,
                                 "the text holds a NUL byte, as UTF-32 does, and UTF-16 without a "
                                 "byte-order mark; save it as UTF-8");
        }
        at += bytes;
    }
    return true;
}

bool json_decode(const void *data, size_t size, byte_writer *text, json_place *place, failure *why) {
    *text = (byte_writer){0};
    bool decoded = true;
    if (starts_with(data, size, "\xff\xfe", 2) || starts_with(data, size, "\xfe\xff", 2)) {
        decoded = convert_utf16(data, size, text, why);
    } else if (size > 0) {
        write_bytes(text, data, size);
    }
    // A tool that took the mark for text saves a second one before it.
    size_t marks = 0;
    while (marks < text->size && starts_with(text->data + marks, text->size - marks, "\xef\xbb\xbf", 3)) {
        marks += 3;
    }
    if (marks > 0) {
        text->size -= marks;
        memmove(text->data, text->data + marks, text->size);
    }
    decoded = check_utf8(text, why) && decoded;
    write_u8(text, 0);
    text->size--;
    if (!decoded && place) {
        *place = json_place_of((const char *)text->data, text->size);
    }
    return decoded;
}

static bool build_tree(json_document *document, size_t max_values, json_place *place, failure *why) {
    const char *text = (const char *)document->text.data;
    size_t end = 0;
    bool built =
        json_scan(text, (json_scan_options){JSON_AUTHORED, max_values, .tree = &document->tree}, &end, why);
    if (!built && place) {
        *place = json_place_of(text, end);
    }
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
        json_tree_free(&document->tree);
        writer_free(&document->text);
        memory_free(document);
    }
}

const json *json_root(const json_document *document) {
    return document->tree.values.items;
}

json_type json_type_of(const json *value) {
    return (json_type)value->type;
}

const json *json_get(const json *object, const char *key) {
    const json *member = object && object->type == JSON_OBJECT ? json_first(object) : NULL;
    while (member && strcmp(member->key, key) != 0) {
        member = json_next(member);
    }
    return member;
}

const json *json_first(const json *container) {
    return json_count(container) > 0 ? container + 1 : NULL;
}

size_t json_count(const json *container) {
    return container ? container->children : 0;
}

const json *json_next(const json *child) {
    return child->to_next ? child + child->to_next : NULL;
}

const char *json_key(const json *member) {
    return member->key;
}

const char *json_text(const json *value) {
    return value ? value->text : NULL;
}

bool json_read_bool(const json *value, bool *result, failure *why) {
    if (!value || value->type != JSON_BOOL) {
        return json_refuse_type(value, "true or false", why);
    }
    *result = value->truth;
    return true;
}

// Takes one step of `path`. A key may itself hold dots, so the longest that fits wins.
static const json *child_on_path(const json *parent, const char **path) {
    const char *step = *path + (**path == '.');
    const json *found = NULL;
    if (parent->type == JSON_ARRAY && *step == '[') {
        char *end;
        found = json_first(parent);
        for (unsigned long index = strtoul(step + 1, &end, 10); found && index > 0; index--) {
            found = json_next(found);
        }
        *path = end + (*end == ']');
        return *end == ']' ? found : NULL;
    }
    for (const json *member = json_first(parent); member && member->key; member = json_next(member)) {
        size_t length = strlen(member->key);
        if (strncmp(step, member->key, length) == 0 && strchr(".[", step[length]) && step + length > *path) {
            found = member;
            *path = step + length;
        }
    }
    return found;
}

json_place json_locate(const json_document *document, const char *path) {
    const json *node = json_root(document);
    while (*path) {
        const json *child = child_on_path(node, &path);
        if (!child) {
            break;
        }
        node = child;
    }
    return json_place_of((const char *)document->text.data, node->offset);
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

bool json_refuse_type(const json *value, const char *wanted, failure *why) {
    static const char *const names[] = {
        [JSON_NULL] = "null",     [JSON_BOOL] = "true or false", [JSON_NUMBER] = "a number",
        [JSON_TEXT] = "a string", [JSON_ARRAY] = "an array",     [JSON_OBJECT] = "an object",
    };
    return refuse(why, FAILURE_INVALID, NULL, "expected %s, not %s", wanted,
                  value ? names[json_type_of(value)] : "nothing");
}
