// Checks, writes and reads commands.
#include "server/sim/command.h"

// Far above what gives the heaviest body the speed limit, and far below what overflows a float.
#define PUSH_MAX 1e18f
#define PUSH_OFFSET_MAX_METRES 1000.0f

static bool check_spawn(const command *cmd, failure *why) {
    return entity_def_check(cmd->spawn, why);
}

static void write_spawn(byte_writer *writer, const command *cmd) {
    write_entity_def(writer, cmd->spawn);
}

static void read_spawn(byte_reader *reader, command *cmd, void *payload) {
    *(entity_def *)payload = read_entity_def(reader);
    cmd->spawn = payload;
}

static bool check_change(const command *cmd, failure *why) {
    return entity_change_check(cmd->change, why);
}

static void write_change(byte_writer *writer, const command *cmd) {
    write_entity_change(writer, cmd->change);
}

static void read_change(byte_reader *reader, command *cmd, void *payload) {
    *(entity_change *)payload = read_entity_change(reader);
    cmd->change = payload;
}

static bool check_push(const command *cmd, failure *why) {
    const entity_push *push = &cmd->push;
    return check_length(push->impulse, PUSH_MAX, "N s", "impulse", why) &&
           check_length(push->force, PUSH_MAX, "N", "force", why) &&
           check_length(push->offset, PUSH_OFFSET_MAX_METRES, "m", "offset", why) &&
           check_length(push->angular_impulse, PUSH_MAX, "N m s", "angular_impulse", why) &&
           check_length(push->torque, PUSH_MAX, "N m", "torque", why);
}

static void write_push(byte_writer *writer, const command *cmd) {
    write_vec3(writer, cmd->push.impulse);
    write_vec3(writer, cmd->push.force);
    write_vec3(writer, cmd->push.offset);
    write_vec3(writer, cmd->push.angular_impulse);
    write_vec3(writer, cmd->push.torque);
}

static void read_push(byte_reader *reader, command *cmd, void *payload) {
    (void)payload;
    cmd->push.impulse = read_vec3(reader);
    cmd->push.force = read_vec3(reader);
    cmd->push.offset = read_vec3(reader);
    cmd->push.angular_impulse = read_vec3(reader);
    cmd->push.torque = read_vec3(reader);
}

static bool check_fill(const command *cmd, failure *why) {
    return voxel_fill_check(&cmd->fill, why);
}

static void write_fill(byte_writer *writer, const command *cmd) {
    FOR_AXES (axis) {
        write_signed_varint(writer, cmd->fill.box.min[axis]);
        write_signed_varint(writer, cmd->fill.box.max[axis]);
    }
    write_u16(writer, cmd->fill.value.material);
    write_u16(writer, cmd->fill.value.game);
}

static void read_fill(byte_reader *reader, command *cmd, void *payload) {
    (void)payload;
    FOR_AXES (axis) {
        cmd->fill.box.min[axis] = read_signed_varint(reader);
        cmd->fill.box.max[axis] = read_signed_varint(reader);
    }
    cmd->fill.value.material = read_u16(reader);
    cmd->fill.value.game = read_u16(reader);
}

size_t user_data_trimmed(const uint8_t *user_data, size_t bytes) {
    while (bytes > 0 && user_data[bytes - 1] == 0) {
        bytes--;
    }
    return bytes;
}

static void write_trimmed(byte_writer *writer, const uint8_t *user_data, size_t bytes) {
    bytes = user_data_trimmed(user_data, bytes);
    write_varint(writer, bytes);
    write_bytes(writer, user_data, bytes);
}

void write_user_data(byte_writer *writer, const uint8_t user_data[SESSION_USER_DATA_BYTES]) {
    write_trimmed(writer, user_data, SESSION_USER_DATA_BYTES);
}

void read_user_data(byte_reader *reader, uint8_t user_data[SESSION_USER_DATA_BYTES]) {
    memset(user_data, 0, SESSION_USER_DATA_BYTES);
    read_bytes(reader, user_data, (size_t)read_varint_up_to(reader, SESSION_USER_DATA_BYTES));
}

static void write_join(byte_writer *writer, const command *cmd) {
    write_trimmed(writer, cmd->data, cmd->size);
}

static void read_join(byte_reader *reader, command *cmd, void *payload) {
    (void)payload;
    cmd->size = (size_t)read_varint_up_to(reader, SESSION_USER_DATA_BYTES);
    cmd->data = reader_take(reader, cmd->size);
}

static bool check_input_range(const player_input *input, failure *why) {
    return input_is_valid(input) || refuse(why, FAILURE_INVALID, "input", "the input is out of range");
}

static bool check_input(const command *cmd, failure *why) {
    return check_input_range(&cmd->input, why);
}

static void write_own_input(byte_writer *writer, const command *cmd) {
    write_input(writer, &cmd->input, NULL);
}

static void read_own_input(byte_reader *reader, command *cmd, void *payload) {
    (void)payload;
    cmd->input = read_input(reader, NULL);
}

static bool check_steer(const command *cmd, failure *why) {
    return check_input_range(&cmd->steer.input, why) &&
           (cmd->steer.ticks <= STEER_MAX_TICKS ||
            refuse(why, FAILURE_INVALID, "ticks", "ticks must be at most %d", STEER_MAX_TICKS));
}

