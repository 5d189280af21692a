// The commands of the farfield program. Each is defined in a file of its own, and listed in main.c.
#pragma once

#include "server/cli/cli.h"

extern const cli_command serve_command;
extern const cli_command run_command;
extern const cli_command replay_command;
extern const cli_command diff_command;
extern const cli_command trace_command;
extern const cli_command backup_command, restore_command;
extern const cli_command check_command, schema_command, terrain_command;
extern const cli_command ctl_command;
extern const cli_command token_command;
extern const cli_command bots_command;
extern const cli_command new_command;
extern const cli_command manual_command;
