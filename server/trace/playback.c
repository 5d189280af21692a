// Moves two cursors through a recording. Both leave waypoints as they go.
#include "server/trace/playback.h"

#include "server/trace/waypoints.h"

#include <inttypes.h>

enum {
    // Waypoints lie this much simulating apart, which is about the longest that a seek then takes,
    WAYPOINT_SPACING_NS = 50000000,
    // or else this many times what the last one cost to make.
    WAYPOINT_COST_RATIO = 5,
    PLAY_MAX_LAG_NS = 250000000, // play that is later than this does not catch up
};

typedef struct {
    replay_options options;
    trace_replay *replay;
    uint64_t began_at; // the tick from which `replay` was opened
    uint64_t work_ns;  // since the last keyframe or waypoint
    failure dead_end;  // why `replay` can go no further, once that is so
    bool diverged;     // since the last keyframe
} cursor;

struct trace_playback {
    trace_source source;
    timeline line;
    waypoints store;
    uint64_t waypoint_cost_ns;

    cursor shown;
    bool paused;
    double speed;
    uint64_t due_ns;

    bool seeking, seek_has_begun, seek_rounds_down;
    uint64_t seek_number, seek_tick;
    failure seek_failure;

    cursor checker; // without a player once it is done
    uint64_t checked_tick;
    bool other_revision;
};

static uint64_t now_ns(const trace_playback *playback) {
    return playback->shown.options.clock_ns();
}

static uint64_t tick_of(const cursor *at) {
    return world_tick(replay_world(at->replay));
}

// After a divergence every hash differs, until the next keyframe brings the recorded state back.
static void note_findings(trace_playback *playback, replay_status status, const trace_entry *entry,
                          const failure *why) {
    cursor *at = &playback->checker;
    if (status == REPLAY_DIVERGED && !at->diverged) {
        timeline_add_problem(&playback->line, PROBLEM_DIVERGENCE, tick_of(at), why->message);
    }
    at->diverged = entry->type != ENTRY_KEYFRAME && (at->diverged || status == REPLAY_DIVERGED);
    timeline_add_note(&playback->line, entry, world_get_settings(replay_world(at->replay))->tick_rate);
    playback->other_revision |= replay_get_totals(at->replay).other_revision;
}

static void note_gap(timeline *line, uint64_t tick, uint64_t resumes_at) {
    failure gap;
    (void)refuse(&gap, FAILURE_DAMAGED, NULL,
                 "%" PRIu64 " ticks are missing: the disk could not take them, or a repair left them out",
                 resumes_at - tick);
    timeline_add_problem(line, PROBLEM_GAP, tick, gap.message);
    timeline_end_loss(line, tick, resumes_at);
}

// Plays up to tick `to` and the changes made there, or across a gap. False when it could not get that far.
static bool play_to(trace_playback *playback, cursor *at, uint64_t to) {
    for (bool arrived = false; !arrived && !at->dead_end.code;) {
        trace_entry entry;
        failure why;
        uint64_t tick = tick_of(at);
        replay_status status = replay_next(at->replay, to, &entry, &why);
        if (status == REPLAY_FAILED) {
            at->dead_end = why;
            timeline_add_problem(&playback->line, PROBLEM_DAMAGE, tick, why.message);
        } else if (status == REPLAY_ENDED) {
            (void)refuse(&at->dead_end, FAILURE_NOT_FOUND, NULL, "the recording ends at tick %" PRIu64, tick);
        } else if (status == REPLAY_STOPPED) {
            arrived = tick >= to;
            to = arrived ? to : entry.tick + (entry.type == ENTRY_TICK);
        } else {
            at->work_ns = entry.type == ENTRY_KEYFRAME ? 0 : at->work_ns;
            if (entry.type == ENTRY_KEYFRAME && entry.tick > tick) {
                note_gap(&playback->line, tick, entry.tick);
            }
            if (at == &playback->checker) {
                note_findings(playback, status, &entry, &why);
            }
        }
    }
    return tick_of(at) >= to;
}

// A NULL `replay` leaves the cursor where it is.
static bool take_player(trace_playback *playback, cursor *at, trace_replay *replay) {
    if (replay) {
        replay_close(at->replay);
        *at = (cursor){at->options, replay, world_tick(replay_world(replay))};
        (void)play_to(playback, at, at->began_at);
    }
    return replay != NULL;
}

static bool go_to_keyframe(trace_playback *playback, cursor *at, uint64_t tick, failure *why) {
    at->options.from = tick;
    return take_player(playback, at, replay_open(playback->source, &at->options, why));
}

static bool go_to_waypoint(trace_playback *playback, cursor *at, const waypoint *point) {
    failure why;
    world *sim = waypoint_restore(point, &at->options.computing, &why);
    return sim && take_player(playback, at, replay_resume(playback->source, &at->options, sim, &why));
}

