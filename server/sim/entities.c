// Gives out ids, and spawns, changes and removes entities.
// An id is a slot under a generation that rises each time the slot is emptied, so none comes twice.
#include "common/base/random.h"
#include "common/base/sort.h"
#include "server/sim/world_state.h"

#include <xxhash.h>

static uint64_t text_digest(const char *text) {
    return XXH3_64bits(text, strlen(text));
}

bool world_find_kind(const world *sim, const char *name, uint16_t *kind) {
    uint64_t digest = text_digest(name);
    for (size_t i = 0; i < sim->kinds.count; i++) {
        if (sim->kinds.items[i].digest == digest && strcmp(sim->kinds.items[i].name, name) == 0) {
            *kind = (uint16_t)i;
            return true;
        }
    }
    return false;
}

bool kind_intern(world *sim, const char *name, uint16_t *kind) {
    if (world_find_kind(sim, name, kind)) {
        return true;
    }
    if (sim->kinds.count == ENTITY_KINDS_MAX) {
        return false;
    }
    *kind = (uint16_t)sim->kinds.count;
    ARRAY_PUSH(sim->kinds, (entity_kind){.digest = text_digest(name)});
    memcpy(sim->kinds.items[*kind].name, name, strlen(name) + 1);
    return true;
}

uint16_t entity_kind_number(const world *sim, far_id id) {
    return sim->records.items[entity_slot(id)].kind;
}

void slots_extend(world *sim, uint32_t slot) {
    while (sim->records.count <= slot) {
        ARRAY_PUSH(sim->records, (entity_record){0});
    }
    while (sim->taken_slots.count <= slot / 64) {
        ARRAY_PUSH(sim->taken_slots, 0);
    }
}

void slot_set_taken(world *sim, uint32_t slot, bool taken) {
    uint64_t bit = (uint64_t)1 << (slot % 64);
    sim->taken_slots.items[slot / 64] = (sim->taken_slots.items[slot / 64] & ~bit) | (taken ? bit : 0);
    if (!taken && slot < sim->free_search_start) {
        sim->free_search_start = slot;
    }
}

static _Thread_local uint64_t slot_words_searched;

uint64_t world_slot_search_work(void) {
    return slot_words_searched;
}

static bool slot_is_taken(const world *sim, uint32_t slot) {
    return slot / 64 < sim->taken_slots.count && sim->taken_slots.items[slot / 64] >> (slot % 64) & 1;
}

static uint32_t first_free_slot(const world *sim, uint32_t from) {
    for (; from / 64 < sim->taken_slots.count; from = (from | 63) + 1) {
        slot_words_searched++;
        uint64_t free_bits = ~sim->taken_slots.items[from / 64] >> (from % 64);
        if (free_bits) {
            return from + (uint32_t)__builtin_ctzll(free_bits);
        }
    }
    return from;
}

static far_id next_id_in(const world *sim, uint32_t slot) {
    return id_of(slot, slot < sim->records.count ? sim->records.items[slot].generation : 0);
}

bool id_is_available(const world *sim, far_id id) {
    uint32_t slot = entity_slot(id);
    return slot <= ENTITIES_MAX && !slot_is_taken(sim, slot) && id >= next_id_in(sim, slot) &&
           id >> ENTITY_SLOT_BITS < UINT32_MAX;
}

static bool makes_entity(const command *cmd) {
    return cmd->type == COMMAND_SPAWN || cmd->type == COMMAND_JOIN;
}

bool id_reserve(world *sim, far_id id) {
    if (!id_is_available(sim, id)) {
        return false;
    }
    slots_extend(sim, entity_slot(id));
    slot_set_taken(sim, entity_slot(id), true);
    return true;
}

void id_release(world *sim, far_id id) {
    slot_set_taken(sim, entity_slot(id), false);
}

void world_assign_ids(const world *sim, command *commands, size_t count) {
    u64_array reserved = {0};
    u64_array spare = {0};
    for (size_t i = 0; i < count; i++) {
        if (makes_entity(&commands[i]) && commands[i].entity) {
            ARRAY_PUSH(reserved, entity_slot(commands[i].entity));
        }
    }
    sort_u64(reserved.items, reserved.count, &spare);
    uint32_t slot = sim->free_search_start;
    for (size_t i = 0, next_reserved = 0; i < count; i++) {
        if (!makes_entity(&commands[i]) || commands[i].entity) {
            continue;
        }
        slot = first_free_slot(sim, slot);
        for (; next_reserved < reserved.count && reserved.items[next_reserved] <= slot; next_reserved++) {
            slot = reserved.items[next_reserved] == slot ? first_free_slot(sim, slot + 1) : slot;
        }
        commands[i].entity = slot <= ENTITIES_MAX ? next_id_in(sim, slot++) : 0;
    }
    ARRAY_FREE(reserved);
    ARRAY_FREE(spare);
}

