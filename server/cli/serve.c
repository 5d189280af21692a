// `farfield serve`: the dedicated server.
#include "common/base/ensure.h"
#include "server/cli/commands.h"
#include "server/cli/environment.h"
#include "server/cli/load_world.h"
#include "server/os/log.h"
#include "server/serve/agones.h"
#include "server/serve/service.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const LOG_LEVELS[] = {"debug", "info", "warning", "error", NULL};
static const char *const LOG_FORMS[] = {"text", "json", NULL};

static const cli_option options[] = {
    {.name = "WORLD",
     .environment = "FARFIELD_WORLD",
     .help = "the world file; by default the one that DIR was last served with"},
    {.name = "--data",
     .environment = "FARFIELD_DATA",
     .value_name = "DIR",
     .help = "where the world and its secrets are kept; made if missing, resumed if not",
     .required = true},
    {.name = "--bind",
     .environment = "FARFIELD_BIND",
     .value_name = "HOST:PORT",
     .help = "the UDP address for clients; [::] takes every IPv4 and IPv6 address",
     .fallback = "127.0.0.1:27500"},
    {.name = "--public",
     .environment = "FARFIELD_PUBLIC",
     .value_name = "HOST:PORT",
     .help = "where clients reach this server, if not at --bind; several take commas"},
    {.name = "--admin",
     .environment = "FARFIELD_ADMIN",
     .value_name = "HOST:PORT",
     .help = "the TCP address of the admin API",
     .fallback = "127.0.0.1:27501"},
    {.name = "--threads",
     .environment = "FARFIELD_THREADS",
     .type = OPTION_UNSIGNED,
     .value_name = "N",
     .help = "threads that share a tick; results are the same with any number",
     .fallback = "1",
     .min = 1,
     .max = WORKERS_MAX},
    {.name = "--paused",
     .environment = "FARFIELD_PAUSED",
     .type = OPTION_FLAG,
     .help = "run no ticks until told to step or resume"},
    {.name = "--recover-with",
     .environment = "FARFIELD_RECOVER_WITH",
     .value_name = "PROGRAM",
     .help = "the older release that is to close its crashed trace, where DIR keeps no copy of it"},
    {.name = "--log-level",
     .environment = "FARFIELD_LOG_LEVEL",
     .type = OPTION_CHOICE,
     .help = "the least that is logged",
     .fallback = "info",
     .choices = LOG_LEVELS},
    {.name = "--log-format",
     .environment = "FARFIELD_LOG_FORMAT",
     .type = OPTION_CHOICE,
     .help = "the form of log lines",
     .fallback = "text",
     .choices = LOG_FORMS},
    {.name = "--agones-wait",
     .environment = "FARFIELD_AGONES_WAIT",
     .type = OPTION_UNSIGNED,
     .value_name = "SECONDS",
     .help = "how long to wait for the Agones sidecar and the address that it assigns",
     .fallback = "60",
     .min = 1,
     .max = 3600},
};