static bool pass_damage(trace_playback *playback, cursor *at) {
    uint64_t last_good = tick_of(at);
    for (size_t i = 0; i < playback->line.keyframes.count; i++) {
        uint64_t tick = playback->line.keyframes.items[i];
        uint64_t began_at = at->began_at;
        failure why;
        if (tick < tick_of(at) || tick <= began_at) {
            continue;
        }
        if (!go_to_keyframe(playback, at, tick, &why)) {
            timeline_add_problem(&playback->line, PROBLEM_DAMAGE, tick, why.message);
        } else if (at->began_at > began_at) {
            timeline_end_loss(&playback->line, last_good, at->began_at);
            return true;
        }
    }
    return false;
}

static void leave_waypoint(trace_playback *playback, cursor *at) {
    const waypoint *nearest = waypoints_find(&playback->store, tick_of(at));
    if (nearest && nearest->tick == tick_of(at)) {
        at->work_ns = 0;
    } else if (at->work_ns >= WAYPOINT_SPACING_NS &&
               at->work_ns >= WAYPOINT_COST_RATIO * playback->waypoint_cost_ns) {
        uint64_t began_ns = now_ns(playback);
        waypoints_add(&playback->store, replay_world(at->replay), tick_of(&playback->shown));
        playback->waypoint_cost_ns = now_ns(playback) - began_ns;
        at->work_ns = 0;
    }
}

// False when nothing more can be read.
static bool step(trace_playback *playback, cursor *at) {
    uint64_t stepped_ns = replay_get_totals(at->replay).step_ns;
    if (!play_to(playback, at, tick_of(at) + 1)) {
        return pass_damage(playback, at);
    }
    at->work_ns += replay_get_totals(at->replay).step_ns - stepped_ns;
    leave_waypoint(playback, at);
    return true;
}

// From whichever is nearest before the tick: where it stands, a waypoint or a keyframe.
static bool begin_seek_from(trace_playback *playback, uint64_t keyframe, failure *why) {
    const waypoint *point = waypoints_find(&playback->store, playback->seek_tick);
    point = point && point->tick > keyframe ? point : NULL;
    uint64_t tick = tick_of(&playback->shown);
    return (tick <= playback->seek_tick && tick >= (point ? point->tick : keyframe)) ||
           (point && go_to_waypoint(playback, &playback->shown, point)) ||
           go_to_keyframe(playback, &playback->shown, keyframe, why);
}

// The keyframe before a damaged one leads up to it, and from there past it.
static bool begin_seek(trace_playback *playback, failure *why) {
    uint64_t keyframe = timeline_keyframe_before(&playback->line, playback->seek_tick);
    while (!begin_seek_from(playback, keyframe, why)) {
        if (keyframe == playback->line.first_tick) {
            return false;
        }
        keyframe = timeline_keyframe_before(&playback->line, keyframe - 1);
    }
    return true;
}

static void schedule_tick(trace_playback *playback, uint64_t after_ns) {
    double rate = world_get_settings(playback_world(playback))->tick_rate * playback->speed;
    playback->due_ns = after_ns + (uint64_t)(1e9 / rate);
}

static void advance_seek(trace_playback *playback) {
    uint64_t tick_before = tick_of(&playback->shown);
    if (!playback->seek_has_begun) {
        failure why;
        playback->seek_has_begun = true;
        playback->seek_failure = begin_seek(playback, &why) ? playback->seek_failure : why;
    } else if (!step(playback, &playback->shown)) {
        playback->seek_failure = playback->shown.dead_end;
    } else if (playback->seek_rounds_down && tick_of(&playback->shown) > playback->seek_tick) {
        playback->seek_tick = tick_before;
        playback->seek_has_begun = false;
    }
    playback->seeking = !playback->seek_failure.code &&
                        (!playback->seek_has_begun || tick_of(&playback->shown) < playback->seek_tick);
    schedule_tick(playback, now_ns(playback));
}

static void advance_play(trace_playback *playback) {
    bool stepped = tick_of(&playback->shown) < playback->line.last_tick && step(playback, &playback->shown);
    playback->paused = !stepped || tick_of(&playback->shown) >= playback->line.last_tick;
    uint64_t now = now_ns(playback);
    schedule_tick(playback, now > playback->due_ns + PLAY_MAX_LAG_NS ? now : playback->due_ns);
}

static void advance_check(trace_playback *playback) {
    cursor *at = &playback->checker;
    bool stepped = tick_of(at) < playback->line.last_tick && step(playback, at);
    playback->checked_tick = tick_of(at);
    if (!stepped) {
        playback->other_revision |= replay_get_totals(at->replay).other_revision;
        replay_close(at->replay);
        at->replay = NULL;
    }
}

