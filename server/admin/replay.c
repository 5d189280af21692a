// Takes calls through a recording, and holds the routes that move it.
#include "server/admin/replay.h"

#include "server/admin/view_routes.h"
#include "server/trace/playback.h"

#include <inttypes.h>

#define NO_TICK UINT64_MAX

typedef struct {
    uint64_t tick; // that was asked for, or NO_TICK
    double speed;  // the same, or 0
    bool earlier;
    uint64_t seek_number;

    // The answer.
    timeline line;
    check_state check;
    uint64_t checked_tick;
} replay_call;

static void free_replay_call(void *part) {
    timeline_free(&((replay_call *)part)->line);
}

static replay_call *part_of(admin_call *call) {
    return call->part ? call->part : call_add_part(call, sizeof(replay_call), free_replay_call);
}

// What measures a running server stays 0, so that one reader of statuses serves for both.
static bool take_status(admin_call *call, trace_playback *playback, failure *why) {
    (void)why;
    const world *sim = playback_world(playback);
    const timeline *line = playback_timeline(playback);
    uint32_t tick_rate = world_get_settings(sim)->tick_rate;
    call->status = (host_status){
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

static bool pause_tape(admin_call *call, trace_playback *playback, failure *why) {
    playback_set_paused(playback, true);
    return take_status(call, playback, why);
}

static bool resume_tape(admin_call *call, trace_playback *playback, failure *why) {
    playback_set_paused(playback, false);
    return take_status(call, playback, why);
}

// Starts the call's seek the first time, and keeps the call coming back until that has ended.
static bool follow_seek(admin_call *call, trace_playback *playback, uint64_t tick, failure *why) {
    replay_call *move = part_of(call);
    if (!move->seek_number) {
        move->seek_number =
            move->earlier ? playback_seek_back(playback, tick, why) : playback_seek(playback, tick, why);
    }
    call->has_work = playback_is_seeking(playback);
    return move->seek_number && playback_seek_stands(playback, move->seek_number, why);
}

static bool step_tape(admin_call *call, trace_playback *playback, failure *why) {
    uint64_t tick = world_tick(playback_world(playback));
    uint64_t last_tick = playback_timeline(playback)->last_tick;
    bool is_new = !part_of(call)->seek_number;
    if (is_new && playback_is_seeking(playback)) {
        call->has_work = true;
        return true;
    }
    if (is_new && !playback_is_paused(playback)) {
        return refuse(why, FAILURE_CONFLICT, NULL, "pause the recording before stepping it");
    }
    if (is_new && tick >= last_tick) {
        return refuse(why, FAILURE_CONFLICT, NULL, "the recording ends at tick %" PRIu64, last_tick);
    }
    return follow_seek(call, playback, tick + call->ticks < last_tick ? tick + call->ticks : last_tick,
                       why) &&
           (call->has_work || take_status(call, playback, why));
}

bool refuse_while_live(admin_call *call, host *server, failure *why) {
    (void)call, (void)server;
    return refuse(why, FAILURE_CONFLICT, NULL,
                  "this is a live server; `farfield replay DIR --inspect` serves its recording");
}

bool describe_replay(admin_call *call, trace_playback *playback, failure *why) {
    replay_call *answer = part_of(call);
    const timeline *line = playback_timeline(playback);
    answer->speed = playback_speed(playback);
    answer->check = playback_check(playback, &answer->checked_tick);
    answer->line.first_tick = line->first_tick;
    answer->line.last_tick = line->last_tick;
    ARRAY_COPY(answer->line.keyframes, line->keyframes);
    ARRAY_COPY(answer->line.notes, line->notes);
    ARRAY_COPY(answer->line.problems, line->problems);
    return take_status(call, playback, why);
}

static const json_field move_fields[] = {
    {"tick", FIELD_UNSIGNED, MEMBER(replay_call, tick), .max = (double)TRACE_TICK_MAX,
     .help = "Where to go."},
    {"earlier", FIELD_BOOL, MEMBER(replay_call, earlier),
     .help = "If that tick is lost, go to the last one before it, rather than to the next."},
    {"speed", FIELD_FLOAT, MEMBER(replay_call, speed), .min = PLAYBACK_MIN_SPEED, .max = PLAYBACK_MAX_SPEED,
     .help = "How many times real time it plays at."},
};
const json_schema replay_move_schema = {SCHEMA_OBJECT, "ReplayMove", KEYS(move_fields)};

bool parse_replay_move(admin_call *call, failure *why) {
    part_of(call)->tick = NO_TICK;
    return call_read_body(call, JSON_TABLE(move_fields), call->part, why);
}

bool move_replay(admin_call *call, trace_playback *playback, failure *why) {
    replay_call *move = call->part;
    if (move->tick != NO_TICK && !follow_seek(call, playback, move->tick, why)) {
        return false;
    }
    if (move->speed > 0) {
        playback_set_speed(playback, move->speed);
        move->speed = 0;
    }
    return call->has_work || describe_replay(call, playback, why);
}

static const char *const check_names[] = {
    [CHECK_RUNNING] = "running", [CHECK_DONE] = "done", [CHECK_OTHER_REVISION] = "other_revision", NULL};
static const char *const problem_names[] = {
    [PROBLEM_DIVERGENCE] = "divergence", [PROBLEM_DAMAGE] = "damage", [PROBLEM_GAP] = "gap", NULL};

static void put_marks(json_writer *out, const timeline *line) {
    json_begin_array(out, "keyframes");
    for (size_t i = 0; i < line->keyframes.count; i++) {
        json_put_unsigned(out, NULL, line->keyframes.items[i]);
    }
    json_end_array(out);
    json_begin_array(out, "clock");
    for (size_t i = 0; i < line->notes.count; i++) {
        json_begin_object(out, NULL);
        json_put_unsigned(out, "tick", line->notes.items[i].tick);
        json_put_signed(out, "unix_ms", line->notes.items[i].unix_ms);
        json_end_object(out);
    }
    json_end_array(out);
    json_begin_array(out, "problems");
    for (size_t i = 0; i < line->problems.count; i++) {
        const timeline_problem *problem = &line->problems.items[i];
        json_begin_object(out, NULL);
        json_put_text(out, "type", problem_names[problem->type]);
        json_put_unsigned(out, "tick", problem->tick);
        if (problem->resumes_at) {
            json_put_unsigned(out, "resumes_at", problem->resumes_at);
        } else {
            json_put_null(out, "resumes_at");
        }
        json_put_text(out, "message", problem->message);
        json_end_object(out);
    }
    json_end_array(out);
}

void format_replay(admin_call *call, json_writer *out) {
    const replay_call *answer = call->part;
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", call->status.tick);
    json_put_hash(out, "hash", call->status.hash);
    json_put_bool(out, "paused", call->status.paused);
    json_put_double(out, "speed", answer->speed);
    json_put_unsigned(out, "first_tick", answer->line.first_tick);
    json_put_unsigned(out, "last_tick", answer->line.last_tick);
    json_begin_object(out, "check");
    json_put_text(out, "state", check_names[answer->check]);
    json_put_unsigned(out, "tick", answer->checked_tick);
    json_end_object(out);
    put_marks(out, &answer->line);
    json_end_object(out);
}

static const json_field check_keys[] = {
    KEY("state", SCHEMA(SCHEMA_TEXT, .choices = check_names),
        "Hashes of another revision cannot be checked."),
    KEY("tick", &count_schema, "How far it has come."),
};
static const json_field note_keys[] = {
    KEY("tick", &count_schema, "Ticks follow at the tick rate, until the next note."),
    KEY("unix_ms", SCHEMA(SCHEMA_INTEGER), "The wall clock then."),
};
static const json_field problem_keys[] = {
    KEY("type", SCHEMA(SCHEMA_TEXT, .choices = problem_names), "What is wrong."),
    KEY("tick", &count_schema, "The first that differs, or the last before what is lost."),
    KEY("resumes_at", OR_NULL(&count_schema), "The first tick after what is lost, once one is known."),
    KEY("message", &text_schema, "For people."),
};
static const json_field replay_keys[] = {
    KEY("tick", &count_schema, "Where it stands."),
    KEY("hash", &hash_schema, "Of the world's state."),
    KEY("paused", &bool_schema, "It also pauses at the last tick."),
    KEY("speed", &number_schema, "How many times real time it plays at."),
    KEY("first_tick", &count_schema, "Of the recording."),
    KEY("last_tick", &count_schema, "Of the recording, when it was opened."),
    KEY("check", SCHEMA(SCHEMA_OBJECT, KEYS(check_keys)), "The checking of hashes, in the background."),
    KEY("keyframes", LIST_OF(&count_schema), "The ticks at which the recording holds a whole state."),
    KEY("clock", LIST_OF(SCHEMA(SCHEMA_OBJECT, KEYS(note_keys))), "Empty unless it was recorded live."),
    KEY("problems", LIST_OF(SCHEMA(SCHEMA_OBJECT, KEYS(problem_keys))), "Those found so far."),
};
const json_schema replay_schema = {SCHEMA_OBJECT, "Replay", KEYS(replay_keys)};

// A server's routes that mean something else on a recording.
static const admin_route stand_ins[] = {
    {"GET", "/v1/status", .play = take_status, .format = format_status},
    {"GET", "/v1/clients", .play = take_status, .format = format_clients},
    {"POST", "/v1/pause", .play = pause_tape, .format = format_progress},
    {"POST", "/v1/resume", .play = resume_tape, .format = format_progress},
    {"POST", "/v1/step", .play = step_tape, .format = format_progress},
};

static const admin_route *route_on_recording(const admin_route *route) {
    for (const admin_route *other = stand_ins; other < stand_ins + COUNT_OF(stand_ins); other++) {
        if (strcmp(other->method, route->method) == 0 && strcmp(other->path, route->path) == 0) {
            return other;
        }
    }
    return route;
}

static bool run_on_recording(admin_call *call, trace_playback *playback, failure *why) {
    const admin_route *route = call->route;
    if (route->play) {
        return route->play(call, playback, why);
    }
    if (!route->read) {
        return refuse(why, FAILURE_CONFLICT, NULL, "this is a recording, and only a live server can %s",
                      route->summary);
    }
    // The ticks that a seek passes through are not worth showing.
    call->has_work = playback_is_seeking(playback);
    return call->has_work || route->read(call, playback_world(playback), why);
}

bool admin_advance_on_recording(admin_call *call, trace_playback *playback) {
    if (admin_has_work(call)) {
        call->route = route_on_recording(call->route);
        call->playback = playback;
        call->started = true;
        call->has_work = false;
        failure why;
        bool ran = run_on_recording(call, playback, &why);
        if (!ran || !call->has_work) {
            call_end(call, ran ? NULL : &why);
        }
    }
    return call->done;
}
