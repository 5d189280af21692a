// `farfield manual`: prints the manual page from the tables of the commands, so that it cannot go stale.
#include "server/cli/call.h"
#include "server/cli/commands.h"

#include <ctype.h>

// One line of roff for each line of `text`, none of which can be taken for a request or an escape.
static void print_text(const char *text) {
    bool at_start = true;
    for (; *text; text++) {
        if (at_start && (*text == '.' || *text == '\'')) {
            (void)fputs("\\&", stdout);
        }
        const char *escape = *text == '\\' ? "\\e" : *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : NULL;
        (void)(escape ? fputs(escape, stdout) : putchar(*text));
        at_start = *text == '\n';
    }
    if (!at_start) {
        (void)putchar('\n');
    }
}

static void print_options(const cli_option *options, size_t count) {
    for (const cli_option *option = options; count > 0; option++, count--) {
        char label[OPTION_LABEL_BYTES];
        char text[OPTION_TEXT_BYTES];
        option_label(option, label);
        option_text(option, text);
        (void)fputs(".TP\n.B ", stdout);
        print_text(label);
        (void)fputs(option->required ? "(required) " : "\\&", stdout);
        print_text(text);
    }
}

static void print_description(const cli_command *command) {
    (void)putchar(toupper((unsigned char)command->summary[0]));
    char rest[OPTION_TEXT_BYTES];
    (void)snprintf(rest, sizeof rest, "%s.", command->summary + 1);
    print_text(rest);
    if (command->details) {
        print_text(command->details);
    }
    print_options(command->options, command->option_count);
    if (command->example) {
        (void)puts(".PP\n.RS\n.EX");
        print_text(command->example);
        (void)puts(".EE\n.RE");
    }
}

static void print_subcommands(const cli_command *parent, const char *parent_title) {
    for (const cli_command *const *row = parent->subcommands; row && *row; row++) {
        const cli_command *command = *row;
        if (command->prepare) {
            command->prepare();
        }
        char title[OPTION_LABEL_BYTES];
        (void)snprintf(title, sizeof title, "%s %s", parent_title, command->name);
        (void)printf(".SS %s%s", title, command->subcommands ? " COMMAND" : "");
        for (size_t i = 0; i < command->option_count; i++) {
            if (option_is_argument(&command->options[i])) {
                (void)printf(command->options[i].required ? " %s" : " [%s]", command->options[i].name);
            }
        }
        (void)putchar('\n');
        print_description(command);
        print_subcommands(command, title);
    }
}

static int print_manual(const cli_call *call) {
    if (cli_wants_json(call)) {
        return cli_misuse(call, "the manual has no JSON form");
    }
    const cli_command *program = call->commands[0];
    (void)fputs(".TH FARFIELD 1 \"\" Farfield \"User Commands\"\n.nh\n.ad l\n.SH NAME\nfarfield \\- ",
                stdout);
    print_text(program->summary);
    (void)puts(".SH SYNOPSIS\n.B farfield\n.IR COMMAND \" [\" OPTIONS ]\n.SH DESCRIPTION");
    print_description(program);
    (void)puts(".SH OPTIONS\nEvery command takes these, and those of the command that it is part of.");
    // This command has none of its own, so these are the ones that all share.
    for (size_t i = 0; i < call->value_count; i++) {
        print_options(call->values[i].option, 1);
    }
    (void)puts(".SH COMMANDS");
    print_subcommands(program, program->name);
    (void)puts(
        ".SH SEE ALSO\nThe full manual is in\n.I share/doc/farfield\nand example worlds and games are in\n"
        ".IR share/farfield/examples ,\nunder the prefix that Farfield was installed in.");
    return STATUS_OK;
}

const cli_command manual_command = {
    .name = "manual",
    .summary = "print the manual page, in roff",
    .example = "farfield manual | man -l -",
    .run = print_manual,
};