void playback_advance(trace_playback *playback) {
    if (playback->seeking) {
        advance_seek(playback);
    } else if (!playback->paused && now_ns(playback) >= playback->due_ns) {
        advance_play(playback);
    } else if (playback->checker.replay) {
        advance_check(playback);
    }
}

uint64_t playback_deadline_ns(const trace_playback *playback) {
    return playback->seeking || playback->checker.replay ? 0
           : playback->paused                            ? PLAYBACK_NO_DEADLINE
                                                         : playback->due_ns;
}

static bool check_in_range(const timeline *line, uint64_t tick, failure *why) {
    bool is_early = tick < line->first_tick;
    return (!is_early && tick <= line->last_tick) ||
           refuse(why, FAILURE_INVALID, "tick",
                  "tick %" PRIu64 " is not in the recording, which %s at tick %" PRIu64, tick,
                  is_early ? "begins" : "stops", is_early ? line->first_tick : line->last_tick);
}

// The recording begins at the first keyframe that can be loaded, which is that of `shown` at the latest.
static bool begin_check(trace_playback *playback, failure *why) {
    timeline *line = &playback->line;
    size_t unread = 0;
    while (unread < line->keyframes.count &&
           !go_to_keyframe(playback, &playback->checker, line->keyframes.items[unread], why)) {
        unread++;
    }
    if (!playback->checker.replay) {
        return false;
    }
    line->first_tick = playback->checked_tick = playback->checker.began_at;
    line->keyframes.count -= unread;
    memmove(line->keyframes.items, line->keyframes.items + unread, line->keyframes.count * sizeof(uint64_t));
    return true;
}

trace_playback *playback_open(trace_source source, const playback_options *options, failure *why) {
    trace_playback *playback = memory_alloc(sizeof *playback);
    *playback = (trace_playback){source,
                                 .store.budget_bytes = options->waypoint_bytes,
                                 .shown.options = options->playing,
                                 .checker.options = options->playing,
                                 .paused = true,
                                 .speed = 1};
    playback->shown.options.hooks = (replay_hooks){0};
    uint64_t from = options->playing.from;
    trace_replay *first = replay_open(source, &playback->shown.options, why);
    if (first) {
        uint64_t keyframe = world_tick(replay_world(first));
        playback->line = timeline_survey(source, 0, options->to);
        playback->line.first_tick = keyframe;
        from = from > keyframe ? from : keyframe;
    }
    if (!take_player(playback, &playback->shown, first) ||
        (options->to < playback->line.first_tick && !check_in_range(&playback->line, options->to, why)) ||
        !begin_check(playback, why) || !playback_seek(playback, from, why)) {
        playback_close(playback);
        return NULL;
    }
    return playback;
}

void playback_close(trace_playback *playback) {
    if (playback) {
        replay_close(playback->shown.replay);
        replay_close(playback->checker.replay);
        waypoints_free(&playback->store);
        timeline_free(&playback->line);
        memory_free(playback);
    }
}

world *playback_world(trace_playback *playback) {
    return replay_world(playback->shown.replay);
}

const timeline *playback_timeline(const trace_playback *playback) {
    return &playback->line;
}

void playback_set_paused(trace_playback *playback, bool paused) {
    if (playback->paused && !paused) {
        schedule_tick(playback, now_ns(playback));
    }
    playback->paused = paused;
}

bool playback_is_paused(const trace_playback *playback) {
    return playback->paused;
}

void playback_set_speed(trace_playback *playback, double speed) {
    playback->speed = speed;
    schedule_tick(playback, now_ns(playback));
}

double playback_speed(const trace_playback *playback) {
    return playback->speed;
}

uint64_t playback_seek(trace_playback *playback, uint64_t tick, failure *why) {
    if (!check_in_range(&playback->line, tick, why)) {
        return 0;
    }
    playback->seeking = true;
    playback->seek_has_begun = playback->seek_rounds_down = false;
    playback->seek_tick = tick;
    playback->seek_failure = (failure){0};
    return ++playback->seek_number;
}

uint64_t playback_seek_back(trace_playback *playback, uint64_t tick, failure *why) {
    uint64_t number = playback_seek(playback, tick, why);
    playback->seek_rounds_down |= number != 0;
    return number;
}

bool playback_is_seeking(const trace_playback *playback) {
    return playback->seeking;
}

bool playback_seek_stands(const trace_playback *playback, uint64_t number, failure *why) {
    if (number != playback->seek_number) {
        return refuse(why, FAILURE_CONFLICT, NULL, "a later seek took its place");
    }
    return !playback->seek_failure.code ||
           refuse(why, FAILURE_CONFLICT, NULL, "%s", playback->seek_failure.message);
}

check_state playback_check(const trace_playback *playback, uint64_t *tick) {
    *tick = playback->checked_tick;
    return playback->checker.replay   ? CHECK_RUNNING
           : playback->other_revision ? CHECK_OTHER_REVISION
                                      : CHECK_DONE;
}
