// Rays against the world as a client saw it.
#include "common/base/random.h"
#include "server/config/world_file.h"
#include "server/sim/query.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>

enum {
    CLIENT = 7,
    TICK = 256
};

// Weightless, at 60 ticks a second, with a rewind of 12 ticks. The client's own entity is at Y = 50.
static world *open_range_with(const char *origin, const char *rewound) {
    char text[400];
    (void)snprintf(
        text, sizeof text,
        "{\"gravity\":[0,0,0],\"origin\":[\"%s\",0,0],\"player\":{\"position\":[0,50,0],\"spread\":0},"
        "\"lag_compensation\":{%s\"max_rewind_ms\":200}}",
        origin, rewound);
    world_file file;
    assert_true(world_file_parse(text, strlen(text), "range.json", &file, NULL));
    world *sim = world_create(&file.settings, NULL);
    world_file_free(&file);
    world_apply(sim, &(command){.type = COMMAND_JOIN, .client_id = CLIENT}, 1);
    return sim;
}

static world *open_range(const char *origin) {
    return open_range_with(origin, "\"kinds\":[\"target\",\"player\"],");
}

// A unit box at height `y`, flying along X.
static entity_def flier(const world *sim, const char *kind, double y, float metres_a_tick) {
    entity_def def = sandbox_body(sim, UNIT_BOX, 0, y, 0);
    memset(def.kind, 0, sizeof def.kind);
    memcpy(def.kind, kind, strlen(kind) + 1);
    def.state.velocity.x = 60 * metres_a_tick;
    return def;
}

static void look(world *sim, int lag) {
    world_step(sim, &(command){.type = COMMAND_INPUT, .client_id = CLIENT, .input.view_lag = (uint16_t)lag},
               1);
}

// The X of the centre of what the client finds at that height, or -1000.
static double seen_x(world *sim, double y) {
    far_position from = sandbox_position(sim, -100.5, y, 0);
    query_hit hit;
    return world_cast_ray_as_seen(sim, CLIENT, &from, vec3(2, 0, 0), 900, NULL, &hit)
               ? (double)hit.distance - 100
               : -1000;
}

TEST(listed_kinds_are_where_the_client_saw_them_within_the_longest_rewind) {
    world *sim = open_range("0");
    sandbox_spawn(sim, flier(sim, "target", 0, 1));
    sandbox_spawn(sim, flier(sim, "prop", 5, 1));
    sandbox_set_velocity(sim, world_find_session(sim, CLIENT)->avatar, vec3(60, 0, 0));
    sandbox_run(sim, 30);
    assert_near(seen_x(sim, 0), 30, 1e-3);
    for (int lag = 0; lag < 20 * TICK; lag += 101) {
        look(sim, lag);
        double now = (double)world_tick(sim);
        uint64_t hash = world_hash(sim);
        assert_near(seen_x(sim, 0), now - fmin(lag / 256.0, 12), 1e-3);
        assert_near(seen_x(sim, 5), now, 1e-3);
        assert_near(seen_x(sim, 50), now, 1e-3);
        world_apply(sim, NULL, 0);
        assert_int_equal(world_hash(sim), hash);
    }
    world_destroy(sim);
}

TEST(sweeps_overlaps_and_nearest_are_rewound_as_rays_are) {
    world *sim = open_range("0");
    far_id target = sandbox_spawn(sim, flier(sim, "target", 0, 1));
    sandbox_run(sim, 29);
    look(sim, 10 * TICK);
    const query_filter seen = {.seen_by = &(uint64_t){CLIENT}};
    const shape ball = shape_sphere(1);
    const far_position start = sandbox_position(sim, 0, 0, 0);
    const far_position then = sandbox_position(sim, 20, 0, 0);
    const far_position now = sandbox_position(sim, 30, 0, 0);
    query_hit hit;
    assert_true(world_cast_shape(sim, &ball, &start, QUAT_IDENTITY, vec3(1, 0, 0), 100, &seen, &hit));
    assert_near(hit.distance, 18.5, 1e-3);
    u64_array ids = {0};
    world_overlap(sim, &ball, &now, QUAT_IDENTITY, &seen, &ids);
    assert_int_equal(ids.count, 0);
    world_overlap(sim, &ball, &then, QUAT_IDENTITY, &seen, &ids);
    assert_int_equal(ids.count, 1);
    assert_int_equal(ids.items[0], target);
    query_neighbour_array near = {0};
    world_nearest(sim, &now, 40, 5, &seen, &near);
    assert_int_equal(near.count, 1);
    assert_near(near.items[0].distance, 9.5, 1e-3);
    ARRAY_FREE(ids);
    ARRAY_FREE(near);
    world_destroy(sim);
}

