// Checks JSON text and finds values in it by path, so that a game needs no parser of its own.
// It reads the text in place: a parsed tree would lose the digits of 64-bit numbers.
#include "common/base/utf8.h"
#include "server/sim/game/state.h"

#include <stdlib.h>

enum {
    JSON_DEPTH_MAX = 64
};

#define DIGITS "0123456789"

static const char *past_space(const char *at) {
    return at + strspn(at, " \t\r\n");
}

// These return where the thing ends, or NULL when it is malformed.
static const char *past_string(const char *at) {
    if (*at != '"') {
        return NULL;
    }
    for (at++; *at != '"'; at++) {
        if ((unsigned char)*at < ' ') {
            return NULL;
        }
        if (*at == '\\') {
            at++;
            if (*at == 'u' ? strspn(at + 1, DIGITS "abcdefABCDEF") < 4 : !*at || !strchr("\"\\/bfnrt", *at)) {
                return NULL;
            }
        }
    }
    return at + 1;
}

static const char *past_digits(const char *at) {
    size_t digits = strspn(at, DIGITS);
    return digits ? at + digits : NULL;
}

static const char *past_number(const char *at) {
    at += *at == '-';
    at = *at == '0' ? at + 1 : past_digits(at);
    if (at && *at == '.') {
        at = past_digits(at + 1);
    }
    if (at && (*at == 'e' || *at == 'E')) {
        at = past_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    }
    return at;
}

// From a member's key to its value.
static const char *past_key(const char *at) {
    at = past_string(at);
    at = at ? past_space(at) : NULL;
    return at && *at == ':' ? past_space(at + 1) : NULL;
}

static const char *past_value(const char *at, int depth) {
    static const char *const words[] = {"true", "false", "null"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strncmp(at, words[i], strlen(words[i])) == 0) {
            return at + strlen(words[i]);
        }
    }
    if (*at != '{' && *at != '[') {
        return *at == '"' ? past_string(at) : past_number(at);
    }
    const char close = *at == '{' ? '}' : ']';
    if (*past_space(at + 1) == close) {
        return past_space(at + 1) + 1;
    }
    do {
        at = close == '}' ? past_key(past_space(at + 1)) : past_space(at + 1);
        at = at && depth < JSON_DEPTH_MAX ? past_value(at, depth + 1) : NULL;
        at = at ? past_space(at) : NULL;
    } while (at && *at == ',');
    return at && *at == close ? at + 1 : NULL;
}

bool json_text_is_valid(const char *json, size_t most_bytes) {
    const char *end = json && utf8_is_valid(json, most_bytes + 1) ? past_value(past_space(json), 0) : NULL;
    return end && !*past_space(end);
}

// In a valid object or array. Keys are compared as they are written.
static const char *child_of(const char *at, const char *step, size_t length) {
    const bool object = *at == '{';
    if ((!object && (*at != '[' || !length || strspn(step, DIGITS) < length)) ||
        strchr("]}", *past_space(at + 1))) {
        return NULL;
    }
    unsigned long long left = object ? 0 : strtoull(step, NULL, 10);
    do {
        const char *item = past_space(at + 1);
        at = object ? past_key(item) : item;
        if (object ? past_string(item) - item == (ptrdiff_t)length + 2 && memcmp(item + 1, step, length) == 0
                   : left-- == 0) {
            return at;
        }
        at = past_space(past_value(at, 0));
    } while (*at == ',');
    return NULL;
}

static far_result find(game_state *game, const char *json, const char *path, const void *result,
                       const char **found) {
    TRY(need_argument(game, path, false, "path"));
    TRY(need_argument(game, result, false, "the result"));
    if (!json_text_is_valid(json, GAME_JSON_MAX_BYTES)) {
        return call_fails(game, FAR_ERROR_INVALID, "the text is not JSON of at most %d bytes",
                          GAME_JSON_MAX_BYTES);
    }
    const char *at = past_space(json);
    for (const char *step = path; at && *step;) {
        size_t length = strcspn(step, ".");
        at = child_of(at, step, length);
        step += length + (step[length] == '.');
    }
    if (!at) {
        return call_fails(game, FAR_ERROR_NOT_FOUND, "there is nothing at \"%.80s\"", path);
    }
    *found = at;
    return FAR_OK;
}

far_result call_json_number(const far_world *calls, const char *json, const char *path, double *number) {
    const char *at = "";
    TRY(find(game_of(calls), json, path, number, &at));
    bool flag = *at == 't' || *at == 'f';
    if (!flag && !past_number(at)) {
        return call_fails(game_of(calls), FAR_ERROR_INVALID, "\"%.80s\" is not a number", path);
    }
    double value = flag ? *at == 't' : strtod(at, NULL);
    if (!(value >= -DBL_MAX && value <= DBL_MAX)) {
        return call_fails(game_of(calls), FAR_ERROR_NOT_FINITE, "\"%.80s\" is too large", path);
    }
    *number = value;
    return FAR_OK;
}

static uint32_t code_unit(const char *escape) {
    const char digits[] = {escape[2], escape[3], escape[4], escape[5], 0};
    return (uint32_t)strtoul(digits, NULL, 16);
}

// Reads \u escapes and writes one character. A zero or half a pair becomes U+FFFD.
static void unescape_character(const char **from, char **to) {
    uint32_t code = code_unit(*from);
    *from += 6;
    if (code >> 10 == 0x36 && strncmp(*from, "\\u", 2) == 0 && code_unit(*from) >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (code_unit(*from) & 0x3ff));
        *from += 6;
    }
    code = code == 0 || code >> 11 == 0x1b ? 0xfffd : code;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *(*to)++ = (char)(more ? 0xff80u >> more | code >> 6 * more : code);
    while (more--) {
        *(*to)++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
}

static void unescape(const char *from, char *to) {
    static const char letters[] = "\"\\/bfnrt";
    while (*from != '"') {
        if (*from != '\\') {
            *to++ = *from++;
        } else if (from[1] == 'u') {
            unescape_character(&from, &to);
        } else {
            *to++ = "\"\\/\b\f\n\r\t"[strchr(letters, from[1]) - letters];
            from += 2;
        }
    }
    *to = 0;
}

far_result call_json_text(const far_world *calls, const char *json, const char *path, const char **text) {
    const char *at = "";
    TRY(find(game_of(calls), json, path, text, &at));
    char *copy = arena_copy(&game_of(calls)->callback_memory, at, (size_t)(past_value(at, 0) - at));
    if (!copy) {
        return call_out_of_room(game_of(calls));
    }
    if (*at == '"') {
        unescape(at + 1, copy);
    }
    *text = copy;
    return FAR_OK;
}
