// The server itself: its health and status, and pausing, stepping, saving and stopping it.
#include "server/admin/call.h"

#include "server/config/release.h"

#include <math.h>

void put_measure(json_writer *out, const char *key, double value) {
    json_put_double(out, key, round(value * 1e4) / 1e4);
}

bool check_health(admin_call *call, failure *why) {
    const admin_options *options = call->options;
    return !options->is_healthy || options->is_healthy(options->context, why) ||
           refuse(why, FAILURE_SYSTEM, NULL, "%s", why->message);
}

void format_health(admin_call *call, json_writer *out) {
    (void)call;
    json_begin_object(out, NULL);
    json_put_bool(out, "healthy", true);
    json_end_object(out);
}

void format_role(admin_call *call, json_writer *out) {
    json_begin_object(out, NULL);
    json_put_text(out, "role", admin_role_names[call->role]);
    json_end_object(out);
}

bool get_status(admin_call *call, host *server, failure *why) {
    (void)why;
    host_get_status(server, &call->status);
    return true;
}

static void begin_progress(json_writer *out, const host_status *status) {
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", status->tick);
    json_put_hash(out, "hash", status->hash);
    json_put_bool(out, "paused", status->paused);
}

void format_progress(admin_call *call, json_writer *out) {
    begin_progress(out, &call->status);
    json_end_object(out);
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
    if (health->healthy) {
        json_put_null(out, "problem");
    } else {
        json_put_text(out, "problem", health->problem);
    }
    put_counters(out, status, COUNTERS_JOURNAL);
    json_end_object(out);
}

void format_status(admin_call *call, json_writer *out) {
    const host_status *status = &call->status;
    begin_progress(out, status);
    json_put_bool(out, "replay", call->playback != NULL);
    json_put_bool(out, "stopping", status->stopping);
    if (status->fault) {
        json_put_text(out, "fault", status->fault);
    } else {
        json_put_null(out, "fault");
    }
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

bool parse_no_keys(admin_call *call, failure *why) {
    return call_read_body(call, (json_table){0}, call, why);
}

static const json_field step_fields[] = {
    {"ticks", FIELD_UNSIGNED, MEMBER(admin_call, ticks), .min = 1, .max = HOST_STEP_MAX_TICKS,
     .fallback = "1", .help = "How many to run."},
};
const json_schema step_schema = {SCHEMA_OBJECT, "Step", KEYS(step_fields)};

bool parse_step(admin_call *call, failure *why) {
    call->ticks = 1;
    return call_read_body(call, JSON_TABLE(step_fields), call, why);
}

static void operation_ended(void *context, const host_outcome *outcome) {
    admin_call *call = context;
    if (!outcome->refusal) {
        host_get_status(call->server, &call->status);
    }
    call_end(call, outcome->refusal);
}

bool start_pause(admin_call *call, host *server, failure *why) {
    (void)why;
    host_pause(server, operation_ended, call_wait(call));
    return true;
}

bool start_resume(admin_call *call, host *server, failure *why) {
    (void)why;
    host_resume(server, operation_ended, call_wait(call));
    return true;
}

bool start_step(admin_call *call, host *server, failure *why) {
    (void)why;
    host_step(server, call->ticks, operation_ended, call_wait(call));
    return true;
}

bool start_save(admin_call *call, host *server, failure *why) {
    (void)why;
    host_save(server, operation_ended, call_wait(call));
    return true;
}

bool start_shutdown(admin_call *call, host *server, failure *why) {
    (void)why;
    host_shutdown(server, operation_ended, call_wait(call));
    return true;
}
