// Moves entities between a world and the forms in which files and answers hold them.
#include "server/config/entity_json.h"
#include "server/config/game_json.h"
#include "server/config/world_file.h"

bool entity_record_take_body(const world *sim, far_id id, entity_record *record) {
    entity_status status;
    if (!world_entity_status(sim, id, &status)) {
        return false;
    }
    record->id = id;
    record->fields = NULL;
    record->asleep = status.asleep;
    const mover_state *mover = world_entity_mover_state(sim, id);
    if (mover) {
        record->mover = *mover;
    }
    return world_entity_def(sim, id, &record->def);
}

size_t entity_record_take_fields(const world *sim, entity_record *record) {
    record->fields = fields_to_json(sim, &(far_owner){FAR_SCOPE_ENTITY, record->id});
    return record->fields ? strlen(record->fields) : 0;
}

bool entity_record_take(const world *sim, far_id id, entity_record *record) {
    if (!entity_record_take_body(sim, id, record)) {
        return false;
    }
    (void)entity_record_take_fields(sim, record);
    return true;
}

void entity_record_free(entity_record *record) {
    memory_free(record->fields);
    record->fields = NULL;
}

static void flush(world *sim, command_array *batch) {
    if (batch->count > 0) {
        world_apply(sim, batch->items, batch->count);
    }
    batch->count = 0;
}

static command *add_command(world *sim, command_array *batch, command_type type) {
    if (batch->count == WORLD_FILE_BATCH_COMMANDS) {
        flush(sim, batch);
    }
    command *order = ARRAY_ADD(*batch);
    *order = (command){.type = type};
    return order;
}

void world_file_populate(const world_file *file, world *sim) {
    command_array batch = {0};
    for (size_t i = 0; i < file->voxels.count; i++) {
        add_command(sim, &batch, COMMAND_FILL_VOXELS)->fill = file->voxels.items[i];
    }
    for (size_t i = 0; i < file->entries.count; i++) {
        const world_entry *entry = &file->entries.items[i];
        size_t copies = world_entry_copies(entry);
        for (size_t copy = 0; copy < copies; copy++) {
            entity_def *def = &add_command(sim, &batch, COMMAND_SPAWN)->spawn;
            *def = entry->def;
            (void)world_entry_position(entry, copy, &def->state.position);
        }
    }
    flush(sim, &batch);
    ARRAY_FREE(batch);
}
