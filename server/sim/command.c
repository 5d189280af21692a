// Checks, writes and reads commands.
#include "server/sim/command.h"

#include <stddef.h>

// Far above what gives the heaviest body the speed limit, and far below what overflows a float.
#define PUSH_MAX 1e18f
#define PUSH_OFFSET_MAX_METRES 1000.0f

#define PART(bit, member)                                                                                    \
    { bit, offsetof(entity_def, member), sizeof((entity_def *)0)->member }
#define PROPERTY_PART(type, name, NAME, ...) PART(CHANGE_##NAME, body.name),

static const struct {
    uint32_t bit;
    size_t offset, bytes;
} parts[] = {PART(CHANGE_NAME, name),
             PART(CHANGE_KIND, kind),
             PART(CHANGE_POSITION, state.position),
             PART(CHANGE_ROTATION, state.rotation),
             PART(CHANGE_VELOCITY, state.velocity),
             PART(CHANGE_ANGULAR_VELOCITY, state.angular_velocity),
             PART(CHANGE_SHAPE, body.form),
             PART(CHANGE_MOTION, body.motion),
             BODY_PROPERTIES(PROPERTY_PART)};

void entity_change_apply(const entity_change *change, entity_def *def) {
    if ((change->parts & CHANGE_MOTION) && change->to.body.motion == MOTION_STATIC) {
        def->state.velocity = def->state.angular_velocity = vec3(0, 0, 0);
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (change->parts & parts[i].bit) {
            memcpy((char *)def + parts[i].offset, (const char *)&change->to + parts[i].offset,
                   parts[i].bytes);
        }
    }
    if (change->parts & CHANGE_MOVER) {
        const mover_def *to = &change->to.mover;
        if (def->mover.type == MOVER_CHARACTER && to->type == MOVER_CHARACTER &&
            !(change->parts & CHANGE_POSITION)) {
            float growth = to->character.height - def->mover.character.height;
            def->state.position = position_moved(def->state.position, vec3(0, growth / 2, 0));
        }
        // A character that becomes a vehicle turns dynamic, unless the change says what it is to be.
        def->body.character = def->body.character && !(change->parts & CHANGE_MOTION);
        entity_def_set_mover(def, to);
    }
}

static bool movers_equal(const mover_def *a, const mover_def *b) {
    uint8_t bytes[2][MOVER_DEF_MAX_BYTES];
    byte_writer first = writer_over(bytes[0], sizeof bytes[0]);
    byte_writer second = writer_over(bytes[1], sizeof bytes[1]);
    write_mover_def(&first, a);
    write_mover_def(&second, b);
    return first.size == second.size && memcmp(bytes[0], bytes[1], first.size) == 0;
}

// Those that a change to a character's mover would alter by itself, so they are named even when they stay.
static uint32_t parts_to_pin(const mover_def *from, const mover_def *to) {
    if (from->type != MOVER_CHARACTER) {
        return 0;
    }
    if (to->type == MOVER_CHARACTER) {
        return to->character.height != from->character.height ? CHANGE_POSITION : 0;
    }
    return to->type == MOVER_VEHICLE ? CHANGE_MOTION : 0;
}

entity_change entity_change_between(const entity_def *from, const entity_def *to) {
    entity_change change = {parts_to_pin(&from->mover, &to->mover), entity_def_default()};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *wanted = (const char *)to + parts[i].offset;
        // A position has padding.
        bool differs = parts[i].bit == CHANGE_POSITION
                           ? !position_equal(&from->state.position, &to->state.position)
                           : memcmp((const char *)from + parts[i].offset, wanted, parts[i].bytes) != 0;
        if (differs || (change.parts & parts[i].bit)) {
            change.parts |= parts[i].bit;
            memcpy((char *)&change.to + parts[i].offset, wanted, parts[i].bytes);
        }
    }
    if (!movers_equal(&from->mover, &to->mover)) {
        change.parts |= CHANGE_MOVER;
        change.to.mover = to->mover;
    }
    return change;
}

// A change is checked and stored as a whole entity. That one is kinematic unless the change says
// otherwise, since a kinematic body may have any size and any velocity.
static entity_def change_as_entity(const entity_change *change) {
    entity_def def = entity_def_default();
    def.body.motion = MOTION_KINEMATIC;
    entity_change_apply(change, &def);
    return def;
}

