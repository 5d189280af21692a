// A client is sent what it may see, and nothing else.
#include "tests/support/snapshot_rig.h"
#include "tests/support/test.h"

// The default window around chunk 0 ends here along X.
#define EDGE 160.0

static bool sees(const rig_player *player, far_id id) {
    return snapshot_store_find(player->store, id) != NULL;
}

static far_id spawn_static(snapshot_rig *rig, shape form, double x, double y, double z) {
    entity_def def = rig_ghost(x, y, z);
    def.body.form = form;
    def.body.motion = MOTION_STATIC;
    return rig_spawn(rig, def);
}

// Moves it 1 m along X and back, 100 times.
static void swing(snapshot_rig *rig, far_id id) {
    for (int i = 0; i < 200; i++) {
        rig_set_velocity(rig, id, vec3(i % 2 ? -10 : 10, 0, 0));
        rig_run(rig, 6);
    }
}

TEST(an_entity_swinging_over_the_edge_enters_once) {
    snapshot_rig *rig = rig_create(rig_world_settings(), NULL);
    far_id swinger = rig_spawn(rig, rig_ghost(-128.5 - 0.6, 16, 16));
    rig_player *player = rig_join(rig);
    rig_run(rig, 6);
    assert_false(sees(player, swinger));
    swing(rig, swinger);
    assert_true(sees(player, swinger));
    assert_int_equal(player->entered.count, 2);
    assert_int_equal(player->left.count, 0);
    rig_set_velocity(rig, swinger, vec3(-33, 0, 0));
    rig_run(rig, 66);
    assert_int_equal(player->left.count, 1);
    assert_int_equal(player->destroyed.count, 0);
    rig_destroy(rig);
}

TEST(a_viewer_swinging_over_a_border_gains_an_entity_once) {
    snapshot_rig *rig = rig_create(rig_world_settings(), NULL);
    far_id ahead = spawn_static(rig, shape_sphere(0.5f), EDGE + 31, 16, 16);
    far_id behind = spawn_static(rig, shape_sphere(0.5f), -127, 16, 16);
    rig_player *player = rig_join(rig);
    rig_teleport(rig, player->avatar, 31.4, 16, 16);
    rig_run(rig, 6);
    assert_false(sees(player, ahead));
    swing(rig, player->avatar);
    assert_true(sees(player, ahead) && sees(player, behind));
    assert_int_equal(player->entered.count, 3);
    assert_int_equal(player->left.count, 0);
    rig_destroy(rig);
}

TEST(a_body_is_in_view_when_its_bounds_are) {
    snapshot_rig *rig = rig_create(rig_world_settings(), NULL);
    far_id floor = spawn_static(rig, shape_box(vec3(2000, 1, 2000)), 1000.0001, -1, 0);
    far_id ceiling = spawn_static(rig, shape_box(vec3(2000, 1, 2000)), 0, 200, 0);
    far_id reaching = spawn_static(rig, shape_box(vec3(10, 1, 1)), EDGE + 9.9, 0, 0);
    far_id short_of_it = spawn_static(rig, shape_box(vec3(1, 1, 10)), EDGE + 1.1, 0, 0);
    rig_player *player = rig_join(rig);
    rig_run(rig, 3);
    assert_true(sees(player, floor) && sees(player, reaching));
    assert_false(sees(player, ceiling) || sees(player, short_of_it));
    const snapshot_entity *seen = snapshot_store_find(player->store, floor);
    assert_true(seen->at_rest);
    assert_near(seen->def->body.form.half_extents.x, 2000, 0);
    assert_near(seen->state.position.local[0], rig_ghost(1000.0001, 0, 0).state.position.local[0], 0);
    rig_teleport(rig, player->avatar, 3100, 0, 0);
    rig_run(rig, 3);
    assert_true(sees(player, floor));
    rig_teleport(rig, player->avatar, 3200, 0, 0);
    rig_run(rig, 3);
    assert_false(sees(player, floor));
    rig_destroy(rig);
}

