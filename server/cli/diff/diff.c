// farfield diff: the first difference between two traces, saves or dumps.
#include "server/cli/commands.h"
#include "server/cli/diff/state_diff.h"
#include "server/cli/trace_input.h"
#include "server/config/command_json.h"
#include "server/serve/crash_report.h"
#include "server/trace/compare.h"

#include <inttypes.h>

enum {
    DUMP_MAX_BYTES = (1 << 30) - 1
};

typedef struct {
    const char *paths[2];
    trace_input inputs[2];
    byte_writer dumps[2];
    bool is_dump[2];
    trace_replay *replays[2];
    workers *pool;
    uint64_t to;
    parting found;
    state_difference difference;
    uint64_t shown_tick; // that of `difference`, which may be a later keyframe's
} comparison;

// A trace is known by its first byte, which cannot begin a text, so a damaged one is still reported as one.
static bool open_side(comparison *both, size_t side, const cli_call *call, failure *why) {
    trace_input *input = &both->inputs[side];
    if (!trace_input_open(input, call, both->paths[side], why)) {
        return false;
    }
    input->module = cli_text(call, "--module");
    FILE *file = input->source.name ? fopen(input->path, "rb") : NULL;
    both->is_dump[side] = file && fgetc(file) != (uint8_t)TRACE_SIGNATURE[0];
    if (file) {
        (void)fclose(file);
    }
    if (!both->is_dump[side]) {
        return true;
    }
    byte_writer bytes = {0};
    json_place place;
    bool read = file_read(input->path, DUMP_MAX_BYTES, &bytes, why) &&
                (bytes.size == 0 || json_decode(bytes.data, bytes.size, &both->dumps[side], &place, why) ||
                 refuse(why, FAILURE_INVALID, NULL, "%s is neither a trace nor a dump: %s", input->path,
                        why->message));
    writer_free(&bytes);
    return read;
}

static bool open_player(comparison *both, size_t side, uint64_t from, failure *why) {
    replay_close(both->replays[side]);
    replay_options playing = {.computing.pool = both->pool, .from = from, .past_other_revision = true};
    both->replays[side] = trace_input_play(&both->inputs[side], playing, why);
    return both->replays[side] != NULL;
}

static bool compare_states(comparison *both, failure *why) {
    state_view views[2];
    for (size_t i = 0; i < 2; i++) {
        const char *dump = both->dumps[i].size ? (const char *)both->dumps[i].data : "";
        views[i] =
            (state_view){both->replays[i] ? replay_world(both->replays[i]) : NULL, dump, both->paths[i]};
        both->shown_tick = views[i].sim ? world_tick(views[i].sim) : both->shown_tick;
    }
    return diff_states(views, &both->difference, why);
}

static bool compare_with_dump(comparison *both, failure *why) {
    for (size_t i = 0; i < 2; i++) {
        if (!both->is_dump[i] &&
            !(both->replays[i] = trace_input_play_to(&both->inputs[i], both->to, both->pool, why))) {
            return false;
        }
    }
    bool compared = compare_states(both, why);
    both->found.cause = both->difference.found ? PARTING_STATE : PARTING_NONE;
    both->found.sides[0].tick = both->found.sides[1].tick = both->found.first_tick = both->shown_tick;
    return compared;
}

// A trace holds whole states only in its keyframes. When this build cannot make the state that one side
// recorded, that side's next keyframe, if it has one, is the first look at what went otherwise.
static bool move_to_next_keyframe(comparison *both) {
    size_t odd = both->found.sides[0].reproduced ? 1 : 0;
    trace_entry entry = {0};
    replay_status status = REPLAY_DIVERGED;
    while (entry.type != ENTRY_KEYFRAME && (status == REPLAY_PLAYED || status == REPLAY_DIVERGED)) {
        status = replay_next(both->replays[odd], both->to, &entry, NULL);
    }
    if (entry.type != ENTRY_KEYFRAME || (status != REPLAY_PLAYED && status != REPLAY_DIVERGED)) {
        return false;
    }
    uint64_t tick = entry.tick;
    while (replay_until(both->replays[odd], tick, NULL) == REPLAY_DIVERGED) {
    }
    while (replay_until(both->replays[!odd], tick, NULL) == REPLAY_DIVERGED) {
    }
    return world_tick(replay_world(both->replays[!odd])) == tick;
}

// The hash leaves out what shows only later, such as the ids that are to be given next.
static bool compare_beyond_hashes(comparison *both, failure *why) {
    if (!both->found.sides[0].reproduced || !both->found.sides[1].reproduced) {
        return true;
    }
    bool compared = compare_states(both, why);
    both->found.cause = both->difference.found ? PARTING_STATE : PARTING_NONE;
    return compared;
}

