// The client's prediction against the real world and gateway, over a fake network.
#include "common/math/float_mode.h"
#include "protocol/client/client_state.h"
#include "server/sim/game.h"
#include "tests/support/fake_game.h"
#include "tests/support/test.h"

#include <fenv.h>

static const link_faults LOSSY = {0.02f, 0, 50 * NS_PER_MS, 0};

enum {
    KEPT_TICKS = 256,
    FRAME_MS = FAKE_STEP_NS / NS_PER_MS,
    FAR_OUT_METRES = 31000
};

typedef struct {
    fake_game *game;
    fake_player *player;
    far_id avatar;
    rng random;
    far_prediction first[KEPT_TICKS]; // what was predicted for each tick when it was the newest
    uint64_t compared_tick;
    size_t matched, differed;
    far_pose drawn;
    float longest_step_metres; // of the drawn pose in a frame
} trial;

static far_position spot(int64_t x, float y, float z) {
    return position_moved(position_of_metres((int64_t[]){x, 0, 0}), vec3(0, y, z));
}

static entity_def mover_entity(mover_type type, far_position at) {
    entity_def def = entity_def_default();
    def.state.position = at;
    def.mover = mover_def_default(type);
    def.body = type == MOVER_VEHICLE ? vehicle_default_body() : def.body;
    mover_shape_body(&def.mover, &def.body);
    return def;
}

static world_settings world_for(mover_type type, terrain_type ground, int64_t x) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(ground);
    settings.player = mover_entity(type, spot(x, 1, 0));
    settings.player_spread = 0;
    return settings;
}

static trial *trial_open(world_settings settings) {
    trial *run = memory_zeroed(1, sizeof *run);
    run->game = fake_game_create(&settings, NULL, 5);
    world_settings_free(&settings);
    return run;
}

static far_prediction prediction_of(const trial *run) {
    far_prediction prediction = {.size = sizeof prediction};
    (void)far_client_get_prediction(run->player->client, &prediction);
    return prediction;
}

static far_client_stats stats_of(const trial *run) {
    far_client_stats stats = {.size = sizeof stats};
    far_client_get_stats(run->player->client, &stats);
    return stats;
}

static entity_status truth_of(const trial *run) {
    entity_status status;
    assert_true(world_entity_status(run->game->sim, run->avatar, &status));
    return status;
}

static void trial_join(trial *run, const far_client_config *config) {
    run->player = fake_game_join(run->game, 1, config);
    run->player->port.up = run->player->port.down = LOSSY;
    FAKE_RUN_UNTIL(run->game, far_client_avatar(run->player->client) && stats_of(run).input_tick, 5000);
    run->avatar = far_client_avatar(run->player->client);
    fake_game_run(run->game, 300);
}

static trial *trial_start(mover_type type, terrain_type ground, int64_t x) {
    trial *run = trial_open(world_for(type, ground, x));
    trial_join(run, NULL);
    return run;
}

static void trial_end(trial *run) {
    fake_game_destroy(run->game);
    memory_free(run);
}

static bool same_bits(const far_prediction *guess, const body_state *truth) {
    uint8_t bytes[2][128] = {0};
    byte_writer writers[] = {writer_over(bytes[0], sizeof bytes[0]), writer_over(bytes[1], sizeof bytes[1])};
    write_body_state(&writers[0], truth);
    write_body_state(&writers[1], &(body_state){guess->position, guess->rotation, guess->velocity,
                                                guess->angular_velocity});
    return memcmp(bytes[0], bytes[1], sizeof bytes[0]) == 0;
}

