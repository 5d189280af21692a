// What the client draws, frame by frame, against what the server held at that moment.
#include "common/dynamics/free_turning.h"
#include "common/math/trig.h"
#include "tests/support/fake_game.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <math.h>

#define FRAME_S 0.004
#define FRAME_TICKS (60 * FRAME_S)

static const link_faults USUAL = {0.02f, 0, 45 * NS_PER_MS, 10 * NS_PER_MS};

typedef struct {
    fake_game *game;
    fake_player *player;
    int64_t x; // of the world's origin
} stage;

static stage stage_of(world_settings settings, link_faults link) {
    stage made = {fake_game_create(&settings, NULL, 3), .x = settings.origin[0]};
    world_settings_free(&settings);
    made.player = fake_game_join(made.game, 1, NULL);
    made.player->port.up = made.player->port.down = link;
    fake_game_run(made.game, 3000);
    return made;
}

// The avatar floats at the origin, and touches nothing.
static world_settings empty_space(int64_t x) {
    world_settings settings = world_settings_default();
    settings.origin[0] = x;
    settings.player.body.gravity_scale = 0;
    settings.player.body.mask = 0;
    settings.player_spread = 0;
    settings.player.state.position = position_of_metres(settings.origin);
    settings.window.radius[0] = 12;
    return settings;
}

static far_position place(const stage *set, far_vec3 offset) {
    return position_moved(position_of_metres((int64_t[]){set->x, 0, 0}), offset);
}

static far_id launch(stage *set, const char *kind, far_vec3 from, far_vec3 velocity, far_vec3 spin,
                     float gravity) {
    entity_def def = entity_def_default();
    command spawn = {COMMAND_SPAWN, .spawn = &def};
    memcpy(def.kind, kind, strlen(kind) + 1);
    def.body.gravity_scale = gravity;
    def.state = (body_state){place(set, from), QUAT_IDENTITY, velocity, spin};
    fake_game_apply(set->game, &spawn);
    return spawn.entity;
}

static void change(stage *set, far_id id, uint32_t part, far_vec3 value) {
    entity_change wanted = {part, entity_def_default()};
    command cmd = {COMMAND_CHANGE, id, .change = &wanted};
    if (part == CHANGE_POSITION) {
        wanted.to.state.position = place(set, value);
    } else {
        wanted.to.state.velocity = value;
    }
    fake_game_apply(set->game, &cmd);
}

static far_pose pose_of(const stage *set, far_id id) {
    far_pose pose = {sizeof pose};
    assert_true(far_client_pose(set->player->client, id, &pose));
    return pose;
}

static far_vec3 drawn_at(const stage *set, far_id id) {
    far_position origin = place(set, vec3(0, 0, 0));
    far_pose pose = pose_of(set, id);
    return far_camera_relative(&origin, &pose.position);
}

static far_view_time view_time(const stage *set) {
    far_view_time time = {sizeof time};
    assert_true(far_client_get_view_time(set->player->client, &time));
    return time;
}

static double shown_tick(const stage *set) {
    far_view_time time = view_time(set);
    return (double)time.tick + time.fraction / 256.0;
}

static void next_frame(stage *set) {
    fake_game_run(set->game, 4);
}

TEST(a_thrown_spinning_body_follows_its_parabola_across_chunk_and_slab_borders_at_any_distance) {
    const int64_t origins[] = {0, 15 * 2048, -((int64_t)1 << 61)};
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        stage set = stage_of(empty_space(origins[i]), USUAL);
        double thrown = (double)world_tick(set.game->sim);
        far_id ball = launch(&set, "prop", vec3(-120, -5, 3), vec3(60, 19, 0), vec3(0, 5, 0), 1);
        fake_game_run(set.game, 500);
        size_t interpolated = 0;
        for (int frame = 0; frame < 800; frame++) {
            double before = shown_tick(&set);
            next_frame(&set);
            assert_near(shown_tick(&set) - before, FRAME_TICKS, 0.1 * FRAME_TICKS + 1 / 256.0);
            double t = (shown_tick(&set) - thrown) / 60;
            far_pose pose = pose_of(&set, ball);
            assert_near(drawn_at(&set, ball).x, -120 + 60 * t, 0.002);
            // Steps of 1/240 s fall that much sooner. Going straight past a lost snapshot misses the curve.
            assert_near(drawn_at(&set, ball).y, -5 + 19 * t - 9.81 / 2 * t * (t + 1 / 240.0), 0.03);
            far_quat turned = quat_from_axis_angle(vec3(0, 1, 0), (float)(5 * t));
            assert_near(float_abs(quat_dot(pose.rotation, turned)), 1, 1e-4);
            interpolated += pose.source == FAR_POSE_INTERPOLATED;
        }
        assert_true(interpolated > 780);
        fake_game_destroy(set.game);
    }
}

