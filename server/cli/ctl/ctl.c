// `farfield ctl`: the admin API from a shell. Its verbs and their help are made from the table of routes.
#include "server/admin/routes.h"
#include "server/cli/commands.h"
#include "server/cli/ctl/ctl_http.h"
#include "server/cli/ctl/ctl_table.h"
#include "server/cli/ctl/ctl_target.h"
#include "server/cli/ctl/ctl_top.h"

#include "common/base/memory.h"
#include "server/inspector/page.h"
#include "server/os/files.h"

#include <stdio.h>

typedef struct {
    cli_command command; // first, so that the command leads back to the verb
    const admin_route *route;
    cli_option options[ROUTE_MAX_INPUTS]; // one for each of the route's inputs
    char option_names[ROUTE_MAX_INPUTS][32];
    char details[200], example[200];
} verb;

static verb verbs[ROUTES_MAX];
static const cli_command *verb_commands[ROUTES_MAX + 3];

// The pieces of a request as they are put together.
typedef struct {
    byte_writer url;
    json_writer body;
    ctl_target target;
} draft;

static void write_string(byte_writer *to, const char *text) {
    write_bytes(to, text, strlen(text));
}

static void add_path_and_query(const cli_call *call, const verb *chosen, byte_writer *url) {
    const char *path = chosen->route->path;
    size_t before = strcspn(path, "{");
    const char *joint = "?";
    write_bytes(url, path, before);
    for (size_t i = 0; i < chosen->command.option_count; i++) {
        const route_input *input = &chosen->route->inputs[i];
        const char *text = cli_text(call, chosen->options[i].name);
        if (input->place == IN_PATH) {
            write_url_escaped(url, text);
            write_string(url, strchr(path, '}') + 1);
        } else if (input->place == IN_QUERY && text) {
            write_string(url, joint);
            write_string(url, input->name);
            write_string(url, "=");
            write_url_escaped(url, text);
            joint = "&";
        }
    }
    write_u8(url, 0);
}

static bool put_word(json_writer *body, const char *key, const char *word, bool is_number, failure *why) {
    double number;
    if (!is_number) {
        json_put_text(body, key, word);
    } else if (text_to_double(word, &number, why)) {
        json_put_double(body, key, number);
    } else {
        return false;
    }
    return true;
}

static bool put_key(json_writer *body, const route_input *input, const char *text, failure *why) {
    if (input->form == FORM_FLAG) {
        json_put_bool(body, input->name, true);
        return true;
    }
    if (input->form == FORM_TEXT || input->form == FORM_NUMBER) {
        return put_word(body, input->name, text, input->form == FORM_NUMBER, why);
    }
    text_triple parts;
    bool written = text_to_triple(text, &parts, why);
    json_begin_array(body, input->name);
    FOR_AXES (axis) {
        written = written && put_word(body, NULL, parts.axis[axis], input->form == FORM_NUMBERS, why);
    }
    json_end_array(body);
    return written;
}

static bool take_whole_body(const char *text, byte_writer *body, failure *why) {
    if (text[0] == '@' || strcmp(text, "-") == 0) {
        return file_read(text[0] == '@' ? text + 1 : "/dev/stdin", ADMIN_MAX_BODY_BYTES, body, why);
    }
    write_string(body, text);
    return true;
}

static bool add_body(const cli_call *call, const verb *chosen, json_writer *body, failure *why) {
    for (size_t i = 0; i < chosen->command.option_count; i++) {
        const route_input *input = &chosen->route->inputs[i];
        const char *name = chosen->options[i].name;
        if (input->place == IN_BODY) {
            return take_whole_body(cli_text(call, name), &body->bytes, why);
        }
        if (input->place != IN_BODY_KEY || !cli_given(call, name)) {
            continue;
        }
        if (body->bytes.size == 0) {
            json_begin_object(body, NULL);
        }
        if (!put_key(body, input, cli_text(call, name), why)) {
            return refuse(why, why->code, name, "%s: %s", name, why->message);
        }
    }
    if (body->bytes.size > 0) {
        json_end_object(body);
    }
    return true;
}

static int show_answer(const cli_call *call, const verb *chosen, long status, const byte_writer *text) {
    failure why;
    json_document *document = http_read_answer(status, text, &why);
    if (!document) {
        return cli_fail(call, &why);
    }
    const json *answer = json_root(document);
    const char *complaint = http_complaint(answer);
    const char *next = json_text(json_get(answer, "next"));
    if (complaint) {
        cli_complain(call, complaint);
    }
    if (cli_wants_json(call)) {
        (void)fwrite(text->data, 1, text->size, stdout);
    } else if (!complaint) {
        print_answer(answer, chosen->route->columns);
    }
    if (next && !cli_wants_json(call)) {
        char hint[160];
        (void)snprintf(hint, sizeof hint, "there is more; add --cursor=%s", next);
        (void)fflush(stdout);
        cli_complain(call, hint);
    }
    const char *code = json_text(json_get(json_get(answer, "error"), "code"));
    bool in_doubt = code && strcmp(code, failure_code_name(FAILURE_IN_DOUBT)) == 0;
    json_free(document);
    if (in_doubt) {
        return STATUS_IN_DOUBT;
    }
    return status == 200 ? STATUS_OK : status == 400 || status == 413 ? STATUS_BAD_INPUT : STATUS_FAILED;
}

