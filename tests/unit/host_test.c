// The host on a fake clock, disk and network: when ticks run, and what operators and players can do to them.
#include "server/host/host_schedule.h"
#include "tests/support/host_rig.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const char DRIFTER[] =
    "{\"gravity\": [0, 0, 0], \"entities\": [{\"position\": [0, 50, 0], \"velocity\": [6, 0, 0]}]}";
static const char CROWD[] =
    "{\"gravity\": [0, 0, 0], \"entities\": [{\"position\": [0, 9, 0], \"velocity\": [0.1, 0, 0],"
    " \"grid\": {\"count\": [4, 2, 4], \"spacing\": [3, 3, 3]}}]}";
static const uint64_t MOMENT_NS = 100 * NS_PER_MS;

// What became of one operation.
typedef struct {
    host_rig *rig;
    int answers;
    failure why;
    size_t culprit;
    far_id spawned;
    uint64_t tick;
} result;

static void note_applied(void *context, const host_outcome *outcome) {
    result *seen = context;
    assert_int_equal(seen->answers, 0);
    seen->spawned = outcome->commands[0].entity;
    assert_non_null(world_entity_name(seen->rig->sim, seen->spawned));
}

static void note_done(void *context, const host_outcome *outcome) {
    result *seen = context;
    seen->answers++;
    seen->why = outcome->refusal ? *outcome->refusal : (failure){0};
    seen->culprit = outcome->culprit;
    seen->tick = world_tick(seen->rig->sim);
}

#define assert_answered(seen, expected)                                                                      \
    do {                                                                                                     \
        assert_int_equal((seen).answers, 1);                                                                 \
        assert_int_equal((seen).why.code, expected);                                                         \
    } while (0)

static command spawn_command(void) {
    static entity_def def;
    def = entity_def_default();
    return (command){.type = COMMAND_SPAWN, .spawn = &def};
}

static void spawn(host_rig *rig, result *seen) {
    *seen = (result){rig};
    command cmd = spawn_command();
    host_change(rig->server, &cmd, 1, note_applied, note_done, seen);
}

static body_state state_of(const world *sim, far_id id) {
    entity_status status;
    assert_true(world_entity_status(sim, id, &status));
    return status.state;
}

static void assert_recovers_exactly(host_rig *rig) {
    world *recovered = host_rig_recover(rig);
    assert_int_equal(world_tick(recovered), world_tick(rig->sim));
    assert_int_equal(world_hash(recovered), world_hash(rig->sim));
    world_destroy(recovered);
}

TEST(deadlines_do_not_drift_in_a_century) {
    for (uint32_t rate = TICK_RATE_MIN; rate <= TICK_RATE_MAX; rate += 37) {
        const uint64_t seconds = 100ull * 365 * 24 * 3600;
        schedule plan = schedule_start(rate, 5);
        assert_near(schedule_forgive(&plan, 5 + seconds * NS_PER_SECOND),
                    ((double)seconds - 5.0 / rate) * 1e9, 1e3);
        for (int i = 0; i < 4; i++) {
            assert_true(schedule_take(&plan) < 5 + seconds * NS_PER_SECOND);
        }
        assert_int_equal(schedule_take(&plan), 5 + seconds * NS_PER_SECOND);
    }
}

TEST(a_minute_has_exactly_3600_ticks) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    host_rig_run(rig, 60 * NS_PER_SECOND - 1);
    assert_int_equal(world_tick(rig->sim), 3599);
    host_rig_run(rig, 1);
    host_status status = host_rig_status(rig);
    assert_int_equal(status.tick, 3600);
    assert_int_equal(status.counters.lost_ticks + status.counters.overruns + status.counters.late_ticks, 0);
    host_rig_destroy(rig);
}

static uint64_t run_back_to_back(host_rig *rig) {
    uint64_t before = world_tick(rig->sim);
    while (host_deadline_ns(rig->server) <= rig->network.now_ns) {
        host_advance(rig->server);
    }
    return world_tick(rig->sim) - before;
}