TEST(rotation_is_rewound_too_and_the_present_still_shields) {
    world *sim = open_range("0");
    entity_def def = flier(sim, "target", 0, 0);
    def.state.angular_velocity.y = 3;
    far_id target = sandbox_spawn(sim, def);
    sandbox_run(sim, 13);
    look(sim, 5 * TICK / 2);
    far_position from = sandbox_position(sim, -10, 0, 0);
    query_hit hit;
    assert_true(world_cast_ray_as_seen(sim, CLIENT, &from, vec3(1, 0, 0), 20, NULL, &hit));
    assert_int_equal(hit.entity, target);
    assert_near(hit.distance, 10 - 0.5 / cos(11.5 * 3 / 60), 1e-4);
    assert_near(hit.normal.z, sin(11.5 * 3 / 60), 1e-4);
    assert_false(world_cast_ray_as_seen(sim, CLIENT, &from, vec3(1, 0, 0), 20,
                                        &(query_filter){.ignore_entity = target}, &hit));
    far_id wall = sandbox_fix(sim, UNIT_BOX, -5, 0, 0);
    assert_true(world_cast_ray_as_seen(sim, CLIENT, &from, vec3(1, 0, 0), 20, NULL, &hit));
    assert_int_equal(hit.entity, wall);
    world_destroy(sim);
}

TEST(a_teleport_snaps_and_the_unborn_and_the_removed_are_not_hit) {
    world *sim = open_range("0");
    far_id jumper = sandbox_spawn(sim, flier(sim, "target", 0, 1));
    far_id doomed = sandbox_spawn(sim, flier(sim, "target", 5, 1));
    sandbox_run(sim, 10);
    sandbox_teleport(sim, jumper, 500, 0, 0);
    uint32_t slot = world_entity_slot(sim, doomed);
    sandbox_remove(sim, doomed);
    far_id heir = sandbox_spawn(sim, flier(sim, "target", 10, 1));
    assert_int_equal(world_entity_slot(sim, heir), slot);
    look(sim, TICK / 2);
    assert_near(seen_x(sim, 0), 10, 1e-3);
    assert_near(seen_x(sim, 5), -1000, 0);
    assert_near(seen_x(sim, 10), -1000, 0);
    look(sim, TICK / 2);
    assert_near(seen_x(sim, 0), 501.5, 1e-3);
    assert_near(seen_x(sim, 10), 1.5, 1e-3);
    look(sim, 9 * TICK / 2);
    assert_near(seen_x(sim, 0), 8.5, 1e-3);
    assert_near(seen_x(sim, 5), -1000, 0);
    world_destroy(sim);
}

static size_t save_size(const world *sim) {
    byte_writer save = sandbox_save(sim);
    size_t size = save.size;
    writer_free(&save);
    return size;
}

TEST(sleepers_and_other_kinds_leave_no_history_but_a_woken_sleeper_does) {
    world *sim = open_range("0");
    far_id sleeper = sandbox_spawn(sim, flier(sim, "target", 0, 0));
    sandbox_spawn(sim, flier(sim, "prop", 5, 0.01f));
    sandbox_run(sim, 60);
    assert_true(sandbox_is_asleep(sim, sleeper));
    world_settings plain = *world_get_settings(sim);
    plain.lag_compensation.max_rewind_ms = 0;
    byte_writer save = sandbox_save(sim);
    world *without = sandbox_restore(&plain, &save, NULL);
    sandbox_run(sim, 20);
    sandbox_run(without, 20);
    assert_int_equal(save_size(sim), save_size(without));
    writer_free(&save);
    world_destroy(without);

    sandbox_set_velocity(sim, sleeper, vec3(60, 0, 0));
    look(sim, 3 * TICK);
    assert_near(seen_x(sim, 0), 0, 1e-3);
    look(sim, 3 * TICK / 2);
    assert_near(seen_x(sim, 0), 0.5, 1e-3);
    world_destroy(sim);
}

enum {
    LANES = 6,
    TICKS = 400
};

// One target to a lane, which stops, starts, teleports, goes and comes back. Returns whether it jumped.
static bool stir(world *sim, far_id *id, int lane, uint64_t seed) {
    rng random = {seed};
    uint32_t choice = rng_below(&random, 150);
    if (choice < 4 && !*id) {
        *id = sandbox_spawn(sim, flier(sim, "target", 5 * lane, 0.2f));
    } else if (choice == 0) {
        sandbox_remove(sim, *id);
        *id = 0;
    } else if (choice < 3) {
        sandbox_teleport(sim, *id, (double)rng_symmetric(&random, 30), 5 * lane, 0);
        return true;
    } else if (choice < 8 && *id) {
        sandbox_set_velocity(sim, *id, vec3(choice < 5 ? rng_symmetric(&random, 10) : 0, 0, 0));
    }
    return false;
}

