// World files, and entities and commands as JSON.
#include "tests/support/test.h"

#include "common/base/random.h"
#include "server/config/command_json.h"
#include "server/config/entity_json.h"
#include "server/config/world_file.h"
#include "tests/support/scratch.h"

static world_file loaded(const char *text) {
    world_file file;
    failure why;
    if (!world_file_parse(text, strlen(text), "w", &file, &why)) {
        fail_msg("refused: %s", why.message);
    }
    return file;
}

static void assert_at(const far_position *at, far_position wanted) {
    assert_true(position_equal(at, &wanted));
}

TEST(the_documented_defaults_are_those_of_an_empty_file) {
    world_file empty = loaded("{}");
    world_file spelled = loaded("{\"tick_rate\": 60.0, \"gravity\": [0, -9.81, 0], \"sleep\": true,"
                                " \"window\": {\"radius\": [4, 2, 4]}, \"terrain\": {\"type\": \"none\"}}");
    assert_true(world_settings_equal(&empty.settings, &spelled.settings));
    assert_int_equal(empty.entity_count, 0);
    assert_int_equal(empty.server.max_clients, 256);
    assert_int_equal(empty.server.replication.snapshot_rate, 20);
    assert_int_equal(empty.server.replication.client_bytes_per_second, 64000);
    world_file_free(&empty);
    world_file_free(&spelled);
}

TEST(the_origin_is_added_once_wherever_it_is_written) {
    world_file file = loaded("{\"entities\": [{}, {\"position\": [-0.5, 0, 0]},"
                             "  {\"position\": {\"chunk\": [\"1\", 0, 0], \"local\": [8, 0, 0]}}],"
                             " \"voxels\": [{\"min\": [4, 0, 0], \"max\": [\"7\", 0, 0], \"material\": 1}],"
                             " \"player\": {\"spread\": 3}, \"origin\": [31000, 0, -1]}");
    assert_at(&file.entries.items[0].def.state.position, (far_position){{968, 0, -1}, {24, 0, 31}});
    assert_at(&file.entries.items[1].def.state.position, (far_position){{968, 0, -1}, {23.5f, 0, 31}});
    assert_at(&file.entries.items[2].def.state.position, (far_position){{970, 0, -1}, {0, 0, 31}});
    assert_at(&file.settings.player.state.position, (far_position){{968, 0, -1}, {24, 0, 31}});
    assert_string_equal(file.settings.player.kind, "player");
    assert_int_equal(file.voxels.items[0].box.min[0], 31004);
    assert_int_equal(file.voxels.items[0].box.max[0], 31007);
    world_file_free(&file);
}

TEST(two_numbers_in_a_window_mean_columns) {
    world_file box = loaded("{\"window\": {\"radius\": [1, 3]}}");
    world_file list = loaded("{\"window\": {\"offsets\": [[0, 0], [-1, 2]]}}");
    assert_true(box.settings.window.columns && list.settings.window.columns);
    assert_memory_equal(box.settings.window.radius, ((int32_t[]){1, 0, 3}), 12);
    assert_memory_equal(list.settings.window.offsets[1], ((int32_t[]){-1, 0, 2}), 12);
    world_file_free(&box);
    world_file_free(&list);
}

