// The rows of counters.h as data.
#include "server/host/counters.h"

#include "common/base/memory.h"

#define ROW(key, unit, help, ...) {#key, (help), UNIT_##unit, offsetof(host_counters, key), __VA_ARGS__},

static const counter_row world_rows[] = {WORLD_COUNTERS(ROW)};
static const counter_row tick_rows[] = {TICK_COUNTERS(ROW)};
static const counter_row network_rows[] = {NETWORK_COUNTERS(ROW)};
static const counter_row journal_rows[] = {JOURNAL_COUNTERS(ROW)};
static const counter_row unlisted_rows[] = {UNLISTED_COUNTERS(ROW)};

const counter_list counter_lists[COUNTER_GROUP_COUNT] = {
    [COUNTERS_WORLD] = {NULL, world_rows, COUNT_OF(world_rows)},
    [COUNTERS_TICKS] = {NULL, tick_rows, COUNT_OF(tick_rows)},
    [COUNTERS_NETWORK] = {"network", network_rows, COUNT_OF(network_rows)},
    [COUNTERS_JOURNAL] = {"journal", journal_rows, COUNT_OF(journal_rows)},
    [COUNTERS_UNLISTED] = {NULL, unlisted_rows, COUNT_OF(unlisted_rows)},
};

uint64_t counter_whole(const host_counters *counters, const counter_row *row) {
    uint64_t whole;
    memcpy(&whole, (const char *)counters + row->offset, sizeof whole);
    return whole;
}

double counter_value(const host_counters *counters, const counter_row *row) {
    if (row->unit != UNIT_SECONDS) {
        return (double)counter_whole(counters, row) / (row->unit == UNIT_MILLISECONDS ? 1e3 : 1);
    }
    double seconds;
    memcpy(&seconds, (const char *)counters + row->offset, sizeof seconds);
    return seconds;
}
