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
    PACKET_RECORDS_MAX = SNAPSHOT_PACKET_BYTES * 2, // the shortest has four bits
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
    uint16_t handle;
    uint8_t type; // an entity_record_type
    uint8_t age;  // of a delta's baseline
} decoded_record;

// The rest of a record that enters or has a state.
typedef struct {
    far_id id;
    shared_def *def;
    uint8_t teleports;
    bool at_rest;
    entity_stance stance;
    body_state state; // only its chunk, unless it is at rest
} decoded_state;

// A packet that has been read. Its motions are drafted in `frame`, in the order of their records.
typedef struct {
    packet_header header;
    baseline_frame *frame;
    size_t motion_end;
    size_t record_count;
    decoded_record records[PACKET_RECORDS_MAX];
    shared_def *defs[DEF_TABLE_SIZE + 1];
} decoded_packet;

struct snapshot_store {
    snapshot_listener listener;
    // By handle, which the server gives so that those that move lie together. A free one has no definition.
    ARRAY(stored_entity) entities;
    ARRAY(uint16_t) listed;
    baseline_store baselines;
    handle_map handles;
    shared_def *defs[DEF_TABLE_SIZE];
    snapshot_parameters parameters;
    snapshot_progress progress;
    snapshot_own own;

    // The newest snapshot: which parts came, and which make it complete (0 while that is unknown).
    uint64_t number;
    uint32_t parts, complete_parts;

    // Of the packet being decoded.
    ARRAY(decoded_state) states;
    ARRAY(shared_def *) new_defs;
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
    for (size_t index = 0; index < DEF_TABLE_SIZE; index++) {
        release_def((snapshot_def *)store->defs[index]);
    }
    ARRAY_FREE(store->entities);
    ARRAY_FREE(store->listed);
    baselines_free(&store->baselines);
    ARRAY_FREE(store->states);
    ARRAY_FREE(store->new_defs);
    handle_map_free(&store->handles);
    memory_free(store);
}

static stored_entity *entity_of_handle(const snapshot_store *store, uint16_t handle) {
    return handle < store->entities.count && store->entities.items[handle].shown.def
               ? &store->entities.items[handle]
               : NULL;
}

static bool read_introduction(snapshot_store *store, bit_reader *reader, decoded_packet *packet,
                              uint16_t handle, decoded_state *whole) {
    introduction intro;
    take_introduction(reader, &intro);
    if (reader->failed) {
        return false;
    }
    if (intro.def_bytes) {
        shared_def *fresh = memory_zeroed(1, sizeof *fresh);
        fresh->users = 1;
        ARRAY_PUSH(store->new_defs, fresh);
        packet->defs[intro.def_index] = fresh;
        byte_reader bytes = reader_over(intro.def, intro.def_bytes);
        fresh->def = read_snapshot_def(&bytes);
        if (bytes.failed) {
            return false;
        }
    }
    for (const decoded_state *earlier = store->states.items; earlier != whole; earlier++) {
        if (earlier->id == intro.id) {
            return false;
        }
    }
    whole->id = intro.id;
    whole->def = packet->defs[intro.def_index];
    uint16_t expected = entity_of_handle(store, handle) ? handle : NO_HANDLE;
    return whole->def && handle_map_find(&store->handles, intro.id) == expected;
}

static quantised_motion *draft_motions(decoded_packet *packet, size_t count) {
    packet->motion_end += count;
    ARRAY_RESERVE(packet->frame->motions, packet->motion_end);
    return &packet->frame->motions.items[packet->motion_end - count];
}

