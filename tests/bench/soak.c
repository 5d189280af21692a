// Each round does the same amount of everything, so the world keeps its size and any growth is a leak.
#include "tests/bench/soak.h"

#include "common/base/ensure.h"
#include "common/base/random.h"
#include "protocol/netcode/netcode.h"
#include "server/os/clock.h"
#include "server/os/real_disk.h"
#include "server/trace/recording.h"
#include "tests/bench/figures.h"
#include "tests/support/live_server.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    // More rounds show a smaller leak.
    ROUNDS_PER_SECOND = 4,
    SWARM_BOTS = 5,
    SWARMS = 3,      // a new one each round, and each stays this many
    KILL_EVERY = 7,  // of the swarms, so that some sessions time out
    SPAWNS = 10,     // a round, and as many removals
    SPAWNS_HELD = 8, // rounds
    YARD_METRES = 48,
    RUSH_SECONDS = 3,
    PARTS = 4, // of the run, each followed by a rest
    REST_MAX_SECONDS = 60,
    REST_SAVES = 3,
    LOOKS_PER_SECOND = 10,
    JOINS_LEAST_PERCENT = 75, // of the bots that were started; the killed ones do not report
    // A leak of 25 bytes a join, or of 10 a request, would pass this in ten minutes.
    ALLOCATED_GROWTH_MAX_KIB = 128,
    // The C library keeps some freed memory for each thread, and how much varies from rest to rest.
    RESIDENT_GROWTH_MAX_KIB = 512,
};

static const char WORLD[] =
    "{\"terrain\": {\"type\": \"flat\"},"
    " \"player\": {\"character\": {}, \"position\": [0, 1, 0], \"spread\": 20},"
    " \"entities\": [{\"position\": [-20, 0.5, 40], \"grid\": {\"count\": [20, 2, 10], \"spacing\": [2, 1, "
    "2]}}],"
    " \"server\": {\"journal\": {\"checkpoint_seconds\": 4, \"keep_bytes\": 400000}}}";

typedef struct {
    double busy_kib;      // the most that was resident during the part
    double resident_kib;  // in the rest after it
    double allocated_kib; // likewise
} part_memory;

typedef struct {
    live_server server;
    real_disk data;
    const char *archive; // has a link to every trace, also those that the server has since dropped
    rng random;
    process *swarms[SWARMS];
    process *stayer; // one bot for the whole run, to show what grows within a session
    const cJSON *spawned[SPAWNS_HELD];
    part_memory parts[PARTS];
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
    *swarm = process_start(ARGUMENTS("bots", "--data", run->server.directory, "--count",
                                     scratch_text("%d", SWARM_BOTS), "--predict", "1", "--seconds", "100",
                                     "--seed", scratch_text("%u", round), "--json"));
}

static void remove_bodies(soak *run, const cJSON *batch) {
    for (const cJSON *item = batch ? batch->child : NULL; item; item = item->next) {
        const char *path = scratch_text("/v1/entities/%s", answer_text(item, "id"));
        ENSURE(live_request(&run->server, "DELETE", path, NULL).status / 100 == 2);
        run->changes++;
    }
}

// Arrays keep room for the most bodies that ever moved at once. Without this, that moment would be whenever a
// bot happens to wake the world's own.
static void rush(soak *run) {
    const cJSON *made = live_post(
        &run->server, "/v1/entities",
        "{\"position\": [-20, 3, -40], \"grid\": {\"count\": [20, 4, 10], \"spacing\": [2, 1, 2]}}");
    run->changes++;
    clock_sleep_until(clock_now_ns() + RUSH_SECONDS * NS_PER_SECOND);
    remove_bodies(run, answer_find(made, "items"));
}

