// Kinds are made by using them, so no list of them is complete. This gathers those that can be known.
#include "server/cli/rewound_kinds.h"

#include "common/rules/public_structs.h"
#include "server/json/suggest.h"
#include "server/modules/module_file.h"
#include "server/os/log.h"

#include <stdio.h>

enum {
    SLIP_EDITS_MAX = 1,
    SLIP_LENGTH_LEAST = 4 // shorter names, such as car and bar, are alike by chance
};

typedef struct {
    const rewind_settings *listed;
    suggestion nearest; // among those that are not listed
    const char *last;
    bool known;
} kind_search;

static void offer(kind_search *search, const char *kind) {
    if (!kind || search->known || strcmp(kind, search->last) == 0) {
        return;
    }
    search->last = kind;
    search->known = strcmp(kind, search->nearest.typed) == 0;
    if (!rewind_lists_kind(search->listed, kind)) {
        suggestion_offer(&search->nearest, kind);
    }
}

static void search_game(const game_def *game, kind_search *search) {
    far_game table = {.size = sizeof table};
    (void)copy_sized(&table, game->table);
    for (uint32_t i = 0; i < table.record_count; i++) {
        offer(search, table.records[i].kind);
    }
    char quoted[ENTITY_KIND_BYTES + 2];
    (void)snprintf(quoted, sizeof quoted, "\"%s\"", search->nearest.typed);
    search->known = search->known || (game->settings && strstr(game->settings, quoted));
    module_file module;
    if (!search->known && module_file_open(&module, game->table)) {
        search->known = module_file_has_string(&module, search->nearest.typed);
        module_file_close(&module);
    }
}

static void search_everywhere(const world_file *file, const world *played, kind_search *search) {
    offer(search, file->settings.player.kind);
    for (size_t i = 0; i < file->entries.count; i++) {
        offer(search, file->entries.items[i].def.kind);
    }
    for (uint32_t i = 0; i < file->server.replication.kind_count; i++) {
        offer(search, file->server.replication.kinds[i].kind);
    }
    for (uint16_t i = 0; played && i < world_kind_count(played); i++) {
        offer(search, world_kind_name(played, i));
    }
    if (file->settings.game.table) {
        search_game(&file->settings.game, search);
    }
}

bool check_rewound_kinds(const world_file *file, const world *played, failure *why) {
    const rewind_settings *listed = &file->settings.lag_compensation;
    for (uint32_t i = 0; i < listed->kind_count; i++) {
        const char *kind = listed->kinds[i];
        kind_search search = {listed, {.typed = kind}, ""};
        search_everywhere(file, played, &search);
        const char *nearest = search.nearest.best;
        if (search.known) {
            continue;
        }
        if (nearest &&
            search.nearest.best_distance <= (strlen(kind) >= SLIP_LENGTH_LEAST ? SLIP_EDITS_MAX : 0)) {
            char field[48];
            (void)snprintf(field, sizeof field, "lag_compensation.kinds[%u]", (unsigned)i);
            return refuse(why, FAILURE_INVALID, field,
                          "nothing in the world or its game has the kind \"%s\" that is to be rewound; did "
                          "you mean \"%s\"? If they are two kinds, list both",
                          kind, nearest);
        }
        if (!played) {
            log_warning(
                "lag_compensation lists the kind \"%s\", which nothing in the world file or its game has%s%s",
                kind, nearest ? "; " : "", nearest ? suggestion_advice(&search.nearest) : "");
        }
    }
    return true;
}
