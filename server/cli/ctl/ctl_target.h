// Which server ctl is to talk to, and with which token.
#pragma once

#include "server/cli/cli.h"
#include "server/os/files.h"
#include "server/storage/secrets.h"

typedef struct {
    char url[PATH_BYTES]; // with a scheme, and no slash at its end
    char token[ADMIN_TOKEN_BYTES];
    bool direct; // ignore any proxy that the environment names
} ctl_target;

bool ctl_find_server(const cli_call *call, ctl_target *target, failure *why);
// --token, or else the admin token, or else a lesser one among `roles`, which are a route's.
bool ctl_find_token(const cli_call *call, unsigned roles, ctl_target *target, failure *why);
