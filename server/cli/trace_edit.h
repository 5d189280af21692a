// The verbs of `farfield trace` that make something new. None changes what it reads.
#pragma once

#include "server/cli/cli.h"

extern const cli_command trace_cut_command;
extern const cli_command trace_repair_command;
extern const cli_command trace_branch_command;