static bool push_check(const entity_push *push, failure *why) {
    return check_length(push->impulse, PUSH_MAX, "N s", "impulse", why) &&
           check_length(push->force, PUSH_MAX, "N", "force", why) &&
           check_length(push->offset, PUSH_OFFSET_MAX_METRES, "m", "offset", why) &&
           check_length(push->angular_impulse, PUSH_MAX, "N m s", "angular_impulse", why) &&
           check_length(push->torque, PUSH_MAX, "N m", "torque", why);
}

bool command_check(const command *cmd, failure *why) {
    switch (cmd->type) {
    case COMMAND_SPAWN:
        return entity_def_check(&cmd->spawn, why);
    case COMMAND_CHANGE: {
        entity_def def = change_as_entity(&cmd->change);
        return cmd->change.parts <= CHANGE_ALL
                   ? entity_def_check(&def, why)
                   : refuse(why, FAILURE_INVALID, NULL, "the change names an unknown part");
    }
    case COMMAND_PUSH:
        return push_check(&cmd->push, why);
    case COMMAND_FILL_VOXELS:
        return voxel_fill_check(&cmd->fill, why);
    case COMMAND_MESSAGE:
    case COMMAND_GAME:
        return cmd->piece.size <= COMMAND_PIECE_BYTES ||
               refuse(why, FAILURE_TOO_LARGE, "data", "a piece may have at most %d bytes",
                      COMMAND_PIECE_BYTES);
    case COMMAND_STEER:
        return (input_is_valid(&cmd->steer.input) ||
                refuse(why, FAILURE_INVALID, "input", "the input is out of range")) &&
               (cmd->steer.ticks <= STEER_MAX_TICKS ||
                refuse(why, FAILURE_INVALID, "ticks", "ticks must be at most %d", STEER_MAX_TICKS));
    case COMMAND_INPUT:
        return input_is_valid(&cmd->input) ||
               refuse(why, FAILURE_INVALID, "input", "the input is out of range");
    case COMMAND_REMOVE:
    case COMMAND_JOIN:
    case COMMAND_LEAVE:
        return true;
    }
    return refuse(why, FAILURE_INVALID, "type", "there is no command of type %d", (int)cmd->type);
}

const char *command_type_name(command_type type) {
    static const char *const names[] = {
        [COMMAND_SPAWN] = "spawn",
        [COMMAND_REMOVE] = "remove",
        [COMMAND_CHANGE] = "change",
        [COMMAND_PUSH] = "push",
        [COMMAND_FILL_VOXELS] = "fill_voxels",
        [COMMAND_JOIN] = "join",
        [COMMAND_LEAVE] = "leave",
        [COMMAND_INPUT] = "input",
        [COMMAND_STEER] = "steer",
        [COMMAND_MESSAGE] = "message",
        [COMMAND_GAME] = "game",
    };
    return (size_t)type < COUNT_OF(names) && names[type] ? names[type] : "unknown";
}

static bool names_entity(command_type type) {
    return type <= COMMAND_PUSH || type == COMMAND_STEER || type == COMMAND_JOIN;
}

static bool names_client(command_type type) {
    return type == COMMAND_JOIN || type == COMMAND_LEAVE || type == COMMAND_INPUT || type == COMMAND_MESSAGE;
}

void write_user_data(byte_writer *writer, const uint8_t user_data[SESSION_USER_DATA_BYTES]) {
    size_t bytes = SESSION_USER_DATA_BYTES;
    while (bytes > 0 && user_data[bytes - 1] == 0) {
        bytes--;
    }
    write_varint(writer, bytes);
    write_bytes(writer, user_data, bytes);
}

void read_user_data(byte_reader *reader, uint8_t user_data[SESSION_USER_DATA_BYTES]) {
    memset(user_data, 0, SESSION_USER_DATA_BYTES);
    read_bytes(reader, user_data, (size_t)read_varint_up_to(reader, SESSION_USER_DATA_BYTES));
}

