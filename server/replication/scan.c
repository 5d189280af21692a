// Looks through the chunks that a window has gained, and through the view for what it has lost.
#include "server/replication/scan.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"
#include "server/replication/sight.h"

#include <stdlib.h>

enum {
    SCAN_MARGIN_CHUNKS = 1, // as far as an entity that is not wide can reach from its own chunk
    FETCH_AHEAD = 8,
    CROWDED_RESCAN_SNAPSHOTS = 10,
};

static uint32_t track_slot(entity_tracker *tracker, uint32_t slot) {
    uint32_t record = tracker_find(tracker, slot);
    if (record != NOT_TRACKED) {
        return record;
    }
    entity_status status;
    ENSURE(world_entity_status(tracker->sim, world_entity_in_slot(tracker->sim, slot), &status));
    return tracker_add(tracker, &status);
}

static void add_candidate(interest_index *interest, const replication_client *client, uint32_t record) {
    const tracked_entity *entity = &interest->tracker->entities.items[record];
    relevance mark = sight_relevance(client, entity->id);
    float distance = entity->id == client->avatar ? -2
                     : mark == RELEVANCE_ALWAYS   ? -1
                                                  : tracked_distance(entity, &client->eye);
    ARRAY_PUSH(interest->candidates, (ranked_record){distance, record});
}

static void offer(interest_index *interest, const replication_client *client, uint32_t record) {
    const tracked_entity *entity = &interest->tracker->entities.items[record];
    if (sight_by_position(interest->tracker->sim, client, &entity->place) == ZONE_INSIDE &&
        view_find(&client->view, entity->id) == NO_HANDLE &&
        sight_relevance(client, entity->id) == RELEVANCE_BY_POSITION) {
        add_candidate(interest, client, record);
    }
}

// Lists the members of the chunks within `margin` of the window, except those in the window around
// `known_centre`, which may be NULL.
static void list_members(interest_index *interest, const chunk_grid *grid, chunk_box box, int64_t margin,
                         const chunk_coord *known_centre) {
    const window_shape *form = world_window_shape(interest->tracker->sim);
    interest->chunks.count = interest->members.count = 0;
    chunk_grid_occupied(grid, chunk_box_grown(box, margin), &interest->chunks);
    for (size_t i = 0; i < interest->chunks.count; i++) {
        chunk_coord chunk = interest->chunks.items[i].chunk;
        if (!known_centre || !window_shape_contains(form, *known_centre, chunk)) {
            chunk_grid_members(grid, chunk, CHUNK_ANY_KIND, &interest->members);
        }
    }
}

// Finds what is inside the client's sight by position but not in its view. This also starts tracking
// everything that could come into sight without crossing into another chunk.
static void find_candidates(interest_index *interest, const replication_client *client,
                            const chunk_coord *known_centre) {
    entity_tracker *tracker = interest->tracker;
    list_members(interest, world_chunks(tracker->sim), client->window, SCAN_MARGIN_CHUNKS, known_centre);
    for (size_t i = 0; i < interest->members.count; i++) {
        uint32_t record = tracker_find(tracker, interest->members.items[i]);
        if (record != NOT_TRACKED) {
            touch_bytes(&tracker->entities.items[record], sizeof(tracked_entity));
        }
    }
    for (size_t i = 0; i < interest->members.count; i++) {
        uint32_t record = track_slot(tracker, interest->members.items[i]);
        if (!tracker->entities.items[record].place.wide) {
            offer(interest, client, record);
        }
    }
    // Ranges are from the centre, which a list of offsets need not include.
    chunk_box around = chunk_box_union(client->window, (chunk_box){client->centre, client->centre});
    list_members(interest, tracker->wide, around, tracker->wide_reach_chunks, NULL);
    for (size_t i = 0; i < interest->members.count; i++) {
        offer(interest, client, interest->members.items[i]);
    }
}

static int nearer_first(const void *left, const void *right) {
    const ranked_record *a = left;
    const ranked_record *b = right;
    if (a->distance != b->distance) {
        return a->distance < b->distance ? -1 : 1;
    }
    return (a->record > b->record) - (a->record < b->record);
}

// Leaves the nearest of the candidates and the view together as candidates, and evicts the rest.
static void make_room(interest_index *interest, replication_client *client) {
    client_view *view = &client->view;
    size_t room = interest->tracker->settings->max_entities_in_view;
    for (size_t handle = 0; handle < view->entries.count; handle++) {
        if (entry_in_view(&view->entries.items[handle])) {
            add_candidate(interest, client, view->entries.items[handle].record);
        }
    }
    qsort(interest->candidates.items, interest->candidates.count, sizeof(ranked_record), nearer_first);
    for (size_t i = room; i < interest->candidates.count; i++) {
        uint16_t handle =
            view_find(view, interest->tracker->entities.items[interest->candidates.items[i].record].id);
        if (handle != NO_HANDLE) {
            view_leave(view, interest->tracker, handle, false);
        }
    }
    interest->candidates.count = room;
    client->crowded = true;
}

