// Changing the world: a request becomes commands, which the host makes durable and applies together.
#include "server/admin/route_parts.h"

#include "common/base/sort.h"
#include "server/admin/entity_copies.h"
#include "server/config/command_json.h"
#include "server/config/terrain_json.h"
#include "server/config/world_file.h"

#include <math.h>

typedef struct {
    far_id id;               // that the path names
    u64_array ids;           // to remove, sorted
    u32_array culprit_items; // for each command, the item of the body that asked for it
    bool as_list;
    bool durable; // only fields are left to copy
    entity_copies copies;
} change_call;

static void free_change_call(void *state) {
    change_call *change = state;
    ARRAY_FREE(change->ids);
    ARRAY_FREE(change->culprit_items);
    entity_copies_free(&change->copies);
}

const route_state change_state = {sizeof(change_call), free_change_call};

static bool read_entity_id(const admin_call *call, failure *why) {
    change_call *change = call->state;
    return call_read_id(call, &change->id, why);
}

const json_schema spawn_schema = {SCHEMA_EITHER, OPTIONS(&world_entry_schema, LIST_OF(&world_entry_schema))};
const json_schema push_schema = {SCHEMA_OBJECT, "Push", .table = &push_table};
const json_schema steer_schema = {SCHEMA_OBJECT, "Input", .table = &steer_table};

// For the entity that the path names. Returns true, so that it can end a parser.
static bool add_command(admin_call *call, command cmd) {
    const change_call *change = call->state;
    cmd.entity = change->id;
    command_list_add(&call->commands, &cmd);
    return true;
}

// `mover` is as for json_read_change_over.
static bool add_change(admin_call *call, const mover_def *mover, failure *why) {
    entity_change change;
    return json_read_change_over(call_body(call), mover, &change, why) &&
           add_command(call, (command){COMMAND_CHANGE, .change = &change});
}

// Where the entries that have no position go: the first at `top`, and each later one above the last.
typedef struct {
    bool wanted, has_entries;
    far_position top;
} spawn_stack;

static bool stack_entry(spawn_stack *stack, world_entry *entry, failure *why) {
    double reach = (double)shape_outer_radius(&entry->def.body.form);
    double rise = (entry->count[1] - 1) * entry->spacing[1];
    double below = stack->has_entries ? reach + fmax(-rise, 0) : 0;
    double above = reach + fmax(rise, 0);
    unsigned past_edge = position_move(&stack->top, vec3(0, (float)below, 0));
    entry->def.state.position = stack->top;
    (void)position_move(&stack->top, vec3(0, (float)above, 0));
    stack->has_entries = true;
    far_position last;
    return (!past_edge && world_entry_position(entry, world_entry_copies(entry) - 1, &last)) ||
           refuse(why, FAILURE_INVALID, NULL, "from there it would reach past the edge of the world");
}

static bool add_spawns(admin_call *call, const json *value, spawn_stack *stack, failure *why) {
    world_entry entry;
    if (!json_read_world_entry(value, NULL, &entry, why)) {
        return false;
    }
    bool has_position = json_tags_present(value, entity_table) & CHANGE_POSITION;
    if (stack->wanted && !has_position && !stack_entry(stack, &entry, why)) {
        return false;
    }
    size_t copies = world_entry_copies(&entry);
    if (call->commands.count + copies > HOST_CHANGE_MAX_COMMANDS) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "one request may spawn at most %d entities",
                      HOST_CHANGE_MAX_COMMANDS);
    }
    entity_def def = entry.def;
    for (size_t copy = 0; copy < copies; copy++) {
        (void)world_entry_position(&entry, copy, &def.state.position);
        command_list_add(&call->commands, &(command){COMMAND_SPAWN, .spawn = &def});
    }
    return true;
}

bool parse_spawn(admin_call *call, failure *why) {
    change_call *change = call->state;
    const char *at = call_query(call, "at");
    spawn_stack stack = {.wanted = at != NULL};
    if (at && !read_position_text(at, &stack.top, why)) {
        return refuse_parameter(why, "at");
    }
    const json *body = call_body(call);
    if (!body || json_type_of(body) != JSON_ARRAY) {
        change->as_list = json_get(body, "grid") != NULL;
        return add_spawns(call, body, &stack, why) || call_refuse_body(call, why);
    }
    change->as_list = true;
    uint32_t index = 0;
    for (const json *item = json_first(body); item; item = json_next(item), index++) {
        if (!add_spawns(call, item, &stack, why)) {
            (void)json_refuse_in_item(why, index);
            return call_refuse_body(call, why);
        }
        while (change->culprit_items.count < call->commands.count) {
            ARRAY_PUSH(change->culprit_items, index);
        }
    }
    // The tree is many times the size of the commands, and they may now wait long for the disk.
    json_free(call->document);
    call->document = NULL;
    return true;
}

static bool names_mover(const admin_call *call) {
    return json_tags_present(call_body(call), entity_table) & CHANGE_MOVER;
}

// A change to a mover is read by submit_entity_change, over the settings that the entity has by then.
bool parse_change(admin_call *call, failure *why) {
    return read_entity_id(call, why) &&
           (names_mover(call) || add_change(call, NULL, why) || call_refuse_body(call, why));
}

bool parse_push(admin_call *call, failure *why) {
    if (!read_entity_id(call, why)) {
        return false;
    }
    command cmd = {COMMAND_PUSH};
    return (json_read_fields(call_body(call), push_table, &cmd.push, NULL, why) && command_check(&cmd, why) &&
            add_command(call, cmd)) ||
           call_refuse_body(call, why);
}