TEST(after_a_stall_five_ticks_of_the_usual_length_run_and_the_rest_is_reported_lost) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    far_id drifter = world_entity_in_slot(rig->sim, 1);
    far_position start = state_of(rig->sim, drifter).position;
    host_rig_run(rig, NS_PER_SECOND);
    rig->network.now_ns += 10 * NS_PER_SECOND;
    assert_int_equal(run_back_to_back(rig), 5);

    host_status status = host_rig_status(rig);
    assert_int_equal(status.counters.lost_ticks, 595);
    assert_near(status.counters.lost_seconds, 595.0 / 60, 1e-8);
    assert_near(rig->lost_seconds, 595.0 / 60, 1e-8);
    host_rig_run(rig, NS_PER_SECOND);
    assert_int_equal(world_tick(rig->sim), 125);
    far_position end = state_of(rig->sim, drifter).position;
    assert_near(position_distance(&start, &end), 6 * 125.0 / 60, 1e-3);
    host_rig_destroy(rig);
}

TEST(a_short_stall_is_caught_up_in_full) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    rig->network.now_ns += 70 * NS_PER_MS;
    assert_int_equal(run_back_to_back(rig), 4);
    assert_int_equal(host_rig_status(rig).counters.late_ticks, 3);
    assert_int_equal(host_rig_status(rig).counters.lost_ticks, 0);
    host_rig_destroy(rig);
}

TEST(ticks_that_fall_due_while_catching_up_do_not_lengthen_the_burst) {
    for (uint64_t phase_ms = 0; phase_ms < 17; phase_ms++) {
        host_rig *rig = host_rig_create(DRIFTER, false);
        rig->clock_read_ns = NS_PER_MS / 4;
        rig->network.now_ns += 10 * NS_PER_SECOND + phase_ms * NS_PER_MS;
        assert_in_range(run_back_to_back(rig), 1, 5);
        assert_int_equal(host_rig_status(rig).counters.overruns, 0);
        host_rig_destroy(rig);
    }
}

// Three clients, so that every tick has a snapshot to send.
static host_rig *rig_with_slow_sends(uint64_t send_ns, uint64_t clock_read_ns) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    for (uint64_t id = 1; id <= 3; id++) {
        (void)host_rig_connect(rig, id);
    }
    host_rig_run(rig, NS_PER_SECOND);
    rig->send_ns = send_ns;
    rig->clock_read_ns = clock_read_ns;
    return rig;
}

TEST(when_sending_is_too_slow_snapshots_give_way_and_ticks_do_not) {
    host_rig *rig = rig_with_slow_sends(20 * NS_PER_MS, 0);
    host_status before = host_rig_status(rig);
    host_rig_run(rig, 5 * NS_PER_SECOND);
    host_status after = host_rig_status(rig);
    assert_int_equal(after.counters.lost_ticks, 0);
    assert_in_range(after.tick - before.tick, 297, 303);
    assert_in_range(after.counters.snapshots_sent - before.counters.snapshots_sent, 200, 251);
    assert_int_equal(after.counters.skipped_sends + after.counters.snapshots_sent -
                         before.counters.snapshots_sent,
                     after.tick - before.tick);
    host_rig_destroy(rig);
}

enum {
    NEWS_BYTES = 400
};

static void send_news(const far_world *game) {
    static const uint8_t news[NEWS_BYTES];
    (void)game->send(game, FAR_EVERYONE, news, sizeof news);
}

TEST(a_games_messages_keep_up_while_most_ticks_send_nothing) {
    static const far_game table = {sizeof table, FAR_GAME_VERSION, "news", "1", .tick = send_news};
    host_rig *rig = host_rig_create_game("{\"game\": {\"module\": \"news.so\"}}", false, &table);
    (void)host_rig_connect(rig, 1);
    rig->send_ns = 60 * NS_PER_MS;
    host_rig_run(rig, 10 * NS_PER_SECOND);
    host_status before = host_rig_status(rig);
    host_rig_run(rig, 10 * NS_PER_SECOND);
    host_status after = host_rig_status(rig);
    assert_in_range(after.tick - before.tick, 550, 605);
    assert_true(after.counters.bytes_sent - before.counters.bytes_sent >
                (after.tick - before.tick) * NEWS_BYTES);
    // A third of the sends are its turn.
    assert_in_range(after.counters.snapshots_sent - before.counters.snapshots_sent, 45, 60);
    host_rig_destroy(rig);
}

