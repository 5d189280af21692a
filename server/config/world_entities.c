// Moves entities between a world and the forms in which files and answers hold them.
#include "server/config/entity_json.h"
#include "server/config/game_json.h"
#include "server/config/world_file.h"

bool entity_record_take_body(const world *sim, far_id id, entity_report *record) {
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

size_t entity_record_take_fields(const world *sim, entity_report *record) {
    record->fields = fields_to_json(sim, &(far_owner){FAR_SCOPE_ENTITY, record->id});
    return record->fields ? strlen(record->fields) : 0;
}

bool entity_record_take(const world *sim, far_id id, entity_report *record) {
    if (!entity_record_take_body(sim, id, record)) {
        return false;
    }
    (void)entity_record_take_fields(sim, record);
    return true;
}

void entity_record_free(entity_report *record) {
    memory_free(record->fields);
    record->fields = NULL;
}

// Voxels come first, so a box's place among the commands is its place in the file.
typedef struct {
    world *sim;
    command_list batch;
    size_t applied;
    failure refusal;
} population;

// Only a box can fail to apply: the file's entities have been counted, but what a box adds depends on the
// ground.
static void flush(population *work) {
    if (work->batch.count > 0 && !work->refusal.code) {
        world_apply(work->sim, work->batch.items, work->batch.count);
        size_t count = 0;
        const world_event *events = world_events(work->sim, &count);
        for (size_t i = 0; i < count && !work->refusal.code; i++) {
            if (events[i].type == EVENT_COMMAND_SKIPPED) {
                (void)refuse(&work->refusal, FAILURE_TOO_LARGE, "voxels",
                             "voxels[%zu] of the world file could take its edits past the limit of %d MiB",
                             work->applied + events[i].command_index, TERRAIN_MAX_EDIT_BYTES >> 20);
            }
        }
    }
    work->applied += work->batch.count;
    command_list_clear(&work->batch);
}

static void add_command(population *work, const command *cmd) {
    if (work->batch.count == WORLD_FILE_BATCH_COMMANDS) {
        flush(work);
    }
    command_list_add(&work->batch, cmd);
}

failure world_file_populate(const world_file *file, world *sim) {
    population work = {sim};
    for (size_t i = 0; i < file->voxels.count; i++) {
        add_command(&work, &(command){COMMAND_FILL_VOXELS, .fill = file->voxels.items[i]});
    }
    for (size_t i = 0; i < file->entries.count; i++) {
        const world_entry *entry = &file->entries.items[i];
        size_t copies = world_entry_copies(entry);
        entity_def def = entry->def;
        for (size_t copy = 0; copy < copies; copy++) {
            (void)world_entry_position(entry, copy, &def.state.position);
            add_command(&work, &(command){COMMAND_SPAWN, .spawn = &def});
        }
    }
    flush(&work);
    command_list_free(&work.batch);
    return work.refusal;
}
