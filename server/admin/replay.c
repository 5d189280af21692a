// Takes calls through a recording, and holds the routes that move it.
#include "server/admin/replay.h"

#include "server/admin/route_parts.h"
#include "server/trace/playback.h"

#include <inttypes.h>

#define NO_TICK UINT64_MAX

typedef struct {
    uint64_t tick; // that was asked for, or NO_TICK
    double speed;  // the same, or 0
    bool earlier;
    uint64_t seek_number;

    // The answer.
    uint64_t present_tick, hash;
    bool paused;
    timeline line;
    check_state check;
    uint64_t checked_tick;
} replay_call;

static void free_replay_call(void *state) {
    replay_call *replay = state;
    timeline_free(&replay->line);
}

const route_state replay_state = {sizeof(replay_call), free_replay_call};

bool call_follow_seek(admin_call *call, trace_playback *playback, uint64_t seek_number, failure *why) {
    call->has_work = playback_is_seeking(playback);
    return seek_number && playback_seek_stands(playback, seek_number, why);
}

bool refuse_while_live(admin_call *call, host *server, failure *why) {
    (void)call, (void)server;
    return refuse(why, FAILURE_CONFLICT, NULL,
                  "this is a live server; `farfield replay DIR --inspect` serves its recording");
}

bool describe_replay(admin_call *call, trace_playback *playback, failure *why) {
    (void)why;
    replay_call *answer = call->state;
    const timeline *line = playback_timeline(playback);
    answer->speed = playback_speed(playback);
    answer->check = playback_check(playback, &answer->checked_tick);
    answer->line.first_tick = line->first_tick;
    answer->line.last_tick = line->last_tick;
    ARRAY_COPY(answer->line.keyframes, line->keyframes);
    ARRAY_COPY(answer->line.notes, line->notes);
    ARRAY_COPY(answer->line.problems, line->problems);
    answer->present_tick = world_tick(playback_world(playback));
    answer->hash = world_hash(playback_world(playback));
    answer->paused = playback_is_paused(playback);
    return true;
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
    replay_call *move = call->state;
    move->tick = NO_TICK;
    return call_read_body(call, JSON_TABLE(move_fields), move, why);
}

bool move_replay(admin_call *call, trace_playback *playback, failure *why) {
    replay_call *move = call->state;
    if (move->tick != NO_TICK && !move->seek_number) {
        move->seek_number = (move->earlier ? playback_seek_back : playback_seek)(playback, move->tick, why);
    }
    if (move->tick != NO_TICK && !call_follow_seek(call, playback, move->seek_number, why)) {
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
    const replay_call *answer = call->state;
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", answer->present_tick);
    json_put_hash(out, "hash", answer->hash);
    json_put_bool(out, "paused", answer->paused);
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
