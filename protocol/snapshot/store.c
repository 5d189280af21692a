// Decodes snapshot packets into a client's entities. A packet is read and checked whole before any
// of it is applied. Snapshots apply only in rising order, so nothing old can undo something newer.
#include "protocol/snapshot/store.h"

#include "common/base/memory.h"
#include "common/base/prefetch.h"
#include "protocol/snapshot/baselines.h"
#include "protocol/snapshot/handle_map.h"
#include "protocol/snapshot/packet.h"

enum {
    FETCH_AHEAD = 8,
    USUAL_RECORDS = 256
};

_Static_assert((int)BASELINE_AGE_MAX < (int)BASELINE_FRAMES, "a frame outlasts its use");

typedef struct {
    snapshot_def def; // first, so that an entity's pointer leads back here
    uint32_t users;
} shared_def;

typedef struct {
    snapshot_entity shown;
    held_baselines baselines;
    uint64_t rotation_key; // of the motion that is shown; 0 at rest
    uint16_t index;        // in the list of handles
    uint8_t teleports;
} stored_entity;

typedef struct {
    record_type type;
    uint16_t handle;
    uint8_t teleports;
    bool at_rest;
    far_id id;
    shared_def *def;
    uint64_t oldest_needed; // the server will never again code against an earlier snapshot
    quantised_motion motion;
    body_state state;
} decoded_record;

struct snapshot_store {
    snapshot_listener listener;
    // By handle, which the server gives so that those that move lie together. A free one has no definition.
    ARRAY(stored_entity) entities;
    ARRAY(uint16_t) listed;
    baseline_store baselines;
    handle_map handles;
    shared_def *defs[DEF_SLOTS];
    snapshot_parameters parameters;
    snapshot_progress progress;
    snapshot_own own;

    // The newest snapshot: which parts came, and which make it complete (0 while that is unknown).
    uint64_t number;
    uint32_t parts, complete_parts;

    // The packet being decoded.
    ARRAY(decoded_record) records;
    ARRAY(shared_def *) new_defs;
    shared_def *packet_defs[DEF_SLOTS + 1];
};

static void release_def(const snapshot_def *def) {
    shared_def *shared = (shared_def *)def;
    if (shared && --shared->users == 0) {
        memory_free(shared);
    }
}

snapshot_store *snapshot_store_create(const snapshot_listener *listener) {
    snapshot_store *store = memory_zeroed(1, sizeof *store);
    if (listener) {
        store->listener = *listener;
    }
    return store;
}

void snapshot_store_destroy(snapshot_store *store) {
    if (!store) {
        return;
    }
    for (size_t i = 0; i < store->entities.count; i++) {
        release_def(store->entities.items[i].shown.def);
    }
    for (size_t slot = 0; slot < DEF_SLOTS; slot++) {
        release_def((snapshot_def *)store->defs[slot]);
    }
    ARRAY_FREE(store->entities);
    ARRAY_FREE(store->listed);
    baselines_free(&store->baselines);
    ARRAY_FREE(store->new_defs);
    handle_map_free(&store->handles);
    memory_free(store);
}

static stored_entity *entity_of_handle(const snapshot_store *store, uint16_t handle) {
    return handle < store->entities.count && store->entities.items[handle].shown.def
               ? &store->entities.items[handle]
               : NULL;
}

static bool read_introduction(snapshot_store *store, bit_reader *reader, decoded_record *record) {
    introduction intro;
    take_introduction(reader, &intro);
    if (reader->failed) {
        return false;
    }
    if (intro.def_bytes) {
        shared_def *fresh = memory_zeroed(1, sizeof *fresh);
        fresh->users = 1;
        ARRAY_PUSH(store->new_defs, fresh);
        store->packet_defs[intro.def_slot] = fresh;
        if (!introduction_read_def(&intro, &fresh->def)) {
            return false;
        }
    }
    for (const decoded_record *earlier = store->records.items; earlier != record; earlier++) {
        if (earlier->type == RECORD_ENTER && earlier->id == intro.id) {
            return false;
        }
    }
    record->id = intro.id;
    record->def = store->packet_defs[intro.def_slot];
    uint16_t expected = entity_of_handle(store, record->handle) ? record->handle : NO_HANDLE;
    return record->def && handle_map_find(&store->handles, intro.id) == expected;
}

