// One scene in a world of its own, stepped against a clock.
#pragma once

#include "tests/support/scene_world.h"

typedef struct {
    uint32_t threads;
    simd_choice simd;
    uint32_t ticks; // 0 is the scene's own length
    int64_t shift_metres;
    bool sleep;
    uint32_t sleepers;
    bool skip_peer;
    bool cpu_time; // of the stepping thread, in place of the wall clock
} bench_options;

typedef struct {
    bench_options options;
    scene_body_array bodies;
    far_id *ids;
    workers *pool;
    world *sim;
    uint64_t bytes_before; // that were live before the world was made
    double phase_began_ms, phase_total_ms[PHASE_COUNT];
} scene_run;

double bench_now_ms(const bench_options *options);

// `run` must stay where it is until it is closed. On failure it is closed already.
bool scene_run_open(scene_run *run, const bench_scene *chosen, const bench_options *options, failure *why);
void scene_run_close(scene_run *run);
// Returns the milliseconds that it took.
double scene_run_tick(scene_run *run);
