// Chains traces together, and finds ticks by the wall clock.
#include "server/trace/recording.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LISTINGS_MAX = 8
};

struct recording {
    const disk *store;
    disk_entry_array traces;
    size_t index;
    trace_reader *reader;
    // Opened early, because its header says where `reader` is to stop. When that fails, all of `reader`
    // is given first, and then `trouble`.
    trace_reader *following;
    failure trouble;
    bool announced;
    trace_progress previous;
};

static int compare_sequences(const void *left, const void *right) {
    uint64_t a = trace_sequence_of(((const disk_entry *)left)->name);
    uint64_t b = trace_sequence_of(((const disk_entry *)right)->name);
    return (a > b) - (a < b);
}

bool list_traces(const disk *store, disk_entry_array *traces, failure *why) {
    size_t start = traces->count;
    bool listed = store->list(store->context, traces, why);
    size_t kept = start;
    for (size_t i = start; listed && i < traces->count; i++) {
        if (trace_sequence_of(traces->items[i].name)) {
            traces->items[kept++] = traces->items[i];
        }
    }
    traces->count = kept;
    if (kept > start) {
        qsort(traces->items + start, kept - start, sizeof *traces->items, compare_sequences);
    }
    return listed;
}

uint64_t trace_lineage(const disk *store, const char *name) {
    trace_reader *reader = trace_reader_open(store, name, NULL);
    uint64_t lineage = reader ? trace_reader_header(reader)->lineage : 0;
    trace_reader_close(reader);
    return lineage;
}

bool newest_trace_sequence(const disk *store, uint64_t *sequence, failure *why) {
    disk_entry_array traces = {0};
    bool listed = list_traces(store, &traces, why);
    *sequence = traces.count ? trace_sequence_of(traces.items[traces.count - 1].name) : 0;
    ARRAY_FREE(traces);
    return listed;
}

static bool follows(const recording *run, failure *why) {
    const trace_header *before = trace_reader_header(run->reader);
    const trace_header *after = trace_reader_header(run->following);
    const char *prefix = run->store->prefix;
    // A trace that was made offline may be put into a directory as its first.
    if (after->lineage != before->lineage && before->lineage != 0) {
        return refuse(why, FAILURE_DAMAGED, NULL, "%s%s belongs to another world than %s", prefix,
                      trace_reader_name(run->following), trace_reader_name(run->reader));
    }
    return after->sequence == trace_sequence_of(trace_reader_name(run->reader)) + 1 ||
           refuse(why, FAILURE_DAMAGED, NULL,
                  "a trace is missing between %s%s and %s; the later ones can be read from tick %" PRIu64,
                  prefix, trace_reader_name(run->reader), trace_reader_name(run->following), after->tick);
}

static void open_following(recording *run) {
    run->following = NULL;
    if (run->index + 1 == run->traces.count) {
        return;
    }
    run->following = trace_reader_open(run->store, run->traces.items[run->index + 1].name, &run->trouble);
    if (run->following && !follows(run, &run->trouble)) {
        trace_reader_close(run->following);
        run->following = NULL;
    }
    if (run->following) {
        const trace_header *next = trace_reader_header(run->following);
        (keyframe_overlaps(next->cause) ? trace_reader_stop_after
                                        : trace_reader_leave_out)(run->reader, next->previous_records);
    }
}

// Where to begin: at a time if there is one, and otherwise at a tick.
typedef struct {
    uint64_t tick;
    int64_t unix_ms;
} start_point;

static bool is_at_or_before(const trace_header *header, start_point from) {
    return from.unix_ms ? header->unix_ms && header->unix_ms <= from.unix_ms : header->tick <= from.tick;
}

// From the newest back, so that damage in an old trace does not bar the way to a later tick.
static void seek(recording *run, start_point from) {
    for (size_t i = run->traces.count - 1; i > 0 && run->index == 0; i--) {
        trace_reader *candidate = trace_reader_open(run->store, run->traces.items[i].name, NULL);
        if (candidate && is_at_or_before(trace_reader_header(candidate), from)) {
            run->index = i;
        }
        trace_reader_close(candidate);
    }
}

// A running server may drop its oldest traces between the listing and the opening.
static bool open_first(recording *run, failure *why) {
    failure cause;
    while (!(run->reader = trace_reader_open(run->store, run->traces.items[run->index].name, &cause))) {
        if (cause.code != FAILURE_NOT_FOUND || ++run->index == run->traces.count) {
            return refuse(why, cause.code, NULL, "%s", cause.message);
        }
    }
    open_following(run);
    return true;
}

static bool find_traces(recording *run, const char *name, failure *why) {
    if (name) {
        disk_entry *only = ARRAY_ADD(run->traces);
        return snprintf(only->name, sizeof only->name, "%s", name) < (int)sizeof only->name ||
               refuse(why, FAILURE_TOO_LARGE, NULL, "a file name is over %d bytes", DISK_NAME_BYTES - 1);
    }
    return list_traces(run->store, &run->traces, why) &&
           (run->traces.count ||
            refuse(why, FAILURE_NOT_FOUND, NULL, "%s holds no trace", run->store->prefix));
}

static recording *open_as_listed(trace_source source, start_point from, failure *why) {
    recording *run = memory_zeroed(1, sizeof *run);
    run->store = source.store;
    bool found = find_traces(run, source.name, why);
    if (found && (from.tick || from.unix_ms)) {
        seek(run, from);
    }
    if (!found || !open_first(run, why)) {
        recording_close(run);
        return NULL;
    }
    return run;
}

