// The status of a server or a recording, as JSON.
#include "server/admin/route_parts.h"

#include "server/config/release.h"
#include "server/trace/playback.h"

#include <math.h>

const route_state status_state = {sizeof(host_status)};

void put_measure(json_writer *out, const char *key, double value) {
    json_put_double(out, key, round(value * 1e4) / 1e4);
}

bool get_status(admin_call *call, host *server, failure *why) {
    (void)why;
    host_get_status(server, call->state);
    return true;
}

// What measures a running server stays 0, so that one reader of statuses serves for both.
bool get_recording_status(admin_call *call, trace_playback *playback, failure *why) {
    (void)why;
    const world *sim = playback_world(playback);
    const timeline *line = playback_timeline(playback);
    uint32_t tick_rate = world_get_settings(sim)->tick_rate;
    host_status *status = call->state;
    *status = (host_status){
        .tick = world_tick(sim),
        .hash = world_hash(sim),
        .paused = playback_is_paused(playback),
        .kernels = world_kernel_name(sim),
        .counters = {.tick_rate = tick_rate,
                     .entities = world_entity_count(sim),
                     .awake_entities = world_awake_count(sim),
                     .chunks = chunk_grid_occupied_count(world_chunks(sim)),
                     .clients = world_session_count(sim),
                     .history_seconds = (double)(world_tick(sim) - line->first_tick) / tick_rate,
                     .durable_tick = line->last_tick},
        .journal = {.healthy = true}};
    return true;
}

static void put_timing(json_writer *out, const char *key, const host_timing *timing) {
    json_begin_object(out, key);
    put_measure(out, "mean", timing->mean_ms);
    put_measure(out, "p99", timing->p99_ms);
    put_measure(out, "max", timing->max_ms);
    json_end_object(out);
}

static void put_timings(json_writer *out, const char *key, const host_timing *timings, size_t count) {
    json_begin_object(out, key);
    for (size_t i = 0; i < count && timings[i].name; i++) {
        put_timing(out, timings[i].name, &timings[i]);
    }
    json_end_object(out);
}

static void put_counters(json_writer *out, const host_status *status, counter_group group) {
    const counter_list *list = &counter_lists[group];
    for (const counter_row *row = list->rows; row < list->rows + list->count; row++) {
        if (row->unit == UNIT_SECONDS) {
            put_measure(out, row->key, counter_value(&status->counters, row));
        } else {
            json_put_unsigned(out, row->key, counter_whole(&status->counters, row));
        }
    }
}

static void put_network(json_writer *out, const host_status *status) {
    json_begin_object(out, "network");
    put_counters(out, status, COUNTERS_NETWORK);
    json_begin_object(out, "drops");
    for (size_t i = 0; i < status->drop_count; i++) {
        if (status->drops[i].count > 0) {
            json_put_unsigned(out, status->drops[i].name, status->drops[i].count);
        }
    }
    json_end_object(out);
    json_end_object(out);
}

static void put_journal(json_writer *out, const host_status *status) {
    const host_journal_status *health = &status->journal;
    json_begin_object(out, "journal");
    json_put_bool(out, "healthy", health->healthy);
    json_put_text_or_null(out, "problem", health->healthy ? NULL : health->problem);
    put_counters(out, status, COUNTERS_JOURNAL);
    json_end_object(out);
}

void format_status(admin_call *call, json_writer *out) {
    const host_status *status = call->state;
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", status->tick);
    json_put_hash(out, "hash", status->hash);
    json_put_bool(out, "paused", status->paused);
    json_put_bool(out, "replay", call->playback != NULL);
    json_put_bool(out, "stopping", status->stopping);
    json_put_text_or_null(out, "fault", status->fault);
    put_counters(out, status, COUNTERS_WORLD);
    json_put_text(out, "version", FARFIELD_RELEASE);
    json_put_unsigned(out, "simulation_revision", SIMULATION_REVISION);
    json_put_text(out, "kernels", status->kernels);
    json_put_unsigned(out, "threads", status->threads);
    put_timing(out, "tick_ms", &status->tick_time);
    put_timings(out, "phase_ms", status->phases, COUNT_OF(status->phases));
    put_timings(out, "step_phase_ms", status->step_phases, COUNT_OF(status->step_phases));
    put_counters(out, status, COUNTERS_TICKS);
    put_network(out, status);
    put_journal(out, status);
    json_end_object(out);
}