TEST(a_kind_with_a_range_is_seen_from_afar) {
    replication_settings settings = replication_settings_default();
    settings.kinds[settings.kind_count++] = (kind_replication){"car", 2000, 1};
    snapshot_rig *rig = rig_create(rig_world_settings(), &settings);
    entity_def def = rig_ghost(2200, 0, 0);
    def.state.velocity = vec3(-100, 0, 0);
    far_id prop = rig_spawn(rig, def);
    strncpy(def.kind, "car", sizeof def.kind);
    far_id car = rig_spawn(rig, def);
    def.state = rig_ghost(0, 0, -1990).state;
    far_id parked = rig_spawn(rig, def);
    rig_player *player = rig_join(rig);
    rig_run(rig, 60);
    assert_true(sees(player, parked));
    assert_false(sees(player, car));
    rig_run(rig, 60);
    assert_true(sees(player, car));
    assert_false(sees(player, prop));
    rig_remove(rig, parked);
    rig_teleport(rig, player->avatar, -300, 0, 0);
    rig_run(rig, 3);
    assert_int_equal(player->destroyed.count, 1);
    assert_int_equal(snapshot_store_count(player->store), 1);
    rig_destroy(rig);
}

TEST(a_list_of_offsets_shows_only_its_chunks) {
    for (int columns = 0; columns < 2; columns++) {
        int32_t offsets[][3] = {{0, 0, 0}, {3, 0, 0}, {-1, 0, 2}};
        world_settings physics = rig_world_settings();
        physics.window =
            window_def_copy(&(window_def){.columns = columns, .offsets = offsets, .offset_count = 3});
        snapshot_rig *rig = rig_create(physics, NULL);
        rig_player *player = rig_join(rig);
        for (int i = 0; i < 2 * 9 * 9; i++) {
            int x = i % 9 - 4;
            int z = i / 9 % 9 - 4;
            bool high = i >= 9 * 9;
            far_id id = spawn_static(rig, shape_sphere(1), 32 * x + 16, high ? 1e9 : 16, 32 * z + 16);
            rig_run(rig, 3);
            bool listed = ((x == 0 || x == 3) && z == 0) || (x == -1 && z == 2);
            assert_int_equal(sees(player, id), listed && (columns || !high));
        }
        rig_destroy(rig);
    }
}

TEST(marks_show_and_hide_an_entity_for_one_client) {
    snapshot_rig *rig = rig_create(rig_world_settings(), NULL);
    far_id secret = rig_spawn(rig, rig_ghost(5, 5, 5));
    far_id beacon = rig_spawn(rig, rig_ghost(1e15, 0, -1e12));
    rig_player *marked = rig_join(rig);
    rig_player *other = rig_join(rig);
    assert_true(replication_mark(rig->rep, marked->view, secret, RELEVANCE_NEVER));
    assert_true(replication_mark(rig->rep, marked->view, beacon, RELEVANCE_ALWAYS));
    assert_true(replication_mark(rig->rep, marked->view, marked->avatar, RELEVANCE_NEVER));
    rig_run(rig, 180);
    assert_true(sees(marked, beacon) && sees(marked, marked->avatar) && sees(other, secret));
    assert_false(sees(other, beacon));
    assert_int_equal(marked->entered.count, 3);

    rig_set_velocity(rig, beacon, vec3(50, 0, 0));
    rig_set_velocity(rig, secret, vec3(50, 0, 0));
    rig_run(rig, 60);
    assert_near(snapshot_store_find(marked->store, beacon)->state.velocity.x, 50, 0);
    assert_false(sees(marked, secret));

    assert_true(replication_mark(rig->rep, marked->view, secret, RELEVANCE_BY_POSITION));
    assert_true(replication_mark(rig->rep, other->view, secret, RELEVANCE_NEVER));
    rig_remove(rig, beacon);
    assert_false(replication_mark(rig->rep, marked->view, beacon, RELEVANCE_ALWAYS));
    rig_run(rig, 3);
    assert_true(sees(marked, secret));
    assert_false(sees(other, secret));
    assert_int_equal(marked->destroyed.count, 1);
    rig_destroy(rig);
}

