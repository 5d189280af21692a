// A client is sent what it may see, and nothing else.
#include "protocol/snapshot/avatar_state.h"
#include "tests/support/playtest.h"
#include "tests/support/test.h"

// The default window around chunk 0 ends here along X.
#define EDGE 160.0

static bool sees(const playtest_player *player, far_id id) {
    return snapshot_store_find(player->store, id) != NULL;
}

static far_id spawn_static(playtest *play, shape form, double x, double y, double z) {
    entity_def def = playtest_ghost(x, y, z);
    def.body.form = form;
    def.body.motion = MOTION_STATIC;
    return playtest_spawn(play, def);
}

// Moves it 1 m along X and back, 100 times.
static void swing(playtest *play, far_id id) {
    for (int i = 0; i < 200; i++) {
        playtest_set_velocity(play, id, vec3(i % 2 ? -10 : 10, 0, 0));
        playtest_run(play, 6);
    }
}

TEST(an_entity_swinging_over_the_edge_enters_once) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id swinger = playtest_spawn(play, playtest_ghost(-128.5 - 0.6, 16, 16));
    playtest_player *player = playtest_join(play);
    playtest_run(play, 6);
    assert_false(sees(player, swinger));
    swing(play, swinger);
    assert_true(sees(player, swinger));
    assert_int_equal(player->entered.count, 2);
    assert_int_equal(player->left.count, 0);
    playtest_set_velocity(play, swinger, vec3(-33, 0, 0));
    playtest_run(play, 66);
    assert_int_equal(player->left.count, 1);
    assert_int_equal(player->destroyed.count, 0);
    playtest_destroy(play);
}

TEST(a_viewer_swinging_over_a_border_gains_an_entity_once) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id ahead = spawn_static(play, shape_sphere(0.5f), EDGE + 31, 16, 16);
    far_id behind = spawn_static(play, shape_sphere(0.5f), -127, 16, 16);
    playtest_player *player = playtest_join(play);
    playtest_teleport(play, player->avatar, 31.4, 16, 16);
    playtest_run(play, 6);
    assert_false(sees(player, ahead));
    swing(play, player->avatar);
    assert_true(sees(player, ahead) && sees(player, behind));
    assert_int_equal(player->entered.count, 3);
    assert_int_equal(player->left.count, 0);
    playtest_destroy(play);
}

TEST(a_body_is_in_view_when_its_bounds_are) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id floor = spawn_static(play, shape_box(vec3(2000, 1, 2000)), 1000.0001, -1, 0);
    far_id ceiling = spawn_static(play, shape_box(vec3(2000, 1, 2000)), 0, 200, 0);
    far_id reaching = spawn_static(play, shape_box(vec3(10, 1, 1)), EDGE + 9.9, 0, 0);
    far_id short_of_it = spawn_static(play, shape_box(vec3(1, 1, 10)), EDGE + 1.1, 0, 0);
    playtest_player *player = playtest_join(play);
    playtest_run(play, 3);
    assert_true(sees(player, floor) && sees(player, reaching));
    assert_false(sees(player, ceiling) || sees(player, short_of_it));
    const snapshot_entity *seen = snapshot_store_find(player->store, floor);
    assert_true(seen->at_rest);
    assert_near(seen->def->body.form.half_extents.x, 2000, 0);
    assert_near(seen->state.position.local[0], playtest_ghost(1000.0001, 0, 0).state.position.local[0], 0);
    playtest_teleport(play, player->avatar, 3100, 0, 0);
    playtest_run(play, 3);
    assert_true(sees(player, floor));
    playtest_teleport(play, player->avatar, 3200, 0, 0);
    playtest_run(play, 3);
    assert_false(sees(player, floor));
    playtest_destroy(play);
}

TEST(a_kind_with_a_range_is_seen_from_afar) {
    replication_settings settings = replication_settings_default();
    settings.kinds[settings.kind_count++] = (kind_replication){"car", 2000, 1};
    playtest *play = playtest_create(playtest_world_settings(), &settings);
    entity_def def = playtest_ghost(2200, 0, 0);
    def.state.velocity = vec3(-100, 0, 0);
    far_id prop = playtest_spawn(play, def);
    strncpy(def.kind, "car", sizeof def.kind);
    far_id car = playtest_spawn(play, def);
    def.state = playtest_ghost(0, 0, -1990).state;
    far_id parked = playtest_spawn(play, def);
    playtest_player *player = playtest_join(play);
    playtest_run(play, 60);
    assert_true(sees(player, parked));
    assert_false(sees(player, car));
    playtest_run(play, 60);
    assert_true(sees(player, car));
    assert_false(sees(player, prop));
    playtest_remove(play, parked);
    playtest_teleport(play, player->avatar, -300, 0, 0);
    playtest_run(play, 3);
    assert_int_equal(player->destroyed.count, 1);
    assert_int_equal(snapshot_store_count(player->store), 1);
    playtest_destroy(play);
}

