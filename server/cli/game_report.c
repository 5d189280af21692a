// Log lines, events and fields of a game that is run offline.
#include "server/cli/game_report.h"

#include "server/config/game_json.h"
#include "server/os/log.h"

#include <inttypes.h>
#include <stdio.h>

static bool open_option(const cli_call *call, const char *option, output_file *out, bool *is_open,
                        failure *why) {
    const char *path = cli_text(call, option);
    if (path && strcmp(path, "-") == 0 && cli_wants_json(call)) {
        return refuse(why, FAILURE_INVALID, option, "%s and --json cannot both have standard output", option);
    }
    *is_open = path && output_open(out, path, OUTPUT_WHEN_FINISHED, why);
    return !path || *is_open;
}

bool game_report_open(game_report *report, const cli_call *call, failure *why) {
    return open_option(call, "--events", &report->events, &report->has_events, why) &&
           open_option(call, "--fields", &report->fields, &report->has_fields, why);
}

// Empties `line`.
static bool write_line(output_file *file, json_writer *line, failure *why) {
    json_end_line(line);
    bool written = output_write(file, line->bytes.data, line->bytes.size, why);
    json_writer_free(line);
    return written;
}

void game_report_observe(void *context, const world *sim) {
    game_report *report = context;
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type == GAME_OUTPUT_LOG && outputs[i].level != FAR_LOG_DEBUG) {
            char escaped[LOG_ESCAPED_BYTES];
            log_escape(outputs[i].data, escaped);
            (void)fprintf(stderr, "tick %" PRIu64 ": game: %s\n", world_tick(sim), escaped);
        } else if (outputs[i].type == GAME_OUTPUT_REPORT && report->has_events && !report->trouble.code) {
            json_writer line = {0};
            json_put_report(&line, world_tick(sim), &outputs[i]);
            (void)write_line(&report->events, &line, &report->trouble);
        }
    }
}

static bool write_fields(output_file *file, const world *sim, failure *why) {
    owner_array owners = {0};
    ARRAY_PUSH(owners, (far_owner){FAR_SCOPE_WORLD});
    world_field_owners(sim, FAR_SCOPE_PLAYER, &owners);
    world_field_owners(sim, FAR_SCOPE_CHUNK, &owners);
    bool written = true;
    for (size_t i = 0; written && i < owners.count; i++) {
        char *fields = fields_to_json(sim, &owners.items[i]);
        json_writer line = {0};
        json_put_owner(&line, NULL, &owners.items[i], fields);
        memory_free(fields);
        written = write_line(file, &line, why);
    }
    ARRAY_FREE(owners);
    return written;
}

bool game_report_finish(game_report *report, const world *sim, failure *why) {
    failure *trouble = &report->trouble;
    if (report->has_events) {
        (void)output_finish(&report->events, sim && !trouble->code, trouble);
    }
    if (report->has_fields) {
        (void)output_finish(&report->fields, sim && write_fields(&report->fields, sim, trouble), trouble);
    }
    report->has_events = report->has_fields = false;
    return !sim || !trouble->code || refuse(why, trouble->code, NULL, "%s", trouble->message);
}
