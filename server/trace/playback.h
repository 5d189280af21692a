// A recording as a tape: it pauses, plays and seeks either way, while a second world checks every hash.
// One thread does both, a tick at a time, by calling playback_advance whenever its deadline has come.
#pragma once

#include "server/trace/replay.h"
#include "server/trace/timeline.h"

#define PLAYBACK_NO_DEADLINE UINT64_MAX
#define PLAYBACK_MIN_SPEED 0.01
#define PLAYBACK_MAX_SPEED 100

typedef struct {
    // It needs a clock. The hooks are for the check alone, and so meet each tick once, in order.
    replay_options playing;
    uint64_t to;           // the last tick that is wanted, or UINT64_MAX
    size_t waypoint_bytes; // the most memory for states to seek from
} playback_options;

typedef struct trace_playback trace_playback;

// Paused, and on its way to tick `playing.from`; what lies before that can be reached too, and is checked.
// `source` must outlive it.
trace_playback *playback_open(trace_source source, const playback_options *options, failure *why);
void playback_close(trace_playback *playback);

// Does what is most urgent: a tick of a seek, of play, or else of the check.
void playback_advance(trace_playback *playback);
// It may have passed.
uint64_t playback_deadline_ns(const trace_playback *playback);

// Ask again after each playback_advance.
world *playback_world(trace_playback *playback);
const timeline *playback_timeline(const trace_playback *playback);

// Play also pauses at the last tick.
void playback_set_paused(trace_playback *playback, bool paused);
bool playback_is_paused(const trace_playback *playback);
// Times real time.
void playback_set_speed(trace_playback *playback, double speed);
double playback_speed(const trace_playback *playback);

// Gives the seek's number, or 0 for a tick outside the timeline. A tick that is lost to a gap or to damage
// stands for the next that is not.
uint64_t playback_seek(trace_playback *playback, uint64_t tick, failure *why);
// The same, but a lost tick stands for the last before it that is not.
uint64_t playback_seek_back(trace_playback *playback, uint64_t tick, failure *why);
bool playback_is_seeking(const trace_playback *playback);
// False when that seek failed, or a later one took its place.
bool playback_seek_stands(const trace_playback *playback, uint64_t number, failure *why);

typedef enum {
    CHECK_RUNNING,
    CHECK_DONE,
    CHECK_OTHER_REVISION, // done, but some hashes are those of another simulation revision
} check_state;

// `tick` gets how far it has come.
check_state playback_check(const trace_playback *playback, uint64_t *tick);
