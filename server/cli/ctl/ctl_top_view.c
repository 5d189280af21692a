// Lays out a server's status and its clients for 80 columns.
#include "server/cli/ctl/ctl_top_view.h"

#include "common/base/memory.h"
#include "server/cli/ctl/ctl_table.h"
#include "server/host/counters.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BAR_COLUMNS = 30,
    CLIENT_ROWS_WANTED = 8, // with their heading; the parts of the step make way for them
};

typedef struct {
    const top_sample *sample;
    byte_writer text;
    size_t rows_left;
} top_screen;

__attribute__((format(printf, 2, 3))) static void add_line(top_screen *view, const char *format, ...) {
    char line[1024];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (view->rows_left > 0) {
        view->rows_left--;
        write_printable(&view->text, line);
        write_u8(&view->text, '\n');
    }
}

static double number(const json *object, const char *key) {
    const json *value = json_get(object, key);
    double result = 0;
    return value && json_read_double(value, &result, NULL) ? result : 0;
}

static const char *text(const json *object, const char *key) {
    const char *found = json_text(json_get(object, key));
    return found ? found : "-";
}

static bool is_true(const json *object, const char *key) {
    const json *value = json_get(object, key);
    bool truth = false;
    return value && json_read_bool(value, &truth, NULL) && truth;
}

typedef struct {
    char text[32];
} word;

// "-" for a rate that is not known yet.
static word quantity(double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G"};
    word made = {"-"};
    size_t scale = 0;
    for (; value >= 999.5 && scale + 1 < COUNT_OF(prefixes); scale++) {
        value /= 1000;
    }
    if (isfinite(value)) {
        (void)snprintf(made.text, sizeof made.text, "%.*f%s%s%s", scale && value < 99.95, value,
                       unit[0] ? " " : "", prefixes[scale], unit);
    }
    return made;
}

static word duration(double seconds) {
    word made;
    double minutes = floor(seconds / 60);
    (void)snprintf(made.text, sizeof made.text, "%.0f:%02.0f:%02.0f", floor(minutes / 60), fmod(minutes, 60),
                   floor(fmod(seconds, 60)));
    return made;
}

// Of a counter in the status, or in one `part` of it. NAN on the first frame, and across a restart.
static double rate(const top_sample *sample, const char *part, const char *key) {
    double seconds = number(sample->status, "uptime_seconds") - number(sample->earlier, "uptime_seconds");
    double rise = number(part ? json_get(sample->status, part) : sample->status, key) -
                  number(part ? json_get(sample->earlier, part) : sample->earlier, key);
    return sample->earlier && seconds > 0 && rise >= 0 ? rise / seconds : (double)NAN;
}

static word counter_word(const top_sample *sample, const char *part, const counter_row *row) {
    const json *object = part ? json_get(sample->status, part) : sample->status;
    if (row->top.as_rate) {
        return quantity(rate(sample, part, row->key), row->unit == UNIT_BYTES ? "B/s" : "");
    }
    word made;
    switch (row->unit) {
    case UNIT_BYTES:
        return quantity(number(object, row->key), "B");
    case UNIT_SECONDS:
        return duration(number(object, row->key));
    case UNIT_COUNT:
    case UNIT_MILLISECONDS:
        break;
    }
    (void)snprintf(made.text, sizeof made.text, "%s", text(object, row->key));
    return made;
}

// A line that begins with `start`, and goes on with the counters whose rows name it.
static void add_counters(top_screen *view, const char *start, top_line line) {
    char words[512] = "";
    for (int place = 1; place <= TOP_MAX_PLACE; place++) {
        for (const counter_list *list = counter_lists; list < counter_lists + COUNTER_GROUP_COUNT; list++) {
            for (const counter_row *row = list->rows; row < list->rows + list->count; row++) {
                if (row->top.line == line && row->top.place == place) {
                    size_t used = strlen(words);
                    (void)snprintf(words + used, sizeof words - used, "%s%s%s", row->top.before,
                                   counter_word(view->sample, list->object, row).text,
                                   row->top.after ? row->top.after : "");
                }
            }
        }
    }
    add_line(view, "%s%s", start, words);
}

static void add_drops(top_screen *view) {
    const top_sample *sample = view->sample;
    const json *drops = json_get(json_get(sample->status, "network"), "drops");
    char list[512] = "";
    for (const json *reason = json_first(drops); reason && json_key(reason); reason = json_next(reason)) {
        size_t used = strlen(list);
        (void)snprintf(list + used, sizeof list - used, "%s%s %s", used ? ", " : "", json_key(reason),
                       text(drops, json_key(reason)));
    }
    add_line(view, "dropped  %s", list[0] ? list : "nothing");
}