static uint64_t label_of(const world *sim, uint32_t slot) {
    const entity_record *record = &sim->records.items[slot];
    return mix_in(mix_in(mix64(id_of(slot, record->generation)), sim->kinds.items[record->kind].digest),
                  record->name ? text_digest(record->name) : 0);
}

// One that is already as near to length 1 as floats allow keeps its bits.
static body_state with_unit_rotation(const entity_def *def) {
    body_state state = def->state;
    if (def->mover.type == MOVER_CHARACTER) {
        state.rotation = upright_rotation(state.rotation);
        state.angular_velocity = vec3(0, 0, 0);
    }
    if (!float_within(quat_dot(state.rotation, state.rotation), 0.999999f, 1.000001f)) {
        state.rotation = quat_normalize(state.rotation);
    }
    return state;
}

far_id entity_spawn(world *sim, far_id wanted, const entity_def *def) {
    sim->free_search_start = first_free_slot(sim, sim->free_search_start);
    far_id id = id_is_available(sim, wanted) ? wanted : next_id_in(sim, sim->free_search_start);
    uint32_t slot = entity_slot(id);
    uint16_t kind = 0;
    if (slot > ENTITIES_MAX || !kind_intern(sim, def->kind, &kind)) {
        return 0;
    }
    slots_extend(sim, slot);
    slot_set_taken(sim, slot, true);
    sim->records.items[slot] = (entity_record){.name = def->name[0] ? memory_copy_text(def->name) : NULL,
                                               .generation = (uint32_t)(id >> ENTITY_SLOT_BITS),
                                               .kind = kind};
    sim->entity_count++;
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_SPAWNED, .entity = id});
    body_state state = with_unit_rotation(def);
    scene_add(sim->physics, slot, id, label_of(sim, slot), &def->body, &state);
    movers_define(sim, id, def, 0);
    chunk_grid_insert(sim->chunks, slot, kind, chunk_of_position(&state.position));
    return id;
}

void entity_remove(world *sim, far_id id) {
    uint32_t slot = entity_slot(id);
    entity_record *record = &sim->records.items[slot];
    movers_remove(sim, id);
    if (sim->game) {
        game_forget_entity(sim->game, id, true);
    }
    scene_remove(sim->physics, slot);
    chunk_grid_remove(sim->chunks, slot);
    memory_free(record->name);
    *record = (entity_record){.generation = record->generation + 1};
    sim->entity_count--;
    ARRAY_PUSH(sim->removed_slots, slot);
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_REMOVED, .entity = id});
}

// A slot that has used up its generations stays taken for good.
void entities_release_removed(world *sim) {
    while (sim->removed_slots.count) {
        uint32_t slot = sim->removed_slots.items[--sim->removed_slots.count];
        slot_set_taken(sim, slot, sim->records.items[slot].generation == UINT32_MAX);
    }
}

static void relabel(world *sim, uint32_t slot, const entity_def *def, uint16_t kind) {
    entity_record *record = &sim->records.items[slot];
    uint64_t old_label = label_of(sim, slot);
    if (sim->game && kind != record->kind) {
        game_forget_entity(sim->game, id_of(slot, record->generation), false);
    }
    memory_free(record->name);
    record->name = def->name[0] ? memory_copy_text(def->name) : NULL;
    record->kind = kind;
    scene_relabel(sim->physics, slot, old_label, label_of(sim, slot));
}

bool entity_apply_change(world *sim, far_id id, const entity_change *change) {
    const uint32_t labels = CHANGE_NAME | CHANGE_KIND;
    const uint32_t velocities = CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY;
    entity_def def;
    uint16_t kind = 0;
    if (!world_entity_def(sim, id, &def)) {
        return false;
    }
    const far_position was = def.state.position;
    entity_change_apply(change, &def);
    if (!entity_def_check(&def, NULL) || !kind_intern(sim, def.kind, &kind)) {
        return false;
    }
    uint32_t slot = entity_slot(id);
    body_state state = with_unit_rotation(&def);
    if (change->parts & labels) {
        relabel(sim, slot, &def, kind);
    }
    if (change->parts & ~(labels | velocities)) {
        scene_replace(sim->physics, slot, &def.body, &state);
    } else if (change->parts & velocities) {
        scene_set_velocity(sim->physics, slot, state.velocity, state.angular_velocity);
    }
    movers_define(sim, id, &def, change->parts);
    if (change->parts & CHANGE_POSITION) {
        sim->records.items[slot].teleports++;
    }
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_CHANGED, .entity = id});

    chunk_grid_remove(sim->chunks, slot);
    chunk_grid_insert(sim->chunks, slot, kind, chunk_of_position(&state.position));
    if (memcmp(was.chunk, state.position.chunk, sizeof was.chunk) != 0) {
        world_event crossing = {.type = EVENT_CROSSED, .entity = id};
        memcpy(crossing.crossing.from, was.chunk, sizeof was.chunk);
        memcpy(crossing.crossing.to, state.position.chunk, sizeof was.chunk);
        ARRAY_PUSH(sim->events, crossing);
    }
    return true;
}
