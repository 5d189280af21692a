// The frame of the command line. A command is a table of its arguments and options, from which parsing,
// range checks and help all follow, and a function that runs it. Commands are listed in main.c.
#pragma once

#include "server/json/json_writer.h"

enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1, // a divergence, a difference, or a failure at run time
    STATUS_BAD_INPUT = 2,
    STATUS_OTHER_REVISION = 3,
    STATUS_IN_DOUBT = 4, // a change may or may not have been made
};

typedef enum {
    OPTION_TEXT,
    OPTION_FLAG,
    OPTION_UNSIGNED,
    OPTION_NUMBER, // finite, and may have a fraction
    OPTION_CHOICE,
} option_type;

typedef struct {
    const char *name; // "--data", or "WORLD" for an argument that is known by its place
    option_type type;
    const char *value_name; // "DIR"
    const char *help;       // a phrase, with no full stop
    bool required;
    const char *fallback;       // the default, as a user would type it
    const char *environment;    // a variable that is used before the default
    double min, max;            // inclusive; when both are 0, any value of the type
    const char *const *choices; // ends with NULL
} cli_option;

typedef struct cli_call cli_call;
typedef struct cli_command cli_command;

struct cli_command {
    const char *name;
    const char *summary; // a phrase, with no full stop
    const char *details; // more for --help, or NULL
    const char *example; // whole command lines, one a line
    const cli_option *options;
    size_t option_count;
    int (*run)(const cli_call *call); // gives the exit status
    // Instead of `run`; ends with NULL. Each also takes this command's options.
    const cli_command *const *subcommands;
    void (*prepare)(void); // called first, when `subcommands` or `details` are made at run time
    // The program's own: may refuse whichever of its commands was `chosen`, just before that runs.
    bool (*admit)(const cli_call *call, const cli_command *chosen, failure *why);
};

#define CLI_OPTIONS(table) .options = (table), .option_count = sizeof(table) / sizeof((table)[0])

// Every command also takes --help and --json.
int cli_main(const cli_command *root, int argument_count, char **arguments);

bool cli_takes(const cli_call *call, const char *name);

// `name` must be in the command's table, spelled as it is there.
// True when the user gave it, on the command line or in the environment. This is how a flag is read.
bool cli_given(const cli_call *call, const char *name);
// Without a value or a fallback, these give NULL or 0.
const char *cli_text(const cli_call *call, const char *name);
uint64_t cli_unsigned(const cli_call *call, const char *name);
double cli_number(const cli_call *call, const char *name);
// For messages: the variable that gave the value, or else `name`.
const char *cli_source(const cli_call *call, const char *name);
// The index into `choices`.
size_t cli_choice(const cli_call *call, const char *name);

const cli_command *cli_called(const cli_call *call);
bool cli_wants_json(const cli_call *call);
// Prints `out` and a newline on standard output, and frees it.
void cli_print_json(json_writer *out);

// One line on standard error, after the command's name.
void cli_complain(const cli_call *call, const char *message);
// Says why on standard error, and under --json also prints {"error": ...}. Gives the exit status:
// STATUS_FAILED for FAILURE_SYSTEM and FAILURE_CONFLICT, STATUS_OTHER_REVISION, STATUS_IN_DOUBT, or else
// STATUS_BAD_INPUT.
int cli_fail(const cli_call *call, const failure *why);
// The same for a misuse that the table cannot see. Gives STATUS_BAD_INPUT.
int cli_misuse(const cli_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
