// The entities that a game has marked as always or never relevant to a client.
#include "server/sim/game/state.h"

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
    const relevance_mark was = {mark->client_id, mark->entity,
                                relevance_of(marks, mark->client_id, mark->entity)};
    if (was.relevance == mark->relevance) {
        return true;
    }
    if (!was.relevance && marks->all.count == MARKS_MAX) {
        return false;
    }
    ARRAY_RESERVE(marks->all, marks->all.count + 1);
    size_t place = place_of(marks, mark->client_id, mark->entity);
    size_t old_rest = place + (was.relevance != FAR_RELEVANT_IN_VIEW);
    size_t new_rest = place + (mark->relevance != FAR_RELEVANT_IN_VIEW);
    memmove(marks->all.items + new_rest, marks->all.items + old_rest,
            (marks->all.count - old_rest) * sizeof *mark);
    marks->all.count += new_rest - old_rest;
    if (mark->relevance) {
        marks->all.items[place] = *mark;
    }
    marks->digest += digest_of(*mark) - digest_of(was);
    marks->version++;
    return true;
}

void marks_sweep(game_state *game) {
    mark_list *marks = &game->marks;
    if (!marks->some_are_stale) {
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < marks->all.count; i++) {
        const relevance_mark mark = marks->all.items[i];
        if (entity_exists(game->sim, mark.entity) &&
            (mark.client_id == FAR_EVERYONE || world_find_session(game->sim, mark.client_id))) {
            marks->all.items[kept++] = mark;
        } else {
            marks->digest -= digest_of(mark);
            marks->version++;
        }
    }
    marks->all.count = kept;
    marks->some_are_stale = false;
}

far_relevance world_relevance(const world *sim, uint64_t client_id, far_id entity) {
    if (!sim->game) {
        return FAR_RELEVANT_IN_VIEW;
    }
    far_relevance own = relevance_of(&sim->game->marks, client_id, entity);
    return own ? own : relevance_of(&sim->game->marks, FAR_EVERYONE, entity);
}

const relevance_mark *world_relevance_marks(const world *sim, uint64_t client_id, size_t *count) {
    *count = 0;
    if (!sim->game || !sim->game->marks.all.count) {
        return NULL;
    }
    size_t first = place_of(&sim->game->marks, client_id, 0);
    *count = place_of(&sim->game->marks, client_id, UINT64_MAX) - first;
    return sim->game->marks.all.items + first;
}

uint64_t world_relevance_version(const world *sim) {
    return sim->game ? sim->game->marks.version : 0;
}
