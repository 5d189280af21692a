// farfield run: simulates a world file offline.
#include "server/cli/commands.h"
#include "server/cli/game_report.h"
#include "server/cli/load_world.h"
#include "server/cli/output_guard.h"
#include "server/cli/trace_input.h"
#include "server/cli/world_report.h"
#include "server/config/command_json.h"
#include "server/modules/game_audit.h"
#include "server/os/clock.h"
#include "server/os/log.h"
#include "server/serve/crash_report.h"
#include "server/storage/trace_files.h"
#include "server/trace/writer.h"

#include <inttypes.h>
#include <stdio.h>

// The --commands file, read one command ahead.
typedef struct {
    command_lines *lines;
    timed_command next;
    bool has_next;
    uint64_t count;
} script;

typedef struct {
    world *sim;
    script orders;
    command_list commands; // for the coming tick
    output_file trace;
    bool tracing;
    byte_writer records;
    game_report game;
    uint64_t step_ns, given, skipped;
} offline_run;

static bool check_script(script *orders, const char *path, failure *why) {
    uint64_t tick = 0;
    size_t at_tick = 0;
    while (command_lines_next(orders->lines, &orders->next, why)) {
        at_tick = orders->next.tick == tick ? at_tick : 0;
        at_tick += orders->next.between_ticks ? 0 : commands_weight(&orders->next.cmd, 1);
        tick = orders->next.tick;
        orders->count++;
        if (at_tick > TRACE_COMMANDS_MAX) {
            return refuse(
                why, FAILURE_TOO_LARGE, NULL,
                "%s:%" PRIu32 ": one tick may have %d commands, where data counts as one for every %d bytes",
                path, command_lines_number(orders->lines), TRACE_COMMANDS_MAX, COMMAND_WEIGHT_BYTES);
        }
    }
    return why->code == FAILURE_NONE;
}

// Reads it through once first, so that a bad line is refused before anything is written.
static bool open_script(script *orders, const char *path, failure *why) {
    byte_writer text = {0};
    bool good = file_read(path, COMMAND_FILE_MAX_BYTES, &text, why) &&
                (orders->lines = command_lines_open(text.data, text.size, path, why)) != NULL &&
                check_script(orders, path, why);
    if (good) {
        command_lines_close(orders->lines);
        orders->lines = command_lines_open(text.data, text.size, path, why);
        orders->has_next = command_lines_next(orders->lines, &orders->next, why);
    }
    writer_free(&text);
    return good;
}

static void count_skipped(offline_run *run, size_t given) {
    size_t count = 0;
    const world_event *events = world_events(run->sim, &count);
    for (size_t i = 0; given && i < count; i++) {
        run->skipped += events[i].type == EVENT_COMMAND_SKIPPED;
    }
    run->given += given;
    game_report_observe(&run->game, run->sim);
}

static void take_change(offline_run *run, command *cmd) {
    world_assign_ids(run->sim, cmd, 1);
    world_apply(run->sim, cmd, 1);
    count_skipped(run, 1);
    record_apply(&run->records, 0, world_hash(run->sim), cmd, 1);
}

// Applies the changes that come before the next tick, and gathers that tick's commands.
static void take_commands(offline_run *run) {
    script *orders = &run->orders;
    command_list_clear(&run->commands);
    while (orders->has_next && orders->next.tick == world_tick(run->sim)) {
        command *cmd = &orders->next.cmd;
        if (orders->next.between_ticks) {
            take_change(run, cmd);
        } else {
            command_list_add(&run->commands, cmd);
        }
        failure end;
        orders->has_next = command_lines_next(orders->lines, &orders->next, &end);
    }
}

static bool write_records(offline_run *run, failure *why) {
    size_t size = run->records.size;
    run->records.size = 0;
    return !run->tracing || output_write(&run->trace, run->records.data, size, why);
}

static bool simulate(offline_run *run, uint64_t ticks, failure *why) {
    progress_line line = {0};
    for (take_commands(run); world_tick(run->sim) < ticks; take_commands(run)) {
        world_assign_ids(run->sim, run->commands.items, run->commands.count);
        record_tick(&run->records, run->commands.items, run->commands.count);
        if (!write_records(run, why)) {
            return false;
        }
        uint64_t began_ns = clock_now_ns();
        world_step(run->sim, run->commands.items, run->commands.count);
        uint64_t hash = world_hash(run->sim);
        run->step_ns += clock_now_ns() - began_ns;
        record_hash(&run->records, hash);
        count_skipped(run, run->commands.count);
        progress_show(&line, run->sim);
    }
    record_barrier(&run->records, RECORD_CLOSED, 0);
    return write_records(run, why);
}

