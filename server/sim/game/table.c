// Checks a module's table, and reads its fields from it.
#include "common/base/utf8.h"
#include "common/rules/rules.h"
#include "server/sim/game/state.h"

far_game table_known(const far_game *table) {
    far_game known = {.size = sizeof known};
    copy_sized(&known, table);
    known.id = known.id ? known.id : "";
    known.build = known.build ? known.build : "";
    return known;
}

static bool declare_field(const far_record_def *record, uint32_t index, field_def def, field_store *fields,
                          failure *why) {
    const far_field_def *field = &record->fields[index];
    const char *owner = record->kind ? record->kind : field_scope_name(record->scope);
    if (!field->name || !field_name_is_valid(field->name)) {
        return refuse(why, FAILURE_INVALID, "module",
                      "field %u of \"%s\" needs a name of 1 to 31 letters, digits and underscores", index,
                      owner);
    }
    size_t element = field_element_bytes(field->type);
    const char *fault = NULL;
    if (!element || (unsigned)field->visibility > FAR_TO_EVERYONE) {
        fault = "has an unknown type or visibility";
    } else if (!field->bytes || field->bytes % element) {
        fault = "does not have the size of its type, or of an array of it";
    } else if ((uint64_t)field->offset + field->bytes > record->bytes) {
        fault = "lies outside its struct";
    }
    for (const far_field_def *earlier = record->fields; earlier < field && !fault; earlier++) {
        if (strcmp(earlier->name, field->name) == 0) {
            fault = "is listed twice";
        } else if (earlier->offset < field->offset + field->bytes &&
                   field->offset < earlier->offset + earlier->bytes) {
            fault = "overlaps another field";
        }
    }
    if (fault) {
        return refuse(why, FAILURE_INVALID, "module", "the field \"%s\" of \"%s\" %s", field->name, owner,
                      fault);
    }
    memcpy(def.name, field->name, strlen(field->name));
    def.type = field->type;
    def.count = (uint32_t)(field->bytes / element);
    def.visibility = (field_visibility)field->visibility;
    ARRAY_PUSH(fields->defs, def);
    ARRAY_PUSH(fields->offsets, field->offset);
    return true;
}

static bool declare_record(const far_record_def *record, uint32_t index, field_store *fields, failure *why) {
    field_def def = {.scope = record->scope};
    bool has_kind = record->kind && record->kind[0] && utf8_is_valid(record->kind, sizeof def.kind);
    if ((unsigned)record->scope >= SCOPES ||
        (record->scope == FAR_SCOPE_ENTITY ? !has_kind : !!record->kind)) {
        return refuse(why, FAILURE_INVALID, "module",
                      "record %u needs a scope, and a kind of 1 to 31 bytes only if that is FAR_SCOPE_ENTITY",
                      index);
    }
    if (!record->fields || !record->field_count || record->bytes > FIELD_MAX_BYTES ||
        record->field_count > FIELDS_MAX - fields->defs.count) {
        return refuse(why, FAILURE_TOO_LARGE, "module",
                      "record %u must have fields and be at most %d bytes, and a game at most %d fields",
                      index, FIELD_MAX_BYTES, FIELDS_MAX);
    }
    if (has_kind) {
        memcpy(def.kind, record->kind, strlen(record->kind));
    }
    for (size_t i = 0; i < fields->defs.count; i++) {
        if (fields->defs.items[i].scope == def.scope && strcmp(fields->defs.items[i].kind, def.kind) == 0) {
            return refuse(why, FAILURE_INVALID, "module", "there are two records for \"%s\"",
                          has_kind ? def.kind : field_scope_name(def.scope));
        }
    }
    ARRAY_PUSH(fields->layouts,
               (record_layout){(uint32_t)fields->defs.count, record->field_count, record->bytes});
    bool whole = true;
    for (uint32_t i = 0; i < record->field_count && whole; i++) {
        whole = declare_field(record, i, def, fields, why);
    }
    return whole;
}

bool table_declare_fields(const far_game *table, field_store *fields, failure *why) {
    if (!table->records && table->record_count) {
        return refuse(why, FAILURE_INVALID, "module", "the game has a record_count but no records");
    }
    bool whole = true;
    for (uint32_t i = 0; whole && i < table->record_count; i++) {
        whole = declare_record(&table->records[i], i, fields, why);
    }
    return whole;
}

bool game_table_check(const far_game *table, failure *why) {
    if (!table || table->size < offsetof(far_game, build) || table->version == 0) {
        return refuse(why, FAILURE_INVALID, "module",
                      "far_game_entry must return a far_game with size = sizeof(far_game) and version = "
                      "FAR_GAME_VERSION");
    }
    if (table->version > FAR_GAME_VERSION) {
        return refuse(
            why, FAILURE_NEWER_FORMAT, "module",
            "the module was built for version %u of the game interface, and this release has version "
            "%d; use a newer Farfield, or build the module against this one's header",
            (unsigned)table->version, FAR_GAME_VERSION);
    }
    const far_game known = table_known(table);
    if (!known.id[0] || !utf8_is_valid(known.id, GAME_ID_BYTES) ||
        !utf8_is_valid(known.build, GAME_ID_BYTES)) {
        return refuse(why, FAILURE_INVALID, "module",
                      "the game needs an id; it and the build are UTF-8 of at most %d bytes",
                      GAME_ID_BYTES - 1);
    }
    if (known.rules && known.rules->size == 0) {
        return refuse(why, FAILURE_INVALID, "module", "the game's rules need size = sizeof(far_rules)");
    }
    field_store fields = {0};
    bool whole = table_declare_fields(&known, &fields, why);
    field_store_free(&fields);
    return whole;
}

static void set_text(char to[GAME_ID_BYTES], const char *text) {
    memset(to, 0, GAME_ID_BYTES);
    memcpy(to, text, strlen(text) + 1);
}

bool world_settings_attach_game(world_settings *settings, const far_game *table, failure *why) {
    if (!game_table_check(table, why)) {
        return refuse_within(why, "game");
    }
    const far_game known = table_known(table);
    if (!rules_give_terrain(known.rules, &settings->ground)) {
        return refuse(why, FAILURE_INVALID, "terrain.type", "the game \"%s\" has no terrain generator",
                      known.id);
    }
    if (settings->ground.type == TERRAIN_GAME) {
        settings->ground.generator.version = rules_known(known.rules).terrain_version;
    }
    set_text(settings->game.id, known.id);
    set_text(settings->game.build, known.build);
    settings->game.table = table;
    return true;
}
