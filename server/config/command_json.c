// Commands to and from JSON Lines.
#include "server/config/command_json.h"

#include "server/config/entity_json.h"
#include "server/config/terrain_json.h"

static const json_field push_fields[] = {
    {"impulse", FIELD_VEC3, MEMBER(entity_push, impulse), .help = "In newton seconds."},
    {"force", FIELD_VEC3, MEMBER(entity_push, force), .help = "In newtons, for one tick."},
    {"offset", FIELD_VEC3, MEMBER(entity_push, offset), .help = "Where those act, from the centre of mass."},
    {"angular_impulse", FIELD_VEC3, MEMBER(entity_push, angular_impulse), .help = "In newton metre seconds."},
    {"torque", FIELD_VEC3, MEMBER(entity_push, torque), .help = "In newton metres, for one tick."},
};
const json_table push_table = {push_fields, COUNT_OF(push_fields)};

static bool read_game_bytes(const json *value, void *target, const void *context, failure *why) {
    (void)context;
    player_input *input = target;
    size_t size = 0;
    bool read = json_read_hex(value, input->game, sizeof input->game, &size, why);
    input->game_size = (uint8_t)size;
    return read;
}

static const json_field input_fields[] = {
    {"right", FIELD_SIGNED, MEMBER(player_input, right), .min = -INPUT_AXIS_MAX, .max = INPUT_AXIS_MAX,
     .help = "Sideways, or steering."},
    {"forward", FIELD_SIGNED, MEMBER(player_input, forward), .min = -INPUT_AXIS_MAX, .max = INPUT_AXIS_MAX,
     .help = "Forwards, or throttle."},
    {"yaw", FIELD_UNSIGNED, MEMBER(player_input, yaw), .help = "In 65,536ths of a turn about +Y."},
    {"pitch", FIELD_SIGNED, MEMBER(player_input, pitch), .help = "In the same unit, upwards."},
    {"buttons", FIELD_UNSIGNED, MEMBER(player_input, buttons), .help = "A bit for each button."},
    {"view_lag", FIELD_UNSIGNED, MEMBER(player_input, view_lag), .help = "In 256ths of a tick."},
    {"game", FIELD_CUSTOM, .read = read_game_bytes,
     .schema =
         SCHEMA(SCHEMA_TEXT, .max = 2 * sizeof(((player_input *)0)->game), .pattern = "^([0-9a-fA-F]{2})*$"),
     .help = "The game's own bytes, in hexadecimal."},
};
static const json_table input_table = {input_fields, COUNT_OF(input_fields)};

static const json_field steer_fields[] = {
    {"ticks", FIELD_UNSIGNED, MEMBER(entity_steering, ticks), .max = STEER_MAX_TICKS, .fallback = "1",
     .help = "How many ticks the input acts for; 0 lets go."},
};
const json_table steer_table = {steer_fields, COUNT_OF(steer_fields), &input_table};

void json_put_voxel_fill(json_writer *out, const char *key, const voxel_fill *fill) {
    json_begin_object(out, key);
    json_put_indices(out, "min", fill->box.min);
    json_put_indices(out, "max", fill->box.max);
    json_put_unsigned(out, "material", fill->value.material);
    json_put_unsigned(out, "game", fill->value.game);
    json_end_object(out);
}

// Leaves the object open.
static void begin_fields(json_writer *out, const char *key, json_table table, const void *source) {
    json_begin_object(out, key);
    for (size_t i = 0; i < table.count; i++) {
        json_put_field(out, &table.fields[i], source);
    }
}

// What the rows below read into. One with no member is given all of it.
typedef struct {
    timed_command timed;
    byte_writer *room;
} command_target;

#define IN_COMMAND(member) MEMBER(command_target, timed.cmd.member)

// The keys that a command has besides its header. The writer is given the first one's name.
typedef struct {
    void (*put)(json_writer *out, const char *key, const command *cmd);
    json_field keys[2];
} command_form;

static const command_form bare_json = {0};

static void *make_payload(command_target *target, size_t bytes) {
    void *payload = writer_extend(target->room, bytes);
    target->timed.cmd.data = payload;
    return payload;
}

static bool read_spawn(const json *value, void *target, const void *context, failure *why) {
    (void)context;
    entity_def *def = make_payload(target, sizeof *def);
    *def = entity_def_default();
    return json_read_entity(value, NULL, def, why);
}

static void put_spawn(json_writer *out, const char *key, const command *cmd) {
    json_put_entity_parts(out, key, cmd->spawn, CHANGE_ALL);
}

static const command_form spawn_json = {put_spawn,
                                        {{"spawn", FIELD_CUSTOM, .read = read_spawn, .required = true}}};

static bool read_change(const json *value, void *target, const void *context, failure *why) {
    (void)context;
    return json_read_entity_change(value, make_payload(target, sizeof(entity_change)), why);
}

static void put_change(json_writer *out, const char *key, const command *cmd) {
    json_put_entity_parts(out, key, &cmd->change->to, cmd->change->parts);
}

static const command_form change_json = {put_change,
                                         {{"change", FIELD_CUSTOM, .read = read_change, .required = true}}};

static void put_push(json_writer *out, const char *key, const command *cmd) {
    begin_fields(out, key, push_table, &cmd->push);
    json_end_object(out);
}

static const command_form push_json = {
    put_push, {{"push", FIELD_OBJECT, IN_COMMAND(push), .table = &push_table, .required = true}}};