static void replace_bodies(soak *run, uint32_t round) {
    const cJSON **batch = &run->spawned[round % SPAWNS_HELD];
    remove_bodies(run, *batch);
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

static void churn(soak *run, uint32_t first_round, uint32_t end_round, part_memory *memory) {
    uint64_t due_ns = clock_now_ns();
    for (uint32_t round = first_round; round < end_round; round++) {
        replace_swarm(run, round);
        replace_bodies(run, round);
        edit_voxels(run, 0);
        edit_voxels(run, 1);
        archive_traces(run);
        memory->busy_kib = fmax(memory->busy_kib, resident_kib(run->server.child->pid));
        due_ns += NS_PER_SECOND / ROUNDS_PER_SECOND;
        clock_sleep_until(due_ns);
    }
    for (size_t i = 0; i < SWARMS; i++) {
        end_swarm(run, run->swarms[i], false);
        run->swarms[i] = NULL;
    }
}

// One client takes more memory than the bound allows, so parts are compared only when the swarms have left.
// The least counts, since a leak raises the floor and a checkpoint only the peaks.
static void rest(soak *run, part_memory *memory) {
    uint64_t give_up_ns = clock_now_ns() + REST_MAX_SECONDS * NS_PER_SECOND;
    memory->resident_kib = memory->allocated_kib = INFINITY;
    for (int saves = 0; saves < REST_SAVES;) {
        ENSURE(clock_now_ns() < give_up_ns);
        archive_traces(run);
        bool alone = answer_number(live_get(&run->server, "/v1/status"), "clients") == 1;
        if (alone) {
            // The server gives memory back after each.
            (void)live_post(&run->server, "/v1/save", NULL);
            saves++;
        }
        clock_sleep_until(clock_now_ns() + NS_PER_SECOND / LOOKS_PER_SECOND);
        if (alone) {
            memory->resident_kib = fmin(memory->resident_kib, resident_kib(run->server.child->pid));
            memory->allocated_kib =
                fmin(memory->allocated_kib, live_metric(&run->server, "farfield_allocated_bytes") / 1024);
        }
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

static part_memory least_of_half(const part_memory half[PARTS / 2]) {
    part_memory least = half[0];
    for (size_t part = 1; part < PARTS / 2; part++) {
        least.resident_kib = fmin(least.resident_kib, half[part].resident_kib);
        least.allocated_kib = fmin(least.allocated_kib, half[part].allocated_kib);
    }
    return least;
}

static bool judge(const soak *run, const cJSON *last, uint32_t seconds, bool json) {
    double replayed = ticks_replayed(run->archive, last);
    double kept_replayed = ticks_replayed(run->server.directory, last);
    const part_memory early = least_of_half(run->parts);
    const part_memory late = least_of_half(run->parts + PARTS / 2);
    double growth_kib = late.resident_kib - early.resident_kib;
    double allocated_growth_kib = late.allocated_kib - early.allocated_kib;
    double least_joins = (double)seconds * ROUNDS_PER_SECOND * SWARM_BOTS * JOINS_LEAST_PERCENT / 100;
    const figure totals[] = {
        {"ticks", "ticks ran", answer_number(last, "tick")},
        {"ticks_replayed", "replayed to the same hash (target all)", replayed},
        {"ticks_kept", "of them from the traces that the server kept", kept_replayed},
        {"joins", scratch_text("bots joined and left, besides the killed (target %.0f)", least_joins),
         run->joins},
        {"changes", "admin changes", run->changes},
        {"checkpoints", "checkpoints", answer_number(last, "journal.checkpoints")},
        {"traces_kept", "traces kept", (double)run->traces_kept},
        {"growth_kib",
         scratch_text("KiB more resident in the second half (target %d)", RESIDENT_GROWTH_MAX_KIB),
         growth_kib},
        {"allocated_growth_kib", scratch_text("KiB more allocated (target %d)", ALLOCATED_GROWTH_MAX_KIB),
         allocated_growth_kib},
    };
    ARRAY(figure) figures = {0};
    ARRAY_APPEND(figures, totals, COUNT_OF(totals));
    for (size_t part = 1; part <= PARTS; part++) {
        const part_memory *memory = &run->parts[part - 1];
        const figure of_part[] = {
            {scratch_text("busy_kib_%zu", part),
             scratch_text("KiB resident, at most, in part %zu of %d", part, PARTS), memory->busy_kib},
            {scratch_text("resident_kib_%zu", part), "KiB resident in the rest after it",
             memory->resident_kib},
            {scratch_text("allocated_kib_%zu", part), "KiB allocated in that rest", memory->allocated_kib},
        };
        ARRAY_APPEND(figures, of_part, COUNT_OF(of_part));
    }
    figures_print(scratch_text("Soak, %u s", seconds), figures.items, figures.count, json);
    ARRAY_FREE(figures);
    return replayed == answer_number(last, "tick") && kept_replayed > 0 && run->joins >= least_joins &&
           growth_kib <= RESIDENT_GROWTH_MAX_KIB && allocated_growth_kib <= ALLOCATED_GROWTH_MAX_KIB;
}

bool report_soak(uint32_t seconds, uint32_t server_threads, bool json) {
    (void)fprintf(stderr, "bench: soaking for %u s\n", seconds);
    soak run = {.archive = scratch_directory(), .random = {1}};
    run.server = live_server_start(scratch_file("soak.json", WORLD), NULL,
                                   ARGUMENTS("--threads", scratch_text("%u", server_threads)));
    ENSURE(real_disk_init(&run.data, run.server.directory, NULL));
    run.stayer = process_start(ARGUMENTS("bots", "--data", run.server.directory, "--count", "1", "--predict",
                                         "1", "--seconds", "1000000", "--json"));
    rush(&run);
    uint32_t rounds = seconds * ROUNDS_PER_SECOND;
    for (uint32_t part = 0; part < PARTS; part++) {
        part_memory *memory = &run.parts[part];
        churn(&run, rounds * part / PARTS, rounds * (part + 1) / PARTS, memory);
        rest(&run, memory);
        (void)fprintf(stderr, "bench: part %u of %d, %.0f KiB resident, %.0f KiB allocated\n", part + 1,
                      PARTS, memory->resident_kib, memory->allocated_kib);
    }
    end_swarm(&run, run.stayer, false);
    (void)live_post(&run.server, "/v1/pause", NULL);
    const cJSON *last = live_get(&run.server, "/v1/status");
    archive_traces(&run);
    (void)live_server_stop(&run.server);
    archive_traces(&run);
    return judge(&run, last, seconds, json);
}
