// Tests an entity's bounds against a client's window, ranges and marks.
#include "server/replication/sight.h"

#include "common/base/sort.h"

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// How many chunks `box` would have to grow to touch the box from `min` to `max`; 0 or less if it does.
static int64_t chunks_apart(const chunk_box *box, const chunk_coord *min, const chunk_coord *max) {
    int64_t apart = INT64_MIN;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        apart = greater(
            apart, greater(box->min.along[axis] - max->along[axis], min->along[axis] - box->max.along[axis]));
    }
    return apart;
}

static bool any_offset_within(const window_def *def, chunk_coord centre, const chunk_box *box) {
    for (uint32_t i = 0; i < def->offset_count; i++) {
        const int32_t *offset = def->offsets[i];
        chunk_coord chunk = chunk_moved(centre, offset[0], offset[1], offset[2]);
        chunk.along[1] = def->columns ? box->min.along[1] : chunk.along[1];
        if (chunk_box_holds(box, chunk)) {
            return true;
        }
    }
    return false;
}

// For a window that is a list of offsets. Goes through the list or the box, whichever is shorter.
static bool touches_listed_window(const world *sim, chunk_coord centre, chunk_box box) {
    const window_def *def = &world_get_settings(sim)->window;
    box.max.along[1] = def->columns ? box.min.along[1] : box.max.along[1];
    int64_t span[3];
    FOR_AXES (axis) {
        span[axis] = box.max.along[axis] - box.min.along[axis] + 1;
    }
    int64_t volume = span[0] * span[1] * span[2];
    if (volume > def->offset_count) {
        return any_offset_within(def, centre, &box);
    }
    for (int64_t i = 0; i < volume; i++) {
        chunk_coord chunk = chunk_moved(box.min, i % span[0], i / span[0] % span[1], i / span[0] / span[1]);
        if (window_shape_contains(world_window_shape(sim), centre, chunk)) {
            return true;
        }
    }
    return false;
}

sight_zone sight_by_position(const world *sim, const replication_client *client, const footprint *place) {
    int64_t apart = chunks_apart(&place->bounds, &client->window.min, &client->window.max);
    if (apart <= 1 && world_get_settings(sim)->window.offset_count) {
        if (!touches_listed_window(sim, client->centre, chunk_box_grown(place->bounds, 1))) {
            apart = 2;
        } else if (!touches_listed_window(sim, client->centre, place->bounds)) {
            apart = 1;
        }
    }
    if (place->range_chunks) {
        apart = lesser(apart,
                       chunks_apart(&place->bounds, &client->centre, &client->centre) - place->range_chunks);
    }
    return apart <= 0 ? ZONE_INSIDE : apart == 1 ? ZONE_FRINGE : ZONE_OUTSIDE;
}

size_t sight_mark_index(const replication_client *client, far_id entity) {
    return count_below(client->marks.items, client->marks.count, sizeof(client_mark), entity);
}

relevance sight_relevance(const replication_client *client, far_id entity) {
    if (entity == client->avatar) {
        return RELEVANCE_ALWAYS;
    }
    size_t index = sight_mark_index(client, entity);
    bool marked = index < client->marks.count && client->marks.items[index].entity == entity;
    return marked ? client->marks.items[index].mark : RELEVANCE_BY_POSITION;
}

sight_zone sight_of_entity(const world *sim, const replication_client *client, const tracked_entity *entity) {
    relevance mark = client->placed ? sight_relevance(client, entity->id) : RELEVANCE_NEVER;
    if (mark == RELEVANCE_BY_POSITION) {
        return sight_by_position(sim, client, &entity->place);
    }
    return mark == RELEVANCE_ALWAYS ? ZONE_INSIDE : ZONE_OUTSIDE;
}
