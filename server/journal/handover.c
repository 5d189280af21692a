// The other program's keyframe stands in for the replay, and the trace itself says what to expect of it.
#include "server/journal/handover.h"

#include <inttypes.h>

bool newest_trace_revision(const disk *store, uint32_t *revision) {
    trace_reader *reader = open_newest_trace(store, NULL);
    *revision = reader ? trace_reader_header(reader)->revision : 0;
    trace_reader_close(reader);
    return reader != NULL;
}

bool read_trace_ending(const disk *store, trace_ending *ending, failure *why) {
    trace_reader *reader = open_newest_trace(store, why);
    if (!reader) {
        return false;
    }
    const trace_header *header = trace_reader_header(reader);
    *ending = (trace_ending){.report = {.resumed = true,
                                        .other_revision = header->revision != SIMULATION_REVISION,
                                        .revision = header->revision,
                                        .lineage = header->lineage,
                                        .sequence = trace_sequence_of(trace_reader_name(reader))},
                             .last_hash = header->hash};
    recovery_report *report = &ending->report;
    trace_name(report->sequence, report->trace);
    trace_entry entry = {.type = ENTRY_CLOCK};
    bool read = true;
    while (entry.type != ENTRY_END && (read = trace_reader_next(reader, &entry, why))) {
        bool hashed = entry.type == ENTRY_TICK || entry.type == ENTRY_CHANGE;
        ending->last_hash = hashed ? entry.hash : ending->last_hash;
        ending->has_play |= hashed || entry.type == ENTRY_OPEN_CHANGE;
        report->changes_completed += entry.type == ENTRY_OPEN_CHANGE;
        report->unfinished_tick |= entry.type == ENTRY_OPEN_TICK;
    }
    trace_progress progress = trace_reader_progress(reader);
    ending->last_tick = progress.tick;
    report->ticks_replayed = progress.tick - header->tick;
    report->closed = progress.closed;
    report->torn_bytes = progress.torn_bytes;
    report->made_offline = trace_reader_is_offline(reader);
    ending->last_event = progress.last_event > header->last_event ? progress.last_event : header->last_event;
    trace_reader_close(reader);
    return read;
}

// An open change has no recorded hash, so after one only the revision vouches for the state.
static bool check_is_the_end(const trace_header *header, const trace_ending *ending, failure *why) {
    const recovery_report *expected = &ending->report;
    if (header->revision != expected->revision) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "that program is of simulation revision %" PRIu32 ", and %s is of revision %" PRIu32,
                      header->revision, expected->trace, expected->revision);
    }
    return (header->tick == ending->last_tick &&
            (expected->changes_completed || header->hash == ending->last_hash)) ||
           refuse(why, FAILURE_INVALID, NULL, "that program did not arrive at the state with which %s ends",
                  expected->trace);
}

bool recover_closed_world(const disk *closed, const trace_ending *ending, const world_settings *wanted,
                          const world_options *options, const game_recovery *game, world **sim,
                          recovery_report *report, failure *why) {
    trace_reader *reader = open_newest_trace(closed, why);
    bool recovered = reader && check_is_the_end(trace_reader_header(reader), ending, why) &&
                     recover_world(closed, wanted, options, game, sim, report, why);
    trace_reader_close(reader);
    if (recovered) {
        bool upgraded = report->upgraded;
        *report = ending->report;
        report->upgraded = upgraded;
        report->handed_over = true;
        report->made_offline |= report->sequence == game->restored_trace;
        report->unrecorded = game->unrecorded;
        settle_event_ids(*sim, report);
    }
    return recovered;
}