// "No difference" must not be said of ticks that were never compared.
static bool check_range_is_held(const comparison *both, uint64_t from, failure *why) {
    uint64_t first = both->found.first_tick;
    uint64_t last = both->found.sides[0].tick;
    return both->found.cause != PARTING_NONE ||
           (check_not_in_gap(both->replays[0], both->to, why) && check_tick_is_held(from, 0, last, why) &&
            check_tick_is_held(both->to == UINT64_MAX ? last : both->to, first, last, why));
}

static bool compare_traces(comparison *both, uint64_t from, failure *why) {
    if (!open_player(both, 0, from, why) || !open_player(both, 1, from, why)) {
        return false;
    }
    // The earlier one need not be played from its very start.
    uint64_t ticks[2] = {world_tick(replay_world(both->replays[0])),
                         world_tick(replay_world(both->replays[1]))};
    size_t earlier = ticks[1] < ticks[0];
    if (ticks[0] != ticks[1] && !both->inputs[earlier].source.name &&
        !open_player(both, earlier, ticks[!earlier], why)) {
        return false;
    }
    if (!compare_recordings(both->replays, both->to, &both->found, why) ||
        !check_range_is_held(both, from, why)) {
        return false;
    }
    const parting_side *sides = both->found.sides;
    if (both->found.cause == PARTING_LENGTH) {
        return true;
    }
    uint32_t revisions[2] = {trace_reader_header(replay_reader(both->replays[0]))->revision,
                             trace_reader_header(replay_reader(both->replays[1]))->revision};
    if (both->found.cause == PARTING_NONE) {
        return revisions[0] != revisions[1] || compare_beyond_hashes(both, why);
    }
    if (revisions[0] != revisions[1] && both->found.cause == PARTING_RESULTS) {
        return refuse(why, FAILURE_OTHER_REVISION, NULL,
                      "they were recorded by simulation revisions %" PRIu32 " and %" PRIu32
                      ", whose hashes cannot be compared",
                      revisions[0], revisions[1]);
    }
    bool on_file = (sides[0].reproduced && sides[1].reproduced) || both->found.cause != PARTING_RESULTS ||
                   move_to_next_keyframe(both);
    return !on_file || compare_states(both, why);
}

static const struct {
    const char *name, *words;
} causes[] = {
    [PARTING_NONE] = {"none", "no difference"},
    [PARTING_SETTINGS] = {"settings", "different settings"},
    [PARTING_STATE] = {"state", "different states"},
    [PARTING_COMMANDS] = {"commands", "different commands"},
    [PARTING_RESULTS] = {"results", "different results from the same commands"},
    [PARTING_LENGTH] = {"length", "the same until one ends or has a gap"},
};

static uint64_t parting_tick(const parting *found) {
    return found->sides[0].tick < found->sides[1].tick ? found->sides[0].tick : found->sides[1].tick;
}

static void put_command(json_writer *out, const parting *found, size_t side) {
    const parting_side *one = &found->sides[side];
    if (one->has_command) {
        json_put_command(out, &(timed_command){found->command_tick, one->between_ticks, one->cmd});
    } else {
        json_put_null(out, NULL);
    }
}

static void print_json(comparison *both) {
    const parting *found = &both->found;
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_bool(&out, "same", found->cause == PARTING_NONE);
    json_put_text(&out, "cause", causes[found->cause].name);
    if (both->replays[0] || both->replays[1]) {
        json_put_unsigned(&out, "tick", parting_tick(found));
        json_put_unsigned(&out, "first_tick", found->first_tick);
    }
    if (both->difference.found && both->shown_tick != parting_tick(found)) {
        json_put_unsigned(&out, "field_tick", both->shown_tick);
    }
    if (found->setting) {
        json_put_text(&out, "setting", found->setting);
    }
    if (found->modules_differ) {
        json_put_bool(&out, "modules_differ", true);
    }
    json_put_difference(&out, &both->difference);
    if (found->cause == PARTING_COMMANDS) {
        json_begin_array(&out, "commands");
        put_command(&out, found, 0);
        put_command(&out, found, 1);
        json_end_array(&out);
    }
    if (found->cause == PARTING_RESULTS) {
        json_begin_array(&out, "reproduced");
        json_put_bool(&out, NULL, found->sides[0].reproduced);
        json_put_bool(&out, NULL, found->sides[1].reproduced);
        json_end_array(&out);
    }
    json_end_object(&out);
    cli_print_json(&out);
}