TEST(when_the_rest_of_a_tick_is_slow_too_every_tick_sends) {
    host_rig *rig = rig_with_slow_sends(40 * NS_PER_MS, NS_PER_MS);
    host_status before = host_rig_status(rig);
    host_rig_run(rig, 5 * NS_PER_SECOND);
    host_status after = host_rig_status(rig);
    assert_true(after.counters.lost_ticks > 0);
    assert_int_equal(after.counters.snapshots_sent - before.counters.snapshots_sent,
                     after.tick - before.tick);
    assert_int_equal(after.counters.skipped_sends, 0);
    host_rig_destroy(rig);
}

TEST(slow_ticks_are_counted_and_their_phases_add_up) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    rig->clock_read_ns = 2 * NS_PER_MS;
    host_rig_run(rig, NS_PER_SECOND);
    host_status status = host_rig_status(rig);
    assert_in_range(status.tick, 1, 59);
    assert_int_equal(status.counters.overruns, status.tick);
    assert_true(status.counters.lost_ticks > 0);
    double sum_ms = 0;
    for (size_t i = 0; i < TICK_PHASE_COUNT; i++) {
        assert_true(status.phases[i].mean_ms >= 2);
        sum_ms += status.phases[i].mean_ms;
    }
    assert_near(sum_ms, status.tick_time.mean_ms, 1e-6);
    assert_true(status.step_phases[PHASE_HASH].mean_ms >= 2);
    host_rig_destroy(rig);
}

// Every look at the clock costs the same, and a tick takes as many each time.
static host_status run_ticks_at(uint32_t tick_rate, uint64_t clock_read_ns) {
    host_rig *rig = host_rig_create(scratch_text("{\"tick_rate\": %u}", tick_rate), true);
    rig->clock_read_ns = clock_read_ns;
    host_step(rig->server, 10, NULL, NULL);
    host_rig_run(rig, 2 * NS_PER_SECOND);
    host_status status = host_rig_status(rig);
    assert_int_equal(status.tick, 10);
    host_rig_destroy(rig);
    return status;
}

TEST(a_tick_is_slow_from_four_fifths_of_its_period_at_any_rate) {
    static const uint32_t rates[] = {10, 60, 100, 128, 240};
    double reads = run_ticks_at(60, 1000).tick_time.max_ms * 1000;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        assert_int_equal(run_ticks_at(rates[i], (uint64_t)(0.79e9 / rates[i] / reads)).counters.slow_ticks,
                         0);
        assert_int_equal(run_ticks_at(rates[i], (uint64_t)(0.81e9 / rates[i] / reads)).counters.slow_ticks,
                         10);
    }
}

TEST(a_paused_host_sleeps_when_alone_keeps_its_clients_and_loses_no_time) {
    host_rig *rig = host_rig_create(DRIFTER, true);
    assert_int_equal(host_deadline_ns(rig->server), HOST_NO_DEADLINE);
    rig_player *player = host_rig_connect(rig, 1);
    host_rig_run(rig, 30 * NS_PER_SECOND);
    assert_int_equal(world_tick(rig->sim), 0);
    host_resume(rig->server, NULL, NULL);
    host_rig_run(rig, NS_PER_SECOND);
    assert_int_equal(world_tick(rig->sim), 60);
    assert_int_equal(host_rig_status(rig).counters.lost_ticks, 0);
    assert_int_not_equal(far_client_avatar(player->client), 0);
    host_rig_destroy(rig);
}

TEST(a_change_waits_for_the_disk_and_ticks_do_not) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    rig_player *player = host_rig_connect(rig, 1);
    host_rig_run(rig, MOMENT_NS);
    uint64_t before = world_tick(rig->sim);
    rig->disk_stalled = true;
    result change;
    result save = {rig};
    spawn(rig, &change);
    host_save(rig->server, note_done, &save);
    host_rig_run(rig, 40 * NS_PER_SECOND);
    assert_int_equal(world_tick(rig->sim) - before, 2400);
    assert_int_equal(change.answers + save.answers, 0);
    assert_int_equal(world_entity_count(rig->sim), 2);
    assert_int_equal(player->reason, FAR_REASON_NONE);

    rig->disk_stalled = false;
    host_rig_run(rig, MOMENT_NS);
    assert_answered(change, FAILURE_NONE);
    assert_answered(save, FAILURE_NONE);
    world *recovered = host_rig_recover(rig);
    assert_non_null(world_entity_name(recovered, change.spawned));
    world_destroy(recovered);
    host_rig_destroy(rig);
}