static bool simulate_and_trace(const cli_call *call, offline_run *run, failure *why) {
    uint64_t ticks = cli_unsigned(call, "--ticks");
    run->tracing = cli_given(call, "--trace");
    if (!run->tracing) {
        return simulate(run, ticks, why);
    }
    if (!output_open(&run->trace, cli_text(call, "--trace"), OUTPUT_AT_ONCE, why)) {
        return false;
    }
    trace_header header = trace_header_of(run->sim);
    bool complete = trace_files_keep(world_get_settings(run->sim), NULL, run->trace.path, why) &&
                    trace_write_world((trace_sink){output_write, &run->trace}, &header, run->sim, why) &&
                    simulate(run, ticks, why);
    return output_finish(&run->trace, complete, why);
}

static void report(const cli_call *call, const offline_run *run) {
    if (run->skipped) {
        (void)fprintf(stderr,
                      "farfield: %" PRIu64 " of the commands no longer made sense, and changed nothing\n",
                      run->skipped);
    }
    if (run->given < run->orders.count) {
        (void)fprintf(stderr, "farfield: %" PRIu64 " of the commands come after the last tick\n",
                      run->orders.count - run->given);
    }
    if (!cli_wants_json(call)) {
        print_outcome(call, "ran", run->sim, world_tick(run->sim), run->step_ns);
        return;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_outcome(&out, run->sim, world_tick(run->sim), run->step_ns);
    json_put_unsigned(&out, "commands", run->given);
    json_put_unsigned(&out, "commands_skipped", run->skipped);
    json_end_object(&out);
    cli_print_json(&out);
}

static bool check_paths(const cli_call *call, failure *why) {
    const char *trace = cli_text(call, "--trace");
    if (trace && strcmp(trace, "-") == 0) {
        return refuse(why, FAILURE_INVALID, "--trace", "--trace needs a file of its own");
    }
    const char *inputs[] = {cli_text(call, "WORLD"), cli_text(call, "--commands")};
    const char *outputs[] = {trace, cli_text(call, "--dump"), cli_text(call, "--events"),
                             cli_text(call, "--fields")};
    return check_outputs(outputs, COUNT_OF(outputs), inputs, COUNT_OF(inputs), why);
}

static void print_finding(void *sim, const char *finding) {
    char escaped[LOG_ESCAPED_BYTES];
    log_escape(finding, escaped);
    (void)fprintf(stderr, "tick %" PRIu64 ": %s\n", world_tick(sim) + 1, escaped);
}

static int run_world(const cli_call *call) {
    failure why;
    world_file file;
    if (!check_paths(call, &why) || !load_world(cli_text(call, "WORLD"), &file, &why)) {
        return cli_fail(call, &why);
    }
    world_options options = {.pool = workers_for(call), .simd = simd_for(call)};
    offline_run run = {.sim = world_create(&file.settings, &options)};
    output_file dump;
    bool done =
        (!cli_given(call, "--commands") || open_script(&run.orders, cli_text(call, "--commands"), &why)) &&
        game_report_open(&run.game, call, &why) && dump_open(call, &dump, &why);
    bool opened = done;
    if (opened) {
        why = world_file_populate(&file, run.sim);
        done = why.code == FAILURE_NONE;
    }
    world_file_free(&file);
    if (opened) {
        crash_report_watch_offline();
        game_audit *audit = game_audit_start(run.sim, print_finding, run.sim);
        done = done && simulate_and_trace(call, &run, &why);
        game_audit_stop(audit);
        done = dump_finish(call, &dump, done ? run.sim : NULL, &why) && done;
    }
    done = game_report_finish(&run.game, done ? run.sim : NULL, &why) && done;
    if (done) {
        report(call, &run);
    }
    if (run.orders.lines) {
        command_lines_close(run.orders.lines);
    }
    command_list_free(&run.commands);
    writer_free(&run.records);
    world_destroy(run.sim);
    workers_destroy(options.pool);
    return done ? STATUS_OK : cli_fail(call, &why);
}

static const cli_option options[] = {
    {"WORLD", OPTION_TEXT, .help = "the world file", .required = true},
    {"--ticks", OPTION_UNSIGNED, "N", "how many ticks to run", .required = true, .min = 0, .max = 1e15},
    THREADS_OPTION,
    SIMD_OPTION,
    {"--commands", OPTION_TEXT, "FILE",
     "commands to apply, as JSON Lines like those of \"trace export\", or as an array"},
    {"--trace", OPTION_TEXT, "FILE", "record the run there"},
    DUMP_OPTION,
    GAME_REPORT_OPTIONS,
};

const cli_command run_command = {
    .name = "run",
    .summary = "simulate a world offline, as fast as possible",
    .example = "farfield run world.json --ticks 600 --trace run.trace --dump end.jsonl",
    CLI_OPTIONS(options),
    .run = run_world,
};
