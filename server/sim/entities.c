// Gives out ids, and spawns, changes and removes entities.
#include "common/base/ensure.h"
#include "common/base/random.h"
#include "server/sim/world_state.h"

#include <xxhash.h>

enum {
    SCRAMBLED_SLOTS = 64
};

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
    return sim->records.items[world_entity_slot(sim, id)].kind;
}

// The counter, once it has passed the ids that the commands want.
static far_id id_after_wanted(const world *sim, const command *commands, size_t count) {
    far_id next = sim->ids.next;
    for (size_t i = 0; i < count; i++) {
        if (command_has(&commands[i], MAKES_ENTITY) && commands[i].entity >= next &&
            commands[i].entity <= WANTED_ID_MAX) {
            next = commands[i].entity + 1;
        }
    }
    return next;
}

void world_assign_ids(const world *sim, command *commands, size_t count) {
    far_id next = id_after_wanted(sim, commands, count);
    for (size_t i = 0; i < count; i++) {
        if (command_has(&commands[i], MAKES_ENTITY) && !commands[i].entity) {
            commands[i].entity = next++;
        }
    }
}

void entities_reserve_ids(world *sim, const command *commands, size_t count) {
    entity_ids_skip_to(&sim->ids, id_after_wanted(sim, commands, count));
}

// An id that a command had no use for, as when a session resumes, goes to no other.
void entities_spend_ids(world *sim, const command *commands, size_t count) {
    for (size_t i = 0; i < count && sim->ids.skipped.count; i++) {
        if (command_has(&commands[i], MAKES_ENTITY)) {
            (void)entity_ids_take(&sim->ids, commands[i].entity);
        }
    }
    if (sim->ids.skipped.count > SKIPPED_RANGES_MAX) {
        sim->ids.skipped.count = SKIPPED_RANGES_MAX;
    }
}

far_id world_next_id(const world *sim) {
    return sim->ids.next;
}

void world_skip_ids(world *sim, uint64_t count) {
    entity_ids_skip_to(&sim->ids, sim->ids.next + count);
}

void world_spend_skipped_ids(world *sim) {
    sim->ids.skipped.count = 0;
    sim->ids.unordered = false;
}

// The last one that was freed, unless the options ask for one at random from among many.
static uint32_t take_slot(world *sim) {
    u32_array *free_slots = &sim->free_slots;
    uint64_t seed = sim->options.slot_seed;
    while (free_slots->count <= (seed ? SCRAMBLED_SLOTS + sim->entity_count / 2 : 0)) {
        ARRAY_PUSH(*free_slots, (uint32_t)sim->records.count);
        ARRAY_PUSH(sim->records, (entity_record){0});
    }
    size_t index = seed ? (size_t)(mix_in(seed, sim->ids.next + sim->entity_count) % free_slots->count)
                        : free_slots->count - 1;
    uint32_t slot = free_slots->items[index];
    free_slots->items[index] = free_slots->items[--free_slots->count];
    return slot;
}

static uint64_t label_of(const world *sim, far_id id, const entity_record *record) {
    return mix_in(mix_in(mix64(id), sim->kinds.items[record->kind].digest),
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

bool entity_add(world *sim, far_id id, const entity_def *def) {
    ENSURE(id < sim->ids.next);
    uint16_t kind = 0;
    if (sim->entity_count + sim->removed_slots.count >= ENTITIES_MAX || !kind_intern(sim, def->kind, &kind)) {
        return false;
    }
    uint32_t slot = take_slot(sim);
    entity_record *record = &sim->records.items[slot];
    *record = (entity_record){.name = def->name[0] ? memory_copy_text(def->name) : NULL, .kind = kind};
    sim->entity_count++;
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_SPAWNED, .slot = slot, .entity = id});
    body_state state = with_unit_rotation(def);
    scene_add(sim->physics, slot, id, label_of(sim, id, record), &def->body, &state);
    movers_define(sim, id, def, 0);
    chunk_grid_insert(sim->chunks, slot, kind, chunk_of_position(&state.position));
    return true;
}

far_id entity_spawn(world *sim, far_id wanted, const entity_def *def) {
    bool granted = wanted && !entity_exists(sim, wanted) && entity_ids_take(&sim->ids, wanted);
    far_id id = granted ? wanted : sim->ids.next++;
    return entity_add(sim, id, def) ? id : 0;
}

void entity_remove(world *sim, far_id id) {
    uint32_t slot = world_entity_slot(sim, id);
    entity_record *record = &sim->records.items[slot];
    movers_remove(sim, id);
    if (sim->game) {
        game_forget_entity(sim->game, id, true);
    }
    scene_remove(sim->physics, slot);
    chunk_grid_remove(sim->chunks, slot);
    memory_free(record->name);
    *record = (entity_record){0};
    sim->entity_count--;
    ARRAY_PUSH(sim->removed_slots, slot);
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_REMOVED, .slot = slot, .entity = id});
}

void entities_release_removed(world *sim) {
    while (sim->removed_slots.count) {
        ARRAY_PUSH(sim->free_slots, sim->removed_slots.items[--sim->removed_slots.count]);
    }
    ENSURE(1 + sim->entity_count + sim->free_slots.count == sim->records.count);
}

static void relabel(world *sim, uint32_t slot, const entity_def *def, uint16_t kind) {
    far_id id = world_entity_in_slot(sim, slot);
    entity_record *record = &sim->records.items[slot];
    uint64_t old_label = label_of(sim, id, record);
    if (sim->game && kind != record->kind) {
        game_forget_entity(sim->game, id, false);
    }
    memory_free(record->name);
    record->name = def->name[0] ? memory_copy_text(def->name) : NULL;
    record->kind = kind;
    scene_relabel(sim->physics, slot, old_label, label_of(sim, id, record));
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
    uint32_t slot = world_entity_slot(sim, id);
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
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_CHANGED, .slot = slot, .entity = id});

    chunk_grid_remove(sim->chunks, slot);
    chunk_grid_insert(sim->chunks, slot, kind, chunk_of_position(&state.position));
    if (!chunk_equal(chunk_of_position(&was), chunk_of_position(&state.position))) {
        world_event crossing = {.type = EVENT_CROSSED, .slot = slot, .entity = id};
        crossing.crossing.from = chunk_of_position(&was);
        crossing.crossing.to = chunk_of_position(&state.position);
        ARRAY_PUSH(sim->events, crossing);
    }
    return true;
}