static bool read_state(snapshot_store *store, bit_reader *reader, decoded_packet *packet,
                       const record_head *head) {
    const packet_header *header = &packet->header;
    decoded_state *whole = ARRAY_ADD(store->states);
    *whole = (decoded_state){0};
    uint16_t handle = (uint16_t)head->handle;
    if (head->type == RECORD_ENTER ? !read_introduction(store, reader, packet, handle, whole)
                                   : !entity_of_handle(store, handle)) {
        return false;
    }
    take_state_head(reader, &whole->teleports, &whole->at_rest);
    if (whole->at_rest) {
        take_exact_pose(reader, header->centre, &whole->state);
        whole->stance = take_bits(reader, 1) ? take_stance(reader) : (entity_stance){0};
    } else {
        chunk_coord chunk;
        take_whole_motion(reader, &header->parameters, header->centre, &chunk, draft_motions(packet, 1));
        chunk_to_array(chunk, whole->state.position.chunk);
    }
    return true;
}

static bool read_deltas(const snapshot_store *store, bit_reader *reader, decoded_packet *packet,
                        const record_head *head) {
    const packet_header *header = &packet->header;
    const baseline_frame *from = baselines_frame(&store->baselines, header->number - head->age);
    if (!from || header->tick - from->tick > PREDICTION_TICKS_MAX ||
        head->handle + head->more >= store->entities.count) {
        return false;
    }
    uint32_t ticks = (uint32_t)(header->tick - from->tick);
    quantised_motion *motion = draft_motions(packet, head->more + 1);
    touch_bytes(&store->entities.items[head->handle], (head->more + 1) * sizeof(stored_entity));
    for (uint32_t handle = head->handle; handle <= head->handle + head->more; handle++, motion++) {
        const stored_entity *entity = &store->entities.items[handle];
        const quantised_motion *base =
            entity->shown.def ? baselines_find(from, &entity->baselines, (uint16_t)handle) : NULL;
        if (!base) {
            return false;
        }
        prefetch(base + FETCH_AHEAD);
        prefetch(motion + FETCH_AHEAD);
        take_motion_delta(reader, &header->parameters, base, ticks, motion);
        if (!motion_is_in_world(&header->parameters, motion, entity->shown.state.position.chunk)) {
            return false;
        }
    }
    return true;
}

static bool read_records(snapshot_store *store, bit_reader *reader, decoded_packet *packet) {
    record_cursor cursor = {0};
    for (record_head head; (head = take_record_head(reader, &cursor)).type != RECORD_END;) {
        bool has_state = head.type == RECORD_STATE || head.type == RECORD_ENTER;
        if (packet->record_count + head.more >= PACKET_RECORDS_MAX ||
            (head.type == RECORD_DELTA && !read_deltas(store, reader, packet, &head)) ||
            (has_state && !read_state(store, reader, packet, &head))) {
            return false;
        }
        for (uint32_t handle = head.handle; handle <= head.handle + head.more; handle++) {
            packet->records[packet->record_count++] =
                (decoded_record){(uint16_t)handle, (uint8_t)head.type, (uint8_t)head.age};
        }
    }
    size_t padding = reader->count - reader->offset;
    return !reader->failed && padding < 8 && take_bits(reader, (unsigned)padding) == 0;
}

static uint64_t rotation_key(const quantised_motion *motion) {
    const int16_t *kept = motion->rotation;
    return (uint64_t)(4u | motion->largest) << 48 | (uint64_t)(uint16_t)kept[0] << 32 |
           (uint64_t)(uint16_t)kept[1] << 16 | (uint16_t)kept[2];
}

// Takes the packet's next motion, from a chunk near it. True when the pose is another.
static inline bool take_on_motion(snapshot_store *store, stored_entity *entity, const decoded_packet *packet,
                                  uint64_t oldest_needed) {
    const snapshot_parameters *parameters = &packet->header.parameters;
    const quantised_motion *motion = &packet->frame->motions.items[packet->frame->motions.count];
    snapshot_entity *shown = &entity->shown;
    bool moved = dequantise_travel(parameters, motion, &shown->state);
    if (rotation_key(motion) != entity->rotation_key) {
        far_quat rotation = dequantise_rotation(parameters, motion);
        moved |= !quat_equal(rotation, shown->state.rotation);
        shown->state.rotation = rotation;
        entity->rotation_key = rotation_key(motion);
    }
    shown->tick = packet->header.tick;
    shown->at_rest = false;
    shown->stance = motion->stance;
    baselines_drop(&store->baselines, &entity->baselines, oldest_needed);
    baselines_keep(packet->frame, &entity->baselines, shown->handle);
    return moved;
}

