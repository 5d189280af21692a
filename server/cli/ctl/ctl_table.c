// Lays answers out as aligned text.
#include "server/cli/ctl/ctl_table.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <stdio.h>

enum {
    COLUMNS_MAX = 12
};

// Cells in reading order, each with a terminator.
typedef struct {
    byte_writer cells;
    size_t columns, cell_count, cell_start;
    size_t widths[COLUMNS_MAX];
    bool brief; // cut coordinates, which may have 19 decimal places, to whole millimetres
} text_table;

void write_printable(byte_writer *to, const char *text) {
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        bool wide_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        write_u8(to, wide_control || iscntrl(*at) ? '?' : *at);
        at += wide_control;
    }
}

static void add_text(text_table *table, const char *text) {
    write_printable(&table->cells, text);
}

static size_t character_count(const char *text) {
    size_t count = 0;
    for (; *text; text++) {
        count += ((uint8_t)*text & 0xc0) != 0x80;
    }
    return count;
}

static void end_cell(text_table *table) {
    if (table->cells.size == table->cell_start) {
        add_text(table, "-");
    }
    write_u8(&table->cells, 0);
    size_t width = character_count((const char *)table->cells.data + table->cell_start);
    size_t *widest = &table->widths[table->cell_count++ % table->columns];
    *widest = width > *widest ? width : *widest;
    table->cell_start = table->cells.size;
}

static void add_value(text_table *table, const json *value) {
    bool truth;
    if (json_text(value)) {
        add_text(table, json_text(value));
    } else if (value && json_read_bool(value, &truth, NULL)) {
        add_text(table, truth ? "yes" : "no");
    } else if (value && json_type_of(value) == JSON_NULL) {
        add_text(table, "-");
    }
    for (const json *child = json_first(value); child; child = json_next(child)) {
        if (json_key(child)) {
            add_text(table, json_key(child));
            add_text(table, " ");
        }
        add_value(table, child);
        const char *point =
            table->brief && json_type_of(child) == JSON_TEXT ? strchr(json_text(child), '.') : NULL;
        if (point && strlen(point) > 4 && !point[1 + strspn(point + 1, "0123456789")]) {
            table->cells.size -= strlen(point + 4);
        }
        add_text(table, !json_next(child) ? "" : json_key(child) ? ", " : json_first(child) ? "  " : ",");
    }
}

// A few plain values, such as a timing or a shape, read well on one line.
static bool fits_a_line(const json *value) {
    if (json_type_of(value) != JSON_OBJECT) {
        return !json_first(value) || json_type_of(json_first(value)) != JSON_OBJECT;
    }
    for (const json *child = json_first(value); child; child = json_next(child)) {
        if (!json_text(child) && strcmp(json_key(child), "half_extents") != 0) {
            return false;
        }
    }
    return json_count(value) <= 3;
}

// Each object of a list gets a line.
static void add_members(text_table *table, const json *container, const char *prefix) {
    size_t index = 0;
    for (const json *member = json_first(container); member; member = json_next(member), index++) {
        char label[160];
        if (json_key(member)) {
            (void)snprintf(label, sizeof label, "%s%s%s", prefix, prefix[0] ? "." : "", json_key(member));
        } else {
            (void)snprintf(label, sizeof label, "%s[%zu]", prefix, index);
        }
        if (!json_key(member) || fits_a_line(member)) {
            add_text(table, label);
            end_cell(table);
            add_value(table, member);
            end_cell(table);
        } else {
            add_members(table, member, label);
        }
    }
}

static void add_items(text_table *table, const json *items, const char *columns) {
    char keys[COLUMNS_MAX][40];
    table->columns = 0;
    table->brief = true;
    for (const char *next = columns; *next && table->columns < COLUMNS_MAX; next += *next == ' ') {
        int length = (int)strcspn(next, " ");
        (void)snprintf(keys[table->columns++], sizeof keys[0], "%.*s", length, next);
        next += length;
    }
    for (size_t i = 0; i < table->columns; i++) {
        for (const char *letter = keys[i]; *letter; letter++) {
            write_u8(&table->cells, (uint8_t)toupper((uint8_t)*letter));
        }
        end_cell(table);
    }
    for (const json *item = json_first(items); item; item = json_next(item)) {
        for (size_t i = 0; i < table->columns; i++) {
            add_value(table, json_get(item, keys[i]));
            end_cell(table);
        }
    }
}

void print_answer(const json *answer, const char *columns) {
    text_table table = {.columns = 2};
    const json *items = json_get(answer, "items");
    if (items && columns) {
        add_items(&table, items, columns);
    } else {
        add_members(&table, answer, "");
    }
    const char *cell = (const char *)table.cells.data;
    for (size_t i = 0; i < table.cell_count; i++, cell += strlen(cell) + 1) {
        size_t column = i % table.columns;
        if (column + 1 == table.columns) {
            (void)puts(cell);
        } else {
            (void)printf("%s%*s", cell, (int)(table.widths[column] - character_count(cell) + 2), "");
        }
    }
    writer_free(&table.cells);
}
