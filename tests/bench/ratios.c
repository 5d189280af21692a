// A machine's speed wanders more than these ratios do. So two worlds take short turns, and a ratio is the
// median over the turns.
#include "tests/bench/ratios.h"

#include "tests/bench/figures.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TURN_TICKS = 12,
    UNTIMED_TICKS = 2, // of a turn, while the world comes back into the cache
    LATE_TICKS_PERCENT = 1,
    LARGEST_SIDE = 640,
};

const char *const comparison_names[COMPARISON_COUNT] = {"threads", "shift", "sleepers", "size"};

typedef struct {
    const bench_scene *scene;
    bench_options options;
} contender;

typedef struct {
    char key[48], meaning[160];
    double value;
} ratio;

typedef ARRAY(ratio) ratio_array;

static int compare_doubles(const void *first, const void *second) {
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

static double take_turn(scene_run *run) {
    double total_ms = 0;
    for (int tick = 0; tick < TURN_TICKS; tick++) {
        double took_ms = scene_run_tick(run);
        total_ms += tick < UNTIMED_TICKS ? 0 : took_ms;
    }
    return total_ms / (TURN_TICKS - UNTIMED_TICKS);
}

// The first one's time over the second's.
static void alternate(scene_run runs[2], uint32_t ticks, const char *meaning, ratio *found) {
    size_t turns = (ticks + TURN_TICKS - 1) / TURN_TICKS;
    double *ratios = memory_alloc(turns * sizeof *ratios);
    double mean_ms[2] = {0};
    for (size_t turn = 0; turn < turns; turn++) {
        double first_ms = take_turn(&runs[0]);
        double second_ms = take_turn(&runs[1]);
        ratios[turn] = first_ms / second_ms;
        mean_ms[0] += first_ms / (double)turns;
        mean_ms[1] += second_ms / (double)turns;
    }
    qsort(ratios, turns, sizeof *ratios, compare_doubles);
    found->value = ratios[turns / 2];
    (void)snprintf(found->meaning + strlen(found->meaning), sizeof found->meaning - strlen(found->meaning),
                   "%s; means %.2f and %.2f ms", meaning, mean_ms[0], mean_ms[1]);
    memory_free(ratios);
}

// Makes two equal contenders differ, and says what their ratio then means.
static const char *set_apart(comparison kind, contender both[2]) {
    switch (kind) {
    case COMPARE_THREADS:
        both[0].options.threads = 1;
        both[1].options.threads = both[1].options.threads > 1 ? both[1].options.threads : 2;
        return both[1].options.threads == 2 ? "on one thread / on two (target 1.6 or more)"
                                            : "on one thread / on --threads";
    case COMPARE_SHIFT:
        both[0].options.shift_metres = 1000000000000000;
        both[1].options.shift_metres = 0;
        return "at 10^15 m / at the origin (target 0.95 to 1.05)";
    case COMPARE_SLEEPERS:
        both[0].options.sleep = both[1].options.sleep = true;
        both[0].options.sleepers = 1000000;
        both[1].options.sleepers = 0;
        return "with a million sleepers / with none (target under 1.05)";
    default:
        both[0].scene = scene_named("drift-large");
        return "with ten times the bodies / as it is (target 12 or less)";
    }
}

static bool compare(comparison kind, const bench_scene *chosen, const bench_options *options,
                    ratio_array *found, failure *why) {
    (void)fprintf(stderr, "bench: comparing %s on %s\n", comparison_names[kind], chosen->name);
    contender both[2] = {{chosen, *options}, {chosen, *options}};
    const char *meaning = set_apart(kind, both);
    scene_run runs[2];
    if (!scene_run_open(&runs[0], both[0].scene, &both[0].options, why)) {
        return false;
    }
    if (!scene_run_open(&runs[1], both[1].scene, &both[1].options, why)) {
        scene_run_close(&runs[0]);
        return false;
    }
    ratio *made = ARRAY_ADD(*found);
    (void)snprintf(made->key, sizeof made->key, "%s_%s", chosen->name, comparison_names[kind]);
    (void)snprintf(made->meaning, sizeof made->meaning, "%s ", chosen->name);
    alternate(runs, options->ticks ? options->ticks : chosen->ticks, meaning, made);
    bool agreed = kind != COMPARE_THREADS || world_hash(runs[0].sim) == world_hash(runs[1].sim);
    scene_run_close(&runs[0]);
    scene_run_close(&runs[1]);
    return agreed || refuse(why, FAILURE_CONFLICT, NULL, "threads changed the hash of %s", chosen->name);
}

bool report_ratios(uint32_t chosen, const bench_scene *scenes, size_t scene_count,
                   const bench_options *options, bool json) {
    ratio_array found = {0};
    failure why;
    bool sound = true;
    for (size_t i = 0; i < scene_count && sound && (chosen >> COMPARE_THREADS & 1); i++) {
        sound = compare(COMPARE_THREADS, &scenes[i], options, &found, &why);
    }
    for (int kind = COMPARE_THREADS + 1; kind < COMPARISON_COUNT && sound; kind++) {
        sound =
            !(chosen >> kind & 1) || compare((comparison)kind, scene_named("drift"), options, &found, &why);
    }
    figure *figures = memory_zeroed(found.count, sizeof *figures);
    for (size_t i = 0; i < found.count; i++) {
        figures[i] = (figure){found.items[i].key, found.items[i].meaning, found.items[i].value};
    }
    printf("%s", json && found.count == 0 ? "{}\n" : "");
    figures_print("Ratios of the time of a tick, in alternating turns", figures, found.count, json);
    memory_free(figures);
    ARRAY_FREE(found);
    if (!sound) {
        (void)fprintf(stderr, "bench: %s\n", why.message);
    }
    return sound;
}

typedef struct {
    uint32_t side;
    double bodies, mean_ms;
} world_size;

// Keeps in `largest` the last size that held.
static bool holds_rate(uint32_t side, const bench_options *options, world_size *largest) {
    bench_scene sized = *scene_named("drift");
    sized.size[0] = sized.size[2] = side;
    uint32_t ticks = options->ticks ? options->ticks : sized.ticks;
    scene_run run;
    if (!scene_run_open(&run, &sized, options, NULL)) {
        return false;
    }
    // The first tick finds the pairs of all the bodies that were just spawned.
    (void)scene_run_tick(&run);
    world_size tried = {side, (double)run.bodies.count, 0};
    bool held = true;
    for (uint32_t tick = 0, late = 0; tick < ticks && held; tick++) {
        double took_ms = scene_run_tick(&run);
        tried.mean_ms += took_ms / ticks;
        late += took_ms > 1000.0 / SCENE_TICK_RATE;
        held = 100 * late <= LATE_TICKS_PERCENT * ticks;
    }
    (void)fprintf(stderr, "bench: %.0f bodies %s\n", tried.bodies, held ? "hold 60 Hz" : "do not");
    scene_run_close(&run);
    *largest = held ? tried : *largest;
    return held;
}

bool report_largest(const bench_options *options, bool json) {
    world_size largest = {0};
    // Until the sides are within 2%, and so the bodies within 4%.
    for (uint32_t too_large = LARGEST_SIDE; too_large > largest.side + 1 + largest.side / 50;) {
        uint32_t side = (largest.side + too_large) / 2;
        too_large = holds_rate(side, options, &largest) ? too_large : side;
    }
    const figure figures[] = {
        {"bodies", "bodies, with 99% of ticks under 16.7 ms", largest.bodies},
        {"ms_per_tick", "ms per tick", largest.mean_ms},
        {"threads", "threads", options->threads},
    };
    figures_print("The largest drift world that holds 60 Hz", figures, COUNT_OF(figures), json);
    return largest.side > 0;
}
