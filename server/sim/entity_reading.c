// Reads entities.
#include "common/base/sort.h"
#include "server/sim/world_state.h"

bool entity_exists(const world *sim, far_id id) {
    return id != 0 && world_entity_in_slot(sim, entity_slot(id)) == id;
}

size_t world_entity_count(const world *sim) {
    return sim->entity_count;
}

uint32_t world_slot_limit(const world *sim) {
    return (uint32_t)sim->records.count;
}

far_id world_entity_in_slot(const world *sim, uint32_t slot) {
    const body_store *bodies = scene_bodies(sim->physics);
    return store_has(bodies, slot) ? bodies->slots.items[slot].id : 0;
}

static entity_status status_of(const world *sim, body_row row) {
    const body_store *bodies = scene_bodies(sim->physics);
    uint32_t slot = row.block->slot[row.lane];
    const entity_record *record = &sim->records.items[slot];
    return (entity_status){bodies->slots.items[slot].id, row_state(bodies, row), record->kind,
                           row.block->flags[row.lane] & ROW_ASLEEP, record->teleports};
}

bool world_entity_status(const world *sim, far_id id, entity_status *status) {
    if (!entity_exists(sim, id)) {
        return false;
    }
    *status = status_of(sim, store_row(scene_bodies(sim->physics), entity_slot(id)));
    return true;
}

size_t world_awake_count(const world *sim) {
    return scene_bodies(sim->physics)->awake.rows;
}

entity_def entity_def_in(const body_store *bodies, const entity_record *record, const entity_kind *kinds,
                         uint32_t slot) {
    body_row row = store_row(bodies, slot);
    entity_def def = {.body = row_profile(bodies, row)->def, .state = row_state(bodies, row)};
    memcpy(def.kind, kinds[record->kind].name, sizeof def.kind);
    if (record->name) {
        memcpy(def.name, record->name, strlen(record->name) + 1);
    }
    return def;
}

bool world_entity_def(const world *sim, far_id id, entity_def *def) {
    if (!entity_exists(sim, id)) {
        return false;
    }
    *def = entity_def_in(scene_bodies(sim->physics), &sim->records.items[entity_slot(id)], sim->kinds.items,
                         entity_slot(id));
    const mover_def *mover = world_entity_mover(sim, id);
    if (mover) {
        def->mover = *mover;
    }
    return true;
}

const char *world_entity_name(const world *sim, far_id id) {
    if (!entity_exists(sim, id)) {
        return NULL;
    }
    const char *name = sim->records.items[entity_slot(id)].name;
    return name ? name : "";
}

const body_def *world_entity_body(const world *sim, far_id id) {
    const body_store *bodies = scene_bodies(sim->physics);
    return entity_exists(sim, id) ? &row_profile(bodies, store_row(bodies, entity_slot(id)))->def : NULL;
}

// Slots that were never reused come first, and are in order already, so most pages end early.
void world_list_entities(const world *sim, far_id after, size_t limit, u64_array *ids) {
    size_t first = ids->count;
    uint32_t slots = world_slot_limit(sim);
    for (far_id id = after + 1; after < slots && id < slots && ids->count - first < limit; id++) {
        if (entity_exists(sim, id)) {
            ARRAY_PUSH(*ids, id);
        }
    }
    size_t reused = ids->count;
    if (reused - first == limit) {
        return;
    }
    for (uint32_t slot = 1; slot < slots; slot++) {
        far_id id = world_entity_in_slot(sim, slot);
        if (id > after && id > slot) {
            ARRAY_PUSH(*ids, id);
        }
    }
    if (ids->count > reused) {
        u64_array spare = {0};
        sort_u64(ids->items + reused, ids->count - reused, &spare);
        ARRAY_FREE(spare);
        ids->count = ids->count - first > limit ? first + limit : ids->count;
    }
}

uint16_t world_kind_count(const world *sim) {
    return (uint16_t)sim->kinds.count;
}

const char *world_kind_name(const world *sim, uint16_t kind) {
    return sim->kinds.items[kind].name;
}