// Compares with the server's world itself, so it does not rely on the client's own count.
static void watch(trial *run, uint64_t span_ms) {
    for (uint64_t ms = 0; ms < span_ms; ms += FRAME_MS) {
        fake_game_run(run->game, FRAME_MS);
        far_prediction now = prediction_of(run);
        uint64_t tick = world_tick(run->game->sim);
        if (now.tick > tick && run->first[now.tick % KEPT_TICKS].tick != now.tick) {
            run->first[now.tick % KEPT_TICKS] = now;
        }
        if (tick != run->compared_tick && run->first[tick % KEPT_TICKS].tick == tick) {
            entity_status truth = truth_of(run);
            ++*(same_bits(&run->first[tick % KEPT_TICKS], &truth.state) ? &run->matched : &run->differed);
        }
        run->compared_tick = tick;
        far_pose pose = {.size = sizeof pose};
        assert_true(far_client_pose(run->player->client, run->avatar, &pose));
        float step = run->drawn.size ? (float)position_distance(&pose.position, &run->drawn.position) : 0;
        run->longest_step_metres = float_max(run->longest_step_metres, step);
        run->drawn = pose;
    }
}

static void hold(trial *run, far_input input, uint64_t span_ms) {
    input.size = sizeof input;
    assert_true(far_client_set_input(run->player->client, &input));
    watch(run, span_ms);
}

// A new input on every tick, so that a single late one would show.
static void roam(trial *run, uint64_t span_ms) {
    far_input input = {0};
    for (uint64_t ms = 0; ms < span_ms; ms += 16) {
        input.yaw += 0.01f + rng_symmetric(&run->random, 0.05f);
        input.right = float_clamp(input.right + rng_symmetric(&run->random, 0.1f), -1, 1);
        input.forward = 0.8f + rng_symmetric(&run->random, 0.2f);
        input.buttons = rng_below(&run->random, 30) == 0 ? (uint16_t)rng_below(&run->random, 16) : 0;
        hold(run, input, 16);
    }
}

static void assert_exact(const trial *run, size_t least_ticks) {
    assert_int_equal(run->differed, 0);
    assert_true(run->matched >= least_ticks);
    assert_int_equal(stats_of(run).corrections, 0);
    assert_int_equal(run->drawn.source, FAR_POSE_PREDICTED);
}

static far_id spawn(trial *run, entity_def def) {
    command cmd = {.type = COMMAND_SPAWN, .spawn = &def};
    assert_true(command_check(&cmd, NULL));
    fake_game_apply(run->game, &cmd);
    return cmd.entity;
}

static entity_def box_entity(body_motion motion, far_vec3 half_extents, far_position at) {
    entity_def def = entity_def_default();
    def.body.form = shape_box(half_extents);
    def.body.motion = motion;
    def.state.position = at;
    return def;
}

static void change(trial *run, uint32_t what, entity_def to) {
    fake_game_apply(run->game, &(command){COMMAND_CHANGE, run->avatar, .change = &(entity_change){what, to}});
}

TEST(a_lone_avatar_matches_the_server_to_the_bit_on_any_ground) {
    static const terrain_type grounds[] = {TERRAIN_FLAT, TERRAIN_HILLS, TERRAIN_VOXEL};
    for (int type = MOVER_NONE; type <= MOVER_VEHICLE; type++) {
        for (size_t i = 0; i < 2 * COUNT_OF(grounds); i++) {
            trial *run = trial_start((mover_type)type, grounds[i / 2], i % 2 ? FAR_OUT_METRES : 0);
            far_position start = truth_of(run).state.position;
            roam(run, 5000);
            hold(run, (far_input){.buttons = FAR_BUTTON_BRAKE}, 3000);
            roam(run, 1000);
            assert_exact(run, 500);
            assert_true(position_distance(&start, &run->drawn.position) > 0.5);
            assert_int_equal(stats_of(run).inputs_missed, 0);
            // A snapshot that agrees causes no replay.
            assert_true(stats_of(run).ticks_predicted < world_tick(run->game->sim) + 30);
            trial_end(run);
        }
    }
}

