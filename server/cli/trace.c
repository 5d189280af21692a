// farfield trace: its table of verbs, and the two that only read.
#include "common/base/ensure.h"
#include "server/cli/commands.h"
#include "server/cli/output_file.h"
#include "server/cli/output_guard.h"
#include "server/cli/trace_edit.h"
#include "server/cli/trace_input.h"
#include "server/config/command_json.h"
#include "server/os/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    EXPORT_PIECE_BYTES = 1 << 20
};

typedef struct {
    char name[DISK_NAME_BYTES];
    trace_header header;
    trace_progress progress;
    uint32_t tick_rate;
    char game_id[GAME_ID_BYTES], game_build[GAME_ID_BYTES];
    uint64_t module_hash; // 0 without a game
    uint64_t commands, changes;
    uint64_t hash; // the last recorded
    int64_t last_unix_ms;
    bool open_tick;
} trace_facts;

static void put_game(json_writer *out, const char *key, const trace_facts *facts) {
    json_begin_object(out, key);
    json_put_text(out, "id", facts->game_id);
    json_put_text(out, "build", facts->game_build);
    json_put_hash(out, "module_hash", facts->module_hash);
    json_end_object(out);
}

typedef ARRAY(trace_facts) trace_facts_array;

static bool gather_facts(recording *run, trace_facts_array *all, failure *why) {
    trace_entry note = {0};
    trace_entry entry = {.type = ENTRY_CLOCK};
    while (entry.type != ENTRY_END) {
        if (!recording_next(run, &entry, why)) {
            return false;
        }
        const trace_reader *reader = recording_reader(run);
        if (entry.type == ENTRY_KEYFRAME) {
            trace_facts *added = ARRAY_ADD(*all);
            *added = (trace_facts){.header = *trace_reader_header(reader),
                                   .tick_rate = trace_reader_settings(reader)->tick_rate};
            (void)snprintf(added->name, sizeof added->name, "%s", trace_reader_name(reader));
            const game_def *game = &trace_reader_settings(reader)->game;
            memcpy(added->game_id, game->id, sizeof game->id);
            memcpy(added->game_build, game->build, sizeof game->build);
            added->module_hash = game->module_hash;
            if (all->count > 1) {
                added[-1].progress = recording_previous_progress(run);
            }
        }
        ENSURE(all->count > 0);
        trace_facts *facts = &all->items[all->count - 1];
        note = entry.unix_ms ? entry : note;
        facts->progress = trace_reader_progress(reader);
        facts->commands += entry.count;
        facts->changes += entry.type == ENTRY_CHANGE || entry.type == ENTRY_OPEN_CHANGE;
        facts->open_tick |= entry.type == ENTRY_OPEN_TICK;
        facts->last_unix_ms = note_time_at(&note, facts->progress.tick, facts->tick_rate);
        if (entry.type == ENTRY_KEYFRAME || entry.type == ENTRY_TICK || entry.type == ENTRY_CHANGE) {
            facts->hash = entry.hash;
        }
    }
    return true;
}

static void put_time(json_writer *out, const char *key, int64_t unix_ms) {
    char text[TIME_TEXT_BYTES];
    format_time(unix_ms, text);
    json_put_text_or_null(out, key, unix_ms ? text : NULL);
}

// Of the traces from `first` to `last` together.
static void put_facts(json_writer *out, const trace_facts *first, const trace_facts *last) {
    trace_facts sum = {0};
    uint64_t ticks = 0;
    for (const trace_facts *one = first; one <= last; one++) {
        ticks += one->progress.tick - one->header.tick;
        sum.commands += one->commands;
        sum.changes += one->changes;
        sum.progress.whole_bytes += one->progress.whole_bytes + one->progress.torn_bytes;
    }
    json_put_unsigned(out, "revision", last->header.revision);
    json_put_unsigned(out, "tick_rate", last->tick_rate);
    if (last->module_hash) {
        put_game(out, "game", last);
    }
    json_put_unsigned(out, "first_tick", first->header.tick);
    json_put_unsigned(out, "tick", last->progress.tick);
    json_put_unsigned(out, "ticks", ticks);
    json_put_hash(out, "hash", last->hash);
    json_put_unsigned(out, "keyframe_entities", last->header.entities);
    json_put_unsigned(out, "commands", sum.commands);
    json_put_unsigned(out, "changes", sum.changes);
    put_time(out, "began", first->header.unix_ms);
    put_time(out, "ended", last->last_unix_ms);
    json_put_unsigned(out, "bytes", sum.progress.whole_bytes);
    json_put_unsigned(out, "torn_bytes", last->progress.torn_bytes);
    json_put_bool(out, "closed", last->progress.closed);
    json_put_bool(out, "unfinished_tick", last->open_tick);
}

