// Finds values in JSON text by path, so that a game needs no parser of its own.
// It reads the text in place, and so allocates nothing during a tick.
#include "common/base/json_scan.h"
#include "common/base/utf8.h"
#include "server/sim/game/state.h"

#include <stdlib.h>

bool json_text_is_valid(const char *text, size_t most_bytes) {
    size_t end = 0;
    return text && utf8_is_valid(text, most_bytes + 1) &&
           json_scan(text, (json_scan_options){JSON_PLAIN, SIZE_MAX}, &end, NULL);
}

// Of a valid value or key.
static size_t value_bytes(const char *at) {
    size_t bytes = 0;
    (void)json_scan(at, (json_scan_options){JSON_PLAIN, SIZE_MAX, .more_may_follow = true}, &bytes, NULL);
    return bytes;
}

// In a valid value. Keys are compared as they are written, and the first that fits wins.
static const char *child_of(const char *at, const char *step, size_t length) {
    const bool object = *at == '{';
    if ((!object && (*at != '[' || !length || strspn(step, "0123456789") < length)) ||
        strchr("]}", *json_skip_blank(at + 1))) {
        return NULL;
    }
    unsigned long long left = object ? 0 : strtoull(step, NULL, 10);
    do {
        const char *item = json_skip_blank(at + 1);
        size_t key_bytes = object ? value_bytes(item) : 0;
        at = object ? json_skip_blank(json_skip_blank(item + key_bytes) + 1) : item;
        if (object ? key_bytes == length + 2 && memcmp(item + 1, step, length) == 0 : left-- == 0) {
            return at;
        }
        at = json_skip_blank(at + value_bytes(at));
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
    const char *at = json_skip_blank(json);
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
    if (!flag && strchr("\"[{n", *at)) {
        return call_fails(game_of(calls), FAR_ERROR_INVALID, "\"%.80s\" is not a number", path);
    }
    double value = flag ? *at == 't' : strtod(at, NULL);
    if (!(value >= -DBL_MAX && value <= DBL_MAX)) {
        return call_fails(game_of(calls), FAR_ERROR_NOT_FINITE, "\"%.80s\" is too large", path);
    }
    *number = value;
    return FAR_OK;
}

far_result call_json_text(const far_world *calls, const char *json, const char *path, const char **text) {
    const char *at = "";
    TRY(find(game_of(calls), json, path, text, &at));
    char *copy = arena_copy(&game_of(calls)->callback_memory, at, value_bytes(at));
    if (!copy) {
        return call_out_of_room(game_of(calls));
    }
    if (*at == '"') {
        json_unescape(at, copy);
    }
    *text = copy;
    return FAR_OK;
}