static void write_steer(byte_writer *writer, const command *cmd) {
    write_input(writer, &cmd->steer.input, NULL);
    write_varint(writer, cmd->steer.ticks);
}

static void read_steer(byte_reader *reader, command *cmd, void *payload) {
    (void)payload;
    cmd->steer.input = read_input(reader, NULL);
    cmd->steer.ticks = (uint32_t)read_varint_up_to(reader, STEER_MAX_TICKS);
}

static void write_data(byte_writer *writer, const command *cmd) {
    write_bytes(writer, cmd->data, cmd->size);
}

static void read_data(byte_reader *reader, command *cmd, void *payload) {
    (void)payload;
    cmd->size = reader_left(reader);
    cmd->data = reader_take(reader, cmd->size);
}

typedef struct {
    const char *name;
    uint32_t traits;
    size_t payload_bytes;
    bool (*check)(const command *cmd, failure *why);
    void (*write)(byte_writer *writer, const command *cmd);
    // `payload` has the row's bytes, for one that cannot stay where it lies in the reader.
    void (*read)(byte_reader *reader, command *cmd, void *payload);
} command_row;

#define AS_ROW(NAME, number, name, traits, bytes, check, write, read, ...)                                   \
    [number] = {name, traits, bytes, check, write, read},
#define AS_ASSERTION(NAME, number, name, traits, bytes, ...)                                                 \
    _Static_assert((number) == COMMAND_INDEX_##NAME + 1 && (size_t)(bytes) <= COMMAND_PAYLOAD_MAX_BYTES,     \
                   "a row must take the next number, and keep to the limit on payloads");

static const command_row rows[] = {{"unknown"}, COMMAND_TABLE(AS_ROW)};
COMMAND_TABLE(AS_ASSERTION)

static const command_row *row_of(command_type type) {
    return &rows[(size_t)type < COUNT_OF(rows) ? type : 0];
}

const char *command_type_name(command_type type) {
    return row_of(type)->name;
}

bool command_has(const command *cmd, command_trait trait) {
    return row_of(cmd->type)->traits & trait;
}

size_t command_payload_bytes(const command *cmd) {
    return command_has(cmd, HAS_DATA) ? cmd->size : row_of(cmd->type)->payload_bytes;
}

size_t command_payload_limit(command_type type) {
    return row_of(type)->payload_bytes;
}

size_t commands_weight(const command *commands, size_t count) {
    size_t weight = count;
    for (size_t i = 0; i < count; i++) {
        if (command_has(&commands[i], HAS_DATA) && commands[i].size > 0) {
            weight += (commands[i].size - 1) / COMMAND_WEIGHT_BYTES;
        }
    }
    return weight;
}

bool command_check(const command *cmd, failure *why) {
    const command_row *row = row_of(cmd->type);
    if (row == rows) {
        return refuse(why, FAILURE_INVALID, "type", "there is no command of type %d", (int)cmd->type);
    }
    if (command_payload_bytes(cmd) > row->payload_bytes) {
        return refuse(why, FAILURE_TOO_LARGE, "data",
                      "a command of type %s may have at most %zu bytes of data", row->name,
                      row->payload_bytes);
    }
    return !row->check || row->check(cmd, why);
}

void write_command(byte_writer *writer, const command *cmd) {
    const command_row *row = row_of(cmd->type);
    write_u8(writer, (uint8_t)cmd->type);
    size_t body = writer_begin_sized(writer);
    if (row->traits & NAMES_ENTITY) {
        write_varint(writer, cmd->entity);
    }
    if (row->traits & NAMES_CLIENT) {
        write_varint(writer, cmd->client_id);
    }
    if (row->write) {
        row->write(writer, cmd);
    }
    writer_end_sized(writer, body);
}

void read_command_body(byte_reader *body, command *cmd, byte_writer *room) {
    const command_row *row = row_of(cmd->type);
    if (row->traits & NAMES_ENTITY) {
        cmd->entity = read_varint(body);
    }
    if (row->traits & NAMES_CLIENT) {
        cmd->client_id = read_varint(body);
    }
    if (row->read) {
        room->size = 0;
        row->read(body, cmd, row->payload_bytes ? writer_extend(room, row->payload_bytes) : NULL);
    }
    body->failed = body->failed || !command_check(cmd, NULL);
}

bool read_command(byte_reader *reader, command *cmd, byte_writer *room, failure *why) {
    memset(cmd, 0, sizeof *cmd);
    cmd->type = (command_type)reader_expect_known(reader, read_u8(reader), COMMAND_TYPE_COUNT);
    size_t bytes = (size_t)read_varint_up_to(reader, reader_left(reader));
    byte_reader body = reader_over(reader_take(reader, bytes), bytes);
    if (!reader->failed) {
        read_command_body(&body, cmd, room);
        reader->failed = body.failed || reader_left(&body) > 0;
        reader->unknown = body.unknown;
    }
    return !reader->failed ||
           refuse(why, FAILURE_DAMAGED, NULL, "a command of type %s is malformed or out of range",
                  command_type_name(cmd->type));
}
