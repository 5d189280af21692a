// farfield backup and farfield restore.
#include "server/storage/backup.h"
#include "server/cli/commands.h"
#include "server/cli/trace_input.h"
#include "server/serve/crash_report.h"

#include <inttypes.h>
#include <stdio.h>

static void put_summary(json_writer *out, const backup_summary *summary) {
    json_put_unsigned(out, "first_tick", summary->first_tick);
    json_put_unsigned(out, "tick", summary->tick);
    json_put_unsigned(out, "traces", summary->traces);
    json_put_unsigned(out, "bytes", summary->bytes);
}

static void print_summary(const char *path, const backup_summary *summary) {
    (void)printf("%s holds the world at tick %" PRIu64 ", with its history from tick %" PRIu64 ", in %" PRIu64
                 " kB\n",
                 path, summary->tick, summary->first_tick, (summary->bytes + 999) / 1000);
}

static void print_backup(const cli_call *call, const backup_summary *summary) {
    if (!cli_wants_json(call)) {
        print_summary(cli_text(call, "--out"), summary);
        return;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    put_summary(&out, summary);
    json_put_unsigned(&out, "entities", summary->entities);
    json_put_hash(&out, "hash", summary->hash);
    json_end_object(&out);
    cli_print_json(&out);
}

// A path that names no directory is bad input.
static bool pin_source(real_disk *source, const char *path, failure *why) {
    return (real_disk_init(source, path, why) && real_disk_pin(source, why)) ||
           refuse(why, FAILURE_INVALID, NULL, "%s", why->message);
}

static int run_backup(const cli_call *call) {
    failure why;
    trace_input input;
    if (!trace_input_open(&input, call, cli_text(call, "DIR"), &why) ||
        !pin_source(&input.files, input.path, &why)) {
        return cli_fail(call, &why);
    }
    crash_report_watch_offline();
    backup_summary summary;
    bool made =
        backup_make(&input.files, cli_text(call, "--out"), trace_input_assets(&input), &summary, &why);
    real_disk_unpin(&input.files);
    if (made) {
        print_backup(call, &summary);
    }
    return made ? STATUS_OK : cli_fail(call, &why);
}

static void print_restore(const cli_call *call, const backup_summary *summary) {
    char replaced[PATH_BYTES];
    bool kept =
        summary->replaced[0] && path_join(replaced, cli_text(call, "--data"), summary->replaced, NULL);
    if (!cli_wants_json(call)) {
        print_summary(cli_text(call, "--data"), summary);
        if (kept) {
            (void)printf("the world that was there is kept in %s\n", replaced);
        }
        return;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    put_summary(&out, summary);
    json_put_text_or_null(&out, "replaced", kept ? replaced : NULL);
    json_end_object(&out);
    cli_print_json(&out);
}

static int run_restore(const cli_call *call) {
    failure why;
    real_disk backup;
    backup_summary summary;
    bool restored =
        pin_source(&backup, cli_text(call, "BACKUP"), &why) &&
        backup_restore(&backup, cli_text(call, "--data"), cli_given(call, TRUST_OPTION_NAME), &summary, &why);
    real_disk_unpin(&backup);
    if (restored) {
        print_restore(call, &summary);
    }
    return restored ? STATUS_OK : cli_fail(call, &why);
}

static const cli_option backup_options[] = {
    {"DIR", OPTION_TEXT, .help = "a data directory, whose server may be running", .required = true},
    {"--out", OPTION_TEXT, "BACKUP", "a new directory for the copy", .required = true},
    TRUST_OPTION,
};

const cli_command backup_command = {
    .name = "backup",
    .summary = "make a whole copy of a data directory, which needs no other file",
    .details = "It holds every admin change that had been answered, the history that was kept, the world "
               "file, the game, the\n"
               "terrain and the server's secrets.",
    .example = "farfield backup data --out backups/monday",
    CLI_OPTIONS(backup_options),
    .run = run_backup,
};

static const cli_option restore_options[] = {
    {"BACKUP", OPTION_TEXT, .help = "a backup, or any other data directory", .required = true},
    {"--data", OPTION_TEXT, "DIR", "the data directory to put it in; made if missing", .required = true},
    {TRUST_OPTION_NAME, OPTION_FLAG,
     .help = "trust its game modules wherever they are found, and not only in DIR"},
};

const cli_command restore_command = {
    .name = "restore",
    .summary = "put a backup in a data directory, keeping the world that it replaces",
    .details =
        "The directory's server must be stopped. Its world moves to DIR/replaced-TIME, and its secrets stay.",
    .example = "farfield restore backups/monday --data data\n"
               "farfield serve --data data",
    CLI_OPTIONS(restore_options),
    .run = run_restore,
};