TEST(marks_have_a_limit_that_dead_entities_do_not_count_towards) {
    snapshot_rig *rig = rig_create(rig_world_settings(), NULL);
    rig_player *player = rig_join(rig);
    far_id id = 0;
    for (int i = 0; i < REPLICATION_MARKS_MAX; i++) {
        id = rig_spawn(rig, rig_ghost(i, 0, 0));
        assert_true(replication_mark(rig->rep, player->view, id, RELEVANCE_NEVER));
    }
    assert_false(replication_mark(rig->rep, player->view, player->avatar, RELEVANCE_ALWAYS));
    rig_remove(rig, id);
    assert_true(replication_mark(rig->rep, player->view, player->avatar, RELEVANCE_ALWAYS));
    rig_destroy(rig);
}

TEST(a_full_view_keeps_the_nearest) {
    replication_settings settings = replication_settings_default();
    settings.max_entities_in_view = 11;
    snapshot_rig *rig = rig_create(rig_world_settings(), &settings);
    far_id row[30];
    for (int i = 0; i < 30; i++) {
        row[i] = spawn_static(rig, shape_sphere(0.1f), 1 + i, 16, 16);
    }
    rig_player *player = rig_join(rig);
    for (int end = 0; end < 2; end++) {
        rig_teleport(rig, player->avatar, end ? 31.5 : 0.5, 16, 16);
        rig_run(rig, 60);
        for (int i = 0; i < 30; i++) {
            assert_int_equal(sees(player, row[i]), end ? i >= 20 : i < 10);
        }
    }
    rig_destroy(rig);
}

TEST(a_client_without_a_session_sees_nothing) {
    snapshot_rig *rig = rig_create(rig_world_settings(), NULL);
    (void)rig_spawn(rig, rig_ghost(5, 5, 5));
    rig_player *player = rig_join(rig);
    rig_run(rig, 3);
    assert_int_equal(snapshot_store_count(player->store), 2);
    (void)rig_apply(rig, (command){.type = COMMAND_LEAVE, .client_id = player->client_id});
    rig_run(rig, 3);
    assert_int_equal(snapshot_store_count(player->store), 0);
    rig_destroy(rig);
}

TEST(clients_are_spread_over_the_ticks_of_a_period) {
    const uint32_t rates[] = {20, 25, 7, 60, 500};
    const size_t most_due[] = {4, 6, 3, 12, 12};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        replication_settings settings = replication_settings_default();
        settings.snapshot_rate = rates[i];
        snapshot_rig *rig = rig_create(rig_world_settings(), &settings);
        for (uint64_t id = 1; id <= 12; id++) {
            (void)replication_add_client(rig->rep, id, NULL);
        }
        size_t turns = 0;
        for (int tick = 0; tick < 60; tick++) {
            size_t due;
            (void)replication_prepare(rig->rep, &due);
            assert_true(due <= most_due[i]);
            turns += due;
        }
        assert_int_equal(turns, 12 * (rates[i] < 60 ? rates[i] : 60));
        rig_destroy(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entity_swinging_over_the_edge_enters_once),
        cmocka_unit_test(a_viewer_swinging_over_a_border_gains_an_entity_once),
        cmocka_unit_test(a_body_is_in_view_when_its_bounds_are),
        cmocka_unit_test(a_kind_with_a_range_is_seen_from_afar),
        cmocka_unit_test(a_list_of_offsets_shows_only_its_chunks),
        cmocka_unit_test(marks_show_and_hide_an_entity_for_one_client),
        cmocka_unit_test(marks_have_a_limit_that_dead_entities_do_not_count_towards),
        cmocka_unit_test(a_full_view_keeps_the_nearest),
        cmocka_unit_test(a_client_without_a_session_sees_nothing),
        cmocka_unit_test(clients_are_spread_over_the_ticks_of_a_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
