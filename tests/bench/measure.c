// Runs a scene to its end, counts its memory, finds its floors, and runs its peer.
#include "tests/bench/measure.h"

#include "common/base/ensure.h"
#include "common/dynamics/scene.h"
#include "tests/bench/bullet_peer.h"

#include <math.h>

enum {
    FLOOR_TRIES = 30
};

// The least time in which the C library, on one thread, reads that many bytes over and over.
static double reading_ms(const bench_options *options, size_t bytes) {
    char *block = memset(memory_alloc(bytes), 1, bytes);
    double least_ms = HUGE_VAL;
    for (int i = 0; i < FLOOR_TRIES; i++) {
        char *volatile unknown = block; // or the compiler would know the answer
        double began_ms = bench_now_ms(options);
        ENSURE(memchr(unknown, 0, bytes) == NULL);
        least_ms = fmin(least_ms, bench_now_ms(options) - began_ms);
    }
    memory_free(block);
    return least_ms;
}

static void time_ticks(scene_run *run, scene_motion *ends, uint64_t own_bytes, measurement *result) {
    uint64_t most_bytes = 0;
    uint64_t constraint_bytes = 0;
    scene_traffic traffic = {0};
    for (uint32_t tick = 0; tick < result->ticks; tick++) {
        memory_usage before = memory_usage_now();
        double took_ms = scene_run_tick(run);
        memory_usage after = memory_usage_now();

        if (run->bodies.items[0].form == SCENE_CHARACTER) {
            scene_read_motions(run->sim, run->ids, run->bodies.count, ends);
        }
        result->mean_ms += took_ms / result->ticks;
        result->worst_ms = fmax(took_ms, result->worst_ms);
        result->paired_ms += tick < result->paired_ticks ? took_ms / result->paired_ticks : 0;
        result->steady_allocations += tick >= result->ticks / 2 ? after.allocations - before.allocations : 0;
        most_bytes = after.live_bytes > most_bytes ? after.live_bytes : most_bytes;
        traffic = scene_last_traffic(world_scene(run->sim));
        constraint_bytes += traffic.constraint_bytes;
    }
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        result->phase_ms[phase] = run->phase_total_ms[phase] / result->ticks;
    }
    result->bytes_per_body =
        (double)(most_bytes - run->bytes_before - own_bytes) / (double)world_entity_count(run->sim);
    result->floor_ms[PHASE_MOVE] = reading_ms(&run->options, traffic.row_bytes);
    size_t mean_bytes = (size_t)(constraint_bytes / result->ticks);
    result->floor_ms[PHASE_SOLVE] =
        mean_bytes ? traffic.constraint_passes * reading_ms(&run->options, mean_bytes) : 0;
}

static void run_peer(const scene_run *run, scene_motion *ends, measurement *result) {
    bullet_peer *peer = bullet_peer_create(result->measured, &run->bodies);
    double began_ms = bench_now_ms(&run->options);
    for (uint32_t tick = 0; tick < result->paired_ticks; tick++) {
        bullet_peer_step(peer);
    }
    result->peer_ms = (bench_now_ms(&run->options) - began_ms) / result->paired_ticks;
    bullet_peer_read_motions(peer, ends);
    result->peer_verdict = result->measured->judge(result->measured, &run->bodies, ends);
    bullet_peer_destroy(peer);
}

bool measure_scene(const bench_scene *chosen, const bench_options *options, measurement *result,
                   failure *why) {
    scene_run run;
    if (!scene_run_open(&run, chosen, options, why)) {
        return false;
    }
    uint32_t ticks = options->ticks ? options->ticks : chosen->ticks;
    uint32_t paired_ticks = ticks < chosen->peer_ticks ? ticks : chosen->peer_ticks;
    *result = (measurement){.measured = chosen,
                            .kernels = world_kernel_name(run.sim),
                            .bodies = run.bodies.count,
                            .ticks = ticks,
                            .judged = ticks >= chosen->ticks,
                            .paired_ticks = options->skip_peer ? 0 : paired_ticks};
    scene_motion *ends = memory_zeroed(run.bodies.count, sizeof *ends);
    time_ticks(&run, ends, run.bodies.count * sizeof *ends, result);
    result->hash = world_hash(run.sim);
    scene_read_motions(run.sim, run.ids, run.bodies.count, ends);
    result->verdict = chosen->judge(chosen, &run.bodies, ends);
    uint32_t allowed = chosen->never_steady ? ticks / 10 : 0;
    // With more threads, a worker's buffers still grow when it takes a larger share than it ever has.
    result->allocates =
        ticks == chosen->ticks && options->threads == 1 && result->steady_allocations > allowed;
    if (result->paired_ticks > 0) {
        run_peer(&run, ends, result);
    }
    memory_free(ends);
    scene_run_close(&run);
    return true;
}