static void print_ready(void *context, const server_file *about, uint64_t tick, bool resumed) {
    log_info("the world file is %s", cli_given(context, "WORLD") ? cli_text(context, "WORLD")
                                                                 : "the one that the data directory keeps");
    if (!cli_wants_json(context)) {
        return;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_signed(&out, "pid", about->pid);
    json_put_text(&out, "game", about->game);
    json_put_text(&out, "admin", about->admin);
    json_put_unsigned(&out, "tick", tick);
    json_put_bool(&out, "resumed", resumed);
    json_end_object(&out);
    cli_print_json(&out);
    (void)fflush(stdout);
}

static bool blame(failure *why, const char *option) {
    return refuse(why, why->code, option, "%s: %s", option, why->message);
}

static bool read_addresses(const cli_call *call, service_options *wanted, failure *why) {
    const char *public_text = cli_text(call, "--public");
    return (address_resolve(cli_text(call, "--bind"), &wanted->game, why) ||
            blame(why, cli_source(call, "--bind"))) &&
           (address_resolve(cli_text(call, "--admin"), &wanted->admin, why) ||
            blame(why, cli_source(call, "--admin"))) &&
           (!public_text || address_list_parse(public_text, &wanted->public_addresses, why) ||
            blame(why, cli_source(call, "--public")));
}

static bool read_agones_port(service_options *wanted, failure *why) {
    const char *text = getenv(AGONES_PORT_VARIABLE);
    uint64_t port = 0;
    bool read = !text || !text[0] || text_to_unsigned(text, 1, UINT16_MAX, &port, why);
    wanted->agones_port = (uint16_t)port;
    return read || blame(why, AGONES_PORT_VARIABLE);
}

// A stored world that has drawn a secret already keeps that one.
static void complete_settings(world_file *file) {
    secret_seed *secret = &file->settings.secret;
    if (secret->source == SECRET_NONE) {
        secret->source = SECRET_DRAWN;
        ENSURE(sodium_init() >= 0);
        randombytes_buf(secret->key, sizeof secret->key);
    }
    file->settings.message_bytes_per_second =
        message_rate_within(file->server.replication.client_bytes_per_second);
}

static int run_serve(const cli_call *call) {
    log_configure((log_level)cli_choice(call, "--log-level"), (log_form)cli_choice(call, "--log-format"));
    environment_warn_of_unknown(&serve_command);
    world_file file;
    byte_writer text = {0};
    service_options wanted = {.file = &file,
                              .file_text = &text,
                              .directory = cli_text(call, "--data"),
                              .recover_with = cli_text(call, "--recover-with"),
                              .threads = (uint32_t)cli_unsigned(call, "--threads"),
                              .paused = cli_given(call, "--paused"),
                              .agones_wait_seconds = (uint32_t)cli_unsigned(call, "--agones-wait"),
                              .ready = print_ready,
                              .context = (void *)call};
    failure why;
    if (!read_addresses(call, &wanted, &why) || !read_agones_port(&wanted, &why) ||
        !load_world_to_serve(cli_text(call, "WORLD"), wanted.directory, &text, &file, &why)) {
        writer_free(&text);
        return cli_fail(call, &why);
    }
    bool configured = environment_apply(&file.server, &why);
    complete_settings(&file);
    bool stopped_cleanly = configured && service_run(&wanted, &why);
    world_file_free(&file);
    writer_free(&text);
    return stopped_cleanly ? STATUS_OK : cli_fail(call, &why);
}

static char details[2048];

static void write_details(void) {
    (void)snprintf(
        details, sizeof details, "%s",
        "Port 0 picks a free port. Once ready, the server writes its addresses to DIR/server.json.\n"
        "The admin token is in DIR/admin.token, unless FARFIELD_ADMIN_TOKEN is set, and the key that\n"
        "seals connect tokens is in DIR/private.key, unless FARFIELD_PRIVATE_KEY is.\n"
        "The lesser tokens are DIR/read.token or FARFIELD_READ_TOKEN, DIR/mint.token or "
        "FARFIELD_MINT_TOKEN, and DIR/metrics.token or FARFIELD_METRICS_TOKEN.\n"
        "SIGTERM or Ctrl-C tells the clients, saves the world and exits.\n"
        "Where " AGONES_PORT_VARIABLE " is set, the server reports to Agones and takes --public from it.\n"
        "The command line comes before the environment, and that before the world file. An option's variable "
        "is "
        "FARFIELD_ and its name in capitals. So is that of each key in the world file's \"server\" object: ");
    environment_list_settings(details, sizeof details);
}

const cli_command serve_command = {
    .name = "serve",
    .summary = "run a world for clients, and record it",
    .details = details,
    .prepare = write_details,
    .example = "farfield serve configs/example.json --data data\n"
               "farfield serve world.json --data data --bind [::]:27500 --public play.example.com:27500",
    CLI_OPTIONS(options),
    .run = run_serve,
};