TEST(a_list_of_offsets_shows_only_its_chunks) {
    for (int columns = 0; columns < 2; columns++) {
        int32_t offsets[][3] = {{0, 0, 0}, {3, 0, 0}, {-1, 0, 2}};
        world_settings physics = playtest_world_settings();
        physics.window =
            window_def_copy(&(window_def){.columns = columns, .offsets = offsets, .offset_count = 3});
        playtest *play = playtest_create(physics, NULL);
        playtest_player *player = playtest_join(play);
        for (int i = 0; i < 2 * 9 * 9; i++) {
            int x = i % 9 - 4;
            int z = i / 9 % 9 - 4;
            bool high = i >= 9 * 9;
            far_id id = spawn_static(play, shape_sphere(1), 32 * x + 16, high ? 1e9 : 16, 32 * z + 16);
            playtest_run(play, 3);
            bool listed = ((x == 0 || x == 3) && z == 0) || (x == -1 && z == 2);
            assert_int_equal(sees(player, id), listed && (columns || !high));
        }
        playtest_destroy(play);
    }
}

TEST(marks_show_and_hide_an_entity_for_one_client) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id secret = playtest_spawn(play, playtest_ghost(5, 5, 5));
    far_id beacon = playtest_spawn(play, playtest_ghost(1e15, 0, -1e12));
    playtest_player *marked = playtest_join(play);
    playtest_player *other = playtest_join(play);
    assert_true(replication_mark(play->rep, marked->view, secret, RELEVANCE_NEVER));
    assert_true(replication_mark(play->rep, marked->view, beacon, RELEVANCE_ALWAYS));
    assert_true(replication_mark(play->rep, marked->view, marked->avatar, RELEVANCE_NEVER));
    playtest_run(play, 180);
    assert_true(sees(marked, beacon) && sees(marked, marked->avatar) && sees(other, secret));
    assert_false(sees(other, beacon));
    assert_int_equal(marked->entered.count, 3);

    playtest_set_velocity(play, beacon, vec3(50, 0, 0));
    playtest_set_velocity(play, secret, vec3(50, 0, 0));
    playtest_run(play, 60);
    assert_near(snapshot_store_find(marked->store, beacon)->state.velocity.x, 50, 0);
    assert_false(sees(marked, secret));

    assert_true(replication_mark(play->rep, marked->view, secret, RELEVANCE_BY_POSITION));
    assert_true(replication_mark(play->rep, other->view, secret, RELEVANCE_NEVER));
    playtest_remove(play, beacon);
    assert_false(replication_mark(play->rep, marked->view, beacon, RELEVANCE_ALWAYS));
    playtest_run(play, 3);
    assert_true(sees(marked, secret));
    assert_false(sees(other, secret));
    assert_int_equal(marked->destroyed.count, 1);
    playtest_destroy(play);
}

// What is sent about an entity besides its pose, such as its fields, goes by this answer.
TEST(an_entity_is_out_of_sight_from_the_moment_that_it_is_marked) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id secret = playtest_spawn(play, playtest_ghost(5, 5, 5));
    playtest_player *player = playtest_join(play);
    playtest_run(play, 10);
    for (int shown = 0; shown < 2; shown++) {
        uint64_t changes = replication_view_changes(player->view);
        relevance mark = shown ? RELEVANCE_BY_POSITION : RELEVANCE_NEVER;
        assert_true(replication_mark(play->rep, player->view, secret, mark));
        assert_int_equal(replication_client_sees(player->view, secret), shown);
        assert_true(replication_view_changes(player->view) > changes);
    }
    playtest_destroy(play);
}

