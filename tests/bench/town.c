// The bots are those of `farfield bots`, on a thread of this process, so that what each of them ends up
// holding can be compared with the admin API.
#include "tests/bench/town.h"

#include "common/base/ensure.h"
#include "common/space/position.h"
#include "server/cli/bots/bot_swarm.h"
#include "server/os/clock.h"
#include "tests/bench/figures.h"
#include "tests/support/live_server.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BOTS = 1000,
    PREDICTING_BOTS = 64, // as `farfield bots` has by default
    RESTING_ROW = 300,
    MOVERS = 10000,
    SIDE_METRES = 2400,   // for about 200 moving bodies in a view
    SETTLING_SECONDS = 4, // until the joining has left the status's timings
    POLL_SECONDS = 4,     // the status covers 256 ticks
};

static const int64_t WINDOW_RADIUS[3] = {4, 2, 4}; // the default

typedef struct {
    far_id id;
    far_position position;
    bool asleep;
} true_entity;

typedef struct {
    live_server server;
    token_source tokens;
    pthread_t bots;
    atomic_bool stop;
    bot_result results[BOTS];
    double joining_seconds, joining_lost_ms;
    uint64_t paused_tick;
    ARRAY(true_entity) truth; // in order of id
    size_t converged, moving_in_view;
} town;

// Counters that only rise.
typedef struct {
    double seconds, ticks, overruns, snapshots, sent_bytes;
    double server_cpu_seconds, udp_cpu_seconds, bots_cpu_seconds;
} reading;

typedef struct {
    reading first, last;
    double mean_ms, p99_ms, replicate_ms;
} play_figures;

// Boxes that go to sleep on the ground, under weightless spheres that drift and collide.
static const char *write_world(void) {
    const char *path = scratch_path("town.json");
    FILE *file = fopen(path, "w");
    ENSURE(file);
    int half = SIDE_METRES / 2;
    int spacing = SIDE_METRES / RESTING_ROW;
    (void)fprintf(
        file,
        "{\"terrain\": {\"type\": \"flat\"}, \"server\": {\"max_clients\": %d},\n"
        "\"player\": {\"character\": {}, \"position\": [0, 1, 0], \"spread\": %d}, \"entities\": [\n"
        "{\"shape\": {\"type\": \"box\", \"half_extents\": [0.5, 0.5, 0.5]}, \"position\": [%d, 0.5, %d],"
        " \"grid\": {\"count\": [%d, 1, %d], \"spacing\": [%d, 0, %d]}}",
        BOTS, half - 100, -half, -half, RESTING_ROW, RESTING_ROW, spacing, spacing);
    rng random = {1};
    for (int i = 0; i < MOVERS; i++) {
        double draws[5];
        for (size_t j = 0; j < COUNT_OF(draws); j++) {
            draws[j] = (double)rng_symmetric(&random, 1);
        }
        (void)fprintf(file,
                      ",\n{\"shape\": {\"type\": \"sphere\", \"radius\": 0.5}, \"gravity_scale\": 0,"
                      " \"position\": [%.3f, %.3f, %.3f], \"velocity\": [%.3f, 0, %.3f]}",
                      half * draws[0], 16 + 12 * draws[1], half * draws[2], 5 * draws[3], 5 * draws[4]);
    }
    ENSURE(fputs("]}\n", file) >= 0 && fclose(file) == 0);
    return path;
}

static double status_number(const town *run, const char *key) {
    return answer_number(live_get(&run->server, "/v1/status"), key);
}

