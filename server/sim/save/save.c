// Captures a world, and writes the capture as sections.
#include "server/sim/save/save.h"

#include "common/dynamics/scene_save.h"
#include "server/sim/save/sections.h"
#include "server/sim/world_state.h"

#include <stdlib.h>

// A list goes on in a new section once it passes this.
enum {
    SECTION_TARGET_BYTES = 1 << 20
};

enum {
    PREPARE_STEP_BYTES = 64 << 10 // of each array
};

struct world_capture {
    uint64_t tick, hash, laws;
    size_t entity_count;
    scene_copy physics;
    terrain_capture *ground;
    entity_ids ids;
    record_array records;
    ARRAY(char) names; // what the records' names point into
    kind_array kinds;
    saved_mover_array movers;
    session_array sessions;
    past_pose_array past;
    uint32_t broadcast_backlog;
    game_capture *game; // NULL without one
};

typedef struct {
    save_sink *sink;
    void *context;
    save_section section;
    byte_writer bytes;
    bool stopped;
} section_writer;

world_capture *world_capture_create(void) {
    return memory_zeroed(1, sizeof(world_capture));
}

static void drop_terrain(world_capture *capture) {
    if (capture->ground) {
        terrain_capture_free(capture->ground);
    }
}

void world_capture_destroy(world_capture *capture) {
    if (capture) {
        drop_terrain(capture);
        ARRAY_FREE(capture->movers);
        game_capture_destroy(capture->game);
        scene_copy_free(&capture->physics);
        void *blocks[] = {capture->records.items,
                          capture->names.items,
                          capture->kinds.items,
                          capture->sessions.items,
                          capture->past.items,
                          capture->ids.skipped.items,
                          capture};
        memory_free_all(blocks, COUNT_OF(blocks));
    }
}

static void copy_names(world_capture *capture) {
    capture->names.count = 0;
    for (size_t slot = 0; slot < capture->records.count; slot++) {
        const char *name = capture->records.items[slot].name;
        size_t bytes = name ? strlen(name) + 1 : 0;
        ARRAY_APPEND(capture->names, name, bytes);
    }
    for (size_t slot = 0, at = 0; at < capture->names.count; slot++) {
        if (capture->records.items[slot].name) {
            capture->records.items[slot].name = &capture->names.items[at];
            at += strlen(&capture->names.items[at]) + 1;
        }
    }
}

void world_capture_take(world_capture *capture, const world *sim) {
    capture->tick = sim->tick;
    capture->hash = sim->hash;
    capture->laws = laws_digest(&sim->settings);
    capture->entity_count = sim->entity_count;
    scene_copy_take(&capture->physics, sim->physics);
    drop_terrain(capture);
    capture->ground = terrain_capture_take(sim->ground);
    capture->ids.next = sim->ids.next;
    capture->ids.unordered = sim->ids.unordered;
    ARRAY_COPY(capture->ids.skipped, sim->ids.skipped);
    ARRAY_COPY(capture->records, sim->records);
    ARRAY_COPY(capture->kinds, sim->kinds);
    ARRAY_COPY(capture->sessions, sim->sessions);
    capture->broadcast_backlog = sim->broadcast_backlog;
    capture->past.count = 0;
    size_t past_poses = sim->history.log.count - sim->history.first;
    ARRAY_APPEND(capture->past, &sim->history.log.items[sim->history.first], past_poses);
    movers_capture(sim, &capture->movers);
    copy_names(capture);
    capture->game = game_capture_take(capture->game, sim->game);
}

// Counts the items that it touches as held, and returns how many that now is.
static size_t touch_more(void *items, size_t item_bytes, size_t held, size_t wanted) {
    size_t most = PREPARE_STEP_BYTES / item_bytes;
    size_t more = wanted - held < most ? wanted - held : most;
    memset((char *)items + held * item_bytes, 0, more * item_bytes);
    return held + more;
}