static bool read_state(bit_reader *reader, const packet_header *header, decoded_record *record) {
    take_state_head(reader, &record->teleports, &record->at_rest);
    record->oldest_needed = header->number > BASELINE_AGE_MAX ? header->number - BASELINE_AGE_MAX : 0;
    if (record->at_rest) {
        take_exact_pose(reader, header->centre, &record->state);
        record->motion.stance = take_bits(reader, 1) ? take_stance(reader) : (entity_stance){0};
        return true;
    }
    int64_t chunk[3];
    take_whole_motion(reader, &header->parameters, header->centre, chunk, &record->motion);
    return !reader->failed && dequantise_motion(&header->parameters, &record->motion, chunk, &record->state);
}

static uint64_t rotation_key(const quantised_motion *motion) {
    uint64_t key = 4u | motion->largest;
    FOR_AXES (axis) {
        key = key << 16 | (uint16_t)motion->rotation[axis];
    }
    return key;
}

static bool read_delta(const snapshot_store *store, bit_reader *reader, const packet_header *header,
                       const stored_entity *entity, uint32_t age, decoded_record *record) {
    record->oldest_needed = header->number - age;
    record->teleports = entity->teleports;
    record->at_rest = false;
    uint64_t tick = 0;
    const quantised_motion *base =
        baselines_find(&store->baselines, &entity->baselines, record->handle, record->oldest_needed, &tick);
    if (!base || header->tick - tick > PREDICTION_TICKS_MAX) {
        return false;
    }
    prefetch(base + FETCH_AHEAD);
    take_motion_delta(reader, &header->parameters, base, (uint32_t)(header->tick - tick), &record->motion);
    if (!reader->failed && rotation_key(&record->motion) == entity->rotation_key) {
        record->state.rotation = entity->shown.state.rotation;
        return dequantise_travel(&header->parameters, &record->motion, entity->shown.state.position.chunk,
                                 &record->state);
    }
    return !reader->failed && dequantise_motion(&header->parameters, &record->motion,
                                                entity->shown.state.position.chunk, &record->state);
}

static bool read_record(snapshot_store *store, bit_reader *reader, const packet_header *header,
                        const record_head *head, uint16_t handle) {
    decoded_record *record = ARRAY_ADD(store->records);
    record->type = head->type;
    record->handle = handle;
    const stored_entity *entity = entity_of_handle(store, handle);
    switch (head->type) {
    case RECORD_DELTA:
        return entity && read_delta(store, reader, header, entity, head->age, record);
    case RECORD_STATE:
        return entity && read_state(reader, header, record);
    case RECORD_ENTER:
        return read_introduction(store, reader, record) && read_state(reader, header, record);
    default:
        return true;
    }
}

static bool read_records(snapshot_store *store, bit_reader *reader, const packet_header *header) {
    record_cursor cursor = {0};
    for (record_head head; (head = take_record_head(reader, &cursor)).type != RECORD_END;) {
        for (uint32_t handle = head.handle; handle <= head.handle + head.more; handle++) {
            if (handle + FETCH_AHEAD < store->entities.count) {
                prefetch_bytes(&store->entities.items[handle + FETCH_AHEAD], sizeof(stored_entity));
            }
            if (!read_record(store, reader, header, &head, (uint16_t)handle)) {
                return false;
            }
        }
    }
    size_t padding = reader->count - reader->offset;
    return !reader->failed && padding < 8 && take_bits(reader, (unsigned)padding) == 0;
}

