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
    replay *player;
    uint64_t began_at; // the tick from which `player` was opened
    uint64_t work_ns;  // since the last keyframe or waypoint
    failure dead_end;  // why `player` can go no further, once that is so
    bool diverged;     // since the last keyframe
} cursor;

struct playback {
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

static uint64_t now_ns(const playback *tape) {
    return tape->shown.options.clock_ns();
}

static uint64_t tick_of(const cursor *at) {
    return world_tick(replay_world(at->player));
}

// After a divergence every hash differs, until the next keyframe brings the recorded state back.
static void note_findings(playback *tape, replay_status status, const trace_entry *entry,
                          const failure *why) {
    cursor *at = &tape->checker;
    if (status == REPLAY_DIVERGED && !at->diverged) {
        timeline_add_problem(&tape->line, PROBLEM_DIVERGENCE, tick_of(at), why->message);
    }
    at->diverged = entry->type != ENTRY_KEYFRAME && (at->diverged || status == REPLAY_DIVERGED);
    timeline_add_note(&tape->line, entry, world_get_settings(replay_world(at->player))->tick_rate);
    tape->other_revision |= replay_get_totals(at->player).other_revision;
}

static void note_gap(timeline *line, uint64_t tick, uint64_t resumes_at) {
    failure gap;
    (void)refuse(&gap, FAILURE_DAMAGED, NULL,
                 "%" PRIu64 " ticks were never recorded, while the disk could not take them",
                 resumes_at - tick);
    timeline_add_problem(line, PROBLEM_GAP, tick, gap.message);
    timeline_end_loss(line, tick, resumes_at);
}

// Plays up to tick `to` and the changes made there, or across a gap. False when it could not get that far.
static bool play_to(playback *tape, cursor *at, uint64_t to) {
    for (bool arrived = false; !arrived && !at->dead_end.code;) {
        trace_entry entry;
        failure why;
        uint64_t tick = tick_of(at);
        replay_status status = replay_next(at->player, to, &entry, &why);
        if (status == REPLAY_FAILED) {
            at->dead_end = why;
            timeline_add_problem(&tape->line, PROBLEM_DAMAGE, tick, why.message);
        } else if (status == REPLAY_ENDED) {
            (void)refuse(&at->dead_end, FAILURE_NOT_FOUND, NULL, "the recording ends at tick %" PRIu64, tick);
        } else if (status == REPLAY_STOPPED) {
            arrived = tick >= to;
            to = arrived ? to : entry.tick + (entry.type == ENTRY_TICK);
        } else {
            at->work_ns = entry.type == ENTRY_KEYFRAME ? 0 : at->work_ns;
            if (entry.type == ENTRY_KEYFRAME && entry.tick > tick) {
                note_gap(&tape->line, tick, entry.tick);
            }
            if (at == &tape->checker) {
                note_findings(tape, status, &entry, &why);
            }
        }
    }
    return tick_of(at) >= to;
}

// A NULL `player` leaves the cursor where it is.
static bool take_player(playback *tape, cursor *at, replay *player) {
    if (player) {
        replay_close(at->player);
        *at = (cursor){at->options, player, world_tick(replay_world(player))};
        (void)play_to(tape, at, at->began_at);
    }
    return player != NULL;
}

static bool go_to_keyframe(playback *tape, cursor *at, uint64_t tick, failure *why) {
    at->options.from = tick;
    return take_player(tape, at, replay_open(tape->source, &at->options, why));
}

static bool go_to_waypoint(playback *tape, cursor *at, const waypoint *point) {
    failure why;
    world *sim = waypoint_restore(point, &at->options.computing, &why);
    return sim && take_player(tape, at, replay_resume(tape->source, &at->options, sim, &why));
}

static bool pass_damage(playback *tape, cursor *at) {
    uint64_t last_good = tick_of(at);
    for (size_t i = 0; i < tape->line.keyframes.count; i++) {
        uint64_t tick = tape->line.keyframes.items[i];
        uint64_t began_at = at->began_at;
        failure why;
        if (tick < tick_of(at) || tick <= began_at) {
            continue;
        }
        if (!go_to_keyframe(tape, at, tick, &why)) {
            timeline_add_problem(&tape->line, PROBLEM_DAMAGE, tick, why.message);
        } else if (at->began_at > began_at) {
            timeline_end_loss(&tape->line, last_good, at->began_at);
            return true;
        }
    }
    return false;
}

static void leave_waypoint(playback *tape, cursor *at) {
    const waypoint *nearest = waypoints_find(&tape->store, tick_of(at));
    if (nearest && nearest->tick == tick_of(at)) {
        at->work_ns = 0;
    } else if (at->work_ns >= WAYPOINT_SPACING_NS &&
               at->work_ns >= WAYPOINT_COST_RATIO * tape->waypoint_cost_ns) {
        uint64_t began_ns = now_ns(tape);
        waypoints_add(&tape->store, replay_world(at->player), tick_of(&tape->shown));
        tape->waypoint_cost_ns = now_ns(tape) - began_ns;
        at->work_ns = 0;
    }
}

// False when nothing more can be read.
static bool step(playback *tape, cursor *at) {
    uint64_t stepped_ns = replay_get_totals(at->player).step_ns;
    if (!play_to(tape, at, tick_of(at) + 1)) {
        return pass_damage(tape, at);
    }
    at->work_ns += replay_get_totals(at->player).step_ns - stepped_ns;
    leave_waypoint(tape, at);
    return true;
}

// From whichever is nearest before the tick: where it stands, a waypoint or a keyframe.
static bool begin_seek_from(playback *tape, uint64_t keyframe, failure *why) {
    const waypoint *point = waypoints_find(&tape->store, tape->seek_tick);
    point = point && point->tick > keyframe ? point : NULL;
    uint64_t tick = tick_of(&tape->shown);
    return (tick <= tape->seek_tick && tick >= (point ? point->tick : keyframe)) ||
           (point && go_to_waypoint(tape, &tape->shown, point)) ||
           go_to_keyframe(tape, &tape->shown, keyframe, why);
}

// The keyframe before a damaged one leads up to it, and from there past it.
static bool begin_seek(playback *tape, failure *why) {
    uint64_t keyframe = timeline_keyframe_before(&tape->line, tape->seek_tick);
    while (!begin_seek_from(tape, keyframe, why)) {
        if (keyframe == tape->line.first_tick) {
            return false;
        }
        keyframe = timeline_keyframe_before(&tape->line, keyframe - 1);
    }
    return true;
}

static void schedule_tick(playback *tape, uint64_t after_ns) {
    double rate = world_get_settings(playback_world(tape))->tick_rate * tape->speed;
    tape->due_ns = after_ns + (uint64_t)(1e9 / rate);
}

static void advance_seek(playback *tape) {
    uint64_t tick_before = tick_of(&tape->shown);
    if (!tape->seek_has_begun) {
        failure why;
        tape->seek_has_begun = true;
        tape->seek_failure = begin_seek(tape, &why) ? tape->seek_failure : why;
    } else if (!step(tape, &tape->shown)) {
        tape->seek_failure = tape->shown.dead_end;
    } else if (tape->seek_rounds_down && tick_of(&tape->shown) > tape->seek_tick) {
        tape->seek_tick = tick_before;
        tape->seek_has_begun = false;
    }
    tape->seeking =
        !tape->seek_failure.code && (!tape->seek_has_begun || tick_of(&tape->shown) < tape->seek_tick);
    schedule_tick(tape, now_ns(tape));
}

static void advance_play(playback *tape) {
    bool stepped = tick_of(&tape->shown) < tape->line.last_tick && step(tape, &tape->shown);
    tape->paused = !stepped || tick_of(&tape->shown) >= tape->line.last_tick;
    uint64_t now = now_ns(tape);
    schedule_tick(tape, now > tape->due_ns + PLAY_MAX_LAG_NS ? now : tape->due_ns);
}

static void advance_check(playback *tape) {
    cursor *at = &tape->checker;
    bool stepped = tick_of(at) < tape->line.last_tick && step(tape, at);
    tape->checked_tick = tick_of(at);
    if (!stepped) {
        tape->other_revision |= replay_get_totals(at->player).other_revision;
        replay_close(at->player);
        at->player = NULL;
    }
}

void playback_advance(playback *tape) {
    if (tape->seeking) {
        advance_seek(tape);
    } else if (!tape->paused && now_ns(tape) >= tape->due_ns) {
        advance_play(tape);
    } else if (tape->checker.player) {
        advance_check(tape);
    }
}

uint64_t playback_deadline_ns(const playback *tape) {
    return tape->seeking || tape->checker.player ? 0 : tape->paused ? PLAYBACK_NO_DEADLINE : tape->due_ns;
}

static bool check_in_range(const timeline *line, uint64_t tick, failure *why) {
    bool is_early = tick < line->first_tick;
    return (!is_early && tick <= line->last_tick) ||
           refuse(why, FAILURE_INVALID, "tick",
                  "tick %" PRIu64 " is not in the recording, which %s at tick %" PRIu64, tick,
                  is_early ? "begins" : "stops", is_early ? line->first_tick : line->last_tick);
}

// The recording begins at the first keyframe that can be loaded, which is that of `shown` at the latest.
static bool begin_check(playback *tape, failure *why) {
    timeline *line = &tape->line;
    size_t unread = 0;
    while (unread < line->keyframes.count &&
           !go_to_keyframe(tape, &tape->checker, line->keyframes.items[unread], why)) {
        unread++;
    }
    if (!tape->checker.player) {
        return false;
    }
    line->first_tick = tape->checked_tick = tape->checker.began_at;
    line->keyframes.count -= unread;
    memmove(line->keyframes.items, line->keyframes.items + unread, line->keyframes.count * sizeof(uint64_t));
    return true;
}

playback *playback_open(trace_source source, const playback_options *options, failure *why) {
    playback *tape = memory_alloc(sizeof *tape);
    *tape = (playback){source,
                       .store.budget_bytes = options->waypoint_bytes,
                       .shown.options = options->playing,
                       .checker.options = options->playing,
                       .paused = true,
                       .speed = 1};
    tape->shown.options.hooks = (replay_hooks){0};
    uint64_t from = options->playing.from;
    replay *first = replay_open(source, &tape->shown.options, why);
    if (first) {
        uint64_t keyframe = world_tick(replay_world(first));
        tape->line = timeline_survey(source, 0, options->to);
        tape->line.first_tick = keyframe;
        from = from > keyframe ? from : keyframe;
    }
    if (!take_player(tape, &tape->shown, first) ||
        (options->to < tape->line.first_tick && !check_in_range(&tape->line, options->to, why)) ||
        !begin_check(tape, why) || !playback_seek(tape, from, why)) {
        playback_close(tape);
        return NULL;
    }
    return tape;
}

void playback_close(playback *tape) {
    if (tape) {
        replay_close(tape->shown.player);
        replay_close(tape->checker.player);
        waypoints_free(&tape->store);
        timeline_free(&tape->line);
        memory_free(tape);
    }
}

world *playback_world(playback *tape) {
    return replay_world(tape->shown.player);
}

const timeline *playback_timeline(const playback *tape) {
    return &tape->line;
}

void playback_set_paused(playback *tape, bool paused) {
    if (tape->paused && !paused) {
        schedule_tick(tape, now_ns(tape));
    }
    tape->paused = paused;
}

bool playback_is_paused(const playback *tape) {
    return tape->paused;
}

void playback_set_speed(playback *tape, double speed) {
    tape->speed = speed;
    schedule_tick(tape, now_ns(tape));
}

double playback_speed(const playback *tape) {
    return tape->speed;
}

uint64_t playback_seek(playback *tape, uint64_t tick, failure *why) {
    if (!check_in_range(&tape->line, tick, why)) {
        return 0;
    }
    tape->seeking = true;
    tape->seek_has_begun = tape->seek_rounds_down = false;
    tape->seek_tick = tick;
    tape->seek_failure = (failure){0};
    return ++tape->seek_number;
}

uint64_t playback_seek_back(playback *tape, uint64_t tick, failure *why) {
    uint64_t number = playback_seek(tape, tick, why);
    tape->seek_rounds_down |= number != 0;
    return number;
}

bool playback_is_seeking(const playback *tape) {
    return tape->seeking;
}

bool playback_seek_stands(const playback *tape, uint64_t number, failure *why) {
    if (number != tape->seek_number) {
        return refuse(why, FAILURE_CONFLICT, NULL, "a later seek took its place");
    }
    return !tape->seek_failure.code || refuse(why, FAILURE_CONFLICT, NULL, "%s", tape->seek_failure.message);
}

check_state playback_check(const playback *tape, uint64_t *tick) {
    *tick = tape->checked_tick;
    return tape->checker.player ? CHECK_RUNNING : tape->other_revision ? CHECK_OTHER_REVISION : CHECK_DONE;
}