TEST(a_floor_of_4_km_and_the_boxes_on_it_are_predicted_1_km_from_its_centre) {
    for (int type = MOVER_NONE; type <= MOVER_VEHICLE; type++) {
        trial *run = trial_open(world_for((mover_type)type, TERRAIN_NONE, 1000));
        (void)spawn(run, box_entity(MOTION_STATIC, vec3(2000, 0.5f, 2000), spot(0, -0.5f, 0)));
        trial_join(run, NULL);
        // After the avatar, so that its slot lies between those of its neighbours.
        for (int i = 0; i < 40; i++) {
            far_position at = spot(980 + i, 0, -16 + rng_symmetric(&run->random, 10));
            (void)spawn(run, box_entity(MOTION_STATIC, vec3(1, i % 2 ? 0.1f : 1, 1), at));
        }
        fake_game_run(run->game, 500);
        hold(run, (far_input){.forward = 1}, 3000);
        roam(run, 5000);
        assert_exact(run, 450);
        assert_true(run->drawn.position.chunk[1] == 0);
        trial_end(run);
    }
}

// Each push is a correction, from which the client must go on with the contacts that it is sent.
TEST(a_box_on_tiles_is_predicted_exactly_after_each_push) {
    world_settings settings = world_for(MOVER_NONE, TERRAIN_NONE, 0);
    settings.player.body.form = shape_box(vec3(0.7f, 0.3f, 0.7f));
    trial *run = trial_open(settings);
    for (int i = 0; i < 400; i++) {
        int row = i / 20;
        (void)spawn(run, box_entity(MOTION_STATIC, vec3(0.5f, 0.5f, 0.5f),
                                    spot(i % 20 - 10, -0.5f, (float)row - 10)));
    }
    trial_join(run, NULL);
    const float speeds[] = {0.1f, 4, 0.2f, -3};
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        entity_def to = entity_def_default();
        to.state.velocity = vec3(speeds[i], 0, speeds[i] / 2);
        uint64_t corrections = stats_of(run).corrections;
        change(run, CHANGE_VELOCITY, to);
        watch(run, 500);
        run->differed = run->matched = 0;
        watch(run, 1000);
        assert_int_equal(run->differed, 0);
        assert_true(run->matched > 50);
        assert_int_equal(stats_of(run).corrections, corrections + 1);
    }
    trial_end(run);
}

TEST(a_character_rides_a_lift_exactly) {
    trial *run = trial_open(world_for(MOVER_CHARACTER, TERRAIN_NONE, 0));
    entity_def lift = box_entity(MOTION_KINEMATIC, vec3(30, 0.5f, 30), spot(0, -1.5f, 0));
    lift.state.velocity = vec3(0.3f, 2.01f, 0);
    far_id floor = spawn(run, lift);
    fake_game_run(run->game, 16);
    trial_join(run, NULL);
    roam(run, 3000);
    hold(run, (far_input){0}, 1500);
    assert_exact(run, 250);
    far_stance stance = {.size = sizeof stance};
    assert_true(far_client_get_stance(run->player->client, run->avatar, &stance));
    assert_true(stance.exact && stance.grounded);
    assert_int_equal(stance.ground, floor);
    trial_end(run);
}

TEST(a_push_is_one_correction_that_glides_and_a_teleport_snaps) {
    trial *run = trial_start(MOVER_VEHICLE, TERRAIN_FLAT, FAR_OUT_METRES);
    hold(run, (far_input){.forward = 0.3f}, 1000);
    entity_def to = entity_def_default();
    to.state.velocity = vec3(0, 0, -12);
    change(run, CHANGE_VELOCITY, to);
    float worst_metres = 0;
    for (int frame = 0; frame < 100; frame++) {
        watch(run, FRAME_MS);
        worst_metres = float_max(worst_metres, vec3_length(prediction_of(run).error));
    }
    assert_true(worst_metres > 1);
    size_t differed = run->differed;
    watch(run, 1500);
    assert_int_equal(run->differed, differed);
    assert_int_equal(stats_of(run).corrections, 1);
    assert_true(vec3_is_zero(prediction_of(run).error));
    assert_true(run->longest_step_metres < worst_metres / 8);

    to.state.position = position_moved(truth_of(run).state.position, vec3(5, 0, 0));
    change(run, CHANGE_POSITION, to);
    watch(run, 200);
    assert_true(run->longest_step_metres > 4.9f);
    assert_true(vec3_is_zero(prediction_of(run).error));
    trial_end(run);
}

