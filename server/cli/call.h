// A parsed command line, as the files of the frame share it. Commands use cli.h instead.
#pragma once

#include "server/cli/cli.h"

#include <stdio.h>

enum {
    CALL_MAX_DEPTH = 3,
    CALL_MAX_OPTIONS = 48,
    OPTION_LABEL_BYTES = 96,
    OPTION_TEXT_BYTES = 640
};

typedef struct {
    const cli_option *option;
    bool given;
    const char *text;
    const char *source; // the option or the variable that gave the text
    uint64_t whole;     // also a choice's index
    double number;
} option_value;

struct cli_call {
    const cli_command *commands[CALL_MAX_DEPTH]; // from the program down to the one that is called
    size_t depth;
    char title[64]; // their names, as they are typed
    option_value values[CALL_MAX_OPTIONS];
    size_t value_count;
};

static inline bool option_is_argument(const cli_option *option) {
    return option->name[0] != '-';
}

// "--data DIR", or "--simd auto|scalar".
void option_label(const cli_option *option, char label[OPTION_LABEL_BYTES]);
// Its help, range, default and variable.
void option_text(const cli_option *option, char text[OPTION_TEXT_BYTES]);
void print_help(const cli_call *call, FILE *to);
