// Vehicles as a world file gives them.
#include "common/base/random.h"
#include "server/config/vehicle_json.h"
#include "server/config/world_file.h"
#include "tests/support/test.h"
#include "tests/support/test_cars.h"

static bool parse(const char *text, vehicle_def *def, failure *why) {
    json_document *document = json_parse(text, strlen(text), (json_limits){1 << 16, 1000}, NULL, why);
    assert_non_null(document);
    *def = vehicle_def_default();
    bool read = vehicle_def_from_json(json_root(document), def, why);
    json_free(document);
    return read;
}

TEST(settings_come_back_from_json_and_bytes_and_bad_ones_are_named) {
    vehicle_def def;
    failure why;
    assert_true(parse("{\"grip\":0.7,\"wheels\":[{\"position\":[1,0,2],\"steer\":"
                      "-0.5,\"driven\":false}]}",
                      &def, &why));
    json_writer out = {0};
    json_put_vehicle_def(&out, NULL, &def);
    assert_true(parse(json_writer_text(&out), &def, &why));
    byte_writer bytes = {0};
    write_vehicle_def(&bytes, &def);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    def = read_vehicle_def(&reader);
    assert_true(!reader.failed && def.grip == 0.7f && def.top_speed == 70 && def.wheel_count == 1);
    assert_true(def.wheels[0].position.z == 2 && def.wheels[0].steer == -0.5f && !def.wheels[0].driven);
    json_writer_free(&out);
    writer_free(&bytes);

    static const char *const refused[][2] = {
        {"{\"top_speed\":0}", "top_speed"},
        {"{\"gripp\":1}", "gripp"},
        {"{\"wheels\":[{}]}", "wheels[0].position"},
        {"{\"wheels\":[{},{},{},{},{},{},{},{},{}]}", "wheels"},
        {"{\"wheels\":[{\"position\":[0,0,0]},{\"position\":[0,0,0],\"radius\":0}"
         "]}",
         "wheels[1].radius"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(parse(refused[i][0], &def, &why));
        assert_string_equal(why.field, refused[i][1]);
    }
}

static world *open_world(const char *text, const world_options *options) {
    world_file file;
    failure why;
    if (!world_file_parse(text, strlen(text), "track.json", &file, &why)) {
        fail_msg("%s", why.message);
    }
    world *sim = world_create(&file.settings, options);
    world_file_populate(&file, sim);
    world_file_free(&file);
    return sim;
}

static world *saved_and_restored(world *sim, const world_options *options) {
    byte_writer save = sandbox_save(sim);
    world *restored = sandbox_restore(world_get_settings(sim), &save, options);
    writer_free(&save);
    world_destroy(sim);
    return restored;
}

enum {
    DRIVERS = 100
};

// They join, and then drive at random, each changing its mind once a second.
static void race(world *sim) {
    static command orders[DRIVERS];
    uint64_t tick = world_tick(sim);
    for (uint64_t i = 0; i < DRIVERS; i++) {
        rng random = {mix_in(mix64(i), (tick + i) / 60)};
        orders[i] = (command){.type = tick ? COMMAND_INPUT : COMMAND_JOIN, .client_id = i + 1};
        if (tick && i % 4) {
            orders[i].input.right = (int16_t)rng_symmetric(&random, INPUT_AXIS_MAX);
            orders[i].input.forward = INPUT_AXIS_MAX;
            orders[i].input.buttons = rng_below(&random, 5) ? 0 : INPUT_HANDBRAKE;
        }
    }
    world_step(sim, orders, DRIVERS);
}

TEST(a_crowded_race_is_the_same_on_any_threads_and_kernels_and_across_saves) {
    const char *track = "{\"terrain\":{\"type\":\"hills\"},\"player\":{"
                        "\"vehicle\":{},\"spread\":60}}";
    const world_options other = {.pool = workers_create(3), .simd = SIMD_SCALAR};
    world *sim = open_world(track, NULL);
    world *resumed = open_world(track, &other);
    size_t bumps = 0;
    size_t wakings = 0;
    for (int tick = 0; tick < 480; tick++) {
        race(sim);
        race(resumed);
        resumed = tick % 23 ? resumed : saved_and_restored(resumed, &other);
        assert_int_equal(world_hash(resumed), world_hash(sim));
        bumps += sandbox_count_events(sim, EVENT_CONTACT_BEGAN, 0);
        wakings += sandbox_count_events(sim, EVENT_WOKE, 0);
    }
    assert_true(bumps > 10 && wakings > 0);
    world_destroy(sim);
    world_destroy(resumed);
    workers_destroy(other.pool);
}

enum {
    FLEET = 19
};

// Those whose bit is set, far apart, each with its own size, wheels and driving. Some start in the air.
static world *drive_fleet(uint32_t members, far_id ids[FLEET]) {
    world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
    for (uint32_t i = 0; i < FLEET; i++) {
        if (members >> i & 1) {
            ids[i] = sandbox_spawn(
                sim, sandbox_car(sim, 0.5f + 0.1f * (float)i, 2 + i % 3, 200.0 * i, i % 4 ? 1.6 : 9, 0));
            const player_input input = {.right = (int16_t)(3000 * i - 25000),
                                        .forward = i % 5 ? INPUT_AXIS_MAX : 0,
                                        .buttons = i % 2 ? INPUT_HANDBRAKE : 0};
            sandbox_drive(sim, ids[i], input, 150);
        }
    }
    sandbox_run(sim, 200);
    return sim;
}

static byte_writer bytes_of_vehicle(const world *sim, far_id id) {
    byte_writer bytes = {0};
    const body_state body = sandbox_state(sim, id);
    write_body_state(&bytes, &body);
    write_vehicle_state(&bytes, sandbox_car_state(sim, id));
    return bytes;
}

TEST(a_vehicle_gets_the_same_bits_alone_as_among_unlike_ones) {
    far_id among[FLEET];
    far_id alone[FLEET];
    world *fleet = drive_fleet(UINT32_MAX, among);
    for (uint32_t i = 0; i < FLEET; i++) {
        world *sim = drive_fleet(1u << i, alone);
        byte_writer expected = bytes_of_vehicle(fleet, among[i]);
        byte_writer got = bytes_of_vehicle(sim, alone[i]);
        assert_int_equal(got.size, expected.size);
        assert_memory_equal(got.data, expected.data, got.size);
        writer_free(&expected);
        writer_free(&got);
        world_destroy(sim);
    }
    world_destroy(fleet);
}

TEST(a_sensor_does_not_change_how_a_car_drives_through_it) {
    byte_writer ends[2];
    for (int sensed = 0; sensed < 2; sensed++) {
        world *sim = sandbox_create((sandbox_def){.ground = TERRAIN_FLAT});
        far_id car = sandbox_spawn(sim, sandbox_car(sim, 1, 2, 0, 0.6, 0));
        entity_def gate = sandbox_body(sim, shape_box(vec3(9, 2, 3)), 0, sensed ? 1 : 50, -5);
        gate.body.motion = MOTION_STATIC;
        gate.body.sensor = true;
        (void)sandbox_spawn(sim, gate);
        sandbox_drive(sim, car, (player_input){.right = 4000, .forward = INPUT_AXIS_MAX}, 120);
        sandbox_run(sim, 120);
        assert_true(sandbox_place(sim, car).z < -10);
        ends[sensed] = bytes_of_vehicle(sim, car);
        world_destroy(sim);
    }
    assert_memory_equal(ends[0].data, ends[1].data, ends[0].size);
    writer_free(&ends[0]);
    writer_free(&ends[1]);
}

TEST(a_sleeper_that_was_restored_or_renamed_still_feels_the_ground_go) {
    for (int renamed = 0; renamed < 2; renamed++) {
        world *sim = open_world("{\"entities\":[{\"vehicle\":{},\"position\":[0,1.2,0]},{"
                                "\"motion\":\"static\","
                                "\"shape\":{\"type\":\"box\",\"half_extents\":[5,0.5,5]}}]}",
                                NULL);
        sandbox_run(sim, 240);
        if (renamed) {
            sandbox_change(sim, 1, CHANGE_NAME, entity_def_default());
        } else {
            sim = saved_and_restored(sim, NULL);
        }
        assert_true(sandbox_is_asleep(sim, 1));
        sandbox_remove(sim, 2);
        sandbox_run(sim, 60);
        assert_true(sandbox_place(sim, 1).y < -3);
        world_destroy(sim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_come_back_from_json_and_bytes_and_bad_ones_are_named),
        cmocka_unit_test(a_crowded_race_is_the_same_on_any_threads_and_kernels_and_across_saves),
        cmocka_unit_test(a_vehicle_gets_the_same_bits_alone_as_among_unlike_ones),
        cmocka_unit_test(a_sensor_does_not_change_how_a_car_drives_through_it),
        cmocka_unit_test(a_sleeper_that_was_restored_or_renamed_still_feels_the_ground_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
