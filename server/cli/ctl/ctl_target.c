// Reads the options, the environment and the data directory for an address and a token.
#include "server/cli/ctl/ctl_target.h"

#include "server/admin/routes.h"
#include "server/storage/dir_lock.h"
#include "server/storage/server_file.h"

#include <ctype.h>
#include <stdio.h>

static bool is_loopback_url(const char *url) {
    const char *scheme_end = strstr(url, "://");
    const char *name = scheme_end ? scheme_end + 3 : url;
    return strncmp(name, "127.0.0.1:", 10) == 0 || strncmp(name, "localhost:", 10) == 0 ||
           strncmp(name, "[::1]:", 6) == 0;
}

bool ctl_find_server(const cli_call *call, ctl_target *target, failure *why) {
    const char *directory = cli_text(call, "--data");
    const char *url = cli_text(call, "--url");
    server_file about;
    if (!url && !directory) {
        return refuse(why, FAILURE_INVALID, NULL, "say which server, with --data DIR or with --url URL");
    }
    if (!url && !server_file_read(directory, &about, why)) {
        return refuse(why, FAILURE_SYSTEM, NULL, "%s", why->message);
    }
    // Its port may be anyone's by now, and the token must not go there.
    if (!url && dir_lock_is_abandoned(directory)) {
        return refuse(why, FAILURE_SYSTEM, NULL,
                      "no server is running on %s: the last one did not stop cleanly", directory);
    }
    // A proxy would be handed the token, and could not reach this machine's loopback anyway.
    target->direct = !url || is_loopback_url(url);
    url = url ? url : about.admin;
    int length = snprintf(target->url, sizeof target->url, "%s%s", strstr(url, "://") ? "" : "http://", url);
    if ((size_t)length >= sizeof target->url) {
        return refuse(why, FAILURE_INVALID, "--url", "--url: expected under %zu bytes", sizeof target->url);
    }
    if (target->url[length - 1] == '/') {
        target->url[length - 1] = '\0';
    }
    return true;
}

static bool find_stored_token(const char *directory, unsigned roles, char *token, failure *why) {
    if (secrets_read_token(ROLE_ADMIN, directory, token, why)) {
        return true;
    }
    for (size_t role = 0; role < ROLE_COUNT && why->code == FAILURE_NOT_FOUND; role++) {
        failure lesser = {FAILURE_NOT_FOUND};
        if ((roles >> role & 1) && secrets_read_token((admin_role)role, directory, token, &lesser)) {
            return true;
        }
        if (lesser.code != FAILURE_NOT_FOUND) {
            *why = lesser;
        }
    }
    return false;
}

bool ctl_find_token(const cli_call *call, unsigned roles, ctl_target *target, failure *why) {
    const char *token = cli_text(call, "--token");
    if (!token) {
        return find_stored_token(cli_text(call, "--data"), roles, target->token, why);
    }
    for (size_t i = 0; token[i]; i++) {
        if (!isgraph((unsigned char)token[i]) || i + 1 == sizeof target->token) {
            return refuse(why, FAILURE_INVALID, "--token",
                          "--token: expected up to %d visible ASCII characters", ADMIN_TOKEN_BYTES - 1);
        }
    }
    memcpy(target->token, token, strlen(token) + 1);
    return true;
}
