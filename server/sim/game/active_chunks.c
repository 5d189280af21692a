// Counts the windows that hold each chunk, to find those that become active and inactive.
#include "server/sim/game/state.h"

#include <stdlib.h>

static void count_holder(void *context, chunk_coord chunk, uint32_t slot, bool entered) {
    (void)slot;
    active_chunks *active = context;
    uint32_t before =
        cell_map_find(&active->holders, chunk.along) ? cell_map_remove(&active->holders, chunk.along) : 0;
    uint32_t after = entered ? before + 1 : before - 1;
    if (after) {
        cell_map_insert(&active->holders, chunk.along, after);
    }
    if (!before || !after) {
        ARRAY_PUSH(active->turns, (chunk_turn){chunk, entered ? 1 : -1});
    }
}

static void close_window(active_chunks *active, window *follower) {
    window_move(follower, NULL, count_holder, active);
    window_destroy(follower);
}

void active_chunks_reset(game_state *game, window_def def) {
    active_chunks *active = &game->active;
    while (active->sessions.count) {
        close_window(active, active->sessions.items[--active->sessions.count].follower);
    }
    if (active->form) {
        window_shape_destroy(active->form);
    }
    window_def_free(&active->def);
    active->def = def;
    active->form = window_shape_create(&def);
    active->outdated = false;
}

static int compare_chunks(const void *first, const void *second) {
    return chunk_compare(((const chunk_turn *)first)->chunk, ((const chunk_turn *)second)->chunk);
}

static int compare_turns(const void *first, const void *second) {
    int steps = ((const chunk_turn *)first)->step - ((const chunk_turn *)second)->step;
    return steps ? steps : compare_chunks(first, second);
}

// A chunk that left one window and entered another has not changed.
static void keep_net_turns(active_chunks *active) {
    chunk_turn *turns = active->turns.items;
    qsort(turns, active->turns.count, sizeof *turns, compare_chunks);
    size_t kept = 0;
    for (size_t i = 0; i < active->turns.count;) {
        chunk_turn net = turns[i];
        for (i++; i < active->turns.count && chunk_equal(turns[i].chunk, net.chunk); i++) {
            net.step += turns[i].step;
        }
        turns[kept] = net;
        kept += net.step != 0;
    }
    active->turns.count = kept;
    qsort(turns, kept, sizeof *turns, compare_turns);
}

void active_chunks_follow(game_state *game, bool take_new_shape) {
    active_chunks *active = &game->active;
    active->turns.count = 0;
    if (active->outdated && take_new_shape) {
        active_chunks_reset(game, window_def_copy(&world_get_settings(game->sim)->window));
    }
    const followed_array before = active->sessions;
    active->sessions = active->spare;
    active->sessions.count = 0;
    size_t old = 0;
    for (size_t i = 0; i < world_session_count(game->sim); i++) {
        const world_session *shown = world_session_at(game->sim, i);
        for (; old < before.count && before.items[old].client_id < shown->client_id; old++) {
            close_window(active, before.items[old].follower);
        }
        bool known = old < before.count && before.items[old].client_id == shown->client_id;
        window *follower = known ? before.items[old++].follower : window_create(active->form);
        window_move(follower, &shown->window_centre, count_holder, active);
        ARRAY_PUSH(active->sessions, (followed_session){shown->client_id, follower});
    }
    for (; old < before.count; old++) {
        close_window(active, before.items[old].follower);
    }
    active->spare = before;
    if (active->turns.count) {
        keep_net_turns(active);
    }
}

void active_chunks_free(active_chunks *active) {
    for (size_t i = 0; i < active->sessions.count; i++) {
        window_destroy(active->sessions.items[i].follower);
    }
    window_shape_destroy(active->form);
    window_def_free(&active->def);
    cell_map_free(&active->holders);
    void *blocks[] = {active->sessions.items, active->spare.items, active->turns.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}
