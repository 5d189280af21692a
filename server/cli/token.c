// farfield token: mints a connect token, as a game's backend would.
#include "common/base/memory.h"
#include "server/cli/commands.h"
#include "server/cli/output_guard.h"
#include "server/cli/token_source.h"
#include "server/os/files.h"

#include <inttypes.h>
#include <stdio.h>

static void report(const cli_call *call, const token_request *request) {
    char address[ADDRESS_TEXT_BYTES];
    if (!cli_wants_json(call)) {
        // Not on standard output, where the token itself may be going.
        (void)fprintf(stderr, "wrote %s: client %" PRIu64 " may join %s once, within %" PRIu64 " seconds\n",
                      cli_text(call, "--out"), request->client_id,
                      address_format(request->addresses, address), request->expires_s);
        return;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_text(&out, "file", cli_text(call, "--out"));
    json_put_id(&out, "client_id", request->client_id);
    json_put_unsigned(&out, "expires_at", request->now_unix_s + request->expires_s);
    json_begin_array(&out, "addresses");
    for (size_t i = 0; i < request->address_count; i++) {
        json_put_text(&out, NULL, address_format(&request->addresses[i], address));
    }
    json_end_array(&out);
    json_end_object(&out);
    cli_print_json(&out);
}

static int mint(const cli_call *call) {
    if (strcmp(cli_text(call, "--out"), "-") == 0 && cli_wants_json(call)) {
        return cli_misuse(call, "--out and --json cannot both have standard output");
    }
    failure why;
    token_source source;
    byte_writer user_data = {0};
    const char *out = strcmp(cli_text(call, "--out"), "-") == 0 ? "/dev/stdout" : cli_text(call, "--out");
    const char *user_data_path = cli_text(call, "--user-data");
    bool is_ready =
        check_is_no_servers_file(out, &why) && check_distinct_files(out, cli_text(call, "--data"), &why) &&
        check_distinct_files(out, user_data_path, &why) &&
        (!user_data_path || file_read(user_data_path, NETCODE_USER_DATA_BYTES, &user_data, &why)) &&
        token_source_open(cli_text(call, "--data"), cli_text(call, "--public"), false, &source, &why);
    token_request request = {.client_id = cli_unsigned(call, "--client-id"),
                             .expires_s = cli_unsigned(call, "--expires"),
                             .timeout_s = (int32_t)cli_unsigned(call, "--timeout"),
                             .user_data = user_data.data,
                             .user_data_size = user_data.size};
    uint8_t token[CONNECT_TOKEN_BYTES];
    bool is_written = is_ready && token_source_mint(&source, &request, token, &why) &&
                      file_write_atomic(out, token, sizeof token, FILE_MODE_PRIVATE, &why);
    writer_free(&user_data);
    if (!is_written) {
        return cli_fail(call, &why);
    }
    report(call, &request);
    return STATUS_OK;
}

static const cli_option options[] = {
    {"--data", OPTION_TEXT, "DIR", "the server's data directory", .required = true},
    {"--client-id", OPTION_UNSIGNED, "N", "the player's own 64-bit number", .required = true},
    {"--out", OPTION_TEXT, "FILE", "where to write the token; - is standard output", .required = true},
    {"--expires", OPTION_UNSIGNED, "SECONDS", "how long the token can start a session", .fallback = "300",
     .min = 1, .max = TOKEN_MAX_EXPIRES_S},
    {"--user-data", OPTION_TEXT, "FILE",
     "up to 256 bytes for the game, which the client cannot read or change"},
    {"--timeout", OPTION_UNSIGNED, "SECONDS", "the silence that ends the session", .fallback = "15", .min = 1,
     .max = 3600},
    {"--public", OPTION_TEXT, "HOST:PORT", "the server's public address, when it is not running"},
};

const cli_command token_command = {
    .name = "token",
    .summary = "mint a 2,048-byte connect token",
    .details = "A token is good for one session. It holds that session's keys, so hand it over privately.",
    .example = "farfield token --data data --client-id 7 --out player.token",
    CLI_OPTIONS(options),
    .run = mint,
};
