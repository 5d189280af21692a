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

static bool read_steering(const json *value, void *member, const void *context, failure *why) {
    ((entity_steering *)member)->ticks = 1;
    return json_read_fields(value, steer_table, member, context, why);
}

static bool read_spawn(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    *(entity_def *)member = entity_def_default();
    return json_read_entity(value, NULL, member, why);
}

static bool read_change(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    return json_read_entity_change(value, member, why);
}

static bool read_fill(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    return json_read_voxel_box(value, NULL, NULL, member, why);
}

static bool read_user_bytes(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    size_t size;
    return json_read_hex(value, member, SESSION_USER_DATA_BYTES, &size, why);
}

static bool read_piece(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    command_piece *piece = member;
    size_t size = 0;
    bool read = json_read_hex(value, piece->data, sizeof piece->data, &size, why);
    piece->size = (uint16_t)size;
    return read;
}

static const json_field common_fields[] = {
    {"tick", FIELD_UNSIGNED, MEMBER(timed_command, tick), .required = true,
     .help = "How many ticks had run when it was applied."},
    {"type", FIELD_IGNORED, .required = true, .help = "Which command it is."},
    {"between_ticks", FIELD_BOOL, MEMBER(timed_command, between_ticks),
     .help = "It was applied on its own, in no time, rather than as part of the next tick."},
};
static const json_table common_table = {common_fields, COUNT_OF(common_fields)};

#define ORDER(member) MEMBER(timed_command, cmd.member)

// A row's tag has a bit for each type of command that takes it.
#define FOR(type) (1u << COMMAND_##type)

static const json_field order_fields[] = {
    {"entity", FIELD_UNSIGNED, ORDER(entity), .tag = FOR(SPAWN) | FOR(JOIN),
     .help = "The id that it is to get."},
    {"entity", FIELD_UNSIGNED, ORDER(entity), .required = true,
     .tag = FOR(REMOVE) | FOR(CHANGE) | FOR(PUSH) | FOR(STEER), .help = "The id of the entity."},
    {"client_id", FIELD_UNSIGNED, ORDER(client_id), .required = true,
     .tag = FOR(JOIN) | FOR(LEAVE) | FOR(INPUT) | FOR(MESSAGE), .help = "The id of the client."},
    {"spawn", FIELD_CUSTOM, ORDER(spawn), .read = read_spawn, .required = true, .tag = FOR(SPAWN),
     .help = "The new entity."},
    {"change", FIELD_CUSTOM, ORDER(change), .read = read_change, .required = true, .tag = FOR(CHANGE),
     .help = "The keys of the entity that change."},
    {"push", FIELD_OBJECT, ORDER(push), .table = &push_table, .required = true, .tag = FOR(PUSH),
     .help = "Impulses and forces."},
    {"steer", FIELD_CUSTOM, ORDER(steer), .read = read_steering, .required = true, .tag = FOR(STEER),
     .help = "An input, and how many ticks it acts for."},
    {"voxels", FIELD_CUSTOM, ORDER(fill), .read = read_fill, .required = true, .tag = FOR(FILL_VOXELS),
     .help = "One box of voxels."},
    {"data", FIELD_CUSTOM, ORDER(piece), .read = read_piece, .required = true,
     .tag = FOR(MESSAGE) | FOR(GAME), .help = "Up to 256 bytes for the game, in hexadecimal."},
    {"more", FIELD_BOOL, ORDER(piece.more), .tag = FOR(MESSAGE) | FOR(GAME),
     .help = "The next command holds more of it."},
    {"user_data", FIELD_CUSTOM, ORDER(user_data), .read = read_user_bytes, .tag = FOR(JOIN),
     .help = "From the connect token, in hexadecimal."},
    {"input", FIELD_OBJECT, ORDER(input), .table = &input_table, .required = true, .tag = FOR(INPUT),
     .help = "What the player does during the tick."},
};

static bool read_type(const json *object, command_type *type, failure *why) {
    if (json_type_of(object) != JSON_OBJECT) {
        return json_refuse_type(object, "an object", why);
    }
    const char *names[COMMAND_GAME + 2] = {""};
    for (int known = COMMAND_SPAWN; known <= COMMAND_GAME; known++) {
        names[known] = command_type_name((command_type)known);
    }
    size_t index = 0;
    if (!json_read_choice(json_get(object, "type"), names, &index, why)) {
        return json_refuse_in_key(why, "type");
    }
    *type = (command_type)index;
    return true;
}

bool json_read_command(const json *value, timed_command *timed, failure *why) {
    memset(timed, 0, sizeof *timed);
    if (!read_type(value, &timed->cmd.type, why)) {
        return false;
    }
    json_field rows[COUNT_OF(order_fields)];
    json_table table = {rows, 0, &common_table};
    for (size_t i = 0; i < COUNT_OF(order_fields); i++) {
        if (order_fields[i].tag >> timed->cmd.type & 1) {
            rows[table.count++] = order_fields[i];
        }
    }
    return json_read_fields(value, table, timed, NULL, why) &&
           (command_check(&timed->cmd, why) ||
            (timed->cmd.type == COMMAND_PUSH && json_refuse_in_key(why, "push")));
}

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

static void put_details(json_writer *out, const command *cmd) {
    size_t user_bytes = SESSION_USER_DATA_BYTES;
    switch (cmd->type) {
    case COMMAND_SPAWN:
        json_put_entity_parts(out, "spawn", &cmd->spawn, CHANGE_ALL);
        break;
    case COMMAND_CHANGE:
        json_put_entity_parts(out, "change", &cmd->change.to, cmd->change.parts);
        break;
    case COMMAND_PUSH:
        begin_fields(out, "push", push_table, &cmd->push);
        json_end_object(out);
        break;
    case COMMAND_FILL_VOXELS:
        json_put_voxel_fill(out, "voxels", &cmd->fill);
        break;
    case COMMAND_JOIN:
        while (user_bytes > 0 && cmd->user_data[user_bytes - 1] == 0) {
            user_bytes--;
        }
        json_put_hex(out, "user_data", cmd->user_data, user_bytes);
        break;
    case COMMAND_MESSAGE:
    case COMMAND_GAME:
        json_put_hex(out, "data", cmd->piece.data, cmd->piece.size);
        break;
    case COMMAND_STEER:
        begin_fields(out, "steer", input_table, &cmd->steer.input);
        json_put_hex(out, "game", cmd->steer.input.game, cmd->steer.input.game_size);
        json_put_unsigned(out, "ticks", cmd->steer.ticks);
        json_end_object(out);
        break;
    case COMMAND_INPUT:
        begin_fields(out, "input", input_table, &cmd->input);
        json_put_hex(out, "game", cmd->input.game, cmd->input.game_size);
        json_end_object(out);
        break;
    case COMMAND_REMOVE:
    case COMMAND_LEAVE:
        break;
    }
}

void json_put_command(json_writer *out, const timed_command *timed) {
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", timed->tick);
    json_put_text(out, "type", command_type_name(timed->cmd.type));
    if (timed->between_ticks) {
        json_put_bool(out, "between_ticks", true);
    }
    for (size_t i = 0; i < COUNT_OF(order_fields); i++) {
        if (order_fields[i].tag >> timed->cmd.type & 1) {
            json_put_field(out, &order_fields[i], timed);
        }
    }
    put_details(out, &timed->cmd);
    json_end_object(out);
}
