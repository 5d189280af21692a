// Follows paths into JSON answers.
#include "tests/support/answer.h"

#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

static void release_tree(void *root) {
    cJSON_Delete(root);
}

const cJSON *answer_parse(const char *text) {
    cJSON *root = cJSON_ParseWithOpts(text, NULL, true);
    if (!root) {
        fail_msg("not JSON: %s", text);
    }
    return scratch_keep(root, release_tree);
}

const cJSON *answer_find(const cJSON *root, const char *path) {
    const cJSON *value = root;
    while (value && *(path += strspn(path, ".]"))) {
        size_t length = 1 + strcspn(path + 1, ".[]");
        value = *path == '['
                    ? cJSON_GetArrayItem(value, (int)strtol(path + 1, NULL, 10))
                    : cJSON_GetObjectItemCaseSensitive(value, scratch_text("%.*s", (int)length, path));
        path += length;
    }
    return value;
}

static const cJSON *require(const cJSON *root, const char *path, cJSON_bool (*is)(const cJSON *),
                            const char *type) {
    const cJSON *value = answer_find(root, path);
    if (!is(value)) {
        char *whole = scratch_keep(cJSON_PrintUnformatted(root), free);
        fail_msg("\"%s\" is not %s in %.2000s", path, type, whole ? whole : "an answer that is not JSON");
    }
    return value;
}

double answer_number(const cJSON *root, const char *path) {
    return cJSON_GetNumberValue(require(root, path, cJSON_IsNumber, "a number"));
}

const char *answer_text(const cJSON *root, const char *path) {
    return cJSON_GetStringValue(require(root, path, cJSON_IsString, "a string"));
}

bool answer_bool(const cJSON *root, const char *path) {
    return cJSON_IsTrue(require(root, path, cJSON_IsBool, "true or false"));
}

size_t answer_count(const cJSON *root, const char *path) {
    return (size_t)cJSON_GetArraySize(require(root, path, cJSON_IsArray, "an array"));
}

bool answer_holds(const cJSON *found, const cJSON *wanted) {
    if (!cJSON_IsObject(wanted) && !cJSON_IsArray(wanted)) {
        return cJSON_Compare(found, wanted, true);
    }
    bool is_array = cJSON_IsArray(wanted);
    bool all = is_array ? cJSON_IsArray(found) && cJSON_GetArraySize(found) == cJSON_GetArraySize(wanted)
                        : cJSON_IsObject(found);
    const cJSON *item = all ? found->child : NULL;
    for (const cJSON *member = wanted->child; all && member; member = member->next) {
        all = answer_holds(is_array ? item : cJSON_GetObjectItemCaseSensitive(found, member->string), member);
        item = item ? item->next : NULL;
    }
    return all;
}