static void drop_what_is_out_of_sight(interest_index *interest, replication_client *client) {
    entity_tracker *tracker = interest->tracker;
    for (size_t handle = 0; handle < client->view.entries.count; handle++) {
        const view_entry *entry = &client->view.entries.items[handle];
        if (handle + FETCH_AHEAD < client->view.entries.count) {
            prefetch(&tracker->entities.items[entry[FETCH_AHEAD].record].id);
            prefetch(&tracker->entities.items[entry[FETCH_AHEAD].record].place.wide);
        }
        if (entry_in_view(entry) &&
            sight_of_entity(tracker->sim, client, &tracker->entities.items[entry->record]) == ZONE_OUTSIDE) {
            view_leave(&client->view, tracker, (uint16_t)handle, false);
        }
    }
}

// What is always relevant may be too far off for its news to reach the client, so it is looked at on
// every turn.
static uint16_t check_on(interest_index *interest, replication_client *client, far_id entity) {
    uint16_t handle = view_find(&client->view, entity);
    if (handle != NO_HANDLE) {
        view_activate(&client->view, handle);
    } else if (entity && world_entity_body(interest->tracker->sim, entity)) {
        add_candidate(interest, client,
                      track_slot(interest->tracker, world_entity_slot(interest->tracker->sim, entity)));
    }
    return handle;
}

static void check_on_avatar(interest_index *interest, replication_client *client) {
    client_view *view = &client->view;
    const view_entry *entry =
        client->avatar_handle < view->entries.count ? &view->entries.items[client->avatar_handle] : NULL;
    if (entry && entry->id == client->avatar && entry_in_view(entry)) {
        view_activate(view, client->avatar_handle);
    } else {
        client->avatar_handle = check_on(interest, client, client->avatar);
    }
}

void scan_prefetch(const interest_index *interest, const replication_client *client) {
    uint32_t record =
        tracker_find(interest->tracker, world_entity_slot(interest->tracker->sim, client->avatar));
    if (record != NOT_TRACKED && client->avatar_handle < client->view.entries.count) {
        prefetch_bytes(&interest->tracker->entities.items[record], offsetof(tracked_entity, place));
        prefetch(&client->view.entries.items[client->avatar_handle]);
        prefetch(&client->view.active.items[client->avatar_handle / 64]);
    }
}

static void admit_candidates(interest_index *interest, replication_client *client) {
    if (client->view.in_view + interest->candidates.count >
        interest->tracker->settings->max_entities_in_view) {
        make_room(interest, client);
    }
    if (!client->view.entries.count) {
        // A first view lacks the fringe that moving about adds to it.
        size_t room = interest->tracker->settings->max_entities_in_view;
        view_reserve(&client->view,
                     2 * interest->candidates.count < room ? 2 * interest->candidates.count : room);
    }
    for (size_t i = 0; i < interest->candidates.count; i++) {
        uint32_t record = interest->candidates.items[i].record;
        if (view_find(&client->view, interest->tracker->entities.items[record].id) == NO_HANDLE) {
            interest_admit(interest, client, record);
        }
    }
}

static void place_eye(const entity_tracker *tracker, replication_client *client,
                      const world_session *session) {
    const tracked_entity *tracked = tracker_entity(tracker, session->viewpoint);
    entity_status viewpoint;
    if (tracked || world_entity_status(tracker->sim, session->viewpoint, &viewpoint)) {
        client->eye = tracked ? tracked->state.position : viewpoint.state.position;
        return;
    }
    FOR_AXES (axis) {
        client->eye.chunk[axis] = session->window_centre.along[axis];
        client->eye.local[axis] = FAR_CHUNK_METRES / 2.0f;
    }
}

void scan_follow_session(interest_index *interest, replication_client *client) {
    entity_tracker *tracker = interest->tracker;
    const world_session *session = world_find_session(tracker->sim, client->client_id);
    if (!session) {
        if (client->placed) {
            client->placed = false;
            client->avatar = 0;
            interest_listen_around_window(interest, client);
            drop_what_is_out_of_sight(interest, client);
        }
        return;
    }
    place_eye(tracker, client, session);
    interest->candidates.count = 0;
    bool from_scratch = !client->placed || client->must_rescan || client->avatar != session->avatar ||
                        (client->crowded && tracker->round - client->scanned_round >=
                                                (uint64_t)CROWDED_RESCAN_SNAPSHOTS * tracker->phases);
    if (from_scratch || !chunk_equal(client->centre, session->window_centre)) {
        const chunk_coord before = client->centre;
        if (from_scratch) {
            client->must_rescan = client->crowded = false;
            client->scanned_round = tracker->round;
        }
        client->placed = true;
        client->avatar = session->avatar;
        client->centre = session->window_centre;
        client->window = window_shape_bounds(world_window_shape(tracker->sim), client->centre);
        interest_listen_around_window(interest, client);
        drop_what_is_out_of_sight(interest, client);
        find_candidates(interest, client, from_scratch ? NULL : &before);
    }
    check_on_avatar(interest, client);
    for (size_t i = 0; i < client->marks.count; i++) {
        if (client->marks.items[i].mark == RELEVANCE_ALWAYS &&
            client->marks.items[i].entity != client->avatar) {
            (void)check_on(interest, client, client->marks.items[i].entity);
        }
    }
    admit_candidates(interest, client);
}
