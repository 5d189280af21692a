// Each header names the last event before its keyframe, so a search by halves finds the trace to read.
#include "server/trace/event_search.h"

#include "server/trace/frames.h"
#include "server/trace/recording.h"

// A trace that cannot be read counts as a later one, so that the search never passes over an event.
static bool begins_by(const disk *store, const char *name, uint64_t id) {
    trace_reader *reader = trace_reader_open(store, name, NULL);
    bool begins = reader && trace_reader_header(reader)->last_event <= id;
    trace_reader_close(reader);
    return begins;
}

// The first trace after `sequence` that may hold an event after `id`. Gives 0 when there is none.
static bool find_next_trace(const disk *store, uint64_t id, uint64_t *sequence, failure *why) {
    disk_entry_array traces = {0};
    bool listed = list_traces(store, &traces, why);
    size_t low = 0;
    while (low < traces.count && trace_sequence_of(traces.items[low].name) <= *sequence) {
        low++;
    }
    for (size_t high = traces.count; high > low + 1;) {
        size_t middle = (low + high) / 2;
        *(begins_by(store, traces.items[middle].name, id) ? &low : &high) = middle;
    }
    *sequence = low < traces.count ? trace_sequence_of(traces.items[low].name) : 0;
    ARRAY_FREE(traces);
    return listed;
}

// Has the disk failed, or is there just nothing to be had from this trace?
static event_search_status judge_unopened(const failure *cause, event_bookmark *place, failure *why) {
    if (cause->code == FAILURE_SYSTEM) {
        (void)refuse(why, cause->code, NULL, "%s", cause->message);
        return EVENT_SEARCH_FAILED;
    }
    place->offset = 0;
    return EVENT_SEARCH_PAUSED;
}

static event_search_status enter_next_trace(const disk *store, uint64_t after, event_bookmark *place,
                                            failure *why) {
    uint64_t sequence = place->sequence;
    if (!find_next_trace(store, after, &sequence, why)) {
        return EVENT_SEARCH_FAILED;
    }
    if (sequence == 0) {
        // The newest trace may yet grow.
        *place = (event_bookmark){0};
        return EVENT_SEARCH_FINISHED;
    }
    char name[TRACE_NAME_BYTES];
    trace_name(sequence, name);
    place->sequence = sequence;
    failure cause;
    trace_reader *reader = trace_reader_open(store, name, &cause);
    if (!reader) {
        return judge_unopened(&cause, place, why);
    }
    place->lineage = trace_reader_header(reader)->lineage;
    place->offset = TRACE_PREAMBLE_BYTES;
    trace_reader_close(reader);
    return EVENT_SEARCH_PAUSED;
}

static event_search_status read_stretch(frame_reader *frames, event_query query, event_bookmark *place,
                                        failure *why) {
    event_search_status status = EVENT_SEARCH_PAUSED;
    byte_writer text = {0};
    frames_seek(frames, place->offset);
    for (uint64_t end = place->offset + query.budget_bytes; place->offset && place->offset < end;) {
        frame next;
        game_event event;
        frame_status read = frames_next(frames, &next, why);
        bool goes_on = read == FRAME_WHOLE;
        if (read == FRAME_FAILED ||
            (read == FRAME_BROKEN && !frames_find_barrier(frames, place->lineage, &goes_on, why))) {
            status = EVENT_SEARCH_FAILED;
            break;
        }
        bool is_event = read == FRAME_WHOLE && next.type == RECORD_EVENT &&
                        read_event(&next.payload, &event, &text) && event.report.number > query.after;
        if (is_event && event.report.number <= query.last) {
            query.found(query.context, &event);
            query.after = event.report.number;
        }
        if (is_event && event.report.number >= query.last) {
            status = EVENT_SEARCH_FINISHED;
            break;
        }
        place->offset = goes_on ? frames->offset : 0;
    }
    writer_free(&text);
    return status;
}

event_search_status event_search(const disk *store, event_query query, event_bookmark *place, failure *why) {
    if (place->offset == 0) {
        return enter_next_trace(store, query.after, place, why);
    }
    char name[TRACE_NAME_BYTES];
    trace_name(place->sequence, name);
    frame_reader frames;
    failure cause;
    if (!frames_open(&frames, store, name, &cause)) {
        return judge_unopened(&cause, place, why);
    }
    event_search_status status = read_stretch(&frames, query, place, why);
    frames_close(&frames);
    return status;
}
