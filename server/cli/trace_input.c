// Opens traces by path, and reads ticks and times from the command line.
#include "server/cli/trace_input.h"

#include "server/assets/terrain_files.h"
#include "server/os/clock.h"
#include "server/serve/crash_report.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_THREADS_MAX = 8,
    PROGRESS_TERMINAL_SECONDS = 1,
    PROGRESS_LOG_SECONDS = 5,
};

bool trace_input_open(trace_input *input, const cli_call *call, const char *path, failure *why) {
    struct stat about;
    if (stat(path, &about) != 0) {
        return refuse_errno(why, "open", path);
    }
    input->path = path;
    input->module = NULL;
    input->trust = cli_given(call, TRUST_OPTION_NAME);
    input->distrust.code = FAILURE_NONE;
    input->source = (trace_source){&input->files.store, NULL};
    if (S_ISDIR(about.st_mode)) {
        return real_disk_init(&input->files, path, why);
    }
    if (!S_ISREG(about.st_mode)) {
        return refuse(why, FAILURE_INVALID, NULL, "%s is neither a file nor a directory", path);
    }
    char directory[PATH_BYTES];
    input->source.name = path_split(path, directory);
    return real_disk_init(&input->files, directory, why);
}

typedef struct {
    struct tm parts;
    bool dated, utc;
    int milliseconds;
    int precision_ms; // "21:14" names a whole minute
} clock_reading;

static bool read_clock_text(const char *text, clock_reading *reading) {
    *reading = (clock_reading){.precision_ms = 60000};
    const char *rest = strptime(text, "%Y-%m-%d", &reading->parts);
    reading->dated = rest && (*rest == 'T' || *rest == ' ');
    rest = strptime(reading->dated ? rest + 1 : text, "%H:%M", &reading->parts);
    if (rest && *rest == ':') {
        rest = strptime(rest + 1, "%S", &reading->parts);
        reading->precision_ms = 1000;
        if (rest && *rest == '.') {
            for (rest++; *rest >= '0' && *rest <= '9' && reading->precision_ms > 1; rest++) {
                reading->precision_ms /= 10;
                reading->milliseconds += (*rest - '0') * reading->precision_ms;
            }
        }
    }
    reading->utc = rest && *rest == 'Z';
    return rest && rest[reading->utc] == '\0';
}

static int64_t reading_on_day(const clock_reading *reading, const struct tm *day, int days_back) {
    struct tm parts = reading->parts;
    parts.tm_year = day->tm_year;
    parts.tm_mon = day->tm_mon;
    parts.tm_mday = day->tm_mday - days_back;
    parts.tm_isdst = -1;
    return (int64_t)(reading->utc ? timegm(&parts) : mktime(&parts)) * 1000 + reading->milliseconds;
}

// A time without a date is the last such time in the recording.
static int64_t resolve_reading(const clock_reading *reading, int64_t last_ms) {
    if (reading->dated) {
        return reading_on_day(reading, &reading->parts, 0);
    }
    time_t last = (time_t)(last_ms / 1000);
    struct tm day;
    (void)(reading->utc ? gmtime_r(&last, &day) : localtime_r(&last, &day));
    int64_t that_day_ms = reading_on_day(reading, &day, 0);
    return that_day_ms <= last_ms ? that_day_ms : reading_on_day(reading, &day, 1);
}

bool trace_input_tick(const trace_input *input, const cli_call *call, const char *option, uint64_t *tick,
                      failure *why) {
    const char *text = cli_text(call, option);
    if (!text) {
        return true;
    }
    if (text[0] && text[strspn(text, "0123456789")] == '\0') {
        *tick = strtoull(text, NULL, 10);
        return *tick <= TRACE_TICK_MAX || refuse(why, FAILURE_INVALID, option, "%s is too large", option);
    }
    clock_reading reading;
    if (!read_clock_text(text, &reading)) {
        return refuse(why, FAILURE_INVALID, option,
                      "%s must be a tick, or a time such as 21:14, 21:14:05 or 2026-03-01T21:14Z", option);
    }
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    if (!recording_time_span(input->source, &first_ms, &last_ms, why)) {
        return false;
    }
    int64_t wanted_ms = resolve_reading(&reading, last_ms);
    if (wanted_ms + reading.precision_ms <= first_ms || wanted_ms > last_ms) {
        char first[TIME_TEXT_BYTES];
        char last[TIME_TEXT_BYTES];
        format_time(first_ms, first);
        format_time(last_ms, last);
        return refuse(why, FAILURE_INVALID, option, "%s is outside the recording, which runs from %s to %s",
                      option, first, last);
    }
    return recording_tick_at(input->source, wanted_ms, tick, why);
}

bool trace_input_range(const trace_input *input, const cli_call *call, uint64_t *from, uint64_t *to,
                       failure *why) {
    *from = 0;
    *to = UINT64_MAX;
    return trace_input_tick(input, call, "--from", from, why) &&
           trace_input_tick(input, call, "--to", to, why) &&
           (*from <= *to ||
            refuse(why, FAILURE_INVALID, "--to",
                   "--to (tick %" PRIu64 ") is before --from (tick %" PRIu64 ")", *to, *from));
}

