// An event's data is cut from its line, since parsing would not keep the game's own text.
#include "server/storage/printed_events.h"

#include "server/json/json.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static bool read_line(char *line, size_t size, game_event *event) {
    static const char DATA_KEY[] = ",\"data\":";
    char *data = strstr(line, DATA_KEY);
    if (!data || strcmp(line + size - 2, "}\n") != 0) {
        return false;
    }
    data[0] = '}';
    line[size - 2] = '\0';
    game_output *report = &event->report;
    *report = (game_output){.type = GAME_OUTPUT_REPORT, .data = data + strlen(DATA_KEY)};
    report->size = strlen(report->data);
    json_document *document =
        json_parse(line, (size_t)(data + 1 - line), (json_limits){size, 16}, NULL, NULL);
    const json *head = document ? json_root(document) : NULL;
    const json *id = json_get(head, "id");
    const json *tick = json_get(head, "tick");
    const char *name = json_text(json_get(head, "name"));
    bool whole = id && json_read_unsigned(id, 1, EVENT_ID_MAX, &report->number, NULL) && tick &&
                 json_read_unsigned(tick, 0, TRACE_TICK_MAX, &event->tick, NULL) && name &&
                 field_name_is_valid(name) && json_text_is_valid(report->data, GAME_JSON_MAX_BYTES);
    if (whole) {
        memcpy(report->name, name, strlen(name) + 1);
    }
    json_free(document);
    return whole;
}

bool read_printed_events(const real_disk *folder, const char *name, uint64_t after, event_backlog *events,
                         failure *why) {
    int descriptor = real_disk_open(folder, name, O_RDONLY, why);
    if (descriptor < 0) {
        return false;
    }
    FILE *file = fdopen(descriptor, "r");
    if (!file) {
        memory_exhausted("a stream");
    }
    char *line = NULL;
    size_t capacity = 0;
    bool whole = true;
    for (ssize_t size; whole && (size = getline(&line, &capacity, file)) > 0;) {
        game_event event = {0};
        whole = read_line(line, (size_t)size, &event) ||
                refuse(why, FAILURE_INVALID, NULL, "%s%s has a line that is no event", folder->prefix, name);
        if (whole && event.report.number > after) {
            event_backlog_add_newest(events, &event);
        }
    }
    free(line);
    (void)fclose(file);
    return whole;
}