static void take_on_state(snapshot_store *store, stored_entity *entity, const packet_header *header,
                          const decoded_record *record) {
    entity->shown.state = record->state;
    entity->shown.tick = header->tick;
    entity->shown.at_rest = record->at_rest;
    entity->shown.stance = record->motion.stance;
    entity->teleports = record->teleports;
    entity->rotation_key = record->at_rest ? 0 : rotation_key(&record->motion);
    baselines_drop(&store->baselines, &entity->baselines,
                   record->at_rest ? UINT64_MAX : record->oldest_needed);
    if (!record->at_rest) {
        baselines_keep(&store->baselines, &entity->baselines, record->handle, header->number, header->tick,
                       &record->motion);
    }
}

static void add_entity(snapshot_store *store, const packet_header *header, const decoded_record *record) {
    while (store->entities.count <= record->handle) {
        ARRAY_ADD(store->entities)->shown.def = NULL;
    }
    handle_map_add(&store->handles, record->id, record->handle);
    record->def->users++;
    stored_entity *entity = &store->entities.items[record->handle];
    *entity = (stored_entity){.shown = {.id = record->id, .def = &record->def->def, .handle = record->handle},
                              .index = (uint16_t)store->listed.count};
    ARRAY_PUSH(store->listed, record->handle);
    take_on_state(store, entity, header, record);
    if (store->listener.entered) {
        store->listener.entered(store->listener.context, &entity->shown);
    }
}

static bool defs_equal(const snapshot_def *a, const snapshot_def *b) {
    introduction first;
    introduction second;
    introduction_define(&first, a->kind, &a->body);
    introduction_define(&second, b->kind, &b->body);
    return first.def_bytes == second.def_bytes && memcmp(first.def, second.def, first.def_bytes) == 0;
}

static bool poses_equal(const body_state *a, const body_state *b) {
    return position_equal(&a->position, &b->position) && a->rotation.x == b->rotation.x &&
           a->rotation.y == b->rotation.y && a->rotation.z == b->rotation.z && a->rotation.w == b->rotation.w;
}

static void update_entity(snapshot_store *store, stored_entity *entity, const packet_header *header,
                          const decoded_record *record) {
    snapshot_change change = {.held_until_tick = snapshot_store_known_tick(store, &entity->shown),
                              .moved = !poses_equal(&entity->shown.state, &record->state),
                              .teleported = entity->teleports != record->teleports};
    if (record->type == RECORD_ENTER && entity->shown.def != &record->def->def) {
        change.redefined = !defs_equal(entity->shown.def, &record->def->def);
        record->def->users++;
        release_def(entity->shown.def);
        entity->shown.def = &record->def->def;
    }
    body_state before = entity->shown.state;
    uint64_t ticks = header->tick - change.held_until_tick;
    take_on_state(store, entity, header, record);
    if (!record->at_rest && record->motion.flight == FLIGHT_JOSTLED && !change.teleported && ticks) {
        refine_jostled_rates(&before, (float)ticks / (float)header->parameters.tick_rate,
                             &entity->shown.state);
    }
    if (store->listener.updated) {
        store->listener.updated(store->listener.context, &entity->shown, &change);
    }
}

static void remove_entity(snapshot_store *store, stored_entity *entity, bool destroyed) {
    if (store->listener.left) {
        store->listener.left(store->listener.context, &entity->shown, destroyed);
    }
    handle_map_remove(&store->handles, entity->shown.id);
    release_def(entity->shown.def);
    entity->shown.def = NULL;
    baselines_drop(&store->baselines, &entity->baselines, UINT64_MAX);
    uint16_t last = store->listed.items[--store->listed.count];
    store->listed.items[entity->index] = last;
    store->entities.items[last].index = entity->index;
}

static void apply_records(snapshot_store *store, const packet_header *header) {
    for (size_t slot = 0; store->new_defs.count && slot < DEF_SLOTS; slot++) {
        if (store->defs[slot] != store->packet_defs[slot]) {
            release_def((snapshot_def *)store->defs[slot]);
            store->defs[slot] = store->packet_defs[slot];
            store->defs[slot]->users++;
        }
    }
    for (size_t i = 0; i < store->records.count; i++) {
        const decoded_record *record = &store->records.items[i];
        stored_entity *entity = entity_of_handle(store, record->handle);
        if (record->type == RECORD_LEFT || record->type == RECORD_DESTROYED) {
            if (entity) {
                remove_entity(store, entity, record->type == RECORD_DESTROYED);
            }
        } else if (entity) {
            update_entity(store, entity, header, record);
        } else {
            add_entity(store, header, record);
        }
    }
}