static void assert_avatar_state_names(const playtest_player *player, mover_type type, far_id floor) {
    const snapshot_own *own = snapshot_store_own(player->store);
    byte_reader reader = reader_over(own->extra, own->extra_bytes);
    avatar_state point = read_avatar_state(&reader, own->tick);
    assert_false(reader.failed);
    assert_int_equal(point.platform_count, floor != 0);
    (void)read_varint(&point.traces); // the sleep timer
    if (type == MOVER_CHARACTER) {
        character_state state = read_character_state(&point.mover);
        assert_true(state.grounded);
        assert_int_equal(state.ground, floor);
    } else if (floor) {
        assert_int_equal(read_varint(&point.traces), floor);
    } else {
        assert_int_equal(reader_left(&point.traces), 0);
    }
}

TEST(a_avatar_state_does_not_name_a_hidden_platform_under_the_avatar) {
    for (mover_type type = MOVER_NONE; type <= MOVER_CHARACTER; type++) {
        world_settings physics = world_settings_default();
        physics.player.mover = mover_def_default(type);
        mover_shape_body(&physics.player.mover, &physics.player.body);
        physics.player.state.position = playtest_ghost(16, 16, 16).state.position;
        physics.player_spread = 0;
        playtest *play = playtest_create(physics, NULL);
        entity_def lift = entity_def_default();
        lift.body.form = shape_box(vec3(5, 0.5f, 5));
        lift.body.motion = MOTION_KINEMATIC;
        lift.state.position = playtest_ghost(16, 14, 16).state.position;
        lift.state.velocity = vec3(0, 0.5f, 0);
        far_id floor = playtest_spawn(play, lift);
        playtest_player *player = playtest_join(play);
        playtest_run(play, 60);
        assert_avatar_state_names(player, type, floor);
        assert_true(replication_mark(play->rep, player->view, floor, RELEVANCE_NEVER));
        playtest_run(play, 3);
        assert_avatar_state_names(player, type, 0);
        playtest_destroy(play);
    }
}

TEST(marks_have_a_limit_that_dead_entities_do_not_count_towards) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    playtest_player *player = playtest_join(play);
    far_id id = 0;
    for (int i = 0; i < REPLICATION_MARKS_MAX; i++) {
        id = playtest_spawn(play, playtest_ghost(i, 0, 0));
        assert_true(replication_mark(play->rep, player->view, id, RELEVANCE_NEVER));
    }
    assert_false(replication_mark(play->rep, player->view, player->avatar, RELEVANCE_ALWAYS));
    playtest_remove(play, id);
    assert_true(replication_mark(play->rep, player->view, player->avatar, RELEVANCE_ALWAYS));
    playtest_destroy(play);
}

TEST(a_full_view_keeps_the_nearest) {
    replication_settings settings = replication_settings_default();
    settings.max_entities_in_view = 11;
    playtest *play = playtest_create(playtest_world_settings(), &settings);
    far_id row[30];
    for (int i = 0; i < 30; i++) {
        row[i] = spawn_static(play, shape_sphere(0.1f), 1 + i, 16, 16);
    }
    playtest_player *player = playtest_join(play);
    for (int end = 0; end < 2; end++) {
        playtest_teleport(play, player->avatar, end ? 31.5 : 0.5, 16, 16);
        playtest_run(play, 60);
        for (int i = 0; i < 30; i++) {
            assert_int_equal(sees(player, row[i]), end ? i >= 20 : i < 10);
        }
    }
    playtest_destroy(play);
}

TEST(the_few_movers_near_a_client_are_followed_among_many_far_ones) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    for (int i = 0; i < 2000; i++) {
        entity_def def = playtest_ghost(i < 200 ? 3.0 * i - 400 : 1e4 + i, i % 50, 0);
        def.state.velocity = vec3(100, 0, 1);
        (void)playtest_spawn(play, def);
    }
    playtest_player *player = playtest_join(play);
    for (int second = 0; second < 7; second++) {
        playtest_run(play, 60);
        assert_true(playtest_player_matches(player));
    }
    assert_int_equal(snapshot_store_count(player->store), 1);
    assert_true(player->left.count > 180);
    playtest_destroy(play);
}

