// After each callback, compares the module's variables with their copies, and looks in the gaps of the
// structs that the callback was lent, which it got as zeros.
#include "server/modules/game_audit.h"

#include "server/modules/module_variables.h"

#include <inttypes.h>
#include <stdio.h>

// A module with much data is compared after every callback at first, and then only as often as this pays for.
enum {
    COMPARED_BYTES_AT_FIRST = 1 << 28,
    COMPARED_BYTES_PER_CALLBACK = 1 << 10
};

typedef struct {
    size_t first_gap;
    uint32_t record;
    const uint8_t *memory;
} lent_struct;

struct game_audit {
    world *sim;
    audit_listener *found;
    void *context;

    ARRAY(audited_gap) gaps;
    ARRAY(lent_struct) lent; // to the callback that is running

    module_variable_array variables; // those that have not been named yet
    size_t variable_bytes, credit_bytes;
    const char *unchecked; // the last callback, if the variables have not been compared since
};

static void name_variable(const game_audit *audit, const module_variable *variable, size_t offset,
                          const char *callback) {
    char which[160];
    if (variable->name) {
        // GCC numbers a function's statics: count.0.
        const char *dot = strrchr(variable->name, '.');
        size_t length =
            dot && dot[1] >= '0' && dot[1] <= '9' ? (size_t)(dot - variable->name) : strlen(variable->name);
        (void)snprintf(which, sizeof which, "\"%.*s\"", length < 128 ? (int)length : 128, variable->name);
    } else {
        (void)snprintf(which, sizeof which, "at 0x%" PRIx64 " in its file", variable->file_address + offset);
    }
    char finding[500];
    (void)snprintf(
        finding, sizeof finding,
        "the game changed its static or global variable %s in %s%s. No save holds that, so a restart "
        "loses it and a replay differs; keep state in fields",
        which, audit->unchecked ? "or before " : "", callback);
    audit->found(audit->context, finding);
}

static void compare_variables(game_audit *audit, const char *callback) {
    for (size_t i = audit->variables.count; i-- > 0;) {
        module_variable *variable = &audit->variables.items[i];
        size_t offset = 0;
        if (module_variable_changed(variable, &offset)) {
            name_variable(audit, variable, offset, callback);
            audit->variable_bytes -= variable->size;
            module_variable_free(variable);
            *variable = audit->variables.items[--audit->variables.count];
        }
    }
    audit->unchecked = NULL;
}

void audit_describe_write(const audited_gap *watched, char *text, size_t capacity) {
    (void)snprintf(text, capacity,
                   "the game wrote %s in %s. That is not among its fields, so it is zero again on the next "
                   "tick; list it with FAR_FIELD",
                   watched->gap.label, watched->callback);
}

static void look_in_gap(const game_audit *audit, audited_gap *watched, const uint8_t *memory,
                        const char *callback) {
    const struct_gap *gap = &watched->gap;
    for (uint32_t i = 0; i < gap->bytes && !watched->written; i++) {
        watched->written = memory[gap->offset + i] != 0;
    }
    if (!watched->written) {
        return;
    }
    watched->callback = callback;
    if (gap->in_doubt) {
        memcpy(watched->value, memory + gap->offset, gap->bytes);
        return;
    }
    char finding[500];
    audit_describe_write(watched, finding, sizeof finding);
    audit->found(audit->context, finding);
}

static void note_loan(void *context, uint32_t record, uint8_t *memory, bool first_in_step) {
    (void)first_in_step;
    game_audit *audit = context;
    for (size_t i = 0; i < audit->gaps.count && audit->gaps.items[i].gap.record <= record; i++) {
        if (audit->gaps.items[i].gap.record == record && !audit->gaps.items[i].written) {
            if (!audit->lent.count || audit->lent.items[audit->lent.count - 1].memory != memory) {
                ARRAY_PUSH(audit->lent, (lent_struct){i, record, memory});
            }
            return;
        }
    }
}

static void look_after_callback(void *context, const char *callback) {
    game_audit *audit = context;
    for (size_t i = 0; i < audit->lent.count; i++) {
        const lent_struct *lent = &audit->lent.items[i];
        for (size_t k = lent->first_gap;
             k < audit->gaps.count && audit->gaps.items[k].gap.record == lent->record; k++) {
            if (!audit->gaps.items[k].written) {
                look_in_gap(audit, &audit->gaps.items[k], lent->memory, callback);
            }
        }
    }
    audit->lent.count = 0;
    audit->credit_bytes += COMPARED_BYTES_PER_CALLBACK;
    if (audit->credit_bytes < audit->variable_bytes) {
        audit->unchecked = callback;
        return;
    }
    audit->credit_bytes -= audit->variable_bytes;
    compare_variables(audit, callback);
}

game_audit *game_audit_start(world *sim, audit_listener *found, void *context) {
    const far_game *table = world_get_settings(sim)->game.table;
    if (!table) {
        return NULL;
    }
    game_audit *audit = memory_alloc(sizeof *audit);
    *audit = (game_audit){sim, found, context, .credit_bytes = COMPARED_BYTES_AT_FIRST};
    module_file file;
    bool has_file = module_file_open(&file, table);
    struct_gap_array gaps = {0};
    struct_gaps_list(table, has_file ? &file : NULL, &gaps);
    if (has_file) {
        module_variables_list(&file, &audit->variables);
        module_file_close(&file);
    }
    for (size_t i = 0; i < gaps.count; i++) {
        ARRAY_PUSH(audit->gaps, (audited_gap){gaps.items[i]});
    }
    ARRAY_FREE(gaps);
    for (size_t i = 0; i < audit->variables.count; i++) {
        audit->variable_bytes += audit->variables.items[i].size;
    }
    world_observe_game(sim, (game_observer){audit, note_loan, look_after_callback});
    return audit;
}

void game_audit_stop(game_audit *audit) {
    if (!audit) {
        return;
    }
    world_observe_game(audit->sim, (game_observer){0});
    if (audit->unchecked) {
        compare_variables(audit, audit->unchecked);
    }
    for (size_t i = 0; i < audit->variables.count; i++) {
        module_variable_free(&audit->variables.items[i]);
    }
    void *blocks[] = {audit->variables.items, audit->gaps.items, audit->lent.items, audit};
    memory_free_all(blocks, COUNT_OF(blocks));
}

const audited_gap *game_audit_gaps(const game_audit *audit, size_t *count) {
    *count = audit->gaps.count;
    return audit->gaps.items;
}
