// farfield replay: simulates a recording again, and checks every hash; or serves it to the inspector.
#include "server/cli/commands.h"
#include "server/cli/diff/state_diff.h"
#include "server/cli/game_report.h"
#include "server/cli/output_guard.h"
#include "server/cli/trace_input.h"
#include "server/cli/world_report.h"
#include "server/inspector/page.h"
#include "server/modules/game_module.h"
#include "server/os/clock.h"
#include "server/os/log.h"
#include "server/os/sockets.h"
#include "server/serve/crash_report.h"
#include "server/serve/replay_service.h"

#include <inttypes.h>

// Long enough for any clock that a game might read to show another time.
#define CLOCK_PAUSE_NS UINT64_C(1100000000)

typedef struct {
    trace_replay *replay;
    replay_status status;
    trace_entry last;
    failure why; // unless it went well
    state_difference lost_by_restoring;
} replay_outcome;

static void print_notes(trace_replay *replay) {
    replay_totals totals = replay_get_totals(replay);
    trace_progress progress = trace_reader_progress(replay_reader(replay));
    if (progress.torn_bytes) {
        (void)fprintf(stderr,
                      "farfield: %s has a torn tail: the %" PRIu64 " bytes from byte %" PRIu64
                      " are not a whole record, as after a crash or during a write\n",
                      trace_reader_name(replay_reader(replay)), progress.torn_bytes, progress.whole_bytes);
    }
    if (totals.ticks_missing) {
        (void)fprintf(stderr,
                      "farfield: %" PRIu64
                      " ticks are missing: the disk could not take them, or a repair left them out\n",
                      totals.ticks_missing);
    }
}

static void print_json(replay_outcome *outcome, int exit_status) {
    replay_totals totals = replay_get_totals(outcome->replay);
    trace_progress progress = trace_reader_progress(replay_reader(outcome->replay));
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_outcome(&out, replay_world(outcome->replay), totals.ticks, totals.step_ns);
    json_put_unsigned(&out, "ticks_checked", totals.ticks_checked);
    json_put_unsigned(&out, "first_tick", totals.first_tick);
    json_put_unsigned(&out, "ticks_missing", totals.ticks_missing);
    json_put_unsigned(&out, "traces", totals.traces);
    json_put_unsigned(&out, "torn_bytes", progress.torn_bytes);
    json_put_bool(&out, "closed", progress.closed);
    json_put_bool(&out, "diverged", outcome->status == REPLAY_DIVERGED);
    json_put_difference(&out, &outcome->lost_by_restoring);
    if (exit_status != STATUS_OK) {
        const char *code =
            outcome->status == REPLAY_DIVERGED ? "diverged" : failure_code_name(outcome->why.code);
        json_put_error_member(&out, code, outcome->why.message, NULL);
    }
    json_end_object(&out);
    cli_print_json(&out);
}

static bool compare_with_restored(replay_outcome *outcome) {
    const state_view views[2] = {{replay_world(outcome->replay)}, {replay_restored_world(outcome->replay)}};
    state_difference_free(&outcome->lost_by_restoring);
    return views[1].sim && diff_states(views, &outcome->lost_by_restoring, NULL) &&
           outcome->lost_by_restoring.found;
}

// A recording holds only hashes, so naming a field takes two runs that disagree. When the restored world
// went wrong in the same way as the unbroken one, the tick is run a third time, a little later.
static void explain_divergence(replay_outcome *outcome) {
    bool found = compare_with_restored(outcome);
    if (!replay_restored_world(outcome->replay) ||
        !game_def_is_set(&world_get_settings(replay_world(outcome->replay))->game)) {
        return;
    }
    if (!found) {
        clock_sleep_until(clock_now_ns() + CLOCK_PAUSE_NS);
        found = replay_repeat_entry(outcome->replay, &outcome->last, NULL) && compare_with_restored(outcome);
    }
    if (found) {
        (void)refuse(&outcome->why, outcome->why.code, NULL,
                     "%s. The game gives two results from one state: look for a static variable or a clock",
                     outcome->why.message);
    }
}

// A fix is meant to diverge, and what matters is how the match goes on from there.
static void play_on_unchecked(replay_outcome *outcome, uint64_t to) {
    failure later;
    replay_stop_checking(outcome->replay);
    replay_status status = replay_with_progress(outcome->replay, to, &outcome->last, &later);
    if (status == REPLAY_FAILED || status == REPLAY_DIVERGED) {
        outcome->status = status;
        outcome->why = later;
    }
}

