// Finds each command in a file, and parses it alone, so that a long file needs no tree of its own size.
#include "server/config/command_json.h"

#include <ctype.h>
#include <inttypes.h>

struct command_lines {
    byte_writer text;
    char *name;
    const char *next;
    json_place place; // of `next`
    bool in_array, in_export;
    uint32_t line;
    timed_command last;
    byte_writer room, joined; // the payload of `last`, and the data of the objects that it goes on from
};

command_lines *command_lines_open(const void *data, size_t size, const char *name, failure *why) {
    command_lines *lines = memory_zeroed(1, sizeof *lines);
    if (!json_decode(data, size, &lines->text, &lines->place, why)) {
        (void)json_explain(why, name, lines->place);
        command_lines_close(lines);
        return NULL;
    }
    // So that a file which is cut short is blamed on its last line, and not on the empty one after it.
    while (lines->text.size && isspace(lines->text.data[lines->text.size - 1])) {
        lines->text.data[--lines->text.size] = '\0';
    }
    lines->name = memory_copy_text(name);
    lines->next = (const char *)lines->text.data;
    lines->place = (json_place){1, 1};
    return lines;
}

void command_lines_close(command_lines *lines) {
    if (lines) {
        writer_free(&lines->text);
        writer_free(&lines->room);
        writer_free(&lines->joined);
        memory_free(lines->name);
        memory_free(lines);
    }
}

// `within` counts from `lines->next`.
static json_place place_in_file(const command_lines *lines, json_place within) {
    return (json_place){lines->place.line + within.line - 1,
                        within.column + (within.line == 1 ? lines->place.column - 1 : 0)};
}

static void move_to(command_lines *lines, const char *to) {
    lines->place = place_in_file(lines, json_place_of(lines->next, (size_t)(to - lines->next)));
    lines->next = to;
}

// Passes over all of `tokens`, which end with NULL, or else over none.
static bool take_tokens(command_lines *lines, const char *const *tokens) {
    const char *at = lines->next;
    for (; *tokens; tokens++) {
        at = json_skip_blank(at);
        if (strncmp(at, *tokens, strlen(*tokens)) != 0) {
            return false;
        }
        at += strlen(*tokens);
    }
    move_to(lines, at);
    return true;
}

#define TAKE(lines, ...) take_tokens(lines, (const char *const[]){__VA_ARGS__, NULL})

// After an export's items come only counts.
static void pass_punctuation(command_lines *lines) {
    (void)(lines->line && TAKE(lines, ","));
    for (;;) {
        if (lines->in_array && TAKE(lines, "]")) {
            lines->in_array = false;
            if (lines->in_export) {
                move_to(lines, lines->next + strcspn(lines->next, "{}[]"));
                (void)TAKE(lines, "}");
            }
        } else if (!lines->in_array &&
                   ((lines->in_export = TAKE(lines, "{", "\"items\"", ":", "[")) || TAKE(lines, "["))) {
            lines->in_array = true;
        } else {
            move_to(lines, json_skip_blank(lines->next));
            return;
        }
    }
}

static bool refuse_malformed(const command_lines *lines, size_t offset, failure *why) {
    json_place within = json_place_of(lines->next, offset);
    if (within.line > 1) {
        failure cause = *why;
        (void)refuse(why, cause.code, cause.field, "%s, in the command that begins on line %" PRIu32,
                     cause.message, lines->line);
    }
    return json_explain(why, lines->name, place_in_file(lines, within));
}

// Puts the data of the objects that said "more" before that of `timed`.
static bool join_data(command_lines *lines, timed_command *timed, failure *why) {
    const timed_command *last = &lines->last;
    command *cmd = &timed->cmd;
    if (!last->more) {
        lines->joined.size = 0;
    } else if (timed->tick != last->tick || timed->between_ticks != last->between_ticks ||
               cmd->type != last->cmd.type || cmd->client_id != last->cmd.client_id) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "the command before says \"more\", so this one must have the same tick, type, "
                      "client_id and between_ticks");
    }
    if (!last->more && !timed->more) {
        return true;
    }
    write_bytes(&lines->joined, cmd->data, cmd->size);
    cmd->data = lines->joined.data;
    cmd->size = lines->joined.size;
    return command_check(cmd, why);
}

static bool read_object(command_lines *lines, timed_command *timed, failure *why) {
    pass_punctuation(lines);
    if (!*lines->next && (lines->in_array || lines->last.more)) {
        (void)refuse(why, FAILURE_INVALID, NULL, "the text ends too soon; expected %s",
                     lines->last.more ? "the rest of a command that says \"more\"" : "a command or ']'");
        return json_explain(why, lines->name, lines->place);
    }
    if (!*lines->next) {
        return refuse(why, FAILURE_NONE, NULL, "there are no more commands");
    }
    lines->line = lines->place.line;
    size_t size = 0;
    json_scan_options one_command = {JSON_AUTHORED, COMMAND_LINE_MAX_BYTES, .more_may_follow = true};
    if (!json_scan(lines->next, one_command, &size, why)) {
        return refuse_malformed(lines, size, why);
    }
    json_place place = {1, 1};
    json_limits limits = {COMMAND_LINE_MAX_BYTES, COMMAND_LINE_MAX_BYTES};
    json_document *document = json_parse(lines->next, size, limits, &place, why);
    bool read = document && json_read_command(json_root(document), timed, &lines->room, why) &&
                join_data(lines, timed, why) &&
                (timed->tick >= lines->last.tick ||
                 refuse(why, FAILURE_INVALID, "tick",
                        "ticks may not go back; an earlier command has %" PRIu64, lines->last.tick));
    if (read) {
        lines->last = *timed;
        move_to(lines, lines->next + size);
    } else {
        place = document ? json_locate(document, why->field) : place;
        (void)json_explain(why, lines->name, place_in_file(lines, place));
    }
    json_free(document);
    return read;
}

bool command_lines_next(command_lines *lines, timed_command *timed, failure *why) {
    while (read_object(lines, timed, why)) {
        if (!timed->more) {
            return true;
        }
    }
    return false;
}

uint32_t command_lines_number(const command_lines *lines) {
    return lines->line;
}
