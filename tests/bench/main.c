// The benchmark's command line. Exits with 1 when a scene misses its conditions, and 2 on bad usage.
#include "common/space/position_text.h"
#include "tests/bench/ratios.h"
#include "tests/bench/recovery.h"
#include "tests/bench/replication_costs.h"
#include "tests/bench/report.h"
#include "tests/bench/soak.h"
#include "tests/bench/town.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

// In the order in which they run.
typedef enum {
    PART_SCENES,
    PART_RATIOS,
    PART_LARGEST,
    PART_REPLICATION,
    PART_TOWN,
    PART_RECOVERY,
    PART_SOAK,
    PART_COUNT
} part;

static const char *const part_keys[PART_COUNT] = {"scenes", "ratios",   "largest", "replication",
                                                  "town",   "recovery", "soak"};

typedef struct {
    bench_options options;
    ARRAY(bench_scene) scenes;
    uint32_t seconds;     // 0 unless given
    uint32_t comparisons; // a bit each
    bool parts[PART_COUNT];
    bool narrowed; // by any flag that says what to run, or how
    bool threads_given, json, help;
} request;

static const struct option flags[] = {
    {"scene", required_argument, NULL, 's'},   {"threads", required_argument, NULL, 't'},
    {"simd", required_argument, NULL, 'v'},    {"ticks", required_argument, NULL, 'n'},
    {"shift", required_argument, NULL, 'm'},   {"sleepers", required_argument, NULL, 'z'},
    {"no-peer", no_argument, NULL, 'p'},       {"cpu-time", no_argument, NULL, 'c'},
    {"replication", no_argument, NULL, 'r'},   {"json", no_argument, NULL, 'j'},
    {"town", no_argument, NULL, 'w'},          {"seconds", required_argument, NULL, 'e'},
    {"recovery", no_argument, NULL, 'R'},      {"soak", no_argument, NULL, 'S'},
    {"compare", required_argument, NULL, 'C'}, {"largest", no_argument, NULL, 'L'},
    {"help", no_argument, NULL, 'h'},          {0},
};

static void print_help(void) {
    printf("Runs scenes through Farfield and Bullet, and compares their time per tick. With no flags\n"
           "but --json and --seconds, it goes on to the bit counts and the town.\n\n"
           "  --scene NAME    may be repeated; one of");
    for (size_t i = 0; scene_at(i); i++) {
        printf(" %s", scene_at(i)->name);
    }
    printf("\n  --threads N     for Farfield (1); Bullet always has one\n"
           "  --simd KERNELS  auto, baseline or scalar\n"
           "  --ticks N       in place of each scene's own length\n"
           "  --shift METRES  moves Farfield's scene this far along every axis\n"
           "  --sleepers N    turns sleep on, and adds N sleeping bodies to Farfield's world\n"
           "  --no-peer       skips Bullet\n"
           "  --cpu-time      times the stepping thread instead of the wall clock, for a busy machine\n"
           "  --json          prints one JSON object\n\n"
           "These run in place of the scenes, and may be combined:\n"
           "  --compare WHAT  threads, shift, sleepers, size or all: what each does to a tick's time\n"
           "  --largest       finds the largest drift world that holds 60 Hz, on two threads or --threads\n"
           "  --replication   counts the bits in snapshots\n"
           "  --town          runs the server in $FARFIELD with 1,000 bots\n"
           "  --recovery      serves drift, and times a checkpoint's stall and a restart after a kill\n"
           "  --soak          serves steady churn; memory must stay flat, and every tick must replay\n"
           "  --seconds N     for which the town (60) or the soak (600) runs\n\n"
           "Example: make bench BENCH_FLAGS='--scene drift --shift 1e15 --no-peer'\n");
}

// Reads it as a coordinate, which is exact and allows "1e15".
static bool parse_whole(const char *flag, const char *text, int64_t least, int64_t most, int64_t *value) {
    far_position at = {0};
    bool whole = position_axis_from_text(text, strlen(text), 0, 0, &at) == CONVERSION_EXACT &&
                 position_lattice(&at, 0) % (1 << LATTICE_BITS) == 0;
    *value = position_metre(&at, 0);
    if (!whole || *value < least || *value > most) {
        (void)fprintf(stderr, "bench: %s takes a whole number from %" PRId64 " to %" PRId64 "\n", flag, least,
                      most);
        return false;
    }
    return true;
}

static bool parse_count(const char *flag, const char *text, uint32_t least, uint32_t most, uint32_t *count) {
    int64_t value = 0;
    bool parsed = parse_whole(flag, text, least, most, &value);
    *count = (uint32_t)value;
    return parsed;
}

static bool parse_simd(const char *text, simd_choice *simd) {
    static const char *const names[] = {
        [SIMD_AUTO] = "auto", [SIMD_BASELINE] = "baseline", [SIMD_SCALAR] = "scalar"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *simd = (simd_choice)i;
            return true;
        }
    }
    (void)fprintf(stderr, "bench: --simd takes auto, baseline or scalar\n");
    return false;
}

static bool add_scene(request *asked, const char *name) {
    const bench_scene *named = scene_named(name);
    if (!named) {
        (void)fprintf(stderr, "bench: there is no scene \"%s\"; --help lists them\n", name);
        return false;
    }
    ARRAY_PUSH(asked->scenes, *named);
    return true;
}

