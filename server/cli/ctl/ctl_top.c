// `farfield ctl top`: asks for the status and the clients again and again, and shows them.
#include "server/cli/ctl/ctl_top.h"

#include "server/admin/routes.h"
#include "server/cli/ctl/ctl_http.h"
#include "server/cli/ctl/ctl_target.h"
#include "server/cli/ctl/ctl_top_view.h"
#include "server/cli/ctl/terminal.h"
#include "server/os/clock.h"

#include <stdio.h>

enum {
    PATIENCE_SECONDS = 2 // keys are not read meanwhile
};

typedef struct {
    const cli_call *call;
    ctl_target target;
    json_document *status, *earlier, *clients;
    failure trouble;
} watcher;

static json_document *ask(const watcher *watch, const char *path, failure *why) {
    char url[sizeof watch->target.url + 32];
    (void)snprintf(url, sizeof url, "%s%s", watch->target.url, path);
    double seconds =
        cli_given(watch->call, "--timeout") ? cli_number(watch->call, "--timeout") : PATIENCE_SECONDS;
    byte_writer text = {0};
    long status = 0;
    http_call request = {"GET",
                         url,
                         watch->target.token,
                         .direct = watch->target.direct,
                         .timeout_seconds = seconds,
                         .authorities = cli_text(watch->call, "--cacert")};
    json_document *answer =
        http_exchange(&request, &status, &text, why) ? http_read_answer(status, &text, why) : NULL;
    writer_free(&text);
    if (answer && status != 200) {
        (void)refuse(why, FAILURE_SYSTEM, NULL, "%s", http_complaint(json_root(answer)));
        json_free(answer);
        return NULL;
    }
    return answer;
}

// The server is looked for each time, since one that restarts may have another port.
static bool sample(watcher *watch) {
    failure *why = &watch->trouble;
    json_free(watch->earlier);
    json_free(watch->clients);
    watch->earlier = watch->status;
    bool found = ctl_find_server(watch->call, &watch->target, why) &&
                 ctl_find_token(watch->call, FOR_READ, &watch->target, why);
    watch->clients = found ? ask(watch, "/v1/clients", why) : NULL;
    watch->status = watch->clients ? ask(watch, "/v1/status", why) : NULL;
    return watch->status != NULL;
}

static const json *root_or_null(const json_document *document) {
    return document ? json_root(document) : NULL;
}

static byte_writer describe(const watcher *watch, size_t rows) {
    return top_view(&(top_sample){watch->target.url, root_or_null(watch->status),
                                  root_or_null(watch->earlier), root_or_null(watch->clients),
                                  watch->trouble.message},
                    rows);
}

static uint64_t next_due_ns(const watcher *watch) {
    return clock_now_ns() + (uint64_t)(cli_number(watch->call, "--interval") * 1e9);
}

static void fill_the_terminal(watcher *watch) {
    terminal screen;
    terminal_take(&screen);
    uint64_t due_ns = next_due_ns(watch);
    for (terminal_event event = TERMINAL_REDRAW; event != TERMINAL_QUIT;
         event = terminal_wait(&screen, due_ns)) {
        if (event == TERMINAL_TIME_IS_UP) {
            (void)sample(watch);
            due_ns = next_due_ns(watch);
        }
        byte_writer lines = describe(watch, terminal_measure().rows);
        terminal_draw(&lines);
        writer_free(&lines);
    }
    terminal_give_back(&screen);
}

// Each waits first, because rates need two samples.
static int print_frames(watcher *watch) {
    uint64_t count = cli_given(watch->call, "--count") ? cli_unsigned(watch->call, "--count") : 1;
    for (uint64_t frame = 0; frame < count && !ferror(stdout); frame++) {
        clock_sleep_until(next_due_ns(watch));
        (void)sample(watch);
        byte_writer lines = describe(watch, SIZE_MAX);
        (void)printf("%s%.*s", frame ? "\n" : "", (int)lines.size, (const char *)lines.data);
        (void)fflush(stdout);
        writer_free(&lines);
    }
    return watch->status ? STATUS_OK : STATUS_FAILED;
}

static void print_json(const watcher *watch) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_value(&out, "status", json_root(watch->status));
    json_put_value(&out, "clients", json_get(json_root(watch->clients), "items"));
    json_end_object(&out);
    cli_print_json(&out);
}

static int run_top(const cli_call *call) {
    watcher watch = {call};
    int status = STATUS_OK;
    if (!sample(&watch)) {
        status = cli_fail(call, &watch.trouble);
    } else if (cli_wants_json(call)) {
        print_json(&watch);
    } else if (terminal_is_present() && !cli_given(call, "--count")) {
        fill_the_terminal(&watch);
    } else {
        status = print_frames(&watch);
    }
    json_free(watch.status);
    json_free(watch.earlier);
    json_free(watch.clients);
    return status;
}

static const cli_option options[] = {
    {"--interval", OPTION_NUMBER, "SECONDS", "between frames", .fallback = "1", .min = 0.05, .max = 3600},
    {"--count", OPTION_UNSIGNED, "N", "print this many frames as plain text, and exit", .min = 1, .max = 1e9},
};

const cli_command top_command = {
    .name = "top",
    .summary = "watch tick times, traffic, the journal and the clients; q quits",
    .details =
        "It goes on through a restart of the server, and the read token is enough. When the output is not a "
        "terminal, it prints one frame as plain text. Clients with the longest round trip come first.",
    .example = "farfield ctl --data data top\n"
               "farfield ctl --data data top --interval 10 --count 360 >hour.txt",
    CLI_OPTIONS(options),
    .run = run_top,
};