// It may even drop all that were listed, having begun a newer one.
static recording *open_at(trace_source source, start_point from, failure *why) {
    failure cause = {.code = FAILURE_NOT_FOUND};
    recording *run = NULL;
    for (int i = 0; !run && cause.code == FAILURE_NOT_FOUND && i < (source.name ? 1 : LISTINGS_MAX); i++) {
        run = open_as_listed(source, from, &cause);
    }
    if (!run && why) {
        *why = cause;
    }
    return run;
}

recording *recording_open(trace_source source, uint64_t from, failure *why) {
    return open_at(source, (start_point){from}, why);
}

void recording_close(recording *run) {
    if (run) {
        trace_reader_close(run->reader);
        trace_reader_close(run->following);
        ARRAY_FREE(run->traces);
        memory_free(run);
    }
}

trace_reader *recording_reader(recording *run) {
    return run->reader;
}

trace_progress recording_previous_progress(const recording *run) {
    return run->previous;
}

bool recording_next(recording *run, trace_entry *entry, failure *why) {
    while (run->announced) {
        if (!trace_reader_next(run->reader, entry, why)) {
            return false;
        }
        if (run->index + 1 == run->traces.count ||
            (entry->type != ENTRY_END && entry->type != ENTRY_OPEN_TICK)) {
            return true;
        }
        if (entry->type == ENTRY_END) {
            if (!run->following) {
                return refuse(why, run->trouble.code, NULL, "%s", run->trouble.message);
            }
            run->previous = trace_reader_progress(run->reader);
            trace_reader_close(run->reader);
            run->reader = run->following;
            run->index++;
            run->announced = false;
            open_following(run);
        }
    }
    run->announced = true;
    const trace_header *header = trace_reader_header(run->reader);
    *entry = (trace_entry){
        .type = ENTRY_KEYFRAME, .tick = header->tick, .hash = header->hash, .unix_ms = header->unix_ms};
    return true;
}

int64_t note_time_at(const trace_entry *note, uint64_t tick, uint32_t tick_rate) {
    uint64_t ticks = tick > note->tick ? tick - note->tick : 0;
    return note->unix_ms ? note->unix_ms + (int64_t)(ticks * 1000 / tick_rate) : 0;
}

// Takes in an entry, and gives the time after it.
static int64_t follow_clock(const trace_reader *reader, const trace_entry *entry, trace_entry *note) {
    *note = entry->unix_ms ? *entry : *note;
    return note_time_at(note, entry->tick + (entry->type == ENTRY_TICK),
                        trace_reader_settings(reader)->tick_rate);
}

bool recording_tick_at(trace_source source, int64_t unix_ms, uint64_t *tick, failure *why) {
    recording *run = open_at(source, (start_point){.unix_ms = unix_ms}, why);
    trace_entry note = {0};
    trace_entry entry;
    bool found = false;
    while (run && !found && recording_next(run, &entry, why) &&
           (entry.type != ENTRY_END ||
            refuse(why, FAILURE_NOT_FOUND, NULL, "the recording ends before that time"))) {
        found = follow_clock(run->reader, &entry, &note) >= unix_ms;
        *tick = entry.tick + (entry.type == ENTRY_TICK);
    }
    recording_close(run);
    return found;
}

static int64_t first_header_time(const disk *store, const disk_entry_array *traces) {
    int64_t unix_ms = 0;
    for (size_t i = 0; i < traces->count && !unix_ms; i++) {
        trace_reader *reader = trace_reader_open(store, traces->items[i].name, NULL);
        unix_ms = reader ? trace_reader_header(reader)->unix_ms : 0;
        trace_reader_close(reader);
    }
    return unix_ms;
}

int64_t oldest_keyframe_time(const disk *store) {
    disk_entry_array traces = {0};
    (void)list_traces(store, &traces, NULL);
    int64_t unix_ms = first_header_time(store, &traces);
    ARRAY_FREE(traces);
    return unix_ms;
}

// It reads on past damage, since a time before that must still fall on the right day. Whoever then goes as
// far as the damage is told of it.
bool recording_time_span(trace_source source, int64_t *first_ms, int64_t *last_ms, failure *why) {
    recording *run = recording_open(source, UINT64_MAX, why);
    if (!run) {
        return false;
    }
    *first_ms = first_header_time(run->store, &run->traces);
    *last_ms = 0;
    trace_entry note = {0};
    trace_entry entry = {.type = ENTRY_CLOCK};
    failure cause;
    bool readable = true;
    while (readable && entry.type != ENTRY_END) {
        if (recording_next(run, &entry, &cause)) {
            *last_ms = follow_clock(run->reader, &entry, &note);
            *first_ms = *first_ms ? *first_ms : note.unix_ms;
        } else {
            readable = cause.code == FAILURE_DAMAGED && run->index + 1 == run->traces.count &&
                       trace_reader_progress(run->reader).keyframe_bytes;
            trace_reader_skip_damage(run->reader);
            entry.type = ENTRY_CLOCK;
        }
    }
    recording_close(run);
    if (!readable) {
        return refuse(why, cause.code, NULL, "%s", cause.message);
    }
    return *last_ms ||
           refuse(why, FAILURE_INVALID, NULL, "it was not recorded live, so it has no times of day");
}
