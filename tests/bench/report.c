// Lists a measurement's figures once, and lays them out as a table or as JSON.
#include "tests/bench/report.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *label, *key;
    int decimals;
    double value;
    bool is_phase;
} figure;

typedef ARRAY(figure) figure_array;

// Always in the same order. A scene with no peer lacks the last few.
static figure_array figures_of(const measurement *result) {
    figure_array all = {0};
    ARRAY_PUSH(all, (figure){"bodies", "bodies", 0, (double)result->bodies});
    ARRAY_PUSH(all, (figure){"ticks", "ticks", 0, result->ticks});
    ARRAY_PUSH(all, (figure){"ms per tick", "ms_per_tick", 3, result->mean_ms});
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const char *name = step_phase_name((step_phase)phase);
        ARRAY_PUSH(all, (figure){name, name, 3, result->phase_ms[phase], .is_phase = true});
        if (phase == PHASE_SOLVE || phase == PHASE_MOVE) {
            ARRAY_PUSH(all, (figure){"  floor", phase == PHASE_MOVE ? "move_floor" : "solve_floor", 3,
                                     result->floor_ms[phase], .is_phase = true});
        }
    }
    ARRAY_PUSH(all, (figure){"slowest tick, ms", "slowest_tick_ms", 3, result->worst_ms});
    ARRAY_PUSH(all, (figure){"bytes per body", "bytes_per_body", 0, result->bytes_per_body});
    ARRAY_PUSH(all, (figure){"allocations, second half", "steady_allocations", 0,
                             (double)result->steady_allocations});
    if (result->paired_ticks > 0) {
        ARRAY_PUSH(all, (figure){"ticks beside Bullet", "paired_ticks", 0, result->paired_ticks});
        ARRAY_PUSH(all, (figure){"  Farfield, ms per tick", "paired_ms_per_tick", 3, result->paired_ms});
        ARRAY_PUSH(all, (figure){"  Bullet, ms per tick", "bullet_ms_per_tick", 3, result->peer_ms});
        ARRAY_PUSH(
            all, (figure){"  Bullet / Farfield", "ratio_to_bullet", 2, result->peer_ms / result->paired_ms});
    }
    return all;
}

static void print_conditions(const measurement *result) {
    const char *outcome = result->verdict.met ? "met" : "NOT MET";
    printf("%s: %s\n  %s: %s (hash %016" PRIx64 ")\n", result->measured->name, result->measured->conditions,
           result->judged ? outcome : "not judged in so short a run", result->verdict.figures, result->hash);
    if (result->allocates) {
        printf("  NOT MET: a steady tick allocated\n");
    }
    if (result->paired_ticks > 0) {
        printf("  Bullet after %" PRIu32 " ticks: %s\n", result->paired_ticks, result->peer_verdict.figures);
    }
}

void report_table(const bench_options *options, const measurement *results, size_t count) {
    printf("threads %" PRIu32 ", kernels %s, shift %" PRId64 " m, sleep %s, sleepers %" PRIu32 ", %s\n\n",
           options->threads, results[0].kernels, options->shift_metres, options->sleep ? "on" : "by scene",
           options->sleepers, options->cpu_time ? "CPU time" : "wall clock");
    figure_array *columns = memory_zeroed(count, sizeof *columns);
    const figure_array *longest = columns;
    printf("%-26s", "");
    for (size_t i = 0; i < count; i++) {
        columns[i] = figures_of(&results[i]);
        longest = columns[i].count > longest->count ? &columns[i] : longest;
        printf("%13s", results[i].measured->name);
    }
    for (size_t row = 0; row < longest->count; row++) {
        const figure *first = &longest->items[row];
        printf(first->is_phase ? "\n  %-24s" : "\n%-26s", first->label);
        for (size_t i = 0; i < count; i++) {
            if (row < columns[i].count) {
                printf("%13.*f", first->decimals, columns[i].items[row].value);
            } else {
                printf("%13s", "-");
            }
        }
    }
    printf("\n\n");
    for (size_t i = 0; i < count; i++) {
        print_conditions(&results[i]);
        ARRAY_FREE(columns[i]);
    }
    memory_free(columns);
}

static const char *json_bool(bool value) {
    return value ? "true" : "false";
}

// All text here is the benchmark's own, and needs no escaping.
static void print_scene_json(const measurement *result) {
    printf("{\"scene\": \"%s\", \"hash\": \"%016" PRIx64 "\", \"quality\": \"%s\", \"conditions_met\": %s",
           result->measured->name, result->hash, result->verdict.figures,
           result->judged ? json_bool(result->verdict.met && !result->allocates) : "null");
    figure_array all = figures_of(result);
    for (size_t i = 0; i < all.count; i++) {
        const figure *item = &all.items[i];
        printf(item->is_phase ? ", \"%s_ms\": %.*f" : ", \"%s\": %.*f", item->key, item->decimals,
               item->value);
    }
    ARRAY_FREE(all);
    printf("}");
}

void report_json(const bench_options *options, const measurement *results, size_t count) {
    printf("{\"threads\": %" PRIu32 ", \"kernels\": \"%s\", \"shift\": \"%" PRId64 "\", \"sleep\": %s, "
           "\"sleepers\": %" PRIu32 ", \"cpu_time\": %s, \"results\": [",
           options->threads, results[0].kernels, options->shift_metres, json_bool(options->sleep),
           options->sleepers, json_bool(options->cpu_time));
    for (size_t i = 0; i < count; i++) {
        printf("%s\n  ", i > 0 ? "," : "");
        print_scene_json(&results[i]);
    }
    printf("\n]}\n");
}
