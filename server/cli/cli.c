// Parses a command line by the tables of its commands, and reports failures in one form.
#include "server/cli/call.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "server/json/json.h"
#include "server/json/suggest.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

static const cli_option shared_options[] = {
    {"--json", OPTION_FLAG, .help = "print one JSON object on standard output"},
    {"--help", OPTION_FLAG, .help = "show this help"},
};

// The words that are still to be read.
typedef struct {
    char **next, **end;
} word_list;

static void add_options(cli_call *call, const cli_option *options, size_t count) {
    ENSURE(call->value_count + count <= CALL_MAX_OPTIONS);
    for (size_t i = 0; i < count; i++) {
        call->values[call->value_count++] = (option_value){.option = &options[i]};
    }
}

static void enter_command(cli_call *call, const cli_command *entered) {
    ENSURE(call->depth < CALL_MAX_DEPTH);
    size_t used = strlen(call->title);
    (void)snprintf(call->title + used, sizeof call->title - used, "%s%s", used ? " " : "", entered->name);
    call->commands[call->depth++] = entered;
    add_options(call, entered->options, entered->option_count);
    if (entered->prepare) {
        entered->prepare();
    }
}

// `value_count` when there is none.
static size_t find_option(const cli_call *call, const char *name) {
    size_t index = 0;
    while (index < call->value_count && strcmp(call->values[index].option->name, name) != 0) {
        index++;
    }
    return index;
}

static const option_value *value_of(const cli_call *call, const char *name) {
    size_t index = find_option(call, name);
    ENSURE(index < call->value_count);
    return &call->values[index];
}

static bool convert(option_value *value, failure *why) {
    const cli_option *option = value->option;
    bool ranged = option->min != 0 || option->max != 0;
    size_t index = 0;
    switch (option->type) {
    case OPTION_FLAG: // from the environment
        value->given = strcmp(value->text, "1") == 0 || strcmp(value->text, "true") == 0;
        return value->given || strcmp(value->text, "0") == 0 || strcmp(value->text, "false") == 0 ||
               refuse(why, FAILURE_INVALID, NULL, "expected true, false, 1 or 0, not \"%.64s\"", value->text);
    case OPTION_UNSIGNED:
        return text_to_unsigned(value->text, (uint64_t)option->min,
                                option->max > 0 && option->max < 0x1p64 ? (uint64_t)option->max : UINT64_MAX,
                                &value->whole, why);
    case OPTION_NUMBER:
        return text_to_double(value->text, &value->number, why) &&
               (!ranged || (value->number >= option->min && value->number <= option->max) ||
                refuse(why, FAILURE_INVALID, NULL, "expected a number from %g to %g, not %s", option->min,
                       option->max, value->text));
    case OPTION_CHOICE:
        if (!text_to_choice(value->text, option->choices, &index, why)) {
            return false;
        }
        value->whole = index;
        return true;
    default:
        return value->text[0] || refuse(why, FAILURE_INVALID, NULL, "the value is empty");
    }
}

static bool set_value(option_value *value, const char *text, const char *source, failure *why) {
    value->text = text;
    value->source = source;
    return convert(value, why) || refuse(why, FAILURE_INVALID, source, "%s: %s", source, why->message);
}

static bool refuse_unknown_option(const cli_call *call, const char *name, failure *why) {
    suggestion search = {.typed = name};
    for (size_t i = 0; i < call->value_count; i++) {
        if (!option_is_argument(call->values[i].option)) {
            suggestion_offer(&search, call->values[i].option->name);
        }
    }
    return refuse(why, FAILURE_INVALID, name, "unknown option %s; %s", name, suggestion_advice(&search));
}

static bool take_option(cli_call *call, const char *word, word_list *words, failure *why) {
    char name[64];
    const char *equals = strchr(word, '=');
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    size_t index = find_option(call, strcmp(name, "-h") == 0 ? "--help" : name);
    if (index == call->value_count) {
        return refuse_unknown_option(call, name, why);
    }
    option_value *value = &call->values[index];
    bool repeated = value->given;
    value->given = true;
    if (value->option->type == OPTION_FLAG) {
        return !equals || refuse(why, FAILURE_INVALID, name, "%s takes no value", name);
    }
    if (repeated) {
        return refuse(why, FAILURE_INVALID, name, "%s is given twice", name);
    }
    if (!equals && (words->next == words->end || strncmp(*words->next, "--", 2) == 0)) {
        return refuse(why, FAILURE_INVALID, name, "%s needs a value", name);
    }
    return set_value(value, equals ? equals + 1 : *words->next++, value->option->name, why);
}

static bool take_subcommand(cli_call *call, const char *word, failure *why) {
    if (strcmp(word, "help") == 0) {
        call->values[find_option(call, "--help")].given = true;
        return true;
    }
    suggestion search = {.typed = word};
    for (const cli_command *const *row = cli_called(call)->subcommands; *row; row++) {
        if (strcmp((*row)->name, word) == 0) {
            enter_command(call, *row);
            return true;
        }
        suggestion_offer(&search, (*row)->name);
    }
    return refuse(why, FAILURE_INVALID, NULL, "unknown command \"%s\"; %s", word, suggestion_advice(&search));
}