// Of an event stream, only the data is shown. Each has its id in it.
static void print_events(byte_writer *stream) {
    static const char DATA[] = "data: ";
    size_t taken = 0;
    for (const uint8_t *end; (end = memchr(stream->data + taken, '\n', stream->size - taken));) {
        const uint8_t *line = stream->data + taken;
        size_t size = (size_t)(end + 1 - line);
        if (size > strlen(DATA) && memcmp(line, DATA, strlen(DATA)) == 0) {
            (void)fwrite(line + strlen(DATA), 1, size - strlen(DATA), stdout);
        }
        taken += size;
    }
    stream->size -= taken;
    memmove(stream->data, stream->data + taken, stream->size);
    (void)fflush(stdout);
}

static int run_verb(const cli_call *call) {
    const verb *chosen = (const verb *)cli_called(call);
    const admin_route *route = chosen->route;
    draft request = {0};
    byte_writer answer = {0};
    long http_status = 0;
    failure why;
    bool answered = add_body(call, chosen, &request.body, &why) &&
                    ctl_find_server(call, &request.target, &why) &&
                    (route->open || ctl_find_token(call, route->roles, &request.target, &why));
    if (answered) {
        write_string(&request.url, request.target.url);
        add_path_and_query(call, chosen, &request.url);
        http_call sent = {route->method,
                          (const char *)request.url.data,
                          route->open ? NULL : request.target.token,
                          &request.body.bytes,
                          request.target.direct,
                          cli_number(call, "--timeout"),
                          route->streams ? print_events : NULL,
                          cli_text(call, "--cacert"),
                          route_has_effect(route)};
        answered = http_exchange(&sent, &http_status, &answer, &why);
    }
    int status = answered ? STATUS_OK : cli_fail(call, &why);
    if (answered && http_status == 200 && (route->verbatim || route->content_type)) {
        (void)fwrite(answer.data, 1, answer.size, stdout);
    } else if (answered && !(route->streams && http_status == 200)) {
        status = show_answer(call, chosen, http_status, &answer);
    }
    writer_free(&answer);
    writer_free(&request.url);
    json_writer_free(&request.body);
    return status;
}

static void make_verb(verb *made, const admin_route *route) {
    size_t count = route_input_count(route);
    bool takes_json = false;
    for (size_t i = 0; i < count; i++) {
        const route_input *input = &route->inputs[i];
        char *name = made->option_names[i];
        (void)snprintf(name, sizeof made->option_names[i], "--%s", input->name);
        for (char *mark = strchr(name, '_'); mark; mark = strchr(mark, '_')) {
            *mark = '-';
        }
        made->options[i] = (cli_option){input->required ? input->value_name : name,
                                        input->form == FORM_FLAG ? OPTION_FLAG : OPTION_TEXT,
                                        input->value_name, input->help, input->required};
        takes_json = takes_json || input->place == IN_BODY;
    }
    (void)snprintf(made->details, sizeof made->details, "Calls %s %s.%s", route->method, route->path,
                   takes_json ? " JSON may also be @FILE, or - for standard input." : "");
    (void)snprintf(made->example, sizeof made->example, "farfield ctl --data data %s%s%s", route->verb,
                   route->example ? " " : "", route->example ? route->example : "");
    made->route = route;
    made->command = (cli_command){route->verb,   route->summary, made->details, made->example,
                                  made->options, count,          run_verb};
}

static int run_inspector(const cli_call *call) {
    draft request = {0};
    failure why;
    bool found =
        ctl_find_server(call, &request.target, &why) && ctl_find_token(call, FOR_READ, &request.target, &why);
    char *link = found ? page_link(request.target.url, request.target.token) : NULL;
    if (found && cli_wants_json(call)) {
        json_begin_object(&request.body, NULL);
        json_put_text(&request.body, "link", link);
        json_end_object(&request.body);
        cli_print_json(&request.body);
    } else if (found) {
        (void)printf("%s\n", link);
    }
    memory_free(link);
    return found ? STATUS_OK : cli_fail(call, &why);
}

static const cli_command inspector_command = {
    .name = "inspector",
    .summary = "print a link that opens the inspector in a browser",
    .details = "The link holds the token, so share it only as you would share that.",
    .example = "farfield ctl --data data inspector",
    .run = run_inspector,
};

static void make_verbs(void) {
    for (size_t i = 0; i < admin_route_count; i++) {
        make_verb(&verbs[i], &admin_routes[i]);
        verb_commands[i] = &verbs[i].command;
    }
    verb_commands[admin_route_count] = &inspector_command;
    verb_commands[admin_route_count + 1] = &top_command;
}

static const cli_option options[] = {
    {"--data", OPTION_TEXT, "DIR", "the data directory of a server on this machine"},
    {"--url", OPTION_TEXT, "URL", "or a server's admin address, as HOST:PORT or an http or https URL"},
    {"--token", OPTION_TEXT, "TOKEN",
     "any of the tokens; by default $" ADMIN_TOKEN_VARIABLE
     ", which other users cannot see, then DIR/" ADMIN_TOKEN_FILE
     ", then a lesser token found in the same way"},
    {"--cacert", OPTION_TEXT, "FILE", "for https, trust the PEM certificates in this file, not the system's"},
    {"--timeout", OPTION_NUMBER, "SECONDS", "give up waiting for the answer after this long", .min = 0.001,
     .max = 86400},
};

const cli_command ctl_command = {
    .name = "ctl",
    .summary = "query and change a running server through its admin API",
    .details = "With --json, the server's answer is printed as it came. The exit status is 2 when the server "
               "finds the request malformed or too large, 4 when a change may or may not have been made, and "
               "1 for any other refusal or for no answer.",
    .example = "farfield ctl --data data status\n"
               "farfield ctl --data data entities --kind player\n"
               "farfield ctl --url https://admin.example.com --token \"$TOKEN\" pause",
    CLI_OPTIONS(options),
    .subcommands = verb_commands,
    .prepare = make_verbs,
};