static void print_info_json(const trace_facts_array *all) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_unsigned(&out, "format", all->items[all->count - 1].header.format);
    put_facts(&out, all->items, &all->items[all->count - 1]);
    json_begin_array(&out, "traces");
    for (size_t i = 0; i < all->count; i++) {
        const trace_facts *facts = &all->items[i];
        json_begin_object(&out, NULL);
        json_put_text(&out, "name", facts->name);
        json_put_text(&out, "cause", keyframe_cause_name(facts->header.cause));
        json_put_unsigned(&out, "keyframe_bytes", facts->progress.keyframe_bytes);
        put_facts(&out, facts, facts);
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    cli_print_json(&out);
}

static void print_table(const trace_facts_array *all) {
    (void)printf("%-18s %-10s %10s %10s %9s %9s %11s  %s\n", "trace", "keyframe", "from tick", "to tick",
                 "entities", "commands", "bytes", "began");
    for (size_t i = 0; i < all->count; i++) {
        const trace_facts *facts = &all->items[i];
        char began[TIME_TEXT_BYTES];
        format_time(facts->header.unix_ms, began);
        (void)printf("%-18s %-10s %10" PRIu64 " %10" PRIu64 " %9" PRIu64 " %9" PRIu64 " %11" PRIu64 "  %s\n",
                     facts->name, keyframe_cause_name(facts->header.cause), facts->header.tick,
                     facts->progress.tick, facts->header.entities, facts->commands,
                     facts->progress.whole_bytes + facts->progress.torn_bytes,
                     facts->header.unix_ms ? began : "offline");
    }
}

static void print_info_text(const trace_facts_array *all) {
    print_table(all);
    const trace_facts *last = &all->items[all->count - 1];
    (void)printf("format %" PRIu32 ", simulation revision %" PRIu32 ", %" PRIu32
                 " ticks a second, last hash %016" PRIx64 ", %s%s%s\n",
                 last->header.format, last->header.revision, last->tick_rate, last->hash,
                 last->progress.closed ? "closed" : "not closed",
                 last->progress.torn_bytes ? ", with a torn tail" : "",
                 last->open_tick ? ", inside a tick" : "");
    if (last->module_hash) {
        // As JSON, since a trace's names may hold anything.
        json_writer game = {0};
        put_game(&game, NULL, last);
        (void)printf("game %s\n", json_writer_text(&game));
        json_writer_free(&game);
    }
}

static int run_info(const cli_call *call) {
    failure why;
    trace_input input;
    recording *run = NULL;
    trace_facts_array all = {0};
    bool read = trace_input_open(&input, call, cli_text(call, "TRACE"), &why) &&
                (run = recording_open(input.source, 0, &why)) != NULL && gather_facts(run, &all, &why);
    if (read) {
        (cli_wants_json(call) ? print_info_json : print_info_text)(&all);
    } else if (all.count && why.code == FAILURE_DAMAGED && !cli_wants_json(call)) {
        print_table(&all); // as far as the damage, which is how far a branch can go
        (void)fflush(stdout);
    }
    recording_close(run);
    ARRAY_FREE(all);
    return read ? STATUS_OK : cli_fail(call, &why);
}

typedef struct {
    uint64_t from, to;
    output_file *file; // or NULL, to gather them all in `out` as the items of an array
    json_writer out;
    uint64_t count, ticks_missing;
} export_job;

// The ticks after `last`, up to a keyframe's, were not recorded.
static void note_gap(export_job *job, uint64_t last, uint64_t resumed) {
    uint64_t begin = last > job->from ? last : job->from;
    uint64_t end = resumed < job->to ? resumed : job->to;
    if (begin < end) {
        job->ticks_missing += end - begin;
        (void)fprintf(stderr,
                      "farfield: nothing was recorded between ticks %" PRIu64 " and %" PRIu64
                      ", so those commands are missing\n",
                      last, resumed);
    }
}

