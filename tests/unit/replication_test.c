// Clients end up with the server's state, whatever their links do.
#include "tests/support/playtest.h"
#include "tests/support/scene_world.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

enum {
    SECOND = 60
};

static entity_def drifter(double x, double y, double z, far_vec3 velocity) {
    entity_def def = playtest_ghost(x, y, z);
    def.state.velocity = velocity;
    return def;
}

static entity_def random_entity(rng *random) {
    far_vec3 at = random_vector(random, 110);
    entity_def def = playtest_ghost((double)at.x, (double)at.y, (double)at.z);
    // More kinds of body than a client has slots for, and a few too large to be found by their chunk.
    uint32_t size = rng_below(random, 150);
    def.body.form = shape_sphere(size < 5 ? 40 + (float)size : 0.03f * (float)size);
    def.state.rotation = quat_normalize((far_quat){at.y, at.z, at.x, rng_symmetric(random, 100)});
    def.body.motion = rng_below(random, 5) ? MOTION_DYNAMIC : MOTION_STATIC;
    if (def.body.motion == MOTION_DYNAMIC && rng_below(random, 3)) {
        def.state.velocity = random_vector(random, 25);
        def.state.angular_velocity = random_vector(random, 15);
        def.body.linear_damping = (float)rng_below(random, 2);
    }
    return def;
}

static void meddle(playtest *play, far_id *id) {
    far_vec3 v = random_vector(&play->random, 60);
    entity_def to = entity_def_default();
    bool is_static = world_entity_body(play->sim, *id)->motion == MOTION_STATIC;
    switch (rng_below(&play->random, is_static ? 3 : 5)) {
    case 0:
        playtest_remove(play, *id);
        *id = playtest_spawn(play, random_entity(&play->random));
        break;
    case 1:
        playtest_teleport(play, *id, (double)v.x, (double)v.y, (double)v.z);
        break;
    case 2:
        to.body.form = shape_sphere(0.1f + float_abs(v.x));
        playtest_change(play, *id, CHANGE_SHAPE, to);
        break;
    case 3:
        playtest_change(play, *id, CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY, to);
        break;
    default:
        playtest_set_velocity(play, *id, v);
    }
}

static playtest_link random_link(rng *random) {
    playtest_link link = {.delay_ticks = rng_below(random, 31)};
    link.jitter_ticks = rng_below(random, 8);
    link.loss_percent = rng_below(random, 31);
    link.duplicate_percent = rng_below(random, 51);
    link.down_is_cut = rng_below(random, 6) == 0;
    link.up_is_cut = rng_below(random, 6) == 0;
    return link;
}

static void run_storm(uint64_t seed, workers *pool) {
    world_settings physics = playtest_world_settings();
    physics.window = (window_def){.columns = seed % 3 == 0, .radius = {1, seed % 3 != 0, 1}};
    physics.gravity = vec3(0, seed % 4 == 1 ? -9.81f : 0, 0);
    replication_settings settings = replication_settings_default();
    settings.client_bytes_per_second = 400000;
    settings.snapshot_rate = (uint32_t[]){20, 60, 25, 10, 30}[seed % 5];
    settings.position_bits = (uint32_t[]){11, 19, 4}[seed / 2 % 3];
    settings.rotation_bits = (uint32_t[]){10, 15, 6}[seed / 2 % 3];
    playtest *play = playtest_create(physics, &settings);
    play->random.state = seed;
    play->pool = pool;
    far_id ids[300];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = playtest_spawn(play, random_entity(&play->random));
    }
    for (int i = 0; i < 5; i++) {
        (void)playtest_join(play);
    }
    for (int tick = 0; tick < 5 * SECOND; tick++) {
        meddle(play, &ids[rng_below(&play->random, COUNT_OF(ids))]);
        playtest_player *player = &play->players[rng_below(&play->random, 5)];
        if (tick % 10 == 0) {
            player->link = random_link(&play->random);
            playtest_set_velocity(play, player->avatar, random_vector(&play->random, 30));
        } else if (tick % 47 == 0) {
            playtest_teleport(play, player->avatar, (double)rng_symmetric(&play->random, 90), 0, 0);
        }
        play->paused = tick >= 100 && tick < 120;
        playtest_run(play, 1);
    }
    for (size_t i = 0; i < play->player_count; i++) {
        play->players[i].link = (playtest_link){.delay_ticks = 3};
    }
    playtest_run(play, SECOND);
    for (size_t i = 0; i < play->player_count; i++) {
        assert_true(play->players[i].moves > 100);
        assert_true(playtest_player_matches(&play->players[i]));
    }
    playtest_destroy(play);
}