static double clock_seconds(clockid_t clock) {
    struct timespec now;
    ENSURE(clock_gettime(clock, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool read_task_line(pid_t pid, const char *task, const char *name, char line[64]) {
    FILE *file = fopen(scratch_text("/proc/%d/task/%s/%s", (int)pid, task, name), "r");
    bool has_line = file && fgets(line, 64, file);
    return file && fclose(file) == 0 && has_line;
}

static double udp_thread_seconds(pid_t pid) {
    DIR *tasks = opendir(scratch_text("/proc/%d/task", (int)pid));
    ENSURE(tasks);
    double seconds = 0;
    char line[64];
    for (const struct dirent *task; (task = readdir(tasks)) != NULL;) {
        if (read_task_line(pid, task->d_name, "comm", line) && strcmp(line, "udp\n") == 0) {
            ENSURE(read_task_line(pid, task->d_name, "schedstat", line));
            seconds = strtod(line, NULL) * 1e-9;
        }
    }
    ENSURE(closedir(tasks) == 0 && seconds > 0);
    return seconds;
}

static reading take_reading(const town *run, const cJSON *status) {
    clockid_t server_clock;
    clockid_t bots_clock;
    ENSURE(clock_getcpuclockid(run->server.child->pid, &server_clock) == 0);
    ENSURE(pthread_getcpuclockid(run->bots, &bots_clock) == 0);
    return (reading){.seconds = answer_number(status, "uptime_seconds"),
                     .ticks = answer_number(status, "tick"),
                     .overruns = answer_number(status, "overruns"),
                     .snapshots = answer_number(status, "network.snapshots_sent"),
                     .sent_bytes = answer_number(status, "network.bytes_sent"),
                     .server_cpu_seconds = clock_seconds(server_clock),
                     .udp_cpu_seconds = udp_thread_seconds(run->server.child->pid),
                     .bots_cpu_seconds = clock_seconds(bots_clock)};
}

static void sleep_seconds(uint32_t seconds) {
    clock_sleep_until(clock_now_ns() + seconds * NS_PER_SECOND);
}

// Newcomers take turns. Once all have had theirs, each tick serves a third of them.
static void wait_for_first_views(const town *run) {
    reading before = take_reading(run, live_get(&run->server, "/v1/status"));
    for (int second = 0; second < PATIENCE_SECONDS; second++) {
        sleep_seconds(1);
        reading now = take_reading(run, live_get(&run->server, "/v1/status"));
        if (3 * (now.snapshots - before.snapshots) > 0.99 * BOTS * (now.ticks - before.ticks)) {
            return;
        }
        before = now;
    }
}

static play_figures watch_play(const town *run, uint32_t seconds) {
    play_figures figures = {.first = take_reading(run, live_get(&run->server, "/v1/status"))};
    for (uint32_t left = seconds; left > 0;) {
        uint32_t span = left < POLL_SECONDS ? left : POLL_SECONDS;
        left -= span;
        sleep_seconds(span);
        const cJSON *status = live_get(&run->server, "/v1/status");
        figures.last = take_reading(run, status);
        figures.mean_ms += answer_number(status, "tick_ms.mean") * span / seconds;
        figures.replicate_ms += answer_number(status, "phase_ms.replicate.mean") * span / seconds;
        double p99_ms = answer_number(status, "tick_ms.p99");
        figures.p99_ms = p99_ms > figures.p99_ms ? p99_ms : figures.p99_ms;
    }
    return figures;
}

static void read_truth(town *run) {
    for (const char *query = ""; query;) {
        const cJSON *page = live_get(&run->server, scratch_text("/v1/entities%s", query));
        for (const cJSON *item = answer_find(page, "items")->child; item; item = item->next) {
            true_entity entity = {.id = strtoull(answer_text(item, "id"), NULL, 10),
                                  .asleep = answer_bool(item, "asleep")};
            FOR_AXES (axis) {
                entity.position.chunk[axis] =
                    strtoll(cJSON_GetArrayItem(answer_find(item, "chunk"), axis)->valuestring, NULL, 10);
                entity.position.local[axis] =
                    (float)cJSON_GetArrayItem(answer_find(item, "local"), axis)->valuedouble;
            }
            ARRAY_PUSH(run->truth, entity);
        }
        const char *next = cJSON_GetStringValue(answer_find(page, "next"));
        query = next ? scratch_text("?cursor=%s", next) : NULL;
    }
}

static bool is_in_window(const far_position *centre, const far_position *at) {
    bool inside = true;
    FOR_AXES (axis) {
        inside &= llabs(at->chunk[axis] - centre->chunk[axis]) <= WINDOW_RADIUS[axis];
    }
    return inside;
}

static int compare_ids(const void *id, const void *entity) {
    far_id wanted = *(const far_id *)id;
    far_id found = ((const true_entity *)entity)->id;
    return (wanted > found) - (wanted < found);
}

// A bot has converged when it holds everything in its window, and all that it holds is where the server
// has it: within a millimetre, or exactly when asleep.
static void inspect_bot(void *context, const far_client *client) {
    town *run = context;
    far_entity avatar = {sizeof avatar};
    bool matches = far_client_find_entity(client, far_client_avatar(client), &avatar);
    far_entity held = {sizeof held};
    size_t inside = 0;
    for (size_t i = 0; matches && far_client_entity_at(client, i, &held); i++) {
        const true_entity *actual =
            bsearch(&held.id, run->truth.items, run->truth.count, sizeof *actual, compare_ids);
        matches =
            actual && held.tick == run->paused_tick &&
            vec3_length(position_offset(&held.position, &actual->position)) <= (actual->asleep ? 0 : 0.001f);
        inside += matches && is_in_window(&avatar.position, &actual->position);
        run->moving_in_view += !held.at_rest;
    }
    for (size_t i = 0; i < run->truth.count; i++) {
        inside -= is_in_window(&avatar.position, &run->truth.items[i].position);
    }
    run->converged += matches && inside == 0;
}

static void *run_bots(void *context) {
    town *run = context;
    swarm_options options = {.tokens = &run->tokens,
                             .count = BOTS,
                             .predicting = PREDICTING_BOTS,
                             .first_client_id = 1,
                             .seed = 1,
                             .duration_ns = UINT64_MAX,
                             .packets_per_second = swarm_usual_packet_rate(BOTS),
                             .stop = &run->stop,
                             .inspect = inspect_bot,
                             .context = run};
    failure why;
    uint64_t elapsed_ns;
    if (!swarm_run(&options, run->results, &elapsed_ns, &why)) {
        (void)fprintf(stderr, "bench: %s\n", why.message);
    }
    return NULL;
}

static void print_figures(const town *run, const play_figures *play, bool json) {
    double connect_ms = 0;
    double connected = 0;
    double staleness_ms = 0;
    double surveyed = 0;
    for (const bot_result *bot = run->results; bot < run->results + BOTS; bot++) {
        connected += bot->connected;
        connect_ms =
            (double)bot->connect_ns * 1e-6 > connect_ms ? (double)bot->connect_ns * 1e-6 : connect_ms;
        staleness_ms += bot->staleness_sum_ms;
        surveyed += (double)bot->staleness_count;
    }
#define GAINED(counter) (play->last.counter - play->first.counter)
    double replicate_us = 1e3 * play->replicate_ms * GAINED(ticks) / GAINED(snapshots);
    double udp_us = 1e6 * GAINED(udp_cpu_seconds) / GAINED(snapshots);
    const figure figures[] = {
        {"connected", "bots connected", connected},
        {"connect_ms", "ms until the last had (target 2,000)", connect_ms},
        {"joining_seconds", "s until all were being sent their views", run->joining_seconds},
        {"joining_lost_ms", "ms of play lost meanwhile", run->joining_lost_ms},
        {"converged", "bots matched the server once it paused", (double)run->converged},
        {"moving_in_view", "moving bodies in each one's view", (double)run->moving_in_view / BOTS},
        {"ticks_per_second", "ticks a second (target 60)", GAINED(ticks) / GAINED(seconds)},
        {"tick_ms", "ms a tick", play->mean_ms},
        {"tick_p99_ms", "ms at p99, in the worst 256 ticks (target 16.7)", play->p99_ms},
        {"overrun_percent", "% of all ticks took over 16.7 ms (target 1)",
         100 * GAINED(overruns) / GAINED(ticks)},
        {"snapshots_per_second", "snapshots a second for each bot",
         GAINED(snapshots) / GAINED(seconds) / BOTS},
        {"snapshot_bytes", "bytes a snapshot", GAINED(sent_bytes) / GAINED(snapshots)},
        {"staleness_ms", "ms stale, on average", staleness_ms / (surveyed > 0 ? surveyed : 1)},
        {"snapshot_us", "us a snapshot (target 20), of which", replicate_us + udp_us},
        {"replicate_us", "  in the tick: sampling, interest, encoding and sealing", replicate_us},
        {"udp_us", "  on the UDP thread: sending, and also receiving inputs", udp_us},
        {"server_cores", "cores for the whole server", GAINED(server_cpu_seconds) / GAINED(seconds)},
        {"bots_cores", "cores for the bots", GAINED(bots_cpu_seconds) / GAINED(seconds)},
    };
#undef GAINED
    figures_print("Town, 100,000 bodies and 1,000 bots over UDP", figures, COUNT_OF(figures), json);
}

bool report_town(uint32_t seconds, uint32_t server_threads, bool json) {
    (void)fprintf(stderr, "bench: running town for %u s\n", seconds);
    town *run = memory_zeroed(1, sizeof *run);
    run->server =
        live_server_start(write_world(), NULL, ARGUMENTS("--threads", scratch_text("%u", server_threads)));
    ENSURE(token_source_open(run->server.directory, NULL, true, &run->tokens, NULL));
    while (status_number(run, "awake_entities") > MOVERS) {
        sleep_seconds(1);
    }
    double lost_ms = 1000 * status_number(run, "lost_seconds");
    uint64_t began_ns = clock_now_ns();
    ENSURE(pthread_create(&run->bots, NULL, run_bots, run) == 0);
    WAIT_UNTIL(status_number(run, "clients") == BOTS);
    wait_for_first_views(run);
    run->joining_seconds = (double)(clock_now_ns() - began_ns) * 1e-9;
    sleep_seconds(SETTLING_SECONDS);
    run->joining_lost_ms = 1000 * status_number(run, "lost_seconds") - lost_ms;
    (void)fprintf(stderr, "bench: all have joined\n");
    play_figures play = watch_play(run, seconds);

    run->paused_tick = (uint64_t)answer_number(live_post(&run->server, "/v1/pause", NULL), "tick");
    uint64_t paused_ns = clock_now_ns();
    read_truth(run);
    clock_sleep_until(paused_ns + NS_PER_SECOND);
    atomic_store(&run->stop, true);
    ENSURE(pthread_join(run->bots, NULL) == 0);
    (void)live_server_stop(&run->server);

    print_figures(run, &play, json);
    bool converged = run->converged == BOTS;
    ARRAY_FREE(run->truth);
    memory_free(run);
    return converged;
}