#define PREPARE(to, wanted)                                                                                  \
    ((to).count < (wanted)                                                                                   \
         ? (ARRAY_RESERVE(to, wanted),                                                                       \
            (void)((to).count = touch_more((to).items, sizeof *(to).items, (to).count, wanted)))             \
         : (void)0)

void world_capture_prepare(world_capture *capture, const world *sim) {
    const body_store *bodies = scene_bodies(sim->physics);
    PREPARE(capture->physics.bodies.awake.blocks, bodies->awake.blocks.count);
    PREPARE(capture->physics.bodies.resting.blocks, bodies->resting.blocks.count);
    PREPARE(capture->physics.bodies.slots, bodies->slots.count);
    PREPARE(capture->records, sim->records.count);
}

static void flush(section_writer *out) {
    if (out->bytes.size && !out->stopped) {
        out->section.data = out->bytes.data;
        out->section.size = out->bytes.size;
        out->stopped = !out->sink(out->context, &out->section);
    }
    out->bytes.size = 0;
}

// Where to write one more item of a list. `slab` is NULL for a list that has no place.
static byte_writer *next_item(section_writer *out, uint32_t tag, const int64_t slab[3]) {
    const save_section wanted = {
        tag, SECTION_VERSION, {slab ? slab[0] : 0, slab ? slab[1] : 0, slab ? slab[2] : 0}};
    if (tag != out->section.tag || memcmp(wanted.slab, out->section.slab, sizeof wanted.slab) != 0 ||
        out->bytes.size >= SECTION_TARGET_BYTES) {
        flush(out);
        out->section = wanted;
    }
    return &out->bytes;
}

static void write_world(const world_capture *capture, section_writer *out) {
    byte_writer *bytes = next_item(out, SECTION_WORLD, NULL);
    write_u64(bytes, capture->tick);
    write_u64(bytes, capture->hash);
    write_u64(bytes, capture->laws);
    write_varint(bytes, capture->entity_count);
    write_varint(bytes, capture->sessions.count);
    write_varint(bytes, capture->physics.contacts.count);
    write_varint(bytes, capture->kinds.count);
    for (size_t i = 0; i < capture->kinds.count; i++) {
        write_text(bytes, capture->kinds.items[i].name);
    }
    flush(out);
}

static void write_voxels(world_capture *capture, section_writer *out) {
    size_t pieces = terrain_capture_piece_count(capture->ground);
    for (size_t piece = 0; piece < pieces && !out->stopped; piece++) {
        out->section = (save_section){SECTION_VOXELS, SECTION_VERSION};
        terrain_capture_write_piece(capture->ground, piece, out->section.slab, &out->bytes);
        flush(out);
    }
}

typedef struct {
    int64_t slab[3];
    uint32_t slot;
    far_id id;
} placed_slot;

static int compare_places(const void *first, const void *second) {
    const placed_slot *a = first;
    const placed_slot *b = second;
    FOR_AXES (axis) {
        if (a->slab[axis] != b->slab[axis]) {
            return a->slab[axis] < b->slab[axis] ? -1 : 1;
        }
    }
    return compare_u64(&a->id, &b->id);
}

static void write_entities(const world_capture *capture, section_writer *out) {
    const body_store *bodies = &capture->physics.bodies;
    ARRAY(placed_slot) living = {0};
    for (uint32_t slot = 1; slot < capture->records.count; slot++) {
        if (store_has(bodies, slot)) {
            const int64_t *chunk = bodies->slots.items[slot].chunk;
            ARRAY_PUSH(living, (placed_slot){{slab_of_chunk(chunk[0]), slab_of_chunk(chunk[1]),
                                              slab_of_chunk(chunk[2])},
                                             slot,
                                             store_id(bodies, slot)});
        }
    }
    if (living.count) {
        qsort(living.items, living.count, sizeof *living.items, compare_places);
    }
    for (size_t i = 0; i < living.count && !out->stopped; i++) {
        uint32_t slot = living.items[i].slot;
        byte_writer *bytes = next_item(out, SECTION_ENTITIES, living.items[i].slab);
        entity_def def = entity_def_in(bodies, &capture->records.items[slot], capture->kinds.items, slot);
        def.mover = saved_mover_def(&capture->movers, store_id(bodies, slot));
        sleep_state sleep = store_sleep_state(bodies, slot);
        write_varint(bytes, bodies->slots.items[slot].id);
        write_entity_def(bytes, &def);
        write_varint(bytes, sleep.still_ticks);
        write_varint(bytes, store_id(bodies, sleep.island_next));
    }
    ARRAY_FREE(living);
    for (size_t i = 0; i < capture->movers.count && !out->stopped; i++) {
        write_saved_mover(next_item(out, SECTION_MOVERS, NULL), &capture->movers.items[i]);
    }
}

