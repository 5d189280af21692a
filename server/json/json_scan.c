// Checks the grammar of RFC 8259, with comments and trailing commas besides.
#include "server/json/json_scan.h"

#include "common/base/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// An array or object that has begun and not ended.
typedef struct {
    char closer;
    size_t count;    // of the children that have ended
    bool in_child;   // the child after those has begun
    const char *key; // of that child, from its opening quote
    size_t key_bytes;
} open_container;

typedef struct {
    const char *text, *at;
    size_t max_values;
    json_scan *scan;
    open_container open[JSON_MAX_DEPTH];
    size_t depth;
    bool more_may_follow;
    failure *why;
} scanner;

const char *json_skip_blank(const char *text) {
    for (;;) {
        while (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t') {
            text++;
        }
        if (text[0] != '/' || (text[1] != '/' && text[1] != '*')) {
            return text;
        }
        // Not strstr, which a sanitizer makes read to the end of the text on every call.
        const char *end = text + 2;
        bool block = text[1] == '*';
        while (*end && !(block ? end[0] == '*' && end[1] == '/' : *end == '\n' || *end == '\r')) {
            end++;
        }
        if (block && !*end) {
            return text;
        }
        text = block ? end + 2 : end;
    }
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static int word_bytes(const char *text) {
    int bytes = 0;
    while (bytes < 40 && text[bytes] && (isalnum((uint8_t)text[bytes]) || strchr("+-._", text[bytes]))) {
        bytes++;
    }
    return bytes;
}

static const char *hint_for(const char *text) {
    if (*text == '\'' || strncmp(text, "\xe2\x80\x9c", 3) == 0 || strncmp(text, "\xe2\x80\x9d", 3) == 0) {
        return "; JSON takes plain double quotes";
    }
    if (strncmp(text, "\xc2\xa0", 2) == 0) {
        return "; that is a no-break space";
    }
    return *text == '#' ? "; a comment begins with //" : "";
}

static bool refuse_unexpected(const scanner *in, const char *wanted) {
    if (!*in->at) {
        return refuse(in->why, FAILURE_INVALID, NULL, "the text ends too soon; expected %s", wanted);
    }
    if (in->at[0] == '/' && in->at[1] == '*') {
        return refuse(in->why, FAILURE_INVALID, NULL, "this comment is never closed");
    }
    if (iscntrl((uint8_t)*in->at)) {
        return refuse(in->why, FAILURE_INVALID, NULL, "expected %s, not control character 0x%02x", wanted,
                      (unsigned)*in->at);
    }
    int bytes = word_bytes(in->at);
    return refuse(in->why, FAILURE_INVALID, NULL, "expected %s, not '%.*s'%s", wanted,
                  bytes ? bytes : (int)utf8_character_bytes(in->at, 4), in->at, hint_for(in->at));
}

// The unit of a \u escape, or -1.
static long escaped_unit(const char *text) {
    char digits[5] = {0};
    if (text[0] != '\\' || text[1] != 'u') {
        return -1;
    }
    for (int i = 0; i < 4; i++) {
        digits[i] = text[2 + i];
        if (!isxdigit((uint8_t)digits[i])) {
            return -1;
        }
    }
    return strtol(digits, NULL, 16);
}

static bool scan_escape(scanner *in) {
    if (in->at[1] && strchr("\"\\/bfnrt", in->at[1])) {
        in->at += 2;
        return true;
    }
    long unit = escaped_unit(in->at);
    if (unit <= 0) {
        return refuse(in->why, FAILURE_INVALID, NULL, "%s",
                      unit == 0 ? "a string cannot hold \\u0000 (NUL)"
                                : "this is not a valid escape; write a backslash as \\\\");
    }
    bool pair = (unit & 0xfc00) == 0xd800 && (escaped_unit(in->at + 6) & 0xfc00) == 0xdc00;
    if (!pair && (unit & 0xf800) == 0xd800) {
        return refuse(in->why, FAILURE_INVALID, NULL, "%.6s is half a surrogate pair", in->at);
    }
    in->at += pair ? 12 : 6;
    return true;
}

static bool scan_string(scanner *in) {
    const char *start = in->at++;
    while (*in->at != '"') {
        if (*in->at == '\\') {
            if (!scan_escape(in)) {
                return false;
            }
        } else if ((uint8_t)*in->at >= ' ') {
            in->at++;
        } else if (!*in->at || *in->at == '\n' || *in->at == '\r') {
            in->at = start;
            return refuse(in->why, FAILURE_INVALID, NULL, "this string has no closing quote on its line");
        } else {
            return refuse(in->why, FAILURE_INVALID, NULL, "write this control character as \\u%04x",
                          (unsigned)*in->at);
        }
    }
    in->at++;
    write_bytes(&in->scan->plain, start, (size_t)(in->at - start));
    return true;
}

// NULL unless there is at least one.
static const char *past_digits(const char *text) {
    if (!is_digit(*text)) {
        return NULL;
    }
    while (is_digit(*text)) {
        text++;
    }
    return text;
}

static bool scan_number(scanner *in) {
    const char *end = in->at + (*in->at == '-');
    end = *end == '0' ? end + 1 : past_digits(end);
    if (end && *end == '.') {
        end = past_digits(end + 1);
    }
    if (end && (*end == 'e' || *end == 'E')) {
        end = past_digits(end + 1 + (end[1] == '+' || end[1] == '-'));
    }
    if (!end || word_bytes(end) > 0) {
        return refuse_unexpected(in, "a finite number such as 0.5, -2 or 1e3");
    }
    if (end - in->at > JSON_MAX_NUMBER_BYTES) {
        return refuse(in->why, FAILURE_TOO_LARGE, NULL, "a number may have at most %d characters",
                      JSON_MAX_NUMBER_BYTES);
    }
    write_bytes(&in->scan->numbers, in->at, (size_t)(end - in->at));
    write_u8(&in->scan->numbers, 0);
    write_bytes(&in->scan->plain, "null", 4);
    in->scan->starts.items[in->scan->starts.count - 1] |= SCAN_IS_NUMBER;
    in->at = end;
    return true;
}

static bool scan_scalar(scanner *in) {
    static const char *const literals[] = {"true", "false", "null"};
    if (*in->at == '"') {
        return scan_string(in);
    }
    if (is_digit(*in->at) || *in->at == '-' || *in->at == '+' || *in->at == '.') {
        return scan_number(in);
    }
    size_t bytes = (size_t)word_bytes(in->at);
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        if (bytes == strlen(literals[i]) && memcmp(in->at, literals[i], bytes) == 0) {
            write_bytes(&in->scan->plain, in->at, bytes);
            in->at += bytes;
            return true;
        }
    }
    return refuse_unexpected(in, "a JSON value");
}

