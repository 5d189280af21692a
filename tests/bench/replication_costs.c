// Counts bits through real stores over a link with a 100 ms round trip, and times a town's snapshots.
#include "tests/bench/replication_costs.h"

#include "common/base/ensure.h"
#include "tests/support/playtest.h"
#include "tests/support/scene_world.h"

#include <stdio.h>
#include <time.h>

enum {
    TICKS = 300,
    HALF_ROUND_TRIP_TICKS = 3,
    SLEEPERS = 1000,
    TOWN_ROW = 316,
    TOWN_CLIENTS = 1000,
    TOWN_WARM_UP_TICKS = 180,
};

typedef struct {
    double bits, in_view;
} bit_count;

static world *world_with(world_settings physics, scene_body_array bodies) {
    physics.player.body.mask = 0;
    physics.player.body.gravity_scale = 0;
    world *sim = world_create(&physics, NULL);
    far_id *ids = memory_zeroed(bodies.count, sizeof *ids);
    scene_spawn(sim, &bodies, ids);
    memory_free(ids);
    ARRAY_FREE(bodies);
    world_settings_free(&physics);
    return sim;
}

static playtest_player *watch(world *sim) {
    replication_settings settings = replication_settings_default();
    settings.client_bytes_per_second = 10000000;
    playtest *play = playtest_around(sim, &settings);
    play->unchecked = true;
    playtest_player *player = playtest_join(play);
    player->link.delay_ticks = HALF_ROUND_TRIP_TICKS;
    return player;
}

static double bits_sent(const playtest_player *player) {
    replication_stats stats = replication_client_stats(player->view);
    return 8 * (double)(stats.bytes + stats.packets * REPLICATION_PACKET_OVERHEAD_BYTES);
}

// Everything counts from the join on: headers, the avatar, entering and leaving.
static bit_count bits_per_change(world *sim) {
    playtest_player *player = watch(sim);
    bit_count count = {0};
    for (int tick = 0; tick < TICKS; tick++) {
        playtest_run(player->play, 1);
        count.in_view += replication_client_stats(player->view).in_view / (double)TICKS;
    }
    count.bits = bits_sent(player);
    playtest_run(player->play, HALF_ROUND_TRIP_TICKS);
    count.bits /= (double)(player->moves + player->entered.count);
    playtest_destroy(player->play);
    return count;
}

// Ten layers deep, like the large one.
static bit_count count_pile(void) {
    bench_scene pile = *scene_named("pile");
    pile.size[0] = 1000;
    pile.size[1] = 10;
    return bits_per_change(world_with(scene_settings(&pile, NULL), scene_build(&pile)));
}

// Five chunks hold about 500 of its bodies. It is cut down to those that could come near them in the time.
static bit_count count_drift(void) {
    bench_scene drift = *scene_named("drift");
    drift.size[0] = drift.size[2] = 30;
    int32_t offsets[][3] = {{0, 0, 0}, {-1, 0, 0}, {0, -1, 0}, {-1, -1, 0}, {0, 0, -1}};
    world_settings physics = scene_settings(&drift, NULL);
    physics.player_spread = 0;
    physics.player.state.position = playtest_ghost(16, 16, 16).state.position;
    physics.window = window_def_copy(&(window_def){.offsets = offsets, .offset_count = COUNT_OF(offsets)});
    return bits_per_change(world_with(physics, scene_build(&drift)));
}

static double bits_once_settled(uint32_t sleepers) {
    world *sim = world_with(playtest_world_settings(), (scene_body_array){0});
    playtest_player *player =
        watch(sim); // first, so that the avatar's id is as long with sleepers as without
    for (uint32_t i = 0; i < sleepers; i++) {
        uint32_t row = i / 32;
        (void)playtest_spawn(player->play, playtest_ghost(2.0 * (i % 32), 0, 2.0 * row));
    }
    playtest_run(player->play, TICKS);
    ENSURE(world_awake_count(sim) == 0 && snapshot_store_count(player->store) == sleepers + 1);
    double before = bits_sent(player);
    playtest_run(player->play, TICKS);
    double bits = bits_sent(player) - before;
    playtest_destroy(player->play);
    return bits;
}

// A square of sleepers, under a tenth as many bodies that wander, among which the avatars walk.
static world *build_town(void) {
    const double spacing = 7;
    scene_body_array bodies = {0};
    rng random = {1};
    for (uint32_t i = 0; i < TOWN_ROW * TOWN_ROW; i++) {
        uint32_t row = i / TOWN_ROW;
        scene_body body = {.radius = 0.5f, .start.position = {spacing * (i % TOWN_ROW), 1, spacing * row}};
        if (rng_below(&random, 10) == 0) {
            body.start.position[1] = 3 + 25 * (double)rng_unit(&random);
            body.start.velocity[0] = rng_symmetric(&random, 5);
            body.start.velocity[2] = rng_symmetric(&random, 5);
        }
        ARRAY_PUSH(bodies, body);
    }
    world_settings physics = playtest_world_settings();
    physics.player = playtest_ghost(spacing * TOWN_ROW / 2, 16, spacing * TOWN_ROW / 2);
    physics.player.state.velocity = vec3(3, 0, 2.5f);
    physics.player_spread = (float)(spacing * TOWN_ROW / 2) - 150;
    world *sim = world_with(physics, bodies);
    for (int tick = 0; tick < TICKS && world_awake_count(sim) > TOWN_ROW * TOWN_ROW / 5; tick++) {
        world_step(sim, NULL, 0);
    }
    return sim;
}

