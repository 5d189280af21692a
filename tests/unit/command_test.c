// Walks the table of commands: their bytes, JSON and limits, the list that owns them, and version 1's coding.
#include "common/base/random.h"
#include "server/config/command_json.h"
#include "server/legacy/trace.h"
#include "server/trace/format.h"
#include "tests/support/test.h"

#define FOR_TYPES(type) for (command_type type = 1; (int)(type) <= COMMAND_TYPE_COUNT; (type)++)

static uint8_t noise[COMMAND_PAYLOAD_MAX_BYTES + 1];

// One that passes its check, with as much data as it may have.
static command sample(command_type type) {
    static entity_change change;
    change = (entity_change){CHANGE_FRICTION, entity_def_default()};
    change.to.body.friction = 3;
    command cmd;
    memset(&cmd, 0, sizeof cmd);
    cmd.type = type;
    cmd.entity = command_has(&cmd, NAMES_ENTITY) ? UINT64_MAX - 1 : 0;
    cmd.client_id = command_has(&cmd, NAMES_CLIENT) ? UINT64_MAX - 2 : 0;
    if (command_has(&cmd, HAS_DATA)) {
        cmd.data = noise;
        cmd.size = command_payload_limit(type);
    } else if (type == COMMAND_SPAWN) {
        cmd.spawn = &change.to;
    } else if (type == COMMAND_CHANGE) {
        cmd.change = &change;
    }
    assert_true(command_check(&cmd, NULL));
    return cmd;
}

static void assert_same(const command *found, const command *expected) {
    assert_true(found->entity == expected->entity && found->client_id == expected->client_id);
    byte_writer bytes = {0};
    write_command(&bytes, expected);
    size_t size = bytes.size;
    write_command(&bytes, found);
    assert_int_equal(bytes.size, 2 * size);
    assert_memory_equal(bytes.data + size, bytes.data, size);
    writer_free(&bytes);
}

TEST(each_command_states_its_length_and_comes_back_from_its_bytes) {
    FOR_TYPES(type) {
        const command cmd = sample(type);
        byte_writer bytes = {0};
        byte_writer room = {0};
        write_command(&bytes, &cmd);
        assert_true(bytes.size <= commands_weight(&cmd, 1) * TRACE_COMMAND_MAX_BYTES);
        byte_reader reader = reader_over(bytes.data, bytes.size);
        assert_int_equal(read_u8(&reader), type);
        uint64_t length = read_varint(&reader);
        assert_int_equal(length, reader_left(&reader));

        command copy;
        reader = reader_over(bytes.data, bytes.size);
        assert_true(read_command(&reader, &copy, &room, NULL));
        assert_same(&copy, &cmd);
        reader = reader_over(bytes.data, bytes.size - 1);
        assert_false(read_command(&reader, &copy, &room, NULL));

        byte_writer longer = {0};
        write_u8(&longer, (uint8_t)type);
        write_varint(&longer, length + 1);
        write_bytes(&longer, bytes.data + bytes.size - length, length);
        write_u8(&longer, 1);
        reader = reader_over(longer.data, longer.size);
        assert_false(read_command(&reader, &copy, &room, NULL));
        writer_free(&longer);
        writer_free(&room);
        writer_free(&bytes);
    }
}

TEST(each_command_at_its_longest_comes_back_from_one_line_of_json) {
    json_writer out = {0};
    FOR_TYPES(type) {
        json_put_command(&out, &(timed_command){.cmd = sample(type)});
        json_end_line(&out);
    }
    failure why;
    command_lines *lines = command_lines_open(out.bytes.data, out.bytes.size, "c", &why);
    FOR_TYPES(type) {
        const command cmd = sample(type);
        timed_command read;
        assert_true(command_lines_next(lines, &read, &why));
        assert_int_equal(command_lines_number(lines), type);
        assert_same(&read.cmd, &cmd);
    }
    command_lines_close(lines);
    json_writer_free(&out);
}

