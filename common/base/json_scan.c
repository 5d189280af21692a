// Checks JSON by recursive descent, and builds its tree on the way.
#include "common/base/json_scan.h"

#include "common/base/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct json json;

typedef struct {
    const char *text, *at;
    bool authored;
    size_t count, max_values;
    json_tree *tree;
    ARRAY(const json *) members; // room to sort an object's
    failure *why;
} scanner;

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

static const char *skip_space(const char *text) {
    while (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t') {
        text++;
    }
    return text;
}

const char *json_skip_blank(const char *text) {
    for (;;) {
        text = skip_space(text);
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

static void pass_blank(scanner *in) {
    in->at = in->authored ? json_skip_blank(in->at) : skip_space(in->at);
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

static const char escape_letters[] = "\"\\/bfnrt";

// Passes a \u escape, or the two of a surrogate pair, and gives the code point. -1 when it is malformed.
static long take_code_point(const char **text) {
    long unit = escaped_unit(*text);
    if (unit < 0) {
        return -1;
    }
    *text += 6;
    long low = (unit & 0xfc00) == 0xd800 ? escaped_unit(*text) : 0;
    if ((low & 0xfc00) != 0xdc00) {
        return unit;
    }
    *text += 6;
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

static bool is_surrogate(long code) {
    return code >= 0xd800 && code <= 0xdfff;
}

void json_unescape(const char *quoted, char *contents) {
    for (const char *from = quoted + 1; *from != '"';) {
        if (*from != '\\') {
            *contents++ = *from++;
        } else if (from[1] != 'u') {
            *contents++ = "\"\\/\b\f\n\r\t"[strchr(escape_letters, from[1]) - escape_letters];
            from += 2;
        } else {
            long code = take_code_point(&from);
            code = code <= 0 || is_surrogate(code) ? 0xfffd : code;
            int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
            *contents++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
            while (more--) {
                *contents++ = (char)(0x80 | (code >> 6 * more & 0x3f));
            }
        }
    }
    *contents = '\0';
}

static bool scan_escape(scanner *in) {
    if (in->at[1] && strchr(escape_letters, in->at[1])) {
        in->at += 2;
        return true;
    }
    const char *end = in->at;
    long code = take_code_point(&end);
    if (code < 0) {
        return refuse(in->why, FAILURE_INVALID, NULL,
                      "this is not a valid escape; write a backslash as \\\\");
    }
    if (in->authored && code == 0) {
        return refuse(in->why, FAILURE_INVALID, NULL, "a string cannot hold \\u0000 (NUL)");
    }
    if (in->authored && is_surrogate(code)) {
        return refuse(in->why, FAILURE_INVALID, NULL, "%.6s is half a surrogate pair", in->at);
    }
    in->at = end;
    return true;
}

static bool scan_string(scanner *in, const char **contents) {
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
    if (in->tree) {
        char *kept = in->tree->strings + (start - in->text);
        json_unescape(start, kept);
        *contents = kept;
    }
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

static bool scan_number(scanner *in, const char **digits) {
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
    if (in->authored && end - in->at > JSON_MAX_NUMBER_BYTES) {
        return refuse(in->why, FAILURE_TOO_LARGE, NULL, "a number may have at most %d characters",
                      JSON_MAX_NUMBER_BYTES);
    }
    if (in->tree) {
        char *kept = in->tree->strings + (in->at - in->text);
        memcpy(kept, in->at, (size_t)(end - in->at));
        kept[end - in->at] = '\0';
        *digits = kept;
    }
    in->at = end;
    return true;
}

static bool take_word(scanner *in, const char *word) {
    size_t bytes = strlen(word);
    bool found = strncmp(in->at, word, bytes) == 0 && word_bytes(in->at + bytes) == 0;
    in->at += found ? bytes : 0;
    return found;
}

static bool scan_scalar(scanner *in, json *value) {
    if (*in->at == '"') {
        value->type = JSON_TEXT;
        return scan_string(in, &value->text);
    }
    if (is_digit(*in->at) || *in->at == '-' || *in->at == '+' || *in->at == '.') {
        value->type = JSON_NUMBER;
        return scan_number(in, &value->text);
    }
    value->truth = take_word(in, "true");
    value->type = value->truth || take_word(in, "false") ? JSON_BOOL : JSON_NULL;
    return value->type == JSON_BOOL || take_word(in, "null") || refuse_unexpected(in, "a JSON value");
}

static int compare_members(const void *a, const void *b) {
    const json *first = *(const json *const *)a;
    const json *second = *(const json *const *)b;
    int order = strcmp(first->key, second->key);
    return order ? order : (first > second) - (first < second);
}

// Refuses the earliest member that repeats a key. It sorts, because an object may have millions.
static bool check_keys_differ(scanner *in, const json *object) {
    ARRAY_RESIZE(in->members, object->children);
    const json *member = object + 1;
    for (size_t i = 0; i < object->children; i++, member += member->to_next) {
        in->members.items[i] = member;
    }
    qsort((void *)in->members.items, object->children, sizeof(const json *), compare_members);
    const json *earliest = NULL;
    for (size_t i = 1; i < object->children; i++) {
        member = in->members.items[i];
        if (strcmp(member->key, in->members.items[i - 1]->key) == 0 && (!earliest || member < earliest)) {
            earliest = member;
        }
    }
    if (!earliest) {
        return true;
    }
    in->at = in->text + earliest->offset;
    return refuse(in->why, FAILURE_INVALID, earliest->key, "duplicate key \"%.64s\"", earliest->key);
}

static bool scan_value(scanner *in, json value, int depth);

static bool scan_member(scanner *in, json member, int depth) {
    const char *key = in->at;
    if (*key != '"') {
        return refuse_unexpected(in, "a key in double quotes, or '}'");
    }
    if (!scan_string(in, &member.key)) {
        return false;
    }
    int key_bytes = (int)(in->at - key) - 2;
    pass_blank(in);
    if (*in->at == ':') {
        in->at++;
        pass_blank(in);
        if (scan_value(in, member, depth)) {
            return true;
        }
    } else {
        (void)refuse_unexpected(in, "':'");
    }
    char written[sizeof in->why->field];
    (void)snprintf(written, sizeof written, "%.*s", key_bytes, key + 1);
    return json_refuse_in_key(in->why, written);
}

// Of the container that was counted last, from its opening bracket to past its closing one.
static bool scan_children(scanner *in, int depth) {
    const size_t parent = in->count - 1;
    const char closer = *in->at++ == '[' ? ']' : '}';
    size_t previous = 0;
    pass_blank(in);
    for (uint32_t index = 0; *in->at != closer || (index > 0 && !in->authored); index++) {
        if (in->tree) {
            in->tree->values.items[parent].children++;
            if (index > 0) {
                in->tree->values.items[previous].to_next = (uint32_t)(in->count - previous);
            }
        }
        previous = in->count;
        json child = {.offset = (uint32_t)(in->at - in->text)};
        if (!(closer == '}' ? scan_member : scan_value)(in, child, depth + 1)) {
            return closer == ']' && json_refuse_in_item(in->why, index);
        }
        pass_blank(in);
        if (*in->at == closer) {
            break;
        }
        if (*in->at != ',') {
            return refuse_unexpected(in, closer == ']' ? "',' or ']'" : "',' or '}'");
        }
        in->at++;
        pass_blank(in);
    }
    in->at++;
    const json *object = in->tree && in->authored && closer == '}' ? &in->tree->values.items[parent] : NULL;
    return !object || object->children < 2 || check_keys_differ(in, object);
}

// `value` has its offset and its key. `depth` counts the containers around it.
static bool scan_value(scanner *in, json value, int depth) {
    if (in->count++ >= in->max_values) {
        return refuse(in->why, FAILURE_TOO_LARGE, NULL, "the limit is %zu values", in->max_values);
    }
    const bool container = *in->at == '[' || *in->at == '{';
    if (in->authored ? depth + container > JSON_MAX_DEPTH : depth > JSON_PLAIN_MAX_DEPTH) {
        return refuse(in->why, FAILURE_TOO_LARGE, NULL, "nested too deeply; the limit is a depth of %d",
                      in->authored ? JSON_MAX_DEPTH : JSON_PLAIN_MAX_DEPTH);
    }
    if (container) {
        value.type = *in->at == '[' ? JSON_ARRAY : JSON_OBJECT;
    } else if (!scan_scalar(in, &value)) {
        return false;
    }
    if (in->tree) {
        ARRAY_PUSH(in->tree->values, value);
    }
    return !container || scan_children(in, depth);
}

bool json_scan(const char *text, json_scan_options options, size_t *end, failure *why) {
    scanner in = {.text = text,
                  .at = text,
                  .authored = options.dialect == JSON_AUTHORED,
                  .max_values = options.max_values,
                  .tree = options.tree,
                  .why = why};
    if (in.tree) {
        in.tree->strings = memory_alloc(strlen(text) + 1);
    }
    pass_blank(&in);
    bool fine = *in.at ? scan_value(&in, (json){.offset = (uint32_t)(in.at - text)}, 0)
                       : refuse(why, FAILURE_INVALID, NULL, "the text is empty; expected JSON, such as {}");
    if (fine && !options.more_may_follow) {
        pass_blank(&in);
        fine = !*in.at || refuse_unexpected(&in, "nothing after the JSON value");
    }
    *end = (size_t)(in.at - text);
    ARRAY_FREE(in.members);
    return fine;
}

void json_tree_free(json_tree *tree) {
    ARRAY_FREE(tree->values);
    memory_free(tree->strings);
    tree->strings = NULL;
}