static bool scan_key(scanner *in, open_container *object) {
    if (*in->at != '"') {
        return refuse_unexpected(in, "a key in double quotes, or '}'");
    }
    object->key = in->at;
    if (!scan_string(in)) {
        return false;
    }
    object->key_bytes = (size_t)(in->at - object->key);
    object->in_child = true;
    in->at = json_skip_blank(in->at);
    if (*in->at != ':') {
        return refuse_unexpected(in, "':'");
    }
    write_u8(&in->scan->plain, ':');
    in->at = json_skip_blank(in->at + 1);
    return true;
}

// A key where one is due, then a whole scalar or the start of a container.
static bool begin_value(scanner *in) {
    if (in->scan->starts.count >= in->max_values) {
        return refuse(in->why, FAILURE_TOO_LARGE, NULL, "the limit is %zu values", in->max_values);
    }
    ARRAY_PUSH(in->scan->starts, (uint32_t)(in->at - in->text));
    if (in->depth > 0) {
        open_container *parent = &in->open[in->depth - 1];
        if (parent->count > 0) {
            write_u8(&in->scan->plain, ',');
        }
        if (parent->closer == '}' && !scan_key(in, parent)) {
            return false;
        }
        parent->in_child = true;
    }
    if (*in->at != '[' && *in->at != '{') {
        return scan_scalar(in);
    }
    if (in->depth == JSON_MAX_DEPTH) {
        return refuse(in->why, FAILURE_TOO_LARGE, NULL, "nested too deeply; the limit is a depth of %d",
                      JSON_MAX_DEPTH);
    }
    in->open[in->depth++] = (open_container){.closer = *in->at == '[' ? ']' : '}'};
    write_u8(&in->scan->plain, (uint8_t)*in->at++);
    return true;
}

// Passes the commas and closing brackets up to the next value, or the end.
static bool pass_punctuation(scanner *in) {
    for (; in->depth > 0; in->at++) {
        in->at = json_skip_blank(in->at);
        open_container *inner = &in->open[in->depth - 1];
        bool after_child = inner->in_child;
        inner->count += after_child;
        inner->in_child = false;
        if (*in->at == inner->closer) {
            write_u8(&in->scan->plain, (uint8_t)inner->closer);
            in->depth--;
        } else if (!after_child) {
            return true;
        } else if (*in->at != ',') {
            return refuse_unexpected(in, inner->closer == ']' ? "',' or ']'" : "',' or '}'");
        }
    }
    if (in->more_may_follow) {
        return true;
    }
    in->at = json_skip_blank(in->at);
    return !*in->at || refuse_unexpected(in, "nothing after the JSON value");
}

static void name_the_path(const scanner *in) {
    for (size_t level = in->depth; level-- > 0;) {
        const open_container *parent = &in->open[level];
        if (parent->in_child && parent->closer == ']') {
            (void)json_refuse_in_item(in->why, parent->count);
        } else if (parent->in_child) {
            char key[sizeof in->why->field];
            (void)snprintf(key, sizeof key, "%.*s", (int)parent->key_bytes - 2, parent->key + 1);
            (void)json_refuse_in_key(in->why, key);
        }
    }
}

static bool scan_value(scanner *in, size_t *offset) {
    in->at = json_skip_blank(in->text);
    bool fine =
        *in->at || refuse(in->why, FAILURE_INVALID, NULL, "the text is empty; expected JSON, such as {}");
    do {
        fine = fine && begin_value(in) && pass_punctuation(in);
    } while (fine && in->depth > 0);
    if (!fine) {
        name_the_path(in);
    }
    *offset = (size_t)(in->at - in->text);
    return fine;
}

bool json_scan_text(const char *text, size_t max_values, json_scan *scan, size_t *fault_offset,
                    failure *why) {
    *scan = (json_scan){0};
    return scan_value(&(scanner){.text = text, .max_values = max_values, .scan = scan, .why = why},
                      fault_offset);
}

bool json_measure_value(const char *text, size_t max_values, size_t *size, failure *why) {
    json_scan scan = {0};
    scanner in = {.text = text, .max_values = max_values, .scan = &scan, .more_may_follow = true, .why = why};
    bool fine = scan_value(&in, size);
    json_scan_free(&scan);
    return fine;
}

void json_scan_free(json_scan *scan) {
    writer_free(&scan->plain);
    writer_free(&scan->numbers);
    ARRAY_FREE(scan->starts);
}
