// Each round does the same amount of everything, so the world keeps its size and any growth is a leak.
#include "tests/bench/soak.h"

#include "common/base/ensure.h"
#include "common/base/random.h"
#include "protocol/netcode/netcode.h"
#include "server/io/clock.h"
#include "server/io/real_disk.h"
#include "server/trace/recording.h"
#include "tests/bench/figures.h"
#include "tests/support/live_server.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    // More rounds show a smaller leak.
    ROUNDS_PER_SECOND = 4,
    SWARMS = 3,      // a new one each round, and each stays this many
    KILL_EVERY = 7,  // of the swarms, so that some sessions time out
    SPAWNS = 10,     // a round, and as many removals
    SPAWNS_HELD = 8, // rounds
    YARD_METRES = 48,
    PARTS = 10, // of the run, for each of which memory is shown
    // A leak of 25 bytes a join, or of 10 a request, would pass this in ten minutes.
    GROWTH_MAX_KIB = 128,
};

static const char WORLD[] =
    "{\"terrain\": {\"type\": \"flat\"},"
    " \"player\": {\"character\": {}, \"position\": [0, 1, 0], \"spread\": 20},"
    " \"entities\": [{\"position\": [-20, 0.5, 40], \"grid\": {\"count\": [20, 2, 10], \"spacing\": [2, 1, "
    "2]}}],"
    " \"server\": {\"journal\": {\"checkpoint_seconds\": 4, \"keep_bytes\": 400000}}}";

typedef struct {
    live_server server;
    real_disk data;
    const char *archive; // has a link to every trace, also those that the server has since dropped
    rng random;
    process *swarms[SWARMS];
    const cJSON *spawned[SPAWNS_HELD];
    ARRAY(double) resident_kib; // for each second
    double joins, changes;
    size_t traces_kept;
} soak;

static int yard_place(soak *run) {
    return (int)rng_below(&run->random, YARD_METRES) - YARD_METRES / 2;
}

static void end_swarm(soak *run, process *swarm, bool kill_it) {
    if (swarm) {
        process_signal(swarm, kill_it ? SIGKILL : SIGTERM);
        process_result result = process_wait(swarm);
        run->joins += result.status == 0 ? answer_number(answer_parse(result.out), "connected") : 0;
    }
}

static void replace_swarm(soak *run, uint32_t round) {
    process **swarm = &run->swarms[round % SWARMS];
    end_swarm(run, *swarm, round % KILL_EVERY == 0);
    *swarm = process_start(ARGUMENTS("bots", "--data", run->server.directory, "--count", "5", "--predict",
                                     "1", "--seconds", "100", "--seed", scratch_text("%u", round), "--json"));
}

static void replace_bodies(soak *run, uint32_t round) {
    const cJSON **batch = &run->spawned[round % SPAWNS_HELD];
    for (const cJSON *item = *batch ? (*batch)->child : NULL; item; item = item->next) {
        const char *path = scratch_text("/v1/entities/%s", answer_text(item, "id"));
        ENSURE(live_request(&run->server, "DELETE", path, NULL).status / 100 == 2);
        run->changes++;
    }
    const char *list = "";
    for (int i = 0; i < SPAWNS; i++) {
        int x = yard_place(run);
        list = scratch_text("%s%c{\"name\": \"crate %u.%d\", \"position\": [%d, %d, %d]}", list,
                            i ? ',' : '[', round, i, x, 4 + 2 * i, yard_place(run));
    }
    *batch = answer_find(live_post(&run->server, "/v1/entities", scratch_text("%s]", list)), "items");
    run->changes++;
}

static void edit_voxels(soak *run, uint32_t material_id) {
    int x = yard_place(run);
    int z = yard_place(run);
    (void)live_post(&run->server, "/v1/voxels",
                    scratch_text("{\"min\": [%d, -1, %d], \"max\": [%d, 0, %d], \"material\": %u}", x, z,
                                 x + 2, z + 2, material_id));
    run->changes++;
}

static void archive_traces(soak *run) {
    disk_entry_array traces = {0};
    ENSURE(list_traces(&run->data.store, &traces, NULL));
    for (size_t i = 0; i < traces.count; i++) {
        const char *name = traces.items[i].name;
        ENSURE(link(scratch_text("%s%s", run->data.prefix, name),
                    scratch_text("%s/%s", run->archive, name)) == 0 ||
               errno == EEXIST || errno == ENOENT);
    }
    run->traces_kept = traces.count;
    ARRAY_FREE(traces);
}

// Without the program's own code, which the kernel pages in and out as it likes.
static double resident_kib(pid_t pid) {
    FILE *file = fopen(scratch_text("/proc/%d/status", (int)pid), "r");
    ENSURE(file);
    static const char KEY[] = "RssAnon:";
    double kib = 0;
    for (char line[256]; fgets(line, sizeof line, file);) {
        kib = strncmp(line, KEY, strlen(KEY)) == 0 ? strtod(line + strlen(KEY), NULL) : kib;
    }
    ENSURE(fclose(file) == 0 && kib > 0);
    return kib;
}

