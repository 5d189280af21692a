// farfield trace cut, repair and branch.
#include "server/cli/trace_edit.h"

#include "server/cli/output_file.h"
#include "server/cli/output_guard.h"
#include "server/cli/trace_input.h"
#include "server/serve/crash_report.h"
#include "server/storage/data_dir.h"
#include "server/storage/trace_files.h"
#include "server/trace/cut.h"
#include "server/trace/repair.h"

#include <inttypes.h>
#include <stdio.h>

#define OUT_OPTION                                                                                           \
    { "--out", OPTION_TEXT, "FILE", "the new trace", .required = true }

static bool open_new_trace(const cli_call *call, const trace_input *input, output_file *out, failure *why) {
    const char *path = cli_text(call, "--out");
    if (strcmp(path, "-") == 0) {
        return refuse(why, FAILURE_INVALID, "--out", "--out must name a file");
    }
    return check_distinct_files(path, input->path, why) && output_open(out, path, OUTPUT_WHEN_FINISHED, why);
}

static void print_made(const cli_call *call, const char *path, uint64_t first_tick, const world *sim) {
    if (!cli_wants_json(call)) {
        (void)printf("%s holds tick %" PRIu64 " to tick %" PRIu64 "\n", path, first_tick, world_tick(sim));
        return;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_unsigned(&out, "first_tick", first_tick);
    json_put_unsigned(&out, "tick", world_tick(sim));
    json_put_unsigned(&out, "entities", world_entity_count(sim));
    json_put_hash(&out, "hash", world_hash(sim));
    json_end_object(&out);
    cli_print_json(&out);
}

static bool cut_into(const cli_call *call, trace_input *input, workers *pool, failure *why) {
    uint64_t from = 0;
    uint64_t to = 0;
    output_file out;
    if (!trace_input_range(input, call, &from, &to, why) || !open_new_trace(call, input, &out, why)) {
        return false;
    }
    trace_replay *replay = cli_given(call, "--from")
                               ? trace_input_play_to(input, from, pool, why)
                               : trace_input_play(input, (replay_options){.computing.pool = pool}, why);
    from = replay ? world_tick(replay_world(replay)) : 0;
    bool cut = replay && trace_cut(replay, to, (trace_sink){output_write, &out}, why) &&
               check_reached(replay, to, why);
    cut = output_finish(&out, cut, why) &&
          trace_files_keep(world_get_settings(replay_world(replay)), NULL, out.path, why);
    if (cut) {
        print_made(call, out.path, from, replay_world(replay));
    }
    replay_close(replay);
    return cut;
}

static bool branch_into(const cli_call *call, trace_input *input, workers *pool, failure *why) {
    uint64_t tick = UINT64_MAX;
    trace_replay *replay = trace_input_tick(input, call, "--at", &tick, why)
                               ? trace_input_play_to(input, tick, pool, why)
                               : NULL;
    bool made = replay && data_dir_create(cli_text(call, "--data"), replay_world(replay), NULL, why);
    if (made) {
        print_made(call, cli_text(call, "--data"), world_tick(replay_world(replay)), replay_world(replay));
    }
    replay_close(replay);
    return made;
}

static int run_simulating(const cli_call *call, bool (*verb)(const cli_call *call, trace_input *input,
                                                             workers *pool, failure *why)) {
    failure why;
    trace_input input;
    workers *pool = workers_for(call);
    crash_report_watch_offline();
    bool done =
        trace_input_open(&input, call, cli_text(call, "TRACE"), &why) && verb(call, &input, pool, &why);
    workers_destroy(pool);
    return done ? STATUS_OK : cli_fail(call, &why);
}

static int run_cut(const cli_call *call) {
    return run_simulating(call, cut_into);
}

static int run_branch(const cli_call *call) {
    return run_simulating(call, branch_into);
}

static void print_repair(const cli_call *call, const trace_input *input, const char *name,
                         const repair_report *report) {
    if (cli_wants_json(call)) {
        json_writer out = {0};
        json_begin_object(&out, NULL);
        json_put_text(&out, "trace", name);
        json_put_unsigned(&out, "tick", report->tick);
        json_put_bool(&out, "keyframe_rebuilt", report->keyframe_rebuilt);
        json_put_bool(&out, "damaged", report->damaged);
        json_put_text(&out, "damage", report->damaged ? report->damage.message : "");
        json_put_bool(&out, "diverged", report->diverged);
        json_put_bool(&out, "checked", !report->unchecked.code && !report->keyframe_rebuilt);
        json_put_unsigned(&out, "kept_bytes", report->kept_bytes);
        json_put_unsigned(&out, "torn_bytes", report->torn_bytes);
        json_put_unsigned(&out, "later_changes", report->later_changes);
        json_put_unsigned(&out, "later_changes_kept", report->later_changes_kept);
        json_end_object(&out);
        cli_print_json(&out);
        return;
    }
    if (!input->source.name) {
        (void)printf("only the newest trace, %s, was read; name an older one to repair it\n", name);
    }
    if (report->diverged) {
        (void)printf("%s\n%s holds tick %" PRIu64 ", the last that matches, with the %" PRIu64
                     " admin changes that came after it\n",
                     report->divergence.message, cli_text(call, "--out"), report->tick,
                     report->later_changes);
        if (report->later_changes_kept < report->later_changes) {
            (void)printf("%" PRIu64 " of them changed an entity that only the lost ticks made\n",
                         report->later_changes - report->later_changes_kept);
        }
        if (report->damaged) {
            (void)printf("%s\n", report->damage.message);
        }
        return;
    }
    if (report->unchecked.code) {
        (void)printf("its hashes could not be checked: %s\n", report->unchecked.message);
    }
    if (report->keyframe_rebuilt) {
        (void)printf("the keyframe was damaged, and has been made again from the trace before it\n");
    }
    (void)printf("%s\n%s holds everything up to tick %" PRIu64 "\n",
                 report->damaged ? report->damage.message : "the records are whole", cli_text(call, "--out"),
                 report->tick);
    if (report->later_changes) {
        (void)printf("%" PRIu64 " admin changes can be read after the damage, and %" PRIu64 " were added\n",
                     report->later_changes, report->later_changes_kept);
    }
}

// Of a directory, it is the newest trace that a server needs.
static bool choose_trace(const trace_input *input, char name[DISK_NAME_BYTES], failure *why) {
    if (input->source.name) {
        (void)snprintf(name, DISK_NAME_BYTES, "%s", input->source.name);
        return true;
    }
    uint64_t newest = 0;
    bool listed = newest_trace_sequence(input->source.store, &newest, why);
    trace_name(newest, name);
    return listed && (newest || refuse(why, FAILURE_NOT_FOUND, NULL, "%s holds no trace", input->path));
}

// The repair has succeeded by now, and stands even when they cannot be found.
static void bring_files_along(const trace_input *input, const char *name, const char *path) {
    failure why;
    trace_reader *reader = trace_reader_open(input->source.store, name, &why);
    bool kept = reader && trace_files_keep(trace_reader_settings(reader), &input->files, path, &why);
    trace_reader_close(reader);
    if (!kept) {
        (void)fprintf(stderr, "farfield: %s\n", why.message);
    }
}

static int run_repair(const cli_call *call) {
    failure why;
    trace_input input;
    char name[DISK_NAME_BYTES];
    output_file out;
    if (!trace_input_open(&input, call, cli_text(call, "TRACE"), &why) || !choose_trace(&input, name, &why) ||
        !open_new_trace(call, &input, &out, &why)) {
        return cli_fail(call, &why);
    }
    crash_report_watch_offline();
    repair_report report;
    repair_options options = {cli_given(call, "--later-changes") || !cli_given(call, "--no-later-changes"),
                              {.assets = trace_input_assets(&input)}};
    bool saved =
        trace_repair(input.source.store, name, &options, (trace_sink){output_write, &out}, &report, &why);
    if (!output_finish(&out, saved && !input.distrust.code, &why)) {
        return cli_fail(call, input.distrust.code ? &input.distrust : &why);
    }
    bring_files_along(&input, name, out.path);
    print_repair(call, &input, name, &report);
    return STATUS_OK;
}

static const cli_option cut_options[] = {
    TRACE_ARGUMENT,
    {"--from", OPTION_TEXT, "TICK", "the tick or time of day of its keyframe; by default the first"},
    {"--to", OPTION_TEXT, "TICK", "where it ends; by default the last, and the same as --from for a save"},
    OUT_OPTION,
    THREADS_OPTION,
};

const cli_command trace_cut_command = {
    .name = "cut",
    .summary = "make a small trace that stands alone, or a save",
    .example = "farfield trace cut data --from 9000 --to 9100 --out bug.trace",
    CLI_OPTIONS(cut_options),
    .run = run_cut,
};

static const cli_option repair_arguments[] = {
    {"TRACE", OPTION_TEXT, .help = "a damaged trace, or a data directory for its newest", .required = true},
    OUT_OPTION,
    {"--later-changes", OPTION_FLAG,
     .help = "apply the admin changes that can be read after the damage, which is the default"},
    {"--no-later-changes", OPTION_FLAG, .help = "leave them out"},
};

const cli_command trace_repair_command = {
    .name = "repair",
    .summary = "save what can be trusted of a damaged or diverging trace into a new file",
    .details = "Where a hash differs, it keeps the last tick that matched and every admin change after it.\n"
               "To serve it, use \"trace branch\", or put the new file in the place of a damaged newest one.",
    .example = "farfield trace repair data/0000000007.trace --out repaired.trace",
    CLI_OPTIONS(repair_arguments),
    .run = run_repair,
};

static const cli_option branch_options[] = {
    TRACE_ARGUMENT,
    {"--at", OPTION_TEXT, "TICK", "the tick or time of day; by default the last"},
    {"--data", OPTION_TEXT, "DIR", "the new data directory", .required = true},
    THREADS_OPTION,
};

const cli_command trace_branch_command = {
    .name = "branch",
    .summary = "start a new data directory from any tick, for \"serve\" to resume",
    .example = "farfield trace branch data --at 21:14 --data rolled-back\n"
               "farfield serve world.json --data rolled-back",
    CLI_OPTIONS(branch_options),
    .run = run_branch,
};