TEST(clients_match_within_a_second_of_any_faults_and_nothing_leaks) {
    workers *pool = workers_create(3);
    uint64_t bytes_before = memory_usage_now().live_bytes;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        run_storm(seed, seed % 2 ? pool : NULL);
    }
    assert_int_equal(memory_usage_now().live_bytes, bytes_before);
    workers_destroy(pool);
}

static playtest *small_pile(const int64_t origin[3]) {
    bench_scene pile = *scene_named("pile");
    pile.size[0] = 60;
    pile.size[1] = 4;
    world_settings physics = scene_settings(&pile, origin);
    physics.player.body.mask = 0;
    physics.player.body.gravity_scale = 0;
    world *sim = world_create(&physics, NULL);
    world_settings_free(&physics);
    scene_body_array bodies = scene_build(&pile);
    far_id ids[80];
    scene_spawn(sim, &bodies, ids);
    ARRAY_FREE(bodies);
    return playtest_around(sim, NULL);
}

TEST(a_pile_decodes_truly_at_any_distance_and_links_never_affect_it) {
    const int64_t origins[][3] = {{0}, {METRE_LIMIT - 100, -METRE_LIMIT + 100, 1000000000000000}};
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        uint64_t hashes[2];
        for (uint32_t faulty = 0; faulty < 2; faulty++) {
            playtest *play = small_pile(origins[i]);
            playtest_player *player = playtest_join(play);
            player->link = (playtest_link){3, 4 * faulty, 30 * faulty, 50 * faulty};
            playtest_run(play, 2 * SECOND);
            assert_int_equal(snapshot_store_count(player->store), 66);
            assert_true(player->moves > 300);
            hashes[faulty] = world_hash(play->sim);
            playtest_destroy(play);
        }
        assert_int_equal(hashes[0], hashes[1]);
    }
}

TEST(an_entity_that_wakes_after_a_long_sleep_is_updated) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id sleeper = playtest_spawn(play, playtest_ghost(5, 5, 5));
    playtest_player *player = playtest_join(play);
    const uint32_t naps[] = {40000, 70000};
    for (size_t i = 0; i < COUNT_OF(naps); i++) {
        playtest_run(play, 3 * SECOND);
        uint64_t records = replication_client_stats(player->view).records;
        playtest_run(play, naps[i]);
        assert_int_equal(replication_client_stats(player->view).records, records);
        float x = snapshot_store_find(player->store, sleeper)->state.position.local[0];
        playtest_set_velocity(play, sleeper, vec3(3, 0, 0));
        playtest_run(play, 3);
        assert_true(player->last_change.held_until_tick + 6 >= world_tick(play->sim));
        playtest_run(play, SECOND);
        assert_near(snapshot_store_find(player->store, sleeper)->state.position.local[0], x + 3.1f, 0.11);
        assert_near(snapshot_store_find(player->store, sleeper)->state.velocity.x, 3, 0);
        playtest_set_velocity(play, sleeper, vec3(0, 0, 0));
    }
    playtest_destroy(play);
}

