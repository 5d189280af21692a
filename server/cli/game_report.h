// How `run` and `replay` pass on what a game says and holds.
#pragma once

#include "server/cli/cli.h"
#include "server/cli/output_file.h"
#include "server/sim/world.h"

#define GAME_REPORT_OPTIONS                                                                                  \
    {"--events", OPTION_TEXT, "FILE", "write the events that the game reports there, one a line"}, {         \
        "--fields", OPTION_TEXT, "FILE", "write the last fields of the world, players and chunks there"      \
    }

// Zero writes no files.
typedef struct {
    output_file events, fields;
    bool has_events, has_fields;
    failure trouble; // the first, if writing an event failed
} game_report;

// Call game_report_finish either way.
bool game_report_open(game_report *report, const cli_call *call, failure *why);
// After each step or change: log lines go to standard error. Takes the game_report.
void game_report_observe(void *context, const world *sim);
// A NULL `sim` leaves what was at the paths alone.
bool game_report_finish(game_report *report, const world *sim, failure *why);
