// Tells the clients around an entity when it comes, goes, shifts or stirs.
#include "server/replication/interest.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"
#include "common/base/random.h"
#include "server/replication/sight.h"

enum {
    BUCKET_COUNT = 1 << 16,
    // An entity that is not wide reaches at most one chunk from its own; the fringe is one more.
    NEWS_MARGIN_CHUNKS = 2,
    SWEEP_RECORDS_PER_ROUND = 64,
    SAMPLE_BATCH = 64,
    // Reading every awake body in order beats looking up the tracked ones, up to this many for each.
    AWAKE_PER_MOVER_MAX = 4,
};

static void note_slot(interest_index *interest, uint32_t slot) {
    while (interest->is_noted.count <= slot) {
        ARRAY_PUSH(interest->is_noted, false);
    }
    if (!interest->is_noted.items[slot]) {
        interest->is_noted.items[slot] = true;
        ARRAY_PUSH(interest->noted_slots, slot);
    }
}

void interest_init(interest_index *interest, entity_tracker *tracker) {
    *interest = (interest_index){.tracker = tracker};
    const chunk_box bounds = chunk_box_grown(
        window_shape_bounds(world_window_shape(tracker->sim), chunk_at(0, 0, 0)), NEWS_MARGIN_CHUNKS);
    FOR_AXES (axis) {
        while ((bounds.max.along[axis] - bounds.min.along[axis]) >> interest->region_shift[axis] >= 4) {
            interest->region_shift[axis]++;
        }
    }
    // The first round finds the wide ones among them.
    for (uint32_t slot = 0; slot < world_slot_limit(tracker->sim); slot++) {
        note_slot(interest, slot);
    }
}

void interest_free(interest_index *interest) {
    memory_free(interest->buckets);
    ARRAY_FREE(interest->clients);
    ARRAY_FREE(interest->noted_slots);
    ARRAY_FREE(interest->is_noted);
    ARRAY_FREE(interest->chunks);
    ARRAY_FREE(interest->members);
    ARRAY_FREE(interest->candidates);
}

static client_array *bucket_of_region(const interest_index *interest, int64_t x, int64_t y, int64_t z) {
    uint64_t hash = mix_in(mix_in(mix64((uint64_t)x), (uint64_t)y), (uint64_t)z);
    return &interest->buckets[hash % BUCKET_COUNT];
}

static const client_array *clients_near(const interest_index *interest, chunk_coord chunk) {
    const int *shift = interest->region_shift;
    if (!interest->clients.count) {
        return &interest->clients;
    }
    return bucket_of_region(interest, chunk.along[0] >> shift[0], chunk.along[1] >> shift[1],
                            chunk.along[2] >> shift[2]);
}

static const region_box NO_REGIONS = {.min = {1, 1, 1}};

static void list_in_regions(interest_index *interest, replication_client *client, const region_box *regions,
                            const region_box *except, bool listed) {
    for (int64_t x = regions->min[0]; x <= regions->max[0]; x++) {
        for (int64_t y = regions->min[1]; y <= regions->max[1]; y++) {
            for (int64_t z = regions->min[2]; z <= regions->max[2]; z++) {
                if (cell_is_within((int64_t[3]){x, y, z}, except->min, except->max)) {
                    continue;
                }
                client_array *bucket = bucket_of_region(interest, x, y, z);
                if (listed) {
                    ARRAY_PUSH(*bucket, client);
                } else {
                    clients_drop(bucket, client);
                }
            }
        }
    }
}

void interest_listen_around_window(interest_index *interest, replication_client *client) {
    region_box regions = NO_REGIONS;
    if (client->placed) {
        const chunk_box heard = chunk_box_grown(client->window, NEWS_MARGIN_CHUNKS);
        FOR_AXES (axis) {
            regions.min[axis] = heard.min.along[axis] >> interest->region_shift[axis];
            regions.max[axis] = heard.max.along[axis] >> interest->region_shift[axis];
        }
    }
    list_in_regions(interest, client, &client->regions, &regions, false);
    list_in_regions(interest, client, &regions, &client->regions, true);
    client->regions = regions;
}

void interest_add_client(interest_index *interest, replication_client *client) {
    if (!interest->buckets) {
        interest->buckets = memory_zeroed(BUCKET_COUNT, sizeof *interest->buckets);
    }
    client->regions = NO_REGIONS;
    ARRAY_PUSH(interest->clients, client);
}

void interest_remove_client(interest_index *interest, replication_client *client) {
    client->placed = false;
    interest_listen_around_window(interest, client);
    clients_drop(&interest->clients, client);
    ARRAY_FREE(client->marks);
}

static bool is_alive(const world *sim, far_id entity) {
    return world_entity_body(sim, entity) != NULL;
}

static void forget_dead_marks(const world *sim, replication_client *client) {
    size_t kept = 0;
    for (size_t i = 0; i < client->marks.count; i++) {
        if (is_alive(sim, client->marks.items[i].entity)) {
            client->marks.items[kept++] = client->marks.items[i];
        }
    }
    client->marks.count = kept;
}