TEST(new_settings_and_a_new_avatar_are_followed) {
    trial *run = trial_start(MOVER_CHARACTER, TERRAIN_HILLS, 0);
    roam(run, 1000);
    entity_def faster = mover_entity(MOVER_CHARACTER, spot(0, 0, 0));
    faster.mover.character.walk_speed *= 2;
    run->player->port.down.loss = 1;
    change(run, CHANGE_MOVER, faster);
    roam(run, 200);
    run->player->port.down = LOSSY;
    roam(run, 500);
    run->differed = 0;
    roam(run, 1000);
    assert_int_equal(run->differed, 0);
    assert_int_equal(stats_of(run).corrections, 1);

    fake_game_apply(run->game, &(command){COMMAND_REMOVE, run->avatar});
    FAKE_RUN_UNTIL(run->game, prediction_of(run).status == FAR_PREDICTION_NO_AVATAR, 1000);
    fake_game_apply(run->game, &(command){.type = COMMAND_JOIN, .client_id = 1});
    FAKE_RUN_UNTIL(run->game, prediction_of(run).status == FAR_PREDICTING, 1000);
    run->avatar = far_client_avatar(run->player->client);
    run->matched = 0;
    roam(run, 1000);
    assert_true(run->differed == 0 && run->matched > 40);
    assert_int_equal(stats_of(run).corrections, 1);
    trial_end(run);
}

TEST(a_pause_shows_the_servers_pose_and_an_outage_is_survived) {
    trial *run = trial_start(MOVER_CHARACTER, TERRAIN_FLAT, 0);
    roam(run, 1000);
    run->game->paused = true;
    roam(run, 2000);
    entity_status truth = truth_of(run);
    assert_true(position_equal(&run->drawn.position, &truth.state.position));
    run->game->paused = false;
    roam(run, 1000);
    assert_true(run->longest_step_metres < 0.15f);

    run->player->port.down.loss = 1;
    roam(run, 4500);
    assert_int_equal(prediction_of(run).status, FAR_PREDICTION_OUT_OF_TOUCH);
    run->player->port.down = LOSSY;
    roam(run, 1000);
    run->matched = run->differed = 0;
    roam(run, 1000);
    assert_true(run->differed == 0 && run->matched > 40);
    assert_true(prediction_of(run).applied_input_tick + 20 > world_tick(run->game->sim));
    trial_end(run);
}

TEST(shoving_through_a_crowd_keeps_close_to_the_server) {
    trial *run = trial_start(MOVER_VEHICLE, TERRAIN_FLAT, 0);
    for (int i = 0; i < 40; i++) {
        far_position at = spot(i % 5 - 2, 1, -8 - 0.3f * (float)i);
        entity_def crate = box_entity(MOTION_DYNAMIC, vec3(0.3f, 0.3f, 0.3f), at);
        crate.body.density = 100;
        (void)spawn(run, crate);
    }
    hold(run, (far_input){.forward = 0.5f}, 4000);
    assert_true(stats_of(run).corrections > 0);
    assert_true(run->longest_step_metres < 0.2f);
    trial_end(run);
}