static void print_side(const comparison *both, size_t side) {
    const parting *found = &both->found;
    const parting_side *one = &found->sides[side];
    if (found->cause == PARTING_COMMANDS) {
        json_writer out = {0};
        put_command(&out, found, side);
        (void)printf("  %s: %s\n", both->paths[side],
                     one->has_command ? json_writer_text(&out) : "no command");
        json_writer_free(&out);
    } else if (found->cause == PARTING_RESULTS) {
        (void)printf("  %s: hash %016" PRIx64 ", which this build %s\n", both->paths[side], one->hash,
                     one->reproduced ? "computes too" : "does not compute");
    } else if (found->cause == PARTING_LENGTH) {
        (void)printf("  %s: %s tick %" PRIu64 "\n", both->paths[side],
                     one->ended ? "ends at" : "goes on from", one->tick);
    } else if (found->sides[0].tick != found->sides[1].tick) {
        (void)printf("  %s is at tick %" PRIu64 "\n", both->paths[side], one->tick);
    }
}

static void print_text(comparison *both) {
    const parting *found = &both->found;
    if (!both->replays[0] && !both->replays[1]) {
        (void)printf("%s\n", causes[found->cause].words);
    } else if (found->cause == PARTING_NONE) {
        (void)printf("no difference from tick %" PRIu64 " to tick %" PRIu64 "\n", found->first_tick,
                     parting_tick(found));
    } else {
        (void)printf("tick %" PRIu64 ": %s\n", parting_tick(found), causes[found->cause].words);
    }
    if (found->setting) {
        (void)printf("  the setting \"%s\" differs\n", found->setting);
    } else if (found->modules_differ) {
        (void)printf("  they were recorded with different game modules\n");
    }
    print_side(both, 0);
    print_side(both, 1);
    if (found->cause == PARTING_RESULTS && !both->difference.found) {
        (void)printf(
            "To find the entity, dump that tick with each build that recorded them (replay --to %" PRIu64
            " --dump), and diff the dumps.\n",
            parting_tick(found));
    } else if (found->cause == PARTING_RESULTS && both->shown_tick != parting_tick(found)) {
        (void)printf("At the next keyframe, tick %" PRIu64 ":\n", both->shown_tick);
    }
    print_difference(stdout, &both->difference, both->paths);
}

static int run_diff(const cli_call *call) {
    comparison *both = memory_zeroed(1, sizeof *both);
    both->paths[0] = cli_text(call, "A");
    both->paths[1] = cli_text(call, "B");
    both->pool = workers_for(call);
    crash_report_watch_offline();
    failure why;
    uint64_t from = 0;
    bool compared = open_side(both, 0, call, &why) && open_side(both, 1, call, &why) &&
                    trace_input_range(&both->inputs[both->is_dump[0]], call, &from, &both->to, &why) &&
                    (both->is_dump[0] || both->is_dump[1] ? compare_with_dump(both, &why)
                                                          : compare_traces(both, from, &why));
    int exit_status = both->found.cause == PARTING_NONE ? STATUS_OK : STATUS_FAILED;
    if (compared) {
        (cli_wants_json(call) ? print_json : print_text)(both);
    } else {
        exit_status = cli_fail(call, &why);
    }
    for (size_t i = 0; i < 2; i++) {
        replay_close(both->replays[i]);
        writer_free(&both->dumps[i]);
    }
    parting_free(&both->found);
    state_difference_free(&both->difference);
    workers_destroy(both->pool);
    memory_free(both);
    return exit_status;
}

static const cli_option options[] = {
    {"A", OPTION_TEXT, .help = "a trace, a data directory, a save or a dump", .required = true},
    {"B", OPTION_TEXT, .help = "another", .required = true},
    {"--from", OPTION_TEXT, "TICK", "start at the keyframes before this tick or time of day"},
    {"--to", OPTION_TEXT, "TICK",
     "stop at this tick or time of day; a dump is compared with the state there"},
    {"--module", OPTION_TEXT, "FILE",
     "play both with this game module, as when one was built for another machine"},
    TRUST_OPTION,
    THREADS_OPTION,
};

const cli_command diff_command = {
    .name = "diff",
    .summary = "find the first difference between two traces, saves or dumps",
    .details =
        "It gives the tick, the entity, the field and both values, says whether the commands or only the "
        "results differ, and exits with 1.",
    .example = "farfield diff before.trace after.trace\n"
               "farfield diff data end.jsonl --to 600",
    CLI_OPTIONS(options),
    .run = run_diff,
};
