// Entities to and from JSON.
#include "server/config/entity_json.h"

#include "server/config/game_json.h"
#include "server/config/mover_json.h"
#include "server/config/shape_json.h"
#include "server/config/vehicle_json.h"

static const char *const motion_names[] = {
    [MOTION_DYNAMIC] = "dynamic", [MOTION_STATIC] = "static", [MOTION_KINEMATIC] = "kinematic", NULL};

#define WITHIN(most) .min = -(double)(most), .max = (double)(most)

static bool read_rotation_field(const json *value, void *member, const void *origin, failure *why) {
    (void)origin;
    float parts[4] = {0};
    if (!json_read_floats(value, COUNT_OF(parts), parts, why)) {
        return false;
    }
    *(far_quat *)member = (far_quat){parts[0], parts[1], parts[2], parts[3]};
    return true;
}

#define PART(member, bit) MEMBER(entity_def, member), .tag = (bit)
#define FIELD_OF(type) _Generic((type)0, float : FIELD_FLOAT, uint32_t : FIELD_UNSIGNED, bool : FIELD_BOOL)
#define PROPERTY_FIELD(type, name, NAME, bit, flag, usual, low, high, text)                                  \
    {#name, FIELD_OF(type), PART(body.name, CHANGE_##NAME), .min = (low), .max = (high), .help = (text)},

static const json_field entity_fields[] = {
    // These come first, since each gives the body defaults of its own.
    {"character", FIELD_CUSTOM, .tag = CHANGE_MOVER, .read = json_read_character,
     .schema = OR_NULL(&character_schema), .help = "The settings of a character; {} for the defaults."},
    {"vehicle", FIELD_CUSTOM, .tag = CHANGE_MOVER, .read = json_read_vehicle,
     .schema = OR_NULL(&vehicle_schema), .help = "The settings of a vehicle; {} for the defaults."},
    {"custom_step", FIELD_BOOL, PART(mover.custom, CHANGE_MOVER),
     .help = "The game's own step moves this character or vehicle."},
    {"name", FIELD_TEXT, PART(name, CHANGE_NAME), .help = "Any text; it need not be unique."},
    {"kind", FIELD_TEXT, PART(kind, CHANGE_KIND), .min = 1, .help = "What chunks and queries group it by."},
    {"position", FIELD_POSITION, PART(state.position, CHANGE_POSITION), .fallback = "[0,0,0]",
     .help = "Of the centre of mass."},
    {"rotation", FIELD_CUSTOM, PART(state.rotation, CHANGE_ROTATION), .read = read_rotation_field,
     .schema = TUPLE_OF(4, &number_schema), .fallback = "[0,0,0,1]", .help = "A quaternion: x, y, z, w."},
    {"velocity", FIELD_VEC3, PART(state.velocity, CHANGE_VELOCITY), WITHIN(BODY_MAX_SPEED),
     .help = "In metres a second."},
    {"angular_velocity", FIELD_VEC3, PART(state.angular_velocity, CHANGE_ANGULAR_VELOCITY),
     WITHIN(BODY_MAX_SPIN), .help = "In radians a second."},
    {"shape", FIELD_CUSTOM, PART(body.form, CHANGE_SHAPE), .read = json_read_shape, .schema = &shape_schema,
     .fallback = "{\"type\":\"sphere\"}", .help = "A sphere, a capsule or a box."},
    {"motion", FIELD_CHOICE, PART(body.motion, CHANGE_MOTION), .choices = motion_names,
     .help = "Whether forces move it, nothing does, or only its velocity does."},
    BODY_PROPERTIES(PROPERTY_FIELD)
    // These let an entity that was read be given back.
    {"chunk", FIELD_IGNORED, .tag = CHANGE_POSITION, .schema = &chunk_schema,
     .help = "With local, the position when none is given."},
    {"local", FIELD_IGNORED, .tag = CHANGE_POSITION, .schema = &vec3_schema,
     .help = "Metres from the chunk's minimum corner."},
    {"id", FIELD_IGNORED, .help = "Ignored."},
    {"slab", FIELD_IGNORED, .help = "Ignored."},
    {"asleep", FIELD_IGNORED, .help = "Ignored."},
    {"grounded", FIELD_IGNORED, .help = "Ignored."},
    {"ground", FIELD_IGNORED, .help = "Ignored."},
    {"wheels", FIELD_IGNORED, .help = "Ignored."},
    {"fields", FIELD_IGNORED, .help = "Ignored: only the game sets them."},
};

const json_table entity_table = {entity_fields, COUNT_OF(entity_fields)};

const json_schema entity_change_schema = {SCHEMA_OBJECT, "EntityChange", .table = &entity_table,
                                          .is_change = true};

// Beside a position they have no effect, but must still be well formed.
static bool read_split_position(const json *value, const int64_t origin[3], entity_def *def, failure *why) {
    const json *chunk = json_get(value, "chunk");
    const json *local = json_get(value, "local");
    if (!json_get(value, "position")) {
        return (!chunk && !local) || json_read_chunk_and_local(value, origin, &def->state.position, why);
    }
    int64_t indices[3];
    double offsets[3];
    return (!chunk || json_read_metres(chunk, NULL, indices, why) || json_refuse_in_key(why, "chunk")) &&
           (!local || json_read_three_doubles(local, offsets, why) || json_refuse_in_key(why, "local"));
}

bool json_finish_entity(const json *value, const int64_t origin[3], entity_def *def, failure *why) {
    return read_split_position(value, origin, def, why) && entity_def_check(def, why);
}

bool json_read_entity(const json *value, const int64_t origin[3], entity_def *def, failure *why) {
    return json_read_fields(value, entity_table, def, origin, why) &&
           json_finish_entity(value, origin, def, why);
}

bool json_read_entity_change(const json *value, entity_change *change, failure *why) {
    return json_read_change_over(value, NULL, change, why);
}

bool json_read_change_over(const json *value, const mover_def *mover, entity_change *change, failure *why) {
    entity_change read = {json_tags_present(value, entity_table), entity_def_default()};
    // An entity that was read is the whole of it: a mover that it does not name is one that it does not have.
    if (json_get(value, "id") && (read.parts | CHANGE_MOVER) == CHANGE_ALL) {
        read.parts = CHANGE_ALL;
    } else if (mover && (read.parts & CHANGE_MOVER)) {
        read.to.mover = *mover;
    }
    if (!json_read_fields(value, entity_table, &read.to, NULL, why) ||
        !read_split_position(value, NULL, &read.to, why) || !entity_change_check(&read, why)) {
        return false;
    }
    *change = read;
    return true;
}

static void put_custom_part(json_writer *out, const json_field *row, const entity_def *def) {
    far_quat turn = def->state.rotation;
    if (row->tag == CHANGE_ROTATION) {
        json_put_floats(out, row->key, (const float[]){turn.x, turn.y, turn.z, turn.w}, 4);
    } else {
        json_put_body_shape(out, row->key, &def->body.form);
    }
}

static void put_parts(json_writer *out, const entity_def *def, uint32_t parts) {
    for (const json_field *row = entity_fields; row < entity_fields + COUNT_OF(entity_fields); row++) {
        if (!(row->tag & parts & ~(uint32_t)CHANGE_MOVER)) {
            continue;
        }
        if (row->type == FIELD_CUSTOM) {
            put_custom_part(out, row, def);
        } else {
            json_put_field(out, row, def);
        }
    }
    if (parts & CHANGE_MOVER) {
        json_put_mover_def(out, &def->mover);
    }
}

void json_put_entity_parts(json_writer *out, const char *key, const entity_def *def, uint32_t parts) {
    json_begin_object(out, key);
    put_parts(out, def, parts);
    if ((parts & CHANGE_MOVER) && def->mover.type == MOVER_NONE) {
        json_put_null(out, "character");
    }
    json_end_object(out);
}

static const json_field record_keys[] = {
    KEY("id", &id_schema, "Never used for another entity."),
    KEY("slab", &indices_schema, "The cube of 2,048 m that holds it."),
    KEY("chunk", &indices_schema, "The cube of 32 m that holds it."),
    KEY("local", &vec3_schema, "Metres from the chunk's minimum corner."),
    KEY("asleep", &bool_schema, "Whether it is at rest and costs nothing."),
    OPTIONAL_KEY("character", &character_schema, "The settings of a character."),
    OPTIONAL_KEY("vehicle", &vehicle_schema, "The settings of a vehicle."),
    OPTIONAL_KEY("custom_step", &bool_schema, "The game's own step moves this character or vehicle."),
    OPTIONAL_KEY("grounded", &bool_schema, "Whether a character is standing."),
    OPTIONAL_KEY("ground", OR_NULL(&id_schema), "The entity that a character stands on."),
    OPTIONAL_KEY("wheels", LIST_OF(&wheel_state_schema), "The state of a vehicle's wheels."),
    OPTIONAL_KEY("fields", &fields_schema, "The game's fields, when its kind has any."),
};
static const json_table record_table = {record_keys, COUNT_OF(record_keys), &entity_table};
const json_schema entity_schema = {SCHEMA_OBJECT, "Entity", .table = &record_table, .written = true};

void json_put_entity(json_writer *out, const char *key, const entity_report *record) {
    enum {
        LABELS = CHANGE_NAME | CHANGE_KIND,
        STATE = CHANGE_POSITION | CHANGE_ROTATION | CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY,
    };
    const far_position *at = &record->def.state.position;
    json_begin_object(out, key);
    json_put_id(out, "id", record->id);
    put_parts(out, &record->def, LABELS);
    json_put_indices(out, "slab", slab_holding(chunk_of_position(at)).along);
    json_put_indices(out, "chunk", at->chunk);
    json_put_floats(out, "local", at->local, 3);
    put_parts(out, &record->def, STATE);
    json_put_bool(out, "asleep", record->asleep);
    put_parts(out, &record->def, CHANGE_ALL & ~(LABELS | STATE));
    json_put_mover_state(out, &record->def.mover, &record->mover);
    if (record->fields) {
        json_put_raw(out, "fields", record->fields);
    }
    json_end_object(out);
}