TEST(it_matches_a_full_record_and_is_the_same_when_shifted_or_restored_on_every_tick) {
    static struct {
        far_id id;
        double x;
        bool jumped; // since the tick before
    } record[TICKS + 1][LANES];
    world *sim = open_range("0");
    world *restored = open_range("0");
    world *shifted = open_range("-4000000000000000013");
    far_id ids[3][LANES] = {{0}};
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        world *worlds[] = {sim, restored, shifted};
        int lag = (int)(mix64(tick) % (uint64_t)(12 * TICK));
        for (int i = 0; i < 3; i++) {
            for (int lane = 0; lane < LANES; lane++) {
                record[tick][lane].jumped =
                    stir(worlds[i], &ids[i][lane], lane, mix_in(mix64(tick), (uint64_t)lane));
            }
            look(worlds[i], lag);
        }
        byte_writer save = sandbox_save(restored);
        world_destroy(restored);
        restored = sandbox_restore(world_get_settings(sim), &save, NULL);
        writer_free(&save);
        assert_int_equal(world_hash(restored), world_hash(sim));

        double time = fmax((double)tick - lag / 256.0, 0);
        size_t before = (size_t)floor(time);
        size_t after = (size_t)ceil(time);
        for (int lane = 0; lane < LANES; lane++) {
            far_id id = record[tick][lane].id = ids[0][lane];
            record[tick][lane].x = id ? sandbox_place(sim, id).x : 0;
            double from = record[before][lane].x;
            double to = record[after][lane].jumped ? from : record[after][lane].x;
            double expected = from + (to - from) * (time - (double)before);
            double seen = seen_x(sim, 5 * lane);
            assert_near(seen, id && record[before][lane].id == id ? expected : -1000, 1e-3);
            assert_true(seen == seen_x(restored, 5 * lane) && seen == seen_x(shifted, 5 * lane));
        }
    }
    world_destroy(sim);
    world_destroy(restored);
    world_destroy(shifted);
}

enum {
    RIVAL = 8
};

static far_id vehicle;

static void board(const far_world *calls) {
    assert_int_equal(calls->control(calls, RIVAL, vehicle, vehicle), FAR_OK);
}

static void alight(const far_world *calls) {
    assert_int_equal(calls->control(calls, RIVAL, 0, 0), FAR_OK);
}

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};

// It says nothing of lag compensation.
static world_settings plain_settings(void) {
    world_settings settings = game_rig_settings(&scripted);
    settings.gravity = vec3(0, 0, 0);
    return settings;
}

static world *open_duel(world_settings settings) {
    world *sim = game_rig_create(&settings);
    game_rig_join(sim, CLIENT);
    game_rig_join(sim, RIVAL);
    return sim;
}

TEST(whatever_a_session_controls_is_rewound_by_default_also_after_a_restore) {
    world *sim = open_duel(plain_settings());
    far_id runner = world_find_session(sim, RIVAL)->avatar;
    sandbox_teleport(sim, runner, 0, 20, 0);
    sandbox_set_velocity(sim, runner, vec3(60, 0, 0));
    vehicle = sandbox_spawn(sim, flier(sim, "glider", 30, 1));
    sandbox_run(sim, 19);
    look(sim, 10 * TICK);
    assert_near(seen_x(sim, 20), 10, 1e-3);
    assert_near(seen_x(sim, 30), 20, 1e-3);

    game_rig_play(sim, board);
    sandbox_run(sim, 9);
    sim = game_rig_restart(sim, &scripted);
    sandbox_run(sim, 10);
    look(sim, 15 * TICK);
    assert_near(seen_x(sim, 20), 40, 1e-3);
    assert_near(seen_x(sim, 30), 25, 1e-3);

    game_rig_play(sim, alight);
    assert_near(seen_x(sim, 30), 40, 1e-3);
    world_destroy(sim);
}

static const char *asked_kind;
static far_result results[3];

static void ask(const far_world *calls) {
    const far_query query = {sizeof query,       calls->origin,         {0, 1, 0}, 1,
                             .kind = asked_kind, .ignore_terrain = true};
    far_ids found;
    results[0] = calls->cast_as_seen(calls, CLIENT, &query, NULL);
    results[1] = calls->overlap_as_seen(calls, CLIENT, &query, &found);
    results[2] = calls->nearest_as_seen(calls, CLIENT, &query, 1, &found);
}