// The least in that part of the run, since a leak raises the floor and a checkpoint only the peaks.
static double floor_kib(const soak *run, size_t part) {
    size_t first = run->resident_kib.count * part / PARTS;
    double least = run->resident_kib.items[first];
    for (size_t i = first; i < run->resident_kib.count * (part + 1) / PARTS; i++) {
        least = run->resident_kib.items[i] < least ? run->resident_kib.items[i] : least;
    }
    return least;
}

static void churn(soak *run, uint32_t seconds) {
    uint64_t began_ns = clock_now_ns();
    for (uint32_t second = 0, round = 0; second < seconds; second++) {
        for (; round < (second + 1) * ROUNDS_PER_SECOND; round++) {
            replace_swarm(run, round);
            replace_bodies(run, round);
            edit_voxels(run, 0);
            edit_voxels(run, 1);
            archive_traces(run);
            clock_sleep_until(began_ns + (round + 1) * NS_PER_SECOND / ROUNDS_PER_SECOND);
        }
        ARRAY_PUSH(run->resident_kib, resident_kib(run->server.child->pid));
        if (second % 30 == 29) {
            (void)fprintf(stderr, "bench: %u s, %.0f KiB\n", second + 1, run->resident_kib.items[second]);
        }
    }
    for (size_t i = 0; i < SWARMS; i++) {
        end_swarm(run, run->swarms[i], false);
    }
}

// How many ticks were checked on the way to the server's last hash; 0 when it was not reached.
static double ticks_replayed(const char *directory, const cJSON *last) {
    process *player = process_start(ARGUMENTS("replay", directory, "--threads", "1", "--json"));
    // A long soak takes longer to replay than process_wait would wait.
    while (!process_has_ended(player)) {
        clock_sleep_until(clock_now_ns() + NS_PER_SECOND);
    }
    process_result played = process_wait(player);
    if (played.status != 0) {
        (void)fprintf(stderr, "bench: %s", played.err);
        return 0;
    }
    const cJSON *outcome = answer_parse(played.out);
    bool same = strcmp(answer_text(outcome, "hash"), answer_text(last, "hash")) == 0;
    return same ? answer_number(outcome, "ticks_checked") : 0;
}

static bool judge(const soak *run, const cJSON *last, bool json) {
    double replayed = ticks_replayed(run->archive, last);
    double kept_replayed = ticks_replayed(run->server.directory, last);
    double growth_kib = floor_kib(run, PARTS - 1) - floor_kib(run, PARTS / 2 - 1);
    const figure totals[] = {
        {"ticks", "ticks ran", answer_number(last, "tick")},
        {"ticks_replayed", "replayed to the same hash (target all)", replayed},
        {"ticks_kept", "of them from the traces that the server kept", kept_replayed},
        {"joins", "bots joined and left, besides those that were killed", run->joins},
        {"changes", "admin changes", run->changes},
        {"checkpoints", "checkpoints", answer_number(last, "journal.checkpoints")},
        {"traces_kept", "traces kept", (double)run->traces_kept},
        {"growth_kib", scratch_text("KiB of growth over the second half (target %d)", GROWTH_MAX_KIB),
         growth_kib},
    };
    figure figures[COUNT_OF(totals) + PARTS];
    memcpy(figures, totals, sizeof totals);
    for (size_t part = 0; part < PARTS; part++) {
        figures[COUNT_OF(totals) + part] = (figure){
            scratch_text("resident_kib_%zu", part + 1),
            scratch_text("KiB resident, at least, in part %zu of %d", part + 1, PARTS), floor_kib(run, part)};
    }
    figures_print(scratch_text("Soak, %zu s", run->resident_kib.count), figures, COUNT_OF(figures), json);
    return replayed == answer_number(last, "tick") && kept_replayed > 0 && growth_kib <= GROWTH_MAX_KIB;
}

bool report_soak(uint32_t seconds, uint32_t server_threads, bool json) {
    (void)fprintf(stderr, "bench: soaking for %u s\n", seconds);
    soak run = {.archive = scratch_directory(), .random = {1}};
    run.server = live_server_start(scratch_file("soak.json", WORLD), NULL,
                                   ARGUMENTS("--threads", scratch_text("%u", server_threads)));
    ENSURE(real_disk_init(&run.data, run.server.directory, NULL));
    churn(&run, seconds);
    (void)live_post(&run.server, "/v1/pause", NULL);
    const cJSON *last = live_get(&run.server, "/v1/status");
    archive_traces(&run);
    (void)live_server_stop(&run.server);
    archive_traces(&run);
    bool met = judge(&run, last, json);
    ARRAY_FREE(run.resident_kib);
    return met;
}