TEST(rest_and_removal_outlast_thirty_losses_and_an_old_packet) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id resting = playtest_spawn(play, drifter(5.123, 5, 5, vec3(0.77f, 0, 0)));
    far_id doomed = playtest_spawn(play, drifter(9, 5, 5, vec3(1, 0, 0)));
    playtest_player *player = playtest_join(play);
    playtest_run(play, SECOND);
    player->hold = true;
    playtest_run(play, 6);
    playtest_set_velocity(play, resting, vec3(0, 0, 0));
    playtest_remove(play, doomed);
    for (int tick = 0; tick < 10 * SECOND && player->held.count < 30; tick++) {
        playtest_run(play, 1);
    }
    assert_int_equal(player->held.count, 30);
    playtest_packet old = player->held.items[0];
    player->held.count = 0;
    player->hold = false;
    playtest_run(play, SECOND);
    assert_int_equal(playtest_deliver(player, &old), SNAPSHOT_STALE);
    assert_true(playtest_player_matches(player));
    assert_true(snapshot_store_find(player->store, resting)->at_rest);
    assert_null(snapshot_store_find(player->store, doomed));
    assert_int_equal(player->destroyed.count, 1);
    assert_int_equal(player->left.count, 0);
    assert_int_equal(player->entered.count, 3);
    playtest_destroy(play);
}

// The playtest checks each state against the entity that its id named at the time.
TEST(an_old_id_never_names_the_entity_that_took_its_slot) {
    replication_settings settings = replication_settings_default();
    settings.snapshot_rate = SECOND;
    playtest *play = playtest_create(playtest_world_settings(), &settings);
    playtest_player *player = playtest_join(play);
    player->link = (playtest_link){.delay_ticks = 1, .jitter_ticks = 3, .duplicate_percent = 20};
    far_id first = playtest_spawn(play, playtest_ghost(0, 0, 0));
    far_id id = first;
    uint32_t slot = world_entity_slot(play->sim, first);
    for (uint32_t i = 0; i < 70000; i++) {
        playtest_remove(play, id);
        id = playtest_spawn(play, playtest_ghost(i % 97, i % 13, 0));
        playtest_run(play, 1);
    }
    playtest_run(play, SECOND);
    assert_int_equal(world_entity_slot(play->sim, id), slot);
    assert_true(player->entered.count > 20000);
    for (size_t i = 2; i < player->entered.count; i++) {
        assert_true(player->entered.items[i] > player->entered.items[i - 1]);
    }
    assert_int_equal(player->destroyed.count, player->entered.count - 2);
    assert_non_null(snapshot_store_find(player->store, id));
    assert_true(replication_client_stats(player->view).memory_bytes < 20000);
    playtest_destroy(play);
}

TEST(two_updates_from_one_baseline_give_the_later_state_in_either_order) {
    for (size_t first = 0; first < 2; first++) {
        playtest *play = playtest_create(playtest_world_settings(), NULL);
        far_id mover = playtest_spawn(play, drifter(5, 5, 5, vec3(1, 2, 3)));
        playtest_player *player = playtest_join(play);
        playtest_run(play, SECOND);
        player->hold = true;
        playtest_run(play, 12);
        const playtest_packet *both[] = {&player->held.items[1], &player->held.items[3]};
        assert_int_equal(playtest_deliver(player, both[first]), SNAPSHOT_ACCEPTED);
        assert_int_equal(playtest_deliver(player, both[!first]), first ? SNAPSHOT_STALE : SNAPSHOT_ACCEPTED);
        assert_int_equal(snapshot_store_find(player->store, mover)->tick, both[1]->sent_at);
        assert_true(playtest_player_matches(player));
        playtest_destroy(play);
    }
}

TEST(a_whole_state_follows_when_a_baseline_expires) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    (void)playtest_spawn(play, drifter(5, 5, 5, vec3(1, 2, 3)));
    playtest_player *player = playtest_join(play);
    playtest_run(play, 2 * SECOND);
    player->hold = true;
    playtest_run(play, 90);
    const playtest_packet *whole = &player->held.items[player->held.count - 1];
    const playtest_packet *oldest_delta = whole;
    while (oldest_delta->sent_at - player->held.items[0].sent_at >= 24 * 3 - 3) {
        oldest_delta--;
    }
    assert_true(whole->bytes > oldest_delta->bytes + 6);
    assert_int_equal(playtest_deliver(player, oldest_delta), SNAPSHOT_ACCEPTED);
    assert_int_equal(playtest_deliver(player, whole), SNAPSHOT_ACCEPTED);
    assert_true(playtest_player_matches(player));
    playtest_destroy(play);
}