static bool take_argument(cli_call *call, const char *word, failure *why) {
    if (cli_called(call)->subcommands) {
        return take_subcommand(call, word, why);
    }
    for (size_t i = 0; i < call->value_count; i++) {
        option_value *value = &call->values[i];
        if (option_is_argument(value->option) && !value->given) {
            value->given = true;
            return set_value(value, word, value->option->name, why);
        }
    }
    return refuse(why, FAILURE_INVALID, NULL, "unexpected argument \"%s\"", word);
}

// Reads on after a fault and keeps the first, so that a later --json or --help still counts.
static bool take_words(cli_call *call, word_list words, failure *why) {
    bool fine = true;
    bool options_ended = false;
    while (words.next < words.end) {
        const char *word = *words.next++;
        failure later;
        // "-" names standard input or output, and "-1,0,2" is a chunk.
        bool is_option = !options_ended && word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
        if (is_option && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!(is_option ? take_option(call, word, &words, fine ? why : &later)
                               : take_argument(call, word, fine ? why : &later))) {
            fine = false;
        }
    }
    return fine;
}

static bool fill_absent(option_value *value, failure *why) {
    const cli_option *option = value->option;
    const char *inherited = option->environment ? getenv(option->environment) : NULL;
    if (inherited && inherited[0]) {
        value->given = true;
        return set_value(value, inherited, option->environment, why);
    }
    if (option->fallback) {
        return set_value(value, option->fallback, option->name, why);
    }
    return !option->required || refuse(why, FAILURE_INVALID, option->name, "%s is required", option->name);
}

static int dispatch(cli_call *call, word_list words) {
    failure why;
    bool parsed = take_words(call, words, &why);
    const cli_command *called = cli_called(call);
    if (cli_given(call, "--help") && (parsed || !called->subcommands)) {
        print_help(call, stdout);
        return STATUS_OK;
    }
    if (parsed && called->subcommands) {
        print_help(call, stderr);
        (void)fputc('\n', stderr);
        return cli_misuse(call, "a command is required");
    }
    for (size_t i = 0; parsed && i < call->value_count; i++) {
        parsed = call->values[i].given || fill_absent(&call->values[i], &why);
    }
    const cli_command *root = call->commands[0];
    if (parsed && root->admit && !root->admit(call, call->commands[1], &why)) {
        return cli_fail(call, &why);
    }
    return parsed ? called->run(call) : cli_misuse(call, "%s", why.message);
}

int cli_main(const cli_command *root, int argument_count, char **arguments) {
    cli_call call = {0};
    add_options(&call, shared_options, COUNT_OF(shared_options));
    enter_command(&call, root);
    int status = dispatch(&call, (word_list){arguments + (argument_count > 0), arguments + argument_count});
    if (fflush(stdout) != 0 || ferror(stdout)) {
        (void)fprintf(stderr, "%s: cannot write to standard output\n", call.title);
        return status == STATUS_OK ? STATUS_FAILED : status;
    }
    return status;
}

bool cli_takes(const cli_call *call, const char *name) {
    return find_option(call, name) < call->value_count;
}

bool cli_given(const cli_call *call, const char *name) {
    return value_of(call, name)->given;
}

const char *cli_text(const cli_call *call, const char *name) {
    return value_of(call, name)->text;
}

const char *cli_source(const cli_call *call, const char *name) {
    const char *source = value_of(call, name)->source;
    return source ? source : name;
}

uint64_t cli_unsigned(const cli_call *call, const char *name) {
    return value_of(call, name)->whole;
}

double cli_number(const cli_call *call, const char *name) {
    return value_of(call, name)->number;
}

size_t cli_choice(const cli_call *call, const char *name) {
    return (size_t)value_of(call, name)->whole;
}

const cli_command *cli_called(const cli_call *call) {
    return call->commands[call->depth - 1];
}

bool cli_wants_json(const cli_call *call) {
    return cli_given(call, "--json");
}

void cli_print_json(json_writer *out) {
    json_end_line(out);
    (void)fwrite(out->bytes.data, 1, out->bytes.size, stdout);
    json_writer_free(out);
}

void cli_complain(const cli_call *call, const char *message) {
    (void)fprintf(stderr, "%s: ", call->title);
    for (const char *letter = message; *letter; letter++) {
        (void)fputc(iscntrl((unsigned char)*letter) && *letter != '\n' ? '?' : *letter, stderr);
    }
    (void)fputc('\n', stderr);
}

int cli_fail(const cli_call *call, const failure *why) {
    cli_complain(call, why->message);
    if (cli_wants_json(call)) {
        json_writer out = {0};
        json_put_error(&out, failure_code_name(why->code), why->message, why->field);
        cli_print_json(&out);
    }
    if (why->code == FAILURE_OTHER_REVISION) {
        return STATUS_OTHER_REVISION;
    }
    if (why->code == FAILURE_IN_DOUBT) {
        return STATUS_IN_DOUBT;
    }
    return why->code == FAILURE_SYSTEM || why->code == FAILURE_CONFLICT ? STATUS_FAILED : STATUS_BAD_INPUT;
}

int cli_misuse(const cli_call *call, const char *format, ...) {
    failure why = {.code = FAILURE_INVALID};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(why.message, sizeof why.message, format, arguments);
    va_end(arguments);
    int status = cli_fail(call, &why);
    (void)fprintf(stderr, "See '%s --help'.\n", call->title);
    return status;
}