static bool read_fill(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    return json_read_voxel_box(value, NULL, NULL, member, why);
}

static void put_fill(json_writer *out, const char *key, const command *cmd) {
    json_put_voxel_fill(out, key, &cmd->fill);
}

static const command_form fill_json = {
    put_fill, {{"voxels", FIELD_CUSTOM, IN_COMMAND(fill), .read = read_fill, .required = true}}};

// Leaves the object open.
static void begin_input(json_writer *out, const char *key, const player_input *input) {
    begin_fields(out, key, input_table, input);
    json_put_hex(out, "game", input->game, input->game_size);
}

static void put_input(json_writer *out, const char *key, const command *cmd) {
    begin_input(out, key, &cmd->input);
    json_end_object(out);
}

static const command_form input_json = {
    put_input, {{"input", FIELD_OBJECT, IN_COMMAND(input), .table = &input_table, .required = true}}};

static bool read_steer(const json *value, void *member, const void *context, failure *why) {
    ((entity_steering *)member)->ticks = 1;
    return json_read_fields(value, steer_table, member, context, why);
}

static void put_steer(json_writer *out, const char *key, const command *cmd) {
    begin_input(out, key, &cmd->steer.input);
    json_put_unsigned(out, "ticks", cmd->steer.ticks);
    json_end_object(out);
}

static const command_form steer_json = {
    put_steer, {{"steer", FIELD_CUSTOM, IN_COMMAND(steer), .read = read_steer, .required = true}}};

static bool read_data(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    command_target *target = member;
    size_t most = command_payload_limit(target->timed.cmd.type);
    return json_read_hex(value, make_payload(target, most), most, &target->timed.cmd.size, why);
}

static void put_data(json_writer *out, const char *key, const command *cmd) {
    json_put_hex(out, key, cmd->data, cmd->size);
}

static const command_form data_json = {put_data,
                                       {{"data", FIELD_CUSTOM, .read = read_data, .required = true},
                                        {"more", FIELD_BOOL, MEMBER(command_target, timed.more)}}};

static void put_join(json_writer *out, const char *key, const command *cmd) {
    json_put_hex(out, key, cmd->data, user_data_trimmed(cmd->data, cmd->size));
}

static const command_form join_json = {put_join, {{"user_data", FIELD_CUSTOM, .read = read_data}}};

#define AS_FORM(NAME, number, name, traits, bytes, check, write, read, fits, apply, form) [number] = &(form),
#define AS_NAME(NAME, number, name, ...) name,

static const command_form *const forms[] = {&bare_json, COMMAND_TABLE(AS_FORM)};
static const char *const type_names[] = {"", COMMAND_TABLE(AS_NAME) NULL};

static const json_field common_fields[] = {
    {"tick", FIELD_UNSIGNED, MEMBER(command_target, timed.tick), .required = true},
    {"type", FIELD_IGNORED, .required = true},
    {"between_ticks", FIELD_BOOL, MEMBER(command_target, timed.between_ticks)},
};
static const json_table common_table = {common_fields, COUNT_OF(common_fields)};

static bool read_type(const json *object, command_type *type, failure *why) {
    if (json_type_of(object) != JSON_OBJECT) {
        return json_refuse_type(object, "an object", why);
    }
    size_t index = 0;
    if (!json_read_choice(json_get(object, "type"), type_names, &index, why)) {
        return json_refuse_in_key(why, "type");
    }
    *type = (command_type)index;
    return true;
}

bool json_read_command(const json *value, timed_command *timed, byte_writer *room, failure *why) {
    command_target target;
    memset(&target, 0, sizeof target);
    target.room = room;
    room->size = 0;
    command *cmd = &target.timed.cmd;
    if (!read_type(value, &cmd->type, why)) {
        return false;
    }
    const command_form *form = forms[cmd->type];
    json_field rows[2 + COUNT_OF(form->keys)];
    json_table table = {rows, 0, &common_table};
    if (command_has(cmd, NAMES_ENTITY)) {
        rows[table.count++] = (json_field){"entity", FIELD_UNSIGNED, IN_COMMAND(entity),
                                           .required = !command_has(cmd, MAKES_ENTITY)};
    }
    if (command_has(cmd, NAMES_CLIENT)) {
        rows[table.count++] =
            (json_field){"client_id", FIELD_UNSIGNED, IN_COMMAND(client_id), .required = true};
    }
    for (size_t i = 0; i < COUNT_OF(form->keys) && form->keys[i].key; i++) {
        rows[table.count++] = form->keys[i];
    }
    if (!json_read_fields(value, table, &target, NULL, why)) {
        return false;
    }
    *timed = target.timed;
    return command_check(cmd, why) || json_refuse_in_key(why, form->keys[0].key);
}

void json_put_command(json_writer *out, const timed_command *timed) {
    const command *cmd = &timed->cmd;
    const command_form *form = forms[cmd->type];
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", timed->tick);
    json_put_text(out, "type", command_type_name(cmd->type));
    if (timed->between_ticks) {
        json_put_bool(out, "between_ticks", true);
    }
    if (command_has(cmd, NAMES_ENTITY)) {
        json_put_id(out, "entity", cmd->entity);
    }
    if (command_has(cmd, NAMES_CLIENT)) {
        json_put_id(out, "client_id", cmd->client_id);
    }
    if (form->put) {
        form->put(out, form->keys[0].key, cmd);
    }
    json_end_object(out);
}