TEST(a_client_that_reads_slowly_is_sent_less_and_stays_recent) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    (void)playtest_spawn(play, drifter(5, 5, 5, vec3(1, 2, 3)));
    playtest_player *player = playtest_join(play);
    playtest_run(play, SECOND);
    player->hold = true;
    size_t read = 0;
    for (; read < 100; read++) {
        playtest_run(play, 6); // two snapshot periods
        const playtest_packet *oldest = &player->held.items[read];
        assert_true(read < player->held.count && play->now - oldest->sent_at <= SECOND);
        assert_int_equal(playtest_deliver(player, oldest), SNAPSHOT_ACCEPTED);
        replication_packet_acknowledged(player->view, oldest->receipt);
    }
    for (; read < player->held.count; read++) {
        assert_int_equal(playtest_deliver(player, &player->held.items[read]), SNAPSHOT_ACCEPTED);
        replication_packet_acknowledged(player->view, player->held.items[read].receipt);
    }
    player->hold = false;
    uint64_t snapshots = replication_client_stats(player->view).snapshots;
    playtest_run(play, SECOND);
    assert_int_equal(replication_client_stats(player->view).snapshots - snapshots, 20);
    playtest_destroy(play);
}

TEST(a_body_that_keeps_changing_speed_still_shows_a_fine_velocity) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    entity_def def = drifter(5, 5, 5, vec3(20, 0, -3));
    def.state.angular_velocity = vec3(0, 1.3f, 0);
    def.body.linear_damping = def.body.angular_damping = 0.1f;
    far_id mover = playtest_spawn(play, def);
    playtest_player *player = playtest_join(play);
    playtest_run(play, 10);
    for (int snapshot = 0; snapshot < 40; snapshot++) {
        playtest_run(play, 3);
        entity_status real;
        assert_true(world_entity_status(play->sim, mover, &real));
        const body_state *seen = &snapshot_store_find(player->store, mover)->state;
        assert_near(vec3_length(vec3_sub(seen->velocity, real.state.velocity)), 0, 0.07);
        assert_near(vec3_length(vec3_sub(seen->angular_velocity, real.state.angular_velocity)), 0, 0.12);
    }
    playtest_destroy(play);
}

TEST(teleports_and_new_bodies_are_marked_once_also_while_paused) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    far_id mover = playtest_spawn(play, drifter(5, 5, 5, vec3(1, 0, 0)));
    playtest_player *player = playtest_join(play);
    player->link.delay_ticks = 6;
    playtest_run(play, SECOND);
    play->paused = true;
    playtest_teleport(play, mover, 6.25, 5, 5);
    entity_def to = entity_def_default();
    memcpy(to.kind, "crate", sizeof "crate");
    to.body.form = shape_box(vec3(1, 2, 3));
    playtest_change(play, mover, CHANGE_KIND | CHANGE_SHAPE, to);
    playtest_run(play, SECOND);
    const snapshot_entity *seen = snapshot_store_find(player->store, mover);
    assert_near(seen->state.position.local[0], 6.25, 0);
    assert_string_equal(seen->def->kind, "crate");
    assert_near(seen->def->body.form.half_extents.z, 3, 0);
    assert_int_equal(player->teleports, 1);
    assert_int_equal(player->redefinitions, 1);
    assert_int_equal(player->entered.count, 2);
    playtest_destroy(play);
}

TEST(the_avatar_arrives_exactly) {
    playtest *play = playtest_create(playtest_world_settings(), NULL);
    playtest_player *player = playtest_join(play);
    playtest_set_velocity(play, player->avatar, vec3(0.123456f, 0, 0));
    playtest_run(play, 10);
    const snapshot_own *own = snapshot_store_own(player->store);
    assert_int_equal(own->id, player->avatar);
    assert_near(own->state.velocity.x, 0.123456f, 0);
    playtest_remove(play, player->avatar);
    playtest_run(play, 3);
    assert_null(snapshot_store_own(player->store));
    playtest_destroy(play);
}

