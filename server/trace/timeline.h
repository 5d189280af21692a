// What is known of a recording as a whole: its range, keyframes, times of day and problems.
#pragma once

#include "server/trace/recording.h"

enum {
    TIMELINE_MAX_NOTES = 1024,
    TIMELINE_MAX_PROBLEMS = 256,
};

typedef struct {
    uint64_t tick;
    int64_t unix_ms;
} clock_note;

typedef enum {
    PROBLEM_DIVERGENCE, // this tick is the first to give another hash
    PROBLEM_DAMAGE,     // what follows this tick cannot be read
    PROBLEM_GAP,        // what follows this tick was never recorded
} problem_type;

typedef struct {
    problem_type type;
    uint64_t tick;
    uint64_t resumes_at; // the first tick after what is lost; 0 until that is known, and if there is none
    char message[sizeof(((failure *)0)->message)];
} timeline_problem;

// Each list is in order of tick.
typedef struct {
    uint64_t first_tick, last_tick;
    u64_array keyframes;
    ARRAY(clock_note) notes;
    ARRAY(timeline_problem) problems;
} timeline;

// Reads only each trace's header and the last trace's records. The range ends at `last_tick` at the latest.
timeline timeline_survey(trace_source source, uint64_t first_tick, uint64_t last_tick);
void timeline_free(timeline *line);

// Leaves out a time that follows from the note before it, and any past the limit.
void timeline_add_note(timeline *line, const trace_entry *entry, uint32_t tick_rate);
// Leaves out a repeat, and any past the limit.
void timeline_add_problem(timeline *line, problem_type type, uint64_t tick, const char *message);
// Says where the recording goes on after the damage or the gap that follows `tick`.
void timeline_end_loss(timeline *line, uint64_t tick, uint64_t resumes_at);
// The last keyframe that is not after `tick`, or else the first tick.
uint64_t timeline_keyframe_before(const timeline *line, uint64_t tick);