static void add_summary(top_screen *view) {
    const json *status = view->sample->status;
    const json *journal = json_get(status, "journal");
    add_line(view, "farfield %s at %s, up %s, %s", text(status, "version"), view->sample->url,
             duration(number(status, "uptime_seconds")).text,
             is_true(status, "stopping") ? "STOPPING"
             : is_true(status, "paused") ? "PAUSED"
                                         : "running");
    if (json_text(json_get(status, "fault"))) {
        add_line(view, "FAULT    %s", text(status, "fault"));
    }
    char ticks[96];
    (void)snprintf(ticks, sizeof ticks, "ticks    %s, at %s", text(status, "tick"),
                   quantity(rate(view->sample, NULL, "tick"), "").text);
    add_counters(view, ticks, TOP_TICKS);
    add_counters(view, "world    ", TOP_WORLD);
    add_counters(view, "network  ", TOP_NETWORK);
    add_drops(view);
    if (is_true(journal, "healthy")) {
        add_counters(view, "journal  healthy", TOP_JOURNAL);
    } else {
        add_line(view, "journal  FAILING: %s", text(journal, "problem"));
    }
}

static void add_timing(top_screen *view, int indent, const char *name, const json *timing) {
    double share = number(timing, "mean") * number(view->sample->status, "tick_rate") / 1000;
    char bar[BAR_COLUMNS + 2] = " ";
    size_t length = (size_t)(fmin(fmax(share, 0), 1) * BAR_COLUMNS + 0.5);
    memset(bar + 1, '#', length);
    add_line(view, "%*s%-*s %8.3f %8.3f %8.3f %6.1f%%%s", indent, "", 14 - indent, name,
             number(timing, "mean"), number(timing, "p99"), number(timing, "max"), 100 * share,
             length ? bar : "");
}

static void add_timings(top_screen *view, size_t client_count) {
    const json *status = view->sample->status;
    const json *phases = json_get(status, "phase_ms");
    const json *parts = json_get(status, "step_phase_ms");
    add_line(view, "%s", "");
    add_line(view, "%-14s %8s %8s %8s %7s", "PHASE", "MEAN MS", "P99", "MAX", "PERIOD");
    add_timing(view, 0, "tick", json_get(status, "tick_ms"));
    size_t for_clients = client_count == 0                       ? 0
                         : client_count + 2 < CLIENT_ROWS_WANTED ? client_count + 2
                                                                 : CLIENT_ROWS_WANTED;
    bool detailed = view->rows_left >= json_count(phases) + json_count(parts) + for_clients;
    for (const json *phase = json_first(phases); phase && json_key(phase); phase = json_next(phase)) {
        add_timing(view, 2, json_key(phase), phase);
        const json *part = detailed && strcmp(json_key(phase), "step") == 0 ? json_first(parts) : NULL;
        for (; part && json_key(part); part = json_next(part)) {
            add_timing(view, 4, json_key(part), part);
        }
    }
}

typedef struct {
    const json *client;
    double round_trip_ms;
    size_t place;
} client_row;

static int compare_rows(const void *a, const void *b) {
    const client_row *first = a;
    const client_row *second = b;
    int slower =
        (first->round_trip_ms < second->round_trip_ms) - (first->round_trip_ms > second->round_trip_ms);
    return slower ? slower : (first->place > second->place) - (first->place < second->place);
}

static int widest(const json *items, const char *key, int least) {
    for (const json *item = json_first(items); item; item = json_next(item)) {
        int width = (int)strlen(text(item, key));
        least = width > least ? width : least;
    }
    return least;
}

static void add_clients(top_screen *view, const json *items) {
    ARRAY(client_row) rows = {0};
    for (const json *item = json_first(items); item; item = json_next(item)) {
        ARRAY_PUSH(rows, (client_row){item, round(number(item, "round_trip_ms")), rows.count});
    }
    if (rows.count == 0) {
        return;
    }
    qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    int width = widest(items, "id", (int)strlen("CLIENT"));
    add_line(view, "%s", "");
    add_line(view, "%-*s %6s %6s %10s %10s %9s  %s", width, "CLIENT", "RTT MS", "LOSS", "OUT", "IN", "TIME",
             "ADDRESS");
    size_t shown = rows.count <= view->rows_left ? rows.count : view->rows_left - (view->rows_left > 0);
    for (size_t i = 0; i < shown; i++) {
        const json *client = rows.items[i].client;
        add_line(view, "%-*s %6.0f %5.1f%% %10s %10s %9s  %s", width, text(client, "id"),
                 rows.items[i].round_trip_ms, 100 * number(client, "loss"),
                 quantity(number(client, "sent_bytes_per_second"), "B/s").text,
                 quantity(number(client, "received_bytes_per_second"), "B/s").text,
                 duration(number(client, "connected_seconds")).text, text(client, "address"));
    }
    if (shown < rows.count) {
        add_line(view, "and %zu more", rows.count - shown);
    }
    ARRAY_FREE(rows);
}

byte_writer top_view(const top_sample *sample, size_t rows) {
    top_screen view = {sample, .rows_left = rows};
    if (sample->status) {
        const json *clients = json_get(sample->clients, "items");
        add_summary(&view);
        add_timings(&view, json_count(clients));
        add_clients(&view, clients);
    } else {
        add_line(&view, "waiting for the server");
        add_line(&view, "%s", sample->trouble);
    }
    return view.text;
}
