// What a picture of a world needs besides its bodies: the settings that give it its shape, and its sessions.
#include "server/admin/route_parts.h"

#include "common/terrain/survey.h"
#include "server/admin/view_inputs.h"

typedef struct {
    world_settings settings;
    bool smooth;
    kind_name_array kinds;
} world_facts;

static void free_world_facts(void *state) {
    world_facts *facts = state;
    world_settings_free(&facts->settings);
    ARRAY_FREE(facts->kinds);
}

const route_state world_facts_state = {sizeof(world_facts), free_world_facts};

bool describe_world(admin_call *call, world *sim, failure *why) {
    (void)why;
    world_facts *facts = call->state;
    facts->settings = world_settings_copy(world_get_settings(sim));
    facts->smooth = terrain_is_smooth(world_terrain(sim));
    take_kinds(&facts->kinds, sim);
    return true;
}

static void put_material(json_writer *out, const material *entry) {
    json_begin_object(out, NULL);
    json_put_unsigned(out, "id", entry->id);
    json_put_text(out, "name", entry->name);
    json_put_bool(out, "solid", entry->solid);
    json_end_object(out);
}

static void put_materials(json_writer *out, const material_table *table) {
    json_begin_array(out, "materials");
    for (int id = 0; id < MATERIALS_BUILT_IN; id++) {
        material entry = material_find(table, (uint16_t)id);
        put_material(out, &entry);
    }
    for (size_t i = 0; i < table->count; i++) {
        if (table->items[i].id >= MATERIALS_BUILT_IN) {
            put_material(out, &table->items[i]);
        }
    }
    json_end_array(out);
}

static void put_offset(json_writer *out, const char *key, const int32_t offset[3]) {
    json_begin_array(out, key);
    FOR_AXES (axis) {
        json_put_signed(out, NULL, offset[axis]);
    }
    json_end_array(out);
}

static void put_window(json_writer *out, const window_def *def) {
    json_begin_object(out, "window");
    json_put_bool(out, "columns", def->columns);
    if (def->offset_count == 0) {
        put_offset(out, "radius", def->radius);
        json_put_null(out, "offsets");
    } else {
        json_put_null(out, "radius");
        json_begin_array(out, "offsets");
        for (uint32_t i = 0; i < def->offset_count; i++) {
            put_offset(out, NULL, def->offsets[i]);
        }
        json_end_array(out);
    }
    json_end_object(out);
}

void format_world(admin_call *call, json_writer *out) {
    const world_facts *facts = call->state;
    const world_settings *settings = &facts->settings;
    json_begin_object(out, NULL);
    json_put_bool(out, "replay", call->playback != NULL);
    json_put_text_or_null(out, "game", game_def_is_set(&settings->game) ? settings->game.id : NULL);
    json_put_id(out, "seed", settings->seed);
    json_put_unsigned(out, "tick_rate", settings->tick_rate);
    json_put_vec3(out, "gravity", settings->gravity);
    json_put_indices(out, "origin", settings->origin);
    json_begin_object(out, "terrain");
    json_put_text(out, "type", terrain_type_names[settings->ground.type]);
    json_put_bool(out, "smooth", facts->smooth);
    json_end_object(out);
    put_materials(out, &settings->materials);
    put_kinds(out, &facts->kinds);
    put_window(out, &settings->window);
    json_end_object(out);
}

static const json_schema offset_schema = {SCHEMA_ARRAY, .min = 3, .max = 3, .item = SCHEMA(SCHEMA_INTEGER)};
static const json_field terrain_keys[] = {
    KEY("type", SCHEMA(SCHEMA_TEXT, .choices = terrain_type_names), "As in the world file."),
    KEY("smooth", &bool_schema, "Whether the unedited ground is a surface rather than voxels."),
};
static const json_field material_keys[] = {
    KEY("id", &count_schema, "What voxels hold."),
    KEY("name", &text_schema, "It may be empty."),
    KEY("solid", &bool_schema, "Whether bodies meet it."),
};
static const json_field window_keys[] = {
    KEY("columns", &bool_schema, "Y is ignored, and each offset stands for a whole column."),
    KEY("radius", OR_NULL(&offset_schema), "In chunks, if it is a box."),
    KEY("offsets", OR_NULL(LIST_OF(&offset_schema)), "In chunks, if it is not."),
};
static const json_field world_keys[] = {
    KEY("replay", &bool_schema, "Whether this is a recording."),
    KEY("game", OR_NULL(&text_schema), "The game's id, if there is one."),
    KEY("seed", &id_schema, "As in the world file."),
    KEY("tick_rate", &count_schema, "Ticks a second."),
    KEY("gravity", &vec3_schema, "In metres a second squared."),
    KEY("origin", &indices_schema, "In whole metres."),
    KEY("terrain", SCHEMA(SCHEMA_OBJECT, KEYS(terrain_keys)), "The ground before any edit."),
    KEY("materials", LIST_OF(SCHEMA(SCHEMA_OBJECT, KEYS(material_keys))), "Any other id is solid."),
    KEY("kinds", LIST_OF(&text_schema), "Those that have been used so far."),
    KEY("window", SCHEMA(SCHEMA_OBJECT, KEYS(window_keys)), "The chunks that follow each session."),
};
const json_schema world_facts_schema = {SCHEMA_OBJECT, "WorldFacts", KEYS(world_keys)};

typedef struct {
    uint64_t client_id;
    far_id avatar, viewpoint;
    chunk_coord window_centre;
} session_row;

typedef ARRAY(session_row) session_list;

static void free_session_list(void *state) {
    ARRAY_FREE(*(session_list *)state);
}

const route_state sessions_state = {sizeof(session_list), free_session_list};

bool list_sessions(admin_call *call, world *sim, failure *why) {
    (void)why;
    session_list *list = call->state;
    ARRAY_RESIZE(*list, world_session_count(sim));
    session_row *rows = list->items;
    for (size_t i = 0; i < list->count; i++) {
        const world_session *session = world_session_at(sim, i);
        rows[i] = (session_row){session->client_id, session->avatar, session->viewpoint};
        rows[i].window_centre = session->window_centre;
    }
    return true;
}

void format_sessions(admin_call *call, json_writer *out) {
    const session_list *list = call->state;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < list->count; i++) {
        const session_row *row = &list->items[i];
        json_begin_object(out, NULL);
        json_put_id(out, "id", row->client_id);
        json_put_id_or_null(out, "entity", row->avatar);
        json_put_id_or_null(out, "viewpoint", row->viewpoint);
        json_put_indices(out, "window_centre", row->window_centre.along);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static const json_field session_keys[] = {
    KEY("id", &id_schema, "The client's id."),
    KEY("entity", OR_NULL(&id_schema), "What it controls."),
    KEY("viewpoint", OR_NULL(&id_schema), "What its window follows."),
    KEY("window_centre", &indices_schema, "A chunk."),
};
static const json_field sessions_keys[] = {
    KEY("items", LIST_OF(SCHEMA(SCHEMA_OBJECT, KEYS(session_keys))), "In order of id."),
};
const json_schema sessions_schema = {SCHEMA_OBJECT, "Sessions", KEYS(sessions_keys)};