static void take_on_state(snapshot_store *store, stored_entity *entity, const decoded_packet *packet,
                          const decoded_state *whole) {
    uint64_t number = packet->header.number;
    entity->shown.state = whole->state;
    entity->teleports = whole->teleports;
    entity->rotation_key = 0;
    if (!whole->at_rest) {
        (void)take_on_motion(store, entity, packet,
                             number > BASELINE_AGE_MAX ? number - BASELINE_AGE_MAX : 0);
        return;
    }
    entity->shown.tick = packet->header.tick;
    entity->shown.at_rest = true;
    entity->shown.stance = whole->stance;
    baselines_drop(&store->baselines, &entity->baselines, UINT64_MAX);
}

static void add_entity(snapshot_store *store, uint16_t handle, const decoded_packet *packet,
                       const decoded_state *whole) {
    while (store->entities.count <= handle) {
        ARRAY_ADD(store->entities)->shown.def = NULL;
    }
    handle_map_add(&store->handles, whole->id, handle);
    whole->def->users++;
    stored_entity *entity = &store->entities.items[handle];
    *entity = (stored_entity){.shown = {.id = whole->id, .def = &whole->def->def, .handle = handle},
                              .index = (uint16_t)store->listed.count};
    ARRAY_PUSH(store->listed, handle);
    take_on_state(store, entity, packet, whole);
    if (store->listener.entered) {
        store->listener.entered(store->listener.context, &entity->shown);
    }
}

static bool is_next_jostled(const decoded_packet *packet) {
    return packet->frame->motions.items[packet->frame->motions.count].flight == FLIGHT_JOSTLED;
}

// `before` is NULL when the entity's velocities need no refining.
static inline void report_update(snapshot_store *store, stored_entity *entity, const body_state *before,
                                 const snapshot_change *change) {
    uint64_t ticks = entity->shown.tick - change->held_until_tick;
    if (before && ticks) {
        refine_jostled_rates(before, (float)ticks / (float)store->parameters.tick_rate, &entity->shown.state);
    }
    if (store->listener.updated) {
        store->listener.updated(store->listener.context, &entity->shown, change);
    }
}

static void apply_delta(snapshot_store *store, stored_entity *entity, const decoded_packet *packet,
                        uint32_t age) {
    snapshot_change change = {.held_until_tick = snapshot_store_known_tick(store, &entity->shown)};
    bool jostled = is_next_jostled(packet);
    body_state before;
    if (jostled) {
        before = entity->shown.state;
    }
    // The server will never again code against an earlier snapshot.
    change.moved = take_on_motion(store, entity, packet, packet->header.number - age);
    report_update(store, entity, jostled ? &before : NULL, &change);
}

