// Makes a scene's world, and times its ticks and their phases.
#include "tests/bench/scene_run.h"

#include <time.h>

double bench_now_ms(const bench_options *options) {
    struct timespec now;
    clock_gettime(options->cpu_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void time_phase(void *context, step_phase phase) {
    scene_run *run = context;
    double now = bench_now_ms(&run->options);
    run->phase_total_ms[phase] += now - run->phase_began_ms;
    run->phase_began_ms = now;
}

bool scene_run_open(scene_run *run, const bench_scene *chosen, const bench_options *options, failure *why) {
    *run = (scene_run){
        .options = *options, .bodies = scene_build(chosen), .pool = workers_create(options->threads)};
    run->ids = memory_zeroed(run->bodies.count, sizeof *run->ids);
    const int64_t origin[3] = {options->shift_metres, options->shift_metres, options->shift_metres};
    world_settings settings = scene_settings(chosen, origin);
    settings.sleep |= options->sleep;
    run->bytes_before = memory_usage_now().live_bytes;
    run->sim = world_create(
        &settings,
        &(world_options){.pool = run->pool, .simd = options->simd, .phase_done = time_phase, .context = run});
    world_settings_free(&settings);
    if (!scene_add_sleepers(run->sim, options->sleepers)) {
        scene_run_close(run);
        return refuse(why, FAILURE_CONFLICT, NULL, "the extra bodies did not fall asleep");
    }
    scene_spawn(run->sim, &run->bodies, run->ids);
    memset(run->phase_total_ms, 0, sizeof run->phase_total_ms);
    return true;
}

void scene_run_close(scene_run *run) {
    world_destroy(run->sim);
    workers_destroy(run->pool);
    memory_free(run->ids);
    ARRAY_FREE(run->bodies);
}

double scene_run_tick(scene_run *run) {
    double began_ms = run->phase_began_ms = bench_now_ms(&run->options);
    world_step(run->sim, NULL, 0);
    return bench_now_ms(&run->options) - began_ms;
}
