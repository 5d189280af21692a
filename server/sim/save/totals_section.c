// The sections that come first: the world's totals, and the counter of ids.
#include "common/base/utf8.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

typedef struct {
    uint64_t tick, hash, laws, entities, sessions;
    kind_array kinds;
} totals_copy;

static void capture_totals(void *copy, const world *sim) {
    totals_copy *totals = copy;
    totals->tick = sim->tick;
    totals->hash = sim->hash;
    totals->laws = laws_digest(&sim->settings);
    totals->entities = sim->entity_count;
    totals->sessions = sim->sessions.count;
    ARRAY_COPY(totals->kinds, sim->kinds);
}

static void write_totals(void *copy, section_writer *out) {
    const totals_copy *totals = copy;
    byte_writer *bytes = section_item(out);
    write_u64(bytes, totals->tick);
    write_u64(bytes, totals->hash);
    write_u64(bytes, totals->laws);
    write_varint(bytes, totals->entities);
    write_varint(bytes, totals->sessions);
    write_varint(bytes, captured_scene(out)->contacts.count);
    write_varint(bytes, totals->kinds.count);
    for (size_t i = 0; i < totals->kinds.count; i++) {
        write_text(bytes, totals->kinds.items[i].name);
    }
}

static void free_totals(void *copy) {
    ARRAY_FREE(((totals_copy *)copy)->kinds);
}

static bool read_totals(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    sim->tick = read_u64(reader);
    restore->totals.hash = read_u64(reader);
    restore->totals.laws = read_u64(reader);
    restore->totals.entities = read_varint(reader);
    restore->totals.sessions = read_varint(reader);
    restore->totals.contacts = read_varint(reader);
    size_t kinds = (size_t)read_varint_up_to(reader, ENTITY_KINDS_MAX);
    for (size_t i = 0; i < kinds; i++) {
        char name[ENTITY_KIND_BYTES];
        uint16_t kind = 0;
        read_text(reader, name, sizeof name);
        if (!name[0] || !utf8_is_valid(name, sizeof name) || !kind_intern(sim, name, &kind) || kind != i) {
            return false;
        }
    }
    return reader_left(reader) == 0 && sim->tick < INT64_MAX;
}

static bool has_one_item(world_restore *restore) {
    return restore->items_read == 1;
}

static void visit_kinds(const world *sim, hidden_walk *walk) {
    for (size_t i = 0; i < sim->kinds.count; i++) {
        hidden_begin(walk, 0, "kinds[%zu]", i);
        hidden_put(walk, "", HIDDEN_TEXT, 0, sim->kinds.items[i].name);
    }
}

static void destroy_kinds(world *sim) {
    ARRAY_FREE(sim->kinds);
}

const state_section totals_section = {
    .tag = "WRLD",
    .holds = "totals",
    .copy_bytes = sizeof(totals_copy),
    .capture = capture_totals,
    .write = write_totals,
    .free_copy = free_totals,
    .read_item = read_totals,
    .finish = has_one_item,
    .visit = visit_kinds,
    .visit_last = true,
    .destroy = destroy_kinds,
};

static void capture_ids(void *copy, const world *sim) {
    entity_ids *ids = copy;
    ids->next = sim->ids.next;
    ids->unordered = sim->ids.unordered;
    ARRAY_COPY(ids->skipped, sim->ids.skipped);
}

static void write_ids(void *copy, section_writer *out) {
    write_entity_ids(section_item(out), copy);
}

static void free_ids(void *copy) {
    ARRAY_FREE(((entity_ids *)copy)->skipped);
}

static bool read_ids(world_restore *restore, byte_reader *reader) {
    return read_entity_ids(reader, &restore->sim->ids);
}

static void visit_ids(const world *sim, hidden_walk *walk) {
    const entity_ids *ids = &sim->ids;
    hidden_begin(walk, 0, "ids");
    hidden_put(walk, "next", HIDDEN_ID, ids->next, NULL);
    for (size_t i = 0; i < ids->skipped.count; i++) {
        hidden_begin(walk, 0, "ids.skipped[%zu]", i);
        hidden_put(walk, "first", HIDDEN_ID, ids->skipped.items[i].first, NULL);
        hidden_put(walk, "end", HIDDEN_ID, ids->skipped.items[i].end, NULL);
    }
}

static void destroy_ids(world *sim) {
    free_ids(&sim->ids);
}

const state_section ids_section = {
    .tag = "NEXT",
    .holds = "unused ids",
    .copy_bytes = sizeof(entity_ids),
    .capture = capture_ids,
    .write = write_ids,
    .free_copy = free_ids,
    .read_item = read_ids,
    .visit = visit_ids,
    .visit_last = true,
    .destroy = destroy_ids,
};