static void replace_state(snapshot_store *store, stored_entity *entity, const decoded_packet *packet,
                          const decoded_state *whole) {
    snapshot_change change = {.held_until_tick = snapshot_store_known_tick(store, &entity->shown),
                              .teleported = entity->teleports != whole->teleports};
    if (whole->def && entity->shown.def != &whole->def->def) {
        change.redefined = !snapshot_defs_equal(entity->shown.def, &whole->def->def);
        whole->def->users++;
        release_def(entity->shown.def);
        entity->shown.def = &whole->def->def;
    }
    bool jostled = !whole->at_rest && !change.teleported && is_next_jostled(packet);
    body_state before = entity->shown.state;
    take_on_state(store, entity, packet, whole);
    change.moved = !position_equal(&before.position, &entity->shown.state.position) ||
                   !quat_equal(before.rotation, entity->shown.state.rotation);
    report_update(store, entity, jostled ? &before : NULL, &change);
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

static void apply_records(snapshot_store *store, const decoded_packet *packet) {
    for (size_t i = 0; i < store->new_defs.count; i++) {
        store->progress.has_met_unknown_shape |= store->new_defs.items[i]->def.unknown.shape != 0;
    }
    for (size_t index = 0; store->new_defs.count && index < DEF_TABLE_SIZE; index++) {
        if (store->defs[index] != packet->defs[index]) {
            release_def((snapshot_def *)store->defs[index]);
            store->defs[index] = packet->defs[index];
            store->defs[index]->users++;
        }
    }
    const decoded_state *whole = store->states.items;
    for (size_t i = 0; i < packet->record_count; i++) {
        decoded_record record = packet->records[i];
        if (record.type == RECORD_DELTA) {
            apply_delta(store, &store->entities.items[record.handle], packet, record.age);
            continue;
        }
        stored_entity *entity = entity_of_handle(store, record.handle);
        if (record.type == RECORD_LEFT || record.type == RECORD_DESTROYED) {
            if (entity) {
                remove_entity(store, entity, record.type == RECORD_DESTROYED);
            }
        } else if (entity) {
            replace_state(store, entity, packet, whole++);
        } else {
            add_entity(store, record.handle, packet, whole++);
        }
    }
}

static void apply_packet(snapshot_store *store, decoded_packet *packet) {
    const packet_header *header = &packet->header;
    size_t handle_limit =
        packet->record_count ? packet->records[packet->record_count - 1].handle + (size_t)1 : 0;
    packet->frame = baselines_accept(&store->baselines, header->number, header->tick, handle_limit);
    if (header->number != store->number) {
        store->number = header->number;
        store->parts = store->complete_parts = 0;
        store->progress.snapshots++;
        store->progress.tick = header->tick;
        store->progress.window_centre = header->centre;
    }
    store->parameters = header->parameters;
    apply_records(store, packet);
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

static snapshot_verdict judge_header(const snapshot_store *store, const packet_header *header) {
    bool same_snapshot = header->number == store->number;
    if (header->number < store->number || (same_snapshot && store->parts >> header->part & 1)) {
        return SNAPSHOT_STALE;
    }
    if (!header->parameters.tick_rate || header->tick < store->progress.tick ||
        (same_snapshot && header->tick != store->progress.tick) ||
        (store->number && memcmp(&header->parameters, &store->parameters, sizeof header->parameters) != 0)) {
        return SNAPSHOT_MALFORMED;
    }
    return SNAPSHOT_ACCEPTED;
}

snapshot_verdict snapshot_store_decode(snapshot_store *store, const uint8_t *payload, size_t bytes) {
    decoded_packet packet;
    packet.header = (packet_header){.parameters = store->parameters};
    byte_reader front = reader_over(payload, bytes);
    read_packet_header(&front, &packet.header);
    snapshot_verdict verdict = front.failed || bytes > SNAPSHOT_PACKET_BYTES
                                   ? SNAPSHOT_MALFORMED
                                   : judge_header(store, &packet.header);
    if (verdict != SNAPSHOT_ACCEPTED) {
        return verdict;
    }
    uint8_t padded[SNAPSHOT_PACKET_BYTES + BITS_SLACK_BYTES];
    memcpy(padded, payload + front.offset, reader_left(&front));
    memset(padded + reader_left(&front), 0, BITS_SLACK_BYTES);
    bit_reader reader = {.data = padded, .count = reader_left(&front) * 8};
    memcpy((void *)packet.defs, (const void *)store->defs, sizeof store->defs);
    packet.defs[DEF_TABLE_SIZE] = NULL;
    packet.frame = baselines_draft(&store->baselines, packet.header.number);
    packet.motion_end = packet.frame->motions.count;
    packet.record_count = store->states.count = store->new_defs.count = 0;

    bool sound = read_records(store, &reader, &packet);
    if (sound) {
        apply_packet(store, &packet);
    }
    for (size_t i = 0; i < store->new_defs.count; i++) {
        release_def(&store->new_defs.items[i]->def);
    }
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
