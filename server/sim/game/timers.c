// A game's timers, in a heap by tick and then by the order in which they were started.
#include "server/sim/game/state.h"

int compare_timers(const void *first, const void *second) {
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
