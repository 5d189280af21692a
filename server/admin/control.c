// The server itself: its health, and pausing, stepping, saving and stopping it or its recording.
#include "server/admin/route_parts.h"

#include "server/admin/replay.h"
#include "server/trace/playback.h"

#include <inttypes.h>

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

typedef struct {
    uint64_t ticks;       // to step
    uint64_t seek_number; // of that step, on a recording

    // The answer.
    uint64_t tick, hash;
    bool paused;
} control_call;

const route_state control_state = {sizeof(control_call)};

static void take_progress(control_call *control, const world *sim, bool paused) {
    control->tick = world_tick(sim);
    control->hash = world_hash(sim);
    control->paused = paused;
}

void format_progress(admin_call *call, json_writer *out) {
    const control_call *control = call->state;
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", control->tick);
    json_put_hash(out, "hash", control->hash);
    json_put_bool(out, "paused", control->paused);
    json_end_object(out);
}

bool parse_no_keys(admin_call *call, failure *why) {
    return call_read_body(call, (json_table){0}, call, why);
}

static const json_field step_fields[] = {
    {"ticks", FIELD_UNSIGNED, MEMBER(control_call, ticks), .min = 1, .max = HOST_STEP_MAX_TICKS,
     .fallback = "1", .help = "How many to run."},
};
const json_schema step_schema = {SCHEMA_OBJECT, "Step", KEYS(step_fields)};

bool parse_step(admin_call *call, failure *why) {
    control_call *control = call->state;
    control->ticks = 1;
    return call_read_body(call, JSON_TABLE(step_fields), control, why);
}

static void operation_ended(void *context, const host_outcome *outcome) {
    admin_call *call = context;
    if (!outcome->refusal) {
        take_progress(call->state, host_world(call->server), host_is_paused(call->server));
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
    control_call *control = call->state;
    host_step(server, control->ticks, operation_ended, call_wait(call));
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

bool pause_recording(admin_call *call, trace_playback *playback, failure *why) {
    (void)why;
    playback_set_paused(playback, true);
    take_progress(call->state, playback_world(playback), playback_is_paused(playback));
    return true;
}

bool resume_recording(admin_call *call, trace_playback *playback, failure *why) {
    (void)why;
    playback_set_paused(playback, false);
    take_progress(call->state, playback_world(playback), playback_is_paused(playback));
    return true;
}

bool step_recording(admin_call *call, trace_playback *playback, failure *why) {
    control_call *control = call->state;
    if (!control->seek_number) {
        uint64_t tick = world_tick(playback_world(playback));
        uint64_t last_tick = playback_timeline(playback)->last_tick;
        if (playback_is_seeking(playback)) {
            call->has_work = true;
            return true;
        }
        if (!playback_is_paused(playback)) {
            return refuse(why, FAILURE_CONFLICT, NULL, "pause the recording before stepping it");
        }
        if (tick >= last_tick) {
            return refuse(why, FAILURE_CONFLICT, NULL, "the recording ends at tick %" PRIu64, last_tick);
        }
        tick += control->ticks;
        control->seek_number = playback_seek(playback, tick < last_tick ? tick : last_tick, why);
    }
    if (!call_follow_seek(call, playback, control->seek_number, why)) {
        return false;
    }
    if (!call->has_work) {
        take_progress(control, playback_world(playback), playback_is_paused(playback));
    }
    return true;
}