bool parse_steer(admin_call *call, failure *why) {
    if (!read_entity_id(call, why)) {
        return false;
    }
    command cmd = {COMMAND_STEER, .steer.ticks = 1};
    return (json_read_fields(call_body(call), steer_table, &cmd.steer, NULL, why) &&
            add_command(call, cmd)) ||
           call_refuse_body(call, why);
}

bool parse_remove(admin_call *call, failure *why) {
    return read_entity_id(call, why) && add_command(call, (command){COMMAND_REMOVE});
}

static bool read_ids(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    u64_array *ids = member;
    if (!json_check_array(value, 0, RUNNING_MAX_SPAWNS, why)) {
        return false;
    }
    for (const json *item = json_first(value); item; item = json_next(item)) {
        if (!json_read_unsigned(item, 0, UINT64_MAX, ARRAY_ADD(*ids), why)) {
            return json_refuse_in_item(why, ids->count - 1);
        }
    }
    u64_array spare = {0};
    sort_u64(ids->items, ids->count, &spare);
    ARRAY_FREE(spare);
    return true;
}

static const json_field removals_fields[] = {
    {"ids", FIELD_CUSTOM, MEMBER(change_call, ids), .read = read_ids, .required = true,
     .schema = SCHEMA(SCHEMA_ARRAY, .max = RUNNING_MAX_SPAWNS, .item = &id_schema),
     .help = "Of the entities. One that is gone already is passed over."},
};
const json_schema removals_schema = {SCHEMA_OBJECT, "Removals", KEYS(removals_fields)};

bool parse_removals(admin_call *call, failure *why) {
    return call_read_body(call, JSON_TABLE(removals_fields), call->state, why);
}

// Later ticks may run before the change is on disk, so the entities are copied now.
static void change_applied(void *context, const host_outcome *outcome) {
    admin_call *call = context;
    change_call *change = call->state;
    ARRAY_RESERVE(change->copies.reports, outcome->command_count);
    for (size_t i = 0; i < outcome->command_count; i++) {
        entity_report record;
        if (entity_record_take_body(host_world(call->server), outcome->commands[i].entity, &record)) {
            ARRAY_PUSH(change->copies.reports, record);
        }
    }
    (void)entity_copies_take_fields(&change->copies, host_world(call->server));
}

static void change_ended(void *context, const host_outcome *outcome) {
    admin_call *call = context;
    change_call *change = call->state;
    pacing_end(call->line, &call->turn);
    failure why = {FAILURE_NOT_FOUND, "id", "the entity left the world before the change"};
    if (outcome->refusal) {
        why = *outcome->refusal;
        if (outcome->culprit < change->culprit_items.count) {
            (void)json_refuse_in_item(&why, change->culprit_items.items[outcome->culprit]);
        }
    }
    bool entity_missing =
        call->route->format == format_changed && change->copies.reports.count < call->commands.count;
    if (outcome->refusal || entity_missing) {
        call_end(call, &why);
    } else if (change->copies.fields_taken < change->copies.reports.count) {
        change->durable = call->has_work = true;
        call->waiting = false;
    } else {
        call_end(call, NULL);
    }
}

bool submit_change(admin_call *call, host *server, failure *why) {
    change_call *change = call->state;
    if (change->durable) {
        call->has_work = entity_copies_take_fields(&change->copies, host_world(server));
        return true;
    }
    return call->commands.count == 0 || call_submit(call, change_applied, change_ended, why);
}

bool submit_removals(admin_call *call, host *server, failure *why) {
    change_call *change = call->state;
    const uint64_t *ids = change->ids.items;
    for (size_t i = 0; i < change->ids.count && !call->waiting; i++) {
        if ((i == 0 || ids[i] != ids[i - 1]) && world_entity_body(host_world(server), ids[i])) {
            command_list_add(&call->commands, &(command){COMMAND_REMOVE, ids[i]});
        }
    }
    return submit_change(call, server, why);
}

// Refuses a body that was read on the tick's thread.
static bool refuse_late(admin_call *call, failure *why) {
    return call->document ? refuse(why, why->code, why->field, "%s%s%s", why->field,
                                   why->field[0] ? ": " : "", why->message)
                          : call_refuse_body(call, why);
}

bool submit_entity_change(admin_call *call, host *server, failure *why) {
    change_call *change = call->state;
    const mover_def *mover = world_entity_mover(host_world(server), change->id);
    if (call->commands.count == 0 && !add_change(call, mover, why)) {
        return refuse_late(call, why);
    }
    return submit_change(call, server, why);
}

// The box is read here rather than beforehand, because it may name one of the world's materials.
bool submit_voxels(admin_call *call, host *server, failure *why) {
    const material_table *materials = &world_get_settings(host_world(server))->materials;
    command cmd = {COMMAND_FILL_VOXELS};
    if (call->commands.count == 0 &&
        !(json_read_voxel_box(call_body(call), NULL, materials, &cmd.fill, why) && add_command(call, cmd))) {
        return refuse_late(call, why);
    }
    return submit_change(call, server, why);
}

void format_changed(admin_call *call, json_writer *out) {
    const change_call *change = call->state;
    if (change->as_list) {
        json_begin_object(out, NULL);
        entity_copies_put(out, &change->copies);
        json_end_object(out);
    } else {
        json_put_entity(out, NULL, &change->copies.reports.items[0]);
    }
}

void format_removal(admin_call *call, json_writer *out) {
    change_call *change = call->state;
    json_begin_object(out, NULL);
    json_put_id(out, "id", change->id);
    json_put_bool(out, "removed", true);
    json_end_object(out);
}

void format_removals(admin_call *call, json_writer *out) {
    json_begin_object(out, NULL);
    json_put_unsigned(out, "removed", call->commands.count);
    json_end_object(out);
}

void format_voxels(admin_call *call, json_writer *out) {
    json_put_voxel_fill(out, NULL, &call->commands.items[0].fill);
}
