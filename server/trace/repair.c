// Whole records are copied as they are, so the new trace can take the place of the old in its directory.
#include "server/trace/repair.h"

#include "server/sim/game.h"
#include "server/trace/frames.h"
#include "server/trace/salvage.h"

typedef struct {
    trace_sink sink;
    uint64_t size;
} counting_sink;

static bool count_and_write(void *context, const void *data, size_t size, failure *why) {
    counting_sink *counter = context;
    counter->size += size;
    return counter->sink.write(counter->sink.context, data, size, why);
}

// Reads up to the end or the first damage.
static bool survey(trace_reader *reader, repair_report *report, failure *why) {
    trace_entry entry = {.type = ENTRY_CLOCK};
    report->damaged = false;
    while (!report->damaged && entry.type != ENTRY_END) {
        report->damaged = !trace_reader_next(reader, &entry, &report->damage);
    }
    trace_progress progress = trace_reader_progress(reader);
    report->tick = progress.tick;
    report->kept_bytes = progress.settled_bytes;
    report->torn_bytes = progress.torn_bytes;
    return !report->damaged || report->damage.code == FAILURE_DAMAGED ||
           refuse(why, report->damage.code, NULL, "%s", report->damage.message);
}

// NULL unless that trace leads to the very state that `header` names.
static trace_replay *play_trace_before(const disk *store, const trace_header *header,
                                       const replay_options *playing) {
    char name[TRACE_NAME_BYTES];
    trace_name(header->sequence - 1, name);
    trace_replay *replay =
        header->sequence > 1 ? replay_open((trace_source){store, name}, playing, NULL) : NULL;
    if (replay && header->cause == CAUSE_CHECKPOINT) {
        trace_reader_stop_after(replay_reader(replay), header->previous_records);
    }
    if (replay &&
        (replay_until(replay, UINT64_MAX, NULL) != REPLAY_ENDED ||
         world_hash(replay_world(replay)) != header->hash || header->revision != SIMULATION_REVISION ||
         (header->cause != CAUSE_CHECKPOINT && header->cause != CAUSE_RESTART))) {
        replay_close(replay);
        return NULL;
    }
    return replay;
}

// The same state gives the same bytes, so the records begin where the new keyframe ends. Should another
// version of zstd make it otherwise, they fail their checksums there, and are reported as damage.
static bool rebuild_keyframe(const disk *store, trace_reader *reader, const repair_options *options,
                             counting_sink *counter, repair_report *report, failure *why) {
    const trace_header *header = trace_reader_header(reader);
    trace_replay *replay = play_trace_before(store, header, &options->playing);
    if (!replay) {
        return refuse(why, FAILURE_DAMAGED, NULL,
                      "%s; nothing can be saved without it, and no earlier trace beside this one leads to it",
                      report->damage.message);
    }
    // What a server does to the ids when it takes a world up is in no record.
    world_set_event_ids(replay_world(replay), &header->numbering);
    if (header->cause == CAUSE_RESTART) {
        world_spend_skipped_ids(replay_world(replay));
    }
    world_capture *capture = world_capture_create();
    world_capture_take(capture, replay_world(replay));
    replay_close(replay);
    report->keyframe_rebuilt = trace_write_keyframe((trace_sink){count_and_write, counter}, header,
                                                    trace_reader_settings(reader), capture, why);
    world_capture_destroy(capture);
    trace_reader_skip_keyframe(reader, counter->size);
    return report->keyframe_rebuilt && survey(reader, report, why);
}

// The commands' bytes are copied too, so that the new trace is of one format version, whichever that is.
static bool propose_again(frame_reader *frames, uint64_t offset, uint64_t change, byte_writer *out,
                          failure *why) {
    frame record;
    frames_seek(frames, offset);
    frame_status status = frames_next(frames, &record, why);
    if (status != FRAME_WHOLE) {
        return status != FRAME_FAILED &&
               frames_refuse(frames, offset, "it changed while it was being read", why);
    }
    (void)read_varint(&record.payload);
    if (record.type == RECORD_APPLY) {
        (void)read_u64(&record.payload);
    }
    size_t bytes = reader_left(&record.payload);
    size_t start = record_begin(out, RECORD_PROPOSE);
    write_varint(out, change);
    write_bytes(out, reader_take(&record.payload, bytes), bytes);
    record_end(out, start);
    return true;
}

// Half of a reader's limits is left to the proposals that are open where the damage begins.
static bool gather_later_changes(trace_reader *reader, frame_reader *frames, bool keep, byte_writer *out,
                                 repair_report *report, failure *why) {
    size_t commands = 0;
    trace_entry entry;
    trace_reader_skip_damage(reader);
    while (trace_reader_next_change(reader, true, &entry, why)) {
        if (entry.type == ENTRY_END) {
            return true;
        }
        commands += commands_weight(entry.commands, entry.count);
        if (++report->later_changes <= TRACE_OPEN_PROPOSALS_MAX / 2 &&
            commands <= TRACE_OPEN_COMMANDS_MAX / 2 && keep) {
            // Under its own number, so that one whose proposal was copied is not applied twice.
            uint64_t change = entry.change ? entry.change : UINT64_MAX - report->later_changes;
            if (!propose_again(frames, entry.offset, change, out, why)) {
                return false;
            }
            report->later_changes_kept++;
        }
    }
    return false;
}

static bool copy_whole_records(const disk *store, trace_reader *reader, const repair_options *options,
                               trace_sink sink, repair_report *report, failure *why) {
    frame_reader frames;
    if (!frames_open(&frames, store, trace_reader_name(reader), why)) {
        return false;
    }
    counting_sink rebuilt = {sink};
    byte_writer out = {0};
    bool copied = (trace_reader_progress(reader).keyframe_bytes ||
                   rebuild_keyframe(store, reader, options, &rebuilt, report, why)) &&
                  trace_copy(store, frames.file, rebuilt.size, report->kept_bytes, sink, why) &&
                  (!report->damaged ||
                   gather_later_changes(reader, &frames, options->later_changes, &out, report, why));
    frames_close(&frames);
    record_end(&out, record_begin(&out, RECORD_REPAIRED));
    return trace_close(&out, copied, trace_reader_header(reader)->lineage, sink, why);
}

bool trace_repair(const disk *store, const char *name, const repair_options *options, trace_sink sink,
                  repair_report *report, failure *why) {
    *report = (repair_report){0};
    failure cause;
    trace_reader *reader = trace_reader_open(store, name, &cause);
    if (!reader) {
        return refuse(
            why, cause.code, NULL, "%s%s", cause.message,
            cause.code == FAILURE_DAMAGED && trace_sequence_of(name) > 1
                ? "; nothing can be saved without its header, but \"farfield trace branch\" can go on from "
                  "the trace before it"
                : "");
    }
    bool saved = survey(reader, report, why) &&
                 (!trace_reader_progress(reader).keyframe_bytes ||
                  trace_salvage(store, name, options, sink, report, why)) &&
                 (report->diverged || copy_whole_records(store, reader, options, sink, report, why));
    trace_reader_close(reader);
    return saved;
}