static void write_details(byte_writer *writer, const command *cmd) {
    switch (cmd->type) {
    case COMMAND_SPAWN:
        write_entity_def(writer, &cmd->spawn);
        break;
    case COMMAND_CHANGE: {
        entity_def def = change_as_entity(&cmd->change);
        write_varint(writer, cmd->change.parts);
        write_entity_def(writer, &def);
        break;
    }
    case COMMAND_PUSH:
        write_vec3(writer, cmd->push.impulse);
        write_vec3(writer, cmd->push.force);
        write_vec3(writer, cmd->push.offset);
        write_vec3(writer, cmd->push.angular_impulse);
        write_vec3(writer, cmd->push.torque);
        break;
    case COMMAND_FILL_VOXELS:
        FOR_AXES (axis) {
            write_signed_varint(writer, cmd->fill.box.min[axis]);
            write_signed_varint(writer, cmd->fill.box.max[axis]);
        }
        write_u16(writer, cmd->fill.value.material);
        write_u16(writer, cmd->fill.value.game);
        break;
    case COMMAND_JOIN:
        write_user_data(writer, cmd->user_data);
        break;
    case COMMAND_MESSAGE:
    case COMMAND_GAME:
        write_u8(writer, cmd->piece.more);
        write_varint(writer, cmd->piece.size);
        write_bytes(writer, cmd->piece.data, cmd->piece.size);
        break;
    case COMMAND_STEER:
        write_input(writer, &cmd->steer.input, NULL);
        write_varint(writer, cmd->steer.ticks);
        break;
    case COMMAND_INPUT:
        write_input(writer, &cmd->input, NULL);
        break;
    case COMMAND_REMOVE:
    case COMMAND_LEAVE:
        break;
    }
}

void write_command(byte_writer *writer, const command *cmd) {
    write_u8(writer, (uint8_t)cmd->type);
    if (names_entity(cmd->type)) {
        write_varint(writer, cmd->entity);
    }
    if (names_client(cmd->type)) {
        write_varint(writer, cmd->client_id);
    }
    write_details(writer, cmd);
}

static void read_details(byte_reader *reader, command *cmd) {
    switch (cmd->type) {
    case COMMAND_SPAWN:
        cmd->spawn = read_entity_def(reader);
        break;
    case COMMAND_CHANGE: {
        entity_change stored = {.parts = (uint32_t)read_known_varint(reader, CHANGE_ALL)};
        stored.to = read_entity_def(reader);
        cmd->change = (entity_change){stored.parts, entity_def_default()};
        entity_change_apply(&stored, &cmd->change.to);
        break;
    }
    case COMMAND_PUSH:
        cmd->push.impulse = read_vec3(reader);
        cmd->push.force = read_vec3(reader);
        cmd->push.offset = read_vec3(reader);
        cmd->push.angular_impulse = read_vec3(reader);
        cmd->push.torque = read_vec3(reader);
        break;
    case COMMAND_FILL_VOXELS:
        FOR_AXES (axis) {
            cmd->fill.box.min[axis] = read_signed_varint(reader);
            cmd->fill.box.max[axis] = read_signed_varint(reader);
        }
        cmd->fill.value.material = read_u16(reader);
        cmd->fill.value.game = read_u16(reader);
        break;
    case COMMAND_JOIN:
        read_user_data(reader, cmd->user_data);
        break;
    case COMMAND_MESSAGE:
    case COMMAND_GAME:
        cmd->piece.more = read_varint_up_to(reader, 1);
        cmd->piece.size = (uint16_t)read_varint_up_to(reader, COMMAND_PIECE_BYTES);
        read_bytes(reader, cmd->piece.data, cmd->piece.size);
        break;
    case COMMAND_STEER:
        cmd->steer.input = read_input(reader, NULL);
        cmd->steer.ticks = (uint32_t)read_varint_up_to(reader, STEER_MAX_TICKS);
        break;
    case COMMAND_INPUT:
        cmd->input = read_input(reader, NULL);
        break;
    case COMMAND_REMOVE:
    case COMMAND_LEAVE:
        break;
    }
}

bool read_command(byte_reader *reader, command *cmd, failure *why) {
    memset(cmd, 0, sizeof *cmd);
    cmd->type = (command_type)reader_expect_known(reader, read_u8(reader), COMMAND_GAME);
    if (names_entity(cmd->type)) {
        cmd->entity = read_varint(reader);
    }
    if (names_client(cmd->type)) {
        cmd->client_id = read_varint(reader);
    }
    read_details(reader, cmd);
    if (reader->failed || !command_check(cmd, NULL)) {
        reader->failed = true;
        return refuse(why, FAILURE_DAMAGED, NULL, "a command of type %s is malformed or out of range",
                      command_type_name(cmd->type));
    }
    return true;
}