TEST(a_full_disk_refuses_changes_but_not_play_and_the_status_says_so) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    rig->storage->condition = DISK_FULL;
    result change;
    result pause = {rig};
    spawn(rig, &change);
    host_rig_run(rig, NS_PER_SECOND);
    host_pause(rig->server, note_done, &pause);
    host_rig_run(rig, MOMENT_NS);
    assert_answered(change, FAILURE_SYSTEM);
    assert_answered(pause, FAILURE_NONE);
    host_status status = host_rig_status(rig);
    assert_int_equal(status.tick, 60);
    assert_int_equal(status.counters.entities, 1);
    assert_false(status.journal.healthy);
    assert_contains(change.why.message, status.journal.problem);

    rig->storage->condition = DISK_HEALTHY;
    host_rig_run(rig, 10 * NS_PER_SECOND);
    assert_true(host_rig_status(rig).journal.healthy);
    assert_recovers_exactly(rig);
    host_rig_destroy(rig);
}

TEST(a_change_is_all_or_nothing_and_cannot_pose_as_a_client) {
    host_rig *rig = host_rig_create(DRIFTER, true);
    uint64_t hash = world_hash(rig->sim);
    result missing = {rig};
    result posing = {rig};
    command orders[] = {spawn_command(), {.type = COMMAND_REMOVE, .entity = 999}};
    host_change(rig->server, orders, 2, note_applied, note_done, &missing);
    orders[1] = (command){.type = COMMAND_JOIN, .client_id = 5};
    host_change(rig->server, orders, 2, note_applied, note_done, &posing);
    host_rig_run(rig, MOMENT_NS);
    assert_answered(missing, FAILURE_NOT_FOUND);
    assert_answered(posing, FAILURE_INVALID);
    assert_int_equal(missing.culprit, 1);
    assert_int_equal(posing.culprit, 1);
    assert_int_equal(world_hash(rig->sim), hash);
    host_rig_destroy(rig);
}

TEST(operations_take_effect_in_order_also_while_paused) {
    host_rig *rig = host_rig_create("{}", true);
    result early;
    result late;
    result step = {rig};
    spawn(rig, &early);
    host_step(rig->server, 60, note_done, &step);
    spawn(rig, &late);
    host_rig_run(rig, MOMENT_NS);
    assert_answered(early, FAILURE_NONE);
    assert_answered(step, FAILURE_NONE);
    assert_answered(late, FAILURE_NONE);
    assert_int_equal(step.tick, 60);
    assert_near(state_of(rig->sim, early.spawned).velocity.y, -9.81, 1e-3);
    assert_near(state_of(rig->sim, late.spawned).velocity.y, 0, 0);
    assert_recovers_exactly(rig);
    host_rig_destroy(rig);
}

TEST(a_step_needs_a_pause_and_another_pause_cuts_it_short) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    result refused = {rig};
    result cut = {rig};
    result pause = {rig};
    host_step(rig->server, 1, note_done, &refused);
    assert_answered(refused, FAILURE_CONFLICT);
    host_pause(rig->server, NULL, NULL);
    host_step(rig->server, HOST_STEP_MAX_TICKS, note_done, &cut);
    host_rig_run(rig, MOMENT_NS);
    host_pause(rig->server, note_done, &pause);
    host_rig_run(rig, MOMENT_NS);
    assert_answered(cut, FAILURE_CONFLICT);
    assert_answered(pause, FAILURE_NONE);
    assert_true(cut.tick > 6);
    assert_contains(cut.why.message, scratch_text("after %d of", (int)world_tick(rig->sim)));
    assert_recovers_exactly(rig);
    host_rig_destroy(rig);
}

