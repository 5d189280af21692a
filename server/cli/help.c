// Prints a command's help from its table.
#include "server/cli/call.h"

#include <ctype.h>

enum {
    PAGE_COLUMNS = 100,
    HELP_COLUMN = 28,
};

void option_label(const cli_option *option, char label[OPTION_LABEL_BYTES]) {
    (void)snprintf(label, OPTION_LABEL_BYTES, "%s", option->name);
    if (option_is_argument(option) || option->type == OPTION_FLAG) {
        return;
    }
    const char *const lone[] = {option->value_name ? option->value_name : "VALUE", NULL};
    const char *const *names = option->choices && !option->value_name ? option->choices : lone;
    for (size_t i = 0; names[i]; i++) {
        size_t used = strlen(label);
        (void)snprintf(label + used, OPTION_LABEL_BYTES - used, "%c%s", i ? '|' : ' ', names[i]);
    }
}

// Goes on from `column`, and starts each further line at `indent`.
static void print_wrapped(FILE *to, const char *text, int column, int indent) {
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_COLUMNS) {
            column = fprintf(to, "\n%*s", indent, "") - 1;
        }
        column += fprintf(to, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n' && text[1]) {
            column = fprintf(to, "\n%*s", indent, "") - 1;
        }
        text += *text != '\0';
    }
    (void)fputc('\n', to);
}

static void print_row(FILE *to, const char *label, const char *text) {
    int column = fprintf(to, "  %s", label);
    if (column > HELP_COLUMN - 2) {
        (void)fputc('\n', to);
        column = 0;
    }
    (void)fprintf(to, "%*s", HELP_COLUMN - column, "");
    print_wrapped(to, text, HELP_COLUMN, HELP_COLUMN);
}

void option_text(const cli_option *option, char text[OPTION_TEXT_BYTES]) {
    char range[80] = "";
    if (option->max != 0 && option->max < 1e15) {
        (void)snprintf(range, sizeof range, "; %.15g to %.15g", option->min, option->max);
    }
    (void)snprintf(text, OPTION_TEXT_BYTES, "%s%s%s%s%s%s", option->help ? option->help : "", range,
                   option->fallback ? "; default " : "", option->fallback ? option->fallback : "",
                   option->environment ? "; or $" : "", option->environment ? option->environment : "");
}

static void print_option(FILE *to, const cli_option *option) {
    char label[OPTION_LABEL_BYTES];
    char text[OPTION_TEXT_BYTES];
    option_label(option, label);
    option_text(option, text);
    print_row(to, label, text);
}

static void print_usage(const cli_call *call, FILE *to) {
    (void)fprintf(to, "Usage: %s%s", call->title, cli_called(call)->subcommands ? " COMMAND" : "");
    for (size_t i = 0; i < call->value_count; i++) {
        const cli_option *option = call->values[i].option;
        char label[OPTION_LABEL_BYTES];
        option_label(option, label);
        if (option->required) {
            (void)fprintf(to, " %s", label);
        } else if (option_is_argument(option)) {
            (void)fprintf(to, " [%s]", label);
        }
    }
    (void)fputs(" [OPTIONS]\n\n", to);
}

// The command's own first, then those of the commands above it, then those that all share.
static void print_options(const cli_call *call, FILE *to) {
    size_t shared = call->value_count;
    (void)fputs("\nOptions:\n", to);
    for (size_t level = call->depth; level-- > 0;) {
        const cli_command *owner = call->commands[level];
        shared -= owner->option_count;
        for (size_t i = 0; i < owner->option_count; i++) {
            print_option(to, &owner->options[i]);
        }
    }
    for (size_t i = 0; i < shared; i++) {
        print_option(to, call->values[i].option);
    }
}

void print_help(const cli_call *call, FILE *to) {
    const cli_command *called = cli_called(call);
    print_usage(call, to);
    (void)fprintf(to, "%c%s.\n", toupper((unsigned char)called->summary[0]), called->summary + 1);
    if (called->details) {
        (void)fputc('\n', to);
        print_wrapped(to, called->details, 0, 0);
    }
    if (called->subcommands) {
        (void)fputs("\nCommands:\n", to);
        for (const cli_command *const *row = called->subcommands; *row; row++) {
            print_row(to, (*row)->name, (*row)->summary);
        }
    }
    print_options(call, to);
    if (called->example) {
        (void)fputs("\nExample:\n", to);
        for (const char *line = called->example; *line; line += *line == '\n') {
            int length = (int)strcspn(line, "\n");
            (void)fprintf(to, "  %.*s\n", length, line);
            line += length;
        }
    }
}
