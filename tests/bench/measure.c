// Times ticks and their phases, and counts memory.
#include "tests/bench/measure.h"

#include "tests/bench/bullet_peer.h"

#include <time.h>

static double now_ms(const bench_options *options) {
    struct timespec now;
    clock_gettime(options->cpu_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

typedef struct {
    const bench_options *options;
    scene_body_array bodies;
    far_id *ids;
    scene_motion *ends;
    double phase_began_ms, phase_total_ms[PHASE_COUNT];
} scene_run;

static void time_phase(void *context, step_phase phase) {
    scene_run *run = context;
    double now = now_ms(run->options);
    run->phase_total_ms[phase] += now - run->phase_began_ms;
    run->phase_began_ms = now;
}

// Returns the most memory that was live after any tick.
static uint64_t time_ticks(scene_run *run, world *sim, measurement *result) {
    uint64_t most_bytes = 0;
    memset(run->phase_total_ms, 0, sizeof run->phase_total_ms);
    for (uint32_t tick = 0; tick < result->ticks; tick++) {
        memory_usage before = memory_usage_now();
        double began_ms = now_ms(run->options);
        run->phase_began_ms = began_ms;
        world_step(sim, NULL, 0);
        result->hash = world_hash(sim);
        double took_ms = now_ms(run->options) - began_ms;
        memory_usage after = memory_usage_now();

        if (result->measured->on_hills) {
            scene_read_motions(sim, run->ids, run->bodies.count, run->ends);
        }
        result->mean_ms += took_ms / result->ticks;
        result->worst_ms = took_ms > result->worst_ms ? took_ms : result->worst_ms;
        result->paired_ms += tick < result->paired_ticks ? took_ms / result->paired_ticks : 0;
        result->steady_allocations += tick >= result->ticks / 2 ? after.allocations - before.allocations : 0;
        most_bytes = after.live_bytes > most_bytes ? after.live_bytes : most_bytes;
    }
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        result->phase_ms[phase] = run->phase_total_ms[phase] / result->ticks;
    }
    return most_bytes;
}

static bool run_farfield(scene_run *run, measurement *result, failure *why) {
    const bench_options *options = run->options;
    const int64_t origin[3] = {options->shift_metres, options->shift_metres, options->shift_metres};
    world_settings settings = scene_settings(result->measured, origin);
    settings.sleep = options->sleep;
    workers *pool = workers_create(options->threads);
    uint64_t bytes_before = memory_usage_now().live_bytes;
    world *sim = world_create(
        &settings,
        &(world_options){.pool = pool, .simd = options->simd, .phase_done = time_phase, .context = run});
    bool ready = scene_add_sleepers(sim, options->sleepers);
    if (ready) {
        scene_spawn(sim, &run->bodies, run->ids);
        uint64_t bytes = time_ticks(run, sim, result) - bytes_before;
        result->bytes_per_body = (double)bytes / (double)world_entity_count(sim);
        result->kernels = world_kernel_name(sim);
        scene_read_motions(sim, run->ids, run->bodies.count, run->ends);
        result->verdict = result->measured->judge(result->measured, &run->bodies, run->ends);
    }
    world_destroy(sim);
    workers_destroy(pool);
    world_settings_free(&settings);
    return ready || refuse(why, FAILURE_CONFLICT, NULL, "the extra bodies did not fall asleep");
}

static void run_peer(scene_run *run, measurement *result) {
    bullet_peer *peer = bullet_peer_create(result->measured, &run->bodies);
    double began_ms = now_ms(run->options);
    for (uint32_t tick = 0; tick < result->paired_ticks; tick++) {
        bullet_peer_step(peer);
    }
    result->peer_ms = (now_ms(run->options) - began_ms) / result->paired_ticks;
    bullet_peer_read_motions(peer, run->ends);
    result->peer_verdict = result->measured->judge(result->measured, &run->bodies, run->ends);
    bullet_peer_destroy(peer);
}

bool measure_scene(const bench_scene *chosen, const bench_options *options, measurement *result,
                   failure *why) {
    scene_run run = {.options = options, .bodies = scene_build(chosen)};
    run.ids = memory_zeroed(run.bodies.count, sizeof *run.ids);
    run.ends = memory_zeroed(run.bodies.count, sizeof *run.ends);
    uint32_t ticks = options->ticks ? options->ticks : chosen->ticks;
    uint32_t paired_ticks = ticks < chosen->peer_ticks ? ticks : chosen->peer_ticks;
    *result = (measurement){.measured = chosen,
                            .bodies = run.bodies.count,
                            .ticks = ticks,
                            .judged = ticks >= chosen->ticks,
                            .paired_ticks = options->skip_peer ? 0 : paired_ticks};
    bool measured = run_farfield(&run, result, why);
    if (measured && result->paired_ticks > 0) {
        run_peer(&run, result);
    }
    memory_free(run.ids);
    memory_free(run.ends);
    ARRAY_FREE(run.bodies);
    return measured;
}