TEST(faults_are_named_with_line_column_and_key) {
    static const char *const cases[][2] = {
        {"{\n  \"tick_rte\": 60}", "w:2:3: tick_rte: unknown key \"tick_rte\"; did you mean \"tick_rate\"?"},
        {"{\"tickRate\": 60}", "did you mean \"tick_rate\"?"},
        {"{\"zzz\": 60}", "expected one of:"},
        {"{\"a\\u001b.b\": 60}", "w:1:2: a?.b: unknown key"},
        {"[]", "w:1:1: expected an object, not an array"},
        {"{\"tick_rate\": 0}", "w:1:2: tick_rate: expected a whole number from 1 to 1000"},
        {"{\"tick_rate\": \"60\"}", "tick_rate: expected a whole number, not a string"},
        {"{\"sleep\": 1}", "sleep: expected true or false, not a number"},
        {"{\"gravity\": [0, 1]}", "gravity: expected 3 items, not 2"},
        {"{\"seed\": 1, \"gravity\": [0, 1e30, 0]}", "w:1:13: gravity:"},
        {"{\"origin\": [0.5, 0, 0]}", "origin: expected a whole number"},
        {"{\"origin\": [\"4611686018427387904\", 0, 0]}", "origin: out of range"},
        {"{\"entities\": [{},\n {\"shape\": {\"type\": \"sphere\",\n \"radius\": -1}}]}",
         "w:3:2: entities[1].shape.radius:"},
        {"{\"entities\": [{\"shape\": {\"type\": \"shpere\"}}]}", "did you mean \"sphere\"?"},
        {"{\"entities\": [{\"shape\": {\"type\": \"box\", \"radius\": 1}}]}", "shape.radius: unknown key"},
        {"{\"entities\": [{\"shape\": {\"half_extents\": [1, 1, 1]}}]}", "\"type\" is required"},
        {"{\"entities\": [{\"velocity\": [1e999, 0, 0]}]}", "entities[0].velocity:"},
        {"{\"entities\": [{\"velocity\": [1e30, 0, 0]}]}", "entities[0].velocity:"},
        {"{\"entities\": [{\"position\": [1e30, 0, 0]}]}", "entities[0].position:"},
        {"{\"entities\": [{\"rotation\": [0, 0, 0, 0]}]}", "entities[0].rotation:"},
        {"{\"origin\": [4e18, 0, 0], \"entities\": [{\"position\": [1e18, 0, 0]}]}", "origin is added first"},
        {"{\"entities\": [{\"grid\": {\"count\": [4e6, 4e6, 4e6], \"spacing\": [1, 1, 1]}}]}",
         "too many entities"},
        {"{\"entities\": [{\"grid\": {\"count\": [4194304, 1, 1], \"spacing\": [1, 1, 1]}}, {}]}",
         "entities[1]: too many entities"},
        {"{\"entities\": [{\"position\": [\"4611686018427387900\", 0, 0],"
         " \"grid\": {\"count\": [9, 1, 1], \"spacing\": [1, 1, 1]}}]}",
         "entities[0].grid: the grid reaches past"},
        {"{\"entities\": [{\"grid\": {\"count\": [2, 129, 2], \"spacing\": [2, 0, 2]}}]}",
         "entities[0].grid.spacing: more than 128"},
        {"{\"player\": {\"spread\": -1}}", "w:1:13: player.spread:"},
        {"{\"window\": {\"offsets\": [[0, 0], [0, 0, 1]]}}", "window.offsets[1]: expected 2 items"},
        {"{\"window\": {\"offsets\": [[0, 0]], \"radius\": [1, 1]}}", "not both"},
        {"{\"server\": {\"max_client\": 1}}", "server.max_client: unknown key"},
        {"{\"server\": {\"position_bits\": 20}}",
         "server.position_bits: expected a whole number from 4 to 19"},
        {"{\"server\": {\"kinds\": []}}", "server.kinds: expected an object"},
        {"{\"server\": {\"kinds\": {\"\": {}}}}", "a kind has from 1 to 31 bytes"},
        {"{\"server\": {\"kinds\": {\"car\": {\"range\": 40000}}}}", "w:1:31: server.kinds.car.range:"},
        {"{\"server\": {\"kinds\": {\"car\": {\"priority\": 0}}}}", "server.kinds.car.priority:"},
        {"{\"voxels\": [{\"min\": [0, 0, 0], \"max\": [1e6, 1e6, 1e6]}]}", "voxels[0].max:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        world_file file;
        failure why;
        uint64_t live_bytes = memory_usage_now().live_bytes;
        assert_false(world_file_parse(cases[i][0], strlen(cases[i][0]), "w", &file, &why));
        assert_contains(why.message, cases[i][1]);
        assert_int_equal(memory_usage_now().live_bytes, live_bytes);
    }
}

TEST(too_many_listed_bodies_in_one_place_are_refused) {
    byte_writer text = {0};
    write_bytes(&text, "{\"entities\": [", 14);
    for (int i = 0; i < 129; i++) {
        write_bytes(&text, "{},", 3);
    }
    write_bytes(&text, "]}", 2);
    world_file file;
    failure why;
    assert_false(world_file_parse(text.data, text.size, "w", &file, &why));
    assert_contains(why.message, "entities[128].position: more than 128");
    writer_free(&text);
}

TEST(ids_follow_the_file_across_grids_and_batches) {
    world_file file = loaded("{\"entities\": [{\"name\": \"first\", \"position\": [0, -9, 0]},"
                             " {\"grid\": {\"count\": [20, 11, 10], \"spacing\": [2, 2.5, -3]}},"
                             " {\"name\": \"last\", \"position\": [0, -19, 0]}]}");
    world *sim = world_create(&file.settings, NULL);
    world_file_populate(&file, sim);
    assert_int_equal(world_entity_count(sim), 2202);
    assert_string_equal(world_entity_name(sim, 1), "first");
    assert_string_equal(world_entity_name(sim, 2202), "last");
    far_id id = 2;
    for (int z = 0; z < 10; z++) {
        for (int y = 0; y < 11; y++) {
            for (int x = 0; x < 20; x++) {
                entity_status status;
                assert_true(world_entity_status(sim, id++, &status));
                far_vec3 offset = vec3(2 * (float)x, 2.5f * (float)y, -3 * (float)z);
                assert_at(&status.state.position, position_moved((far_position){0}, offset));
            }
        }
    }
    world_destroy(sim);
    world_file_free(&file);
}

static entity_def random_entity(rng *random) {
    entity_def def = entity_def_default();
    memcpy(def.name, "a \"b\"\n\xc3\xa9", 8);
    float size = 0.1f + rng_unit(random);
    const shape forms[] = {shape_sphere(size), shape_capsule(size, 1 / size),
                           shape_box(vec3(size, 1, 2 * size))};
    def.body.form = forms[rng_below(random, 3)];
    def.body.motion = rng_below(random, 2) ? MOTION_KINEMATIC : MOTION_DYNAMIC;
    float *const numbers[] = {&def.body.friction,       &def.body.restitution,        &def.body.gravity_scale,
                              &def.body.linear_damping, &def.body.angular_damping,    &def.state.rotation.x,
                              &def.state.velocity.y,    &def.state.angular_velocity.z};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        *numbers[i] = rng_unit(random);
    }
    def.body.mask = (uint32_t)rng_next(random);
    def.body.sensor = rng_below(random, 2);
    FOR_AXES (axis) {
        def.state.position.chunk[axis] = (int64_t)rng_next(random) >> (8 + 27 * axis);
        def.state.position.local[axis] = rng_unit(random) * FAR_CHUNK_METRES;
    }
    return def;
}