static playtest *crowd(uint32_t bytes_per_second, int count, float speed) {
    replication_settings settings = replication_settings_default();
    settings.client_bytes_per_second = bytes_per_second;
    playtest *play = playtest_create(playtest_world_settings(), &settings);
    for (int i = 0; i < count; i++) {
        far_vec3 at = random_vector(&play->random, 120);
        entity_def def =
            drifter(16 + (double)at.x, 16, 16 + (double)at.z, random_vector(&play->random, speed));
        def.body.motion = speed > 0 ? MOTION_DYNAMIC : MOTION_STATIC;
        (void)playtest_spawn(play, def);
    }
    return play;
}

static double distance_from_avatar(const playtest_player *player, far_id id) {
    return position_distance(&snapshot_store_own(player->store)->state.position,
                             &snapshot_store_find(player->store, id)->state.position);
}

TEST(a_joining_client_gets_five_thousand_entities_nearest_first) {
    playtest *play = crowd(64000, 5000, 0);
    playtest_player *player = playtest_join(play);
    player->link.delay_ticks = 3;
    double farthest = 0;
    for (size_t known = 0; known < 5001 && play->now < 3 * SECOND;) {
        playtest_run(play, 3);
        double nearest_allowed = farthest * 0.98;
        for (; known < player->entered.count; known++) {
            double distance = distance_from_avatar(player, player->entered.items[known]);
            assert_true(distance >= nearest_allowed);
            farthest = distance > farthest ? distance : farthest;
        }
    }
    assert_int_equal(snapshot_store_count(player->store), 5001);
    assert_true(replication_client_stats(player->view).snapshots > 10);
    playtest_destroy(play);
}

static uint64_t bytes_on_wire(const playtest_player *player) {
    replication_stats stats = replication_client_stats(player->view);
    return stats.bytes + stats.packets * REPLICATION_PACKET_OVERHEAD_BYTES;
}

TEST(a_tight_budget_is_kept_and_favours_the_near_without_starving_the_far) {
    const uint32_t budgets[] = {1000, 6000};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        playtest *play = crowd(budgets[i], (int)budgets[i] / 15, 0.5f);
        far_id near = playtest_spawn(play, drifter(17, 16, 16, vec3(0.1f, 0, 0)));
        playtest_player *player = playtest_join(play);
        playtest_run(play, 20 * SECOND);
        assert_in_range(bytes_on_wire(player), budgets[i] * 17, budgets[i] * 20 + 500);
        assert_int_equal(snapshot_store_count(player->store), budgets[i] / 15 + 2);
        uint64_t now = snapshot_store_progress(player->store)->tick;
        assert_true(snapshot_store_find(player->store, near)->tick + SECOND > now);
        for (size_t index = 0; index < snapshot_store_count(player->store); index++) {
            const snapshot_entity *entity = snapshot_store_at(player->store, index);
            assert_true(entity->at_rest || entity->tick + 8 * SECOND > now);
        }
        playtest_destroy(play);
    }
}

TEST(an_unsent_entity_is_not_taken_for_an_unchanged_one) {
    playtest *play = crowd(64000, 4000, 0.5f);
    play->packet_count = 1;
    playtest_player *player = playtest_join(play);
    playtest_run(play, SECOND);
    size_t unsent = 0;
    for (size_t i = 0; i < snapshot_store_count(player->store); i++) {
        const snapshot_entity *entity = snapshot_store_at(player->store, i);
        assert_int_equal(snapshot_store_known_tick(player->store, entity), entity->tick);
        unsent += entity->tick < snapshot_store_progress(player->store)->tick;
    }
    assert_true(unsent > 100);
    assert_int_equal(replication_client_stats(player->view).packets, 20);
    playtest_destroy(play);
}