TEST(the_delay_grows_with_jitter_and_loss_and_shrinks_again) {
    stage set = stage_of(empty_space(0), (link_faults){.delay_ns = 50 * NS_PER_MS});
    assert_near(view_time(&set).delay_ms, 60, 6);
    set.player->port.down = (link_faults){0.1f, 0, 50 * NS_PER_MS, 60 * NS_PER_MS};
    far_id ball = launch(&set, "prop", vec3(0, 9, 0), vec3(1, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 10000);
    size_t late = 0;
    for (int frame = 0; frame < 2500; frame++) {
        next_frame(&set);
        late += pose_of(&set, ball).source != FAR_POSE_INTERPOLATED;
    }
    assert_in_range(late, 0, 25);
    assert_near(view_time(&set).delay_ms, 210, 100);
    set.player->port.down = (link_faults){.delay_ns = 50 * NS_PER_MS};
    fake_game_run(set.game, 70000);
    assert_near(view_time(&set).delay_ms, 65, 10);
    fake_game_destroy(set.game);
}

TEST(a_teleport_snaps_on_one_frame) {
    stage set = stage_of(empty_space(0), USUAL);
    far_id ball = launch(&set, "prop", vec3(0, 5, 0), vec3(1, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 1000);
    change(&set, ball, CHANGE_POSITION, vec3(0, 8, 0));
    for (int frame = 0; frame < 200; frame++) {
        next_frame(&set);
        assert_near(drawn_at(&set, ball).y, pose_of(&set, ball).teleports ? 8 : 5, 0);
    }
    assert_int_equal(pose_of(&set, ball).teleports, 1);
    fake_game_destroy(set.game);
}

TEST(a_body_that_wakes_does_not_move_before_it_did) {
    stage set = stage_of(empty_space(0), (link_faults){.delay_ns = 50 * NS_PER_MS});
    far_id ball = launch(&set, "prop", vec3(0, 5, 0), vec3(0, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 5000);
    double pushed = (double)world_tick(set.game->sim);
    change(&set, ball, CHANGE_VELOCITY, vec3(6, 0, 0));
    for (int frame = 0; frame < 100; frame++) {
        next_frame(&set);
        double ticks = shown_tick(&set) - pushed;
        assert_near(drawn_at(&set, ball).x, fmax(ticks, 0) / 10, fabs(ticks) < 3 ? 0.05 : 0.001);
    }
    fake_game_destroy(set.game);
}

TEST(through_an_outage_a_body_goes_on_briefly_then_waits_and_rejoins_without_a_step) {
    stage set = stage_of(empty_space(0), (link_faults){.delay_ns = 50 * NS_PER_MS});
    far_id ball = launch(&set, "prop", vec3(0, 5, 0), vec3(10, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 1000);
    set.player->port.down.loss = 1;
    change(&set, ball, CHANGE_VELOCITY, vec3(0, 0, 0));
    fake_game_run(set.game, 600);
    far_entity told = {sizeof told};
    assert_true(far_client_find_entity(set.player->client, ball, &told));
    far_pose pose = pose_of(&set, ball);
    assert_int_equal(pose.source, FAR_POSE_EXTRAPOLATED);
    assert_near(position_distance(&told.position, &pose.position), 10 * 0.2, 0.01);
    set.player->port.down.loss = 0;
    for (int frame = 0; frame < 400; frame++) {
        float before = drawn_at(&set, ball).x;
        next_frame(&set);
        assert_near(drawn_at(&set, ball).x, before, 0.1);
    }
    entity_status truth;
    assert_true(world_entity_status(set.game->sim, ball, &truth));
    pose = pose_of(&set, ball);
    assert_true(position_equal(&pose.position, &truth.state.position));
    fake_game_destroy(set.game);
}

TEST(a_tumbling_plank_is_drawn_as_it_turns_between_snapshots_and_past_the_last) {
    stage set = stage_of(empty_space(0), (link_faults){.delay_ns = 50 * NS_PER_MS});
    entity_def def = entity_def_default();
    command spawn = {COMMAND_SPAWN, .spawn = &def};
    def.body.form = shape_box(vec3(1, 0.02f, 0.2f));
    def.body.gravity_scale = 0;
    def.state = (body_state){place(&set, vec3(0, 5, 0)), QUAT_IDENTITY, {5, 0, 0}, {25, 12, 12}};
    double thrown = (double)world_tick(set.game->sim);
    fake_game_apply(set.game, &spawn);
    // The same throw, in a world that keeps pace with the picture.
    world *paced = sandbox_create((sandbox_def){0});
    far_id twin = sandbox_spawn(paced, def);
    fake_game_run(set.game, 300);
    size_t extrapolated = 0;
    for (int frame = 0; extrapolated < 40; frame++) {
        set.player->port.down.loss = frame > 50;
        next_frame(&set);
        sandbox_run(paced, (int)(shown_tick(&set) - thrown) - (int)world_tick(paced));
        const far_pose pose = pose_of(&set, spawn.entity);
        extrapolated += pose.source == FAR_POSE_EXTRAPOLATED;
        body_state truth = sandbox_state(paced, twin);
        turn_freely(&def.body, (float)fmod(shown_tick(&set), 1) / 60, &truth);
        far_vec3 tip = quat_rotate(truth.rotation, vec3(1, 0, 0));
        assert_near(vec3_length(vec3_sub(quat_rotate(pose.rotation, vec3(1, 0, 0)), tip)), 0, 0.04);
    }
    world_destroy(paced);
    fake_game_destroy(set.game);
}

TEST(a_pause_shows_the_paused_tick_and_a_frozen_client_catches_up) {
    stage set = stage_of(empty_space(0), USUAL);
    far_id ball = launch(&set, "prop", vec3(0, 5, 0), vec3(10, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 1000);
    set.game->paused = true;
    fake_game_run(set.game, 2000);
    assert_near(shown_tick(&set), world_tick(set.game->sim), 0);
    change(&set, ball, CHANGE_POSITION, vec3(1, 2, 3));
    fake_game_run(set.game, 500);
    assert_near(drawn_at(&set, ball).z, 3, 0.001);
    set.game->paused = false;
    for (int round = 0; round < 2; round++) {
        fake_game_run(set.game, 1500);
        assert_near((double)world_tick(set.game->sim) - shown_tick(&set), 9, 5);
        set.player->frozen = true;
        fake_game_run(set.game, 5000);
        set.player->clock_lost_ns += 5 * NS_PER_SECOND;
        set.player->frozen = false;
    }
    fake_game_destroy(set.game);
}

TEST(after_the_server_loses_ten_seconds_the_picture_never_goes_back_and_soon_interpolates) {
    stage set = stage_of(empty_space(0), (link_faults){.delay_ns = 50 * NS_PER_MS});
    far_id ball = launch(&set, "prop", vec3(0, 5, 0), vec3(10, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 1000);
    set.game->tick_due_ns += 10 * NS_PER_SECOND;
    for (int frame = 0; frame < 3000; frame++) {
        double before = shown_tick(&set);
        next_frame(&set);
        assert_near(shown_tick(&set) - before, FRAME_TICKS / 2, 0.7 * FRAME_TICKS);
        assert_true(shown_tick(&set) >= before);
        assert_true(frame < 2750 || pose_of(&set, ball).source == FAR_POSE_INTERPOLATED);
    }
    fake_game_destroy(set.game);
}

TEST(a_chosen_kind_nearby_is_carried_to_the_present_and_fades_back_with_distance) {
    stage set = stage_of(empty_space(0), USUAL);
    far_view_settings view = {sizeof view, .carry_metres = -1, .carry_kinds = (const char *[]){"kart", NULL}};
    assert_false(far_client_set_view(set.player->client, &view));
    view.carry_metres = 60;
    assert_true(far_client_set_view(set.player->client, &view));
    far_id kart = launch(&set, "kart", vec3(-240, 0, 4), vec3(60, 0, 0), vec3(0, 0, 0), 0);
    far_id prop = launch(&set, "prop", vec3(-240, 0, -4), vec3(60, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 1000);
    while (drawn_at(&set, prop).x < 180) {
        float before = drawn_at(&set, kart).x;
        next_frame(&set);
        float lead = drawn_at(&set, kart).x - drawn_at(&set, prop).x;
        assert_near(drawn_at(&set, kart).x - before, 60 * FRAME_S, 0.6 * 60 * FRAME_S);
        if (float_abs(drawn_at(&set, prop).x) < 59) {
            assert_int_equal(pose_of(&set, kart).source, FAR_POSE_CARRIED);
            assert_near(lead, view_time(&set).lag_ms * 0.06f, 0.01);
            assert_true(lead > 9);
        } else if (float_abs(drawn_at(&set, prop).x) > 121) {
            assert_near(lead, 0, 0.01);
        }
    }
    fake_game_destroy(set.game);
}

TEST(a_press_tells_the_server_exactly_which_moment_was_on_the_screen) {
    stage set = stage_of(empty_space(0), USUAL);
    for (int shot = 0; shot < 20; shot++) {
        double aimed = shown_tick(&set);
        far_input input = {sizeof input, .buttons = 256};
        assert_true(far_client_set_input(set.player->client, &input));
        next_frame(&set);
        input.buttons = 0;
        assert_true(far_client_set_input(set.player->client, &input));
        set.game->buttons_seen = 0;
        FAKE_RUN_UNTIL(set.game, set.game->buttons_seen, 1000);
        assert_near((double)world_tick(set.game->sim) - set.game->commands.items[0].input.view_lag / 256.0,
                    aimed, 0);
        fake_game_run(set.game, 100 + 4 * (uint64_t)shot);
    }
    fake_game_destroy(set.game);
}

static world_settings race_track(int64_t x) {
    world_settings settings = world_settings_default();
    settings.origin[0] = x;
    settings.ground = terrain_def_default(TERRAIN_FLAT);
    settings.player_spread = 0;
    settings.player.body.form = shape_box(vec3(0.9f, 0.4f, 2));
    settings.player.body.density = 220;
    settings.player.state.position = position_of_metres((int64_t[]){x, 1, 0});
    mover_def car = mover_def_default(MOVER_VEHICLE);
    entity_def_set_mover(&settings.player, &car);
    return settings;
}

static far_vec3 transformed(const float matrix[16], far_vec3 point) {
    float out[3];
    FOR_AXES (row) {
        out[row] =
            matrix[row] * point.x + matrix[4 + row] * point.y + matrix[8 + row] * point.z + matrix[12 + row];
    }
    return vec3(out[0], out[1], out[2]);
}

TEST(a_parked_cars_mirror_at_31_km_is_steady_where_global_floats_shiver) {
    stage set = stage_of(race_track(31000), USUAL);
    entity_def def = world_get_settings(set.game->sim)->player;
    command park = {COMMAND_SPAWN, .spawn = &def};
    def.state.position = place(&set, vec3(9.3f, 1, 7.7f));
    def.state.rotation = quat_from_axis_angle(vec3(0, 1, 0), 0.7f);
    fake_game_apply(set.game, &park);
    fake_game_run(set.game, 6000);
    const far_vec3 mirror = {0.95f, 0.55f, -0.6f};
    far_pose first = pose_of(&set, park.entity);
    double worst_global = 0;
    for (int frame = 0; frame < 2500; frame++) {
        next_frame(&set);
        const double eye[3] = {31006.1 + 0.5 * FRAME_S * frame, 1.3, 6.2};
        far_position camera;
        assert_int_equal(far_position_from_doubles(eye, &camera), FAR_CONVERSION_ROUNDED);
        far_pose car = pose_of(&set, park.entity);
        float model[16];
        far_model_matrix(&camera, &car.position, car.rotation, model);
        far_vec3 drawn = transformed(model, mirror);

        entity_status truth;
        assert_true(world_entity_status(set.game->sim, park.entity, &truth));
        far_vec3 arm = quat_rotate(truth.state.rotation, mirror);
        FOR_AXES (axis) {
            double centre =
                (double)truth.state.position.chunk[axis] * 32 + (double)truth.state.position.local[axis];
            double exact = centre + (double)vec3_axis(arm, axis) - eye[axis];
            assert_near(vec3_axis(drawn, axis), exact, 1e-5 / sqrt(3));
            float global = ((float)centre + vec3_axis(arm, axis)) - (float)eye[axis];
            worst_global = fmax(worst_global, fabs((double)global - exact));
        }
        assert_near(position_distance(&car.position, &first.position), 0, 1e-4);
    }
    assert_near(worst_global, 0.0018, 0.0012);
    fake_game_destroy(set.game);
}

TEST(a_rival_who_keeps_pace_is_drawn_alongside_when_vehicles_are_carried) {
    stage set = stage_of(race_track(31000), USUAL);
    far_id own = far_client_avatar(set.player->client);
    change(&set, own, CHANGE_POSITION, vec3(5, 1, 0));
    fake_player *rival = fake_game_join(set.game, 2, NULL);
    rival->port.up = rival->port.down = USUAL;
    fake_game_run(set.game, 3000);
    far_id other = far_client_avatar(rival->client);
    const far_input throttle = {sizeof throttle, .forward = 1};
    assert_true(far_client_set_input(set.player->client, &throttle) &&
                far_client_set_input(rival->client, &throttle));
    fake_game_run(set.game, 6000);
    float trailing = drawn_at(&set, other).z - drawn_at(&set, own).z;
    assert_true(far_client_set_view(set.player->client,
                                    &(far_view_settings){sizeof(far_view_settings), .carry_metres = 50}));
    for (int frame = 0; frame < 250; frame++) {
        next_frame(&set);
        entity_status cars[2];
        assert_true(world_entity_status(set.game->sim, own, &cars[0]) &&
                    world_entity_status(set.game->sim, other, &cars[1]));
        float gap = position_offset(&cars[0].state.position, &cars[1].state.position).z;
        assert_true(trailing - gap > 3);
        assert_near(drawn_at(&set, other).z - drawn_at(&set, own).z, gap, 0.25);
    }
    fake_game_destroy(set.game);
}

// An object as an engine with a floating origin keeps it.
typedef struct {
    far_vec3 offset;
    far_origin origin;
    far_position truth;
} scenery;

static far_vec3 shifted(far_vec3 offset, const double shift[3]) {
    return vec3_add(offset, vec3((float)shift[0], (float)shift[1], (float)shift[2]));
}

static void shift_scenery(void *context, size_t index, const double shift[3]) {
    scenery *object = (scenery *)context + index;
    object->offset = shifted(object->offset, shift);
}

TEST(driving_through_a_rebase_that_is_spread_over_frames_shows_no_jump) {
    stage set = stage_of(race_track(15 * 2048 + 60), USUAL);
    far_id car = far_client_avatar(set.player->client);
    // The road along -Z leaves the sphere about this origin after 90 m.
    far_origin origin = {{15, 0, 1}};
    change(&set, car, CHANGE_POSITION, vec3(0, 1, 90));
    fake_game_run(set.game, 1000);
    assert_true(far_client_set_input(set.player->client, &(far_input){sizeof(far_input), .forward = 1}));
    static scenery posts[1800];
    for (size_t i = 0; i < COUNT_OF(posts); i++) {
        far_position at = place(&set, vec3(5.3f, 0.7f, 100 - 0.11f * (float)i));
        posts[i] = (scenery){far_origin_relative(&origin, &at), origin, at};
    }
    int moves = 0;
    int busy_frames = 0;
    far_vec3 last_seen = {0};
    for (int frame = 0; drawn_at(&set, car).z > -30; frame++) {
        assert_true(frame < 10000);
        next_frame(&set);
        far_pose camera = pose_of(&set, car);
        double shift[3];
        moves += far_origin_follow(&origin, &camera.position, shift);
        busy_frames += far_rebase(&origin, &posts[0].origin, COUNT_OF(posts), sizeof posts[0], 500,
                                  shift_scenery, posts) > 0;
        far_vec3 eye = far_origin_relative(&origin, &camera.position);
        for (size_t i = 0; i < COUNT_OF(posts); i += 100) {
            far_origin_shift(&posts[i].origin, &origin, shift);
            far_vec3 seen = vec3_sub(shifted(posts[i].offset, shift), eye);
            assert_near(vec3_length(vec3_sub(seen, position_offset(&camera.position, &posts[i].truth))), 0,
                        0.0003);
            if (i == 0) {
                assert_true(frame == 0 ||
                            vec3_length(vec3_add_scaled(vec3_sub(seen, last_seen), camera.velocity,
                                                        (float)FRAME_S)) < 0.04f);
                last_seen = seen;
            }
        }
    }
    assert_int_equal(moves, 1);
    assert_int_equal(busy_frames, 3);
    assert_memory_equal(&posts[1799].origin, &((far_origin){{15, 0, 0}}), sizeof origin);
    fake_game_destroy(set.game);
}

TEST(the_origin_moves_once_at_a_border_and_reports_any_shift_exactly) {
    far_origin origin = {0};
    double shift[3];
    int moves = 0;
    for (int swing = 0; swing < 100; swing++) {
        far_position camera = position_of_metres((int64_t[]){swing % 2 ? -2049 : -2048, 0, 0});
        moves += far_origin_follow(&origin, &camera, shift);
        assert_near(shift[0], swing == 1 ? 2048 : 0, 0);
    }
    assert_int_equal(moves, 1);
    far_position edge = position_of_metres((int64_t[]){METRE_LIMIT - 5, 1023, -1025});
    assert_true(far_origin_follow(&origin, &edge, shift));
    assert_int_equal((int64_t)shift[0], -METRE_LIMIT - 2048);
    far_vec3 offset = far_origin_relative(&origin, &edge);
    assert_true(offset.x == -5 && offset.y == 1023 && offset.z == 1023);
    far_position back;
    assert_true(far_origin_position(&origin, offset, &back) && position_equal(&back, &edge));
    assert_false(far_origin_position(&origin, vec3(1, 0, 0), &back));
    assert_false(far_position_move(&back, vec3(6, 0, 0)) || far_position_move(&back, vec3(0, NAN, 0)));
    assert_true(far_position_move(&back, vec3(4, 0, 0)));
    assert_near(far_chunk_relative(edge.chunk, &back).x, 31, 0);
}

TEST(a_view_matrix_puts_what_the_camera_faces_along_minus_z) {
    float view[16];
    far_view_matrix(quat_from_axis_angle(vec3(0, 1, 0), FLOAT_PI / 2), view);
    assert_near(vec3_length(vec3_sub(transformed(view, vec3(-7, 1, 0)), vec3(0, 1, -7))), 0, 1e-5);
}

TEST(doubles_say_when_they_round) {
    far_position at;
    double out[3];
    const double exact[3] = {-0.5, 0x1p34 - 0x1p-19, 0x1p61};
    assert_int_equal(far_position_from_doubles(exact, &at), FAR_CONVERSION_EXACT);
    assert_true(at.chunk[0] == -1 && at.local[0] == 31.5f);
    assert_int_equal(far_position_to_doubles(&at, out), FAR_CONVERSION_EXACT);
    assert_memory_equal(out, exact, sizeof out);
    at.local[2] = 1;
    assert_int_equal(far_position_to_doubles(&at, out), FAR_CONVERSION_ROUNDED);
    assert_int_equal(far_position_from_doubles((double[]){0, 0.1, 0}, &at), FAR_CONVERSION_ROUNDED);
    assert_int_equal(far_position_from_doubles((double[]){0, 0, 0x1p62}, &at), FAR_CONVERSION_REFUSED);
    assert_int_equal(far_position_from_doubles((double[]){(double)NAN, 0, 0}, &at), FAR_CONVERSION_REFUSED);
    at.local[0] = 32;
    assert_int_equal(far_position_to_doubles(&at, out), FAR_CONVERSION_REFUSED);
}

TEST(a_destroyed_body_flies_on_until_the_picture_reaches_its_end) {
    stage set = stage_of(empty_space(0), USUAL);
    far_client *client = set.player->client;
    assert_true(far_client_set_view(client, &(far_view_settings){sizeof(far_view_settings), 300}));
    fake_game_run(set.game, 4000);
    double thrown = (double)world_tick(set.game->sim);
    far_id ball = launch(&set, "prop", vec3(0, 9, 0), vec3(30, 0, 0), vec3(0, 0, 0), 0);
    fake_game_run(set.game, 1000);
    double removed = (double)world_tick(set.game->sim);
    fake_game_apply(set.game, &(command){COMMAND_REMOVE, ball});
    for (; !set.player->events[FAR_EVENT_ENTITY_DESTROYED]; next_frame(&set)) {
        assert_true(shown_tick(&set) < removed + 10);
        assert_near(drawn_at(&set, ball).x, 30 * (shown_tick(&set) - thrown) / 60, 0.01);
        far_entity entity = {sizeof entity};
        assert_true(far_client_entity_at(client, 1, &entity) &&
                    far_client_find_entity(client, ball, &entity));
        assert_string_equal(entity.kind, "prop");
    }
    assert_true(shown_tick(&set) >= removed);
    assert_int_equal(far_client_entity_count(client), 1);
    assert_false(far_client_pose(client, ball, &(far_pose){sizeof(far_pose)}));
    fake_game_destroy(set.game);
}

TEST(entities_that_come_and_go_quickly_never_share_an_id_or_a_handle) {
    stage set = stage_of(empty_space(0), USUAL);
    const size_t *events = set.player->events;
    assert_true(
        far_client_set_view(set.player->client, &(far_view_settings){sizeof(far_view_settings), 900}));
    far_id visitor = launch(&set, "prop", vec3(0, 9, 0), vec3(1, 0, 0), vec3(0, 0, 0), 0);
    for (int round = 0; round < 60; round++) {
        far_id spark = launch(&set, "prop", vec3(0, -9, 0), vec3(1, 0, 0), vec3(0, 0, 0), 0);
        change(&set, visitor, CHANGE_POSITION, vec3(0, round % 4 < 2 ? 9 : 900, 0));
        fake_game_run(set.game, 120);
        fake_game_apply(set.game, &(command){COMMAND_REMOVE, spark});
        size_t count = 0;
        far_entity seen[16] = {{sizeof(far_entity)}};
        for (; far_client_entity_at(set.player->client, count, &seen[count]);
             seen[++count].size = sizeof *seen) {
            assert_true(count + 1 < COUNT_OF(seen));
            for (size_t i = 0; i < count; i++) {
                assert_true(seen[i].id != seen[count].id && seen[i].handle != seen[count].handle);
            }
        }
        assert_int_equal(events[FAR_EVENT_ENTITY_ENTERED] - count,
                         events[FAR_EVENT_ENTITY_LEFT] + events[FAR_EVENT_ENTITY_DESTROYED]);
    }
    far_client_disconnect(set.player->client);
    assert_true(events[FAR_EVENT_ENTITY_DESTROYED] > 50);
    assert_int_equal(events[FAR_EVENT_ENTITY_ENTERED],
                     events[FAR_EVENT_ENTITY_LEFT] + events[FAR_EVENT_ENTITY_DESTROYED]);
    fake_game_destroy(set.game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_thrown_spinning_body_follows_its_parabola_across_chunk_and_slab_borders_at_any_distance),
        cmocka_unit_test(the_delay_grows_with_jitter_and_loss_and_shrinks_again),
        cmocka_unit_test(a_teleport_snaps_on_one_frame),
        cmocka_unit_test(a_body_that_wakes_does_not_move_before_it_did),
        cmocka_unit_test(through_an_outage_a_body_goes_on_briefly_then_waits_and_rejoins_without_a_step),
        cmocka_unit_test(a_tumbling_plank_is_drawn_as_it_turns_between_snapshots_and_past_the_last),
        cmocka_unit_test(a_pause_shows_the_paused_tick_and_a_frozen_client_catches_up),
        cmocka_unit_test(
            after_the_server_loses_ten_seconds_the_picture_never_goes_back_and_soon_interpolates),
        cmocka_unit_test(a_chosen_kind_nearby_is_carried_to_the_present_and_fades_back_with_distance),
        cmocka_unit_test(a_press_tells_the_server_exactly_which_moment_was_on_the_screen),
        cmocka_unit_test(a_parked_cars_mirror_at_31_km_is_steady_where_global_floats_shiver),
        cmocka_unit_test(a_rival_who_keeps_pace_is_drawn_alongside_when_vehicles_are_carried),
        cmocka_unit_test(driving_through_a_rebase_that_is_spread_over_frames_shows_no_jump),
        cmocka_unit_test(the_origin_moves_once_at_a_border_and_reports_any_shift_exactly),
        cmocka_unit_test(a_view_matrix_puts_what_the_camera_faces_along_minus_z),
        cmocka_unit_test(doubles_say_when_they_round),
        cmocka_unit_test(a_destroyed_body_flies_on_until_the_picture_reaches_its_end),
        cmocka_unit_test(entities_that_come_and_go_quickly_never_share_an_id_or_a_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