bool interest_mark(const interest_index *interest, replication_client *client, far_id entity,
                   relevance mark) {
    if (!is_alive(interest->tracker->sim, entity)) {
        return false;
    }
    size_t index = sight_mark_index(client, entity);
    bool listed = index < client->marks.count && client->marks.items[index].entity == entity;
    if (mark == (listed ? client->marks.items[index].mark : RELEVANCE_BY_POSITION)) {
        return true;
    }
    bool is_full =
        client->marks.count == client->marks.capacity || client->marks.count == REPLICATION_MARKS_MAX;
    if (is_full && !listed) {
        forget_dead_marks(interest->tracker->sim, client);
        index = sight_mark_index(client, entity);
    }
    if (mark == RELEVANCE_BY_POSITION) {
        ARRAY_REMOVE(client->marks, index);
    } else if (listed) {
        client->marks.items[index].mark = mark;
    } else if (client->marks.count == REPLICATION_MARKS_MAX) {
        return false;
    } else {
        ARRAY_INSERT(client->marks, index, (client_mark){entity, mark});
    }
    client->must_rescan = true;
    client->view.changes++;
    return true;
}

void interest_observe(interest_index *interest, const world_event *events, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const world_event *event = &events[i];
        uint32_t slot = event->slot;
        switch (event->type) {
        case EVENT_CROSSED:
            // A tracked entity is sampled anyway: it moves, or another event names it.
            if (tracker_find(interest->tracker, slot) == NOT_TRACKED &&
                clients_near(interest, event->crossing.to)->count) {
                note_slot(interest, slot);
            }
            break;
        case EVENT_SPAWNED:
        case EVENT_REMOVED:
        case EVENT_CHANGED:
        case EVENT_FELL_ASLEEP:
        case EVENT_WOKE:
        case EVENT_JOINED:
        case EVENT_LEFT:
            note_slot(interest, slot);
            break;
        default:
            break;
        }
    }
}

void interest_admit(interest_index *interest, replication_client *client, uint32_t record) {
    client->crowded |= client->view.in_view >= interest->tracker->settings->max_entities_in_view ||
                       !view_enter(&client->view, interest->tracker, record);
}

static void reconsider(interest_index *interest, replication_client *client, uint32_t record) {
    const tracked_entity *entity = &interest->tracker->entities.items[record];
    sight_zone zone = sight_of_entity(interest->tracker->sim, client, entity);
    uint16_t handle = view_find(&client->view, entity->id);
    if (handle == NO_HANDLE) {
        if (zone == ZONE_INSIDE) {
            interest_admit(interest, client, record);
        }
    } else if (zone == ZONE_OUTSIDE) {
        view_leave(&client->view, interest->tracker, handle, false);
    } else {
        view_activate(&client->view, handle);
    }
}

// Most news changes nothing for most clients, which this finds out without touching their views.
// `news` is NULL for an entity that was not tracked before.
static void tell(interest_index *interest, const client_array *clients, uint32_t record,
                 const entity_news *news) {
    const world *sim = interest->tracker->sim;
    const footprint *place = &interest->tracker->entities.items[record].place;
    for (size_t i = 0; i < clients->count; i++) {
        touch(&clients->items[i]->placed);
        touch(&clients->items[i]->window.max.along[2]);
    }
    for (size_t i = 0; i < clients->count; i++) {
        replication_client *client = clients->items[i];
        if (!client->placed) {
            continue;
        }
        sight_zone zone = sight_by_position(sim, client, place);
        sight_zone before = !news           ? ZONE_OUTSIDE
                            : news->shifted ? sight_by_position(sim, client, &news->before)
                                            : zone;
        if ((zone != before && zone != ZONE_FRINGE) || (zone != ZONE_OUTSIDE && news && news->stirred)) {
            reconsider(interest, client, record);
        }
    }
}

static void announce(interest_index *interest, uint32_t record, const entity_news *news) {
    const footprint *place = &interest->tracker->entities.items[record].place;
    const footprint *before = news && news->shifted ? &news->before : place;
    if (place->wide || before->wide) {
        tell(interest, &interest->clients, record, news);
        return;
    }
    const client_array *near = clients_near(interest, place->chunk);
    const client_array *near_before = clients_near(interest, before->chunk);
    tell(interest, near, record, news);
    if (near_before != near) {
        tell(interest, near_before, record, news);
    }
}

static void tell_of_destruction(interest_index *interest, const client_array *clients, uint32_t record) {
    const tracked_entity *entity = &interest->tracker->entities.items[record];
    for (size_t i = 0; i < clients->count && entity->watchers; i++) {
        uint16_t handle = view_find(&clients->items[i]->view, entity->id);
        if (handle != NO_HANDLE) {
            view_leave(&clients->items[i]->view, interest->tracker, handle, true);
        }
    }
}