static void write_sessions(const world_capture *capture, section_writer *out) {
    for (size_t i = 0; i < capture->sessions.count; i++) {
        const world_session *shown = &capture->sessions.items[i].shown;
        byte_writer *bytes = next_item(out, SECTION_SESSIONS, NULL);
        write_varint(bytes, shown->client_id);
        write_varint(bytes, shown->avatar);
        write_varint(bytes, shown->viewpoint);
        FOR_AXES (axis) {
            write_signed_varint(bytes, shown->window_centre[axis]);
        }
        write_user_data(bytes, shown->user_data);
    }
}

static void write_history(const world_capture *capture, section_writer *out) {
    for (size_t i = 0; i < capture->sessions.count; i++) {
        if (capture->sessions.items[i].view_time) {
            byte_writer *bytes = next_item(out, SECTION_VIEW_TIMES, NULL);
            write_varint(bytes, capture->sessions.items[i].shown.client_id);
            write_varint(bytes, capture->sessions.items[i].view_time);
        }
    }
    for (size_t i = 0; i < capture->past.count && !out->stopped; i++) {
        write_past_pose(next_item(out, SECTION_PAST_POSES, NULL), &capture->past.items[i]);
    }
}

static void write_contacts(world_capture *capture, section_writer *out) {
    u32_array order = {0};
    scene_copy_order_contacts(&capture->physics, &order);
    for (size_t i = 0; i < order.count && !out->stopped; i++) {
        const whole_contact *touch = &capture->physics.contacts.items[order.items[i]];
        byte_writer *bytes = next_item(out, SECTION_CONTACTS, NULL);
        write_varint(bytes, store_id(&capture->physics.bodies, pair_low(touch->head.pair)));
        write_varint(bytes, store_id(&capture->physics.bodies, pair_high(touch->head.pair)));
        write_contact(bytes, touch, order.items[i] >= capture->physics.awake_contacts);
    }
    ARRAY_FREE(order);
}

static byte_writer *next_game_item(void *out, uint32_t tag) {
    return next_item(out, tag, NULL);
}

static void write_backlog(section_writer *out, uint64_t client_id, uint32_t backlog) {
    if (backlog) {
        byte_writer *bytes = next_item(out, SECTION_BACKLOGS, NULL);
        write_varint(bytes, client_id);
        write_varint(bytes, backlog);
    }
}

static void write_backlogs(const world_capture *capture, section_writer *out) {
    for (size_t i = 0; i < capture->sessions.count; i++) {
        write_backlog(out, capture->sessions.items[i].shown.client_id,
                      capture->sessions.items[i].message_backlog);
    }
    write_backlog(out, FAR_EVERYONE, capture->broadcast_backlog);
}

bool world_capture_write(world_capture *capture, save_sink *sink, void *context) {
    section_writer out = {.sink = sink, .context = context};
    write_world(capture, &out);
    write_entity_ids(next_item(&out, SECTION_IDS, NULL), &capture->ids);
    flush(&out);
    write_voxels(capture, &out);
    write_entities(capture, &out);
    write_sessions(capture, &out);
    write_history(capture, &out);
    write_contacts(capture, &out);
    if (capture->game && !out.stopped) {
        game_capture_write(capture->game, next_game_item, &out);
        write_backlogs(capture, &out);
    }
    flush(&out);
    writer_free(&out.bytes);
    return !out.stopped;
}
