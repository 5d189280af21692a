// A status in Prometheus's text format. Times are histograms or counters, so that they add up over any
// stretch of time and any number of servers.
#include "server/admin/route_parts.h"

#include "common/base/ensure.h"
#include "server/config/release.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

// Label values are all constants of ours, so none needs an escape.
__attribute__((format(printf, 2, 3))) static void put_line(byte_writer *out, const char *format, ...) {
    char line[512];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(line, sizeof line, format, values);
    va_end(values);
    ENSURE(length > 0 && (size_t)length < sizeof line);
    write_bytes(out, line, (size_t)length);
    write_u8(out, '\n');
}

static void begin_family(byte_writer *out, const char *name, const char *type, const char *help) {
    put_line(out, "# HELP %s %s\n# TYPE %s %s", name, help, name, type);
}

static double seconds_of(uint64_t ns) {
    return (double)ns / 1e9;
}

// One more bucket than the host's histograms have.
typedef struct {
    uint64_t bound_ns; // 0 for none
    uint64_t count_above;
} extra_bucket;

static void put_bucket(byte_writer *out, const char *name, const char *before_bound, uint64_t bound_ns,
                       uint64_t count) {
    put_line(out, "%s_bucket{%sle=\"%g\"} %" PRIu64, name, before_bound, seconds_of(bound_ns), count);
}

// `phase` may be NULL.
static void put_histogram(byte_writer *out, const char *name, const char *phase, const host_histogram *times,
                          extra_bucket extra) {
    char before_bound[64] = "";
    char labels[64] = "";
    if (phase) {
        (void)snprintf(before_bound, sizeof before_bound, "phase=\"%s\",", phase);
        (void)snprintf(labels, sizeof labels, "{phase=\"%s\"}", phase);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(times->counts); i++) {
        total += times->counts[i];
    }
    uint64_t count = 0;
    for (size_t i = 0; i < HOST_TIME_BUCKETS; i++) {
        uint64_t from_ns = i > 0 ? host_time_bounds_ns[i - 1] : 0;
        if (from_ns < extra.bound_ns && extra.bound_ns < host_time_bounds_ns[i]) {
            put_bucket(out, name, before_bound, extra.bound_ns, total - extra.count_above);
        }
        count += times->counts[i];
        put_bucket(out, name, before_bound, host_time_bounds_ns[i], count);
    }
    put_line(out, "%s_bucket{%sle=\"+Inf\"} %" PRIu64, name, before_bound, total);
    put_line(out, "%s_sum%s %.9f", name, labels, seconds_of(times->sum_ns));
    put_line(out, "%s_count%s %" PRIu64, name, labels, total);
}

static void put_times(byte_writer *out, const host_status *status) {
    const char *name = "farfield_tick_duration_seconds";
    begin_family(out, name, "histogram", "How long ticks took.");
    // Quantiles are interpolated within a bucket, so only a bound at the alert's threshold makes it exact.
    put_histogram(
        out, name, NULL, &status->tick_time.ever,
        (extra_bucket){host_slow_tick_ns((uint32_t)status->counters.tick_rate), status->counters.slow_ticks});

    name = "farfield_tick_delay_seconds";
    begin_family(out, name, "histogram", "How long after they were due ticks began.");
    put_histogram(out, name, NULL, &status->tick_delay, (extra_bucket){0});

    name = "farfield_tick_phase_duration_seconds";
    begin_family(out, name, "histogram", "How long each phase of a tick took.");
    for (size_t i = 0; i < COUNT_OF(status->phases); i++) {
        put_histogram(out, name, status->phases[i].name, &status->phases[i].ever, (extra_bucket){0});
    }

    name = "farfield_step_phase_seconds_total";
    begin_family(out, name, "counter", "Time spent in each part of the step phase.");
    for (const host_timing *phase = status->step_phases; phase < status->step_phases + PHASE_COUNT; phase++) {
        put_line(out, "%s{phase=\"%s\"} %.9f", name, phase->name, seconds_of(phase->ever.sum_ns));
    }
}

// A counter's name ends in _total.
static void put_plain(byte_writer *out, const char *name, double value, const char *help) {
    begin_family(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    put_line(out, "%s %.15g", name, value);
}

static void put_counters(byte_writer *out, const host_counters *counters) {
    for (const counter_list *list = counter_lists; list < counter_lists + COUNTER_GROUP_COUNT; list++) {
        for (const counter_row *row = list->rows; row < list->rows + list->count; row++) {
            if (row->metric) {
                put_plain(out, row->metric, counter_value(counters, row), row->help);
            }
        }
    }
}

static void put_state(byte_writer *out, const host_status *status) {
    put_plain(out, "farfield_threads", status->threads, "Threads that share a tick's work.");
    put_plain(out, "farfield_tick", (double)status->tick, "Ticks that the world has run in its whole life.");
    put_plain(out, "farfield_paused", status->paused, "1 while ticks have been stopped.");
    put_plain(out, "farfield_faulted", status->fault != NULL,
              "1 when a failing game has left the server paused.");
    put_plain(out, "farfield_journal_healthy", status->journal.healthy,
              "1 while it records and its last checkpoint succeeded.");
}

static void put_drops(byte_writer *out, const host_status *status) {
    begin_family(out, "farfield_drops_total", "counter", "Datagrams and inputs that were dropped.");
    for (const drop_tally *drops = status->drops; drops < status->drops + status->drop_count; drops++) {
        put_line(out, "farfield_drops_total{reason=\"%s\"} %" PRIu64, drops->name, drops->count);
    }
}

static void put_process(byte_writer *out, const admin_options *options) {
    process_usage used = options->measure_process ? options->measure_process() : (process_usage){0};
    put_plain(out, "farfield_allocated_bytes", (double)memory_usage_now().live_bytes,
              "Memory in use, but for a game's and libraries'.");
    put_plain(out, "process_resident_memory_bytes", (double)used.resident_bytes, "Resident memory.");
    put_plain(out, "process_cpu_seconds_total", used.cpu_seconds, "User and system time of all threads.");
}

void format_metrics(admin_call *call, json_writer *out) {
    const host_status *status = call->state;
    byte_writer *text = &out->bytes;
    begin_family(text, "farfield_build_info", "gauge", "Always 1; the labels say what is running.");
    put_line(text, "farfield_build_info{version=\"%s\",simulation_revision=\"%d\",kernels=\"%s\"} 1",
             FARFIELD_RELEASE, SIMULATION_REVISION, status->kernels);
    put_state(text, status);
    put_counters(text, &status->counters);
    put_times(text, status);
    put_drops(text, status);
    put_process(text, call->options);
}
