// Copies, checks, writes and reads which game a world runs.
#include "server/sim/game_def.h"

#include "common/base/memory.h"
#include "common/base/utf8.h"

game_def game_def_copy(const game_def *def) {
    game_def copy = *def;
    copy.settings = def->settings ? memory_copy_text(def->settings) : NULL;
    return copy;
}

void game_def_free(game_def *def) {
    memory_free(def->settings);
    def->settings = NULL;
}

bool game_def_check(const game_def *def, failure *why) {
    if (!memchr(def->module, 0, sizeof def->module)) {
        return refuse(why, FAILURE_TOO_LARGE, "module", "the path is too long");
    }
    if (!utf8_is_valid(def->id, sizeof def->id) || !utf8_is_valid(def->build, sizeof def->build)) {
        return refuse(why, FAILURE_INVALID, "module", "the game's id and build must be UTF-8");
    }
    return !def->settings || utf8_is_valid(def->settings, GAME_JSON_MAX_BYTES + 1) ||
           refuse(why, FAILURE_TOO_LARGE, "settings", "settings must be at most %d bytes of UTF-8",
                  GAME_JSON_MAX_BYTES);
}

void write_game_def(byte_writer *writer, const game_def *def) {
    write_text(writer, def->module);
    write_u64(writer, def->module_hash);
    write_text(writer, def->id);
    write_text(writer, def->build);
    write_text(writer, def->settings ? def->settings : "{}");
}

game_def read_game_def(byte_reader *reader) {
    game_def def = {0};
    read_text(reader, def.module, sizeof def.module);
    def.module_hash = read_u64(reader);
    read_text(reader, def.id, sizeof def.id);
    read_text(reader, def.build, sizeof def.build);
    def.settings = memory_alloc(GAME_JSON_MAX_BYTES + 1);
    read_text(reader, def.settings, GAME_JSON_MAX_BYTES + 1);
    def.settings = memory_resize(def.settings, reader->failed ? 1 : strlen(def.settings) + 1);
    reader->failed = reader->failed || !game_def_is_set(&def);
    return def;
}