static bool add_comparison(request *asked, const char *name) {
    uint32_t named = 0;
    for (uint32_t i = 0; i < COMPARISON_COUNT; i++) {
        named |= (uint32_t)(strcmp(name, "all") == 0 || strcmp(name, comparison_names[i]) == 0) << i;
    }
    if (!named) {
        (void)fprintf(stderr, "bench: --compare takes threads, shift, sleepers, size or all\n");
    }
    asked->comparisons |= named;
    return asked->parts[PART_RATIOS] = named != 0;
}

static bool apply_flag(request *asked, int flag, const char *text) {
    const int64_t farthest_shift = METRE_LIMIT - 10000;
    bench_options *options = &asked->options;
    asked->narrowed |= flag != 'j' && flag != 'e';
    switch (flag) {
    case 's':
        return add_scene(asked, text);
    case 't':
        asked->threads_given = true;
        return parse_count("--threads", text, 1, WORKERS_MAX, &options->threads);
    case 'v':
        return parse_simd(text, &options->simd);
    case 'n':
        return parse_count("--ticks", text, 1, 1000000, &options->ticks);
    case 'm':
        return parse_whole("--shift", text, -farthest_shift, farthest_shift, &options->shift_metres);
    case 'z':
        options->sleep = true;
        return parse_count("--sleepers", text, 0, ENTITIES_MAX / 2, &options->sleepers);
    case 'p':
        return options->skip_peer = true;
    case 'c':
        return options->cpu_time = true;
    case 'C':
        return add_comparison(asked, text);
    case 'L':
        return asked->parts[PART_LARGEST] = true;
    case 'r':
        return asked->parts[PART_REPLICATION] = true;
    case 'w':
        return asked->parts[PART_TOWN] = true;
    case 'R':
        return asked->parts[PART_RECOVERY] = true;
    case 'S':
        return asked->parts[PART_SOAK] = true;
    case 'e':
        return parse_count("--seconds", text, 1, 3600, &asked->seconds);
    case 'j':
        return asked->json = true;
    case 'h':
        return asked->help = true;
    default:
        return false;
    }
}

static bool parse_request(int argc, char **argv, request *asked) {
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (!apply_flag(asked, flag, optarg)) {
            return false;
        }
    }
    if (optind < argc) {
        (void)fprintf(stderr, "bench: unexpected \"%s\"; see --help\n", argv[optind]);
        return false;
    }
    bool any_part = false;
    for (size_t i = 0; i < PART_COUNT; i++) {
        any_part |= asked->parts[i];
    }
    asked->parts[PART_SCENES] = !any_part;
    asked->parts[PART_REPLICATION] |= !asked->narrowed;
    asked->parts[PART_TOWN] |= !asked->narrowed;
    bool use_defaults = asked->scenes.count == 0;
    for (size_t i = 0; use_defaults && scene_at(i); i++) {
        if (!scene_at(i)->on_request) {
            ARRAY_PUSH(asked->scenes, *scene_at(i));
        }
    }
    return true;
}

static bool run_scenes(const request *asked) {
    measurement *results = memory_zeroed(asked->scenes.count, sizeof *results);
    bool all_met = true;
    for (size_t i = 0; i < asked->scenes.count; i++) {
        (void)fprintf(stderr, "bench: running %s\n", asked->scenes.items[i].name);
        failure why;
        if (!measure_scene(&asked->scenes.items[i], &asked->options, &results[i], &why)) {
            (void)fprintf(stderr, "bench: %s\n", why.message);
            printf("%s", asked->json ? "null\n" : "");
            memory_free(results);
            return false;
        }
        all_met = all_met && (results[i].verdict.met || !results[i].judged) && !results[i].allocates;
    }
    (asked->json ? report_json : report_table)(&asked->options, results, asked->scenes.count);
    memory_free(results);
    return all_met;
}

static bool run_part(const request *asked, part which) {
    bench_options options = asked->options;
    switch (which) {
    case PART_SCENES:
        return run_scenes(asked);
    case PART_RATIOS:
        return report_ratios(asked->comparisons, asked->scenes.items, asked->scenes.count, &options,
                             asked->json);
    case PART_LARGEST:
        options.threads = asked->threads_given ? options.threads : 2;
        return report_largest(&options, asked->json);
    case PART_REPLICATION:
        return report_replication_costs(asked->json);
    case PART_TOWN:
        return report_town(asked->seconds ? asked->seconds : 60, options.threads, asked->json);
    case PART_RECOVERY:
        return report_recovery(options.threads, asked->json);
    default:
        return report_soak(asked->seconds ? asked->seconds : 600, options.threads, asked->json);
    }
}

// In JSON, each part prints one value.
static bool run_parts(const request *asked) {
    bool all_met = true;
    const char *lead_in = "{";
    for (int which = 0; which < PART_COUNT; which++) {
        if (!asked->parts[which]) {
            continue;
        }
        if (asked->json) {
            printf("%s\"%s\": ", lead_in, part_keys[which]);
            lead_in = ", ";
        }
        // Some parts fork.
        (void)fflush(stdout);
        all_met = run_part(asked, (part)which) && all_met;
    }
    printf("%s", asked->json ? "}\n" : "");
    return all_met;
}

int main(int argc, char **argv) {
    request asked = {.options.threads = 1};
    int status = 0;
    if (!parse_request(argc, argv, &asked)) {
        status = 2;
    } else if (asked.help) {
        print_help();
    } else if (!run_parts(&asked)) {
        status = 1;
    }
    ARRAY_FREE(asked.scenes);
    return status;
}
