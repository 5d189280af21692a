// Which game a world runs. The simulation loads nothing: it is handed the module's table.
#pragma once

#include "common/base/bytes.h"
#include "common/base/content_id.h"
#include "common/base/failure.h"
#include "farfield/game.h"

enum {
    GAME_ID_BYTES = 128,
    GAME_PATH_BYTES = 1024,
    GAME_JSON_MAX_BYTES = 1 << 16, // of settings, an admin command, an answer or a reported event
};

// Zero is no game.
typedef struct {
    char module[GAME_PATH_BYTES];                 // the path; empty for no game
    uint64_t module_hash;                         // of the file; whoever loads it sets this
    char id[GAME_ID_BYTES], build[GAME_ID_BYTES]; // world_settings_attach_game sets these
    char *settings;                               // JSON text from memory_alloc, owned; NULL stands for {}
    const far_game *table;                        // borrowed, never stored
    content_id module_id;                         // of the file too, and what it is kept and trusted by
} game_def;

static inline bool game_def_is_set(const game_def *def) {
    return def->module[0] != 0;
}

// Refuses a table of a newer interface (FAILURE_NEWER_FORMAT) or a malformed one, saying what is wrong.
bool game_table_check(const far_game *table, failure *why);

game_def game_def_copy(const game_def *def);
void game_def_free(game_def *def);
bool game_def_check(const game_def *def, failure *why);
void write_game_def(byte_writer *writer, const game_def *def);
// Free the result either way.
game_def read_game_def(byte_reader *reader);