static bool is_refused(world *sim, const char *kind) {
    asked_kind = kind;
    game_rig_play(sim, ask);
    bool refused = results[0] == FAR_ERROR_INVALID;
    assert_int_equal(results[1], refused ? FAR_ERROR_INVALID : FAR_OK);
    assert_int_equal(results[2], results[1]);
    return refused;
}

TEST(asking_for_what_is_not_rewound_is_an_error_that_the_log_names) {
    world_settings settings = plain_settings();
    settings.lag_compensation.kind_count = 1;
    memcpy(settings.lag_compensation.kinds[0], "enemy", sizeof "enemy");
    world *sim = open_duel(settings);
    vehicle = sandbox_spawn(sim, flier(sim, "glider", 30, 1));
    assert_false(is_refused(sim, NULL) || is_refused(sim, "player") || is_refused(sim, "enemy"));
    assert_true(is_refused(sim, "glider"));
    assert_non_null(strstr(game_rig_output(sim, GAME_OUTPUT_LOG, 0)->data, "\"glider\" is not rewound"));
    assert_true(is_refused(sim, "plyer"));
    game_rig_play(sim, board);
    assert_false(is_refused(sim, "glider"));
    assert_false(world_check_rewind(sim, &(query_filter){.ignore_bodies = true}, NULL));
    world_destroy(sim);

    settings = plain_settings();
    settings.lag_compensation.max_rewind_ms = 0;
    sim = open_duel(settings);
    assert_true(is_refused(sim, NULL));
    world_destroy(sim);

    settings = plain_settings();
    settings.lag_compensation = (rewind_settings){0};
    sim = open_duel(settings);
    assert_true(is_refused(sim, NULL));
    world_destroy(sim);
}

TEST(avatars_can_be_left_out) {
    world *sim = open_range_with("0", "\"kinds\":[\"target\"],\"avatars\":false,");
    game_rig_join(sim, RIVAL);
    far_id runner = world_find_session(sim, RIVAL)->avatar;
    sandbox_teleport(sim, runner, 0, 20, 0);
    sandbox_set_velocity(sim, runner, vec3(60, 0, 0));
    sandbox_run(sim, 19);
    look(sim, 10 * TICK);
    assert_near(seen_x(sim, 20), 20, 1e-3);
    assert_false(world_check_rewind(sim, &(query_filter){.kind = "player"}, NULL));
    world_destroy(sim);
}

TEST(the_setting_is_stored_and_has_limits) {
    world *sim = open_range("0");
    byte_writer bytes = {0};
    write_world_settings(&bytes, world_get_settings(sim));
    byte_reader reader = reader_over(bytes.data, bytes.size);
    world_settings read;
    assert_true(read_world_settings(&reader, &read, NULL));
    assert_int_equal(read.lag_compensation.max_rewind_ms, 200);
    assert_string_equal(read.lag_compensation.kinds[1], "player");
    world_settings_free(&read);
    writer_free(&bytes);
    world_destroy(sim);

    static const char *const refused[][2] = {
        {"{\"lag_compensation\":{\"kinds\":[\"a\",1]}}", "lag_compensation.kinds[1]"},
        {"{\"lag_compensation\":{\"kinds\":[],\"max_rewind_ms\":2001}}", "lag_compensation.max_rewind_ms"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        world_file file;
        failure why;
        assert_false(world_file_parse(refused[i][0], strlen(refused[i][0]), "bad.json", &file, &why));
        assert_string_equal(why.field, refused[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listed_kinds_are_where_the_client_saw_them_within_the_longest_rewind),
        cmocka_unit_test(sweeps_overlaps_and_nearest_are_rewound_as_rays_are),
        cmocka_unit_test(rotation_is_rewound_too_and_the_present_still_shields),
        cmocka_unit_test(a_teleport_snaps_and_the_unborn_and_the_removed_are_not_hit),
        cmocka_unit_test(sleepers_and_other_kinds_leave_no_history_but_a_woken_sleeper_does),
        cmocka_unit_test(it_matches_a_full_record_and_is_the_same_when_shifted_or_restored_on_every_tick),
        cmocka_unit_test(whatever_a_session_controls_is_rewound_by_default_also_after_a_restore),
        cmocka_unit_test(asking_for_what_is_not_rewound_is_an_error_that_the_log_names),
        cmocka_unit_test(avatars_can_be_left_out),
        cmocka_unit_test(the_setting_is_stored_and_has_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
