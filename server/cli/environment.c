// Derives variables from the table of the server's settings, so that a new setting has one at once.
#include "server/cli/environment.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "server/json/suggest.h"
#include "server/os/log.h"
#include "server/storage/secrets.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX "FARFIELD_"

enum {
    NAME_BYTES = 64,
    SETTINGS_MAX = 64,
    VALUE_MAX_BYTES = 65536,
};

typedef struct {
    char name[NAME_BYTES];
    const json_field *row;
    size_t owner_offset; // of the struct that the row belongs to
} setting_variable;

typedef struct {
    setting_variable items[SETTINGS_MAX];
    size_t count;
} variable_list;

static void list_variables(const json_table *table, const char *prefix, size_t offset, variable_list *list) {
    for (const json_field *row = table->fields; row < table->fields + table->count; row++) {
        setting_variable variable = {.row = row, .owner_offset = offset};
        bool is_group = row->type == FIELD_OBJECT;
        ENSURE(snprintf(variable.name, NAME_BYTES, "%s%s%s", prefix, row->key, is_group ? "_" : "") <
               NAME_BYTES);
        for (char *letter = variable.name; *letter; letter++) {
            *letter = (char)toupper((unsigned char)*letter);
        }
        if (is_group) {
            list_variables(row->table, variable.name, offset + row->offset, list);
        } else {
            ENSURE(list->count < SETTINGS_MAX);
            list->items[list->count++] = variable;
        }
    }
}

static variable_list setting_variables(void) {
    variable_list list = {.count = 0};
    list_variables(&server_settings_table, PREFIX, 0, &list);
    return list;
}

void environment_list_settings(char *text, size_t capacity) {
    variable_list list = setting_variables();
    for (size_t i = 0; i < list.count; i++) {
        size_t used = strlen(text);
        ENSURE(snprintf(text + used, capacity - used, "%s%s", i ? ", " : "", list.items[i].name) <
               (int)(capacity - used));
    }
}

// The value is put under its key, so that the world file's own reader checks it.
static bool read_setting(const json_field *row, const json *value, void *owner, failure *why) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_value(&out, row->key, value);
    json_end_object(&out);
    json_limits limits = {(size_t)8 * VALUE_MAX_BYTES, VALUE_MAX_BYTES};
    json_document *object = json_parse(out.bytes.data, out.bytes.size, limits, NULL, why);
    bool read = object && json_read_fields(json_root(object), (json_table){row, 1}, owner, NULL, why);
    json_free(object);
    json_writer_free(&out);
    return read;
}

static bool apply(const setting_variable *variable, const char *text, server_settings *settings,
                  failure *why) {
    const json_field *row = variable->row;
    uint64_t number = 0;
    // "expected a whole number" helps more than what a JSON parser would say of "1GB".
    if (row->type == FIELD_UNSIGNED &&
        !text_to_unsigned(text, (uint64_t)row->min, (uint64_t)row->max, &number, why)) {
        return false;
    }
    json_document *value =
        json_parse(text, strlen(text), (json_limits){VALUE_MAX_BYTES, VALUE_MAX_BYTES}, NULL, why);
    bool read = value && read_setting(row, json_root(value), (char *)settings + variable->owner_offset, why);
    json_free(value);
    return read;
}

bool environment_apply(server_settings *settings, failure *why) {
    variable_list list = setting_variables();
    for (const setting_variable *variable = list.items; variable < list.items + list.count; variable++) {
        const char *text = getenv(variable->name);
        if (text && text[0] && !apply(variable, text, settings, why)) {
            failure cause = *why;
            const char *within = strchr(cause.field, '.');
            return refuse(why, FAILURE_INVALID, variable->name, "%s: %s%s%s", variable->name,
                          within ? within + 1 : "", within ? ": " : "", cause.message);
        }
    }
    return true;
}

// Without the prefix, which would make every name look near every other.
static bool offer(suggestion *search, const char *name) {
    suggestion_offer(search, name + strlen(PREFIX));
    return strcmp(search->typed, name + strlen(PREFIX)) == 0;
}

static bool is_known(suggestion *search, const cli_command *serve, const variable_list *settings) {
    static const char *const SECRETS[] = {ADMIN_TOKEN_VARIABLE, READ_TOKEN_VARIABLE, MINT_TOKEN_VARIABLE,
                                          METRICS_TOKEN_VARIABLE, PRIVATE_KEY_VARIABLE};
    bool known = false;
    for (size_t i = 0; i < serve->option_count; i++) {
        known |= offer(search, serve->options[i].environment);
    }
    for (size_t i = 0; i < settings->count; i++) {
        known |= offer(search, settings->items[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(SECRETS); i++) {
        known |= offer(search, SECRETS[i]);
    }
    return known;
}

void environment_warn_of_unknown(const cli_command *serve) {
    variable_list settings = setting_variables();
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0) {
            continue;
        }
        char name[2 * NAME_BYTES]; // never the value, which may be a secret
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        suggestion search = {.typed = name + strlen(PREFIX)};
        if (is_known(&search, serve, &settings)) {
            continue;
        }
        if (search.best) {
            log_warning("%s is not a setting, and is ignored; did you mean " PREFIX "%s?", name, search.best);
        } else {
            log_warning("%s is not a setting, and is ignored; 'farfield serve --help' lists them", name);
        }
    }
}