TEST(the_largest_view_uses_every_handle_within_its_memory) {
    replication_settings settings = replication_settings_default();
    settings.max_entities_in_view = SNAPSHOT_ENTITIES_MAX;
    settings.client_bytes_per_second = 100000000;
    playtest *play = playtest_create(playtest_world_settings(), &settings);
    play->unchecked = true;
    far_id near = spawn_static(play, shape_sphere(0.1f), 16, 17, 16);
    for (int i = 0; i < SNAPSHOT_ENTITIES_MAX + 10; i++) {
        int row = i / 256;
        (void)spawn_static(play, shape_sphere(0.1f), i % 256 - 112, 0, row - 112);
    }
    playtest_player *player = playtest_join(play);
    playtest_run(play, 150);
    assert_int_equal(snapshot_store_count(player->store), SNAPSHOT_ENTITIES_MAX);
    playtest_remove(play, near);
    far_id newcomer = playtest_spawn(play, playtest_ghost(16, 18, 16));
    playtest_run(play, 70);
    assert_true(sees(player, newcomer));
    assert_true(replication_client_stats(player->view).memory_bytes < 7 << 20);
    playtest_destroy(play);
}

TEST(a_client_without_a_session_sees_nothing) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    (void)playtest_spawn(play, playtest_ghost(5, 5, 5));
    playtest_player *player = playtest_join(play);
    playtest_run(play, 3);
    assert_int_equal(snapshot_store_count(player->store), 2);
    (void)playtest_apply(play, (command){.type = COMMAND_LEAVE, .client_id = player->client_id});
    playtest_run(play, 3);
    assert_int_equal(snapshot_store_count(player->store), 0);
    playtest_destroy(play);
}

TEST(clients_are_spread_over_the_ticks_of_a_period) {
    const uint32_t rates[] = {20, 25, 7, 60, 500};
    const size_t most_due[] = {4, 6, 3, 12, 12};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        replication_settings settings = replication_settings_default();
        settings.snapshot_rate = rates[i];
        playtest *play = playtest_create(playtest_world_settings(), &settings);
        for (uint64_t id = 1; id <= 12; id++) {
            (void)replication_add_client(play->rep, id, NULL);
        }
        size_t turns = 0;
        for (int tick = 0; tick < 60; tick++) {
            size_t due;
            (void)replication_prepare(play->rep, NULL, &due);
            assert_true(due <= most_due[i]);
            turns += due;
        }
        assert_int_equal(turns, 12 * (rates[i] < 60 ? rates[i] : 60));
        playtest_destroy(play);
    }
}

TEST(newcomers_take_turns_and_do_not_hold_up_one_who_is_playing) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    play->unchecked = true;
    for (int i = 0; i < 10000; i++) {
        int row = i / 100;
        (void)playtest_spawn(play, playtest_ghost(i % 100, 0, row));
    }
    const playtest_player *first = playtest_join(play);
    playtest_run(play, 30);
    uint64_t snapshots = replication_client_stats(first->view).snapshots;
    for (int i = 0; i < 5; i++) {
        (void)playtest_join(play);
    }
    for (int turn = 0; turn < 2; turn++) {
        playtest_run(play, turn ? 27 : 3);
        size_t served = 0;
        for (size_t i = 1; i <= 5; i++) {
            served += replication_client_stats(play->players[i].view).in_view > 10000;
        }
        assert_int_equal(served, turn ? 5 : 3);
    }
    assert_int_equal(replication_client_stats(first->view).snapshots - snapshots, 10);
    playtest_destroy(play);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entity_swinging_over_the_edge_enters_once),
        cmocka_unit_test(a_viewer_swinging_over_a_border_gains_an_entity_once),
        cmocka_unit_test(a_body_is_in_view_when_its_bounds_are),
        cmocka_unit_test(a_kind_with_a_range_is_seen_from_afar),
        cmocka_unit_test(a_list_of_offsets_shows_only_its_chunks),
        cmocka_unit_test(marks_show_and_hide_an_entity_for_one_client),
        cmocka_unit_test(an_entity_is_out_of_sight_from_the_moment_that_it_is_marked),
        cmocka_unit_test(a_avatar_state_does_not_name_a_hidden_platform_under_the_avatar),
        cmocka_unit_test(marks_have_a_limit_that_dead_entities_do_not_count_towards),
        cmocka_unit_test(a_full_view_keeps_the_nearest),
        cmocka_unit_test(the_few_movers_near_a_client_are_followed_among_many_far_ones),
        cmocka_unit_test(the_largest_view_uses_every_handle_within_its_memory),
        cmocka_unit_test(a_client_without_a_session_sees_nothing),
        cmocka_unit_test(newcomers_take_turns_and_do_not_hold_up_one_who_is_playing),
        cmocka_unit_test(clients_are_spread_over_the_ticks_of_a_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