static void assert_same_command(const command *a, const command *b) {
    byte_writer first = {0};
    byte_writer second = {0};
    write_command(&first, a);
    write_command(&second, b);
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.data, second.data, first.size);
    writer_free(&first);
    writer_free(&second);
}

TEST(an_entity_reads_back_to_the_bit_by_its_position_or_by_its_chunk) {
    rng random = {3};
    for (int i = 0; i < 500; i++) {
        entity_report record = {.id = 7, .def = random_entity(&random)};
        json_writer out = {0};
        json_put_entity(&out, NULL, &record);
        const char *text = json_writer_text(&out);
        if (i % 2) {
            const char *position = strstr(text, "\"position\"");
            text = scratch_text("%.*s%s", (int)(position - text), text, strchr(position, ']') + 2);
        }
        json_document *document = json_parse(text, strlen(text), (json_limits){4096, 4096}, NULL, NULL);
        entity_def copy = entity_def_default();
        const command read = {.type = COMMAND_SPAWN, .spawn = &copy};
        assert_true(json_read_entity(json_root(document), NULL, &copy, NULL));
        assert_same_command(&read, &(command){.type = COMMAND_SPAWN, .spawn = &record.def});
        json_free(document);
        json_writer_free(&out);
    }
}

TEST(an_entity_is_written_as_documented) {
    entity_report record = {.id = 1, .def = entity_def_default()};
    memcpy(record.def.name, "ball", 5);
    record.def.state.position = (far_position){{968, 0, -1}, {24, 0.5f, 31.5f}};
    json_writer out = {0};
    json_put_entity(&out, NULL, &record);
    assert_contains(json_writer_text(&out),
                    "{\"id\":\"1\",\"name\":\"ball\",\"kind\":\"prop\",\"slab\":[\"15\",\"0\",\"-1\"],"
                    "\"chunk\":[\"968\",\"0\",\"-1\"],\"local\":[24,0.5,31.5],"
                    "\"position\":[\"31000\",\"0.5\",\"-0.5\"],\"rotation\":[0,0,0,1],\"velocity\":[0,0,0],"
                    "\"angular_velocity\":[0,0,0],\"asleep\":false,");
    json_writer_free(&out);
}