static bool attach_files(void *context, world_settings *settings, failure *why) {
    trace_input *input = context;
    failure cause;
    if (terrain_files_attach_recorded(&settings->ground, &input->files, &cause) &&
        (input->module ? game_module_attach_instead(settings, input->module, &cause)
                       : game_module_attach_recorded(settings, &input->files, input->trust, &cause))) {
        return true;
    }
    if (strcmp(cause.field, TRUST_OPTION_NAME) == 0) {
        input->distrust = cause;
    }
    return refuse(why, cause.code, cause.field, "%s", cause.message);
}

trace_assets trace_input_assets(trace_input *input) {
    return (trace_assets){attach_files, input, input->module != NULL};
}

trace_replay *trace_input_play(trace_input *input, replay_options options, failure *why) {
    options.assets = trace_input_assets(input);
    options.clock_ns = clock_now_ns;
    return replay_open(input->source, &options, why);
}

bool check_tick_is_held(uint64_t tick, uint64_t first, uint64_t last, failure *why) {
    return (tick >= first && tick <= last) ||
           refuse(why, FAILURE_INVALID, NULL,
                  "tick %" PRIu64 " is not in the recording, which %s at tick %" PRIu64, tick,
                  tick < first ? "begins" : "stops", tick < first ? first : last);
}

bool check_not_in_gap(trace_replay *replay, uint64_t tick, failure *why) {
    uint64_t reached = world_tick(replay_world(replay));
    return tick <= reached || tick >= replay_gap_end(replay) ||
           refuse(why, FAILURE_INVALID, NULL,
                  "tick %" PRIu64 " is not in the recording, which has a gap between ticks %" PRIu64
                  " and %" PRIu64,
                  tick, reached, replay_gap_end(replay));
}

bool check_reached(trace_replay *replay, uint64_t tick, failure *why) {
    uint64_t reached = world_tick(replay_world(replay));
    return tick == UINT64_MAX ||
           (check_not_in_gap(replay, tick, why) && check_tick_is_held(tick, reached, reached, why));
}

replay_status replay_with_progress(trace_replay *replay, uint64_t to, trace_entry *last, failure *why) {
    progress_line line = {0};
    replay_status status = REPLAY_PLAYED;
    while ((status = replay_next(replay, to, last, why)) == REPLAY_PLAYED) {
        progress_show(&line, replay_world(replay));
    }
    return status;
}

trace_replay *trace_input_play_to(trace_input *input, uint64_t tick, workers *pool, failure *why) {
    trace_replay *replay =
        trace_input_play(input, (replay_options){.computing.pool = pool, .from = tick}, why);
    trace_entry last;
    replay_status status = replay ? replay_with_progress(replay, tick, &last, why) : REPLAY_FAILED;
    if (status == REPLAY_FAILED || status == REPLAY_DIVERGED || !check_reached(replay, tick, why)) {
        replay_close(replay);
        return NULL;
    }
    return replay;
}

const char *const simd_names[] = {
    [SIMD_AUTO] = "auto", [SIMD_BASELINE] = "baseline", [SIMD_SCALAR] = "scalar", NULL};

simd_choice simd_for(const cli_call *call) {
    return (simd_choice)cli_choice(call, "--simd");
}

static uint32_t threads_for(const cli_call *call) {
    if (cli_given(call, "--threads")) {
        return (uint32_t)cli_unsigned(call, "--threads");
    }
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return (uint32_t)(count < DEFAULT_THREADS_MAX ? count : DEFAULT_THREADS_MAX);
}

workers *workers_for(const cli_call *call) {
    workers *pool = workers_create(threads_for(call));
    crash_report_cover_workers(pool);
    return pool;
}

void progress_show(progress_line *line, const world *sim) {
    uint64_t now_ns = clock_now_ns();
    if (line->began_ns == 0) {
        *line = (progress_line){now_ns, now_ns, world_tick(sim)};
    }
    uint64_t quiet_seconds = (now_ns - line->shown_ns) / 1000000000;
    if (quiet_seconds < PROGRESS_TERMINAL_SECONDS) {
        return;
    }
    static int terminal = -1;
    terminal = terminal < 0 ? isatty(STDERR_FILENO) : terminal;
    if (terminal || quiet_seconds >= PROGRESS_LOG_SECONDS) {
        line->shown_ns = now_ns;
        double played_seconds =
            (double)(world_tick(sim) - line->first_tick) / world_get_settings(sim)->tick_rate;
        // The cursor goes back to the start, so that whatever comes next writes over it.
        (void)fprintf(stderr, "tick %" PRIu64 ", %.1f times real time%s", world_tick(sim),
                      played_seconds * 1e9 / (double)(now_ns - line->began_ns), terminal ? "\033[K\r" : "\n");
    }
}
