// The entities that a game has marked as always or never relevant to a client.
// They are read as one sorted list. Changes wait beside it, and are merged in together when the step ends.
#include "common/base/sort.h"
#include "server/sim/game/state.h"
#include "server/sim/save/section.h"

#include <inttypes.h>
#include <stdlib.h>

// Where the mark is, or would go.
static size_t place_of(const mark_list *marks, uint64_t client_id, far_id entity) {
    size_t first = 0;
    for (size_t span = marks->all.count; span > 0;) {
        const relevance_mark *mark = &marks->all.items[first + span / 2];
        bool before = mark->client_id != client_id ? mark->client_id < client_id : mark->entity < entity;
        first += before ? span / 2 + 1 : 0;
        span = before ? span - span / 2 - 1 : span / 2;
    }
    return first;
}

static far_relevance relevance_of(const mark_list *marks, uint64_t client_id, far_id entity) {
    size_t place = place_of(marks, client_id, entity);
    const relevance_mark *mark = place < marks->all.count ? &marks->all.items[place] : NULL;
    return mark && mark->client_id == client_id && mark->entity == entity ? mark->relevance
                                                                          : FAR_RELEVANT_IN_VIEW;
}

static uint64_t digest_of(relevance_mark mark) {
    return mark.relevance ? mix_in(mix_in(mix64(mark.client_id), mark.entity), mark.relevance) : 0;
}

bool marks_set(mark_list *marks, const relevance_mark *mark) {
    const int64_t key[3] = {(int64_t)mark->client_id, (int64_t)mark->entity};
    uint32_t recent = cell_map_find(&marks->recent_places, key);
    const relevance_mark was = {mark->client_id, mark->entity,
                                recent ? marks->recent.items[recent - 1].relevance
                                       : relevance_of(marks, mark->client_id, mark->entity)};
    if (was.relevance == mark->relevance) {
        return true;
    }
    if (!was.relevance && marks->count == MARKS_MAX) {
        return false;
    }
    if (recent) {
        marks->recent.items[recent - 1] = *mark;
    } else {
        ARRAY_PUSH(marks->recent, *mark);
        cell_map_insert(&marks->recent_places, key, (uint32_t)marks->recent.count);
    }
    marks->count = marks->count + !was.relevance - !mark->relevance;
    marks->digest += digest_of(*mark) - digest_of(was);
    marks->version++;
    return true;
}

static void clear_if_for(mark_list *marks, relevance_mark mark, uint64_t client_id) {
    if (mark.client_id == client_id) {
        (void)marks_set(marks, &(relevance_mark){client_id, mark.entity, FAR_RELEVANT_IN_VIEW});
    }
}

// At once, since the client may join again within the step.
void marks_forget_client(mark_list *marks, uint64_t client_id) {
    for (size_t i = 0; i < marks->recent.count; i++) {
        if (marks->recent.items[i].relevance) {
            clear_if_for(marks, marks->recent.items[i], client_id);
        }
    }
    for (size_t i = place_of(marks, client_id, 0), end = place_of(marks, client_id, UINT64_MAX); i < end;
         i++) {
        clear_if_for(marks, marks->all.items[i], client_id);
    }
}

static int compare_marks(const void *first, const void *second) {
    const relevance_mark *a = first;
    const relevance_mark *b = second;
    return a->client_id != b->client_id ? compare_u64(&a->client_id, &b->client_id)
                                        : compare_u64(&a->entity, &b->entity);
}

// From the end, so that nothing is overwritten before it is read. A cleared mark stays, as
// FAR_RELEVANT_IN_VIEW.
static void merge_recent(mark_list *marks) {
    relevance_mark *recent = marks->recent.items;
    size_t added = 0;
    for (size_t i = 0; i < marks->recent.count; i++) {
        (void)cell_map_remove(&marks->recent_places,
                              (const int64_t[3]){(int64_t)recent[i].client_id, (int64_t)recent[i].entity});
        size_t place = place_of(marks, recent[i].client_id, recent[i].entity);
        if (place < marks->all.count && compare_marks(&marks->all.items[place], &recent[i]) == 0) {
            marks->all.items[place] = recent[i];
        } else {
            recent[added++] = recent[i];
        }
    }
    marks->recent.count = 0;
    qsort(recent, added, sizeof *recent, compare_marks);
    size_t old = marks->all.count;
    ARRAY_RESIZE(marks->all, old + added);
    for (relevance_mark *all = marks->all.items; added > 0;) {
        size_t to = old + added - 1;
        all[to] =
            old > 0 && compare_marks(&all[old - 1], &recent[added - 1]) > 0 ? all[--old] : recent[--added];
    }
}