TEST(a_shutdown_tells_clients_at_once_and_ends_after_the_save) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    rig_player *player = host_rig_connect(rig, 1);
    host_rig_run(rig, MOMENT_NS);
    rig->disk_stalled = true;
    result before;
    result after;
    result shutdown = {rig};
    spawn(rig, &before);
    host_shutdown(rig->server, note_done, &shutdown);
    spawn(rig, &after);
    uint64_t last_tick = world_tick(rig->sim);
    host_rig_run(rig, NS_PER_SECOND);
    assert_int_equal(player->reason, FAR_REASON_SHUTDOWN);
    assert_answered(after, FAILURE_CONFLICT);
    assert_false(host_has_stopped(rig->server));

    rig->disk_stalled = false;
    host_rig_run(rig, MOMENT_NS);
    assert_answered(before, FAILURE_NONE);
    assert_answered(shutdown, FAILURE_NONE);
    assert_true(host_has_stopped(rig->server));
    assert_int_equal(world_tick(rig->sim), last_tick);
    assert_recovers_exactly(rig);
    host_rig_destroy(rig);
}

TEST(a_paused_host_stops_only_once_its_clients_have_had_their_disconnects) {
    host_rig *rig = host_rig_create(DRIFTER, true);
    (void)host_rig_connect(rig, 1);
    result shutdown = {rig};
    host_shutdown(rig->server, note_done, &shutdown);
    host_rig_run(rig, 90 * NS_PER_MS);
    assert_answered(shutdown, FAILURE_NONE);
    assert_false(host_has_stopped(rig->server));
    uint64_t sent = host_rig_status(rig).counters.datagrams_sent;
    host_rig_run(rig, 160 * NS_PER_MS);
    assert_true(host_has_stopped(rig->server));
    assert_true(host_rig_status(rig).counters.datagrams_sent > sent);
    host_rig_destroy(rig);
}

TEST(operations_past_the_limit_are_refused_and_the_rest_are_all_answered) {
    host_rig *rig = host_rig_create("{}", true);
    result waiting = {rig};
    result extra = {rig};
    for (int i = 0; i < HOST_WAITING_MAX; i++) {
        host_save(rig->server, note_done, &waiting);
    }
    host_save(rig->server, note_done, &extra);
    assert_answered(extra, FAILURE_CONFLICT);
    host_rig_run(rig, MOMENT_NS);
    assert_int_equal(waiting.answers, HOST_WAITING_MAX);
    host_rig_destroy(rig);
}

TEST(a_kicked_client_hears_why_and_leaves_the_list) {
    host_rig *rig = host_rig_create(DRIFTER, false);
    host_rig_connect(rig, 9);
    rig_player *victim = host_rig_connect(rig, 5);
    host_rig_connect(rig, 2);
    assert_true(host_kick(rig->server, 5, "for a reason", NULL));
    assert_false(host_kick(rig->server, 5, NULL, NULL));
    host_rig_run(rig, MOMENT_NS);
    assert_int_equal(victim->reason, FAR_REASON_KICKED);
    assert_string_equal(victim->text, "for a reason");
    host_client_array clients = {0};
    host_list_clients(rig->server, &clients);
    assert_int_equal(clients.count, 2);
    assert_int_equal(clients.items[0].client_id, 2);
    assert_int_equal(clients.items[1].avatar, world_find_session(rig->sim, 9)->avatar);
    ARRAY_FREE(clients);
    host_rig_destroy(rig);
}

// The client's own clock is held back, so that it never gives up and goes on sending.
TEST(a_player_that_stops_reading_costs_neither_ticks_nor_growing_memory) {
    host_rig *rig = host_rig_create(CROWD, false);
    rig_player *deaf = host_rig_connect(rig, 1);
    rig_player *other = host_rig_connect(rig, 2);
    host_rig_run(rig, NS_PER_SECOND);
    deaf->port.down.loss = 1;
    deaf->clock_percent = 5;
    uint64_t first_tick = world_tick(rig->sim);
    uint64_t first_bytes = memory_usage_now().live_bytes;
    host_rig_run(rig, 60 * NS_PER_SECOND);
    assert_int_equal(world_tick(rig->sim) - first_tick, 3600);
    assert_int_equal(host_rig_status(rig).counters.clients, 2);
    assert_true(memory_usage_now().live_bytes < first_bytes + (1 << 20));
    far_client_stats stats = {.size = sizeof stats};
    far_client_get_stats(other->client, &stats);
    assert_in_range(stats.snapshot_tick, world_tick(rig->sim) - 6, world_tick(rig->sim));
    host_rig_destroy(rig);
}

