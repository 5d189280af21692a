// `farfield ctl top`.
#pragma once

#include "server/cli/cli.h"

extern const cli_command top_command;
