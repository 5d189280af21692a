// Serves the drift scene with the default journal settings, and kills the server at the worst moment: when
// a keyframe is nearly written, so that recovery has the longest trace to replay.
#include "tests/bench/recovery.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "protocol/netcode/netcode.h"
#include "server/os/clock.h"
#include "tests/bench/figures.h"
#include "tests/support/live_server.h"
#include "tests/support/scenes.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    CHECKPOINTS = 3,
    POLLS_A_SECOND = 4,
};

typedef struct {
    const char *world, *partial;
    const char *const *options;
    live_server server;
} trial;

static const char *write_drift(void) {
    const char *path = scratch_path("drift.json");
    FILE *file = fopen(path, "w");
    ENSURE(file);
    scene_body_array bodies = scene_build(scene_named("drift"));
    (void)fprintf(file, "{\"gravity\": [0, 0, 0], \"sleep\": false, \"entities\": [");
    for (size_t i = 0; i < bodies.count; i++) {
        const scene_motion *start = &bodies.items[i].start;
        (void)fprintf(file,
                      "%s\n{\"shape\": {\"type\": \"sphere\", \"radius\": %g}, \"position\": [%g, %g, %g],"
                      " \"velocity\": [%.9g, %.9g, %.9g]}",
                      i ? "," : "", (double)bodies.items[i].radius, start->position[0], start->position[1],
                      start->position[2], (double)start->velocity[0], (double)start->velocity[1],
                      (double)start->velocity[2]);
    }
    ARRAY_FREE(bodies);
    ENSURE(fputs("]}\n", file) >= 0 && fclose(file) == 0);
    return path;
}

static double status_number(const trial *run, const char *key) {
    return answer_number(live_get(&run->server, "/v1/status"), key);
}

// The longest that a tick spent on checkpoints, until the next one is on disk.
static double watch_checkpoint(const trial *run) {
    double before = status_number(run, "journal.checkpoints");
    double stall_ms = 0;
    for (const cJSON *status = NULL; !status || answer_number(status, "journal.checkpoints") == before;) {
        clock_sleep_until(clock_now_ns() + NS_PER_SECOND / POLLS_A_SECOND);
        status = live_get(&run->server, "/v1/status");
        double seen_ms = answer_number(status, "phase_ms.checkpoint.max");
        stall_ms = seen_ms > stall_ms ? seen_ms : stall_ms;
    }
    return stall_ms;
}

static double file_bytes(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 ? (double)about.st_size : 0;
}

static const cJSON *newest_trace(const trial *run) {
    const cJSON *info = RUN_FARFIELD_JSON("trace", "info", run->server.directory, "--json");
    return answer_find(info, scratch_text("traces[%zu]", answer_count(info, "traces") - 1));
}

// Gives the last status. A keyframe that gets its name first has escaped, and the next is waited for.
static const cJSON *kill_late_in_keyframe(trial *run, double keyframe_bytes) {
    for (;;) {
        WAIT_UNTIL(path_exists(run->partial));
        const cJSON *last = live_get(&run->server, "/v1/status");
        WAIT_UNTIL(file_bytes(run->partial) > 0.8 * keyframe_bytes || !path_exists(run->partial));
        process_signal(run->server.child, SIGKILL);
        (void)process_wait(run->server.child);
        if (path_exists(run->partial)) {
            return last;
        }
        run->server = live_server_start(run->world, run->server.directory, run->options);
    }
}

bool report_recovery(uint32_t server_threads, bool json) {
    (void)fprintf(stderr, "bench: serving drift for %d checkpoints, and then killing it\n", CHECKPOINTS);
    trial run = {write_drift(), .options = ARGUMENTS("--threads", scratch_text("%u", server_threads))};
    run.server = live_server_start(run.world, NULL, run.options);
    run.partial = scratch_text("%s/keyframe.partial", run.server.directory);
    double first_stall_ms = watch_checkpoint(&run);
    double stall_ms = first_stall_ms;
    for (int i = 1; i < CHECKPOINTS; i++) {
        double next_ms = watch_checkpoint(&run);
        stall_ms = next_ms > stall_ms ? next_ms : stall_ms;
    }
    const cJSON *last = kill_late_in_keyframe(&run, answer_number(newest_trace(&run), "keyframe_bytes"));
    const cJSON *trace = newest_trace(&run);

    uint64_t began_ns = clock_now_ns();
    run.server = live_server_start(run.world, run.server.directory, run.options);
    WAIT_UNTIL(status_number(&run, "tick") > answer_number(trace, "tick"));
    double recovery_seconds = (double)(clock_now_ns() - began_ns) * 1e-9;
    double entities = status_number(&run, "entities");
    (void)live_server_stop(&run.server);

    const figure figures[] = {
        {"entities", "bodies", entities},
        {"step_ms", "ms a step", answer_number(last, "phase_ms.step.mean")},
        {"keyframe_megabytes", "MB a keyframe", answer_number(trace, "keyframe_bytes") * 1e-6},
        {"first_stall_ms", "ms that the first checkpoint held up its tick", first_stall_ms},
        {"stall_ms", scratch_text("ms for the worst of %d (target 5)", CHECKPOINTS), stall_ms},
        {"ticks_replayed", "ticks to replay after the kill",
         answer_number(trace, "tick") - answer_number(trace, "first_tick")},
        {"recovery_seconds", "s from the start to the next tick (target 10)", recovery_seconds},
    };
    figures_print("Checkpoints and recovery in drift", figures, COUNT_OF(figures), json);
    return entities == answer_number(last, "entities") &&
           answer_number(trace, "tick") >= answer_number(last, "journal.durable_tick");
}
