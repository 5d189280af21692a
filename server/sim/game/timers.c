// A game's timers, in a heap by tick and then by the order in which they were started.
#include "server/sim/game/state.h"
#include "server/sim/save/section.h"

#include <inttypes.h>
#include <stdlib.h>

static int compare_timers(const void *first, const void *second) {
    const game_timer *a = first;
    const game_timer *b = second;
    return a->due != b->due ? (a->due < b->due ? -1 : 1) : (a->id > b->id) - (a->id < b->id);
}

static uint64_t digest_of(const game_timer *timer) {
    return mix_in(mix_in(mix_in(mix64(timer->id), timer->due), timer->tag), timer->subject);
}

static void put(timer_queue *timers, size_t place, game_timer timer) {
    const int64_t key[3] = {(int64_t)timer.id};
    if (cell_map_find(&timers->places, key)) {
        (void)cell_map_remove(&timers->places, key);
    }
    cell_map_insert(&timers->places, key, (uint32_t)place + 1);
    timers->heap.items[place] = timer;
}

// Moves the hole at `place` up or down to where `timer` belongs, and puts it there.
static void sift(timer_queue *timers, size_t place, game_timer timer) {
    const game_timer *heap = timers->heap.items;
    for (; place > 0 && compare_timers(&timer, &heap[(place - 1) / 2]) < 0; place = (place - 1) / 2) {
        put(timers, place, heap[(place - 1) / 2]);
    }
    for (size_t child = 2 * place + 1; child < timers->heap.count; place = child, child = 2 * place + 1) {
        child += child + 1 < timers->heap.count && compare_timers(&heap[child + 1], &heap[child]) < 0;
        if (compare_timers(&timer, &heap[child]) < 0) {
            break;
        }
        put(timers, place, heap[child]);
    }
    put(timers, place, timer);
}

void timers_add(timer_queue *timers, const game_timer *timer) {
    (void)ARRAY_ADD(timers->heap);
    sift(timers, timers->heap.count - 1, *timer);
    timers->digest += digest_of(timer);
}

bool timers_cancel(timer_queue *timers, uint64_t id) {
    const int64_t key[3] = {(int64_t)id};
    if (!cell_map_find(&timers->places, key)) {
        return false;
    }
    size_t place = cell_map_remove(&timers->places, key) - 1;
    timers->digest -= digest_of(&timers->heap.items[place]);
    if (place < --timers->heap.count) {
        sift(timers, place, timers->heap.items[timers->heap.count]);
    }
    return true;
}

bool timers_take_due(timer_queue *timers, uint64_t tick, game_timer *timer) {
    if (!timers->heap.count || timers->heap.items[0].due > tick) {
        return false;
    }
    *timer = timers->heap.items[0];
    return timers_cancel(timers, timer->id);
}

static void copy_timers(void *copy, const world *sim) {
    timer_array *timers = copy;
    const game_state *game = world_game(sim);
    timers->count = 0;
    if (game) {
        ARRAY_COPY(*timers, game->timers.heap);
    }
}

static void sort_timers(timer_array *timers) {
    if (timers->count) {
        qsort(timers->items, timers->count, sizeof(game_timer), compare_timers);
    }
}

static void write_timers(void *copy, section_writer *out) {
    timer_array *timers = copy;
    sort_timers(timers);
    for (size_t i = 0; i < timers->count; i++) {
        byte_writer *bytes = section_item(out);
        write_varint(bytes, timers->items[i].due);
        write_varint(bytes, timers->items[i].id);
        write_varint(bytes, timers->items[i].subject);
        write_varint(bytes, timers->items[i].tag);
    }
}

static bool read_timer(world_restore *restore, byte_reader *reader) {
    game_state *game = world_game(restore->sim);
    if (!game) {
        return false;
    }
    game_timer timer = {.due = read_varint(reader)};
    timer.id = read_varint_up_to(reader, game->timers.last_id);
    timer.subject = read_varint(reader);
    timer.tag = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    if (!timer.id || game->timers.heap.count == TIMERS_MAX || timers_cancel(&game->timers, timer.id)) {
        return false;
    }
    timers_add(&game->timers, &timer);
    return true;
}

static void visit_timers(const world *sim, hidden_walk *walk) {
    timer_array timers = {0};
    copy_timers(&timers, sim);
    sort_timers(&timers);
    for (size_t i = 0; i < timers.count; i++) {
        hidden_begin(walk, 0, "game.timers[%" PRIu64 "]", timers.items[i].id);
        hidden_number(walk, "due", timers.items[i].due);
        hidden_number(walk, "tag", timers.items[i].tag);
        hidden_put(walk, "subject", HIDDEN_ID, timers.items[i].subject, NULL);
    }
    ARRAY_FREE(timers);
    if (world_game(sim)) {
        hidden_begin(walk, 0, "game");
        hidden_number(walk, "timers_started", world_game(sim)->timers.last_id);
    }
}

const state_section timers_section = {
    .tag = "TIME",
    .holds = "timers",
    .copy_bytes = sizeof(timer_array),
    .capture = copy_timers,
    .write = write_timers,
    .free_copy = free_array_copy,
    .read_item = read_timer,
    .visit = visit_timers,
};
