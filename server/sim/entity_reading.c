// Reads entities.
#include "common/base/sort.h"
#include "server/sim/world_state.h"

uint32_t world_entity_slot(const world *sim, far_id id) {
    return store_find(scene_bodies(sim->physics), id);
}

bool entity_exists(const world *sim, far_id id) {
    return world_entity_slot(sim, id) != 0;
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
    uint32_t slot = world_entity_slot(sim, id);
    if (!slot) {
        return false;
    }
    *status = status_of(sim, store_row(scene_bodies(sim->physics), slot));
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
    uint32_t slot = world_entity_slot(sim, id);
    if (!slot) {
        return false;
    }
    *def = entity_def_in(scene_bodies(sim->physics), &sim->records.items[slot], sim->kinds.items, slot);
    const mover_def *mover = world_entity_mover(sim, id);
    if (mover) {
        def->mover = *mover;
    }
    return true;
}

const char *world_entity_name(const world *sim, far_id id) {
    uint32_t slot = world_entity_slot(sim, id);
    if (!slot) {
        return NULL;
    }
    const char *name = sim->records.items[slot].name;
    return name ? name : "";
}

const body_def *world_entity_body(const world *sim, far_id id) {
    const body_store *bodies = scene_bodies(sim->physics);
    uint32_t slot = world_entity_slot(sim, id);
    return slot ? &row_profile(bodies, store_row(bodies, slot))->def : NULL;
}

// Where ids are dense, counting on from `after` soon fills a page. Otherwise it takes a look at every slot.
void world_list_entities(const world *sim, far_id after, size_t limit, u64_array *ids) {
    size_t first = ids->count;
    far_id last = after;
    for (size_t tries = world_slot_limit(sim); tries > 0; tries--) {
        if (last >= sim->ids.next - 1 || ids->count - first == limit) {
            return;
        }
        if (entity_exists(sim, ++last)) {
            ARRAY_PUSH(*ids, last);
        }
    }
    size_t counted = ids->count;
    for (uint32_t slot = 1; slot < world_slot_limit(sim); slot++) {
        if (world_entity_in_slot(sim, slot) > last) {
            ARRAY_PUSH(*ids, world_entity_in_slot(sim, slot));
        }
    }
    if (ids->count > counted) {
        u64_array spare = {0};
        sort_u64(ids->items + counted, ids->count - counted, &spare);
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