static int judge(replay_outcome *outcome) {
    replay_totals totals = replay_get_totals(outcome->replay);
    if (outcome->status == REPLAY_DIVERGED) {
        explain_divergence(outcome);
        return STATUS_FAILED;
    }
    if (outcome->status == REPLAY_FAILED) {
        return outcome->why.code == FAILURE_SYSTEM ? STATUS_FAILED : STATUS_BAD_INPUT;
    }
    if (totals.other_revision) {
        char parting[128] = "but every hash matches";
        if (totals.parted) {
            (void)snprintf(parting, sizeof parting,
                           "whose results differ from tick %" PRIu64
                           ": the later commands were applied, but cannot be checked",
                           totals.parted_tick);
        }
        (void)refuse(&outcome->why, FAILURE_OTHER_REVISION, NULL,
                     "recorded by simulation revision %" PRIu32 ", and this is revision %d, %s",
                     totals.revision, SIMULATION_REVISION, parting);
        return STATUS_OTHER_REVISION;
    }
    return STATUS_OK;
}

static int report(const cli_call *call, replay_outcome *outcome) {
    int exit_status = judge(outcome);
    replay_totals totals = replay_get_totals(outcome->replay);
    print_notes(outcome->replay);
    if (exit_status != STATUS_OK) {
        (void)fprintf(stderr, "farfield: %s\n", outcome->why.message);
        print_difference(stderr, &outcome->lost_by_restoring, (const char *[]){"unbroken", "restored"});
    }
    if (cli_wants_json(call)) {
        print_json(outcome, exit_status);
    } else {
        char lead[96];
        (void)snprintf(lead, sizeof lead, "%" PRIu64 " ticks match, from tick %" PRIu64, totals.ticks_checked,
                       totals.first_tick);
        print_outcome(call, lead, replay_world(outcome->replay), totals.ticks, totals.step_ns);
    }
    state_difference_free(&outcome->lost_by_restoring);
    return exit_status;
}

// Everything has been reported by now, since this may well crash, as the recorded run did.
static void run_open_tick(replay_outcome *outcome) {
    (void)fflush(stdout);
    (void)fprintf(stderr, "farfield: tick %" PRIu64 " began but has no hash; running it in case it crashed\n",
                  outcome->last.tick + 1);
    world_step(replay_world(outcome->replay), outcome->last.commands, outcome->last.count);
}

static int play_and_report(const cli_call *call, trace_replay *replay, game_report *game, uint64_t from,
                           uint64_t to) {
    replay_outcome outcome = {replay};
    failure why;
    output_file dump;
    if (!dump_open(call, &dump, &why)) {
        return cli_fail(call, &why);
    }
    crash_report_watch_offline();
    outcome.status = replay_with_progress(replay, to, &outcome.last, &outcome.why);
    if (outcome.status == REPLAY_DIVERGED && cli_given(call, "--module") &&
        !cli_given(call, "--check-restore")) {
        play_on_unchecked(&outcome, to);
    }
    const world *sim = replay_world(replay);
    bool whole = outcome.status == REPLAY_ENDED || outcome.status == REPLAY_STOPPED;
    uint64_t wanted = from > world_tick(sim) ? from : to;
    if (whole && !check_reached(replay, wanted, &outcome.why)) {
        outcome.status = REPLAY_FAILED;
    }
    sim = outcome.status == REPLAY_FAILED ? NULL : sim;
    if (!dump_finish(call, &dump, sim, &why) || !game_report_finish(game, sim, &why)) {
        return cli_fail(call, &why);
    }
    int exit_status = report(call, &outcome);
    if (outcome.status == REPLAY_ENDED && outcome.last.type == ENTRY_OPEN_TICK && to == UINT64_MAX) {
        run_open_tick(&outcome);
    }
    return exit_status;
}

static void print_link(const void *context, const char *address, const char *token) {
    char *link = page_link(address, token);
    if (cli_wants_json(context)) {
        json_writer out = {0};
        json_begin_object(&out, NULL);
        json_put_text(&out, "link", link);
        json_put_text(&out, "admin", address);
        json_put_text(&out, "token", token);
        json_end_object(&out);
        cli_print_json(&out);
    } else {
        (void)fprintf(stderr, "Open this link in a browser. Ctrl-C stops.\n");
        (void)printf("%s\n", link);
    }
    (void)fflush(stdout);
    memory_free(link);
}