static double thread_microseconds(void) {
    struct timespec now;
    ENSURE(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

// Receipts count up, so those of a turn are a range.
typedef struct {
    replication_client *view;
    uint32_t turns, unanswered, turn_ends[3];
} town_client;

// Each client acknowledges a snapshot just before its third turn after it.
static void serve_town(replication *rep) {
    static uint8_t room[REPLICATION_PACKETS_MAX][SNAPSHOT_PACKET_BYTES];
    replication_packet packets[REPLICATION_PACKETS_MAX];
    for (size_t i = 0; i < REPLICATION_PACKETS_MAX; i++) {
        packets[i].data = room[i];
    }
    replication_observe(rep);
    size_t due_count;
    replication_client *const *due = replication_prepare(rep, NULL, &due_count);
    for (size_t i = 0; i < due_count; i++) {
        town_client *client = replication_client_owner(due[i]);
        for (uint32_t end = client->turn_ends[client->turns % 3]; client->unanswered < end;) {
            replication_packet_acknowledged(due[i], client->unanswered++);
        }
    }
    for (size_t i = 0; i < due_count; i++) {
        town_client *client = replication_client_owner(due[i]);
        size_t count =
            replication_write(rep, due[i], &(replication_output){packets, REPLICATION_PACKETS_MAX});
        client->turn_ends[client->turns++ % 3] = count ? packets[count - 1].receipt + 1 : 0;
    }
}

typedef struct {
    double microseconds, records, bytes, in_view, memory_bytes;
} town_cost;

static town_cost measure_town(void) {
    world *sim = build_town();
    replication_settings settings = replication_settings_default();
    replication *rep = replication_create(sim, &settings);
    town_client *clients = memory_zeroed(TOWN_CLIENTS, sizeof *clients);
    replication_stats *before = memory_zeroed(TOWN_CLIENTS, sizeof *before);
    for (uint32_t i = 0; i < TOWN_CLIENTS; i++) {
        world_apply(sim, &(command){.type = COMMAND_JOIN, .client_id = i + 1}, 1);
        replication_observe(rep);
        clients[i].view = replication_add_client(rep, i + 1, &clients[i]);
    }
    town_cost cost = {0};
    for (int tick = -TOWN_WARM_UP_TICKS; tick < TICKS; tick++) {
        for (uint32_t i = 0; tick == 0 && i < TOWN_CLIENTS; i++) {
            before[i] = replication_client_stats(clients[i].view);
        }
        world_step(sim, NULL, 0);
        double start = thread_microseconds();
        serve_town(rep);
        cost.microseconds += tick >= 0 ? thread_microseconds() - start : 0;
    }
    double snapshots = 0;
    for (uint32_t i = 0; i < TOWN_CLIENTS; i++) {
        replication_stats after = replication_client_stats(clients[i].view);
        snapshots += (double)(after.snapshots - before[i].snapshots);
        cost.records += (double)(after.records - before[i].records);
        cost.bytes += (double)(after.bytes - before[i].bytes);
        cost.in_view += after.in_view / (double)TOWN_CLIENTS;
        cost.memory_bytes += (double)after.memory_bytes / TOWN_CLIENTS;
    }
    cost.microseconds /= snapshots;
    cost.records /= snapshots;
    cost.bytes /= snapshots;
    memory_free(before);
    memory_free(clients);
    replication_destroy(rep);
    world_destroy(sim);
    return cost;
}

bool report_replication_costs(bool json) {
    bit_count pile = count_pile();
    bit_count drift = count_drift();
    double asleep_bits = (bits_once_settled(SLEEPERS) - bits_once_settled(0)) / SLEEPERS;
    town_cost town = measure_town();
    if (json) {
        printf("{\"pile_bits\": %.2f, \"drift_bits\": %.2f, \"drift_in_view\": %.0f, \"asleep_bits\": %.2f, "
               "\"town_microseconds\": %.2f, \"town_records\": %.0f, \"town_in_view\": %.0f, "
               "\"town_payload_bytes\": %.0f, \"town_client_memory_bytes\": %.0f}\n",
               pile.bits, drift.bits, drift.in_view, asleep_bits, town.microseconds, town.records,
               town.in_view, town.bytes, town.memory_bytes);
    } else {
        printf(
            "\nReplication, 20 snapshots a second, 100 ms round trip, headers included\n"
            "pile    %5.1f bits per changed body (target 48), %.0f in view\n"
            "drift   %5.1f bits per changed body (target 12), %.0f in view\n"
            "asleep  %5.1f bits per body (target 0), %d in view\n"
            "town    %5.1f us per client snapshot, without sealing and sending; %.0f records and %.0f bytes "
            "in each,\n              %.0f in view, %.0f KiB per client\n",
            pile.bits, pile.in_view, drift.bits, drift.in_view, asleep_bits, SLEEPERS, town.microseconds,
            town.records, town.bytes, town.in_view, town.memory_bytes / 1024);
    }
    return pile.bits <= 48 && drift.bits <= 12 && asleep_bits == 0;
}
