// The server's settings as environment variables. A key of the world file's "server" object is FARFIELD_ and
// its path in capitals, with underscores for dots.
#pragma once

#include "server/cli/cli.h"
#include "server/config/server_settings.h"

// Appends the names of the settings' variables to `text`, with commas between them.
void environment_list_settings(char *text, size_t capacity);
// Overrides the settings whose variables are set and not empty. A failure names the variable.
bool environment_apply(server_settings *settings, failure *why);
// Logs each FARFIELD_ variable that is no setting, secret or option of `serve`, with the nearest that is.
// They cannot be refused: Kubernetes makes up such names for any Service that is called farfield.
void environment_warn_of_unknown(const cli_command *serve);