static int inspect(const cli_call *call) {
    static const char *const unsuited[] = {"--dump", "--events", "--fields", "--check-restore"};
    for (size_t i = 0; i < COUNT_OF(unsuited); i++) {
        if (cli_given(call, unsuited[i])) {
            return cli_misuse(call, "%s does not go with --inspect", unsuited[i]);
        }
    }
    failure why;
    trace_input input;
    replay_service_options service = {
        .playing.past_other_revision = true, .ready = print_link, .context = call};
    if (!address_resolve(cli_text(call, "--admin"), &service.admin, &why)) {
        return cli_misuse(call, "--admin: %s", why.message);
    }
    if (!trace_input_open(&input, call, cli_text(call, "TRACE"), &why) ||
        !trace_input_range(&input, call, &service.playing.from, &service.to, &why)) {
        return cli_fail(call, &why);
    }
    input.module = cli_text(call, "--module");
    service.source = input.source;
    service.playing.assets = trace_input_assets(&input);
    service.playing.computing = (world_options){.pool = workers_for(call), .simd = simd_for(call)};
    log_configure(LOG_LEVEL_WARNING, LOG_FORM_TEXT); // or every seek would be a line
    crash_report_watch_offline();
    int exit_status = replay_service_run(&service, &why) ? STATUS_OK : cli_fail(call, &why);
    workers_destroy(service.playing.computing.pool);
    return exit_status;
}

static int run_replay(const cli_call *call) {
    if (cli_given(call, "--inspect")) {
        return inspect(call);
    }
    if (cli_given(call, "--admin")) {
        return cli_misuse(call, "--admin goes with --inspect");
    }
    failure why;
    trace_input input;
    game_report game = {0};
    replay_options playing = {.check_restore = cli_given(call, "--check-restore"),
                              .past_other_revision = true,
                              .hooks = {&game, game_report_observe, .reload = game_module_attach_afresh}};
    uint64_t to = 0;
    const char *inputs[] = {cli_text(call, "TRACE"), cli_text(call, "--module")};
    const char *outputs[] = {cli_text(call, "--dump"), cli_text(call, "--events"),
                             cli_text(call, "--fields")};
    if (!trace_input_open(&input, call, inputs[0], &why) ||
        !check_outputs(outputs, COUNT_OF(outputs), inputs, COUNT_OF(inputs), &why) ||
        !trace_input_range(&input, call, &playing.from, &to, &why)) {
        return cli_fail(call, &why);
    }
    playing.computing = (world_options){.pool = workers_for(call), .simd = simd_for(call)};
    input.module = cli_text(call, "--module");
    trace_replay *replay =
        game_report_open(&game, call, &why) ? trace_input_play(&input, playing, &why) : NULL;
    int exit_status = replay ? play_and_report(call, replay, &game, playing.from, to) : cli_fail(call, &why);
    (void)game_report_finish(&game, NULL, NULL);
    replay_close(replay);
    workers_destroy(playing.computing.pool);
    return exit_status;
}

static const cli_option options[] = {
    TRACE_ARGUMENT,
    {"--from", OPTION_TEXT, "TICK", "start at the keyframe before this tick, or this time of day (21:14)"},
    {"--to", OPTION_TEXT, "TICK", "stop at this tick or time of day"},
    THREADS_OPTION,
    SIMD_OPTION,
    DUMP_OPTION,
    GAME_REPORT_OPTIONS,
    {"--module", OPTION_TEXT, "FILE", "use this game module instead, and play on past the first divergence"},
    TRUST_OPTION,
    {"--check-restore", OPTION_FLAG,
     .help = "also save, restore and reload the game before each tick, and run it again"},
    {"--inspect", OPTION_FLAG,
     .help = "print a link that opens it in the inspector, and serve that until Ctrl-C"},
    {"--admin", OPTION_TEXT, "HOST:PORT", "where --inspect listens; port 0 picks a free one",
     .fallback = "127.0.0.1:0"},
};

const cli_command replay_command = {
    .name = "replay",
    .summary = "simulate a trace or a data directory again, and check every hash",
    .details =
        "It names the first tick that differs, and exits with 1. The directory's server may be running.",
    .example = "farfield replay data\n"
               "farfield replay data --inspect\n"
               "farfield replay data --from 21:14 --to 21:15 --dump then.jsonl",
    CLI_OPTIONS(options),
    .run = run_replay,
};