static bool is_stale(const game_state *game, relevance_mark mark) {
    return !entity_exists(game->sim, mark.entity) ||
           (mark.client_id != FAR_EVERYONE && !world_find_session(game->sim, mark.client_id));
}

void marks_sweep(game_state *game) {
    mark_list *marks = &game->marks;
    if (marks->recent.count) {
        merge_recent(marks);
    }
    if (!marks->some_are_stale && marks->all.count == marks->count) {
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < marks->all.count; i++) {
        const relevance_mark mark = marks->all.items[i];
        if (marks->some_are_stale && is_stale(game, mark)) {
            marks->digest -= digest_of(mark);
            marks->version++;
        } else if (mark.relevance) {
            marks->all.items[kept++] = mark;
        }
    }
    marks->all.count = marks->count = kept;
    marks->some_are_stale = false;
}

far_relevance world_relevance(const world *sim, uint64_t client_id, far_id entity) {
    const game_state *game = world_game(sim);
    if (!game) {
        return FAR_RELEVANT_IN_VIEW;
    }
    far_relevance own = relevance_of(&game->marks, client_id, entity);
    return own ? own : relevance_of(&game->marks, FAR_EVERYONE, entity);
}

const relevance_mark *world_relevance_marks(const world *sim, uint64_t client_id, size_t *count) {
    const game_state *game = world_game(sim);
    *count = 0;
    if (!game || !game->marks.all.count) {
        return NULL;
    }
    size_t first = place_of(&game->marks, client_id, 0);
    *count = place_of(&game->marks, client_id, UINT64_MAX) - first;
    return game->marks.all.items + first;
}

uint64_t world_relevance_version(const world *sim) {
    const game_state *game = world_game(sim);
    return game ? game->marks.version : 0;
}

static void capture_marks(void *copy, const world *sim) {
    mark_array *marks = copy;
    const game_state *game = world_game(sim);
    marks->count = 0;
    if (game) {
        ARRAY_COPY(*marks, game->marks.all);
    }
}

static void write_marks(void *copy, section_writer *out) {
    const mark_array *marks = copy;
    for (size_t i = 0; i < marks->count; i++) {
        section_place(out, captured_slab_of(out, marks->items[i].entity), marks->items[i].entity, i);
    }
    size_t index = 0;
    for (byte_writer *bytes; (bytes = section_next_placed(out, &index));) {
        write_varint(bytes, marks->items[index].client_id);
        write_varint(bytes, marks->items[index].entity);
        write_u8(bytes, (uint8_t)marks->items[index].relevance);
    }
}

static bool read_mark(world_restore *restore, byte_reader *reader) {
    game_state *game = world_game(restore->sim);
    if (!game) {
        return false;
    }
    relevance_mark mark = {.client_id = read_varint(reader)};
    mark.entity = read_varint(reader);
    mark.relevance = (far_relevance)read_varint_up_to(reader, FAR_RELEVANT_NEVER);
    return mark.relevance && entity_exists(game->sim, mark.entity) &&
           (mark.client_id == FAR_EVERYONE || world_find_session(game->sim, mark.client_id)) &&
           marks_set(&game->marks, &mark);
}

static bool finish_marks(world_restore *restore) {
    if (restore->items_read) {
        marks_sweep(world_game(restore->sim));
    }
    return true;
}

static void visit_marks(const world *sim, hidden_walk *walk) {
    const game_state *game = world_game(sim);
    for (size_t i = 0; game && i < game->marks.all.count; i++) {
        const relevance_mark *mark = &game->marks.all.items[i];
        if (mark->client_id == FAR_EVERYONE) {
            hidden_begin(walk, mark->entity, "relevance[everyone]");
        } else {
            hidden_begin(walk, mark->entity, "relevance[%" PRIu64 "]", mark->client_id);
        }
        hidden_put(walk, "", HIDDEN_TEXT, 0, mark->relevance == FAR_RELEVANT_NEVER ? "never" : "always");
    }
}

const state_section marks_section = {
    .tag = "MARK",
    .holds = "relevance marks",
    .copy_bytes = sizeof(mark_array),
    .capture = capture_marks,
    .write = write_marks,
    .free_copy = free_array_copy,
    .read_item = read_mark,
    .finish = finish_marks,
    .visit = visit_marks,
};
