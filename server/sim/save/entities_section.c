// The section of entities. Its copy also tells the other sections where each entity was.
#include "common/base/ensure.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <stdlib.h>

enum {
    PREPARE_STEP_BYTES = 64 << 10 // of each array
};

typedef struct {
    far_id id; // first, so that a list is sorted and searched by it
    uint32_t slot;
} resident;

typedef struct {
    scene_copy physics;
    record_array records;
    ARRAY(char) names; // what the records' names point into
    kind_array kinds;
    ARRAY(resident) by_id; // made when it is first asked for
} entities_copy;

static uint64_t digest_entities(const world *sim) {
    return scene_digest(sim->physics);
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

static void prepare_entities(void *copy, const world *sim) {
    entities_copy *capture = copy;
    const body_store *bodies = scene_bodies(sim->physics);
    PREPARE(capture->physics.bodies.awake.blocks, bodies->awake.blocks.count);
    PREPARE(capture->physics.bodies.resting.blocks, bodies->resting.blocks.count);
    PREPARE(capture->physics.bodies.slots, bodies->slots.count);
    PREPARE(capture->records, sim->records.count);
}

static void copy_names(entities_copy *capture) {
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

static void capture_entities(void *copy, const world *sim) {
    entities_copy *capture = copy;
    scene_copy_take(&capture->physics, sim->physics);
    ARRAY_COPY(capture->records, sim->records);
    ARRAY_COPY(capture->kinds, sim->kinds);
    copy_names(capture);
    capture->by_id.count = 0;
}

static void free_entities(void *copy) {
    entities_copy *capture = copy;
    scene_copy_free(&capture->physics);
    void *blocks[] = {capture->records.items, capture->names.items, capture->kinds.items,
                      capture->by_id.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}

scene_copy *captured_scene(const section_writer *out) {
    return &((entities_copy *)section_copy(out, &entities_section))->physics;
}

slab_coord captured_slab_of(const section_writer *out, far_id id) {
    entities_copy *capture = section_copy(out, &entities_section);
    const body_store *bodies = &capture->physics.bodies;
    if (capture->by_id.count == 0) {
        for (uint32_t slot = 1; slot < capture->records.count; slot++) {
            if (store_has(bodies, slot)) {
                ARRAY_PUSH(capture->by_id, (resident){store_id(bodies, slot), slot});
            }
        }
        ENSURE(capture->by_id.count > 0);
        qsort(capture->by_id.items, capture->by_id.count, sizeof(resident), compare_u64);
    }
    const resident *found =
        bsearch(&id, capture->by_id.items, capture->by_id.count, sizeof(resident), compare_u64);
    ENSURE(found != NULL);
    return slab_holding(bodies->slots.items[found->slot].chunk);
}

static void write_entities(void *copy, section_writer *out) {
    const entities_copy *capture = copy;
    const body_store *bodies = &capture->physics.bodies;
    const saved_mover_array *movers = section_copy(out, &movers_section);
    for (uint32_t slot = 1; slot < capture->records.count; slot++) {
        if (store_has(bodies, slot)) {
            section_place(out, slab_holding(bodies->slots.items[slot].chunk), store_id(bodies, slot), slot);
        }
    }
    size_t index = 0;
    for (byte_writer *bytes; (bytes = section_next_placed(out, &index));) {
        uint32_t slot = (uint32_t)index;
        entity_def def = entity_def_in(bodies, &capture->records.items[slot], capture->kinds.items, slot);
        def.mover = saved_mover_def(movers, store_id(bodies, slot));
        sleep_state sleep = store_sleep_state(bodies, slot);
        write_varint(bytes, store_id(bodies, slot));
        write_entity_def(bytes, &def);
        write_varint(bytes, sleep.still_ticks);
        write_varint(bytes, store_id(bodies, sleep.island_next));
    }
}

// Bodies go to sleep only once all are there, or each newcomer would wake its neighbours. Until then each
// one's id, still ticks and next sleeper are pending.
static bool read_entity(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    far_id id = read_varint_up_to(reader, sim->ids.next - 1);
    entity_def def = read_entity_def(reader);
    uint64_t still_ticks = read_varint_up_to(reader, TICK_RATE_MAX);
    far_id island_next = read_varint(reader);
    if (still_ticks || island_next) {
        const uint64_t sleep[] = {id, still_ticks, island_next};
        ARRAY_APPEND(restore->pending, sleep, COUNT_OF(sleep));
    }
    sim->events.count = 0;
    return !reader->failed && id && !entity_exists(sim, id) && entity_add(sim, id, &def);
}

static bool put_sleepers_to_rest(world_restore *restore) {
    world *sim = restore->sim;
    for (size_t i = 0; i < restore->pending.count; i += 3) {
        const uint64_t *pending = &restore->pending.items[i];
        const sleep_state sleep = {(uint32_t)pending[1], world_entity_slot(sim, pending[2])};
        if ((pending[2] && !sleep.island_next) ||
            !scene_restore_sleep(sim->physics, world_entity_slot(sim, pending[0]), sleep)) {
            return false;
        }
    }
    return restore->items_read == restore->totals.entities && scene_check_islands(sim->physics);
}

static void visit_entities(const world *sim, hidden_walk *walk) {
    u64_array ids = {0};
    world_list_entities(sim, 0, ENTITIES_MAX, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        sleep_state sleep =
            store_sleep_state(scene_bodies(sim->physics), world_entity_slot(sim, ids.items[i]));
        hidden_begin(walk, ids.items[i], "sleep");
        hidden_number(walk, "still_ticks", sleep.still_ticks);
        hidden_put(walk, "next_in_island", HIDDEN_ID, world_entity_in_slot(sim, sleep.island_next), NULL);
    }
    ARRAY_FREE(ids);
}

static void destroy_entities(world *sim) {
    for (size_t slot = 0; slot < sim->records.count; slot++) {
        memory_free(sim->records.items[slot].name);
    }
    scene_destroy(sim->physics);
    chunk_grid_destroy(sim->chunks);
    ARRAY_FREE(sim->records);
    ARRAY_FREE(sim->free_slots);
    ARRAY_FREE(sim->removed_slots);
}

const state_section entities_section = {
    .tag = "ENTS",
    .holds = "entities",
    .digest = digest_entities,
    .sum = SUM_OF_BODIES,
    .copy_bytes = sizeof(entities_copy),
    .prepare = prepare_entities,
    .capture = capture_entities,
    .write = write_entities,
    .free_copy = free_entities,
    .read_item = read_entity,
    .finish = put_sleepers_to_rest,
    .visit = visit_entities,
    .visit_last = true,
    .destroy = destroy_entities,
};
