// How `run` and `replay` tell of the world that they end with.
#pragma once

#include "server/cli/cli.h"
#include "server/cli/output_file.h"
#include "server/sim/world.h"

#define DUMP_OPTION                                                                                          \
    { "--dump", OPTION_TEXT, "FILE", "write the last state there, one entity a line; - is standard output" }

// Opens --dump, if it was given, before the work that would be wasted if it could not be written.
bool dump_open(const cli_call *call, output_file *dump, failure *why);
// Writes and closes it. A NULL `sim` leaves what was at the path alone.
bool dump_finish(const cli_call *call, output_file *dump, const world *sim, failure *why);

// Puts tick, entities, hash, ms_per_tick and kernels into an open object.
void json_put_outcome(json_writer *out, const world *sim, uint64_t ticks, uint64_t step_ns);
// The same as a line of text after `lead`. It goes to standard error when the dump has standard output.
void print_outcome(const cli_call *call, const char *lead, const world *sim, uint64_t ticks,
                   uint64_t step_ns);
