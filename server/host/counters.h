// What a server counts and measures, a row for each. A row makes the member of host_counters, the key of
// /v1/status with its schema, the metric, and the words in `ctl top`.
//
// A row is ROW(key, unit, help, ...), and the rest sets `metric` and `top` of its counter_row. Then either
// add to the host's `counted` where the thing happens, or read the value in host_status.c.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// clang-format off
#define WORLD_COUNTERS(ROW) \
    ROW(entities, COUNT, "Entities in the world.", \
        .metric = "farfield_entities", .top = {TOP_WORLD, 1, "entities "}) \
    ROW(awake_entities, COUNT, "Entities that are being stepped.", \
        .metric = "farfield_awake_entities", .top = {TOP_WORLD, 2, ", awake "}) \
    ROW(chunks, COUNT, "Chunks that hold entities.", \
        .metric = "farfield_chunks", .top = {TOP_WORLD, 3, ", chunks "}) \
    ROW(clients, COUNT, "Clients that are connected.", \
        .metric = "farfield_clients", .top = {TOP_WORLD, 4, ", clients "}) \
    ROW(max_clients, COUNT, "The most clients that may be connected.", \
        .metric = "farfield_max_clients", .top = {TOP_WORLD, 5, " of "}) \
    ROW(tick_rate, COUNT, "Ticks a second, as the world asks.", \
        .metric = "farfield_tick_rate_hertz", .top = {TOP_TICKS, 1, " of ", " Hz"}) \
    ROW(uptime_seconds, SECONDS, "Since this server started.", \
        .metric = "farfield_uptime_seconds") \
    ROW(history_seconds, SECONDS, "How far back the kept traces reach, for replay and branch.", \
        .metric = "farfield_history_seconds", .top = {TOP_JOURNAL, 4, ", history "})

#define TICK_COUNTERS(ROW) \
    ROW(overruns, COUNT, "Ticks that took longer than their period.", \
        .metric = "farfield_tick_overruns_total", .top = {TOP_TICKS, 2, ", overruns "}) \
    ROW(late_ticks, COUNT, "Ticks that ended after the next was due.", \
        .metric = NULL) \
    ROW(skipped_sends, COUNT, "Ticks that sent nothing to clients, in order to catch up.", \
        .metric = "farfield_skipped_sends_total", .top = {TOP_TICKS, 3, ", skipped sends "}) \
    ROW(lost_ticks, COUNT, "Ticks given up after stalls, rather than caught up.", \
        .metric = "farfield_lost_ticks_total", .top = {TOP_TICKS, 4, ", lost "}) \
    ROW(lost_seconds, SECONDS, "The time of the ticks that were given up.", \
        .metric = NULL)

#define NETWORK_COUNTERS(ROW) \
    ROW(datagrams_received, COUNT, "Datagrams received since the start.", \
        .metric = "farfield_received_datagrams_total") \
    ROW(datagrams_sent, COUNT, "Datagrams sent since the start.", \
        .metric = "farfield_sent_datagrams_total") \
    ROW(snapshots_sent, COUNT, "Snapshots sent since the start.", \
        .metric = "farfield_sent_snapshots_total", .top = {TOP_NETWORK, 3, ", snapshots ", "/s", .as_rate = true}) \
    ROW(bytes_received, BYTES, "UDP payload received since the start.", \
        .metric = "farfield_received_bytes_total", .top = {TOP_NETWORK, 2, ", in ", .as_rate = true}) \
    ROW(bytes_sent, BYTES, "UDP payload sent since the start.", \
        .metric = "farfield_sent_bytes_total", .top = {TOP_NETWORK, 1, "out ", .as_rate = true})

#define JOURNAL_COUNTERS(ROW) \
    ROW(durable_tick, COUNT, "A crash now would lose the ticks after this one.", \
        .metric = NULL) \
    ROW(lag_ms, MILLISECONDS, "The age of the oldest play that is not yet durable.", \
        .metric = "farfield_journal_lag_seconds", .top = {TOP_JOURNAL, 1, ", ", " ms behind"}) \
    ROW(unsynced_bytes, BYTES, "Waiting in memory for the disk.", \
        .metric = "farfield_journal_unsynced_bytes", .top = {TOP_JOURNAL, 2, ", ", " waiting"}) \
    ROW(checkpoints, COUNT, "Keyframes written since the start.", \
        .metric = "farfield_journal_checkpoints_total", .top = {TOP_JOURNAL, 3, ", checkpoints "})

// These are not in /v1/status.
#define UNLISTED_COUNTERS(ROW) \
    ROW(journal_written_bytes, BYTES, "Written to traces.", \
        .metric = "farfield_journal_written_bytes_total") \
    ROW(journal_failures, COUNT, "Times that recording or a checkpoint failed.", \
        .metric = "farfield_journal_failures_total") \
    ROW(slow_ticks, COUNT, "Ticks that took longer than host_slow_tick_ns.", \
        .metric = NULL)
// clang-format on

// Which of the lists a row is in, and so where /v1/status has it.
typedef enum {
    COUNTERS_WORLD,
    COUNTERS_TICKS,
    COUNTERS_NETWORK,
    COUNTERS_JOURNAL,
    COUNTERS_UNLISTED,
    COUNTER_GROUP_COUNT,
} counter_group;

typedef enum {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_MILLISECONDS, // its metric is in seconds
    UNIT_SECONDS,
} counter_unit;

#define COUNTER_TYPE_COUNT uint64_t
#define COUNTER_TYPE_BYTES uint64_t
#define COUNTER_TYPE_MILLISECONDS uint64_t
#define COUNTER_TYPE_SECONDS double
#define COUNTER_MEMBER(key, unit, ...) COUNTER_TYPE_##unit key;

typedef struct {
    WORLD_COUNTERS(COUNTER_MEMBER)
    TICK_COUNTERS(COUNTER_MEMBER)
    NETWORK_COUNTERS(COUNTER_MEMBER)
    JOURNAL_COUNTERS(COUNTER_MEMBER)
    UNLISTED_COUNTERS(COUNTER_MEMBER)
} host_counters;

typedef enum {
    TOP_NOWHERE,
    TOP_TICKS,
    TOP_WORLD,
    TOP_NETWORK,
    TOP_JOURNAL,
} top_line;

enum {
    TOP_MAX_PLACE = 16
};

typedef struct {
    const char *key, *help;
    counter_unit unit;
    size_t offset;      // in host_counters
    const char *metric; // NULL for none. One that only rises ends in _total
    struct {
        top_line line;
        int place;                  // along the line, from 1 to TOP_MAX_PLACE
        const char *before, *after; // the words around the value; `after` may be NULL
        bool as_rate;
    } top;
} counter_row;

typedef struct {
    const char *object; // the key of /v1/status that holds them, or NULL for the status itself
    const counter_row *rows;
    size_t count;
} counter_list;

extern const counter_list counter_lists[COUNTER_GROUP_COUNT];

// For any unit but UNIT_SECONDS.
uint64_t counter_whole(const host_counters *counters, const counter_row *row);
// In seconds, for either unit of time.
double counter_value(const host_counters *counters, const counter_row *row);