typedef struct {
    double metres;
    uint64_t datagrams;
} sprint;

// What a player that holds "forward" achieves in the 60 ticks from the one that its first input moves it.
static sprint run_sprint(bool floods, uint64_t clock_percent) {
    host_rig *rig = host_rig_create("{\"gravity\": [0, 0, 0], \"sleep\": false}", false);
    rig->frame_ns = NS_PER_SECOND / 60 / 20;
    rig_player *player = host_rig_connect(rig, 1);
    host_rig_run(rig, NS_PER_SECOND);
    far_id avatar = far_client_avatar(player->client);
    far_position start = state_of(rig->sim, avatar).position;
    assert_true(far_client_set_input(player->client, &(far_input){.size = sizeof(far_input), .forward = 1}));
    while (state_of(rig->sim, avatar).velocity.z == 0) {
        assert_true(world_tick(rig->sim) < 600);
        host_rig_run(rig, rig->frame_ns);
    }
    player->floods = floods;
    player->clock_percent = clock_percent;
    host_status before = host_rig_status(rig);
    while (world_tick(rig->sim) < before.tick + 59) {
        host_rig_run(rig, rig->frame_ns);
    }
    far_position end = state_of(rig->sim, avatar).position;
    sprint outcome = {position_distance(&start, &end),
                      host_rig_status(rig).counters.datagrams_received - before.counters.datagrams_received};
    host_rig_destroy(rig);
    return outcome;
}

TEST(twenty_inputs_a_tick_cover_the_same_distance_as_one) {
    sprint honest = run_sprint(false, 100);
    sprint flooding = run_sprint(true, 100);
    sprint hasty = run_sprint(false, 2000);
    assert_true(honest.metres > 1);
    assert_true(flooding.datagrams > 15 * honest.datagrams);
    assert_near(flooding.metres, honest.metres, 0);
    assert_true(hasty.datagrams > honest.datagrams);
    assert_true(hasty.metres <= honest.metres);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deadlines_do_not_drift_in_a_century),
        cmocka_unit_test(a_minute_has_exactly_3600_ticks),
        cmocka_unit_test(after_a_stall_five_ticks_of_the_usual_length_run_and_the_rest_is_reported_lost),
        cmocka_unit_test(a_short_stall_is_caught_up_in_full),
        cmocka_unit_test(ticks_that_fall_due_while_catching_up_do_not_lengthen_the_burst),
        cmocka_unit_test(when_sending_is_too_slow_snapshots_give_way_and_ticks_do_not),
        cmocka_unit_test(a_games_messages_keep_up_while_most_ticks_send_nothing),
        cmocka_unit_test(when_the_rest_of_a_tick_is_slow_too_every_tick_sends),
        cmocka_unit_test(slow_ticks_are_counted_and_their_phases_add_up),
        cmocka_unit_test(a_tick_is_slow_from_four_fifths_of_its_period_at_any_rate),
        cmocka_unit_test(a_paused_host_sleeps_when_alone_keeps_its_clients_and_loses_no_time),
        cmocka_unit_test(a_change_waits_for_the_disk_and_ticks_do_not),
        cmocka_unit_test(a_full_disk_refuses_changes_but_not_play_and_the_status_says_so),
        cmocka_unit_test(a_change_is_all_or_nothing_and_cannot_pose_as_a_client),
        cmocka_unit_test(operations_take_effect_in_order_also_while_paused),
        cmocka_unit_test(a_step_needs_a_pause_and_another_pause_cuts_it_short),
        cmocka_unit_test(a_shutdown_tells_clients_at_once_and_ends_after_the_save),
        cmocka_unit_test(a_paused_host_stops_only_once_its_clients_have_had_their_disconnects),
        cmocka_unit_test(operations_past_the_limit_are_refused_and_the_rest_are_all_answered),
        cmocka_unit_test(a_kicked_client_hears_why_and_leaves_the_list),
        cmocka_unit_test(a_player_that_stops_reading_costs_neither_ticks_nor_growing_memory),
        cmocka_unit_test(twenty_inputs_a_tick_cover_the_same_distance_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