TEST(data_weighs_one_for_every_256_bytes_or_part_of_them) {
    static const size_t cases[][2] = {{0, 1}, {1, 1}, {256, 1}, {257, 2}, {16384, 64}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(commands_weight(&(command){COMMAND_MESSAGE, .data = noise, .size = cases[i][0]}, 1),
                         cases[i][1]);
    }
}

static void add_samples(command_list *list) {
    for (int round = 0; round < 5; round++) {
        FOR_TYPES(type) {
            const command cmd = sample(type);
            command_list_add(list, &cmd);
        }
    }
}

TEST(a_list_keeps_its_own_payloads_as_it_grows_and_is_refilled_without_allocating) {
    command_list list = {0};
    add_samples(&list);
    command_list_clear(&list);
    uint64_t allocations = memory_usage_now().allocations;
    add_samples(&list);
    assert_int_equal(memory_usage_now().allocations, allocations);

    add_samples(&list);
    command_list copy = {0};
    assert_true(command_list_try_copy(&copy, list.items, list.count));
    memset(list.payloads.data, 0, list.payloads.size);
    command_list_free(&list);
    assert_int_equal(copy.count, 10 * COMMAND_TYPE_COUNT);
    for (size_t i = 0; i < copy.count; i++) {
        const command cmd = sample((command_type)(1 + i % COMMAND_TYPE_COUNT));
        assert_same(&copy.items[i], &cmd);
    }
    command_list_free(&copy);
}

static void write_pieces(byte_writer *old, const command *cmd, bool ends) {
    size_t done = 0;
    do {
        size_t part = cmd->size - done < 256 ? cmd->size - done : 256;
        write_u8(old, (uint8_t)cmd->type);
        if (cmd->type == COMMAND_MESSAGE) {
            write_varint(old, cmd->client_id);
        }
        write_u8(old, done + part < cmd->size || !ends);
        write_varint(old, part);
        write_bytes(old, noise + done, part);
        done += part;
    } while (done < cmd->size);
}

TEST(the_pieces_of_version_1_are_joined_and_those_that_no_game_heard_stay_unheard) {
    const command nothing = command_for_game("");
    const command empty = {COMMAND_MESSAGE, .client_id = 3};
    const command too_long = {COMMAND_MESSAGE, .client_id = 3, .data = noise,
                              .size = FAR_GAME_MESSAGE_MAX_BYTES + 1};
    const struct {
        command given;
        bool ends, heard;
    } cases[] = {{sample(COMMAND_MESSAGE), true, true},
                 {sample(COMMAND_MESSAGE), true, true},
                 {empty, true, true},
                 {too_long, true, false},
                 {sample(COMMAND_MESSAGE), false, false},
                 {sample(COMMAND_GAME), true, true},
                 {empty, false, false}};
    byte_writer old = {0};
    byte_writer expected = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_pieces(&old, &cases[i].given, cases[i].ends);
        write_command(&expected, cases[i].heard ? &cases[i].given : &nothing);
    }
    byte_writer found = {0};
    byte_reader reader = reader_over(old.data, old.size);
    legacy_translate_commands(&reader, &found);
    assert_false(reader.failed);
    assert_int_equal(found.size, expected.size);
    assert_memory_equal(found.data, expected.data, found.size);

    reader = reader_over(old.data, old.size - 1);
    legacy_translate_commands(&reader, &found);
    assert_true(reader.failed);
    writer_free(&found);
    writer_free(&expected);
    writer_free(&old);
}

int main(void) {
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (uint8_t)(1 + mix64(i) % 255);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_command_states_its_length_and_comes_back_from_its_bytes),
        cmocka_unit_test(each_command_at_its_longest_comes_back_from_one_line_of_json),
        cmocka_unit_test(data_weighs_one_for_every_256_bytes_or_part_of_them),
        cmocka_unit_test(a_list_keeps_its_own_payloads_as_it_grows_and_is_refilled_without_allocating),
        cmocka_unit_test(the_pieces_of_version_1_are_joined_and_those_that_no_game_heard_stay_unheard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