TEST(wheels_and_footing_reach_their_owner_exactly_and_others_coarsely) {
    trial *run = trial_open(world_for(MOVER_VEHICLE, TERRAIN_FLAT, 0));
    trial_join(run, &(far_client_config){.no_prediction = true});
    far_id walker = spawn(run, mover_entity(MOVER_CHARACTER, spot(30, 6, 0)));
    far_id ball = spawn(run, mover_entity(MOVER_NONE, spot(40, 1, 0)));
    const far_client *other = fake_game_join(run->game, 2, NULL)->client;
    far_stance stance = {.size = sizeof stance};
    FAKE_RUN_UNTIL(run->game, far_client_get_stance(other, walker, &stance), 500);
    assert_false(stance.grounded || stance.exact || stance.wheel_count);
    hold(run, (far_input){.right = 1}, 3000);
    assert_true(far_client_get_stance(other, walker, &stance) && stance.grounded);
    assert_false(far_client_get_stance(other, ball, &stance));
    assert_int_equal(prediction_of(run).status, FAR_PREDICTION_OFF);
    assert_int_equal(stats_of(run).ticks_predicted, 0);

    const vehicle_state *truth = &world_entity_mover_state(run->game->sim, run->avatar)->vehicle;
    assert_true(far_client_get_stance(other, run->avatar, &stance) && stance.grounded);
    assert_int_equal(stance.wheel_count, 4);
    assert_near(stance.steering, 1, 0);
    far_wheel_state own = {.size = sizeof own};
    far_wheel_state seen = {.size = sizeof seen};
    for (uint32_t i = 0; i < stance.wheel_count; i++) {
        assert_true(far_client_get_wheel(run->player->client, run->avatar, i, &own));
        assert_true(far_client_get_wheel(other, run->avatar, i, &seen));
        assert_true(own.contact && seen.contact && !seen.skidding);
        assert_near(own.steering, truth->wheels[i].steering, 0);
        assert_near(seen.compression, own.compression, 1.0f / 12);
        assert_near(truth_of(run).state.position.local[1] + own.position.y, own.radius, 0.01f);
    }
    assert_false(far_client_get_wheel(other, run->avatar, 4, &seen));
    trial_end(run);
}

TEST(a_wall_that_is_built_ahead_is_predicted_once_it_has_arrived) {
    trial *run = trial_start(MOVER_CHARACTER, TERRAIN_FLAT, 0);
    hold(run, (far_input){.forward = 1}, 200);
    fake_game_apply(run->game, &(command){COMMAND_FILL_VOXELS, .fill = {{{-4, 0, -7}, {4, 3, -7}}, {1}}});
    watch(run, 4000);
    assert_exact(run, 230);
    assert_near(run->drawn.position.local[2], FAR_CHUNK_METRES - 6, 0.5f);
    trial_end(run);
}

TEST(an_engines_rounding_mode_is_kept_and_changes_no_result) {
    trial *run = trial_start(MOVER_VEHICLE, TERRAIN_HILLS, 0);
    hold(run, (far_input){.forward = 1, .right = 0.3f}, 500);
    uint64_t predicted = stats_of(run).ticks_predicted;
    assert_int_equal(fesetround(FE_UPWARD), 0);
    far_client_update(run->player->client, run->game->network.now_ns + 20 * NS_PER_MS);
    assert_false(float_mode_is_standard());
    assert_int_equal(fesetround(FE_TONEAREST), 0);
    assert_true(stats_of(run).ticks_predicted > predicted);
    run->player->frozen = true;
    fake_game_run(run->game, 20);
    run->player->frozen = false;
    watch(run, 500);
    assert_exact(run, 40);
    trial_end(run);
}

TEST(damaged_avatar_states_are_survived_and_forgotten) {
    for (int type = MOVER_NONE; type <= MOVER_VEHICLE; type++) {
        trial *run = trial_start((mover_type)type, TERRAIN_HILLS, 0);
        far_client *client = run->player->client;
        far_position beside = position_moved(truth_of(run).state.position, vec3(0, 0, -1));
        (void)spawn(run, box_entity(MOTION_DYNAMIC, vec3(0.4f, 0.4f, 0.4f), beside));
        size_t unreadable = 0;
        for (int round = 0; round < 400; round++) {
            roam(run, 16);
            snapshot_own *own = (snapshot_own *)snapshot_store_own(client->session->store);
            // Past the settings, since unreadable ones rightly hold until the server changes them.
            size_t at = 3 + (size_t)rng_below(&run->random, own->extra_bytes - 3u);
            own->extra[at] ^= (uint8_t)(1u << rng_below(&run->random, 8));
            own->asleep ^= rng_below(&run->random, 8) == 0;
            predictor_take_avatar(client, own);
            far_client_update(client, run->game->network.now_ns);
            unreadable += prediction_of(run).status == FAR_PREDICTION_UNREADABLE;
            assert_true(position_is_valid(&run->drawn.position));
        }
        assert_true(unreadable > 0);
        watch(run, 300);
        assert_int_equal(prediction_of(run).status, FAR_PREDICTING);
        trial_end(run);
    }
}

