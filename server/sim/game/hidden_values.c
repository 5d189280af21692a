// Lists a game's hidden state.
#include "server/sim/game/state.h"
#include "server/sim/save/hidden_walk.h"

#include <inttypes.h>
#include <stdlib.h>

static void visit_timers(const timer_queue *queue, hidden_walk *walk) {
    ARRAY(game_timer) timers = {0};
    ARRAY_COPY(timers, queue->heap);
    if (timers.count) {
        qsort(timers.items, timers.count, sizeof *timers.items, compare_timers);
    }
    for (size_t i = 0; i < timers.count; i++) {
        hidden_begin(walk, 0, "game.timers[%" PRIu64 "]", timers.items[i].id);
        hidden_number(walk, "due", timers.items[i].due);
        hidden_number(walk, "tag", timers.items[i].tag);
        hidden_put(walk, "subject", HIDDEN_ID, timers.items[i].subject, NULL);
    }
    ARRAY_FREE(timers);
}

static void visit_marks(const mark_list *marks, hidden_walk *walk) {
    for (size_t i = 0; i < marks->all.count; i++) {
        const relevance_mark *mark = &marks->all.items[i];
        if (mark->client_id == FAR_EVERYONE) {
            hidden_begin(walk, mark->entity, "relevance[everyone]");
        } else {
            hidden_begin(walk, mark->entity, "relevance[%" PRIu64 "]", mark->client_id);
        }
        hidden_put(walk, "", HIDDEN_TEXT, 0, mark->relevance == FAR_RELEVANT_NEVER ? "never" : "always");
    }
}

// Which module ran last is left out, as it is from the hash: that is for the settings to tell.
void game_visit_hidden_state(const game_state *game, hidden_walk *walk) {
    visit_timers(&game->timers, walk);
    visit_marks(&game->marks, walk);
    hidden_begin(walk, 0, "game");
    hidden_number(walk, "started", game->started);
    hidden_put(walk, "random_state", HIDDEN_HASH, game->chance.counter, NULL);
    hidden_number(walk, "events", game->reports);
    hidden_number(walk, "timers_started", game->timers.last_id);
}
