// A trace of another simulation revision goes to its own program first, since its commands might do anything
// here. One of this revision goes there only after it has diverged.
#include "server/storage/dir_recovery.h"

#include "server/journal/handover.h"
#include "server/os/folders.h"
#include "server/os/log.h"
#include "server/storage/kept_program.h"
#include "server/storage/printed_events.h"

#include <stdio.h>

typedef struct {
    const real_disk *folder;
    const world_settings *wanted;
    const world_options *options;
    const game_recovery *game;
    world **sim;
    recovery_report *report;
} handover_job;

// The world is whole without them, and readers are told of the gap.
static void ask_for_unrecorded_events(const handover_job *job, const char *program,
                                      const trace_ending *ending) {
    failure why;
    if (job->game->unrecorded && world_last_event_id(*job->sim) > ending->last_event &&
        !(program_print_events(job->folder, program, ending->report.trace, &why) &&
          read_printed_events(job->folder, CLOSED_EVENTS, ending->last_event, job->game->unrecorded, &why))) {
        log_error("the last events of %s could not be had: %s", ending->report.trace, why.message);
    }
}

// FAILURE_NOT_FOUND when there is no other program, or nothing for one to do.
static bool recover_through(const handover_job *job, const char *program, failure *why) {
    trace_ending ending;
    if (!read_trace_ending(&job->folder->store, &ending, NULL) || !ending.has_play) {
        return refuse(why, FAILURE_NOT_FOUND, NULL, "there is nothing to close");
    }
    real_disk closed;
    bool recovered =
        program_close_trace(job->folder, program, why) &&
        (folder_enter(&closed, job->folder, CLOSED_FOLDER, false, NULL) ||
         refuse(why, FAILURE_INVALID, NULL, "that program is not Farfield: it made no data directory"));
    if (recovered) {
        recovered = recover_closed_world(&closed.store, &ending, job->wanted, job->options, job->game,
                                         job->sim, job->report, why);
        real_disk_unpin(&closed);
    }
    if (recovered) {
        ask_for_unrecorded_events(job, program, &ending);
    }
    (void)folder_remove(job->folder, CLOSED_FOLDER, NULL);
    return recovered;
}

static bool name_the_ways_on(const handover_job *job, const failure *other_program, failure *why) {
    const char *path = job->folder->prefix;
    char kept[160] = "";
    if (other_program->code != FAILURE_NOT_FOUND) {
        (void)snprintf(kept, sizeof kept, " (%.150s)", other_program->message);
    }
    return refuse(
        why, why->code, NULL,
        "%s%s. Nothing has been changed. Start again with \"--recover-with PROGRAM\", naming the release "
        "that wrote it, which is exact. Or run \"farfield trace repair %s --out FILE\" and put FILE in that "
        "trace's place, which keeps the last tick that matched and every acknowledged change",
        why->message, kept, path);
}

bool recover_directory(const real_disk *folder, const char *recover_with, const world_settings *wanted,
                       const world_options *options, const game_recovery *game, world **sim,
                       recovery_report *report, failure *why) {
    const handover_job job = {folder, wanted, options, game, sim, report};
    uint32_t revision = SIMULATION_REVISION;
    bool goes_first =
        newest_trace_revision(&folder->store, &revision) && (recover_with || revision != SIMULATION_REVISION);
    failure other = {.code = FAILURE_NOT_FOUND};
    if (goes_first && recover_through(&job, recover_with, &other)) {
        return true;
    }
    if (recover_with && other.code != FAILURE_NOT_FOUND) {
        return other.field[0]
                   ? refuse(why, other.code, other.field, "%s", other.message)
                   : refuse(why, other.code, "--recover-with", "--recover-with: %s", other.message);
    }
    if (recover_world(&folder->store, wanted, options, game, sim, report, why)) {
        return true;
    }
    if (why->code == FAILURE_OTHER_REVISION) {
        return name_the_ways_on(&job, &other, why);
    }
    bool diverged = why->code == FAILURE_CONFLICT && !why->field[0];
    return diverged && !goes_first && recover_through(&job, NULL, &other);
}