static bool export_commands(recording *run, export_job *job, failure *why) {
    bool readable = true;
    bool written = true;
    const uint64_t first = trace_reader_header(recording_reader(run))->tick;
    uint64_t last = first;
    if (!check_tick_is_held(job->from ? job->from : job->to, first, UINT64_MAX, why)) {
        return false;
    }
    for (bool more = true; more && written;) {
        trace_entry entry = {0};
        readable = recording_next(run, &entry, why);
        bool between_ticks = entry.type == ENTRY_CHANGE || entry.type == ENTRY_OPEN_CHANGE;
        bool is_tick = entry.type == ENTRY_TICK || entry.type == ENTRY_OPEN_TICK;
        if (readable && entry.type == ENTRY_KEYFRAME) {
            note_gap(job, last, entry.tick);
        }
        last = entry.tick + is_tick > last ? entry.tick + is_tick : last;
        more = readable && entry.type != ENTRY_END && entry.tick + is_tick <= job->to;
        for (size_t i = 0; more && entry.tick >= job->from && i < entry.count; i++) {
            json_put_command(&job->out, &(timed_command){entry.tick, between_ticks, entry.commands[i]});
            job->count++;
            if (job->file) {
                json_end_line(&job->out);
            }
        }
        if (job->file && (!more || job->out.bytes.size >= EXPORT_PIECE_BYTES)) {
            written = output_write(job->file, job->out.bytes.data, job->out.bytes.size, why);
            json_writer_clear(&job->out);
        }
    }
    return readable && written &&
           check_tick_is_held(job->to == UINT64_MAX ? job->from : job->to, 0, last, why);
}

static bool export_to(const cli_call *call, recording *run, export_job *job, failure *why) {
    const char *path = cli_text(call, "--out");
    if (cli_wants_json(call) && strcmp(path, "-") == 0) {
        json_begin_object(&job->out, NULL);
        json_begin_array(&job->out, "items");
        bool read = export_commands(run, job, why);
        json_end_array(&job->out);
        return read;
    }
    output_file file;
    job->file = &file;
    bool written = output_open(&file, path, OUTPUT_WHEN_FINISHED, why) &&
                   output_finish(&file, export_commands(run, job, why), why);
    job->file = NULL;
    json_begin_object(&job->out, NULL);
    return written;
}

static int run_export(const cli_call *call) {
    failure why;
    trace_input input;
    export_job job = {0};
    recording *run = NULL;
    // From the keyframe before, since one taken at that very tick may follow changes made there.
    bool done = trace_input_open(&input, call, cli_text(call, "TRACE"), &why) &&
                check_distinct_files(cli_text(call, "--out"), input.path, &why) &&
                trace_input_range(&input, call, &job.from, &job.to, &why) &&
                (run = recording_open(input.source, job.from ? job.from - 1 : 0, &why)) != NULL &&
                export_to(call, run, &job, &why);
    recording_close(run);
    if (done && cli_wants_json(call)) {
        json_put_unsigned(&job.out, "commands", job.count);
        json_put_unsigned(&job.out, "ticks_missing", job.ticks_missing);
        json_end_object(&job.out);
        cli_print_json(&job.out);
        return STATUS_OK;
    }
    json_writer_free(&job.out);
    return done ? STATUS_OK : cli_fail(call, &why);
}

static const cli_option info_options[] = {TRACE_ARGUMENT};

static const cli_command info_command = {
    .name = "info",
    .summary = "say what a trace or a data directory holds, and verify its checksums",
    .example = "farfield trace info data",
    CLI_OPTIONS(info_options),
    .run = run_info,
};

static const cli_option export_options[] = {
    TRACE_ARGUMENT,
    {"--from", OPTION_TEXT, "TICK", "the first tick or time of day"},
    {"--to", OPTION_TEXT, "TICK", "the last"},
    {"--out", OPTION_TEXT, "FILE", "where to write them; - is standard output", .fallback = "-"},
};

static const cli_command export_command = {
    .name = "export",
    .summary = "write the commands as JSON Lines, which \"run --commands\" reads",
    .example = "farfield trace export data --out commands.jsonl",
    CLI_OPTIONS(export_options),
    .run = run_export,
};

// Every verb takes it, though info and export load no module.
static const cli_option shared_options[] = {TRUST_OPTION};

static const cli_command *const verbs[] = {
    &info_command, &export_command, &trace_cut_command, &trace_repair_command, &trace_branch_command, NULL,
};

const cli_command trace_command = {
    .name = "trace",
    .summary = "look into traces, and make new ones from them",
    .example = "farfield trace info data\n"
               "farfield trace cut data --from 21:14 --to 21:15 --out bug.trace",
    CLI_OPTIONS(shared_options),
    .subcommands = verbs,
};