static void drop_if_unwanted(interest_index *interest, uint32_t record) {
    const tracked_entity *entity = &interest->tracker->entities.items[record];
    if (entity->id && !entity->watchers && !entity->place.wide &&
        !clients_near(interest, entity->place.chunk)->count) {
        tracker_remove(interest->tracker, record);
    }
}

static inline void pass_on(interest_index *interest, uint32_t record, const entity_news *news) {
    if (news->shifted || news->stirred) {
        announce(interest, record, news);
        drop_if_unwanted(interest, record);
    }
}

static void look_into_slot(interest_index *interest, uint32_t slot) {
    entity_tracker *tracker = interest->tracker;
    far_id id = world_entity_in_slot(tracker->sim, slot);
    entity_status status;
    ENSURE(!id || world_entity_status(tracker->sim, id, &status));
    uint32_t record = tracker_find(tracker, slot);
    if (record != NOT_TRACKED) {
        if (id && tracker->entities.items[record].id == id) {
            entity_news news;
            tracker_sample(tracker, record, &status, &news);
            pass_on(interest, record, &news);
            return;
        }
        tell_of_destruction(interest, clients_near(interest, tracker->entities.items[record].place.chunk),
                            record);
        tell_of_destruction(interest, &interest->clients, record); // any who watch it from afar
        tracker_remove(tracker, record);
    }
    if (id && (clients_near(interest, chunk_of_position(&status.state.position))->count ||
               tracker_would_be_wide(tracker, &status))) {
        announce(interest, tracker_add(tracker, &status), NULL);
    }
}

// In passes, so that the cache misses of each overlap.
static void resample_batch(interest_index *interest, const body_row *rows, size_t count) {
    entity_tracker *tracker = interest->tracker;
    const body_store *bodies = scene_bodies(world_scene(tracker->sim));
    uint32_t records[SAMPLE_BATCH];
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = rows[i].block->slot[rows[i].lane];
        records[i] = tracker_find(tracker, slot);
        if (records[i] != NOT_TRACKED) {
            touch(&bodies->slots.items[slot].chunk);
            touch(&tracker->entities.items[records[i]].state);
            touch(&tracker->entities.items[records[i]].track);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (records[i] == NOT_TRACKED) {
            continue;
        }
        const tracked_entity *entity = &tracker->entities.items[records[i]];
        if (entity->track < tracker->history.before->tracks.count) {
            touch(&tracker->history.before->tracks.items[entity->track]);
            touch(&tracker->history.now->tracks.items[entity->track]);
        }
        if (entity->is_mover) {
            world_prefetch_mover(tracker->sim, entity->id);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (records[i] != NOT_TRACKED &&
            tracker->entities.items[records[i]].sampled_round != (uint16_t)tracker->round) {
            body_state state = row_state(bodies, rows[i]);
            entity_news news;
            tracker_sample_awake(tracker, records[i], &state, &news);
            pass_on(interest, records[i], &news);
        }
    }
}

static void resample_movers(interest_index *interest) {
    const entity_tracker *tracker = interest->tracker;
    const body_store *bodies = scene_bodies(world_scene(tracker->sim));
    body_row rows[SAMPLE_BATCH];
    uint32_t awake = bodies->awake.rows;
    if (awake <= AWAKE_PER_MOVER_MAX * tracker->movers.count) {
        for (uint32_t first = 0; first < awake; first += SAMPLE_BATCH) {
            uint32_t count = awake - first < SAMPLE_BATCH ? awake - first : SAMPLE_BATCH;
            for (uint32_t i = 0; i < count; i++) {
                rows[i] = table_row(&bodies->awake, first + i);
            }
            touch_bytes(rows[0].block, (count + BLOCK_ROWS - 1) / BLOCK_ROWS * sizeof(body_block));
            resample_batch(interest, rows, count);
        }
        return;
    }
    // Backwards, because one that drops out is replaced by the last.
    for (size_t left = tracker->movers.count; left > 0;) {
        size_t count = left < SAMPLE_BATCH ? left : SAMPLE_BATCH;
        for (size_t i = 0; i < count; i++) {
            rows[i] = store_row(bodies, tracker->movers.items[--left].slot);
        }
        resample_batch(interest, rows, count);
    }
}

void interest_spread_news(interest_index *interest) {
    entity_tracker *tracker = interest->tracker;
    for (size_t i = 0; i < interest->noted_slots.count; i++) {
        interest->is_noted.items[interest->noted_slots.items[i]] = false;
        look_into_slot(interest, interest->noted_slots.items[i]);
    }
    interest->noted_slots.count = 0;
    resample_movers(interest);
    for (size_t i = 0; i < SWEEP_RECORDS_PER_ROUND && i < tracker->entities.count; i++) {
        interest->sweep_record = (interest->sweep_record + 1) % tracker->entities.count;
        drop_if_unwanted(interest, (uint32_t)interest->sweep_record);
    }
}