TEST(every_command_survives_json_lines) {
    rng random = {4};
    entity_def moved = entity_def_default();
    moved.state.velocity.x = 0.1f;
    const entity_def spawned = random_entity(&random);
    const uint8_t user_data[] = {[0] = 0xab, [255] = 1};
    const command orders[] = {
        {COMMAND_SPAWN, 5, .spawn = &spawned},
        {COMMAND_REMOVE, UINT64_MAX},
        {COMMAND_CHANGE, 5, .change = &(entity_change){CHANGE_VELOCITY | CHANGE_NAME, moved}},
        {COMMAND_PUSH, 5, .push = {.impulse = {1, 2, 3e10f}, .torque = {0, -0.3f, 0}}},
        {COMMAND_FILL_VOXELS, .fill = {{{-9007199254740993, 0, 0}, {-9007199254740992, 1, 2}}, {0, 65535}}},
        {COMMAND_JOIN, 6, 9007199254740993, .data = user_data, .size = sizeof user_data},
        {COMMAND_INPUT, 0, 3, .input = {-32767, 5, 65535, -7, 0x8001, 3, {1, 0, 0}, 900}},
        {COMMAND_LEAVE, 0, 3},
    };
    json_writer out = {0};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        json_put_command(&out, &(timed_command){i / 2, i % 2, orders[i]});
        json_end_line(&out);
    }
    failure why;
    timed_command read;
    command_lines *lines = command_lines_open(out.bytes.data, out.bytes.size, "c", &why);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        assert_true(command_lines_next(lines, &read, &why));
        assert_int_equal(read.tick, i / 2);
        assert_int_equal(read.between_ticks, i % 2);
        assert_same_command(&read.cmd, &orders[i]);
    }
    assert_false(command_lines_next(lines, &read, &why));
    assert_int_equal(why.code, FAILURE_NONE);
    command_lines_close(lines);
    json_writer_free(&out);
}

TEST(a_bad_command_is_named_by_its_line) {
    static const char *const cases[][2] = {
        {"{\"tick\": 1, \"type\": \"leave\", \"client_id\": 1}", "c:4:2: tick: ticks may not go back"},
        {"{\"tick\": 2, \"type\": \"remvoe\"}",
         "c:4:13: type: unknown value \"remvoe\"; did you mean \"remove\"?"},
        {"{\"tick\": 2, \"type\": \"remove\"}", "\"entity\" is required"},
        {"{\"tick\": 2, \"type\": \"push\", \"entity\": 1, \"push\": {\"force\": [1e30, 0, 0]}}",
         "push.force:"},
        {"{\"tick\": 2,", "c:4:12: the text ends too soon"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = scratch_text(
            "\xef\xbb\xbf// note\r\n{\"tick\": 2, \"type\": \"spawn\", \"spawn\": {}}\r\n\r\n%s\r\n",
            cases[i][0]);
        failure why;
        timed_command read;
        command_lines *lines = command_lines_open(text, strlen(text), "c", &why);
        assert_true(command_lines_next(lines, &read, &why));
        assert_false(command_lines_next(lines, &read, &why));
        assert_contains(why.message, cases[i][1]);
        command_lines_close(lines);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_documented_defaults_are_those_of_an_empty_file),
        cmocka_unit_test(the_origin_is_added_once_wherever_it_is_written),
        cmocka_unit_test(two_numbers_in_a_window_mean_columns),
        cmocka_unit_test(faults_are_named_with_line_column_and_key),
        cmocka_unit_test(too_many_listed_bodies_in_one_place_are_refused),
        cmocka_unit_test(ids_follow_the_file_across_grids_and_batches),
        cmocka_unit_test(an_entity_reads_back_to_the_bit_by_its_position_or_by_its_chunk),
        cmocka_unit_test(an_entity_is_written_as_documented),
        cmocka_unit_test(every_command_survives_json_lines),
        cmocka_unit_test(a_bad_command_is_named_by_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
