// Surveys a recording without simulating it, and keeps what playing it turns up.
#include "server/trace/timeline.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NOTE_TOLERANCE_MS = 500
};

void timeline_free(timeline *line) {
    ARRAY_FREE(line->keyframes);
    ARRAY_FREE(line->notes);
    ARRAY_FREE(line->problems);
}

void timeline_add_note(timeline *line, const trace_entry *entry, uint32_t tick_rate) {
    if (!entry->unix_ms || line->notes.count == TIMELINE_MAX_NOTES) {
        return;
    }
    size_t index = 0;
    for (; index < line->notes.count; index++) {
        const clock_note *other = &line->notes.items[index];
        if (other->tick > entry->tick || (other->tick == entry->tick && other->unix_ms > entry->unix_ms)) {
            break;
        }
    }
    if (index > 0) {
        const clock_note *before = &line->notes.items[index - 1];
        const trace_entry earlier = {.tick = before->tick, .unix_ms = before->unix_ms};
        if (llabs(note_time_at(&earlier, entry->tick, tick_rate) - entry->unix_ms) <= NOTE_TOLERANCE_MS) {
            return;
        }
    }
    ARRAY_INSERT(line->notes, index, (clock_note){entry->tick, entry->unix_ms});
}

void timeline_add_problem(timeline *line, problem_type type, uint64_t tick, const char *message) {
    size_t index = 0;
    for (; index < line->problems.count && line->problems.items[index].tick <= tick; index++) {
        if (line->problems.items[index].tick == tick && line->problems.items[index].type == type) {
            return;
        }
    }
    if (line->problems.count < TIMELINE_MAX_PROBLEMS) {
        ARRAY_INSERT(line->problems, index, (timeline_problem){type, tick});
        timeline_problem *problem = &line->problems.items[index];
        (void)snprintf(problem->message, sizeof problem->message, "%s", message);
    }
}

void timeline_end_loss(timeline *line, uint64_t tick, uint64_t resumes_at) {
    for (size_t i = 0; i < line->problems.count; i++) {
        timeline_problem *problem = &line->problems.items[i];
        if (problem->type != PROBLEM_DIVERGENCE && problem->tick >= tick &&
            (problem->tick == tick || problem->tick < resumes_at)) {
            problem->resumes_at = resumes_at;
        }
    }
}

uint64_t timeline_keyframe_before(const timeline *line, uint64_t tick) {
    uint64_t found = line->first_tick;
    for (size_t i = 0; i < line->keyframes.count && line->keyframes.items[i] <= tick; i++) {
        found = line->keyframes.items[i];
    }
    return found;
}

// One that cannot be read is reported by whoever plays up to it.
static void add_keyframe(timeline *line, const disk *store, const char *name) {
    trace_reader *reader = trace_reader_open(store, name, NULL);
    const trace_header *header = reader ? trace_reader_header(reader) : NULL;
    if (header && header->tick >= line->first_tick && header->tick <= line->last_tick) {
        if (line->keyframes.count == 0 || header->tick > line->keyframes.items[line->keyframes.count - 1]) {
            ARRAY_PUSH(line->keyframes, header->tick);
        }
        timeline_add_note(line, &(trace_entry){.tick = header->tick, .unix_ms = header->unix_ms},
                          trace_reader_settings(reader)->tick_rate);
    }
    trace_reader_close(reader);
}

static void find_end(timeline *line, trace_source source) {
    failure why;
    uint64_t reached = timeline_keyframe_before(line, line->last_tick);
    recording *run = recording_open(source, reached, &why);
    bool readable = run != NULL;
    for (trace_entry entry; readable && reached < line->last_tick;) {
        readable = recording_next(run, &entry, &why);
        if (!readable || entry.type == ENTRY_END || entry.type == ENTRY_OPEN_TICK ||
            entry.tick > line->last_tick) {
            break;
        }
        reached = entry.tick + (entry.type == ENTRY_TICK);
    }
    if (!readable) {
        timeline_add_problem(line, PROBLEM_DAMAGE, reached, why.message);
    }
    line->last_tick = reached;
    recording_close(run);
}

timeline timeline_survey(trace_source source, uint64_t first_tick, uint64_t last_tick) {
    timeline line = {first_tick, last_tick};
    disk_entry_array traces = {0};
    if (source.name) {
        add_keyframe(&line, source.store, source.name);
    } else {
        (void)list_traces(source.store, &traces, NULL);
    }
    for (size_t i = 0; i < traces.count; i++) {
        add_keyframe(&line, source.store, traces.items[i].name);
    }
    ARRAY_FREE(traces);
    find_end(&line, source);
    return line;
}