TEST(the_rate_backs_off_under_loss_and_recovers) {
    playtest *play = crowd(32000, 1500, 2);
    playtest_player *player = playtest_join(play);
    player->link = (playtest_link){.delay_ticks = 3, .loss_percent = 1};
    playtest_run(play, 2 * SECOND);
    assert_int_equal(replication_client_stats(player->view).bytes_per_second, 32000);
    player->link.loss_percent = 50;
    playtest_run(play, 3 * SECOND);
    uint64_t before = bytes_on_wire(player);
    playtest_run(play, SECOND);
    assert_in_range(bytes_on_wire(player) - before, 3000, 16000);
    player->link.loss_percent = 0;
    playtest_run(play, 3 * SECOND);
    assert_int_equal(replication_client_stats(player->view).bytes_per_second, 32000);
    playtest_destroy(play);
}

TEST(a_client_that_never_answers_costs_bounded_memory) {
    replication_settings settings = replication_settings_default();
    settings.max_entities_in_view = 50;
    playtest *play = playtest_create(playtest_world_settings(), &settings);
    playtest_player *player = playtest_join(play);
    player->link.up_is_cut = true;
    size_t settled_bytes = 0;
    for (int second = 0; second < 60; second++) {
        for (int i = 0; i < 20; i++) {
            far_id id = playtest_spawn(play, drifter(1, 1, 1, vec3(1, 0, 0)));
            playtest_run(play, 3);
            playtest_remove(play, id);
        }
        settled_bytes = second == 15 ? replication_client_stats(player->view).memory_bytes : settled_bytes;
    }
    assert_true(replication_client_stats(player->view).memory_bytes < settled_bytes + 4000);
    assert_int_equal(replication_client_stats(player->view).bytes_per_second, 8000);
    (void)playtest_spawn(play, playtest_ghost(1, 1, 1));
    player->link.up_is_cut = false;
    playtest_run(play, SECOND);
    assert_true(playtest_player_matches(player));
    playtest_destroy(play);
}

TEST(bad_settings_are_refused_by_name) {
    replication_settings settings = replication_settings_default();
    failure why;
    settings.position_bits = 20;
    assert_false(replication_settings_check(&settings, &why));
    assert_string_equal(why.field, "position_bits");
    settings.position_bits = 19;
    settings.kind_count = 2;
    settings.kinds[0] = settings.kinds[1] = (kind_replication){"car", 2000, 1};
    assert_false(replication_settings_check(&settings, &why));
    assert_string_equal(why.field, "kinds.kind");
    settings.kinds[1] = (kind_replication){"boat", __builtin_nanf(""), 1};
    assert_false(replication_settings_check(&settings, &why));
    assert_string_equal(why.field, "kinds.range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_match_within_a_second_of_any_faults_and_nothing_leaks),
        cmocka_unit_test(a_pile_decodes_truly_at_any_distance_and_links_never_affect_it),
        cmocka_unit_test(an_entity_that_wakes_after_a_long_sleep_is_updated),
        cmocka_unit_test(rest_and_removal_outlast_thirty_losses_and_an_old_packet),
        cmocka_unit_test(an_old_id_never_names_the_entity_that_took_its_slot),
        cmocka_unit_test(two_updates_from_one_baseline_give_the_later_state_in_either_order),
        cmocka_unit_test(a_whole_state_follows_when_a_baseline_expires),
        cmocka_unit_test(a_client_that_reads_slowly_is_sent_less_and_stays_recent),
        cmocka_unit_test(a_body_that_keeps_changing_speed_still_shows_a_fine_velocity),
        cmocka_unit_test(teleports_and_new_bodies_are_marked_once_also_while_paused),
        cmocka_unit_test(the_avatar_arrives_exactly),
        cmocka_unit_test(a_joining_client_gets_five_thousand_entities_nearest_first),
        cmocka_unit_test(a_tight_budget_is_kept_and_favours_the_near_without_starving_the_far),
        cmocka_unit_test(an_unsent_entity_is_not_taken_for_an_unchanged_one),
        cmocka_unit_test(the_rate_backs_off_under_loss_and_recovers),
        cmocka_unit_test(a_client_that_never_answers_costs_bounded_memory),
        cmocka_unit_test(bad_settings_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
