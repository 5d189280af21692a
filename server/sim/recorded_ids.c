// Moves slots on to the generations that the lost ticks would have given them.
#include "server/sim/recorded_ids.h"

#include "server/sim/world_state.h"

static bool names_a_slot(const command *cmd) {
    uint32_t slot = entity_slot(cmd->entity);
    return (cmd->type == COMMAND_SPAWN || cmd->type == COMMAND_REMOVE) && slot > 0 && slot <= ENTITIES_MAX &&
           cmd->entity >> ENTITY_SLOT_BITS < UINT32_MAX - 1;
}

uint32_t slot_above_ids(uint32_t slot, const command *commands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const command *cmd = &commands[i];
        if (names_a_slot(cmd) && entity_slot(cmd->entity) >= slot) {
            slot = entity_slot(cmd->entity) + 1;
        }
    }
    return slot;
}

static void apply_clear_of_slots(world *sim, const command *commands, size_t count, uint32_t spare_slot) {
    sim->free_search_start = spare_slot <= ENTITIES_MAX ? spare_slot : 0;
    world_apply(sim, commands, count);
    sim->free_search_start = 0;
}

static void make_way(world *sim, const command *cmd, uint32_t spare_slot) {
    uint32_t slot = entity_slot(cmd->entity);
    slots_extend(sim, slot);
    far_id holder = world_entity_in_slot(sim, slot);
    bool spawns = cmd->type == COMMAND_SPAWN;
    if (!spawns &&
        (holder == cmd->entity || id_of(slot, sim->records.items[slot].generation) > cmd->entity)) {
        return;
    }
    if (holder) {
        apply_clear_of_slots(sim, &(command){.type = COMMAND_REMOVE, .entity = holder}, 1, spare_slot);
    }
    if (!world_entity_in_slot(sim, slot)) {
        sim->records.items[slot].generation = (uint32_t)(cmd->entity >> ENTITY_SLOT_BITS) + !spawns;
    }
}

bool world_apply_under_recorded_ids(world *sim, const command *commands, size_t count, uint32_t spare_slot) {
    for (size_t i = 0; i < count; i++) {
        const command *cmd = &commands[i];
        if (names_a_slot(cmd)) {
            make_way(sim, cmd, spare_slot);
        }
    }
    apply_clear_of_slots(sim, commands, count, spare_slot);
    bool whole = true;
    for (size_t i = 0; i < sim->events.count; i++) {
        const world_event *event = &sim->events.items[i];
        whole &=
            event->type != EVENT_COMMAND_SKIPPED || commands[event->command_index].type == COMMAND_REMOVE;
    }
    return whole;
}