static void apply_packet(snapshot_store *store, const packet_header *header) {
    if (header->number != store->number) {
        store->number = header->number;
        store->parts = store->complete_parts = 0;
        store->progress.snapshots++;
        store->progress.tick = header->tick;
        memcpy(store->progress.window_centre, header->centre, sizeof header->centre);
    }
    store->parameters = header->parameters;
    apply_records(store, header);
    store->parts |= 1u << header->part;
    if (header->flags & PACKET_COMPLETE) {
        store->complete_parts = UINT32_MAX >> (SNAPSHOT_PARTS_MAX - 1 - header->part);
    }
    if (store->parts == store->complete_parts) {
        store->progress.complete_tick = header->tick;
    }
    if (header->has_own) {
        store->own = header->own;
        if (store->listener.own_updated) {
            store->listener.own_updated(store->listener.context, &store->own);
        }
    } else if (header->part == 0) {
        store->own.id = 0;
    }
}

snapshot_verdict snapshot_store_decode(snapshot_store *store, const uint8_t *payload, size_t bytes) {
    packet_header header = {.parameters = store->parameters};
    byte_reader front = reader_over(payload, bytes);
    read_packet_header(&front, &header);
    if (front.failed || bytes > SNAPSHOT_PACKET_BYTES) {
        return SNAPSHOT_MALFORMED;
    }
    bool same_snapshot = header.number == store->number;
    if (header.number < store->number || (same_snapshot && store->parts >> header.part & 1)) {
        return SNAPSHOT_STALE;
    }
    if (!header.parameters.tick_rate || header.tick < store->progress.tick ||
        (same_snapshot && header.tick != store->progress.tick) ||
        (store->number && memcmp(&header.parameters, &store->parameters, sizeof header.parameters) != 0)) {
        return SNAPSHOT_MALFORMED;
    }
    uint8_t padded[SNAPSHOT_PACKET_BYTES + BITS_SLACK_BYTES];
    memcpy(padded, payload + front.offset, reader_left(&front));
    memset(padded + reader_left(&front), 0, BITS_SLACK_BYTES);
    bit_reader reader = {.data = padded, .count = reader_left(&front) * 8};
    memcpy((void *)store->packet_defs, (const void *)store->defs, sizeof store->defs);
    store->new_defs.count = 0;
    ARRAY_RESERVE(store->records, USUAL_RECORDS);

    bool sound = read_records(store, &reader, &header);
    if (sound) {
        apply_packet(store, &header);
    }
    for (size_t i = 0; i < store->new_defs.count; i++) {
        release_def(&store->new_defs.items[i]->def);
    }
    // The next store in this process then gets the same memory, which is in the cache.
    ARRAY_FREE(store->records);
    return sound ? SNAPSHOT_ACCEPTED : SNAPSHOT_MALFORMED;
}

size_t snapshot_store_count(const snapshot_store *store) {
    return store->listed.count;
}

const snapshot_entity *snapshot_store_at(const snapshot_store *store, size_t index) {
    return &store->entities.items[store->listed.items[index]].shown;
}

const snapshot_entity *snapshot_store_find(const snapshot_store *store, far_id id) {
    const stored_entity *entity = entity_of_handle(store, handle_map_find(&store->handles, id));
    return entity ? &entity->shown : NULL;
}

const snapshot_own *snapshot_store_own(const snapshot_store *store) {
    return store->own.id ? &store->own : NULL;
}

const snapshot_progress *snapshot_store_progress(const snapshot_store *store) {
    return &store->progress;
}

uint64_t snapshot_store_known_tick(const snapshot_store *store, const snapshot_entity *entity) {
    return entity->tick > store->progress.complete_tick ? entity->tick : store->progress.complete_tick;
}