static void generate_terraces(far_column *column) {
    for (int i = 0; i < FAR_COLUMN_VOXELS; i++) {
        column->materials[i] = column->y + i < ((column->x ^ column->z) >> 3 & 1) - 1;
    }
}

// It hovers for as long as its memory says, and otherwise walks.
static bool move_by_jetpack(far_move *move) {
    if (move->input->buttons & FAR_BUTTON_RUN) {
        move->state[0] = 10;
    }
    if (move->state[0] == 0) {
        return false;
    }
    move->velocity = vec3(move->input->right, (float)move->state[0]-- / 3, 0);
    return true;
}

TEST(a_games_own_step_and_terrain_are_predicted_by_a_client_that_has_them) {
    static const far_rules rules = {sizeof rules, 3, generate_terraces, move_by_jetpack};
    static const far_game table = {sizeof table, FAR_GAME_VERSION, "jets", "1", .rules = &rules};
    const far_rules given[] = {
        rules, {sizeof rules, 3, generate_terraces}, {sizeof rules, 3, NULL, move_by_jetpack}};
    static const far_prediction_status expected[] = {FAR_PREDICTING, FAR_PREDICTION_NO_STEP,
                                                     FAR_PREDICTION_NO_TERRAIN};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        world_settings settings = world_for(MOVER_CHARACTER, TERRAIN_GAME, 0);
        settings.player.mover.custom = true;
        memcpy(settings.game.module, "jets", sizeof "jets");
        assert_true(world_settings_attach_game(&settings, &table, NULL));
        trial *run = trial_open(settings);
        trial_join(run, &(far_client_config){.rules = &given[i]});
        roam(run, 3000);
        hold(run, (far_input){.buttons = FAR_BUTTON_RUN}, 2000);
        assert_int_equal(prediction_of(run).status, expected[i]);
        assert_true(run->drawn.position.chunk[1] == 0 && run->drawn.position.local[1] > 4);
        if (expected[i] == FAR_PREDICTING) {
            assert_exact(run, 280);
        }
        trial_end(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_avatar_matches_the_server_to_the_bit_on_any_ground),
        cmocka_unit_test(a_floor_of_4_km_and_the_boxes_on_it_are_predicted_1_km_from_its_centre),
        cmocka_unit_test(a_box_on_tiles_is_predicted_exactly_after_each_push),
        cmocka_unit_test(a_character_rides_a_lift_exactly),
        cmocka_unit_test(a_push_is_one_correction_that_glides_and_a_teleport_snaps),
        cmocka_unit_test(new_settings_and_a_new_avatar_are_followed),
        cmocka_unit_test(a_pause_shows_the_servers_pose_and_an_outage_is_survived),
        cmocka_unit_test(shoving_through_a_crowd_keeps_close_to_the_server),
        cmocka_unit_test(wheels_and_footing_reach_their_owner_exactly_and_others_coarsely),
        cmocka_unit_test(a_wall_that_is_built_ahead_is_predicted_once_it_has_arrived),
        cmocka_unit_test(an_engines_rounding_mode_is_kept_and_changes_no_result),
        cmocka_unit_test(damaged_avatar_states_are_survived_and_forgotten),
        cmocka_unit_test(a_games_own_step_and_terrain_are_predicted_by_a_client_that_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
